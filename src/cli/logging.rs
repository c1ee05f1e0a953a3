//! Sends the log to stderr, since stdout may be carrying the protocol.

use std::{
    fmt,
    io::{self, Write},
};

use tracing::{Level, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    field::MakeExt,
    filter::Targets,
    fmt::{
        format::{Writer, debug_fn},
        writer::BoxMakeWriter,
    },
    prelude::*,
};

use super::terminal;
use crate::{
    config::{Config, Problem},
    telemetry,
};

/// Starts the log: JSON in production, and lines for people elsewhere. `usual` is doorkeep's own
/// level where `DOORKEEP_LOG` gives none.
pub(super) fn start(config: &Config, usual: Level) -> Result<(), Problem> {
    start_with(config, usual, BoxMakeWriter::new(io::stderr))
}

/// Starts the log of a server, which no request waits for. While its reader stalls, lines are
/// dropped and counted.
pub(super) fn start_for_server(config: &Config) -> Result<ServerLog, Problem> {
    let write = |line: &[u8]| drop(io::stderr().write_all(line));
    let writer = telemetry::Writer::spawn("log", &telemetry::LOG_LINES_LOST, write)
        .map_err(|error| Problem::new(format!("Cannot start the log: {error}.")))?;
    let queue = Queued(writer.clone());
    start_with(config, Level::INFO, BoxMakeWriter::new(move || queue.clone()))?;
    // The usual hook writes to stderr itself, and would wait for its reader.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(ServerLog(writer))
}

/// Writes what is left of the log when it is dropped.
#[must_use]
pub(super) struct ServerLog(telemetry::Writer);

impl ServerLog {
    /// Comes before anything else that is written to stderr, to keep the order.
    pub(super) fn flush(&self) {
        self.0.drain();
    }
}

impl Drop for ServerLog {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Each write is one whole entry.
#[derive(Clone)]
struct Queued(telemetry::Writer);

impl Write for Queued {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.0.send(entry.to_vec());
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_with(config: &Config, usual: Level, writer: BoxMakeWriter) -> Result<(), Problem> {
    let filter = match config.variables.get("DOORKEEP_LOG") {
        Some(text) => parse(text)?,
        None => up_to(usual.into()),
    };
    let layer = tracing_subscriber::fmt::layer().with_writer(writer).log_internal_errors(false);
    let layer = if config.settings.server.production {
        layer.json().flatten_event(true).with_span_list(false).boxed()
    } else {
        (layer.with_ansi(terminal::takes_color(&io::stderr())).with_target(false))
            .fmt_fields(debug_fn(write_field).delimited(" "))
            .boxed()
    };
    // This fails only if the log has been started already.
    let _ = tracing_subscriber::registry().with(layer).with(filter).try_init();
    Ok(())
}

fn parse(text: &str) -> Result<Targets, Problem> {
    let filter = if text.contains('=') { text.parse().ok() } else { text.parse().ok().map(up_to) };
    filter.ok_or_else(|| {
        Problem::new(format!("DOORKEEP_LOG cannot be {text:?}."))
            .help("Write off, error, warn, info, debug, or a list such as warn,doorkeep=debug.")
    })
}

/// Libraries log whole messages at their finer levels, so those are had only by name. What rmcp
/// logs also comes back as an error, in better words.
fn up_to(level: LevelFilter) -> Targets {
    Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("doorkeep", level)
        .with_target("rmcp", LevelFilter::OFF)
}

/// No value can end its line, so a caller's text cannot pass for an entry.
fn write_field(writer: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = terminal::one_line(&format!("{value:?}"));
    match field.name() {
        "message" => writer.write_str(&value),
        name => write!(writer, "{name}={value}"),
    }
}
