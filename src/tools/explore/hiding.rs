//! What is left out by its name, whichever tables a policy lists.

use glob::{MatchOptions, Pattern};

use crate::{
    config::explore::ExploreSettings, model::secret_names::is_secret_column,
    sources::sql::schema::Table,
};

/// Begins the name of each table of doorkeep's own, which holds every caller's rows.
const OWN_PREFIX: &str = "doorkeep_";

pub(super) struct Hiding {
    patterns: Vec<(String, Pattern)>,
    secrets: bool,
}

pub(crate) fn is_own(table: &Table) -> bool {
    table.name.to_lowercase().starts_with(OWN_PREFIX)
}

impl Hiding {
    pub(super) fn new(settings: &ExploreSettings) -> Self {
        let pattern = |written: &String| {
            // Only `*` is special, and two of them are no more than one.
            let mut escaped = written
                .trim()
                .to_lowercase()
                .split('*')
                .map(Pattern::escape)
                .collect::<Vec<_>>()
                .join("*");
            while escaped.contains("**") {
                escaped = escaped.replace("**", "*");
            }
            (written.clone(), Pattern::new(&escaped).expect("all but the stars is escaped"))
        };
        Self {
            patterns: settings.hide.iter().map(pattern).collect(),
            secrets: settings.hide_secrets,
        }
    }

    pub(super) fn hides_table(&self, table: &Table) -> bool {
        is_own(table) || self.patterns.iter().any(|(_, pattern)| matches(pattern, table, ""))
    }

    pub(super) fn hides_column(&self, table: &Table, column: &str) -> bool {
        (self.secrets && is_secret_column(column))
            || self
                .patterns
                .iter()
                .any(|(_, pattern)| matches(pattern, table, &format!(".{column}")))
    }

    /// The position and the text of each pattern that has no `*`, and names nothing.
    pub(super) fn unmatched<'a>(
        &'a self,
        tables: &'a [Table],
    ) -> impl Iterator<Item = (usize, &'a str)> {
        let is_matched = |pattern: &Pattern| {
            tables.iter().any(|table| {
                let mut ends = table.columns.iter().map(|column| format!(".{}", column.name));
                matches(pattern, table, "") || ends.any(|end| matches(pattern, table, &end))
            })
        };
        let patterns = self.patterns.iter().enumerate();
        let unmatched = patterns
            .filter(move |(_, (written, pattern))| !written.contains('*') && !is_matched(pattern));
        unmatched.map(|(position, (written, _))| (position, written.as_str()))
    }
}

/// A pattern is held against a table's schema only where it begins with that.
fn matches(pattern: &Pattern, table: &Table, end: &str) -> bool {
    let matches = |name: String| pattern.matches_with(&name.to_lowercase(), MatchOptions::new());
    let names_schema = pattern.as_str().starts_with(&format!("{}.", table.schema.to_lowercase()))
        || pattern.as_str().starts_with("*.*.");
    matches(format!("{}{end}", table.name))
        || (names_schema && matches(format!("{}.{}{end}", table.schema, table.name)))
}
