//! Turns rows in PostgreSQL's binary format into JSON.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Buf;
use fallible_iterator::FallibleIterator;
use postgres_protocol::types as wire;
use serde_json::Value;
use tokio_postgres::{
    Row,
    types::{FromSql, Kind, Type},
};

use super::{
    sieve,
    times::{self, Decoded},
};
use crate::{
    shares::weight,
    sources::sql::{
        rows::distinct_columns,
        statement::{Statement, StatementError},
    },
};

/// How to read each column of a statement.
pub(super) struct Columns {
    pub(super) names: Vec<String>,
    decoders: Vec<Decoder>,
}

enum Decoder {
    Scalar(fn(&[u8]) -> Decoded),
    Array(Box<Decoder>),
}

impl Columns {
    /// Refuses a column that cannot be read, before the statement runs.
    pub(super) fn of(
        statement: &Statement,
        prepared: &tokio_postgres::Statement,
    ) -> Result<Self, StatementError> {
        let names: Vec<_> = prepared.columns().iter().map(|it| it.name().to_owned()).collect();
        distinct_columns(statement, names.iter().map(String::as_str))?;
        let decoders = prepared.columns().iter().map(|column| {
            Decoder::of(column.type_()).ok_or_else(|| {
                let (name, kind) = (column.name(), column.type_().name());
                StatementError::new(
                    format!("The column {name:?} is of type {kind}, which has no JSON form."),
                    "Cast it with ::text, or wrap it in to_jsonb().",
                )
            })
        });
        Ok(Self { names, decoders: decoders.collect::<Result<_, _>>()? })
    }

    /// The memory that decoding `row` takes, or somewhat more.
    pub(super) fn weigh(&self, row: &Row) -> usize {
        let weigh = |(index, column): (usize, &tokio_postgres::Column)| {
            let raw = row.try_get::<_, Option<Raw<'_>>>(index).ok().flatten();
            let raw = raw.map_or(&[][..], |it| it.0);
            weigh(raw, column.type_())
        };
        row.columns().iter().enumerate().map(weigh).sum()
    }

    pub(super) fn decode(&self, row: &Row) -> Result<Vec<Value>, StatementError> {
        let cells = row.columns().iter().zip(&self.decoders).enumerate();
        let cells = cells.map(|(index, (column, decoder))| {
            let decode =
                || decoder.decode(row.try_get::<_, Option<Raw<'_>>>(index)?.map(|it| it.0));
            decode().map_err(|cause| {
                let message = format!("The column {:?} cannot be read: {cause}.", column.name());
                StatementError::new(message, "Cast it with ::text.")
            })
        });
        cells.collect()
    }
}

/// Whether `row` only stands in for one that was too long to receive.
pub(super) fn was_dropped(row: &Row) -> bool {
    row.try_get::<_, Raw<'_>>(0).is_ok_and(|first| first.0 == *sieve::DROPPED)
}

fn weigh(raw: &[u8], column: &Type) -> usize {
    match column.kind() {
        Kind::Domain(base) => weigh(raw, base),
        Kind::Array(element) => {
            let item = |raw: Option<&[u8]>| {
                Ok(2 * size_of::<Value>() + weigh(raw.unwrap_or_default(), element))
            };
            let items = wire::array_from_sql(raw)
                .and_then(|array| array.values().map(item).fold(0, |sum, weight| Ok(sum + weight)));
            items.unwrap_or(0)
        }
        _ if matches!(*column, Type::JSON | Type::JSONB) => weight::of_json(raw),
        _ => 2 * raw.len(),
    }
}

impl Decoder {
    fn of(column: &Type) -> Option<Self> {
        let text = |raw: &[u8]| -> Decoded { Ok(wire::text_from_sql(raw)?.into()) };
        match column.kind() {
            Kind::Array(element) => return Some(Self::Array(Box::new(Self::of(element)?))),
            Kind::Domain(base) => return Self::of(base),
            Kind::Enum(_) => return Some(Self::Scalar(text)),
            _ => {}
        }
        Some(Self::Scalar(match *column {
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::CHAR | Type::XML => text,
            Type::BOOL => |raw| Ok(wire::bool_from_sql(raw)?.into()),
            Type::INT2 => |raw| Ok(wire::int2_from_sql(raw)?.into()),
            Type::INT4 => |raw| Ok(wire::int4_from_sql(raw)?.into()),
            Type::INT8 => |raw| Ok(wire::int8_from_sql(raw)?.into()),
            Type::OID => |raw| Ok(wire::oid_from_sql(raw)?.into()),
            // Through its shortest text, or 0.1 would widen to 0.10000000149011612.
            Type::FLOAT4 => |raw| Ok(real(wire::float4_from_sql(raw)?.to_string().parse()?)),
            Type::FLOAT8 => |raw| Ok(real(wire::float8_from_sql(raw)?)),
            Type::NUMERIC => |raw| Ok(numeric(raw)?.into()),
            Type::BYTEA => |raw| Ok(BASE64_STANDARD.encode(raw).into()),
            Type::UUID => uuid,
            Type::JSON => |raw| Ok(serde_json::from_slice(raw)?),
            // After a byte that gives the format's version.
            Type::JSONB => |raw| Ok(serde_json::from_slice(raw.get(1..).unwrap_or_default())?),
            Type::DATE => times::date,
            Type::TIME => times::time,
            Type::TIMETZ => times::time_with_zone,
            Type::TIMESTAMP => |raw| times::timestamp(raw, ""),
            Type::TIMESTAMPTZ => |raw| times::timestamp(raw, "Z"),
            Type::INTERVAL => times::interval,
            Type::INET => |raw| network(raw, false),
            Type::CIDR => |raw| network(raw, true),
            Type::VOID => |_| Ok(Value::Null),
            _ if column.name() == "citext" => text,
            _ => return None,
        }))
    }

    fn decode(&self, raw: Option<&[u8]>) -> Decoded {
        match (self, raw) {
            (_, None) => Ok(Value::Null),
            (Self::Scalar(decode), Some(raw)) => decode(raw),
            (Self::Array(element), Some(raw)) => {
                let array = wire::array_from_sql(raw)?;
                let lengths: Vec<_> = array.dimensions().map(|it| Ok(it.len as usize)).collect()?;
                let mut items: Vec<_> = array.values().map(|raw| element.decode(raw)).collect()?;
                // The elements come flat, with the last index running fastest.
                for &length in lengths.iter().skip(1).rev() {
                    items = items.chunks(length.max(1)).map(Value::from).collect();
                }
                Ok(items.into())
            }
        }
    }
}

fn real(number: f64) -> Value {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if number.is_nan() => "NaN".into(),
        _ => number.into(),
    }
}

/// The text that `psql` shows. A JSON number would lose digits in most readers.
fn numeric(mut raw: &[u8]) -> Decoded<String> {
    let (count, weight) = (raw.try_get_u16()?, i32::from(raw.try_get_i16()?));
    let (sign, scale) = (raw.try_get_u16()?, usize::from(raw.try_get_u16()?));
    let mut text = String::from(match sign {
        0x0000 => "",
        0x4000 => "-",
        0xD000 => return Ok("Infinity".to_owned()),
        0xF000 => return Ok("-Infinity".to_owned()),
        _ => return Ok("NaN".to_owned()),
    });
    // Digits are in base 10,000, and the first is worth 10,000 to the power of `weight`.
    let digits = (0..count).map(|_| raw.try_get_u16()).collect::<Result<Vec<_>, _>>()?;
    let digit = |power: i32| {
        let index = usize::try_from(weight - power).ok();
        index.and_then(|index| digits.get(index)).copied().unwrap_or(0)
    };
    write!(text, "{}", digit(weight.max(0)))?;
    (0..weight).rev().try_for_each(|power| write!(text, "{:04}", digit(power)))?;
    if scale > 0 {
        let end = text.len() + ".".len() + scale;
        text.push('.');
        let mut places = 1..=scale.div_ceil(4) as i32;
        places.try_for_each(|place| write!(text, "{:04}", digit(-place)))?;
        text.truncate(end);
    }
    Ok(text)
}

fn uuid(raw: &[u8]) -> Decoded {
    let bytes = wire::uuid_from_sql(raw)?;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-").into())
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

fn network(raw: &[u8], always_masked: bool) -> Decoded {
    let network = wire::inet_from_sql(raw)?;
    let (address, mask) = (network.addr(), network.netmask());
    let bare = !always_masked && mask == if address.is_ipv4() { 32 } else { 128 };
    Ok(if bare { address.to_string() } else { format!("{address}/{mask}") }.into())
}

/// A value of any type, as it came.
struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Decoded<Self> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
