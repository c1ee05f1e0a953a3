//! What a store that replicas share must do.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;

/// How many approvals may wait for an answer. More are refused, and none is evicted.
pub(super) const MOST_APPROVALS: usize = 100_000;

/// While the store is down, each method gives `None` or `false`, or does nothing.
#[async_trait]
pub(super) trait Replicas: Send + Sync {
    fn is_up(&self) -> bool;

    /// Counts one request against `key`. Gives the count so far, and what is left of the window.
    async fn count(&self, key: &str, window: Duration) -> Option<(u64, Duration)>;

    /// The epoch, which is new after an outage, and how often each source has been written to.
    async fn versions(&self) -> Option<(u64, HashMap<String, u64>)>;

    async fn bump(&self, source: &str);

    async fn signing_secret(&self) -> Option<Vec<u8>>;

    async fn issue(&self, nonce: &str, ttl: Duration) -> bool;

    async fn spend(&self, nonce: &str) -> bool;

    /// Keeps a session's record, or with `None` the fact that it has ended, which then stands.
    async fn save_session(&self, id: &str, record: Option<&str>, idle: Duration);

    async fn load_session(&self, id: &str, idle: Duration) -> Shared;

    async fn relay(&self, message: &str);
}

/// What the replicas know of a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Shared {
    /// The record that was last saved.
    Found(String),
    /// It was ended, on this replica or another.
    Ended,
    /// Redis has no such record.
    Unknown,
    /// There is no Redis, or it is down.
    Unavailable,
}
