//! Writes lines on a thread of its own, so that a stalled disk or pipe stalls no request.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// Nobody waits longer than this for a write.
const STALLED_AFTER: Duration = Duration::from_secs(1);

/// Past this many unwritten bytes, lines are dropped and counted.
const BACKLOG: usize = 4 << 20;

/// What a line takes in the backlog beside its text.
const OVERHEAD: usize = 128;

#[derive(Clone)]
pub(crate) struct Writer {
    lines: mpsc::Sender<(Vec<u8>, oneshot::Sender<()>)>,
    progress: Arc<Progress>,
    lost: Arc<AtomicU64>,
}

#[derive(Default)]
struct Progress {
    backlog: AtomicUsize,
    /// When the write that is under way began.
    writing_since: Mutex<Option<Instant>>,
}

/// A line that is on its way.
pub(crate) struct Written(oneshot::Receiver<()>);

impl Writer {
    /// The thread ends when the last clone is dropped and its lines are written.
    pub(crate) fn spawn(
        name: &str,
        lost: &Arc<AtomicU64>,
        mut write: impl FnMut(&[u8]) + Send + 'static,
    ) -> io::Result<Self> {
        let (lines, unwritten) = mpsc::channel::<(Vec<u8>, oneshot::Sender<()>)>();
        let writer = Self { lines, progress: Arc::default(), lost: Arc::clone(lost) };
        let progress = Arc::clone(&writer.progress);
        std::thread::Builder::new().name(name.to_owned()).spawn(move || {
            for (line, _wakes_on_drop) in unwritten {
                if !line.is_empty() {
                    *progress.writing_since.lock() = Some(Instant::now());
                    write(&line);
                    *progress.writing_since.lock() = None;
                }
                progress.backlog.fetch_sub(line.len() + OVERHEAD, SeqCst);
            }
        })?;
        Ok(writer)
    }

    /// Gives nothing to wait for if the line is dropped, or the writes have stalled.
    pub(crate) fn send(&self, line: Vec<u8>) -> Option<Written> {
        let (size, (wake, woken)) = (line.len() + OVERHEAD, oneshot::channel());
        let fits = self.progress.backlog.fetch_add(size, SeqCst) < BACKLOG;
        if !fits || self.lines.send((line, wake)).is_err() {
            self.progress.backlog.fetch_sub(size, SeqCst);
            self.lost.fetch_add(1, SeqCst);
            return None;
        }
        (!self.has_stalled()).then_some(Written(woken))
    }

    /// Blocks until every line is written, or the writes stall.
    pub(crate) fn drain(&self) {
        let began = Instant::now();
        while self.progress.backlog.load(SeqCst) > 0
            && !self.has_stalled()
            && began.elapsed() < STALLED_AFTER
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn has_stalled(&self) -> bool {
        self.progress.writing_since.lock().is_some_and(|since| since.elapsed() >= STALLED_AFTER)
    }
}

impl Written {
    pub(super) async fn wait(self) {
        tokio::time::timeout(STALLED_AFTER, self.0).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stalled_writer_keeps_its_backlog_in_order_and_counts_the_rest() {
        let ((written, read), lost) = (mpsc::sync_channel(0), Arc::default());
        let write = move |line: &[u8]| written.send(line[0]).expect("the test reads");
        let writer = Writer::spawn("test", &lost, write).expect("a thread starts");
        writer.send(vec![0; 1 << 20]).expect("it has not stalled yet").wait().await;
        for number in 1..10 {
            writer.send(vec![number; 1 << 20]);
        }
        drop(writer);
        assert_eq!((read.iter().collect::<Vec<_>>(), lost.load(SeqCst)), (vec![0, 1, 2, 3], 6));
    }
}
