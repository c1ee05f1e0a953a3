//! `tools/**/*.tool.yaml`.

use std::{path::Path, sync::Arc};

use crate::{
    catalog::{Item, ToolEntry},
    config::{Document, Problem, Problems, tool_file::ToolFile},
    model::ToolSpec,
    providers::{inputs::Inputs, provider::Bundle},
    tools::{Loaded, Setup, http, input, sql},
};

pub(super) async fn read(
    path: &Path,
    setup: &Setup,
    inputs: &mut Inputs,
) -> Result<Loaded, Problems> {
    let mut document = Document::read(path)?;
    let setup = &with_files_of(&document, setup, inputs);
    // A request is a template of its own, which puts variables in as it is read.
    let mut problems = document.expand(&setup.config.variables, &["http"]);
    let is_expanded = !problems.has_errors();
    let faulty = match document.salvage::<ToolFile>() {
        Ok(file) => match spec(path, &file, &document, &mut problems) {
            Some(spec) if file.sql.is_some() => {
                return sql::load(spec, file, &document, setup).await;
            }
            Some(spec) => return http::load(spec, file, &document, setup),
            None => Some(file),
        },
        Err((rest, mistakes)) => {
            problems.extend(mistakes);
            rest
        }
    };
    // So that one run reports a wrong column beside a wrong key.
    if let Some(file) = faulty.filter(|_| is_expanded)
        && let Some(problem) = sql::objection(&file, &document, setup).await
    {
        problems.push(problem);
    }
    Err(problems)
}

/// `setup`, with the text of each `${file:PATH}` in `document` among its variables.
fn with_files_of(document: &Document, setup: &Setup, inputs: &mut Inputs) -> Setup {
    let (references, mut setup) = (document.references(), setup.clone());
    if !references.is_empty() {
        let config = Arc::make_mut(&mut setup.config);
        let stamps = config.variables.read_files(&references, config.folder.as_deref());
        stamps.into_iter().for_each(|stamp| inputs.stamped(stamp));
        inputs.variables(config, references);
    }
    setup
}

/// The settings and inputs that every kind of tool file has, unless there are `problems`.
fn spec(
    path: &Path,
    file: &ToolFile,
    document: &Document,
    problems: &mut Problems,
) -> Option<ToolSpec> {
    let stem = Path::new(path.file_stem().unwrap_or_default()).file_stem().unwrap_or_default();
    let spec = problems.keep(file.spec(&stem.to_string_lossy(), document));
    let schema = problems.keep(input::schema(&file.input, document));
    let mut refuse = |key: &str, message: &str, help: &str| {
        problems.push(document.locate(&[key], Problem::new(message).help(help)));
    };
    if file.sql.is_some() == file.http.is_some() {
        refuse("sql", "A tool does one thing.", "Give it either `sql` or `http`.");
    }
    if file.sql.is_some() && !file.select.is_empty() {
        refuse("select", "`select` belongs to an HTTP tool.", "Name the columns in the SQL.");
    }
    if file.source.is_none() {
        refuse("source", "This tool has no source.", "Add `source: NAME`, from doorkeep.yaml.");
    }
    Some(spec?.input(schema?)).filter(|_| !problems.has_errors())
}

/// Readies a tool of any kind for the catalog.
pub(super) fn add(
    path: &Path,
    loaded: Loaded,
    setup: &Setup,
    bundle: &mut Bundle,
) -> Result<(), Problem> {
    let Loaded { tool, tests, mut warnings, .. } = loaded;
    // The first line stands for the whole file.
    let locate = |problem: Problem| match crate::config::read_text(path) {
        Ok(text) => problem.at_line(path, &text, 1),
        Err(_) => problem.in_file(path),
    };
    let entry = ToolEntry::new(tool).map_err(|error| locate(Problem::new(error.message())))?;
    if entry.spec.description.is_empty() {
        let problem = Problem::new(format!("The tool {} has no description.", entry.name))
            .help("Say what it does and when to use it: a model chooses by that.");
        warnings.push(locate(problem).warning());
    }
    bundle.inputs.sources(setup, &entry.spec.policy.sources);
    bundle.items.push(Item::Tool(Arc::new(entry)));
    bundle.tests.extend(tests);
    bundle.warnings.extend(warnings);
    Ok(())
}
