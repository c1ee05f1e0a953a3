//! The parts of a name, and the name that an engine gives an item that has no alias.

use sqlparser::ast::{AccessExpr, Expr, Ident, ObjectName, SelectItem, SetExpr, TrimWhereField};

use super::{Result, unsupported};
use crate::sources::sql::Grammar;

/// MySQL takes no longer a name for a subquery's column.
const LONGEST: usize = 64;

pub(super) fn parts(name: &ObjectName) -> Result<Vec<&Ident>> {
    name.0.iter().map(|part| part.as_ident().ok_or_else(|| unsupported(name))).collect()
}

pub(super) fn parts_of(expr: &Expr) -> Option<&[Ident]> {
    match expr {
        Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        Expr::CompoundIdentifier(parts) => Some(parts),
        _ => None,
    }
}

/// `position` is counted from 1.
pub(super) fn of_item(expr: &Expr, position: usize, grammar: &Grammar) -> String {
    if !grammar.names_by_text {
        return own_name(expr).or_else(|| kind_name(expr)).unwrap_or_else(|| "?column?".to_owned());
    }
    let text = match expr {
        Expr::Nested(inner) => parts_of(inner).and_then(<[_]>::last).map(|it| it.value.clone()),
        _ => None,
    };
    let text = text.unwrap_or_else(|| expr.to_string());
    let is_fit =
        text.len() <= LONGEST && !text.contains(|it: char| it.is_control() || it.len_utf8() > 3);
    if is_fit { text } else { format!("column_{position}") }
}

/// The name of the column or the function that the value comes from.
fn own_name(expr: &Expr) -> Option<String> {
    let folded = |ident: &Ident| match ident.quote_style {
        None => ident.value.to_ascii_lowercase(),
        Some(_) => ident.value.clone(),
    };
    let word = match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => {
            return parts_of(expr)?.last().map(folded);
        }
        Expr::Function(function) => return function.name.0.last()?.as_ident().map(folded),
        Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::Collate { expr: inner, .. }
        | Expr::Case { else_result: Some(inner), .. } => return own_name(inner),
        Expr::CompoundFieldAccess { root, access_chain } => {
            return match access_chain.first() {
                Some(AccessExpr::Dot(column)) => own_name(column),
                _ => own_name(root),
            };
        }
        Expr::Subquery(query) => {
            let SetExpr::Select(select) = &*query.body else { return None };
            return match select.projection.first()? {
                SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
                SelectItem::UnnamedExpr(expr) => own_name(expr),
                _ => None,
            };
        }
        Expr::Array(_) => "array",
        Expr::AtTimeZone { .. } => "timezone",
        Expr::Ceil { .. } => "ceil",
        Expr::Exists { negated: false, .. } => "exists",
        Expr::Extract { .. } => "extract",
        Expr::Floor { .. } => "floor",
        Expr::Overlay { .. } => "overlay",
        Expr::Position { .. } => "position",
        Expr::Substring { shorthand: true, .. } => "substr",
        Expr::Substring { .. } => "substring",
        Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. } => "ltrim",
        Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => "rtrim",
        Expr::Trim { .. } => "btrim",
        Expr::Tuple(_) => "row",
        _ => return None,
    };
    Some(word.to_owned())
}

fn kind_name(expr: &Expr) -> Option<String> {
    let kind = match expr {
        Expr::Nested(inner) => return kind_name(inner),
        Expr::Case { .. } => "case".to_owned(),
        Expr::Interval(_) => "interval".to_owned(),
        Expr::Cast { data_type, .. } => data_type.to_string(),
        Expr::TypedString(typed) => typed.data_type.to_string(),
        _ => return None,
    };
    kind.split(['(', '[', ' ']).next().map(str::to_ascii_lowercase)
}
