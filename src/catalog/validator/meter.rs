//! Counts the steps of one check. `jsonschema` hands a keyword no state, so the count is kept by
//! the thread that runs the check.

use std::cell::RefCell;

use jsonschema::{Keyword, ValidationError};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// The steps that a check may take on the thread of its request.
const BRIEF_STEPS: usize = 256;

/// The steps that a check may take in all.
const STEPS: usize = 4_000_000;

/// The steps that may be spent on listing mistakes, since each can leave several in memory.
const EXPLANATIONS: usize = 5000;

thread_local! {
    static METER: RefCell<Meter> = const { RefCell::new(Meter::brief()) };
}

/// What a check may still spend.
#[derive(Clone)]
pub(super) struct Meter {
    steps: usize,
    explanations: usize,
    /// Only a check that has left the thread of its request can be stopped.
    stop: Option<CancellationToken>,
    is_spent: bool,
}

/// The meter ran out, so parts of the value went unchecked.
pub(super) struct Spent;

impl Meter {
    pub(super) const fn brief() -> Self {
        Self { steps: BRIEF_STEPS, explanations: EXPLANATIONS, stop: None, is_spent: false }
    }

    pub(super) fn full(stop: CancellationToken) -> Self {
        Self { steps: STEPS, stop: Some(stop), ..Self::brief() }
    }

    pub(super) fn is_brief(&self) -> bool {
        self.stop.is_none()
    }

    /// Runs `check`, whose keywords draw on this meter.
    pub(super) fn run<T>(self, check: impl FnOnce() -> T) -> (T, Result<(), Spent>) {
        METER.set(self);
        let found = check();
        (found, if METER.replace(Self::brief()).is_spent { Err(Spent) } else { Ok(()) })
    }
}

/// Pays for `steps`, and says whether the check may go on.
pub(super) fn spend(steps: usize) -> bool {
    METER.with_borrow_mut(|meter| {
        meter.is_spent |=
            steps > meter.steps || meter.stop.as_ref().is_some_and(|it| it.is_cancelled());
        meter.steps = meter.steps.saturating_sub(steps);
        !meter.is_spent
    })
}

/// As [`spend`], for work that is never done on the thread of a request.
pub(super) fn spend_elsewhere(steps: usize) -> bool {
    spend(if METER.with_borrow(Meter::is_brief) { usize::MAX } else { steps })
}

/// Pays for `steps` of listing mistakes.
pub(super) fn explain(steps: usize) {
    METER.with_borrow_mut(|meter| {
        meter.is_spent |= steps > meter.explanations;
        meter.explanations = meter.explanations.saturating_sub(steps);
    });
}

/// A keyword that holds until the meter runs out.
pub(super) struct Step;

impl<'i> Keyword<'i> for Step {
    fn validate(&self, _: &'i Value) -> Result<(), ValidationError<'i>> {
        // Nobody reads this: a step is only ever the condition of a guard.
        spend(1).then_some(()).ok_or_else(|| ValidationError::custom("too costly"))
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        spend(1)
    }
}

/// A keyword that always holds, and is paid for only while mistakes are listed.
pub(super) struct Explanation;

impl<'i> Keyword<'i> for Explanation {
    fn validate(&self, _: &'i Value) -> Result<(), ValidationError<'i>> {
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        true
    }

    fn iter_errors(&self, _: &'i Value) -> Box<dyn Iterator<Item = ValidationError<'i>> + 'i> {
        explain(1);
        Box::new(std::iter::empty())
    }
}
