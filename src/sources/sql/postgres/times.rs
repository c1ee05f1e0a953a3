//! PostgreSQL's dates, times and intervals as ISO 8601 text, which it also reads back.

use std::fmt::Write;

use bytes::Buf;
use jiff::{SignedDuration, civil};
use postgres_protocol::types as wire;

/// A value that was read from the wire, or why it could not be.
pub(super) type Decoded<T = serde_json::Value> =
    Result<T, Box<dyn std::error::Error + Sync + Send>>;

const EPOCH: civil::Date = civil::date(2000, 1, 1);
const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub(super) fn date(raw: &[u8]) -> Decoded {
    Ok(match wire::date_from_sql(raw)? {
        i32::MAX => "infinity".into(),
        i32::MIN => "-infinity".into(),
        days => dated(days.into(), "")?.into(),
    })
}

pub(super) fn timestamp(raw: &[u8], zone: &str) -> Decoded {
    Ok(match wire::timestamp_from_sql(raw)? {
        i64::MAX => "infinity".into(),
        i64::MIN => "-infinity".into(),
        micros => {
            let time = format!("T{}{zone}", clock(micros.rem_euclid(DAY)));
            dated(micros.div_euclid(DAY), &time)?.into()
        }
    })
}

pub(super) fn time(raw: &[u8]) -> Decoded {
    Ok(clock(wire::time_from_sql(raw)?).into())
}

pub(super) fn time_with_zone(mut raw: &[u8]) -> Decoded {
    let (micros, seconds_west) = (raw.try_get_i64()?, i64::from(raw.try_get_i32()?));
    let offset = clock(seconds_west.abs() * SECOND);
    let offset = offset.strip_suffix(":00").unwrap_or(&offset);
    Ok(format!("{}{}{offset}", clock(micros), if seconds_west > 0 { '-' } else { '+' }).into())
}

/// Each part has its own sign, since a month is no fixed number of days.
pub(super) fn interval(mut raw: &[u8]) -> Decoded {
    let (micros, days, months) = (raw.try_get_i64()?, raw.try_get_i32()?, raw.try_get_i32()?);
    match (micros, days, months) {
        (0, 0, 0) => return Ok("PT0S".into()),
        (i64::MAX, i32::MAX, i32::MAX) => return Ok("infinity".into()),
        (i64::MIN, i32::MIN, i32::MIN) => return Ok("-infinity".into()),
        _ => {}
    }
    let part = |count: i64, unit| if count == 0 { String::new() } else { format!("{count}{unit}") };
    let (months, days) = (i64::from(months), i64::from(days));
    let mut text =
        format!("P{}{}{}", part(months / 12, 'Y'), part(months % 12, 'M'), part(days, 'D'));
    if micros != 0 {
        write!(text, "T{}{}", part(micros / HOUR, 'H'), part(micros % HOUR / MINUTE, 'M'))?;
    }
    if let rest @ 1.. = (micros % MINUTE).abs() {
        let sign = if micros < 0 { "-" } else { "" };
        write!(text, "{sign}{}{}S", rest / SECOND, fraction(rest))?;
    }
    Ok(text.into())
}

/// The date so many days after the epoch, and then `time`.
fn dated(days: i64, time: &str) -> Decoded<String> {
    // The calendar repeats every 400 years, and PostgreSQL's years go far past the library's.
    const DAYS_IN_CYCLE: i64 = 146_097;
    let date =
        EPOCH.checked_add(SignedDuration::from_hours(days.rem_euclid(DAYS_IN_CYCLE) * 24))?;
    let year = i64::from(date.year()) + days.div_euclid(DAYS_IN_CYCLE) * 400;
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    Ok(format!("{year:04}-{:02}-{:02}{time}{era}", date.month(), date.day()))
}

/// Up to 24:00:00, which PostgreSQL allows.
fn clock(micros: i64) -> String {
    let (hours, minutes, seconds) = (micros / HOUR, micros / MINUTE % 60, micros / SECOND % 60);
    format!("{hours:02}:{minutes:02}:{seconds:02}{}", fraction(micros))
}

fn fraction(micros: i64) -> String {
    format!(".{:06}", micros % SECOND).trim_end_matches('0').trim_end_matches('.').to_owned()
}
