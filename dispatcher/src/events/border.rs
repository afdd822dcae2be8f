//! The events that may leave for a neighbour, and those that come from one.
//!
//! An event crosses one border at most. Neither a neighbour's event nor what a rule makes of it goes
//! any further, so nothing can loop or come by two paths, however the agencies are joined.

use std::collections::{BTreeSet, HashMap};

use chrono::{TimeDelta, Utc};
use hailer_core::Topic;
use hailer_core::rules::{Event, Filter};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};

use super::log::{self, Entry, Rows};
use super::report::{EventReport, MAX_BYTES, MAX_CLOCK_SKEW};
use super::{Events, count, own};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::registry::lookup;

pub(crate) const APPENDED: Signal = log::APPENDED;
/// What the source of a neighbour's event begins with.
pub(super) const PEER_SOURCE: &str = "peer:";
/// Marks an event whose time is only when it was stored. As at home, it is not late for the rules,
/// unless it has been on its way for so long that its age matters.
const UNDATED: &str = "undated";
const UNDATED_FOR: TimeDelta = TimeDelta::minutes(1);
const PAGE: usize = 2000;
/// A batch ends with the event that takes it past this.
const BATCH_BYTES: usize = 128 * 1024;

/// Whether the topic is one of Hailer's own, which say where people are and never cross.
pub(crate) fn is_private(topic: &Topic) -> bool {
    own::is_own(topic)
}

/// What the rules and subscribers would hear under a branch. Any topic or bound that a subscriber writes
/// may tell who or where they are, so for them the whole branch is asked for.
pub(crate) async fn wanted(events: &Events, branch: &Topic) -> Result<Vec<Filter>> {
    let is_subscribed = sqlx::query_scalar::<_, bool>(
        "SELECT EXISTS (SELECT FROM event_subscriptions
                        WHERE topic = ANY($1) OR starts_with(topic, $2))",
    )
    .bind(Vec::from_iter(branch.branches().map(|above| above.to_string())))
    .bind(format!("{branch}/"));
    if db::with_timeout(is_subscribed.fetch_one(&events.db)).await? {
        return Ok(vec![Filter::new(branch.clone(), Vec::new())]);
    }
    let of_rules = events.setup.rules.iter().flat_map(|rule| rule.rule.filters());
    Ok(of_rules.filter_map(|filter| filter.within(branch)).collect())
}

/// How many neighbours want this topic, or one above or below it.
pub(super) async fn demand(events: &Events, topic: &Topic) -> Result<i64> {
    let wanting = sqlx::query_scalar(
        "SELECT count(DISTINCT peer) FROM event_exports, unnest(topics) AS topic
         WHERE checked_at > now() - interval '1 minute'
             AND (topic = ANY($1) OR starts_with(topic, $2))",
    );
    let above = Vec::from_iter(topic.branches().map(|branch| branch.to_string()));
    Ok(wanting.bind(above).bind(format!("{topic}/")).fetch_one(&events.db).await?)
}

/// How long an event is worth sending.
pub(crate) fn lifetime(events: &Events) -> TimeDelta {
    events.setup.settings.lifetime.delta()
}

/// How many events have left for a peer.
pub(crate) async fn sent_to(db: &PgPool, peer: &str) -> Result<i64> {
    let sent = sqlx::query_scalar("SELECT sent FROM event_exports WHERE peer = $1").bind(peer);
    Ok(sent.fetch_optional(db).await?.unwrap_or(0))
}

/// What a stretch of the log holds for one peer.
pub(crate) struct Export<'a> {
    peer: &'a str,
    from: i64,
    pub to: i64,
    pub has_more: bool,
    pub events: Vec<Value>,
}

impl<'a> Export<'a> {
    /// The next stretch, if the log has one. `agency` is this one's name, which the peer's conditions
    /// on `source` will see.
    pub async fn next(
        events: &Events,
        (agency, peer): (&str, &'a str),
        filters: &[Filter],
    ) -> Result<Option<Self>> {
        let topics = BTreeSet::from_iter(filters.iter().map(|filter| filter.topic.as_str()));
        // A peer that begins to want something gets nothing from before.
        let marks = sqlx::query_as(
            "WITH log AS (SELECT coalesce(max(position), 0) AS last FROM events),
             stored AS (SELECT position, topics, checked_at FROM event_exports WHERE peer = $1),
             start AS (SELECT coalesce((SELECT position FROM stored WHERE topics <> '{}'), last) AS at
                       FROM log),
             noted AS (
                 INSERT INTO event_exports AS e (peer, position, topics) SELECT $1, at, $2 FROM start
                 WHERE NOT EXISTS (SELECT FROM stored
                                   WHERE topics = $2 AND checked_at > now() - interval '10 seconds')
                 ON CONFLICT (peer) DO UPDATE SET topics = $2, checked_at = now(),
                     position = greatest(e.position, excluded.position))
             SELECT at, last FROM start, log",
        );
        let marks = marks.bind(peer).bind(Vec::from_iter(topics)).fetch_one(&events.db);
        let (from, last): (i64, i64) = db::with_timeout(marks).await?;
        if from >= last || filters.is_empty() {
            return Ok(None);
        }
        let page = log::after(&events.db, from, PAGE).await?;
        let mut to = page.last().map_or(last, |entry| entry.position);
        let (agency, filters) = (agency.to_owned(), filters.to_vec());
        let since = Utc::now() - lifetime(events);
        let choosing = move || {
            let is_wanted = |Entry { event, received_at, .. }: &Entry| {
                let event = as_theirs(&agency, Event::clone(event));
                *received_at > since && filters.iter().any(|filter| filter.admits(&event))
            };
            Vec::from_iter(page.into_iter().filter(is_wanted))
        };
        let chosen = tokio::task::spawn_blocking(choosing).await?;
        let judged = chosen.iter().map(|it| (it.position, Event::clone(&it.event))).collect();
        let kept_back = db::with_timeout(kept_back(&events.db, judged)).await?;
        let (mut leaving, mut bytes) = (Vec::new(), 0);
        for entry in chosen.iter().filter(|entry| !kept_back.contains(&entry.position)) {
            let mut event = Event::clone(&entry.event);
            if event.source.starts_with(own::RULE_SOURCE) {
                event.time = entry.received_at;
                event.attributes.remove("evidence");
            }
            let is_undated = event.time == entry.received_at;
            let mut event = serde_json::to_value(event)?;
            event[UNDATED] = is_undated.into();
            bytes += event.to_string().len();
            leaving.push(event);
            if bytes > BATCH_BYTES {
                to = entry.position;
                break;
            }
        }
        Ok(Some(Self { peer, from, to, has_more: to < last, events: leaving }))
    }

    /// Moves the peer's place in the log past it. False if another dispatcher has done so.
    pub async fn mark_sent(&self, db: &mut PgConnection) -> Result<bool> {
        let moving = sqlx::query(
            "UPDATE event_exports SET position = $3, sent = sent + $4
             WHERE peer = $1 AND position = $2",
        );
        let moving = moving.bind(self.peer).bind(self.from).bind(self.to);
        Ok(moving.bind(self.events.len() as i64).execute(db).await?.rows_affected() == 1)
    }
}

fn as_theirs(agency: &str, mut event: Event) -> Event {
    event.source = format!("{PEER_SOURCE}{agency}:{}", event.source);
    event
}

fn is_about_people(event: &Event) -> bool {
    own::is_own(&event.topic) || event.is_scoped() || event.attributes.contains_key("subscriber")
}

/// What a match is known to be made of.
#[derive(sqlx::FromRow)]
struct Causes {
    id: String,
    evidence: Json<Vec<Event>>,
    keys: Json<HashMap<String, String>>,
    value: Option<f64>,
}

impl Causes {
    /// An aggregate's evidence is its last reading. That tells where the others came from only if
    /// they all have its source, and that is not a rule, whose events each have causes of their own.
    fn are_all_known(&self) -> bool {
        let source = self.keys.get("source");
        self.value.is_none() || source.is_some_and(|it| !it.starts_with(own::RULE_SOURCE))
    }
}

async fn causes_of(db: &PgPool, ids: &[&str]) -> Result<HashMap<String, Causes>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let found = sqlx::query_as("SELECT id, evidence, keys, value FROM matches WHERE id = ANY($1)");
    let found: Vec<Causes> = found.bind(ids).fetch_all(db).await?;
    Ok(found.into_iter().map(|causes| (causes.id.clone(), causes)).collect())
}

/// The positions of those that must not cross. What a rule emits is judged by its evidence too, back
/// through other rules, which cannot form a circle.
async fn kept_back(db: &PgPool, mut judged: Vec<(i64, Event)>) -> Result<BTreeSet<i64>> {
    let mut kept = BTreeSet::new();
    while !judged.is_empty() {
        let is_emitted = |event: &Event| event.source.starts_with(own::RULE_SOURCE);
        let sources = Vec::from_iter(judged.iter().map(|(_, event)| event.source.as_str()));
        let subscribers = lookup::keys_of(db, &sources).await?;
        let emitted = judged.iter().filter(|(_, event)| is_emitted(event));
        let found = causes_of(db, &Vec::from_iter(emitted.map(|it| it.1.id.as_str()))).await?;
        for (position, event) in std::mem::take(&mut judged) {
            let causes = found.get(&event.id).filter(|it| is_emitted(&event) && it.are_all_known());
            if is_about_people(&event)
                || event.source.starts_with(PEER_SOURCE)
                || subscribers.contains_key(&event.source)
                || is_emitted(&event) && causes.is_none()
            {
                kept.insert(position);
            } else if let Some(causes) = causes {
                judged.extend(causes.evidence.iter().map(|cause| (position, cause.clone())));
            }
        }
    }
    Ok(kept)
}

/// Whether a rule raised this alert from an event that must not cross. It may then name a resident or
/// lie at their home, or else every neighbour that had the event may raise the same.
pub(crate) async fn alert_is_kept_back(db: &PgPool, id: &str, raised_by: &str) -> Result<bool> {
    if !raised_by.starts_with(own::RULE_SOURCE) {
        return Ok(false);
    }
    let found = db::with_timeout(causes_of(db, &[id])).await?;
    let Some(causes) = found.get(id) else { return Ok(true) };
    let judged = causes.evidence.iter().map(|cause| (0, cause.clone())).collect();
    Ok(!db::with_timeout(kept_back(db, judged)).await?.is_empty())
}

/// Stores those of a peer's events that lie under `branches`, and then fails if any other was among them.
pub(crate) async fn import(
    events: &Events,
    peer: &str,
    branches: &[Topic],
    batch: Vec<Value>,
) -> Result<()> {
    let read = |json: Value| {
        let json = json.to_string();
        // It has gained an id and a time since it was reported.
        if json.len() > 2 * MAX_BYTES {
            return Err(Problem::too_large(format!("an event is at most {MAX_BYTES} bytes")));
        }
        let event = hailer_formats::json::read::<EventReport>(json.as_bytes())?.replayed()?;
        if is_about_people(&event) || !branches.iter().any(|branch| branch.covers(&event.topic)) {
            let cause = format!("this `{}` is not taken from `{peer}`", event.topic);
            return Err(Problem::invalid("topic", cause));
        }
        if event.time - Utc::now() > MAX_CLOCK_SKEW {
            return Err(Problem::invalid("time", "it is in the future; check the peer's clock"));
        }
        Ok(as_theirs(peer, event))
    };
    let (mut rows, mut refused) = (Rows::new(&events.setup), Vec::new());
    for mut json in batch {
        let is_undated =
            json.as_object_mut().and_then(|it| it.remove(UNDATED)) == Some(true.into());
        let storing = read(json).and_then(|event| {
            let keeps_its_time = !is_undated || Utc::now() - event.time > UNDATED_FOR;
            rows.push(event, keeps_its_time, None)
        });
        refused.extend(storing.err());
    }
    let stored = {
        let _guard = events.appending.lock().await;
        db::with_timeout(log::append(&events.db, &rows, None)).await?
    };
    events.signals.announce(log::APPENDED);
    let counts = [stored, rows.len() - stored, refused.len()];
    for (outcome, n) in ["stored", "repeat", "rejected"].into_iter().zip(counts) {
        count(&events.received, outcome, n);
    }
    refused.into_iter().next().map_or(Ok(()), Err)
}
