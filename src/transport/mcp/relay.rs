//! What one replica passes on to the others, for a call that it does not run itself.
//!
//! Every replica reads all of it, so nothing is passed on that is large, or that nobody asked for.

use std::time::Duration;

use serde_json::json;

use super::message::{LONGEST_ID, Message, notification};
use crate::cluster::Cluster;

const LARGEST_ANSWER: usize = 1 << 20;

/// Lets one answer to the question `id` be passed on.
pub(super) async fn expect_answer(cluster: &Cluster, id: &str, patience: Duration) {
    if cluster.is_shared() {
        cluster.issue(&format!("question:{id}"), patience).await;
    }
}

/// Why a message is passed on, kept apart from the message, which its session takes.
pub(super) enum Errand {
    Cancel(String),
    Answer(String),
}

impl Errand {
    pub(super) fn of(message: &Message) -> Option<Self> {
        let short = |text: String| (text.len() <= LONGEST_ID).then_some(text);
        match message {
            Message::Cancel(id) => {
                short(id.to_string())?;
                Some(Self::Cancel(notification("cancelled", json!({"requestId": id}))))
            }
            Message::Answer(id, _) => short(id.clone()).map(Self::Answer),
            Message::Request(_) | Message::Ignored => None,
        }
    }

    /// Passes the message on for `session`, or gives the reason that it is too large for that.
    pub(super) async fn run(
        self,
        cluster: &Cluster,
        session: &str,
        body: &[u8],
    ) -> Result<(), &'static str> {
        let message = match &self {
            Self::Cancel(message) => message.into(),
            Self::Answer(_) if body.len() > LARGEST_ANSWER => {
                return Err(
                    "An answer that goes to another replica may be 1 MiB at most. Send less.",
                );
            }
            Self::Answer(id) if cluster.spend(&format!("question:{id}")).await => {
                String::from_utf8_lossy(body)
            }
            Self::Answer(_) => return Ok(()),
        };
        cluster.relay(format!("{session} {message}")).await;
        Ok(())
    }
}
