//! Reads a PostgreSQL URL, with the parameters that `psql` knows and the driver does not.

use std::{error::Error, num::NonZeroUsize, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::config::SslMode;

use super::tls::{Check, Tls};
use crate::config::{Config, Problem};

const CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Address {
    pub(super) server: tokio_postgres::Config,
    pub(super) tls: Tls,
    pub(super) connections: usize,
}

impl Address {
    /// No problem quotes the URL, which holds a password.
    pub(super) fn parse(url: &str, config: &Config) -> Result<Self, Problem> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(malformed("it must begin with postgres://"));
        }
        let (base, query) = url.rsplit_once('?').unwrap_or((url, ""));
        let (mut mode, mut tls, mut connections) = (None, Tls::default(), CONNECTIONS);
        let (mut system_roots, mut for_driver) = (false, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy();
            match key {
                "sslmode" => mode = Some(value.to_lowercase()),
                "sslrootcert" if value == "system" => system_roots = true,
                "sslrootcert" => tls.roots = Some(config.resolve(&*value)),
                "sslcert" => tls.certificate = Some(config.resolve(&*value)),
                "sslkey" => tls.key = Some(config.resolve(&*value)),
                "pool_max_conns" => {
                    let count =
                        value.parse().map(NonZeroUsize::get).ok().filter(|it| *it <= 10_000);
                    connections = count.ok_or_else(|| malformed("pool_max_conns is 1 to 10000"))?;
                }
                _ => for_driver.push(pair),
            }
        }

        let url = format!("{base}?{}", for_driver.join("&"));
        let mut server =
            url.trim_end_matches('?').parse::<tokio_postgres::Config>().map_err(|error| {
                malformed(&error.source().map_or(error.to_string(), ToString::to_string))
            })?;
        let (encryption, check) = match mode.as_deref() {
            None | Some("require") if system_roots => (SslMode::Require, Check::Name),
            Some("disable") => (SslMode::Disable, Check::Nothing),
            None | Some("allow" | "prefer") => (SslMode::Prefer, Check::Nothing),
            Some("require") if tls.roots.is_none() => (SslMode::Require, Check::Nothing),
            Some("require" | "verify-ca") => (SslMode::Require, Check::Issuer),
            Some("verify-full") => (SslMode::Require, Check::Name),
            Some(_) => {
                return Err(malformed(
                    "sslmode is one of disable, prefer, require, verify-ca and verify-full",
                ));
            }
        };
        tls.check = check;
        server.ssl_mode(encryption);
        if server.get_application_name().is_none() {
            server.application_name("doorkeep");
        }
        Ok(Self { server, tls, connections })
    }

    /// For the whole of connecting, TLS and signing in. Each host of a list gets its share.
    pub(super) fn limit_connecting(&mut self) -> Duration {
        let each = self.server.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        self.server.connect_timeout(each);
        each.saturating_mul(self.server.get_hosts().len().max(1) as u32)
    }
}

fn malformed(cause: &str) -> Problem {
    Problem::new(format!("This is not a PostgreSQL URL: {cause}."))
        .help("Write postgres://user:password@host:5432/database, and percent-encode the password.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address, Problem> {
        Address::parse(url, &Config::from_yaml(""))
    }

    #[test]
    fn our_parameters_are_taken_out_and_the_rest_reach_the_driver() {
        let url = "postgresql://u:p%40ss@a:1,b:2/db?sslmode=verify-full&application_name=x&pool_max_conns=3\n";
        let Address { server, tls, connections } = parse(url).unwrap();
        assert_eq!((server.get_password(), server.get_ports()), (Some(&b"p@ss"[..]), &[1, 2][..]));
        assert_eq!((server.get_application_name(), connections), (Some("x"), 3));
        assert_eq!((server.get_ssl_mode(), tls.check), (SslMode::Require, Check::Name));
    }

    #[test]
    fn a_wrong_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("mysql://u:sesame@h/db?x=1", "postgres://"),
            ("postgres://u:sesame@h:port/db", "port"),
            ("postgres://u:sesame@h/db?sslmode=on", "verify-full"),
            ("postgres://u:sesame@h/db?schema=public", "schema"),
        ] {
            let message = parse(url).err().unwrap().message;
            assert!(message.contains(cause) && !message.contains("sesame"), "{message}");
        }
    }
}
