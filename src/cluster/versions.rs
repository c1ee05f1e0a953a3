//! Tells a cached result from a stale one.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwap;

use super::Cluster;

/// How often each source had been written to, at one moment. Take it before the read that it is to
/// vouch for.
#[derive(Debug, Clone)]
pub(crate) struct Versions {
    epoch: u64,
    generations: Arc<HashMap<String, u64>>,
}

impl Versions {
    /// A result from `source` is good for as long as this stays the same.
    pub(crate) fn of(&self, source: &str) -> (u64, u64) {
        (self.epoch, self.generations.get(source).copied().unwrap_or(0))
    }
}

pub(super) type Local = ArcSwap<HashMap<String, u64>>;

impl Cluster {
    /// `None` while Redis is down, when the cache must be bypassed.
    pub(crate) async fn versions(&self) -> Option<Versions> {
        let Some(replicas) = &self.replicas else {
            return Some(Versions { epoch: 0, generations: self.versions.load_full() });
        };
        let (epoch, generations) = replicas.versions().await?;
        Some(Versions { epoch, generations: Arc::new(generations) })
    }

    /// Makes every cached result from `source` stale. If Redis cannot be told, the new epoch that
    /// comes with reconnecting does the same.
    pub(crate) async fn bump(&self, source: &str) {
        if let Some(replicas) = &self.replicas {
            replicas.bump(source).await;
        } else {
            self.versions.rcu(|generations| {
                let mut generations = HashMap::clone(generations);
                *generations.entry(source.to_owned()).or_default() += 1;
                generations
            });
        }
    }
}
