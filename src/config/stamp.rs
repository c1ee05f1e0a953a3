//! Tells whether a file has changed, without opening it.

use std::{
    fs::Metadata,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// A path, and enough about what it leads to to notice a change. Length and time are not enough:
/// some deploys give every file one time, and others only move a link.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stamp {
    pub(crate) path: PathBuf,
    state: Option<State>,
}

#[derive(Debug, Clone, PartialEq)]
struct State {
    target: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    /// The device and the inode.
    identity: (u64, u64),
    /// When the file last changed in any way, which no program can set.
    changed: Option<SystemTime>,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Self {
        let state = || {
            let (target, metadata) = (path.canonicalize().ok()?, path.metadata().ok()?);
            let (identity, changed) = inode(&metadata);
            let (length, modified) = (metadata.len(), metadata.modified().ok());
            Some(State { target, length, modified, identity, changed })
        };
        Self { path: path.to_owned(), state: state() }
    }

    /// For a file that has been read already, at some time after `began`. If it has changed since
    /// then, what was read is not known, and the stamp does not stand.
    pub(crate) fn after_reading(path: &Path, began: SystemTime) -> Self {
        let mut stamp = Self::of(path);
        let meanwhile = began..=SystemTime::now();
        stamp.state.take_if(|it| it.changed.is_some_and(|time| meanwhile.contains(&time)));
        stamp
    }

    /// Whether the file is still as it was.
    pub(crate) fn stands(&self) -> bool {
        *self == Self::of(&self.path)
    }

    /// The length of the file, if there was one.
    pub(crate) fn length(&self) -> Option<u64> {
        self.state.as_ref().map(|state| state.length)
    }
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> ((u64, u64), Option<SystemTime>) {
    use std::{os::unix::fs::MetadataExt, time::Duration};
    let changed = || {
        let (seconds, nanos) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
        SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds.ok()?, nanos.ok()?))
    };
    ((metadata.dev(), metadata.ino()), changed())
}

#[cfg(not(unix))]
fn inode(metadata: &Metadata) -> ((u64, u64), Option<SystemTime>) {
    ((0, 0), metadata.created().ok())
}
