//! Working through the offers that are due. Each is under a lease, so that two dispatchers cannot
//! apply two versions of one alert in the wrong order.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::offering::Refusal;
use super::own_copy::OwnCopy;
use super::pieces::Subject;
use crate::neighbours::message::Message;
use crate::neighbours::{Neighbours, SEND, outbox};
use crate::platform::lease::LeaseTable;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::platform::tasks::{Task, TaskOptions};
use crate::platform::{Platform, db};

/// A whole offer has been stored.
pub(super) const OFFERED: Signal = Signal("offered-alerts");

/// How soon an offer that waits for something here is looked at again.
const LOOK_AGAIN: TimeDelta = TimeDelta::seconds(2);

static TAKING: LeaseTable = LeaseTable {
    table: "taken_alerts",
    row: "key = $1::bigint",
    holder: "holder",
    expiry: "held_until",
    epoch: None,
    reset: "",
};

/// The newest offer of one alert.
#[derive(sqlx::FromRow)]
pub(super) struct Taken {
    pub key: i64,
    pub peer: String,
    pub alert: String,
    raised_at: DateTime<Utc>,
    pub number: i32,
    pub offer: String,
    until: DateTime<Utc>,
    pub own_id: Option<String>,
    cause: Option<String>,
}

pub(super) fn start(neighbours: &Neighbours, platform: &Platform) {
    let taker = Taker { neighbours: neighbours.clone(), holder: platform.instance.clone() };
    let options = TaskOptions::named("neighbours:taking").wake_on(OFFERED);
    platform.tasks.supervise(options, move || taker.clone());
    let (neighbours, keep) = (neighbours.clone(), neighbours.alerts.config.keep.std());
    let options = TaskOptions::for_pruning("neighbours:pruning-offers", keep);
    platform.tasks.supervise(options, move || Pruner(neighbours.clone()));
}

#[derive(Clone)]
struct Taker {
    neighbours: Neighbours,
    holder: Arc<str>,
}

impl Task for Taker {
    async fn round(&mut self) -> Result<Duration> {
        let db = &self.neighbours.db;
        let due = "SELECT key FROM taken_alerts WHERE due_at <= now() ORDER BY due_at";
        let due: Vec<i64> = db::with_timeout(sqlx::query_scalar(due).fetch_all(db)).await?;
        let mut outcome = Ok(());
        for key in due {
            let lease = TAKING.lease(db, key, &self.holder);
            if lease.try_acquire().await?.is_some() {
                outcome = outcome.and(lease.hold(self.take(key)).await.unwrap_or(Ok(())));
                lease.release().await;
            }
        }
        outcome.map(|()| Duration::from_secs(1))
    }
}

impl Taker {
    /// After a transient error it stays due. Any other is stored, and the peer is told of it.
    async fn take(&self, key: i64) -> Result<()> {
        let db = &self.neighbours.db;
        let reading =
            sqlx::query_as("SELECT * FROM taken_alerts WHERE key = $1 AND due_at <= now()");
        let taken: Option<Taken> = db::with_timeout(reading.bind(key).fetch_optional(db)).await?;
        let Some(taken) = taken else { return Ok(()) };
        let mut copy = OwnCopy::new(&self.neighbours, &taken);
        let cause = match copy.bring_into_line().await {
            Err(problem) if problem.is_transient() || problem.says_to_retry() => {
                return Err(problem);
            }
            outcome => outcome.err().map(|problem| problem.detail),
        };
        let is_waiting = copy.awaited.is_some() && taken.until > Utc::now();
        let due_at = if is_waiting { Some(Utc::now() + LOOK_AGAIN) } else { copy.expires };
        let cause = cause.or(copy.awaited);
        let (Taken { peer, alert, number, .. }, is_news) = (&taken, cause != taken.cause);
        db::with_timeout(async {
            let mut transaction = db::begin(db).await?;
            let marking = sqlx::query(
                "UPDATE taken_alerts SET due_at = $3, cause = $4 WHERE key = $1 AND number = $2",
            );
            let marking = marking.bind(key).bind(number).bind(due_at).bind(&cause);
            marking.execute(&mut *transaction).await?;
            if is_news {
                let cause = cause.clone().unwrap_or_default();
                let id = alert.parse().map_err(Problem::internal)?;
                let of = Subject { alert: id, raised_at: taken.raised_at, number: *number };
                let (key, message) =
                    (format!("refusal:{alert}"), Message::AlertRefused(Refusal { of, cause }));
                outbox::enqueue(&mut transaction, peer, &key, &message, taken.until).await?;
            }
            Result::<_>::Ok(transaction.commit().await?)
        })
        .await?;
        if let Some(cause) = cause.filter(|_| is_news) {
            tracing::error!(peer, ?alert, version = number, ?cause, "a peer's alert is not taken");
        }
        if is_news {
            self.neighbours.signals.announce(SEND);
        }
        Ok(())
    }
}

struct Pruner(Neighbours);

impl Task for Pruner {
    async fn round(&mut self) -> Result<Duration> {
        let removing = sqlx::query("DELETE FROM taken_alerts WHERE until < now() - $1");
        let removing = removing.bind(self.0.alerts.config.keep.std());
        db::with_timeout(removing.execute(&self.0.db)).await.map(|_| Duration::ZERO)
    }
}
