//! SQLite files that are locked or replaced, and queries that want much memory.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::{Folder, Pipe, eventually, failure, modern};

const ADD: (&str, &str) =
    ("add", "writes: true\ninput: {v: string}\nsql: insert into t values (:v)");
const GET: (&str, &str) = ("get", "sql: select group_concat(v, ' ') as v from t");

/// A folder whose source `db` has a table `t` that holds "old".
fn folder(limits: &str, tools: &[(&str, &str)]) -> (Folder, PathBuf) {
    let settings = format!(
        "sources: {{db: {{sqlite: db.db}}}}\ntasks: {{}}\nauth: {{static: {{user: ann}}}}\n\
         limits: {{rate: {{requests: 100000}}, {limits}}}"
    );
    let folder = Folder::new(&[("doorkeep.yaml", &settings)]);
    for (name, rest) in tools {
        let file = format!("description: A test.\nsource: db\n{rest}");
        folder.write(format!("tools/{name}.tool.yaml"), file);
    }
    let file = folder.path().join("db.db");
    open(&file).execute_batch("create table t (v); insert into t values ('old')").unwrap();
    (folder, file)
}

fn open(file: &Path) -> Connection {
    Connection::open(file).unwrap()
}

/// Makes a database beside `file` in which `t` holds "new", on other pages than before.
fn another(file: &Path) -> PathBuf {
    let new = file.with_file_name("new.db");
    let script = "create table other (x); insert into other values (zeroblob(60000));
                  create table t (v); insert into t values ('new')";
    open(&new).execute_batch(script).unwrap();
    new
}

/// What `t` holds in a file that must be sound.
fn contents(file: &Path) -> String {
    let ask = |sql| open(file).query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(ask("pragma integrity_check"), "ok");
    ask("select group_concat(v, ' ') from t")
}

fn value(result: &Value) -> &Value {
    assert_ne!(result["isError"], true, "{result}");
    &result["structuredContent"]["rows"][0]["v"]
}

async fn add(server: &mut Pipe, v: &str) {
    let result = server.call("add", json!({"v": v})).await;
    assert_eq!(result["structuredContent"]["changed"], 1, "{result}");
}

async fn kill(mut server: Pipe) {
    server.process.child.kill().await.unwrap();
}

#[tokio::test]
async fn a_wait_for_a_lock_ends_with_its_call() {
    let (folder, file) = folder("timeout: 200ms", &[GET, ADD]);
    folder.write("tools/slow.tool.yaml", "source: db\ntimeout: 20s\nsql: select 1 as v");
    let mut server = folder.stdio(&[]);
    server.call("slow", json!({})).await;
    let lock = open(&file);
    lock.execute_batch("begin exclusive").unwrap();
    for _ in 0..3 {
        failure(&server.call("add", json!({"v": "late"})).await);
    }
    lock.execute_batch("rollback").unwrap();
    eventually("a write", async || {
        let result = server.call("add", json!({"v": "next"})).await;
        (result["isError"] != true).then_some(())
    })
    .await;
    assert!(!contents(&file).contains("late"));
}

#[tokio::test]
async fn locked_files_keep_no_thread_from_other_sources() {
    let names = ["a", "b", "c", "d", "free"];
    let sources = names.map(|name| format!("{name}: {{sqlite: {name}.db}}")).join(", ");
    let settings = format!(
        "sources: {{{sources}}}\nauth: {{required: false}}\nlimits: {{rate: {{requests: 9999}}}}"
    );
    let folder = Folder::new(&[("doorkeep.yaml", &settings)]);
    let locks = names.map(|name| {
        // The last is shorter than the longest wait for a lock.
        let timeout = if name == "free" { "20s" } else { "100ms" };
        let tool = format!("source: {name}\ntimeout: {timeout}\nsql: select 1 as v from t");
        folder.write(format!("tools/{name}.tool.yaml"), tool);
        let database = open(&folder.path().join(format!("{name}.db")));
        database.execute_batch("create table t (v); insert into t values (1)").unwrap();
        database
    });
    let server = folder.http(&[]).await;
    for (name, lock) in names.iter().zip(&locks).take(4) {
        lock.execute_batch("begin exclusive").unwrap();
        for _ in 0..2 {
            for result in join_all((0..64).map(|_| server.call(name, json!({})))).await {
                failure(&result);
            }
        }
    }
    assert_eq!(*value(&server.call("free", json!({})).await), 1);
}

#[tokio::test]
async fn a_call_outlasts_a_short_lock() {
    let (folder, file) = folder("", &[GET]);
    let mut server = folder.stdio(&[]);
    server.call("get", json!({})).await;
    let lock = open(&file);
    lock.execute_batch("begin exclusive; update t set v = 'changed'").unwrap();
    let mut request = modern("tools/call", json!({"name": "get"}));
    request["id"] = "waiting".into();
    server.send(request).await;
    assert_eq!(server.ask(modern("tools/list", json!({}))).await["id"], 1);
    lock.execute_batch("commit").unwrap();
    assert_eq!(value(&server.receive().await["result"]), "changed");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn large_values_take_bounded_memory_and_can_still_be_read() {
    let columns: Vec<_> = (0..30).map(|n| format!("zeroblob(60000000) as c{n}")).collect();
    let wide = format!("sql: select {}", columns.join(", "));
    let tools = [
        ("whole", "sql: select v from t"),
        ("end", "sql: select hex(substr(v, -2)) as v from t"),
        ("padded", "sql: select length(printf('%*s', 5000000, 'x')) as v"),
        ("wide", &wide),
    ];
    let (folder, file) = folder("timeout: 1m", &tools);
    open(&file).execute_batch("update t set v = zeroblob(50000000)").unwrap();
    let server = folder.http(&[]).await;
    for result in join_all((0..20).map(|_| server.call("whole", json!({})))).await {
        assert_eq!(result["structuredContent"], json!({"rows": [], "truncated": true}));
    }
    assert_eq!(value(&server.call("end", json!({})).await), "0000");
    assert_eq!(*value(&server.call("padded", json!({})).await), 5_000_000);
    assert!(failure(&server.call("wide", json!({})).await).contains("Ask for less"));

    let status = format!("/proc/{}/status", server.process.child.id().unwrap());
    let status = std::fs::read_to_string(status).unwrap();
    let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
    let peak: usize = peak.unwrap().parse().unwrap();
    assert!(peak < 300_000, "{peak} kB");
}

#[tokio::test]
async fn rows_count_against_their_caller_and_a_refused_write_is_undone() {
    let many = "with recursive r(n) as (select 1 union all select n + 1 from r limit 9000)";
    let read = format!("sql: {many} select n from r");
    let write = format!("writes: true\nsql: {many} insert into t select n from r returning v");
    let tools = [("read", &*read), ("write", &write), GET];
    let (folder, _) = folder("rows: 9000, caller_memory_bytes: 1000000", &tools);
    let mut server = folder.stdio(&[]);
    for tool in ["read", "write"] {
        let refusal = server.call(tool, json!({})).await;
        assert!(failure(&refusal).contains("limits.caller_memory_bytes"), "{refusal}");
        assert_eq!(value(&server.call("get", json!({})).await), "old");
    }
}

#[cfg(unix)]
mod replaced {
    use super::*;

    #[tokio::test]
    async fn every_read_follows_the_new_file() {
        let (folder, file) = folder("", &[GET]);
        let server = folder.http(&[]).await;
        for expected in ["old", "new"] {
            for result in join_all((0..30).map(|_| server.call("get", json!({})))).await {
                assert_eq!(value(&result), expected);
            }
            std::fs::rename(another(&file), &file).unwrap();
        }
    }

    #[tokio::test]
    async fn each_file_has_its_own_writes_and_stays_sound() {
        let (folder, file) = folder("", &[ADD]);
        let (mut server, kept) = (folder.stdio(&[]), file.with_file_name("kept.db"));
        add(&mut server, "before").await;
        std::fs::hard_link(&file, &kept).unwrap();
        std::fs::rename(another(&file), &file).unwrap();
        add(&mut server, "after").await;
        kill(server).await;
        assert_eq!([contents(&kept), contents(&file)], ["old before", "new after"]);
    }

    #[tokio::test]
    async fn a_swap_amid_writes_loses_none_that_was_acknowledged() {
        let (folder, file) = folder("", &[ADD]);
        let (server, kept) = (folder.http(&[]).await, file.with_file_name("kept.db"));
        let new = another(&file);
        std::fs::hard_link(&file, &kept).unwrap();
        let write = async |n: usize| {
            let result = server.call("add", json!({"v": n.to_string()})).await;
            if n == 5 {
                std::fs::rename(&new, &file).unwrap();
            }
            (result["isError"] != true).then(|| n.to_string())
        };
        let acknowledged: Vec<_> =
            join_all((0..60).map(write)).await.into_iter().flatten().collect();
        value(&server.call("add", json!({"v": "last"})).await);
        let (old, new) = (contents(&kept), contents(&file));
        assert!(new.starts_with("new") && new.ends_with("last"), "{new}");
        // Only the write that the swap overtakes may fail.
        assert!(acknowledged.len() >= 59, "{acknowledged:?}");
        for n in acknowledged {
            assert_eq!(
                old.split(' ').chain(new.split(' ')).filter(|it| *it == n).count(),
                1,
                "{n}"
            );
        }
    }

    #[tokio::test]
    async fn a_log_that_a_slow_reader_held_goes_to_the_old_file() {
        let slow = "timeout: 2m\nsql: with recursive r(n) as (select 1 union all select n + 1 from r) \
                    select v from t, r where v = 'new' or n < 0 limit 1";
        let (folder, file) = folder("", &[ADD, ("slow", slow)]);
        let (server, kept) = (folder.http(&[]).await, file.with_file_name("kept.db"));
        let (log, mut expected) = (file.with_file_name("db.db-wal"), "old".to_owned());
        let replace = async {
            eventually("the reader to hold the log", async || {
                value(&server.call("add", json!({"v": "more"})).await);
                expected.push_str(" more");
                (log.metadata().unwrap().len() > 0).then_some(())
            })
            .await;
            std::fs::hard_link(&file, &kept).unwrap();
            std::fs::rename(another(&file), &file).unwrap();
        };
        // The reader is stopped, and begins again on the new file.
        let (read, ()) = tokio::join!(server.call("slow", json!({})), replace);
        assert_eq!(value(&read), "new");
        assert_eq!([contents(&kept), contents(&file)], [expected, "new".to_owned()]);
    }

    #[tokio::test]
    async fn a_log_that_another_program_left_is_never_applied_to_the_new_file() {
        let (folder, file) = folder("", &[ADD, GET]);
        let mut server = folder.stdio(&[]);
        add(&mut server, "before").await;
        let program = open(&file);
        program.execute_batch("insert into t values ('theirs')").unwrap();
        std::fs::rename(another(&file), &file).unwrap();
        for tool in ["get", "add"] {
            let refusal = server.call(tool, json!({"v": "after"})).await;
            assert!(failure(&refusal).contains("write-ahead log"), "{refusal}");
        }
        drop(program);
        for name in ["db.db-wal", "db.db-shm"] {
            std::fs::remove_file(file.with_file_name(name)).unwrap();
        }
        add(&mut server, "after").await;
        kill(server).await;
        assert_eq!(contents(&file), "new after");
    }

    #[tokio::test]
    async fn a_copy_over_the_file_between_calls_is_followed() {
        let (folder, file) = folder("", &[ADD, GET]);
        let mut server = folder.stdio(&[]);
        add(&mut server, "before").await;
        assert_eq!(value(&server.call("get", json!({})).await), "old before");
        std::fs::copy(another(&file), &file).unwrap();
        add(&mut server, "after").await;
        assert_eq!(value(&server.call("get", json!({})).await), "new after");
        kill(server).await;
        assert_eq!(contents(&file), "new after");
    }

    #[tokio::test]
    async fn a_swapped_link_is_followed() {
        let (folder, link) = folder("", &[ADD]);
        let (first, next) = (link.with_file_name("first.db"), link.with_file_name("next"));
        std::fs::rename(&link, &first).unwrap();
        std::os::unix::fs::symlink(&first, &link).unwrap();
        let mut server = folder.stdio(&[]);
        add(&mut server, "before").await;
        std::os::unix::fs::symlink(another(&link), &next).unwrap();
        std::fs::rename(next, &link).unwrap();
        add(&mut server, "after").await;
        kill(server).await;
        assert_eq!([contents(&first), contents(&link)], ["old before", "new after"]);
    }

    #[tokio::test]
    async fn a_removed_file_takes_no_write_until_it_is_back() {
        let (folder, _) = folder("", &[]);
        let (data, away) = (folder.path().join(".doorkeep"), folder.path().join("away"));
        let mut server = folder.stdio(&[]);
        server.call("create_task", json!({"title": "a"})).await;
        std::fs::rename(&data, &away).unwrap();
        let refusal = server.call("create_task", json!({"title": "b"})).await;
        assert!(failure(&refusal).contains("has been removed"), "{refusal}");
        server.process.logged("cannot use the database").await;
        std::fs::rename(&away, &data).unwrap();
        let created = server.call("create_task", json!({"title": "c"})).await;
        assert_eq!(created["structuredContent"]["id"], 2, "{created}");
    }
}
