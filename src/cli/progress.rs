//! Shows on a terminal how far the loading of a large file is.

use std::{io::IsTerminal, path::Path};

use super::terminal;
use crate::sources::sql::files;

const CLEAR_LINE: &str = "\r\u{1b}[K";

pub(super) fn show_on_terminal() {
    if std::io::stderr().is_terminal() {
        files::show_progress(draw);
    }
}

fn draw(file: &Path, percent: Option<u8>) {
    let name = terminal::one_line(&file.file_name().unwrap_or_default().to_string_lossy());
    let line = percent.map(|percent| format!("Loading {name}: {percent}%"));
    terminal::to_stderr(&format!("{CLEAR_LINE}{}", line.unwrap_or_default()));
}
