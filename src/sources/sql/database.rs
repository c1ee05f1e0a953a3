//! What every engine does.

use std::{fmt::Debug, sync::Arc};

use async_trait::async_trait;
use serde_json::Value;

use super::{
    dialect::Dialect,
    rows::{RowCaps, Rows},
    statement::{Statement, StatementError},
};
use crate::model::{Caller, Error};

/// One run of a statement.
#[derive(Debug, Clone)]
pub(crate) struct Query {
    pub(crate) statement: Arc<Statement>,
    /// One for each of the statement's parameters.
    pub(crate) values: Arc<[Value]>,
    pub(crate) caps: RowCaps,
}

/// A pool of connections to one SQL database, behind a fair queue. Dropping a future stops its
/// work in the database.
#[async_trait]
pub(crate) trait Database: Debug + Send + Sync {
    fn dialect(&self) -> Dialect;

    /// The claims that can affect what `statement` gives, or `None` if any can.
    fn claims_read_by(&self, statement: &Statement) -> Option<Vec<String>>;

    /// Whether it is thrown away when doorkeep stops.
    fn is_temporary(&self) -> bool {
        false
    }

    /// Has the database prepare `statement`, and runs nothing.
    async fn check(&self, statement: &Arc<Statement>, writes: bool) -> Result<(), StatementError>;

    /// Readies the database for a tool that writes, so that a slow reader does not hold it up.
    async fn expect_writes(&self) {}

    /// Runs doorkeep's own statements in one transaction, one process at a time.
    async fn migrate(&self, script: &'static str) -> Result<(), Error>;

    /// Runs a query in which the database refuses any change.
    async fn read(&self, query: Query, caller: Option<&Caller>) -> Result<Rows, Error>;

    /// Begins a transaction that may write.
    async fn begin(&self, caller: Option<&Caller>) -> Result<Box<dyn Transaction>, Error>;

    /// Runs one query, whole or not at all.
    async fn run(
        &self,
        query: Query,
        caller: Option<&Caller>,
        writes: bool,
    ) -> Result<Rows, Error> {
        if !writes {
            return self.read(query, caller).await;
        }
        let mut transaction = self.begin(caller).await?;
        let rows = transaction.run(query).await?;
        transaction.commit().await?;
        Ok(rows)
    }
}

/// Holds a connection and its slot. Dropping it undoes all that it did.
#[async_trait]
pub(crate) trait Transaction: Send {
    /// After a failure, or a run that is dropped, the transaction can only be dropped too.
    async fn run(&mut self, query: Query) -> Result<Rows, Error>;

    async fn commit(self: Box<Self>) -> Result<(), Error>;
}

/// The answer of a transaction that is used after it failed.
pub(super) fn undone() -> Error {
    Error::failed("The transaction has failed, and nothing was changed. Begin it again.")
}
