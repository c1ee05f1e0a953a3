//! Which files of a folder count, and whether they have changed.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::config::{Problem, Problems};

pub(super) const TOOLS: &str = "tools";
pub(super) const PROMPTS: &str = "prompts";
pub(super) const RESOURCES: &str = "resources";
pub(super) const FOLDERS: [&str; 3] = [TOOLS, PROMPTS, RESOURCES];

#[derive(Debug, Clone, Copy)]
pub(super) enum FileKind {
    Declared,
    Script,
    Prompt,
    Resource,
}

/// A file, and enough about it to notice a change.
#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    pub(super) path: PathBuf,
    state: Option<(SystemTime, u64)>,
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Self {
        let state = path.metadata().and_then(|it| Ok((it.modified()?, it.len())));
        Self { path: path.to_owned(), state: state.ok() }
    }

    pub(super) fn stands(&self) -> bool {
        *self == Self::of(&self.path)
    }
}

/// `tools`, `prompts` and `resources` as they are spelled in `folder`, in any letter case.
pub(super) fn roots(folder: &Path) -> Vec<(&'static str, PathBuf)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut roots: Vec<_> = entries
        .filter_map(|entry| {
            let name = FOLDERS.into_iter().find(|it| entry.file_name().eq_ignore_ascii_case(it))?;
            Some((name, entry.path()))
        })
        .collect();
    roots.sort();
    roots
}

/// Every file that holds a tool, a prompt or a resource, and warnings about those passed over.
pub(super) fn find(folder: &Path) -> (Vec<(PathBuf, FileKind)>, Problems) {
    let (mut found, mut skipped) = (Vec::new(), Problems::default());
    for (role, root) in roots(folder) {
        let walk = WalkDir::new(&root).follow_links(true).min_depth(1).sort_by_file_name();
        let mut walk = walk.into_iter().filter_entry(|it| !is_clutter(&lowercase_name(it.path())));
        while let Some(entry) = walk.next() {
            let mut skip = |path: &Path, why: String, help: &str| {
                skipped.push(Problem::new(why).help(help).in_file(path).warning());
            };
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let why = format!("This is passed over: {error}.");
                    skip(error.path().unwrap_or(&root), why, "Mend it or remove it.");
                    continue;
                }
            };
            let path = entry.path();
            if role == RESOURCES && entry.path_is_symlink() && resolve_inside(&root, path).is_none()
            {
                let why = "This link leads outside resources/, so it is not served.".to_owned();
                skip(path, why, "Copy the file in instead.");
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_file() {
                match kind_of(role, &lowercase_name(path)) {
                    Ok(kind) => found.extend(kind.map(|kind| (path.to_owned(), kind))),
                    Err(help) => skip(path, "This file is passed over.".to_owned(), help),
                }
            }
        }
    }
    (found, skipped)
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
