//! A response's body on its way out.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll, ready},
};

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};

use super::connections::Busy;

/// hyper copies each piece into the connection's buffer, where no share counts it.
const LARGEST_PIECE: usize = 64 * 1024;

/// Gives a body in small pieces, and keeps its request open until the last has gone.
pub(in crate::transport) struct Outgoing {
    body: Body,
    rest: Bytes,
    _busy: Busy,
}

impl Outgoing {
    pub(super) fn new(body: Body, busy: Busy) -> Self {
        Self { body, rest: Bytes::new(), _busy: busy }
    }
}

impl hyper::body::Body for Outgoing {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        while self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)) {
                Some(Ok(frame)) => self.rest = frame.into_data().unwrap_or_default(),
                end => return Poll::Ready(end),
            }
        }
        let length = self.rest.len().min(LARGEST_PIECE);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let exact = self.body.size_hint().exact();
        exact.map(|size| SizeHint::with_exact(size + self.rest.len() as u64)).unwrap_or_default()
    }
}

/// A response of JSON text that is in one piece or two.
pub(in crate::transport) fn json_response(status: StatusCode, json: [Bytes; 2]) -> Response {
    let mut response = match json {
        [whole, rest] if rest.is_empty() => Response::new(whole.into()),
        pieces => {
            let length: usize = pieces.iter().map(Bytes::len).sum();
            let pieces = futures_util::stream::iter(pieces.map(Ok::<_, Infallible>));
            let mut response = Response::new(Body::from_stream(pieces));
            response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
            response
        }
    };
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
