//! Storing a version's audience as chunks. The first chunk of a new alert leaves before the last is
//! worked out.
//!
//! Whoever accepts a version plans it, under a lease. If that runs out, any dispatcher works out the
//! audience again and adds those who are not stored yet.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hailer_core::Tier;
use roaring::RoaringBitmap;
use sqlx::types::Json;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::Alerts;
use super::audience::{AudienceStream, Share};
use super::job::Job;
use super::sorting::Sorted;
use super::tally::Tally;
use super::texts::Texts;
use super::versions::Version;
use crate::delivery::chunk::Recipient;
use crate::delivery::chunking::{Chunker, FIRST_CHUNK};
use crate::delivery::shared_chunks::{NewChunk, SharedChunks};
use crate::delivery::{Class, Outlets, RunKind, WORK, runs};
use crate::platform::db::{self, Transaction};
use crate::platform::lease::{LeaseTable, new_holder};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};

/// Each commit costs Postgres and every lane some work, so recipients wait for each other to share
/// one: at first a thousand, then ever more up to this many, and never for long.
const COMMIT_SIZE: usize = 128_000;
const COMMIT_WAIT: Duration = Duration::from_millis(15);
/// A version may share the chunks of this many before it.
const SHARING_VERSIONS: i64 = 4;

/// By broker, those who were stored under an earlier lease.
type Stored = HashMap<String, RoaringBitmap>;

/// Plans a version that has just been committed, and waits until that is done. If it fails, the
/// version is still accepted, and is planned again when the lease runs out.
pub(super) async fn run(alerts: &Alerts, version: i64, job: Job) {
    if job.number > 1 {
        // Before anything else, the lanes stop sending the versions that have ended.
        alerts.signals.announce(WORK);
    }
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

/// Chunks to add to a version's runs, in one transaction.
#[derive(Default)]
pub(super) struct Addition {
    pub chunks: Vec<NewChunk>,
    /// How many of the tiers are whole after it.
    whole_tiers: usize,
    is_last: bool,
    pub tally: Tally,
    /// All the version's texts, if planning has added any.
    texts: Option<Texts>,
}

impl Addition {
    /// One after which the version's audience is whole.
    pub fn last(tally: Tally) -> Self {
        Self { whole_tiers: Tier::ALL.len(), is_last: true, tally, ..Self::default() }
    }

    /// Adds a share whose people are not to wait for any others.
    pub fn add(&mut self, Share { broker, kind, recipients }: Share, outlets: &Arc<Outlets>) {
        let mut chunker = Chunker::new(outlets.clone(), SharedChunks::default(), 0);
        chunker.add(&broker, kind, recipients);
        self.chunks.extend(chunker.take(|_| true));
    }

    fn recipients(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.size).sum()
    }

    fn join(&mut self, mut next: Self) {
        next.chunks.splice(..0, self.chunks.drain(..));
        *self = Self { texts: next.texts.or(self.texts.take()), ..next };
    }
}

/// Hands additions from the thread that computes them to the task that stores them.
struct Producer {
    sender: mpsc::Sender<Addition>,
    chunker: Chunker,
    stored: Stored,
    /// As far as they have been handed on.
    texts: Texts,
    whole_tiers: usize,
}

impl Producer {
    fn add(&mut self, broker: &str, kind: RunKind, people: &[Recipient]) {
        let people = people.iter().copied();
        match self.stored.get(broker) {
            Some(stored) => {
                self.chunker.add(broker, kind, people.filter(|it| !stored.contains(it.key.0)))
            }
            None => self.chunker.add(broker, kind, people),
        }
    }

    /// Hands on the chunks that are complete, and all of the runs that are whole. It gives `None` once
    /// nobody is storing them any more.
    fn send(
        &mut self,
        (whole_tiers, is_whole): (usize, impl Fn(RunKind) -> bool),
        (tally, texts): (&Tally, Option<&Texts>),
    ) -> Option<()> {
        let chunks = self.chunker.take(is_whole);
        if chunks.is_empty() && whole_tiers == self.whole_tiers {
            return Some(());
        }
        let texts = texts.filter(|texts| **texts != self.texts).cloned();
        texts.iter().for_each(|texts| self.texts.clone_from(texts));
        self.whole_tiers = whole_tiers;
        let addition =
            Addition { chunks, whole_tiers, is_last: false, tally: tally.clone(), texts };
        self.sender.blocking_send(addition).ok()
    }

    fn finish(mut self, tally: Tally, texts: Option<Texts>) -> Option<()> {
        let (chunks, texts) = (self.chunker.take(|_| true), texts.filter(|it| *it != self.texts));
        self.sender.blocking_send(Addition { chunks, texts, ..Addition::last(tally) }).ok()
    }

    fn stream(mut self, mut stream: AudienceStream) -> Option<()> {
        while let Some(mut batch) = stream.next_batch() {
            for Share { broker, kind, recipients } in stream.share_out(&mut batch) {
                self.add(&broker, kind, &recipients);
            }
            let is_whole = |kind: RunKind| kind.tier < batch.tier;
            self.send((batch.tier.index(), is_whole), (&stream.tally, None))?;
        }
        self.finish(stream.tally, None)
    }

    /// First those who come `early`, as they come. Then the `rest` tier by tier, with a little of
    /// every run first, and the unchanged after all others.
    fn sorted(
        mut self,
        mut early: mpsc::UnboundedReceiver<Sorted>,
        rest: oneshot::Receiver<Sorted>,
    ) -> Option<()> {
        while let Some(Sorted { shares, texts, tally }) = early.blocking_recv() {
            shares.iter().for_each(|share| self.add(&share.broker, share.kind, &share.recipients));
            self.send((0, |_| false), (&tally, Some(&texts)))?;
        }
        let Sorted { shares, texts, tally } = rest.blocking_recv().ok()?;
        let step_of = |kind: RunKind| match kind.class {
            Class::New | Class::Changed => kind.tier.index(),
            Class::Unchanged => Tier::ALL.len() + kind.tier.index(),
            Class::Untold => 2 * Tier::ALL.len(),
        };
        for step in 0..=2 * Tier::ALL.len() {
            let own = || shares.iter().filter(|share| step_of(share.kind) == step);
            let longest = own().map(|share| share.recipients.len()).max().unwrap_or(0);
            let (mut start, mut size) = (0, FIRST_CHUNK);
            while start < longest {
                for Share { broker, kind, recipients } in own() {
                    let slice = recipients.get(start..).unwrap_or_default();
                    self.add(broker, *kind, &slice[..slice.len().min(size)]);
                }
                // A lane takes a sealed run that has nothing left for a finished one, and goes on to a lesser.
                let has_more =
                    |kind| own().any(|it| it.kind == kind && it.recipients.len() > start + size);
                let is_whole = |kind: RunKind| step_of(kind) <= step && !has_more(kind);
                self.send((step.min(Tier::ALL.len()), is_whole), (&tally, Some(&texts)))?;
                (start, size) = (start + size, (size * 4).min(COMMIT_SIZE));
            }
        }
        self.finish(tally, Some(texts))
    }
}

async fn plan(alerts: &Alerts, version: i64, job: Job, stored: Stored) -> Result<()> {
    let (sender, additions) = mpsc::channel(8);
    let (outlets, texts) = (alerts.lanes.outlets.clone(), job.texts.clone());
    let producer = |shared: SharedChunks| {
        let chunker = Chunker::new(outlets, shared, texts.iter().count());
        Producer { sender, chunker, stored, texts, whole_tiers: 0 }
    };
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
        let still_ours = db::with_timeout(async {
            let mut transaction = db::begin(&alerts.db).await?;
            let still_ours = append(&mut transaction, version, holder, &addition).await?;
            transaction.commit().await.map(|()| still_ours)
        })
        .await?;
        alerts.signals.announce(WORK);
        if !still_ours || addition.is_last {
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

/// Returns false, and adds nothing, if the version has ended or another dispatcher plans it.
pub(super) async fn append(
    db: &mut Transaction,
    version: i64,
    holder: &str,
    addition: &Addition,
) -> sqlx::Result<bool> {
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
    let is_ours = update.execute(&mut **db).await?.rows_affected() == 1;
    if is_ours {
        runs::append(db, version, chunks, *whole_tiers).await?;
    }
    Ok(is_ours)
}
