//! A request that has passed the chain, as a door is given it.

use axum::{http::StatusCode, response::Response};
use bytes::Bytes;
use serde::Serialize;

use super::{head::Head, outgoing::json_response};
use crate::{gate::RequestContext, model::Error};

pub(in crate::transport) struct Request {
    pub(in crate::transport) head: Head,
    pub(in crate::transport) context: RequestContext,
    /// The ticket already counts what it takes once parsed.
    pub(in crate::transport) body: Bytes,
}

impl Request {
    /// A reply of JSON, which counts against the caller until they have read it.
    pub(in crate::transport) async fn reply(
        &self,
        value: impl Serialize + Send + 'static,
    ) -> Response {
        let ticket = self.context.ticket.clone();
        let write = move || serde_json::to_vec(&value).map(|json| ticket.keep(json, 0));
        match self.context.ticket.write(write).await {
            Ok(json) => json_response(StatusCode::OK, json),
            Err(error) => self.refuse(&Error::internal(error)),
        }
    }

    pub(in crate::transport) fn refuse(&self, error: &Error) -> Response {
        self.head.refuse(self.context.caller.kind(), error)
    }

    pub(in crate::transport) fn advise(&self, response: Response, error: &Error) -> Response {
        self.head.advise(response, self.context.caller.kind(), error)
    }
}
