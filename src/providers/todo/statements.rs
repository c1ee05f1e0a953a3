//! The SQL of the task store. Each caller's tasks are numbered from 1, so an id says nothing of
//! anyone else's.

use crate::{model::Error, sources::sql::Database};

/// The version of the tables, which `doorkeep_tasks_version` holds.
pub(super) const VERSION: i64 = 1;

pub(super) const READ_VERSION: &str = "select max(version) as version from doorkeep_tasks_version";

pub(super) const LIST: &str = "
    select id, title, status from doorkeep_tasks
    where owner = :owner and status = coalesce(:status, status)
    order by id limit :limit offset :offset";

/// The statements that differ between databases.
pub(super) struct Statements {
    dialect: &'static str,
    pub(super) schema: &'static str,
    pub(super) has_tables: &'static str,
    pub(super) create: &'static str,
    pub(super) complete: &'static str,
}

impl Statements {
    pub(super) fn of(database: &dyn Database) -> Result<Self, Error> {
        let name = database.dialect().name;
        [SQLITE, POSTGRES].into_iter().find(|it| it.dialect == name).ok_or_else(|| {
            Error::failed(format!("Tasks cannot be kept in a {name} source. Name another."))
        })
    }
}

macro_rules! shared_tables {
    () => {
        "create table if not exists doorkeep_tasks_version (version integer not null);
        insert into doorkeep_tasks_version
            select 1 where not exists (select 1 from doorkeep_tasks_version);
        create table if not exists doorkeep_tasks (
            owner text not null,
            id bigint not null,
            title text not null,
            status text not null check (status in ('PENDING', 'COMPLETED')),
            primary key (owner, id)
        );"
    };
}

/// SQLite has one writer at a time, so a statement can trust what it reads.
const SQLITE: Statements = Statements {
    dialect: "sqlite",
    schema: shared_tables!(),
    has_tables: "select 1 as found from sqlite_schema where name = 'doorkeep_tasks_version'",
    create: "
        insert into doorkeep_tasks (owner, id, title, status)
        select :owner, coalesce(max(id), 0) + 1, :title, 'PENDING'
        from doorkeep_tasks where owner = :owner
        returning id, title, status",
    complete: "
        update doorkeep_tasks set status = 'COMPLETED'
        where owner = :owner and id = (
            select min(id) from doorkeep_tasks
            where owner = :owner and title = :title and status = 'PENDING'
        )
        returning id, title, status",
};

/// PostgreSQL has many, so they take turns on a row: the caller's counter, or the task.
const POSTGRES: Statements = Statements {
    dialect: "postgres",
    schema: concat!(
        shared_tables!(),
        "create table if not exists doorkeep_task_counters (
            owner text primary key,
            last_id bigint not null
        );"
    ),
    has_tables: "select 1 as found where to_regclass('doorkeep_tasks_version') is not null",
    create: "
        with counted as (
            insert into doorkeep_task_counters as counter (owner, last_id) values (:owner, 1)
            on conflict (owner) do update set last_id = counter.last_id + 1
            returning owner, last_id
        )
        insert into doorkeep_tasks (owner, id, title, status)
        select owner, last_id, :title, 'PENDING' from counted
        returning id, title, status",
    complete: "
        update doorkeep_tasks set status = 'COMPLETED'
        where owner = :owner and id = (
            select id from doorkeep_tasks
            where owner = :owner and title = :title and status = 'PENDING'
            order by id limit 1 for update
        )
        returning id, title, status",
};
