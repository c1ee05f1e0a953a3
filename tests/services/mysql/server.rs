//! Starts a MySQL or a MariaDB of the tests' own, on loopback.

use std::{
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, Weak},
};

use mysql_async::{Conn, Opts, Row, prelude::Queryable};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::{
    engines::{Engine, TextRows},
    harness::eventually,
};

pub(crate) type MySql = Database<false>;
pub(crate) type MariaDb = Database<true>;

/// Killed on drop.
struct Server {
    process: Child,
    port: u16,
    folder: TempDir,
}

/// A database on a server that the tests of the moment share.
pub(crate) struct Database<const IS_MARIADB: bool> {
    name: String,
    connection: Mutex<Conn>,
    server: Arc<Server>,
}

impl Server {
    async fn start(is_mariadb: bool) -> Self {
        let folder = TempDir::with_prefix("mysql-").unwrap();
        let command = |program: PathBuf| {
            let mut command = Command::new(program);
            command.arg("--no-defaults").arg(format!("--datadir={}/data", folder.path().display()));
            // A server that starts removes the temporary tables of any other in the same place.
            command.env("TMPDIR", folder.path());
            command.args(rustix::process::geteuid().is_root().then_some("--user=root"));
            // The machine does not crash, so nothing is lost without these.
            command.args([
                "--innodb-flush-log-at-trx-commit=0",
                "--skip-log-bin",
                "--performance-schema=off",
            ]);
            command
                .stdout(Stdio::null())
                .stderr(std::fs::File::create(folder.path().join("log")).unwrap());
            command
        };
        let (installer, program, first, own): (_, _, &[&str], &[&str]) = match is_mariadb {
            true => (
                "mariadb-install-db".into(),
                "/usr/sbin/mariadbd".into(),
                &["--auth-root-authentication-method=normal", "--skip-test-db"],
                &["--character-set-server=utf8mb4"],
            ),
            false => (mysqld(), mysqld(), &["--initialize-insecure"], &["--mysqlx=off"]),
        };
        let log = || std::fs::read_to_string(folder.path().join("log")).unwrap();
        let installed =
            tokio::process::Command::from(command(installer)).args(first).status().await;
        assert!(installed.expect("the server is not installed").success(), "{}", log());

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let place = [
            "--bind-address=127.0.0.1".to_owned(),
            format!("--port={port}"),
            format!("--socket={}/socket", folder.path().display()),
        ];
        let process = command(program).args(own).args(place).spawn().unwrap();
        let server = Self { process, port, folder };
        let mut root =
            eventually("the server to listen", async || server.connect("root", "").await.ok())
                .await;
        let users = "create user app@'127.0.0.1' identified by 'app-password'; grant all on *.* to app@'127.0.0.1' with grant option";
        root.query_drop(users).await.unwrap();
        server
    }

    async fn connect(&self, user: &str, database: &str) -> mysql_async::Result<Conn> {
        Conn::new(Opts::from_url(&format!(
            "mysql://{user}@127.0.0.1:{}/{database}?prefer_socket=false",
            self.port
        ))?)
        .await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(self.folder.path().join("log")).unwrap());
        }
    }
}

/// Where `.ci/install.sh` puts it. On Debian, the `mysqld` on the PATH is MariaDB.
fn mysqld() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("ci/mysql/bin/mysqld")
}

impl<const IS_MARIADB: bool> Database<IS_MARIADB> {
    /// A file that the server made in its data folder.
    pub(super) fn file(&self, name: &str) -> String {
        format!("{}/data/{name}", self.server.folder.path().display())
    }
}

impl<const IS_MARIADB: bool> Engine for Database<IS_MARIADB> {
    const KIND: &str = "mysql";

    async fn new() -> Self {
        static SERVERS: [Mutex<Weak<Server>>; 2] = [const { Mutex::const_new(Weak::new()) }; 2];
        let mut shared = SERVERS[usize::from(IS_MARIADB)].lock().await;
        let server = match shared.upgrade() {
            Some(server) => server,
            None => Arc::new(Server::start(IS_MARIADB).await),
        };
        *shared = Arc::downgrade(&server);
        let (name, mut connection) =
            (format!("app{}", rand::random::<u32>()), server.connect("root", "").await.unwrap());
        let setup = format!(
            "create database {name}; use {name}; set collation_connection = @@collation_database"
        );
        connection.query_drop(setup).await.unwrap();
        Self { name, connection: Mutex::new(connection), server }
    }

    fn target(&self) -> String {
        format!("mysql://app:app-password@127.0.0.1:{}/{}", self.server.port, self.name)
    }

    async fn try_sql(&self, sql: &str) -> Result<TextRows, String> {
        let mut connection = self.connection.lock().await;
        let run = async {
            let (mut result, mut rows) = (connection.query_iter(sql).await?, Vec::new());
            while !result.is_empty() {
                rows.extend(result.collect::<Row>().await?);
            }
            Ok::<_, mysql_async::Error>(rows)
        };
        let text = |value| {
            mysql_async::from_value::<Option<Vec<u8>>>(value)
                .map(|it| String::from_utf8_lossy(&it).into_owned())
        };
        Ok(run
            .await
            .map_err(|error| error.to_string())?
            .into_iter()
            .map(|row| row.unwrap().into_iter().map(text).collect())
            .collect())
    }
}
