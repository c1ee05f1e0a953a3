//! What a CSV file and a sheet have in common: rows of cells, with no types and no header.

use std::{borrow::Cow, ops::ControlFlow};

use super::progress::Progress;
use crate::config::Problem;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Cell<'a> {
    Empty,
    /// Never blank, and with no space around it.
    Text(Cow<'a, str>),
    Number(f64),
}

impl<'a> Cell<'a> {
    pub(super) fn text(text: &'a str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text => Self::Text(text.into()),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub(super) fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Empty => "".into(),
            Self::Text(text) => Cow::Borrowed(text),
            Self::Number(number) => number.to_string().into(),
        }
    }

    pub(super) fn to_static(&self) -> Cell<'static> {
        match self {
            Self::Empty => Cell::Empty,
            Self::Text(text) => Cell::Text(text.to_string().into()),
            Self::Number(number) => Cell::Number(*number),
        }
    }
}

pub(super) type Flow = Result<ControlFlow<()>, Problem>;

/// Takes a row's number, counted from 1 as a spreadsheet shows it, and its cells.
pub(super) type Visit<'a> = &'a mut dyn FnMut(u64, &[Cell<'_>]) -> Flow;

pub(super) trait Grid {
    /// Reads from the top, and passes over rows that hold nothing.
    fn each_row(&mut self, progress: &mut Progress<'_>, visit: Visit<'_>) -> Result<(), Problem>;

    /// Whether it was saved as is done where a comma marks the fraction.
    fn has_semicolons(&self) -> bool {
        false
    }
}

/// How many cells hold something.
pub(super) fn filled(row: &[Cell<'_>]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// How many cells there are up to the last that holds something.
pub(super) fn span(row: &[Cell<'_>]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}
