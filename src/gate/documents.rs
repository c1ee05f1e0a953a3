//! The way to prompts and resources: find, authorize, check arguments, run under a deadline.

use std::sync::Arc;

use serde_json::Value;

use super::{Gate, Visit, frame::Frame, unknown};
use crate::{
    catalog::PromptEntry,
    model::{Call, Caller, Error, Message, Object, PromptArgument, ResourceContents, nearest},
};

/// Whose argument is being typed.
pub(crate) enum Completing<'a> {
    Prompt(&'a str),
    Template(&'a str),
}

impl Gate {
    /// Writes a prompt's messages.
    pub(crate) async fn prompt(
        self: &Arc<Self>,
        visit: Arc<Visit>,
        name: &str,
        arguments: Object,
    ) -> Result<(Arc<PromptEntry>, Vec<Message>), Error> {
        let frame = Frame::reading(self, visit);
        let caller = &frame.visit.visitor.caller;
        let entry = frame.catalog.prompt(name).ok_or_else(|| {
            unknown("prompt", name, frame.catalog.prompts(caller).map(|it| it.spec.name.as_str()))
        })?;
        if !caller.may_use(&entry.spec.policy.scopes) {
            return Err(Error::missing_scopes(name, &entry.spec.policy.scopes));
        }
        let call = call(&frame, check(name, &entry.spec.arguments, arguments)?);
        let timeout = self.config.settings.limits.timeout.0;
        let messages = frame.visit.within(timeout, name, entry.prompt.get(call)).await?;
        Ok((Arc::clone(entry), messages))
    }

    /// Reads a resource.
    pub(crate) async fn read(
        self: &Arc<Self>,
        visit: Arc<Visit>,
        uri: &str,
    ) -> Result<ResourceContents, Error> {
        let frame = Frame::reading(self, visit);
        let caller = &frame.visit.visitor.caller;
        let (entry, variables) = frame.catalog.resource(uri).ok_or_else(|| {
            unknown("resource", uri, frame.catalog.resources(caller).map(|it| it.spec.uri.as_str()))
        })?;
        if !caller.may_use(&entry.spec.policy.scopes) {
            return Err(Error::missing_scopes(uri, &entry.spec.policy.scopes));
        }
        for variable in &entry.spec.variables {
            let value = variables.get(&variable.name).and_then(Value::as_str);
            check_choice(variable, value.unwrap_or_default())?;
        }
        let read = entry.resource.read(call(&frame, variables));
        let data = frame.visit.within(self.config.settings.limits.timeout.0, uri, read).await?;
        Ok(ResourceContents::new(uri, &entry.spec.mime_type, data))
    }

    /// The choices of `argument` that begin with `typed`, in any letter case.
    pub(crate) fn complete(
        &self,
        caller: &Caller,
        of: Completing<'_>,
        argument: &str,
        typed: &str,
    ) -> Result<Vec<String>, Error> {
        let catalog = self.catalog();
        let arguments = match of {
            Completing::Prompt(name) => (catalog.prompts(caller).find(|it| it.spec.name == name))
                .map(|entry| &entry.spec.arguments)
                .ok_or_else(|| unknown("prompt", name, std::iter::empty()))?,
            Completing::Template(uri) => {
                (catalog.templates(caller).chain(catalog.resources(caller)))
                    .find(|it| it.spec.uri == uri)
                    .map(|entry| &entry.spec.variables)
                    .ok_or_else(|| unknown("resource template", uri, std::iter::empty()))?
            }
        };
        let typed = typed.to_lowercase();
        let choices = arguments.iter().filter(|it| it.name == argument).flat_map(|it| &it.choices);
        Ok(choices.filter(|choice| choice.to_lowercase().starts_with(&typed)).cloned().collect())
    }
}

fn call(frame: &Arc<Frame>, arguments: Object) -> Call {
    let caller = Some(Arc::clone(&frame.visit.visitor.caller));
    Call { arguments, caller, host: Arc::clone(frame) as _ }
}

/// Gives each declared argument as a string. A form sends "" for a field that was left empty.
fn check(prompt: &str, declared: &[PromptArgument], mut given: Object) -> Result<Object, Error> {
    let values: Vec<_> = declared.iter().map(|it| given.swap_remove(&it.name)).collect();
    for name in given.keys().take(20) {
        if let Some(right) = nearest(name, declared.iter().map(|it| it.name.as_str())) {
            return Err(Error::invalid_arguments(format!(
                "{prompt} has no argument {name:?}. It is called {right:?}."
            )));
        }
    }
    let mut arguments = Object::new();
    for (argument, value) in declared.iter().zip(values) {
        let text = match value {
            None | Some(Value::Null) => None,
            Some(Value::String(text)) => Some(text).filter(|text| !text.is_empty()),
            Some(other) => Some(other.to_string()),
        };
        match text.or_else(|| argument.default.clone()) {
            Some(text) => {
                check_choice(argument, &text)?;
                arguments.insert(argument.name.clone(), text.into());
            }
            None if argument.required => {
                return Err(Error::invalid_arguments(format!(
                    "{prompt} needs the argument {:?}. Give it and ask again.",
                    argument.name
                )));
            }
            None => {}
        }
    }
    Ok(arguments)
}

fn check_choice(argument: &PromptArgument, value: &str) -> Result<(), Error> {
    if argument.choices.is_empty() || argument.choices.iter().any(|choice| choice == value) {
        return Ok(());
    }
    let (name, choices) = (&argument.name, argument.choices.join(", "));
    Err(Error::invalid_arguments(format!("{name:?} must be one of: {choices}.")))
}
