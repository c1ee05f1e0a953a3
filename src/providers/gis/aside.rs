//! Keeps a lookup, which mixes waiting with work of any size, off the threads that answer requests.

use std::{
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

use tokio::sync::Notify;
use tracing::Instrument;

use crate::shares::compute;

#[derive(Default)]
struct Signal(Notify);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Runs each step of `lookup` through [`compute`]. So it holds no thread while it waits, and each
/// time that it yields, another caller has a turn and a call that was dropped ends.
pub(super) async fn aside<T: Send + 'static>(
    lookup: impl Future<Output = T> + Send + 'static,
) -> T {
    let (mut lookup, signal) = (Box::pin(lookup.in_current_span()), Arc::<Signal>::default());
    loop {
        let waker = Waker::from(Arc::clone(&signal));
        let step = move || (lookup.as_mut().poll(&mut Context::from_waker(&waker)), lookup);
        match compute(usize::MAX, step).await {
            (Poll::Ready(result), _) => return result,
            (Poll::Pending, rest) => lookup = rest,
        }
        signal.0.notified().await;
    }
}
