//! Reads a number as people write it, with either mark before its fraction.

/// More digits than a real holds.
const MOST_DIGITS: usize = 17;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Number {
    Whole(i64),
    Real(f64),
}

/// What `text` is if a point marks the fraction, and what it is if a comma does.
pub(super) fn read(text: &str) -> [Option<Number>; 2] {
    match text.as_bytes() {
        [b'0'..=b'9' | b'-' | b'.' | b',', ..] => {}
        _ => return [None; 2],
    }
    if let Some(whole) = plain(text) {
        return [Some(Number::Whole(whole)); 2];
    }
    [with_mark(text, '.'), with_mark(text, ',')]
}

/// A leading zero or plus is a part of a code, as in `01` and `+4712345678`.
fn plain(text: &str) -> Option<i64> {
    match text.strip_prefix('-').unwrap_or(text).as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

/// What `text` is if `mark` stands before the fraction.
pub(super) fn with_mark(text: &str, mark: char) -> Option<Number> {
    if let Some(whole) = plain(text) {
        return Some(Number::Whole(whole));
    }
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (body, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let (whole, fraction) = body.split_once(mark).map_or((body, None), |(a, b)| (a, Some(b)));

    let is_grouped = !whole.is_empty() && !is_digits(whole);
    if is_grouped {
        let other = if mark == '.' { ',' } else { '.' };
        let mut groups = whole.split([other, '\u{a0}', '\u{202f}']);
        let first =
            groups.next().filter(|it| is_digits(it) && it.len() <= 3 && !it.starts_with('0'));
        first.filter(|_| groups.all(|it| it.len() == 3 && is_digits(it)))?;
    }
    let digits = || body.bytes().filter(u8::is_ascii_digit).skip_while(|it| *it == b'0').count();
    // `2E3` is as likely a code.
    let is_exponent = |it: &str| match it.strip_prefix(['+', '-']) {
        Some(digits) => is_digits(digits),
        None => is_digits(it) && fraction.is_some(),
    };
    let is_sound = fraction.map_or(!whole.is_empty(), is_digits)
        && exponent.is_none_or(is_exponent)
        && !(whole.len() > 1 && whole.starts_with('0'));
    if !is_sound {
        return None;
    }
    let bare = match is_grouped || mark == ',' {
        false => text.into(),
        true => {
            let kept =
                |it: char| it.is_ascii_alphanumeric() || matches!(it, '+' | '-') || it == mark;
            std::borrow::Cow::Owned(text.replace(|it| !kept(it), "").replace(mark, "."))
        }
    };
    match (fraction, exponent) {
        (None, None) => bare.parse().ok().map(Number::Whole),
        _ if body.len() > MOST_DIGITS
            && fraction.is_some_and(|it| it.len() < 3)
            && digits() > MOST_DIGITS =>
        {
            None
        }
        _ => bare.parse().ok().filter(|real: &f64| real.is_finite()).map(Number::Real),
    }
}

#[cfg(test)]
mod tests {
    use super::{Number::*, *};

    #[test]
    fn a_number_is_read_with_each_mark() {
        for (text, expected) in [
            ("-12", [Some(Whole(-12)); 2]),
            ("19,582", [Some(Whole(19582)), Some(Real(19.582))]),
            ("1.613", [Some(Real(1.613)), Some(Whole(1613))]),
            ("0.613", [Some(Real(0.613)), None]),
            ("1,234.5", [Some(Real(1234.5)), None]),
            ("-1.234,5", [None, Some(Real(-1234.5))]),
            ("1\u{a0}234,5", [None, Some(Real(1234.5))]),
            (".5", [Some(Real(0.5)), None]),
            ("1e-05", [Some(Real(0.00001)); 2]),
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }

    #[test]
    fn a_code_is_no_number() {
        let codes = [
            "01",
            "007.5",
            "+4712345678",
            "2E3",
            "1,2,3",
            "1.",
            "-",
            ".",
            "12345678901234567890",
            "555 123",
            "1-2",
        ];
        for text in codes {
            assert_eq!(read(text), [None; 2], "{text}");
        }
    }
}
