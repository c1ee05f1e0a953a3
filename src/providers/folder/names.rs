use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::Files;
use crate::{
    catalog::{Item, Kind},
    config::Problem,
};

/// Which file has each name. One with no file is built in, or the program's.
pub(super) struct Names(HashMap<(Kind, String), Option<PathBuf>>);

impl Names {
    pub(super) fn of(given: &[Item], files: &Files) -> Self {
        let given = given.iter().map(|item| (Self::key(item), None));
        let files = (files.iter()).filter_map(|(path, it)| {
            Some((Self::key(&it.good.as_ref()?.item), Some(path.clone())))
        });
        Self(given.chain(files).collect())
    }

    fn key(item: &Item) -> (Kind, String) {
        let (kind, name) = item.key();
        (kind, name.to_owned())
    }

    pub(super) fn hold(&mut self, item: &Item, path: &Path) -> Option<&Path> {
        self.0.entry(Self::key(item)).or_insert_with(|| Some(path.to_owned())).as_deref()
    }

    pub(super) fn claim(&mut self, item: &Item, path: &Path) -> Result<(), Problem> {
        let other = match self.hold(item, path) {
            Some(holder) if holder == path => return Ok(()),
            Some(holder) => holder.display().to_string(),
            None => "the server itself".to_owned(),
        };
        let ((kind, name), here) = (item.key(), path.display());
        let message = format!("The {} {name:?} is in both {other} and {here}.", kind.as_str());
        Err(Problem::new(message).help("Rename one of them.").in_file(path))
    }
}
