use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Problem, Problems, Variables,
    decode::{self, Fault},
    node::{Kind, Node, Place},
    read_text, variables,
};

/// More than this many mistakes in one file say that it is the wrong kind of file.
const MOST_PROBLEMS: usize = 50;

const YAML_RULES: &str =
    "Indent with spaces, write each key once, and quote text that holds `: ` or `{`.";

/// A parsed YAML file that can point at any of its values.
///
/// A path names a value by its keys and list indexes, as in `["tests", "0", "args"]`.
#[derive(Clone)]
pub(crate) struct Document {
    file: PathBuf,
    text: Arc<str>,
    pub(super) root: Node,
    /// The paths of values whose variables were not set.
    unresolved: Vec<Vec<String>>,
}

impl Document {
    pub(crate) fn read(file: &Path) -> Result<Self, Problem> {
        Self::parse(file, &read_text(file)?)
    }

    /// The parser's own budgets refuse a document that is too deep or expands without bound.
    pub(crate) fn parse(file: impl AsRef<Path>, text: &str) -> Result<Self, Problem> {
        let file = file.as_ref();
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            with_snippet: false,
        };
        let mut root: Node =
            serde_saphyr::from_str_with_options(text, options).map_err(|error| {
                let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                let help = match text.lines().position(|line| line.contains('\u{a0}')) {
                    Some(line) => format!("Line {} has a no-break space. {YAML_RULES}", line + 1),
                    None => YAML_RULES.to_owned(),
                };
                let problem = Problem::new(format!("This is not valid YAML: {cause}.")).help(help);
                match error.location() {
                    Some(location) => problem.at_line(file, text, location.line() as usize),
                    None => problem.in_file(file),
                }
            })?;
        root.restore_numbers(text);
        Ok(Self::new(file, text, root))
    }

    /// Values that were read from `file` some other way, to be decoded by the same rules.
    pub(crate) fn from_json(file: &Path, value: Value) -> Self {
        Self::new(file, "", Node::from_json(value, &Place::Unknown))
    }

    fn new(file: &Path, text: &str, root: Node) -> Self {
        Self { file: file.to_owned(), text: text.into(), root, unresolved: Vec::new() }
    }

    pub(super) fn is_blank(&self) -> bool {
        matches!(self.root.kind, Kind::Null)
    }

    /// The `NAME` or `file:PATH` of every `${...}` in a value.
    pub(crate) fn references(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.root.each_written(&mut |text| {
            names.extend(variables::references(text).map(str::to_owned));
        });
        names
    }

    /// A number that changes with the value at `path`, and not with how it is laid out.
    pub(crate) fn digest(&self, path: &[&str]) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.node(path).hash(&mut hasher);
        hasher.finish()
    }

    /// Takes the single value that `other` has at `path`, or its lack of one.
    pub(super) fn copy_from(&mut self, other: &Self, path: &[&str]) {
        match other.node(path) {
            Some(node) => self.root.set(path, Node { place: Place::Unknown, ..node.clone() }),
            None => _ = self.root.remove(path),
        }
    }

    /// Replaces `${NAME}` in every value, except under the top-level keys `except`.
    pub(crate) fn expand(&mut self, variables: &Variables, except: &[&str]) -> Problems {
        let mut failures = Vec::new();
        for (key, node) in self.root.children_mut() {
            if !except.contains(&key.as_str()) {
                expand(node, vec![key], variables, &mut failures);
            }
        }
        let mut problems = Problems::default();
        for (path, problem) in failures {
            problems.push(self.locate(&path, problem));
            self.unresolved.push(path);
        }
        problems
    }

    /// Decodes the whole document. After a mistake it goes on without that key, to find them all.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, Problems> {
        self.salvage().map_err(|(_, problems)| problems)
    }

    /// As [`decode`](Self::decode), and an error also holds what is left without the wrong keys.
    pub(crate) fn salvage<T: DeserializeOwned>(&self) -> Result<T, (Option<T>, Problems)> {
        let mut root = self.root.clone();
        let mut problems = Problems::default();
        let mut dropped: Vec<Vec<String>> = Vec::new();
        while dropped.len() < MOST_PROBLEMS {
            let error = match T::deserialize(&root) {
                Ok(value) if dropped.is_empty() => return Ok(value),
                Ok(rest) => return Err((Some(rest), problems)),
                Err(error) => error,
            };
            // A key that is missing beside a wrong one is most likely that one.
            let follows = matches!(error.fault, Fault::MissingKey(_))
                && dropped.iter().any(|path| path.starts_with(&error.path));
            if !follows && !self.unresolved.contains(&error.path) {
                problems.push(self.explain(&error));
            }
            if !root.remove(&error.path) {
                break;
            }
            dropped.push(error.path);
        }
        Err((None, problems))
    }

    fn explain(&self, error: &decode::Error) -> Problem {
        let path = &error.path;
        let name = if path.is_empty() { "This file".to_owned() } else { path.join(".") };
        let problem = match &error.fault {
            Fault::UnknownKey(help) => {
                let problem = Problem::new(format!("Unknown key {name:?}.")).help(help);
                return self.point(self.key_place(path), problem);
            }
            Fault::MissingKey(key) => {
                Problem::new(format!("{name} lacks the key {key:?}.")).help("Add it.")
            }
            Fault::Expected(what) => Problem::new(format!("{name} must be {what}.")),
            Fault::Other(cause) => {
                Problem::new(format!("{name}: {}.", cause.trim_end_matches('.')))
            }
        };
        self.locate(path, problem)
    }

    /// Points `problem` at the value at `path`, or at as much of the path as exists.
    pub(crate) fn locate(&self, path: &[impl AsRef<str>], problem: Problem) -> Problem {
        match self.node(path) {
            Some(node) if matches!(node.kind, Kind::Scalar { .. }) => {
                self.point(&node.place, problem)
            }
            _ => self.point(self.key_place(path), problem),
        }
    }

    /// Points `problem` at byte `offset` of the text at `path`, such as a word in a SQL statement.
    pub(crate) fn locate_within(&self, path: &[&str], offset: usize, problem: Problem) -> Problem {
        // Quoting and indentation shift offsets, but the nth copy of a word is still the nth.
        let find = || {
            let node = self.node(path)?;
            let (Kind::Scalar { text, .. }, Place::Bytes(span)) = (&node.kind, &node.place) else {
                return None;
            };
            let word = text.get(offset..)?.split(char::is_whitespace).next()?;
            let copies_before = text[..offset].matches(word).count();
            let source = self.text.get(span.start..)?;
            let (start, _) = source.match_indices(word).nth(copies_before)?;
            Some(span.start + start..span.start + start + word.len())
        };
        match find() {
            Some(span) => self.point(&Place::Bytes(span), problem),
            None => self.locate(path, problem),
        }
    }

    fn node(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        path.iter().try_fold(&self.root, |node, step| node.child(step.as_ref()))
    }

    fn key_place(&self, path: &[impl AsRef<str>]) -> &Place {
        let [parents @ .., last] = path else {
            return &self.root.place;
        };
        let member = self.node(parents).and_then(|node| node.member(last.as_ref()));
        match (member, self.node(path)) {
            (Some(member), _) => &member.place,
            (None, Some(item)) => &item.place,
            (None, None) => self.key_place(parents),
        }
    }

    fn point(&self, place: &Place, mut problem: Problem) -> Problem {
        match place {
            Place::Bytes(span) if !self.text.is_empty() => {
                problem.at(&self.file, Arc::clone(&self.text), span.clone())
            }
            Place::Variable(name) if problem.message.contains(name) => problem,
            Place::Variable(name) => {
                problem.message = format!("{name}: {}", problem.message);
                problem
            }
            _ if self.file.exists() => problem.in_file(&self.file),
            _ => problem,
        }
    }
}

fn expand(
    node: &mut Node,
    path: Vec<String>,
    variables: &Variables,
    failures: &mut Vec<(Vec<String>, Problem)>,
) {
    // A variable's own value is never expanded: a secret can hold any character.
    if matches!(node.place, Place::Variable(_)) {
        return;
    }
    if let Kind::Scalar { text, value } = &mut node.kind
        && text.contains("${")
    {
        match variables.expand(text) {
            Ok(expanded) => (*value, *text) = (expanded.as_str().into(), expanded),
            Err(problem) => failures.push((path.clone(), problem)),
        }
    }
    for (step, child) in node.children_mut() {
        expand(child, [path.as_slice(), &[step]].concat(), variables, failures);
    }
}

// The text may hold a secret.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.fmt(f)
    }
}
