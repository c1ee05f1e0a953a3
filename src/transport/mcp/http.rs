//! The `/mcp` route: parses the body once, and picks the session or the sessionless path.

use std::{pin::pin, sync::Arc};

use axum::{
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use rmcp::model::{ErrorCode, RequestId};
use serde_json::json;

use super::{
    Mcp,
    changes::{Changes, LISTS},
    exchange::{Door, Exchange},
    headers,
    message::{self, CAPABILITIES_KEY, Message, Reply, action_of, is_legacy_version},
    outbox::Outbox,
    question::Abilities,
    relay::Errand,
    session::{InFlight, Session, SessionState},
    sessions::Miss,
    stream::{self, Accept, Outcome, Work},
};
use crate::{
    gate::RequestContext,
    model::Error,
    shares::Kind,
    telemetry::Action,
    transport::http::{Head, Request, Route, json_response},
};

const SESSION: &str = "mcp-session-id";

pub(in crate::transport) fn routes(mcp: &Arc<Mcp>) -> Vec<Route> {
    let routes = ["/mcp", "/mcp/"].into_iter().flat_map(|path| {
        [
            Route::door_with(mcp, Method::POST, path, "mcp", post),
            Route::door_with(mcp, Method::GET, path, "mcp", get),
            Route::door_with(mcp, Method::DELETE, path, "mcp", delete),
        ]
    });
    routes
        .map(|it| it.calls(subject).on_bad_body(|status, why| refuse(status, None, why)))
        .collect()
}

/// A legacy request does not say what it is in its head, and is taken for a call of a tool.
fn subject(head: &Head) -> Option<(Action, String)> {
    let header = |name| head.headers().get(name).and_then(|value| value.to_str().ok());
    let action = header("mcp-method").map_or(Some(Action::Tool), action_of)?;
    Some((action, header("mcp-name").unwrap_or_default().to_owned()))
}

async fn post(
    mcp: Arc<Mcp>,
    Request { head, context, body }: Request,
) -> Result<Response, Response> {
    let accept = Accept::of(head.headers());
    if !accept.json && !accept.events {
        let why = "Accept application/json, text/event-stream or both.";
        return Err(refuse(StatusCode::NOT_ACCEPTABLE, None, why));
    }
    let (share, text) = (&context.ticket.share, body.clone());
    let request = match share.compute(text.len(), move || Message::parse(&text)).await {
        Ok(Message::Request(request)) => request,
        Ok(message) => return Box::pin(hear(&mcp, &head, &context, message, body)).await,
        Err(reply) => return Err(whole(StatusCode::BAD_REQUEST, *reply)),
    };
    let (session, in_flight) = match place(&mcp, &head, &context, &request).await {
        Ok(found) => found.unzip(),
        Err(refusal) => return Err(Box::pin(record(&context, &request, refusal)).await),
    };
    if request.method == "initialize" {
        return Box::pin(initialize(mcp, &head, context, request, accept)).await;
    }

    let (is_modern, caller) = (request.is_modern(), context.caller.kind());
    let lacks_meta = is_modern && !request.meta(CAPABILITIES_KEY).is_some_and(|it| it.is_object());
    let changes_state =
        request.method == "logging/setLevel" || request.method.ends_with("subscribe");
    let to_share = session.clone().filter(|_| changes_state).map(|it| (it, context.for_call(None)));
    let (outbox, outgoing) = accept.events.then(|| Outbox::new(share)).unzip();
    let detach_to = (!is_modern).then(|| mcp.detached.clone());
    let exchange = Exchange { mcp: Arc::clone(&mcp), context, door: Door::Http, session, outbox };
    let answer = async move {
        let answer = pin!(exchange.answer(request));
        match in_flight {
            Some(in_flight) => in_flight.run(answer).await,
            None => Some(answer.await),
        }
    };
    let mut reply = match stream::run(Work::new(answer, detach_to), outgoing).await {
        Outcome::Streaming(response) => return Ok(response),
        Outcome::Whole(None) => return Ok(StatusCode::ACCEPTED.into_response()),
        Outcome::Whole(Some(reply)) => reply,
    };
    if let Some((session, context)) = to_share {
        Box::pin(mcp.sessions.share(session_id(&head).unwrap_or_default(), &context, &session))
            .await;
    }
    if let Some(refusal) = reply.refusal.take() {
        return Ok(head.advise(fitting(accept, reply), caller, &refusal));
    }
    Ok(match reply.code.filter(|_| is_modern).and_then(|code| status_of(code, lacks_meta)) {
        Some(status) => whole(status, reply),
        None => fitting(accept, reply),
    })
}

/// Checks a request's headers, and lists it as in flight in its session if it needs one.
async fn place(
    mcp: &Mcp,
    head: &Head,
    context: &RequestContext,
    request: &message::Request,
) -> Result<Option<(Arc<Session>, InFlight)>, Response> {
    if let Err(error) = headers::check(head.headers(), request, context) {
        let status = status_of(error.code.0, true).unwrap_or(StatusCode::BAD_REQUEST);
        return Err(whole(status, Reply::error(Some(&request.id), error)));
    }
    let is_one_shot = session_id(head).is_none()
        && matches!(request.method.as_str(), "tools/list" | "tools/call")
        && head.settings().allow_stateless();
    if request.method == "initialize" || request.is_modern() || is_one_shot {
        return Ok(None);
    }
    let (_, session) = find(mcp, head, context, Some(&request.id)).await?;
    let in_flight = session.begin_within(&context.ticket.share, &request.id);
    Ok(Some((
        session,
        in_flight.map_err(|error| past_share(head, context, Some(&request.id), error))?,
    )))
}

/// Records a call that `refusal` turns away.
async fn record(
    context: &RequestContext,
    request: &message::Request,
    refusal: Response,
) -> Response {
    if let Some((action, name)) = request.subject() {
        let why = format!("The request was refused with {}.", refusal.status());
        let error = match refusal.headers().contains_key(header::RETRY_AFTER) {
            true => Error::rate_limited(&why, std::time::Duration::ZERO),
            false => Error::invalid_arguments(why),
        };
        context.refused(action, &name, &error).await;
    }
    refusal
}

/// The status of a modern error, where it is not 200.
fn status_of(code: i32, is_malformed: bool) -> Option<StatusCode> {
    match ErrorCode(code) {
        ErrorCode::METHOD_NOT_FOUND => Some(StatusCode::NOT_FOUND),
        ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY | ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => {
            Some(StatusCode::BAD_REQUEST)
        }
        _ => is_malformed.then_some(StatusCode::BAD_REQUEST),
    }
}

async fn initialize(
    mcp: Arc<Mcp>,
    head: &Head,
    context: RequestContext,
    request: Box<message::Request>,
    accept: Accept,
) -> Result<Response, Response> {
    let (id, abilities) =
        (request.id.clone(), Abilities::of(request.params.rest.get("capabilities")));
    let owner = context.for_call(None);
    let exchange =
        Exchange { mcp: Arc::clone(&mcp), context, door: Door::Http, session: None, outbox: None };
    let reply = exchange.answer(request).await;
    if reply.code.is_some() {
        return Err(whole(StatusCode::BAD_REQUEST, reply));
    }
    let session =
        mcp.sessions.open(&owner, SessionState { abilities, ..SessionState::default() }).await;
    let session = session.map_err(|miss| missed(head, &owner, miss, Some(&id)))?;
    Ok(([(SESSION, session)], fitting(accept, reply)).into_response())
}

/// Takes a notification, or an answer to one of our questions.
async fn hear(
    mcp: &Mcp,
    head: &Head,
    context: &RequestContext,
    message: Message,
    body: Bytes,
) -> Result<Response, Response> {
    let version = head.headers().get(headers::VERSION).and_then(|version| version.to_str().ok());
    let needs_session = version.is_none_or(is_legacy_version)
        && (session_id(head).is_some() || !head.settings().allow_stateless());
    if needs_session {
        let (id, session) = find(mcp, head, context, None).await?;
        let errand = Errand::of(&message).filter(|_| mcp.gate.cluster.is_shared());
        if let (false, Some(errand)) = (session.hear(message), errand) {
            let relayed = errand.run(&mcp.gate.cluster, id, &body).await;
            relayed.map_err(|why| refuse(StatusCode::PAYLOAD_TOO_LARGE, None, why))?;
        }
    }
    Ok(StatusCode::ACCEPTED.into_response())
}

/// A session's stream of change notices, or else a few words about the server.
async fn get(mcp: Arc<Mcp>, request: Request) -> Result<Response, Response> {
    let Request { head, context, .. } = &request;
    if !Accept::of(head.headers()).events && session_id(head).is_none() {
        let (server, catalog) = (&head.settings().server, &head.snapshot.catalog);
        let tools: Vec<_> = catalog.tools(&context.caller).map(|entry| &entry.name).collect();
        let about = json!({
            "name": server.name,
            "version": server.version,
            "protocol": "mcp",
            "transport": "streamable-http",
            "tools": tools,
        });
        return Ok(request.reply(about).await);
    }
    let (id, session) = find(&mcp, head, context, None).await?;
    let share = &context.ticket.share;
    let stream = share.take(Kind::Streams, 1).map_err(|it| past_share(head, context, None, it))?;
    let ended = mcp.sessions.listen(id, &session);
    let changes = Changes::new(&mcp.gate, Arc::clone(&context.caller));
    let (outbox, outgoing) = Outbox::new(share);
    let tell = async move {
        let _until_it_ends = (stream, ended.drop_guard_ref());
        let subscriptions = || session.with_state(|state| state.subscriptions.clone());
        let tell = changes.tell(&outbox, &LISTS, subscriptions, json!({}));
        mcp.closing.run_until_cancelled(ended.run_until_cancelled(tell)).await;
        None
    };
    Ok(stream::open(Work::new(tell, None), outgoing))
}

async fn delete(
    mcp: Arc<Mcp>,
    Request { head, context, .. }: Request,
) -> Result<StatusCode, Response> {
    let (id, _) = find(&mcp, &head, &context, None).await?;
    mcp.sessions.end(id, &context).await;
    Ok(StatusCode::OK)
}

fn session_id(head: &Head) -> Option<&str> {
    head.headers().get(SESSION).map(|id| id.to_str().unwrap_or_default())
}

async fn find<'a>(
    mcp: &Mcp,
    head: &'a Head,
    context: &RequestContext,
    request: Option<&RequestId>,
) -> Result<(&'a str, Arc<Session>), Response> {
    let Some(id) = session_id(head) else {
        let why = "The Mcp-Session-Id header is missing. Send initialize first, and use the id that it gives.";
        return Err(refuse(StatusCode::BAD_REQUEST, request, why));
    };
    let session = mcp.sessions.find(id, context).await;
    session.map(|session| (id, session)).map_err(|miss| missed(head, context, miss, request))
}

fn missed(
    head: &Head,
    context: &RequestContext,
    miss: Miss,
    request: Option<&RequestId>,
) -> Response {
    match miss {
        Miss::Unknown => refuse(
            StatusCode::NOT_FOUND,
            request,
            "There is no such session. Send initialize again.",
        ),
        Miss::Full => {
            head.edge.gate.metrics.count_refusal("sessions");
            let why = "Every session is busy. Retry soon, or raise http.sessions.max.";
            let refusal = refuse(StatusCode::SERVICE_UNAVAILABLE, request, why);
            ([(header::RETRY_AFTER, "1")], refusal).into_response()
        }
        Miss::PastShare => {
            let why = "You have your share of http.sessions.max, and all are busy. End one.";
            past_share(head, context, request, Error::rate_limited(why, std::time::Duration::ZERO))
        }
    }
}

fn past_share(
    head: &Head,
    context: &RequestContext,
    request: Option<&RequestId>,
    error: Error,
) -> Response {
    head.edge.gate.metrics.count_refusal("share");
    let response = whole(StatusCode::TOO_MANY_REQUESTS, Reply::past_share(request, error.clone()));
    head.advise(response, context.caller.kind(), &error)
}

fn refuse(status: StatusCode, request: Option<&RequestId>, why: &str) -> Response {
    whole(status, Reply::invalid(request, why))
}

fn whole(status: StatusCode, reply: Reply) -> Response {
    json_response(status, reply.text)
}

fn fitting(accept: Accept, reply: Reply) -> Response {
    if accept.json { whole(StatusCode::OK, reply) } else { stream::single(reply.text) }
}
