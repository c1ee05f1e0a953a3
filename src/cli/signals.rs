//! Ctrl-C, and the SIGTERM and SIGHUP that a supervisor sends.

use super::failure::Failure;
use crate::server::Server;

/// Starts listening at once. The future ends at the first signal; a second one ends the process.
pub(super) fn stop_requested() -> Result<impl Future<Output = ()> + Send + 'static, Failure> {
    let mut signals = Signals::new().map_err(cannot_listen)?;
    Ok(async move {
        signals.next().await;
        tokio::spawn(async move {
            signals.next().await;
            std::process::exit(130);
        });
    })
}

/// Starts listening at once. The future reloads `server` at each SIGHUP.
#[cfg(unix)]
pub(super) fn reloads(server: Server) -> Result<impl Future<Output = ()>, Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangups = signal(SignalKind::hangup()).map_err(cannot_listen)?;
    Ok(async move {
        while hangups.recv().await.is_some() {
            if server.reload().await.is_err() {
                tracing::warn!(
                    "SIGHUP: not everything was reloaded, for the reasons logged before"
                );
            }
        }
    })
}

#[cfg(not(unix))]
pub(super) fn reloads(_: Server) -> Result<impl Future<Output = ()>, Failure> {
    Ok(std::future::pending())
}

fn cannot_listen(error: std::io::Error) -> Failure {
    Failure::Failed(format!("Cannot listen for signals: {error}."))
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
