//! Sends a reply as plain JSON where that is enough, and as an event stream where it is not.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::sync::mpsc::Receiver;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tracing::Instrument;

use super::{message::Reply, outbox::Text};

/// Proxies close a connection that stays silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const EVENTS: &str = "text/event-stream";

/// Which kinds of reply a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accept {
    pub(super) json: bool,
    /// Only where the client names it: one that sends `*/*` is seldom ready for a stream.
    pub(super) events: bool,
}

impl Accept {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let mut accept = Self { json: !headers.contains_key(header::ACCEPT), events: false };
        for value in headers.get_all(header::ACCEPT) {
            for range in value.to_str().unwrap_or_default().split(',') {
                let mut parts = range.split(';').map(str::trim);
                let kind = parts.next().unwrap_or_default();
                let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok());
                let is = |name: &str| kind.eq_ignore_ascii_case(name) && weight != Some(0.0);
                accept.json |= is("application/json") || is("application/*") || is("*/*") || is("");
                accept.events |= is(EVENTS) || is("text/*");
            }
        }
        accept
    }
}

/// The work of one request. It gives nothing if the client cancels it.
pub(super) struct Work {
    future: Option<BoxFuture<'static, Option<Reply>>>,
    /// Where it goes on if the connection is lost, which for a legacy client is no cancellation.
    detach_to: Option<TaskTracker>,
}

impl Work {
    pub(super) fn new(
        future: impl Future<Output = Option<Reply>> + Send + 'static,
        detach_to: Option<TaskTracker>,
    ) -> Self {
        Self { future: Some(future.boxed()), detach_to }
    }

    /// Moves the work to a task of its own. A body is polled only while its client reads, and a
    /// deadline must fire whether it does or not.
    fn spawn(&mut self) {
        let Some(future) = self.future.take().map(Instrument::in_current_span) else { return };
        let ended = |task: Result<Option<Reply>, _>| task.ok().flatten();
        self.future = Some(match self.detach_to.take() {
            Some(tracker) => tracker.spawn(future).map(ended).boxed(),
            None => AbortOnDropHandle::new(tokio::spawn(future)).map(ended).boxed(),
        });
    }

    async fn finish(&mut self) -> Option<Reply> {
        let reply = self.future.as_mut()?.await;
        self.future = None;
        reply
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let (Some(future), Some(tracker), Ok(runtime)) =
            (self.future.take(), &self.detach_to, tokio::runtime::Handle::try_current())
        {
            tracker.spawn_on(future, &runtime);
        }
    }
}

pub(super) enum Outcome {
    /// Nothing had to be sent first, so the status can still be chosen.
    Whole(Option<Reply>),
    Streaming(Response),
}

/// Runs `work` until it ends, sends a message to `outgoing`, or has been silent for too long.
pub(super) async fn run(mut work: Work, outgoing: Option<Receiver<Text>>) -> Outcome {
    let Some(mut outgoing) = outgoing else { return Outcome::Whole(work.finish().await) };
    let (first, last) = tokio::select! {
        biased;
        reply = work.finish() => match outgoing.try_recv() {
            Ok(first) => (event(first), reply),
            Err(_) => return Outcome::Whole(reply),
        },
        Some(message) = outgoing.recv() => (event(message), None),
        () = tokio::time::sleep(KEEP_ALIVE) => (comment(), None),
    };
    work.spawn();
    Outcome::Streaming(Events { first: Some(first), outgoing, work, last }.into_response())
}

/// A stream that opens at once, and lasts as long as `work` does.
pub(super) fn open(work: Work, outgoing: Receiver<Text>) -> Response {
    Events { first: Some(comment()), outgoing, work, last: None }.into_response()
}

/// A stream of one message.
pub(super) fn single(json: Text) -> Response {
    match <[Bytes; 1]>::try_from(event(json)) {
        Ok([whole]) => events(whole.into()),
        Err(pieces) => events(Body::from_stream(stream::iter(pieces).map(Ok::<_, Infallible>))),
    }
}

struct Events {
    first: Option<Vec<Bytes>>,
    outgoing: Receiver<Text>,
    work: Work,
    last: Option<Reply>,
}

impl Events {
    async fn next(&mut self) -> Option<Vec<Bytes>> {
        if let Some(first) = self.first.take() {
            return Some(first);
        }
        if self.work.future.is_some() {
            tokio::select! {
                biased;
                Some(message) = self.outgoing.recv() => return Some(event(message)),
                reply = self.work.finish() => self.last = reply,
                () = tokio::time::sleep(KEEP_ALIVE) => return Some(comment()),
            }
        }
        let message = self.outgoing.try_recv().ok().or_else(|| Some(self.last.take()?.text));
        message.map(event)
    }
}

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        let next = async |mut events: Self| Some((stream::iter(events.next().await?), events));
        events(Body::from_stream(stream::unfold(self, next).flatten().map(Ok::<_, Infallible>)))
    }
}

fn events(body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static(EVENTS)),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ];
    (headers, body).into_response()
}

/// A small event is one piece. A large one is not copied, so that it stays counted.
fn event([start, rest]: Text) -> Vec<Bytes> {
    let is_small = start.len() + rest.len() <= 16 * 1024;
    let pieces = vec![Bytes::from("event: message\ndata: "), start, rest, Bytes::from("\n\n")];
    if is_small { vec![pieces.concat().into()] } else { pieces }
}

fn comment() -> Vec<Bytes> {
    vec![Bytes::from(": keep-alive\n\n")]
}
