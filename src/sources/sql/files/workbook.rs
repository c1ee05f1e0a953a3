//! Reads the sheets of an xlsx file, a row at a time.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{
    grid::{Cell, Grid, Visit, filled},
    progress::Progress,
};
use crate::config::Problem;

const LARGEST_UNPACKED: u64 = 1 << 30;
/// Of a part that is no sheet, such as the texts that the sheets share. It is held in memory.
const LARGEST_HELD: u64 = 256 << 20;
/// As Excel has.
const MOST_COLUMNS: usize = 16_384;

pub(super) struct Workbook(Xlsx<BufReader<File>>);

pub(super) struct Sheet<'a> {
    pub(super) workbook: &'a mut Workbook,
    pub(super) name: &'a str,
}

impl Workbook {
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        check_size(path)?;
        calamine::open_workbook(path).map(Self).map_err(unreadable)
    }

    /// Each sheet of cells, and whether Excel shows it.
    pub(super) fn sheets(&self) -> Vec<(String, bool)> {
        let sheets = self.0.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        sheets.map(|it| (it.name.clone(), it.visible == SheetVisible::Visible)).collect()
    }
}

/// A part may unpack to more than it says, so each is unpacked once to see.
fn check_size(path: &Path) -> Result<(), Problem> {
    let file = BufReader::new(File::open(path).map_err(unreadable)?);
    let mut archive = ZipArchive::new(file).map_err(unreadable)?;
    let too_large = || {
        Problem::new("The workbook unpacks to more than 1 GiB, or its texts to more than 256 MiB.")
            .help("Save its sheets as CSV files.")
    };
    if archive.decompressed_size().is_some_and(|size| size > LARGEST_UNPACKED.into()) {
        return Err(too_large());
    }
    let mut left = LARGEST_UNPACKED;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let is_sheet = part.enclosed_name().is_some_and(|it| it.starts_with("xl/worksheets"));
        let size = part.size();
        left = left
            .checked_sub(size)
            .filter(|_| is_sheet || size <= LARGEST_HELD)
            .ok_or_else(too_large)?;
        if io::copy(&mut part.take(size + 1), &mut io::sink()).map_err(unreadable)? > size {
            return Err(unreadable("a part is longer than it says"));
        }
    }
    Ok(())
}

impl Grid for Sheet<'_> {
    fn each_row(&mut self, progress: &mut Progress<'_>, visit: Visit<'_>) -> Result<(), Problem> {
        let mut cells = self.workbook.0.worksheet_cells_reader(self.name).map_err(unreadable)?;
        let (last, mut number, mut row) = (u64::from(cells.dimensions().end.0), 0, Vec::new());
        loop {
            let next = cells.next_cell().map_err(unreadable)?;
            let position = next.as_ref().map(calamine::Cell::get_position);
            if position.is_none_or(|(line, _)| u64::from(line) + 1 != number) {
                progress.row(number, last)?;
                if filled(&row) > 0 && visit(number, &row)?.is_break() {
                    return Ok(());
                }
                row.clear();
            }
            let (Some(next), Some((line, column))) = (next, position) else { return Ok(()) };
            let (cell, column) = (cell(next.get_value()), column as usize);
            number = u64::from(line) + 1;
            if !cell.is_empty() && column < MOST_COLUMNS {
                row.resize(row.len().max(column + 1), Cell::Empty);
                row[column] = cell;
            }
        }
    }
}

fn cell<'a>(value: &DataRef<'a>) -> Cell<'a> {
    match value {
        DataRef::Int(whole) => Cell::Number(*whole as f64),
        DataRef::Float(real) => Cell::Number(*real),
        DataRef::SharedString(text) => Cell::text(text),
        DataRef::String(text) | DataRef::DurationIso(text) => Cell::text(text).to_static(),
        DataRef::DateTimeIso(text) => Cell::text(&text.replacen('T', " ", 1)).to_static(),
        DataRef::Bool(on) => Cell::text(if *on { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(moment) => Cell::Text(moment_text(moment).into()),
        DataRef::Error(_) | DataRef::Empty => Cell::Empty,
    }
}

/// As SQLite's own functions write dates and times.
fn moment_text(moment: &ExcelDateTime) -> String {
    const DAY: f64 = 24.0 * 60.0 * 60.0;
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let (sign, seconds) =
            (if days < 0.0 { "-" } else { "" }, (days.abs() * DAY).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hours, minutes, seconds, millis) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hours, minutes, seconds, millis) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hours:02}:{minutes:02}:{seconds:02}"),
        _ => format!("{date} {hours:02}:{minutes:02}:{seconds:02}.{millis:03}"),
    }
}

fn unreadable(cause: impl Display) -> Problem {
    Problem::new(format!("Cannot read the workbook: {cause}."))
        .help("Save it again as .xlsx, with no password.")
}
