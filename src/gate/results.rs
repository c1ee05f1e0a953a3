//! The cached results, and the runs under way that will give more.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock, Weak},
    time::{Duration, Instant},
};

use moka::policy::EvictionPolicy;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::digest::Digest;
use crate::{
    catalog::Catalog,
    cluster::Versions,
    config::Settings,
    model::Error,
    shares::{Held, Share},
};

/// What the cache spends on an entry beside its result.
const OVERHEAD: usize = 1024;

/// How often a call that waits for another's run looks whether that is held up.
const GLANCE: Duration = Duration::from_millis(20);

pub(super) struct Cache {
    bytes: u32,
    entries: u32,
    results: OnceLock<moka::sync::Cache<Digest, Arc<Kept>>>,
    /// The runs under way, which identical calls wait for.
    flights: Mutex<HashMap<Digest, Weak<Flight>>>,
}

/// The map lets go of an evicted entry only some time later, so it is emptied at once.
struct Kept {
    bytes: usize,
    contents: Mutex<Option<(Arc<Run>, Held)>>,
}

/// What came of running a tool once.
pub(super) struct Run {
    pub(super) result: Result<Box<dyn Any + Send + Sync>, Error>,
    pub(super) basis: Basis,
    pub(super) versions: Versions,
    pub(super) began: Instant,
}

#[derive(Default)]
pub(super) struct Flight {
    pub(super) run: OnceCell<Arc<Run>>,
    /// Whose call is doing the run.
    pub(super) leader: Mutex<Option<Share>>,
}

impl Run {
    pub(super) fn stands_at(&self, now: &Versions, catalog: &Catalog) -> bool {
        // The nameless source is never written, and so changes only when the whole cache is void.
        let mut sources = self.basis.sources.iter().map(String::as_str).chain([""]);
        sources.all(|source| self.versions.of(source) == now.of(source))
            && self.basis.tools.iter().all(|(name, id)| catalog.tool(name).map(|it| it.id) == *id)
    }
}

/// What a cached result rests on, through inner calls too.
#[derive(Clone, Default)]
pub(super) struct Basis {
    pub(super) sources: BTreeSet<String>,
    /// The id of each tool that it called, or none where there was no such tool.
    pub(super) tools: BTreeMap<String, Option<u64>>,
}

impl Cache {
    /// `earlier` serves on if its size is the same. At most half the server's memory is the cache's.
    pub(super) fn new(settings: &Settings, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        let most = u32::try_from(settings.limits.memory_bytes.get() / 2).unwrap_or(u32::MAX);
        let (bytes, entries) =
            (settings.cache.bytes.get().min(most), settings.cache.entries.max(1));
        let same = earlier.filter(|earlier| (earlier.bytes, earlier.entries) == (bytes, entries));
        let (results, flights) = Default::default();
        same.cloned().unwrap_or_else(|| Arc::new(Self { bytes, entries, results, flights }))
    }

    fn results(&self) -> &moka::sync::Cache<Digest, Arc<Kept>> {
        self.results.get_or_init(|| {
            // One weight bounds both: no result weighs less than its share of the entries.
            let least = (self.bytes / self.entries).max(1);
            let weigh = move |_: &Digest, kept: &Arc<Kept>| {
                u32::try_from(kept.bytes).unwrap_or(u32::MAX).max(least)
            };
            (moka::sync::Cache::builder().eviction_policy(EvictionPolicy::lru()))
                .max_capacity(u64::from(least) * u64::from(self.entries.min(self.bytes)))
                .weigher(weigh)
                .eviction_listener(|_, kept, _| drop(kept.contents.lock().take()))
                .build()
        })
    }

    pub(super) fn get(&self, digest: &Digest) -> Option<Arc<Run>> {
        self.results().get(digest)?.contents.lock().as_ref().map(|(run, _)| Arc::clone(run))
    }

    /// Keeps a result, which has a `weight` where an error has none, if the server has room.
    pub(super) fn keep(
        &self,
        digest: Digest,
        run: Run,
        weight: Option<usize>,
        share: &Share,
    ) -> Arc<Run> {
        let run = Arc::new(run);
        if let Some(Ok(held)) = weight.map(|weight| share.server().hold(weight + OVERHEAD)) {
            let kept =
                Kept { bytes: held.amount(), contents: Mutex::new(Some((Arc::clone(&run), held))) };
            self.results().insert(digest, Arc::new(kept));
            self.results().run_pending_tasks();
        }
        run
    }

    /// A seat on the flight that is under way, or on a new one that later calls join.
    pub(super) fn join<'a>(&'a self, digest: &'a Digest, is_alone: bool) -> Seat<'a> {
        let mut flights = self.flights.lock();
        let under_way = flights.get(digest).and_then(Weak::upgrade);
        let flight = under_way.filter(|it| !is_alone && !it.run.initialized()).unwrap_or_default();
        flights.insert(*digest, Arc::downgrade(&flight));
        Seat { cache: self, digest, flight }
    }
}

impl Flight {
    /// Ends if the run is another caller's, and that caller waits in a queue: nobody should have
    /// to wait for somebody else's turn.
    pub(super) async fn held_up_by_another(&self, own: &Share) {
        loop {
            tokio::time::sleep(GLANCE).await;
            match &*self.leader.lock() {
                Some(leader) if leader.id() == own.id() => break,
                Some(leader) if leader.is_waiting() => return,
                _ => {}
            }
        }
        std::future::pending().await
    }
}

/// A place on a flight. The last to leave takes the flight off the board.
pub(super) struct Seat<'a> {
    cache: &'a Cache,
    digest: &'a Digest,
    pub(super) flight: Arc<Flight>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut flights = self.cache.flights.lock();
        drop(std::mem::take(&mut self.flight));
        if flights.get(self.digest).is_some_and(|flight| flight.strong_count() == 0) {
            flights.remove(self.digest);
        }
    }
}
