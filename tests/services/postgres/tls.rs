//! `sslmode`, against certificates that OpenSSL makes.

use serde_json::json;

use super::{Postgres, folder, row};
use crate::harness::Folder;

const ENCRYPTED: &str = "sql: select ssl from pg_stat_ssl where pid = pg_backend_pid()";

/// Makes NAME.crt and NAME.key for the host or user `name`, signed by `ca` unless it is an issuer.
pub(crate) async fn certify(folder: &Folder, name: &str, is_issuer: bool) {
    let mut line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
         -subj /CN={name} -keyout {name}.key -out {name}.crt"
    );
    if !is_issuer {
        line += " -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
        line += &format!(" -addext subjectAltName=DNS:{name}");
    }
    let mut openssl = tokio::process::Command::new("openssl");
    let output = openssl.args(line.split(' ')).current_dir(folder.path()).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Whether the connection is encrypted, or `None` if it is refused.
async fn encrypted(folder: &Folder, url: &str) -> Option<bool> {
    let env = [("DATABASE_URL", url)];
    let run = folder.run(&["serve", "--stdio"], &env).await;
    if run.code != 0 {
        assert!(run.stderr.contains("cannot be reached"), "{run:?}");
        return None;
    }
    row(folder.stdio(&env).call("encrypted", json!({})).await)["ssl"].as_bool()
}

#[tokio::test]
async fn sslmode_means_what_it_means_to_psql() {
    let (postgres, folder) = (Postgres::new().await, folder("", &[("encrypted", ENCRYPTED)]));
    let url = |host, query| format!("{}?{query}", postgres.url().replace("127.0.0.1", host));
    assert_eq!(encrypted(&folder, &url("127.0.0.1", "sslmode=prefer")).await, Some(false));
    assert_eq!(encrypted(&folder, &url("127.0.0.1", "sslmode=require")).await, None);

    for (name, is_issuer) in [("ca", true), ("other", true), ("localhost", false), ("app", false)] {
        certify(&folder, name, is_issuer).await;
    }
    for (from, to) in
        [("localhost.crt", "server.crt"), ("localhost.key", "server.key"), ("ca.crt", "ca.crt")]
    {
        postgres.write(to, std::fs::read(folder.path().join(from)).unwrap());
    }
    postgres.configure("ssl = on\nssl_ca_file = 'ca.crt'");
    postgres.stop().await;
    postgres.start().await;
    for (host, query, expected) in [
        ("127.0.0.1", "", Some(true)),
        ("127.0.0.1", "sslmode=disable", Some(false)),
        ("127.0.0.1", "sslmode=require", Some(true)),
        ("127.0.0.1", "sslmode=require&channel_binding=require", Some(true)),
        ("127.0.0.1", "sslmode=disable&channel_binding=require", None),
        ("127.0.0.1", "sslmode=require&sslrootcert=other.crt", None),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", Some(true)),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=other.crt", None),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", None),
        ("localhost", "sslmode=verify-full&sslrootcert=ca.crt", Some(true)),
        ("localhost", "sslmode=verify-full", None),
    ] {
        assert_eq!(encrypted(&folder, &url(host, query)).await, expected, "{host} {query}");
    }

    postgres.write("pg_hba.conf", "hostssl all app 127.0.0.1/32 cert\n");
    postgres.stop().await;
    postgres.start().await;
    for (query, expected) in [("", None), ("sslcert=app.crt&sslkey=app.key", Some(true))] {
        assert_eq!(encrypted(&folder, &url("127.0.0.1", query)).await, expected, "{query}");
    }
}
