//! Expressions.

use std::fmt::Display;

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, Expr, InTarget, MemberOf, Subscript,
    UnaryOperator,
};

use super::{Result, Writer, naming, refusal, unsupported, when};

/// Each engine reads these alike.
const COMMON_OPERATORS: &str = "+ - * / % || = <> < > <= >= & | << >> ~ -> ->> AND OR NOT";

impl Writer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<String> {
        self.deeper(|it| it.write(expr))
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Result<String> {
        self.list(exprs, Self::expr)
    }

    /// `expr` after `words`, or nothing.
    pub(super) fn clause(&mut self, words: &str, expr: Option<&Expr>) -> Result<String> {
        expr.map_or(Ok(String::new()), |expr| Ok(format!("{words}{}", self.expr(expr)?)))
    }

    /// An expression that stands where a text would, as in `name = "Ann"`. Elsewhere, a name in
    /// double quotes that is no column is more likely a mistake.
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<String> {
        match expr {
            Expr::Identifier(ident)
                if self.grammar.has_quoted_text && ident.quote_style == Some('"') =>
            {
                self.bare_column(ident)
                    .map_or_else(|| self.text(&ident.value), |found| Ok(found.text))
            }
            _ => self.expr(expr),
        }
    }

    fn write(&mut self, expr: &Expr) -> Result<String> {
        let not = |negated: &bool| when(*negated, "NOT ");
        Ok(match expr {
            Expr::Identifier(name) => self.column(std::slice::from_ref(name))?.text,
            Expr::CompoundIdentifier(parts) => self.column(parts)?.text,
            Expr::Nested(inner) => {
                let had_or = self.has_or;
                let inner = self.expr(inner)?;
                self.has_or = had_or;
                format!("({inner})")
            }
            Expr::Tuple(items) => format!("({})", self.exprs(items)?),
            Expr::Subquery(query) => self.subquery(query)?,
            Expr::Exists { subquery, negated } => {
                format!("{}EXISTS {}", not(negated), self.subquery(subquery)?)
            }

            Expr::BinaryOp { left, op, right } => self.binary(left, op, right)?,
            Expr::UnaryOp { op: UnaryOperator::PGPostfixFactorial, .. } => {
                return Err(unsupported(expr));
            }
            Expr::UnaryOp { op, expr } => format!("{} {}", self.operator(op)?, self.expr(expr)?),
            Expr::IsNull(value) => self.expr(value)? + " IS NULL",
            Expr::IsNotNull(value) => self.expr(value)? + " IS NOT NULL",
            Expr::IsTrue(value) => self.expr(value)? + " IS TRUE",
            Expr::IsNotTrue(value) => self.expr(value)? + " IS NOT TRUE",
            Expr::IsFalse(value) => self.expr(value)? + " IS FALSE",
            Expr::IsNotFalse(value) => self.expr(value)? + " IS NOT FALSE",
            Expr::IsUnknown(value) => self.expr(value)? + " IS UNKNOWN",
            Expr::IsNotUnknown(value) => self.expr(value)? + " IS NOT UNKNOWN",
            Expr::IsDistinctFrom(left, right) => self.infix(left, "IS DISTINCT FROM", right)?,
            Expr::IsNotDistinctFrom(left, right) => {
                self.infix(left, "IS NOT DISTINCT FROM", right)?
            }
            Expr::Between { expr, negated, low, high } => {
                format!(
                    "{} AND {}",
                    self.infix(expr, &format!("{}BETWEEN", not(negated)), low)?,
                    self.operand(high)?
                )
            }
            Expr::In { expr, target: InTarget::List(list), negated, global: false } => {
                format!(
                    "{} {}IN ({})",
                    self.expr(expr)?,
                    not(negated),
                    self.list(list, Self::operand)?
                )
            }
            Expr::In { expr, target: InTarget::Subquery(query), negated, global: false } => {
                format!("{} {}IN {}", self.expr(expr)?, not(negated), self.subquery(query)?)
            }
            Expr::AnyOp { left, compare_op, right, is_some: _ } => {
                self.quantified(left, compare_op, "ANY", right)?
            }
            Expr::AllOp { left, compare_op, right } => {
                self.quantified(left, compare_op, "ALL", right)?
            }
            Expr::Like { negated, any, expr: value, pattern, escape_char }
            | Expr::ILike { negated, any, expr: value, pattern, escape_char } => {
                let like = if matches!(expr, Expr::Like { .. }) { "LIKE" } else { "ILIKE" };
                let words = format!("{}{like}{}", not(negated), when(*any, " ANY"));
                self.infix(value, &words, pattern)?
                    + &self.clause(" ESCAPE ", escape_char.as_deref())?
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char } => {
                let words = format!("{}SIMILAR TO", not(negated));
                self.infix(expr, &words, pattern)?
                    + &self.clause(" ESCAPE ", escape_char.as_deref())?
            }
            Expr::RLike { negated, expr, pattern, regexp: _ } => {
                self.infix(expr, &format!("{}REGEXP", not(negated)), pattern)?
            }
            Expr::MemberOf(MemberOf { value, array }) => {
                format!("{} MEMBER OF({})", self.expr(value)?, self.expr(array)?)
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                self.infix(timestamp, "AT TIME ZONE", time_zone)?
            }
            Expr::Collate { expr, collation } => {
                let [name] = naming::parts(collation)?[..] else {
                    return Err(unsupported(collation));
                };
                format!("{} COLLATE {}", self.expr(expr)?, self.quoted(name))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }

            Expr::Cast { kind: CastKind::Cast, expr, data_type, format: None } => {
                format!("CAST({} AS {})", self.expr(expr)?, self.data_type(data_type)?)
            }
            // Another engine would read `::` as a parameter, and `[` as the start of a name.
            Expr::Cast { kind: CastKind::DoubleColon, expr, data_type, format: None }
                if self.grammar.has_arrays =>
            {
                format!("{}::{}", self.expr(expr)?, self.data_type(data_type)?)
            }
            Expr::Cast { kind: CastKind::DoubleColon, .. } => {
                return Err(refusal(format!(
                    "{} has no `::`. Write CAST(value AS type).",
                    self.grammar.title
                )));
            }
            Expr::Array(array) if self.grammar.has_arrays => {
                format!("{}[{}]", when(array.named, "ARRAY"), self.exprs(&array.elem)?)
            }
            Expr::CompoundFieldAccess { root, access_chain } if self.grammar.has_arrays => {
                self.subscripts(root, access_chain)?
            }

            Expr::Rollup(sets) => self.sets("ROLLUP", sets)?,
            Expr::Cube(sets) => self.sets("CUBE", sets)?,
            Expr::GroupingSets(sets) => self.sets("GROUPING SETS", sets)?,
            Expr::Value(_) | Expr::Prefixed { .. } | Expr::TypedString(_) | Expr::Interval(_) => {
                self.literal(expr)?
            }
            _ => self.call(expr)?,
        })
    }

    fn binary(&mut self, left: &Expr, op: &BinaryOperator, right: &Expr) -> Result<String> {
        use BinaryOperator::{And, Or, StringConcat, Xor};
        self.has_or |=
            matches!(op, Or | Xor) || (*op == StringConcat && self.grammar.has_mysql_forms);
        let operator = self.operator(op)?;
        match op {
            And | Or => Ok(format!("{} {operator} {}", self.expr(left)?, self.expr(right)?)),
            StringConcat => Ok(format!("{} || {}", self.operand(left)?, self.operand(right)?)),
            _ => self.infix(left, &operator, right),
        }
    }

    fn infix(&mut self, left: &Expr, words: &str, right: &Expr) -> Result<String> {
        Ok(format!("{} {words} {}", self.expr(left)?, self.operand(right)?))
    }

    /// One engine's operator may begin another's comment, variable or parameter.
    fn operator(&self, operator: impl Display) -> Result<String> {
        let written = operator.to_string();
        let mut known = COMMON_OPERATORS.split(' ').chain(self.grammar.operators.split(','));
        match known.any(|it| it == written) {
            true => Ok(written),
            false => Err(unsupported(written)),
        }
    }

    fn quantified(
        &mut self,
        left: &Expr,
        op: &BinaryOperator,
        word: &str,
        right: &Expr,
    ) -> Result<String> {
        let (left, op, text) = (self.expr(left)?, self.operator(op)?, self.expr(right)?);
        Ok(match right {
            Expr::Subquery(_) => format!("{left} {op} {word} {text}"),
            _ => format!("{left} {op} {word} ({text})"),
        })
    }

    fn case(
        &mut self,
        subject: Option<&Expr>,
        cases: &[CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<String> {
        let mut text = format!("CASE{}", self.clause(" ", subject)?);
        for CaseWhen { condition, result } in cases {
            let condition =
                if subject.is_some() { self.operand(condition) } else { self.expr(condition) }?;
            text += &format!(" WHEN {condition} THEN {}", self.operand(result)?);
        }
        if let Some(otherwise) = otherwise {
            text += &format!(" ELSE {}", self.operand(otherwise)?);
        }
        Ok(text + " END")
    }

    /// A dot after anything but a name could call any function, as in `(1).pg_sleep`.
    fn subscripts(&mut self, root: &Expr, mut chain: &[AccessExpr]) -> Result<String> {
        let mut text = match root {
            Expr::Identifier(first) => {
                let mut parts = vec![first.clone()];
                while let [AccessExpr::Dot(Expr::Identifier(part)), rest @ ..] = chain {
                    parts.push(part.clone());
                    chain = rest;
                }
                self.column(&parts)?.text
            }
            _ => self.expr(root)?,
        };
        for access in chain {
            text += &match access {
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    format!("[{}]", self.expr(index)?)
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    format!(
                        "[{} : {}]",
                        self.clause("", lower_bound.as_ref())?,
                        self.clause("", upper_bound.as_ref())?
                    )
                }
                _ => {
                    return Err(refusal(
                        "A field of a value cannot be read with a dot here. Write to_jsonb(value) ->> 'field'.",
                    ));
                }
            };
        }
        Ok(text)
    }

    fn sets(&mut self, words: &str, sets: &[Vec<Expr>]) -> Result<String> {
        Ok(format!("{words} ({})", self.list(sets, |it, set| Ok(format!("({})", it.exprs(set)?)))?))
    }
}
