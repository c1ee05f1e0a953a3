//! The statements that a tool may run, known by their first word.

use crate::sources::sql::statement::{Statement, StatementError};

const READING: &[&str] =
    &["call", "desc", "describe", "explain", "select", "show", "table", "values", "with"];

const WRITING: &[&str] = &["delete", "insert", "replace", "update"];

/// Any other statement changes the session, or commits the transaction that it is in.
pub(super) fn admit(statement: &Statement, writes: bool) -> Result<(), StatementError> {
    let among = |verbs: &[&str]| verbs.iter().any(|verb| statement.begins_with(verb));
    match (among(READING), among(WRITING)) {
        (false, false) => Err(StatementError::new(
            "On MySQL, a tool cannot change a table's definition, control its transaction, or \
             change its session.",
            "Write one statement that reads or changes rows.",
        )),
        (_, true) if !writes => Err(StatementError::read_only()),
        _ => Ok(()),
    }
}
