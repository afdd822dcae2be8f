//! The simulation's database: what the SQL of `read` and `checkpoint` does, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{Key, Tier};
use hailer_formats::alert::Severity;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use serde_json::json;

use crate::delivery::checkpoint::{Checkpoint, Committed};
use crate::delivery::chunk::{Chunk, Reason, Recipient};
use crate::delivery::notice_queue::NoticeRow;
use crate::delivery::read::{LoadedChunk, ReadRequest, ReadResult, RunRow};
use crate::delivery::wording::Wording;
use crate::delivery::{Class, FinalOutcome, Rank, RunKind};

pub const PEOPLE: u32 = 90;

pub struct StoredRun {
    pub key: i64,
    pub version: i64,
    pub kind: RunKind,
    pub wording: Arc<Wording>,
    /// All of it, though the planner stores it a chunk at a time.
    pub audience: Vec<Recipient>,
    chunk_starts: Vec<usize>,
    total: usize,
    sealed: bool,
    /// The planner has made its row.
    exists: bool,
    pub stopped: bool,
    pub released: usize,
    settled: usize,
    owed: Vec<u32>,
    pub outcomes: BTreeMap<usize, FinalOutcome>,
}

impl StoredRun {
    fn is_open(&self, now: DateTime<Utc>) -> bool {
        self.exists
            && !self.stopped
            && (!self.sealed || self.settled < self.total)
            && self.wording.expires_at > now
    }

    /// The planner stores the new and the changed tier by tier, and then the unchanged.
    fn step(&self) -> (bool, Tier) {
        (self.kind.class == Class::Unchanged, self.kind.tier)
    }

    /// How many would be sent again after a restart.
    pub fn owed_recipients(&self) -> usize {
        self.owed.as_chunks().0.iter().map(|[start, end]| (end - start) as usize).sum()
    }
}

#[derive(Default)]
pub struct Store {
    /// A run's key is its place here.
    pub runs: Vec<StoredRun>,
    /// When each was made, and whether it has an outcome. A notice's key is its place here.
    pub notices: Vec<(DateTime<Utc>, bool)>,
}

impl Store {
    pub fn runs_of(&self, version: i64) -> impl Iterator<Item = &StoredRun> {
        self.runs.iter().filter(move |run| run.version == version)
    }

    /// A new alert, or an update that has people of every class. Some have two severities.
    pub fn add_random_version(&mut self, random: &mut StdRng, now: DateTime<Utc>) {
        let classes =
            &[Class::New, Class::Changed, Class::Unchanged][..*[1, 3].choose(random).unwrap()];
        let severities = [Severity::Extreme, Severity::Moderate];
        let first = random.random_range(0..2);
        let mut kinds = Vec::new();
        for severity in &severities[first..random.random_range(first + 1..=2)] {
            for class in classes {
                kinds.extend(
                    Tier::ALL.map(|tier| RunKind::new(*class, tier, Rank::of(Some(*severity)))),
                );
            }
        }
        let mut keys: Vec<u32> = (0..PEOPLE).collect();
        keys.shuffle(random);
        let runs = kinds.iter().zip(keys.chunks(keys.len() / kinds.len())).map(|(kind, keys)| {
            let size = random.random_range(0..=keys.len());
            (*kind, keys[..size].iter().map(|key| (*key, random.random_bool(0.2).into())).collect())
        });
        let runs: Vec<_> = runs.collect();
        let lifetime = TimeDelta::seconds(if random.random_bool(0.2) { 2 } else { 100_000 });
        self.add_version(runs, random.random_bool(0.2), now, now + lifetime);
    }

    /// Each run has its people's keys and texts. The most severe come first.
    pub fn add_version(
        &mut self,
        runs: Vec<(RunKind, Vec<(u32, u16)>)>,
        drill: bool,
        now: DateTime<Utc>,
        expires: DateTime<Utc>,
    ) {
        let version = self.runs.last().map_or(0, |run| run.version + 1);
        let wording = json!({
            "alert": version.to_string(), "number": 1, "kind": "alert", "drill": drill,
            "accepted_at": now, "started_at": now, "expires_at": expires, "kept_until": expires,
            "texts": [[{"headline": "0"}, {"headline": "1"}]], "fields": {},
        });
        let wording: Arc<Wording> = serde_json::from_value(wording).unwrap();
        let highest = runs[0].0.rank();
        for (kind, people) in runs {
            let recipient =
                |(key, text)| Recipient { key: Key(key), text, reason: Reason::HAD_EARLIER };
            self.runs.push(StoredRun {
                key: self.runs.len() as i64,
                version,
                kind,
                wording: wording.clone(),
                audience: people.into_iter().map(recipient).collect(),
                chunk_starts: Vec::new(),
                total: 0,
                sealed: false,
                exists: kind.class == Class::New && kind.rank() == highest,
                stopped: false,
                released: 0,
                settled: 0,
                owed: Vec::new(),
                outcomes: BTreeMap::new(),
            });
        }
    }

    pub fn add_notice(&mut self, now: DateTime<Utc>) {
        self.notices.push((now, false));
    }

    /// Stores another chunk in the first step that is not whole, or seals that step's runs.
    pub fn plan_more(&mut self, random: &mut StdRng) {
        let unsealed = self.runs.iter_mut().filter(|run| !run.sealed && !run.stopped);
        let mut runs: Vec<_> = unsealed.collect();
        let Some(step) = runs.iter().map(|run| (run.version, run.step())).min() else { return };
        runs.retain(|run| (run.version, run.step()) == step);
        runs.iter_mut().for_each(|run| run.exists = true);
        match runs.iter_mut().filter(|run| run.total < run.audience.len()).choose(random) {
            Some(run) => {
                run.chunk_starts.push(run.total);
                run.total = run.audience.len().min(run.total + random.random_range(1..20));
            }
            None => runs.iter_mut().for_each(|run| run.sealed = true),
        }
    }

    /// Ends one of the two newest versions, as a cancel would, and returns how many of its runs were
    /// under way.
    pub fn stop_one(&mut self, random: &mut StdRng) -> usize {
        let version = self.runs.last().map(|run| run.version - random.random_range(0..2));
        let runs = self.runs.iter_mut().filter(|run| Some(run.version) == version);
        let stop = |run: &mut StoredRun| {
            !std::mem::replace(&mut run.stopped, true) && (1..run.total).contains(&run.released)
        };
        runs.map(stop).filter(|was_under_way| *was_under_way).count()
    }

    pub fn is_done(&self, now: DateTime<Utc>) -> bool {
        self.runs.iter().all(|run| !run.is_open(now) && (run.sealed || run.stopped))
            && self.notices.iter().all(|notice| notice.1)
    }

    pub fn read(&self, request: ReadRequest, now: DateTime<Utc>) -> ReadResult {
        let listing = request.listing.map(|(known_runs, known_notices)| {
            let runs = self.runs.iter().filter(|run| run.is_open(now)).map(|run| RunRow {
                answered: Default::default(),
                key: run.key,
                version: run.version,
                kind: run.kind,
                total: run.total as i32,
                sealed: run.sealed,
                released: run.released as i32,
                owed: run.owed.iter().map(|mark| mark.cast_signed()).collect(),
                overtaken: Default::default(),
                wording: (!known_runs.contains(&run.key)).then(|| run.wording.clone()),
            });
            let pending = (0..).zip(&self.notices).filter(|(_, (_, is_done))| !is_done);
            let notices = pending.map(|(key, &(created_at, _))| NoticeRow {
                key,
                channel: "dispatch".into(),
                recipient: "unit".into(),
                message_id: format!("notice-{key}"),
                body: (!known_notices.contains(&key)).then(Vec::new),
                created_at,
                expires_at: DateTime::<Utc>::MAX_UTC,
                attempts: 0,
            });
            (runs.collect(), notices.collect())
        });
        let chunks = request.chunks.into_iter().map(|(key, position)| {
            let run = &self.runs[key as usize];
            let next = run.chunk_starts.partition_point(|start| *start <= position as usize);
            let (start, end) = (run.chunk_starts[next - 1], run.chunk_starts.get(next));
            let chunk = Chunk::of(&run.audience[start..*end.unwrap_or(&run.total)]);
            (
                key,
                start as u32,
                LoadedChunk { chunk, contacts: Default::default(), mirrored: false },
            )
        });
        ReadResult { listing, chunks: chunks.collect(), mirror: request.mirror }
    }

    pub fn commit(&mut self, checkpoint: Checkpoint) -> Committed {
        let mut committed = Committed { runs: Vec::new(), notices: Vec::new(), standby_load: None };
        for marks in checkpoint.runs {
            let run = &mut self.runs[marks.run as usize];
            if !run.stopped {
                assert!(marks.released as usize >= run.released, "a release was taken back");
                run.released = marks.released as usize;
            }
            (run.settled, run.owed) = (run.released.min(marks.settled as usize), marks.owed);
            let mut counts = [0; FinalOutcome::ALL.len()];
            for &[start, end, outcome] in marks.stretches.as_chunks().0 {
                for position in start as usize..end as usize {
                    let earlier =
                        run.outcomes.insert(position, FinalOutcome::ALL[outcome as usize]);
                    assert_eq!(earlier, None, "someone was counted twice");
                    counts[outcome as usize] += 1;
                }
            }
            assert_eq!(counts, marks.counts);
            committed.runs.push((run.key, run.released as u32, run.stopped));
        }
        for mark in checkpoint.notices {
            self.notices[mark.key as usize].1 |= mark.outcome.is_some();
            committed.notices.push(mark.key);
        }
        committed
    }
}
