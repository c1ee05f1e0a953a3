//! Turns an API's reply into a tool's result or error.

use reqwest::header;
use serde_json::{Value, json};

use crate::{
    model::{Content, Error, Output},
    shares::weight,
    sources::http::{Reply, retry_after},
};

/// How much of an API's own explanation an error repeats.
const EXCERPT_CHARACTERS: usize = 500;

/// The memory that [`output`] takes. Only a list or an object takes more than its text.
pub(super) fn weight(reply: &Reply) -> usize {
    let text = reply.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&reply.body);
    match text.trim_ascii_start().first() {
        Some(b'[' | b'{') if reply.status.is_success() => weight::of_json(text),
        _ => 2 * text.len(),
    }
}

pub(super) fn output(source: &str, reply: &Reply, select: &[String]) -> Result<Output, Error> {
    if !reply.status.is_success() {
        return Err(failure(source, reply));
    }
    if reply.body.is_empty() {
        return Ok(json!({"status": reply.status.as_u16()}).into());
    }
    let media_type = media_type(reply);
    let text = String::from_utf8_lossy(&reply.body);
    let must_be_json = media_type.ends_with("json") && !media_type.ends_with("ndjson");
    let unusable = |what: &str| {
        Error::failed(format!(
            "The reply of {source:?} is {what}. Ask the server's owner to check the tool's request."
        ))
    };
    match serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) {
        Ok(value) if must_be_json || value.is_object() || value.is_array() => {
            let keys: Vec<_> = select.iter().map(String::as_str).collect();
            Ok(if keys.is_empty() { value } else { pick(value, &keys) }.into())
        }
        _ if must_be_json || !select.is_empty() => Err(unusable("not valid JSON")),
        _ => match media_type.split('/').next() {
            Some("image") => Ok(Output::rich([Content::image(&reply.body, media_type)])),
            Some("audio") => Ok(Output::rich([Content::audio(&reply.body, media_type)])),
            Some("text") => Ok(Output::text(text)),
            _ => (str::from_utf8(&reply.body).map(Output::text))
                .map_err(|_| unusable("not JSON, text, an image or a sound")),
        },
    }
}

fn media_type(reply: &Reply) -> String {
    let value = reply.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
    value.and_then(|it| it.split(';').next()).unwrap_or_default().trim().to_lowercase()
}

/// Keeps only `keys`, in an object or in each object of a list. `a.b` is `b` inside `a`.
fn pick(value: Value, keys: &[&str]) -> Value {
    let member = |(name, value): (String, Value)| {
        if keys.contains(&name.as_str()) {
            return Some((name, value));
        }
        let inner = keys.iter().filter_map(|key| key.strip_prefix(&name)?.strip_prefix('.'));
        let inner: Vec<_> = inner.collect();
        (!inner.is_empty()).then(|| (name, pick(value, &inner)))
    };
    match value {
        Value::Array(items) => items.into_iter().map(|item| pick(item, keys)).collect(),
        Value::Object(members) => Value::Object(members.into_iter().filter_map(member).collect()),
        scalar => scalar,
    }
}

fn failure(source: &str, reply: &Reply) -> Error {
    let step = match (reply.status.as_u16(), retry_after(&reply.headers)) {
        (300..=399, _) => {
            "That redirect leaves the source's origin, goes on too long or would lose \
                           the request's body. Ask the server's owner to check the URL."
                .to_owned()
        }
        (_, Some(wait)) => format!("Retry in {} s.", wait.as_secs().max(1)),
        (401 | 403, _) => "Ask the server's owner to check its credentials.".to_owned(),
        (408 | 429 | 500.., _) => "Retry later.".to_owned(),
        _ => "Check the arguments.".to_owned(),
    };
    let mut message = format!("The source {source:?} answered {}. {step}", reply.status);
    // A proxy's error page tells a model nothing.
    if media_type(reply) != "text/html" && !reply.body.trim_ascii().is_empty() {
        let body = String::from_utf8_lossy(&reply.body);
        let words = body.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
        message.push_str(" It said:");
        message.extend(words.take(EXCERPT_CHARACTERS));
    }
    Error::failed(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn select_reaches_through_lists_and_dots() {
        let value = json!({"a.b": 1, "total": 2, "items": [{"id": 1, "x": 2}, {"x": 3}], "ab": 4});
        assert_eq!(
            pick(value, &["a.b", "items.id", "missing"]),
            json!({"a.b": 1, "items": [{"id": 1}, {}]})
        );
    }
}
