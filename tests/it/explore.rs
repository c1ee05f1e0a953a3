//! Exploring, where no engine differs: the suite on SQLite, limits, keys, and the user's own file.

use std::path::Path;

use serde_json::json;

use crate::{
    engines::{Engine, policy::PEOPLE, sqlite::Sqlite, suite},
    harness::{Folder, eventually, modern},
};

suite!(Sqlite);

fn contents(folder: &Path) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), std::fs::read(entry.path()).unwrap())).collect()
}

#[tokio::test]
async fn one_command_leaves_a_file_and_its_folder_as_they_were_and_sees_later_writes() {
    for mode in ["delete", "wal"] {
        let database = Sqlite::with(&format!("pragma journal_mode = {mode}; {PEOPLE}")).await;
        let (folder, place) = (Folder::new(&[]), database.file().with_file_name(""));
        let before = contents(&place);
        let mut server = folder.serve(&[&database.target()], &[]);
        let count = json!({"sql": "select count(*) from team"});
        assert_eq!(
            server.call("db_query", count.clone()).await["structuredContent"]["rows"],
            json!([[3]])
        );
        assert!(contents(&place) == before, "{mode}");

        database.sql("insert into team values (4, 'east')").await;
        assert_eq!(
            server.call("db_query", count).await["structuredContent"]["rows"],
            json!([[4]]),
            "{mode}"
        );
    }
}

#[tokio::test]
async fn a_target_that_cannot_be_read_is_named_with_no_password() {
    let folder =
        Folder::new(&[("notes.pdf", "%PDF"), ("fake.db", "id,name\n1,a long enough line\n")]);
    for (target, cause) in [
        ("gone.db", "gone.db does not exist"),
        ("gone.csv", "gone.csv does not exist"),
        ("fake.db", "not a database"),
        ("notes.pdf", "Save it as .csv"),
        ("postgres://u:sesame@127.0.0.1:1/db", "cannot be reached"),
        ("mysql://u:sesame@127.0.0.1:1/db", "cannot be reached"),
        ("mysql://u:sesame@127.0.0.1:port/db", "not a MySQL URL"),
    ] {
        for args in [&["serve", target][..], &["list", target], &["init", "new", "--from", target]]
        {
            let run = folder.run(args, &[]).await;
            assert!(
                !run.ends(2, &[cause]).stderr.contains("sesame")
                    && !run.stderr.contains("doorkeep.yaml"),
                "{run:?}"
            );
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[tokio::test]
async fn among_two_thousand_tables_the_first_answer_is_an_overview() {
    let table = |index| {
        format!(
            "create table department_ledger_{index:04} (id integer primary key, amount_{index} real);"
        )
    };
    let wide: Vec<_> = (0..1900).map(|index| format!("a_rather_long_name_{index} text")).collect();
    let tables: String = (0..2000).map(table).collect();
    let database =
        Sqlite::with(&format!("begin; {tables} create table wide ({}); commit", wide.join(", ")))
            .await;
    let mut db = database.explore("tables: all");

    let overview = db.schema(json!({})).await;
    assert!(
        overview.len() < 25_000
            && overview.contains("2001 tables")
            && overview.contains("more that `search`"),
        "{overview}"
    );
    assert!(
        db.schema(json!({"search": "amount_1999"}))
            .await
            .contains("department_ledger_1999(id integer pk")
    );
    let named = db.schema(json!({"tables": ["DEPARTMENT_LEDGER_0007", "wide"]})).await;
    assert!(named.contains("amount_7 real") && named.contains("name_1899"));
    let many = db.schema(json!({"search": "ledger"})).await;
    assert!(many.len() < 25_000 && many.contains("Ask for the rest"), "{many}");
    let narrowed = db.schema(json!({"tables": ["wide"], "search": "name_1899"})).await;
    assert!(narrowed.ends_with("wide(a_rather_long_name_1899 text)"), "{narrowed}");
}

#[tokio::test]
async fn the_key_of_a_hash_is_made_once_or_comes_from_a_setting() {
    let database = Sqlite::with(PEOPLE).await;
    let folder = database.folder(&[("db", "explore: {tables: {team: {mask: {title: hash}}}}")]);
    let sources = format!("sources: {{db: {}}}", json!({"sqlite": database.target()}));
    let hash = async || {
        folder
            .run(&["call", ".", "db_query", "sql=select min(title) from team"], &[])
            .await
            .ends(0, &[])
            .stdout
            .clone()
    };
    let (by_setting, file) = (hash().await, folder.path().join(".doorkeep/mask.key"));

    folder.write("doorkeep.yaml", &sources);
    folder.run(&["check"], &[]).await.ends(0, &[]);
    assert!(!file.exists());
    let by_file = hash().await;
    assert!(by_file != by_setting && by_file == hash().await && file.exists());

    folder.write("doorkeep.yaml", format!("{sources}\ncluster: {{redis: 'redis://127.0.0.1:1'}}"));
    folder.run(&["check"], &[]).await.ends(1, &["masks.key"]);
}

#[tokio::test]
async fn the_settings_of_a_file_hold_for_both_of_its_tools_and_tasks_stay_out() {
    let folder = Folder::new(&[
        (
            "doorkeep.yaml",
            "sources: {db: {sqlite: a.db, init: a.sql}}\ntasks: {source: db}\nauth: {static: {user: ann}}",
        ),
        ("a.sql", "create table a (id)"),
        ("tools/open.tool.yaml", "description: All.\nsource: db\nexplore: {tables: all}"),
        (
            "tools/shut.tool.yaml",
            "description: All.\nsource: db\nscopes: [analyst]\nexplore: {tables: all}",
        ),
    ]);
    let mut server = folder.stdio(&[]);
    let listed = server.ask(modern("tools/list", json!({}))).await.to_string();
    assert!(
        listed.contains("open_schema")
            && listed.contains("open_query")
            && !listed.contains("shut_"),
        "{listed}"
    );
    server.call("create_task", json!({"title": "Mine"})).await;
    assert!(
        crate::harness::text(&server.call("open_schema", json!({})).await).ends_with("\na(id)")
    );

    folder.write(
        "tools/open.tool.yaml",
        "description: All.\nsource: db\nexplore: {tables: all, hide: [a]}",
    );
    let query = json!({"sql": "select * from a"});
    eventually("the new policy", async || {
        server.call("open_query", query.clone()).await["isError"].as_bool().filter(|it| *it)
    })
    .await;
}

#[tokio::test]
async fn a_wrong_policy_is_refused_at_its_line() {
    let database = Sqlite::with(PEOPLE).await;
    for (rest, cause) in [
        ("explore: {tables: every}", "`tables: all`"),
        ("explore: {tables: {team: {masks: {title: hash}}}}", "Did you mean \"mask\""),
        ("explore: {tables: {team: {mask: {title: md5}}}}", "last4"),
        ("explore: {tables: {team: {where: 'id = :id'}}}", ":caller.id"),
        ("explore: {tables: {team: {where: '1; drop table team'}}}", "second SQL statement"),
        ("explore: {tables: {team: {}, TEAM: {}}}", "listed twice"),
        (
            "explore: {tables: {team: {where: 'title = :caller.id'}}}\nshared: true\ncache: true",
            "no identity",
        ),
        ("writes: true\nexplore: {tables: all}", "only read"),
        ("sql: select 1\nexplore: {tables: all}", "one thing"),
    ] {
        database
            .folder(&[("db", rest)])
            .run(&["check"], &[])
            .await
            .ends(1, &[cause, "db.tool.yaml:3"]);
    }
}
