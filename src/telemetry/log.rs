//! A line in the log for each call that fails.

use std::sync::{Arc, LazyLock, atomic::AtomicU64};

use super::{
    record::{Action, Record, Sink},
    redact::cut,
    writer::Written,
};
use crate::model::ErrorKind;

/// How many lines this process has dropped because the reader of its log had stalled.
pub(crate) static LINES_LOST: LazyLock<Arc<AtomicU64>> = LazyLock::new(Arc::default);

const LONGEST_NAME: usize = 256;
const LONGEST_CAUSE: usize = 4096;

pub(super) struct Log;

impl Sink for Log {
    fn record(&self, record: &Record<'_>) -> Option<Written> {
        // Strangers are left out, or anyone could flood the log.
        let (caller, error) = (record.caller?.id(), record.outcome.error()?);
        let name = record.policy.map(|_| cut(record.name, LONGEST_NAME));
        let is_tool = record.action == Action::Tool;
        let (tool, name) = (name.filter(|_| is_tool), name.filter(|_| !is_tool));
        let action = (!is_tool).then(|| record.action.as_str());
        let (outcome, request_id) = (record.outcome.as_str(), record.request_id);
        let cause = error.cause.as_deref().map(|cause| cut(cause, LONGEST_CAUSE));
        match (error.kind(), cause) {
            (ErrorKind::Internal, _) => {
                tracing::error!(
                    caller,
                    tool,
                    action,
                    name,
                    outcome,
                    request_id,
                    cause,
                    "internal error"
                );
            }
            (_, Some(_)) => {
                tracing::warn!(
                    caller,
                    tool,
                    action,
                    name,
                    outcome,
                    request_id,
                    cause,
                    "a call gave no result"
                );
            }
            _ => tracing::info!(
                caller,
                tool,
                action,
                name,
                outcome,
                request_id,
                "a call gave no result"
            ),
        }
        None
    }
}
