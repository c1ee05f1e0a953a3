//! What stands in a query in place of a table.

use super::view::{RowOrder, ShownColumn, ShownTable};
use crate::sources::sql::{Grammar, Parameter, schema::Column};

/// The argument that holds the key of the `hash` mask.
pub(super) const KEY: &str = "key";

pub(super) struct Subquery<'a> {
    pub(super) table: &'a ShownTable,
    /// For each of its columns.
    pub(super) is_used: Vec<bool>,
    pub(super) has_rowid: bool,
    /// Conditions of the caller's that fail for no value.
    pub(super) comparisons: Vec<String>,
}

/// What a column is called outside the subquery. SQLite would rename one called `true` or `false`.
pub(super) fn name_of(column: &Column, grammar: &Grammar) -> String {
    let is_truth = ["false", "true"].iter().any(|it| it.eq_ignore_ascii_case(&column.name));
    format!("{}{}", column.name, if is_truth && grammar.is_lenient { "_" } else { "" })
}

impl<'a> Subquery<'a> {
    pub(super) fn of(table: &'a ShownTable) -> Self {
        Self {
            table,
            is_used: vec![false; table.columns.len()],
            has_rowid: false,
            comparisons: Vec::new(),
        }
    }

    fn used(&self) -> impl Iterator<Item = &'a ShownColumn> {
        self.table.columns.iter().zip(&self.is_used).filter(|(_, is_used)| **is_used).map(|it| it.0)
    }

    /// The columns that it gives.
    pub(super) fn columns(&self) -> impl Iterator<Item = &'a Column> {
        self.used().map(|shown| &shown.column)
    }

    /// A column as it is written inside the subquery.
    pub(super) fn qualified(&self, column: &Column, grammar: &Grammar) -> String {
        format!("{}.{}", grammar.quoted(&self.table.name), grammar.quoted(&column.name))
    }

    /// In brackets, with its parameters marked.
    pub(super) fn to_sql(&self, grammar: &Grammar) -> String {
        let table = self.table;
        let item = |ShownColumn { column, mask }: &ShownColumn| {
            let (stored, key) =
                (self.qualified(column, grammar), Parameter::Argument(KEY.to_owned()));
            let value = mask.map(|mask| (grammar.mask)(mask, &stored, &key.marked()));
            format!("{} AS {}", value.unwrap_or(stored), grammar.quoted(&name_of(column, grammar)))
        };
        let mut items: Vec<_> = self.used().map(item).collect();
        items.extend(self.has_rowid.then(|| "rowid AS rowid".to_owned()));
        items.extend(items.is_empty().then(|| "1 AS doorkeep_nothing".to_owned()));
        let source = format!("{}.{}", grammar.quoted(&table.schema), grammar.quoted(&table.name));
        let mut sql = format!("SELECT {} FROM {source}", items.join(", "));

        let order = self.order(grammar);
        if !table.hides_rows && order.is_empty() {
            return format!("({sql})");
        }
        // A view's column may be computed in a way that fails on a hidden row.
        let comparisons = self.comparisons.iter().filter(|_| !table.is_view).cloned();
        let conditions: Vec<_> =
            table.rule.iter().map(|rule| format!("({rule}\n)")).chain(comparisons).collect();
        for (words, terms) in
            [(" WHERE ", conditions.join(" AND ")), (" ORDER BY ", order.join(", "))]
        {
            sql.extend((!terms.is_empty()).then(|| format!("{words}{terms}")));
        }
        // Without the fence, the caller's own conditions could meet hidden rows, and fail on them.
        format!("({})", (grammar.fence)(&sql, items.len()))
    }

    fn order(&self, grammar: &Grammar) -> Vec<String> {
        let key = self.table.columns.iter().map(|shown| &shown.column).filter(|it| it.is_key);
        let sortable =
            (1..).zip(self.columns()).filter(|(_, it)| grammar.is_lenient || it.is_sortable());
        match self.table.order {
            _ if !self.is_used.contains(&true) && !self.has_rowid => Vec::new(),
            RowOrder::Any => Vec::new(),
            RowOrder::ByKey => key.map(|column| self.qualified(column, grammar)).collect(),
            RowOrder::ByRowId => vec!["rowid".to_owned()],
            RowOrder::ByValues => {
                sortable.map(|(position, _): (usize, _)| position.to_string()).collect()
            }
        }
    }
}
