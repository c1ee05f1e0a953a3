//! A transaction on the one connection that writes.

use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::ErrorCode;

use super::{
    connection::Connection,
    error::Failure,
    pool::{Lease, Pool},
    work::{StopOnDrop, retrying},
};
use crate::{
    model::Error,
    shares::{Queue, Share, Slot},
    sources::sql::{
        database::{Query, Transaction, undone},
        rows::Rows,
    },
};

/// The most that a row of a write's result may take. A file has only one writer.
const ROW_BYTES: i32 = 256 << 20;

/// SQLite has one writer at a time, and this queue is fairer than its retries.
pub(super) struct Writers {
    pub(super) queue: Queue,
    /// Each transaction that runs or waits holds a clone, which counts them.
    places: Arc<()>,
}

impl Default for Writers {
    fn default() -> Self {
        Self { queue: Queue::new(1), places: Arc::default() }
    }
}

pub(super) struct SqliteTransaction {
    /// Absent while a thread has them, and after a failure.
    writer: Option<(Lease, Slot)>,
    place: Arc<()>,
    _stop: StopOnDrop,
}

impl SqliteTransaction {
    pub(super) async fn begin(pool: &Arc<Pool>, writers: &Writers) -> Result<Self, Failure> {
        let place = Arc::clone(&writers.places);
        let slot = writers.queue.enter(&Share::current()).await;
        let stop = StopOnDrop::default();
        let (pool, stopped) = (Arc::clone(pool), Arc::clone(&stop.0));
        let begin = move |_: &mut Slot| {
            let mut lease = pool.lease(true, &stopped)?;
            // The file may be a new one, which has no log yet.
            match lease.with(Connection::ask_for_log) {
                Err(failure) if failure.is_passing() => return Err(failure),
                Err(cause) => {
                    let file = pool.file.path().display();
                    tracing::warn!(%file, ?cause, "slow readers will hold up writes");
                }
                Ok(()) => {}
            }
            lease.with(|connection| connection.begin())?;
            Ok(lease)
        };
        let writer = retrying(slot, Failure::is_passing, begin).await?;
        Ok(Self { writer: Some(writer), place, _stop: stop })
    }

    /// Runs statements of doorkeep's own.
    pub(super) async fn execute(&mut self, script: &'static str) -> Result<(), Error> {
        self.step(|_| false, move |lease| lease.with(|it| it.execute(script))).await
    }

    async fn step<T: Send + 'static>(
        &mut self,
        is_passing: fn(&Failure) -> bool,
        work: impl Fn(&mut Lease) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let writer = self.writer.take().ok_or_else(undone)?;
        let (result, writer) = retrying(writer, is_passing, move |it| work(&mut it.0)).await?;
        self.writer = Some(writer);
        Ok(result)
    }
}

#[async_trait]
impl Transaction for SqliteTransaction {
    async fn run(&mut self, query: Query) -> Result<Rows, Error> {
        let share = Share::current();
        let write = move |lease: &mut Lease| lease.with(|it| it.write(&query, ROW_BYTES, &share));
        self.step(|_| false, write).await
    }

    async fn commit(mut self: Box<Self>) -> Result<(), Error> {
        // Beside the count of `Writers` itself, and this transaction's.
        let is_next = Arc::strong_count(&self.place) > 2;
        // With no log, a commit waits for readers, and leaves the transaction open meanwhile.
        self.step(
            |failure| failure.is(ErrorCode::DatabaseBusy),
            move |lease| lease.commit(is_next),
        )
        .await?;
        // There is nothing left to undo, so this does not block.
        self.writer = None;
        Ok(())
    }
}

impl Drop for SqliteTransaction {
    fn drop(&mut self) {
        if let (Some(writer), Ok(runtime)) =
            (self.writer.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn_blocking(move || drop(writer));
        }
    }
}
