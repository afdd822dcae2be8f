//! Reading how far a version has reached.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use roaring::RoaringBitmap;
use serde_json::{Map, Value};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::coverage::{Coverage, Sent};
use super::failover;
use crate::alerts::Alerts;
use crate::alerts::receipts::help;
use crate::alerts::text_index::TextIndex;
use crate::alerts::texts::Texts;
use crate::delivery::receipts;
use crate::delivery::run_people::{self, RunPeople};
use crate::delivery::runs::{self, RunStatus};
use crate::delivery::{Class, outages};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

/// A version's texts, and the fields that all its messages carry.
type Words = (Json<Texts>, Json<Map<String, Value>>);

#[derive(sqlx::FromRow)]
pub(in crate::alerts) struct SentVersion {
    pub key: i64,
    pub number: i32,
    alert_key: i64,
    pub is_cancel: bool,
    pub is_superseded: bool,
    /// It is superseded or has expired, so nothing more of it is sent.
    pub is_over: bool,
    pub is_planning: bool,
    brokers: Option<Vec<String>>,
    receipts_from: Vec<String>,
}

/// A version's coverage, with what follows from it now. Those who are no longer subscribers are in
/// none of its own sets.
pub(in crate::alerts) struct Reach {
    pub version: SentVersion,
    pub runs: Vec<(RunStatus, Arc<RunPeople>)>,
    /// The brokers that it goes through.
    pub brokers: Vec<String>,
    pub coverage: Coverage,
    /// Those whom it warns; for a cancel, those whom it tells.
    pub audience: RoaringBitmap,
    pub unreached: RoaringBitmap,
    /// Those whose request for help stands.
    pub help: RoaringBitmap,
    /// Those who have a receipt or reply for this very version, whether or not they are in it.
    pub answered: Arc<RoaringBitmap>,
    /// The brokers that are down, each with the cause; and with them those that take nothing of it.
    pub down: BTreeMap<String, String>,
    pub stalled: BTreeMap<String, String>,
    /// By broker, those who are to be passed on to it.
    pub next: BTreeMap<String, RoaringBitmap>,
    /// By broker.
    pub misshapen: BTreeMap<String, Misshapen>,
}

/// Those whose last message on one broker was in a run in which its shape failed.
#[derive(Default)]
pub(in crate::alerts) struct Misshapen {
    pub people: RoaringBitmap,
    pub cause: Option<String>,
    /// Those who have had a later message.
    mended: RoaringBitmap,
}

impl Misshapen {
    /// Runs are added newest first.
    fn add(&mut self, run: &RunStatus, members: &RoaringBitmap) {
        match &run.shape_fault {
            Some(cause) if !members.is_subset(&self.mended) => {
                self.people |= members - &self.mended;
                self.cause.get_or_insert_with(|| cause.clone());
            }
            _ => self.mended |= members,
        }
    }
}

/// The people of a run of a version that awaits receipts from these brokers.
pub(in crate::alerts) async fn people_of(
    alerts: &Alerts,
    db: &mut PgConnection,
    run: &RunStatus,
    receipts_from: &[String],
) -> Result<Arc<RunPeople>> {
    let timeout = alerts.lanes.outlets.receipt_timeout(&run.broker);
    let cutoff = receipts_from.contains(&run.broker).then(|| Utc::now() - timeout.delta());
    run_people::of(&alerts.lanes, db, run, cutoff).await
}

impl Reach {
    /// Of the last version of `alert` that was sent, up to `number`. It is `None` if none was.
    pub async fn read(alerts: &Alerts, alert: &str, number: i32) -> Result<Option<Self>> {
        let Some(mut reach) = Self::stored(alerts, alert, number).await? else { return Ok(None) };
        let (mirror, coverage) = (&alerts.registry.mirror, &mut reach.coverage);
        if !coverage.warned.is_subset(mirror.read().directory.everyone()) {
            // Another dispatcher may have told people who are still unknown here.
            db::with_timeout(mirror.catch_up()).await?;
        }
        for keys in [&mut coverage.warned, &mut coverage.ended] {
            *keys &= mirror.read().directory.everyone();
        }
        reach.audience =
            if reach.version.is_cancel { &coverage.ended } else { &coverage.warned }.clone();
        reach.unreached = &reach.audience - &coverage.reached - coverage.handed_over();
        reach.next = failover::next_ways(alerts, &reach);
        Ok(Some(reach))
    }

    /// Of the last version that was sent, once its whole audience is stored. Until then nobody would
    /// seem to be unreached.
    pub async fn of_whole_audience(alerts: &Alerts, alert: &str) -> Result<Self> {
        for _ in 0..50 {
            match Self::read(alerts, alert, i32::MAX).await? {
                Some(reach) if reach.version.is_planning => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Some(reach) => return Ok(reach),
                None => {
                    return Err(Problem::conflict(format!(
                        "no version of `{alert}` has been sent"
                    )));
                }
            }
        }
        Err(Problem::conflict(format!(
            "the audience of `{alert}` is still being worked out; try again"
        )))
    }

    async fn stored(alerts: &Alerts, alert: &str, number: i32) -> Result<Option<Self>> {
        let db = &mut *alerts.db.acquire().await?;
        let versions = sqlx::query_as(
            "SELECT v.key, number, a.key AS alert_key, kind = 'cancel' AS is_cancel, brokers,
                    ended_at IS NOT NULL AS is_superseded, planner IS NOT NULL AS is_planning,
                    ended_at IS NOT NULL OR expires_at <= now() AS is_over, receipts_from
             FROM versions v JOIN alerts a ON id = alert
             WHERE alert = $1 AND number <= $2 AND started_at IS NOT NULL ORDER BY number DESC",
        );
        let versions: Vec<SentVersion> =
            db::with_timeout(versions.bind(alert).bind(number).fetch_all(&mut *db)).await?;
        let keys: Vec<i64> = versions.iter().map(|version| version.key).collect();
        let all_runs = db::with_timeout(runs::of_versions(&mut *db, &keys)).await?;
        let receipts = db::with_timeout(receipts::of_versions(&alerts.lanes, db, &keys)).await?;

        let failover = &alerts.lanes.outlets.failover;
        let (mut coverage, mut index, mut newest_runs) =
            (Coverage::default(), TextIndex::default(), None);
        let mut misshapen: BTreeMap<String, Misshapen> = BTreeMap::new();
        let has_faults = all_runs.iter().any(|run| run.shape_fault.is_some());
        for (at, version) in versions.iter().enumerate() {
            let mut runs = Vec::new();
            for run in all_runs.iter().filter(|run| run.version == version.key && run.total > 0) {
                let people =
                    db::with_timeout(people_of(alerts, db, run, &version.receipts_from)).await?;
                runs.push((run.clone(), people));
            }
            // After the people, since planning adds a text before anyone who has it.
            let words = sqlx::query_as("SELECT texts, fields FROM versions WHERE key = $1");
            let words: Option<Words> =
                db::with_timeout(words.bind(version.key).fetch_optional(&mut *db)).await?;
            let (texts, fields) = words.ok_or_else(|| Problem::unknown("alert", alert))?;
            let first = index.add(&texts, &fields);
            let (texts, receipts_from) = (index.from(first), &version.receipts_from);
            coverage.add(
                &Sent { runs: &runs, texts, receipts: &receipts[&version.key], receipts_from },
                failover,
            );
            let mut sent = Vec::from_iter(
                runs.iter().filter(|(run, _)| has_faults && run.kind.class != Class::Untold),
            );
            sent.sort_by_key(|(run, _)| std::cmp::Reverse(run.kind.round));
            for (run, people) in sent {
                misshapen.entry(run.broker.clone()).or_default().add(run, &people.members.keys);
            }
            newest_runs.get_or_insert(runs);

            let older = &versions[at + 1..];
            let have_receipts =
                older.iter().any(|version| !receipts[&version.key].by_kind.is_empty());
            let follows_silence = !failover.is_empty() || !receipts_from.is_empty();
            let has_unanswered = follows_silence && !coverage.never_reached.is_empty();
            if !has_unanswered && !coverage.needs_older(have_receipts) {
                break;
            }
        }
        let Some((version, runs)) = versions.into_iter().next().zip(newest_runs) else {
            return Ok(None);
        };

        let help = db::with_timeout(help::standing(db, version.alert_key)).await?;
        let answered = receipts[&version.key].reached.clone();
        let own = || {
            all_runs
                .iter()
                .filter(|run| run.version == version.key && run.kind.class != Class::Untold)
        };
        let stuck = || own().filter(|run| run.is_stuck());
        let names = Vec::from_iter(stuck().map(|run| run.broker.as_str()));
        let down = match failover.is_empty() && own().all(|run| run.unsettled() == 0) {
            true => BTreeMap::new(),
            false => db::with_timeout(outages::down(db, &names)).await?,
        };
        let stuck = stuck().map(|run| (run.broker.clone(), run.cause.clone().unwrap_or_default()));
        let stalled = stuck.chain(down.clone()).collect();
        let used =
            || BTreeSet::from_iter(own().map(|run| run.broker.clone())).into_iter().collect();
        let brokers = version.brokers.clone().unwrap_or_else(used);
        let (audience, unreached, next) = Default::default();
        Ok(Some(Self {
            version,
            runs,
            brokers,
            coverage,
            audience,
            unreached,
            help,
            answered,
            down,
            stalled,
            next,
            misshapen,
        }))
    }
}
