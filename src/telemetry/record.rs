//! One call, however it ended.

use std::time::Duration;

use super::{redact::Arguments, writer::Written};
use crate::model::{Caller, Error, Policy};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Record<'a> {
    /// Absent when the credentials were missing or wrong.
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) door: &'static str,
    pub(crate) action: Action,
    /// The tool's or prompt's name, or the resource's URI.
    pub(crate) name: &'a str,
    /// Absent if there is no such item. Its name is then the caller's invention, and never a label.
    pub(crate) policy: Option<&'a Policy>,
    pub(crate) outcome: Outcome<'a>,
    pub(crate) duration: Duration,
    pub(crate) arguments: Option<&'a Arguments>,
    pub(crate) request_id: Option<&'a str>,
}

/// What was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Action {
    Tool,
    Prompt,
    Resource,
    Completion,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Outcome<'a> {
    Ok,
    Cached,
    /// It stopped at a question, and the client will call again with the answer.
    Asking,
    Cancelled,
    /// The error has the message that the caller read, and the cause that they did not.
    Failed(&'a Error),
}

/// Somewhere that records go.
pub(super) trait Sink: Send + Sync {
    /// Takes a record without blocking. The reply waits for the write that this gives.
    fn record(&self, record: &Record<'_>) -> Option<Written>;

    /// A write that ends after all those before it.
    fn flush(&self) -> Option<Written> {
        None
    }
}

impl Action {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Completion => "completion",
        }
    }
}

impl<'a> Outcome<'a> {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Cached => "cached",
            Self::Asking => "asking",
            Self::Cancelled => "cancelled",
            Self::Failed(error) => error.kind().outcome(),
        }
    }

    pub(super) fn error(self) -> Option<&'a Error> {
        match self {
            Self::Failed(error) => Some(error),
            _ => None,
        }
    }
}
