//! Decides whether a call gave what its test expects, and says how it differs.

use serde_json::Value;
use similar::{Algorithm, udiff::unified_diff};

use crate::{
    config::tool_file::ToolTest,
    model::{Error, Output},
};

/// A diff is cut here: a wrong query may give hundreds of rows.
const MOST_LINES: usize = 60;

pub(super) fn judge(test: &ToolTest, result: Result<Output, Error>) -> Result<(), String> {
    match (&test.expect, &test.error, result) {
        (Some(_), Some(_), _) => Err("A test takes `expect` or `error`. Remove one.".to_owned()),
        (_, Some(part), Err(error)) if error.message().contains(part) => Ok(()),
        (_, Some(part), Err(error)) => {
            Err(format!("Expected an error with {part:?}, and the error was: {error}"))
        }
        (_, Some(part), Ok(output)) => Err(shortened(&format!(
            "Expected an error with {part:?}, and the call gave:\n{:#}",
            output.into_value()
        ))),
        (_, None, Err(error)) => Err(format!("The call failed: {error}")),
        (Some(expected), None, Ok(output)) => compare(expected, &output.into_value()),
        (None, None, Ok(_)) => Ok(()),
    }
}

fn compare(expected: &Value, actual: &Value) -> Result<(), String> {
    let seen = narrow(actual, expected);
    if seen == *expected {
        return Ok(());
    }
    let (expected, seen) = (format!("{expected:#}\n"), format!("{seen:#}\n"));
    Err(shortened(&unified_diff(
        Algorithm::Myers,
        &expected,
        &seen,
        3,
        Some(("expected", "actual")),
    )))
}

/// The part of `actual` that `expected` speaks of. A list keeps all its items, so that a row too
/// many, which may be someone else's, fails the test.
fn narrow(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            let named = expected
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), narrow(actual.get(key)?, value))));
            // Where a key is missing, one of the others may be what was meant.
            let incomplete = expected.keys().any(|key| !actual.contains_key(key));
            let others =
                actual.iter().filter(|(key, _)| incomplete && !expected.contains_key(*key));
            named.chain(others.map(|(key, value)| (key.clone(), value.clone()))).collect()
        }
        (Value::Array(actual), Value::Array(expected)) => (actual.iter().enumerate())
            .map(|(index, item)| narrow(item, expected.get(index).unwrap_or(&Value::Null)))
            .collect(),
        // 3 and 3.0 are one number. Whole numbers are compared exactly.
        (Value::Number(a), Value::Number(b))
            if a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64() =>
        {
            expected.clone()
        }
        _ => actual.clone(),
    }
}

fn shortened(text: &str) -> String {
    let mut shown = text.lines().take(MOST_LINES).collect::<Vec<_>>().join("\n");
    if let more @ 1.. = text.lines().count().saturating_sub(MOST_LINES) {
        shown.push_str(&format!("\n... and {more} more lines"));
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_that_a_test_leaves_out_are_ignored() {
        let actual = json!({"rows": [{"id": 3, "price": 2.0}], "truncated": false});
        assert_eq!(compare(&json!({"rows": [{"price": 2}]}), &actual), Ok(()));
    }

    #[test]
    fn a_missing_key_an_extra_item_and_another_type_all_differ() {
        for (expected, actual) in [
            (json!({"a": null}), json!({})),
            (json!([{"id": 1}]), json!([{"id": 1}, {"id": 2}])),
            (json!([]), json!([1])),
            (json!([1, 2]), json!([2, 1])),
            (json!("1"), json!(1)),
            (json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_992_u64)),
        ] {
            assert!(compare(&expected, &actual).is_err(), "{expected} matched {actual}");
        }
    }

    #[test]
    fn the_diff_shows_only_what_the_test_speaks_of() {
        let diff = compare(&json!({"a": 1}), &json!({"a": 2, "b": 3})).unwrap_err();
        let lines = "--- expected\n+++ actual\n@@ -1,3 +1,3 @@\n {\n-  \"a\": 1\n+  \"a\": 2\n }";
        assert_eq!(diff, lines);
    }
}
