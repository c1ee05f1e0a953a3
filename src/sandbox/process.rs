//! One worker process, as the server sees it.

use std::{
    collections::VecDeque,
    io,
    path::{Path, PathBuf},
    pin::pin,
    process::Stdio,
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, future::OptionFuture, stream::FuturesUnordered};
use serde_json::value::RawValue;
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep_until},
};

use super::{
    pipes::{Broken, Instructions, Reports},
    wire::{Event, Instruction, Limits, REQUESTS_AT_ONCE, Report, VERSION, WORKER_FLAG},
    worker,
};
use crate::{model::Error, shares::Share};

const LONGEST_START: Duration = Duration::from_secs(30);
const LONGEST_TIMER: Duration = Duration::from_secs(24 * 60 * 60);
/// What a program may need in order to start, and the time zone. A script cannot read them.
const INHERITED: [&str; 4] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "TZ"];
const HOW_TO_BE_A_WORKER: &str = "Call `doorkeep::run_worker_if_asked()` first thing in `main`.";

/// Dropping it kills the process, whatever the script is doing.
pub(crate) struct Worker {
    /// The work that it has been given, for which it is likely to be warm.
    pub(crate) warm: VecDeque<u64>,
    _child: Child,
    input: Instructions,
    output: Reports,
    at_rest: bool,
}

impl Worker {
    pub(crate) async fn start(program: Option<&Path>, limits: Limits) -> Result<Self, Error> {
        // A program that does not answer as a worker would run its `main`, and start more of itself.
        if worker::was_asked() || (program.is_none() && !worker::can_be_asked()) {
            return Err(Error::failed(format!(
                "This program cannot run script tools. {HOW_TO_BE_A_WORKER}"
            )));
        }
        let program = program.map_or_else(own_program, Path::to_owned);
        let mut worker = Self::spawn(&program, limits).map_err(|error| {
            tracing::error!(?program, %error, "cannot start a script worker");
            Error::failed(format!("A script worker could not be started: {error}."))
        })?;
        let greeting = Share::current().server().scope(worker.output.next());
        match tokio::time::timeout(LONGEST_START, greeting).await {
            Ok(Ok((Report::Ready(version), _))) if version == VERSION => Ok(worker),
            Ok(Err(Broken::Memory(refusal))) => Err(refusal),
            _ => Err(Error::failed(format!(
                "The script worker did not answer as doorkeep {VERSION}. {HOW_TO_BE_A_WORKER}"
            ))),
        }
    }

    fn spawn(program: &Path, limits: Limits) -> io::Result<Self> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(program);
        command.arg(WORKER_FLAG).arg(serde_json::to_string(&limits)?);
        command.env_clear().envs(inherited);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        // Ctrl-C is for the server, which lets the calls in flight finish.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            warm: VecDeque::new(),
            _child: child,
            input: Instructions::new(input),
            output: Reports::new(output),
            at_rest: true,
        })
    }

    /// Whether it has finished all that it was told to do.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.at_rest
    }

    /// Sends an instruction, and serves the script until the report that ends it. `hear` takes each
    /// event, and for a request gives the future of its reply.
    pub(crate) async fn instruct<F: Future<Output = serde_json::Result<Box<RawValue>>>>(
        &mut self,
        instruction: &Instruction<'_>,
        mut hear: impl FnMut(Event) -> Option<F>,
    ) -> Result<Report, Broken> {
        self.at_rest = false;
        self.input.queue(instruction)?;
        self.input.flush().await.map_err(|_| Broken::Gone)?;

        let mut reports = pin!(self.output.stream());
        let mut replies = FuturesUnordered::new();
        let mut alarm = None;
        let report = loop {
            // Nothing here waits for anything else: the two sides could each wait for the other
            // to read, and a request that was left alone would keep its slot.
            // Reading comes first so that questions that were sent together are asked together.
            tokio::select! {
                biased;
                Some(report) = reports.next() => {
                    match report? {
                        (Report::Event(Event::WakeIn(wait)), _) => {
                            let wait = Duration::from_millis(wait).min(LONGEST_TIMER);
                            alarm = Some(Instant::now() + wait);
                        }
                        (Report::Event(event), held) => {
                            replies.extend(hear(event).map(|reply| reply.map(|it| (it, held))));
                        }
                        (report, _) => break report,
                    }
                    if replies.len() > REQUESTS_AT_ONCE {
                        return Err(Broken::Garbled("too many requests at once".to_owned()));
                    }
                }
                written = self.input.flush(), if !self.input.is_empty() => {
                    written.map_err(|_| Broken::Ended)?;
                }
                Some((reply, _)) = replies.next() => {
                    self.input.queue(&Instruction::Reply(&reply?))?;
                }
                Some(()) = OptionFuture::from(alarm.map(sleep_until)) => {
                    alarm = None;
                    self.input.queue(&Instruction::Wake)?;
                }
            }
        };
        drop(replies);
        // A worker at rest skips a late reply, but it must be sent whole.
        self.at_rest = self.input.flush().await.is_ok();
        Ok(report)
    }
}

/// Linux can still start a program whose file an upgrade has replaced.
fn own_program() -> PathBuf {
    let program = std::env::current_exe().ok().filter(|program| program.exists());
    program.unwrap_or_else(|| "/proc/self/exe".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_program_that_cannot_be_a_worker_is_told_so_and_not_started() {
        let limits = Limits { memory_bytes: 1, contexts: 1, message_bytes: 1 };
        let error = Worker::start(None, limits).await.err().unwrap();
        assert_eq!(
            error.message(),
            "This program cannot run script tools. \
             Call `doorkeep::run_worker_if_asked()` first thing in `main`."
        );
    }
}
