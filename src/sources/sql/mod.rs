//! SQL databases. An engine is a folder that implements [`Database`], and an entry of [`ENGINES`].

mod database;
mod dialect;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod sqlite;
mod statement;

use std::sync::Arc;

use secrecy::ExposeSecret;

pub(crate) use self::{
    database::{Database, Query},
    rows::{RowCaps, Rows},
    sqlite::Sqlite,
    statement::{Parameter, Statement, StatementError},
};
use crate::config::{Config, Problem, Purpose, settings::SourceSettings};

/// A kind of database.
pub(super) struct Engine {
    /// The key of a source that chooses it.
    pub(super) key: &'static str,
    /// What a source's settings say under that key, if they have it.
    pub(super) address: fn(&SourceSettings) -> Option<&str>,
    pub(super) open: fn(Opening<'_>) -> Result<Arc<dyn Database>, Problem>,
}

/// What an engine opens a database from.
pub(super) struct Opening<'a> {
    pub(super) name: &'a str,
    pub(super) address: &'a str,
    pub(super) settings: &'a SourceSettings,
    pub(super) config: &'a Config,
    pub(super) purpose: Purpose,
}

pub(super) const ENGINES: &[Engine] = &[
    Engine { key: "sqlite", address: |it| it.sqlite.as_deref()?.to_str(), open: sqlite::open },
    Engine {
        key: "postgres",
        address: |it| Some(it.postgres.as_ref()?.expose_secret()),
        #[cfg(feature = "postgres")]
        open: postgres::open,
        #[cfg(not(feature = "postgres"))]
        open: |_| Err(Problem::lacks_feature("A PostgreSQL source", "postgres")),
    },
];
