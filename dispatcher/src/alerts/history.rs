//! Reading what each person last heard of an alert, and what its last version meant them to hear.
//!
//! Nothing is stored for this. It comes from the people of earlier versions' runs, as sets, the
//! newest first. An older run is looked at only for those whose past it can still add to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hailer_core::{Key, Tier};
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

#[derive(Clone, Copy, sqlx::FromRow)]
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

/// The versions before one that is being planned, the newest first, with their runs and receipts. Once
/// those runs are stopped, only late answers can add to them.
pub(super) struct Earlier {
    versions: Vec<PastVersion>,
    runs: Vec<RunStatus>,
    receipts: HashMap<i64, Arc<Receipts>>,
}

impl Earlier {
    pub async fn read(alerts: &Alerts, alert: &str, number: i32) -> Result<Self> {
        let versions = sqlx::query_as(
            "SELECT key, number, plan IS NULL AS is_format_1, plan->>'cancel' IS NOT NULL AS cancels,
                    planner IS NULL AND NOT cut_short AND (plan IS NOT NULL OR NOT newcomers_only)
                        AS is_whole, ended_at IS NOT NULL AS has_ended
             FROM versions WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL
             ORDER BY number DESC",
        );
        let db = &mut *alerts.db.acquire().await?;
        let versions: Vec<PastVersion> =
            versions.bind(alert).bind(number).fetch_all(&mut *db).await?;
        let keys: Vec<i64> = versions.iter().map(|version| version.key).collect();
        let receipts = receipts::of_versions(&alerts.lanes, db, &keys).await?;
        let mut runs = runs::of_versions(db, &keys).await?;
        runs.retain(|run| run.total > 0);
        Ok(Self { versions, runs, receipts })
    }

    /// Those whom the last version began with, in their order.
    pub async fn first_told(&self, db: &PgPool) -> Result<Vec<Key>> {
        let last = self.versions.first().map(|version| version.key);
        let is_first = |run: &&RunStatus| Some(run.version) == last && run.kind.tier == Tier::High;
        let Some(run) = self.runs.iter().find(is_first) else { return Ok(Vec::new()) };
        let chunks = runs::chunks(db, run.key, 0..1, false).await?;
        Ok(chunks.iter().flat_map(|(_, chunk)| chunk.keys()).collect())
    }

    /// The runs that could have the very people of another, since they have as many.
    fn possible_repeats(&self) -> Vec<i64> {
        let mut alike: HashMap<(&str, i32), Vec<i64>> = HashMap::new();
        for run in &self.runs {
            alike.entry((&run.broker, run.total)).or_default().push(run.key);
        }
        alike.into_values().filter(|runs| runs.len() > 1).flatten().collect()
    }
}

/// A version's texts, and the fields that all its messages carry.
type Words = (Json<Texts>, Json<Map<String, Value>>);

async fn words_of(db: &PgPool, versions: &[PastVersion]) -> sqlx::Result<HashMap<i64, Words>> {
    let keys = Vec::from_iter(versions.iter().map(|version| version.key));
    let query = sqlx::query_as("SELECT key, texts, fields FROM versions WHERE key = ANY($1)");
    let rows: Vec<(i64, _, _)> = query.bind(keys).fetch_all(db).await?;
    Ok(rows.into_iter().map(|(key, texts, fields)| (key, (texts, fields))).collect())
}

impl History {
    /// Of everyone, or `only` of some. Those who know that the alert has ended for them are left out,
    /// unless a cancel needs them, or an update could undo one.
    pub async fn read(
        alerts: &Alerts,
        (earlier, only): (&Earlier, Option<&RoaringBitmap>),
        options: &PlanOptions,
        first_brokers: &[String],
    ) -> Result<Self> {
        let (db, Earlier { versions, runs: all_runs, receipts }) = (&alerts.db, earlier);
        let wanted = |keys: RoaringBitmap| only.into_iter().fold(keys, |keys, only| only & keys);
        // With failover, a version says nothing of the brokers that it was not sent on.
        let with_everyone = options.cancel.is_some()
            || !alerts.lanes.outlets.failover.is_empty()
            || !options.only_adds && versions.iter().any(|version| version.cancels);

        let mut history = Self { brokers: first_brokers.to_vec(), ..Self::default() };
        let (mut repeats, mut needs_plan, mut words) = (Repeats::default(), true, HashMap::new());
        for (age, version) in versions.iter().copied().enumerate() {
            if age == 1 {
                repeats.contents = shared_chunks::contents(db, &earlier.possible_repeats()).await?;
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
                        true => wanted(planned_in(db, &version, run, &people).await?),
                        false => RoaringBitmap::new(),
                    };
                    let sent = history.not_known(&run.broker, &people.released.keys);
                    let sent = wanted(sent) - &*people.skipped.keys;
                    past.push(PastRun { run: run.clone(), people, planned, sent, failed });
                }
            }
            let PastVersion { is_whole, has_ended, .. } = version;
            if past.iter().any(|run| !run.planned.is_empty() || !run.sent.is_empty()) {
                if !words.contains_key(&version.key) {
                    // The further back it has had to go, the more it reads at once.
                    words = words_of(db, &versions[age..versions.len().min(2 * age + 1)]).await?;
                }
                let (Json(texts), Json(fields)) =
                    words.remove(&version.key).ok_or(sqlx::Error::RowNotFound)?;
                (history, past) = tokio::task::spawn_blocking(move || {
                    let first_text = history.texts.add(&texts, &fields);
                    past.iter().for_each(|run| history.add_older(version.number, first_text, run));
                    (history, past)
                })
                .await?;
            }
            for PastRun { run, people, .. } in past {
                let members = &*people.members.keys;
                let those = only.map(|only| only & members);
                if has_ended && history.knows(&run.broker, those.as_ref().unwrap_or(members)) {
                    repeats.known_runs.push((run.broker.clone(), run.key));
                }
                if needs_plan {
                    history.people |= &*people.members.keys;
                    history.last_runs.push((run, people.members.keys.clone()));
                }
            }
            needs_plan &= !is_whole;
            let are_known = |only: &RoaringBitmap| {
                all_runs.iter().all(|run| run.released == 0 || history.knows(&run.broker, only))
            };
            if is_conclusive && !with_everyone || !needs_plan && only.is_some_and(are_known) {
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

    /// Those for whom no older message on `broker` would matter.
    fn known_on(&self, broker: &str) -> Option<&RoaringBitmap> {
        let place = self.brokers.iter().position(|known| known == broker)?;
        self.known.get(&place).map(|known| &known.both)
    }

    fn knows(&self, broker: &str, keys: &RoaringBitmap) -> bool {
        self.known_on(broker).is_some_and(|known| keys.is_subset(known))
    }

    fn not_known(&self, broker: &str, keys: &RoaringBitmap) -> RoaringBitmap {
        match self.known_on(broker) {
            Some(known) if keys.is_subset(known) => RoaringBitmap::new(),
            Some(known) => keys - known,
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
