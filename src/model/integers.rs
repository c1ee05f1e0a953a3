//! Integers that a reader of JSON may round: an id that is rounded names another row.

use serde_json::{Number, Value};

const LARGEST_SAFE: u128 = (1 << 53) - 1;

pub(crate) fn is_large(number: &Number) -> bool {
    number.as_i128().is_some_and(|it| it.unsigned_abs() > LARGEST_SAFE)
}

/// Turns the large integers into text, at any depth.
pub(crate) fn quote_large(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(quote_large),
        Value::Object(members) => members.values_mut().for_each(quote_large),
        Value::Number(it) if is_large(it) => *value = it.to_string().into(),
        _ => {}
    }
}
