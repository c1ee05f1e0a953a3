//! Finds the named parameters of a SQL statement, and rewrites them for the database.

use std::{collections::HashMap, fmt, ops::Range, sync::Arc};

use serde_json::Value;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::dialect::Dialect;
use crate::model::{Call, Error, Object};

/// One SQL statement, ready to prepare.
#[derive(Debug)]
pub(crate) struct Statement {
    /// With the database's own placeholders.
    pub(super) sql: String,
    /// The parameter of each value to bind, with where it first stands in the user's text.
    pub(crate) parameters: Vec<(Parameter, usize)>,
    /// For the end of each placeholder: its offset in `sql`, and in the user's text.
    shifts: Vec<(usize, usize)>,
    /// The first word, such as `select`.
    verb: String,
    pub(super) author: Author,
}

/// Who wrote a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    /// Each row is an object.
    Owner,
    /// Each row is a list.
    Doorkeep,
    /// Each row is a list. The owner's policy is a part of the statement, so no error quotes it.
    Caller,
}

/// Stands on both sides of a parameter's name, in SQL that is put together from pieces. No
/// statement that anyone writes can hold it.
const MARK: char = '\0';

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Parameter {
    /// `:name`
    Argument(String),
    /// `:caller.id`, `:caller.org.name` or `:caller."https://example.org/role"`
    Caller(String),
}

impl Parameter {
    /// As it stands in the text that [`Statement::assemble`] takes.
    pub(crate) fn marked(&self) -> String {
        format!("{MARK}{}{MARK}", self.to_string().replace(MARK, ""))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(name) => write!(f, ":{name}"),
            Self::Caller(name) => write!(f, ":caller.{name}"),
        }
    }
}

/// Why a statement cannot run.
#[derive(Debug)]
pub(crate) struct StatementError {
    pub(crate) message: String,
    pub(crate) help: &'static str,
    /// Where, in the user's text.
    pub(crate) offset: Option<usize>,
}

impl StatementError {
    pub(super) fn new(message: impl Into<String>, help: &'static str) -> Self {
        Self { message: message.into(), help, offset: None }
    }

    pub(super) fn read_only() -> Self {
        Self::new(
            "This statement changes the database, and the tool is read-only.",
            "Set `writes: true` if it should.",
        )
    }

    /// The database counts a parameter that was not written as `:name`.
    pub(super) fn unbound() -> Self {
        Self::new("A parameter of this statement has no value.", "Write each parameter as :name.")
    }

    pub(super) fn at(mut self, offset: usize) -> Self {
        self.offset = Some(offset);
        self
    }
}

impl From<StatementError> for Error {
    fn from(error: StatementError) -> Self {
        Self::failed(format!("{} {}", error.message, error.help).trim_end())
    }
}

type Tokens = [(Token, Range<usize>)];

impl Statement {
    /// Finds the parameters of `text`, without asking the database.
    pub(crate) fn parse(text: &str, dialect: Dialect) -> Result<Self, StatementError> {
        let tokens = tokenize(text, dialect)?;
        let end = single_statement(&tokens)?;
        let verb = tokens.iter().find_map(|(token, _)| match token {
            Token::Word(word) => Some(word.value.to_lowercase()),
            _ => None,
        });
        let mut statement = Self {
            sql: String::new(),
            parameters: Vec::new(),
            shifts: Vec::new(),
            verb: verb.unwrap_or_default(),
            author: Author::Owner,
        };
        let (mut copied, mut brackets, mut positions) = (0, 0_usize, HashMap::new());
        for (index, (token, span)) in tokens.iter().enumerate() {
            match token {
                Token::LBracket => brackets += 1,
                Token::RBracket => brackets = brackets.saturating_sub(1),
                Token::Placeholder(name) if (dialect.is_placeholder)(name) => {
                    return Err(StatementError::new(
                        format!("The parameter {name} has no value."),
                        "Write each parameter as :name.",
                    )
                    .at(span.start));
                }
                Token::Colon if brackets == 0 || !follows_value(&tokens[..index]) => {
                    if let Some((parameter, length)) = parameter(&text[span.end..]) {
                        statement.sql.push_str(&text[copied..span.start]);
                        copied = span.end + length;
                        statement.add(parameter, span.start..copied, dialect, &mut positions);
                    }
                }
                _ => {}
            }
        }
        statement.sql.push_str(text.get(copied..end).unwrap_or_default());
        Ok(statement)
    }

    /// A piece of SQL with each of its parameters [marked](Parameter::marked), and those.
    pub(crate) fn mark(
        text: &str,
        dialect: Dialect,
    ) -> Result<(String, Vec<(Parameter, usize)>), StatementError> {
        let dialect = Dialect { placeholder: |_| MARK.to_string(), ..dialect };
        let Self { sql, parameters, .. } = Self::parse(&text.replace(MARK, " "), dialect)?;
        let marks = parameters.iter().map(|(it, _)| it.marked()).chain([String::new()]);
        Ok((
            sql.split(MARK).zip(marks).flat_map(|(sql, mark)| [sql.to_owned(), mark]).collect(),
            parameters,
        ))
    }

    /// A query from text in which every parameter is [marked](Parameter::marked).
    pub(crate) fn assemble(marked: &str, dialect: Dialect, author: Author) -> Self {
        let (mut sql, mut parameters) = (String::with_capacity(marked.len()), Vec::new());
        let mut pieces = marked.split(MARK);
        while let Some(piece) = pieces.next() {
            sql.push_str(piece);
            let Some(name) = pieces.next() else { break };
            let parameter = match name.strip_prefix(":caller.") {
                Some(claim) => Parameter::Caller(claim.to_owned()),
                None => Parameter::Argument(name.trim_start_matches(':').to_owned()),
            };
            parameters.push((parameter, 0));
            sql.push_str(&(dialect.placeholder)(parameters.len()));
        }
        Self { sql, parameters, shifts: Vec::new(), verb: "select".to_owned(), author }
    }

    fn add(
        &mut self,
        parameter: Parameter,
        span: Range<usize>,
        dialect: Dialect,
        positions: &mut HashMap<Parameter, usize>,
    ) {
        let next = self.parameters.len() + 1;
        let placeholder =
            (dialect.placeholder)(*positions.entry(parameter.clone()).or_insert(next));
        if placeholder == (dialect.placeholder)(next) {
            self.parameters.push((parameter, span.start));
        }
        self.sql.push_str(&placeholder);
        self.shifts.push((self.sql.len(), span.end));
    }

    pub(crate) fn begins_with(&self, verb: &str) -> bool {
        self.verb == verb
    }

    /// The parameter that the database knows by `number`.
    pub(super) fn numbered(&self, number: &str) -> Option<&Parameter> {
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        self.parameters.get(index).map(|(parameter, _)| parameter)
    }

    /// Where byte `offset` of the rewritten statement stands in the user's text.
    pub(super) fn written_offset(&self, offset: usize) -> usize {
        let shift = self.shifts.iter().rfind(|(numbered, _)| *numbered <= offset);
        shift.map_or(offset, |(numbered, written)| written + offset - numbered)
    }

    /// The value of each parameter. An absent argument is NULL, and an absent claim denies the call.
    pub(crate) fn bind(&self, arguments: &Object, call: &Call) -> Result<Arc<[Value]>, Error> {
        let value = |(parameter, _): &(Parameter, _)| match parameter {
            Parameter::Argument(name) => Ok(arguments.get(name).cloned().unwrap_or_default()),
            Parameter::Caller(name) => call.caller()?.attribute(name),
        };
        self.parameters.iter().map(value).collect()
    }
}

/// The tokens of `text`, each with its bytes.
fn tokenize(text: &str, dialect: Dialect) -> Result<Box<Tokens>, StatementError> {
    let tokens = Tokenizer::new(dialect.lexer, text).tokenize_with_location().map_err(|error| {
        StatementError::new(
            format!("The SQL cannot be read: {error}."),
            "Close each quote and comment.",
        )
    })?;
    // The tokenizer counts lines and characters.
    let mut characters = text.chars();
    let (mut line, mut column, mut offset) = (1, 1, 0);
    let spans = tokens.into_iter().map(|token| {
        let (start, end) = (offset, token.span.end);
        while (line, column) < (end.line, end.column)
            && let Some(character) = characters.next()
        {
            offset += character.len_utf8();
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        (token.token, start..offset)
    });
    Ok(spans.collect())
}

/// Where the one statement ends, before any semicolon.
fn single_statement(tokens: &Tokens) -> Result<usize, StatementError> {
    let mut code = tokens.iter().filter(|(token, _)| !matches!(token, Token::Whitespace(_)));
    let last = code.by_ref().take_while(|(token, _)| *token != Token::SemiColon).last();
    match (last, code.find(|(token, _)| *token != Token::SemiColon)) {
        (_, Some((_, second))) => Err(StatementError::new(
            "There is a second SQL statement here.",
            "Run one statement at a time.",
        )
        .at(second.start)),
        (Some((_, last)), None) => Ok(last.end),
        (None, None) => Err(StatementError::new("The SQL is empty.", "Write a statement.")),
    }
}

/// Inside brackets, a colon after a value is a slice, as in `items[1:n]`.
fn follows_value(before: &Tokens) -> bool {
    let previous = before.iter().rfind(|(token, _)| !matches!(token, Token::Whitespace(_)));
    matches!(previous, Some((Token::Word(_) | Token::Number(..) | Token::RParen, _)))
}

/// The parameter that `text` begins with, and its length.
fn parameter(text: &str) -> Option<(Parameter, usize)> {
    let name_of = |text: &str, dots: bool| {
        let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || (dots && c == '.')));
        let name = text[..end.unwrap_or(text.len())].trim_end_matches('.');
        (!name.is_empty() && !name.starts_with(|c: char| c.is_ascii_digit()))
            .then(|| name.to_owned())
    };
    let Some(claim) = text.strip_prefix("caller.") else {
        return name_of(text, false).map(|name| (Parameter::Argument(name.clone()), name.len()));
    };
    let (name, quotes) = match claim.strip_prefix('"') {
        Some(quoted) => (quoted.split_once('"')?.0.to_owned(), 2),
        None => (name_of(claim, true)?, 0),
    };
    let length = "caller.".len() + name.len() + quotes;
    Some((Parameter::Caller(name), length))
}

#[cfg(test)]
mod tests {
    use sqlparser::dialect::{PostgreSqlDialect, SQLiteDialect};

    use super::*;

    const NUMBERED: Dialect = Dialect {
        name: "numbered",
        lexer: &PostgreSqlDialect {},
        placeholder: |position| format!("${position}"),
        is_placeholder: |text| text.starts_with('$'),
        ..POSITIONAL
    };
    const POSITIONAL: Dialect = Dialect {
        name: "positional",
        lexer: &SQLiteDialect {},
        placeholder: |_| "?".to_owned(),
        is_placeholder: |_| true,
        grammar: crate::sources::sql::sqlite::DIALECT.grammar,
    };

    #[test]
    fn a_placeholder_with_no_number_is_bound_each_time() {
        let statement = Statement::parse("select :a, :b, :a", POSITIONAL).unwrap();
        let bound: Vec<_> = statement.parameters.iter().map(|(it, _)| it.to_string()).collect();
        assert_eq!(statement.sql, "select ?, ?, ?");
        assert_eq!(bound, [":a", ":b", ":a"]);
    }

    fn postgres(text: &str) -> String {
        Statement::parse(text, NUMBERED).unwrap().sql
    }

    #[test]
    fn a_parameter_has_one_number_however_often_it_stands() {
        assert_eq!(
            postgres("select 'é', :a,\n :caller.id, :a, :caller.\"https://x.org/r\";"),
            "select 'é', $1,\n $2, $1, $3"
        );
    }

    #[test]
    fn casts_strings_comments_and_slices_hold_no_parameters() {
        let text = "select a::text, ':b', \":c\", $$:d$$, E'\\':e', x[1:f] /* :g */ -- :h\n from t";
        assert_eq!(postgres(text), text);
        assert_eq!(postgres("select :a::int, array[:a, :b]"), "select $1::int, array[$1, $2]");
    }

    #[test]
    fn a_second_statement_or_a_nameless_parameter_is_refused() {
        for (text, offset) in [("select 1; drop table t", 10), ("select ?", 7)] {
            let error = Statement::parse(text, POSITIONAL).unwrap_err();
            assert_eq!(error.offset, Some(offset), "{text}");
        }
    }

    #[test]
    fn an_offset_maps_back_past_parameters() {
        let text = "select :caller.id, nmae";
        let statement = Statement::parse(text, POSITIONAL).unwrap();
        let offset = statement.sql.find("nmae").unwrap();
        assert_eq!(&text[statement.written_offset(offset)..], "nmae");
    }
}
