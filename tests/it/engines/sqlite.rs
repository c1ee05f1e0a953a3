//! SQLite as an engine of the suite.

use std::path::PathBuf;

use rusqlite::{Batch, Connection, fallible_iterator::FallibleIterator, types::Value};
use tempfile::TempDir;

use super::{Engine, TextRows};

pub(crate) struct Sqlite(TempDir);

impl Sqlite {
    pub(crate) fn file(&self) -> PathBuf {
        self.0.path().join("shop.db")
    }
}

impl Engine for Sqlite {
    const KIND: &str = "sqlite";

    async fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn target(&self) -> String {
        self.file().to_str().unwrap().to_owned()
    }

    async fn try_sql(&self, sql: &str) -> Result<TextRows, String> {
        let run = || {
            let (connection, mut found) = (Connection::open(self.file())?, Vec::new());
            connection.pragma_update(None, "synchronous", "off")?;
            let mut statements = Batch::new(&connection, sql);
            while let Some(mut statement) = statements.next()? {
                let (width, mut rows) = (statement.column_count(), statement.raw_query());
                while let Some(row) = rows.next()? {
                    found.push((0..width).map(|index| text(row.get_unwrap(index))).collect());
                }
            }
            Ok::<_, rusqlite::Error>(found)
        };
        run().map_err(|error| error.to_string())
    }
}

fn text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Integer(whole) => Some(whole.to_string()),
        Value::Real(real) => Some(format!("{real:?}")),
        Value::Text(text) => Some(text),
        Value::Blob(bytes) => Some(format!("{bytes:?}")),
    }
}
