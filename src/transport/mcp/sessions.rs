//! The legacy sessions of an HTTP server: whose they are, how many there may be, and for how long.
//!
//! With Redis, a session's record is there too, and any replica picks it up on first sight.

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::broadcast::error::RecvError;
use tokio_util::sync::CancellationToken;

use super::{
    message::Message,
    question::fresh_id,
    session::{Session, Wishes},
};
use crate::{
    cluster::{Cluster, Shared},
    config::settings::SessionSettings,
    gate::{Gate, Visitor},
};

pub(in crate::transport) struct Sessions {
    table: Mutex<HashMap<String, Held>>,
    settings: SessionSettings,
    cluster: Arc<Cluster>,
}

struct Held {
    session: Arc<Session>,
    /// The caller's key. Nobody else can use the session.
    owner: String,
    /// Whose share of the cap it takes.
    account: String,
    used: Instant,
    /// Ends its stream of notices. There is one at a time.
    stream: Option<CancellationToken>,
}

pub(super) enum Miss {
    Unknown,
    Full,
}

impl Held {
    fn is_listening(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| !stream.is_cancelled())
    }

    fn has_expired(&self, idle: Duration) -> bool {
        self.used.elapsed() >= idle && !self.session.is_busy()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.session.ended.cancel();
        self.session.cancel_all();
    }
}

impl Sessions {
    pub(in crate::transport) fn new(gate: &Gate) -> Self {
        let settings = gate.config.settings.http.sessions.clone();
        Self { table: Mutex::default(), settings, cluster: Arc::clone(&gate.cluster) }
    }

    pub(in crate::transport) fn len(&self) -> usize {
        self.table().len()
    }

    /// Opens a session, and gives its id.
    pub(super) async fn open(&self, visitor: &Visitor, wishes: Wishes) -> Result<String, Miss> {
        let id = fresh_id();
        let session = self.hold(&id, visitor, wishes)?;
        self.share(&id, visitor, &session).await;
        Ok(id)
    }

    pub(super) async fn find(&self, id: &str, visitor: &Visitor) -> Result<Arc<Session>, Miss> {
        match self.cluster.is_shared() {
            true => Box::pin(self.find_shared(id, visitor)).await,
            false => self.find_here(id, visitor),
        }
    }

    async fn find_shared(&self, id: &str, visitor: &Visitor) -> Result<Arc<Session>, Miss> {
        if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Miss::Unknown);
        }
        match self.cluster.load_session(id, self.settings.idle.0).await {
            Shared::Found(record) => match serde_json::from_str::<(String, Wishes)>(&record) {
                Ok((owner, wishes)) if owner == visitor.caller.key() => {
                    self.hold(id, visitor, wishes)
                }
                _ => Err(Miss::Unknown),
            },
            Shared::Ended => {
                self.table().remove(id);
                Err(Miss::Unknown)
            }
            // Redis has lost its data, and this replica puts back what it knows.
            Shared::Unknown => {
                let session = self.find_here(id, visitor)?;
                self.share(id, visitor, &session).await;
                Ok(session)
            }
            Shared::Unavailable => self.find_here(id, visitor),
        }
    }

    fn find_here(&self, id: &str, visitor: &Visitor) -> Result<Arc<Session>, Miss> {
        let mut table = self.table();
        let held = table.get_mut(id).filter(|held| held.owner == visitor.caller.key());
        let held =
            held.filter(|held| !held.has_expired(self.settings.idle.0)).ok_or(Miss::Unknown)?;
        held.used = Instant::now();
        Ok(Arc::clone(&held.session))
    }

    fn hold(&self, id: &str, visitor: &Visitor, wishes: Wishes) -> Result<Arc<Session>, Miss> {
        let mut table = self.table();
        if !table.contains_key(id) && table.len() >= self.settings.max.get() {
            let spare = self.most_spare(&table).ok_or(Miss::Full)?;
            table.remove(&spare);
        }
        let held = table.entry(id.to_owned()).or_insert_with(|| Held {
            session: Arc::default(),
            owner: visitor.caller.key().to_owned(),
            account: visitor.account().into_owned(),
            used: Instant::now(),
            stream: None,
        });
        held.used = Instant::now();
        held.session.with_wishes(|own| *own = wishes);
        Ok(Arc::clone(&held.session))
    }

    /// An expired session, or else the longest idle one of the caller who holds most.
    fn most_spare(&self, table: &HashMap<String, Held>) -> Option<String> {
        let mut counts = HashMap::<&str, usize>::new();
        table.values().for_each(|held| *counts.entry(&held.account).or_default() += 1);
        let idle = table.iter().filter(|(_, held)| !held.session.is_busy());
        let spare = idle.max_by_key(|(_, held)| {
            let share = counts.get(held.account.as_str());
            (
                held.has_expired(self.settings.idle.0),
                share,
                !held.is_listening(),
                Reverse(held.used),
            )
        });
        spare.map(|(id, _)| id.clone())
    }

    /// Tells the other replicas what the client has asked for.
    pub(super) async fn share(&self, id: &str, visitor: &Visitor, session: &Session) {
        if self.cluster.is_shared() {
            let wishes =
                session.with_wishes(|wishes| serde_json::json!([visitor.caller.key(), wishes]));
            self.cluster.save_session(id, &wishes.to_string(), self.settings.idle.0).await;
            self.cluster.relay(format!("{id}={wishes}")).await;
        }
    }

    /// Passes on an answer or a cancellation for a call that another replica may be running.
    pub(super) async fn relay(&self, id: &str, message: &[u8]) {
        if self.cluster.is_shared() {
            self.cluster.relay(format!("{id} {}", String::from_utf8_lossy(message))).await;
        }
    }

    pub(super) async fn end(&self, id: &str) {
        self.table().remove(id);
        if self.cluster.is_shared() {
            self.cluster.end_session(id, self.settings.idle.0).await;
            self.cluster.relay(format!("{id}.")).await;
        }
    }

    /// Makes way for a new stream of notices, and gives what ends it.
    pub(super) fn listen(&self, id: &str, session: &Session) -> CancellationToken {
        let stream = session.ended.child_token();
        let old = self.table().get_mut(id).and_then(|held| held.stream.replace(stream.clone()));
        old.inspect(CancellationToken::cancel);
        stream
    }

    /// Clears away expired sessions, and hears from other replicas. Never returns.
    pub(in crate::transport) async fn keep_up(&self) {
        let mut reaper = tokio::time::interval(self.settings.reap_every.0);
        let (mut relayed, mut is_open) = (self.cluster.relayed(), true);
        loop {
            tokio::select! {
                _ = reaper.tick() => self.table().retain(|_, it| !it.has_expired(self.settings.idle.0)),
                message = relayed.recv(), if is_open => match message {
                    Ok(message) => _ = self.hear(&message),
                    Err(error) => is_open = error != RecvError::Closed,
                },
            }
        }
    }

    /// A relayed line is a session's id and then ` MESSAGE`, `=RECORD`, or `.` for its end.
    fn hear(&self, line: &str) -> Option<()> {
        let (id, rest) = line.split_at(line.find([' ', '=', '.'])?);
        let session = Arc::clone(&self.table().get(id)?.session);
        match rest.split_at(1) {
            (" ", message) => {
                session.hear(Message::parse(message.as_bytes()).ok()?);
            }
            ("=", record) => {
                let (_, wishes): (String, Wishes) = serde_json::from_str(record).ok()?;
                session.with_wishes(|own| *own = wishes);
            }
            _ => drop(self.table().remove(id)),
        }
        Some(())
    }

    fn table(&self) -> MutexGuard<'_, HashMap<String, Held>> {
        self.table.lock()
    }
}
