//! Decides what a column holds, from every value in it.

use rusqlite::{
    ToSql,
    types::{Assign, Null},
};

use super::{
    dates,
    grid::Cell,
    numbers::{self, Number},
    store::Affinity,
};
use crate::config::files::{DateOrder, Decimal, FileSettings};

/// Among numbers or dates, these stand for no value. Among texts they are texts.
const GAPS: &[&str] =
    &[".", "..", "-", "--", "–", "—", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", "\\N"];

const MARKS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];

/// What the values of a column so far allow it to be. A pair is by [`MARKS`] or by [`ORDERS`].
#[derive(Clone, Default)]
pub(super) struct Survey {
    pub(super) is_used: bool,
    has_values: bool,
    is_not_number: [bool; 2],
    has_fraction: [bool; 2],
    /// Whether a value that is a number with either mark has a point in it, and whether a comma.
    has_doubt: [bool; 2],
    is_not_iso: bool,
    is_not_date: [bool; 2],
    dates_differ: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    /// Text, for want of a setting.
    DoubtfulNumber,
    DoubtfulDate,
    Number(Decimal, Affinity),
    IsoDate,
    Date(DateOrder),
}

impl Survey {
    pub(super) fn add(&mut self, cell: &Cell<'_>) {
        let text = match cell {
            Cell::Empty => return,
            Cell::Text(text) => text,
            Cell::Number(number) => {
                (self.is_used, self.has_values) = (true, true);
                (self.is_not_iso, self.is_not_date) = (true, [true; 2]);
                return self.has_fraction.iter_mut().for_each(|it| *it |= !is_whole(*number));
            }
        };
        self.is_used = true;
        if self.is_not_number == [true; 2] && self.is_not_iso && self.is_not_date == [true; 2] {
            return;
        }
        if is_gap(text) {
            return;
        }
        self.has_values = true;
        if self.is_not_number != [true; 2] {
            self.add_number(text);
        }
        let is_iso = dates::is_iso(text);
        self.is_not_iso |= !is_iso;
        if !is_iso && self.is_not_date != [true; 2] {
            let read = ORDERS.map(|order| dates::read(text, order));
            self.dates_differ |= read[0] != read[1];
            self.is_not_date = [0, 1].map(|it| self.is_not_date[it] || read[it].is_none());
        }
    }

    fn add_number(&mut self, text: &str) {
        let read = match self.is_not_number {
            [false, true] => [numbers::with_mark(text, '.'), None],
            _ => numbers::read(text),
        };
        for (index, number) in read.iter().enumerate() {
            self.is_not_number[index] |= number.is_none();
            self.has_fraction[index] |= matches!(number, Some(Number::Real(_)));
        }
        if read.iter().all(Option::is_some) && read[0] != read[1] {
            self.has_doubt[usize::from(text.contains(','))] = true;
        }
    }

    /// The mark that its numbers prove.
    fn mark(&self) -> Option<Decimal> {
        only(self.is_not_number).map(|index| MARKS[index])
    }

    fn order(&self) -> Option<DateOrder> {
        only(self.is_not_date).map(|index| ORDERS[index])
    }

    fn kind(&self, habits: &Habits) -> Kind {
        if !self.has_values {
            return Kind::Text;
        }
        if self.is_not_number != [true; 2] {
            let mark = match self.has_doubt {
                [false, false] => self.mark().or(Some(Decimal::Point)),
                // Where commas part the fields, a fraction seldom follows one.
                [false, true] if !habits.has_semicolons => {
                    self.mark().or(habits.mark).or(Some(Decimal::Point))
                }
                _ => self.mark().or(habits.mark),
            };
            return mark.map_or(Kind::DoubtfulNumber, |mark| {
                let has_fraction = self.has_fraction[usize::from(mark == Decimal::Comma)];
                Kind::Number(mark, if has_fraction { Affinity::Real } else { Affinity::Integer })
            });
        }
        match self.order().or(habits.order) {
            _ if !self.is_not_iso => Kind::IsoDate,
            _ if self.is_not_date == [true; 2] => Kind::Text,
            Some(order) => Kind::Date(order),
            None if self.dates_differ => Kind::DoubtfulDate,
            None => Kind::Date(DateOrder::Dmy),
        }
    }
}

/// The one of a pair that is not ruled out.
fn only(is_ruled_out: [bool; 2]) -> Option<usize> {
    (is_ruled_out[0] != is_ruled_out[1]).then_some(usize::from(is_ruled_out[0]))
}

/// How the file writes what a column leaves open: as the settings say, or as its others prove.
struct Habits {
    mark: Option<Decimal>,
    order: Option<DateOrder>,
    has_semicolons: bool,
}

pub(super) fn decide(
    surveys: &[Survey],
    settings: &FileSettings,
    has_semicolons: bool,
) -> Vec<Kind> {
    fn agreed<T: PartialEq>(mut proofs: impl Iterator<Item = T>) -> Option<T> {
        proofs.next().filter(|first| proofs.all(|it| it == *first))
    }
    let habits = Habits {
        mark: settings.decimal.or_else(|| agreed(surveys.iter().filter_map(Survey::mark))),
        order: settings.dates.or_else(|| agreed(surveys.iter().filter_map(Survey::order))),
        has_semicolons,
    };
    surveys.iter().map(|survey| survey.kind(&habits)).collect()
}

fn is_gap(text: &str) -> bool {
    text.len() <= 4 && !text.starts_with(|it: char| it.is_ascii_digit()) && GAPS.contains(&text)
}

fn is_whole(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() < 1e15
}

impl Kind {
    pub(super) fn affinity(self) -> Affinity {
        match self {
            Self::Text | Self::DoubtfulNumber | Self::DoubtfulDate => Affinity::Text,
            Self::Number(_, affinity) => affinity,
            Self::IsoDate | Self::Date(_) => Affinity::Date,
        }
    }

    /// Why it is text, and the setting that would decide it. No value is quoted, since the column
    /// may be masked.
    pub(super) fn doubt(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::DoubtfulNumber => Some((
                "its mark may part thousands or begin a fraction",
                "`decimal: \".\"` or `decimal: \",\"`",
            )),
            Self::DoubtfulDate => {
                Some(("its day or its month may come first", "`dates: dmy` or `dates: mdy`"))
            }
            _ => None,
        }
    }
}

/// A cell as its column stores it.
pub(super) struct Stored<'a>(pub(super) Kind, pub(super) &'a Cell<'a>);

impl ToSql for Stored<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match (self.0, self.1) {
            (_, Cell::Empty) => Null.to_sql(place),
            (Kind::Number(..), Cell::Number(number)) => number.to_sql(place),
            (_, Cell::Number(number)) => number.to_string().to_sql(place),
            (Kind::Number(mark, _), Cell::Text(text)) => {
                match numbers::with_mark(text, if mark == Decimal::Point { '.' } else { ',' }) {
                    Some(Number::Whole(whole)) => whole.to_sql(place),
                    Some(Number::Real(real)) => real.to_sql(place),
                    None => Null.to_sql(place),
                }
            }
            (Kind::IsoDate | Kind::Date(_), Cell::Text(text)) if is_gap(text) => Null.to_sql(place),
            (Kind::Date(order), Cell::Text(text)) if !dates::is_iso(text) => {
                dates::read(text, order).to_sql(place)
            }
            (_, Cell::Text(text)) => text.to_sql(place),
        }
    }
}
