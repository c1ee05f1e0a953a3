//! Holds a value to a JSON Schema, at a cost that whoever sent the value cannot run up.
//!
//! A schema that refers to itself can take exponential time, and a pattern that looks around can
//! take quadratic time. So each such step is counted, and a check that takes too many is given up.

mod guards;
mod meter;
mod pattern;
mod unique;

use std::sync::Arc;

use jsonschema::{PatternOptions, ValidationError};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::meter::{Meter, Spent};
use crate::shares::compute;

/// A model can only mend a few mistakes at a time.
const MOST_MISTAKES: usize = 5;

/// The largest value that is checked on the thread of its request, in bytes.
const SMALL: usize = 4096;

/// Stands for the value in the text of a mistake.
const VALUE: &str = "\0";

/// A compiled schema.
#[derive(Clone)]
pub(crate) struct Validator(Arc<Compiled>);

struct Compiled {
    schema: jsonschema::Validator,
    /// Whether `patternProperties` has a pattern that backtracks, which no guard can stand before.
    backtracks_on_names: bool,
}

/// Why a value was not accepted.
#[derive(Debug, PartialEq)]
pub(crate) enum Invalid {
    /// The first few mistakes. There is at least one.
    Mistakes(Vec<Mistake>),
    /// The check was given up, so the value may or may not fit.
    TooCostly,
}

/// One way in which a value does not fit.
#[derive(Debug, PartialEq)]
pub(crate) struct Mistake {
    /// Where it is, as a JSON pointer.
    pub(crate) path: String,
    text: String,
}

impl Mistake {
    fn new(error: &ValidationError) -> Self {
        let text = match error.kind().keyword() {
            "uniqueItems" => format!("{VALUE} has non-unique elements"),
            _ => error.masked_with(VALUE).to_string(),
        };
        Self { path: error.instance_path().to_string(), text }
    }

    /// What is wrong, with `name` in the place of the value, which may be huge or a secret.
    pub(crate) fn describe(&self, name: &str) -> String {
        self.text.replace(VALUE, name)
    }

    /// Whether [`Self::describe`] has a place for the name.
    pub(crate) fn names_the_value(&self) -> bool {
        self.text.contains(VALUE)
    }
}

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, ValidationError<'static>> {
        // A fault is reported at its place in the schema as it was written.
        jsonschema::validator_for(schema)?;
        let guarded = guards::add(schema);
        let backtracks_on_names = guarded.name_patterns.iter().any(|it| pattern::backtracks(it));
        let mut options = jsonschema::options()
            .with_keyword(guards::STEP, |_, _, _| Ok(Box::new(meter::Step)))
            .with_keyword(guards::EXPLANATION, |_, _, _| Ok(Box::new(meter::Explanation)))
            .with_keyword("uniqueItems", |_, it, _| Ok(Box::new(unique::Unique(it == true))));
        if guarded.patterns.iter().any(|it| pattern::backtracks(it)) {
            options = options.with_keyword("pattern", |_, it, _| pattern::compile(it));
        }
        let options = match backtracks_on_names {
            true => options.with_pattern_options(pattern::backtracking()),
            false => options.with_pattern_options(PatternOptions::regex()),
        };
        let schema = options.build(&guarded.schema)?;
        Ok(Self(Arc::new(Compiled { schema, backtracks_on_names })))
    }

    /// Checks `value`, which is lent to another thread if that takes more than a moment.
    /// Dropping the future stops the check, and may leave `value` null.
    pub(crate) async fn check(&self, value: &mut Value) -> Result<(), Invalid> {
        if is_small(value, &mut { SMALL })
            && let Ok(verdict) = self.0.judge(value, Meter::brief())
        {
            return verdict;
        }
        Box::pin(self.check_elsewhere(value)).await
    }

    async fn check_elsewhere(&self, value: &mut Value) -> Result<(), Invalid> {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let (compiled, lent) = (Arc::clone(&self.0), value.take());
        let verdict;
        (verdict, *value) =
            compute(usize::MAX, move || (compiled.judge(&lent, Meter::full(stop)), lent)).await;
        verdict.unwrap_or(Err(Invalid::TooCostly))
    }
}

impl Compiled {
    /// The verdict on `value`, unless `meter` runs out first.
    fn judge(&self, value: &Value, meter: Meter) -> Result<Result<(), Invalid>, Spent> {
        let (is_valid, ended) = meter.clone().run(|| {
            (!self.backtracks_on_names || pattern::pay_for_names(value))
                && self.schema.is_valid(value)
        });
        ended?;
        if is_valid {
            return Ok(Ok(()));
        }
        let (mistakes, ended) = meter.clone().run(|| {
            let errors = self.schema.iter_errors(value).take(MOST_MISTAKES);
            errors.map(|error| Mistake::new(&error)).collect::<Vec<_>>()
        });
        match ended {
            Ok(()) if !mistakes.is_empty() => return Ok(Err(Invalid::Mistakes(mistakes))),
            Err(spent) if meter.is_brief() => return Err(spent),
            _ => {}
        }
        // The way to the first mistake is the way that `is_valid` took, which was within the meter.
        let (first, _) = meter.run(|| self.schema.validate(value).err());
        let first = first.ok_or(Spent)?;
        Ok(Err(Invalid::Mistakes(vec![Mistake::new(&first)])))
    }
}

/// Whether `value` is within `room`, found without reading more of it than that.
fn is_small(value: &Value, room: &mut usize) -> bool {
    fn take(room: &mut usize, bytes: usize) -> bool {
        room.checked_sub(bytes + 8).map(|left| *room = left).is_some()
    }
    match value {
        Value::String(text) => take(room, text.len()),
        Value::Array(items) => take(room, 0) && items.iter().all(|item| is_small(item, room)),
        Value::Object(members) => {
            take(room, 0)
                && members.iter().all(|(name, it)| take(room, name.len()) && is_small(it, room))
        }
        _ => take(room, 0),
    }
}

#[cfg(test)]
mod tests;
