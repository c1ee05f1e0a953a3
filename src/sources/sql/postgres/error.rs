//! Puts PostgreSQL's failures into words for whoever will read them.

use tokio_postgres::error::{DbError, ErrorPosition, Severity, SqlState};

use crate::{
    model::Error,
    sources::sql::{
        outage,
        statement::{Statement, StatementError},
    },
};

pub(super) enum Failure {
    /// The database refused the statement, and nothing was changed.
    Database(Box<DbError>),
    /// We refused a value or a column, and nothing was changed.
    Ours(StatementError),
    /// The caller's share of memory is used up, and nothing was changed.
    Memory(Error),
    /// There is no connection, or it broke. The cause may name hosts and users.
    Unreachable(String),
    /// The connection broke after COMMIT was sent.
    InDoubt(String),
}

impl Failure {
    pub(super) fn at_commit(error: tokio_postgres::Error) -> Self {
        match error.into() {
            Self::Unreachable(cause) => Self::InDoubt(cause),
            failure => failure,
        }
    }

    /// Whether a table may have changed under a prepared statement.
    pub(super) fn is_stale_statement(&self) -> bool {
        matches!(self, Self::Database(error) if *error.code() == SqlState::FEATURE_NOT_SUPPORTED)
    }

    /// For the person who is starting the server, and may be told everything.
    pub(super) fn for_operator(
        self,
        source: &str,
        statement: Option<&Statement>,
    ) -> StatementError {
        match self {
            Self::Database(error) => refusal(&error, statement),
            Self::Ours(error) => error,
            Self::Memory(error) => StatementError::new(error.message(), ""),
            Self::Unreachable(cause) | Self::InDoubt(cause) => StatementError::new(
                format!("The database {source:?} cannot be reached: {cause}."),
                "Check its URL, and that PostgreSQL is running.",
            ),
        }
    }

    pub(super) fn for_caller(self, source: &str, statement: Option<&Statement>) -> Error {
        match self {
            Self::Unreachable(cause) => outage::unreachable(source, &cause),
            Self::InDoubt(cause) => outage::in_doubt(source, &cause),
            Self::Memory(error) => error,
            refused => refused.for_operator(source, statement).into(),
        }
    }
}

/// Leaves out DETAIL, which can quote rows that the caller may not see.
fn refusal(error: &DbError, statement: Option<&Statement>) -> StatementError {
    let (code, mut message) = (error.code(), error.message().to_owned());
    let help = match &code.code()[..code.code().len().min(2)] {
        _ if *code == SqlState::READ_ONLY_SQL_TRANSACTION => {
            "Only a tool with `writes: true` can write, and not to a standby."
        }
        _ if [SqlState::INDETERMINATE_DATATYPE, SqlState::AMBIGUOUS_PARAMETER].contains(code) => {
            if let (Some((start, number)), Some(statement)) = (message.rsplit_once('$'), statement)
                && let Some(parameter) = statement.numbered(number)
            {
                message = format!("{start}{parameter}");
            }
            "Give it a type where it first stands, as in :name::text."
        }
        _ if *code == SqlState::INSUFFICIENT_PRIVILEGE => "Nothing was changed.",
        "22" | "23" | "P0" => "Nothing was changed. Retry with other values.",
        "40" | "53" | "55" | "57" => "Nothing was changed. Retry shortly.",
        "42" => "Correct the statement.",
        _ => "Check the statement and its values.",
    };
    let refusal = StatementError::new(format!("PostgreSQL refused this: {message}."), help);
    match (error.position(), statement) {
        // Counted in characters, from 1.
        (Some(ErrorPosition::Original(position)), Some(statement)) => {
            let before = statement.sql.chars().take((*position as usize).saturating_sub(1));
            refusal.at(statement.written_offset(before.map(char::len_utf8).sum()))
        }
        _ => refusal,
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            // Anything graver ends the connection.
            Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => {
                Self::Database(Box::new(refusal.clone()))
            }
            _ => Self::Unreachable(outage::root_cause(&error)),
        }
    }
}

impl From<StatementError> for Failure {
    fn from(error: StatementError) -> Self {
        Self::Ours(error)
    }
}
