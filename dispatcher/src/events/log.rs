//! The event log, and each reader's cursor in it.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::links::Importance;
use hailer_core::rules::Event;
use hailer_core::{Attributes, Point, Scope};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, PgPool, Row};

use super::Events;
use super::config::Setup;
use super::scopes::TopicScopes;
use crate::platform::db::{self, Transaction};
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;

/// The log has grown.
pub(super) const APPENDED: Signal = Signal("events");

/// An event as the log holds it.
pub(super) struct Entry {
    pub position: i64,
    pub received_at: DateTime<Utc>,
    pub event: Arc<Event>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<u64>,
    attributes: Attributes,
    #[serde(skip_serializing_if = "Attributes::is_empty")]
    quality: Attributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Point>,
    importance: Importance,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scopes: Vec<Scope>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inherited_scopes: Vec<Vec<Scope>>,
}

/// Events that are ready to be appended, column by column.
pub(super) struct Rows {
    topic_scopes: TopicScopes,
    sources: Vec<String>,
    ids: Vec<String>,
    topics: Vec<String>,
    times: Vec<Option<DateTime<Utc>>>,
    details: Vec<String>,
    about: Vec<Option<i32>>,
}

impl Rows {
    pub fn new(setup: &Setup) -> Self {
        let (sources, ids, topics, times, details, about) = Default::default();
        let topic_scopes = setup.settings.scopes.clone();
        Self { topic_scopes, sources, ids, topics, times, details, about }
    }

    /// An event that is not `dated` gets the time at which it is appended, and so is never late.
    pub fn push(&mut self, mut event: Event, dated: bool, about: Option<i32>) -> Result<()> {
        self.topic_scopes.apply(&mut event);
        let Event {
            scopes,
            inherited_scopes,
            sequence,
            attributes,
            quality,
            place,
            importance,
            ..
        } = event;
        let details =
            Details { scopes, inherited_scopes, sequence, attributes, quality, place, importance };
        self.details.push(serde_json::to_string(&details)?);
        self.sources.push(event.source);
        self.ids.push(event.id);
        self.topics.push(event.topic.as_str().to_owned());
        self.times.push(dated.then_some(event.time));
        self.about.push(about);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }
}

/// Appends the events that are not duplicates, and returns how many. Times before `earliest` are
/// raised to it. The lock taken here blocks every other writer until the commit.
pub(super) async fn append(
    db: impl PgExecutor<'_>,
    rows: &Rows,
    earliest: Option<DateTime<Utc>>,
) -> Result<usize> {
    let appending = sqlx::query(
        "WITH locked AS MATERIALIZED (
             SELECT clock_timestamp() AS now
             FROM pg_advisory_xact_lock('events'::regclass::oid::bigint))
         INSERT INTO events (received_at, source, id, topic, time, details, about)
         SELECT now, source, id, topic, greatest(coalesce(time, now), $7), details::json, about
         FROM locked, unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[], $5::text[],
                             $6::integer[]) AS given (source, id, topic, time, details, about)
         ON CONFLICT (source, id) DO NOTHING",
    )
    .bind(&rows.sources)
    .bind(&rows.ids)
    .bind(&rows.topics)
    .bind(&rows.times)
    .bind(&rows.details)
    .bind(&rows.about)
    .bind(earliest);
    Ok(appending.execute(db).await?.rows_affected() as usize)
}

/// A time by the database's clock, such that every event received before it can now be read.
pub(super) async fn committed_up_to(db: &PgPool) -> Result<DateTime<Utc>> {
    let time = "SELECT clock_timestamp() FROM pg_advisory_xact_lock_shared('events'::regclass::oid::bigint)";
    db::with_timeout(sqlx::query_scalar(time).fetch_one(db)).await
}

/// Up to `limit` events after `position`, in order.
pub(super) async fn after(db: &PgPool, position: i64, limit: usize) -> Result<Vec<Entry>> {
    let query = "SELECT position, received_at, id, topic, source, time, details FROM events
                 WHERE position > $1 ORDER BY position LIMIT $2";
    read(db, query, position, limit).await
}

/// Up to `limit` events before `position`, the newest first.
pub(super) async fn before(db: &PgPool, position: i64, limit: usize) -> Result<Vec<Entry>> {
    let query = "SELECT position, received_at, id, topic, source, time, details FROM events
                 WHERE position < $1 ORDER BY position DESC LIMIT $2";
    read(db, query, position, limit).await
}

async fn read(db: &PgPool, query: &'static str, from: i64, limit: usize) -> Result<Vec<Entry>> {
    let rows =
        db::with_timeout(sqlx::query(query).bind(from).bind(limit as i64).fetch_all(db)).await?;
    if rows.len() < 100 {
        return rows.iter().map(entry).collect();
    }
    tokio::task::spawn_blocking(move || rows.iter().map(entry).collect()).await?
}

fn entry(row: &PgRow) -> Result<Entry> {
    let topic = row.try_get_unchecked::<&str, _>(3)?.parse().map_err(Problem::internal)?;
    let mut event = Event::new(row.try_get(2)?, topic, row.try_get(4)?, row.try_get(5)?);
    let details: Details = serde_json::from_str(row.try_get_unchecked(6)?)?;
    (event.attributes, event.quality) = (details.attributes, details.quality);
    (event.sequence, event.place) = (details.sequence, details.place);
    event.importance = details.importance;
    (event.scopes, event.inherited_scopes) = (details.scopes, details.inherited_scopes);
    Ok(Entry { position: row.try_get(0)?, received_at: row.try_get(1)?, event: Arc::new(event) })
}

/// A reader's position in the log, fenced by an epoch.
pub(super) struct Cursor {
    reader: &'static str,
    epoch: i64,
    /// The results of the log up to here have been committed.
    pub position: i64,
}

impl Cursor {
    /// Takes the cursor over. Once this returns, no earlier holder can commit anything more.
    pub async fn acquire(db: &PgPool, reader: &'static str) -> Result<Self> {
        let taking = sqlx::query_as(
            "UPDATE event_cursors SET epoch = epoch + 1 WHERE reader = $1 RETURNING epoch, position",
        );
        let (epoch, position) = db::with_timeout(taking.bind(reader).fetch_one(db)).await?;
        Ok(Self { reader, epoch, position })
    }

    /// Begins the transaction that moves the cursor to `position`. After any error, acquire it
    /// again.
    pub async fn begin(&mut self, db: &PgPool, position: i64) -> Result<Transaction> {
        let mut transaction = db::begin(db).await?;
        let moving = "UPDATE event_cursors SET position = $3 WHERE reader = $1 AND epoch = $2";
        let moving = sqlx::query(moving).bind(self.reader).bind(self.epoch).bind(position);
        if moving.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Problem::conflict("another dispatcher has taken over"));
        }
        self.position = position;
        Ok(transaction)
    }
}

/// Removes the events that are older than `events.keep` and that every reader has finished with.
pub(super) async fn prune(events: &Events) -> Result<()> {
    const STEP: i64 = 20_000;
    loop {
        let removing = sqlx::query(
            "DELETE FROM events WHERE received_at < now() - $1 AND position <= least(
                 (SELECT position FROM events ORDER BY position OFFSET $2 - 1 LIMIT 1),
                 (SELECT min(position) FROM event_cursors), (SELECT min(resume_after) FROM rules))",
        );
        let removing = removing.bind(events.setup.settings.keep.std()).bind(STEP);
        if db::with_timeout(removing.execute(&events.db)).await?.rows_affected() < STEP as u64 {
            return Ok(());
        }
    }
}
