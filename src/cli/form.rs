//! Puts a server's question to the person: on stderr, with the answer from stdin.

use std::io::{self, IsTerminal, StdinLock};

use serde_json::Value;

use super::{pairs::typed, terminal};
use crate::model::{Answer, Object};

/// Asks for each field of `schema`, or for a yes or no if it has none. The end of input cancels.
pub(super) async fn fill(message: String, schema: Value, yes: bool) -> Answer {
    let ask = move || {
        // Holding stdin keeps questions that arrive together from mixing.
        let mut input = io::stdin().lock();
        terminal::note(&message);
        if yes { assume(&schema) } else { interview(&schema, &mut input) }
    };
    tokio::task::spawn_blocking(ask).await.ok().flatten().unwrap_or(Answer::Cancelled)
}

fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(move |(name, field)| (name, field, required(name)))
}

/// What `--yes` answers: yes to a required yes or no, and the default to the rest.
fn assume(schema: &Value) -> Option<Answer> {
    let mut values = Object::new();
    for (name, field, required) in fields(schema) {
        let value = match field.get("default") {
            _ if required && field["type"] == "boolean" => true.into(),
            Some(default) => default.clone(),
            None if required => {
                terminal::note(&format!("{name:?} has no default. Leave out --yes to give it."));
                return None;
            }
            None => continue,
        };
        values.insert(name.clone(), value);
    }
    Some(Answer::Accepted(values))
}

fn interview(schema: &Value, input: &mut StdinLock<'_>) -> Option<Answer> {
    let mut values = Object::new();
    if fields(schema).next().is_none() {
        let approved = yes_or_no(&read_line("Approve? [y/N] ", input)?) == Some(true);
        return Some(if approved { Answer::Accepted(values) } else { Answer::Declined });
    }
    for (name, field, required) in fields(schema) {
        let value = loop {
            let line = read_line(&label(name, field), input)?;
            match (line.as_str(), field.get("default")) {
                ("", Some(default)) => break Some(default.clone()),
                ("", None) if !required => break None,
                ("", None) => terminal::note("This one is required."),
                (text, _) => match parse(text, field) {
                    Ok(value) => break Some(value),
                    Err(fault) => terminal::note(&fault),
                },
            }
        };
        values.extend(value.map(|value| (name.clone(), value)));
    }
    Some(Answer::Accepted(values))
}

fn label(name: &str, field: &Value) -> String {
    let title = field["title"].as_str().unwrap_or(name);
    let about = field["description"].as_str().map(|text| format!(" ({text})"));
    let choices = match choices(field) {
        _ if field["type"] == "boolean" => " [y/n]".to_owned(),
        choices if choices.is_empty() => String::new(),
        choices => format!(" [{}]", choices.join("/")),
    };
    let default = field.get("default").map(|value| format!(" [Enter for {value}]"));
    format!("{title}{}{choices}{}: ", about.unwrap_or_default(), default.unwrap_or_default())
}

fn choices(field: &Value) -> Vec<&str> {
    let field = field.get("items").unwrap_or(field);
    let listed = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| field[key].as_array());
    listed.flatten().filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

fn parse(text: &str, field: &Value) -> Result<Value, String> {
    let value = match field["type"].as_str() {
        Some("boolean") => yes_or_no(text).ok_or("Answer y or n.")?.into(),
        Some("array") => text.split(',').map(str::trim).collect(),
        _ => typed(text, field),
    };
    // A schema that does not compile is left for the server to apply.
    if let Ok(validator) = jsonschema::validator_for(field) {
        validator.validate(&value).map_err(|error| format!("{error}."))?;
    }
    Ok(value)
}

fn yes_or_no(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn read_line(label: &str, input: &mut StdinLock<'_>) -> Option<String> {
    terminal::to_stderr(&terminal::one_line(label));
    let line = io::BufRead::lines(&mut *input).next().and_then(Result::ok);
    match &line {
        None => terminal::note("\nThere was no answer. --yes approves without asking."),
        // A pipe echoes nothing, not even the end of the line.
        Some(_) if !input.is_terminal() => terminal::to_stderr("\n"),
        Some(_) => {}
    }
    line.map(|line| line.trim().to_owned())
}
