//! Tells one file from another that has taken its name.

use std::{fs::Metadata, io, path::Path, time::SystemTime};

/// Which file a path leads to, and the state that it is in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub(super) id: FileId,
    pub(super) length: u64,
    modified: Option<SystemTime>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct FileId {
    device_and_inode: (u64, u64),
    /// An inode's number is used again once nothing holds the file open.
    created: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let file = path.metadata()?;
        let id = FileId { device_and_inode: device_and_inode(&file), created: file.created().ok() };
        Ok(Self { id, length: file.len(), modified: file.modified().ok() })
    }
}

#[cfg(unix)]
fn device_and_inode(file: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// Elsewhere, a database cannot be replaced while it is open.
#[cfg(not(unix))]
fn device_and_inode(_: &Metadata) -> (u64, u64) {
    (0, 0)
}
