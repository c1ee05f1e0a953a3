//! The stage that keeps the results of tools that set `cache`.
//!
//! A result remembers the version that each of its sources had before the tool began to run, and
//! is good only while those stand. So a write also outdates a read that was in flight during it.

use std::{
    pin::Pin,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    call::CallContext,
    digest::{Digest, digest},
    operation::Operation,
    results::Run,
};
use crate::model::{Caching, Error, ErrorKind, Host, Object};

pub(super) struct Key {
    digest: Digest,
    ttl: Duration,
}

/// Everything that the result can depend on, other than its [`Basis`]. `None` if it is not cached.
pub(super) async fn key(
    call: &CallContext,
    operation: &impl Operation,
    arguments: Object,
) -> (Option<Key>, Object) {
    let (settings, policy) = (&call.request.snapshot.settings().cache, operation.policy());
    let ttl = match policy.cache {
        Caching::Off => Duration::ZERO,
        Caching::Usual => settings.ttl.0,
        Caching::For(ttl) => ttl,
    };
    let Some(id) = operation.id().filter(|_| settings.entries > 0 && !ttl.is_zero()) else {
        return (None, arguments);
    };
    let (caller, caps) = (call.caller(), call.caps());
    let identity = (!policy.shared).then(|| {
        let claims = match &policy.claims {
            Some(names) => names.iter().map(|name| json!(caller.claim(name))).collect(),
            None => json!(caller.claims()),
        };
        json!([caller.key(), caller.scopes(), claims])
    });
    let subject = json!([id, caps.rows, caps.result_bytes, identity]);
    let (digest, arguments) = Box::pin(digest(subject, arguments)).await;
    (Some(Key { digest, ttl }), arguments)
}

/// The result under `key`, or else that of `run`; and whether it came without running.
pub(super) async fn through<O: Operation>(
    call: &CallContext,
    key: Option<Key>,
    run: Pin<&mut impl Future<Output = Result<O::Output, Error>>>,
) -> Result<(O::Output, bool), Error> {
    match key {
        Some(key) => Box::pin(find_or_run::<O>(call, key, run)).await,
        None => Ok((run.await?, false)),
    }
}

async fn find_or_run<O: Operation>(
    call: &CallContext,
    key: Key,
    mut run: Pin<&mut impl Future<Output = Result<O::Output, Error>>>,
) -> Result<(O::Output, bool), Error> {
    let (cache, share) = (&call.request.snapshot.cache, &call.request.ticket.share);
    let mut is_alone = false;
    loop {
        let Some(versions) = call.gate.cluster.versions().await else {
            return Ok((run.await?, false));
        };
        let mut ran = false;
        let seat = cache.join(&key.digest, is_alone);
        let lead = async || {
            *seat.flight.leader.lock() = Some(share.clone());
            let kept = cache.get(&key.digest);
            let is_good = |it: &Arc<Run>| {
                it.began.elapsed() < key.ttl && it.stands_at(&versions, call.catalog())
            };
            if let Some(kept) = kept.filter(is_good) {
                return kept;
            }
            ran = true;
            let (began, result) = (Instant::now(), run.as_mut().await);
            let weight = result.as_ref().ok().map(O::weight);
            let basis = call.bases.last().map(|basis| basis.lock().clone()).unwrap_or_default();
            let result = result.map(|output| Box::new(output) as _);
            cache.keep(
                key.digest,
                Run { result, basis, versions: versions.clone(), began },
                weight,
                share,
            )
        };
        let found = tokio::select! {
            biased;
            found = seat.flight.run.get_or_init(lead) => found,
            () = seat.flight.held_up_by_another(share) => {
                is_alone = true;
                continue;
            }
        };
        // Another's run may have begun before a write that this call must see, or have been
        // refused for what its own caller holds.
        let was_refused =
            found.result.as_ref().is_err_and(|it| it.kind() == ErrorKind::RateLimited);
        if ran || (!was_refused && found.stands_at(&versions, call.catalog())) {
            call.add_to_bases(|basis| {
                basis.sources.extend(found.basis.sources.iter().cloned());
                basis.tools.extend(found.basis.tools.clone());
            });
            let output = found.result.as_ref().map_err(Error::clone)?.downcast_ref::<O::Output>();
            return Ok((
                output.cloned().ok_or_else(|| Error::internal("a result of another kind"))?,
                !ran,
            ));
        }
    }
}
