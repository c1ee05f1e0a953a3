//! On stdio with JWT on, each call carries its caller's token as an argument.

use serde_json::{Value, json};

use super::message::Request;
use crate::{
    catalog::{Catalog, ToolEntry},
    config::Problem,
    model::Caller,
};

const TOKEN: &str = "token";

/// No tool may have an input of its own by that name.
pub(super) fn check(catalog: &Catalog) -> Result<(), Problem> {
    let everyone = Caller::local();
    let Some(entry) = catalog.tools(&everyone).find(|it| it.inputs().any(|name| name == TOKEN))
    else {
        return Ok(());
    };
    let message =
        format!("{} has an input named token, which holds the caller's JWT here.", entry.name);
    Err(Problem::new(message).help("Rename the input."))
}

/// A tool as it is listed.
pub(super) fn listing(entry: &ToolEntry) -> String {
    let mut schema = entry.input_schema();
    let description = "The user's JWT. Leave it out unless you were given one.";
    schema["properties"][TOKEN] = json!({"type": "string", "description": description});
    entry.listing_with(schema)
}

/// Takes the token out of a call's arguments.
pub(super) fn take(request: &mut Request) -> Option<Value> {
    let arguments = request.params.arguments.as_mut().filter(|_| request.method == "tools/call")?;
    arguments.as_object_mut()?.shift_remove(TOKEN).filter(|token| !token.is_null() && token != "")
}
