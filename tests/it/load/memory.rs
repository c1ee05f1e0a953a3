//! Bodies, replies and cached results are counted in bytes.

use serde_json::{Value, json};

use crate::{
    harness::{Folder, Messages, Served, Web, eventually, legacy, modern, status_on},
    issuer::Issuer,
};

const HELD: &str = "doorkeep_held_bytes";

async fn serve(folder: &Folder) -> (Issuer, Served, Web, Web) {
    let issuer = Issuer::start().await;
    let env = [issuer.env(), vec![("RATE_LIMIT_MAX_REQUESTS", "100000")]].concat();
    let server = folder.http(&env).await;
    let [ann, bob] = ["ann", "bob"].map(|user| server.bearing(&issuer.token(user, "")));
    (issuer, server, ann, bob)
}

fn listen_with(junk: Value) -> Value {
    modern(
        "subscriptions/listen",
        json!({"notifications": {"toolsListChanged": true}, "junk": junk}),
    )
}

fn nested(count: usize) -> Value {
    json!(vec![(0..50).fold(json!(0), |inner, _| json!([inner])); count])
}

#[tokio::test]
async fn a_body_is_refused_for_its_values_or_its_weight_before_it_is_parsed() {
    let folder = Folder::new(&[("doorkeep.yaml", "limits: {caller_memory_bytes: 16000000}")]);
    let (_issuer, _server, ann, _) = serve(&folder).await;
    for (junk, status, key) in [
        (json!(vec![0; 600_000]), 413, "limits.json_values"),
        (nested(12_000), 413, "limits.json_values"),
        (nested(9_000), 429, "limits.caller_memory_bytes"),
    ] {
        let response = ann.mcp(&listen_with(junk)).await;
        assert_eq!(response.status(), status);
        assert!(response.text().await.unwrap().contains(key));
    }
    #[cfg(target_os = "linux")]
    assert!(_server.process.peak_mebibytes() < 128);
    eventually("nothing held", async || (ann.metric(HELD).await == 0).then_some(())).await;
}

#[tokio::test]
async fn on_stdio_such_a_line_is_refused_by_its_id_and_the_next_is_answered() {
    let yaml = "limits: {json_values: 10000, caller_memory_bytes: 1000000}";
    let folder = Folder::new(&[("doorkeep.yaml", yaml)]);
    let mut pipe = folder.stdio(&[]);
    for (values, code) in [(20_000, -32600), (9_000, 429)] {
        let reply = pipe.ask(legacy("ping", json!({"junk": vec![0; values]}))).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(1), &json!(code)));
    }
    assert_eq!(pipe.ask(legacy("ping", json!({}))).await["result"], json!({}));
}

#[tokio::test]
async fn a_stream_keeps_nothing_of_the_body_that_opened_it() {
    let folder = Folder::new(&[]);
    let (_issuer, _server, ann, bob) = serve(&folder).await;
    let (listen, mut streams) = (listen_with(nested(2_000)), Vec::new());
    for _ in 0..10 {
        let mut stream = Messages::from(ann.mcp(&listen).await);
        assert_eq!(stream.next().await["method"], "notifications/subscriptions/acknowledged");
        streams.push(stream);
    }
    assert!(bob.metric(HELD).await < 100_000);
}

#[tokio::test]
async fn unread_replies_are_kept_once_and_fill_only_their_callers_share() {
    const SIZE: usize = 12 << 20;
    let yaml = "limits: {caller_memory_bytes: 60000000}\nhttp: {connections: {timeout: 10m}}";
    let folder = Folder::new(&[("doorkeep.yaml", yaml), ("resources/big.txt", &"x".repeat(SIZE))]);
    let (_issuer, _server, ann, bob) = serve(&folder).await;
    let (read, mut sockets, mut served) =
        (modern("resources/read", json!({"uri": "resource://big"})), Vec::new(), 0);
    for _ in 0..8 {
        let mut socket = ann.unread(ann.to_mcp(&read)).await;
        match status_on(&mut socket).await {
            200 => served += 1,
            status => assert_eq!(status, 429),
        }
        sockets.push(socket);
    }
    assert!((2..=4).contains(&served), "{served} replies wait");
    assert_eq!(bob.metric(HELD).await / SIZE, 1);
    assert_eq!(bob.ask(read).await["result"]["contents"][0]["text"].as_str().unwrap().len(), SIZE);

    drop(sockets);
    eventually("nothing held", async || (bob.metric(HELD).await == 0).then_some(())).await;
}

#[tokio::test]
async fn the_cache_is_bounded_by_what_its_results_take_in_memory() {
    let columns: Vec<_> = (2..22).map(|n| format!("n % {n} as m{n}")).collect();
    let tool = format!(
        "description: A report.\nsource: db\ninput: {{page: integer}}\ncache: 10m\nsql: >\n  \
         with recursive c(n) as (select 1 union all select n + 1 from c where n < 500)\n  \
         select :page as page, {} from c",
        columns.join(", ")
    );
    let yaml = "sources: {db: {sqlite: ':memory:'}}\ncache: {bytes: 8000000}";
    let folder = Folder::new(&[("doorkeep.yaml", yaml), ("tools/report.tool.yaml", &tool)]);
    let (_issuer, _server, ann, _) = serve(&folder).await;
    let report = async |page: u32| {
        ann.post("/tools/report", &json!({"page": page})).await.bytes().await.unwrap()
    };
    let text = report(0).await.len();
    #[cfg(target_os = "linux")]
    let before = _server.process.peak_mebibytes();
    for page in 1..40 {
        report(page).await;
    }
    report(39).await;
    assert!(2 * 40 * text < 8_000_000, "by their text, they would all fit");
    let held = ann.metric(HELD).await;
    assert!((4_000_000..=8_000_000).contains(&held), "{held}");
    assert_eq!(ann.metric(r#"doorkeep_cache_hits_total{tool="report"}"#).await, 1);
    #[cfg(target_os = "linux")]
    assert!(_server.process.peak_mebibytes() - before < 40);
}
