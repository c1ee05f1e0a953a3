//! Finds what looks like a secret in a file's text, which may not even parse.

use std::ops::Range;

use crate::model::{nearest, secret_names};

/// `text` with a `*` for each byte of each secret.
pub(super) fn mask(text: &str) -> String {
    let mut masked = text.to_owned();
    for span in find(text) {
        masked.replace_range(span.clone(), &"*".repeat(span.len()));
    }
    masked
}

/// The secrets that are written out in `text`: under a telling key, or as the password of a URL.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.match_indices([':', '=']) {
        if spans.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let found = url_password(text, at).or_else(|| value_of_key(text, at));
        spans.extend(found.filter(|span| is_written_out(&text[span.clone()])));
    }
    spans
}

/// The password, if `at` is the colon of `scheme://user:password@host`.
fn url_password(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = text[at..].strip_prefix("://")?;
    let url = rest.split(|c: char| c.is_whitespace() || c == '?').next()?;
    let (user, password) = url.rsplit_once('@')?.0.split_once(':')?;
    let start = at + "://".len() + user.len() + 1;
    (!user.contains(['/', '{'])).then_some(start..start + password.len())
}

/// The value, if `at` is the sign in `token: value` or `token=value`.
fn value_of_key(text: &str, at: usize) -> Option<Range<usize>> {
    let before = text[..at].trim_end_matches(['"', '\'']);
    let key = before.rsplit(|c: char| !c.is_ascii_alphabetic()).next()?.to_lowercase();
    // Only a name's last word is read here, which for `X-Api-Key` is `key`. A slip counts too.
    let words = || secret_names::CERTAIN.into_iter().chain(["key"]);
    if !words().any(|ending| key.ends_with(ending)) && nearest(&key, words()).is_none() {
        return None;
    }
    let line = text[at + 1..].lines().next()?;
    let value = line.trim_start();
    let start = at + 1 + line.len() - value.len();
    let (start, value) = match value.chars().next()? {
        '{' | '[' | '#' => return None,
        quote @ ('"' | '\'') => (start + 1, value[1..].split(quote).next()?),
        _ if text[at..].starts_with('=') => (start, value.split([' ', '&', '"', '\'']).next()?),
        // The `:-` of `${TOKEN:-default}`.
        '-' if line.starts_with('-') => (start + 1, value[1..].split('}').next()?),
        _ => {
            let in_braces = before.rsplit('\n').next()?.contains('{');
            let value = value.split(" #").next()?;
            (start, value.split(|c| in_braces && ",}".contains(c)).next()?.trim_end())
        }
    };
    Some(start..start + value.len())
}

/// Not a variable, a tool's `{argument}` or the type of an input.
fn is_written_out(value: &str) -> bool {
    !(value.contains("${")
        || (value.contains('{') && value.ends_with('}'))
        || matches!(value, "" | "string" | "integer" | "number" | "boolean" | "true" | "false"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_wherever_they_are_written() {
        for (text, masked) in [
            ("token: ab,c # ours", "token: **** # ours"),
            ("bearer: {tokne: abc, scopes: []}", "bearer: {tokne: ***, scopes: []}"),
            ("headers: {\"X-Api-Key\": 'a, é'}", "headers: {\"X-Api-Key\": '*****'}"),
            ("Authorization: Bearer abc\nb: c", "Authorization: **********\nb: c"),
            ("postgres: postgres://me:p@ss@db/shop", "postgres: postgres://me:****@db/shop"),
            ("postgres: host=db password=abc user=me", "postgres: host=db password=*** user=me"),
            ("http: https://a.example?apikey=abc&b=c", "http: https://a.example?apikey=***&b=c"),
            ("token: ${TOKEN:-abc}", "token: ${TOKEN:-***}"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn variables_arguments_and_plain_values_are_not_secrets() {
        for text in [
            "token: \"${TOKEN}\"",
            "token: ${TOKEN:-}",
            "bearer: {token: ${TOKEN}}",
            "Authorization: Bearer ${TOKEN}",
            "query: {key: \"{key}\"}",
            "input: {token: string}",
            "postgres: postgres://me:${PASSWORD}@db/shop",
            "jwks_url: https://id.example.org:8443/keys",
            "token:",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
