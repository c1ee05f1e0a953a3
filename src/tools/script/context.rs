//! What `ctx` does. Every rule is enforced here, in the server, and none in the script's process.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{fetch, integers};
use crate::{
    model::{Answer, Call, Error, ErrorKind, Object, Question, did_you_mean},
    sandbox::{turns, wire::Request},
    shares::{Kind, Share, compute, weight},
    sources::{
        Sources,
        sql::{Parameter, Query, RowCaps, Statement},
    },
    tools::Setup,
};

/// The most memory that a byte of SQL takes while its parameters are found.
const TOKEN_BYTES: usize = 160;

/// What one tool may reach.
pub(super) struct Access {
    sources: Sources,
    declared: Vec<String>,
    /// An explicit `false` vouches for a POST that only searches.
    writes: Option<bool>,
}

impl Access {
    pub(super) fn new(setup: &Setup, declared: &[String], writes: Option<bool>) -> Self {
        Self { sources: setup.sources.only(declared), declared: declared.to_vec(), writes }
    }

    /// Readies the databases of a tool that writes.
    pub(super) async fn prepare(&self) {
        for name in self.declared.iter().filter(|_| self.writes == Some(true)) {
            if let Ok(database) = self.sources.database(name) {
                database.expect_writes().await;
            }
        }
    }

    /// The sources, if the tool declares the one named.
    fn reach(&self, name: &str) -> Result<&Sources, Error> {
        if self.declared.iter().any(|declared| declared == name) {
            return Ok(&self.sources);
        }
        let hint = did_you_mean(name, self.declared.iter().map(String::as_str));
        Err(Error::failed(format!(
            "This tool does not declare the source {name:?}.{hint} Add it to the tool's `sources`."
        )))
    }
}

/// Serves the requests of one call.
pub(super) struct Context<'a> {
    access: &'a Access,
    pub(super) call: &'a Call,
    /// The last error that a door answers in a way of its own, in case the script lets it through.
    refusal: Mutex<Option<Error>>,
}

impl<'a> Context<'a> {
    pub(super) fn new(access: &'a Access, call: &'a Call) -> Self {
        Self { access, call, refusal: Mutex::default() }
    }

    pub(super) async fn reply(&self, id: u64, request: Value) -> serde_json::Result<Box<RawValue>> {
        let served = match serde_json::from_value(request) {
            Ok(request) => self.serve(request).await,
            Err(error) => Err(Error::failed(format!(
                "The script gave `ctx` a wrong argument: {error}. See doorkeep.d.ts."
            ))),
        };
        match served {
            Ok(mut value) => {
                let size = weight::of_value(&value);
                // It is too late to refuse, since the request may have written.
                let mut held = Share::current().nothing(Kind::Bytes);
                held.force(size);
                compute(size, move || {
                    let _held = held;
                    integers::quote_large(&mut value);
                    let reply = [("id".to_owned(), id.into()), ("value".to_owned(), value)];
                    to_raw_value(&Object::from_iter(reply))
                })
                .await
            }
            Err(error) => {
                let reply = json!({"id": id, "error": error.message()});
                if error.kind() != ErrorKind::Failed {
                    *self.refusal.lock() = Some(error);
                }
                to_raw_value(&reply)
            }
        }
    }

    /// The error that the script ended with.
    pub(super) fn error_with(&self, message: String) -> Error {
        let refusal = self.refusal.lock().take();
        refusal.filter(|it| it.message() == message).unwrap_or_else(|| Error::failed(message))
    }

    async fn serve(&self, request: Request) -> Result<Value, Error> {
        match request {
            Request::Sql { source, text, params } => self.sql(&source, text, &params).await,
            Request::Fetch(request) => {
                let source = self.access.reach(&request.source)?.http(&request.source)?;
                fetch::send(source, request, self.access.writes, self.call).await
            }
            Request::Call { tool, arguments } => {
                Ok(turns::nested(self.call.call_tool(&tool, arguments)).await?.into_value())
            }
            Request::Ask { key, message, schema } => {
                self.ask(&key, Question::form(message, schema.into())).await
            }
            Request::Sample { key, prompt, tokens } => {
                self.ask(&key, Question::sample(prompt, tokens)).await
            }
            Request::Roots { key } => self.ask(&key, Question::Roots).await,
            Request::CanAsk {} => Ok(self.call.can_ask(&Question::form("", Value::Null)).into()),
        }
    }

    async fn sql(&self, source: &str, text: String, params: &Object) -> Result<Value, Error> {
        let database = self.access.reach(source)?.database(source)?;
        let (dialect, tokens) = (database.dialect(), text.len().saturating_mul(TOKEN_BYTES));
        let held = Share::current().hold(tokens)?;
        let parse = move || {
            let _held = held;
            Statement::parse(&text, dialect)
        };
        let statement = Arc::new(compute(tokens / 16, parse).await?);
        for (parameter, _) in &statement.parameters {
            if let Parameter::Argument(name) = parameter
                && !params.contains_key(name)
            {
                return Err(Error::failed(format!(
                    "The SQL parameter :{name} has no value. Pass it to ctx.sql, as in {{ {name}: 1 }}."
                )));
            }
        }
        let query = Query {
            values: statement.bind(params, self.call)?,
            statement: Arc::clone(&statement),
            caps: RowCaps::of(self.call),
        };
        let run = async |writes| {
            Ok(database.run(query.clone(), self.call.caller.as_deref(), writes).await?.into_json())
        };
        if self.access.writes != Some(true) {
            return run(false).await;
        }
        // A tool that writes may read before it asks a question. Only the database can tell
        // whether a query changes anything, so one is tried first where it cannot.
        if ["select", "with", "values"].iter().any(|verb| statement.begins_with(verb))
            && let Ok(rows) = run(false).await
        {
            return Ok(rows);
        }
        self.call.will_write();
        run(true).await
    }

    async fn ask(&self, key: &str, question: Question) -> Result<Value, Error> {
        Ok(match self.call.ask(key, question).await? {
            Answer::Accepted(content) => json!({"action": "accept", "content": content}),
            Answer::Declined => json!({"action": "decline"}),
            Answer::Cancelled => json!({"action": "cancel"}),
            Answer::Text(text) => text.into(),
            Answer::Roots(roots) => roots.into(),
        })
    }
}
