//! What `*` stands for.

use sqlparser::ast::ObjectName;

use super::{
    Result, Writer, naming, refusal,
    scope::{Field, Scope},
    unsupported,
};

/// As SQLite has, which is near what the other engines have.
const MOST_OUTPUTS: usize = 2000;

impl Writer<'_> {
    pub(super) fn star(&mut self) -> Result<String> {
        let fields = self.scope().star.clone();
        self.add_outputs(fields)?;
        let (has_merges, count) = (self.scope().has_merges, self.scope().relations.len());
        let parts: Vec<_> = (0..count)
            .map(|index| self.every_column(self.scopes.len() - 1, index, has_merges))
            .collect();
        Ok(if has_merges || parts.is_empty() { "*".to_owned() } else { parts.join(", ") })
    }

    /// `name.*`, and its fields.
    pub(super) fn star_of(&mut self, name: &ObjectName) -> Result<(String, Vec<Field>)> {
        let (scope, index) = self.place_of(name)?;
        let mut fields = self.scopes[scope].relations[index].fields.clone();
        if scope + 1 < self.scopes.len() {
            fields.iter_mut().for_each(|field| field.origin = None);
        }
        Ok((self.every_column(scope, index, false), fields))
    }

    /// `name.*` as a function's argument.
    pub(super) fn row_of(&mut self, name: &ObjectName) -> Result<String> {
        let (scope, index) = self.place_of(name)?;
        self.use_all(self.scopes[scope].relations[index].table);
        Ok(format!("{}.*", self.scopes[scope].relations[index].alias))
    }

    fn place_of(&self, name: &ObjectName) -> Result<(usize, usize)> {
        let alias = match naming::parts(name)?[..] {
            [table] => &self.relation(None, table)?.alias,
            [schema, table] => &self.relation(Some(schema), table)?.alias,
            _ => return Err(unsupported(name)),
        };
        let place = |(index, scope): (usize, &Scope)| {
            Some((index, scope.relations.iter().position(|it| it.alias == *alias)?))
        };
        self.scopes.iter().enumerate().find_map(place).ok_or_else(|| unsupported(name))
    }

    /// A table's columns are named one by one, since its subquery may have a rowid beside them.
    fn every_column(&mut self, scope: usize, index: usize, is_left_to_engine: bool) -> String {
        let table = self.scopes[scope].relations[index].table;
        self.use_all(table);
        let relation = &self.scopes[scope].relations[index];
        let Some(table) = table else { return format!("{}.*", relation.alias) };
        self.tables[table].is_under_star |= is_left_to_engine;
        let name =
            |field: &Field| format!("{}.{}", relation.alias, self.grammar.quoted(&field.name.text));
        relation.fields.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn add_outputs(&mut self, fields: Vec<Field>) -> Result<()> {
        self.count_fields(fields.len())?;
        self.scope().outputs.extend(fields);
        match self.scope().outputs.len() {
            0..=MOST_OUTPUTS => Ok(()),
            _ => Err(refusal(format!("A SELECT has over {MOST_OUTPUTS} columns. Ask for fewer."))),
        }
    }
}
