//! Which of an alert's brokers each person is sent to on.

use crate::delivery::Outlets;
use crate::registry::directory::{Directory, Profile};

/// The brokers that can reach someone, by their places among the alert's.
#[derive(Clone, Default)]
pub(super) struct Route {
    /// They get every version on each of these.
    pub always: Vec<usize>,
    /// They are tried on these in turn.
    pub in_turn: Vec<usize>,
    /// `always`, and the first of `in_turn`.
    first: Vec<usize>,
}

impl Route {
    /// Where someone who has heard nothing is sent to.
    #[inline]
    pub fn first(&self) -> impl Iterator<Item = usize> {
        self.first.iter().copied()
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.always.iter().chain(&self.in_turn).copied()
    }
}

/// It remembers its answers, since a million people share a few.
pub(super) struct Router<'a> {
    outlets: &'a Outlets,
    brokers: &'a [String],
    directory: &'a Directory,
    /// By a profile's own broker, and then by its ways.
    known: Vec<Vec<Option<Route>>>,
}

impl<'a> Router<'a> {
    pub fn new(outlets: &'a Outlets, brokers: &'a [String], directory: &'a Directory) -> Self {
        let known = vec![vec![None; directory.ways().len()]; directory.brokers.all().len() + 1];
        Self { outlets, brokers, directory, known }
    }

    #[inline]
    pub fn route(&mut self, profile: Profile) -> &Route {
        let Self { outlets, brokers, directory, known } = self;
        let row = profile.broker.map_or(0, |own| own.index() + 1);
        known[row][profile.ways as usize].get_or_insert_with(|| {
            let own = profile.broker.map(|own| &*directory.brokers.all()[own.index()]);
            let ways = &directory.ways()[profile.ways as usize];
            let is_open = |index: &usize| {
                let name = brokers[*index].as_str();
                own.is_none_or(|own| own == name)
                    && outlets.get(name).is_none_or(|outlet| outlet.lane.bars(ways).is_none())
            };
            let turn =
                |index: &usize| outlets.failover.iter().position(|it| *it == brokers[*index]);
            let (mut in_turn, always): (Vec<_>, _) =
                (0..brokers.len()).filter(is_open).partition(|index| turn(index).is_some());
            in_turn.sort_by_key(turn);
            let first = always.iter().chain(in_turn.first()).copied().collect();
            Route { always, in_turn, first }
        })
    }
}
