//! House numbers.

use super::words;

/// The most that the ends of a range may differ by.
const WIDEST_RANGE: u64 = 200;

/// A house number in one spelling: `17-A` is `17A`, and `9 1/2` and `9.5` are `9½`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::providers::gis) struct Number {
    /// Its first digits.
    pub(in crate::providers::gis) whole: u64,
    text: String,
}

impl Number {
    pub(in crate::providers::gis) fn parse(text: &str) -> Option<Self> {
        match text.parse::<u64>() {
            Ok(whole) => Some(Self { whole, text: whole.to_string() }),
            Err(_) => Self::of(&words::split(text)),
        }
    }

    pub(super) fn of(words: &[String]) -> Option<Self> {
        let mut spaced = words.join(" ").replace('-', " ");
        for (sign, fraction) in [("½", " 1/2"), ("¼", " 1/4"), ("¾", " 3/4"), ("½", ".5")] {
            spaced = spaced.replace(fraction, sign);
        }
        let mut text = String::new();
        for part in spaced.split_whitespace() {
            // Only between digits does a separator mean something.
            let digit = |c: char| c.is_ascii_digit();
            text.extend((text.ends_with(digit) && part.starts_with(digit)).then_some('-'));
            text.push_str(part);
        }
        let whole = text.split(|c: char| !c.is_ascii_digit()).find(|it| !it.is_empty())?;
        let zeros = text.bytes().zip(text.bytes().skip(1));
        let zeros = zeros.take_while(|(this, next)| *this == b'0' && next.is_ascii_digit()).count();
        Some(Self { whole: whole.parse().ok()?, text: text[zeros..].to_owned() })
    }

    /// The ends of `12-14`.
    pub(in crate::providers::gis) fn range(&self) -> Option<(u64, u64)> {
        let (low, high) = self.text.split_once('-')?;
        let (low, high): (u64, u64) = (low.parse().ok()?, high.parse().ok()?);
        (low < high && high - low <= WIDEST_RANGE).then_some((low, high))
    }

    /// Whether this is a range that holds `other`. `12-16` keeps to its side of the street.
    pub(in crate::providers::gis) fn spans(&self, other: &Self) -> bool {
        self.range().is_some_and(|(low, high)| {
            other.text == other.whole.to_string()
                && (low..=high).contains(&other.whole)
                && (other.whole % 2 == low % 2 || other.whole % 2 == high % 2)
        })
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
