//! A database as callers see it. Nothing hidden is in here, so nothing made from it can name that.

use std::{collections::HashMap, sync::Arc};

use crate::{
    config::explore::Mask,
    model::{Error, did_you_mean},
    sources::sql::{Dialect, schema::Column},
};

pub(super) struct View {
    pub(super) dialect: Dialect,
    pub(super) tables: Vec<ShownTable>,
    /// What the policy allows beyond the dialect's.
    pub(super) functions: Arc<[String]>,
    /// The tables by name, in lower case.
    positions: HashMap<String, Vec<usize>>,
}

pub(super) struct ShownTable {
    pub(super) schema: String,
    pub(super) name: String,
    /// Its name, after its schema if it needs one.
    pub(super) label: String,
    pub(super) is_view: bool,
    pub(super) description: String,
    pub(super) columns: Vec<ShownColumn>,
    /// The condition for its rows, with its parameters marked.
    pub(super) rule: Option<String>,
    /// Whether it has rows that a caller's conditions must not meet.
    pub(super) hides_rows: bool,
    pub(super) order: RowOrder,
    pub(super) rowid: Option<ShownRowId>,
}

pub(super) struct ShownColumn {
    /// As it is after the mask.
    pub(super) column: Column,
    pub(super) mask: Option<Mask>,
}

/// An engine may read rows in the order of any index, which would tell of a hidden column in it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum RowOrder {
    Any,
    ByKey,
    ByRowId,
    ByValues,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum ShownRowId {
    Column(usize),
    Implicit,
}

impl View {
    pub(super) fn new(dialect: Dialect, tables: Vec<ShownTable>, functions: Arc<[String]>) -> Self {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, table) in tables.iter().enumerate() {
            positions.entry(table.name.to_lowercase()).or_default().push(position);
        }
        Self { dialect, tables, functions, positions }
    }

    /// A table outside the default schema is found by its name alone too, if no other has that.
    pub(super) fn table(&self, schema: Option<&str>, name: &str) -> Option<&ShownTable> {
        let named = self.positions.get(&name.to_lowercase())?.iter().map(|it| &self.tables[*it]);
        let mut found: Vec<_> = named
            .filter(|it| schema.is_none_or(|schema| it.schema.eq_ignore_ascii_case(schema)))
            .collect();
        if found.len() > 1 && schema.is_none() {
            found.retain(|table| table.label == table.name);
        }
        found.iter().find(|table| table.name == name).or(found.first()).copied()
    }

    /// A table as the schema writes it.
    pub(super) fn labelled(&self, label: &str) -> Option<&ShownTable> {
        let bare = label.replace(self.dialect.grammar.quote, "");
        let in_schema =
            || bare.split_once('.').and_then(|(schema, name)| self.table(Some(schema), name));
        self.table(None, label).or_else(|| self.table(None, &bare)).or_else(in_schema)
    }

    pub(super) fn no_table(&self, name: &str) -> Error {
        let hint = did_you_mean(name, self.tables.iter().map(|table| table.label.as_str()));
        Error::invalid_arguments(format!(
            "There is no table {name:?}.{hint} The schema tool lists the tables."
        ))
    }

    /// The type of a visible column that is a named list of values, as the engine writes it.
    pub(super) fn listed_type(&self, written: &str) -> Option<&str> {
        let mut columns = self.tables.iter().flat_map(|table| &table.columns).map(|it| &it.column);
        columns
            .find(|it| !it.labels.is_empty() && it.kind.eq_ignore_ascii_case(written))
            .map(|it| it.kind.as_str())
    }
}
