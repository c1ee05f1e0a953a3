//! One call within a visit: what it may do, and what it does for the running tool.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Gate, Visit};
use crate::{
    catalog::{Catalog, ToolEntry},
    model::{Answer, Caching, Caps, Error, ErrorKind, Host, Notice, Object, Output, Question},
};

/// How deep tools may call each other.
const DEEPEST: usize = 8;

pub(super) struct Frame {
    pub(super) gate: Arc<Gate>,
    pub(super) visit: Arc<Visit>,
    pub(super) catalog: Arc<Catalog>,
    depth: usize,
    may_write: bool,
    /// Inside a cached call: the sources that its result rests on, those of inner calls included.
    reads: Vec<Arc<Mutex<BTreeSet<String>>>>,
}

impl Frame {
    pub(super) fn first(gate: &Arc<Gate>, visit: Arc<Visit>) -> Self {
        let (gate, catalog) = (Arc::clone(gate), gate.catalog());
        Self { gate, visit, catalog, depth: 0, may_write: true, reads: Vec::new() }
    }

    /// The frame of a prompt or a resource, which may only read.
    pub(super) fn reading(gate: &Arc<Gate>, visit: Arc<Visit>) -> Arc<Self> {
        Arc::new(Self { may_write: false, ..Self::first(gate, visit) })
    }

    pub(super) fn door(&self) -> &'static str {
        if self.depth == 0 { self.visit.door } else { "tool" }
    }

    /// Checks that `entry` may be called here, and gives the frame that it runs in.
    pub(super) fn authorize(mut self, entry: &ToolEntry) -> Result<Arc<Self>, Error> {
        let (name, spec) = (&entry.name, &entry.spec);
        if !self.visit.visitor.caller.may_use(&spec.policy.scopes) {
            return Err(Error::missing_scopes(name, &spec.policy.scopes));
        }
        let refuse = |message| Err(Error::new(ErrorKind::Forbidden, message));
        if spec.policy.writes && !self.may_write {
            return refuse(format!(
                "{name} writes, and a read-only tool called it. Set `writes: true` on that tool."
            ));
        }
        if self.depth > DEEPEST {
            return refuse(format!(
                "Tools may call each other {DEEPEST} deep, and {name} is deeper. Look for a loop."
            ));
        }
        self.may_write = spec.policy.writes;
        if spec.policy.cache != Caching::Off {
            self.reads.push(Arc::default());
        }
        self.note_reads(&spec.policy.sources);
        Ok(Arc::new(self))
    }

    pub(super) fn note_reads(&self, sources: &[String]) {
        for reads in &self.reads {
            reads.lock().extend(sources.iter().cloned());
        }
    }

    /// The sources that this cached call has used so far.
    pub(super) fn reads(&self) -> Vec<String> {
        let own = self.reads.last().map(|it| it.lock());
        own.map(|reads| reads.iter().cloned().collect()).unwrap_or_default()
    }
}

#[async_trait]
impl Host for Frame {
    async fn call_tool(self: Arc<Self>, name: &str, arguments: Object) -> Result<Output, Error> {
        if !self.reads.is_empty()
            && self.catalog.tool(name).is_some_and(|it| it.spec.policy.confirm)
        {
            return Err(Error::failed(format!(
                "{name} needs approval each time, so a cached tool cannot call it. Remove `cache`."
            )));
        }
        let inner = Self {
            gate: Arc::clone(&self.gate),
            visit: Arc::clone(&self.visit),
            catalog: Arc::clone(&self.catalog),
            depth: self.depth + 1,
            may_write: self.may_write,
            reads: self.reads.clone(),
        };
        self.gate.pass(inner, name, arguments).await.map_err(Error::into_failed)
    }

    async fn ask(&self, key: &str, question: Question) -> Result<Answer, Error> {
        if !self.reads.is_empty() {
            return Err(Error::failed(
                "A cached tool cannot ask, since its result would outlive the answer. Remove `cache`.",
            ));
        }
        self.visit.ask(key, &question).await
    }

    fn can_ask(&self, question: &Question) -> bool {
        self.reads.is_empty() && self.visit.client.as_ref().is_some_and(|it| it.can_ask(question))
    }

    fn notify(&self, notice: Notice) {
        // An inner call's progress would jump about in the outer one's.
        let is_inner_progress = self.depth > 0 && matches!(notice, Notice::Progress { .. });
        if let Some(client) = self.visit.client.as_ref().filter(|_| !is_inner_progress) {
            client.notify(notice);
        }
    }

    fn will_write(&self) {
        self.visit.will_write();
    }

    fn caps(&self) -> Caps {
        self.gate.config.settings.limits.caps()
    }
}
