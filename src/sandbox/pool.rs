//! Keeps workers warm between calls.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, Once, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{process::Worker, turns::Turns, wire::Limits};
use crate::{config::Settings, model::Error, shares::Queue};

/// Quick calls cost less in a few workers, one after another, than each in a worker of its own.
/// So a call begins in one of a few lanes, and leaves that to the next once it proves slow.
const LANES_PER_CORE: usize = 4;
pub(crate) const QUICK: Duration = Duration::from_millis(2);

pub(crate) struct Pool {
    pub(crate) turns: Turns,
    pub(crate) lanes: Queue,
    pub(crate) limits: Limits,
    program: Option<PathBuf>,
    /// The most recently used is last.
    spare: Mutex<VecDeque<(Worker, Instant)>>,
    idle: Duration,
    retiring: Once,
    hasher: RandomState,
}

impl Pool {
    pub(crate) fn new(settings: &Settings, program: Option<PathBuf>) -> Arc<Self> {
        let scripts = &settings.scripts;
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Arc::new(Self {
            lanes: Queue::new(LANES_PER_CORE * cores),
            turns: Turns::new(scripts.workers.get().into()),
            limits: Limits {
                memory_bytes: usize::from(scripts.memory_mb.get()).saturating_mul(1 << 20),
                contexts: scripts.contexts.get().into(),
                // The gate caps a result exactly. This leaves room for JSON's escapes.
                message_bytes: settings.limits.result_bytes.get().saturating_mul(8).max(4 << 20),
            },
            program,
            spare: Mutex::default(),
            idle: scripts.idle.0,
            retiring: Once::new(),
            hasher: RandomState::new(),
        })
    }

    /// This pool if `settings` would give the same one, or else a new one.
    pub(crate) fn reopen(self: &Arc<Self>, settings: &Settings) -> Arc<Self> {
        let new = Self::new(settings, self.program.clone());
        let traits = |pool: &Self| (pool.limits, pool.idle, pool.turns.workers);
        if traits(&new) == traits(self) { Arc::clone(self) } else { new }
    }

    /// A spare worker, if possible one that has run this script for this owner, or else a new one.
    pub(crate) async fn take(self: &Arc<Self>, work: Option<(u64, &str)>) -> Result<Worker, Error> {
        let work = work.map(|work| self.hasher.hash_one(work));
        let mut worker = match self.take_spare(work) {
            Some(worker) => worker,
            None => {
                self.retiring.call_once(|| drop(tokio::spawn(retire(Arc::downgrade(self)))));
                Worker::start(self.program.as_deref(), self.limits).await?
            }
        };
        if let Some(work) = work.filter(|work| !worker.warm.contains(work)) {
            worker.warm.truncate(self.limits.contexts - 1);
            worker.warm.push_front(work);
        }
        Ok(worker)
    }

    fn take_spare(&self, work: Option<u64>) -> Option<Worker> {
        let mut spare = self.spare.lock();
        let is_warm = |(worker, _): &(Worker, _)| work.is_some_and(|it| worker.warm.contains(&it));
        let index = spare.iter().rposition(is_warm).or(spare.len().checked_sub(1))?;
        spare.remove(index).map(|(worker, _)| worker)
    }

    /// Keeps a worker for another call, unless it is in the middle of one.
    pub(crate) fn give_back(&self, worker: Worker) {
        if worker.is_at_rest() {
            self.spare.lock().push_back((worker, Instant::now()));
        }
    }
}

/// Ends the workers that a burst left behind, and keeps one.
async fn retire(pool: Weak<Pool>) {
    while let Some(pool) = pool.upgrade() {
        let idle = pool.idle;
        {
            let mut spare = pool.spare.lock();
            while spare.len() > 1 && spare[0].1.elapsed() >= idle {
                spare.pop_front();
            }
        }
        drop(pool);
        tokio::time::sleep((idle / 4).max(Duration::from_millis(100))).await;
    }
}
