//! The two pipes to a worker. What waits in either counts against the caller.

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, stream};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdin, ChildStdout},
};

use super::wire::{Instruction, Report};
use crate::{
    model::Error,
    shares::{Held, Kind, Share, compute, weight},
};

const LONGEST_LINE: usize = 256 << 20;
/// What a buffer may keep between lines, uncounted.
const BUFFER: usize = 16 << 10;

/// Why an instruction came to nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    /// The worker had ended before it was sent the instruction, so no script ran.
    #[error("the worker had ended")]
    Gone,
    #[error("the worker ended")]
    Ended,
    #[error("{0}")]
    Garbled(String),
    /// The caller's share of memory is used up.
    #[error("{0}")]
    Memory(Error),
}

impl From<serde_json::Error> for Broken {
    fn from(error: serde_json::Error) -> Self {
        Self::Garbled(error.to_string())
    }
}

/// What a worker says.
pub(super) struct Reports {
    pipe: ChildStdout,
    unread: BytesMut,
}

impl Reports {
    pub(super) fn new(pipe: ChildStdout) -> Self {
        Self { pipe, unread: BytesMut::new() }
    }

    /// The reports to come. Unlike a future of one, it can be left and polled again.
    pub(super) fn stream(&mut self) -> impl Stream<Item = Result<(Report, Held), Broken>> + Send {
        stream::unfold(self, |reports| async { Some((reports.next().await, reports)) })
    }

    /// The next report, and the memory that it holds. One whose future is dropped may be lost.
    pub(super) async fn next(&mut self) -> Result<(Report, Held), Broken> {
        let (mut held, mut searched) = (Share::current().nothing(Kind::Bytes), 0);
        let end = loop {
            if let Some(at) = self.unread[searched..].iter().position(|&byte| byte == b'\n') {
                break searched + at;
            }
            searched = self.unread.len();
            self.unread.reserve(BUFFER / 4);
            match self.pipe.read_buf(&mut self.unread).await {
                Ok(read @ 1..) if searched < LONGEST_LINE => {
                    held.grow(read).map_err(Broken::Memory)?;
                }
                _ => return Err(Broken::Ended),
            }
        };
        let line = self.unread.split_to(end + 1);
        if end > BUFFER {
            self.unread = BytesMut::from(&self.unread[..]);
        }
        compute(end, move || {
            held.grow(weight::of_json(&line)).map_err(Broken::Memory)?;
            Ok((serde_json::from_slice(&line)?, held))
        })
        .await
    }
}

/// What a worker is told.
pub(super) struct Instructions {
    pipe: ChildStdin,
    unsent: Bytes,
    waiting: Vec<u8>,
    held: Option<Held>,
}

impl Instructions {
    pub(super) fn new(pipe: ChildStdin) -> Self {
        Self { pipe, unsent: Bytes::new(), waiting: Vec::new(), held: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.unsent.is_empty() && self.waiting.is_empty()
    }

    pub(super) fn queue(&mut self, instruction: &Instruction<'_>) -> Result<(), Broken> {
        let before = self.waiting.len();
        serde_json::to_writer(&mut self.waiting, instruction)?;
        self.waiting.push(b'\n');
        let held = self.held.get_or_insert_with(|| Share::current().nothing(Kind::Bytes));
        held.grow(self.waiting.len() - before).map_err(Broken::Memory)
    }

    /// Sends all that is queued. If the future is dropped, the rest stays queued.
    pub(super) async fn flush(&mut self) -> std::io::Result<()> {
        while !self.is_empty() {
            if self.unsent.is_empty() {
                self.unsent = std::mem::take(&mut self.waiting).into();
            }
            self.pipe.write_all_buf(&mut self.unsent).await?;
            self.unsent = Bytes::new();
            if let Some(held) = &mut self.held {
                held.shrink_to(self.waiting.len());
            }
        }
        self.held = None;
        Ok(())
    }
}
