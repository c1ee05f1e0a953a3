//! MySQL and MariaDB as sources, against real servers.

mod server;

use serde_json::{Value, json};

pub(crate) use self::server::{MariaDb, MySql};
use crate::{
    engines::Engine,
    harness::{Folder, eventually, failure},
};

macro_rules! on {
    ($module:ident, $engine:ident) => {
        mod $module {
            use super::*;

            crate::engines::suite!($engine);

            #[tokio::test]
            async fn values_come_out_as_they_are_stored() {
                values::<$engine>().await;
            }

            #[tokio::test]
            async fn a_read_only_tool_changes_nothing_and_leaves_nothing_in_its_session() {
                read_only::<$engine>().await;
            }

            #[tokio::test]
            async fn a_call_that_ends_early_is_stopped_in_the_server_and_undone() {
                stopping::<$engine>().await;
            }
        }
    };
}

on!(oracle, MySql);
on!(mariadb, MariaDb);

async fn row(folder: &Folder, tool: &str, arguments: Value) -> Value {
    let result = folder.stdio(&[]).call(tool, arguments).await;
    assert!(result["structuredContent"]["rows"][0].is_object(), "{result}");
    result["structuredContent"]["rows"][0].clone()
}

async fn values<E: Engine>() {
    let database = E::with(
        "set sql_mode = ''; create table t (a boolean, b bit(9), c time(3), d date, e datetime(6), f decimal(30, 2), g float,
            h bigint unsigned, i blob, j varchar(9), k year, l enum('x', 'y') comment 'A letter.', m json) comment 'Odd ones.';
        insert into t values (true, 257, '-838:00:01.5', '2020-00-00', '2025-01-31 01:02:03.000004', 12345678901234567890.10,
            0.1, 18446744073709551615, x'00ff', 'é😀', 2025, 'y', '[1]')",
    )
    .await;
    let echo = "input: {text: string, n: integer}\nsql: select :text as a, :n + :n as b, ':n' as c, length(group_concat(repeat('x', 2000))) as d from t";
    let folder = database
        .folder(&[("all", "sql: select *, (select sum(a) from t) as n from t"), ("echo", echo)]);
    let mut all = row(&folder, "all", json!({})).await;
    let list = all.as_object_mut().unwrap().remove("m").unwrap();
    assert!(list == json!([1]) || list == "[1]", "{list}");
    assert_eq!(
        all,
        json!({"a": 1, "b": "AQE=", "c": "-838:00:01.5", "d": "2020-00-00", "e": "2025-01-31T01:02:03.000004", "f": "12345678901234567890.10",
            "g": 0.1, "h": u64::MAX, "i": "AP8=", "j": "é😀", "k": 2025, "l": "y", "n": "1"})
    );
    let echoed = row(&folder, "echo", json!({"text": "\\' or 1 -- ?", "n": 2})).await;
    assert_eq!(
        (&echoed["a"], echoed["b"].as_f64(), &echoed["c"], &echoed["d"]),
        (&json!("\\' or 1 -- ?"), Some(4.0), &json!(":n"), &json!(2000))
    );
    let schema = database.explore("tables: all").schema(json!({})).await;
    assert!(
        schema.contains("l enum('x','y') /* A letter. */") && schema.ends_with("-- Odd ones."),
        "{schema}"
    );
}

async fn read_only<E: Engine>() {
    let database = E::with(
        "create table t (n int); create procedure wipe() drop table t; create procedure fill() insert into t values (1)",
    )
    .await;
    for sql in
        ["drop table t", "insert into t values (1)", "set global max_connections = 9", "commit"]
    {
        assert_eq!(
            database.folder(&[("bad", &format!("sql: {sql}"))]).run(&["check"], &[]).await.code,
            1,
            "{sql}"
        );
    }
    let state = "sql: select @kept as kept, @kept := 1 as now";
    let folder = database.folder(&[
        ("wipe", "sql: call wipe()"),
        ("fill", "sql: call fill()"),
        ("state", state),
    ]);
    let mut server = folder.stdio(&[]);
    for tool in ["wipe", "fill"] {
        assert!(failure(&server.call(tool, json!({})).await).contains("`writes: true`"));
    }
    assert!(database.sql("select * from t").await.is_empty());
    for _ in 0..5 {
        assert_eq!(
            server.call("state", json!({})).await["structuredContent"]["rows"][0]["kept"],
            Value::Null
        );
    }
}

async fn stopping<E: Engine>() {
    let database = E::with("create table t (n int)").await;
    let slow =
        "writes: true\ntimeout: 2s\nsql: [insert into t values (1), select sleep(600) as slept]";
    let folder = database.folder(&[("slow", slow)]);
    let mut server = folder.stdio(&[]);
    failure(&server.call("slow", json!({})).await);
    let running = "select 1 from information_schema.processlist where db = database() and info like 'select sleep%'";
    eventually("the statement to stop", async || {
        database.sql(running).await.is_empty().then_some(())
    })
    .await;
    assert!(database.sql("select * from t for update").await.is_empty());
}

/// Whether the connection is encrypted, or `None` if it is refused.
async fn encrypted(url: &str) -> Option<bool> {
    let folder = Folder::new(&[
        ("doorkeep.yaml", "sources: {db: {mysql: '${URL}'}}"),
        (
            "tools/cipher.tool.yaml",
            "description: A test.\nsource: db\nsql: show status like 'Ssl_cipher'",
        ),
    ]);
    let run = folder.run(&["call", ".", "cipher"], &[("URL", url)]).await;
    assert!(run.code == 0 || run.stderr.contains("cannot be reached"), "{run:?}");
    (run.code == 0).then(|| !run.stdout.contains(r#""Value":"""#))
}

#[tokio::test]
async fn ssl_mode_means_what_it_means_to_the_mysql_client() {
    let (with_tls, without) = (MySql::new().await, MariaDb::new().await);
    for (query, expected) in [("", Some(false)), ("ssl-mode=required", None)] {
        assert_eq!(encrypted(&format!("{}?{query}", without.target())).await, expected, "{query}");
    }

    let folder = Folder::new(&[]);
    for (name, is_issuer) in [("ca", true), ("other", true), ("localhost", false)] {
        crate::postgres::certify(&folder, name, is_issuer).await;
    }
    for (from, to) in [
        ("localhost.crt", "server-cert.pem"),
        ("localhost.key", "server-key.pem"),
        ("ca.crt", "ca.pem"),
    ] {
        std::fs::copy(folder.path().join(from), with_tls.file(to)).unwrap();
    }
    with_tls.sql("alter instance reload tls").await;
    for (host, query, expected) in [
        ("127.0.0.1", "", Some(true)),
        ("127.0.0.1", "ssl-mode=disabled", Some(false)),
        ("127.0.0.1", "ssl-mode=required", Some(true)),
        ("localhost", "ssl-mode=verify_identity&ssl-ca=FOLDER/ca.crt", Some(true)),
        ("127.0.0.1", "ssl-mode=verify_identity&ssl-ca=FOLDER/ca.crt", None),
        ("localhost", "ssl-mode=verify_ca&ssl-ca=FOLDER/other.crt", None),
        ("localhost", "ssl-mode=verify_identity", None),
    ] {
        let query = query.replace("FOLDER", folder.path().to_str().unwrap());
        let url = format!("{}?{query}", with_tls.target().replace("127.0.0.1", host));
        assert_eq!(encrypted(&url).await, expected, "{host} {query}");
    }
}
