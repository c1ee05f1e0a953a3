//! Columns, masks and rows.

use serde_json::json;

use super::Engine;
use crate::harness::eventually;

/// Whatever has `canary` in it is hidden from `ann`.
pub(crate) const PEOPLE: &str = "
    create table team (id integer primary key, title varchar(20));
    create table vault (id integer primary key, word varchar(20));
    create table person (
        id integer primary key, owner varchar(20), name varchar(20), email varchar(40),
        phone varchar(20), surname varchar(20), salary integer, team_id integer, vault_id integer,
        foreign key (team_id) references team (id), foreign key (vault_id) references vault (id));
    create index by_salary on person (salary, name);
    insert into team values (1, 'north'), (2, 'south'), (3, null);
    insert into vault values (1, 'canary');
    insert into person values
        (1, 'ann', 'Ada', 'acanary@example.org', 'canary 0101', 'canary-a', 300, 1, 1),
        (2, 'bob', 'canary', 'bcanary@example.org', 'canary 0102', 'canary-b', 400, 1, 1),
        (3, 'ann', 'Cy', 'canary', null, 'canary-a', 200, 2, 1),
        (4, 'ann', 'Bo', null, 'canary 0104', 'canary-c', 100, null, null);";

pub(crate) const POLICY: &str = "tables: {
    team: {description: Who works together.},
    person: {hide: [salary], mask: {email: email, phone: last4, surname: hash}, where: 'owner = :caller.id'}}";

pub(crate) async fn the_schema_shows_keys_and_masks_and_nothing_hidden<E: Engine>() {
    let database = E::with(PEOPLE).await;
    let mut db = database.explore(POLICY);
    let schema = db.schema(json!({})).await;
    for part in [
        " pk, title varchar(20)) -- Who works together.",
        ">team.id",
        "email text masked:email",
        "rows that you may see",
    ] {
        assert!(schema.contains(part), "no {part} in {schema}");
    }
    assert!(
        !schema.contains("salary") && !schema.contains(">vault") && !schema.contains("word"),
        "{schema}"
    );
    let found = db.schema(json!({"search": "TITLE"})).await;
    assert!(found.contains("team(") && !found.contains("person("), "{found}");
    assert!(db.schema(json!({"search": "salary"})).await.starts_with("None of the 2 tables"));
    let hidden = db.schema(json!({"tables": ["vault"]})).await;
    assert_eq!(hidden.replace("vault", "fault"), db.schema(json!({"tables": ["fault"]})).await);
}

pub(crate) async fn a_masked_column_is_masked_before_the_query_sees_it<E: Engine>() {
    let database = E::with(PEOPLE).await;
    let mut db = database.explore(POLICY);
    assert_eq!(
        db.rows("select email as other, phone from person order by id").await,
        json!([["a***@example.org", "***0101"], ["c***", null], [null, "***0104"]])
    );
    for condition in [
        "email like '%canary%'",
        "email = 'acanary@example.org'",
        "surname in ('canary-a')",
        "phone > 'b'",
    ] {
        assert_eq!(db.rows(&format!("select id from person where {condition}")).await, json!([]));
    }
    assert_eq!(db.rows("select count(distinct surname) from person").await, json!([[2]]));
    // The first 64 bits of the SHA-256 of the key and the value, on every engine.
    assert_eq!(
        db.rows("select surname from person where id = 1").await,
        json!([["f13c555cea444295"]])
    );
    let all = db.query("select * from person").await;
    let columns = ["id", "owner", "name", "email", "phone", "surname", "team_id", "vault_id"];
    assert_eq!(all["structuredContent"]["columns"], json!(columns));
    assert!(!all.to_string().contains("canary"), "{all}");
    if E::KIND == "postgres" {
        for sql in [
            "select to_jsonb(p) from person p",
            "select p::text from person p",
            "select row_to_json(p.*) from person p",
        ] {
            let rows = db.rows(sql).await.to_string();
            assert!(
                rows.contains("a***@") && !rows.contains("canary") && !rows.contains("300"),
                "{rows}"
            );
        }
    }
}

pub(crate) async fn a_condition_never_meets_a_hidden_row<E: Engine>() {
    let poison = "create table entry (id integer primary key, owner varchar(9), n bigint);
        create index by_n on entry (n);
        insert into entry values (1, 'bob', -9223372036854775807 - 1), (2, 'ann', 5);
        create view anns as select id, n from entry where lower(upper(lower(owner))) like '%ann'";
    let database = E::with(poison).await;
    assert!(database.try_sql("select id from entry where abs(n) > 0").await.is_err());
    // A costly rule is one that a planner would like to try last.
    let rule = "where: 'lower(upper(lower(owner))) in (select :caller.id)'";
    let mut db = database.explore(&format!("tables: {{anns: {{}}, entry: {{{rule}}}}}"));
    for sql in [
        "select id from entry where abs(n) > 0",
        "select id from anns where abs(n) > 0",
        "select id from entry where n < 9 and abs(n) > 0",
        "select a.id from entry a join entry b on abs(a.n) = abs(b.n)",
        "select id from (select id, n from entry) e group by id, n having abs(n) > 0",
    ] {
        assert_eq!(db.rows(sql).await, json!([[2]]), "{sql}");
    }
}

pub(crate) async fn the_order_of_rows_tells_nothing_of_a_hidden_index<E: Engine>() {
    let database = E::with(PEOPLE).await;
    let mut db = database.explore("tables: {person: {columns: [id, name]}}");
    assert_eq!(
        db.rows("select name from person").await,
        json!([["Ada"], ["canary"], ["Cy"], ["Bo"]])
    );
    let mut db = database.explore("tables: {person: {columns: [name, team_id], where: 'id <> 2'}}");
    assert_eq!(db.rows("select name from person").await, json!([["Ada"], ["Bo"], ["Cy"]]));
}

/// The rule fails on every row but those that are looked up.
pub(crate) async fn a_lookup_by_key_reads_only_its_rows<E: Engine>() {
    let rows = (1..=2000).map(|id| {
        format!("({id}, 'c{id}', {})", if id / 10 == 7 { "1" } else { "-9223372036854775807 - 1" })
    });
    let database = E::with(&format!(
        "create table entry (id integer primary key, code varchar(9) unique, n bigint); insert into entry values {}",
        rows.collect::<Vec<_>>().join(", ")
    ))
    .await;
    let mut db = database.explore("tables: {entry: {hide: [n], where: 'abs(n) = 1'}}");
    for condition in [
        "id = 72",
        "72 = e.id and code like 'c%'",
        "(code = 'c72')",
        "id in (72)",
        "id between 72 and 72",
        "id > 71 and id < 73",
    ] {
        assert_eq!(
            db.rows(&format!("select id from entry e where {condition}")).await,
            json!([[72]])
        );
    }
    db.refusal("select id from entry where id + 0 = 72").await;
}

pub(crate) async fn the_schema_follows_the_database<E: Engine>() {
    let database = E::with("create table a (id integer, pin integer); create table b (id integer); insert into a values (1, 2)").await;
    let mut all = database.explore("tables: all, hide: ['*.*secret*']");
    let mut listed = database.explore("tables: {a: {mask: {pin: last4}}, b: {columns: [id]}}");
    for db in [&mut all, &mut listed] {
        db.rows("select * from b").await;
    }
    database.sql("alter table b add later integer; alter table b add my_secret integer; create table c (id integer)").await;
    database.sql("create table doorkeep_tasks (title varchar(9)); alter table a rename column pin to code").await;

    let schema = eventually("the new table", async || {
        Some(all.schema(json!({})).await).filter(|it| it.contains("c(id"))
    })
    .await;
    assert!(
        schema.contains("later") && !schema.contains("secret") && !schema.contains("doorkeep"),
        "{schema}"
    );
    assert_eq!(
        all.query("select * from b").await["structuredContent"]["columns"],
        json!(["id", "later"])
    );
    assert!(all.refusal("select * from doorkeep_tasks").await.contains("no table"));

    // Its masked column has another name now, so none of the table is shown.
    let schema = eventually("the table to go", async || {
        Some(listed.schema(json!({})).await).filter(|it| !it.contains("a(id"))
    })
    .await;
    assert!(schema.contains("b(id") && !schema.contains("later"), "{schema}");
    assert!(listed.refusal("select * from a").await.contains("no table"));
    listed.pipe.process.logged("no longer fits").await;
}

pub(crate) async fn check_proves_a_policy_and_test_tries_it<E: Engine>() {
    let database = E::with(&format!("{PEOPLE} create table doorkeep_tasks (id integer)")).await;
    let wrong = "explore:\n  tables:\n    persn: {}\n    team: {hide: [titel]}\n    vault: {where: ownr = :caller.id}\n    \
                 doorkeep_tasks: {}\n  hide: [person.salry]";
    let run = database.folder(&[("db", wrong)]).run(&["check"], &[]).await;
    assert_eq!(run.code, 1, "{run:?}");
    for part in [
        "Did you mean \"person\"",
        "Did you mean \"title\"",
        "ownr",
        "db.tool.yaml:7",
        "own tables",
        "person.salry",
    ] {
        assert!(run.stderr.contains(part), "no {part} in {}", run.stderr);
    }

    let right = "explore: {tables: {person: {columns: [name], where: 'team_id = :caller.team'}}}\ntests:
        - {as: {id: x, claims: {team: 2}}, args: {sql: select name from person}, expect: {rows: [[Cy]]}}
        - {as: {id: x}, args: {sql: select name from person}, error: needs the claim}";
    let folder = database.folder(&[("db", right)]);
    let (check, test) = (folder.run(&["check"], &[]).await, folder.run(&["test"], &[]).await);
    assert!(
        check.code == 0 && test.code == 0 && test.stdout.contains("2 passed"),
        "{check:?} {test:?}"
    );
    assert_eq!(check.stderr.contains("more rights"), E::KIND != "sqlite", "{check:?}");
}
