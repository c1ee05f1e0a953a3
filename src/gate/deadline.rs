//! The stage that runs code that is not ours to trust: it is dropped at its deadline, and a panic
//! is an error.

use std::{any::Any, panic::AssertUnwindSafe, pin::pin, time::Duration};

use futures_util::FutureExt;
use tokio::time::Instant;

use super::call::CallContext;
use crate::model::{Error, ErrorKind};

/// The deadline of an outermost call runs from when its request was read.
pub(super) async fn within<T>(
    call: &CallContext,
    name: &str,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let (conversation, mut work) =
        (&call.request.conversation, pin!(AssertUnwindSafe(work).catch_unwind()));
    let timeout = call.caps.timeout;
    let began = if call.depth == 0 { call.request.began } else { Instant::now() };
    let paused_before = conversation.paused();
    let mut left = timeout.saturating_sub(began.elapsed());
    while !left.is_zero() {
        // The floor keeps a deadline that stands still at its last moment from spinning.
        match tokio::time::timeout(left.max(Duration::from_millis(10)), &mut work).await {
            Ok(Ok(result)) => return result,
            Ok(Err(panic)) => {
                return Err(Error::internal(format_args!("{name} panicked: {}", text_of(&*panic))));
            }
            Err(_) => {
                let paused = conversation.paused().saturating_sub(paused_before);
                left = timeout.saturating_sub(began.elapsed().saturating_sub(paused));
            }
        }
    }
    let advice = if conversation.has_written() {
        "A write may have been made, so check before you retry."
    } else {
        "Ask for less, or retry later."
    };
    let timeout = humantime::format_duration(timeout);
    Err(Error::new(ErrorKind::Timeout, format!("{name} timed out after {timeout}. {advice}")))
}

fn text_of(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("it gave no message")
}
