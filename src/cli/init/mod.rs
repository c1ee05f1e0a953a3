//! `doorkeep init`.

mod schemas;

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use serde_json::json;

use super::{failure::Failure, output};
use crate::config::Problem;

/// Every file of every example, by its path in the repository, as `build.rs` lists them.
const EXAMPLES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to make. It may exist already: no file in it is overwritten
    dir: PathBuf,
    /// The example to start from
    #[arg(
        long,
        short,
        value_enum,
        default_value = "demo",
        ignore_case = true,
        value_name = "NAME"
    )]
    template: Template,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// A little of everything, offline, for a made-up town
    Demo,
    /// A to-do list, two documents and a prompt
    Tasks,
    /// Tools in TypeScript and JavaScript, on HTTP
    Scripts,
    /// The profile of a signed-in user
    Profile,
    /// Zoning by address, from an ArcGIS service
    Zoning,
}

/// Contents by path within the folder.
type Files = BTreeMap<&'static str, Vec<u8>>;

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let mut files = args.template.files();
    let is_taken = |name: &str| args.dir.join(name).symlink_metadata().is_ok();
    // A template that is mixed with other settings would not run.
    let clashes: Vec<_> = (files.keys().copied().chain(["doorkeep.yml"]))
        .filter(|name| !matches!(*name, ".env.example" | "README.md" | "tsconfig.json"))
        .filter(|name| is_taken(name))
        .collect();
    if !clashes.is_empty() {
        return Err(Failure::usage(
            format!("{} already has {}.", args.dir.display(), clashes.join(", ")),
            "Nothing was written. Name a new folder.",
        ));
    }
    for (name, contents) in companions() {
        files.entry(name).or_insert(contents.into_bytes());
    }

    let mut summary = String::new();
    for (name, contents) in files {
        let file = args.dir.join(name);
        let written = create(&file, &contents).map_err(|error| {
            Problem::new(format!("Cannot write {}: {error}.", file.display()))
                .help("Name a folder that can be written.")
        })?;
        let verb = if written { "wrote" } else { "kept your" };
        summary.push_str(&format!("{verb} {}\n", file.display()));
    }
    output::print(&format!("{summary}\n{}", next_steps(args)))
}

impl Template {
    fn files(self) -> Files {
        let name = self.to_possible_value().map(|value| value.get_name().to_owned());
        let folder = format!("examples/{}/", name.unwrap_or_default());
        let own = EXAMPLES.iter().filter_map(|(path, contents)| {
            let name = path.strip_prefix(&folder)?;
            Some((name, [schemas::modeline(name).as_bytes(), contents].concat()))
        });
        own.collect()
    }

    /// These leave `auth` to the environment, and do not start until it is chosen.
    fn needs_variables(self) -> bool {
        matches!(self, Self::Profile | Self::Zoning)
    }
}

/// What every folder gets beside its template.
fn companions() -> Vec<(&'static str, String)> {
    vec![
        (".env.example", include_str!("env.example").to_owned()),
        (".gitignore", ".env\n.doorkeep/\naudit.jsonl\n".to_owned()),
        #[cfg(feature = "scripts")]
        ("doorkeep.d.ts", crate::tools::script::TYPES.to_owned()),
        ("tsconfig.json", include_str!("../../../examples/scripts/tsconfig.json").to_owned()),
        (schemas::SETTINGS, schemas::settings()),
        (schemas::TOOL, schemas::tool()),
    ]
}

/// Writes a new file. False if there is one already.
fn create(file: &Path, contents: &[u8]) -> io::Result<bool> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::create_new(file) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        created => created?.write_all(contents).map(|()| true),
    }
}

fn next_steps(args: &Args) -> String {
    let dir = args.dir.to_string_lossy();
    let dir = shell_words::quote(&dir);
    let mut commands = format!("  doorkeep list {dir}\n  doorkeep serve {dir}");
    if args.template.needs_variables() {
        let choose = "# and choose in it how callers sign in";
        commands = format!("  cp -n {dir}/.env.example {dir}/.env   {choose}\n{commands}");
    }

    // A desktop client has neither this working folder nor, often, this PATH.
    let folder = args.dir.canonicalize().unwrap_or_else(|_| args.dir.clone());
    let program = std::env::current_exe().unwrap_or_else(|_| "doorkeep".into());
    let name = folder.file_name().map_or("doorkeep".into(), |name| name.to_string_lossy());
    let snippet = json!({"mcpServers": {name: {
        "command": program.to_string_lossy(),
        "args": ["serve", folder.to_string_lossy(), "--stdio"],
    }}});
    format!(
        "Next:\n\n{commands}\n\nFor a desktop MCP client, add this to its settings:\n\n{snippet:#}"
    )
}
