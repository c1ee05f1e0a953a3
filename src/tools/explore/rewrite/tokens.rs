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

pub(super) fn mend(
    tokens: Vec<TokenWithSpan>,
    sql: &str,
    grammar: &Grammar,
) -> Result<Vec<TokenWithSpan>> {
    let (is_mysql, word) = (grammar.has_mysql_forms, Token::make_keyword);
    let controls: Vec<_> = [('\u{7}', "a"), ('\u{c}', "f")]
        .into_iter()
        .filter(|it| is_mysql && !sql.contains(it.0))
        .collect();
    let (mut mended, mut rest) = (Vec::<TokenWithSpan>::new(), &tokens[..]);
    while let [TokenWithSpan { token, span }, after @ ..] = rest {
        let is_name =
            mended.last().is_some_and(|it| it.token == Token::Period || keyword(it) == Keyword::AS);
        let is = |text: &str| {
            !is_name
                && matches!(token, Token::Word(it) if it.quote_style.is_none() && it.value.eq_ignore_ascii_case(text))
        };
        let is_before = |next: Token| after.first().is_some_and(|it| it.token == next);
        let (mut taken, width) = (1, span.end.column.saturating_sub(span.start.column));
        let respelled = match token {
            // The number `0x1F` is taken for the bytes `X'1F'`. Only their widths differ.
            Token::HexStringLiteral(digits) if width == digits.len() as u64 + 2 => {
                vec![Token::Number(format!("0x{digits}"), false)]
            }
            // MySQL reads `\a` and `\f` as letters.
            Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) if is_mysql => {
                let text = controls
                    .iter()
                    .fold(text.clone(), |text, (control, letter)| text.replace(*control, letter));
                vec![if matches!(token, Token::SingleQuotedString(_)) {
                    Token::SingleQuotedString(text)
                } else {
                    Token::DoubleQuotedString(text)
                }]
            }
            // These would be taken for aliases.
            _ if !is_mysql && is("isnull") && !is_before(Token::LParen) => {
                vec![word("IS"), word("NULL")]
            }
            _ if !is_mysql && is("notnull") => vec![word("IS"), word("NOT"), word("NULL")],
            _ if is_mysql && is("mod") && !is_before(Token::LParen) => vec![Token::Mod],
            // `BINARY a = b` would be a cast of the whole comparison.
            _ if is_mysql && is("binary") && !is_before(Token::RParen) => {
                let operand = simple_operand(after)
                    .ok_or_else(|| refusal("Write BINARY here as CAST(x AS BINARY)."))?;
                taken += operand.len();
                let operand = operand.iter().map(|it| it.token.clone());
                [word("CAST"), Token::LParen]
                    .into_iter()
                    .chain(operand)
                    .chain([word("AS"), word("BINARY"), Token::RParen])
                    .collect()
            }
            // It only advises the planner.
            _ if grammar.is_lenient && keyword(&rest[0]) == Keyword::AS => {
                taken += match after.iter().take(2).map(keyword).collect::<Vec<_>>()[..] {
                    [Keyword::MATERIALIZED, _] if after[1].token == Token::LParen => 1,
                    [Keyword::NOT, Keyword::MATERIALIZED] => 2,
                    _ => 0,
                };
                vec![token.clone()]
            }
            _ => vec![token.clone()],
        };
        mended.extend(respelled.into_iter().map(|token| TokenWithSpan { token, span: *span }));
        rest = &rest[taken..];
    }
    Ok(mended)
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
