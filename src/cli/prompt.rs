//! `doorkeep prompt`.

use serde_json::json;

use super::{call, failure::Failure, output, pairs::parse_pairs, target::Options};
use crate::{
    client::Client,
    model::{Message, Role},
};

#[derive(clap::Args)]
#[command(
    override_usage = "doorkeep prompt [OPTIONS] <TARGET> <NAME> [KEY=VALUE]...
       doorkeep prompt [OPTIONS] --command \"PROG ARGS\" <NAME> [KEY=VALUE]...",
    after_help = "Example:\n  doorkeep prompt my-server review_pull_request prNumber=42"
)]
pub(super) struct Args {
    /// A folder or a URL, the prompt's name, and its arguments
    #[arg(value_name = "TARGET NAME KEY=VALUE", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub(super) async fn run(Args { words, options }: Args) -> Result<(), Failure> {
    let (target, [name, pairs @ ..]) = options.split(&words)? else {
        return Err(Failure::usage("No prompt is named.", "`doorkeep list` shows the prompts."));
    };
    let pairs = parse_pairs(pairs)?;
    let get = async |client: &Client| client.prompt(name, &pairs).await;
    let messages = options.with_client(target, get).await?;
    match messages.as_slice() {
        _ if options.json => output::print_json(&json!({"messages": messages})),
        // The usual prompt can be piped on as it is.
        [Message { role: Role::User, content }] => output::print(&call::describe(content)),
        messages => output::print(&messages.iter().map(labelled).collect::<Vec<_>>().join("\n")),
    }
}

fn labelled(message: &Message) -> String {
    let role = match message.role {
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    format!("{role}: {}", call::describe(&message.content))
}
