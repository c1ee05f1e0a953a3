//! Readies what a Rust program gives for the catalog.

use std::sync::Arc;

use crate::{
    catalog::{Item, PromptEntry, ResourceEntry, ToolEntry},
    config::Problem,
    model::{Prompt, Resource, Tool},
};

pub(super) fn tool(tool: Arc<dyn Tool>) -> Result<Item, Problem> {
    let entry = ToolEntry::new(tool).map_err(|error| Problem::new(error.message()))?;
    Ok(Item::Tool(Arc::new(entry)))
}

pub(super) fn prompt(prompt: impl Prompt) -> Item {
    Item::Prompt(Arc::new(PromptEntry::new(Arc::new(prompt))))
}

pub(super) fn resource(resource: impl Resource) -> Result<Item, Problem> {
    let entry = ResourceEntry::new(Arc::new(resource));
    Ok(Item::Resource(Arc::new(entry.map_err(|error| Problem::new(error.message()))?)))
}
