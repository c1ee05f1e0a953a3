//! Gathers a folder's tests: from each tool's own file, and from `tests.yaml` for those with none.

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::{
    config::{Document, Problem, Problems, tool_file::ToolTest},
    model::{Caller, did_you_mean},
    server::Server,
};

/// The tests that one file has for one tool.
pub(in crate::cli) struct Suite {
    pub(super) tool: String,
    pub(super) file: PathBuf,
    pub(super) tests: Vec<ToolTest>,
}

pub(in crate::cli) fn suites(server: &Server) -> Result<Vec<Suite>, Problems> {
    let own = server.tests().into_iter().map(|(tool, file, tests)| Suite { tool, file, tests });
    let mut suites: Vec<_> = own.collect();
    for file in ["tests.yaml", "tests.yml"].map(|name| server.config().resolve(name)) {
        if file.is_file() {
            suites.extend(read(file, server)?);
        }
    }
    suites.retain(|suite| !suite.tests.is_empty());
    Ok(suites)
}

fn read(file: PathBuf, server: &Server) -> Result<Vec<Suite>, Problems> {
    let mut document = Document::read(&file)?;
    let config = server.config();
    let mut variables = config.variables.clone();
    variables.read_files(&document.references(), config.folder.as_deref());
    document.expand(&variables, &[]).or(())?;
    let by_tool: IndexMap<String, Vec<ToolTest>> = document.decode()?;

    let (catalog, owner, mut problems) = (server.catalog(), Caller::local(), Problems::default());
    for tool in by_tool.keys().filter(|tool| catalog.tool(tool).is_none()) {
        let hint = did_you_mean(tool, catalog.tools(&owner).map(|entry| &*entry.name));
        let problem = Problem::new(format!("There is no tool {tool:?} to test.{hint}"));
        problems.push(document.locate(&[tool], problem.help("Rename or remove its tests.")));
    }
    let suite = |(tool, tests)| Suite { tool, file: file.clone(), tests };
    problems.or(by_tool.into_iter().map(suite).collect())
}
