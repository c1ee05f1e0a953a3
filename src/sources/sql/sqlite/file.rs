//! Finds, creates or copies the file behind a SQLite source.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;
use url::Url;

use crate::config::{Problem, Purpose, read_text};

#[derive(Debug)]
pub(in crate::sources::sql) struct File {
    path: PathBuf,
    /// Holds a temporary database, and removes it on drop.
    folder: Option<TempDir>,
    pub(in crate::sources::sql) is_read_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Write,
    Read,
    /// With no lock and no log, which is right only for as long as nobody writes.
    ReadAtRest,
}

pub(super) fn connect(file: &Path, access: Access) -> rusqlite::Result<Connection> {
    let open = |file: &Path, flags| {
        Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
    };
    match access {
        Access::Write => open(file, OpenFlags::SQLITE_OPEN_READ_WRITE),
        Access::Read => open(file, OpenFlags::SQLITE_OPEN_READ_ONLY),
        Access::ReadAtRest => {
            let url = std::path::absolute(file).ok().and_then(|it| Url::from_file_path(it).ok());
            let url = url.ok_or_else(|| rusqlite::Error::InvalidPath(file.to_owned()))?;
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            open(Path::new(&format!("{url}?immutable=1")), flags)
        }
    }
}

/// Whether `file` is in WAL mode and has no log. Even a reader would make one, and leave it there.
///
/// Closing a file gives up every lock that the process has on it, so ask only while none is held.
pub(super) fn is_at_rest(file: &Path) -> bool {
    const READ_VERSION: usize = 19;
    let is_wal = || {
        let mut header = [0; READ_VERSION + 1];
        let read = std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut header));
        read.is_ok() && header[READ_VERSION] == 2
    };
    !log_of(file).exists() && is_wal()
}

pub(super) fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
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

    pub(super) fn open_read_only(file: &Path) -> Result<Self, Problem> {
        let Ok(real) = file.canonicalize() else {
            let problem = Problem::new(format!("The database {} does not exist.", file.display()));
            return Err(problem.help("Check the path."));
        };
        let access = if is_at_rest(&real) { Access::ReadAtRest } else { Access::Read };
        first_look(file, access)?;
        Ok(Self { path: file.to_owned(), folder: None, is_read_only: true })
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

    pub(in crate::sources::sql) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_temporary(&self) -> bool {
        self.folder.is_some()
    }

    fn existing(file: &Path, purpose: Purpose) -> Result<Self, Problem> {
        let connection = first_look(file, Access::Read)?;
        if let Purpose::Test { .. } = purpose {
            let copy = Self::temporary()?;
            connection
                .backup(rusqlite::MAIN_DB, &copy.path, None::<fn(_)>)
                .map_err(|error| unreadable(file, &error))?;
            return Ok(copy);
        }
        Ok(Self { path: file.to_owned(), folder: None, is_read_only: false })
    }

    pub(in crate::sources::sql) fn temporary() -> Result<Self, Problem> {
        let create = || {
            let folder = TempDir::with_prefix("doorkeep-")?;
            let path = folder.path().join("database.db");
            std::fs::File::create(&path)?;
            Ok(Self { path, folder: Some(folder), is_read_only: false })
        };
        create().map_err(|error: std::io::Error| {
            Problem::new(format!("Cannot create a temporary database: {error}."))
                .help("Set TMPDIR to a folder that can be written.")
        })
    }
}

fn first_look(file: &Path, access: Access) -> Result<Connection, Problem> {
    let look = || {
        let connection = connect(file, access)?;
        connection.execute_batch("select 1 from sqlite_schema where false")?;
        Ok(connection)
    };
    look().map_err(|error| unreadable(file, &error))
}

fn unreadable(file: &Path, error: &rusqlite::Error) -> Problem {
    Problem::new(format!("Cannot read the database {}: {error}.", file.display()))
        .help("Check that it is a SQLite file, and that this user may read it.")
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
