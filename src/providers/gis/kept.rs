//! Something that is slow to learn from a service, and seldom changes.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::Mutex;

use crate::{model::Error, shares::Share};

/// How long a service's fields and street names are believed.
pub(super) const CATALOG_LIFE: Duration = Duration::from_secs(15 * 60);

pub(super) struct Kept<T> {
    life: Duration,
    value: Mutex<Option<(Instant, Arc<T>)>>,
}

impl<T> Kept<T> {
    pub(super) fn new(life: Duration) -> Self {
        Self { life, value: Mutex::new(None) }
    }

    /// The value, from `learn` if it is missing or old. Callers who come meanwhile wait for the
    /// same answer. A failure is not kept, so the next call tries again.
    pub(super) async fn get(
        &self,
        learn: impl Future<Output = Result<T, Error>>,
    ) -> Result<Arc<T>, Error> {
        let mut kept = self.value.lock().await;
        if let Some((since, value)) = &*kept
            && since.elapsed() < self.life
        {
            return Ok(Arc::clone(value));
        }
        // Everyone waits for it, so it must not queue behind this one caller's other calls.
        let value = Arc::new(Share::current().server().scope(learn).await?);
        *kept = Some((Instant::now(), Arc::clone(&value)));
        Ok(value)
    }
}
