//! The `explore` key of a tool file. The doc comments here are what an editor shows.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::shorthand::TextOr;

/// Gives two tools, NAME_schema and NAME_query, with which a model writes its own SQL.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExploreSettings {
    /// The only tables and views that exist for callers, or `all`.
    pub(crate) tables: TextOr<IndexMap<String, TableSettings>>,
    /// Patterns for what is left out: TABLE or TABLE.COLUMN, such as "*.*password*".
    #[serde(default)]
    pub(crate) hide: Vec<String>,
    /// Leaves out every column that is named like a password, a token or a key.
    #[serde(default)]
    pub(crate) hide_secrets: bool,
    /// Functions that a query may call, beyond the built-in safe ones.
    #[serde(default)]
    pub(crate) functions: Vec<String>,
}

/// What callers see of one table.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TableSettings {
    /// What the table holds, written for a model.
    pub(crate) description: Option<String>,
    /// The only columns that exist for callers. Without it, all that are not hidden.
    pub(crate) columns: Option<Vec<String>>,
    /// Columns that do not exist for callers.
    pub(crate) hide: Vec<String>,
    /// Columns that callers see only in part.
    pub(crate) mask: IndexMap<String, Mask>,
    /// A SQL condition for the rows that a caller sees, such as `owner = :caller.id`.
    #[serde(rename = "where")]
    pub(crate) rule: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mask {
    /// Keeps the first letter and the domain.
    Email,
    /// Keeps the last four characters.
    Last4,
    /// The same value always gives the same code, so counts and joins still work.
    Hash,
}

impl Mask {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Last4 => "last4",
            Self::Hash => "hash",
        }
    }
}
