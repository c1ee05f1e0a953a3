use std::path::Path;

use super::Problem;

/// Reads a file that a person wrote, without its byte-order mark and with `\n` ending each line.
pub(crate) fn read_text(file: &Path) -> Result<String, Problem> {
    let text = std::fs::read_to_string(file).map_err(|error| {
        Problem::new(format!("Cannot read this file: {error}."))
            .help("Check that it exists and is saved as UTF-8.")
            .in_file(file)
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
