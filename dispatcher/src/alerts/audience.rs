//! Whom an alert concerns, through which brokers, and in which text.

use std::sync::Arc;

use chrono::Utc;
use hailer_core::{Audience, Batch, Key, Member, Placed, Population, Query, Tier};

use super::check::Checked;
use super::routing::{Route, Router};
use super::tally::{Tally, TextCounter, UnjudgedBecause};
use super::texts::TextChooser;
use crate::delivery::chunk::{Reason, Recipient};
use crate::delivery::chunking::FIRST_CHUNK;
use crate::delivery::runs::NO_BROKER;
use crate::delivery::{Class, Rank, RunKind};
use crate::registry::Mirror;
use crate::registry::directory::Profile;

/// The first slice is one small chunk. Later ones grow to this, which fits the processor's cache.
pub(super) const MAX_SLICE: usize = 16_000;

/// Some people of one run, in order.
pub(super) struct Share {
    pub broker: String,
    pub kind: RunKind,
    pub recipients: Vec<Recipient>,
}

/// An alert's audience, a batch at a time and nearest first. It computes, so it belongs on a
/// blocking thread.
pub(super) struct AudienceStream {
    mirror: Arc<Mirror>,
    checked: Arc<Checked>,
    audience: Option<Audience>,
    /// Until the unjudged have been looked for, at the audience's end.
    source: Option<(Population, Query)>,
    unjudged: std::vec::IntoIter<Member>,
    /// The unjudged, if the alert does not include them.
    pub left_out: Vec<Member>,
    chooser: TextChooser,
    /// Of each of the alert's texts.
    pub ranks: Vec<Rank>,
    size: usize,
    pub tally: Tally,
}

impl AudienceStream {
    /// Everyone whom the alert concerns, as the mirror now stands.
    pub fn of(mirror: &Arc<Mirror>, checked: &Arc<Checked>) -> Self {
        let population = mirror.read().population.clone();
        let query = checked.query(Utc::now());
        let audience = population.audience(&query);
        let tally = Tally::new(&checked.texts);
        Self {
            audience: Some(audience),
            source: Some((population, query)),
            ..Self::for_batches(mirror, checked, tally)
        }
    }

    /// One with nobody of its own, which addresses the batches that it is given.
    pub fn for_batches(mirror: &Arc<Mirror>, checked: &Arc<Checked>, tally: Tally) -> Self {
        Self {
            mirror: mirror.clone(),
            checked: checked.clone(),
            audience: None,
            source: None,
            unjudged: Default::default(),
            left_out: Vec::new(),
            chooser: checked.texts.chooser(&checked.located),
            ranks: checked.texts.iter().map(|text| text.rank()).collect(),
            size: FIRST_CHUNK,
            tally,
        }
    }

    pub fn next_batch(&mut self) -> Option<Batch> {
        let size = self.size;
        self.size = (size * 4).min(MAX_SLICE);
        let audience = self.audience.as_mut()?;
        if let Some(batch) = audience.next_batch(size) {
            return Some(batch);
        }
        if let Some((population, query)) = self.source.take() {
            self.tally.excepted = audience.excepted();
            let unjudged = population.unjudged(&query, self.checked.postal_code_radius);
            match self.checked.alert.include_unjudged {
                true => self.unjudged = unjudged.into_iter(),
                false => self.left_out = unjudged,
            }
            self.count_left_out(&population);
        }
        Batch::new(Tier::Low, self.unjudged.by_ref().take(size).collect())
    }

    /// After the last batch, makes more batches of those of the unjudged who are `wanted`.
    pub fn take_in_unjudged(&mut self, wanted: impl Fn(Key) -> bool) {
        let taken = Vec::from_iter(self.left_out.extract_if(.., |member| wanted(member.key)));
        self.unjudged = taken.into_iter();
        let population = self.mirror.read().population.clone();
        self.count_left_out(&population);
    }

    fn count_left_out(&mut self, population: &Population) {
        let mut because = UnjudgedBecause::default();
        for member in &self.left_out {
            *match population.get(member.key).and_then(|known| known.postal) {
                _ if member.placed != Placed::Unlocated => &mut because.centre,
                Some(_) => &mut because.unknown_code,
                None => &mut because.no_place,
            } += 1;
        }
        (self.tally.unjudged, self.tally.unjudged_because) = (self.left_out.len() as u64, because);
    }

    /// Calls `take` with each member who is still a subscriber and their place in `batch`, with them as
    /// a recipient, and with which of the alert's brokers can reach them. It returns whether any does; those stay
    /// in `batch`.
    #[inline]
    pub fn address(
        &mut self,
        batch: &mut Batch,
        mut take: impl FnMut((usize, &Member), Recipient, (Profile, &Route)) -> bool,
    ) {
        let (directory, brokers) = (&self.mirror.read().directory, &self.checked.brokers);
        let mut router = Router::new(&self.checked.outlets, brokers, directory);
        let mut counter = TextCounter::default();
        self.chooser.forget();
        let keys = Vec::from_iter(batch.members.iter().map(|member| member.key));
        let mut profiles = directory.profiles(&keys).enumerate();
        batch.members.retain(|member| {
            let Some((index, Some(profile))) = profiles.next() else { return false };
            let (text, missing) =
                self.chooser.choose(member.block, profile.language, &directory.languages);
            let recipient = Recipient { key: member.key, text, reason: Reason::of(member) };
            let applies = take((index, member), recipient, (profile, router.route(profile)));
            match applies {
                true => counter.add(text, missing),
                false => self.tally.audience.unreachable += 1,
            }
            applies
        });
        counter.add_to(&mut self.tally, &self.checked.texts, &directory.languages);
    }

    /// Shares out people who have heard nothing, and takes those who cannot be told out of `batch`.
    pub fn share_out(&mut self, batch: &mut Batch) -> Vec<Share> {
        let (tier, checked) = (batch.tier, self.checked.clone());
        let mut by_broker: Vec<Vec<Recipient>> =
            checked.brokers.iter().map(|_| Vec::with_capacity(batch.members.len())).collect();
        let (mut unreachable, mut unlocated) = (Vec::new(), 0);
        self.address(batch, |(_, member), recipient, (_, route)| {
            if route.first().next().is_none() {
                unreachable.push(recipient);
                return false;
            }
            route.first().for_each(|broker| by_broker[broker].push(recipient));
            unlocated += u64::from(member.placed == Placed::Unlocated);
            true
        });
        let told = batch.members.len() as u64;
        *self.tally.audience.of(tier) += told - unlocated;
        self.tally.audience.unlocated += unlocated;
        self.tally.changes.new += told;
        let by_broker = checked.brokers.iter().zip(by_broker);
        let sent =
            by_broker.flat_map(|(broker, all)| self.by_severity(broker, (Class::New, tier), all));
        let unreachable = self.by_severity(NO_BROKER, (Class::Untold, tier), unreachable);
        sent.chain(unreachable.into_iter().filter(|share| !share.recipients.is_empty())).collect()
    }

    fn by_severity(
        &self,
        broker: &str,
        (class, tier): (Class, Tier),
        mut rest: Vec<Recipient>,
    ) -> Vec<Share> {
        let mut ranks = self.ranks.clone();
        ranks.sort();
        ranks.dedup();
        let mut shares = Vec::new();
        while let Some(rank) = ranks.pop() {
            let has_rank = |one: &mut Recipient| self.ranks[usize::from(one.text)] == rank;
            let recipients = match ranks.is_empty() {
                true => std::mem::take(&mut rest),
                false => rest.extract_if(.., has_rank).collect(),
            };
            let kind = RunKind::new(class, tier, rank);
            shares.push(Share { broker: broker.to_owned(), kind, recipients });
        }
        shares
    }
}
