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
    shares::{Share, Slot},
    sources::sql::{
        database::{Query, Transaction, undone},
        rows::Rows,
    },
};

/// The most that a row of a write's result may take. A file has only one writer.
const ROW_BYTES: i32 = 256 << 20;

pub(super) struct SqliteTransaction {
    /// Absent while a thread has them, and after a failure.
    writer: Option<(Lease, Slot)>,
    _stop: StopOnDrop,
}

impl SqliteTransaction {
    /// `slot` is that of the pool's writer.
    pub(super) async fn begin(pool: &Arc<Pool>, slot: Slot) -> Result<Self, Failure> {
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
        Ok(Self { writer: Some(writer), _stop: stop })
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
        // With no log, a commit waits for readers, and leaves the transaction open meanwhile.
        self.step(|failure| failure.is(ErrorCode::DatabaseBusy), Lease::commit).await?;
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
