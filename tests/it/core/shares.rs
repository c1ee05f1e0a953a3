//! Slots, sessions, streams and requests are counted for each signed-in caller, at one address.

use std::{sync::Mutex, time::Duration};

use doorkeep::model::Level;
use futures_util::future::join_all;

use super::*;
use crate::{
    harness::{Messages, eventually, legacy, modern, status_on, text},
    issuer::Issuer,
};

/// Ann's and Bob's clients of one server.
async fn two_callers(builder: Builder, yaml: &str) -> (Issuer, Web, Web) {
    let issuer = Issuer::start().await;
    let env = [issuer.env(), vec![("RATE_LIMIT_MAX_REQUESTS", "100000")]].concat();
    let (_, web) = serve(builder, yaml, &env).await;
    let [ann, bob] = ["ann", "bob"].map(|user| web.bearing(&issuer.token(user, "")));
    (issuer, ann, bob)
}

fn start(web: &Web, tool: &'static str, arguments: Value) -> tokio::task::JoinHandle<Value> {
    let web = web.clone();
    tokio::spawn(async move { web.call(tool, arguments).await })
}

async fn refusal(response: reqwest::Response) -> String {
    assert_eq!((response.status().as_u16(), &response.headers()["retry-after"]), (429, &1.into()));
    response.text().await.unwrap()
}

#[tokio::test]
async fn a_newcomer_gets_the_last_slot_of_a_tool_at_once() {
    let held = Held::default();
    let tool = held.tool(ToolSpec::new("hold", "").concurrency(4));
    let (_issuer, ann, bob) = two_callers(Server::builder().tool(tool), "").await;
    let mut calls: Vec<_> = (0..16).map(|_| start(&ann, "hold", json!({}))).collect();
    held.began.reaches(3).await;
    calls.push(start(&bob, "hold", json!({})));
    held.began.reaches(4).await;
    held.release.cancel();
    let runs = join_all(calls).await;
    assert_eq!(text(runs[16].as_ref().unwrap()), "4");
}

#[tokio::test]
async fn at_one_slot_a_newcomer_waits_for_one_call_of_each_other_caller() {
    let (order, go) =
        (Arc::new(Mutex::new(Vec::new())), tokio_util::sync::CancellationToken::new());
    let (noted, wait) = (order.clone(), go.clone());
    let tool = ToolSpec::new("turn", "").concurrency(1).run(move |call| {
        noted.lock().unwrap().push(call.caller().unwrap().id().to_owned());
        let wait = wait.clone();
        async move {
            wait.cancelled().await;
            Ok("done".into())
        }
    });
    let server = Server::builder().tool(tool).build().await.unwrap();
    let callers = ["ann", "ann", "ann", "ann", "bob", "cy"];
    let callers = callers.map(|id| Arc::new(doorkeep::model::Caller::user(id, ["any"])));
    // Each call is polled once, and so has joined the queue, before the slot is let go.
    let calls = join_all(callers.iter().map(|caller| server.call(caller, "turn", json!({}))));
    tokio::join!(biased; calls, async { go.cancel() });
    assert_eq!(*order.lock().unwrap(), ["ann", "bob", "cy", "ann", "ann", "ann"]);
}

#[tokio::test]
async fn a_tool_with_one_slot_can_call_itself() {
    let spec = ToolSpec::new("down", "").input(json!({"properties": {"n": {"type": "integer"}}}));
    let tool = spec.concurrency(1).run(async |call| {
        let Some(n) = call.arguments()["n"].as_u64().unwrap().checked_sub(1) else {
            return Ok("ground".into());
        };
        let down = || call.call_tool("down", json!({"n": n}));
        Ok(tokio::try_join!(down(), down())?.0)
    });
    assert_eq!(text(&open(tool).await.call("down", json!({"n": 3})).await), "ground");
}

#[tokio::test]
async fn nobody_waits_for_a_shared_result_behind_another_callers_queue() {
    let held = Held::default();
    let spec = ToolSpec::new("hold", "").input(json!({"properties": {"n": {"type": "integer"}}}));
    let tool = held.tool(spec.concurrency(2).shared().cache(Duration::from_secs(60)));
    let server = Server::builder().tool(tool).build().await.unwrap();
    let [ann, bob] = ["ann", "bob"].map(|id| Arc::new(doorkeep::model::Caller::user(id, ["any"])));
    let calls =
        [(&ann, 1), (&ann, 2), (&bob, 2)].map(|(who, n)| server.call(who, "hold", json!({"n": n})));
    let watch = async {
        held.began.reaches(2).await;
        held.release.cancel();
    };
    let (results, ()) = tokio::join!(join_all(calls), watch);
    assert_eq!(results[2].as_ref().unwrap().to_text(), "2");
}

#[tokio::test]
async fn a_deadline_fires_while_the_client_reads_nothing() {
    let held = Held::default();
    let shout = ToolSpec::new("shout", "").timeout(Duration::from_secs(2)).run(async |call| {
        (0..30).for_each(|_| call.log(Level::Error, "x".repeat(1 << 20)));
        call.call_tool("hold", json!({})).await
    });
    let hold = held.tool(ToolSpec::new("hold", "").timeout(Duration::from_secs(600)));
    let yaml = "http: {connections: {timeout: 10m}}";
    let (_issuer, ann, _) = two_callers(Server::builder().tool(shout).tool(hold), yaml).await;
    let session = ann.session(json!({})).await;
    let _unread = ann.unread(session.to_mcp(&legacy("tools/call", call("shout", json!({}))))).await;
    held.ended.reaches(1).await;
    assert_eq!(held.finished.get(), 0);
    assert!(ann.metric("doorkeep_held_bytes").await > 10 << 20, "the notices wait, and count");
}

#[tokio::test]
async fn a_caller_whose_sessions_are_busy_takes_nobody_elses() {
    let held = Held::default();
    let builder = Server::builder().tool(held.tool(ToolSpec::new("hold", ""))).tool(echo());
    let (_issuer, ann, bob) = two_callers(builder, "http: {sessions: {max: 8}}").await;
    let (bobs, hold) =
        (bob.session(json!({})).await, legacy("tools/call", call("hold", json!({}))));
    for count in 1..=6 {
        // The call goes on, and counts, after its client has hung up.
        let _hangs_up = ann.unread(ann.session(json!({})).await.to_mcp(&hold)).await;
        held.began.reaches(count).await;
    }
    for _ in 0..10 {
        let refusal = refusal(ann.session(json!({})).await.mcp(&hold).await).await;
        assert!(refusal.contains("your share of http.sessions.max"), "{refusal}");
    }
    for session in [bobs, bob.session(json!({})).await] {
        let reply = session.ask(legacy("tools/call", call("echo", json!({})))).await;
        assert_eq!(text(&reply["result"]), "{}");
    }
    assert_eq!(held.began.get(), 6);
}

#[tokio::test]
async fn a_stream_past_the_share_is_refused_until_one_closes() {
    let (_issuer, ann, bob) = two_callers(Server::builder(), "limits: {streams: 2}").await;
    let listen = modern("subscriptions/listen", json!({"notifications": {}}));
    let (first, _second) = (ann.mcp(&listen).await, ann.mcp(&listen).await);
    assert!(refusal(ann.mcp(&listen).await).await.contains("limits.streams"));
    let session = ann.session(json!({})).await.with("accept", "text/event-stream");
    assert!(refusal(session.get("/mcp").await).await.contains("limits.streams"));
    let heard = Messages::from(bob.mcp(&listen).await).next().await;
    assert_eq!(heard["method"], "notifications/subscriptions/acknowledged");

    drop(first);
    eventually("room", async || (ann.mcp(&listen).await.status() == 200).then_some(())).await;
}

#[tokio::test]
async fn a_caller_cannot_keep_every_connection_busy() {
    let held = Held::default();
    let builder = Server::builder().tool(held.tool(ToolSpec::new("hold", ""))).tool(echo());
    let (_issuer, ann, bob) = two_callers(builder, "http: {connections: {max: 8}}").await;
    let mut sockets = Vec::new();
    for count in 1..=20 {
        let mut socket = ann.unread(ann.request("POST", "/tools/hold")).await;
        match count {
            ..=6 => held.began.reaches(count).await,
            _ => assert_eq!(status_on(&mut socket).await, 429),
        }
        sockets.push(socket);
    }
    let refusal = refusal(ann.post("/tools/echo", &json!({})).await).await;
    assert!(refusal.contains("your share of http.connections.max"), "{refusal}");
    assert_eq!(bob.post("/tools/echo", &json!({})).await.status(), 200);
    assert_eq!((held.began.get(), held.ended.get()), (6, 0));
}

#[tokio::test]
async fn arguments_that_grow_as_they_are_tidied_count_too() {
    let item = json!({"type": "object", "properties": {"note": {"default": "x".repeat(10_000)}}});
    let spec = ToolSpec::new("take", "")
        .input(json!({"properties": {"items": {"type": "array", "items": item}}}));
    let builder = Server::builder().tool(spec.run(async |_| Ok("taken".into())));
    let (_issuer, ann, _) = two_callers(builder, "limits: {caller_memory_bytes: 4000000}").await;
    let list_as_text = json!(vec![[0]; 100_000]).to_string();
    for items in [json!(vec![json!({}); 1000]), json!(list_as_text)] {
        let refusal = refusal(ann.post("/tools/take", &json!({"items": items})).await).await;
        assert!(refusal.contains("limits.caller_memory_bytes"), "{refusal}");
    }
    assert_eq!(ann.post("/tools/take", &json!({"items": [{}]})).await.status(), 200);
}
