//! Watching the live versions: passing people on to the next broker, and reporting trouble in the log
//! and the metrics. Every dispatcher does it, and the version's row makes them take turns.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::read::Reach;
use super::{adding, trouble};
use crate::alerts::Alerts;
use crate::alerts::receipts::FAILED;
use crate::delivery::{Round, WORK, receipts};
use crate::platform::db;
use crate::platform::lease::TERM;
use crate::platform::metrics::{Labels, Metrics};
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};

/// The time between rounds while someone may have to be passed on, and otherwise.
const BUSY_PAUSE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_secs(1);
/// A version in which nothing seems to move is looked at this often, for a new contact or a silence.
const REVIEW: Duration = Duration::from_secs(15);
/// After a start or a fault, receipts that queued up meanwhile get this long before anyone is passed
/// on. It takes a lease's term until the inlets are read again.
const CATCH_UP: Duration = Duration::from_secs(TERM.as_secs() + 2);

#[derive(Clone)]
pub(crate) struct ReachMetrics {
    in_trouble: Gauge,
    unreached: Gauge,
    passed_on: Family<Labels, Counter>,
    pub receipts: Family<Labels, Counter>,
}

impl ReachMetrics {
    pub fn new(metrics: &Metrics) -> Self {
        Self {
            in_trouble: metrics
                .add("alerts_in_trouble", "Live alerts in force whose progress shows trouble"),
            unreached: metrics
                .add("people_unreached", "People whom live alerts in force have not reached"),
            passed_on: metrics.add("failovers", "People passed on here to the next broker"),
            receipts: metrics.add("receipts", "Receipts and replies taken here, by status"),
        }
    }
}

pub(in crate::alerts) fn start(alerts: &Alerts) {
    let mut options = TaskOptions::named("reach").min_pause(BUSY_PAUSE);
    if !alerts.lanes.outlets.failover.is_empty() {
        options = options.wake_on(WORK).wake_on(FAILED);
    }
    let own = alerts.clone();
    alerts.tasks.supervise(options, move || Watch {
        alerts: own.clone(),
        seen: HashMap::new(),
        since: None,
    });
}

struct Watch {
    alerts: Alerts,
    /// By the key of the version.
    seen: HashMap<i64, Seen>,
    /// Since when the database has answered.
    since: Option<(Instant, DateTime<Utc>)>,
}

#[derive(sqlx::FromRow)]
struct Live {
    key: i64,
    alert: String,
    number: i32,
    drill: bool,
    is_cancel: bool,
    /// When the alert's first version was.
    first_sent_at: DateTime<Utc>,
}

struct Seen {
    at: Instant,
    activity: String,
    /// It can change with time alone.
    is_busy: bool,
    unreached: u64,
    trouble: Vec<(&'static str, String)>,
}

impl Task for Watch {
    async fn round(&mut self) -> Result<Duration> {
        let alerts = &self.alerts;
        let since = self.since.take().unwrap_or_else(|| (Instant::now(), Utc::now()));
        // A cancel lives as long as the warning did, but is soon no news.
        let live = sqlx::query_as(
            "SELECT v.key, alert, number, drill, kind = 'cancel' AS is_cancel,
                    (SELECT min(started_at) FROM versions WHERE alert = id) AS first_sent_at
             FROM versions v JOIN alerts ON id = alert
             WHERE expires_at > now() AND ended_at IS NULL AND started_at IS NOT NULL
                 AND (kind <> 'cancel' OR started_at > now() - interval '1 hour')
             ORDER BY drill, v.key DESC",
        );
        let live: Vec<Live> = db::with_timeout(live.fetch_all(&alerts.db)).await?;
        let keys: Vec<i64> = live.iter().map(|version| version.key).collect();
        let mut activity = db::with_timeout(receipts::activity(&alerts.db, &keys)).await?;
        self.since = Some(since);
        self.seen.retain(|key, _| keys.contains(key));

        let mut failure = None;
        for version in &live {
            let (activity, before) =
                (activity.remove(&version.key).unwrap_or_default(), self.seen.get(&version.key));
            if before.is_some_and(|it| {
                !it.is_busy && it.activity == activity && it.at.elapsed() < REVIEW
            }) {
                continue;
            }
            let is_catching_up = version.first_sent_at < since.1 && since.0.elapsed() < CATCH_UP;
            match look(alerts, version, (before, activity), !is_catching_up).await {
                Ok(seen) => self.seen.extend(seen.map(|seen| (version.key, seen))),
                Err(problem) => failure = Some(problem),
            }
        }
        let real = || {
            live.iter()
                .filter(|it| !it.drill && !it.is_cancel)
                .filter_map(|it| Some((it, self.seen.get(&it.key)?)))
        };
        alerts
            .metrics
            .in_trouble
            .set(real().filter(|(_, seen)| !seen.trouble.is_empty()).count() as i64);
        alerts.metrics.unreached.set(real().map(|(_, seen)| seen.unreached as i64).sum());
        let is_busy = !alerts.lanes.outlets.failover.is_empty()
            && self.seen.values().any(|seen| seen.is_busy);
        failure.map_or(Ok(if is_busy { BUSY_PAUSE } else { PAUSE }), Err)
    }
}

async fn look(
    alerts: &Alerts,
    Live { alert, number, .. }: &Live,
    (before, activity): (Option<&Seen>, String),
    may_pass_on: bool,
) -> Result<Option<Seen>> {
    let Some(reach) = Reach::read(alerts, alert, *number).await? else { return Ok(None) };
    if may_pass_on
        && !reach.next.is_empty()
        && let Some(transaction) =
            adding::add(alerts, &reach, Round::FAILOVER, reach.next.clone()).await?
    {
        adding::commit(alerts, transaction).await?;
        for (broker, keys) in &reach.next {
            tracing::info!(alert = ?alert, version = number, broker, people = keys.len(), "passed on");
            alerts
                .metrics
                .passed_on
                .get_or_create(&vec![("broker", broker.clone())])
                .inc_by(keys.len());
        }
    }
    let (trouble, logged) =
        (trouble::of(alerts, &reach), before.map_or(&[][..], |seen| &seen.trouble));
    for new in trouble.iter().filter(|one| !logged.contains(&one.kind)) {
        tracing::warn!(alert = ?alert, version = number, "trouble: {}", new.sentence);
    }
    let mut trouble = Vec::from_iter(trouble.into_iter().map(|one| one.kind));
    if trouble.is_empty() && !logged.is_empty() {
        // Another try is no success yet.
        if reach.version.is_superseded || !reach.awaiting().is_empty() {
            trouble = logged.to_vec();
        } else {
            tracing::info!(alert = ?alert, version = number, "its trouble is over");
        }
    }
    let waits =
        reach.coverage.brokers.values().any(|on| !on.unsent.is_empty() || !on.awaiting.is_empty());
    Ok(Some(Seen {
        at: Instant::now(),
        activity,
        is_busy: waits || reach.version.is_planning || !reach.next.is_empty(),
        unreached: reach.unreached.len(),
        trouble,
    }))
}
