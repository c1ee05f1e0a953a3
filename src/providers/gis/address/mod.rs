//! Reads an address as a person typed it, against the streets of a town. A wrong house is far
//! worse than no answer, so nothing here matches by likeness: that only gives suggestions.

mod number;
mod street;
mod words;

use self::words::{BREAK, direction, has_digit, is_plain_type, is_unit_word, street_type};
pub(super) use self::{number::Number, street::Streets};

/// No street's name has more words.
const LONGEST_STREET: usize = 10;

/// What an address says.
#[derive(Debug)]
pub(super) struct Reading<'a> {
    pub(super) number: Option<Number>,
    pub(super) street: Named<'a>,
    /// What follows the street: a unit, a town, a ZIP code.
    pub(super) rest: Vec<String>,
}

/// Streets as the address table spells them.
#[derive(Debug, PartialEq)]
pub(super) enum Named<'a> {
    Surely(Vec<&'a str>),
    /// There is no such street, and these are like it.
    Perhaps(Vec<&'a str>),
}

pub(super) fn read<'a>(text: &str, streets: &'a Streets) -> Reading<'a> {
    let split = words::split(text);
    let (mut number, after) = take_number(without_leading_unit(&split));
    let (line, later) = street_line(after);
    let line = street::unhyphenated(&line);

    let found = find_street(&line, streets).or_else(|| {
        // In `17 A Main St`, the letter is the number's.
        let (letter, line) = line.split_first().filter(|(word, _)| is_letter(word))?;
        find_street(line, streets).inspect(|_| number.push((*letter).to_owned()))
    });
    let (street, tail) = match found {
        Some((spellings, tail)) => (Named::Surely(spellings), tail),
        None => (Named::Perhaps(streets.like(&line)), &[][..]),
    };
    let later = later.iter().map(String::as_str).filter(|word| *word != BREAK);
    let rest = tail.iter().copied().chain(later).map(str::to_owned).collect();
    Reading { number: Number::of(&number), street, rest }
}

impl Reading<'_> {
    /// Whether the address names a place, and that is none of `towns`.
    pub(super) fn is_outside(&self, towns: &[String]) -> bool {
        let is_place = |word: &String| {
            word.len() > 2 && !has_digit(word) && !is_unit_word(word) && word != "USA"
        };
        let rest = format!(" {} ", street::unhyphenated(&self.rest).join(" "));
        let is_named = |town: &String| {
            rest.contains(&format!(" {} ", street::unhyphenated(&words::split(town)).join(" ")))
        };
        !towns.is_empty() && self.rest.iter().any(is_place) && !towns.iter().any(is_named)
    }
}

/// Drops the `Apt 2,` of `Apt 2, 14 Main St`, and the sign of `#14 Main St`.
fn without_leading_unit(words: &[String]) -> &[String] {
    let is_number =
        |word: &String| has_digit(word) && !word.contains('/') && words::ordinal(&[word]).is_none();
    match words {
        [unit, _, rest @ ..]
            if is_unit_word(unit) && rest.iter().find(|it| *it != BREAK).is_some_and(is_number) =>
        {
            without_leading_unit(rest)
        }
        [first, rest @ ..] if first == BREAK || first == "#" => without_leading_unit(rest),
        _ => words,
    }
}

/// The words of the house number, and those after it.
fn take_number(words: &[String]) -> (Vec<String>, &[String]) {
    let Some((first, mut rest)) = words.split_first() else {
        return (Vec::new(), words);
    };
    if let Some(number) = words::cardinal(first) {
        return (vec![number.to_string()], rest);
    }
    if !has_digit(first) || words::ordinal(&[first]).is_some() {
        return (Vec::new(), words);
    }
    let mut number = vec![first.clone()];
    // `9 1/2` and `12 - 14` go on.
    while let [next, after @ ..] = rest
        && (next.starts_with('-')
            || matches!(next.as_bytes(), [b'1' | b'3', b'/', b'2' | b'4', ..])
            || number.last().is_some_and(|last| last.ends_with('-'))
                && (next.len() == 1 || next.bytes().all(|byte| byte.is_ascii_digit())))
    {
        number.push(next.clone());
        rest = after;
    }
    (number, rest)
}

/// The words up to the first comma after the street has begun, and the others. The direction of
/// `N St, NW` is the street's.
fn street_line(words: &[String]) -> (Vec<String>, &[String]) {
    let words = &words[words.iter().take_while(|word| *word == BREAK).count()..];
    let (line, later) = words.split_at(words.iter().take_while(|word| *word != BREAK).count());
    match later {
        [_, word, rest @ ..]
            if direction(word).is_some()
                && rest
                    .first()
                    .is_none_or(|it| it == BREAK || is_unit_word(it) || word.len() < 3) =>
        {
            let (more, rest) = rest.split_at(rest.iter().take_while(|it| *it != BREAK).count());
            ([line, std::slice::from_ref(word), more].concat(), rest)
        }
        _ => (line.to_vec(), later),
    }
}

/// The longest start of `line` that is a street, if what is left cannot be more of a street's name.
fn find_street<'a, 'w>(
    line: &'w [&'w str],
    streets: &'a Streets,
) -> Option<(Vec<&'a str>, &'w [&'w str])> {
    for length in (1..=line.len().min(LONGEST_STREET)).rev() {
        let (street, tail) = line.split_at(length);
        let named = streets.named(street);
        if !named.is_empty() {
            return (is_unit(street, tail) || is_town(street, tail)).then_some((named, tail));
        }
        let named = streets.lacking_type(street);
        if !named.is_empty() && is_unit(street, tail) {
            return Some((named, tail));
        }
    }
    None
}

fn is_letter(word: &str) -> bool {
    matches!(word.as_bytes(), [b'A'..=b'Z']) && direction(word).is_none()
}

/// Whether `tail` is nothing, or begins with a unit or a ZIP code.
fn is_unit(street: &[&str], tail: &[&str]) -> bool {
    let Some(first) = tail.first() else {
        return true;
    };
    // The 12 of `State Route 12` is no unit.
    let numbered = matches!(street.last().and_then(|it| street_type(it)), Some("RTE" | "HWY"));
    (is_unit_word(first) || !numbered && (has_digit(first) || is_letter(first))) && !has_type(tail)
}

/// Whether `tail` is a town that was typed with no comma before it.
fn is_town(street: &[&str], tail: &[&str]) -> bool {
    let ends = |word: &str| street_type(word).is_some() || direction(word).is_some();
    let is_closed = matches!(street, [_, .., last] if ends(last));
    let has_state = matches!(tail, [_, .., last] if last.len() == 2 || has_digit(last));
    let begins_well = match tail {
        [first, ..] if has_digit(first) || first.len() < 2 => false,
        // As in West Lebanon.
        [first, second, ..] if direction(first).is_some_and(|[_, long]| long == *first) => {
            second.len() > 2 && !has_digit(second) && !is_unit_word(second)
        }
        _ => tail.first().is_some_and(|first| !ends(first)),
    };
    (is_closed || has_state) && begins_well && !has_type(tail)
}

/// CT after a town is Connecticut, and WY is Wyoming.
fn has_type(tail: &[&str]) -> bool {
    let is_state = |index: usize, word: &str| index > 0 && matches!(word, "CT" | "LA" | "WY");
    tail.iter().enumerate().any(|(index, word)| is_plain_type(word) && !is_state(index, word))
}
