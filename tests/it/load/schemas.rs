//! Arguments that are costly to check.

use serde_json::{Value, json};

use crate::harness::*;

fn folder(schema: &Value) -> Folder {
    let settings = "auth: {required: false}\nlimits: {timeout: 2s}";
    let script =
        format!("export default {{ name: 't', inputSchema: {schema}, handler: () => 'ran' }};");
    Folder::new(&[("doorkeep.yaml", settings), ("tools/t.tool.js", &script)])
}

#[tokio::test]
async fn a_tree_that_doubles_its_check_at_each_level_holds_up_nobody() {
    let left = json!({"properties": {"left": {"$ref": "#"}}});
    let branch = |op| json!({"allOf": [left, {"required": [op]}]});
    let schema = json!({"type": "object", "additionalProperties": true, "anyOf": [branch("and"), branch("or")]});
    let tree = |leaf| (0..60).fold(leaf, |it, _| json!({"left": it, "or": 1}));
    let folder = folder(&schema);
    let web = folder.http(&[]).await;

    let cores = std::thread::available_parallelism().unwrap().get().min(16);
    let costly = futures_util::future::join_all((0..cores).map(|_| web.call("t", tree(json!(5)))));
    let (results, health) = tokio::join!(costly, web.get("/health"));
    assert_eq!(health.status(), 200);
    for result in &results {
        assert!(failure(result).starts_with("Invalid arguments"), "{result}");
    }
    // This check leaves the request's thread too, so it needs a slot that the others held.
    assert_eq!(text(&web.call("t", tree(json!({"or": 1}))).await), "ran");
}

#[tokio::test]
async fn a_long_text_is_not_tried_against_a_pattern_that_looks_around() {
    let password =
        json!({"type": "string", "maxLength": 64, "pattern": r"(?=.*[A-Z])(?=.*\d).{8,}"});
    let folder = folder(&json!({"type": "object", "properties": {"v": password}}));
    let web = folder.http(&[]).await;
    let long = web.call("t", json!({"v": "a".repeat(300_000)})).await;
    assert!(failure(&long).contains("is longer than 64 characters"), "{long}");
    let weak = web.call("t", json!({"v": "password"})).await;
    assert!(failure(&weak).contains("does not match"), "{weak}");
    assert_eq!(text(&web.call("t", json!({"v": "Password1"})).await), "ran");
}
