//! Drops a row that no result has room for as it arrives. The driver would read it whole, and a
//! row can be a gigabyte.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use bytes::{Buf, BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The first value of the row that stands in for one that was dropped. No data holds it by chance.
pub(super) static DROPPED: LazyLock<[u8; 16]> = LazyLock::new(rand::random);

/// Of any message but a row. An error may quote a whole value.
const LONGEST_MESSAGE: usize = 8 << 20;
/// A message's tag and its length. A row's count of columns comes next.
const HEADER: usize = 5;
const ROW: u8 = b'D';

/// A connection, less the rows that are longer than `longest_row`.
pub(super) struct Sieve<S> {
    pub(super) stream: S,
    longest_row: Arc<AtomicUsize>,
    /// As much of the next header as has come.
    header: Vec<u8>,
    /// How much of the current message is still to come, and whether it is dropped.
    rest: usize,
    is_dropping: bool,
    passed: BytesMut,
}

impl<S> Sieve<S> {
    pub(super) fn new(stream: S, longest_row: Arc<AtomicUsize>) -> Self {
        let (header, rest, is_dropping, passed) = Default::default();
        Self { stream, longest_row, header, rest, is_dropping, passed }
    }

    fn sift(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.rest == 0 {
                self.header.push(bytes.get_u8());
                self.begin_message()?;
                continue;
            }
            let (body, later) = bytes.split_at(self.rest.min(bytes.len()));
            if !self.is_dropping {
                self.passed.put(body);
            }
            (self.rest, bytes) = (self.rest - body.len(), later);
        }
        Ok(())
    }

    /// Decides on a message, once enough of its header has come.
    fn begin_message(&mut self) -> io::Result<()> {
        let [tag, a, b, c, d, ref columns @ ..] = self.header[..] else { return Ok(()) };
        // The length counts itself, and not the tag.
        let size = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_add(1).max(HEADER);
        if tag != ROW && size > LONGEST_MESSAGE {
            return Err(io::Error::other(format!("it sent a message of {size} bytes")));
        }
        self.is_dropping = tag == ROW && size > self.longest_row.load(Relaxed).max(HEADER + 2);
        match *columns {
            _ if !self.is_dropping => self.passed.put(&self.header[..]),
            [high, low] => self.put_stand_in(u16::from_be_bytes([high, low]).max(1)),
            _ => return Ok(()),
        }
        self.rest = size.saturating_sub(self.header.len());
        self.header.clear();
        Ok(())
    }

    /// A row of [`DROPPED`], and then nulls.
    fn put_stand_in(&mut self, columns: u16) {
        self.passed.put_u8(ROW);
        self.passed.put_u32(4 + 2 + 4 * u32::from(columns) + DROPPED.len() as u32);
        self.passed.put_u16(columns);
        self.passed.put_u32(DROPPED.len() as u32);
        self.passed.put(&DROPPED[..]);
        (1..columns).for_each(|_| self.passed.put_i32(-1));
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Sieve<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        while self.passed.is_empty() {
            ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
            if buffer.filled().len() == start {
                break;
            }
            let sifted = self.sift(&buffer.filled()[start..]);
            buffer.set_filled(start);
            sifted?;
        }
        let length = self.passed.len().min(buffer.remaining());
        buffer.put_slice(&self.passed[..length]);
        self.passed.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Sieve<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(tag: u8, body: &[u8]) -> Vec<u8> {
        [&[tag][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
    }

    /// A row of `value` and a null.
    fn row(value: &[u8]) -> Vec<u8> {
        message(ROW, &[&[0, 2][..], &(value.len() as u32).to_be_bytes(), value, &[255; 4]].concat())
    }

    #[test]
    fn only_a_long_row_is_replaced_however_the_bytes_are_cut() {
        let around = |middle: &[u8]| {
            [message(b'2', b""), row(b"short"), row(middle), message(b'C', &[ROW; 99])].concat()
        };
        let sent = around(&[ROW; 100]);
        for size in 1..=sent.len() {
            let mut sieve = Sieve::new((), Arc::new(64.into()));
            sent.chunks(size).for_each(|chunk| sieve.sift(chunk).unwrap());
            assert_eq!(sieve.passed, around(&*DROPPED), "in pieces of {size}");
        }
    }
}
