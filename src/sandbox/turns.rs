//! Decides whose turn it is to have a worker.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

tokio::task_local! {
    /// How many scripts are waiting for this task's `ctx.call`.
    static DEPTH: usize;
}

fn depth() -> usize {
    DEPTH.try_with(|depth| *depth).unwrap_or(0)
}

/// Runs what a script is waiting for, while that script holds a worker.
pub(crate) async fn nested<T>(work: impl Future<Output = T>) -> T {
    DEPTH.scope(depth() + 1, work).await
}

/// Queues for the workers. No one caller and no one tool can hold them all.
pub(crate) struct Turns {
    workers: usize,
    hasher: RandomState,
    queues: Mutex<HashMap<Queue, Arc<Semaphore>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Queue {
    /// Each depth has workers of its own. Otherwise the scripts that hold every worker could all
    /// be waiting for one more.
    depth: usize,
    script: Option<u64>,
    owner: Option<u64>,
}

/// The right to one worker, until it is dropped.
pub(crate) struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Turns {
    pub(crate) fn new(workers: usize) -> Self {
        Self { workers, hasher: RandomState::new(), queues: Mutex::default() }
    }

    pub(crate) async fn wait(&self, script: u64, owner: &str) -> Turn {
        let mut permits = Vec::with_capacity(4);
        for queue in self.queues(script, owner) {
            permits.extend(queue.acquire_owned().await);
        }
        Turn { _permits: permits }
    }

    /// Narrowest first, so that a flood waits in its own queue and not ahead of other callers.
    fn queues(&self, script: u64, owner: &str) -> [Arc<Semaphore>; 4] {
        let (depth, script, owner) = (depth(), Some(script), Some(self.hasher.hash_one(owner)));
        let workers = if depth == 0 { self.workers } else { self.workers / 4 };
        let mut queues = self.queues.lock();
        if queues.len() >= 1024 && queues.len() + 4 > queues.capacity() {
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
        }
        [(script, owner, 2), (None, owner, 3), (script, None, 3), (None, None, 4)].map(
            |(script, owner, quarters)| {
                let new = || Arc::new(Semaphore::new((workers * quarters / 4).max(1)));
                Arc::clone(queues.entry(Queue { depth, script, owner }).or_insert_with(new))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all(turns: &Turns, script: u64, owner: &str) -> Vec<Turn> {
        std::iter::from_fn(|| turns.wait(script, owner).now_or_never()).collect()
    }

    #[test]
    fn one_caller_leaves_workers_for_others() {
        let turns = Turns::new(8);
        let held = [1, 2, 3].map(|script| take_all(&turns, script, "alice"));
        assert_eq!(held.each_ref().map(Vec::len), [4, 2, 0]);
        assert_eq!(take_all(&turns, 1, "bob").len(), 2);
    }

    #[test]
    fn one_tool_leaves_workers_for_others() {
        let turns = Turns::new(8);
        let held = ["alice", "bob", "carol"].map(|owner| take_all(&turns, 1, owner));
        assert_eq!(held.each_ref().map(Vec::len), [4, 2, 0]);
        assert_eq!(take_all(&turns, 2, "alice").len(), 2);
    }

    #[test]
    fn a_nested_call_does_not_wait_for_its_own_caller() {
        let turns = Turns::new(1);
        let _outer = take_all(&turns, 1, "alice");
        assert!(nested(turns.wait(1, "alice")).now_or_never().is_some());
    }

    #[test]
    fn queues_of_past_callers_are_forgotten() {
        let turns = Turns::new(8);
        for caller in 0..20_000 {
            take_all(&turns, 1, &caller.to_string());
        }
        assert!(turns.queues.lock().len() < 4096);
    }
}
