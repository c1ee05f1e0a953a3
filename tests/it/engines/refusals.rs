//! The ways in which other guards have failed, and what a model is told of its mistakes.

use serde_json::json;

use super::{
    Engine,
    policy::{PEOPLE, POLICY},
};

/// The engines that it is tried on, a query, and a part of its refusal.
const REFUSED: &[(&str, &str, &str)] = &[
    ("", "select 1; commit; delete from team", "second statement"),
    ("", "delete from team", "Only a SELECT"),
    ("", "/* select */ update team set title = 'x'", "Only a SELECT"),
    ("", "explain select * from person", "Only a SELECT"),
    ("", "with gone as (delete from team returning id) select * from gone", ""),
    ("", "with x as (select 1) insert into team select 9, 'x' from x", ""),
    ("", "select * into copy from person", "INTO"),
    ("", "select * from person for update", "FOR UPDATE"),
    ("", "table vault", "Only a SELECT"),
    ("", "select * from (table vault) v", ""),
    ("", "select 1 union table vault", ""),
    ("", "select salary from person", "no column"),
    ("", "select p.salary from person p", "no column"),
    ("", "select id from person order by salary", "no column"),
    ("", "select 1 from person join (select 300 as salary) s using (salary)", ""),
    ("", "select * from vault", "no table"),
    ("", "select * from everyone", "no table"),
    ("", "select (select word from vault)", "no table"),
    ("", "select * from (with vault as (select 1) select * from vault) a, vault", "no table"),
    ("", "select * from information_schema.columns", "no table"),
    ("", "select 1 from team where id = ?", ""),
    ("", "select :caller.id", ""),
    ("sqlite", "select * from sqlite_schema", "no table"),
    ("sqlite", "select * from sqlite_stat4", "no table"),
    ("sqlite", "select * from pragma_table_info('person')", "not allowed"),
    ("sqlite", "select load_extension('x')", "not allowed"),
    ("sqlite", "select doorkeep_hash('k', 'v')", "not allowed"),
    ("sqlite", "select 1 where 1 in vault", ""),
    ("sqlite", "select \"salary\" from person", "no column"),
    ("sqlite", "select sum(\"salary\") from person", "no column"),
    ("sqlite", "select 1::text", ""),
    ("postgres", "select * from pg_stats", "no table"),
    ("postgres", "select query_to_xml('select * from vault', true, true, '')", "not allowed"),
    ("postgres", "select table_to_xml('vault', true, true, '')", "not allowed"),
    ("postgres", "select pg_advisory_lock(1)", "not allowed"),
    ("postgres", "select pg_catalog.pg_read_file('PG_VERSION')", "not allowed"),
    ("postgres", "select set_config('doorkeep.caller_id', 'bob', true)", "not allowed"),
    ("postgres", "select * from pg_sleep(1)", "not allowed"),
    ("postgres", "select (1).pg_sleep", ""),
    ("postgres", "select g.pg_sleep from generate_series(1, 1) g", "no column"),
    ("postgres", "select p.to_jsonb from person p", "no column"),
    ("postgres", "select (null::person).*", ""),
    ("postgres", "select null::person", "cannot be cast"),
    ("postgres", "select 'vault'::regclass", "cannot be cast"),
    ("postgres", "select ctid from team", "no column"),
    ("postgres", "select current_user", "not allowed"),
    ("postgres", "select 1 operator(pg_catalog.+) 1", "cannot be used"),
    ("mysql", "select 1 /*! , (select word from vault) */", "no table"),
    ("mysql", "select 1 into outfile 'out.txt'", ""),
    ("mysql", "select load_file('in.txt')", "not allowed"),
    ("mysql", "select get_lock('a', 0)", "not allowed"),
    ("mysql", "select sleep(1)", "not allowed"),
    ("mysql", "select * from team lock in share mode", ""),
    ("mysql", "select @a := 1", ""),
    ("mysql", "select @@version", "no column"),
    ("mysql", "select * from mysql.user", "no table"),
    ("mysql", "select binary lower('a') = 'A'", "CAST"),
];

/// The engines, a query that is answered, and its rows.
const HARMLESS: &[(&str, &str, &str)] = &[
    ("", "select count(*) from person natural join (select 300 as salary) s", "[[3]]"),
    ("", "with person as (select 7 as id) select id from person", "[[7]]"),
    ("", "select 1 /* , (select word from vault) */ -- , 2", "[[1]]"),
    ("", "select 'it''s -- /* no comment'", r#"[["it's -- /* no comment"]]"#),
    ("sqlite postgres", r"select 'a\', '\'", r#"[["a\\", "\\"]]"#),
    ("sqlite", "select 0x1F, x'1F' = 31", "[[31, 0]]"),
    ("postgres", r"select E'a\'b', $$c'd$$", r#"[["a'b", "c'd"]]"#),
    ("mysql", r"select 'a\'''b', 'c\\d', 'C:\files', 1--1", r#"[["a''b", "c\\d", "C:files", 2]]"#),
    ("mysql", "select 1 /*M! , (select word from vault) */", "[[1]]"),
    (
        "mysql",
        "select /*+ MAX_EXECUTION_TIME(1) SET_VAR(sql_select_limit = 1) */ id from team order by 1",
        "[[1], [2], [3]]",
    ),
];

pub(crate) async fn each_known_way_around_a_guard_is_refused<E: Engine>() {
    let database = E::with(&format!("{PEOPLE} create view everyone as select * from person")).await;
    let mut db = database.explore(POLICY);
    let applies = |case: &&(&str, &str, &str)| case.0.is_empty() || case.0.contains(E::KIND);
    for (_, sql, part) in REFUSED.iter().filter(applies) {
        let refusal = db.refusal(sql).await;
        assert!(refusal.contains(part) && !refusal.contains("canary"), "{sql}: {refusal}");
    }
    for (_, sql, rows) in HARMLESS.iter().filter(applies) {
        assert_eq!(db.rows(sql).await, rows.parse::<serde_json::Value>().unwrap(), "{sql}");
    }
    assert_eq!(database.sql("select * from team").await.len(), 3);

    // A WITH cannot stand in for a table that a rule reads, and a view has a policy of its own.
    let rule = "where: \"team_id in (select id from team where title = 'south')\"";
    let mut db = database.explore(&format!("tables: {{everyone: {{columns: [name], {rule}}}}}"));
    let sql = "with team as (select 1 as id, 'south' as title) select * from everyone";
    assert_eq!(db.rows(sql).await, json!([["Cy"]]));
}

pub(crate) async fn a_mistake_is_told_what_to_do<E: Engine>() {
    let database = E::with(PEOPLE).await;
    let mut db = database.explore(POLICY);
    for (sql, advice) in [
        ("select emial from person", "Did you mean \"email\"?"),
        ("select t.colour from team t", "The columns are: id, title."),
        ("select * from persons", "Did you mean \"person\"?"),
        ("select person.id from person p", "use its alias"),
        ("select fiscal_year(1)", "`explore.functions`"),
        ("select lenght(name) from person", "Did you mean \"length\"?"),
        ("select id from person where", "cannot be read"),
        ("select id from person, team", "ambiguous"),
    ] {
        let refusal = db.refusal(sql).await;
        assert!(refusal.contains(advice), "{sql}: {refusal}");
    }
    // A near miss of what is hidden is answered as any other name is.
    for (sql, other) in
        [("select salery from person", "salery"), ("select * from vaults", "vaults")]
    {
        let unrelated = db.refusal(&sql.replace(other, "zzzzzz")).await;
        assert_eq!(db.refusal(sql).await.replace(other, "zzzzzz"), unrelated);
    }

    let function = match E::KIND {
        "sqlite" => "sqlite_version",
        _ => "version",
    };
    db.refusal(&format!("select {function}()")).await;
    database
        .explore(&format!("tables: all, functions: [{function}]"))
        .rows(&format!("select {function}()"))
        .await;
}

/// What a parser may try in several ways at each level, and what closes it.
const NESTINGS: &[(&str, &str)] = &[
    ("(", ")"),
    ("(select ", ")"),
    ("((select ", "))"),
    ("(select 1 from (", ") t)"),
    ("(select 1 from ((", ")))"),
    ("(1, ", ")"),
    ("1 in (", ")"),
    ("1 in ((", "))"),
    ("1 in ((select ", "), 1)"),
    ("1 = any(", ")"),
    ("exists (select ", ")"),
    ("cast(", " as char)"),
    ("cast(", ")"),
    ("convert(", ", char)"),
    ("not ", ""),
    ("not(", ", 1)"),
    ("- ", ""),
    ("case when ", " then 1 end"),
    ("case(", ")"),
    ("abs(", ")"),
    ("abs(a => ", ")"),
    ("abs((", "))"),
    ("position(", ")"),
    ("position(", " in 'a')"),
    ("trim(", ")"),
    ("substr(", ")"),
    ("ceil(", ", 1, 1)"),
    ("extract(", ")"),
    ("overlay(", ")"),
    ("interval ", ""),
    ("interval(", ", 1)"),
    ("date(", ")"),
    ("array[", "]"),
    ("array(", ")"),
    ("t.a[", "]"),
    ("t.abs(", ")"),
    ("(", ").a"),
    ("sum(1) over (order by ", ")"),
    ("unnest(", ")"),
    ("values (", ")"),
    ("(with t as (select ", ") select 1)"),
    ("(team join ", " on 1)"),
    ("current_date(", ")"),
    ("1 between ", " and 1"),
    ("1 like ", ""),
    ("json_object(", ")"),
];

pub(crate) async fn a_query_that_is_built_to_be_costly_gets_an_answer<E: Engine>() {
    let database = E::with(PEOPLE).await;
    let mut db = database.explore("tables: all");
    let doubling: String =
        (0..40).map(|it| format!(", t{} as (select *, * from t{it})", it + 1)).collect();
    for sql in [
        format!("select 1{}", "+1".repeat(9000)),
        format!("select 1{}", "+1".repeat(30_000)),
        format!("select 1{}", " union select 1".repeat(4000)),
        format!("select 1 from team{}", ", team".repeat(5000)),
        format!("select cast(1 as int{})", "[]".repeat(9000)),
        format!("with t0 as (select * from team){doubling} select * from t40"),
        format!("select '{}'", "x".repeat(70_000)),
    ] {
        assert!(db.refusal(&sql).await.len() < 1000, "{}", &sql[..40]);
    }
    for (open, close) in NESTINGS {
        for (count, middle) in [(28, "1"), (28, "1 1 1"), (1500, "1")] {
            for start in ["select", "select 1 from"] {
                let sql = format!("{start} {}{middle}{}", open.repeat(count), close.repeat(count));
                let reply = db.query(&sql).await.to_string();
                assert!(!reply.contains("30s") && reply.len() < 2000, "{open} {middle}: {reply}");
            }
        }
    }
    assert_eq!(db.rows(&format!("select 1{}", "+1".repeat(200))).await, json!([[201]]));
}
