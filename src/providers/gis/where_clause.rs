//! A caller's `where` to a [`Filter`]. What is not known to be harmless is refused.

use std::cmp::Ordering::{Greater, Less};

use sqlparser::{
    ast::{
        BinaryOperator as Operator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments,
        InTarget, UnaryOperator, Value as Literal,
    },
    dialect::GenericDialect,
    parser::{Parser, ParserError},
    tokenizer::{Token, Tokenizer, Whitespace},
};

use super::{
    feature::Field,
    filter::{Filter, Piece, Test},
    policy::View,
    value::{self, Key, Kind},
};
use crate::model::Error;

const DEEPEST: usize = 24;

/// Every other word is a field's name, even one that SQL reserves.
const KEYWORDS: &[&str] = &[
    "AND", "OR", "NOT", "IN", "IS", "NULL", "LIKE", "ILIKE", "BETWEEN", "ESCAPE", "TRUE", "FALSE",
];

fn refuse(cause: impl std::fmt::Display) -> Error {
    Error::invalid_arguments(format!(
        "Cannot use this `where`: {cause}. Compare a field with a value by =, <>, <, <=, >, >=, IN, \
         BETWEEN, LIKE or IS NULL, and join such conditions by AND, OR and NOT. Write text as \
         'Joe''s' and a date as DATE '2020-01-31'."
    ))
}

pub(super) fn parse(text: &str, view: &View) -> Result<Filter, Error> {
    let tokens = tokens(text)?;
    if tokens.is_empty() {
        return Ok(Filter::default());
    }
    let mut parser = Parser::new(&GenericDialect).with_recursion_limit(DEEPEST).with_tokens(tokens);
    let expression = parser.parse_expr().map_err(|error| match error {
        ParserError::RecursionLimitExceeded => refuse("it is nested too deeply"),
        ParserError::ParserError(cause) | ParserError::TokenizerError(cause) => refuse(cause),
    })?;
    match parser.peek_token().token {
        Token::EOF => filter(&expression, view),
        extra => Err(refuse(format_args!("{extra} was not expected"))),
    }
}

/// Leaves the parser only the tokens of the language that is allowed.
fn tokens(text: &str) -> Result<Vec<Token>, Error> {
    let mut tokens = Tokenizer::new(&GenericDialect, text).tokenize().map_err(refuse)?;
    tokens.retain(|token| {
        use Whitespace::{Newline, Space, Tab};
        !matches!(token, Token::Whitespace(Space | Newline | Tab))
    });
    let screen = |(index, token): (usize, &Token)| match token {
        Token::Word(word) if word.quote_style.is_none() => {
            let before_text = matches!(tokens.get(index + 1), Some(Token::SingleQuotedString(_)));
            match word.value.to_uppercase().as_str() {
                "SELECT" => Err(refuse("subqueries are not allowed")),
                "DATE" | "TIMESTAMP" if before_text => Ok(token.clone()),
                keyword if KEYWORDS.contains(&keyword) => Ok(token.clone()),
                _ => Ok(Token::make_word(&word.value, Some('"'))),
            }
        }
        Token::NationalStringLiteral(text) => Ok(Token::SingleQuotedString(text.clone())),
        Token::Word(_) | Token::Number(..) | Token::SingleQuotedString(_) => Ok(token.clone()),
        Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => {
            Ok(token.clone())
        }
        Token::LParen | Token::RParen | Token::Comma | Token::Period | Token::Minus => {
            Ok(token.clone())
        }
        Token::Whitespace(_) => Err(refuse("comments are not allowed")),
        Token::SemiColon => Err(refuse("a semicolon or a second statement is not allowed")),
        other => Err(refuse(format_args!("{other} is not allowed"))),
    };
    // The tokenizer reads what stands in `/*! */` as code.
    let outside_quotes = text.split('\'').step_by(2);
    if outside_quotes.into_iter().any(|code| code.contains("/*")) {
        return Err(refuse("comments are not allowed"));
    }
    tokens.iter().enumerate().map(screen).collect()
}

fn filter(expression: &Expr, view: &View) -> Result<Filter, Error> {
    let unless = |negated: bool, filter: Filter| if negated { filter.negate() } else { filter };
    Ok(match expression {
        Expr::Nested(inner) => filter(inner, view)?,
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => filter(expr, view)?.negate(),
        Expr::BinaryOp { op: op @ (Operator::And | Operator::Or), .. } => {
            let parts = chain(expression, op).into_iter().map(|part| filter(part, view));
            let parts = parts.collect::<Result<_, _>>()?;
            if *op == Operator::And { Filter::All(parts) } else { Filter::Any(parts) }
        }
        Expr::BinaryOp { left, op, right } => comparison(left, op, right, view)?,
        Expr::IsNull(expr) => Subject::of(expr, view)?.is(Test::Null),
        Expr::IsNotNull(expr) => Subject::of(expr, view)?.is(Test::Null).negate(),
        Expr::In { expr, target: InTarget::List(list), negated, .. } => {
            unless(*negated, Subject::of(expr, view)?.among(list)?)
        }
        Expr::Between { expr, negated, low, high } => {
            let subject = Subject::of(expr, view)?;
            let outside = vec![subject.beyond(Less, low)?, subject.beyond(Greater, high)?];
            unless(!negated, Filter::Any(outside))
        }
        Expr::Like { negated, expr, pattern, escape_char, .. }
        | Expr::ILike { negated, expr, pattern, escape_char, .. } => {
            unless(*negated, Subject::of(expr, view)?.like(pattern, escape_char.as_deref())?)
        }
        other => {
            Subject::of(other, view)?;
            return Err(refuse("a field alone is not a condition"));
        }
    })
}

/// The parts of `a AND b AND c`, which parses as a tree as deep as it is long.
fn chain<'a>(mut expression: &'a Expr, joint: &Operator) -> Vec<&'a Expr> {
    let mut parts = Vec::new();
    while let Expr::BinaryOp { left, op, right } = expression
        && op == joint
    {
        parts.push(&**right);
        expression = left;
    }
    parts.push(expression);
    parts.reverse();
    parts
}

fn comparison(left: &Expr, op: &Operator, right: &Expr, view: &View) -> Result<Filter, Error> {
    let (subject, value, less, greater) = match (literal(left), literal(right)) {
        // `1=1` is how ArcGIS users ask for everything.
        (Some(left), Some(right)) if *op == Operator::Eq => {
            return Ok(if left == right { Filter::default() } else { Filter::default().negate() });
        }
        (Some(_), None) => (Subject::of(right, view)?, left, Greater, Less),
        _ => (Subject::of(left, view)?, right, Less, Greater),
    };
    match op {
        Operator::Eq => subject.among([value]),
        Operator::NotEq => subject.among([value]).map(Filter::negate),
        Operator::Lt => subject.beyond(less, value),
        Operator::GtEq => subject.beyond(less, value).map(Filter::negate),
        Operator::Gt => subject.beyond(greater, value),
        Operator::LtEq => subject.beyond(greater, value).map(Filter::negate),
        _ => Err(refuse("arithmetic is not allowed")),
    }
}

/// The text of a value. Its field decides what it means.
fn literal(expression: &Expr) -> Option<String> {
    let plain = |value: &Literal| match value {
        Literal::Number(text, _) | Literal::SingleQuotedString(text) => Some(text.clone()),
        Literal::Boolean(yes) => Some(yes.to_string()),
        _ => None,
    };
    match expression {
        Expr::Value(value) => plain(&value.value),
        Expr::TypedString(typed) => plain(&typed.value.value),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Some(format!("-{}", literal(expr)?)),
        other => literal(unwrapped(other)?),
    }
}

/// What stands in brackets, `UPPER()` or `LOWER()`. Those two change nothing, as case is ignored.
fn unwrapped(expression: &Expr) -> Option<&Expr> {
    match expression {
        Expr::Nested(inner) => Some(inner),
        Expr::Function(function) => {
            let name = function.name.to_string().to_uppercase();
            match (name.trim_matches('"'), &function.args) {
                ("UPPER" | "LOWER", FunctionArguments::List(list)) => match list.args.as_slice() {
                    [FunctionArg::Unnamed(FunctionArgExpr::Expr(inner))] => Some(inner),
                    _ => None,
                },
                _ => None,
            }
        }
        _ => None,
    }
}

/// The field that a condition is about.
struct Subject<'a> {
    index: usize,
    field: &'a Field,
}

impl<'a> Subject<'a> {
    fn of(expression: &Expr, view: &'a View) -> Result<Self, Error> {
        let index = match (expression, unwrapped(expression)) {
            (_, Some(inner)) => return Self::of(inner, view),
            (Expr::Identifier(name), _) => view.field(&name.value)?,
            (Expr::CompoundIdentifier(parts), _) => {
                let parts: Vec<_> = parts.iter().map(|part| part.value.as_str()).collect();
                view.field(&parts.join("."))?
            }
            (Expr::Function(_), _) => {
                return Err(refuse("the only functions are UPPER and LOWER, of one field"));
            }
            _ => return Err(refuse("one side of each condition must be a field")),
        };
        Ok(Self { index, field: &view.schema().fields[index] })
    }

    fn is(&self, test: Test) -> Filter {
        Filter::is(self.index, self.field.kind, test)
    }

    fn literal(&self, expression: &Expr) -> Result<String, Error> {
        if matches!(expression, Expr::TypedString(_)) && self.field.kind != Kind::Date {
            return Err(refuse(format_args!("{} does not hold dates", self.field.name)));
        }
        literal(expression).ok_or_else(|| {
            refuse(format_args!(
                "{} must be compared with a value, not with a field, a function or NULL",
                self.field.name
            ))
        })
    }

    fn key(&self, text: &str) -> Result<Key, Error> {
        let (key, wanted) = match self.field.kind {
            Kind::String => return Ok(Key::text(text)),
            Kind::Integer | Kind::Number | Kind::Numeral => {
                (Key::of(&text.into(), Kind::Number), "a number")
            }
            Kind::Date => (value::parse_date(text.trim()).map(Key::Date), "a date"),
            Kind::Boolean => {
                let yes = text.to_lowercase().parse::<bool>().ok();
                (Key::of(&yes.into(), Kind::Boolean), "TRUE or FALSE")
            }
        };
        let name = &self.field.name;
        key.ok_or_else(|| refuse(format_args!("{name} needs {wanted}, which {text:?} is not")))
    }

    /// Rows show labels, so a code that is nobody's label stands for its own.
    fn among<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Result<Filter, Error> {
        let mut keys = Vec::new();
        for value in values {
            let text = self.literal(value)?;
            let key = match self.key(&text) {
                // To ask a field of ids for one that it lacks is no mistake.
                Err(_) if self.field.kind == Kind::Numeral => Key::text(&text),
                key => key?,
            };
            let codes = self.field.codes.iter();
            let labels: Vec<_> = (codes.clone())
                .filter(|(code, _)| Key::of(code, Kind::String).as_ref() == Some(&key))
                .map(|(_, label)| Key::text(label))
                .collect();
            if labels.is_empty() || codes.into_iter().any(|(_, label)| Key::text(label) == key) {
                keys.push(key);
            } else {
                keys.extend(labels);
            }
        }
        Ok(self.is(Test::In(keys)))
    }

    fn beyond(&self, side: std::cmp::Ordering, value: &Expr) -> Result<Filter, Error> {
        let name = &self.field.name;
        if !self.field.codes.is_empty() {
            return Err(refuse(format_args!("{name} holds coded values, which have no order")));
        }
        let text = self.literal(value)?;
        // As text, 9 comes after 10.
        let is_bare = matches!(value, Expr::Value(it) if matches!(it.value, Literal::Number(..)));
        if is_bare && self.field.kind == Kind::String {
            return Err(refuse(format_args!("{name} holds text, which is not ordered by number")));
        }
        Ok(self.is(Test::Beyond(side, self.key(&text)?)))
    }

    fn like(&self, pattern: &Expr, escape: Option<&Expr>) -> Result<Filter, Error> {
        if !matches!(self.field.kind, Kind::String | Kind::Numeral) {
            return Err(refuse(format_args!("LIKE needs text, and {} is not", self.field.name)));
        }
        let escape = escape.map(|it| literal(it).and_then(|it| it.parse::<char>().ok()));
        if escape == Some(None) {
            return Err(refuse("ESCAPE takes one character"));
        }
        let pattern = self.literal(pattern)?;
        let (mut letters, mut pieces) = (pattern.chars(), Vec::new());
        while let Some(letter) = letters.next() {
            match letter {
                _ if Some(letter) == escape.flatten() => {
                    let next = letters.next().ok_or_else(|| refuse("a pattern ends in ESCAPE"))?;
                    pieces.extend(next.to_uppercase().map(Piece::Just));
                }
                '%' => pieces.push(Piece::Anything),
                '_' => pieces.push(Piece::AnyOne),
                _ => pieces.extend(letter.to_uppercase().map(Piece::Just)),
            }
        }
        Ok(Filter::is(self.index, Kind::String, Test::Like(pieces)))
    }
}
