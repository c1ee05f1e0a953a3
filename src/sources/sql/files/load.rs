//! Makes a database of a list of files.

use std::{path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::{
    delimited::Delimited,
    listing::{Format, Listed},
    parquet,
    progress::Progress,
    sheet,
    store::Store,
    workbook::{Sheet, Workbook},
};
use crate::{
    config::{Problem, Purpose},
    model::did_you_mean,
    sources::sql::{
        schema::Table,
        sqlite::{File, Sqlite},
    },
};

pub(super) struct Loaded {
    pub(super) database: Arc<Sqlite>,
    pub(super) tables: Vec<Table>,
    /// What was left undecided or left out, each with a next step.
    pub(super) cautions: Vec<(String, String)>,
}

/// This blocks.
pub(super) fn all(files: &[Listed], stop: &CancellationToken) -> Result<Loaded, Problem> {
    let mut database = File::temporary()?;
    let (mut store, mut cautions) = (Store::open(database.path())?, Vec::new());
    for file in files {
        let path = &file.stamp.path;
        let found =
            one(file, &mut store, &mut Progress::new(path, stop)).map_err(|it| it.in_file(path))?;
        if !file.stamp.stands() {
            return Err(Problem::new("The file changed while it was read.")
                .help("Try again.")
                .in_file(path));
        }
        let said = |it: Problem| {
            (format!("{}: {}", path.display(), it.message), it.help.unwrap_or_default())
        };
        cautions.extend(found.into_iter().map(said));
    }
    let tables = store.close()?;
    database.is_read_only = true;
    Ok(Loaded { database: Sqlite::of(database, Purpose::Check), tables, cautions })
}

/// Gives its warnings.
fn one(
    file: &Listed,
    store: &mut Store,
    progress: &mut Progress<'_>,
) -> Result<Vec<Problem>, Problem> {
    let path = &file.stamp.path;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match (file.format, file.entries.last()) {
        (Format::Delimited, Some(settings)) => {
            sheet::load(&mut Delimited::open(path, settings)?, &stem, settings, store, progress)
        }
        (Format::Workbook, _) => workbook(path, &stem, file, store, progress),
        _ => parquet::load(path, &stem, store, progress).map(|()| Vec::new()),
    }
}

fn workbook(
    path: &Path,
    stem: &str,
    file: &Listed,
    store: &mut Store,
    progress: &mut Progress<'_>,
) -> Result<Vec<Problem>, Problem> {
    let workbook = &mut Workbook::open(path)?;
    let sheets = workbook.sheets();
    let is_same = |one: &str, other: &str| one.trim().to_lowercase() == other.trim().to_lowercase();
    for named in file.entries.iter().filter_map(|entry| entry.sheet.as_ref()) {
        if !sheets.iter().any(|(name, _)| is_same(name, named)) {
            let hint = did_you_mean(named, sheets.iter().map(|it| it.0.as_str()));
            return Err(Problem::new(format!("There is no sheet {named:?}.{hint}"))
                .help("Correct `sheet`."));
        }
    }
    let mut chosen = Vec::new();
    for (name, is_shown) in &sheets {
        let mut entries = file.entries.iter().rev();
        let settings =
            entries.find(|it| it.sheet.as_ref().map_or(*is_shown, |it| is_same(it, name)));
        if let Some(settings) = settings
            && sheet::holds_anything(&mut Sheet { workbook, name }, progress)?
        {
            chosen.push((name, settings));
        }
    }
    let mut warnings = Vec::new();
    if chosen.is_empty() {
        warnings.push(sheet::empty());
    }
    for (name, settings) in &chosen {
        let table =
            if chosen.len() == 1 { stem.to_owned() } else { format!("{stem}_{}", name.trim()) };
        warnings.extend(sheet::load(
            &mut Sheet { workbook, name },
            &table,
            settings,
            store,
            progress,
        )?);
    }
    Ok(warnings)
}
