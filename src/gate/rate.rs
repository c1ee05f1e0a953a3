//! The stage that holds each caller to a tool's own `rate`.

use super::call::CallContext;
use crate::model::{Error, Policy};

pub(super) async fn admit(call: &CallContext, name: &str, policy: &Policy) -> Result<(), Error> {
    let Some(rate) = policy.rate else { return Ok(()) };
    let key = format!("tool:{name}:{}", call.request.account());
    let admitted = Box::pin(call.gate.cluster.admit(&key, rate)).await;
    admitted
        .map_err(|wait| Error::rate_limited(&format!("You have called {name} too often."), wait))
}
