//! Storing a version's audience as chunks. The first chunk of a new alert leaves before the last is
//! worked out.
//!
//! Whoever accepts a version plans it, under a lease. If that runs out, any dispatcher works out the
//! audience again and adds those who are not stored yet.

use std::sync::Arc;
use std::time::Duration;

use sqlx::types::Json;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::Alerts;
use super::additions::{Addition, COMMIT_SIZE, Producer, Stored};
use super::audience::AudienceStream;
use super::job::Job;
use super::tally::Tally;
use super::versions::Version;
use crate::delivery::chunking::FIRST_CHUNK;
use crate::delivery::shared_chunks::SharedChunks;
use crate::delivery::{VERSION_STARTED, WORK, runs};
use crate::platform::db::{self, Transaction};
use crate::platform::lease::{LeaseTable, new_holder};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};

/// How long recipients wait for others to share their commit.
const COMMIT_WAIT: Duration = Duration::from_millis(15);
/// A version may share the chunks of this many before it.
const SHARING_VERSIONS: i64 = 4;

/// Plans a version that has just been committed, and waits until that is done. If it fails, the
/// version is still accepted, and is planned again when the lease runs out.
pub(super) async fn run(alerts: &Alerts, version: i64, job: Job) {
    alerts.signals.announce(VERSION_STARTED);
    // On a task of its own, so that it goes on when the caller hangs up.
    let planner = alerts.clone();
    let planning = alerts.tasks.spawn(async move {
        let holder = job.holder.clone();
        let planning = Box::pin(plan(&planner, version, job, Stored::new()));
        under_lease(&planner, version, &holder, planning).await;
    });
    let _ = planning.await;
}

/// A version has a planner for as long as its audience is not wholly stored.
static PLANNERS: LeaseTable = LeaseTable {
    table: "versions",
    row: "key = $1::bigint AND planner IS NOT NULL",
    holder: "planner",
    expiry: "planner_until",
    epoch: None,
    reset: "",
};

pub(super) fn start(alerts: &Alerts) {
    let own = alerts.clone();
    alerts.tasks.supervise(TaskOptions::named("planning"), move || Recovery(own.clone()));
}

/// Takes up the versions whose planner has died.
struct Recovery(Alerts);

impl Task for Recovery {
    async fn round(&mut self) -> Result<Duration> {
        let abandoned = sqlx::query_scalar(
            "SELECT key FROM versions WHERE planner IS NOT NULL AND planner_until < now()
             ORDER BY planner_until",
        );
        let abandoned: Vec<i64> = db::with_timeout(abandoned.fetch_all(&self.0.db)).await?;
        for version in abandoned {
            let (alerts, holder) = (self.0.clone(), new_holder());
            if PLANNERS.lease(&alerts.db, version, &holder).try_acquire().await?.is_some() {
                self.0.tasks.spawn_until_shutdown(async move {
                    let resuming = Box::pin(resume(&alerts, version, holder.clone()));
                    under_lease(&alerts, version, &holder, resuming).await;
                });
            }
        }
        Ok(Duration::from_millis(400))
    }
}

async fn resume(alerts: &Alerts, key: i64, holder: Arc<str>) -> Result<()> {
    let version: Version = sqlx::query_as("SELECT * FROM versions WHERE key = $1")
        .bind(key)
        .fetch_one(&alerts.db)
        .await?;
    tracing::info!(alert = ?version.alert, "taking up an audience that was left unfinished");
    let mut stored = Stored::new();
    let job = Job { holder, ..Job::of_stored(alerts, version).await? };
    for run in runs::of_versions(&alerts.db, &[key]).await? {
        let stored = stored.entry(run.broker).or_default();
        for (_, chunk) in runs::chunks(&alerts.db, run.key, 0..run.total, false).await? {
            stored.extend(chunk.keys().map(|key| key.0));
        }
    }
    plan(alerts, key, job, stored).await
}

async fn under_lease(
    alerts: &Alerts,
    version: i64,
    holder: &Arc<str>,
    work: impl Future<Output = Result<()>>,
) {
    match PLANNERS.lease(&alerts.db, version, holder).hold(work).await {
        Some(Ok(())) => {}
        Some(Err(problem)) => {
            tracing::error!("an audience is not fully stored, and will be tried again: {problem}");
        }
        // The lease also ends with the last commit, which the lanes have yet to hear of.
        None => alerts.signals.announce(WORK),
    }
}

async fn plan(alerts: &Alerts, version: i64, job: Job, stored: Stored) -> Result<()> {
    let (sender, additions) = mpsc::channel(8);
    let (outlets, texts) = (alerts.lanes.outlets.clone(), job.texts.clone());
    let producer = |shared: SharedChunks| Producer::new(sender, (outlets, shared), (texts, stored));
    let storing = store(alerts, version, &job.holder, additions);
    if let Some(checked) = job.as_first() {
        let (producer, mirror) =
            (producer(SharedChunks::default()), alerts.registry.mirror.clone());
        tokio::task::spawn_blocking(move || producer.stream(AudienceStream::of(&mirror, &checked)));
        return storing.await;
    }
    let ((early, early_ones), (rest, the_rest)) = (mpsc::unbounded_channel(), oneshot::channel());
    let producing = async {
        let producer = producer(shared_chunks(alerts, &job).await?);
        tokio::task::spawn_blocking(move || producer.sorted(early_ones, the_rest));
        Ok(())
    };
    let sorting = async {
        let (sorted, ()) = tokio::try_join!(job.sort_into(alerts, Some(early)), producing)?;
        // It fails only if storing has ended, which says why.
        let _ = rest.send(sorted);
        Ok(())
    };
    tokio::select! {
        biased;
        Err(problem) = sorting => Err(problem),
        outcome = storing => outcome,
    }
}

/// The chunks of the last few versions before the job's.
async fn shared_chunks(alerts: &Alerts, job: &Job) -> Result<SharedChunks> {
    let earlier = sqlx::query_scalar(
        "SELECT key FROM versions WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL
         ORDER BY number DESC LIMIT $3",
    );
    let earlier = earlier.bind(&job.alert).bind(job.number).bind(SHARING_VERSIONS);
    db::with_timeout(async {
        let earlier: Vec<i64> = earlier.fetch_all(&alerts.db).await?;
        SharedChunks::of_versions(&alerts.db, &earlier).await
    })
    .await
}

async fn store(
    alerts: &Alerts,
    version: i64,
    holder: &str,
    mut additions: mpsc::Receiver<Addition>,
) -> Result<()> {
    let mut enough = FIRST_CHUNK;
    while let Some(mut addition) = additions.recv().await {
        let until =
            Instant::now() + if enough == FIRST_CHUNK { Duration::ZERO } else { COMMIT_WAIT };
        while addition.recipients() < enough
            && !addition.is_last
            && let Ok(Some(next)) = timeout_at(until, additions.recv()).await
        {
            addition.join(next);
        }
        enough = (4 * enough).min(COMMIT_SIZE);
        let brokers = db::with_timeout(async {
            let mut transaction = db::begin(&alerts.db).await?;
            let brokers = append(&mut transaction, version, holder, &addition).await?;
            transaction.commit().await.map(|()| brokers)
        })
        .await?;
        let Some(brokers) = brokers else { return Ok(()) };
        alerts.signals.announce_about(WORK, &brokers);
        if addition.is_last {
            return Ok(());
        }
    }
    Err(Problem::internal("working out an audience ended early"))
}

/// Takes the planner's lease on a version that is live and wholly planned, and returns its counts. An
/// [`append`] in the same transaction gives it back, so those who add people to it take turns.
pub(super) async fn take_turn(
    db: &mut Transaction,
    version: i64,
    holder: &str,
) -> sqlx::Result<Option<Tally>> {
    let update = sqlx::query_scalar(
        "UPDATE versions SET planner = $2
         WHERE key = $1 AND planner IS NULL AND ended_at IS NULL AND expires_at > now()
         RETURNING audience",
    );
    let tally: Option<Json<Tally>> =
        update.bind(version).bind(holder).fetch_optional(&mut **db).await?;
    Ok(tally.map(|tally| tally.0))
}

/// Returns the version's brokers. If it has ended or another dispatcher plans it, nothing is added.
pub(super) async fn append(
    db: &mut Transaction,
    version: i64,
    holder: &str,
    addition: &Addition,
) -> sqlx::Result<Option<Vec<String>>> {
    let Addition { chunks, whole_tiers, is_last, tally, texts, .. } = addition;
    let update = sqlx::query(
        "UPDATE versions SET audience = $3, texts = coalesce($5::json, texts),
             planner = CASE WHEN NOT $4 THEN planner END
         WHERE key = $1 AND planner = $2",
    );
    let update = update
        .bind(version)
        .bind(holder)
        .bind(Json(tally))
        .bind(is_last)
        .bind(texts.as_ref().map(Json));
    if update.execute(&mut **db).await?.rows_affected() == 0 {
        return Ok(None);
    }
    runs::append(db, version, chunks, *whole_tiers).await.map(Some)
}
