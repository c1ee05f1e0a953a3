//! Settles who has each name.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::{
    catalog::{Item, Kind},
    config::Problem,
};

/// Which file has each name. One with no file is built in, or the program's.
pub(super) struct Names(HashMap<(Kind, String), Option<PathBuf>>);

impl Names {
    pub(super) fn reserving(items: &[Item]) -> Self {
        Self(items.iter().map(|item| (Self::key(item), None)).collect())
    }

    fn key(item: &Item) -> (Kind, String) {
        let (kind, name) = item.key();
        (kind, name.to_owned())
    }

    /// Gives the name of `item` to `path`, unless it is taken.
    pub(super) fn hold(&mut self, item: &Item, path: &Path) {
        self.0.entry(Self::key(item)).or_insert_with(|| Some(path.to_owned()));
    }

    /// Gives `path` the names of all of `items`, or of none.
    pub(super) fn claim(&mut self, items: &[Item], path: &Path) -> Result<(), Problem> {
        for item in items {
            let other = match self.0.get(&Self::key(item)) {
                Some(Some(holder)) if holder != path => holder.display().to_string(),
                Some(None) => "the server itself".to_owned(),
                _ => continue,
            };
            let ((kind, name), here) = (item.key(), path.display());
            let message = format!("The {} {name:?} is in both {other} and {here}.", kind.as_str());
            return Err(Problem::new(message).help("Rename one of them.").in_file(path));
        }
        items.iter().for_each(|item| self.hold(item, path));
        Ok(())
    }
}
