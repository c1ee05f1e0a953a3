//! A JSON line for each call.
//!
//! The file is opened for each line. That takes microseconds, and in return any way of rotating
//! the file works with no signal, and a server that is killed has lost nothing.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    path::PathBuf,
    time::SystemTime,
};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::Entry;
use crate::{
    config::{Config, Problem, settings::AuditSettings},
    model::{Object, secret_names::is_secret},
};

/// A caller chooses both of these, and must not be able to fill the disk with a few calls.
const LONGEST_NAME: usize = 128;
const LONGEST_ARGUMENTS: usize = 16 * 1024;

const REDACTED: &str = "[redacted]";

#[derive(Debug)]
pub(super) struct Audit {
    path: PathBuf,
    arguments: bool,
    bearer_token: Option<SecretString>,
    health: Mutex<Health>,
}

#[derive(Debug, Default)]
struct Health {
    lost: u64,
    lost_in_a_row: u64,
    /// A disk that filled up took only the start of the last line.
    torn: bool,
}

impl Audit {
    pub(super) fn open(config: &Config, settings: &AuditSettings) -> Result<Self, Problem> {
        let audit = Self {
            path: config.resolve(&settings.file),
            arguments: settings.arguments,
            bearer_token: config.settings.auth.bearer.as_ref().map(|it| it.token.clone()),
            health: Mutex::default(),
        };
        let folder = audit.path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| audit.file()).map_err(|error| {
            let path = audit.path.display();
            let problem = Problem::new(format!("Cannot write the audit file {path}: {error}."))
                .help("Set audit.file to a file that the server may write.");
            config.document.locate(&["audit", "file"], problem)
        })?;
        Ok(audit)
    }

    pub(super) fn wants_arguments(&self) -> bool {
        self.arguments
    }

    /// How many lines could not be written.
    pub(super) fn lost(&self) -> u64 {
        self.health.lock().lost
    }

    /// A line that cannot be written is counted and reported, and the call goes on.
    pub(super) fn write(&self, entry: &Entry<'_>) {
        let line = self.line(entry);
        let path = self.path.display();
        let mut health = self.health.lock();
        match self.file().and_then(|file| append(file, line, &mut health.torn)) {
            Ok(()) if health.lost_in_a_row == 0 => {}
            Ok(()) => {
                let lost = std::mem::take(&mut health.lost_in_a_row);
                tracing::warn!("The audit file {path} is written again. Lines lost: {lost}.");
            }
            Err(error) => {
                health.lost += 1;
                health.lost_in_a_row += 1;
                // Ever more rarely, since the log may be on the same disk.
                let lost = health.lost_in_a_row;
                if lost.is_power_of_two() {
                    tracing::error!(
                        "Cannot write the audit file {path}: {error}. Calls are served but not \
                         recorded until that is put right. Lines lost: {lost}."
                    );
                }
            }
        }
    }

    fn file(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        options.create(true).append(true).open(&self.path)
    }

    fn line(&self, entry: &Entry<'_>) -> String {
        let mut line = json!({
            "time": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            "caller": entry.caller.map(|caller| caller.id()),
            "kind": entry.caller.map(|caller| caller.kind().as_str()),
            "door": entry.door,
            "tool": cut(&self.without_tokens(entry.tool), LONGEST_NAME),
            "outcome": entry.outcome,
            "duration_ms": entry.duration.as_micros() as f64 / 1000.0,
        });
        if let Some(id) = entry.request_id {
            line["request_id"] = id.into();
        }
        if let Some(arguments) = entry.arguments.filter(|_| self.arguments) {
            let arguments = self.redact_object(arguments);
            match arguments.to_string() {
                text if text.len() <= LONGEST_ARGUMENTS => line["arguments"] = arguments,
                text => line["arguments_start"] = cut(&text, LONGEST_ARGUMENTS).into(),
            }
        }
        // JSON allows these three bare, but some readers take them for the end of a line.
        format!("{line}\n")
            .replace('\u{85}', r"\u0085")
            .replace('\u{2028}', r"\u2028")
            .replace('\u{2029}', r"\u2029")
    }

    fn redact_object(&self, object: &Object) -> Value {
        let entries = object.iter().map(|(name, value)| {
            let secret = is_secret(name);
            (self.without_tokens(name), if secret { REDACTED.into() } else { self.redact(value) })
        });
        entries.collect()
    }

    fn redact(&self, value: &Value) -> Value {
        match value {
            Value::Object(object) => self.redact_object(object),
            Value::Array(items) => items.iter().map(|item| self.redact(item)).collect(),
            Value::String(text) => self.without_tokens(text).into(),
            other => other.clone(),
        }
    }

    /// `text` without the shared token, and without anything shaped like a JWT.
    fn without_tokens(&self, text: &str) -> String {
        let shared = self.bearer_token.as_ref().map(|token| token.expose_secret().trim());
        let text = match shared.filter(|token| !token.is_empty()) {
            Some(token) => text.replace(token, REDACTED),
            None => text.to_owned(),
        };
        let ends_word = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
        let words = text.split_inclusive(ends_word).flat_map(|word| match word.find("eyJ") {
            Some(start) if word[start..].matches('.').count() >= 2 => {
                [&word[..start], REDACTED, &word[word.trim_end_matches(ends_word).len()..]]
            }
            _ => [word, "", ""],
        });
        words.collect()
    }
}

/// Adds `line` in one write, so that the lines of replicas that share a file do not mix.
fn append(mut file: impl Write, mut line: String, torn: &mut bool) -> io::Result<()> {
    if *torn {
        line.insert(0, '\n');
    }
    let written = file.write(line.as_bytes())?;
    *torn = true;
    file.write_all(&line.as_bytes()[written..])?;
    *torn = false;
    Ok(())
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_redacted_wherever_they_stand() {
        let audit = Audit {
            path: PathBuf::new(),
            arguments: true,
            bearer_token: Some("open sesame".into()),
            health: Mutex::default(),
        };
        let arguments = json!({
            "API-Key": 7,
            "max_tokens": 9,
            "deep": [{"accessToken": "x", "note": "say open sesame, or t=eyJhbGc.eyJzdWI.c2ln… ok"}],
            "site": "www.example.org",
        });
        let expected = json!({
            "API-Key": REDACTED,
            "max_tokens": 9,
            "deep": [{"accessToken": REDACTED, "note": "say [redacted], or t=[redacted]… ok"}],
            "site": "www.example.org",
        });
        assert_eq!(audit.redact(&arguments), expected);
    }

    #[test]
    fn a_line_torn_by_a_full_disk_does_not_spoil_the_next() {
        let (mut nearly_full, mut roomy, mut torn) = ([0; 4], Vec::new(), false);
        assert!(append(&mut nearly_full[..], "{\"a\":1}\n".to_owned(), &mut torn).is_err());
        append(&mut roomy, "{\"b\":2}\n".to_owned(), &mut torn).unwrap();
        append(&mut roomy, "{\"c\":3}\n".to_owned(), &mut torn).unwrap();
        assert_eq!(roomy, b"\n{\"b\":2}\n{\"c\":3}\n");
    }
}
