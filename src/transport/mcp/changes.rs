//! Tells a client when what it can see has changed.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use super::{line::Outbox, message::notification};
use crate::{catalog::Catalog, gate::Gate, model::Caller};

/// How many resources one client may subscribe to.
pub(super) const MOST_SUBSCRIPTIONS: usize = 256;

/// The lists that a client can follow.
pub(super) const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

pub(super) struct Changes {
    caller: Arc<Caller>,
    seen: Arc<Catalog>,
    catalogs: watch::Receiver<Arc<Catalog>>,
    updates: broadcast::Receiver<String>,
}

impl Changes {
    /// Every change from now on.
    pub(super) fn new(gate: &Gate, caller: Arc<Caller>) -> Self {
        let mut catalogs = gate.catalogs.subscribe();
        let seen = Arc::clone(&catalogs.borrow_and_update());
        Self { caller, seen, catalogs, updates: gate.updates.subscribe() }
    }

    /// Sends notices, each with `params`, until the client has gone.
    pub(super) async fn tell(
        mut self,
        outbox: &Outbox,
        lists: &[&str],
        subscriptions: impl Fn() -> BTreeSet<String>,
        params: Value,
    ) {
        loop {
            let (changed, updated) = tokio::select! {
                Ok(()) = self.catalogs.changed() => self.compare(subscriptions()),
                update = self.updates.recv() => {
                    let mut uris = subscriptions();
                    // A client that has fallen behind is told of them all.
                    uris.retain(|uri| update.as_ref().map_or(true, |it| it == uri));
                    (Vec::new(), uris)
                }
                () = outbox.closed() => return,
            };
            let changed = (changed.into_iter().filter(|list| lists.contains(list)))
                .map(|list| notification(&format!("{list}/list_changed"), params.clone()));
            let updated = updated.into_iter().map(|uri| {
                let mut params = params.clone();
                params["uri"] = json!(uri);
                notification("resources/updated", params)
            });
            for notice in changed.chain(updated).collect::<Vec<_>>() {
                outbox.send(notice).await.ok();
            }
        }
    }

    /// The lists that differ from those last seen, and those of `uris` that do.
    fn compare(&mut self, mut uris: BTreeSet<String>) -> (Vec<&'static str>, BTreeSet<String>) {
        fn differ<'a, T: 'a>(
            old: impl Iterator<Item = &'a Arc<T>>,
            new: impl Iterator<Item = &'a Arc<T>>,
        ) -> bool {
            !old.map(Arc::as_ptr).eq(new.map(Arc::as_ptr))
        }
        let (caller, new) = (&*self.caller, Arc::clone(&self.catalogs.borrow_and_update()));
        let old = std::mem::replace(&mut self.seen, Arc::clone(&new));
        let differences = [
            differ(old.tools(caller), new.tools(caller)),
            differ(old.prompts(caller), new.prompts(caller)),
            differ(old.resources(caller), new.resources(caller))
                || differ(old.templates(caller), new.templates(caller)),
        ];
        let visible = |catalog: &Catalog, uri: &str| {
            let entry =
                catalog.resource(uri).filter(|(it, _)| caller.may_use(&it.spec.policy.scopes));
            entry.map(|(entry, _)| Arc::as_ptr(entry))
        };
        uris.retain(|uri| visible(&old, uri) != visible(&new, uri));
        let lists = LISTS.into_iter().zip(differences).filter(|(_, differs)| *differs);
        (lists.map(|(list, _)| list).collect(), uris)
    }
}

/// Whether `caller` may hear of `uri`. A resource that does not exist yet may come.
pub(super) fn may_follow(catalog: &Catalog, caller: &Caller, uri: &str) -> bool {
    uri.len() <= 2048
        && catalog.resource(uri).is_none_or(|(it, _)| caller.may_use(&it.spec.policy.scopes))
}
