//! Which files of a folder count.

use std::{
    io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{
    config::Problem,
    providers::provider::{Found, Origin},
};

const TOOLS: &str = "tools";
const PROMPTS: &str = "prompts";
const RESOURCES: &str = "resources";
const FOLDERS: [&str; 3] = [TOOLS, PROMPTS, RESOURCES];

#[derive(Debug, Clone, Copy)]
pub(super) enum FileKind {
    Declared,
    Script,
    Prompt,
    Resource,
}

/// Every file that holds a tool, a prompt or a resource. Those of `known` that lie where nothing
/// can be read just now are taken to be there still.
pub(super) fn find(folder: &Path, known: &[Origin]) -> Found {
    let mut search = Search::default();
    search.found.watched.paths.extend(FOLDERS.map(|name| folder.join(name)));
    match roots(folder) {
        Ok(roots) => roots.into_iter().for_each(|(role, root)| search.walk(role, root)),
        Err(_) => search.unread.push(folder.to_owned()),
    }
    let Search { mut files, unread, found } = search;
    let is_unread = |file: &&Path| unread.iter().any(|place| file.starts_with(place));
    files.extend(known.iter().filter_map(Origin::file).filter(is_unread).map(Path::to_owned));
    files.sort();
    files.dedup();
    let origins = files.into_iter().map(Origin::File).collect();
    Found { origins, is_partial: !unread.is_empty(), ..found }
}

/// `tools`, `prompts` and `resources` as they are spelled in `folder`, in any letter case.
fn roots(folder: &Path) -> io::Result<Vec<(&'static str, PathBuf)>> {
    let mut roots = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        roots.extend(role_of(&path).map(|role| (role, path)));
    }
    roots.sort();
    Ok(roots)
}

fn role_of(root: &Path) -> Option<&'static str> {
    FOLDERS.into_iter().find(|role| *role == lowercase_name(root))
}

#[derive(Default)]
struct Search {
    files: Vec<PathBuf>,
    /// What is there, and could not be read.
    unread: Vec<PathBuf>,
    found: Found,
}

impl Search {
    fn walk(&mut self, role: &str, root: PathBuf) {
        let walk = WalkDir::new(&root).follow_links(true).min_depth(1).sort_by_file_name();
        let mut walk = walk.into_iter().filter_entry(|it| !is_clutter(&lowercase_name(it.path())));
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(&root);
                    self.skip(
                        path,
                        format!("This is passed over: {error}."),
                        "Mend it or remove it.",
                    );
                    match error.io_error().map(io::Error::kind) {
                        // A link that leads nowhere, or in a circle.
                        Some(io::ErrorKind::NotFound) | None => {
                            self.found.watched.paths.push(path.to_owned());
                        }
                        Some(_) => self.unread.push(path.to_owned()),
                    }
                    continue;
                }
            };
            let path = entry.path();
            if entry.path_is_symlink() {
                self.found.watched.paths.push(path.to_owned());
            }
            if role == RESOURCES && entry.path_is_symlink() && resolve_inside(&root, path).is_none()
            {
                let why = "This link leads outside resources/, so it is not served.".to_owned();
                self.skip(path, why, "Copy the file in instead.");
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_file() {
                match kind_of(role, &lowercase_name(path)) {
                    Ok(kind) => self.files.extend(kind.map(|_| path.to_owned())),
                    Err(help) => self.skip(path, "This file is passed over.".to_owned(), help),
                }
            }
        }
        self.found.watched.paths.push(root.clone());
        self.found.watched.trees.push(root);
    }

    fn skip(&mut self, path: &Path, why: String, help: &str) {
        self.found.skipped.push(Problem::new(why).help(help).in_file(path).warning());
    }
}

/// The kind of a file that [`find`] gave.
pub(super) fn kind_at(folder: &Path, path: &Path) -> Option<FileKind> {
    let root = path.strip_prefix(folder).ok()?.iter().next()?;
    kind_of(role_of(Path::new(root))?, &lowercase_name(path)).ok()?
}

/// Whether a file at the top of the folder is something like a database or a log, which changes
/// all the time and is never loaded.
pub(crate) fn is_data(path: &Path) -> bool {
    role_of(path).is_none()
        && !matches!(lowercase_name(path).as_str(), "doorkeep.yaml" | "doorkeep.yml" | ".env")
}

/// Where `path` really is, unless that is outside `root`.
pub(super) fn resolve_inside(root: &Path, path: &Path) -> Option<PathBuf> {
    let root = root.canonicalize().ok()?;
    path.canonicalize().ok().filter(|real| real.starts_with(root))
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What editors, operating systems and package managers leave lying about.
fn is_clutter(name: &str) -> bool {
    name.starts_with(['.', '#', '~'])
        || ["~", ".swp", ".swo", ".bak", ".tmp", ".orig"].iter().any(|end| name.ends_with(end))
        || ["node_modules", "__macosx", "thumbs.db", "desktop.ini", "4913"].contains(&name)
}

/// An error is advice on a name that was probably meant to count.
fn kind_of(role: &str, name: &str) -> Result<Option<FileKind>, &'static str> {
    let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    match role {
        RESOURCES => Ok(Some(FileKind::Resource)),
        PROMPTS if ends(&[".md"]) => Ok(Some(FileKind::Prompt)),
        PROMPTS => Err("A prompt's name ends in .md."),
        _ if ends(&[".tool.yaml", ".tool.yml"]) => Ok(Some(FileKind::Declared)),
        _ if ends(&[".tool.ts", ".tool.js"]) => Ok(Some(FileKind::Script)),
        _ if ends(&[".yaml", ".yml"]) || name.contains(".tool.") => {
            Err("A tool's name ends in .tool.yaml, .tool.ts or .tool.js.")
        }
        _ => Ok(None),
    }
}
