use std::{
    fmt,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::model::Error;

/// One thing wrong with a file or a setting: what, where, and what to do about it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) file: Option<PathBuf>,
    pub(crate) excerpt: Option<Box<Excerpt>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    Error,
    Warning,
}

/// The text of a file, and the bytes of it that are at fault.
#[derive(Clone, PartialEq)]
pub(crate) struct Excerpt {
    pub(crate) text: Arc<str>,
    pub(crate) span: Range<usize>,
}

// The file may hold a secret.
impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span.fmt(f)
    }
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            file: None,
            excerpt: None,
        }
    }

    /// A call's failure, for the server's owner, who may know its cause.
    pub(crate) fn of(error: Error) -> Self {
        let help = error.cause.as_ref().map(|cause| format!("The cause: {cause}."));
        Self { help, ..Self::new(error.message()) }
    }

    /// `what` was asked of a build that leaves out the Cargo feature which it needs.
    #[allow(dead_code, reason = "a build with every feature lacks none")]
    pub(crate) fn lacks_feature(what: &str, feature: &str) -> Self {
        Self::new(format!("{what} cannot be used: this build lacks the feature `{feature}`."))
            .help("Turn on that Cargo feature of doorkeep, or use the default features.")
    }

    /// The next step.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.file = Some(file.to_owned());
        self
    }

    /// Points at the bytes `span` of `text`, which is the whole of `file`.
    pub(crate) fn at(mut self, file: &Path, text: impl Into<Arc<str>>, span: Range<usize>) -> Self {
        let text = text.into();
        let start = text.floor_char_boundary(span.start);
        let span = start..text.floor_char_boundary(span.end).max(start);
        self.excerpt = Some(Box::new(Excerpt { text, span }));
        self.in_file(file)
    }

    /// Points at a whole line, counted from 1.
    pub(crate) fn at_line(self, file: &Path, text: &str, line: usize) -> Self {
        let before = text.split_inclusive('\n').take(line.saturating_sub(1));
        let start: usize = before.map(str::len).sum();
        let length = text[start..].lines().next().map_or(0, str::len);
        self.at(file, text, start..start + length)
    }

    /// Line and column, counted from 1.
    pub(crate) fn position(&self) -> Option<(usize, usize)> {
        let excerpt = self.excerpt.as_ref()?;
        let before = &excerpt.text[..excerpt.span.start];
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        Some((before.matches('\n').count() + 1, column + 1))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position()) {
            (Some(file), Some((line, column))) => {
                write!(f, "{}:{line}:{column}: ", file.display())?;
            }
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " {help}"))
    }
}

/// Why a server cannot start or take a change: every problem found, one to a line, each with its
/// file, its line and the next step.
#[derive(Clone, Default, PartialEq)]
pub struct Problems(Vec<Problem>);

impl Problems {
    pub(crate) fn push(&mut self, problem: Problem) {
        self.0.push(problem);
    }

    pub(crate) fn extend(&mut self, problems: impl Into<Self>) {
        self.0.extend(problems.into().0);
    }

    /// Takes the value of `result`, or else its problems, so that the search can go on.
    pub(crate) fn keep<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|problems| self.extend(problems)).ok()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.iter().any(|problem| problem.severity == Severity::Error)
    }

    /// `value`, unless there is an error among the problems.
    pub(crate) fn or<T>(self, value: T) -> Result<T, Self> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<Vec<Problem>> for Problems {
    fn from(problems: Vec<Problem>) -> Self {
        Self(problems)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

// `main` prints a returned error with `Debug`, and a person reads that.
impl fmt::Debug for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Problems {}
