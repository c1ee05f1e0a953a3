//! `doorkeep read`.

use std::io::IsTerminal;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{failure::Failure, output, target::Options};
use crate::{client::Client, model::ResourceData};

#[derive(clap::Args)]
#[command(
    override_usage = "doorkeep read [OPTIONS] <TARGET> <URI>
       doorkeep read [OPTIONS] --command \"PROG ARGS\" <URI>",
    after_help = "Example:\n  doorkeep read my-server company://policies/return-policy"
)]
pub(super) struct Args {
    /// A folder or a URL, and the resource's URI
    #[arg(value_name = "TARGET URI", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub(super) async fn run(Args { words, options }: Args) -> Result<(), Failure> {
    let (target, [uri]) = options.split(&words)? else {
        return Err(Failure::usage("Give one URI.", "`doorkeep list` shows the resources."));
    };
    let contents =
        options.with_client(target, async |client: &Client| client.read(uri).await).await?;
    if options.json {
        return output::print_json(&json!({"contents": contents}));
    }
    let on_terminal = std::io::stdout().is_terminal();
    contents.iter().try_for_each(|part| match &part.data {
        ResourceData::Text(text) if on_terminal => output::print(text),
        ResourceData::Text(text) => output::print_bytes(text.as_bytes()),
        ResourceData::Blob(_) if on_terminal => {
            output::print(&format!("[{} is not text: save it with > FILE]", part.uri))
        }
        ResourceData::Blob(data) => match BASE64_STANDARD.decode(data) {
            Ok(bytes) => output::print_bytes(&bytes),
            Err(error) => Err(Failure::Failed(format!("The server sent bad base64: {error}"))),
        },
    })
}
