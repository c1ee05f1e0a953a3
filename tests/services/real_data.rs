//! Exploring public databases on each engine: Chinook, and the analysts' queries of Defog.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{
    engines::{Engine, has_rows, sqlite::Sqlite},
    harness::{Folder, text},
    mysql::{MariaDb, MySql},
    postgres::PostgresDatabase,
};

/// Where `.ci/lib.sh` has it.
fn data(name: &str) -> PathBuf {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    std::env::var_os("SHARED").map_or_else(usual, PathBuf::from).join("data").join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(data(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Run with `--nocapture` to see the share.
async fn defog<E: Engine>(engine: &str) {
    let lines = read(&format!("defog/queries-{}.jsonl", E::KIND));
    let mut cases: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    cases.sort_by_key(|case| case["db"].to_string());
    let (mut run, mut differing) = (0, Vec::new());
    for cases in cases.chunk_by(|one, other| one["db"] == other["db"]) {
        let name = cases[0]["db"].as_str().unwrap();
        let database = E::with(&read(&format!("defog/{}/{name}.sql", E::KIND))).await;
        // Each database has a name of its own here, so that tests can share a server.
        let own = match E::KIND {
            "mysql" => {
                format!("{}.", database.sql("select database()").await[0][0].as_ref().unwrap())
            }
            _ => String::new(),
        };
        let schema = database.explore("tables: all").schema(json!({})).await;
        let tables = schema
            .lines()
            .skip(1)
            .map(|line| line.split('(').next().unwrap().replace(['"', '`'], ""));
        let rules: Vec<_> =
            tables.map(|table| format!("{table}: {{where: \":caller.id = 'ann'\"}}")).collect();
        let mut db = database.explore(&format!("tables: {{{}}}", rules.join(", ")));
        for case in cases {
            let sql = case["sql"].as_str().unwrap();
            let sql = &if own.is_empty() {
                sql.to_owned()
            } else {
                sql.replace(&format!("{name}."), &own)
            };
            let Ok(plain) = database.try_sql(sql).await else { continue };
            let result = db.query(sql).await;
            run += 1;
            if !has_rows(&result, &plain) {
                differing.push(format!("{}: {sql}\n  {}\n  {plain:?}", case["id"], text(&result)));
            }
        }
    }
    println!(
        "{engine}: {} of {run} give the same rows\n{}",
        run - differing.len(),
        differing.join("\n")
    );
    assert!(run > 270 && differing.len() * 1000 <= run * 5);
}

async fn chinook<E: Engine>(database: E) {
    let (folder, target) = (Folder::new(&[]), database.target());
    // PostgreSQL's has `support_rep_id` where the others have `SupportRepId`.
    let named = |text: &str| {
        if E::KIND == "postgres" { text.replace('~', "_") } else { text.replace('~', "") }
    };
    let mut server = folder.serve(&[&target], &[]);
    let schema = server.call("db_schema", json!({})).await;
    println!("{}: the schema takes {} bytes", E::KIND, text(&schema).len());
    assert!(text(&schema).contains("11 tables") && text(&schema).len() <= 3000, "{schema}");
    let sql = named(
        "select Name, count(*) as n from Artist join Album using (Artist~Id) group by Name order by n desc limit 1",
    );
    assert_eq!(
        server.call("db_query", json!({"sql": sql})).await["structuredContent"]["rows"],
        json!([["Iron Maiden", 21]])
    );

    let policy = "explore: {tables: {Customer: {hide: [Address], mask: {Email: email}, where: 'Support~Rep~Id = :caller.rep'}}}\ntests:
      - {as: {id: jane, claims: {rep: 3}}, args: {sql: 'select count(*) from Customer'}, expect: {rows: [[21]]}}
      - {as: {id: jane, claims: {rep: 3}}, args: {sql: 'select Email from Customer where Customer~Id < 3'}, expect: {rows: [['l***@embraer.com.br']]}}
      - {as: {id: jane, claims: {rep: 3}}, args: {sql: 'select Address from Customer'}, error: no column}";
    let run = database.folder(&[("sales", &named(policy))]).run(&["test"], &[]).await;
    assert!(run.code == 0 && run.stdout.contains("3 passed"), "{run:?}");
}

/// Without the start of the script, which makes a database of its own.
async fn chinook_from<E: Engine>(file: &str) -> E {
    let script = read(&format!("chinook/{file}"));
    E::with(&script[script.find("CREATE TABLE").unwrap()..]).await
}

#[tokio::test]
async fn on_sqlite() {
    let database = Sqlite::new().await;
    std::fs::write(database.file(), std::fs::read(data("chinook/Chinook_Sqlite.sqlite")).unwrap())
        .unwrap();
    chinook(database).await;
    defog::<Sqlite>("SQLite").await;
}

#[tokio::test]
async fn on_postgres() {
    let _server = PostgresDatabase::new().await;
    chinook(chinook_from::<PostgresDatabase>("Chinook_PostgreSql.sql").await).await;
    defog::<PostgresDatabase>("PostgreSQL").await;
}

#[tokio::test]
async fn on_mysql() {
    let _server = MySql::new().await;
    chinook(chinook_from::<MySql>("Chinook_MySql.sql").await).await;
    defog::<MySql>("MySQL").await;
}

#[tokio::test]
async fn on_mariadb() {
    let _server = MariaDb::new().await;
    chinook(chinook_from::<MariaDb>("Chinook_MySql.sql").await).await;
    defog::<MariaDb>("MariaDB").await;
}
