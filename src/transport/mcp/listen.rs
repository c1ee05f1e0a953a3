//! `subscriptions/listen`: a modern client's stream of change notices.

use std::{collections::BTreeSet, sync::Arc};

use rmcp::model::RequestId;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    changes::{self, Changes},
    message::{LONGEST_ID, Reply, notification},
    outbox::Outbox,
};
use crate::{
    gate::{Gate, RequestContext, Ticket},
    model::{Error, Object},
    shares::{Held, Kind},
};

/// It may last for days, so it keeps neither its request's body nor its snapshot.
pub(super) struct Listening {
    id: RequestId,
    lists: Vec<&'static str>,
    uris: BTreeSet<String>,
    changes: Changes,
    outbox: Outbox,
    ticket: Arc<Ticket>,
    _stream: Held,
}

impl Listening {
    pub(super) fn begin(
        gate: &Gate,
        context: RequestContext,
        id: RequestId,
        params: Object,
        outbox: Option<Outbox>,
    ) -> Result<Self, Box<Reply>> {
        let invalid = |why| Box::new(Reply::invalid(Some(&id), why));
        let outbox =
            outbox.ok_or_else(|| invalid("Listening needs a stream. Accept text/event-stream."))?;
        if matches!(&id, RequestId::String(id) if id.len() > LONGEST_ID) {
            return Err(invalid("Each notice repeats the id, so it may be 1 KiB at most."));
        }
        let RequestContext { snapshot, caller, ticket, .. } = context;
        let wanted = params.get("notifications").unwrap_or(&Value::Null);
        let lists =
            changes::LISTS.into_iter().filter(|it| wanted[format!("{it}ListChanged")] == true);
        let mut uris = BTreeSet::new();
        let asked = wanted["resourceSubscriptions"].as_array().into_iter().flatten();
        for uri in asked.filter_map(Value::as_str).take(4 * changes::MOST_SUBSCRIPTIONS) {
            if changes::has_room(&uris, uri) && changes::may_follow(&snapshot.catalog, &caller, uri)
            {
                uris.insert(uri.to_owned());
            }
        }

        ticket.release();
        let past_share = |error: Error| Box::new(Reply::past_share(Some(&id), error));
        let _stream = ticket.share.take(Kind::Streams, 1).map_err(past_share)?;
        ticket.hold(uris.iter().map(String::len).sum()).map_err(past_share)?;
        let changes = Changes::new(gate, caller);
        Ok(Self { id, lists: lists.collect(), uris, changes, outbox, ticket, _stream })
    }

    /// Tells the client until it leaves, or until `closing`.
    pub(super) async fn until(self, closing: &CancellationToken) -> Reply {
        let Self { id, lists, uris, changes, outbox, ticket, _stream } = self;
        let mut agreed: Object =
            lists.iter().map(|it| (format!("{it}ListChanged"), true.into())).collect();
        if !uris.is_empty() {
            agreed.insert("resourceSubscriptions".to_owned(), json!(uris));
        }
        let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
        let params = Value::from_iter([("_meta", meta.clone()), ("notifications", agreed.into())]);
        outbox.send(notification("subscriptions/acknowledged", params)).await;
        let tell = changes.tell(&outbox, &lists, || uris.clone(), json!({"_meta": meta}));
        closing.run_until_cancelled(tell).await;
        let result = json!({"resultType": "complete", "_meta": meta});
        Reply::result(&id, &result, |json, own| ticket.keep(json, own))
    }
}
