//! Reads a date as people write it, with its day or its month first.

use jiff::civil::{Date, Time};

use crate::config::files::DateOrder;

/// Whether `text` begins with a date as SQLite writes it.
pub(super) fn is_iso(text: &str) -> bool {
    match text.as_bytes() {
        [a, b, c, d, b'-', e, f, b'-', g, h, rest @ ..] => {
            [a, b, c, d, e, f, g, h].iter().all(|it| it.is_ascii_digit())
                && matches!(rest, [] | [b' ' | b'T', b'0'..=b'9', ..])
        }
        _ => false,
    }
}

/// `text` as SQLite writes it, if it is a date in that order, or has its year first.
pub(super) fn read(text: &str, order: DateOrder) -> Option<String> {
    let (date, time) = text.split_once(' ').map_or((text, None), |(date, time)| (date, Some(time)));
    let mut parts = date.split(date.chars().find(|it| matches!(it, '/' | '.' | '-'))?);
    let (year, month, day) =
        match ([parts.next()?, parts.next()?, parts.next()?], parts.next(), order) {
            (_, Some(_), _) => return None,
            ([year, month, day], ..) if year.len() == 4 => (year, month, day),
            ([day, month, year], _, DateOrder::Dmy) | ([month, day, year], _, DateOrder::Mdy) => {
                (year, month, day)
            }
        };
    let year = year.parse().ok().filter(|year| *year >= 1000)?;
    let date = Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()?;
    let Some(time) = time else { return Some(date.to_string()) };
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let time = formats.iter().find_map(|format| Time::strptime(format, time.trim()).ok())?;
    Some(format!("{date} {time}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_in_each_order_that_it_fits() {
        for (text, dmy, mdy) in [
            ("03/04/2025", Some("2025-04-03"), Some("2025-03-04")),
            ("31.1.2025 9:05", Some("2025-01-31 09:05:00"), None),
            ("1/31/2025 1:05 PM", None, Some("2025-01-31 13:05:00")),
            ("2025/3/4", Some("2025-03-04"), Some("2025-03-04")),
            ("03/04/25", None, None),
            ("1.2.3.2025", None, None),
        ] {
            let both = [DateOrder::Dmy, DateOrder::Mdy].map(|order| read(text, order));
            assert_eq!(both.each_ref().map(Option::as_deref), [dmy, mdy], "{text}");
        }
    }
}
