//! A tool that runs one SQL statement.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Loaded, Setup};
use crate::{
    config::{Document, Problem, Problems, tool_file::ToolFile},
    model::{Call, Error, Output, Tool, ToolSpec, did_you_mean},
    sources::sql::{Database, Parameter, Query, RowCaps, Statement, StatementError},
};

struct SqlTool {
    spec: ToolSpec,
    database: Arc<dyn Database>,
    statement: Arc<Statement>,
}

/// Builds the tool of a file that has `sql`, and has the database prepare the statement.
pub(crate) async fn load(
    mut spec: ToolSpec,
    file: ToolFile,
    document: &Document,
    setup: &Setup,
) -> Result<Loaded, Problems> {
    let (database, statement) = parse(&file, document, setup)?;
    let mut problems = match_parameters(&statement, &spec, &file, document);
    problems.keep(
        database.check(&statement, spec.policy.writes).await.map_err(|it| locate(it, document)),
    );
    if problems.has_errors() {
        return Err(problems);
    }
    if spec.policy.writes {
        database.expect_writes().await;
    }
    spec.policy.claims = database.claims_read_by(&statement);
    Ok(Loaded {
        tool: Arc::new(SqlTool { spec, database: Arc::clone(database), statement }),
        tests: file.tests,
        warnings: problems,
        imports: Vec::new(),
    })
}

/// What the database has against the statement of a file that has other mistakes. Those may have
/// hidden its `writes` or its inputs, so neither is asked about.
pub(crate) async fn objection(
    file: &ToolFile,
    document: &Document,
    setup: &Setup,
) -> Option<Problem> {
    file.sql.as_ref().and(file.source.as_ref())?;
    match parse(file, document, setup) {
        Ok((database, statement)) => {
            database.check(&statement, true).await.err().map(|it| locate(it, document))
        }
        Err(problem) => Some(problem),
    }
}

fn parse<'a>(
    file: &ToolFile,
    document: &Document,
    setup: &'a Setup,
) -> Result<(&'a Arc<dyn Database>, Arc<Statement>), Problem> {
    let database = (setup.sources.database(file.source.as_deref().unwrap_or_default()))
        .map_err(|error| document.locate(&["source"], Problem::new(error.message())))?;
    let statement = Statement::parse(file.sql.as_deref().unwrap_or_default(), database.dialect());
    Ok((database, Arc::new(statement.map_err(|it| locate(it, document))?)))
}

fn locate(error: StatementError, document: &Document) -> Problem {
    let problem = Problem::new(error.message).help(error.help);
    match error.offset {
        Some(offset) => document.locate_within(&["sql"], offset, problem),
        None => document.locate(&["sql"], problem),
    }
}

/// Every parameter needs a value, and every input should have a use.
fn match_parameters(
    statement: &Statement,
    spec: &ToolSpec,
    file: &ToolFile,
    document: &Document,
) -> Problems {
    let mut problems = Problems::default();
    for (parameter, offset) in &statement.parameters {
        let problem = match parameter {
            Parameter::Argument(name) if !file.input.contains_key(name) => {
                let hint = did_you_mean(name, file.input.keys().map(String::as_str));
                Problem::new(format!(":{name} is not an input of this tool.{hint}"))
                    .help(format!("Declare it under `input`, as in `{name}: string`."))
            }
            Parameter::Caller(name) if spec.policy.shared => Problem::new(format!(
                "A shared tool runs with no identity, so :caller.{name} has no value."
            ))
            .help("Remove `shared`."),
            _ => continue,
        };
        problems.push(document.locate_within(&["sql"], *offset, problem));
    }
    for name in file.input.keys() {
        let parameter = Parameter::Argument(name.clone());
        if !statement.parameters.iter().any(|(used, _)| *used == parameter) {
            let problem = Problem::new(format!("The input {name:?} is unused."))
                .help(format!("Use it as :{name}, or remove it."));
            problems.push(document.locate(&["input", name], problem.warning()));
        }
    }
    problems
}

#[async_trait]
impl Tool for SqlTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, call: Call) -> Result<Output, Error> {
        let query = Query {
            statement: Arc::clone(&self.statement),
            values: self.statement.bind(call.arguments(), &call)?,
            caps: RowCaps::of(&call),
        };
        let rows =
            self.database.run(query, call.caller.as_deref(), self.spec.policy.writes).await?;
        Ok(rows.into_output().await)
    }
}
