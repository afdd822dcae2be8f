//! Reading what each person last heard of an alert, and what its last version meant them to hear.
//!
//! Nothing is stored for this. It comes from the people of earlier versions' runs, as sets, the
//! newest first. An older run is looked at only for those whose past it can still add to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use roaring::RoaringBitmap;
use serde_json::{Map, Value};
use sqlx::PgPool;
use sqlx::types::Json;

use super::Alerts;
use super::past::{Cohorts, Planned, add_older_message};
use super::sorting::PlanOptions;
use super::text_index::{TextId, TextIndex};
use super::texts::Texts;
use crate::delivery::chunk::Reason;
use crate::delivery::receipts::Receipts;
use crate::delivery::run_people::{self, RunPeople};
use crate::delivery::runs::{self, NO_BROKER, RunStatus};
use crate::delivery::{Class, FinalOutcome, Rank, receipts, sets, shared_chunks};
use crate::platform::problem::Result;

#[derive(Default)]
pub(super) struct History {
    pub texts: TextIndex,
    pub cohorts: Cohorts,
    /// Those that it was asked to list first, and then any other that the alert has used.
    pub brokers: Vec<String>,
    /// All who have a past.
    pub people: RoaringBitmap,
    /// The runs that the last plan comes from, with their people. These give people their order.
    pub last_runs: Vec<(RunStatus, Arc<RoaringBitmap>)>,
    /// By the broker's place.
    known: HashMap<usize, Known>,
}

/// Once someone has both on a broker, older messages there change nothing for them.
#[derive(Default)]
struct Known {
    confirmed: RoaringBitmap,
    warned: RoaringBitmap,
    both: RoaringBitmap,
}

#[derive(sqlx::FromRow)]
struct PastVersion {
    key: i64,
    number: i32,
    is_format_1: bool,
    cancels: bool,
    /// Its runs can grow no more.
    has_ended: bool,
    /// Its runs hold everyone whom the alert applied to.
    is_whole: bool,
}

/// One run, with those of its people who matter.
struct PastRun {
    run: RunStatus,
    people: Arc<RunPeople>,
    /// Those for whom it is a part of the last plan.
    planned: RoaringBitmap,
    /// Those who may have been sent to, and whose past that can add to.
    sent: RoaringBitmap,
    /// Those whose message the gateway could not deliver.
    failed: RoaringBitmap,
}

/// Finds older runs that need no reading, since they have the very people of a newer one.
#[derive(Default)]
struct Repeats {
    /// By run.
    contents: HashMap<i64, Vec<i64>>,
    /// The broker and key of each run that has been read, and all of whose people are known.
    known_runs: Vec<(String, i64)>,
    known: HashSet<(String, Vec<i64>)>,
}

impl Repeats {
    fn has(&mut self, run: &RunStatus) -> bool {
        let content = |(broker, key): (String, i64)| Some((broker, self.contents.remove(&key)?));
        self.known.extend(self.known_runs.drain(..).filter_map(content));
        let own = self.contents.get(&run.key);
        own.is_some_and(|own| self.known.contains(&(run.broker.clone(), own.clone())))
    }
}

impl History {
    /// Of the versions before `number`. Once their runs are stopped, only late answers can add to it.
    /// Those who know that the alert has ended for them are left out, unless a cancel needs them, or
    /// an update could undo one.
    pub async fn read(
        alerts: &Alerts,
        (alert, number): (&str, i32),
        options: &PlanOptions,
        first_brokers: &[String],
    ) -> Result<Self> {
        let versions = sqlx::query_as(
            "SELECT key, number, plan IS NULL AS is_format_1, plan->>'cancel' IS NOT NULL AS cancels,
                    planner IS NULL AND NOT cut_short AND (plan IS NOT NULL OR NOT newcomers_only)
                        AS is_whole, ended_at IS NOT NULL AS has_ended
             FROM versions WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL
             ORDER BY number DESC",
        );
        let db = &alerts.db;
        let versions: Vec<PastVersion> = versions.bind(alert).bind(number).fetch_all(db).await?;
        let keys: Vec<i64> = versions.iter().map(|version| version.key).collect();
        let receipts =
            receipts::of_versions(&alerts.lanes, &mut *db.acquire().await?, &keys).await?;
        let mut all_runs = runs::of_versions(db, &keys).await?;
        all_runs.retain(|run| run.total > 0);
        // With failover, a version says nothing of the brokers that it was not sent on.
        let with_everyone = options.cancel.is_some()
            || !alerts.lanes.outlets.failover.is_empty()
            || !options.only_adds && versions.iter().any(|version| version.cancels);

        let mut history = Self { brokers: first_brokers.to_vec(), ..Self::default() };
        let (mut repeats, mut needs_plan) = (Repeats::default(), true);
        for (age, version) in versions.into_iter().enumerate() {
            if age == 1 {
                let keys = Vec::from_iter(all_runs.iter().map(|run| run.key));
                repeats.contents = shared_chunks::contents(db, &keys).await?;
            }
            let receipts: &Receipts = &receipts[&version.key];
            let (mut is_conclusive, mut past) = (version.is_whole, Vec::new());
            for run in all_runs.iter().filter(|run| run.version == version.key) {
                let failed = receipts.undelivered(&run.broker, run.kind.round);
                is_conclusive &= run.confirmed == run.total || run.broker == NO_BROKER;
                is_conclusive &= failed.is_empty();
                if needs_plan || run.released > 0 && !repeats.has(run) {
                    let people = run_people::by_pool(&alerts.lanes, db, run).await?;
                    let planned = match needs_plan {
                        true => planned_in(db, &version, run, &people).await?,
                        false => RoaringBitmap::new(),
                    };
                    let sent = history.not_known(&run.broker, &people.released.keys);
                    let sent = sent - &*people.skipped.keys;
                    past.push(PastRun { run: run.clone(), people, planned, sent, failed });
                }
            }
            let PastVersion { is_whole, has_ended, .. } = version;
            if past.iter().any(|run| !run.planned.is_empty() || !run.sent.is_empty()) {
                let words = sqlx::query_as("SELECT texts, fields FROM versions WHERE key = $1");
                let (Json(texts), Json(fields)): (Json<Texts>, Json<Map<String, Value>>) =
                    words.bind(version.key).fetch_one(db).await?;
                (history, past) = tokio::task::spawn_blocking(move || {
                    let first_text = history.texts.add(&texts, &fields);
                    past.iter().for_each(|run| history.add_older(version.number, first_text, run));
                    (history, past)
                })
                .await?;
            }
            for PastRun { run, people, .. } in past {
                if has_ended && history.not_known(&run.broker, &people.members.keys).is_empty() {
                    repeats.known_runs.push((run.broker.clone(), run.key));
                }
                if needs_plan {
                    history.people |= &*people.members.keys;
                    history.last_runs.push((run, people.members.keys.clone()));
                }
            }
            needs_plan &= !is_whole;
            if is_conclusive && !with_everyone {
                break;
            }
        }
        Ok(history)
    }

    /// The broker's place in `brokers`, where it is added if need be.
    pub fn place_of(&mut self, broker: &str) -> usize {
        self.brokers.iter().position(|known| known == broker).unwrap_or_else(|| {
            self.brokers.push(broker.to_owned());
            self.brokers.len() - 1
        })
    }

    /// Those of `keys` for whom an older message on `broker` would matter.
    fn not_known(&self, broker: &str, keys: &RoaringBitmap) -> RoaringBitmap {
        let place = self.brokers.iter().position(|known| known == broker);
        match place.and_then(|place| self.known.get(&place)) {
            Some(known) if keys.is_subset(&known.both) => RoaringBitmap::new(),
            Some(known) => keys - &known.both,
            None => keys.clone(),
        }
    }

    fn add_older(&mut self, version: i32, first_text: TextId, past: &PastRun) {
        let PastRun { run, people, planned, sent, failed } = past;
        let is_for_sending = run.kind.class != Class::Untold;
        let broker = is_for_sending.then(|| self.place_of(&run.broker));
        let turned_away = sets::union([failed, &people.unrouted.keys, &people.refused.keys]) & sent;
        let confirmed = (sent & &*people.confirmed.keys) - &turned_away;
        let unanswered = sent - &confirmed - &turned_away;
        let outcomes = [
            (&confirmed, Some(FinalOutcome::Confirmed)),
            (&turned_away, Some(FinalOutcome::Refused)),
            (&unanswered, None),
        ];
        let Self { texts, cohorts, known, .. } = self;
        for (text, keys) in &people.by_text {
            let text = first_text + TextId::from(*text);
            let plan = Planned { text, tier: run.kind.tier, is_for_sending };
            let mut only_planned = planned & &**keys;
            for (broker, (those, outcome)) in broker.into_iter().cycle().zip(outcomes) {
                let those = those & &**keys;
                // Going through a million people once, and not twice, is felt in the first message.
                let is_planned = those.is_subset(&only_planned);
                cohorts.change(&those, |past| {
                    past.planned = past.planned.or(is_planned.then_some(plan));
                    past.heard.resize(past.heard.len().max(broker + 1), None);
                    add_older_message(&mut past.heard[broker], (plan, version, outcome), texts);
                });
                if is_planned {
                    only_planned -= &those;
                }
            }
            cohorts.change(&only_planned, |past| past.planned = past.planned.or(Some(plan)));
        }
        if let Some(broker) = broker {
            let is_ending = |text: u16| texts[first_text + TextId::from(text)].rank == Rank::ENDING;
            let endings = people.by_text.iter().filter(|(text, _)| is_ending(**text));
            let known = known.entry(broker).or_default();
            known.warned |= sent - sets::union(endings.map(|(_, keys)| &**keys));
            known.confirmed |= confirmed;
            known.both |= sent & &known.confirmed & &known.warned;
            self.people |= sent;
        }
    }
}

/// Those whom the version meant to have this run's words.
async fn planned_in(
    db: &PgPool,
    version: &PastVersion,
    run: &RunStatus,
    people: &RunPeople,
) -> Result<RoaringBitmap> {
    if !version.is_format_1 {
        return Ok((*people.members.keys).clone());
    }
    // Format 1 sent the warning itself to those whom it no longer applied to.
    let chunks = runs::chunks(db, run.key, 0..run.total, true).await?;
    let all = chunks.iter().flat_map(|(_, chunk)| chunk.recipients());
    let inside = all.filter(|one| one.reason != Reason::HAD_EARLIER);
    Ok(sets::bitmap_of(inside.map(|one| one.key.0).collect()))
}
