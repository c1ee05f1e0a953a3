use serde_json::json;

use super::*;

async fn check(schema: &Value, mut value: Value) -> Result<(), Invalid> {
    let sent = value.clone();
    let verdict = Validator::new(schema).expect("the schema is sound").check(&mut value).await;
    assert_eq!(value, sent);
    verdict
}

fn said(verdict: Result<(), Invalid>) -> Vec<String> {
    match verdict {
        Ok(()) => Vec::new(),
        Err(Invalid::TooCostly) => vec!["too costly".to_owned()],
        Err(Invalid::Mistakes(all)) => {
            all.iter().map(|it| format!("{}: {}", it.path, it.describe("it"))).collect()
        }
    }
}

/// Each level is checked twice, since both branches look into `left` before they differ.
fn doubling() -> Value {
    let branch = |last| json!({"allOf": [{"properties": {"left": {"$ref": "#"}}}, last]});
    json!({"type": "object", "anyOf": [branch(json!({"required": ["and"]})), branch(json!({}))]})
}

fn nested(depth: usize, leaf: Value) -> Value {
    (0..depth).fold(leaf, |inner, _| json!({"left": inner}))
}

#[tokio::test]
async fn guards_change_no_verdict_and_no_words() {
    let number = json!({"type": "integer", "minimum": 2});
    let draft = |n| format!("http://json-schema.org/draft-0{n}/schema#");
    let schemas = [
        json!({"items": {"$ref": "#/$defs/n"}, "$defs": {"n": number}}),
        json!({"items": {"$ref": "#/components/n", "maximum": 2}, "components": {"n": number}}),
        json!({"$schema": draft(6), "items": {"$ref": "#/definitions/n", "maximum": 2},
               "definitions": {"n": number}}),
        json!({"items": {"properties": {"a": number}},
               "properties": {"a": {"$ref": "#/items/properties/a"}}}),
        json!({"items": {"$id": "urn:inner", "$ref": "#/$defs/n", "$defs": {"n": number}}}),
        json!({"$dynamicAnchor": "n", "type": "array", "items": {"$dynamicRef": "#n"}}),
        json!({"$ref": "#/$defs/a", "unevaluatedProperties": false,
               "$defs": {"a": {"properties": {"a": number}}}}),
        json!({"additionalProperties": number, "properties": {"$ref": {"const": {"$ref": "#"}}}}),
        json!({"allOf": [{"$ref": "#"}], "type": "array"}),
        json!({"uniqueItems": true}),
        json!({"uniqueItems": false}),
        json!({"items": {"pattern": r"(?<!a)b"}, "pattern": r"^\w+\b$"}),
        json!({"patternProperties": {"^(?!a)": number}}),
        doubling(),
    ];
    let values = [
        json!([1, 3, "ab", "b"]),
        json!([[], [[]], 1, 1.0]),
        json!([{"a": 1, "b": 2}, {"b": 2, "a": 1}]),
        json!([u64::MAX, u64::MAX - 1]),
        json!({"a": 1, "b": 1}),
        json!({"a": 2}),
        json!({"$ref": {"$ref": "#"}}),
        json!("a b"),
        nested(3, json!(5)),
    ];
    for schema in &schemas {
        let plain = jsonschema::validator_for(schema).expect("the schema is sound");
        for value in &values {
            let errors = plain.iter_errors(value).take(MOST_MISTAKES);
            let expected: Vec<_> = errors
                .map(|it| format!("{}: {}", it.instance_path(), it.masked_with("it")))
                .collect();
            assert_eq!(said(check(schema, value.clone()).await), expected, "{value} in {schema}");
        }
    }
}

#[tokio::test]
async fn a_deep_mistake_is_reported_without_listing_every_branch() {
    let said = said(check(&doubling(), nested(14, json!(5))).await);
    assert_eq!(said, [": it is not valid under any of the schemas listed in the 'anyOf' keyword"]);
}

#[test]
fn a_check_ends_once_it_is_stopped() {
    let mut old = doubling();
    old["$schema"] = "http://json-schema.org/draft-04/schema#".into();
    for schema in [doubling(), old] {
        let validator = Validator::new(&schema).expect("the schema is sound");
        let stop = CancellationToken::new();
        assert!(validator.0.judge(&nested(3, json!({})), Meter::full(stop.clone())).is_ok());
        stop.cancel();
        assert!(validator.0.judge(&nested(120, json!({})), Meter::full(stop)).is_err());
    }
}

#[tokio::test]
async fn a_long_text_is_refused_only_where_the_pattern_would_read_it_many_times() {
    let long = || json!("a".repeat(300_000));
    let pattern = |it: &str| json!({"pattern": it});
    assert_eq!(check(&pattern(r"(?=.*\d)a"), long()).await, Err(Invalid::TooCostly));
    assert_eq!(check(&pattern(r"^(?!\s*$)(?=[(a]).+"), long()).await, Ok(()));
    assert_eq!(check(&pattern("^(a+)+$"), long()).await, Ok(()));
    let short = json!({"maxLength": 64, "pattern": r"(?=.*\d)a"});
    assert_eq!(said(check(&short, long()).await), [": it is longer than 64 characters"]);
}

#[tokio::test]
async fn the_last_item_of_a_long_list_is_checked_too() {
    let mut items = vec![json!(1); 20_000];
    items.push(json!("x"));
    let said = said(check(&json!({"items": {"type": "integer"}}), items.into()).await);
    assert_eq!(said, [r#"/20000: it is not of type "integer""#]);
}
