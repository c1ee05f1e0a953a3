//! Getting a prompt.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Gate, RequestContext,
    call::CallContext,
    operation::{Operation, cap_document, unknown},
};
use crate::{
    catalog::PromptEntry,
    model::{Call, Error, Message, Object, Policy, PromptArgument, nearest},
    shares::compute_on,
    telemetry::Action,
};

impl Gate {
    /// Gives a prompt's description, and writes its messages.
    pub(crate) async fn prompt(
        self: &Arc<Self>,
        request: Arc<RequestContext>,
        name: &str,
        arguments: Object,
    ) -> Result<(String, Vec<Message>), Error> {
        let call = CallContext::outermost(self, request);
        let found = call.catalog().prompt(name).cloned().ok_or_else(|| {
            let known = call.catalog().prompts(call.caller()).map(|it| it.spec.name.as_str());
            unknown("prompt", name, known)
        });
        self.pass(call, name, found, arguments).await
    }
}

impl Operation for Arc<PromptEntry> {
    type Output = (String, Vec<Message>);
    const ACTION: Action = Action::Prompt;

    fn name(&self) -> &str {
        &self.spec.name
    }

    fn policy(&self) -> &Policy {
        &self.spec.policy
    }

    async fn check(&self, _: &CallContext, arguments: Object) -> Result<Object, Error> {
        let entry = Arc::clone(self);
        compute_on(arguments, move |given| check(&entry.spec.name, &entry.spec.arguments, given))
            .await
    }

    async fn run(&self, call: Call) -> Result<Self::Output, Error> {
        Ok((self.spec.description.clone(), self.prompt.get(call).await?))
    }

    async fn cap(&self, call: &CallContext, output: Self::Output) -> Result<Self::Output, Error> {
        cap_document(call, self.name(), Self::weight(&output)).map(|()| output)
    }

    fn weight((_, messages): &Self::Output) -> usize {
        messages.iter().map(|message| message.content.size()).sum()
    }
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
                argument.check_choice(&text)?;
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
