//! `uniqueItems` in linear time. The hash in `jsonschema` leaves out how lists are nested and the
//! last digits of large numbers, so chosen items would each be compared with all the others.

use std::collections::{BTreeMap, HashSet};

use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

use super::meter;

pub(super) struct Unique(pub(super) bool);

/// A value as JSON Schema compares it: members have no order, and `1.0` is `1`.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(u64),
    Text(&'a str),
    List(Vec<Self>),
    Members(BTreeMap<&'a str, Self>),
}

impl<'a> Key<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(it) => Self::Bool(*it),
            Value::Number(it) => match (it.as_i128(), it.as_f64().unwrap_or_default()) {
                (Some(whole), _) => Self::Integer(whole),
                (_, it) if it.fract() == 0.0 && it.abs() < 1e20 => Self::Integer(it as i128),
                (_, it) => Self::Float(it.to_bits()),
            },
            Value::String(it) => Self::Text(it),
            Value::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Object(members) => {
                Self::Members(members.iter().map(|(name, it)| (&**name, Self::of(it))).collect())
            }
        }
    }
}

impl<'i> Keyword<'i> for Unique {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        // `Mistake` has the words for it.
        self.is_valid(value).then_some(()).ok_or_else(|| ValidationError::custom("not unique"))
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        let Some(items) = value.as_array().filter(|_| self.0) else { return true };
        let mut seen = HashSet::new();
        !meter::spend(items.len()) || items.iter().all(|item| seen.insert(Key::of(item)))
    }
}
