//! The door for polled feeds. Dispatchers take turns, through each feed's row in the database.

mod config;
mod fetch;
pub(crate) mod health;
mod poll;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use sqlx::types::Json;

pub(crate) use config::{FeedConfig, check_settings};
use fetch::Fetcher;
use poll::{FATES, Poller, Report};

use super::cap::CapIntake;
use crate::platform::Platform;
use crate::platform::metrics::Labels;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};
use sqlx::PgPool;

/// However long a feed has failed, its next warning is found within this.
const MAX_BACK_OFF: Duration = Duration::from_secs(300);

#[derive(Clone)]
struct Meters {
    up: Family<Labels, Gauge>,
    last_success: Family<Labels, Gauge>,
    entries: Family<Labels, Gauge>,
    failures: Family<Labels, Counter>,
}

/// The configured feeds, by name.
#[derive(Clone)]
pub(crate) struct Feeds(Vec<(String, Fetcher)>);

impl Feeds {
    pub fn new(feeds: &BTreeMap<String, FeedConfig>) -> anyhow::Result<Self> {
        let open = |(name, config): (&String, _)| {
            anyhow::Ok((
                name.clone(),
                Fetcher::new(config).with_context(|| format!("feeds.{name}"))?,
            ))
        };
        feeds.iter().map(open).collect::<anyhow::Result<_>>().map(Self)
    }
}

pub(crate) fn start(platform: &Platform, feeds: &Feeds, intake: &CapIntake) {
    let metrics = &platform.metrics;
    let meters = Meters {
        up: metrics.add("feed_up", "Whether the last poll read the feed and all its entries"),
        last_success: metrics
            .add("feed_last_success_timestamp_seconds", "When the feed was last read"),
        entries: metrics.add("feed_entries", "Entries in the last poll, by what became of them"),
        failures: metrics
            .add("feed_failures", "Polls by this dispatcher in which something failed"),
    };
    for (name, fetcher) in feeds.0.clone() {
        drop(meters.failures.get_or_create(&vec![("feed", name.clone())]));
        let options = TaskOptions::named(format!("feed:{name}"));
        let (db, intake, meters) = (platform.db.clone(), intake.clone(), meters.clone());
        platform.tasks.supervise(options, move || Follower {
            db: db.clone(),
            intake: intake.clone(),
            name: name.clone(),
            poller: Poller::new(&name, fetcher.clone()),
            meters: meters.clone(),
            is_fresh: true,
        });
    }
}

/// Fetches a feed and its entries once, sending nothing, and says what it found.
pub(crate) async fn check(name: &str, config: &FeedConfig) -> anyhow::Result<String> {
    let mut poller = Poller::new(name, Fetcher::new(config)?);
    if let Some(failure) = poller.gather().await.failure {
        bail!("{failure}");
    }
    let (entries, unusable) = (poller.len(), poller.faults().count());
    match poller.faults().min() {
        Some(fault) => bail!("{unusable} of {entries} entries cannot be used, such as: {fault}"),
        None => Ok(format!("{entries} entries")),
    }
}

struct Follower {
    db: PgPool,
    intake: CapIntake,
    name: String,
    poller: Poller,
    meters: Meters,
    /// It has not had a turn yet, so its settings may be newer than those in the database.
    is_fresh: bool,
}

#[derive(sqlx::FromRow)]
struct Status {
    wait_s: f64,
    cause: Option<String>,
    succeeded_s: Option<i64>,
    entries: Json<BTreeMap<String, i64>>,
}

impl Task for Follower {
    async fn round(&mut self) -> Result<Duration> {
        let max_wait = self.poller.fetcher.config.every.std().min(Duration::from_secs(5));
        let outcome = self.poll_if_due().await;
        if outcome.is_err() {
            self.meters.up.get_or_create(&self.labels()).set(0);
        }
        Ok(outcome?.min(max_wait))
    }
}

impl Follower {
    fn labels(&self) -> Labels {
        vec![("feed", self.name.clone())]
    }

    /// Polls if that is due, and says how long it is until the next poll.
    async fn poll_if_due(&mut self) -> Result<Duration> {
        let config = &self.poller.fetcher.config;
        let every = config.every.std();
        let settings = format!("{} {:?} {:?} {every:?}", config.url, config.token, config.mode);
        let claimed: Option<(i32, Option<String>)> = sqlx::query_as(
            "INSERT INTO feeds (name, settings, next_poll_at) VALUES ($1, $2, now() + $3 * interval '1 s')
             ON CONFLICT (name) DO UPDATE SET next_poll_at = excluded.next_poll_at, settings = $2
             WHERE feeds.next_poll_at <= now() OR $4 AND feeds.settings <> $2
             RETURNING failures, cause",
        )
        .bind(&self.name)
        .bind(crate::ingest::cap::fingerprint(&settings))
        .bind(every.as_secs_f64())
        .bind(std::mem::take(&mut self.is_fresh))
        .fetch_optional(&self.db)
        .await?;
        if let Some((failures, cause)) = claimed {
            let report = self.poller.poll(&self.intake).await;
            self.record(report, failures, cause).await?;
        }

        let status: Status = sqlx::query_as(
            "SELECT extract(epoch FROM next_poll_at - now())::float8 AS wait_s, cause, entries,
                 extract(epoch FROM succeeded_at)::bigint AS succeeded_s
             FROM feeds WHERE name = $1",
        )
        .bind(&self.name)
        .fetch_one(&self.db)
        .await?;
        let (meters, labels) = (&self.meters, self.labels());
        let is_up = status.cause.is_none() && status.succeeded_s.is_some();
        meters.up.get_or_create(&labels).set(is_up.into());
        meters.last_success.get_or_create(&labels).set(status.succeeded_s.unwrap_or(0));
        for fate in FATES {
            let labels = [labels.clone(), vec![("fate", fate.to_owned())]].concat();
            meters
                .entries
                .get_or_create(&labels)
                .set(status.entries.get(fate).copied().unwrap_or(0));
        }
        Ok(Duration::try_from_secs_f64(status.wait_s).unwrap_or_default())
    }

    async fn record(&self, report: Report, failures: i32, earlier: Option<String>) -> Result<()> {
        let cause = report.failure.as_ref().map(ToString::to_string).or(report.fault);
        match &cause {
            _ if cause == earlier => {}
            Some(cause) => tracing::warn!(feed = self.name, cause, "the feed is failing"),
            None => tracing::info!(feed = self.name, "the feed works again"),
        }
        if cause.is_some() {
            self.meters.failures.get_or_create(&self.labels()).inc();
        }
        let every = self.poller.fetcher.config.every.std();
        let pause = report.failure.map(|failure| {
            let doubled = every.saturating_mul(1 << failures.clamp(0, 16)).min(MAX_BACK_OFF);
            doubled.max(every).max(failure.retry_after.unwrap_or_default()).as_secs_f64()
        });
        sqlx::query(
            "UPDATE feeds SET cause = $2, entries = $3,
                 next_poll_at = coalesce(now() + $4 * interval '1 s', next_poll_at),
                 failures = CASE WHEN $4 IS NULL THEN 0 ELSE failures + 1 END,
                 succeeded_at = CASE WHEN $4 IS NULL THEN now() ELSE succeeded_at END
             WHERE name = $1",
        )
        .bind(&self.name)
        .bind(cause)
        .bind(Json(report.entries))
        .bind(pause)
        .execute(&self.db)
        .await?;
        Ok(())
    }
}
