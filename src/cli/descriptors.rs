//! The limit on open files, which every connection counts against.

/// Raises the soft limit as far as the system lets a process raise its own.
#[cfg(unix)]
pub(super) fn raise_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// macOS refuses a number above its own ceiling, which it does not report as the hard limit.
    const CHOICES: [u64; 3] = [1 << 20, 1 << 16, 10_240];

    let limit = getrlimit(Resource::Nofile);
    for wanted in CHOICES.map(|it| it.min(limit.maximum.unwrap_or(u64::MAX))) {
        if limit.current.is_none_or(|current| current >= wanted)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok()
        {
            return;
        }
    }
}

#[cfg(not(unix))]
pub(super) fn raise_limit() {}
