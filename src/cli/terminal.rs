//! Text that is safe to show on a terminal, and notes for the person on stderr.

use std::io::{self, IsTerminal, Write};

/// Whether colour is welcome on `stream`.
pub(super) fn takes_color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Tells the person something on stderr, and ends the line.
pub(super) fn note(text: &str) {
    to_stderr(&format!("{}\n", inert(text)));
}

pub(super) fn to_stderr(text: &str) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `text` with its lines and tabs, and every other control character spelled out.
pub(super) fn inert(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// `text` with every control character spelled out.
pub(super) fn one_line(text: &str) -> String {
    escape(text, &[])
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        // Beside the controls: line separators, and the marks that reorder text.
        let acts = c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if acts && !kept.contains(&c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped
}

/// Rows in aligned columns.
pub(super) fn table(rows: &[Vec<String>]) -> String {
    let cells = |row: &Vec<String>| row.iter().map(|cell| one_line(cell)).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(cells).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        // One long cell should not push every other row off the screen.
        widths[column] = widths[column].max(cell.chars().count().min(48));
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// `1 tool`, or `2 tools`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_command_a_terminal() {
        assert_eq!(inert("a\u{1b}[2J\rb\r\n\té\u{202e}"), "a\\u{1b}[2J\\rb\n\té\\u{202e}");
        assert_eq!(one_line("a\nb"), "a\\nb");
    }

    #[test]
    fn columns_line_up() {
        let rows = [["café", "x"], ["a\nb c", ""]].map(|row| row.map(str::to_owned).to_vec());
        assert_eq!(table(&rows), "café    x\na\\nb c\n");
    }
}
