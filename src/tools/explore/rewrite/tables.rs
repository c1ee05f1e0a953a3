//! Writes each table once the whole query is known, with only the columns that it uses.

use super::{Result, refusal};
use crate::{
    sources::sql::Grammar,
    tools::explore::{subquery::Subquery, view::ShownTable},
};

const MOST_TABLES: usize = 256;

/// Stands on both sides of a gap, as it does of a parameter. No name or literal can hold it.
const MARK: char = '\0';

pub(super) struct TableUse<'a> {
    pub(super) subquery: Subquery<'a>,
    /// In quotes.
    pub(super) alias: String,
    /// Whether a `*` that is left to the engine takes in every column of the subquery.
    pub(super) is_under_star: bool,
}

impl<'a> TableUse<'a> {
    /// Adds a use to `uses`, and gives its number.
    pub(super) fn add(uses: &mut Vec<Self>, table: &'a ShownTable, alias: &str) -> Result<usize> {
        if uses.len() == MOST_TABLES {
            return Err(refusal(format!("The query names over {MOST_TABLES} tables. Use fewer.")));
        }
        uses.push(Self {
            subquery: Subquery::of(table),
            alias: alias.to_owned(),
            is_under_star: false,
        });
        Ok(uses.len() - 1)
    }

    /// The columns that grouping by the table's key would have made usable.
    fn dependents(&self, grammar: &Grammar) -> String {
        let columns = self.subquery.columns().filter(|it| !it.is_key && it.is_sortable());
        columns.map(|column| format!(", {}.{}", self.alias, grammar.quoted(&column.name))).collect()
    }
}

pub(super) fn gap_for_table(number: usize) -> String {
    format!("{MARK}t{number}{MARK}")
}

pub(super) fn gap_for_dependents(number: usize) -> String {
    format!("{MARK}d{number}{MARK}")
}

pub(super) fn fill_in(text: &str, uses: &[TableUse<'_>], grammar: &Grammar) -> Result<String> {
    if uses.iter().any(|it| it.is_under_star && it.subquery.has_rowid) {
        return Err(refusal("rowid cannot stand beside * and USING here. Name the columns."));
    }
    let fill = |gap: &str| {
        let (kind, number) = gap.split_at_checked(1)?;
        let table = uses.get(number.parse::<usize>().ok()?)?;
        Some(if kind == "t" { table.subquery.to_sql(grammar) } else { table.dependents(grammar) })
    };
    let mut filled = String::new();
    for (index, piece) in text.split(MARK).enumerate() {
        match index % 2 {
            0 => filled += piece,
            _ => filled.extend(fill(piece)),
        }
    }
    Ok(filled)
}
