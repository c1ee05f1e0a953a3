//! Finds the files that a source's entries match.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use glob::{MatchOptions, Pattern};
use indexmap::IndexMap;

use crate::config::{Config, Problem, Stamp, files::FileSettings};

const MOST_FILES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Delimited,
    Workbook,
    Parquet,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "csv" | "tsv" | "tab" => Some(Self::Delimited),
            "xlsx" | "xlsm" => Some(Self::Workbook),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// A file as it was found, and the entries that match it.
#[derive(Debug, Clone)]
pub(super) struct Listed {
    pub(super) stamp: Stamp,
    pub(super) format: Format,
    pub(super) entries: Vec<Arc<FileSettings>>,
}

impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        self.stamp == other.stamp
    }
}

pub(super) struct Listing {
    folder: PathBuf,
    entries: Vec<Arc<FileSettings>>,
}

impl Listing {
    pub(super) fn new(entries: Vec<FileSettings>, config: &Config) -> Result<Self, Problem> {
        if entries.is_empty() || entries.iter().any(|entry| entry.path.is_empty()) {
            return Err(Problem::new("`files` lacks a path.").help("Write files: \"exports/*\"."));
        }
        Ok(Self {
            folder: config.resolve(""),
            entries: entries.into_iter().map(Arc::new).collect(),
        })
    }

    /// This may block.
    pub(super) fn find(&self) -> Result<Vec<Listed>, Problem> {
        let mut found = IndexMap::<PathBuf, Listed>::new();
        for entry in &self.entries {
            for (path, format) in self.matches(&entry.path)? {
                let new = || Listed { stamp: Stamp::of(&path), format, entries: Vec::new() };
                found.entry(path.clone()).or_insert_with(new).entries.push(Arc::clone(entry));
            }
        }
        match found.len() {
            0 => {
                let paths: Vec<_> = self.entries.iter().map(|entry| entry.path.as_str()).collect();
                let problem = Problem::new(format!("No table file matches {}.", paths.join(", ")));
                Err(problem.help("Name .csv, .tsv, .xlsx or .parquet files, from the folder."))
            }
            1..=MOST_FILES => Ok(found.into_values().collect()),
            _ => Err(Problem::new(format!("More than {MOST_FILES} files match."))
                .help("Narrow the pattern.")),
        }
    }

    fn matches(&self, written: &str) -> Result<Vec<(PathBuf, Format)>, Problem> {
        let path = self.folder.join(written);
        if path.is_file() {
            let is_text = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("txt"));
            let format =
                Format::of(&path).or(is_text.then_some(Format::Delimited)).ok_or_else(|| {
                    Problem::new(format!(
                        "{} is of no kind that can be read as a table.",
                        path.display()
                    ))
                    .help("Save it as .csv, .tsv, .xlsx or .parquet.")
                })?;
            return Ok(vec![(path, format)]);
        }
        let escaped = |path: &Path| PathBuf::from(Pattern::escape(&path.to_string_lossy()));
        let pattern = match path.is_dir() {
            true => escaped(&path).join("*"),
            false if written.contains(['*', '?', '[']) => escaped(&self.folder).join(written),
            false => {
                let problem = Problem::new(format!("The file {} does not exist.", path.display()));
                return Err(problem.help("Check the path."));
            }
        };
        let options = MatchOptions {
            case_sensitive: false,
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        };
        let paths = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|error| {
            Problem::new(format!("{written:?} is not a pattern: {}.", error.msg))
                .help("Write * for any part of a name.")
        })?;
        let mut found = Vec::new();
        for path in paths {
            let path =
                path.map_err(|error| Problem::new(format!("Cannot list files: {error}.")))?;
            // Excel keeps such a file beside each one that is open.
            let is_lock =
                path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"~$"));
            let format = Format::of(&path).filter(|_| !is_lock && path.is_file());
            found.extend(format.map(|format| (path, format)));
            if found.len() > MOST_FILES {
                break;
            }
        }
        Ok(found)
    }
}
