//! A pool of SQLite connections. Each query has a connection and a thread to itself, so a runaway
//! holds up no other.

mod connection;
mod file;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use self::{connection::Connection, file::File};
use super::{Query, Rows, Statement, StatementError};
use crate::{
    config::{Problem, Purpose},
    model::Error,
};

/// Queries that read at once. More wait, within their deadline.
const MOST_READERS: usize = 128;
const IDLE_READERS: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Sqlite(Arc<Pool>);

#[derive(Debug)]
struct Pool {
    readers: Lane,
    /// SQLite has one writer at a time, and this queue is fairer than its retries.
    writer: Lane,
    purpose: Purpose,
    // Last, so that the connections close before a temporary file goes.
    file: File,
}

#[derive(Debug)]
struct Lane {
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Connection>>,
}

impl Lane {
    fn new(width: usize) -> Self {
        Self { turns: Arc::new(Semaphore::new(width)), idle: Mutex::default() }
    }
}

/// Stops a connection's work when the call that wanted it is dropped.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Sqlite {
    /// Opens `file`, or a database that lasts as long as the pool. `init` fills a new one.
    pub(crate) fn open(
        file: Option<&Path>,
        init: Option<&Path>,
        purpose: Purpose,
    ) -> Result<Self, Problem> {
        File::open(file, init, purpose).map(|file| Self::new(file, purpose))
    }

    /// Opens a file of doorkeep's own, which is made if it is not there.
    pub(crate) fn open_own(file: &Path, purpose: Purpose) -> Result<Self, Problem> {
        File::open_own(file, purpose).map(|file| Self::new(file, purpose))
    }

    fn new(file: File, purpose: Purpose) -> Self {
        Self(Arc::new(Pool {
            readers: Lane::new(MOST_READERS),
            writer: Lane::new(1),
            purpose,
            file,
        }))
    }

    pub(super) async fn check(
        &self,
        statement: &Arc<Statement>,
        writes: bool,
    ) -> Result<(), StatementError> {
        let statement = Arc::clone(statement);
        self.with(false, move |connection| connection.check(&statement, writes)).await
    }

    pub(super) async fn expect_writes(&self) {
        if self.0.purpose != Purpose::Check
            && let Err(error) = self.with(true, Connection::use_write_ahead_log).await
        {
            let file = self.0.file.path().display();
            tracing::warn!(%file, cause = error.message, "slow readers will hold up writes");
        }
    }

    pub(super) async fn run(&self, query: Query) -> Result<Rows, Error> {
        Ok(self.with(query.writes, move |connection| connection.run(&query)).await?)
    }

    pub(super) async fn migrate(&self, script: &'static str) -> Result<(), Error> {
        Ok(self.with(true, |connection| connection.migrate(script)).await?)
    }

    async fn with<T: Send + 'static>(
        &self,
        writes: bool,
        work: impl FnOnce(&mut Connection) -> Result<T, StatementError> + Send + 'static,
    ) -> Result<T, StatementError> {
        let stopping = || StatementError::new("The server is stopping.", "Retry shortly.");
        let pool = Arc::clone(&self.0);
        let turns = Arc::clone(&pool.lane(writes).turns);
        let turn = turns.acquire_owned().await.map_err(|_| stopping())?;
        let idle = pool.lane(writes).idle.lock().pop();

        let stop = Arc::new(AtomicBool::new(false));
        let _stop_on_drop = StopOnDrop(Arc::clone(&stop));
        let task = tokio::task::spawn_blocking(move || {
            let mut connection =
                idle.map_or_else(|| Connection::open(pool.file.path(), writes), Ok)?;
            connection.obey(stop)?;
            let result = work(&mut connection);
            let mut idle = pool.lane(writes).idle.lock();
            if idle.len() < IDLE_READERS {
                idle.push(connection);
            }
            drop(turn);
            result
        });
        task.await.map_err(|_| stopping())?
    }
}

impl Pool {
    fn lane(&self, writes: bool) -> &Lane {
        if writes { &self.writer } else { &self.readers }
    }
}
