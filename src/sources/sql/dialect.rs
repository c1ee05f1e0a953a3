//! How one engine's SQL is written.

/// What must be known of an engine's SQL to find a statement's parameters.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// What doorkeep's own statements are chosen by.
    pub(crate) name: &'static str,
    /// Knows the engine's quotes and comments.
    pub(super) lexer: &'static (dyn sqlparser::dialect::Dialect + Sync),
    /// What stands for the value at this position, counted from 1. Where that is the same for
    /// every position, a parameter is bound again each time it is used.
    pub(super) placeholder: fn(usize) -> String,
    /// Whether the engine would want a value for what the lexer took as a placeholder.
    pub(super) is_placeholder: fn(&str) -> bool,
}
