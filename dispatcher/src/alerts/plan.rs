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
use tokio::sync::mpsc;

use super::Alerts;
use super::audience::{AudienceStream, FIRST_SLICE, MAX_SLICE, Share};
use super::job::Job;
use super::sorting::Sorted;
use super::tally::Tally;
use super::texts::Texts;
use super::versions::Version;
use crate::delivery::chunk::Chunk;
use crate::delivery::{Class, Outlets, RunKind, WORK, runs};
use crate::platform::db::{self, Transaction};
use crate::platform::lease::{LeaseTable, new_holder};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};

/// Contacts are read with a chunk, so small chunks keep them fresh and their memory bounded.
const CHUNK_WITH_CONTACTS: usize = 1000;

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
    /// Each with its broker and run.
    pub chunks: Vec<(String, RunKind, Chunk)>,
    /// The most that it has for any one run.
    recipients: usize,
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

    /// Makes chunks of a share. Those with one text are brought together, within each batch's
    /// worth, because a message is a stretch of a chunk and has one text.
    pub fn add(&mut self, Share { broker, kind, mut recipients }: Share, outlets: &Outlets) {
        let settings = outlets.get(&broker).map(|outlet| &outlet.lane);
        if let Some(size) = settings.map(|lane| lane.batch_size).filter(|size| *size > 1) {
            recipients.chunks_mut(size).for_each(|batch| batch.sort_by_key(|one| one.text));
        }
        let with_contacts = settings.is_some_and(|lane| lane.with_contacts);
        let chunks = recipients.chunks(if with_contacts { CHUNK_WITH_CONTACTS } else { MAX_SLICE });
        self.chunks.extend(chunks.map(|some| (broker.clone(), kind, Chunk::of(some))));
        self.recipients = self.recipients.max(recipients.len());
    }
}

/// Hands additions from the thread that computes them to the task that stores them.
struct Producer {
    sender: mpsc::Sender<Addition>,
    outlets: Arc<Outlets>,
    stored: Stored,
}

impl Producer {
    /// Returns false once nobody is storing them any more.
    fn send(&self, mut addition: Addition, shares: impl IntoIterator<Item = Share>) -> bool {
        for mut share in shares {
            if let Some(stored) = self.stored.get(&share.broker) {
                share.recipients.retain(|recipient| !stored.contains(recipient.key.0));
            }
            addition.add(share, &self.outlets);
        }
        self.sender.blocking_send(addition).is_ok()
    }

    fn stream(&self, mut stream: AudienceStream) {
        while let Some(mut batch) = stream.next_batch() {
            let shares = stream.share_out(&mut batch);
            let (whole_tiers, tally) = (batch.tier.index(), stream.tally.clone());
            if !self.send(Addition { whole_tiers, tally, ..Addition::default() }, shares) {
                return;
            }
        }
        self.send(Addition::last(stream.tally), []);
    }

    /// Tier by tier, with a little of every run first, and the unchanged after all others.
    fn sorted(&self, Sorted { shares, texts, tally }: Sorted, stored_texts: &Texts) {
        let mut texts = Some(texts).filter(|texts| texts != stored_texts);
        let step_of = |kind: RunKind| match kind.class {
            Class::New | Class::Changed => kind.tier.index(),
            Class::Unchanged => Tier::ALL.len() + kind.tier.index(),
            Class::Untold => 2 * Tier::ALL.len(),
        };
        for step in 0..=2 * Tier::ALL.len() {
            let own = || shares.iter().filter(|share| step_of(share.kind) == step);
            let longest = own().map(|share| share.recipients.len()).max().unwrap_or(0);
            let (mut start, mut size) = (0, FIRST_SLICE);
            while start < longest {
                let slices = own().map(|Share { broker, kind, recipients }| {
                    let slice = recipients.get(start..).unwrap_or_default().iter().take(size);
                    Share {
                        broker: broker.clone(),
                        kind: *kind,
                        recipients: slice.copied().collect(),
                    }
                });
                let (whole_tiers, tally) = (step.min(Tier::ALL.len()), tally.clone());
                if !self.send(
                    Addition { whole_tiers, tally, texts: texts.take(), ..Addition::default() },
                    slices,
                ) {
                    return;
                }
                (start, size) = (start + size, (size * 4).min(MAX_SLICE));
            }
        }
        self.send(Addition::last(tally), []);
    }
}

async fn plan(alerts: &Alerts, version: i64, job: Job, stored: Stored) -> Result<()> {
    let (sender, mut additions) = mpsc::channel(2);
    let producer = Producer { sender, outlets: alerts.lanes.outlets.clone(), stored };
    if let Some(checked) = job.as_first() {
        let mirror = alerts.registry.mirror.clone();
        tokio::task::spawn_blocking(move || producer.stream(AudienceStream::of(&mirror, &checked)));
    } else {
        let sorted = job.sort(alerts).await?;
        tokio::task::spawn_blocking(move || producer.sorted(sorted, &job.texts));
    }

    let mut enough = FIRST_SLICE;
    while let Some(mut addition) = additions.recv().await {
        // What is ready shares a commit, but the first recipients do not wait for many others.
        while addition.recipients < enough
            && let Ok(next) = additions.try_recv()
        {
            let (mut chunks, recipients) = (addition.chunks, addition.recipients + next.recipients);
            chunks.extend(next.chunks);
            addition =
                Addition { chunks, recipients, texts: addition.texts.or(next.texts), ..next };
        }
        enough = MAX_SLICE;
        let still_ours = db::with_timeout(async {
            let mut transaction = db::begin(&alerts.db).await?;
            let still_ours = append(&mut transaction, version, &job.holder, &addition).await?;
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
