//! SQL as analysts and models write it, and the caps on what it gives.

use serde_json::json;

use super::{Engine, has_rows, policy::PEOPLE};
use crate::harness::{Folder, failure};

const SALES: &str = "
    create table shop (id integer primary key, name varchar(20), city varchar(20));
    create table sale (id integer primary key, shop_id integer, day date, total decimal(8, 2), note varchar(20));
    insert into shop values (1, 'Acorn', 'Oslo'), (2, 'Birch', 'Oslo'), (3, 'Cedar', null);
    insert into sale values (1, 1, '2025-01-31', 10.5, 'a,b'), (2, 1, '2025-02-01', 20, null),
        (3, 2, '2025-02-01', 5.25, '50%'), (4, null, '2024-12-24', 7, ' x ');";

/// The engines that it is tried on, and a query.
const HONEST: &[(&str, &str)] = &[
    (
        "",
        "select s.id, s.name, count(*) n from shop s join sale on shop_id = s.id group by s.id order by n desc",
    ),
    (
        "",
        "select city, sum(total) as t from shop, sale where shop.id = shop_id group by 1 having sum(total) > 1 order by t",
    ),
    ("", "select name from shop where not exists (select * from sale where shop_id = shop.id)"),
    ("", "select name, (select max(total) from sale s where s.shop_id = shop.id) from shop"),
    ("", "select * from shop left join sale using (id) where city is not null"),
    ("", "select * from shop natural join (select shop_id as id, total from sale) s"),
    ("", "select shop.*, sale.id from shop right join sale on shop.id = shop_id where sale.id = 4"),
    (
        "",
        "select a.name, b.name from (shop a join shop b on a.city = b.city) left join sale s on s.shop_id = b.id where a.id < b.id",
    ),
    (
        "",
        "with recursive n (i) as (select 1 union all select i + 1 from n where i < 3) select name from n join shop on id = i",
    ),
    (
        "",
        "with a as (select * from sale), b as (select shop_id from a) select count(distinct shop_id) from b",
    ),
    (
        "",
        "select id, sum(total) over (partition by shop_id order by day, id rows between 1 preceding and current row) from sale",
    ),
    ("", "select id, rank() over w, lag(total) over w from sale window w as (order by total desc)"),
    ("", "select name from shop union select note from sale except select 'Birch' order by name"),
    (
        "",
        "select case when total > 9 then 'big' else 'small' end as size, count(*) from sale group by size",
    ),
    (
        "",
        "select id from sale where day between '2025-01-01' and '2025-01-31' or note like '%!%' escape '!'",
    ),
    (
        "",
        "select id from sale where (shop_id, id) in (select id, 3 from shop) order by id limit 1 offset 0",
    ),
    (
        "",
        "select trim(note), substr(note, 1, 2), coalesce(note, '-'), round(total, 1), cast(id as char(9)) = '1' from sale",
    ),
    ("", "select - -id, -(-1), 1 - -1, 2 * 3 % 4, not id = 1 from shop"),
    ("sqlite", "select main.shop.name, rowid from main.shop where city = \"Oslo\""),
    (
        "sqlite",
        "select strftime(\"%Y\", day) y, group_concat(id, \"|\"), count(*) filter (where total > 9) from sale where y > '2024' group by y",
    ),
    (
        "sqlite",
        "select [name], `city` from shop where name glob 'A*' and city is 'Oslo' and name = 'acorn' collate nocase",
    ),
    ("sqlite", "select value, '{\"a\": 1}' ->> '$.a' from json_each('[1, 2]')"),
    (
        "sqlite",
        "select s.name from shop s union select x.note from sale x order by s.name limit 1, 2",
    ),
    (
        "sqlite",
        "with n as (select 1 as i union all select i + 1 from n where i < 3) select * from n",
    ),
    (
        "postgres",
        "select public.shop.name, count(*) from public.shop, sale group by shop.id order by count",
    ),
    (
        "postgres",
        "select distinct on (shop_id) shop_id, total::int from sale order by shop_id, total desc nulls last",
    ),
    (
        "postgres",
        "select date_trunc('month', day)::date, extract(year from day), day + interval '1 day' > date '2025-02-01' from sale",
    ),
    (
        "postgres",
        "select string_agg(name, ', ' order by name desc), percentile_cont(0.5) within group (order by id) from shop",
    ),
    (
        "postgres",
        "select city, name, count(*), grouping(city) from shop group by rollup (city, name)",
    ),
    (
        "postgres",
        "select s.id, x, n from sale s, unnest(string_to_array(note, ',')) with ordinality u (x, n)",
    ),
    (
        "postgres",
        "select name, t.total from shop, lateral (select total from sale where shop_id = shop.id order by 1 fetch first 1 row only) t",
    ),
    (
        "postgres",
        "select g, (array[4, 5])[g] from generate_series(1, 2) g where g = any(array[1, 2]) and 'Ab' ilike 'a%' and 'a' ~* 'A'",
    ),
    (
        "postgres",
        "select e ->> 'a', make_date(year => 2025, month => 1, day => 2) from jsonb_array_elements('[{\"a\": 1}]'::jsonb) e",
    ),
    (
        "postgres",
        "select * from (values (1, 'a'), (2, 'b')) v (n, t) full join shop on n = id where n is distinct from 1",
    ),
    (
        "postgres",
        "select position('c' in name), substring(name from 2 for 2), trim(both 'A' from name) from shop",
    ),
    (
        "sqlite postgres",
        "with s as materialized (select * from shop) select city isnull, city notnull from s",
    ),
    (
        "mysql",
        "select id mod 2, mod(id, 2), binary s.name = 'acorn', name like binary 'A%', isnull(city) from shop s",
    ),
    ("mysql", "select 1 + 1 from dual"),
    (
        "mysql",
        "select date_format(day, '%Y-%m') m, group_concat(id order by id desc separator '|') from sale group by m having m > \"2024-12\"",
    ),
    (
        "mysql",
        "select timestampdiff(day, day, '2025-03-01'), date_add(day, interval 1 month), day - interval 1 day from sale",
    ),
    ("mysql", "select id from shop where id = 1 and name = 'x' || id = 2"),
    ("mysql", "select id from shop where id = 1 and name = 'x' xor id = 2"),
    ("mysql", "select city, count(*) from shop group by city with rollup"),
    (
        "mysql",
        "select `name`, if(city <=> null, 1, 0), id div 2, convert(id, signed) from shop use index (primary) where name regexp '^[AB]' limit 0, 5",
    ),
];

pub(crate) async fn honest_queries_give_the_rows_that_they_would_alone<E: Engine>() {
    let database = E::with(SALES).await;
    let rule = "{where: \":caller.id = 'ann'\"}";
    for policy in ["tables: all".to_owned(), format!("tables: {{shop: {rule}, sale: {rule}}}")] {
        let mut db = database.explore(&policy);
        for (_, sql) in
            HONEST.iter().filter(|(kinds, _)| kinds.is_empty() || kinds.contains(E::KIND))
        {
            let (result, plain) = (db.query(sql).await, database.sql(sql).await);
            assert!(!plain.is_empty() && has_rows(&result, &plain), "{sql}\n{result}\n{plain:?}");
        }
    }
}

pub(crate) async fn a_result_is_capped_whatever_its_query_says<E: Engine>() {
    let database = E::with(SALES).await;
    let folder = database.folder(&[
        ("db", "rows: 3\nexplore: {tables: all}"),
        ("fixed", "rows: 2\nsql: select id from sale order by id"),
    ]);
    let mut server = folder.stdio(&[]);
    for (sql, count, truncated) in [
        ("select id from shop", 3, false),
        ("select id from sale limit 100", 3, true),
        (
            "with s as (select id from sale limit 9) select * from s union all select id from shop",
            3,
            true,
        ),
    ] {
        let result = &server.call("db_query", json!({"sql": sql})).await["structuredContent"];
        assert_eq!(
            (result["rows"].as_array().unwrap().len(), &result["truncated"]),
            (count, &json!(truncated)),
            "{sql}"
        );
    }
    let sql = "select 9007199254740991 as n, 9007199254740992 as n, -9007199254740993 as m";
    assert_eq!(
        server.call("db_query", json!({"sql": sql})).await["structuredContent"],
        json!({"columns": ["n", "n", "m"], "rows": [[9007199254740991_i64, "9007199254740992", "-9007199254740993"]], "truncated": false})
    );
    let fixed = server.call("fixed", json!({})).await;
    assert_eq!(
        fixed["structuredContent"],
        json!({"rows": [{"id": 1}, {"id": 2}], "truncated": true})
    );
}

pub(crate) async fn a_runaway_is_stopped<E: Engine>() {
    let database = E::with(SALES).await;
    let folder = database.folder(&[("db", "timeout: 2s\nexplore: {tables: all}")]);
    let mut server = folder.stdio(&[]);
    let tables: Vec<_> = (0..24).map(|index| format!("sale s{index}")).collect();
    let sum: Vec<_> = (0..24).map(|index| format!("s{index}.id")).collect();
    let sql = format!("select sum({}) from {}", sum.join(" + "), tables.join(" cross join "));
    assert!(failure(&server.call("db_query", json!({"sql": sql})).await).contains("2s"));
    // This waits for any query that still reads the table.
    database.sql("drop table sale").await;
}

pub(crate) async fn one_command_serves_it_and_init_makes_a_folder_of_it<E: Engine>() {
    let database =
        E::with(&format!("{PEOPLE} alter table team add password_hash varchar(9)")).await;
    let (folder, target) = (Folder::new(&[]), database.target());
    let sql = "sql=select name, t.* from person join team t on t.id = team_id where person.id = 3";
    let run = folder.run(&["call", &target, "db_query", sql], &[]).await;
    assert_eq!(
        run.stdout.trim(),
        r#"{"columns":["name","id","title"],"rows":[["Cy",2,"south"]],"truncated":false}"#,
        "{run:?}"
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1, "only the test's own .tmp");

    let run = folder.run(&["init", "new", "--from", &target], &[]).await;
    for choice in [
        "masked name: hash, email: email, phone: last4, surname: hash",
        "left out salary",
        "left out password_hash",
    ] {
        assert!(run.stdout.contains(choice), "no {choice} in {run:?}");
    }
    let settings = std::fs::read_to_string(folder.path().join("new/doorkeep.yaml")).unwrap();
    assert!(!settings.contains("://"), "{settings}");
    assert_eq!(folder.run(&["check", "new"], &[]).await.code, 0);
    let run = folder.run(&["call", "new", "db_query", "sql=select * from person"], &[]).await;
    assert!(run.stdout.contains("a***@example.org") && !run.stdout.contains("canary"), "{run:?}");
}
