//! A to-do list for each caller.

mod contract;
mod statements;
mod store;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use self::store::{Status, Store};
use crate::{
    config::{Problem, Problems, Purpose},
    model::{Call, Error, Output, Tool, ToolSpec},
    sources::sql::{RowCaps, Sqlite},
    tools::Setup,
};

/// The three task tools, if `tasks` is set.
pub(crate) async fn tools(setup: &Setup) -> Result<Vec<Arc<dyn Tool>>, Problems> {
    let config = &setup.config;
    let Some(settings) = &config.settings.tasks else {
        return Ok(Vec::new());
    };
    let locate = |problem| config.document.locate(&["tasks", "source"], problem);
    let refuse = |error: Error| locate(Problem::new(error.message()));
    let source = settings.source.as_ref().map(|name| setup.sources.database(name));
    let database = match source.transpose().map_err(refuse)? {
        // A test makes no table in a real database.
        Some(real) if !real.is_temporary() && matches!(setup.purpose, Purpose::Test { .. }) => {
            Sqlite::open(None, None, setup.purpose).map_err(locate)?
        }
        Some(database) => Arc::clone(database),
        None => {
            let file = config.data_dir().join("tasks.db");
            Sqlite::open_own(&file, setup.purpose).map_err(locate)?
        }
    };
    let store = Arc::new(Store::open(database, setup.purpose).await.map_err(refuse)?);

    let policy = |spec: ToolSpec| spec.scopes(&settings.scopes).sources(&settings.source);
    Ok(vec![
        tool(policy(contract::create_task()), &store, create),
        tool(policy(contract::list_tasks()), &store, list),
        tool(policy(contract::complete_task()), &store, complete),
    ])
}

fn tool<R>(spec: ToolSpec, store: &Arc<Store>, run: fn(Arc<Store>, Call) -> R) -> Arc<dyn Tool>
where
    R: Future<Output = Result<Output, Error>> + Send + 'static,
{
    let store = Arc::clone(store);
    Arc::new(spec.run(move |call| run(Arc::clone(&store), call)))
}

#[derive(Deserialize)]
struct Titled {
    title: String,
}

#[derive(Deserialize)]
struct Listing {
    status: Option<Status>,
    limit: usize,
    offset: u64,
}

async fn create(store: Arc<Store>, call: Call) -> Result<Output, Error> {
    let Titled { title } = call.parse()?;
    let task = store.create(call.caller()?, &title).await?;
    let text = format!("Task #{} created: {} (PENDING)", task.id, task.title);
    Ok(Output::text(text).with_structured(json!(task)))
}

async fn list(store: Arc<Store>, call: Call) -> Result<Output, Error> {
    let Listing { status, limit, offset } = call.parse()?;
    let page = store.list(call.caller()?, status, limit, offset, RowCaps::of(&call)).await?;
    let mut output = Output::text(json!(page.tasks).to_string());
    let mut structured = json!({"tasks": page.tasks});
    if let Some(next) = page.next_offset {
        structured["next_offset"] = next.into();
        // A client may show the model the text alone.
        let more = format!("There are more tasks. Call list_tasks with offset {next}.");
        output.content.push(crate::model::Content::text(more));
    }
    Ok(output.with_structured(structured))
}

async fn complete(store: Arc<Store>, call: Call) -> Result<Output, Error> {
    let Titled { title } = call.parse()?;
    let task = store.complete(call.caller()?, &title).await?.ok_or_else(|| {
        Error::failed(format!(
            "No pending task titled \"{title}\". Call list_tasks to read the exact titles, then retry."
        ))
    })?;
    let text = format!("Task completed: {} (COMPLETED)", task.title);
    Ok(Output::text(text).with_structured(json!(task)))
}
