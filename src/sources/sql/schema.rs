//! What a database says of its tables.

/// A table or a view.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Table {
    pub(crate) schema: String,
    pub(crate) name: String,
    /// Whether its name alone leads to it.
    pub(crate) is_default: bool,
    pub(crate) is_view: bool,
    pub(crate) comment: String,
    pub(crate) columns: Vec<Column>,
    /// An index on an expression, or on some of the rows, may depend on any column.
    pub(crate) has_computed_index: bool,
    pub(crate) rowid: RowId,
}

/// What SQLite's `rowid` is in a table.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum RowId {
    #[default]
    None,
    /// Another name for the primary key.
    Key,
    Implicit,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Its type, as the engine writes it.
    pub(crate) kind: String,
    /// The values of a type that is a named list of them.
    pub(crate) labels: String,
    pub(crate) comment: String,
    /// Whether it is a part of the primary key.
    pub(crate) is_key: bool,
    pub(crate) is_indexed: bool,
    pub(crate) references: Option<Reference>,
}

/// What a foreign key leads to.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Reference {
    pub(crate) schema: String,
    pub(crate) table: String,
    pub(crate) column: String,
}

/// The types whose values can be sorted and compared without fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Number,
    Text,
    Date,
    Other,
}

impl Table {
    /// Its name, after its schema if it needs one.
    pub(crate) fn label(&self) -> String {
        match self.is_default {
            true => self.name.clone(),
            false => format!("{}.{}", self.schema, self.name),
        }
    }
}

impl Column {
    pub(crate) fn class(&self) -> Class {
        match self.kind.split(['(', ' ']).next().unwrap_or_default() {
            _ if self.kind.ends_with("[]") => Class::Other,
            "bigint" | "decimal" | "double" | "float" | "int" | "integer" | "mediumint"
            | "numeric" | "real" | "smallint" | "tinyint" => Class::Number,
            "char" | "citext" | "longtext" | "mediumtext" | "text" | "tinytext" | "uuid"
            | "varchar" => Class::Text,
            "date" | "datetime" | "timestamp" | "timestamptz" => Class::Date,
            _ => Class::Other,
        }
    }

    /// Whether the engine can tell two of its values apart, and put them in order.
    pub(crate) fn is_sortable(&self) -> bool {
        let kind = self.kind.split(['(', ' ']).next().unwrap_or_default();
        self.class() != Class::Other
            || !self.labels.is_empty()
            || matches!(kind, "boolean" | "bytea" | "enum" | "interval" | "jsonb" | "time")
    }
}
