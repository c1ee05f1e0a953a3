//! The one way from any door to a tool, a prompt or a resource.

mod arguments;
mod cache;
mod documents;
mod frame;
mod record;
mod visit;
mod writes;

use std::{pin::pin, sync::Arc, time::Instant};

use serde_json::Value;
use tokio::sync::{broadcast, watch};

pub(crate) use documents::Completing;
pub(crate) use record::Recorder;
pub(crate) use visit::{Client, Visit, Visitor};

use self::{cache::Cache, frame::Frame, record::Entry, writes::Writing};
use crate::{
    catalog::{Catalog, ToolEntry},
    cluster::Cluster,
    config::Config,
    model::{Call, Error, ErrorKind, Object, Output, did_you_mean},
};

pub(crate) struct Gate {
    pub(crate) config: Arc<Config>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) recorder: Recorder,
    /// The current catalog. A call in flight finishes on the one that it began with.
    pub(crate) catalogs: watch::Sender<Arc<Catalog>>,
    /// The URIs of resources whose contents have changed while the catalog has not.
    pub(crate) updates: broadcast::Sender<String>,
    cache: Cache,
}

impl Gate {
    pub(crate) fn new(config: Arc<Config>, cluster: Arc<Cluster>, recorder: Recorder) -> Self {
        Self {
            cache: Cache::new(&config.settings.cache),
            catalogs: watch::Sender::default(),
            updates: broadcast::Sender::new(256),
            config,
            cluster,
            recorder,
        }
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalogs.borrow())
    }

    pub(crate) fn publish(&self, mut catalog: Catalog) {
        self.catalogs.send_modify(|current| {
            catalog.version = current.version + 1;
            *current = Arc::new(catalog);
        });
    }

    /// Calls a tool. Dropping the future cancels the call.
    pub(crate) async fn call(
        self: &Arc<Self>,
        visit: Arc<Visit>,
        name: &str,
        arguments: Object,
    ) -> Result<Output, Error> {
        self.pass(Frame::first(self, visit), name, arguments).await
    }

    /// Takes a call through every stage, and records how it ended.
    async fn pass(&self, frame: Frame, name: &str, arguments: Object) -> Result<Output, Error> {
        let mut receipt = Receipt::new(self, &frame, name, &arguments);
        let result = self.stages(frame, name, arguments, &mut receipt).await;
        if let Err(error) = &result {
            receipt.outcome = Some(outcome_of(error));
        }
        result
    }

    async fn stages(
        &self,
        frame: Frame,
        name: &str,
        arguments: Object,
        receipt: &mut Receipt<'_>,
    ) -> Result<Output, Error> {
        let entry = Self::find(&frame, name)?;
        receipt.entry = Some(Arc::clone(&entry));
        let frame = frame.authorize(&entry)?;
        self.rate(&frame.visit.visitor, &entry).await?;
        let arguments = arguments::check(&entry, arguments)?;
        // Before the cache, so that a cached result too is given only with approval.
        frame.visit.confirm(&entry, &arguments).await?;

        let key = self.cache.key(&frame, &entry, &arguments);
        let run = pin!(self.run(&frame, &entry, arguments));
        let work = pin!(self.cache.through(key, &frame, run));
        let timeout = entry.spec.policy.timeout.unwrap_or(self.config.settings.limits.timeout.0);
        let (output, cached) = frame.visit.within(timeout, &entry.name, work).await?;
        receipt.outcome = Some(if cached { "cached" } else { "ok" });
        Ok(output)
    }

    fn find(frame: &Frame, name: &str) -> Result<Arc<ToolEntry>, Error> {
        frame.catalog.tool(name).cloned().ok_or_else(|| {
            let known = frame.catalog.tools(&frame.visit.visitor.caller).map(|it| it.name.as_str());
            unknown("tool", name, known)
        })
    }

    async fn rate(&self, visitor: &Visitor, entry: &ToolEntry) -> Result<(), Error> {
        let Some(rate) = entry.spec.policy.rate else { return Ok(()) };
        let key = format!("tool:{}:{}", entry.name, visitor.account());
        Box::pin(self.cluster.admit(&key, rate)).await.map_err(|wait| {
            Error::rate_limited(&format!("You have called {} too often.", entry.name), wait)
        })
    }

    async fn run(
        &self,
        frame: &Arc<Frame>,
        entry: &Arc<ToolEntry>,
        arguments: Object,
    ) -> Result<Output, Error> {
        let _slot = match &entry.slots {
            Some(slots) => Some(slots.acquire().await.map_err(Error::internal)?),
            None => None,
        };
        let caller = (!entry.spec.policy.shared).then(|| Arc::clone(&frame.visit.visitor.caller));
        let call = Call { arguments, caller, host: Arc::clone(frame) as _ };

        let writing = Writing::begin(frame, entry);
        let result = entry.tool.call(call).await;
        writing.end().await;
        match result {
            Ok(output) => self.cap(entry, output),
            // A door would take this to mean that there is no such tool.
            Err(error) if error.kind() == ErrorKind::NotFound => Err(error.into_failed()),
            Err(error) => Err(error),
        }
    }

    /// Holds a result to the byte cap and to the tool's output schema.
    fn cap(&self, entry: &ToolEntry, output: Output) -> Result<Output, Error> {
        let (size, cap) = (output.size(), self.config.settings.limits.result_bytes.get());
        let advice = if entry.spec.policy.writes {
            "The tool did run, so do not repeat the call."
        } else {
            "Ask for less: narrow the filter, name fewer fields or lower the limit."
        };
        if size > cap {
            return Err(Error::failed(format!(
                "The result is {size} bytes, and limits.result_bytes allows {cap}. {advice}"
            )));
        }
        let structured = output.structured().unwrap_or(&Value::Null);
        if let Some(Err(error)) = entry.output.as_ref().map(|schema| schema.validate(structured)) {
            return Err(Error::failed(format!(
                "{} ran, and its result does not fit its output schema at \"{}\": {}. \
                 Tell the server's owner.",
                entry.name,
                error.instance_path(),
                error.masked()
            )));
        }
        Ok(output)
    }

    /// Records a call that a door turned away because it does not know the caller.
    pub(crate) fn turn_away(&self, door: &'static str, name: &str, request_id: Option<&str>) {
        self.recorder.record(Entry {
            caller: None,
            door,
            tool: name,
            known: self.catalog().tool(name).is_some(),
            outcome: outcome_of(&Error::unauthenticated()),
            duration: std::time::Duration::ZERO,
            arguments: None,
            request_id,
        });
    }
}

fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let name = &name[..name.floor_char_boundary(200)];
    let hint = did_you_mean(name, known);
    let message = format!("Unknown {kind} {name:?}.{hint} List the {kind}s to see what there is.");
    Error::new(ErrorKind::NotFound, message)
}

fn outcome_of(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::InvalidArguments => "arguments",
        ErrorKind::Unauthenticated => "unauthenticated",
        ErrorKind::Forbidden | ErrorKind::CannotAsk => "denied",
        ErrorKind::NotFound => "not_found",
        ErrorKind::RateLimited => "rate_limited",
        ErrorKind::Timeout => "timeout",
        ErrorKind::Failed | ErrorKind::Internal => "failed",
    }
}

/// Records a call when it is dropped, so that a cancelled call is recorded too.
struct Receipt<'a> {
    recorder: &'a Recorder,
    visit: Arc<Visit>,
    door: &'static str,
    name: &'a str,
    entry: Option<Arc<ToolEntry>>,
    arguments: Option<Object>,
    began: Instant,
    outcome: Option<&'static str>,
}

impl<'a> Receipt<'a> {
    fn new(gate: &'a Gate, frame: &Frame, name: &'a str, arguments: &Object) -> Self {
        Self {
            recorder: &gate.recorder,
            visit: Arc::clone(&frame.visit),
            door: frame.door(),
            name,
            entry: None,
            arguments: gate.recorder.wants_arguments().then(|| arguments.clone()),
            began: Instant::now(),
            outcome: None,
        }
    }
}

impl Drop for Receipt<'_> {
    fn drop(&mut self) {
        let unfinished = || if self.visit.is_asking() { "asking" } else { "cancelled" };
        self.recorder.record(Entry {
            caller: Some(&self.visit.visitor.caller),
            door: self.door,
            tool: self.entry.as_ref().map_or(self.name, |entry| &entry.name),
            known: self.entry.is_some(),
            outcome: self.outcome.unwrap_or_else(unfinished),
            duration: self.began.elapsed(),
            arguments: self.arguments.as_ref(),
            request_id: self.visit.visitor.request_id.as_deref(),
        });
    }
}
