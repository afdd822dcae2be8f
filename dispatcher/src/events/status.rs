//! How the rules are doing, and whether anyone is listening to a topic.

use chrono::{DateTime, Utc};
use hailer_core::{Span, Topic};
use serde::Serialize;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::Events;
use super::matching::RuleCounts;
use crate::platform::problem::Result;

/// The rules, as of their last checkpoint, which is at most a few seconds old.
#[derive(Serialize, ToSchema)]
pub(super) struct Rules {
    lateness: Span,
    rules: Vec<RuleState>,
}

#[derive(Serialize, ToSchema)]
struct RuleState {
    name: String,
    when: String,
    /// `alert`, `hold`, `incident` or `emit`.
    action: &'static str,
    cooldown: Span,
    /// The event time up to which matching is done.
    watermark: Option<DateTime<Utc>>,
    /// How many keys it remembers.
    keys: i64,
    #[serde(flatten)]
    tally: RuleCounts,
}

/// Who would hear an event of this topic, or of one below it.
#[derive(Serialize, ToSchema)]
pub(super) struct Demand {
    topic: Topic,
    /// If false, a source may keep such events to itself.
    wanted: bool,
    rules: usize,
    subscriptions: i64,
    /// The neighbours that have asked for it.
    peers: i64,
}

#[derive(sqlx::FromRow)]
struct RuleCheckpoint {
    name: String,
    pattern: String,
    watermark: DateTime<Utc>,
    keys: i64,
    tally: Json<RuleCounts>,
}

pub(super) async fn rules(events: &Events) -> Result<Rules> {
    let saved: Vec<RuleCheckpoint> =
        sqlx::query_as("SELECT * FROM rules").fetch_all(&events.db).await?;
    let rules = events.setup.rules.iter().map(|rule| {
        let saved =
            saved.iter().find(|saved| saved.name == rule.name && saved.pattern == rule.when);
        RuleState {
            name: rule.name.clone(),
            when: rule.when.clone(),
            action: rule.action.name(),
            cooldown: rule.limits.cooldown,
            watermark: saved.map(|saved| saved.watermark),
            keys: saved.map_or(0, |saved| saved.keys),
            tally: saved.map(|saved| saved.tally.0).unwrap_or_default(),
        }
    });
    Ok(Rules { lateness: events.setup.settings.lateness, rules: rules.collect() })
}

pub(super) async fn demand(events: &Events, topic: Topic) -> Result<Demand> {
    let rules = events.setup.rules.iter().filter(|rule| rule.listens_to(&topic)).count();
    let subscriptions = sqlx::query_scalar(
        "SELECT count(*) FROM event_subscriptions WHERE topic = ANY($1) OR starts_with(topic, $2)",
    )
    .bind(topic.branches().map(|branch| branch.to_string()).collect::<Vec<_>>())
    .bind(format!("{topic}/"))
    .fetch_one(&events.db)
    .await?;
    let peers = super::border::demand(events, &topic).await?;
    let wanted = rules > 0 || subscriptions > 0 || peers > 0;
    Ok(Demand { topic, wanted, rules, subscriptions, peers })
}
