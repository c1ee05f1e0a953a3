//! Lets a lookup use its index, in a table that has a fence.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator, Value};

use super::{Result, Writer, naming::parts_of, scope::Origin};
use crate::sources::sql::schema::Class;

impl Writer<'_> {
    /// Copies each `column = literal` that the whole WHERE depends on into that table's subquery,
    /// whose fence would keep it from an index. It fails for no value, so it may meet hidden rows.
    pub(super) fn copy_comparisons(&mut self, condition: &Expr) -> Result<()> {
        use BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq};
        let (column, literals): (_, Vec<&Expr>) = match condition {
            Expr::BinaryOp { left, op: And, right } => {
                self.copy_comparisons(left)?;
                return self.copy_comparisons(right);
            }
            Expr::Nested(inner) if !matches!(**inner, Expr::BinaryOp { op: And, .. }) => {
                return self.copy_comparisons(inner);
            }
            Expr::BinaryOp { left, op: Eq | Gt | GtEq | Lt | LtEq, right } => {
                match parts_of(left) {
                    Some(_) => (left, vec![right]),
                    None => (right, vec![left]),
                }
            }
            Expr::Between { expr, negated: false, low, high } => (expr, vec![low, high]),
            Expr::In { expr, target: InTarget::List(list), negated: false, .. } => {
                (expr, list.iter().collect())
            }
            _ => return Ok(()),
        };
        let Some(Origin { table, column }) = self.origin_of(column) else { return Ok(()) };
        let shown = &self.tables[table].subquery.table.columns[column];
        let class = shown.column.class();
        let fits = |literal: &&Expr| match literal_class(literal) {
            None => false,
            _ if self.grammar.is_lenient => true,
            Some(Class::Text) => class != Class::Other,
            Some(other) => other == class,
        };
        if shown.mask.is_none() && literals.iter().all(fits) {
            let name = self.tables[table].subquery.qualified(&shown.column, self.grammar);
            let mut written =
                literals.iter().map(|it| self.expr(it)).collect::<Result<Vec<_>>>()?;
            let copy = match condition {
                Expr::BinaryOp { left, op, .. } if parts_of(left).is_some() => {
                    format!("{name} {op} {}", written.remove(0))
                }
                Expr::BinaryOp { op, .. } => format!("{} {op} {name}", written.remove(0)),
                Expr::Between { .. } => format!("{name} BETWEEN {}", written.join(" AND ")),
                _ => format!("{name} IN ({})", written.join(", ")),
            };
            self.tables[table].subquery.comparisons.push(copy);
        }
        Ok(())
    }

    pub(super) fn origin_of(&mut self, expr: &Expr) -> Option<Origin> {
        self.column(parts_of(expr)?).ok()?.field.origin
    }
}

fn literal_class(expr: &Expr) -> Option<Class> {
    match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            literal_class(expr).filter(|it| *it == Class::Number)
        }
        Expr::Value(value) => match &value.value {
            Value::Number(digits, _) if !digits.contains('x') => Some(Class::Number),
            Value::SingleQuotedString(_) | Value::DoubleQuotedString(_) => Some(Class::Text),
            _ => None,
        },
        _ => None,
    }
}
