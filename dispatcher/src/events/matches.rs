//! Stored matches, and acting on them.
//!
//! A match's id is also that of its alert, incident or event. Creating one of those again under the
//! same id changes nothing, so an action whose outcome is unknown is simply retried.

use std::convert::Infallible;
use std::time::Duration;

use chrono::{DateTime, Utc};
use hailer_core::rules::{Event, Match};
use hailer_formats::alert::Alert;
use serde::Serialize;
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use utoipa::ToSchema;

use super::action::PlannedAction;
use super::config::{NamedRule, Setup};
use super::{Events, own};
use crate::platform::access::{Caller, Role};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::registry::lookup;
use crate::{alerts, incidents};

/// A match waits to be acted on.
pub(super) const FOUND: Signal = Signal("matches");

pub(super) struct NewMatch {
    id: String,
    rule: String,
    found: Match,
    planned: Result<PlannedAction, String>,
}

/// One firing of a rule.
#[derive(Serialize, ToSchema, sqlx::FromRow)]
pub(super) struct RuleMatch {
    #[serde(skip)]
    pub key: i64,
    /// Also the id of its alert, incident or event.
    id: String,
    rule: String,
    /// The event time at which the pattern was complete.
    time: DateTime<Utc>,
    /// The value of each of the rule's keys.
    #[schema(value_type = Object)]
    keys: Value,
    #[schema(value_type = Vec<Event>)]
    evidence: Value,
    /// Of the rule's aggregate, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<f64>,
    /// `pending`, `done` or `failed`.
    state: String,
    /// Why it has failed, or is still pending.
    cause: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Pending {
    key: i64,
    id: String,
    rule: String,
    time: DateTime<Utc>,
    #[sqlx(rename = "deed")]
    planned: Option<Json<PlannedAction>>,
    cause: Option<String>,
}

impl NewMatch {
    pub fn new(setup: &Setup, rule: &NamedRule, found: Match) -> Self {
        let id = format!("{}-{}", rule.name, uuid::Uuid::now_v7());
        let planned = rule.action.plan((&rule.name, &id), &found, &setup.zones);
        Self { id, rule: rule.name.clone(), found, planned }
    }

    pub fn has_action(&self) -> bool {
        self.planned.is_ok()
    }

    fn subscriber(&self) -> Option<&str> {
        self.found.key.get("subscriber").map(String::as_str)
    }

    /// Its event, if that is all that it asks for.
    fn emission(&self) -> Option<&Event> {
        match &self.planned {
            Ok(PlannedAction::Emit(event)) => Some(event),
            _ => None,
        }
    }
}

/// A rule's state can outlive a subscriber, and must not bring their name back.
pub(super) async fn drop_erased(db: &PgPool, matches: &mut Vec<NewMatch>) -> Result<()> {
    let named: Vec<&str> = matches.iter().filter_map(NewMatch::subscriber).collect();
    if !named.is_empty() {
        let erased = lookup::erased(db, &named).await?;
        matches.retain(|one| !erased.iter().any(|id| Some(id.as_str()) == one.subscriber()));
    }
    Ok(())
}

/// Stores matches. One that only emits an event is done at once. The others are left pending.
pub(super) async fn insert(
    events: &Events,
    db: &mut PgConnection,
    matches: &[NewMatch],
) -> Result<()> {
    for matches in matches.chunks(1000) {
        let json = |part: fn(&NewMatch) -> serde_json::Result<String>| {
            matches.iter().map(part).collect::<serde_json::Result<Vec<_>>>()
        };
        let named: Vec<&str> = matches.iter().filter_map(NewMatch::subscriber).collect();
        let subscribers = lookup::keys_of(&mut *db, &named).await?;
        let about = |one: &NewMatch| subscribers.get(one.subscriber()?).copied();
        let state = |one: &NewMatch| if one.emission().is_some() { "done" } else { "pending" };
        sqlx::query(
            "INSERT INTO matches (id, rule, time, keys, evidence, deed, state, cause, about, value)
             SELECT id, rule, time, keys::json, evidence::json, nullif(deed, 'null')::json, state, cause,
                    about, value
             FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[], $5::text[], $6::text[],
                         $7::text[], $8::text[], $9::integer[], $10::float8[])
                 AS m (id, rule, time, keys, evidence, deed, state, cause, about, value)",
        )
        .bind(matches.iter().map(|one| one.id.as_str()).collect::<Vec<_>>())
        .bind(matches.iter().map(|one| one.rule.as_str()).collect::<Vec<_>>())
        .bind(matches.iter().map(|one| one.found.time).collect::<Vec<_>>())
        .bind(json(|one| serde_json::to_string(&one.found.key))?)
        .bind(json(|one| serde_json::to_string(&one.found.evidence))?)
        .bind(json(|one| serde_json::to_string(&one.planned.as_ref().ok()))?)
        .bind(matches.iter().map(state).collect::<Vec<_>>())
        .bind(matches.iter().map(|one| one.planned.as_ref().err().cloned()).collect::<Vec<_>>())
        .bind(matches.iter().map(about).collect::<Vec<_>>())
        .bind(matches.iter().map(|one| one.found.value).collect::<Vec<_>>())
        .execute(&mut *db)
        .await?;
        let emitted: Vec<Event> = matches.iter().filter_map(NewMatch::emission).cloned().collect();
        events.outbox.add(db, &emitted).await?;
    }
    Ok(())
}

pub(super) async fn run(events: &Events) -> Result<Infallible> {
    let mut found = events.signals.watch(FOUND);
    loop {
        let pending = sqlx::query_as(
            "SELECT key, id, rule, time, deed, cause FROM matches
             WHERE state = 'pending' AND retry_at <= now() ORDER BY key LIMIT 20",
        );
        let pending: Vec<Pending> = db::with_timeout(pending.fetch_all(&events.db)).await?;
        if pending.is_empty() {
            found.wait(Duration::from_secs(1)).await;
        }
        for one in pending {
            let (key, id, rule) = (one.key, one.id.clone(), one.rule.clone());
            let outcome = act(events, one).await;
            let state = match &outcome {
                Ok(()) => "done",
                Err(problem) if problem.is_transient() => "pending",
                Err(_) => "failed",
            };
            let cause = outcome.err().map(|problem| problem.detail);
            match &cause {
                None => tracing::info!(rule, id, "a rule has fired"),
                Some(cause) => {
                    tracing::error!(rule, id, state, "a rule's action failed: {cause}")
                }
            }
            events.count_for_rule(&rule, "failed", (state == "failed").into());
            let marking = sqlx::query(
                "UPDATE matches SET state = $2, cause = $3, retry_at = now() + interval '2 seconds'
                 WHERE key = $1 AND state = 'pending'",
            );
            db::with_timeout(marking.bind(key).bind(state).bind(cause).execute(&events.db)).await?;
        }
    }
}

async fn act(events: &Events, pending: Pending) -> Result<()> {
    let Some(Json(planned)) = pending.planned else {
        return Err(Problem::conflict(pending.cause.unwrap_or_default()));
    };
    let settings = &events.setup.settings;
    if Utc::now() - pending.time > settings.lifetime.delta() + settings.lateness.delta() {
        let cause = format!("it is older than events.lifetime, {}", settings.lifetime);
        return Err(Problem::conflict(cause));
    }
    let caller = Caller::internal(format!("{}{}", own::RULE_SOURCE, pending.rule), Role::Sender);
    match &planned {
        PlannedAction::Alert(alert) | PlannedAction::Hold(alert) => {
            let (alert, warnings) = Alert::from_json(&serde_json::to_vec(alert)?)?;
            let mut request = alerts::Request::new(alert, warnings);
            request.hold = matches!(planned, PlannedAction::Hold(_));
            alerts::raise(&events.alerts, &caller, request).await.map(drop)
        }
        PlannedAction::Incident(incident) => {
            let incident = hailer_formats::json::read(&serde_json::to_vec(incident)?)?;
            incidents::open(&events.incidents, &caller, incident).await.map(drop)
        }
        PlannedAction::Emit(_) => Ok(()),
    }
}

/// Matches before the one with the key `before`, the newest first.
pub(super) async fn page(
    events: &Events,
    rule: Option<&str>,
    before: i64,
    limit: i64,
) -> Result<Vec<RuleMatch>> {
    let page = sqlx::query_as(
        "SELECT * FROM matches WHERE key < $1 AND ($3::text IS NULL OR rule = $3)
         ORDER BY key DESC LIMIT $2",
    );
    Ok(page.bind(before).bind(limit).bind(rule).fetch_all(&events.db).await?)
}

pub(super) async fn get(events: &Events, id: &str) -> Result<RuleMatch> {
    let found = sqlx::query_as("SELECT * FROM matches WHERE id = $1").bind(id);
    found.fetch_optional(&events.db).await?.ok_or_else(|| Problem::unknown("match", id))
}

/// The evidence is kept for as long as an alert's records are.
pub(super) async fn prune(events: &Events) -> Result<()> {
    let removing = sqlx::query(
        "DELETE FROM matches WHERE key IN (
             SELECT key FROM matches WHERE time < now() - $1 AND state <> 'pending' LIMIT 100000)",
    );
    db::with_timeout(removing.bind(events.alerts.config.keep.std()).execute(&events.db))
        .await
        .map(drop)
}
