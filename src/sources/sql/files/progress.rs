//! Tells whoever waits how far a load is, and stops one that nobody wants.

use std::{
    path::Path,
    sync::OnceLock,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use crate::config::Problem;

/// Takes a file, and the percentage of it that is loaded. The last call has none.
type Display = fn(&Path, Option<u8>);

static DISPLAY: OnceLock<Display> = OnceLock::new();

/// A file that loads in less than this shows nothing.
const INTERVAL: Duration = Duration::from_millis(200);
const ROWS_BETWEEN_LOOKS: u32 = 1024;

/// Has `display` told of every slow load in this process.
pub(crate) fn show_progress(display: Display) {
    DISPLAY.get_or_init(|| display);
}

pub(super) struct Progress<'a> {
    file: &'a Path,
    stop: &'a CancellationToken,
    /// The part of the whole work that the pass in hand is: its start, and its length.
    pub(super) pass: (f64, f64),
    rows: u32,
    shown: Instant,
    is_shown: bool,
}

impl<'a> Progress<'a> {
    pub(super) fn new(file: &'a Path, stop: &'a CancellationToken) -> Self {
        Self { file, stop, pass: (0.0, 1.0), rows: 0, shown: Instant::now(), is_shown: false }
    }

    /// Counts a row, which ends at `done` of `all` in this pass.
    pub(super) fn row(&mut self, done: u64, all: u64) -> Result<(), Problem> {
        self.rows = self.rows.wrapping_add(1);
        if !self.rows.is_multiple_of(ROWS_BETWEEN_LOOKS) {
            return Ok(());
        }
        if let Some(display) = DISPLAY.get().filter(|_| self.shown.elapsed() > INTERVAL) {
            let part = (done as f64 / all.max(1) as f64).min(1.0);
            display(self.file, Some((100.0 * (self.pass.0 + self.pass.1 * part)) as u8));
            (self.shown, self.is_shown) = (Instant::now(), true);
        }
        if self.stop.is_cancelled() { Err(Problem::new("The source was closed.")) } else { Ok(()) }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Some(display) = DISPLAY.get().filter(|_| self.is_shown) {
            display(self.file, None);
        }
    }
}
