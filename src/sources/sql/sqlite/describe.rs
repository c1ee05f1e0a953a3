//! Asks SQLite for its tables.

use rusqlite::{Connection, ErrorCode, Result};

use crate::sources::sql::schema::{Column, Reference, RowId, Table};

/// Leaves out the shadow tables of a virtual one, which hold its contents a second time.
const TABLES: &str = r"
    select name, type, wr from pragma_table_list
    where schema = 'main' and type != 'shadow' and name not like 'sqlite\_%' escape '\'
    order by name";

const COLUMNS: &str = "select name, lower(type), pk from pragma_table_xinfo(?1) where hidden != 1";

/// No name stands for an expression.
const INDEXED: &str = "
    select case when not list.partial then info.name end, list.origin
    from pragma_index_list(?1) list, pragma_index_xinfo(list.name) info where info.key";

const REFERENCES: &str = r#"
    select "from", "table",
        coalesce("to", (select name from pragma_table_info("table") where pk = seq + 1), '')
    from pragma_foreign_key_list(?1)"#;

pub(super) fn tables(sqlite: &Connection) -> Result<Vec<Table>> {
    let _one_moment = sqlite.unchecked_transaction()?;
    let mut listing = sqlite.prepare_cached(TABLES)?;
    let listed = listing.query_map([], |row| <(String, String, bool)>::try_from(row))?;
    let mut tables = Vec::new();
    for (name, kind, lacks_rowid) in listed.collect::<Result<Vec<_>>>()? {
        match table(sqlite, name, &kind, lacks_rowid) {
            // A view of a table that has gone, or a table of a module that is not here.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::Unknown) => {}
            table => tables.push(table?),
        }
    }
    Ok(tables)
}

fn table(sqlite: &Connection, name: String, kind: &str, lacks_rowid: bool) -> Result<Table> {
    let (schema, is_view) = ("main".to_owned(), kind == "view");
    let mut table = Table { schema, name, is_default: true, is_view, ..Table::default() };
    for row in sqlite.prepare_cached(COLUMNS)?.query_map([&table.name], |row| row.try_into())? {
        let (name, kind, key): (String, String, i64) = row?;
        table.columns.push(Column { name, kind, is_key: key > 0, ..Column::default() });
    }

    let mut has_key_index = false;
    for row in sqlite.prepare_cached(INDEXED)?.query_map([&table.name], |row| row.try_into())? {
        let (name, origin): (Option<String>, String) = row?;
        has_key_index |= origin == "pk";
        match table.columns.iter_mut().find(|column| Some(&column.name) == name.as_ref()) {
            Some(column) => column.is_indexed = true,
            None => table.has_computed_index = true,
        }
    }
    for row in sqlite.prepare_cached(REFERENCES)?.query_map([&table.name], |row| row.try_into())? {
        let (name, other, column): (String, String, String) = row?;
        if let Some(own) = table.columns.iter_mut().find(|it| it.name.eq_ignore_ascii_case(&name)) {
            own.references = Some(Reference { schema: table.schema.clone(), table: other, column });
        }
    }

    let is_taken = table.columns.iter().any(|column| column.name.eq_ignore_ascii_case("rowid"));
    table.rowid = match table.columns.iter().any(|column| column.is_key) && !has_key_index {
        _ if is_view || lacks_rowid || is_taken => RowId::None,
        true => RowId::Key,
        false => RowId::Implicit,
    };
    Ok(table)
}
