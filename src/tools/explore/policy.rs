//! The `explore` key of a tool file, and the [`View`] that it makes of a database's tables.

use std::{collections::HashSet, sync::Arc};

use super::{
    hiding::{Hiding, is_own},
    view::{RowOrder, ShownColumn, ShownRowId, ShownTable, View},
};
use crate::{
    config::{
        Document, Problem, Problems, TextOr,
        explore::{ExploreSettings, Mask, TableSettings},
    },
    model::did_you_mean,
    sources::sql::{
        Dialect, Parameter, Statement,
        schema::{Column, RowId, Table},
    },
};

pub(super) struct Policy {
    dialect: Dialect,
    document: Document,
    /// Absent for `all`.
    listed: Option<Vec<Listed>>,
    hiding: Hiding,
    functions: Arc<[String]>,
}

#[derive(Default)]
struct Listed {
    name: String,
    settings: TableSettings,
    /// With its parameters marked.
    rule: Option<String>,
}

impl Policy {
    /// Finds what is wrong with it whatever the database holds.
    pub(super) fn read(
        settings: ExploreSettings,
        dialect: Dialect,
        is_shared: bool,
        document: &Document,
    ) -> Result<Self, Problems> {
        let (hiding, mut problems) = (Hiding::new(&settings), Problems::default());
        let listed = match settings.tables {
            TextOr::Text(text) if text.trim().eq_ignore_ascii_case("all") => None,
            TextOr::Keys(tables) if !tables.is_empty() => Some(tables),
            _ => {
                let problem = Problem::new("`tables` names no table.");
                let help = "Write `tables: all`, or list them as in `tables: {orders: {}}`.";
                return Err(document.locate(&["explore", "tables"], problem.help(help)).into());
            }
        };
        let mut read = |(name, settings): (String, TableSettings)| {
            let rule = settings
                .rule
                .as_deref()
                .map(|rule| read_rule(rule, &name, dialect, is_shared, document));
            Listed { rule: rule.and_then(|rule| problems.keep(rule)), name, settings }
        };
        let listed = listed.map(|tables| tables.into_iter().map(&mut read).collect());
        let (document, functions) = (document.clone(), settings.functions.into());
        problems.or(Self { dialect, document, listed, hiding, functions })
    }

    pub(super) fn uses_hash(&self) -> bool {
        self.listed
            .iter()
            .flatten()
            .any(|it| it.settings.mask.values().any(|mask| *mask == Mask::Hash))
    }

    /// The schemas that it may name.
    pub(super) fn schemas(&self) -> Vec<String> {
        self.listed
            .iter()
            .flatten()
            .filter_map(|it| Some(it.name.split_once('.')?.0.to_owned()))
            .collect()
    }

    /// What callers see of `tables`. A table that the policy no longer fits is left out whole.
    pub(super) fn apply(&self, tables: &[Table], problems: &mut Problems) -> Vec<ShownTable> {
        let every = Listed::default();
        let mut chosen: Vec<_> = match &self.listed {
            None => tables.iter().map(|table| (table, &every)).collect(),
            Some(listed) => listed
                .iter()
                .filter_map(|it| Some((problems.keep(self.find(it, tables))?, it)))
                .collect(),
        };
        let mut seen = HashSet::new();
        if let Some((_, twice)) =
            chosen.iter().find(|(table, _)| !seen.insert((&table.schema, &table.name)))
        {
            let problem = Problem::new("This table is listed twice.").help("Keep one entry.");
            problems.push(self.locate(&twice.name, &[], problem));
            chosen.clear();
        }
        for (position, written) in self.hiding.unmatched(tables) {
            let problem = Problem::new(format!("{written:?} names no table or column."));
            let problem =
                problem.help("Write TABLE or TABLE.COLUMN, with * for any text, as in \"*.ssn\".");
            problems
                .push(self.document.locate(&["explore", "hide", &position.to_string()], problem));
            // It may have been renamed.
            chosen.retain(|(table, listed)| {
                listed.settings.columns.is_some() || !is_about(written, table)
            });
        }
        chosen.retain(|(table, _)| !self.hiding.hides_table(table));
        chosen.iter().filter_map(|(table, listed)| self.show(table, listed, problems)).collect()
    }

    /// Gives `shown` its last form, in which no foreign key leads to what is hidden.
    pub(super) fn view(&self, shown: Vec<ShownTable>) -> View {
        let mut view = View::new(self.dialect, shown, Arc::clone(&self.functions));
        let is_sound = |ShownColumn { column, mask }: &ShownColumn| {
            let Some(reference) = &column.references else { return true };
            let other = view.table(Some(&reference.schema), &reference.table).into_iter();
            other.flat_map(|it| &it.columns).any(|it| {
                it.mask == *mask && it.column.name.eq_ignore_ascii_case(&reference.column)
            })
        };
        let verdicts: Vec<_> =
            view.tables.iter().flat_map(|table| &table.columns).map(is_sound).collect();
        for (shown, is_sound) in
            view.tables.iter_mut().flat_map(|table| &mut table.columns).zip(verdicts)
        {
            shown.column.references.take_if(|_| !is_sound);
        }
        view
    }

    /// A view reads its tables whole, whatever the policy says of those.
    pub(super) fn caution(&self, tables: &[Table], view: &View) -> Option<Problem> {
        let count =
            tables.iter().filter(|it| !is_own(it)).map(|it| it.columns.len()).sum::<usize>();
        let hides = view.tables.iter().map(|it| it.columns.len()).sum::<usize>() < count;
        let shown =
            view.tables.iter().find(|it| it.is_view).filter(|_| hides && self.listed.is_none())?;
        let problem = Problem::new(format!(
            "A view such as {:?} may show what is hidden in its tables.",
            shown.label
        ));
        let problem =
            problem.help("List the tables and views that callers may use, in place of `all`.");
        Some(self.document.locate(&["explore", "tables"], problem.warning()))
    }

    /// Points `problem` at the entry of a table that is shown.
    pub(super) fn locate_shown(&self, table: &ShownTable, key: &str, problem: Problem) -> Problem {
        let names = [table.label.clone(), format!("{}.{}", table.schema, table.name)];
        let listed = self
            .listed
            .iter()
            .flatten()
            .find(|it| names.iter().any(|name| is_same(name, &it.name)));
        self.locate(listed.map_or("", |it| &it.name), &[key], problem)
    }

    fn locate(&self, table: &str, keys: &[&str], problem: Problem) -> Problem {
        self.document.locate(&[&["explore", "tables", table], keys].concat(), problem)
    }

    fn find<'a>(&self, listed: &Listed, tables: &'a [Table]) -> Result<&'a Table, Problem> {
        let name = listed.name.as_str();
        let find = |is_same: fn(&str, &str) -> bool| {
            tables.iter().find(|table| {
                let in_schema = name.split_once('.').is_some_and(|(schema, name)| {
                    is_same(schema, &table.schema) && is_same(name, &table.name)
                });
                in_schema || (table.is_default && is_same(name, &table.name))
            })
        };
        let problem = match find(|one, other| one == other).or_else(|| find(is_same)) {
            Some(table) if !is_own(table) => return Ok(table),
            Some(_) => {
                Problem::new("doorkeep's own tables cannot be explored.").help("Remove this one.")
            }
            None => {
                let labels: Vec<_> =
                    tables.iter().filter(|it| !is_own(it)).map(Table::label).collect();
                let hint = did_you_mean(name, labels.iter().map(String::as_str));
                Problem::new(format!(
                    "The database has no table {name:?} that this connection may read.{hint}"
                ))
                .help("Correct the name. One outside the default schema is written schema.table.")
            }
        };
        Err(self.locate(name, &[], problem))
    }

    fn show(&self, table: &Table, listed: &Listed, problems: &mut Problems) -> Option<ShownTable> {
        let TableSettings { description, columns: only, hide, mask, rule: _ } = &listed.settings;
        let mut is_safe = true;
        for (key, names) in [
            ("columns", only.iter().flatten().collect()),
            ("hide", hide.iter().collect()),
            ("mask", mask.keys().collect::<Vec<_>>()),
        ] {
            for name in names
                .into_iter()
                .filter(|name| !table.columns.iter().any(|it| is_same(&it.name, name)))
            {
                let hint = did_you_mean(name, table.columns.iter().map(|it| it.name.as_str()));
                let problem = Problem::new(format!(
                    "The table {:?} has no column {name:?}.{hint}",
                    listed.name
                ));
                problems.push(self.locate(
                    &listed.name,
                    &[key],
                    problem.help("Correct the name, or remove it."),
                ));
                // It may have been renamed, and would then be shown whole.
                is_safe &= only.is_some();
            }
        }

        let (mut columns, mut concealed) = (Vec::new(), Vec::new());
        for column in &table.columns {
            let is_among = |names: &[String]| names.iter().any(|name| is_same(name, &column.name));
            let is_shown = only.as_deref().is_none_or(is_among)
                && !is_among(hide)
                && !self.hiding.hides_column(table, &column.name);
            let mask =
                mask.iter().find(|(name, _)| is_same(name, &column.name)).map(|(_, mask)| *mask);
            concealed.extend((!is_shown || mask.is_some()).then_some(column));
            columns.extend(is_shown.then(|| shown_column(column, mask)));
        }
        let has_key =
            columns.iter().any(|it| it.column.is_key) && !concealed.iter().any(|it| it.is_key);
        columns.iter_mut().for_each(|shown| shown.column.is_key &= has_key);
        let tells =
            |column: &&Column| column.is_indexed || column.is_key || table.has_computed_index;
        let order = match table.rowid {
            _ if !concealed.iter().any(tells) => RowOrder::Any,
            _ if has_key => RowOrder::ByKey,
            RowId::Implicit => RowOrder::ByRowId,
            _ => RowOrder::ByValues,
        };
        let rowid = match table.rowid {
            RowId::Key => columns.iter().position(|it| it.column.is_key).map(ShownRowId::Column),
            // Its gaps would count the hidden rows.
            RowId::Implicit if listed.rule.is_none() => Some(ShownRowId::Implicit),
            _ => None,
        };
        (is_safe && !columns.is_empty()).then(|| ShownTable {
            schema: table.schema.clone(),
            name: table.name.clone(),
            label: table.label(),
            is_view: table.is_view,
            description: description.as_ref().unwrap_or(&table.comment).clone(),
            rule: listed.rule.clone(),
            // A view may be the owner's way of showing some rows of a table that is not listed.
            hides_rows: listed.rule.is_some() || (table.is_view && self.listed.is_some()),
            columns,
            order,
            rowid,
        })
    }
}

fn shown_column(column: &Column, mask: Option<Mask>) -> ShownColumn {
    let mut column = column.clone();
    if mask.is_some() {
        (column.kind, column.labels) = ("text".to_owned(), String::new());
    }
    ShownColumn { column, mask }
}

fn read_rule(
    rule: &str,
    table: &str,
    dialect: Dialect,
    is_shared: bool,
    document: &Document,
) -> Result<String, Problem> {
    let locate = |offset, problem| {
        document.locate_within(&["explore", "tables", table, "where"], offset, problem)
    };
    let (marked, parameters) = Statement::mark(rule, dialect).map_err(|error| {
        locate(error.offset.unwrap_or(0), Problem::new(error.message).help(error.help))
    })?;
    for (parameter, offset) in parameters {
        let problem = match parameter {
            Parameter::Argument(_) => {
                Problem::new(format!("{parameter} has no value in a row rule."))
                    .help("Write :caller.id, or a claim such as :caller.team.")
            }
            Parameter::Caller(_) if is_shared => Problem::new(format!(
                "A shared tool runs with no identity, so {parameter} has no value."
            ))
            .help("Remove `shared`."),
            Parameter::Caller(_) => continue,
        };
        return Err(locate(offset, problem));
    }
    Ok(marked)
}

fn is_same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
        || (!one.is_ascii() && one.to_lowercase() == other.to_lowercase())
}

/// Whether a pattern names a column of `table`.
fn is_about(pattern: &str, table: &Table) -> bool {
    pattern.split('.').rev().skip(1).any(|part| is_same(part, &table.name))
}
