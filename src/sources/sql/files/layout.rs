//! Finds a table among the titles and notes that people put around it.

use std::collections::BTreeMap;

use super::{
    grid::{Cell, filled, span},
    numbers,
};

/// A lone cell this long, and longer than any above it, is a sentence.
const SENTENCE: usize = 40;

const NOTE_MARKS: &[&str] =
    &["*", "#", "©", "note", "source", "footnote", "quelle", "---", "___", "==="];

/// What is kept of each of the first rows.
pub(super) struct Outline {
    pub(super) number: u64,
    filled: usize,
    span: usize,
    has_numbers: bool,
    /// As in `Region:` and `North`.
    is_labelled_value: bool,
    begins_empty: bool,
}

impl Outline {
    pub(super) fn of(number: u64, row: &[Cell<'_>]) -> Self {
        let first = row.iter().find(|cell| !cell.is_empty()).map(Cell::to_text).unwrap_or_default();
        Self {
            number,
            filled: filled(row),
            span: span(row),
            has_numbers: row.iter().any(is_number),
            is_labelled_value: filled(row) == 2 && first.ends_with(':'),
            begins_empty: row.first().is_some_and(Cell::is_empty),
        }
    }
}

fn is_number(cell: &Cell<'_>) -> bool {
    match cell {
        Cell::Empty => false,
        Cell::Text(text) => numbers::read(text).iter().any(Option::is_some),
        Cell::Number(_) => true,
    }
}

fn is_marked(row: &[Cell<'_>]) -> bool {
    let Some(Cell::Text(text)) = row.iter().find(|cell| !cell.is_empty()) else { return false };
    let begins =
        |mark: &&str| text.get(..mark.len()).is_some_and(|it| it.eq_ignore_ascii_case(mark));
    NOTE_MARKS.iter().any(begins) && (text.contains(':') || !text.starts_with(char::is_alphabetic))
}

/// The number of the first row that is about as wide as the table.
pub(super) fn header(rows: &[Outline]) -> Option<u64> {
    // A few wide rows outweigh many narrow ones, which a preamble has.
    let mut weights = BTreeMap::new();
    for row in rows.iter().filter(|row| row.filled > 1) {
        *weights.entry(row.span).or_insert(0) += row.span * row.span;
    }
    let width = weights.into_iter().max_by_key(|(_, weight)| *weight).map_or(0, |(span, _)| span);
    let fullest =
        rows.iter().filter(|row| row.span == width).map(|row| row.filled).max().unwrap_or(0);

    let is_full = |row: &Outline| row.filled > 1 && row.filled * 2 > fullest;
    let is_wide =
        |row: &Outline| row.span >= width && (row.filled > 1 || (row.begins_empty && width == 2));
    let is_header = |(index, row): &(usize, &Outline)| {
        // A title with a date beside it, or headings of groups of columns.
        let is_above_header = matches!(&rows[index + 1..], [next, after, ..]
            if next.filled > row.filled && next.span >= width && !next.has_numbers && after.has_numbers);
        (is_full(row) || is_wide(row)) && !(row.is_labelled_value && width > 2) && !is_above_header
    };
    // A stray separator in one row of a list does not make a header of it.
    let is_list = rows.iter().filter(|row| row.filled > 1).count() == 1
        && rows.last().is_some_and(|it| it.filled == 1);
    let found = rows.iter().enumerate().find(is_header).filter(|_| !is_list && width > 0);
    found.map(|(_, row)| row).or(rows.first()).map(|row| row.number)
}

/// Tells the notes below a table from its rows.
#[derive(Default)]
pub(super) struct Notes {
    /// How many columns the header names.
    headed: usize,
    last_number: u64,
    /// Of the cells in the first column so far: the longest, and how many are numbers or not.
    longest: usize,
    numbers: usize,
    texts: usize,
    /// Whether a whole row of data has begun as a note does, as `#1` may.
    has_marked_data: bool,
}

impl Notes {
    pub(super) fn below(header: u64, headed: usize) -> Self {
        Self { headed, last_number: header, ..Self::default() }
    }

    /// Whether `row` is surely data, so that no notes began before it.
    pub(super) fn is_data(&self, row: &[Cell<'_>]) -> bool {
        let is_wide = filled(row) > 1 && filled(row) * 2 > self.headed;
        self.headed < 2 || (is_wide && !self.is_marked_note(row))
    }

    /// A note with a separator in it has several cells.
    fn is_marked_note(&self, row: &[Cell<'_>]) -> bool {
        !self.has_marked_data && filled(row) < self.headed && is_marked(row)
    }

    /// Whether notes begin at `row`, if no data follows.
    pub(super) fn may_begin(&mut self, number: u64, row: &[Cell<'_>]) -> bool {
        let is_apart = number > std::mem::replace(&mut self.last_number, number) + 1;
        let Some((at, first)) = row.iter().enumerate().find(|(_, cell)| !cell.is_empty()) else {
            return false;
        };
        if self.is_marked_note(row) && !self.is_data(row) {
            return true;
        }
        self.has_marked_data |= is_marked(row);
        if let (Cell::Text(text), 1, false) = (first, filled(row), self.is_data(row)) {
            let is_sentence = text.len() > SENTENCE.max(self.longest) && text.contains(' ');
            let is_odd = at == 0 && self.numbers > 0 && self.texts == 0 && !is_number(first);
            if is_odd
                || (at == 0 && is_sentence)
                || (is_apart && row.len() == 1 && text.contains(' '))
            {
                return true;
            }
        }
        if let Cell::Text(text) = &row[0] {
            self.longest = self.longest.max(text.len());
        }
        if self.texts == 0 && at == 0 {
            *if is_number(first) { &mut self.numbers } else { &mut self.texts } += 1;
        }
        false
    }
}
