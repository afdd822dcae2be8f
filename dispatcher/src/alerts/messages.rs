//! Looking a message up by its id: what it was about, whom it was for, and what became of it.

use axum::extract::State;
use chrono::{DateTime, Utc};
use hailer_core::Tier;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Alerts, authority, records, versions};
use crate::delivery::message_ids::MessageId;
use crate::delivery::notices;
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Json, Path};
use crate::platform::problem::{Problem, Result};
use crate::platform::trace;

#[derive(Serialize, ToSchema)]
struct SentMessage {
    id: String,
    /// Such as `hailer.alert` or `hailer.assignment`.
    r#type: String,
    /// The alert or incident.
    subject: String,
    version: i64,
    tier: Option<Tier>,
    language: Option<String>,
    /// Of the request that caused it.
    traceparent: Option<String>,
    /// One for each broker that was given it.
    brokers: Vec<MessageOnBroker>,
}

#[derive(Serialize, ToSchema)]
struct MessageOnBroker {
    broker: String,
    /// Without those who have since been deleted.
    recipients: Vec<String>,
    /// As in the alert's report; `withdrawn` for an assignment that a later one replaced unsent.
    outcome: String,
    /// When the broker's answer was recorded.
    at: Option<DateTime<Utc>>,
}

impl SentMessage {
    fn new(id: MessageId, event: &Value, brokers: Vec<MessageOnBroker>) -> Self {
        let (text, data) = (|value: &Value| value.as_str().map(str::to_owned), &event["data"]);
        Self {
            id: id.hex(),
            r#type: text(&event["type"]).unwrap_or_default(),
            subject: text(&event["subject"]).unwrap_or_default(),
            version: data["version"].as_i64().unwrap_or_default(),
            tier: serde_json::from_value(data["tier"].clone()).ok(),
            language: text(&data["language"]),
            traceparent: text(&event[trace::PARENT]),
            brokers,
        }
    }
}

pub(crate) fn routes() -> OpenApiRouter<Alerts> {
    OpenApiRouter::new().routes(routes!(find_message))
}

/// Look up a message by its id
#[utoipa::path(get, path = "/v1/messages/{id}", tag = "alerts", params(("id" = String, Path)),
    responses((status = 200, body = SentMessage)))]
async fn find_message(
    State(alerts): State<Alerts>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<SentMessage>> {
    // A batch lists neighbours, as the report does.
    caller.needs(Right::Send)?;
    let id: MessageId = id.parse().map_err(|cause| Problem::invalid("id", cause))?;
    let found = match of_alert(&alerts, &caller, id).await? {
        None if caller.scopes.is_empty() => of_notice(&alerts, &caller, id).await?,
        found => found,
    };
    found.map(Json).ok_or_else(|| Problem::unknown("message", id.hex()))
}

async fn of_alert(alerts: &Alerts, caller: &Caller, id: MessageId) -> Result<Option<SentMessage>> {
    let key = id.version_key();
    let Some(version) = versions::by_keys(&alerts.db, &[key]).await?.pop() else { return Ok(None) };
    authority::check(alerts, caller, &version.alert).await?;
    alerts.registry.mirror.catch_up().await?;
    let (mut brokers, mut said) = (Vec::new(), None);
    for run in
        records::runs_of(alerts, &version.alert).await?.iter().filter(|it| it.run.version == key)
    {
        let (record_at, mut message_id) =
            (run.records(alerts).await?, run.message_ids(alerts).await?);
        let mut found = None;
        // A message lies within one chunk.
        run.walk(alerts, |lines| {
            for line in lines {
                let record = record_at(line.position);
                if message_id(line, &record) == Some(id) {
                    said = Some((run.run.kind.tier, line.text));
                    let on_broker = found.get_or_insert_with(|| MessageOnBroker {
                        broker: run.run.broker.clone(),
                        recipients: Vec::new(),
                        outcome: record.outcome.into(),
                        at: record.at,
                    });
                    on_broker.recipients.extend(line.subscriber.map(str::to_owned));
                }
            }
            std::future::ready(found.is_none())
        })
        .await?;
        brokers.extend(found);
    }
    let Some((tier, text)) = said else { return Ok(None) };
    let event = versions::wording(alerts, key).await?.event_for(&alerts.source, tier, text, "");
    Ok(event.map(|event| SentMessage::new(id, &event, brokers)))
}

async fn of_notice(alerts: &Alerts, caller: &Caller, id: MessageId) -> Result<Option<SentMessage>> {
    let copies = notices::with_id(&alerts.lanes, &id.hex()).await?;
    let Some(first) = copies.first() else { return Ok(None) };
    let event: Value = serde_json::from_slice(&first.body)?;
    // Who follows which events, and whose position, is a subscriber's own business.
    if event["type"]
        .as_str()
        .is_some_and(|it| it == "hailer.event" || it.starts_with("hailer.position"))
    {
        caller.needs(Right::Manage)?;
    }
    let brokers = copies.into_iter().map(|copy| MessageOnBroker {
        broker: copy.broker,
        recipients: vec![copy.recipient],
        outcome: copy.outcome,
        at: copy.settled_at,
    });
    Ok(Some(SentMessage::new(id, &event, brokers.collect())))
}
