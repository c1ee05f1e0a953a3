//! Keeps a flood of quick requests from filling the threads that answer everyone.
//!
//! The runtime serves whatever is ready in the order that it came, so a newcomer would wait behind
//! all of a flood. Instead, a caller's requests begin a few at a time.

use std::{
    cell::Cell,
    pin::pin,
    sync::LazyLock,
    time::{Duration, Instant},
};

use tokio::sync::Semaphore;

use super::{Kind, Share, compute::CORES};

/// A request that is still going after this long waits for something, and makes way for the next.
const HEAD_START: Duration = Duration::from_millis(1);

/// Enough to keep every core busy.
static AT_ONCE: LazyLock<usize> = LazyLock::new(|| 2 * *CORES);

impl Share {
    /// Does the `work` of one of this caller's requests, when it is its turn to begin.
    pub(crate) async fn pace<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if self.held(Kind::Requests) > *AT_ONCE {
            let _turn = self.turns().get_or_init(|| Semaphore::new(*AT_ONCE)).acquire().await;
            if is_time_to_listen() {
                tokio::task::yield_now().await;
            }
            if let Ok(result) = tokio::time::timeout(HEAD_START, &mut work).await {
                return result;
            }
        }
        work.await
    }
}

/// A thread that always has a task ready looks at its sockets only after some sixty of them, which
/// is milliseconds. Yielding has it look now.
fn is_time_to_listen() -> bool {
    const INTERVAL: Duration = Duration::from_micros(200);
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    let now = Instant::now();
    let is_time = now - LAST.get() > INTERVAL;
    if is_time {
        LAST.set(now);
    }
    is_time
}
