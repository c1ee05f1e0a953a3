//! The stage that has a person approve a call, if its tool needs that.

use std::sync::Arc;

use serde_json::json;

use super::call::CallContext;
use crate::{
    model::{Answer, Error, ErrorKind, Object, Policy, Question, written_size},
    shares::compute_on,
};

/// The question is kept as text, as JSON, and as a message on its way.
const COPIES: usize = 3;

/// Gives the arguments back.
pub(super) async fn approve(
    call: &CallContext,
    name: &str,
    policy: &Policy,
    arguments: Object,
) -> Result<Object, Error> {
    if !policy.confirm || call.request.is_test {
        return Ok(arguments);
    }
    Box::pin(ask(call, name, arguments)).await
}

async fn ask(call: &CallContext, name: &str, arguments: Object) -> Result<Object, Error> {
    let (conversation, ticket) = (&call.request.conversation, Arc::clone(&call.request.ticket));
    conversation.check_unwritten()?;
    let show = move |arguments: Object| {
        // Indenting makes deep arguments a hundred times longer.
        let size = written_size(|counter| serde_json::to_writer_pretty(counter, &arguments));
        ticket.hold(size.saturating_mul(COPIES))?;
        Ok::<_, Error>((
            serde_json::to_string_pretty(&arguments).map_err(Error::internal)?,
            arguments,
        ))
    };
    let (shown, arguments) = compute_on(arguments, show).await?;
    let question = Question::form(
        format!("Allow {name} to run with these arguments?\n{shown}"),
        json!({"type": "object", "properties": {}}),
    );
    drop(shown);
    match conversation.approve(name, &question).await? {
        Answer::Accepted(_) => conversation.check_unwritten().map(|()| arguments),
        _ => Err(Error::new(
            ErrorKind::Forbidden,
            format!("The person did not approve {name}, so nothing ran. Ask them what to do."),
        )),
    }
}
