//! An entry of a source's `files`. The doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;

/// Files, and how to read them. Where two entries match a file, the later one holds.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FileSettings {
    /// A file, or a pattern such as exports/*.csv.
    pub(crate) path: String,
    /// Only this sheet of a workbook.
    pub(crate) sheet: Option<String>,
    /// For text that is not UTF-8 and has no byte-order mark, such as windows-1252.
    pub(crate) encoding: Option<String>,
    /// The character between fields, or `tab`.
    pub(crate) separator: Option<String>,
    /// The row that names the columns, counted from 1. With 0, there is none.
    pub(crate) header_row: Option<u64>,
    /// The last row of data.
    pub(crate) last_row: Option<u64>,
    /// The mark before the fraction of a number.
    pub(crate) decimal: Option<Decimal>,
    /// The order of a date such as 03/04/2025.
    pub(crate) dates: Option<DateOrder>,
    /// Texts that stand for no value.
    pub(crate) missing: Vec<String>,
    /// Columns that stay text, whatever they hold.
    pub(crate) text: Vec<String>,
}

impl From<String> for FileSettings {
    fn from(path: String) -> Self {
        Self { path, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub(crate) enum Decimal {
    /// 1,234.5
    #[serde(rename = ".")]
    Point,
    /// 1.234,5
    #[serde(rename = ",")]
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
}
