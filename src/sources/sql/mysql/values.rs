//! Turns JSON into MySQL's values, and its rows into JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use mysql_async::{Column, Value as Cell, consts::ColumnType::*};
use serde_json::Value;

use crate::{shares::weight, sources::sql::statement::StatementError};

/// The character set of what is no text.
const BINARY: u16 = 63;

pub(super) fn to_sql(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::NULL,
        Value::Bool(on) => Cell::Int((*on).into()),
        Value::String(text) => text.into(),
        Value::Number(number) => (number.as_i64().map(Cell::Int))
            .or(number.as_u64().map(Cell::UInt))
            .unwrap_or_else(|| Cell::Double(number.as_f64().unwrap_or_default())),
        // As JSON text, for `JSON_TABLE` and its kin.
        Value::Array(_) | Value::Object(_) => value.to_string().into(),
    }
}

/// How long `row` is as JSON, at least. The server writes its own JSON with spaces in it.
pub(super) fn size(row: &[Cell]) -> usize {
    row.iter().map(|cell| bytes_of(cell).len()).sum::<usize>() / 2
}

/// The memory that decoding `row` takes, or somewhat more.
pub(super) fn weigh(row: &[Cell], columns: &[Column]) -> usize {
    let weigh = |(cell, column): (_, &Column)| match column.column_type() {
        MYSQL_TYPE_JSON => weight::of_json(bytes_of(cell)),
        _ => 2 * bytes_of(cell).len(),
    };
    row.iter().zip(columns).map(weigh).sum()
}

fn bytes_of(cell: &Cell) -> &[u8] {
    if let Cell::Bytes(bytes) = cell { bytes } else { &[] }
}

pub(super) fn to_json(row: Vec<Cell>, columns: &[Column]) -> Result<Vec<Value>, StatementError> {
    let decode = |(cell, column): (_, &Column)| {
        decode(cell, column).ok_or_else(|| {
            let message = format!("The column {:?} cannot be read.", column.name_str());
            StatementError::new(message, "Select it with CAST(... AS CHAR), or with HEX().")
        })
    };
    row.into_iter().zip(columns).map(decode).collect()
}

fn decode(cell: Cell, column: &Column) -> Option<Value> {
    Some(match (cell, column.column_type()) {
        (Cell::NULL, _) => Value::Null,
        (Cell::Int(whole), _) => whole.into(),
        (Cell::UInt(whole), _) => whole.into(),
        // Through its shortest text, or 0.1 would widen to 0.10000000149011612.
        (Cell::Float(real), _) => real.to_string().parse::<f64>().ok()?.into(),
        (Cell::Double(real), _) => real.into(),
        // By hand, since no calendar has 2020-00-00.
        (Cell::Date(year, month, day, ..), MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE) => {
            format!("{year:04}-{month:02}-{day:02}").into()
        }
        (Cell::Date(year, month, day, hours, minutes, seconds, micros), _) => {
            let time = clock(hours.into(), minutes, seconds, micros);
            format!("{year:04}-{month:02}-{day:02}T{time}").into()
        }
        (Cell::Time(is_negative, days, hours, minutes, seconds, micros), _) => {
            let time = clock(u64::from(days) * 24 + u64::from(hours), minutes, seconds, micros);
            format!("{}{time}", if is_negative { "-" } else { "" }).into()
        }
        (Cell::Bytes(bytes), MYSQL_TYPE_JSON) => serde_json::from_slice(&bytes).ok()?,
        (Cell::Bytes(bytes), MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL) => {
            String::from_utf8(bytes).ok()?.into()
        }
        (Cell::Bytes(bytes), _) if column.character_set() == BINARY => {
            BASE64_STANDARD.encode(bytes).into()
        }
        (Cell::Bytes(bytes), _) => String::from_utf8(bytes).ok()?.into(),
    })
}

fn clock(hours: u64, minutes: u8, seconds: u8, micros: u32) -> String {
    let fraction = format!(".{micros:06}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{hours:02}:{minutes:02}:{seconds:02}{fraction}")
}
