//! One run as its lane sees it: what to cut next, and what the broker has said. It does no I/O.

mod cut;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use hailer_adapters::Message;
use rangemap::{RangeMap, RangeSet};
use roaring::RoaringBitmap;
use tokio::time::Instant;

use super::checkpoint::RunMarks;
use super::message_ids::{MessageId, NewBatches};
use super::pace::Pace;
use super::priority::{Priority, Rank, Round};
use super::read::{LoadedChunk, RunRow};
use super::shape::Form;
use super::wording::{Overtaken, Wording};
use super::{Channel, FinalOutcome};

/// With more separate stretches than this waiting for another try, nobody new is released.
const MAX_GAPS: usize = 10_000;

/// How long to wait after so many failures in a row.
pub(super) fn back_off(failures: u32) -> Duration {
    (Duration::from_millis(100) * 2u32.pow(failures.min(5))).min(Duration::from_secs(2))
}

/// A message, and the stretch of the run that it is for.
pub(super) struct StagedMessage {
    pub stretch: Range<u32>,
    pub message: Message,
}

pub(super) struct Run {
    pub key: i64,
    pub channel: Channel,
    pub wording: Arc<Wording>,
    pub priority: Priority,
    /// A chunk names a text that was added after the wording was read.
    pub needs_wording: bool,
    overtaken: Overtaken,
    round: Round,
    /// Those who need no message any more.
    answered: Arc<RoaringBitmap>,
    forms: HashMap<u16, Form>,
    chunks: BTreeMap<u32, LoadedChunk>,
    /// A key was not in the mirror, which may just be behind.
    pub needs_mirror: bool,

    /// The database lists it as open, and it has not expired.
    pub live: bool,
    total: u32,
    pub sealed: bool,
    /// As committed.
    released: u32,
    /// How far messages have been cut. The next checkpoint releases up to here.
    cursor: u32,
    /// What lies before the cursor and has no fate.
    unsettled: RangeSet<u32>,
    /// Cut, and not yet handed to the broker.
    pub staged: VecDeque<StagedMessage>,
    pub in_flight: usize,
    /// When it last had a turn, among the runs of its channel.
    pub turn: u64,

    /// Where a message must end, because a batch that was too large has been split there.
    splits: BTreeSet<u32>,
    /// The size of the smallest message that the broker has found too large, and its reason.
    too_large: Option<(usize, String)>,
    /// People who were refused for that reason without asking it again, and are not yet metered.
    pub refused_unsent: u64,
    /// A refusal has been logged.
    pub has_refused: bool,

    /// To be cut again now.
    due: RangeSet<u32>,
    /// To be cut again after the rest.
    backing_off: RangeSet<u32>,
    pub retry_at: Option<Instant>,
    retries: u32,
    /// No rest ends sooner, so that tries again take at most half of a limited rate.
    next_round: Option<Instant>,
    /// How many more answers of "try again" it takes to stop releasing new people.
    retry_budget: usize,
    /// After each rest one new message may go even so, in case only some addresses are at fault.
    may_probe: bool,
    /// How many more messages may go again, once the broker has taken one only in part. Each try
    /// is a repeat for the consumers that have it, so tries start from one and grow with success.
    repeat_budget: Option<usize>,
    /// What must go again was held up by one partition or queue, and the rest of the broker works.
    pub in_partial_outage: bool,

    /// The messages that have been cut again, so that each is recorded once however often it is tried.
    cut_again: HashSet<MessageId>,

    /// Since the last checkpoint.
    batches: NewBatches,
    shape_fault: Option<String>,
    outcomes: RangeMap<u32, FinalOutcome>,
    confirmed_between: Option<(DateTime<Utc>, DateTime<Utc>)>,
    cause: Option<String>,
    pub unrecorded: bool,
}

impl Run {
    pub fn new(row: &RunRow, wording: Arc<Wording>, window: usize) -> Self {
        let owed: RangeSet<u32> = (row.owed.as_chunks().0.iter())
            .map(|[start, end]| start.cast_unsigned()..end.cast_unsigned())
            .filter(|stretch| !stretch.is_empty())
            .collect();
        Self {
            key: row.key,
            channel: Channel::alert(row.kind.tier, wording.drill),
            priority: Priority::of_run(row.kind, wording.drill),
            wording,
            needs_wording: false,
            overtaken: row.overtaken,
            round: row.kind.round,
            answered: row.answered.clone(),
            forms: HashMap::new(),
            chunks: BTreeMap::new(),
            needs_mirror: false,
            live: true,
            total: row.total.cast_unsigned(),
            sealed: row.sealed,
            released: row.released.cast_unsigned(),
            cursor: row.released.cast_unsigned(),
            unsettled: owed.clone(),
            staged: VecDeque::new(),
            in_flight: 0,
            turn: 0,
            splits: row.owed.iter().map(|position| position.cast_unsigned()).collect(),
            too_large: None,
            refused_unsent: 0,
            has_refused: false,
            due: owed,
            backing_off: RangeSet::new(),
            retry_at: None,
            retries: 0,
            next_round: None,
            retry_budget: window,
            may_probe: false,
            repeat_budget: None,
            in_partial_outage: false,
            cut_again: HashSet::new(),
            batches: NewBatches::default(),
            shape_fault: None,
            outcomes: RangeMap::new(),
            confirmed_between: None,
            cause: None,
            unrecorded: false,
        }
    }

    /// The database still lists it, perhaps longer than before.
    pub fn renew(&mut self, row: &RunRow, wording: Option<Arc<Wording>>) {
        if let Some(wording) = wording {
            (self.wording, self.needs_wording) = (wording, false);
        }
        if row.kind.rank() == Rank::ENDING && row.overtaken > self.overtaken {
            self.overtaken = row.overtaken;
            self.forms.clear();
            self.due.extend(self.staged.drain(..).map(|staged| staged.stretch));
        }
        // One that was stopped here has thrown messages away, and must not go on from this state.
        self.live |= self.unsettled.is_empty() && self.cursor == self.released;
        self.total = row.total.cast_unsigned();
        self.sealed = row.sealed;
        self.answered.clone_from(&row.answered);
    }

    pub fn stop(&mut self) {
        self.live = false;
        self.staged.clear();
        self.retry_at = None;
    }

    /// Whether the next tier may start.
    pub fn is_over(&self) -> bool {
        !self.live || (self.sealed && self.cursor == self.total && self.unsettled.is_empty())
    }

    /// Everyone has been tried, and those who are left wait for one partition or queue. That may
    /// take hours, so the next tier starts.
    pub fn waits_only_for_an_outage(&self) -> bool {
        self.in_partial_outage && self.sealed && self.cursor == self.total
    }

    pub fn wake(&mut self, now: Instant, pace: &Pace) {
        if self.retry_at.take_if(|until| *until <= now).is_none() {
            return;
        }
        // With few tries they go round, so that one stuck address does not take them all.
        if self.repeat_budget.is_none() || self.due.is_empty() {
            let recipients = self.backing_off.iter().map(ExactSizeIterator::len).sum();
            self.next_round = Some(now + 2 * pace.cost(recipients));
            self.due.extend(std::mem::take(&mut self.backing_off));
        }
        if let Some(budget) = self.repeat_budget.as_mut().filter(|_| !self.due.is_empty()) {
            *budget = (*budget).max(1);
            self.retry_at = Some(now + back_off(self.retries));
            self.retries += 1;
        }
    }

    /// The stretch that the next message is cut from.
    fn next_stretch(&self) -> Option<Range<u32>> {
        let may_release =
            (self.retry_budget > 0 || self.may_probe) && self.unsettled.len() < MAX_GAPS;
        let fresh = Some(self.cursor..self.total).filter(|rest| may_release && !rest.is_empty());
        let again = self.due.first().filter(|_| self.repeat_budget != Some(0));
        again.cloned().or(fresh).filter(|_| self.live)
    }

    pub fn has_more(&self) -> bool {
        self.next_stretch().is_some()
    }

    fn chunk_end(&self, position: u32) -> Option<u32> {
        let (start, chunk) = self.chunks.range(..=position).next_back()?;
        Some(start + chunk.chunk.len() as u32).filter(|end| position < *end)
    }

    /// A position whose chunk is needed now, or will be next.
    pub fn wanted_chunk(&self) -> Option<u32> {
        let next = self.next_stretch()?.start;
        match self.chunk_end(next) {
            None => Some(next),
            Some(_) => Some(self.chunk_end(self.cursor).unwrap_or(self.cursor))
                .filter(|after| *after < self.total && self.chunk_end(*after).is_none()),
        }
    }

    pub fn add_chunk(&mut self, start: u32, chunk: LoadedChunk) {
        self.chunks.retain(|start, kept| {
            let stretch = *start..start + kept.chunk.len() as u32;
            stretch.end > self.cursor || self.unsettled.overlaps(&stretch)
        });
        self.chunks.insert(start, chunk);
    }

    /// The mirror has caught up since the chunks were read, so a key that it lacks is deleted.
    pub fn trust_mirror(&mut self) {
        self.needs_mirror = false;
        self.chunks.values_mut().for_each(|chunk| chunk.mirrored = true);
    }

    /// The next staged message, if its release has been committed.
    pub fn take_released(&mut self) -> Option<StagedMessage> {
        let staged = self.staged.pop_front_if(|staged| staged.stretch.end <= self.released)?;
        self.in_flight += 1;
        Some(staged)
    }

    /// Some consumers have a message that another has refused. New people go on, for the sake of
    /// those consumers. Call it before [`answer`](Self::answer).
    pub fn hold_repeats(&mut self) {
        self.repeat_budget = Some(0);
        self.retry_budget += 1;
    }

    /// Takes the broker's answer about `stretch`.
    pub fn answer(
        &mut self,
        stretch: Range<u32>,
        (outcome, cause): (Option<FinalOutcome>, Option<String>),
        (now, time): (Instant, DateTime<Utc>),
        window: usize,
    ) {
        self.in_flight -= 1;
        self.unrecorded = true;
        self.cause = cause.or(self.cause.take());
        let Some(outcome) = outcome else {
            self.backing_off.insert(stretch);
            self.retry_budget = self.retry_budget.saturating_sub(1);
            if self.live && self.retry_at.is_none() {
                self.retry_at = Some(now + back_off(self.retries)).max(self.next_round);
                self.retries += 1;
            }
            return;
        };
        self.retry_budget = window;
        self.in_partial_outage &= !self.backing_off.is_empty() || !self.due.is_empty();
        self.repeat_budget = self.repeat_budget.map(|budget| budget + 2);
        if outcome == FinalOutcome::Confirmed {
            self.confirmed_between = Some((self.confirmed_between.map_or(time, |t| t.0), time));
        }
        self.settle(stretch, outcome);
    }

    /// The broker has refused a message of `bytes` for its size. It returns true if that was a
    /// batch, which then goes again in halves and needs no other [answer](Self::answer).
    pub fn retry_smaller(&mut self, stretch: &Range<u32>, bytes: usize, reason: &str) -> bool {
        if self.too_large.as_ref().is_none_or(|(smallest, _)| bytes < *smallest) {
            self.too_large = Some((bytes, reason.to_owned()));
        }
        if stretch.len() == 1 {
            return false;
        }
        self.in_flight -= 1;
        self.split(stretch);
        self.due.insert(stretch.clone());
        true
    }

    /// Halving needs no knowledge of the limit, so every dispatcher comes to the same messages.
    fn split(&mut self, stretch: &Range<u32>) {
        self.splits.extend([stretch.start.midpoint(stretch.end), stretch.end]);
    }

    fn settle(&mut self, stretch: Range<u32>, outcome: FinalOutcome) {
        self.unsettled.remove(stretch.clone());
        self.outcomes.insert(stretch, outcome);
        self.unrecorded = true;
    }

    /// Whether something waits for the next checkpoint, apart from the progress report.
    pub fn needs_checkpoint(&self) -> bool {
        (self.live && self.cursor > self.released) || (self.unrecorded && self.unsettled.is_empty())
    }

    /// What the next checkpoint should record, if anything.
    pub fn take_marks(&mut self) -> Option<RunMarks> {
        if !self.unrecorded && !self.needs_checkpoint() {
            return None;
        }
        self.unrecorded = false;
        let (mut counts, mut stretches) = ([0; FinalOutcome::ALL.len()], Vec::new());
        for (stretch, outcome) in std::mem::take(&mut self.outcomes) {
            counts[outcome as usize] += stretch.len();
            stretches.extend([stretch.start, stretch.end, outcome as u32]);
        }
        let released = if self.live { self.cursor } else { self.released };
        let owed = self.unsettled.iter().filter(|stretch| stretch.start < released);
        // A split is stored as two stretches that meet.
        let owed = owed.flat_map(|owed| {
            let (start, end) = (owed.start, owed.end.min(released));
            let splits = self.splits.range(start + 1..end).flat_map(|split| [*split; 2]);
            [start].into_iter().chain(splits).chain([end])
        });
        let owed: Vec<u32> = owed.collect();
        let settled = owed.first().copied().unwrap_or(released);
        self.splits = self.splits.split_off(&settled);
        let (first_at, last_at) = self.confirmed_between.take().unzip();
        Some(RunMarks {
            run: self.key,
            released,
            settled,
            owed,
            counts,
            stretches,
            first_at,
            last_at,
            cause: self.cause.take(),
            shape_fault: self.shape_fault.take(),
            batches: std::mem::take(&mut self.batches),
        })
    }

    /// A checkpoint has committed this mark.
    pub fn mark_released(&mut self, released: u32) {
        self.released = released;
    }
}
