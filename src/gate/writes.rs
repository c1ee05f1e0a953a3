//! The stage that outdates the cached results of a tool's sources, however its write ends.

use std::{sync::Arc, time::Duration};

use super::call::CallContext;
use crate::{cluster::Cluster, model::Policy};

/// How long after it was dropped a write may still be committed.
const LINGER: Duration = Duration::from_secs(2);

/// A call that may be writing. Holds nothing for a read-only tool.
pub(super) struct Writing(Option<(Arc<Cluster>, Vec<String>)>);

impl Writing {
    pub(super) fn begin(call: &CallContext, policy: &Policy) -> Self {
        if policy.writes && !policy.asks_first {
            call.request.conversation.will_write();
        }
        Self(policy.writes.then(|| (Arc::clone(&call.gate.cluster), policy.sources.clone())))
    }

    /// Comes before the reply, so that no read that follows it is stale.
    pub(super) async fn end(mut self) {
        if let Some((cluster, sources)) = &self.0 {
            Box::pin(outdate(cluster, sources)).await;
        }
        self.0 = None;
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        if let (Some((cluster, sources)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                outdate(&cluster, &sources).await;
                tokio::time::sleep(LINGER).await;
                outdate(&cluster, &sources).await;
            });
        }
    }
}

async fn outdate(cluster: &Cluster, sources: &[String]) {
    for source in sources {
        cluster.bump(source).await;
    }
}
