//! The key that signs what a client carries between rounds, and the approvals not yet spent.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, OnceLock},
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use parking_lot::Mutex;
use redis::Script;

use super::{Cluster, milliseconds};

/// How many approvals may wait for an answer. More are refused, and none is evicted.
const MOST: usize = 100_000;

/// Approvals are a sorted set, scored by when they expire on the one clock that replicas share.
const DROP_EXPIRED: &str = "
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)";

static ISSUE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!(
        "{DROP_EXPIRED}
         if redis.call('ZCARD', KEYS[1]) >= {MOST} then return 0 end
         redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
         return 1"
    ))
});

static SPEND: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&format!("{DROP_EXPIRED} return redis.call('ZREM', KEYS[1], ARGV[1])"))
});

impl Cluster {
    /// The key that every replica signs with, which is new after an outage. While Redis is down it
    /// is a key of this process alone.
    pub(crate) async fn signing_key(&self) -> Option<Arc<hmac::Key>> {
        if let Some(redis) = &self.redis {
            let mut command = redis::cmd("HGET");
            match redis.query::<Option<Vec<u8>>>(command.arg(redis.key("signing")).arg("key")).await
            {
                Some(Some(secret)) => return Some(key(&secret)),
                Some(None) => redis.rejoin(),
                None => {}
            }
        }
        Some(self.approvals.key.get_or_init(|| key(&rand::random::<[u8; 32]>())).clone())
    }

    /// Notes an approval that may be spent within `ttl`. False while Redis is down, or when too
    /// many are waiting.
    pub(crate) async fn issue(&self, nonce: &str, ttl: Duration) -> bool {
        let Some(redis) = &self.redis else {
            return self.approvals.issue(nonce, ttl, Instant::now());
        };
        let mut script = ISSUE.key(redis.key("approvals"));
        redis.run(script.arg(nonce).arg(milliseconds(ttl))).await.unwrap_or(false)
    }

    /// True once for each approval, on whichever replica asks first. False while Redis is down,
    /// and for one from before an outage.
    pub(crate) async fn spend(&self, nonce: &str) -> bool {
        let Some(redis) = &self.redis else {
            return self.approvals.spend(nonce, Instant::now());
        };
        redis.run(SPEND.key(redis.key("approvals")).arg(nonce)).await.unwrap_or(false)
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
        let has_room = waiting.expiries.len() < MOST;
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
        assert!((0..MOST).all(|nonce| local.issue(&nonce.to_string(), TTL, now)));
        assert!(!local.issue("one more", TTL, now));
        assert!(local.issue("one more", TTL, now + TTL));
    }
}
