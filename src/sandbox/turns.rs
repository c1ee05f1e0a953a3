//! Decides whose turn it is to have a worker.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use crate::shares::{Queue, Share, Slot};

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
    pub(super) workers: usize,
    /// Each lasts while a call holds a slot of it, or waits for one.
    queues: Mutex<HashMap<Key, Weak<Queue>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// Each depth has workers of its own. Otherwise the scripts that hold every worker could all
    /// be waiting for one more.
    depth: usize,
    /// Absent for the queue of all scripts.
    script: Option<u64>,
}

/// The right to one worker, until it is dropped.
pub(crate) struct Turn {
    _slots: [Slot; 2],
    _queues: [Arc<Queue>; 2],
}

impl Turns {
    pub(crate) fn new(workers: usize) -> Self {
        Self { workers, queues: Mutex::default() }
    }

    /// The script's queue comes first, so that a flood of one tool waits there.
    pub(crate) async fn wait(&self, script: u64, share: &Share) -> Turn {
        let queues = [self.queue(Some(script), 3, 2), self.queue(None, 4, 3)];
        let slots = [queues[0].enter(share).await, queues[1].enter(share).await];
        Turn { _slots: slots, _queues: queues }
    }

    /// A queue for so many quarters of the workers, of which one caller may hold `for_one`.
    fn queue(&self, script: Option<u64>, quarters: usize, for_one: usize) -> Arc<Queue> {
        let (key, mut queues) = (Key { depth: depth(), script }, self.queues.lock());
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return queue;
        }
        let workers = if key.depth == 0 { self.workers } else { self.workers / 4 };
        let part = |quarters: usize| (workers * quarters / 4).max(1);
        // With two workers, one caller in one script still leaves the other free.
        let slots = part(quarters).max(workers.min(2));
        let queue = Arc::new(Queue::with_share(slots, part(for_one)));
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        queues.insert(key, Arc::downgrade(&queue));
        queue
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::shares::Ledger;

    fn take_all(turns: &Turns, script: u64, share: &Share) -> Vec<Turn> {
        std::iter::from_fn(|| turns.wait(script, share).now_or_never()).collect()
    }

    fn shares() -> [Share; 4] {
        let ledger = Ledger::default();
        ["alice", "bob", "carol", "dan"].map(|name| ledger.share_of(name))
    }

    #[test]
    fn one_caller_leaves_workers_for_others() {
        let (turns, [alice, bob, carol, _]) = (Turns::new(8), shares());
        let held = [1, 2, 3].map(|script| take_all(&turns, script, &alice));
        assert_eq!(held.each_ref().map(Vec::len), [4, 2, 0]);
        let others = [&bob, &carol].map(|share| take_all(&turns, 1, share));
        assert_eq!(others.each_ref().map(Vec::len), [1, 1]);
    }

    #[test]
    fn one_tool_leaves_workers_for_others() {
        let (turns, shares) = (Turns::new(8), shares());
        let held = shares.each_ref().map(|share| take_all(&turns, 1, share));
        assert_eq!(held.each_ref().map(Vec::len), [4, 1, 1, 0]);
        assert_eq!(take_all(&turns, 2, &shares[3]).len(), 1);
    }

    #[test]
    fn a_nested_call_does_not_wait_for_its_own_caller() {
        let (turns, [alice, ..]) = (Turns::new(1), shares());
        let _outer = take_all(&turns, 1, &alice);
        assert!(nested(turns.wait(1, &alice)).now_or_never().is_some());
    }

    #[test]
    fn queues_of_past_scripts_are_forgotten() {
        let (turns, [alice, ..]) = (Turns::new(8), shares());
        for script in 0..20_000 {
            take_all(&turns, script, &alice);
        }
        assert!(turns.queues.lock().len() < 64);
    }
}
