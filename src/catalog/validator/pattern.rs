//! Patterns that look around or refer back. One match cannot be interrupted, so it is paid for
//! before it starts.

use jsonschema::{FancyRegex, Keyword, PatternOptions, ValidationError};
use serde_json::{Value, json};

use super::meter;

const MOST_BACKTRACKS: usize = 200_000;

/// About how many bytes a pattern reads in the time of one step.
const BYTES_IN_A_STEP: usize = 64;

/// What a match costs at least, where the meter is not asked between one match and the next.
const STEPS_FOR_A_NAME: usize = 4000;

/// What it costs to list one mismatch, which may have used every backtrack.
const EXPLANATIONS_FOR_A_MISMATCH: usize = 500;

pub(super) fn backtracking() -> PatternOptions<FancyRegex> {
    PatternOptions::fancy_regex().backtrack_limit(MOST_BACKTRACKS)
}

/// Whether `pattern` is beyond the engine that matches in linear time.
pub(super) fn backtracks(pattern: &str) -> bool {
    linear(&json!({"pattern": pattern})).is_err()
}

fn linear(schema: &Value) -> Result<jsonschema::Validator, ValidationError<'static>> {
    jsonschema::options().with_pattern_options(PatternOptions::regex()).build(schema)
}

pub(super) fn compile(
    pattern: &Value,
) -> Result<Box<dyn for<'i> Keyword<'i>>, ValidationError<'static>> {
    let schema = json!({"pattern": pattern});
    if let Ok(matcher) = linear(&schema) {
        return Ok(Box::new(Pattern { matcher, cost: Cost::Linear }));
    }
    let matcher = jsonschema::options().with_pattern_options(backtracking()).build(&schema)?;
    let is_anchored = pattern.as_str().is_some_and(only_looks_ahead_from_the_start);
    Ok(Box::new(Pattern { matcher, cost: if is_anchored { Cost::Anchored } else { Cost::Square } }))
}

/// Pays for matching the name of every member in `value`.
pub(super) fn pay_for_names(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(pay_for_names),
        Value::Object(members) => members.iter().all(|(name, member)| {
            meter::spend_elsewhere(square(name).max(STEPS_FOR_A_NAME)) && pay_for_names(member)
        }),
        _ => true,
    }
}

struct Pattern {
    matcher: jsonschema::Validator,
    cost: Cost,
}

enum Cost {
    Linear,
    /// It looks ahead once, from the start.
    Anchored,
    /// It may read to the end from every place.
    Square,
}

fn square(text: &str) -> usize {
    text.len().saturating_mul(text.len()) / BYTES_IN_A_STEP
}

impl Pattern {
    fn pay(&self, value: &Value) -> bool {
        let Some(text) = value.as_str() else { return false };
        match self.cost {
            Cost::Linear => true,
            Cost::Anchored => meter::spend_elsewhere(text.len() / BYTES_IN_A_STEP),
            Cost::Square => meter::spend_elsewhere(square(text)),
        }
    }
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if !self.pay(value) {
            return Ok(());
        }
        self.matcher.validate(value).inspect_err(|_| meter::explain(EXPLANATIONS_FOR_A_MISMATCH))
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        !self.pay(value) || self.matcher.is_valid(value)
    }
}

/// Whether `pattern` is like `^(?=.*\d)(?!\s).+`, with nothing else that backtracks.
fn only_looks_ahead_from_the_start(pattern: &str) -> bool {
    let Some(mut rest) = pattern.strip_prefix('^') else { return false };
    while let Some(inside) = rest.strip_prefix("(?=").or_else(|| rest.strip_prefix("(?!")) {
        match outermost(inside, ')').map(|end| inside.split_at(end)) {
            Some((ahead, after)) if !backtracks(ahead) => rest = &after[1..],
            _ => return false,
        }
    }
    outermost(rest, '|').is_none() && !backtracks(rest)
}

/// Where `wanted` first stands outside every group and class.
fn outermost(pattern: &str, wanted: char) -> Option<usize> {
    let (mut depth, mut is_in_class) = (0_usize, false);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' | ']' => is_in_class = character == '[',
            _ if is_in_class => {}
            _ if character == wanted && depth == 0 => return Some(at),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}
