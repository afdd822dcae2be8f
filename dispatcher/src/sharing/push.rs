//! Sending positions to those who asked for them.
//!
//! Each round works out who may see whom, and sends the difference from what was last sent. So a
//! move, a change of team and a withdrawal all take one path, however they were made.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{Key, Purpose, Scope, Scopes};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use super::routes::PositionSubscription;
use super::{SharedPosition, Sharing, share};
use crate::delivery::notices::{self, Notice};
use crate::delivery::{Channel, WORK};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};
use crate::registry;
use crate::registry::locations::{self, Location};
use crate::registry::lookup::{self, Addressee};
use crate::registry::{position_subscriptions, scopes};

/// The least time between rounds, however fast positions arrive.
const PAUSE: Duration = Duration::from_millis(200);
/// How long a message is worth delivering.
const LIFETIME: TimeDelta = TimeDelta::minutes(10);

impl Sharing {
    pub fn start(&self, tasks: &Tasks) {
        if self.config.on_broker {
            let options = TaskOptions::named("sharing").wake_on(registry::CHANGED).min_pause(PAUSE);
            let sharing = self.clone();
            tasks.supervise(options, move || Pusher { sharing: sharing.clone(), has_views: true });
        }
    }

    /// Applies a change that has just been committed. Once it returns, nothing that the change
    /// forbids is waiting to be sent. If it fails, the next round applies the change.
    pub async fn apply_changes(&self) {
        if self.config.on_broker
            && let Err(problem) = db::with_timeout(push(self)).await
        {
            tracing::warn!("a change to who sees whom will take effect a little later: {problem}");
        }
    }
}

struct Pusher {
    sharing: Sharing,
    /// The first round, and the one after the last consumer goes, end any views that are left.
    has_views: bool,
}

impl Task for Pusher {
    async fn round(&mut self) -> Result<Duration> {
        self.has_views |= !self.sharing.registry.mirror.read().position_consumers.is_empty();
        if self.has_views {
            self.has_views = db::with_timeout(push(&self.sharing)).await?;
        }
        Ok(Duration::from_secs(1))
    }
}

struct Consumer {
    key: i32,
    id: String,
    broker: Option<String>,
    scopes: Vec<String>,
    wants: Value,
}

/// A consumer's key, and that of the member whom they see.
type Pair = (i32, i32);

#[derive(sqlx::FromRow)]
struct View {
    consumer: i32,
    member: i32,
    subject: String,
    digest: Vec<u8>,
}

/// Sends what has changed, and returns whether anyone still asks for positions.
async fn push(sharing: &Sharing) -> Result<bool> {
    let mut db = db::begin(&sharing.db).await?;
    let lock = "SELECT pg_advisory_xact_lock(hashtext('sharing'), hashtext(current_schema()))";
    sqlx::query(lock).execute(&mut *db).await?;
    let viewers = sqlx::query_scalar("SELECT DISTINCT consumer FROM position_views");
    let viewers: Vec<i32> = viewers.fetch_all(&mut *db).await?;
    let mut requests: BTreeMap<i32, Value> =
        viewers.into_iter().map(|key| (key, Value::Null)).collect();
    requests.extend(position_subscriptions::all(&mut *db).await?);
    let found = lookup::by_keys(&mut *db, &Vec::from_iter(requests.keys().copied())).await?;
    let consumers = found.into_values().filter_map(|Addressee { key, id, broker, scopes }| {
        Some(Consumer { key, id, broker, scopes, wants: requests.remove(&key)? })
    });
    let consumers: Vec<Consumer> = consumers.collect();
    if consumers.is_empty() {
        db.rollback().await?;
        return Ok(false);
    }
    // Message versions are taken from this time, so all dispatchers must use the database's clock.
    let now = sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&mut *db).await?;
    let permitted = permitted(&mut db, &consumers, now).await?;
    // Views are read after positions. Otherwise a member who is erased in between would look like
    // a view that has ended, and be named in a new message.
    let views: Vec<View> = sqlx::query_as("TABLE position_views").fetch_all(&mut *db).await?;
    let mut views: BTreeMap<Pair, View> =
        views.into_iter().map(|v| ((v.consumer, v.member), v)).collect();

    let by_key: HashMap<i32, &Consumer> = consumers.iter().map(|one| (one.key, one)).collect();
    let (mut changed, mut messages) = (Vec::new(), Vec::new());
    for ((consumer, member), (purpose, position)) in permitted {
        let mut data = json!(position);
        data["purpose"] = json!(purpose);
        let digest = Sha256::digest(data.to_string()).to_vec();
        if views.remove(&(consumer, member)).is_none_or(|sent| sent.digest != digest) {
            let subject = format!("positions/{}", position.id);
            messages.push(by_key[&consumer].notice("hailer.position", &subject, data, now));
            changed.push(View { consumer, member, subject, digest });
        }
    }
    save_views(&mut db, &changed, &messages, &views).await?;
    for View { consumer, subject, .. } in views.values() {
        let data = json!({"id": subject.strip_prefix("positions/")});
        messages.extend(
            by_key.get(consumer).map(|to| to.notice("hailer.position-ended", subject, data, now)),
        );
    }
    notices::enqueue(&sharing.lanes, &mut db, &messages).await?;
    db.commit().await?;
    if !messages.is_empty() {
        sharing.signals.announce(WORK);
    }
    Ok(true)
}

/// What each consumer may see of each member. Of their subscriptions, the first that gets anything
/// counts.
async fn permitted(
    db: &mut PgConnection,
    consumers: &[Consumer],
    now: DateTime<Utc>,
) -> Result<BTreeMap<Pair, (Purpose, SharedPosition)>> {
    let graph = scopes::read(db).await?.unwrap_or_default();
    let visible: Vec<_> =
        consumers.iter().flat_map(|consumer| consumer.visible_scopes(&graph)).collect();
    let all: BTreeSet<&str> =
        visible.iter().flat_map(|(.., seen)| seen).map(Scope::as_str).collect();
    let purposes: Vec<Purpose> = visible.iter().map(|(_, want, _)| want.purpose).collect();
    let members = locations::in_scopes(db, (&Vec::from_iter(all), &purposes), ("", None)).await?;
    let mut by_scope: HashMap<&str, Vec<&Location>> = HashMap::new();
    for member in &members {
        member.scopes.iter().for_each(|scope| by_scope.entry(scope).or_default().push(member));
    }

    let mut permitted = BTreeMap::new();
    for (consumer, want, seen) in &visible {
        let members = seen.iter().filter_map(|scope| by_scope.get(scope.as_str())).flatten();
        for member in members.filter(|member| member.key != *consumer) {
            if let Some(position) = share(member, want.purpose, &want.quality, now) {
                permitted.entry((*consumer, member.key)).or_insert((want.purpose, position));
            }
        }
    }
    Ok(permitted)
}

/// Stores the new views, each with its message, and removes the ended ones. Either way the older
/// messages go, sent or not, so that the database holds no trail of where anyone has been.
async fn save_views(
    db: &mut PgConnection,
    changed: &[View],
    messages: &[Notice],
    ended: &BTreeMap<Pair, View>,
) -> Result<()> {
    if changed.is_empty() && ended.is_empty() {
        return Ok(());
    }
    notices::remove_superseded(db, messages).await?;
    sqlx::query(
        "WITH new AS (
             SELECT * FROM unnest($1::int[], $2::int[], $3::text[], $4::text[], $5::bytea[])
                 AS new (consumer, member, recipient, subject, digest)),
         stored AS (
             INSERT INTO position_views TABLE new
             ON CONFLICT (consumer, member) DO UPDATE SET digest = excluded.digest)
         DELETE FROM position_views
         WHERE (consumer, member) IN (SELECT * FROM unnest($6::int[], $7::int[]))",
    )
    .bind(changed.iter().map(|view| view.consumer).collect::<Vec<_>>())
    .bind(changed.iter().map(|view| view.member).collect::<Vec<_>>())
    .bind(messages.iter().map(|message| message.recipient.as_str()).collect::<Vec<_>>())
    .bind(changed.iter().map(|view| view.subject.as_str()).collect::<Vec<_>>())
    .bind(changed.iter().map(|view| &view.digest[..]).collect::<Vec<_>>())
    .bind(ended.keys().map(|pair| pair.0).collect::<Vec<_>>())
    .bind(ended.keys().map(|pair| pair.1).collect::<Vec<_>>())
    .execute(db)
    .await?;
    Ok(())
}

impl Consumer {
    /// Each of their subscriptions, with the scopes into which it lets them see just now.
    fn visible_scopes(&self, graph: &Scopes) -> Vec<(i32, PositionSubscription, BTreeSet<Scope>)> {
        let wants: Vec<PositionSubscription> =
            serde_json::from_value(self.wants.clone()).unwrap_or_default();
        let own = scopes::parse(&self.scopes);
        let with_scopes = |want: PositionSubscription| {
            let taken = own.iter().filter(|scope| want.covers(scope));
            let seen = taken.flat_map(|scope| graph.positions_seen_from(scope)).collect();
            (self.key, want, seen)
        };
        wants.into_iter().map(with_scopes).collect()
    }

    fn notice(&self, kind: &'static str, subject: &str, data: Value, now: DateTime<Utc>) -> Notice {
        Notice {
            channel: Channel::Event,
            key: Some(Key(self.key.cast_unsigned())),
            recipient: self.id.clone(),
            broker: self.broker.clone(),
            kind,
            subject: subject.to_owned(),
            version: now.timestamp_micros(),
            time: now,
            expires: now + LIFETIME,
            data: if let Value::Object(data) = data { data } else { Map::new() },
        }
    }
}
