//! A query's result, which counts against its caller's memory as it is read.

use serde_json::{Value, json};

use super::statement::StatementError;
use crate::{
    model::{Call, Error, Object, Output, json_size},
    shares::{Held, Kind, Share, compute, weight},
};

/// How much of a query's result is kept.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RowCaps {
    pub(crate) rows: usize,
    /// Of the whole result as JSON.
    pub(crate) bytes: usize,
}

impl RowCaps {
    pub(crate) fn of(call: &Call) -> Self {
        let caps = call.caps();
        Self { rows: caps.rows, bytes: caps.result_bytes }
    }
}

/// A query's result, as far as its caps allow.
#[derive(Debug)]
pub(crate) struct Rows {
    pub(crate) rows: Vec<Object>,
    pub(crate) truncated: bool,
    /// How many rows a write changed.
    pub(crate) changed: Option<u64>,
    caps: RowCaps,
    /// As JSON text, at most.
    size: usize,
    held: Held,
}

impl Rows {
    /// What the result takes with no rows in it, at most.
    const EMPTY: usize = r#"{"rows":[],"truncated":false,"changed":18446744073709551615}"#.len();

    pub(super) fn new(caps: RowCaps, share: &Share) -> Self {
        let held = share.nothing(Kind::Bytes);
        Self { rows: Vec::new(), truncated: false, changed: None, caps, size: Self::EMPTY, held }
    }

    /// Whether one more row of at least `size` bytes of JSON fits. If not, the result is truncated.
    /// An engine asks before it converts a row, so that a huge one is never copied.
    pub(super) fn admits(&mut self, size: usize) -> bool {
        self.truncated |=
            self.rows.len() >= self.caps.rows || size > self.caps.bytes.saturating_sub(self.size);
        !self.truncated
    }

    /// Adds a row, or marks the result as truncated if it does not fit.
    pub(super) fn push(&mut self, row: Object) -> Result<(), Error> {
        let size = json_size(&row).saturating_add(",".len());
        if self.admits(size) {
            self.held.grow(size_of::<Value>() + weight::of_object(&row))?;
            self.size += size;
            self.rows.push(row);
        }
        Ok(())
    }

    /// `{rows, truncated}`, and `changed` for a write.
    pub(crate) fn into_json(self) -> Value {
        let mut result = json!({"rows": null, "truncated": self.truncated});
        result["rows"] = self.rows.into_iter().map(Value::Object).collect();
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
    mut names: impl Iterator<Item = &'a str>,
) -> Result<(), StatementError> {
    let mut seen = std::collections::HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(StatementError::new(
            format!("The result has two columns named {name:?}."),
            "Rename one of them with AS.",
        )),
        None => Ok(()),
    }
}
