//! Records of sessions, from which any replica can take one up.

use std::time::Duration;

use super::{Cluster, replicas::Shared};

impl Cluster {
    /// Keeps `record` until the session has been unused for `idle`. An ended one stays ended.
    pub(crate) async fn save_session(&self, id: &str, record: &str, idle: Duration) {
        if let Some(replicas) = &self.replicas {
            replicas.save_session(id, Some(record), idle).await;
        }
    }

    /// Looks a session up, which counts as using it.
    pub(crate) async fn load_session(&self, id: &str, idle: Duration) -> Shared {
        let Some(replicas) = &self.replicas else { return Shared::Unavailable };
        replicas.load_session(id, idle).await
    }

    /// Ends a session on every replica.
    pub(crate) async fn end_session(&self, id: &str, idle: Duration) {
        if let Some(replicas) = &self.replicas {
            replicas.save_session(id, None, idle).await;
        }
    }
}
