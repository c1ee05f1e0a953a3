//! Follows the manual as a reader would.
//!
//! A block whose first line is a comment that names a file is saved as that file. In a `console`
//! block each `$` line is run: it must exit 0, or as its `# exit N` says, and print the lines shown.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs,
    path::Path,
};

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::harness::{Env, Folder, Run, Served};

const USUAL_URL: &str = "http://127.0.0.1:5000";

fn page(name: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// The name and text of the README and of each page under `docs/`.
fn pages() -> Vec<(String, String)> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").read_dir().unwrap();
    let names = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let names = names.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]);
    names.map(|name| (name.clone(), page(name))).collect()
}

/// The language and text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Gives the number of commands that were run.
async fn follow(name: &str, env: Env<'_>) -> usize {
    let mut folder = Folder::new(&[]);
    let mut served: Option<Served> = None;
    let mut count = 0;
    for (language, block) in blocks(&page(name)) {
        if language != "console" {
            let (_, file) = block.lines().next().unwrap().split_once(' ').unwrap();
            folder.write(file, block);
            continue;
        }
        for step in format!("\n{block}").split("\n$ ").skip(1) {
            count += 1;
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let url = served.as_ref().map_or(USUAL_URL, |served| &served.url);
            let words = shell_words::split(&line.replace(USUAL_URL, url)).unwrap();
            let printed = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["cd", dir] => {
                    let inner = Folder::new(&[]);
                    fs::remove_dir(inner.path()).unwrap();
                    fs::rename(folder.path().join(dir), inner.path()).unwrap();
                    folder = inner;
                    continue;
                }
                ["doorkeep", "serve", "--http"] => {
                    let served = served.insert(folder.http(env).await);
                    served.process.log().replace(&served.url, USUAL_URL)
                }
                ["doorkeep", ref args @ ..] => {
                    let code = line.split_once("# exit ").map_or(0, |it| it.1.parse().unwrap());
                    let run = folder.run(args, env).await;
                    let Run { stdout, stderr, .. } = run.ends(code, &[]);
                    format!("{stderr}{stdout}").replace('\\', "/")
                }
                _ => panic!("{name} has a command that this test cannot run: {line}"),
            };
            let mut lines = printed.lines();
            for shown in shown.lines() {
                assert!(lines.any(|it| it == shown), "{line} printed no {shown:?} in:\n{printed}");
            }
        }
    }
    count
}

#[tokio::test]
async fn the_first_server_is_built_as_its_page_says() {
    let weather = MockServer::start().await;
    let reply =
        json!({"current": {"temperature_2m": 4}, "current_units": {"temperature_2m": "°C"}});
    Mock::given(matchers::path("/forecast"))
        .and(matchers::query_param("latitude", "52.52"))
        .respond_with(ResponseTemplate::new(200).set_body_json(reply))
        .mount(&weather)
        .await;
    assert!(follow("docs/first-server.md", &[("WEATHER_URL", &weather.uri())]).await > 5);
}

#[tokio::test]
async fn the_commands_print_what_their_page_shows() {
    assert!(follow("docs/command-line.md", &[]).await > 5);
}

#[tokio::test]
async fn the_settings_and_tool_files_on_every_page_fit_their_schemas() {
    let schemas = super::init::schemas().await;
    let mut checked = 0;
    for (name, text) in pages() {
        for (_, block) in blocks(&text).filter(|(language, _)| *language == "yaml") {
            let value: Value = serde_saphyr::from_str(block)
                .unwrap_or_else(|error| panic!("{name}: {error}\n{block}"));
            // Other YAML, such as a list of users, begins with no key of ours.
            let first = value.as_object().and_then(|keys| keys.keys().next());
            let knows =
                |schema: &&Value| first.is_some_and(|it| !schema["properties"][it].is_null());
            let verdicts = schemas.iter().filter(knows).map(|it| jsonschema::validate(it, &value));
            let verdicts: Vec<_> =
                verdicts.map(|it| it.map_err(|error| error.to_string())).collect();
            let fits = verdicts.is_empty() || verdicts.iter().any(Result::is_ok);
            assert!(fits || block.contains("descripton"), "{name}: {verdicts:?}\n{block}");
            checked += usize::from(!verdicts.is_empty());
        }
    }
    assert!(checked > 5);
}

#[tokio::test]
async fn every_command_and_option_on_every_page_exists() {
    let folder = Folder::new(&[]);
    let mut helps = HashMap::new();
    for (name, text) in pages() {
        for line in blocks(&text).flat_map(|(_, block)| block.lines()) {
            let line = line.trim_start_matches("$ ").replace("cargo run -- ", "doorkeep ");
            let Some(line) = line.strip_prefix("doorkeep ") else { continue };
            let words: Vec<_> =
                line.split([' ', '=']).take_while(|it| !["|", "#"].contains(it)).collect();
            let command = &words[..if words[0] == "import" { 2 } else { 1 }];
            if let Entry::Vacant(entry) = helps.entry(command.join(" ")) {
                let help = folder.run(&[command, &["--help"]].concat(), &[]).await;
                entry.insert(help.ends(0, &[]).stdout.clone());
            }
            for option in words.iter().filter(|word| word.starts_with("--")) {
                assert!(helps[&command.join(" ")].contains(option), "{name}: {option} in {line}");
            }
        }
    }
    assert!(helps.len() > 5);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (name, text) in pages() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name).with_file_name("");
        let prose: String = text.split('`').step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(link.contains("://") || folder.join(link).exists(), "{name} links to {link}");
        }
    }
}

#[tokio::test]
async fn the_tools_and_prompts_on_the_other_pages_load_and_pass_their_tests() {
    let settings = "sources:\n  shop: {sqlite: \":memory:\", init: shop.sql}\n  \
                    warehouse: {sqlite: \":memory:\", init: shop.sql}\n  \
                    db: {sqlite: \":memory:\", init: shop.sql}\n  \
                    weather: {http: \"http://127.0.0.1:1\"}";
    let tables = "create table orders (id, owner, item, status, total, placed);
        create table payment (id, refunded); create table credit (payment);
        create table Album (Title); create table Invoice (InvoiceId, CustomerId, Total);
        create table Customer (CustomerId, LastName, Address, Email, Phone, SupportRepId)";
    let mut saved = 0;
    for (name, text) in pages().into_iter().filter(|(_, text)| !text.contains("```console")) {
        let folder = Folder::new(&[("doorkeep.yaml", settings), ("shop.sql", tables)]);
        for (index, (language, block)) in blocks(&text).enumerate() {
            let file = match block.lines().next().and_then(|line| line.split_once(' ')) {
                Some(("#" | "//", file)) if file.starts_with("tools/") => file.to_owned(),
                _ if language == "markdown" => format!("prompts/block{index}.md"),
                _ => continue,
            };
            folder.write(file, block);
            saved += 1;
        }
        for command in [&["check", "--strict"][..], &["test"]] {
            let run = folder.run(command, &[]).await;
            assert_eq!(run.code, 0, "{name}: {}{}", run.stdout, run.stderr);
        }
    }
    assert!(saved > 5);
}

#[tokio::test]
async fn the_first_command_of_the_readme_serves_the_page_that_it_names() {
    let readme = page("README.md");
    assert!(readme.contains("cargo run -- serve examples/demo --http"));
    assert!(readme.contains(&format!("{USUAL_URL}/docs")));
    let demo = Folder::example("demo");
    let served = demo.http(&[]).await;
    assert_eq!(served.get("/docs").await.status(), 200);
    let run = demo.run(&["list", &format!("{}/mcp", served.url)], &[]).await;
    run.ends(0, &["TOOL", "RESOURCE", "PROMPT"]);
}
