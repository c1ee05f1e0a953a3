//! Arguments as they are typed on a command line: `KEY=VALUE`.

use serde_json::Value;

use super::failure::Failure;

pub(super) fn parse_pairs(words: &[String]) -> Result<Vec<(&str, &str)>, Failure> {
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    for word in words {
        let (key, value) =
            word.split_once('=').filter(|pair| !pair.0.is_empty()).ok_or_else(|| {
                let help = "Put quotes around a value that has spaces, as in title=\"Buy milk\".";
                Failure::usage(format!("{word:?} is not KEY=VALUE."), help)
            })?;
        if pairs.iter().any(|(earlier, _)| *earlier == key) {
            let help = format!("Give it once. A list is written as JSON: {key}='[\"a\", \"b\"]'.");
            return Err(Failure::usage(format!("{key:?} is given twice."), help));
        }
        pairs.push((key, value));
    }
    Ok(pairs)
}

/// What was typed, as a value for `schema`. Text that is no JSON stays text, for the server to judge.
pub(super) fn typed(text: &str, schema: &Value) -> Value {
    if takes_text(schema) {
        return text.into();
    }
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

fn takes_text(schema: &Value) -> bool {
    let items = |key: &str| schema[key].as_array().into_iter().flatten();
    schema["type"] == "string"
        || items("type").any(|name| name == "string")
        || items("enum").any(Value::is_string)
        || items("anyOf").chain(items("oneOf")).any(takes_text)
}
