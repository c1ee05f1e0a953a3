//! The key that signs what a client carries between rounds, and the approvals not yet spent.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use parking_lot::Mutex;

use super::{Cluster, replicas::MOST_APPROVALS};

impl Cluster {
    /// The key that every replica signs with, which is new after an outage. While Redis is down it
    /// is a key of this process alone.
    pub(crate) async fn signing_key(&self) -> Option<Arc<hmac::Key>> {
        if let Some(replicas) = &self.replicas
            && let Some(secret) = replicas.signing_secret().await
        {
            return Some(key(&secret));
        }
        Some(self.approvals.key.get_or_init(|| key(&rand::random::<[u8; 32]>())).clone())
    }

    /// Notes an approval that may be spent within `ttl`. False while Redis is down, or when too
    /// many are waiting.
    pub(crate) async fn issue(&self, nonce: &str, ttl: Duration) -> bool {
        let Some(replicas) = &self.replicas else {
            return self.approvals.issue(nonce, ttl, Instant::now());
        };
        replicas.issue(nonce, ttl).await
    }

    /// True once for each approval, on whichever replica asks first. False while Redis is down,
    /// and for one from before an outage.
    pub(crate) async fn spend(&self, nonce: &str) -> bool {
        let Some(replicas) = &self.replicas else {
            return self.approvals.spend(nonce, Instant::now());
        };
        replicas.spend(nonce).await
    }
}

fn key(secret: &[u8]) -> Arc<hmac::Key> {
    Arc::new(hmac::Key::new(hmac::HMAC_SHA256, secret))
}

#[derive(Default)]
pub(super) struct Local {
    key: OnceLock<Arc<hmac::Key>>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    expiries: HashMap<String, Instant>,
    swept: Option<Instant>,
}

impl Local {
    fn issue(&self, nonce: &str, ttl: Duration, now: Instant) -> bool {
        let mut waiting = self.waiting.lock();
        if waiting.swept.is_none_or(|swept| now >= swept + Duration::from_secs(1)) {
            waiting.expiries.retain(|_, expiry| *expiry > now);
            waiting.swept = Some(now);
        }
        let has_room = waiting.expiries.len() < MOST_APPROVALS;
        if has_room {
            waiting.expiries.insert(nonce.to_owned(), now + ttl);
        }
        has_room
    }

    fn spend(&self, nonce: &str, now: Instant) -> bool {
        let mut waiting = self.waiting.lock();
        waiting.expiries.remove(nonce).is_some_and(|expiry| expiry > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TTL: Duration = Duration::from_secs(60);

    #[test]
    fn an_approval_serves_once_and_only_in_time() {
        let (local, now) = (Local::default(), Instant::now());
        assert!(local.issue("prompt", TTL, now) && local.issue("late", TTL, now));
        assert!(local.spend("prompt", now));
        assert!(!local.spend("prompt", now));
        assert!(!local.spend("late", now + TTL));
        assert!(!local.spend("never issued", now));
    }

    #[test]
    fn a_full_table_refuses_until_some_expire() {
        let (local, now) = (Local::default(), Instant::now());
        assert!((0..MOST_APPROVALS).all(|nonce| local.issue(&nonce.to_string(), TTL, now)));
        assert!(!local.issue("one more", TTL, now));
        assert!(local.issue("one more", TTL, now + TTL));
    }
}
