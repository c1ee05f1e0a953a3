//! Reads a MySQL URL, with the parameters that the `mysql` client knows.

use std::{num::NonZeroUsize, time::Duration};

use mysql_async::{ClientIdentity, Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::config::{Config, Problem};

const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(60);

/// Of a row, and of a statement's values. The driver holds either one whole.
const LARGEST_PACKET: usize = 16 << 20;

const PARAMETERS: &str =
    "ssl-mode, ssl-ca, ssl-cert, ssl-key, socket, connect_timeout and pool_max_conns";

pub(super) struct Address {
    pub(super) server: Opts,
    /// Whether a server that has no TLS will do.
    pub(super) may_be_plain: bool,
    pub(super) connections: usize,
    pub(super) timeout: Duration,
}

impl Address {
    /// No problem quotes the URL, which holds a password.
    pub(super) fn parse(url: &str, config: &Config) -> Result<Self, Problem> {
        let url = Url::parse(url.trim()).map_err(|error| malformed(&error.to_string()))?;
        if !matches!(url.scheme(), "mysql" | "mariadb") {
            return Err(malformed("it must begin with mysql://"));
        }
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
                .filter(|it| !it.is_empty())
        };
        let mut server = OptsBuilder::default()
            .ip_or_hostname(url.host_str().unwrap_or("localhost").trim_matches(['[', ']']))
            .tcp_port(url.port().unwrap_or(3306))
            .user(decoded(url.username()))
            .pass(url.password().and_then(decoded))
            .db_name(decoded(url.path().trim_start_matches('/')))
            .prefer_socket(false)
            .tcp_keepalive(Some(KEEP_ALIVE))
            .max_allowed_packet(Some(LARGEST_PACKET))
            .wait_timeout(Some(0))
            // An update counts the rows that it finds, as on the other engines.
            .client_found_rows(true);

        let (mut mode, mut roots, mut certificate, mut key) = (None, None, None, None);
        let (mut connections, mut timeout, mut is_local) = (CONNECTIONS, CONNECT_TIMEOUT, false);
        for (name, value) in url.query_pairs() {
            let file = || {
                let path = config.resolve(&*value);
                std::fs::read(&path).map(Some).map_err(|error| {
                    Problem::new(format!("Cannot read {}: {error}.", path.display()))
                        .help("Name a PEM file.")
                })
            };
            let count = || {
                let count = value.parse().map(NonZeroUsize::get).ok().filter(|it| *it <= 10_000);
                count.ok_or_else(|| malformed(&format!("{name} is 1 to 10000")))
            };
            match name.to_lowercase().replace(['-', '_'], "").as_str() {
                "sslmode" => mode = Some(value.to_lowercase().replace('-', "_")),
                "sslca" | "sslrootcert" => roots = file()?,
                "sslcert" => certificate = file()?,
                "sslkey" => key = file()?,
                "socket" => (server, is_local) = (server.socket(Some(&*value)), true),
                "connecttimeout" => timeout = Duration::from_secs(count()? as u64),
                "poolmaxconns" => connections = count()?,
                // Every connection speaks it.
                "charset" if value.starts_with("utf8") => {}
                _ => return Err(malformed(&format!("{name:?} is none of {PARAMETERS}"))),
            }
        }

        let mut tls = SslOpts::default().with_disable_built_in_roots(roots.is_some());
        tls = tls.with_client_identity(match (certificate, key) {
            (None, None) => None,
            (Some(chain), Some(key)) => Some(ClientIdentity::new(chain.into(), key.into())),
            _ => return Err(Problem::new("ssl-cert and ssl-key go together.").help("Give both.")),
        });
        let has_roots = roots.is_some();
        tls = tls.with_root_certs(roots.into_iter().map(Into::into).collect());
        let unchecked = tls.clone().with_danger_accept_invalid_certs(true);
        let (tls, may_be_plain) = match mode.as_deref() {
            _ if is_local => (None, true),
            Some("disabled" | "disable") => (None, true),
            None | Some("preferred" | "prefer") if !has_roots => (Some(unchecked), true),
            Some("required" | "require") if !has_roots => (Some(unchecked), false),
            // The driver cannot check the issuer alone.
            None | Some("preferred" | "prefer" | "required" | "require" | "verify_ca") => {
                (Some(tls), false)
            }
            Some("verify_identity" | "verify_full") => (Some(tls), false),
            Some(_) => {
                return Err(malformed(
                    "ssl-mode is one of disabled, preferred, required, verify_ca and verify_identity",
                ));
            }
        };
        Ok(Self { server: server.ssl_opts(tls).into(), may_be_plain, connections, timeout })
    }
}

fn malformed(cause: &str) -> Problem {
    Problem::new(format!("This is not a MySQL URL: {cause}."))
        .help("Write mysql://user:password@host:3306/database, and percent-encode the password.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address, Problem> {
        Address::parse(url, &Config::from_yaml(""))
    }

    #[test]
    fn each_part_of_a_url_is_decoded() {
        let address =
            parse("mariadb://u:p%40ss@[::1]:7/my%20db?ssl-mode=REQUIRED&pool_max_conns=3\n")
                .unwrap();
        let server = &address.server;
        assert_eq!((server.pass(), server.db_name()), (Some("p@ss"), Some("my db")));
        assert_eq!((server.ip_or_hostname(), server.tcp_port()), ("::1", 7));
        assert_eq!((address.may_be_plain, address.connections), (false, 3));
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("postgres://u:sesame@h/db", "mysql://"),
            ("mysql://u:sesame@h:port/db", "port"),
            ("mysql://u:sesame@h/db?ssl-mode=on", "verify_identity"),
            ("mysql://u:sesame@h/db?useSSL=true", "useSSL"),
        ] {
            let message = parse(url).err().unwrap().message;
            assert!(message.contains(cause) && !message.contains("sesame"), "{message}");
        }
    }
}
