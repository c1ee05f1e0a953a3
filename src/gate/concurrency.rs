//! The stage at which callers take turns at a tool's `concurrency`.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::{
    catalog::Catalog,
    model::Policy,
    shares::{Queue, Share, Slot},
};

/// Each tool's queue, by its name and size. It outlasts an edit of the tool, so that calls of the
/// old version count against the new.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<(String, usize), Queue>>);

impl Queues {
    pub(super) fn keep_those_of(&self, catalog: &Catalog) {
        self.0.lock().retain(|(name, size), _| {
            catalog.tool(name).is_some_and(|entry| entry.spec.policy.concurrency == Some(*size))
        });
    }
}

/// Where one call waits for its slot.
#[derive(Clone, Default)]
pub(super) struct Slots {
    own: Option<Queue>,
    /// A call lends its slot to the calls of the same tool inside it, one at a time. They would
    /// otherwise wait for a slot that only their own end can free.
    lent: HashMap<String, Queue>,
}

impl Slots {
    /// Turns the slots of an outer call into those of its call of `name`.
    pub(super) fn descend(&mut self, queues: &Queues, name: &str, policy: &Policy) {
        self.own = policy.concurrency.map(|size| {
            self.lent.insert(name.to_owned(), Queue::new(1)).unwrap_or_else(|| {
                let mut queues = queues.0.lock();
                queues.entry((name.to_owned(), size)).or_insert_with(|| Queue::new(size)).clone()
            })
        });
    }

    pub(super) async fn enter(&self, share: &Share) -> Option<Slot> {
        Some(self.own.as_ref()?.enter(share).await)
    }
}
