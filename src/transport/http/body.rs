//! The layer that reads a body, within the limits of size and time and the caller's share.

use axum::{
    http::{Method, StatusCode},
    response::Response,
};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::Instant;

use super::{head::Head, route::Route, share};
use crate::{
    gate::{RequestContext, Ticket},
    model::Error,
    transport::size::{self, LARGEST_MESSAGE, TOO_LARGE},
};

enum Fault {
    TooLarge(String),
    Broken(StatusCode, &'static str),
    PastShare(Error),
}

/// Starts the request's deadline once the body is in.
pub(super) async fn read(
    head: &Head,
    route: &Route,
    context: &mut RequestContext,
    body: Incoming,
) -> Result<Bytes, Response> {
    if head.parts.method != Method::POST {
        return Ok(Bytes::new());
    }
    let read = async {
        let patience = head.settings().http.connections.timeout.0;
        let too_slow =
            Fault::Broken(StatusCode::REQUEST_TIMEOUT, "The body came too slowly. Send it again.");
        let body = tokio::time::timeout(patience, collect(body, &context.ticket))
            .await
            .map_err(|_| too_slow)??;
        context.began = Instant::now();
        let weight = size::weigh(&body, &context.ticket.share, head.settings()).await;
        context.ticket.hold(weight.map_err(Fault::TooLarge)?).map_err(Fault::PastShare)?;
        Ok(body)
    };
    match read.await {
        Ok(body) => Ok(body),
        Err(fault) => Err(Box::pin(refuse(head, route, context, fault)).await),
    }
}

/// Room is taken as the bytes come, so a length that is only promised costs nothing.
async fn collect(mut body: Incoming, ticket: &Ticket) -> Result<Bytes, Fault> {
    let too_large = || Fault::TooLarge(TOO_LARGE.to_owned());
    if body.size_hint().lower() > LARGEST_MESSAGE as u64 {
        return Err(too_large());
    }
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let cut_short =
            Fault::Broken(StatusCode::BAD_REQUEST, "The body was cut short. Send it again.");
        let Ok(piece) = frame.map_err(|_| cut_short)?.into_data() else { continue };
        let length = whole.len() + piece.len();
        if length > LARGEST_MESSAGE {
            return Err(too_large());
        }
        if length > whole.capacity() {
            let capacity = length.max(2 * whole.capacity()).min(LARGEST_MESSAGE);
            ticket.hold(capacity - whole.capacity()).map_err(Fault::PastShare)?;
            whole.reserve_exact(capacity - whole.len());
        }
        whole.extend_from_slice(&piece);
    }
    Ok(whole.into())
}

async fn refuse(head: &Head, route: &Route, context: &RequestContext, fault: Fault) -> Response {
    context.ticket.release();
    let (status, reason, why) = match &fault {
        Fault::PastShare(error) => return share::refuse(head, route, context, error).await,
        Fault::TooLarge(why) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large", why.as_str()),
        Fault::Broken(status, why) => (*status, "bad_body", *why),
    };
    route.record(head, Some(&context.caller), reason, &Error::invalid_arguments(why)).await;
    (route.bad_body)(status, why)
}
