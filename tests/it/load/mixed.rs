//! One greedy caller uses every door and every kind of tool, beside twenty quiet ones.

use std::time::Duration;

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use crate::{
    harness::{Folder, Web, initialize, legacy, modern},
    issuer::Issuer,
};

const SEED: u64 = 7;
const GREEDY_REQUESTS: usize = 240;
const QUIET_CALLERS: u64 = 20;

const COUNT: &str = "with recursive c(n) as (select 1 union all select n + 1 from c where n < :n)";

const SCRIPT: &str = "export class Work {
  static toolName = 'work';
  async execute({n}, ctx) {
    for (let step = 0; step < Math.min(n, 50); step++) ctx.progress(step, n, 'x'.repeat(2000));
    while (n > 1000) await new Promise((resume) => setTimeout(resume, 50));
    return ctx.call('count', {n});
  }
}";

const TREE: &str = "const list = {type: 'array', items: {$ref: '#/$defs/t'}};
export default {
  name: 'tree',
  inputSchema: {
    type: 'object',
    properties: {tree: {$ref: '#/$defs/t'}},
    $defs: {t: {anyOf: [{...list, maxItems: 0}, list, {...list, minItems: 1}]}},
  },
  handler: ({tree}) => ({n: JSON.stringify(tree).length}),
}";

fn folder(upstream: &str) -> Folder {
    let sql = |sql: &str, more: &str| {
        format!("description: x\nsource: db\ninput: {{n: integer}}\nsql: {sql}\n{more}")
    };
    let lots = json!({"type": "FeatureCollection", "features": (0..2000).map(|n| {
        json!({"type": "Feature", "properties": {"n": n}, "geometry": {"type": "Point", "coordinates": [0, 0]}})
    }).collect::<Vec<_>>()});
    let settings = format!(
        "sources: {{db: {{sqlite: shop.db, init: shop.sql}}, api: {{http: '{upstream}'}}}}\n\
         limits: {{timeout: 5m, rate: {{requests: 100000}}}}\n\
         http: {{connections: {{timeout: 5m}}, sessions: {{max: 40}}}}\n\
         gis: {{layers: {{lots: {{file: lots.geojson, profiles: {{default: [n]}}}}}}}}\n\
         audit: {{arguments: true}}\ntasks: {{}}"
    );
    Folder::new(&[
        ("doorkeep.yaml", &settings),
        ("shop.sql", "create table note (n integer)"),
        ("lots.geojson", &lots.to_string()),
        (
            "tools/count.tool.yaml",
            &sql(&format!("{COUNT} select count(*) as n from c"), "concurrency: 3"),
        ),
        (
            "tools/rows.tool.yaml",
            &sql(&format!("{COUNT} select printf('%.*c', :n, 'x') as x from c"), "cache: true"),
        ),
        ("tools/note.tool.yaml", &sql("insert into note values (:n)", "writes: true")),
        ("tools/sure.tool.yaml", &sql("select :n as n", "confirm: true")),
        (
            "tools/fetch.tool.yaml",
            "description: x\nsource: api\ninput: {n: integer}\nhttp: {path: '/{n}'}",
        ),
        ("tools/tree.tool.js", TREE),
        ("tools/work.tool.js", SCRIPT),
        ("prompts/greet.md", "Hello."),
        ("resources/small.txt", "small"),
        ("resources/big.txt", &"x".repeat(12 << 20)),
    ])
}

/// A call of a tool through any of the four doors.
async fn through_a_door(
    web: &Web,
    random: &mut StdRng,
    name: &str,
    arguments: Value,
) -> reqwest::RequestBuilder {
    let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": 1}});
    match random.random_range(0..4) {
        0 => web.request("POST", &format!("/tools/{name}")).json(&arguments),
        1 => web.request("POST", "/rpc").json(&legacy(name, arguments)),
        2 => web.to_mcp(&modern("tools/call", params)),
        _ => {
            let opened = web.mcp(&initialize(json!({"elicitation": {}}))).await;
            let id = opened.headers().get("mcp-session-id").map_or("", |id| id.to_str().unwrap());
            web.with("mcp-session-id", id).to_mcp(&legacy("tools/call", params))
        }
    }
}

/// Gives the sockets, on which nothing is ever read.
async fn be_greedy(web: &Web) -> Vec<tokio::net::TcpStream> {
    let (mut random, mut sockets) = (StdRng::seed_from_u64(SEED), Vec::new());
    let junk = json!(vec![[[[0]]]; 30_000]);
    let calls = [
        ("count", json!({"n": 1_000_000_000_000_u64})),
        ("rows", json!({"n": 480})),
        ("rows", json!({"n": 50_000_000})),
        ("note", json!({"n": 1})),
        ("sure", json!({"n": 1})),
        ("fetch", json!({"n": 2})),
        ("fetch", json!({"n": 3})),
        ("fetch", json!({"n": 2, "junk": junk})),
        ("tree", json!({"tree": (0..60).fold(json!(1), |inner, _| json!([inner]))})),
        ("work", json!({"n": 5000})),
        ("create_task", json!({"title": "more"})),
        ("query_features", json!({"layer": "lots", "where": vec!["n > 1"; 50].join(" or ")})),
    ];
    for _ in 0..GREEDY_REQUESTS {
        let request = match random.random_range(0..16) {
            0 => web.to_mcp(&modern("resources/read", json!({"uri": "resource://big"}))),
            1 => web.to_mcp(&modern(
                "subscriptions/listen",
                json!({"notifications": {}, "junk": junk}),
            )),
            2 => web.request(
                "GET",
                ["/openapi.json", "/metrics", "/prompts/greet"].choose(&mut random).unwrap(),
            ),
            _ => {
                let (name, arguments) = calls.choose(&mut random).unwrap().clone();
                through_a_door(web, &mut random, name, arguments).await
            }
        };
        sockets.push(web.unread(request).await);
    }
    sockets
}

async fn be_quiet(web: &Web, random: &mut StdRng) {
    let calls = [
        ("count", json!({"n": 5}), r#""n":5"#),
        ("rows", json!({"n": 3}), r#""x":"xxx""#),
        ("note", json!({"n": 1}), r#""changed":1"#),
        ("fetch", json!({"n": 1}), "quick"),
        ("tree", json!({"tree": [[]]}), r#""n":4"#),
        ("work", json!({"n": 2}), r#""n":2"#),
        ("create_task", json!({"title": "milk"}), "milk"),
        (
            "query_features",
            json!({"layer": "lots", "where": "n < 7", "count_only": true}),
            r#""count":7"#,
        ),
    ];
    let (name, arguments, expected) = calls.choose(random).unwrap().clone();
    let requests = [
        (through_a_door(web, random, name, arguments).await, expected),
        (web.request("GET", "/resources/read?uri=resource://small"), r#""text":"small""#),
        (web.to_mcp(&modern("prompts/get", json!({"name": "greet"}))), "Hello."),
    ];
    for (request, expected) in requests {
        let response = request.send().await.unwrap();
        let (status, reply) = (response.status(), response.text().await.unwrap());
        assert!(status == 200 && reply.contains(expected), "{name}: {status} {reply}");
    }
}

#[tokio::test]
async fn the_quiet_callers_see_no_failure() {
    let (issuer, upstream) = (Issuer::start().await, MockServer::start().await);
    let reply = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    let slow = reply(json!({})).set_delay(Duration::from_secs(600));
    for (at, reply) in
        [("/1", reply(json!("quick"))), ("/2", slow), ("/3", reply(json!(vec![[0]; 200_000])))]
    {
        Mock::given(path(at)).respond_with(reply).mount(&upstream).await;
    }
    let folder = folder(&upstream.uri());
    let server = folder.http(&issuer.env()).await;
    let web_of = |user: &str| server.bearing(&issuer.token(user, ""));

    let (greedy, all_sent) = (web_of("greedy"), tokio_util::sync::CancellationToken::new());
    let quiet = (0..QUIET_CALLERS).map(async |number| {
        let (web, mut random) =
            (web_of(&format!("quiet{number}")), StdRng::seed_from_u64(SEED + 1 + number));
        for round in 0..8 {
            // Half of the rounds come while the load builds up, and half once it is all there.
            if round == 4 {
                all_sent.cancelled().await;
            }
            be_quiet(&web, &mut random).await;
        }
    });
    let (_sockets, _) = tokio::join!(
        async {
            let _when_done = all_sent.drop_guard_ref();
            be_greedy(&greedy).await
        },
        join_all(quiet)
    );

    let audit = std::fs::read_to_string(folder.path().join("audit.jsonl")).unwrap();
    let was_refused = |line: &str| line.contains("greedy") && line.contains("rate_limited");
    assert!(audit.lines().any(was_refused), "the greedy caller never reached their share");
    #[cfg(target_os = "linux")]
    assert!(server.process.peak_mebibytes() < 1024);
}
