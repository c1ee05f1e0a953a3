//! Finds what a name in an expression stands for. What is hidden is in no scope, so it cannot be
//! told from what does not exist.

use sqlparser::ast::Ident;

use super::{
    Result, Writer, refusal,
    scope::{Field, Name, Origin, Relation},
};
use crate::{
    model::{Error, did_you_mean},
    tools::explore::view::ShownRowId,
};

/// How many names an error offers.
const MOST_OFFERED: usize = 40;

pub(super) struct Found {
    pub(super) text: String,
    /// It has an origin only if it is surely a column of a table of the innermost SELECT.
    pub(super) field: Field,
}

impl Writer<'_> {
    pub(super) fn column(&mut self, parts: &[Ident]) -> Result<Found> {
        match parts {
            [column] => self.bare_column(column).ok_or_else(|| self.no_column(column, None)),
            [table, column] | [_, table, column] => {
                let schema = parts.first().filter(|_| parts.len() == 3);
                self.qualified_column(schema, table, column)
            }
            _ => Err(refusal("A column's name has too many parts. Write table.column.")),
        }
    }

    /// The engine chooses among all that have the name, so each of them counts as used.
    pub(super) fn bare_column(&mut self, ident: &Ident) -> Option<Found> {
        let name = self.name(ident);
        for &exactly in self.searches() {
            let (mut field, mut output) = (None, None);
            for (distance, scope) in self.scopes.iter().rev().enumerate() {
                let found: Vec<_> = scope.fields(&name, exactly).map(|(_, field)| field).collect();
                for Origin { table, column } in found.iter().filter_map(|field| field.origin) {
                    self.tables[table].subquery.is_used[column] = true;
                }
                if let (None, Some(first)) = (&field, found.first()) {
                    let origin = first.origin.filter(|_| distance == 0 && found.len() == 1);
                    field = Some(Field { name: first.name.clone(), origin });
                }
                output =
                    output.or_else(|| scope.outputs.iter().find(|it| it.name.is(&name, exactly)));
            }
            let output = output.map(|output| Field::computed(output.name.clone()));
            let row = match field.is_none() && self.grammar.has_row_values {
                true => self.whole_row(&name, exactly),
                false => None,
            };
            let named = |field: Field| Found { text: self.grammar.quoted(&field.name.text), field };
            if let Some(found) = field.or(output).map(named).or(row) {
                return Some(found);
            }
        }
        match &self.scopes.last()?.relations[..] {
            [only] => self.rowid(only.table?, &name),
            _ => None,
        }
    }

    fn whole_row(&mut self, name: &Name, exactly: bool) -> Option<Found> {
        let relation = self.relations().find(|it| it.name.is(name, exactly))?;
        let (text, table) = (relation.alias.clone(), relation.table);
        self.use_all(table);
        Some(Found { text, field: Field::computed(name.clone()) })
    }

    fn qualified_column(
        &mut self,
        schema: Option<&Ident>,
        table: &Ident,
        column: &Ident,
    ) -> Result<Found> {
        let (table_name, name) = (self.name(table), self.name(column));
        for &exactly in self.searches() {
            for (distance, scope) in self.scopes.iter().rev().enumerate() {
                let is_named =
                    |it: &Relation| it.name.is(&table_name, exactly) && self.is_in(it, schema);
                let found: Vec<_> = scope
                    .fields(&name, exactly)
                    .filter(|(relation, _)| is_named(relation))
                    .collect();
                let Some(&(relation, field)) = found.first() else { continue };
                if found.iter().any(|(other, _)| other.alias != relation.alias) {
                    let message =
                        format!("Two tables are named {:?}. Give each an alias.", table.value);
                    return Err(refusal(message));
                }
                let text = format!("{}.{}", relation.alias, self.grammar.quoted(&field.name.text));
                let mut field = field.clone();
                if let Some(Origin { table, column }) = field.origin {
                    self.tables[table].subquery.is_used[column] = true;
                }
                field.origin.take_if(|_| distance > 0);
                return Ok(Found { text, field });
            }
        }
        let number = self.relation(schema, table)?.table;
        match number.and_then(|number| self.rowid(number, &name)) {
            Some(found) => Ok(found),
            None => Err(self.no_column(column, Some(self.relation(schema, table)?))),
        }
    }

    /// The innermost relation of this name.
    pub(super) fn relation(&self, schema: Option<&Ident>, ident: &Ident) -> Result<&Relation> {
        let name = self.name(ident);
        let find = |&exactly| {
            self.relations().find(|it| it.name.is(&name, exactly) && self.is_in(it, schema))
        };
        self.searches().iter().find_map(find).ok_or_else(|| {
            let names: Vec<_> =
                self.relations().map(|it| it.name.text.as_str()).take(MOST_OFFERED).collect();
            refusal(format!(
                "{:?} is not in the query's FROM, which has: {}. Add it there, or use its alias.",
                ident.value,
                names.join(", ")
            ))
        })
    }

    fn relations(&self) -> impl Iterator<Item = &Relation> {
        self.scopes.iter().rev().flat_map(|scope| &scope.relations)
    }

    fn is_in(&self, relation: &Relation, schema: Option<&Ident>) -> bool {
        let own = relation.table.map(|number| &self.tables[number].subquery.table.schema);
        schema.is_none_or(|schema| own.is_some_and(|own| own.eq_ignore_ascii_case(&schema.value)))
    }

    fn rowid(&mut self, table: usize, name: &Name) -> Option<Found> {
        let used = &mut self.tables[table];
        let rowid =
            used.subquery.table.rowid.filter(|_| ["rowid", "_rowid_", "oid"].contains(&&*name.key));
        let field = match rowid? {
            ShownRowId::Column(column) => {
                used.subquery.is_used[column] = true;
                let name = Name::new(&used.subquery.table.columns[column].column.name);
                let is_innermost =
                    self.scopes.last()?.relations.iter().any(|it| it.table == Some(table));
                Field { name, origin: is_innermost.then_some(Origin { table, column }) }
            }
            ShownRowId::Implicit => {
                used.subquery.has_rowid = true;
                Field::computed(Name::new("rowid"))
            }
        };
        Some(Found {
            text: format!("{}.{}", used.alias, self.grammar.quoted(&field.name.text)),
            field,
        })
    }

    pub(super) fn use_field(&mut self, field: &Field) {
        if let Some(Origin { table, column }) = field.origin {
            self.tables[table].subquery.is_used[column] = true;
        }
    }

    pub(super) fn use_all(&mut self, table: Option<usize>) {
        if let Some(table) = table {
            self.tables[table].subquery.is_used.fill(true);
        }
    }

    fn no_column(&self, ident: &Ident, within: Option<&Relation>) -> Error {
        let relations: Vec<_> = within.map_or_else(|| self.relations().collect(), |it| vec![it]);
        let fields = relations.iter().flat_map(|relation| &relation.fields);
        let mut names: Vec<_> = fields.map(|field| field.name.text.as_str()).collect();
        let place = within.map_or_else(String::new, |it| format!(" in {}", it.name.text));
        let mut hint = did_you_mean(&ident.value, names.iter().copied());
        if hint.is_empty() && !names.is_empty() {
            let more = if names.len() > MOST_OFFERED { ", and more in the schema" } else { "" };
            names.truncate(MOST_OFFERED);
            hint = format!(" The columns are: {}{more}.", names.join(", "));
        }
        if ident.quote_style == Some('"') && within.is_none() {
            hint += " Text goes in single quotes.";
        }
        refusal(format!("There is no column {:?}{place}.{hint}", ident.value))
    }
}
