//! Writes a [`View`] for a model: a line to a table, in as few bytes as will do.

use serde::Deserialize;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, RESERVED_FOR_COLUMN_ALIAS};

use super::view::{ShownColumn, ShownTable, View};
use crate::model::Error;

/// A longer answer is more than a model should read unasked.
const USUAL_BYTES: usize = 24 << 10;
/// For what is said around the tables.
const SPARE_BYTES: usize = 400;
const LONGEST_COMMENT: usize = 600;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Request {
    tables: Vec<String>,
    search: String,
}

pub(super) fn text(view: &View, request: &Request, most_bytes: usize) -> Result<String, Error> {
    let words: Vec<_> = request.search.split_whitespace().map(str::to_lowercase).collect();
    let is_named = !request.tables.is_empty();
    let room =
        most_bytes.min(if is_named { usize::MAX } else { USUAL_BYTES }).saturating_sub(SPARE_BYTES);
    let tables = match is_named {
        true => request
            .tables
            .iter()
            .map(|it| view.labelled(it.trim()).ok_or_else(|| view.no_table(it)))
            .collect::<Result<_, _>>()?,
        false => search(view, &words),
    };
    let (title, all) = (view.dialect.grammar.title, view.tables.len());
    if tables.is_empty() && !words.is_empty() {
        return Ok(format!(
            "None of the {all} tables has such a name, column or comment. Try other words."
        ));
    }

    // Within tables that are named, the words choose among the columns.
    let is_wanted = |it: &&ShownColumn| {
        !is_named || words.is_empty() || words.iter().any(|word| column_has(it, word))
    };
    let mut lines = String::new();
    let mut rest = &tables[..];
    while let [table, others @ ..] = rest {
        let line = line(view, table, table.columns.iter().filter(is_wanted), room);
        // Some of the room is left for the names of those that do not fit.
        if !lines.is_empty()
            && lines.len() + line.len() > room - if others.is_empty() { 0 } else { room / 8 }
        {
            break;
        }
        lines += &line;
        rest = others;
    }
    let count =
        if tables.len() == all { all.to_string() } else { format!("{} of {all}", tables.len()) };
    let head = format!("{title}, {count} {}.", if all == 1 { "table" } else { "tables" });
    let legend = " pk is a primary key, and > a foreign key.\n";
    Ok(match rest {
        [] => format!("{head}{legend}{}", lines.trim_end()),
        _ if !is_named && words.is_empty() => format!(
            "{head} For their columns, call again with `tables`, or with `search` for words in names and comments.\n{}",
            names(view, &tables, room)
        ),
        _ => format!(
            "{head}{legend}{lines}Ask for the rest with `tables`: {}",
            names(view, rest, room.saturating_sub(lines.len()))
        ),
    })
}

/// Those that have the most of `words` come first, and a word counts for more in a table's name.
fn search<'a>(view: &'a View, words: &[String]) -> Vec<&'a ShownTable> {
    let score = |table: &ShownTable, word: &String| match table.label.to_lowercase() {
        label if label == *word => 4,
        label if label.contains(word) => 3,
        _ if table.description.to_lowercase().contains(word)
            || table.columns.iter().any(|it| column_has(it, word)) =>
        {
            2
        }
        _ => 0,
    };
    let scored = view
        .tables
        .iter()
        .map(|table| (words.iter().map(|word| score(table, word)).sum::<usize>(), table));
    let mut found: Vec<_> = scored.filter(|(score, _)| *score > 0 || words.is_empty()).collect();
    found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    found.into_iter().map(|(_, table)| table).collect()
}

fn column_has(ShownColumn { column, .. }: &ShownColumn, word: &str) -> bool {
    column.name.to_lowercase().contains(word) || column.comment.to_lowercase().contains(word)
}

fn names(view: &View, tables: &[&ShownTable], room: usize) -> String {
    fitting(tables.iter().map(|table| label(view, table)), room, "that `search` finds")
}

/// As many of `items` as fit, and how many do not.
fn fitting(items: impl Iterator<Item = String>, room: usize, advice: &str) -> String {
    let (mut text, mut left) = (String::new(), 0);
    for item in items {
        match left == 0 && text.len() + item.len() < room {
            true => text.extend([&item, ", "]),
            false => left += 1,
        }
    }
    match left {
        0 => text.strip_suffix(", ").unwrap_or_default().to_owned(),
        _ => format!("{text}and {left} more {advice}"),
    }
}

fn line<'a>(
    view: &View,
    table: &ShownTable,
    columns: impl Iterator<Item = &'a ShownColumn>,
    room: usize,
) -> String {
    let notes = [
        table.is_view.then(|| "a view".to_owned()),
        table.rule.as_ref().map(|_| "only the rows that you may see".to_owned()),
        Some(comment(&table.description)).filter(|it| !it.is_empty()),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let (name, dashes) = (label(view, table), if notes.is_empty() { "" } else { " -- " });
    let room = room.saturating_sub(name.len() + notes.len());
    let columns =
        fitting(columns.map(|it| column(view, it)), room, "that `search` beside `tables` finds");
    format!("{name}({columns}){dashes}{notes}\n")
}

fn column(view: &View, ShownColumn { column, mask }: &ShownColumn) -> String {
    let mut text =
        format!("{} {}", name(view, &column.name), comment(&column.kind)).trim_end().to_owned();
    text.extend((!column.labels.is_empty()).then(|| format!("({})", comment(&column.labels))));
    text.extend(column.is_key.then_some(" pk"));
    if let Some(reference) = &column.references
        && let Some(other) = view.table(Some(&reference.schema), &reference.table)
    {
        text += &format!(" >{}.{}", label(view, other), name(view, &reference.column));
    }
    text.extend(mask.map(|mask| format!(" masked:{}", mask.as_str())));
    text.extend(
        (!column.comment.is_empty()).then(|| format!(" /* {} */", comment(&column.comment))),
    );
    text
}

fn label(view: &View, table: &ShownTable) -> String {
    match table.label == table.name {
        true => name(view, &table.name),
        false => format!("{}.{}", name(view, &table.schema), name(view, &table.name)),
    }
}

/// In quotes, if a query needs them.
fn name(view: &View, name: &str) -> String {
    let keyword = ALL_KEYWORDS
        .binary_search(&name.to_ascii_uppercase().as_str())
        .map(|it| ALL_KEYWORDS_INDEX[it]);
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !keyword.is_ok_and(|it| RESERVED_FOR_COLUMN_ALIAS.contains(&it));
    if is_plain { name.to_owned() } else { view.dialect.grammar.quoted(name) }
}

/// On one line, and not too long.
fn comment(text: &str) -> String {
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.len() > LONGEST_COMMENT {
        text.replace_range(text.floor_char_boundary(LONGEST_COMMENT).., "...");
    }
    text
}
