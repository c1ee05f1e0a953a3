//! Outdates the cached results of a tool's sources, however its write ends.

use std::{sync::Arc, time::Duration};

use super::frame::Frame;
use crate::{catalog::ToolEntry, cluster::Cluster};

/// How long after it was dropped a write may still be committed.
const LINGER: Duration = Duration::from_secs(2);

/// A call that may be writing. Holds nothing for a read-only tool.
pub(super) struct Writing(Option<(Arc<Cluster>, Arc<ToolEntry>)>);

impl Writing {
    pub(super) fn begin(frame: &Frame, entry: &Arc<ToolEntry>) -> Self {
        if entry.spec.policy.writes && !entry.spec.policy.asks_first {
            frame.visit.will_write();
        }
        Self(entry.spec.policy.writes.then(|| (Arc::clone(&frame.gate.cluster), Arc::clone(entry))))
    }

    /// Comes before the reply, so that no read that follows it is stale.
    pub(super) async fn end(mut self) {
        if let Some((cluster, entry)) = &self.0 {
            Box::pin(outdate(cluster, entry)).await;
        }
        self.0 = None;
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        if let (Some((cluster, entry)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                outdate(&cluster, &entry).await;
                tokio::time::sleep(LINGER).await;
                outdate(&cluster, &entry).await;
            });
        }
    }
}

async fn outdate(cluster: &Cluster, entry: &ToolEntry) {
    for source in &entry.spec.policy.sources {
        cluster.bump(source).await;
    }
}
