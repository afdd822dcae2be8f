//! Events as sensors and devices report them, over HTTP or an inlet.

use std::sync::Arc;

use chrono::{DateTime, Datelike, TimeDelta, Utc};
use hailer_core::links::Importance;
use hailer_core::rules::Event;
use hailer_core::{Attributes, Point, Scope, Scopes, Topic};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::log::{self, Rows};
use super::{MaybeEvents, count, own, scopes};
use crate::platform::access::{Caller, Right};
use crate::platform::problem::{Problem, Result};
use crate::platform::{db, outbox};
use crate::registry::scopes::MAX_SCOPES;

const MAX_EVENTS: usize = 10_000;
/// Rules keep events in memory, so one must be small.
pub(super) const MAX_BYTES: usize = 8 * 1024;
const MAX_NAME_BYTES: usize = 255;
/// How far ahead a device's clock may be.
pub(super) const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);

/// Something that a sensor or device saw.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an event: an object with a topic and a source")]
pub(crate) struct EventReport {
    topic: Topic,
    /// Who saw it. An inlet may take this from the address.
    source: Option<String>,
    /// Unique within its source. Without one, an event with a time is known by its content.
    id: Option<String>,
    /// When it happened. Now, if left out.
    time: Option<DateTime<Utc>>,
    /// The source's own count, which orders its events of equal time.
    sequence: Option<u64>,
    #[serde(default)]
    #[schema(value_type = Object)]
    attributes: Attributes,
    /// How good the reading is, in any fields, such as `confidence` or `accuracy_m`.
    #[serde(default)]
    #[schema(value_type = Object)]
    quality: Attributes,
    #[serde(alias = "at")]
    place: Option<Point>,
    #[serde(default)]
    importance: Importance,
    /// Limits it to subscribers who are members in every dimension named, such as `["team:red"]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    scopes: Option<Vec<Scope>>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct EventsStored {
    /// This counts the repeats, which change nothing.
    pub accepted: usize,
    pub repeats: usize,
    pub rejected: Vec<RejectedEvent>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RejectedEvent {
    /// Its place in the request, from 0.
    pub index: usize,
    pub reason: String,
}

impl EventReport {
    pub fn read(json: &str) -> Result<Self> {
        if json.len() > MAX_BYTES {
            return Err(Problem::too_large(format!(
                "an event is at most {MAX_BYTES} bytes of JSON"
            )));
        }
        Ok(hailer_formats::json::read(json.as_bytes())?)
    }

    /// The event as a replay takes it: at any time, and from any source.
    pub fn replayed(self) -> Result<Event> {
        let time =
            self.time.ok_or_else(|| Problem::invalid("time", "a replay needs this field"))?;
        self.event(time)
    }

    /// The event, dated `now` if it has no time. `sender` is the source that an inlet's address
    /// names, which overrides the body.
    fn live(mut self, sender: Option<&str>, now: DateTime<Utc>) -> Result<Event> {
        self.source = sender.map(str::to_owned).or(self.source);
        let time = self.time.unwrap_or(now);
        let event = self.event(time)?;
        if event.source == outbox::SOURCE || event.source.starts_with(own::RULE_SOURCE) {
            let cause = format!("`{}` is kept for Hailer's own events", event.source);
            return Err(Problem::invalid("source", cause));
        }
        if event.source.starts_with(super::border::PEER_SOURCE) {
            let cause = format!("`{}` is kept for a neighbour's events", event.source);
            return Err(Problem::invalid("source", cause));
        }
        // An access control system may report who entered or left, but a device speaks only for
        // itself.
        let is_crossing = [own::ENTERED, own::LEFT].contains(&event.topic.as_str());
        if own::is_own(&event.topic) && !(is_crossing && sender.is_none()) {
            let cause = format!("`{}` is kept for Hailer's own events", event.topic);
            return Err(Problem::invalid("topic", cause));
        }
        if time - now > MAX_CLOCK_SKEW {
            let cause = format!("{} is in the future; check the device's clock", time.to_rfc3339());
            return Err(Problem::invalid("time", cause));
        }
        Ok(event)
    }

    fn event(mut self, time: DateTime<Utc>) -> Result<Event> {
        let id = match (self.id.take(), self.time) {
            (Some(id), _) => id,
            (None, Some(_)) => hex::encode(&Sha256::digest(serde_json::to_vec(&self)?)[..16]),
            (None, None) => uuid::Uuid::now_v7().to_string(),
        };
        let source =
            self.source.ok_or_else(|| Problem::invalid("source", "this field is required"))?;
        for (field, text) in [("source", &source), ("id", &id)] {
            if !(1..=MAX_NAME_BYTES).contains(&text.len()) {
                return Err(Problem::invalid(
                    field,
                    format!("must be 1 to {MAX_NAME_BYTES} bytes long"),
                ));
            }
        }
        if !(1970..=9999).contains(&time.year()) {
            return Err(Problem::invalid("time", "must be in the years 1970 to 9999"));
        }
        if self.scopes.as_ref().is_some_and(|all| !(1..=MAX_SCOPES).contains(&all.len())) {
            let cause = format!("name 1 to {MAX_SCOPES}, or leave it out");
            return Err(Problem::invalid("scopes", cause));
        }
        let mut event = Event::new(id, self.topic, source, time);
        event.scopes = self.scopes.unwrap_or_default();
        (event.attributes, event.quality) = (self.attributes, self.quality);
        (event.sequence, event.place) = (self.sequence, self.place);
        event.importance = self.importance;
        Ok(event)
    }
}

/// Stores one event, or the valid ones of a JSON array.
pub(crate) async fn receive(
    events: &MaybeEvents,
    caller: &Caller,
    body: bytes::Bytes,
    sender: Option<String>,
) -> Result<EventsStored> {
    caller.needs(Right::Report)?;
    if caller.drills_only {
        return Err(Problem::forbidden("this token can send only drills, and events are live"));
    }
    let events = events.get()?;
    let read_with = |known: Arc<Scopes>| {
        let (rows, body, sender) = (Rows::new(&events.setup), body.clone(), sender.clone());
        tokio::task::spawn_blocking(move || read(rows, &body, sender.as_deref(), &known))
    };
    let known = events.mirror.read().scopes.clone();
    let mut reading = read_with(known).await?;
    // Only a scope that has just been defined is worth waiting for the mirror.
    if reading.has_unknown_scope {
        reading = read_with(scopes::current(events).await?).await?;
    }
    let (rows, rejected) = (reading.rows, reading.rejected?);
    let stored = {
        let _guard = events.appending.lock().await;
        db::with_timeout(log::append(&events.db, &rows, None)).await?
    };
    events.signals.announce(log::APPENDED);
    let repeats = rows.len() - stored;
    for (outcome, n) in [("stored", stored), ("repeat", repeats), ("rejected", rejected.len())] {
        count(&events.received, outcome, n);
    }
    Ok(EventsStored { accepted: rows.len(), repeats, rejected })
}

/// What a body holds.
struct Reading {
    rows: Rows,
    /// An error if the whole body is refused.
    rejected: Result<Vec<RejectedEvent>>,
    has_unknown_scope: bool,
}

fn read(mut rows: Rows, body: &[u8], sender: Option<&str>, known: &Scopes) -> Reading {
    let (now, mut has_unknown_scope) = (Utc::now(), false);
    let rejected = for_each_item(body, |json| {
        let report = EventReport::read(json)?;
        let dated = report.time.is_some();
        let event = report.live(sender, now)?;
        if let Err(cause) = event.scopes.iter().try_for_each(|scope| known.check(scope)) {
            has_unknown_scope = true;
            return Err(Problem::invalid("scopes", cause));
        }
        rows.push(event, dated, None)
    });
    Reading { rows, rejected, has_unknown_scope }
}

/// Calls `add` with the body, or with each item if it is an array.
fn for_each_item(
    body: &[u8],
    mut add: impl FnMut(&str) -> Result<()>,
) -> Result<Vec<RejectedEvent>> {
    let text = hailer_formats::text::decode(body);
    if !text.trim_start().starts_with('[') {
        return add(&text).map(|()| Vec::new());
    }
    let items = hailer_formats::json::items(body, MAX_EVENTS)?.ok_or_else(|| {
        Problem::too_large(format!("a request holds at most {MAX_EVENTS} events"))
    })?;
    let rejected = items.iter().enumerate().filter_map(|(index, item)| {
        add(item.get()).err().map(|problem| RejectedEvent { index, reason: problem.detail })
    });
    Ok(rejected.collect())
}
