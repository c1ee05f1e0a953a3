//! Counts requests in fixed windows. A key's window opens with its first request.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::Cluster;
use crate::model::Rate;

impl Cluster {
    /// Counts one request against `key`, or gives the time to wait. While Redis is down, each
    /// process counts for itself.
    pub(crate) async fn admit(&self, key: &str, rate: Rate) -> Result<(), Duration> {
        if let Some(replicas) = &self.replicas
            && let Some((count, left)) = replicas.count(key, rate.window).await
        {
            return if count <= rate.calls { Ok(()) } else { Err(left) };
        }
        self.windows.admit(key, rate, Instant::now())
    }
}

const SHARDS: usize = 16;
/// With the overflow, a shard fills a table of 16,384 slots, and all of them take under 9 MB.
const KEYS_PER_SHARD: usize = 10_000;
const OVERFLOW_PER_SHARD: u64 = 4_096;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// The open windows of this process.
///
/// An open window is never evicted, or a flood of new keys would reset everybody's count. Once the
/// table is full, further keys share a fixed number of windows instead.
#[derive(Default)]
pub(super) struct Windows {
    /// Keys are kept as hashes, so a long one costs no more. The seed is secret, so nobody can
    /// choose a key that shares another's count.
    hasher: RandomState,
    shards: [Mutex<Shard>; SHARDS],
}

#[derive(Default)]
struct Shard {
    open: HashMap<u64, Window>,
    swept: Option<Instant>,
}

struct Window {
    ends: Instant,
    count: u64,
}

impl Windows {
    fn admit(&self, key: &str, rate: Rate, now: Instant) -> Result<(), Duration> {
        let hash = self.hasher.hash_one((key, rate.window));
        let shard = &self.shards[hash as usize % SHARDS];
        let mut shard = shard.lock();
        if let Some(window) = shard.open.get_mut(&hash) {
            return window.admit(rate, now);
        }

        if shard.swept.is_none_or(|swept| now >= swept + SWEEP_EVERY) {
            shard.open.retain(|_, window| window.ends > now);
            shard.swept = Some(now);
        }
        let full = shard.open.len() >= KEYS_PER_SHARD;
        let slot = if full { (hash >> 32) % OVERFLOW_PER_SHARD } else { hash };
        shard.open.entry(slot).or_insert(Window { ends: now, count: 0 }).admit(rate, now)
    }
}

impl Window {
    fn admit(&mut self, rate: Rate, now: Instant) -> Result<(), Duration> {
        if now >= self.ends {
            let length = rate.window.min(Duration::from_secs(u32::MAX.into()));
            *self = Self { ends: now + length, count: 0 };
        }
        if self.count >= rate.calls {
            return Err(self.ends - now);
        }
        self.count += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn size(windows: &Windows) -> usize {
        windows.shards.iter().map(|shard| shard.lock().open.len()).sum()
    }

    #[test]
    fn a_window_admits_its_calls_and_then_names_the_wait() {
        let (windows, start, rate) = (Windows::default(), Instant::now(), Rate::new(2, 9 * SECOND));
        assert_eq!(windows.admit("ann", rate, start), Ok(()));
        assert_eq!(windows.admit("ann", rate, start + SECOND), Ok(()));
        assert_eq!(windows.admit("ann", rate, start + 2 * SECOND), Err(7 * SECOND));
        assert_eq!(windows.admit("bob", rate, start + 2 * SECOND), Ok(()));
        assert_eq!(windows.admit("ann", rate, start + 9 * SECOND), Ok(()));
    }

    #[test]
    fn a_flood_of_keys_is_bounded_resets_nobody_and_is_swept() {
        let (windows, start, rate) = (Windows::default(), Instant::now(), Rate::new(1, 9 * SECOND));
        assert_eq!(windows.admit("ann", rate, start), Ok(()));
        for key in 0..300_000 {
            let _ = windows.admit(&key.to_string(), rate, start);
        }
        assert!(size(&windows) <= SHARDS * (KEYS_PER_SHARD + OVERFLOW_PER_SHARD as usize));
        assert_eq!(windows.admit("ann", rate, start), Err(9 * SECOND));

        for key in 0..1000 {
            assert_eq!(windows.admit(&format!("new {key}"), rate, start + 9 * SECOND), Ok(()));
        }
        assert_eq!(size(&windows), 1000);
    }
}
