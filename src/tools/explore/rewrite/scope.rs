//! The names that a part of a query can use.

use std::collections::HashMap;

#[derive(Debug, Clone)]
pub(super) struct Name {
    pub(super) text: String,
    /// In lower case.
    pub(super) key: String,
}

impl Name {
    pub(super) fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { key: text.to_lowercase(), text }
    }

    pub(super) fn is(&self, other: &Self, exactly: bool) -> bool {
        if exactly { self.text == other.text } else { self.key == other.key }
    }
}

/// A column of a table, a subquery or a result.
#[derive(Debug, Clone)]
pub(super) struct Field {
    pub(super) name: Name,
    pub(super) origin: Option<Origin>,
}

impl Field {
    pub(super) fn computed(name: Name) -> Self {
        Self { name, origin: None }
    }
}

/// The use of a table that a field is a column of, and which column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Origin {
    pub(super) table: usize,
    pub(super) column: usize,
}

/// One item of a FROM.
pub(super) struct Relation {
    /// What the caller calls it.
    pub(super) name: Name,
    /// What it is written as, in quotes. No other in the query has the same.
    pub(super) alias: String,
    pub(super) fields: Vec<Field>,
    /// Which use of a table it is, if it is one.
    pub(super) table: Option<usize>,
}

/// What one SELECT adds.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) relations: Vec<Relation>,
    /// The relation and the position of each field, by its key.
    places: HashMap<String, Vec<(usize, usize)>>,
    /// What `*` stands for.
    pub(super) star: Vec<Field>,
    /// Whether a join makes one column of two.
    pub(super) has_merges: bool,
    pub(super) outputs: Vec<Field>,
}

impl Scope {
    pub(super) fn of_outputs(outputs: Vec<Field>) -> Self {
        Self { outputs, ..Self::default() }
    }

    pub(super) fn add(&mut self, relation: Relation) {
        for (position, field) in relation.fields.iter().enumerate() {
            let places = self.places.entry(field.name.key.clone()).or_default();
            places.push((self.relations.len(), position));
        }
        self.relations.push(relation);
    }

    pub(super) fn fields<'a>(
        &'a self,
        name: &'a Name,
        exactly: bool,
    ) -> impl Iterator<Item = (&'a Relation, &'a Field)> {
        let places = self.places.get(&name.key).into_iter().flatten();
        let found = places.map(|&(relation, field)| {
            (&self.relations[relation], &self.relations[relation].fields[field])
        });
        found.filter(move |(_, field)| field.name.is(name, exactly))
    }
}

/// A query that a WITH names.
pub(super) struct With {
    pub(super) name: Name,
    /// A name of doorkeep's, in quotes, so that it cannot stand in for a table in a row rule.
    pub(super) alias: String,
    pub(super) state: WithState,
}

pub(super) enum WithState {
    /// It comes later in its list, where the engine would find it all the same.
    Ahead,
    /// It cannot be used yet, so its name is still a table's.
    Unseen,
    Known(Vec<Field>),
}
