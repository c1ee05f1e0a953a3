//! The files of a new folder, and YAML for them that a person would write.

use std::collections::BTreeMap;

use super::schemas;

/// Contents by path within the folder.
pub(super) type Files = BTreeMap<&'static str, Vec<u8>>;

const LINE_WIDTH: usize = 100;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) files: Files,
    /// What was chosen for the user, a line at a time.
    pub(super) choices: Vec<String>,
}

impl Draft {
    pub(super) fn add(&mut self, path: &'static str, text: &str) {
        self.files.insert(path, format!("{}{text}", schemas::modeline(path)).into_bytes());
    }
}

/// `text` as a key, in quotes unless it is a plain word.
pub(super) fn key(text: &str) -> String {
    let is_word = text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !["false", "null", "true"].iter().any(|it| it.eq_ignore_ascii_case(text));
    if is_word { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// `text` as a value, in which nothing is taken for a variable.
pub(super) fn value(text: &str) -> String {
    key(&text.replace("${", "$${"))
}

/// A line that begins with `start`, and has `names` as a list.
pub(super) fn list<'a>(start: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let indent = " ".repeat(start.len() + 1);
    let mut lines = vec![format!("{start}[")];
    for (index, name) in names.into_iter().map(value).enumerate() {
        match lines.last_mut() {
            Some(line) if index == 0 => *line += &name,
            Some(line) if line.len() + name.len() + 3 < LINE_WIDTH => *line += &format!(", {name}"),
            _ => lines.push(format!("{indent}{name}")),
        }
    }
    lines.join(",\n") + "]\n"
}

/// A line that begins with `start`, and names what is left out. Nothing, if nothing is.
pub(super) fn left_out(start: &str, names: &[&str]) -> String {
    let names: Vec<_> = names.iter().map(|name| name.escape_debug().to_string()).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("{start}# Left out: {}\n", names.join(", "))
    }
}
