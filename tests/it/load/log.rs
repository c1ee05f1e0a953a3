//! A log or an audit file that nobody reads stalls no call.

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::{Folder, PATIENCE, Web, eventually};

const ENV: &[(&str, &str)] = &[("REQUIRE_AUTH", "false"), ("RATE_LIMIT_MAX_REQUESTS", "100000")];

const CHATTY: &str = "export class Chatty {
  static toolName = 'chatty';
  async execute() {
    for (let line = 0; line < 50; line++) console.log('x'.repeat(4000));
    return 1;
  }
}";

#[tokio::test]
async fn lines_that_the_log_cannot_take_are_dropped_and_counted() {
    let folder = Folder::new(&[("tools/chatty.tool.js", CHATTY)]);
    let mut child = folder.command(&["serve", "--http", "127.0.0.1:0"], ENV).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let web = loop {
        if let Some((_, url)) = log.next_line().await.unwrap().unwrap().split_once("listening on ")
        {
            break Web::new(url.to_owned());
        }
    };
    eventually("lines to be lost", async || {
        assert_eq!(web.post("/tools/chatty", &json!({})).await.status(), 200);
        (web.metric("doorkeep_log_lines_lost_total").await > 0).then_some(())
    })
    .await;
    assert_eq!(web.post("/tools/unknown", &json!({})).await.status(), 404);
    assert_eq!(web.get("/health").await.status(), 200);

    let id = rustix::process::Pid::from_raw(child.id().unwrap() as i32).unwrap();
    rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
    assert!(tokio::time::timeout(PATIENCE, child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn calls_go_on_while_the_audit_file_stalls_and_their_lines_follow() {
    let folder = Folder::new(&[("doorkeep.yaml", "audit: {}")]);
    let (server, file) = (folder.http(ENV).await, folder.path().join("audit.jsonl"));
    // Opening a pipe waits for its reader.
    std::fs::remove_file(&file).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&file).status().unwrap().success());
    let names: Vec<_> = (0..20).map(|number| format!("tool{number}")).collect();
    for name in &names {
        assert_eq!(server.post(&format!("/tools/{name}"), &json!({})).await.status(), 404);
    }

    let pipe = std::fs::File::options().read(true).write(true).open(&file).unwrap();
    let lines = std::io::BufRead::lines(std::io::BufReader::new(pipe));
    for (name, line) in names.iter().zip(lines) {
        assert!(line.unwrap().contains(&format!(r#""tool":"{name}""#)));
    }
}
