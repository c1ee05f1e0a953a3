//! Respells what the parser would refuse, or would read otherwise than the engine does.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

use super::{Result, refusal};
use crate::sources::sql::Grammar;

pub(super) fn keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// Other tokens, and how many of the written ones they stand for.
type Respelling = Option<(Vec<Token>, usize)>;

pub(super) fn mend(
    mut tokens: Vec<TokenWithSpan>,
    sql: &str,
    grammar: &Grammar,
) -> Result<Vec<TokenWithSpan>> {
    tokens.iter_mut().for_each(keep_hex_number);
    if grammar.has_mysql_forms {
        keep_letters(&mut tokens, sql);
    }
    let (mut mended, mut rest) = (Vec::<TokenWithSpan>::new(), &tokens[..]);
    while let [first, after @ ..] = rest {
        let is_name =
            mended.last().is_some_and(|it| it.token == Token::Period || keyword(it) == Keyword::AS);
        let respelling = match &first.token {
            Token::Word(word) if word.quote_style.is_none() && !is_name => {
                respell(&word.value.to_ascii_uppercase(), after, grammar)?
            }
            _ => None,
        };
        let (respelled, count) = respelling.unwrap_or_else(|| (vec![first.token.clone()], 1));
        mended.extend(respelled.into_iter().map(|token| TokenWithSpan { token, span: first.span }));
        rest = &rest[count..];
    }
    Ok(mended)
}

fn respell(word: &str, after: &[TokenWithSpan], grammar: &Grammar) -> Result<Respelling> {
    let words = |text: &str| text.split(' ').map(Token::make_keyword).collect::<Vec<_>>();
    let is_at = |index: usize, token: Token| after.get(index).is_some_and(|it| it.token == token);
    let keywords: Vec<_> = after.iter().take(2).map(keyword).collect();
    Ok(match (word, grammar.has_mysql_forms) {
        // These would be taken for aliases.
        ("ISNULL", false) if !is_at(0, Token::LParen) => Some((words("IS NULL"), 1)),
        ("NOTNULL", false) => Some((words("IS NOT NULL"), 1)),
        ("MOD", true) if !is_at(0, Token::LParen) => Some((vec![Token::Mod], 1)),
        // `BINARY a = b` would be a cast of the whole comparison.
        ("BINARY", true) if !is_at(0, Token::RParen) => {
            let operand = simple_operand(after)
                .ok_or_else(|| refusal("Write BINARY here as CAST(x AS BINARY)."))?;
            let value = operand.iter().map(|it| it.token.clone()).collect();
            let cast = [
                words("CAST"),
                vec![Token::LParen],
                value,
                words("AS BINARY"),
                vec![Token::RParen],
            ];
            Some((cast.concat(), 1 + operand.len()))
        }
        // It only advises the planner.
        ("AS", _) if grammar.is_lenient => match keywords[..] {
            [Keyword::MATERIALIZED, _] if is_at(1, Token::LParen) => Some((words("AS"), 2)),
            [Keyword::NOT, Keyword::MATERIALIZED] => Some((words("AS"), 3)),
            _ => None,
        },
        _ => None,
    })
}

/// The number `0x1F` is taken for the bytes `X'1F'`. Only their widths differ.
fn keep_hex_number(TokenWithSpan { token, span }: &mut TokenWithSpan) {
    if let Token::HexStringLiteral(digits) = token
        && span.end.column.saturating_sub(span.start.column) == digits.len() as u64 + 2
    {
        *token = Token::Number(format!("0x{digits}"), false);
    }
}

/// MySQL reads `\a` and `\f` as letters, and the tokenizer as control characters.
fn keep_letters(tokens: &mut [TokenWithSpan], sql: &str) {
    for (control, letter) in
        [('\u{7}', "a"), ('\u{c}', "f")].into_iter().filter(|it| !sql.contains(it.0))
    {
        for TokenWithSpan { token, .. } in &mut *tokens {
            if let Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) = token {
                *text = text.replace(control, letter);
            }
        }
    }
}

/// The text or the column that `tokens` begin with.
fn simple_operand(tokens: &[TokenWithSpan]) -> Option<&[TokenWithSpan]> {
    let kinds: Vec<_> = tokens.iter().take(4).map(|it| &it.token).collect();
    let length = match kinds[..] {
        [Token::Word(_), Token::LParen, ..]
        | [Token::Word(_), Token::Period, _, Token::LParen | Token::Period] => None,
        [Token::Word(_), Token::Period, Token::Word(_), ..] => Some(3),
        [Token::Word(_) | Token::SingleQuotedString(_) | Token::DoubleQuotedString(_), ..] => {
            Some(1)
        }
        _ => None,
    };
    tokens.get(..length?)
}
