//! The messages that a lane's broker has not answered.

use std::collections::BTreeMap;
use std::ops::Range;

use hailer_adapters::{Answer, Message, Outcome};
use hailer_core::Tier;
use tokio::time::Instant;

use super::Channel;
use super::priority::{LEVELS, Priority, RunKind};

/// A version's key, and which of its runs.
pub(super) type RunId = (i64, RunKind);

pub(super) struct InFlight {
    pub payload: Payload,
    pub channel: Channel,
    pub priority: Priority,
    pub sent: Instant,
}

pub(super) enum Payload {
    Stretch { run: RunId, stretch: Range<u32>, bytes: usize },
    Notice(i64),
}

/// An adapter's [`Answer`], in a form that the simulation can make too.
pub(super) struct Reply {
    pub ticket: u64,
    pub outcome: Outcome,
    pub too_large: bool,
    pub taken_in_part: bool,
    pub partial_outage: bool,
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        let Answer { ticket, outcome, too_large, taken_in_part, partial_outage, .. } = answer;
        Self { ticket, outcome, too_large, taken_in_part, partial_outage }
    }
}

#[derive(Default)]
pub(super) struct Window {
    /// The configured size, or less until the broker has shown that it keeps up.
    pub size: usize,
    /// By ticket, and so the oldest first.
    in_flight: BTreeMap<u64, InFlight>,
    /// How many there are, by level, queue and tier.
    counts: [[[usize; Tier::ALL.len()]; 2]; LEVELS.len()],
    tickets: u64,
    /// Not yet handed to the link.
    outgoing: Vec<Message>,
}

impl Window {
    pub fn new(size: usize) -> Self {
        Self { size, ..Self::default() }
    }

    /// How many more may go, out of `share` of the window. Less urgent messages do not count, so
    /// that nothing urgent waits for room; nor do those of the other queue, which has its own share.
    pub fn room(&self, Priority { level, queue, tier, .. }: Priority, share: usize) -> usize {
        let earlier_levels = self.counts[..level].as_flattened().as_flattened();
        let own_queue = &self.counts[level][queue][..=tier.index()];
        share.saturating_sub(earlier_levels.iter().chain(own_queue).sum())
    }

    fn count(&mut self, Priority { level, queue, tier, .. }: Priority) -> &mut usize {
        &mut self.counts[level][queue][tier.index()]
    }

    pub fn add(&mut self, mut message: Message, sent: InFlight) {
        self.tickets += 1;
        message.ticket = self.tickets;
        *self.count(sent.priority) += 1;
        self.in_flight.insert(self.tickets, sent);
        self.outgoing.push(message);
    }

    pub fn remove(&mut self, ticket: u64) -> Option<InFlight> {
        let answered = self.in_flight.remove(&ticket)?;
        *self.count(answered.priority) -= 1;
        Some(answered)
    }

    pub fn take_outgoing(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.outgoing)
    }

    pub fn oldest(&self) -> Option<Instant> {
        self.in_flight.first_key_value().map(|(_, oldest)| oldest.sent)
    }
}
