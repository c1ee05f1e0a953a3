//! Fills the temporary database.

use std::{collections::HashSet, path::Path};

use rusqlite::{Connection, ErrorCode, Statement, ToSql};

use crate::{
    config::Problem,
    sources::sql::{
        schema::{Column, RowId, Table},
        sqlite::DIALECT,
    },
};

/// As SQLite has.
const MOST_COLUMNS: usize = 2000;

/// Nothing needs to outlast a crash. The last setting is 16 GiB.
const SETUP: &str = "
    pragma page_size = 16384; pragma journal_mode = off; pragma synchronous = off;
    pragma max_page_count = 1048576; begin";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Affinity {
    Integer,
    Real,
    Text,
    Date,
    Json,
    Blob,
}

impl Affinity {
    /// SQLite would take a bare `date` for a kind of number.
    fn as_str(self) -> &'static str {
        match self {
            Self::Integer => "integer",
            Self::Real => "real",
            Self::Text => "text",
            Self::Date => "date text",
            Self::Json => "json text",
            Self::Blob => "blob",
        }
    }
}

pub(super) struct NewColumn {
    pub(super) name: String,
    pub(super) affinity: Affinity,
    pub(super) comment: String,
}

impl NewColumn {
    pub(super) fn new(name: &str, affinity: Affinity) -> Self {
        Self { name: name.to_owned(), affinity, comment: String::new() }
    }
}

pub(super) struct Store {
    sqlite: Connection,
    tables: Vec<Table>,
}

pub(super) struct NewTable<'a>(Statement<'a>);

impl Store {
    pub(super) fn open(file: &Path) -> Result<Self, Problem> {
        let sqlite = Connection::open(file).map_err(failed)?;
        sqlite.execute_batch(SETUP).map_err(failed)?;
        Ok(Self { sqlite, tables: Vec::new() })
    }

    /// A name that an earlier column has is given a number.
    pub(super) fn create(
        &mut self,
        name: &str,
        new: Vec<NewColumn>,
    ) -> Result<NewTable<'_>, Problem> {
        if self.tables.iter().any(|table| table.name.eq_ignore_ascii_case(name)) {
            let problem = Problem::new(format!("Another file gives a table {name:?} too."));
            return Err(problem.help("Rename one of them, or narrow the pattern."));
        }
        if new.len() > MOST_COLUMNS {
            let problem = Problem::new(format!("There are more than {MOST_COLUMNS} columns."));
            return Err(problem.help("Split the file, or set its `separator`."));
        }
        let written: HashSet<_> = new.iter().map(|it| it.name.to_lowercase()).collect();
        let (mut taken, mut columns) = (HashSet::new(), Vec::new());
        for NewColumn { mut name, affinity, comment } in new {
            if !taken.insert(name.to_lowercase()) {
                let mut others = (2_usize..).map(|number| format!("{name}_{number}"));
                let is_free = |it: &String| {
                    !written.contains(&it.to_lowercase()) && taken.insert(it.to_lowercase())
                };
                name = others.find(is_free).unwrap_or_default();
            }
            columns.push(Column {
                name,
                kind: affinity.as_str().to_owned(),
                comment,
                ..Column::default()
            });
        }

        let quoted = |name: &str| DIALECT.grammar.quoted(name);
        let defined: Vec<_> =
            columns.iter().map(|it| format!("{} {}", quoted(&it.name), it.kind)).collect();
        let create = format!("create table {} ({})", quoted(name), defined.join(", "));
        let insert = format!(
            "insert into {} values ({})",
            quoted(name),
            vec!["?"; columns.len()].join(", ")
        );
        self.sqlite.execute_batch(&create).map_err(failed)?;
        self.tables.push(Table {
            schema: "main".to_owned(),
            name: name.to_owned(),
            is_default: true,
            rowid: if taken.contains("rowid") { RowId::None } else { RowId::Implicit },
            columns,
            ..Table::default()
        });
        self.sqlite.prepare(&insert).map(NewTable).map_err(failed)
    }

    pub(super) fn close(self) -> Result<Vec<Table>, Problem> {
        self.sqlite.execute_batch("commit").map_err(failed)?;
        Ok(self.tables)
    }
}

impl NewTable<'_> {
    /// Takes a value for every column.
    pub(super) fn insert(&mut self, row: impl Iterator<Item = impl ToSql>) -> Result<(), Problem> {
        for (index, value) in row.enumerate() {
            self.0.raw_bind_parameter(index + 1, value).map_err(failed)?;
        }
        self.0.raw_execute().map(drop).map_err(failed)
    }
}

fn failed(error: rusqlite::Error) -> Problem {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            Problem::new("The tables take over 16 GiB, or the disk is full.")
                .help("Set TMPDIR to a folder with more room, or load them into a database server.")
        }
        _ => Problem::new(format!("The table cannot be made: {error}."))
            .help("Rename the file, or check TMPDIR."),
    }
}
