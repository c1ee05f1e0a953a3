//! Reads the values that are written out in a file: literals, enums and `as const`.

use oxc::ast::ast::{Expression, TSEnumDeclaration, TSLiteral, UnaryOperator};
use serde_json::{Value, json};

use super::shapes::{self, Shape};

pub(super) fn enum_values(declaration: &TSEnumDeclaration<'_>) -> Option<Vec<Value>> {
    let mut next = Some(0.0);
    let values = declaration.body.members.iter().map(|member| {
        let value = member.initializer.as_ref().map_or_else(|| next.map(number), constant)?;
        next = value.as_f64().map(|it| it + 1.0);
        Some(value)
    });
    values.collect()
}

pub(super) fn literal(literal: &TSLiteral<'_>) -> Option<Value> {
    match literal {
        TSLiteral::BooleanLiteral(it) => Some(it.value.into()),
        TSLiteral::NumericLiteral(it) => Some(number(it.value)),
        TSLiteral::StringLiteral(it) => Some(it.value.as_str().into()),
        TSLiteral::TemplateLiteral(it) => it.single_quasi().map(|it| it.as_str().into()),
        TSLiteral::UnaryExpression(it) => negated(it.operator, &it.argument),
        TSLiteral::BigIntLiteral(_) => None,
    }
}

/// The value of an expression that is written out as JSON could be.
pub(super) fn constant(expression: &Expression<'_>) -> Option<Value> {
    match expression.get_inner_expression() {
        Expression::BooleanLiteral(it) => Some(it.value.into()),
        Expression::NumericLiteral(it) => Some(number(it.value)),
        Expression::StringLiteral(it) => Some(it.value.as_str().into()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.as_str().into()),
        Expression::UnaryExpression(it) => negated(it.operator, &it.argument),
        Expression::ArrayExpression(it) => {
            it.elements.iter().map(|item| constant(item.as_expression()?)).collect()
        }
        Expression::ObjectExpression(it) => (it.properties.iter())
            .map(|member| {
                let member = member.as_property()?;
                Some((member.key.static_name()?.into_owned(), constant(&member.value)?))
            })
            .collect(),
        _ => None,
    }
}

fn negated(operator: UnaryOperator, operand: &Expression<'_>) -> Option<Value> {
    let operand = constant(operand)?.as_f64()?;
    (operator == UnaryOperator::UnaryNegation).then(|| number(-operand))
}

/// A whole number is written with no point.
fn number(value: f64) -> Value {
    if value as i64 as f64 == value { (value as i64).into() } else { value.into() }
}

pub(super) fn type_of_constant(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let items = shapes::union(items.into_iter().map(type_of_constant).collect());
            json!({"type": "array", "items": items})
        }
        Value::Object(members) => {
            let mut shape = Shape::default();
            members.into_iter().for_each(|(name, it)| shape.set(&name, type_of_constant(it), true));
            shape.into_schema()
        }
        value => shapes::choice(vec![value]),
    }
}
