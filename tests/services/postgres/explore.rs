//! The suite of every engine on PostgreSQL, and what only it has.

use std::sync::{Arc, Weak};

use serde_json::json;
use tokio::sync::Mutex;
use tokio_postgres::SimpleQueryMessage;

use super::server::{Postgres, connect};
use crate::engines::{Engine, TextRows, suite};

/// A database on a server that the tests of the moment share.
pub(crate) struct PostgresDatabase {
    url: String,
    client: tokio_postgres::Client,
    _server: Arc<Postgres>,
}

impl Engine for PostgresDatabase {
    const KIND: &str = "postgres";

    async fn new() -> Self {
        static SERVER: Mutex<Weak<Postgres>> = Mutex::const_new(Weak::new());
        let mut shared = SERVER.lock().await;
        let server = match shared.upgrade() {
            Some(server) => server,
            None => Arc::new(Postgres::new().await),
        };
        *shared = Arc::downgrade(&server);
        let number = rand::random::<u32>();
        server.sql(&format!("create database app{number}")).await;
        let url = format!("{}{number}", server.url());
        let client = connect(&url).await;
        // As doorkeep writes one.
        client.batch_execute("set intervalstyle = iso_8601").await.unwrap();
        Self { client, url, _server: server }
    }

    fn target(&self) -> String {
        self.url.clone()
    }

    async fn try_sql(&self, sql: &str) -> Result<TextRows, String> {
        let messages = self.client.simple_query(sql).await.map_err(|error| format!("{error:?}"))?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|it| row.get(it).map(str::to_owned)).collect())
            }
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }
}

suite!(PostgresDatabase);

#[tokio::test]
async fn schemas_comments_enums_and_quoted_names_are_shown_and_can_be_used() {
    let database = PostgresDatabase::with(
        r#"create schema hr; create type mood as enum ('glad', 'sad');
        create table hr."Staff" ("Id" int primary key, mood mood, "order" int, tags text[]);
        comment on table hr."Staff" is 'Who works
        here.'; comment on column hr."Staff".mood is 'Today''s.';
        insert into hr."Staff" values (1, 'sad', 2, '{a,b}');
        create table log (n int) partition by range (n); create table log_1 partition of log default;
        create function twice(n int) returns int language sql as 'select 2 * n'"#,
    )
    .await;
    let mut db = database.explore("tables: all, functions: [twice]");
    let schema = db.schema(json!({})).await;
    let line = r#"hr.Staff(Id integer pk, mood mood('glad','sad') /* Today's. */, "order" integer, tags text[]) -- Who works here."#;
    assert!(schema.ends_with(&format!("log(n integer)\n{line}")), "{schema}");
    for sql in [
        r#"select twice("Id"), s.tags[2] from hr."Staff" s where mood = 'sad'::mood"#,
        "select twice(Id), tags[2] from hr.Staff",
    ] {
        assert_eq!(db.rows(sql).await, json!([[2, "b"]]));
    }
    let mut db = database.explore("tables: {hr.staff: {columns: [id]}}");
    assert!(db.refusal("select 'sad'::mood").await.contains("cannot be cast"));
}

#[tokio::test]
async fn the_planner_tries_no_condition_on_the_statistics_of_hidden_rows() {
    let database = PostgresDatabase::with(
        "create table note as select 'bob' as owner, 'canary' as word from generate_series(1, 500);
        insert into note values ('ann', 'x'); analyze note",
    )
    .await;
    // This pattern is an error only for a value that matches up to its last character.
    let prying = r"select word from note where word like 'c_n\'";
    let fenced = prying.replace("note", "(select * from note where owner = 'ann' offset 0) note");
    assert!(database.try_sql(&fenced).await.is_err());
    let mut db = database.explore("tables: {note: {where: 'owner = :caller.id'}}");
    assert_eq!(db.rows(prying).await, json!([]));
}
