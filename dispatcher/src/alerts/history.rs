//! What each person last heard of an alert, and what its last version meant them to hear.
//!
//! Nothing is stored for this. It is read from the runs of earlier versions, the newest first.

use std::collections::{BTreeMap, HashMap};

use hailer_core::{Key, Tier};
use hailer_formats::alert::Severity;
use roaring::RoaringBitmap;
use serde_json::{Map, Value};
use sqlx::types::Json;

use super::Alerts;
use super::key_map::KeyMap;
use super::sorting::PlanOptions;
use super::texts::{MessageText, Texts};
use crate::delivery::chunk::{Chunk, Reason};
use crate::delivery::runs::{self, NO_BROKER, Outcomes, RunStatus};
use crate::delivery::{Class, FinalOutcome, Rank, receipts};
use crate::platform::problem::Result;

/// A text of any version, by its place in [`TextIndex`].
pub(super) type TextId = u32;

pub(super) struct IndexedText {
    pub text: MessageText,
    pub rank: Rank,
    /// Equal for two texts that tell a reader the same.
    pub meaning: u32,
}

/// Numbers the texts of several versions, so that people's can be compared cheaply.
#[derive(Default)]
pub(super) struct TextIndex {
    texts: Vec<IndexedText>,
    meanings: HashMap<(MessageText, [Option<Value>; 2]), u32>,
}

impl TextIndex {
    /// Adds the texts of a version with these `fields`, and returns the id of the first.
    pub fn add(&mut self, texts: &Texts, fields: &Map<String, Value>) -> TextId {
        let first = self.texts.len() as TextId;
        // A version of format 1 has its severity only among its attributes.
        let stated = fields.get("attributes").and_then(|all| all.get("severity")?.as_str());
        for mut text in texts.iter().cloned() {
            text.severity = text
                .severity
                .or(stated.and_then(Severity::from_word).filter(|_| text.is_warning()));
            let words = MessageText { language: String::new(), block: None, ..text.clone() };
            let facts = ["hazard", "starts"].map(|name| fields.get(name).cloned());
            let next = self.meanings.len() as u32;
            let meaning = *self.meanings.entry((words, facts)).or_insert(next);
            self.texts.push(IndexedText { rank: text.rank(), text, meaning });
        }
        first
    }

    /// Those from `first` on.
    pub fn from(&self, first: TextId) -> &[IndexedText] {
        &self.texts[first as usize..]
    }
}

impl std::ops::Index<TextId> for TextIndex {
    type Output = IndexedText;

    fn index(&self, id: TextId) -> &IndexedText {
        &self.texts[id as usize]
    }
}

/// What the version before meant one person to hear, whether or not it has been sent.
#[derive(Clone, Copy)]
pub(super) struct Planned {
    pub text: TextId,
    pub tier: Tier,
    /// False if it was only stored for their inbox.
    pub is_for_sending: bool,
}

/// What may have reached one person on one broker.
#[derive(Clone, Copy)]
pub(super) struct Heard {
    /// The last message that was released to them, with its tier and version.
    pub text: TextId,
    pub tier: Tier,
    pub version: i32,
    /// The last warning that was. Endings are only ever sent to those who have one.
    pub warning: TextId,
    /// The broker has given its final answer about that last message.
    pub is_answered: bool,
    /// It has done so about some warning since their last ending, so they have had their turn.
    pub had_turn: bool,
    /// Some message was neither turned away by the broker nor reported as failed.
    may_have_arrived: bool,
    /// A message to them has been confirmed. The rest speaks of all messages from that one on.
    is_confirmed: bool,
    all_say_the_same: bool,
    all_as_urgent: bool,
}

impl Heard {
    /// Whichever message reached them last, it said what the last one says.
    pub fn is_certain(self) -> bool {
        self.is_confirmed && self.all_say_the_same
    }

    /// Whether the broker may have, or may still, deliver other words than those with this `meaning`.
    pub fn may_contradict(self, meaning: u32, texts: &TextIndex) -> bool {
        self.may_have_arrived && !(self.all_say_the_same && texts[self.text].meaning == meaning)
    }

    /// Whichever message reached them last, it was as near and as severe as the last one.
    pub fn is_certain_of_urgency(self) -> bool {
        self.is_confirmed && self.all_as_urgent
    }
}

#[derive(Default)]
pub(super) struct History {
    pub texts: TextIndex,
    pub planned: KeyMap<Planned>,
    /// By broker.
    pub heard: BTreeMap<String, KeyMap<Heard>>,
    /// All who are in either, in the order of the newest version that has them.
    pub people: Vec<Key>,
    is_listed: KeyMap<()>,
}

#[derive(sqlx::FromRow)]
struct PastVersion {
    key: i64,
    number: i32,
    texts: Json<Texts>,
    fields: Json<Map<String, Value>>,
    is_format_1: bool,
    cancels: bool,
    /// Its runs hold everyone whom the alert applied to.
    is_whole: bool,
}

/// One run, read as far as it is needed.
struct PastRun {
    run: RunStatus,
    chunks: Vec<(u32, Chunk)>,
    /// `None` if all who were released are confirmed.
    outcomes: Option<Outcomes>,
    /// Those whose message the gateway could not deliver.
    failed: RoaringBitmap,
}

impl History {
    /// Of the versions before `number`. Once their runs are stopped, only late answers can add to it.
    /// Those who know that the alert has ended for them are left out, unless a cancel needs them, or
    /// an update could undo one.
    pub async fn read(
        alerts: &Alerts,
        alert: &str,
        number: i32,
        options: &PlanOptions,
    ) -> Result<Self> {
        let versions = sqlx::query_as(
            "SELECT key, number, texts, fields, plan IS NULL AS is_format_1,
                    plan->>'cancel' IS NOT NULL AS cancels,
                    planner IS NULL AND NOT cut_short AND (plan IS NOT NULL OR NOT newcomers_only)
                        AS is_whole
             FROM versions WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL
             ORDER BY number DESC",
        );
        let versions: Vec<PastVersion> =
            versions.bind(alert).bind(number).fetch_all(&alerts.db).await?;
        let keys: Vec<i64> = versions.iter().map(|version| version.key).collect();
        let receipts =
            receipts::of_versions(&alerts.lanes, &mut *alerts.db.acquire().await?, &keys).await?;
        // With failover, a version says nothing of the brokers that it was not sent on.
        let with_everyone = options.cancel.is_some()
            || !alerts.lanes.outlets.failover.is_empty()
            || !options.only_adds && versions.iter().any(|version| version.cancels);
        let (mut history, mut needs_plan) = (Self::default(), true);
        for version in versions {
            let all = runs::of_versions(&alerts.db, &[version.key]).await?;
            let is_done = |run: &RunStatus| run.confirmed == run.total || run.broker == NO_BROKER;
            let mut is_conclusive = version.is_whole && all.iter().all(is_done);
            let mut past = Vec::new();
            for run in all {
                let end = if needs_plan { run.total } else { run.released };
                if end > 0 {
                    let chunks =
                        runs::chunks(&alerts.db, run.key, 0..end, version.is_format_1).await?;
                    let outcomes = match run.confirmed == run.released {
                        true => None,
                        false => Some(runs::outcomes(&alerts.db, run.key).await?),
                    };
                    let failed = receipts[&version.key].undelivered(&run.broker, run.kind.round);
                    is_conclusive &= failed.is_empty();
                    past.push(PastRun { run, chunks, outcomes, failed });
                }
            }
            let is_whole = version.is_whole;
            history = tokio::task::spawn_blocking(move || {
                history.add_older(&version, &past, needs_plan);
                history
            })
            .await?;
            needs_plan &= !is_whole;
            if is_conclusive && !with_everyone {
                break;
            }
        }
        Ok(history)
    }

    fn add_older(&mut self, version: &PastVersion, runs: &[PastRun], needs_plan: bool) {
        let first_text = self.texts.add(&version.texts, &version.fields);
        for PastRun { run, chunks, outcomes, failed } in runs {
            let tier = run.kind.tier;
            let mut heard = (run.kind.class != Class::Untold)
                .then(|| self.heard.entry(run.broker.clone()).or_default());
            let placed =
                chunks.iter().flat_map(|(start, chunk)| (*start..).zip(chunk.recipients()));
            for (position, one) in placed {
                let text = first_text + TextId::from(one.text);
                let planned = Planned { text, tier, is_for_sending: heard.is_some() };
                // Format 1 sent the warning itself to those whom it no longer applied to.
                if needs_plan && !(version.is_format_1 && one.reason == Reason::HAD_EARLIER) {
                    self.planned.slot(one.key).get_or_insert(planned);
                }
                let is_released = position < run.released.cast_unsigned();
                if (needs_plan || is_released) && self.is_listed.slot(one.key).replace(()).is_none()
                {
                    self.people.push(one.key);
                }
                if let Some(heard) = heard.as_mut().filter(|_| is_released) {
                    let outcome = match outcomes {
                        None => Some(FinalOutcome::Confirmed),
                        Some(outcomes) => outcomes.get(&position).map(|(outcome, _)| *outcome),
                    };
                    let outcome = match outcome {
                        Some(FinalOutcome::Skipped) => continue,
                        _ if failed.contains(one.key.0) => Some(FinalOutcome::Refused),
                        outcome => outcome,
                    };
                    let message = (planned, version.number, outcome);
                    add_older_message(heard.slot(one.key), message, &self.texts);
                }
            }
        }
    }
}

#[inline]
fn add_older_message(
    slot: &mut Option<Heard>,
    (Planned { text, tier, .. }, version, outcome): (Planned, i32, Option<FinalOutcome>),
    texts: &TextIndex,
) {
    let heard = slot.get_or_insert(Heard {
        text,
        tier,
        version,
        warning: text,
        is_answered: outcome.is_some(),
        had_turn: false,
        may_have_arrived: false,
        is_confirmed: false,
        all_say_the_same: true,
        all_as_urgent: true,
    });
    let (older, last) = (&texts[text], &texts[heard.text]);
    if texts[heard.warning].rank == Rank::ENDING {
        heard.warning = text;
    }
    heard.may_have_arrived |= outcome.is_none_or(|it| it == FinalOutcome::Confirmed);
    if !heard.is_confirmed {
        heard.all_say_the_same &= older.meaning == last.meaning && tier <= heard.tier;
        heard.all_as_urgent &= older.rank >= last.rank && tier <= heard.tier;
        heard.had_turn |= outcome.is_some() && older.rank != Rank::ENDING;
        heard.is_confirmed = outcome == Some(FinalOutcome::Confirmed);
    }
}
