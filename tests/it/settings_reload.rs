//! Settings that change while the server runs.

use std::sync::atomic::{AtomicBool, Ordering};

use doorkeep::{Server, model::Caller};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

use crate::harness::*;

const UNLIMITED: &str = "limits: {rate: {requests: 1000000}}\n";
const MEMORY: &str = "sources:\n  db: {sqlite: ':memory:', init: init.sql}\n";
const INIT: (&str, &str) = ("init.sql", "create table note (id integer primary key);");
const ADD: (&str, &str) = (
    "tools/add.tool.yaml",
    "description: Adds.\nsource: db\nwrites: true\nsql: insert into note default values returning id",
);
const DICE: (&str, &str) = (
    "tools/dice.tool.yaml",
    "description: Dice.\nsource: db\ncache: 1h\nsql: select random() as n",
);

/// A server that reloads only when it is told to.
async fn unwatched(folder: &Folder) -> Server {
    Server::builder().folder(folder.path()).variables([]).watch(false).build().await.unwrap()
}

async fn call(server: &Server, tool: &str) -> String {
    match server.call(&Caller::local().into(), tool, Value::Null).await {
        Ok(output) => output.to_text(),
        Err(error) => error.to_string(),
    }
}

async fn refusal(server: &Server) -> String {
    server.reload().await.unwrap_err().to_string()
}

async fn status(web: &Web, token: &str) -> u16 {
    web.bearing(token).get("/tools").await.status().as_u16()
}

/// An API that answers with the length of its key, and with the key.
async fn echoing_api() -> MockServer {
    let api = MockServer::start().await;
    let echo = |request: &Request| {
        let key = request.headers["x-plain"].to_str().unwrap();
        ResponseTemplate::new(200).set_body_json(json!({"length": key.len(), "echo": key}))
    };
    Mock::given(matchers::any()).respond_with(echo).mount(&api).await;
    api
}

#[tokio::test]
async fn a_token_is_rotated_and_a_source_added_under_load_with_no_failed_call() {
    let api = echoing_api().await;
    let settings = format!(
        "auth: {{required: false}}\n{UNLIMITED}{MEMORY}  api:\n    http: {}\n    \
         headers: {{X-Plain: '${{file:key}}'}}\n",
        api.uri()
    );
    let get = ("tools/get.tool.yaml", "description: Gets.\nsource: api\nhttp: {path: /}");
    let folder =
        Folder::new(&[("doorkeep.yaml", &settings), ("key", "first-key\n"), INIT, ADD, get]);
    let (web, is_done) = (folder.http(&[]).await, AtomicBool::new(false));
    let load = async |tool| {
        for count in 1..=20_000 {
            let result = web.call(tool, json!({})).await;
            assert_ne!(result["isError"], true, "{result}");
            if is_done.load(Ordering::Relaxed) {
                return count;
            }
        }
        panic!("the changes never took effect");
    };
    let changes = async {
        folder.write("key", "\u{feff}the-second-key\r\n");
        let rotated = json!({"length": 14, "echo": "[secret]"});
        let is_rotated = async || {
            (web.call("get", json!({})).await["structuredContent"] == rotated).then_some(())
        };
        eventually("the new key", is_rotated).await;
        folder.write("tools/new.tool.yaml", "description: New.\nsource: more\nsql: select 1");
        folder.write("doorkeep.yaml", format!("{settings}  more: {{sqlite: ':memory:'}}"));
        let is_served = async || web.post("/tools/new", &json!({})).await.error_for_status().ok();
        eventually("the new source", is_served).await;
        is_done.store(true, Ordering::Relaxed);
    };
    let (added, ..) = tokio::join!(load("add"), load("get"), load("get"), changes);
    let last = web.call("add", json!({})).await;
    assert_eq!(last["structuredContent"]["rows"][0]["id"], added + 1);
}

#[tokio::test]
async fn the_shared_token_follows_dotenv_and_a_broken_file_changes_nothing() {
    let folder = Folder::new(&[("doorkeep.yaml", UNLIMITED), (".env", "MCP_BEARER_TOKEN=one")]);
    let web = folder.http(&[]).await;
    folder.write(".env", "MCP_BEARER_TOKEN=two");
    eventually("the new token", async || (status(&web, "two").await == 200).then_some(())).await;
    assert_eq!(status(&web, "one").await, 401);

    for (file, text, cause) in [
        ("doorkeep.yaml", "auth: [", "not valid YAML"),
        ("doorkeep.yaml", "", "doorkeep.yaml is now empty"),
        ("doorkeep.yaml", "auth: {static: {user: ann}}", "lets anyone in"),
        (".env", "", "This file is now empty"),
    ] {
        folder.write(file, text);
        web.process.logged(cause).await;
        assert_eq!([status(&web, "two").await, status(&web, "any").await], [200, 401], "{cause}");
    }
    folder.write("prompts/hello.md", "Hello");
    let listed = async || {
        let list = web.bearing("two").ask(modern("prompts/list", json!({}))).await;
        list["result"]["prompts"].get(0).cloned()
    };
    eventually("files to reload under the old settings", listed).await;
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_reloads_a_server_that_does_not_watch() {
    use rustix::process::{Pid, Signal, kill_process};
    use tokio::io::{AsyncBufReadExt, BufReader};

    let settings = format!("{UNLIMITED}auth: {{bearer: {{token: '${{file:token}}'}}}}");
    let folder = Folder::new(&[("doorkeep.yaml", &settings), ("token", "one\n")]);
    let mut command = folder.command(&["serve", "--no-watch", "--http", "127.0.0.1:0"], &[]);
    let mut child = command.spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let announcement = log.next_line().await.unwrap().unwrap();
    let web = Web::new(announcement.split_once("listening on ").unwrap().1.to_owned());

    folder.write("token", "two\n");
    assert_eq!(status(&web, "one").await, 200);
    kill_process(Pid::from_raw(child.id().unwrap().cast_signed()).unwrap(), Signal::HUP).unwrap();
    eventually("the new token", async || (status(&web, "two").await == 200).then_some(())).await;
    assert_eq!(status(&web, "one").await, 401);
}

#[tokio::test]
async fn a_key_that_needs_a_restart_says_so_and_the_rest_takes_effect() {
    let settings = |more| format!("auth: {{required: false}}\n{UNLIMITED}{more}");
    let folder = Folder::new(&[("doorkeep.yaml", &settings(""))]);
    let web = folder.http(&[]).await;
    let session = web.session(json!({})).await;
    folder.write("doorkeep.yaml", settings("http: {listen: '127.0.0.1:1'}\ntasks: {}"));
    web.process.logged("http.listen has changed, and keeps its old value until a restart").await;
    let list = session.ask(legacy("tools/list", json!({}))).await;
    assert_eq!(list["result"]["tools"][0]["name"], "create_task");
}

#[tokio::test]
async fn clients_are_told_only_of_real_changes() {
    let folder = Folder::new(&[("doorkeep.yaml", MEMORY), INIT, DICE, ("resources/a.txt", "A")]);
    let mut pipe = folder.stdio(&[]);
    pipe.ask(initialize(json!({}))).await;
    folder.write(DICE.0, DICE.1);
    folder.write("resources/a.txt", "A");
    folder.write("doorkeep.yaml", format!("{MEMORY}  more: {{sqlite: ':memory:'}}"));
    pipe.process.logged("reloaded the settings").await;
    folder.write("prompts/hello.md", "Hello");
    assert_eq!(pipe.receive().await["method"], "notifications/prompts/list_changed");
}

#[tokio::test]
async fn what_did_not_change_is_kept() {
    let folder = Folder::new(&[("doorkeep.yaml", MEMORY), INIT, ADD, DICE]);
    let server = unwatched(&folder).await;
    assert!(call(&server, "add").await.contains(r#""id":1"#));
    let roll = call(&server, "dice").await;

    folder.write("doorkeep.yaml", format!("{UNLIMITED}{MEMORY}  more: {{sqlite: ':memory:'}}"));
    folder.write(DICE.0, DICE.1);
    server.reload().await.unwrap();
    assert_eq!(call(&server, "dice").await, roll);
    assert!(call(&server, "add").await.contains(r#""id":2"#));
}

#[tokio::test]
async fn a_tool_follows_the_variables_files_and_limits_that_it_uses() {
    let sql = "select '${WORD}' as w union all select '${file:word:-none}'";
    let tool = format!("description: Words.\nsource: db\ncache: 1h\nsql: {sql}");
    let folder = Folder::new(&[
        ("doorkeep.yaml", MEMORY),
        INIT,
        (".env", "WORD=a"),
        ("tools/w.tool.yaml", &tool),
    ]);
    let server = unwatched(&folder).await;
    assert!(call(&server, "w").await.contains(r#"[{"w":"a"},{"w":"none"}]"#));
    for (file, text, rows) in [
        (".env", "WORD=b", r#"[{"w":"b"},{"w":"none"}]"#),
        ("word", "c\n", r#"[{"w":"b"},{"w":"c"}]"#),
        ("doorkeep.yaml", &format!("{MEMORY}limits: {{rows: 1}}"), r#"[{"w":"b"}]"#),
    ] {
        folder.write(file, text);
        server.reload().await.unwrap();
        assert!(call(&server, "w").await.contains(rows), "{file}");
    }
}

#[tokio::test]
async fn settings_that_break_a_sound_tool_are_refused_whole() {
    let folder = Folder::new(&[("doorkeep.yaml", MEMORY), INIT, ADD]);
    let server = unwatched(&folder).await;
    for (settings, cause) in [
        ("{}".to_owned(), "There is no source \"db\""),
        (format!("{MEMORY}tasks: {{source: nowhere}}"), "There is no source \"nowhere\""),
        (format!("{MEMORY}auth: {{bearer: {{token: '${{file:gone}}'}}}}"), "gone does not exist"),
    ] {
        folder.write("doorkeep.yaml", settings);
        let refusal = refusal(&server).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(call(&server, "add").await.contains(r#""id":1"#));

    std::fs::remove_file(folder.path().join(ADD.0)).unwrap();
    folder.write("doorkeep.yaml", "{}");
    server.reload().await.unwrap();
    assert!(call(&server, "add").await.contains("Unknown tool"));
}

#[tokio::test]
async fn a_last_good_tool_is_withdrawn_with_its_source() {
    let folder = Folder::new(&[("doorkeep.yaml", MEMORY), INIT, DICE]);
    let server = unwatched(&folder).await;
    folder.write(DICE.0, "sql: [");
    assert!(refusal(&server).await.contains("dice.tool.yaml"));
    assert!(call(&server, "dice").await.contains("rows"));
    folder.write("doorkeep.yaml", "sources: {db: {sqlite: ':memory:'}}");
    assert!(refusal(&server).await.contains("dice.tool.yaml"));
    assert!(call(&server, "dice").await.contains("Unknown tool"));
}

#[tokio::test]
async fn no_reload_gives_the_caller_on_stdio_every_scope() {
    let settings = format!("{MEMORY}auth: {{static: {{user: ann}}}}");
    let guarded = format!("scopes: [dice]\n{}", DICE.1);
    let folder = Folder::new(&[("doorkeep.yaml", &settings), INIT, (DICE.0, &guarded)]);
    let mut pipe = folder.stdio(&[]);
    pipe.ask(initialize(json!({}))).await;
    folder.write("doorkeep.yaml", MEMORY);
    pipe.process.logged("would hold every scope").await;
    assert_eq!(pipe.ask(legacy("tools/list", json!({}))).await["result"]["tools"], json!([]));
}

#[tokio::test]
async fn a_call_in_flight_ends_under_the_settings_that_it_began_with() {
    let folder = Folder::new(&[("doorkeep.yaml", "{}")]);
    let server = unwatched(&folder).await;
    let barrier = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    let inside = barrier.clone();
    let tool = doorkeep::model::ToolSpec::new("long", "Long.").run(move |_| {
        let barrier = inside.clone();
        async move {
            barrier.wait().await;
            barrier.wait().await;
            Ok("x".repeat(2000).into())
        }
    });
    server.add_tool(tool).unwrap();
    let meanwhile = async || {
        barrier.wait().await;
        folder.write("doorkeep.yaml", "limits: {result_bytes: 1000}");
        server.reload().await.unwrap();
        barrier.wait().await;
    };
    assert_eq!(tokio::join!(call(&server, "long"), meanwhile()).0, "x".repeat(2000));
    let later = tokio::join!(call(&server, "long"), meanwhile()).0;
    assert!(later.contains("1000"), "{later}");
}
