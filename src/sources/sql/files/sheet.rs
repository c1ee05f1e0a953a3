//! Makes a table of a grid. It is read three times, so that nothing grows with it: its top for the
//! header, all of it for the kinds of its columns, and all of it again for the values.

use std::ops::ControlFlow::{Break, Continue};

use super::{
    grid::{Cell, Grid, filled, span},
    kinds::{self, Kind, Stored, Survey},
    layout::{self, Notes, Outline},
    progress::Progress,
    store::{NewColumn, Store},
};
use crate::config::{Problem, files::FileSettings};

/// How many rows the header is looked for among.
const TOP: usize = 200;

/// What a first reading finds.
#[derive(Default)]
struct Findings {
    header: u64,
    names: Vec<String>,
    surveys: Vec<Survey>,
    /// The first row that is no data, if there is one.
    notes: Option<u64>,
}

pub(super) fn holds_anything(
    grid: &mut dyn Grid,
    progress: &mut Progress<'_>,
) -> Result<bool, Problem> {
    let mut is_found = false;
    grid.each_row(progress, &mut |_, _| {
        is_found = true;
        Ok(Break(()))
    })?;
    Ok(is_found)
}

pub(super) fn empty() -> Problem {
    Problem::new("There is nothing in it, so it gives no table.")
        .help("Check the file, and its `header_row`.")
}

/// Gives its warnings.
pub(super) fn load(
    grid: &mut dyn Grid,
    name: &str,
    settings: &FileSettings,
    store: &mut Store,
    progress: &mut Progress<'_>,
) -> Result<Vec<Problem>, Problem> {
    progress.pass = (0.0, 0.3);
    let Findings { header, mut names, mut surveys, notes } = survey(grid, settings, progress)?;
    let width = names.len().max(surveys.len());
    names.resize(width, String::new());
    surveys.resize(width, Survey::default());
    if let Some(unknown) =
        settings.text.iter().find(|it| !names.iter().any(|name| name.eq_ignore_ascii_case(it)))
    {
        let problem = Problem::new(format!("There is no column {unknown:?} to keep as `text`."));
        return Err(problem.help(format!("The columns are: {}.", names.join(", "))));
    }

    let (mut warnings, mut columns, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    let kinds = kinds::decide(&surveys, settings, grid.has_semicolons());
    for (index, (written, mut kind)) in names.iter().zip(kinds).enumerate() {
        if settings.text.iter().any(|it| it.eq_ignore_ascii_case(written)) {
            kind = Kind::Text;
        }
        let mut column = match written.as_str() {
            "" if !surveys[index].is_used => continue,
            "" => NewColumn::new(&format!("column_{}", index + 1), kind.affinity()),
            written => NewColumn::new(written, kind.affinity()),
        };
        if let Some((why, setting)) = kind.doubt() {
            column.comment = format!("kept as written, since {why}; the owner can set {setting}");
            let problem = Problem::new(format!(
                "The column {:?} of {name:?} is kept as text, since {why}.",
                column.name
            ));
            warnings.push(problem.help(format!("Set {setting} for this file, under `files`.")));
        }
        columns.push(column);
        kept.push((index, kind));
    }
    if columns.is_empty() {
        return Ok(vec![empty()]);
    }
    if let Some(first) = notes.filter(|_| settings.last_row.is_none()) {
        let problem =
            Problem::new(format!("From row {first} on, {name:?} is taken for notes and left out."));
        warnings.push(
            problem
                .help("Set `last_row` for this file, under `files`, to say where the data ends."),
        );
    }

    progress.pass = (0.3, 0.7);
    let mut table = store.create(name, columns)?;
    grid.each_row(progress, &mut |number, row| {
        if notes.is_some_and(|first| number >= first) {
            return Ok(Break(()));
        }
        if number > header {
            let cell =
                |index: usize| row.get(index).map_or(&Cell::Empty, |it| present(it, settings));
            table.insert(kept.iter().map(|(index, kind)| Stored(*kind, cell(*index))))?;
        }
        Ok(Continue(()))
    })?;
    Ok(warnings)
}

fn present<'a, 'b>(cell: &'a Cell<'b>, settings: &FileSettings) -> &'a Cell<'b> {
    let is_missing =
        !settings.missing.is_empty() && settings.missing.iter().any(|it| *it == cell.to_text());
    if is_missing { &Cell::Empty } else { cell }
}

fn find_header(grid: &mut dyn Grid, progress: &mut Progress<'_>) -> Result<u64, Problem> {
    let mut top = Vec::new();
    grid.each_row(progress, &mut |number, row| {
        top.push(Outline::of(number, row));
        Ok(if top.len() < TOP { Continue(()) } else { Break(()) })
    })?;
    Ok(layout::header(&top).unwrap_or(0))
}

fn survey(
    grid: &mut dyn Grid,
    settings: &FileSettings,
    progress: &mut Progress<'_>,
) -> Result<Findings, Problem> {
    let header = settings.header_row.map_or_else(|| find_header(grid, progress), Ok)?;
    let mut found = Findings { header, ..Findings::default() };
    let mut notes = Notes::default();
    // The findings as they were where notes may have begun.
    let mut before_notes = None;
    grid.each_row(progress, &mut |number, row| {
        if number == header {
            let name = |cell: &Cell<'_>| {
                cell.to_text().lines().map(str::trim).collect::<Vec<_>>().join(" ")
            };
            (found.names, notes) =
                (row.iter().map(name).collect(), Notes::below(header, filled(row)));
        }
        if number <= header {
            return Ok(Continue(()));
        }
        match settings.last_row {
            Some(last) if number > last => {
                found.notes = Some(number);
                return Ok(Break(()));
            }
            Some(_) => {}
            None if notes.may_begin(number, row) => {
                before_notes.get_or_insert_with(|| (number, found.surveys.clone()));
            }
            None if before_notes.is_some() && notes.is_data(row) => before_notes = None,
            None => {}
        }
        found.surveys.resize(found.surveys.len().max(span(row)), Survey::default());
        found
            .surveys
            .iter_mut()
            .zip(row)
            .for_each(|(survey, cell)| survey.add(present(cell, settings)));
        Ok(Continue(()))
    })?;
    if let Some((first, surveys)) = before_notes {
        (found.notes, found.surveys) = (Some(first), surveys);
    }
    Ok(found)
}
