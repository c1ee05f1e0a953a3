//! The results of tools that set `cache`.
//!
//! A result remembers the version that each of its sources had before the tool began to run, and
//! is good only while those stand. So a write also outdates a read that was in flight during it.

use std::{
    collections::HashMap,
    pin::Pin,
    sync::{Arc, LazyLock, Weak},
    time::{Duration, Instant},
};

use aws_lc_rs::digest::{SHA256, digest};
use moka::policy::EvictionPolicy;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

use super::frame::Frame;
use crate::{
    catalog::ToolEntry,
    cluster::Versions,
    config::settings::CacheSettings,
    model::{Caching, Error, Object, Output},
};

type Digest = Box<[u8]>;
type Results = moka::sync::Cache<Digest, Arc<Run>>;
type Flight = OnceCell<Arc<Run>>;

pub(super) struct Cache {
    results: LazyLock<Results, Box<dyn FnOnce() -> Results + Send>>,
    /// The runs under way, which identical calls wait for.
    flights: Mutex<HashMap<Digest, Weak<Flight>>>,
    ttl: Duration,
    on: bool,
}

pub(super) struct Key {
    digest: Digest,
    ttl: Duration,
}

/// What came of running a tool once.
struct Run {
    result: Result<Output, Error>,
    sources: Vec<String>,
    versions: Versions,
    began: Instant,
}

impl Run {
    fn stands_at(&self, now: &Versions) -> bool {
        // The nameless source is never written, and so changes only when the whole cache is void.
        let mut sources = self.sources.iter().map(String::as_str).chain([""]);
        sources.all(|source| self.versions.of(source) == now.of(source))
    }
}

impl Cache {
    pub(super) fn new(settings: &CacheSettings) -> Self {
        let (bytes, entries) = (settings.bytes.get(), settings.entries.max(1));
        // One weight bounds both: no result weighs less than its share of the entries.
        let weigh = move |_: &Digest, run: &Arc<Run>| {
            let size = run.result.as_ref().map_or(0, |output| 2 * output.size());
            u32::try_from(size).unwrap_or(u32::MAX).max(bytes / entries)
        };
        let capacity = u64::from((bytes / entries).max(1)) * u64::from(entries.min(bytes));
        let build = move || {
            let builder = Results::builder().eviction_policy(EvictionPolicy::lru());
            builder.max_capacity(capacity).weigher(weigh).build()
        };
        Self {
            results: LazyLock::new(Box::new(build)),
            flights: Mutex::default(),
            ttl: settings.ttl.0,
            on: settings.entries > 0,
        }
    }

    /// Everything that the result can depend on, other than its sources. `None` if it is not cached.
    pub(super) fn key(&self, frame: &Frame, entry: &ToolEntry, arguments: &Object) -> Option<Key> {
        let ttl = match entry.spec.policy.cache {
            Caching::Off => return None,
            Caching::Usual => self.ttl,
            Caching::For(ttl) => ttl,
        };
        let caller = &frame.visit.visitor.caller;
        let identity = (!entry.spec.policy.shared).then(|| {
            let claims = match &entry.spec.policy.claims {
                Some(names) => names.iter().map(|name| json!(caller.claim(name))).collect(),
                None => json!(caller.claims()),
            };
            json!([caller.key(), caller.scopes(), claims])
        });
        let mut parts = json!([frame.catalog.version, entry.name, arguments, identity]);
        parts.sort_all_objects();
        let digest = digest(&SHA256, parts.to_string().as_bytes()).as_ref().into();
        (self.on && !ttl.is_zero()).then_some(Key { digest, ttl })
    }

    /// The result under `key`, or else that of `run`; and whether it came without running.
    pub(super) async fn through(
        &self,
        key: Option<Key>,
        frame: &Frame,
        run: Pin<&mut impl Future<Output = Result<Output, Error>>>,
    ) -> Result<(Output, bool), Error> {
        match key {
            Some(key) => Box::pin(self.find_or_run(key, frame, run)).await,
            None => Ok((run.await?, false)),
        }
    }

    async fn find_or_run(
        &self,
        key: Key,
        frame: &Frame,
        mut run: Pin<&mut impl Future<Output = Result<Output, Error>>>,
    ) -> Result<(Output, bool), Error> {
        loop {
            let Some(versions) = frame.gate.cluster.versions().await else {
                return Ok((run.await?, false));
            };
            let mut ran = false;
            let flight = self.join(&key.digest);
            let lead = async || {
                let kept = self.results.get(&key.digest);
                match kept.filter(|it| it.began.elapsed() < key.ttl && it.stands_at(&versions)) {
                    Some(kept) => kept,
                    None => {
                        ran = true;
                        let (began, result) = (Instant::now(), run.as_mut().await);
                        let (sources, versions) = (frame.reads(), versions.clone());
                        self.keep(&key.digest, Run { result, sources, versions, began })
                    }
                }
            };
            let found = flight.cell.get_or_init(lead).await;
            // Another's run may have begun before a write that this call must see.
            if ran || found.stands_at(&versions) {
                frame.note_reads(&found.sources);
                return Ok((found.result.clone()?, !ran));
            }
        }
    }

    fn keep(&self, digest: &Digest, run: Run) -> Arc<Run> {
        let run = Arc::new(run);
        if run.result.is_ok() {
            self.results.insert(digest.clone(), Arc::clone(&run));
            self.results.run_pending_tasks();
        }
        run
    }

    fn join<'a>(&'a self, digest: &'a Digest) -> Seat<'a> {
        let mut flights = self.flights.lock();
        let under_way = flights.get(digest).and_then(Weak::upgrade).filter(|it| !it.initialized());
        let cell = under_way.unwrap_or_default();
        flights.insert(digest.clone(), Arc::downgrade(&cell));
        Seat { cache: self, digest, cell }
    }
}

/// A place on a flight. The last to leave takes the flight off the board.
struct Seat<'a> {
    cache: &'a Cache,
    digest: &'a Digest,
    cell: Arc<Flight>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut flights = self.cache.flights.lock();
        drop(std::mem::take(&mut self.cell));
        if flights.get(self.digest).is_some_and(|flight| flight.strong_count() == 0) {
            flights.remove(self.digest);
        }
    }
}
