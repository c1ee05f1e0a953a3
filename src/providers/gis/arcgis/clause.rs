//! A [`Filter`] as the SQL that every ArcGIS database reads alike.
//!
//! A condition that cannot be written so is widened or left out. The clause then selects too
//! much, and says so, and the filter is applied to the rows that come back.

use std::cmp::Ordering;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::metadata::{Metadata, Storage};
use crate::providers::gis::{
    filter::{Condition, Filter, Piece, Test},
    value::{self, Key, Real},
};

pub(super) struct Clause {
    /// Absent if it selects every row.
    pub(super) sql: Option<String>,
    /// Whether it selects just what the filter accepts.
    pub(super) exact: bool,
}

impl Clause {
    pub(super) fn of(filter: &Filter, metadata: &Metadata) -> Self {
        let (parts, joint) = match filter {
            Filter::Is(it) => return Self::of_condition(it, metadata),
            Filter::Any(parts) if parts.is_empty() => return Self::exact("1=0".to_owned()),
            Filter::All(parts) => (parts, " AND "),
            Filter::Any(parts) => (parts, " OR "),
        };
        let parts: Vec<_> = parts.iter().map(|part| Self::of(part, metadata)).collect();
        let written: Vec<_> = parts.iter().filter_map(|part| part.sql.as_deref()).collect();
        let open = matches!(filter, Filter::Any(_)) && written.len() < parts.len();
        Self {
            // Always in brackets, since some servers append `AND` and the geometry's test.
            sql: (!open && !written.is_empty()).then(|| format!("({})", written.join(joint))),
            exact: parts.iter().all(|part| part.exact),
        }
    }

    /// Says outright that a null does not pass, since on Koop it is unlike and below every value.
    fn of_condition(it: &Condition, metadata: &Metadata) -> Self {
        let mut clause = condition(it, metadata).unwrap_or(Self::wide(None));
        if matches!(
            (&it.test, it.negated),
            (Test::Beyond(..), _) | (Test::In(_) | Test::Like(_), true)
        ) {
            let name = identifier(metadata.name(it.field));
            clause.sql = clause.sql.map(|sql| format!("({sql} AND {name} IS NOT NULL)"));
        }
        clause
    }

    fn exact(sql: String) -> Self {
        Self { sql: Some(sql), exact: true }
    }

    fn wide(sql: Option<String>) -> Self {
        Self { sql, exact: false }
    }
}

fn condition(condition: &Condition, metadata: &Metadata) -> Option<Clause> {
    let Condition { field, test, negated, .. } = condition;
    let (column, codes) = (&metadata.columns[*field], &metadata.schema.fields[*field].codes);
    let name = identifier(metadata.name(*field));
    let not = if *negated { "NOT " } else { "" };
    let subject = match column.storage {
        Storage::Text => format!("UPPER({name})"),
        _ => name.clone(),
    };
    Some(match (test, column.storage) {
        (Test::Null, _) => Clause::exact(format!("{name} IS {not}NULL")),
        (Test::In(labels), _) if !codes.is_empty() => {
            let list = coded(labels, codes, column.storage)?;
            let sql = format!("{name} {not}IN ({list})");
            // In another subtype, the same code has another label.
            if column.by_subtype.is_empty() {
                Clause::exact(sql)
            } else {
                Clause::wide((!negated).then_some(sql))
            }
        }
        _ if !codes.is_empty() => return None,
        (Test::Beyond(side, Key::Date(at)), Storage::LocalDate) => {
            let after = (*side == Ordering::Greater) != *negated;
            let (sign, hours) = if after { (">", -48) } else { ("<", 48) };
            let bound = at.checked_add(SignedDuration::from_hours(hours)).ok()?;
            Clause::wide(Some(format!("{name} {sign} DATE '{}'", bound.strftime("%Y-%m-%d"))))
        }
        (_, Storage::LocalDate | Storage::Opaque) => return None,
        (Test::In(keys), _) => {
            let list = keys.iter().map(literal).collect::<Option<Vec<_>>>()?.join(", ");
            Clause::exact(format!("{subject} {not}IN ({list})"))
        }
        (Test::Beyond(side, key), _) => {
            let sign = match (side, negated) {
                (Ordering::Less, false) => "<",
                (Ordering::Less, true) => ">=",
                (_, false) => ">",
                (_, true) => "<=",
            };
            Clause::exact(format!("{subject} {sign} {}", literal(key)?))
        }
        (Test::Like(pieces), _) => {
            let (pattern, exact) = pattern(pieces);
            let sql = format!("{subject} {not}LIKE {}", quoted(&pattern)?);
            Clause { sql: (exact || !negated).then_some(sql), exact }
        }
    })
}

/// The codes of these labels, if each has one.
fn coded(labels: &[Key], codes: &[(Value, String)], storage: Storage) -> Option<String> {
    let mut list = indexmap::IndexSet::new();
    for wanted in labels {
        let mut found = codes.iter().filter(|(_, label)| Key::text(label) == *wanted).peekable();
        found.peek()?;
        for (code, _) in found {
            list.insert(stored(code, storage)?);
        }
    }
    Some(Vec::from_iter(list).join(", "))
}

/// A value as the service holds it, with its case unchanged.
pub(super) fn stored(value: &Value, storage: Storage) -> Option<String> {
    match storage {
        Storage::Text => quoted(&value::text(value)?),
        Storage::Number => value::real(value).map(|number| number.to_string()),
        _ => None,
    }
}

/// `ESCAPE` is not relied on: a letter that a database might read as a wildcard becomes one.
fn pattern(pieces: &[Piece]) -> (String, bool) {
    let special = |letter| matches!(letter, '%' | '_' | '[') || !is_plain(letter);
    let letter = |piece: &Piece| match *piece {
        Piece::Anything => '%',
        Piece::Just(letter) if !special(letter) => letter,
        _ => '_',
    };
    let exact = !pieces.iter().any(|piece| matches!(piece, Piece::Just(it) if special(*it)));
    (pieces.iter().map(letter).collect(), exact)
}

fn literal(key: &Key) -> Option<String> {
    match key {
        Key::Number(Real(number)) => Some(number.to_string()),
        Key::Text(text) => quoted(text),
        Key::Date(at) => date(*at),
    }
}

fn date(at: Timestamp) -> Option<String> {
    let text = at.strftime("%Y-%m-%d %H:%M:%S").to_string();
    (at.subsec_nanosecond() == 0).then(|| match text.strip_suffix(" 00:00:00") {
        Some(day) => format!("DATE '{day}'"),
        None => format!("TIMESTAMP '{text}'"),
    })
}

/// Some servers read a backslash as an escape, which would let text end its own quotes. Koop
/// drops a whole clause that has `1=1` anywhere in it.
fn is_plain(letter: char) -> bool {
    !matches!(letter, '\\' | '=') && !letter.is_control()
}

fn quoted(text: &str) -> Option<String> {
    text.chars().all(is_plain).then(|| format!("'{}'", text.replace('\'', "''")))
}

pub(super) fn identifier(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.')) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}
