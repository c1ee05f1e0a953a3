//! Turns JSON into SQLite's values, and its rows into JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use rusqlite::types::{self, ValueRef};
use serde_json::Value;

use crate::sources::sql::{rows::Rows, statement::StatementError};

/// Whether `rows` may have room for `row`. It stops at the first value that is too much.
pub(super) fn fits(row: &rusqlite::Row<'_>, rows: &mut Rows) -> bool {
    let mut size = 0;
    (0..row.as_ref().column_count()).all(|index| {
        if let Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) = row.get_ref(index) {
            size += bytes.len();
        }
        rows.admits(size)
    })
}

pub(super) fn to_sql(value: &Value) -> Result<types::Value, StatementError> {
    Ok(match value {
        Value::Null => types::Value::Null,
        Value::Bool(on) => (*on).into(),
        Value::String(text) => text.clone().into(),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => whole.into(),
            (None, Some(real)) if number.is_f64() => real.into(),
            _ => {
                let message = format!("{number} does not fit SQLite's 64-bit integers.");
                return Err(StatementError::new(message, "Send a smaller number."));
            }
        },
        // As JSON text, for `json_each` and its kin.
        Value::Array(_) | Value::Object(_) => value.to_string().into(),
    })
}

pub(super) fn to_json(row: &rusqlite::Row<'_>) -> Result<Vec<Value>, StatementError> {
    let cell = |index| {
        Ok(match row.get_ref(index)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(whole) => whole.into(),
            ValueRef::Real(real) if real.is_finite() => real.into(),
            ValueRef::Real(real) => if real > 0.0 { "Infinity" } else { "-Infinity" }.into(),
            ValueRef::Blob(bytes) => BASE64_STANDARD.encode(bytes).into(),
            ValueRef::Text(bytes) => str::from_utf8(bytes).map(Value::from).map_err(|_| {
                let name = row.as_ref().column_name(index).unwrap_or_default();
                StatementError::new(
                    format!("The column {name:?} holds text that is not UTF-8."),
                    "Select it with CAST(... AS BLOB), or repair the data.",
                )
            })?,
        })
    };
    (0..row.as_ref().column_count()).map(cell).collect()
}
