//! Reads the folder into a catalog, and keeps the catalog in step with it.

mod files;
mod names;
mod prompt;
mod reader;
mod resource;
mod tool;
mod watch;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::time::timeout;

pub(crate) use watch::watch;

use self::{
    files::Stamp,
    names::Names,
    reader::{Reader, Reading},
};
use crate::{
    catalog::{Catalog, Item, Kind},
    config::{Problem, Problems, tool_file::ToolTest},
    gate::Gate,
    tools::{Setup, script::Scripts},
};

pub(crate) struct Project {
    gate: Arc<Gate>,
    reader: Arc<Reader>,
    /// Files that the last refresh did not wait for.
    readings: tokio::sync::Mutex<HashMap<PathBuf, Reading>>,
    shelf: Mutex<Shelf>,
}

/// What the catalog is made from.
#[derive(Default)]
struct Shelf {
    /// Built-in tools and those of a Rust program, which come first in lists.
    given: Vec<Item>,
    files: Files,
    /// Files that were passed over, and why.
    skipped: Problems,
    /// Warnings about the settings.
    doubts: Problems,
}

type Files = BTreeMap<PathBuf, File>;

#[derive(Clone)]
struct File {
    /// The last version that could be read.
    good: Option<Arc<Version>>,
    /// What is wrong with the version on disk.
    errors: Problems,
}

/// What one file held when it was read.
struct Version {
    item: Item,
    tests: Vec<ToolTest>,
    warnings: Problems,
    /// The file and those that it imports, as they stood.
    stamps: Vec<Stamp>,
}

impl Version {
    fn of(item: Item) -> Self {
        Self { item, tests: Vec::new(), warnings: Problems::default(), stamps: Vec::new() }
    }
}

impl Project {
    pub(crate) fn new(setup: Setup, scripts: Scripts, gate: Arc<Gate>, given: Vec<Item>) -> Self {
        let shelf = Mutex::new(Shelf { given, ..Shelf::default() });
        Self { gate, reader: Reader::new(setup, scripts), readings: Default::default(), shelf }
    }

    /// Reads what has changed in the folder, and publishes the catalog if that changes it. A file
    /// that cannot be read keeps its last good version, as does one that takes longer than
    /// `patience`, until a later refresh finds it done. Gives the errors that are new.
    pub(crate) async fn refresh(&self, patience: Duration) -> Problems {
        let mut readings = self.readings.lock().await;
        let find = || self.gate.config.folder.as_deref().map(files::find).unwrap_or_default();
        let before = self.shelf().files.clone();
        let (mut found, mut skipped) = find();
        // An editor that saves by renaming leaves no file there for a moment.
        if found.iter().filter(|(path, _)| before.contains_key(path)).count() < before.len() {
            tokio::time::sleep(watch::SETTLE).await;
            (found, skipped) = find();
        }

        let (mut kept, mut started) = (BTreeMap::new(), Vec::new());
        for (path, kind) in found {
            if let Some(file) = before.get(&path).filter(|file| file.is_current()) {
                kept.insert(path, file.clone());
            } else {
                let reading = readings.remove(&path).filter(Reading::is_current);
                let reading = reading.unwrap_or_else(|| self.reader.start(&path, kind));
                started.push((path, reading));
            }
        }
        readings.clear();
        let (began, mut read) = (Instant::now(), Vec::new());
        for (path, mut reading) in started {
            match timeout(patience.saturating_sub(began.elapsed()), reading.finish()).await {
                Ok(result) => read.push((result, path)),
                Err(_) => {
                    kept.extend(before.get(&path).map(|file| (path.clone(), file.clone())));
                    readings.insert(path, reading);
                }
            }
        }
        self.shelve(&before, kept, read, skipped)
    }

    /// Puts what was `read` beside the files that were `kept`, and settles who has each name.
    fn shelve(
        &self,
        before: &Files,
        mut kept: Files,
        read: Vec<(Result<Version, Problems>, PathBuf)>,
        skipped: Problems,
    ) -> Problems {
        let mut shelf = self.shelf();
        let mut names = Names::of(&shelf.given, &kept);
        // A name stays with the file that has it, broken or not, so that no newcomer takes it over.
        for (result, path) in &read {
            let old = before.get(path).and_then(|file| file.good.as_ref());
            if let Some(old) = old
                && result.as_ref().map_or(true, |new| new.item.key() == old.item.key())
            {
                names.hold(&old.item, path);
            }
        }
        let mut news = Problems::default();
        let mut changed = before.len() != kept.len() + read.len();
        for (result, path) in read {
            let old = before.get(&path);
            let file = match result
                .and_then(|new| Ok(names.claim(&new.item, &path).map(|()| new)?))
            {
                Ok(new) => File { good: Some(Arc::new(new)), errors: Problems::default() },
                Err(errors) => {
                    if old.is_none_or(|old| old.errors != errors) {
                        news.extend(errors.clone());
                    }
                    let good = old.and_then(|old| old.good.clone());
                    File { good: good.filter(|it| names.claim(&it.item, &path).is_ok()), errors }
                }
            };
            changed |= old.is_none_or(|old| old.version() != file.version());
            kept.insert(path, file);
        }
        (shelf.files, shelf.skipped) = (kept, skipped);
        if changed || self.gate.catalog().version == 0 {
            self.publish(&shelf);
        }
        news
    }

    /// Whether a file is broken or still being read, and so worth another look soon.
    async fn is_unsettled(&self) -> bool {
        !self.readings.lock().await.is_empty()
            || self.shelf().files.values().any(|file| file.errors.has_errors())
    }

    /// Adds an item of a Rust program, in the place of any earlier one of its name.
    pub(crate) fn give(&self, item: Item) -> Result<(), Problem> {
        let mut shelf = self.shelf();
        Names::of(&[], &shelf.files).claim(&item, Path::new("the program"))?;
        match shelf.given.iter_mut().find(|given| given.key() == item.key()) {
            Some(given) => *given = item,
            None => shelf.given.push(item),
        }
        self.publish(&shelf);
        Ok(())
    }

    /// Removes an item that no file holds, and says whether there was one.
    pub(crate) fn take(&self, kind: Kind, name: &str) -> bool {
        let mut shelf = self.shelf();
        let Some(index) = shelf.given.iter().position(|it| it.key() == (kind, name)) else {
            return false;
        };
        shelf.given.remove(index);
        self.publish(&shelf);
        true
    }

    pub(crate) fn warn(&self, warnings: Problems) {
        self.shelf().doubts.extend(warnings);
    }

    pub(crate) fn warnings(&self) -> Problems {
        let shelf = self.shelf();
        let mut warnings = shelf.doubts.clone();
        warnings.extend(shelf.skipped.clone());
        shelf.versions().for_each(|(_, version)| warnings.extend(version.warnings.clone()));
        warnings
    }

    /// Each tool that was read from a file: its name, the file, and its tests.
    pub(crate) fn tests(&self) -> Vec<(String, PathBuf, Vec<ToolTest>)> {
        let shelf = self.shelf();
        let tools = shelf.versions().filter(|(_, version)| version.item.key().0 == Kind::Tool);
        tools
            .map(|(path, it)| (it.item.key().1.to_owned(), path.clone(), it.tests.clone()))
            .collect()
    }

    fn publish(&self, shelf: &Shelf) {
        let mut catalog = Catalog::default();
        let items = shelf.given.iter().chain(shelf.versions().map(|(_, version)| &version.item));
        items.for_each(|item| catalog.insert(item.clone()));
        self.gate.publish(catalog);
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock()
    }
}

impl Shelf {
    fn versions(&self) -> impl Iterator<Item = (&PathBuf, &Arc<Version>)> {
        self.files.iter().filter_map(|(path, file)| Some((path, file.good.as_ref()?)))
    }
}

impl File {
    /// A broken file is never current: what it lacks may be in another file, or in a database.
    fn is_current(&self) -> bool {
        !self.errors.has_errors()
            && self.good.as_ref().is_some_and(|it| it.stamps.iter().all(Stamp::stands))
    }

    fn version(&self) -> Option<*const Version> {
        self.good.as_ref().map(Arc::as_ptr)
    }
}
