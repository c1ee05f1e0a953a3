//! Finds, creates or copies the file behind a SQLite source.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use crate::config::{Problem, Purpose, read_text};

#[derive(Debug)]
pub(super) struct File {
    path: PathBuf,
    /// Holds a temporary database, and removes it on drop.
    folder: Option<TempDir>,
}

impl File {
    pub(super) fn open(
        file: Option<&Path>,
        init: Option<&Path>,
        purpose: Purpose,
    ) -> Result<Self, Problem> {
        match (file, init) {
            (Some(file), _) if file.exists() => Self::existing(file, purpose),
            (Some(file), None) => {
                Err(Problem::new(format!("The database {} does not exist.", file.display()))
                    .help("Check the path, or add `init` with a file of SQL that creates it."))
            }
            (Some(file), Some(init)) if purpose == Purpose::Serve => {
                create(file, init)?;
                Self::existing(file, purpose)
            }
            // Connections to a real `:memory:` database would wait on one another.
            _ => {
                let temporary = Self::temporary()?;
                init.map_or(Ok(()), |init| fill(&temporary.path, init))?;
                Ok(temporary)
            }
        }
    }

    pub(super) fn open_own(file: &Path, purpose: Purpose) -> Result<Self, Problem> {
        if !file.exists() {
            if purpose != Purpose::Serve {
                return Self::temporary();
            }
            let created = std::fs::create_dir_all(folder_of(file))
                .map_err(|error| error.to_string())
                .and_then(|()| Connection::open(file).map_err(|error| error.to_string()));
            created.map_err(|cause| {
                Problem::new(format!("Cannot create {}: {cause}.", file.display()))
                    .help("Set DOORKEEP_DATA_DIR to a folder that can be written.")
            })?;
        }
        Self::existing(file, purpose)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_temporary(&self) -> bool {
        self.folder.is_some()
    }

    fn existing(file: &Path, purpose: Purpose) -> Result<Self, Problem> {
        let unreadable = |error| {
            Problem::new(format!("Cannot read the database {}: {error}.", file.display()))
                .help("Check that it is a SQLite file, and that this user may read it.")
        };
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(unreadable)?;
        connection.execute_batch("select 1 from sqlite_schema where false").map_err(unreadable)?;
        if let Purpose::Test { .. } = purpose {
            let copy = Self::temporary()?;
            connection.backup(rusqlite::MAIN_DB, &copy.path, None::<fn(_)>).map_err(unreadable)?;
            return Ok(copy);
        }
        Ok(Self { path: file.to_owned(), folder: None })
    }

    fn temporary() -> Result<Self, Problem> {
        let create = || {
            let folder = TempDir::with_prefix("doorkeep-")?;
            let path = folder.path().join("database.db");
            std::fs::File::create(&path)?;
            Ok(Self { path, folder: Some(folder) })
        };
        create().map_err(|error: std::io::Error| {
            Problem::new(format!("Cannot create a temporary database: {error}."))
                .help("Set TMPDIR to a folder that can be written.")
        })
    }
}

/// Fills a file beside `file` and then moves it there, so that a failed `init` leaves nothing.
fn create(file: &Path, init: &Path) -> Result<(), Problem> {
    let cannot_create = |error: std::io::Error| {
        Problem::new(format!("Cannot create the database {}: {error}.", file.display()))
            .help("Name a file in a folder that can be written.")
    };
    std::fs::create_dir_all(folder_of(file)).map_err(cannot_create)?;
    let draft = tempfile::NamedTempFile::new_in(folder_of(file)).map_err(cannot_create)?;
    fill(draft.path(), init)?;
    match draft.persist_noclobber(file) {
        // Another process was quicker.
        Err(_) if file.exists() => Ok(()),
        moved => moved.map(drop).map_err(|failure| cannot_create(failure.error)),
    }
}

fn fill(database: &Path, init: &Path) -> Result<(), Problem> {
    let script = read_text(init)?;
    let run = || {
        let connection = Connection::open(database)?;
        connection.pragma_update(None, "synchronous", "off")?;
        connection.execute_batch(&script)
    };
    run().map_err(|error| match error {
        rusqlite::Error::SqlInputError { msg, sql, offset, .. } => {
            // `sql` is what was left of the script.
            let start = script.len().saturating_sub(sql.len()) + offset.max(0) as usize;
            let problem = Problem::new(format!("SQLite refused this: {msg}."));
            problem.help("Correct the statement.").at(init, script.as_str(), start..start + 1)
        }
        error => Problem::new(format!("SQLite refused this file: {error}."))
            .help("Correct the statement.")
            .in_file(init),
    })
}

fn folder_of(file: &Path) -> &Path {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}
