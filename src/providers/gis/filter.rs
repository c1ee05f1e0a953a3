//! A checked `where` clause. Nothing of the caller's text is left in it but values.

use std::cmp::Ordering;

use super::{
    feature::Feature,
    value::{Key, Kind},
};

/// `NOT` stands only on a condition. A null meets neither a comparison nor its opposite, as in SQL.
#[derive(Debug, Clone)]
pub(super) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Is(Condition),
}

#[derive(Debug, Clone)]
pub(super) struct Condition {
    pub(super) field: usize,
    pub(super) kind: Kind,
    pub(super) test: Test,
    pub(super) negated: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Test {
    Null,
    In(Vec<Key>),
    /// The value lies on this side of the key.
    Beyond(Ordering, Key),
    Like(Vec<Piece>),
}

/// A piece of a `LIKE` pattern, in upper case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    Anything,
    AnyOne,
    Just(char),
}

impl Default for Filter {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Filter {
    pub(super) fn is(field: usize, kind: Kind, test: Test) -> Self {
        Self::Is(Condition { field, kind, test, negated: false })
    }

    pub(super) fn negate(self) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(Self::negate).collect();
        match self {
            Self::All(parts) => Self::Any(each(parts)),
            Self::Any(parts) => Self::All(each(parts)),
            Self::Is(it) => Self::Is(Condition { negated: !it.negated, ..it }),
        }
    }

    pub(super) fn accepts(&self, feature: &Feature) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.accepts(feature)),
            Self::Any(parts) => parts.iter().any(|part| part.accepts(feature)),
            Self::Is(condition) => condition.accepts(feature),
        }
    }

    pub(super) fn fields(&self) -> Vec<usize> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::fields).collect(),
            Self::Is(condition) => vec![condition.field],
        }
    }

    /// A field and values, one of which every match has there.
    pub(super) fn required(&self) -> Option<(usize, &[Key])> {
        match self {
            Self::All(parts) => parts.iter().find_map(Self::required),
            Self::Is(Condition { field, test: Test::In(keys), negated: false, .. }) => {
                Some((*field, keys))
            }
            _ => None,
        }
    }
}

impl Condition {
    fn accepts(&self, feature: &Feature) -> bool {
        let holds = match (&self.test, Key::of(feature.get(self.field), self.kind)) {
            (Test::Null, value) => value.is_none(),
            (_, None) => return false,
            (Test::In(keys), Some(value)) => keys.contains(&value),
            (Test::Beyond(side, key), Some(value)) => value.cmp(key) == *side,
            (Test::Like(pattern), Some(Key::Text(text))) => like(pattern, &text),
            (Test::Like(_), Some(_)) => false,
        };
        holds != self.negated
    }
}

/// Goes back only to the last `%`, so no pattern takes more than its length times the text's.
fn like(mut pattern: &[Piece], text: &str) -> bool {
    let mut text = text.chars();
    let mut retry = None;
    loop {
        if let [Piece::Anything, rest @ ..] = pattern {
            pattern = rest;
            retry = Some((rest, text.clone()));
            continue;
        }
        match (pattern.split_first(), text.next()) {
            (None, None) => return true,
            (_, None) => return false,
            (Some((&piece, rest)), Some(next))
                if piece == Piece::AnyOne || piece == Piece::Just(next) =>
            {
                pattern = rest;
            }
            _ => {
                let Some((after, from)) = &mut retry else {
                    return false;
                };
                from.next();
                (pattern, text) = (*after, from.clone());
            }
        }
    }
}
