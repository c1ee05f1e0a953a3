//! The values of fields: how they are shown, and how they compare, on every back end.

use std::{
    borrow::Cow,
    cmp::Ordering,
    hash::{Hash, Hasher},
};

use jiff::{Timestamp, civil, tz::Offset};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    String,
    Integer,
    Number,
    /// Numbers that a file has in quotes. They compare as numbers, and are shown as written, since
    /// they may as well be ids.
    #[serde(rename = "numeric string")]
    Numeral,
    Boolean,
    /// Shown as ISO 8601 text.
    Date,
}

impl Kind {
    pub(super) fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Number | Self::Numeral)
    }
}

/// A value that is not null, in the form in which it is compared.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    Number(Real),
    /// In upper case, since whether case matters differs between databases.
    Text(String),
    Date(Timestamp),
}

impl Key {
    pub(super) fn of(value: &Value, kind: Kind) -> Option<Self> {
        match kind {
            Kind::String => text(value).map(|text| Self::text(&text)),
            Kind::Integer | Kind::Number | Kind::Numeral => real(value).map(Self::number),
            Kind::Boolean => value.as_bool().map(|yes| Self::number(u8::from(yes).into())),
            Kind::Date => parse_date(value.as_str()?).map(Self::Date),
        }
    }

    pub(super) fn text(text: &str) -> Self {
        Self::Text(text.to_uppercase())
    }

    pub(super) fn number(number: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self::Number(Real(number + 0.0))
    }
}

/// A number with a total order.
#[derive(Debug, Clone, Copy)]
pub(super) struct Real(pub(super) f64);

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

pub(super) fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        other => Some(other.to_string().into()),
    }
}

/// A number, or text that spells one.
pub(super) fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it| it.is_finite())
}

/// Whether `text` is a plain number. Codes such as `02139` and `1E5`, and long ids, are not.
pub(super) fn is_numeral(text: &str) -> bool {
    let is_short = if text.contains('.') { text.len() <= 24 } else { text.len() <= 15 };
    is_short && !text.contains(['e', 'E']) && text.trim().parse::<serde_json::Number>().is_ok()
}

/// Writes 5.0 as 5, since back ends differ in that.
pub(super) fn tidy(value: Value) -> Value {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    match value.as_f64() {
        Some(number) if number.fract() == 0.0 && number.abs() < LARGEST_EXACT => {
            (number as i64).into()
        }
        _ => value,
    }
}

/// Reads `2020-01-31`, with or without a time. One with no offset is in UTC.
pub(super) fn parse_date(text: &str) -> Option<Timestamp> {
    // Without its dashes, a date cannot be told from an id.
    if !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) {
        return None;
    }
    let local = || Offset::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    if text.len() == 10 { local() } else { text.parse().ok().or_else(local) }
}

/// Midnight in UTC is how a date with no time is stored, so it is shown as that date.
pub(super) fn show_date(at: Timestamp) -> String {
    let text = at.to_string();
    text.strip_suffix("T00:00:00Z").unwrap_or(&text).to_owned()
}
