//! `POST /rpc`: JSON-RPC 2.0, where the method is a tool's name and the result its bare value.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::Guest;
use crate::{
    model::{Detail, Error, ErrorKind, Object},
    transport::edge::Payload,
};

const LARGEST_BATCH: usize = 50;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

struct Request {
    /// Absent for a notification, which gets no reply.
    id: Option<Value>,
    method: String,
    params: Value,
}

pub(super) async fn post(guest: Guest, Payload(body): Payload) -> Response {
    let refusal = match serde_json::from_slice(&body) {
        Ok(Value::Array(batch)) if (1..=LARGEST_BATCH).contains(&batch.len()) => {
            return answer_batch(&guest, batch).await;
        }
        Ok(Value::Array(_)) => {
            let why = format!("A batch holds 1 to {LARGEST_BATCH} requests.");
            malformed(Value::Null, INVALID_REQUEST, &why)
        }
        Ok(message) => match Request::parse(message) {
            Ok(request) => return answer_one(&guest, request).await,
            Err(refusal) => refusal,
        },
        Err(error) => {
            let why = format!("This is not JSON: {error}. Send a JSON-RPC 2.0 request, in UTF-8.");
            malformed(Value::Null, PARSE_ERROR, &why)
        }
    };
    (StatusCode::BAD_REQUEST, Json(refusal)).into_response()
}

/// A failure that signing in or waiting can cure also gets its HTTP status and header.
async fn answer_one(guest: &Guest, request: Request) -> Response {
    let outcome = call(guest, &request.method, request.params).await;
    let error = outcome.as_ref().err().cloned();
    let response = respond(request.id.map(|id| reply(id, outcome)));
    match error {
        Some(error) => {
            guest.edge.advise(response, &guest.headers, guest.visitor.caller.kind(), &error)
        }
        None => response,
    }
}

/// The calls run in order, so that each sees what those before it wrote.
async fn answer_batch(guest: &Guest, batch: Vec<Value>) -> Response {
    let mut replies = Vec::new();
    // The HTTP request was counted against the rate, which pays for one call.
    let mut is_paid_for = true;
    for message in batch {
        match Request::parse(message) {
            Ok(Request { id, method, params }) => {
                let outcome = async {
                    if !std::mem::take(&mut is_paid_for) {
                        guest.edge.admit(&guest.visitor).await?;
                    }
                    call(guest, &method, params).await
                };
                let outcome = outcome.await;
                replies.extend(id.map(|id| reply(id, outcome)));
            }
            Err(refusal) => replies.push(refusal),
        }
    }
    respond((!replies.is_empty()).then(|| replies.into()))
}

async fn call(guest: &Guest, method: &str, params: Value) -> Result<Value, Error> {
    let arguments = match params {
        Value::Object(arguments) => arguments,
        Value::Array(values) => by_position(guest, method, values)?,
        _ => Object::new(),
    };
    Ok(guest.edge.gate.call(guest.visit("rpc"), method, arguments).await?.into_value())
}

/// Names the values in the order that the tool declares its inputs.
fn by_position(guest: &Guest, method: &str, values: Vec<Value>) -> Result<Object, Error> {
    let catalog = guest.edge.gate.catalog();
    let tool =
        catalog.tool(method).filter(|tool| guest.visitor.caller.may_use(&tool.spec.policy.scopes));
    // The gate says why there is no such tool for this caller.
    let Some(tool) = tool else { return Ok(Object::new()) };
    let names: Vec<_> = tool.inputs().collect();
    if values.len() > names.len() {
        return Err(Error::invalid_arguments(format!(
            "{} takes at most {} arguments by position. Send \"params\" as an object.",
            tool.name,
            names.len()
        )));
    }
    Ok(names.into_iter().cloned().zip(values).collect())
}

impl Request {
    /// An error is the whole reply.
    fn parse(message: Value) -> Result<Self, Value> {
        let Value::Object(mut message) = message else {
            return Err(malformed(Value::Null, INVALID_REQUEST, "A request must be an object."));
        };
        let id = message.swap_remove("id");
        if matches!(id, Some(Value::Bool(_) | Value::Array(_) | Value::Object(_))) {
            let why = "\"id\" must be a string, a number or null.";
            return Err(malformed(Value::Null, INVALID_REQUEST, why));
        }
        let is_current = message.get("jsonrpc").is_some_and(|version| version == "2.0");
        let why = match (message.swap_remove("method"), message.swap_remove("params")) {
            _ if !is_current => "A request needs \"jsonrpc\": \"2.0\".",
            (_, Some(Value::Bool(_) | Value::Number(_) | Value::String(_))) => {
                "\"params\" must be an object or a list."
            }
            (Some(Value::String(method)), params) => {
                return Ok(Self { id, method, params: params.unwrap_or_default() });
            }
            _ => "A request needs a \"method\", which is the name of a tool.",
        };
        Err(malformed(id.unwrap_or_default(), INVALID_REQUEST, why))
    }
}

fn respond(reply: Option<Value>) -> Response {
    reply.map_or(StatusCode::NO_CONTENT.into_response(), |reply| Json(reply).into_response())
}

fn reply(id: Value, outcome: Result<Value, Error>) -> Value {
    let error = match outcome {
        Ok(result) => return json!({"jsonrpc": "2.0", "result": result, "id": id}),
        Err(error) => error,
    };
    let code = match error.kind() {
        ErrorKind::Failed | ErrorKind::Timeout => 1,
        ErrorKind::Unauthenticated => 401,
        ErrorKind::Forbidden | ErrorKind::CannotAsk => 403,
        ErrorKind::RateLimited => 429,
        ErrorKind::NotFound => -32601,
        ErrorKind::InvalidArguments => -32602,
        ErrorKind::Internal => -32603,
    };
    let mut data = json!({"kind": error.kind().as_str()});
    if let Detail::RetryAfter(wait) = error.detail {
        data["retryAfter"] = wait.as_secs().into();
    }
    let error = json!({"code": code, "message": error.message(), "data": data});
    json!({"jsonrpc": "2.0", "error": error, "id": id})
}

fn malformed(id: Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "error": {"code": code, "message": message}, "id": id})
}
