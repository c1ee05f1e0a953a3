//! Reads doc comments.

use serde_json::Value;

use super::files::File;
use crate::model::{BOUNDS, Object};

#[derive(Default)]
pub(super) struct Doc {
    pub(super) text: String,
    /// Each `@name`, with the text after it.
    tags: Vec<(String, String)>,
}

impl Doc {
    /// The `/** ... */` before byte `start`, with nothing but space and other comments between.
    pub(super) fn before(file: &File<'_>, mut start: u32) -> Self {
        let comments = &file.program.comments;
        for comment in comments[..comments.partition_point(|it| it.span.end <= start)].iter().rev()
        {
            if !file.text[comment.span.end as usize..start as usize].trim().is_empty() {
                break;
            }
            if let Some(body) = comment.span.source_text(file.text).strip_prefix("/**") {
                return Self::parse(body.strip_suffix("*/").unwrap_or_default());
            }
            start = comment.span.start;
        }
        Self::default()
    }

    fn parse(body: &str) -> Self {
        let mut doc = Self::default();
        for line in body.lines().map(str::trim) {
            let line = line.strip_prefix('*').unwrap_or(line).trim();
            for word in line.split_inclusive(' ').chain(["\n"]) {
                // In the middle of a sentence, an unknown `@word` is a part of the sentence.
                let begins_line = word.as_ptr() == line.as_ptr();
                match word.trim_end().strip_prefix('@') {
                    Some(tag) if begins_line || is_known(tag) => {
                        doc.tags.push((tag.to_owned(), String::new()));
                    }
                    _ => doc.tags.last_mut().map_or(&mut doc.text, |tag| &mut tag.1).push_str(word),
                }
            }
        }
        let described = doc.tags.iter().find(|(tag, _)| tag == "description");
        doc.text = described.map_or(&doc.text, |(_, text)| text).trim().to_owned();
        doc
    }

    /// Adds the description, and the keywords that tags such as `@minimum 1` give.
    pub(super) fn annotate(&self, schema: &mut Object) -> Result<(), String> {
        if !self.text.is_empty() {
            schema.insert("description".into(), self.text.as_str().into());
        }
        for (tag, text) in &self.tags {
            let text = text.trim();
            match tag.as_str() {
                "integer" => make_integer(schema),
                "pattern" | "format" => drop(schema.insert(tag.clone(), text.into())),
                "default" => {
                    let is_text = schema.get("type").is_some_and(|kind| kind == "string");
                    let value = serde_json::from_str::<Value>(text).ok();
                    let value = value.filter(|value| value.is_string() || !is_text);
                    let value = value.unwrap_or_else(|| text.trim_matches(['\'', '`']).into());
                    schema.insert(tag.clone(), value);
                }
                tag if BOUNDS.contains(&tag) => {
                    let number = text.split_whitespace().next().and_then(|it| it.parse().ok());
                    let number = number.ok_or_else(|| format!("@{tag} must be a number."))?;
                    schema.insert(tag.into(), Value::Number(number));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The name and text of each `@param params.name text`.
    pub(super) fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tags.iter().filter(|(tag, _)| tag == "param").filter_map(|(_, text)| {
            let text = text.trim();
            let text = if text.starts_with('{') { text.split_once("} ")?.1 } else { text };
            let (name, text) = text.split_once(char::is_whitespace)?;
            let name = name.trim_matches(['[', ']']);
            Some((name.split_once('.').map_or(name, |it| it.1), text.trim_matches([' ', '-'])))
        })
    }
}

fn is_known(tag: &str) -> bool {
    BOUNDS.contains(&tag) || matches!(tag, "integer" | "pattern" | "format" | "default" | "param")
}

/// Narrows a number, a list of numbers or a number among other choices.
fn make_integer(schema: &mut Object) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("type", kind) if *kind == "number" => *kind = "integer".into(),
            ("items", Value::Object(items)) => make_integer(items),
            ("anyOf", Value::Array(choices)) => {
                choices.iter_mut().filter_map(Value::as_object_mut).for_each(make_integer);
            }
            _ => {}
        }
    }
}
