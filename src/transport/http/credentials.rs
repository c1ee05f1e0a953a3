//! The layer that turns a request's credentials into a caller.

use std::sync::Arc;

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::Response,
};

use super::{head::Head, rate, refusal::failure, route::Route};
use crate::{
    auth::Refusal,
    model::{Caller, CallerKind, Error},
};

pub(super) async fn identify(head: &Head, route: &Route) -> Result<Arc<Caller>, Response> {
    let caller = match token_of(head.headers()) {
        Ok(token) => head.snapshot.identity.http.identify(token).await,
        Err(refusal) => Err(refusal),
    };
    match caller {
        Ok(caller) => Ok(caller),
        Err(Refusal::Missing) if !route.needs_credentials => {
            Ok(Arc::new(Caller::nameless(CallerKind::Anonymous, Vec::new())))
        }
        Err(refusal) => Err(Box::pin(turn_away(head, route, refusal)).await),
    }
}

async fn turn_away(head: &Head, route: &Route, refusal: Refusal) -> Response {
    let metrics = &head.edge.gate.metrics;
    // Failures have an account of their own, and a token is checked before that is looked at,
    // so they lock out no valid caller at the same address.
    if let Err(error) = rate::count(head, &format!("stranger:{}", head.address), false).await {
        metrics.count_refusal("rate_limited");
        return head.refuse(CallerKind::Anonymous, &error);
    }
    let (error, message) = match refusal {
        Refusal::Missing => (None, "Credentials are needed.".to_owned()),
        Refusal::Invalid(why) => (
            Some("invalid_token"),
            format!("The token was refused: {}.", why.trim_end_matches('.')),
        ),
        Refusal::Unavailable => {
            metrics.count_refusal("keys_unavailable");
            let message = "Tokens cannot be checked while the key server is down. Retry soon.";
            return failure(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message);
        }
    };
    route.record(head, None, "unauthenticated", &Error::unauthenticated()).await;
    let message = format!("{message} Send a valid token as `Authorization: Bearer TOKEN`.");
    let mut response = failure(StatusCode::UNAUTHORIZED, "unauthenticated", &message);
    let challenge = head.challenge(error, &[]);
    response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    response
}

fn token_of(headers: &HeaderMap) -> Result<Option<&str>, Refusal> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let Some(value) = values.next() else { return Ok(None) };
    match (value.to_str().ok().and_then(|value| value.split_once(' ')), values.next()) {
        (Some((scheme, token)), None) if scheme.eq_ignore_ascii_case("bearer") => {
            Ok(Some(token.trim()))
        }
        _ => Err(Refusal::Invalid("the Authorization header does not hold one bearer token")),
    }
}
