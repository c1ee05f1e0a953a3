//! A query's result, which counts against its caller's memory as it is read.

use std::{collections::HashSet, time::Duration};

use serde_json::{Value, json};

use super::statement::{Author, Statement, StatementError};
use crate::{
    model::{Call, Error, Output, integers::quote_large, json_size},
    shares::{Held, Kind, Share, compute, weight},
};

/// How much of a query's result is kept.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RowCaps {
    pub(crate) rows: usize,
    /// Of the whole result as JSON.
    pub(crate) bytes: usize,
    /// The call's deadline ends a query. This is for a server that would not notice if doorkeep died.
    pub(crate) time: Duration,
}

impl RowCaps {
    pub(crate) fn of(call: &Call) -> Self {
        let caps = call.caps();
        Self { rows: caps.rows, bytes: caps.result_bytes, time: caps.timeout }
    }
}

/// A query's result, as far as its caps allow.
#[derive(Debug)]
pub(crate) struct Rows {
    /// Objects or lists, by the statement's [`Author`].
    pub(crate) rows: Vec<Value>,
    pub(crate) truncated: bool,
    /// How many rows a write changed.
    pub(crate) changed: Option<u64>,
    columns: Vec<String>,
    are_objects: bool,
    caps: RowCaps,
    /// As JSON text, at most.
    size: usize,
    held: Held,
}

impl Rows {
    /// What the result takes with no rows in it, at most.
    const EMPTY: usize = r#"{"rows":[],"truncated":false,"changed":18446744073709551615}"#.len();

    pub(super) fn new<Name: Into<String>>(
        statement: &Statement,
        columns: impl IntoIterator<Item = Name>,
        caps: RowCaps,
        share: &Share,
    ) -> Self {
        let columns: Vec<String> = columns.into_iter().map(Into::into).collect();
        let are_objects = statement.author == Author::Owner;
        let size = Self::EMPTY + if are_objects { 0 } else { json_size(&columns) };
        let (rows, held) = (Vec::new(), share.nothing(Kind::Bytes));
        Self { rows, truncated: false, changed: None, columns, are_objects, caps, size, held }
    }

    /// Whether one more row of at least `size` bytes of JSON fits. If not, the result is truncated.
    /// An engine asks before it converts a row, so that a huge one is never copied.
    pub(super) fn admits(&mut self, size: usize) -> bool {
        self.truncated |=
            self.rows.len() >= self.caps.rows || size > self.caps.bytes.saturating_sub(self.size);
        !self.truncated
    }

    /// Adds a row, or marks the result as truncated if it does not fit.
    pub(super) fn push(&mut self, mut cells: Vec<Value>) -> Result<(), Error> {
        let row = if self.are_objects {
            Value::Object(self.columns.iter().cloned().zip(cells).collect())
        } else {
            cells.iter_mut().for_each(quote_large);
            Value::Array(cells)
        };
        let size = json_size(&row).saturating_add(",".len());
        if self.admits(size) {
            self.held.grow(size_of::<Value>() + weight::of_value(&row))?;
            self.size += size;
            self.rows.push(row);
        }
        Ok(())
    }

    /// `{rows, truncated}`, after `columns` if the rows are lists, and `changed` for a write.
    pub(crate) fn into_json(self) -> Value {
        let mut result =
            if self.are_objects { json!({}) } else { json!({"columns": self.columns}) };
        result["rows"] = Value::Array(self.rows);
        result["truncated"] = self.truncated.into();
        if let Some(changed) = self.changed {
            result["changed"] = changed.into();
        }
        result
    }

    /// As a tool's result. The rows count until they have been written out.
    pub(crate) async fn into_output(mut self) -> Output {
        let held = std::mem::replace(&mut self.held, Share::current().nothing(Kind::Bytes));
        compute(self.size, move || {
            let _held = held;
            self.into_json().into()
        })
        .await
    }
}

/// Refuses a result in which one column would hide another.
pub(super) fn distinct_columns<'a>(
    statement: &Statement,
    mut names: impl Iterator<Item = &'a str>,
) -> Result<(), StatementError> {
    let mut seen = HashSet::new();
    match names.find(|name| statement.author == Author::Owner && !seen.insert(*name)) {
        Some(name) => Err(StatementError::new(
            format!("The result has two columns named {name:?}."),
            "Rename one of them with AS.",
        )),
        None => Ok(()),
    }
}
