//! Hailer's own events about alerts and assignments, and those that rules emit.
//!
//! Each is written to the outbox in the transaction that causes it, and reaches the log from there.
//! Drills make none, so that a drill can never trigger a live rule.

use hailer_core::fitness::State;
use hailer_core::rules::Event;
use hailer_core::{Area, Topic};
use serde_json::json;

use super::Events;
use super::log::Rows;
use crate::alerts::HELP_TOPIC;
use crate::alerts::versions::{self, Kind, Version};
use crate::platform::db;
use crate::platform::outbox::{self, OutboxEntry};
use crate::platform::problem::Result;
use crate::registry::lookup;

/// The prefix of a rule's name, as the source of its events and in the audit trail.
pub(super) const RULE_SOURCE: &str = "rule:";
/// The branches that hold Hailer's own topics.
const BRANCHES: [&str; 3] = ["alert", "assignment", "zone"];
pub(super) const ENTERED: &str = "zone/entered";
pub(super) const LEFT: &str = "zone/left";
pub(super) const RAISED: &str = "alert/raised";
const UPDATED: &str = "alert/updated";
const CANCELLED: &str = "alert/cancelled";
/// The events that a new incident causes even if nobody does anything.
pub(super) const AUTOMATIC: [&str; 2] = ["assignment/offered", "assignment/timed-out"];
pub(super) const PAGE: usize = 1000;

/// Every topic that Hailer makes by itself.
pub(super) fn topics() -> impl Iterator<Item = Topic> {
    let fixed = [ENTERED, LEFT, RAISED, UPDATED, CANCELLED, HELP_TOPIC].map(String::from);
    let states = State::ALL.iter().map(|state| format!("assignment/{state}"));
    fixed.into_iter().chain(states).filter_map(|topic| topic.parse().ok())
}

/// Whether a topic lies in one of Hailer's own branches, which only an admin can subscribe to.
pub(super) fn is_own(topic: &Topic) -> bool {
    topic.as_str().split('/').next().is_some_and(|branch| BRANCHES.contains(&branch))
}

/// Adds the oldest events in the outbox to `rows`, and returns the keys of their entries.
pub(super) async fn read_outbox(events: &Events, rows: &mut Rows) -> Result<Vec<i64>> {
    let entries = outbox::oldest(&events.db, PAGE).await?;
    let keys = entries.iter().map(|entry| entry.key).collect();
    let mut found = Vec::new();
    for OutboxEntry { event, version, .. } in entries {
        let event = match (event, version) {
            (Some(event), _) => Some(event.0),
            (None, Some(key)) => {
                let version = db::with_timeout(versions::by_keys(&events.db, &[key])).await?.pop();
                // Its area may have a million vertices.
                tokio::task::spawn_blocking(|| version.map_or(Ok(None), about_alert)).await??
            }
            (None, None) => None,
        };
        found.extend(event);
    }
    // An event that names a subscriber is erased with them.
    let named: Vec<&str> = found.iter().filter_map(subscriber_in).collect();
    let subscribers = db::with_timeout(lookup::keys_of(&events.db, &named)).await?;
    for event in found {
        let about = subscriber_in(&event).and_then(|id| subscribers.get(id)).copied();
        rows.push(event, true, about)?;
    }
    Ok(keys)
}

fn subscriber_in(event: &Event) -> Option<&str> {
    event.attributes.get("subscriber")?.as_str()
}

fn about_alert(version: Version) -> Result<Option<Event>> {
    let alert = version.content.0;
    let first_block = alert.blocks.into_iter().next().filter(|_| !alert.drill);
    let Some((block, time)) = first_block.zip(version.started_at) else { return Ok(None) };
    let topic = match version.kind {
        Kind::Alert => RAISED,
        Kind::Update => UPDATED,
        Kind::Cancel => CANCELLED,
    };
    let mut attributes = alert.attributes;
    attributes.extend([
        ("alert".into(), json!(alert.id)),
        ("version".into(), json!(version.number)),
        ("hazard".into(), json!(alert.hazard)),
        ("headline".into(), json!(block.text.headline)),
    ]);
    let place = Area::new(block.area.shapes).ok().map(|area| area.centre());
    outbox::event(topic, time, attributes, place).map(Some)
}
