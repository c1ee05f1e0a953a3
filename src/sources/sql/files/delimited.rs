//! Reads CSV and TSV, a row at a time.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use csv_core::ReadRecordResult;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    grid::{Cell, Grid, Visit, filled},
    progress::Progress,
};
use crate::config::{Problem, files::FileSettings};

const SEPARATORS: &[u8] = b",;\t|";
/// How much of a file its separator is judged by.
const SAMPLE: u64 = 64 << 10;
const BUFFER: usize = 256 << 10;
const LONGEST_ROW: usize = 16 << 20;
const MOST_FIELDS: usize = 1 << 16;

pub(super) struct Delimited<'a> {
    path: &'a Path,
    encoding: Option<&'static Encoding>,
    separator: u8,
}

impl<'a> Delimited<'a> {
    pub(super) fn open(path: &'a Path, settings: &FileSettings) -> Result<Self, Problem> {
        let encoding = settings.encoding.as_ref().map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Problem::new(format!("There is no `encoding` {label:?}."))
                    .help("Name one such as windows-1252, shift_jis or utf-16le.")
            })
        });
        let mut file = Self { path, encoding: encoding.transpose()?, separator: b',' };
        file.separator = match settings.separator.as_deref() {
            Some("tab" | "\\t") => b'\t',
            Some(text) if text.len() == 1 => text.as_bytes()[0],
            Some(_) => {
                let problem = Problem::new("`separator` must be one ASCII character.");
                return Err(problem.help("Write one such as \";\", or tab."));
            }
            None => file.guess_separator().map_err(unreadable)?,
        };
        Ok(file)
    }

    fn text(&self) -> io::Result<impl Read + use<>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        Ok(decoder.build(File::open(self.path)?))
    }

    /// The one that gives the most rows one number of fields.
    fn guess_separator(&self) -> io::Result<u8> {
        let mut sample = Vec::new();
        self.text()?.take(SAMPLE).read_to_end(&mut sample)?;
        let is_named = |name| self.path.extension().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let usual = if is_named("tsv") || is_named("tab") { b'\t' } else { b',' };
        let score = |separator: u8| {
            let (mut records, mut counts) = (Records::new(&sample[..], separator), BTreeMap::new());
            let mut first = None;
            while let Ok(true) = records.advance() {
                first.get_or_insert(records.fields);
                *counts.entry(records.fields).or_insert(0_usize) += 1;
            }
            // What stands in only a few rows, and not in the first, is a part of their text.
            let all: usize = counts.values().sum();
            let is_likely = |fields, rows| {
                fields > 1 && (first == Some(fields) || (rows > 1 && rows * 4 > all))
            };
            let best = counts.into_iter().filter(|(fields, rows)| is_likely(*fields, *rows));
            best.map(|(fields, rows)| (rows, separator != b',', fields)).max()
        };
        let scores =
            SEPARATORS.iter().filter_map(|separator| Some((score(*separator)?, *separator)));
        let is_settled = usual == b'\t' && sample.contains(&usual);
        Ok(scores.max().filter(|_| !is_settled).map_or(usual, |(_, separator)| separator))
    }
}

impl Grid for Delimited<'_> {
    fn each_row(&mut self, progress: &mut Progress<'_>, visit: Visit<'_>) -> Result<(), Problem> {
        let length = self.path.metadata().map_err(unreadable)?.len();
        let text = BufReader::with_capacity(BUFFER, self.text().map_err(unreadable)?);
        let mut records = Records::new(text, self.separator);
        while records.advance()? {
            let row = records.cells().ok_or_else(|| {
                Problem::new(format!("Row {} is not UTF-8 text.", records.number)).help(
                    "Save the file as UTF-8, or name its `encoding` in doorkeep.yaml, as in \
                     files: {path: NAME.csv, encoding: windows-1252}.",
                )
            })?;
            progress.row(records.bytes, length)?;
            if filled(&row) > 0 && visit(records.number, &row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn has_semicolons(&self) -> bool {
        self.separator == b';'
    }
}

/// Drives the parser, which neither counts blank lines nor bounds a row nor misses a last quote.
struct Records<Text> {
    /// The line break at its end closes the last row, unless that is inside quotes.
    text: io::Chain<Text, &'static [u8]>,
    parser: csv_core::Reader,
    row: Vec<u8>,
    ends: Vec<usize>,
    fields: usize,
    number: u64,
    bytes: u64,
    is_after_return: bool,
}

impl<Text: BufRead> Records<Text> {
    fn new(text: Text, separator: u8) -> Self {
        Self {
            text: text.chain(b"\n"),
            parser: csv_core::ReaderBuilder::new().delimiter(separator).build(),
            row: vec![0; 4096],
            ends: vec![0; 64],
            fields: 0,
            number: 0,
            bytes: 0,
            is_after_return: false,
        }
    }

    /// Reads a row, if there is another.
    fn advance(&mut self) -> Result<bool, Problem> {
        loop {
            match self.text.fill_buf().map_err(unreadable)?.first().copied() {
                None => return Ok(false),
                Some(end @ (b'\r' | b'\n')) => {
                    self.number += u64::from(end == b'\r' || !self.is_after_return);
                    self.is_after_return = end == b'\r';
                    self.text.consume(1);
                }
                Some(_) => break,
            }
        }
        (self.number, self.fields) = (self.number + 1, 0);
        let mut length = 0;
        loop {
            let input = self.text.fill_buf().map_err(unreadable)?;
            if input.is_empty() || length >= LONGEST_ROW || self.fields >= MOST_FIELDS {
                let fault = match input.is_empty() {
                    true => "opens a quote that is never closed",
                    false => {
                        "is over 16 MiB or 65,536 fields, as it is when a quote is never closed"
                    }
                };
                let problem = Problem::new(format!("Row {} {fault}.", self.number));
                return Err(problem.help("Close it, and write \"\" for a quote inside a field."));
            }
            let (result, read, written, ended) = self.parser.read_record(
                input,
                &mut self.row[length..],
                &mut self.ends[self.fields..],
            );
            self.is_after_return = input[..read].ends_with(b"\r");
            self.text.consume(read);
            (length, self.fields, self.bytes) =
                (length + written, self.fields + ended, self.bytes + read as u64);
            match result {
                ReadRecordResult::OutputFull => self.row.resize(2 * self.row.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => return Ok(true),
            }
        }
    }

    /// The row that was read, if it is text. UTF-16 with no mark is valid UTF-8, full of zeros.
    fn cells(&self) -> Option<Vec<Cell<'_>>> {
        let ends = &self.ends[..self.fields];
        let text =
            str::from_utf8(&self.row[..*ends.last()?]).ok().filter(|it| !it.contains('\0'))?;
        let (mut cells, mut start) = (Vec::with_capacity(ends.len()), 0);
        for &end in ends {
            cells.push(Cell::text(text.get(start..end)?));
            start = end;
        }
        Some(cells)
    }
}

fn unreadable(error: io::Error) -> Problem {
    Problem::new(format!("Cannot read the file: {error}."))
        .help("Check that this user may read it.")
}
