//! Keeps JavaScript from rounding a 64-bit integer: an id that is rounded names another row.

use serde_json::Value;

use crate::model::{Error, Object, integers::is_large};

/// An argument cannot become text, since the script's own type says that it is a number.
pub(super) fn refuse_rounded(arguments: &Object) -> Result<(), Error> {
    match arguments.iter().find(|(_, value)| is_rounded(value)) {
        Some((name, _)) => Err(Error::invalid_arguments(format!(
            "{name:?} holds an integer above 2^53, which this tool would round. \
             Send a smaller number, or send it as text if the tool takes that."
        ))),
        None => Ok(()),
    }
}

/// A JavaScript client writes 1e18 out in full, and that comes back with the same digits.
fn is_rounded(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_rounded),
        Value::Object(members) => members.values().any(is_rounded),
        Value::Number(number) => number
            .as_i128()
            .is_some_and(|it| is_large(number) && (it as f64).to_string() != it.to_string()),
        _ => false,
    }
}
