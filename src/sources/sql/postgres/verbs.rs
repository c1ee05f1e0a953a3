//! The statements that a tool may not run, known by their first word.

use crate::sources::sql::statement::{Statement, StatementError};

/// Statements that would leave the transaction, change the session, or need another protocol.
const SESSION_VERBS: &[&str] = &[
    "abort",
    "begin",
    "commit",
    "copy",
    "deallocate",
    "declare",
    "discard",
    "end",
    "execute",
    "listen",
    "load",
    "prepare",
    "release",
    "reset",
    "rollback",
    "savepoint",
    "set",
    "start",
    "vacuum",
];

/// The database refuses these and any other write in a read-only transaction. Naming them here
/// only brings the error forward from the first call to the start.
const WRITING_VERBS: &[&str] =
    &["alter", "create", "delete", "drop", "insert", "merge", "truncate", "update"];

/// Refuses what can be refused without asking the database.
pub(super) fn admit(statement: &Statement, writes: bool) -> Result<(), StatementError> {
    let among = |verbs: &[&str]| verbs.iter().any(|verb| statement.begins_with(verb));
    if among(SESSION_VERBS) {
        Err(StatementError::new(
            "A tool cannot use COPY or VACUUM, control its transaction, or change its session.",
            "Write one statement that reads or changes rows.",
        ))
    } else if !writes && among(WRITING_VERBS) {
        Err(StatementError::read_only())
    } else {
        Ok(())
    }
}
