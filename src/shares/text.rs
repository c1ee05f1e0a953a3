//! Text on its way to a client, which counts against a share until the last of it has gone.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Held, Kind, Share};

/// A shorter text is not worth looking for among those of others.
const LARGE: usize = 64 * 1024;

/// The large texts that somebody has yet to read.
static UNREAD: Mutex<Vec<Weak<Counted<Bytes>>>> = Mutex::new(Vec::new());

struct Counted<T> {
    text: T,
    _held: Held,
}

impl<T: AsRef<[u8]>> AsRef<[u8]> for Counted<T> {
    fn as_ref(&self) -> &[u8] {
        self.text.as_ref()
    }
}

/// A text that its readers have in common.
struct Common(Arc<Counted<Bytes>>);

impl AsRef<[u8]> for Common {
    fn as_ref(&self) -> &[u8] {
        &self.0.text
    }
}

impl Held {
    /// Ties this holding to `text`.
    pub(crate) fn carry(self, text: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        Bytes::from_owner(Counted { text, _held: self })
    }
}

impl Share {
    /// Counts a reply, which it is too late to refuse, and gives it back in one piece or two.
    /// What follows its first `own` bytes may be the same for others, and is then kept only once.
    pub(crate) fn keep(&self, mut text: Vec<u8>, own: usize) -> [Bytes; 2] {
        let mut held = self.nothing(Kind::Bytes);
        if text.len() < own + LARGE {
            held.force(text.capacity());
            return [held.carry(text), Bytes::new()];
        }
        let start = text.drain(..own).collect::<Vec<_>>();
        held.force(own);
        let mut in_common = self.nothing(Kind::Bytes);
        in_common.force_in_common(text.len());
        [held.carry(start), in_common.carry(self.find_or_add(text))]
    }

    fn find_or_add(&self, mut text: Vec<u8>) -> Common {
        let unread: Vec<_> = UNREAD.lock().iter().filter_map(Weak::upgrade).collect();
        Common(unread.into_iter().find(|other| other.text == text).unwrap_or_else(|| {
            text.shrink_to_fit();
            let mut held = self.server().nothing(Kind::Bytes);
            held.force(text.len());
            let text = Arc::new(Counted { text: text.into(), _held: held });
            let mut unread = UNREAD.lock();
            unread.retain(|other| other.strong_count() > 0);
            unread.push(Arc::downgrade(&text));
            text
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Ledger, *};

    #[test]
    fn the_same_reply_to_two_callers_is_kept_once() {
        let ledger = Ledger::default();
        let reply =
            |name: &str| ledger.share_of(name).keep([name.as_bytes(), &[7; LARGE]].concat(), 3);
        let (ann, bob) = (reply("ann"), reply("bob"));
        assert_eq!((&*ann[0], &*bob[0]), (&b"ann"[..], &b"bob"[..]));
        assert_eq!(ledger.held(Kind::Bytes), 6 + LARGE);
        drop(ann);
        assert_eq!((ledger.held(Kind::Bytes), &*bob[1]), (3 + LARGE, &[7; LARGE][..]));
        drop(bob);
        assert_eq!(ledger.held(Kind::Bytes), 0);
    }
}
