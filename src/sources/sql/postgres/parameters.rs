//! Sends each value as text, which PostgreSQL parses as the type that the statement wants there.

use std::error::Error;

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::sources::sql::{database::Query, statement::StatementError};

/// A parameter in PostgreSQL's text format, or NULL.
pub(super) struct Text(Option<String>);

pub(super) fn encode(query: &Query, types: &[Type]) -> Result<Vec<Text>, StatementError> {
    let parameters = query.statement.parameters.iter().zip(query.values.iter()).zip(types);
    let encoded = parameters.map(|(((parameter, _), value), wanted)| {
        text(value, wanted).map(Text).map_err(|Unfit(fault, help)| {
            StatementError::new(format!("The value of {parameter} {fault}."), help)
        })
    });
    encoded.collect()
}

#[derive(Debug)]
struct Unfit(&'static str, &'static str);

fn text(value: &Value, wanted: &Type) -> Result<Option<String>, Unfit> {
    Ok(Some(match (value, wanted.kind()) {
        (Value::Null, _) => return Ok(None),
        (_, Kind::Domain(base)) => return text(value, base),
        _ if is_json(wanted) => value.to_string(),
        (Value::Array(items), Kind::Array(element)) => array(items, element)?,
        // PostgreSQL would read the text `{a,b}` as two values.
        (_, Kind::Array(_)) => return Err(Unfit("is not a list", "Send a JSON array.")),
        (_, _) if *wanted == Type::BYTEA => {
            let bytes = value.as_str().and_then(|text| STANDARD_PAD_INDIFFERENT.decode(text).ok());
            let bytes = bytes.ok_or(Unfit("is not base64", "Send bytes as base64 text."))?;
            format!("\\x{}", super::columns::hex(&bytes))
        }
        (Value::String(text), _) if text.contains('\0') => {
            return Err(Unfit("holds a NUL character", "PostgreSQL text cannot. Remove it."));
        }
        (Value::String(text), _) => text.clone(),
        // JSON's `3.0` is an integer, and PostgreSQL's is not.
        (Value::Number(number), _) if number.is_f64() => {
            number.as_f64().unwrap_or_default().to_string()
        }
        _ => value.to_string(),
    }))
}

/// An array literal, in which every element is quoted.
fn array(items: &[Value], element: &Type) -> Result<String, Unfit> {
    let item = |item: &Value| match item {
        Value::Array(inner) if !is_json(element) => array(inner, element),
        _ => Ok(match text(item, element)? {
            Some(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            None => "NULL".to_owned(),
        }),
    };
    Ok(format!("{{{}}}", items.iter().map(item).collect::<Result<Vec<_>, _>>()?.join(",")))
}

fn is_json(wanted: &Type) -> bool {
    matches!(*wanted, Type::JSON | Type::JSONB)
}

impl ToSql for Text {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let Some(text) = &self.0 else {
            return Ok(IsNull::Yes);
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

// The driver logs parameters at debug level, and they are the callers' own.
impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_element_stays_one_element_whatever_it_holds() {
        let list = json!(["a,b", "\"}", "\\", "NULL", null]);
        let literal = text(&list, &Type::TEXT_ARRAY).unwrap().unwrap();
        assert_eq!(literal, r#"{"a,b","\"}","\\","NULL",NULL}"#);
    }
}
