//! A FROM, and its joins.

use sqlparser::ast::{Join, JoinConstraint, JoinOperator, ObjectName, TableWithJoins};

use super::{
    Result, Writer, Written, naming,
    scope::{Field, Name},
    unsupported, when,
};

impl Writer<'_> {
    pub(super) fn sources(&mut self, from: &[TableWithJoins]) -> Result<String> {
        let items = self.list(from, |it, item| {
            let Written { text, fields } = it.joined(item)?;
            it.scope().star.extend(fields);
            Ok(text)
        })?;
        Ok(format!("{}{items}", when(!from.is_empty(), " FROM ")))
    }

    pub(super) fn joined(&mut self, item: &TableWithJoins) -> Result<Written> {
        use JoinOperator as Kind;
        let Written { mut text, mut fields } = self.factor(&item.relation)?;
        for join @ Join { relation, global, join_operator } in &item.joins {
            let (words, constraint) = match join_operator {
                _ if *global => return Err(unsupported(join)),
                Kind::Join(on) | Kind::Inner(on) | Kind::StraightJoin(on) => ("JOIN", on),
                Kind::Left(on) | Kind::LeftOuter(on) => ("LEFT JOIN", on),
                Kind::Right(on) | Kind::RightOuter(on) => ("RIGHT JOIN", on),
                Kind::FullOuter(on) => ("FULL JOIN", on),
                Kind::CrossJoin(on) => ("CROSS JOIN", on),
                _ => return Err(unsupported(join)),
            };
            let right = self.factor(relation)?;
            let (condition, merged) = match constraint {
                JoinConstraint::None => (String::new(), Vec::new()),
                JoinConstraint::On(condition) => {
                    (self.clause(" ON ", Some(condition))?, Vec::new())
                }
                JoinConstraint::Natural => (String::new(), self.common(&fields, &right.fields)),
                JoinConstraint::Using(names) => self.using(names)?,
                JoinConstraint::UsingAlias(..) => return Err(unsupported(join)),
            };
            let natural = when(matches!(constraint, JoinConstraint::Natural), " NATURAL");
            text += &format!("{natural} {words} {}{condition}", right.text);
            fields = self.merge(fields, right.fields, &merged);
        }
        Ok(Written { text, fields })
    }

    fn using(&mut self, names: &[ObjectName]) -> Result<(String, Vec<Name>)> {
        let mut merged = Vec::new();
        let list = self.list(names, |it, name| {
            let [name] = naming::parts(name)?[..] else { return Err(unsupported(name)) };
            let found = it.column(std::slice::from_ref(name))?;
            merged.push(found.field.name);
            Ok(found.text)
        })?;
        Ok((format!(" USING ({list})"), merged))
    }

    fn common(&mut self, left: &[Field], right: &[Field]) -> Vec<Name> {
        left.iter().chain(right).for_each(|field| self.use_field(field));
        let is_common = |it: &&Field| {
            right.iter().any(|other| other.name.is(&it.name, self.grammar.folds_names))
        };
        left.iter().filter(is_common).map(|field| field.name.clone()).collect()
    }

    /// What `*` stands for after a join. A merged column comes first, or stays where it was.
    fn merge(&mut self, mut left: Vec<Field>, right: Vec<Field>, merged: &[Name]) -> Vec<Field> {
        self.scope().has_merges |= !merged.is_empty();
        let rank = |field: &Field| {
            merged.iter().position(|it| it.is(&field.name, self.grammar.folds_names))
        };
        if !self.grammar.is_lenient {
            left.sort_by_cached_key(|field| rank(field).unwrap_or(usize::MAX));
        }
        left.iter_mut().filter(|field| rank(field).is_some()).for_each(|field| field.origin = None);
        left.extend(right.into_iter().filter(|field| rank(field).is_none()));
        left
    }
}
