//! The worker's end of the pipes.

use std::{
    cell::RefCell,
    io::{self, BufRead, BufWriter, StdinLock, StdoutLock, Write},
};

use serde::Serialize;

use crate::sandbox::wire::Instruction;

pub(super) struct Link {
    input: RefCell<StdinLock<'static>>,
    output: RefCell<BufWriter<StdoutLock<'static>>>,
    longest: usize,
}

impl Link {
    pub(super) fn new(longest: usize) -> Self {
        let (input, output) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
        Self { input: input.into(), output: output.into(), longest }
    }

    /// Sends what has been written, and waits for the next order.
    pub(super) fn receive<'a>(&self, line: &'a mut String) -> io::Result<Instruction<'a>> {
        self.flush()?;
        line.clear();
        self.input.borrow_mut().read_line(line)?;
        Ok(serde_json::from_str(line)?)
    }

    /// Whether a script may send `json`. A line break would let it forge a second report, which
    /// the server would take for the answer to another caller.
    pub(super) fn admits(&self, json: &str) -> bool {
        json.len() <= self.longest && !json.contains('\n')
    }

    /// Writes the `kind` of [`Report`](crate::sandbox::wire::Report) that holds `json`.
    pub(super) fn write(&self, kind: &str, json: &str) -> io::Result<()> {
        writeln!(self.output.borrow_mut(), r#"{{"{kind}":{json}}}"#)
    }

    pub(super) fn report(&self, kind: &str, value: &impl Serialize) -> io::Result<()> {
        self.write(kind, &serde_json::to_string(value)?)?;
        self.flush()
    }

    pub(super) fn flush(&self) -> io::Result<()> {
        self.output.borrow_mut().flush()
    }
}
