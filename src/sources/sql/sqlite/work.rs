//! Gives SQLite's blocking work a thread, for no longer than its call wants it.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use super::error::Failure;
use crate::{
    shares::{Queue, Share},
    sources::sql::statement::StatementError,
};

/// All sources together leave half of the runtime's blocking threads for other work.
static THREADS: LazyLock<Queue> = LazyLock::new(|| Queue::with_share(256, 128));

/// How long to wait for another process's lock, if the call lasts that long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Stops a connection's work when the call that wanted it is dropped.
#[derive(Default)]
pub(super) struct StopOnDrop(pub(super) Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `attempt` on a thread, and again after each failure that will pass. The `state`, with any
/// slots in it, is kept until the thread is done with it, and is dropped there after a failure.
pub(super) async fn retrying<S, T>(
    mut state: S,
    is_passing: fn(&Failure) -> bool,
    attempt: impl Fn(&mut S) -> Result<T, Failure> + Clone + Send + 'static,
) -> Result<(T, S), Failure>
where
    S: Send + 'static,
    T: Send + 'static,
{
    let (share, start, mut pause) = (Share::current(), Instant::now(), Duration::from_millis(1));
    loop {
        let (thread, attempt) = (THREADS.enter(&share).await, attempt.clone());
        let task = tokio::task::spawn_blocking(move || {
            let _thread = thread;
            match attempt(&mut state) {
                Ok(result) => Ok((Some(result), state)),
                Err(it) if is_passing(&it) && start.elapsed() < LOCK_TIMEOUT => Ok((None, state)),
                Err(failure) => Err(failure),
            }
        });
        let stopping = |_| StatementError::new("The server is stopping.", "Retry shortly.");
        match task.await.map_err(stopping)?? {
            (Some(result), state) => return Ok((result, state)),
            (None, kept) => state = kept,
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
