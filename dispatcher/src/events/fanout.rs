//! Forwarding events to their subscribers, and dropping some for those who are offline.
//!
//! Only events take this path. Alerts, cancels and assignments are never dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use hailer_core::links::{Presence, Traffic};
use hailer_core::rules::{Event, Filter};
use hailer_core::{Distance, Key, Scope, Scopes, Topic};
use serde_json::Value;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::config::Setup;
use super::log::{self, Cursor, Entry};
use super::subscriptions::{EventSubscription, Link};
use super::{Events, count, scopes};
use crate::delivery::notices::{self, Notice};
use crate::delivery::{Channel, WORK};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::{self, lookup};

const PAGE: usize = 2000;
/// A batch ends with the event that takes it past this many notices.
const NOTICES_PER_BATCH: usize = 2000;
/// How often the cursor is stored while no event matches a subscription.
const IDLE_CHECKPOINT: Duration = Duration::from_secs(2);

#[derive(sqlx::FromRow)]
struct SubscriptionRow {
    key: i64,
    subscriber: i32,
    #[sqlx(skip)]
    id: String,
    #[sqlx(skip)]
    broker: Option<String>,
    #[sqlx(skip)]
    member_of: Vec<Scope>,
    terms: Json<EventSubscription>,
    created_at: DateTime<Utc>,
    /// Whether any of the subscriber's subscriptions has a threshold.
    estimated: bool,
    presence: Option<Json<Presence>>,
    traffic: Option<Json<Traffic>>,
}

/// The result of processing a range of the log.
#[derive(Default)]
struct Batch {
    position: i64,
    notices: Vec<Notice>,
    /// Sent and dropped, by subscription.
    counts: BTreeMap<i64, [i64; 2]>,
    /// The links whose estimates have moved, by subscriber.
    links: BTreeMap<i32, Link>,
}

pub(super) async fn run(events: &Events) -> Result<Infallible> {
    scopes::warn_of_unknown(events);
    let mut appended = events.signals.watch(log::APPENDED);
    let mut cursor = Cursor::acquire(&events.db, "subscriptions").await?;
    let (mut position, mut saved_at) = (cursor.position, Instant::now());
    loop {
        let (batch, more) = next_batch(events, position).await?;
        position = batch.position;
        if !batch.counts.is_empty()
            || (position > cursor.position && saved_at.elapsed() > IDLE_CHECKPOINT)
        {
            let mut transaction = db::with_timeout(cursor.begin(&events.db, position)).await?;
            for notices in batch.notices.chunks(NOTICES_PER_BATCH) {
                db::with_timeout(notices::enqueue(&events.lanes, &mut transaction, notices))
                    .await?;
            }
            db::with_timeout(batch.save(&mut transaction)).await?;
            db::with_timeout(transaction.commit()).await?;
            saved_at = Instant::now();
            if !batch.notices.is_empty() {
                events.signals.announce(WORK);
            }
            count(&events.delivered, "sent", batch.notices.len());
            count(&events.delivered, "dropped", batch.counts.values().map(|n| n[1] as usize).sum());
        }
        if !more {
            appended.wait(Duration::from_millis(500)).await;
        }
    }
}

/// The batch after `position`, and whether the log has more.
async fn next_batch(events: &Events, position: i64) -> Result<(Batch, bool)> {
    let query = "SELECT max(position), EXISTS (SELECT FROM event_subscriptions) FROM events";
    let (end, wanted): (Option<i64>, bool) =
        db::with_timeout(sqlx::query_as(query).fetch_one(&events.db)).await?;
    let end = end.unwrap_or(0).max(position);
    if end == position || !wanted {
        return Ok((Batch { position: end, ..Batch::default() }, false));
    }
    let page = log::after(&events.db, position, PAGE).await?;
    let topics: BTreeSet<&Topic> = page.iter().map(|entry| &entry.event.topic).collect();
    let branches: BTreeSet<String> =
        topics.into_iter().flat_map(Topic::branches).map(|branch| branch.to_string()).collect();
    let subscriptions = sqlx::query_as(
        "SELECT e.key, e.subscriber, terms, e.created_at, presence, traffic,
                EXISTS (SELECT FROM event_subscriptions o
                        WHERE o.subscriber = e.subscriber AND o.terms ? 'threshold') AS estimated
         FROM event_subscriptions e
         LEFT JOIN link_presence p ON p.subscriber = e.subscriber
         LEFT JOIN link_traffic t ON t.subscriber = e.subscriber
         WHERE e.topic = ANY($1)",
    );
    let mut subscriptions: Vec<SubscriptionRow> =
        db::with_timeout(subscriptions.bind(Vec::from_iter(branches)).fetch_all(&events.db))
            .await?;
    let keys: Vec<i32> = subscriptions.iter().map(|subscription| subscription.subscriber).collect();
    let subscribers = db::with_timeout(lookup::by_keys(&events.db, &keys)).await?;
    subscriptions.retain_mut(|subscription| {
        let found = subscribers.get(&subscription.subscriber);
        found
            .map(|one| {
                (subscription.id, subscription.broker) = (one.id.clone(), one.broker.clone());
                subscription.member_of = registry::scopes::parse(&one.scopes);
            })
            .is_some()
    });
    let setup = Arc::clone(&events.setup);
    let is_scoped = page.iter().any(|entry| entry.event.is_scoped());
    let scopes = if is_scoped { scopes::current(events).await? } else { Arc::default() };
    let batch = move || Batch::new((&setup, &scopes), &page, &subscriptions, end);
    let batch = tokio::task::spawn_blocking(batch).await??;
    let more = batch.position < end;
    Ok((batch, more))
}

impl Batch {
    fn new(
        (setup, scopes): (&Setup, &Scopes),
        page: &[Entry],
        subscriptions: &[SubscriptionRow],
        end: i64,
    ) -> Result<Self> {
        // Equal filters are tested once, and only against events of their own branch.
        let mut index: HashMap<&Topic, BTreeMap<Filter, Vec<&SubscriptionRow>>> = HashMap::new();
        for subscription in subscriptions {
            let EventSubscription { topic, conditions, .. } = &subscription.terms.0;
            let filter = Filter::new(topic.clone(), conditions.clone());
            index.entry(topic).or_default().entry(filter).or_default().push(subscription);
        }
        let (mut batch, now) = (Self { position: end, ..Self::default() }, Utc::now());
        for entry in page {
            batch.position = entry.position;
            let mut by_subscriber: BTreeMap<i32, Vec<&SubscriptionRow>> = BTreeMap::new();
            let visibility = entry.event.visibility(scopes);
            let filters =
                entry.event.topic.branches().filter_map(|branch| index.get(&branch)).flatten();
            for (_, subscriptions) in filters.filter(|(filter, _)| filter.admits(&entry.event)) {
                for subscription in subscriptions
                    .iter()
                    .filter(|it| visibility.admits(&it.member_of) && it.accepts(entry))
                {
                    by_subscriber.entry(subscription.subscriber).or_default().push(subscription);
                }
            }
            for subscriptions in by_subscriber.values() {
                batch.offer(setup, entry, subscriptions, now)?;
            }
            if batch.notices.len() >= NOTICES_PER_BATCH {
                break;
            }
        }
        Ok(batch)
    }

    /// Offers an event to one subscriber, once, under whichever of their `subscriptions` is least
    /// likely to drop it.
    fn offer(
        &mut self,
        setup: &Setup,
        entry: &Entry,
        subscriptions: &[&SubscriptionRow],
        now: DateTime<Utc>,
    ) -> Result<()> {
        let event = &entry.event;
        let Some(first) = subscriptions.iter().min_by_key(|subscription| subscription.key) else {
            return Ok(());
        };
        let (mut subscription, mut chance) = (first, 1.0);
        if first.estimated {
            let link = (self.links.entry(first.subscriber))
                .or_insert_with(|| Link::new(first.presence.clone(), first.traffic.clone(), now));
            link.traffic.record(entry.received_at, event.importance);
            if link.is_offline() {
                let joins = subscriptions
                    .iter()
                    .map(|one| (one, one.terms.join_probability(&setup.settings.link, link)));
                (subscription, chance) =
                    joins.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((first, 1.0));
                chance = link.traffic.join_probability(chance, event.importance);
            }
        }
        let dropped = rand::random::<f64>() >= chance;
        self.counts.entry(subscription.key).or_default()[usize::from(dropped)] += 1;
        if let (false, Value::Object(data)) = (dropped, serde_json::to_value(event)?) {
            self.notices.push(Notice {
                channel: Channel::Event,
                key: Some(Key(subscription.subscriber.cast_unsigned())),
                recipient: subscription.id.clone(),
                broker: subscription.broker.clone(),
                kind: "hailer.event",
                subject: entry.position.to_string(),
                version: 1,
                time: entry.received_at,
                expires: entry.received_at + setup.settings.lifetime.delta(),
                data,
            });
        }
        Ok(())
    }

    async fn save(&self, db: &mut PgConnection) -> Result<()> {
        let traffic = self.links.values().map(|link| serde_json::to_string(&link.traffic));
        sqlx::query(
            "WITH counted AS (
                 UPDATE event_subscriptions e SET sent = e.sent + c.sent, dropped = e.dropped + c.dropped
                 FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS c (key, sent, dropped)
                 WHERE e.key = c.key)
             INSERT INTO link_traffic
             SELECT subscriber, traffic::json FROM unnest($4::integer[], $5::text[]) AS t (subscriber, traffic)
             ON CONFLICT (subscriber) DO UPDATE SET traffic = excluded.traffic",
        )
        .bind(self.counts.keys().copied().collect::<Vec<_>>())
        .bind(self.counts.values().map(|counts| counts[0]).collect::<Vec<_>>())
        .bind(self.counts.values().map(|counts| counts[1]).collect::<Vec<_>>())
        .bind(self.links.keys().copied().collect::<Vec<_>>())
        .bind(traffic.collect::<serde_json::Result<Vec<_>>>()?)
        .execute(db)
        .await?;
        Ok(())
    }
}

impl SubscriptionRow {
    /// Whether an event that passes the filter arrived after the subscription was made, and has the
    /// required quality.
    fn accepts(&self, entry: &Entry) -> bool {
        let Event { quality, time, .. } = &*entry.event;
        let accuracy = quality.get("accuracy_m").and_then(Value::as_f64).map(Distance::from_metres);
        let age = entry.received_at - *time;
        self.created_at <= entry.received_at
            && self
                .terms
                .quality
                .as_ref()
                .is_none_or(|wanted| wanted.is_met(accuracy, age, quality))
    }
}
