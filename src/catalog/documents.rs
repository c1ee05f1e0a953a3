//! Prompts and resources in a catalog.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{listing, unique};
use crate::model::{Error, Object, Prompt, PromptSpec, Resource, ResourceSpec};

pub(crate) struct PromptEntry {
    pub(crate) spec: PromptSpec,
    pub(crate) prompt: Arc<dyn Prompt>,
    /// The prompt as MCP lists it, in JSON.
    pub(crate) listing: String,
    /// Clients are told when this or the listing changes. An entry that is made anew from the same
    /// text can be given the same edition.
    pub(crate) edition: u64,
}

impl PromptEntry {
    pub(crate) fn new(prompt: Arc<dyn Prompt>) -> Self {
        let spec = prompt.spec();
        let arguments: Vec<_> = (spec.arguments.iter())
            .map(|it| json!({"name": it.name, "description": it.description, "required": it.required}))
            .collect();
        let listing = listing(json!({
            "name": spec.name,
            "title": spec.title,
            "description": spec.description,
            "arguments": arguments,
        }));
        Self { spec, prompt, listing, edition: unique() }
    }
}

pub(crate) struct ResourceEntry {
    pub(crate) spec: ResourceSpec,
    pub(crate) resource: Arc<dyn Resource>,
    /// The resource or template as MCP lists it, in JSON.
    pub(crate) listing: String,
    /// Clients are told when this or the listing changes. An entry that is made anew from the same
    /// text can be given the same edition.
    pub(crate) edition: u64,
}

impl ResourceEntry {
    pub(crate) fn new(resource: Arc<dyn Resource>) -> Result<Self, Error> {
        let spec = resource.spec();
        let is_plain = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let mut variables = spec.uri.split('{').skip(1).map(|rest| rest.split_once('}'));
        if !variables.all(|variable| variable.is_some_and(|(name, _)| is_plain(name))) {
            return Err(Error::failed(format!(
                "The resource template {:?} cannot be read. Write each variable as {{name}}.",
                spec.uri
            )));
        }
        let key = if spec.is_template() { "uriTemplate" } else { "uri" };
        let listing = listing(json!({
            key: spec.uri,
            "name": spec.name,
            "description": spec.description,
            "mimeType": spec.mime_type,
        }));
        Ok(Self { spec, resource, listing, edition: unique() })
    }

    /// The value of each of a template's variables, if `uri` is one of its resources.
    pub(super) fn variables_in(&self, uri: &str) -> Option<Object> {
        let mut parts = self.spec.uri.split('{');
        let mut rest = uri.strip_prefix(parts.next()?)?;
        let mut variables = Object::new();
        for part in parts {
            let (name, literal) = part.split_once('}')?;
            let (value, after) =
                if literal.is_empty() { (rest, "") } else { rest.split_once(literal)? };
            if value.is_empty() || value.contains('/') {
                return None;
            }
            variables.insert(name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into());
            rest = after;
        }
        rest.is_empty().then_some(variables)
    }
}
