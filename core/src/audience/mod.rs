//! Who is told of an alert, nearest first.

mod cost;
mod except;
mod filter;
mod leaf;
mod query;
mod search;
mod sort;
mod unjudged;
mod verdict;

use std::fmt;

pub use query::Query;
use search::Search;
use serde::{Deserialize, Serialize};
use sort::Sorter;
pub use verdict::Verdict;

use crate::{Key, Population, Tier, population::BitSet};

/// Each round looks for twice as many people as the last. The first is small so that the first
/// batch is ready quickly, and the largest still fits the processor's cache.
const FIRST_ROUND: usize = 1024;
const LARGEST_ROUND: usize = 32 * 1024;

/// Which of a subscriber's places their distance is measured from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Placed {
    /// Their home.
    Home,
    /// The centre of their postal code, or the nearest part of its area.
    PostalCode,
    /// A position within the hazard's `position_max_age`.
    FreshPosition,
    /// Their latest position, for want of anything better.
    LastPosition,
    /// A position inside the area within the past day, which would not otherwise have counted.
    SeenInside,
    /// No place is known.
    Unlocated,
    /// A place that one of their subscriptions watches.
    Watched,
}

impl Placed {
    /// Of two places that are equally near, the one of lower rank is reported.
    #[inline]
    fn rank(self) -> u8 {
        match self {
            Self::Home => 0,
            Self::PostalCode => 1,
            Self::FreshPosition | Self::LastPosition | Self::SeenInside => 2,
            Self::Watched | Self::Unlocated => 3,
        }
    }
}

/// One subscriber in an audience.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// Who they are.
    pub key: Key,
    /// How far they are from the alert; infinite when they are unlocated.
    pub distance_m: f64,
    /// The nearest of the query's areas. Ties go to the first.
    pub block: u16,
    /// Where that was measured from.
    pub placed: Placed,
}

impl Member {
    /// A member as it was recorded earlier.
    pub const fn new(key: Key, distance_m: f64, block: u16, placed: Placed) -> Self {
        Self { key, distance_m, block, placed }
    }

    const fn unlocated(key: Key) -> Self {
        Self::new(key, f64::INFINITY, 0, Placed::Unlocated)
    }

    #[inline]
    fn order(&self) -> Order {
        Order::new(self.distance_m, self.placed.rank())
    }
}

/// The sort key of an audience: distance first, then the rank of the place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Order(u128);

impl Order {
    #[inline]
    fn new(distance_m: f64, rank: u8) -> Self {
        // For floats that are not negative, the bit patterns sort in the same order as the values.
        Self(u128::from(distance_m.to_bits()) << 64 | u128::from(rank))
    }
}

/// The next members of an audience, all of one tier.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// Their tier.
    pub tier: Tier,
    /// Never empty, and nearest first.
    pub members: Vec<Member>,
}

impl Batch {
    /// Makes a batch of members who were chosen one by one. Returns `None` if there are none.
    pub fn new(tier: Tier, members: Vec<Member>) -> Option<Self> {
        (!members.is_empty()).then_some(Self { tier, members })
    }
}

/// The subscribers that an alert is for, each once, worked out as they are read.
pub struct Audience {
    search: Search,
    /// Members who cannot be handed out yet, because the search may still find someone nearer.
    found: Vec<Member>,
    /// Working space for those who are about to be sorted.
    due: Vec<Member>,
    sorter: Sorter,
    /// In their final order; the first `taken` have been handed out.
    ready: Vec<Member>,
    taken: usize,
    told: BitSet,
    round: usize,
    /// The key at which the scan for unlocated subscribers continues, or `None` once it is
    /// finished.
    unlocated_from: Option<u32>,
}

impl Audience {
    pub(crate) fn new(people: Population, query: Query) -> Self {
        Self {
            found: Vec::new(),
            due: Vec::new(),
            sorter: Sorter::default(),
            ready: Vec::new(),
            taken: 0,
            told: BitSet::default(),
            round: FIRST_ROUND,
            unlocated_from: query.tells_unlocated().then_some(0),
            search: Search::new(people, query),
        }
    }

    /// The next `max` members (at least one), or fewer where their tier ends.
    pub fn next_batch(&mut self, max: usize) -> Option<Batch> {
        let hazard = self.search.query.hazard.clone();
        let tier = hazard.tier_at(self.peek()?.first()?.distance_m);
        let max = max.max(1);
        let mut members = Vec::with_capacity(max.min(2 * self.round));
        while members.len() < max
            && let Some(ready) = self.peek()
        {
            let ready = &ready[..ready.len().min(max - members.len())];
            let alike = ready.partition_point(|member| hazard.tier_at(member.distance_m) == tier);
            if alike == 0 {
                break;
            }
            members.extend_from_slice(&ready[..alike]);
            self.taken += alike;
        }
        Some(Batch { tier, members })
    }

    /// How many people are left out only by the query's `except` and `lifted`. It is final once the
    /// last batch has been read.
    pub fn excepted(&self) -> u64 {
        self.search.excepted().iter().filter(|key| !self.told.contains(Key(*key))).count() as u64
    }

    /// The next members in order, or `None` at the end of the audience.
    fn peek(&mut self) -> Option<&[Member]> {
        while self.taken == self.ready.len() {
            if self.search.frontier().is_some() || !self.found.is_empty() {
                self.next_round();
            } else {
                self.next_unlocated(self.unlocated_from?);
            }
            self.taken = 0;
        }
        Some(&self.ready[self.taken..])
    }

    fn next_round(&mut self) {
        // Each round finds at least as many members as it carried over, so the total cost of
        // carrying stays linear.
        let goal = self.found.len() + self.round.max(self.found.len());
        self.round = (self.round * 2).min(LARGEST_ROUND);
        while self.found.len() < goal && self.search.frontier().is_some() {
            self.search.advance(goal - self.found.len(), &mut self.found);
        }
        let frontier = self.search.frontier().unwrap_or(Order(u128::MAX));
        let (mut due, mut kept) = (0, 0);
        self.due.resize(self.due.len().max(self.found.len()), Member::unlocated(Key(0)));
        for index in 0..self.found.len() {
            // Writing the member to both lists avoids an unpredictable branch.
            let member = self.found[index];
            (self.due[due], self.found[kept]) = (member, member);
            let is_due = member.order() <= frontier;
            due += usize::from(is_due);
            kept += usize::from(!is_due);
        }
        self.found.truncate(kept);
        self.sorter.sort(&self.due[..due], &mut self.ready);
        if self.search.may_repeat {
            self.ready.retain(|member| self.told.set(member.key, true));
            self.settle_ties();
        }
    }

    /// Someone with places inside two areas, such as a home and a position, is in the first of them,
    /// whichever place was found first.
    fn settle_ties(&mut self) {
        let Search { people, query, .. } = &self.search;
        let inside = self.ready.iter_mut().take_while(|member| member.distance_m == 0.0);
        for member in inside.filter(|member| member.block > 0) {
            let has_other_places = people.record(member.key).is_some_and(|it| it.has_fix())
                || !people.interests.of(member.key).is_empty();
            if has_other_places
                && let Verdict::Told { member: best, .. } = query.explain(people, member.key)
                && best.block < member.block
            {
                *member = best;
            }
        }
    }

    fn next_unlocated(&mut self, from: u32) {
        let people = &self.search.people;
        let mut keys = people.without_home.range(from..);
        let some = keys.by_ref().take(LARGEST_ROUND).map(Key).filter(|key| {
            !self.told.contains(*key)
                && self.search.filter.passes(*key, Tier::Low)
                && people
                    .record(*key)
                    .is_some_and(|record| !record.has_fix() && !people.has_address(record))
        });
        self.ready.clear();
        self.ready.extend(some.map(Member::unlocated));
        self.unlocated_from = keys.next();
    }
}

impl fmt::Debug for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Audience").finish_non_exhaustive()
    }
}
