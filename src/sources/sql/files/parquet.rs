//! Loads a Parquet file, which says its own types.

use std::{fmt::Display, fs::File, path::Path};

use jiff::{Timestamp, tz::TimeZone};
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical},
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::Type,
};
use rusqlite::types::Value;

use super::{
    progress::Progress,
    store::{Affinity, NewColumn, Store},
};
use crate::config::Problem;

const MOST_ROWS: i64 = 200_000_000;
/// Of one column in one group of rows, which may be held in memory whole.
const LARGEST_CHUNK: i64 = 1 << 30;

pub(super) fn load(
    path: &Path,
    name: &str,
    store: &mut Store,
    progress: &mut Progress<'_>,
) -> Result<(), Problem> {
    let file =
        SerializedFileReader::new(File::open(path).map_err(unreadable)?).map_err(unreadable)?;
    let all = file.metadata().file_metadata().num_rows();
    let mut chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
    if all > MOST_ROWS || chunks.any(|chunk| chunk.uncompressed_size() > LARGEST_CHUNK) {
        return Err(Problem::new(
            "The file has over 200 million rows, or over 1 GiB in one column of a group.",
        )
        .help("Load it into a database server."));
    }
    let fields = file.metadata().file_metadata().schema().get_fields();
    let columns = fields.iter().map(|it| NewColumn::new(it.name(), affinity(it))).collect();
    let mut table = store.create(name, columns)?;
    for (done, row) in (0..).zip(file.get_row_iter(None).map_err(unreadable)?) {
        progress.row(done, all.unsigned_abs())?;
        let row = row.map_err(unreadable)?;
        table.insert(
            row.get_column_iter().zip(fields).map(|((_, field), kind)| value(field, kind)),
        )?;
    }
    Ok(())
}

fn affinity(kind: &Type) -> Affinity {
    use ConvertedType::*;
    let info = kind.get_basic_info();
    match (info.logical_type_ref(), info.converted_type()) {
        _ if kind.is_group() => Affinity::Json,
        (Some(LogicalType::Timestamp(_)), _) | (_, DATE | TIMESTAMP_MILLIS | TIMESTAMP_MICROS) => {
            Affinity::Date
        }
        (Some(LogicalType::Time(_) | LogicalType::Uuid), _)
        | (_, UTF8 | ENUM | TIME_MILLIS | TIME_MICROS) => Affinity::Text,
        (_, JSON) => Affinity::Json,
        (_, DECIMAL) if kind.get_scale() == 0 => Affinity::Integer,
        (Some(LogicalType::Float16), _) | (_, DECIMAL) => Affinity::Real,
        _ => match kind.get_physical_type() {
            Physical::BOOLEAN | Physical::INT32 | Physical::INT64 => Affinity::Integer,
            Physical::INT96 => Affinity::Date,
            Physical::FLOAT | Physical::DOUBLE => Affinity::Real,
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => Affinity::Blob,
        },
    }
}

/// A number that is given as text becomes one again in its column.
fn value(field: &Field, kind: &Type) -> Value {
    match (field, kind.get_basic_info().logical_type_ref()) {
        (Field::Long(nanos), Some(LogicalType::Timestamp(of))) if of.unit == TimeUnit::NANOS => {
            moment(*nanos, 1, "%F %T%.f")
        }
        (Field::Long(nanos), Some(LogicalType::Time(_))) => moment(*nanos, 1, "%T%.f"),
        (Field::TimestampMicros(micros), _) => moment(*micros, 1000, "%F %T%.f"),
        (Field::TimestampMillis(millis), _) => moment(*millis, 1_000_000, "%F %T%.f"),
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) if bytes.len() == 16 => {
            let hex: String = bytes.data().iter().map(|byte| format!("{byte:02x}")).collect();
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]).join("-").into()
        }
        (Field::Bytes(bytes), _) => bytes.data().to_vec().into(),
        (Field::Null, _) => Value::Null,
        (Field::Bool(on), _) => (*on).into(),
        (Field::Int(whole), _) => (*whole).into(),
        (Field::Long(whole), _) => (*whole).into(),
        (Field::Float(real), _) if real.is_finite() => real.to_string().into(),
        (Field::Double(real), _) => (*real).into(),
        (other, _) => match other.to_json_value() {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::String(text) => text.into(),
            json => json.to_string().into(),
        },
    }
}

/// `count` units of `nanos` each since 1970, in UTC, or else the count itself.
fn moment(count: i64, nanos: i128, format: &str) -> Value {
    match Timestamp::from_nanosecond(i128::from(count) * nanos) {
        Ok(moment) => TimeZone::UTC.to_datetime(moment).strftime(format).to_string().into(),
        Err(_) => count.into(),
    }
}

fn unreadable(cause: impl Display) -> Problem {
    Problem::new(format!("Cannot read the Parquet file: {cause}."))
        .help("Write it again, with snappy, zstd, gzip, lz4 or no compression.")
}
