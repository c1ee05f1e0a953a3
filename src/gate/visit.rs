//! One request from outside, which the calls that it leads to all share.

use std::{
    borrow::Cow,
    net::IpAddr,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    catalog::ToolEntry,
    model::{Answer, Caller, CallerKind, Detail, Error, ErrorKind, Notice, Object, Question},
};

/// Who sent a request.
#[derive(Debug, Clone)]
pub(crate) struct Visitor {
    pub(crate) caller: Arc<Caller>,
    pub(crate) address: Option<IpAddr>,
    pub(crate) request_id: Option<Arc<str>>,
}

impl Visitor {
    /// A caller who did not come over the network.
    pub(crate) fn near(caller: Arc<Caller>) -> Self {
        Self { caller, address: None, request_id: None }
    }

    /// Whose limits the request counts against. Those who share an identity have one an address.
    pub(crate) fn account(&self) -> Cow<'_, str> {
        match (self.caller.kind(), self.address) {
            (CallerKind::Bearer | CallerKind::Anonymous, Some(address)) => {
                format!("{}:{address}", self.caller.id()).into()
            }
            _ => self.caller.key().into(),
        }
    }
}

/// The way back to a client that can be told and asked things in the middle of a call.
#[async_trait]
pub(crate) trait Client: Send + Sync {
    fn notify(&self, notice: Notice);

    fn can_ask(&self, question: &Question) -> bool;

    async fn ask(&self, key: &str, question: &Question) -> Result<Answer, Error>;

    /// Asks so that a yes serves once, for this call alone.
    async fn approve(&self, question: &Question) -> Result<Answer, Error>;
}

pub(crate) struct Visit {
    pub(crate) visitor: Visitor,
    pub(super) door: &'static str,
    pub(super) client: Option<Arc<dyn Client>>,
    approved: bool,
    wrote: AtomicBool,
    pauses: Mutex<Pauses>,
}

/// The time spent waiting for answers, which no deadline counts.
#[derive(Default)]
struct Pauses {
    ended: Duration,
    open: usize,
    /// As `open`, and also counts the questions that were dropped.
    unanswered: usize,
    since: Option<Instant>,
}

struct Pause<'a>(&'a Visit);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut pauses = self.0.pauses();
        pauses.open -= 1;
        if pauses.open == 0 {
            let length = pauses.since.take().map(|since| since.elapsed());
            pauses.ended += length.unwrap_or_default();
        }
    }
}

impl Visit {
    /// A visit through a door where nobody can be asked.
    pub(crate) fn new(visitor: Visitor, door: &'static str) -> Self {
        let (wrote, pauses) = Default::default();
        Self { visitor, door, client: None, approved: false, wrote, pauses }
    }

    pub(crate) fn with_client(mut self, client: Arc<dyn Client>) -> Self {
        self.client = Some(client);
        self
    }

    /// Takes every approval as given, for a tool's own tests.
    pub(crate) fn approved(mut self) -> Self {
        self.approved = true;
        self
    }

    pub(super) fn will_write(&self) {
        self.wrote.store(true, Ordering::SeqCst);
    }

    /// Fails once something has been written. To answer a question, some clients have the whole
    /// call run again, which would repeat the write.
    pub(crate) fn check_unwritten(&self) -> Result<(), Error> {
        if self.wrote.load(Ordering::SeqCst) {
            return Err(Error::failed(
                "The tool asked a question after a write, which is not allowed. The write may \
                 have been made, so do not repeat the call. Its author should ask first.",
            ));
        }
        Ok(())
    }

    /// Whether the call ended with a question still open.
    pub(super) fn is_asking(&self) -> bool {
        self.pauses().unanswered > 0
    }

    pub(super) async fn ask(&self, key: &str, question: &Question) -> Result<Answer, Error> {
        self.check_unwritten()?;
        let client = self.client_for(question, "The tool has a question")?;
        let answer = self.wait_for(client.ask(key, question)).await?;
        self.check_unwritten()?;
        if let (Question::Form { schema, .. }, Answer::Accepted(form)) = (question, &answer) {
            let schema = jsonschema::validator_for(schema).map_err(Error::internal)?;
            schema.validate(&Value::Object(form.clone())).map_err(|error| {
                Error::failed(format!("The answer does not fit the form: {error}. Call again."))
            })?;
        }
        Ok(answer)
    }

    /// Has a person approve the call, if the tool needs that.
    pub(super) async fn confirm(&self, entry: &ToolEntry, arguments: &Object) -> Result<(), Error> {
        if !entry.spec.policy.confirm || self.approved {
            return Ok(());
        }
        self.check_unwritten()?;
        let name = &entry.name;
        let question = Question::form(
            format!("Allow {name} to run with these arguments?\n{:#}", json!(arguments)),
            json!({"type": "object", "properties": {}}),
        );
        let client = self.client_for(&question, &format!("{name} needs a person's approval"))?;
        match Box::pin(self.wait_for(client.approve(&question))).await? {
            Answer::Accepted(_) => self.check_unwritten(),
            _ => Err(Error::new(
                ErrorKind::Forbidden,
                format!("The person did not approve {name}, so nothing ran. Ask them what to do."),
            )),
        }
    }

    fn client_for(&self, question: &Question, need: &str) -> Result<&dyn Client, Error> {
        self.client.as_deref().filter(|client| client.can_ask(question)).ok_or_else(|| {
            let capability = question.capability();
            let message = format!(
                "{need}, and nobody can be asked here. Use an MCP client that supports {capability}."
            );
            Error::new(ErrorKind::CannotAsk, message).with(Detail::Capability(capability))
        })
    }

    async fn wait_for<T>(&self, answer: impl Future<Output = T>) -> T {
        let _pause = {
            let mut pauses = self.pauses();
            pauses.open += 1;
            pauses.unanswered += 1;
            pauses.since.get_or_insert_with(Instant::now);
            Pause(self)
        };
        let answer = answer.await;
        self.pauses().unanswered -= 1;
        answer
    }

    fn pauses(&self) -> MutexGuard<'_, Pauses> {
        self.pauses.lock()
    }

    fn paused(&self) -> Duration {
        let pauses = self.pauses();
        pauses.ended + pauses.since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// Runs code that is not ours to trust: it is dropped at its deadline, and a panic is an error.
    pub(super) async fn within<T>(
        &self,
        timeout: Duration,
        name: &str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut work = pin!(AssertUnwindSafe(work).catch_unwind());
        let (began, paused_before) = (Instant::now(), self.paused());
        let mut left = timeout;
        while !left.is_zero() {
            // The floor keeps a deadline that stands still at its last moment from spinning.
            match tokio::time::timeout(left.max(Duration::from_millis(10)), &mut work).await {
                Ok(Ok(result)) => return result,
                Ok(Err(_)) => return Err(Error::internal(format_args!("{name} panicked"))),
                Err(_) => {
                    let paused = self.paused().saturating_sub(paused_before);
                    left = timeout.saturating_sub(began.elapsed().saturating_sub(paused));
                }
            }
        }
        let advice = if self.wrote.load(Ordering::SeqCst) {
            "A write may have been made, so check before you retry."
        } else {
            "Ask for less, or retry later."
        };
        let timeout = humantime::format_duration(timeout);
        Err(Error::new(ErrorKind::Timeout, format!("{name} timed out after {timeout}. {advice}")))
    }
}
