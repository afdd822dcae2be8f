//! What a lane sends next. It does no I/O and reads no clock, so `simulation` can drive it.
//!
//! `priority` has the order. Besides that, a tier of a version starts only when the one before it
//! is settled.

use std::collections::{BTreeMap, HashSet};
use std::ops::Deref;

use chrono::{DateTime, Utc};
use hailer_adapters::{Message, Outcome};

use tokio::time::Instant;

use super::checkpoint::{Checkpoint, Committed};
use super::envelope::Addressees;
use super::meters::ChannelMeters;
use super::notice_queue::NoticeQueue;
use super::outlet::LaneSettings;
use super::pace::Pace;
use super::priority::{Class, LEVELS, Priority, RunKind};
use super::read::{ReadRequest, ReadResult};
use super::run::Run;
use super::window::{InFlight, Payload, Reply, RunId, Window};
use super::{Channel, FinalOutcome};
use crate::registry::directory::Directory;

/// One moment by both clocks: the steady one paces and times out, and the calendar one expires.
#[derive(Clone, Copy)]
pub(super) struct Now {
    pub instant: Instant,
    pub time: DateTime<Utc>,
}

/// The runs of one priority that may send, with the one whose turn it is first.
struct Group {
    priority: Priority,
    runs: Vec<RunId>,
}

pub(super) struct Schedule<'a> {
    source: &'a str,
    settings: &'a LaneSettings,
    runs: BTreeMap<RunId, Run>,
    notices: NoticeQueue,
    window: Window,
    pace: Pace,
    turns: u64,
    /// How many more recipients the new have had than the changed, while they share a limited rate.
    lead: i64,
    scratch: Addressees,
    meters: [ChannelMeters; Channel::ALL.len()],
    /// The database has been asked for work at least once.
    listed: bool,
    /// The broker has settled something since the last checkpoint.
    answered: bool,
}

impl<'a> Schedule<'a> {
    /// `window` is how many messages may be in flight at first.
    pub fn new(
        source: &'a str,
        settings: &'a LaneSettings,
        meters: [ChannelMeters; Channel::ALL.len()],
        window: usize,
        now: Instant,
    ) -> Self {
        Self {
            source,
            settings,
            runs: BTreeMap::new(),
            notices: NoticeQueue::default(),
            window: Window::new(window),
            pace: Pace::new(settings.max_rate, now),
            turns: 0,
            lead: 0,
            scratch: Addressees::default(),
            meters,
            listed: false,
            answered: false,
        }
    }

    /// Cuts what should be released next, and returns what may go to the broker now.
    /// `people` is called only when there is something to cut, since it takes a lock.
    pub fn advance<D: Deref<Target = Directory>>(
        &mut self,
        now: Now,
        people: impl Fn() -> D,
    ) -> Vec<Message> {
        let groups = self.groups(now);
        for (level, notices) in LEVELS.into_iter().enumerate() {
            let is_waiting = match notices {
                Some(channel) => self.send_notices(channel, now),
                None => self.send_level(level, &groups, now.instant, &people),
            };
            if is_waiting {
                break;
            }
        }
        if self.pace.is_limited() {
            // What is released has been paid for, and a cancel would count it as sent.
            groups.iter().for_each(|group| self.send(group, self.window.size, now.instant));
        }
        self.window.take_outgoing()
    }

    /// The runs that no other run of their own version holds back, in order of priority.
    fn groups(&mut self, now: Now) -> Vec<Group> {
        let mut groups: BTreeMap<Priority, Vec<RunId>> = BTreeMap::new();
        // The first run that is not over, of the version and of the class that the loop is in.
        let (mut first_of_version, mut first_of_class) = (None::<RunId>, None::<RunId>);
        let mut is_being_planned = false;
        for (&id, run) in &mut self.runs {
            if run.wording.expires_at <= now.time {
                run.stop();
            }
            run.wake(now.instant, &self.pace);
            if run.is_over() {
                continue;
            }
            let (version, RunKind { class, tier, .. }) = id;
            first_of_version.take_if(|first| first.0 != version);
            if first_of_class
                .take_if(|first| (first.0, first.1.class) != (version, class))
                .is_some()
            {
                is_being_planned = false;
            }
            // The unchanged wait for all others, and a tier waits for the one before it.
            let its_class_may_go =
                first_of_version.unwrap_or(id).1.class == class || class < Class::Unchanged;
            let its_tier_may_go = first_of_class.unwrap_or(id).1.tier == tier;
            if !run.waits_only_for_an_outage() {
                first_of_version.get_or_insert(id);
                first_of_class.get_or_insert(id);
            }
            if its_class_may_go && its_tier_may_go && !is_being_planned {
                groups.entry(run.priority).or_default().push(id);
            }
            // A more severe run may yet grow.
            is_being_planned |= !run.sealed;
        }
        let groups = groups.into_iter().map(|(priority, mut runs)| {
            runs.sort_by_key(|id| self.runs[id].turn);
            Group { priority, runs }
        });
        groups.collect()
    }

    /// Returns whether any are left waiting.
    fn send_notices(&mut self, channel: Channel, Now { instant: now, time }: Now) -> bool {
        let priority = Priority::of_notice(channel);
        // An assignment does not wait for the rate, although it counts toward it.
        while self.window.room(priority, self.window.size) > 0
            && (channel == Channel::Dispatch || self.pace.allows(now))
            && let Some((key, message)) = self.notices.take(channel, self.settings, time)
        {
            self.pace.spend(1, now);
            let payload = Payload::Notice(key);
            self.window.add(message, InFlight { payload, channel, priority, sent: now });
        }
        self.notices.has_waiting(channel)
    }

    /// Serves the first group that has work in each queue, and returns whether any has work left.
    fn send_level<D: Deref<Target = Directory>>(
        &mut self,
        level: usize,
        groups: &[Group],
        now: Instant,
        people: impl Fn() -> D,
    ) -> bool {
        let has_work = |schedule: &Self, group: &Group| {
            let mut runs = group.runs.iter().map(|id| &schedule.runs[id]);
            runs.any(|run| run.has_more() || !run.staged.is_empty())
        };
        loop {
            let mut heads: Vec<&Group> = groups
                .iter()
                .filter(|group| group.priority.level == level && has_work(self, group))
                .collect();
            heads.dedup_by_key(|group| group.priority.queue);
            if let [new, changed] = heads[..]
                && new.priority.is_graver_than(changed.priority)
                && new
                    .runs
                    .iter()
                    .all(|(own, _)| changed.runs.iter().all(|(other, _)| own != other))
            {
                heads.pop();
            }
            if heads.is_empty() {
                return false;
            }
            let share = self.window.size.div_ceil(heads.len());
            heads.iter().for_each(|group| self.send(group, share, now));
            self.stage(&heads, share, now, &people);
            heads.iter().for_each(|group| self.send(group, share, now));
            if heads.iter().all(|group| has_work(self, group)) {
                return true;
            }
        }
    }

    /// Cuts ahead of sending, so that the broker need not wait while a release is committed. At a
    /// limited rate it cuts only what goes at once, so that a cancel reaches nobody else.
    fn stage<D: Deref<Target = Directory>>(
        &mut self,
        heads: &[&Group],
        share: usize,
        now: Instant,
        people: impl Fn() -> D,
    ) {
        let is_paced = self.pace.is_limited();
        let mut refilling: Vec<(&RunId, usize)> = Vec::new();
        for Group { priority, runs } in heads {
            let room = if is_paced { self.window.room(*priority, share) } else { share };
            let ahead = room.div_ceil(runs.len());
            let is_low =
                |id: &&RunId| self.runs[id].staged.len() <= if is_paced { 0 } else { ahead / 2 };
            refilling.extend(runs.iter().filter(is_low).map(|id| (id, ahead)));
        }
        if refilling.is_empty() {
            return;
        }
        let has_more = |group: &&&Group| group.runs.iter().any(|id| self.runs[id].has_more());
        let is_shared = is_paced && heads.iter().filter(has_more).count() > 1;
        let (people, mut has_cut) = (people(), true);
        while std::mem::take(&mut has_cut) {
            for (id, ahead) in &refilling {
                let Some(run) = self.runs.get_mut(id) else { continue };
                let sign = if run.priority.queue == 0 { 1 } else { -1 };
                let is_ahead = is_shared && sign * self.lead > 0;
                if run.staged.len() < *ahead
                    && !is_ahead
                    && self.pace.allows(now)
                    && let Some(count) =
                        run.cut(self.source, self.settings, &people, &mut self.scratch)
                {
                    self.pace.spend(count, now);
                    if run.refused_unsent > 0 {
                        let meters = &self.meters[run.channel.rank()];
                        meters.recipients[FinalOutcome::Refused as usize]
                            .inc_by(std::mem::take(&mut run.refused_unsent));
                    }
                    self.lead = if is_shared { self.lead + sign * count as i64 } else { 0 };
                    has_cut = true;
                }
            }
        }
    }

    /// Sends what has been released, while there is room in `share` of the window.
    fn send(&mut self, &Group { priority, ref runs }: &Group, share: usize, now: Instant) {
        // Many messages in one write cost the broker less than one for each answer that trickles in.
        let mut room = self.window.room(priority, share);
        if room < share / 4 {
            return;
        }
        let mut ready: Vec<&RunId> = runs.iter().collect();
        while !ready.is_empty() {
            ready.retain(|id| {
                let Some(run) = self.runs.get_mut(id).filter(|_| room > 0) else { return false };
                let Some(staged) = run.take_released() else { return false };
                self.turns += 1;
                run.turn = self.turns;
                room -= 1;
                let (bytes, channel) = (staged.message.size(), run.channel);
                let payload = Payload::Stretch { run: **id, stretch: staged.stretch, bytes };
                self.window.add(staged.message, InFlight { payload, channel, priority, sent: now });
                true
            });
        }
    }

    /// Takes the broker's answers. It returns a line for the log if a notice has failed, or a run
    /// has begun to back off or has had its first refusal.
    pub fn take_answers(
        &mut self,
        answers: impl Iterator<Item = Reply>,
        Now { instant: now, time }: Now,
    ) -> Option<String> {
        let mut new_trouble = None;
        for Reply { ticket, outcome: answer, too_large, taken_in_part, partial_outage } in answers {
            let Some(InFlight { payload, channel, sent, .. }) = self.window.remove(ticket) else {
                continue;
            };
            if self.window.size < self.settings.window && now - sent < self.settings.timeout / 4 {
                self.window.size += 1;
            }
            if let (true, Outcome::Refused(reason)) = (too_large, &answer)
                && let Payload::Stretch { run, stretch, bytes } = &payload
                && self
                    .runs
                    .get_mut(run)
                    .is_some_and(|run| run.retry_smaller(stretch, *bytes, reason))
            {
                continue;
            }
            let verdict = FinalOutcome::of(answer, self.settings.addresses.of(channel).fanout);
            let outcome = verdict.0;
            let trouble = verdict.1.as_ref().map(|cause| match outcome {
                None => format!("will be tried again: {cause}"),
                Some(_) => format!("a message was refused: {cause}"),
            });
            let (recipients, since) = match payload {
                Payload::Notice(key) => {
                    new_trouble = trouble.or(new_trouble);
                    (1, self.notices.answer(key, verdict, taken_in_part, time))
                }
                Payload::Stretch { run: id, stretch, .. } => {
                    let Some(run) = self.runs.get_mut(&id) else { continue };
                    let is_new = match outcome {
                        None => run.retry_at.is_none(),
                        Some(FinalOutcome::Refused) => {
                            !std::mem::replace(&mut run.has_refused, true)
                        }
                        Some(_) => false,
                    };
                    if is_new {
                        new_trouble = trouble;
                    }
                    if taken_in_part {
                        run.hold_repeats();
                    }
                    if outcome.is_none() {
                        run.in_partial_outage = partial_outage;
                    }
                    run.answer(stretch.clone(), verdict, (now, time), self.settings.window);
                    (stretch.len(), run.wording.started_at)
                }
            };
            let Some(outcome) = outcome else { continue };
            self.answered = true;
            let meters = &self.meters[channel.rank()];
            meters.recipients[outcome as usize].inc_by(recipients as u64);
            if outcome == FinalOutcome::Confirmed {
                meters.time_to_confirm.observe((time - since).as_seconds_f64());
            }
        }
        new_trouble
    }

    pub fn window_size(&self) -> usize {
        self.window.size
    }

    pub fn oldest_in_flight(&self) -> Option<Instant> {
        self.window.oldest()
    }

    /// When there may be more to send though nothing else happens.
    pub fn wakes_at(&self, now: Instant) -> Option<Instant> {
        self.runs.values().filter_map(|run| run.retry_at).chain(self.pace.resumes_at(now)).min()
    }

    pub fn is_idle(&self) -> bool {
        self.listed && self.runs.is_empty() && self.notices.is_empty()
    }

    pub fn has_unrecorded(&self) -> bool {
        self.notices.has_unrecorded() || self.runs.values().any(|run| run.unrecorded)
    }

    pub fn needs_checkpoint(&self) -> bool {
        self.notices.needs_checkpoint() || self.runs.values().any(Run::needs_checkpoint)
    }

    pub fn take_checkpoint(&mut self) -> Checkpoint {
        Checkpoint {
            healthy: std::mem::take(&mut self.answered) || self.is_idle(),
            runs: self.runs.values_mut().filter_map(Run::take_marks).collect(),
            notices: self.notices.take_marks(),
        }
    }

    pub fn take_committed(&mut self, committed: Committed) {
        let marks: BTreeMap<i64, (u32, bool)> =
            committed.runs.into_iter().map(|(key, mark, stopped)| (key, (mark, stopped))).collect();
        // Only here is no checkpoint under way, so only here can a run be forgotten.
        self.runs.retain(|_, run| {
            if let Some(&(released, stopped)) = marks.get(&run.key) {
                run.mark_released(released);
                if stopped {
                    run.stop();
                }
            }
            run.live || run.in_flight > 0 || run.unrecorded
        });
        self.notices.forget(&committed.notices);
    }

    /// What to read next, if anything. `list` says that it is time to ask for new work.
    pub fn next_read(&mut self, list: bool) -> Option<ReadRequest> {
        let runs = || self.runs.values();
        let list =
            list || self.notices.runs_low() || runs().any(|run| run.live && run.needs_wording);
        let known = runs().filter(|run| !run.needs_wording).map(|run| run.key);
        let listing = list.then(|| (known.collect(), self.notices.keys()));
        // The most urgent first and a few at a time, so that a large backlog delays nothing.
        let mut chunks: Vec<(_, i64, u32)> = runs()
            .filter_map(|run| {
                Some(((run.priority.level, run.priority.tier), run.key, run.wanted_chunk()?))
            })
            .collect();
        chunks.sort_unstable();
        let request = ReadRequest {
            listing,
            chunks: chunks.into_iter().take(4).map(|(_, run, position)| (run, position)).collect(),
            mirror: runs().any(|run| run.needs_mirror),
        };
        (request.listing.is_some() || !request.chunks.is_empty() || request.mirror)
            .then_some(request)
    }

    /// It returns true if the open runs must be listed again at once.
    pub fn take_read(&mut self, result: ReadResult) -> bool {
        if result.mirror {
            self.runs.values_mut().for_each(Run::trust_mirror);
        }
        for (key, start, chunk) in result.chunks {
            if let Some(run) = self.runs.values_mut().find(|run| run.key == key) {
                run.add_chunk(start, chunk);
            }
        }
        let Some((rows, notices)) = result.listing else { return false };
        self.listed = true;
        self.notices.take_listing(notices, self.settings);
        let open: HashSet<i64> = rows.iter().map(|row| row.key).collect();
        self.runs.values_mut().filter(|run| !open.contains(&run.key)).for_each(Run::stop);
        let mut list_again = false;
        for mut row in rows {
            let id = (row.version, row.kind);
            match (self.runs.get_mut(&id), row.wording.take()) {
                (Some(run), wording) => run.renew(&row, wording),
                (None, Some(wording)) => {
                    self.runs.insert(id, Run::new(&row, wording, self.settings.window));
                }
                // It was forgotten while the list was being read, and has grown since it was finished.
                (None, None) => list_again = true,
            }
        }
        list_again
    }
}
