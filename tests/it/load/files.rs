//! Deploys that move links, and a shortage of descriptors.
#![cfg(unix)]

use std::{fs, os::unix::fs::symlink, path::Path, time::SystemTime};

use doorkeep::{Server, model::Caller};
use serde_json::{Value, json};

use crate::harness::*;

const SETTINGS: &str = "auth: {required: false}\nlimits: {rate: {requests: 1000000}}\nsources: {db: {sqlite: ':memory:'}}";

fn saying(word: &str) -> String {
    format!("description: A word.\nsource: db\nsql: select '{word}' as word")
}

/// A whole folder, whose tool says what its `.env` and its own file have.
fn release(folder: &Folder, name: &str, version: u32) {
    folder.write(format!("{name}/doorkeep.yaml"), SETTINGS);
    folder.write(format!("{name}/.env"), format!("V={version}"));
    folder.write(format!("{name}/tools/v.tool.yaml"), saying(&format!("{version} ${{V}}")));
}

fn point(link: &Path, target: &str) {
    let draft = link.with_file_name("..draft");
    symlink(target, &draft).unwrap();
    fs::rename(draft, link).unwrap();
}

async fn serve(folder: &Path) -> Server {
    Server::builder().folder(folder).variables([]).build().await.unwrap()
}

/// Waits for the tool to say `word`. It must answer all the while.
async fn comes_to_say(server: &Server, word: &str) {
    let says = async || {
        let output = server.call(&Caller::local().into(), "v", Value::Null).await.unwrap();
        output.to_text().contains(&json!({"word": word}).to_string()).then_some(())
    };
    eventually(word, says).await;
}

#[tokio::test]
async fn a_config_map_is_followed_through_each_swap() {
    let folder = Folder::new(&[]);
    let top = folder.path();
    release(&folder, "..1", 1);
    point(&top.join("..data"), "..1");
    for name in ["doorkeep.yaml", ".env", "tools"] {
        point(&top.join(name), &format!("..data/{name}"));
    }
    let server = serve(top).await;
    for version in 2..=3 {
        release(&folder, &format!("..{version}"), version);
        point(&top.join("..data"), &format!("..{version}"));
        fs::remove_dir_all(top.join(format!("..{}", version - 1))).unwrap();
        comes_to_say(&server, &format!("{version} {version}")).await;
    }
}

#[tokio::test]
async fn a_link_to_the_current_release_is_followed_and_so_are_edits_behind_it() {
    let folder = Folder::new(&[]);
    let current = folder.path().join("current");
    release(&folder, "r1", 1);
    release(&folder, "r2", 2);
    point(&current, "r1");
    let server = serve(&current).await;
    comes_to_say(&server, "1 1").await;
    point(&current, "r2");
    comes_to_say(&server, "2 2").await;
    folder.write("r2/tools/v.tool.yaml", saying("edited"));
    comes_to_say(&server, "edited").await;
}

#[tokio::test]
async fn a_change_that_keeps_length_and_time_is_seen() {
    let folder = Folder::new(&[("doorkeep.yaml", SETTINGS)]);
    let write = |name, word| {
        let path = folder.write(name, saying(word));
        let file = fs::File::options().write(true).open(&path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        path
    };
    let file = write("tools/v.tool.yaml", "one");
    let server = serve(folder.path()).await;
    fs::rename(write("tools/.new", "two"), file).unwrap();
    comes_to_say(&server, "two").await;
    write("tools/v.tool.yaml", "six");
    comes_to_say(&server, "six").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn what_cannot_be_read_for_want_of_descriptors_is_kept_and_read_later() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let tool = "tools/deep/v.tool.yaml";
    let folder = Folder::new(&[("doorkeep.yaml", SETTINGS), (tool, &saying("old"))]);
    folder.write("prompts/p.md", "Hello");
    let mut pipe = folder.stdio(&[]);
    assert!(text(&pipe.call("v", json!({})).await).contains("old"));

    let pid = Pid::from_raw(pipe.process.child.id().unwrap().cast_signed());
    let none = Rlimit { current: Some(3), ..getrlimit(Resource::Nofile) };
    let plenty = prlimit(pid, Resource::Nofile, none).unwrap();
    folder.write(tool, saying("new"));
    folder.write("doorkeep.yaml", format!("{SETTINGS}\ntasks: {{source: db}}"));
    pipe.process.logged("the settings were not reloaded").await;
    pipe.process.logged("a file was not reloaded").await;
    assert!(text(&pipe.call("v", json!({})).await).contains("old"));
    let prompts = pipe.ask(modern("prompts/list", json!({}))).await;
    assert_eq!(prompts["result"]["prompts"][0]["name"], "p");

    prlimit(pid, Resource::Nofile, plenty).unwrap();
    let is_new = async || text(&pipe.call("v", json!({})).await).contains("new").then_some(());
    eventually("the new tool", is_new).await;
    pipe.process.logged("reloaded the settings").await;
    assert_ne!(pipe.call("list_tasks", json!({})).await["isError"], true);
}
