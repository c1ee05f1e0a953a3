//! The file behind a `${file:PATH}`.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::Problem;

/// Far more than any key or certificate.
const LARGEST: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct SecretFile {
    pub(super) path: PathBuf,
    /// Its text, which is absent if the file is, or else why it could not be read.
    text: Result<Option<String>, String>,
}

impl SecretFile {
    pub(super) fn read(path: PathBuf) -> Self {
        let text = match text_of(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => text.map(Some).map_err(|error| error.to_string()),
        };
        Self { path, text }
    }

    pub(super) fn text(&self) -> Option<&str> {
        self.text.as_ref().ok()?.as_deref().filter(|text| !text.is_empty())
    }

    /// Whether it is there and could not be read. No default stands in for such a file.
    pub(super) fn is_unreadable(&self) -> bool {
        self.text.is_err()
    }

    /// Why it has no [`text`](Self::text).
    pub(super) fn problem(&self, reference: &str) -> Problem {
        let path = self.path.display();
        let help = format!("Put the value in it, or write ${{{reference}:-default}}.");
        match &self.text {
            Ok(None) => Problem::new(format!("The file {path} does not exist.")).help(help),
            Ok(Some(_)) => Problem::new(format!("The file {path} is empty.")).help(help),
            Err(cause) => Problem::new(format!("Cannot read the file {path}: {cause}."))
                .help("Check that it is UTF-8 text, and that the server's user may read it."),
        }
    }
}

/// The text less its byte-order mark and its last line break, with `\n` ending each other line.
fn text_of(path: &Path) -> io::Result<String> {
    // Opening a pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > LARGEST {
        return Err(io::Error::other("it is not a plain file of at most 1 MiB"));
    }
    let mut text = String::new();
    std::fs::File::open(path)?.take(LARGEST).read_to_string(&mut text)?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
}
