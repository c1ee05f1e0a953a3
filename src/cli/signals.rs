//! Ctrl-C, and the SIGTERM that a supervisor sends.

use super::failure::Failure;

/// Starts listening at once. The future ends at the first signal; a second one ends the process.
pub(super) fn stop_requested() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    let mut signals = Signals::new()
        .map_err(|error| Failure::Failed(format!("Cannot listen for signals: {error}.")))?;
    Ok(async move {
        signals.next().await;
        tokio::spawn(async move {
            signals.next().await;
            std::process::exit(130);
        });
    })
}

/// Drops `work` at a signal, so that what it holds is cleared away.
pub(super) async fn interruptible<T>(
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let stop = stop_requested()?;
    tokio::select! {
        outcome = work => outcome,
        () = stop => Err(Failure::Interrupted),
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
