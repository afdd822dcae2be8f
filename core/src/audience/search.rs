//! Walking the population's indexes outwards from an alert.
//!
//! This is a best-first search: the patch of ground that might be nearest is always opened next.
//! Everyone already found who is nearer than the next patch can therefore be put in their final
//! order.

use std::{cmp::Ordering, collections::BinaryHeap, sync::Arc, thread};

use roaring::RoaringBitmap;

use super::{
    Member, Order, Placed, Query,
    filter::AudienceFilter,
    leaf::{LeafReader, Terms},
};
use crate::{
    Basis, Key, Population,
    area::{PatchBounds, SphericalCap},
    population::{Content, Entry, Node},
};

/// How many residents of one postal code are taken at a time.
const RESIDENTS_AT_ONCE: usize = 1024;
/// From this many places on, a second thread measures half of them.
const WORTH_A_THREAD: usize = 8000;

type Leaf = (Index, Arc<Node>, PatchBounds);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Index {
    Homes,
    Localities,
    FixesWithHome,
    FixesWithoutHome,
    Watched,
}

impl Index {
    fn rank(self) -> u8 {
        match self {
            Self::Homes => Placed::Home.rank(),
            Self::Localities => Placed::PostalCode.rank(),
            Self::FixesWithHome | Self::FixesWithoutHome => Placed::FreshPosition.rank(),
            Self::Watched => Placed::Watched.rank(),
        }
    }
}

pub(super) enum Step {
    Patch(Index, Arc<Node>, PatchBounds),
    /// A postal code that has yet to be measured.
    Locality(Entry, PatchBounds),
    /// The residents of a postal code, from this member's key onwards. They all have the same
    /// distance.
    Residents(Residents, Member),
}

#[derive(Clone, Copy)]
pub(super) struct Residents {
    locality: u32,
    are_excepted: bool,
}

struct Queued {
    /// A lower bound on the order of anyone whom the step finds.
    order: Order,
    /// Breaks ties in favour of the step queued last, so that the search reaches a leaf without
    /// opening every branch.
    serial: usize,
    step: Box<Step>,
}

impl Ord for Queued {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order.cmp(&self.order).then(self.serial.cmp(&other.serial))
    }
}

impl PartialOrd for Queued {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Queued {
    fn eq(&self, other: &Self) -> bool {
        self.serial == other.serial
    }
}

impl Eq for Queued {}

pub(super) struct Search {
    pub people: Population,
    pub query: Query,
    pub filter: AudienceFilter,
    /// Whether anyone can be found at more than one place.
    pub may_repeat: bool,
    /// For this thread, and for a second one.
    readers: [LeafReader; 2],
    found_by_second: Vec<Member>,
    queue: BinaryHeap<Queued>,
    serial: usize,
}

impl Search {
    pub fn new(people: Population, query: Query) -> Self {
        let everywhere = query.evaluator.everywhere();
        let mut search = Self {
            filter: AudienceFilter::new(&people, &query),
            people: people.clone(),
            query,
            may_repeat: false,
            readers: Default::default(),
            found_by_second: Vec::new(),
            queue: BinaryHeap::new(),
            serial: 0,
        };
        for (index, tree) in [
            (Index::Homes, &people.homes),
            (Index::Localities, &people.inhabited),
            (Index::FixesWithHome, &people.fixes_with_home),
            (Index::FixesWithoutHome, &people.fixes_without_home),
            (Index::Watched, &people.interests.watched),
        ] {
            if let Some(root) = tree.root() {
                search.may_repeat |= !matches!(index, Index::Homes | Index::Localities);
                search.queue_patch(index, root, &everywhere);
            }
        }
        search
    }

    /// A lower bound on the order of anyone not yet found, or `None` once the search is over.
    pub fn frontier(&self) -> Option<Order> {
        self.queue.peek().map(|next| next.order)
    }

    /// Takes the next steps, until it has looked at so many `places`, and adds whoever it finds. One
    /// person may be found at several places.
    pub fn advance(&mut self, places: usize, found: &mut Vec<Member>) {
        let (goal, mut leaves, mut in_leaves) = (found.len() + places, Vec::new(), 0);
        while found.len() + in_leaves < goal
            && let Some(next) = self.queue.pop()
        {
            match *next.step {
                Step::Patch(index, node, bounds)
                    if index != Index::Localities && matches!(node.content, Content::Leaf(_)) =>
                {
                    in_leaves += node.count();
                    leaves.push((index, node, bounds));
                }
                step => self.take(step, found),
            }
        }
        let Self { people, query, filter, readers: [first, second], found_by_second, .. } = self;
        let terms = Terms { people, query, filter };
        let read = |reader: &mut LeafReader, leaves: &[Leaf], found: &mut Vec<Member>| {
            for (index, node, bounds) in leaves {
                if let Content::Leaf(entries) = &node.content {
                    reader.read(terms, (*index, entries), (node.cap(), bounds), found);
                }
            }
        };
        if in_leaves < WORTH_A_THREAD {
            return read(first, &leaves, found);
        }
        // The halves are fixed, so that people who are equally near always come in the same order.
        let (near, far) = leaves.split_at(leaves.len() / 2);
        thread::scope(|scope| {
            scope.spawn(|| read(second, far, found_by_second));
            read(first, near, found);
        });
        found.append(found_by_second);
    }

    /// Those who would have been found at a place that is excepted.
    pub fn excepted(&self) -> RoaringBitmap {
        &self.readers[0].excepted | &self.readers[1].excepted
    }

    /// Hands over the steps that are waiting, for the caller to choose among.
    pub fn take_queue(&mut self) -> Vec<Step> {
        self.queue.drain().map(|queued| *queued.step).collect()
    }

    pub fn take(&mut self, step: Step, found: &mut Vec<Member>) {
        match step {
            Step::Patch(index, node, bounds) => match &node.content {
                Content::Branch { children, .. } => {
                    children
                        .iter()
                        .flatten()
                        .for_each(|child| self.queue_patch(index, child, &bounds));
                }
                Content::Leaf(entries) => {
                    self.open_leaf(index, entries, node.cap(), &bounds, found)
                }
            },
            Step::Locality(entry, bounds) => {
                let (distance_m, block) =
                    self.query.measure_locality(&self.people, &entry, &bounds);
                let distance_m = distance_m.max(bounds.least);
                let first = Member { key: Key(0), distance_m, block, placed: Placed::PostalCode };
                let are_excepted =
                    distance_m <= self.query.reach().metres()
                        && (self.query.is_lifted(block)
                            || self.query.except.as_ref().is_some_and(|except| {
                                except.covers_locality(&self.people, &entry)
                            }));
                let residents = Residents { locality: entry.owner, are_excepted };
                self.queue(Index::Localities, distance_m, Step::Residents(residents, first));
            }
            Step::Residents(residents, first) => self.take_residents(residents, first, found),
        }
    }

    fn queue(&mut self, index: Index, least: f64, step: Step) {
        // For a hazard that is measured to homes, the position of someone with a home counts only
        // inside the area.
        let inside_only = index == Index::FixesWithHome && self.query.hazard.basis == Basis::Home;
        if least.is_finite() && least <= if inside_only { 0.0 } else { self.query.reach().metres() }
        {
            self.serial += 1;
            let order = Order::new(least, index.rank());
            self.queue.push(Queued { order, serial: self.serial, step: Box::new(step) });
        }
    }

    fn queue_patch(&mut self, index: Index, node: &Arc<Node>, outer: &PatchBounds) {
        let spread = match index {
            Index::Localities => node.spread.into(),
            Index::FixesWithHome | Index::FixesWithoutHome
                if self.query.hazard.nearer_if_unsure =>
            {
                node.spread.into()
            }
            _ => 0.0,
        };
        let mut bounds = self.query.evaluator.bound_patch(outer, node.cap().widened(spread));
        if let Some(spot) = node.only_spot().filter(|_| spread == 0.0) {
            // Everyone here is at one point. Its exact distance lets the first of them be handed
            // out before the rest are read.
            let (distance, _) = self.query.evaluator.to_point_in(&bounds, spot.xyz());
            bounds.least = bounds.least.max(distance);
        }
        self.queue(index, bounds.least, Step::Patch(index, node.clone(), bounds));
    }

    pub fn open_leaf(
        &mut self,
        index: Index,
        entries: &[Entry],
        cap: SphericalCap,
        bounds: &PatchBounds,
        found: &mut Vec<Member>,
    ) {
        if index == Index::Localities {
            for entry in entries {
                let cap = SphericalCap { centre: entry.spot.xyz(), radius: entry.spread.into() };
                let bounds = self.query.evaluator.bound_patch(bounds, cap);
                self.queue(index, bounds.least, Step::Locality(*entry, bounds));
            }
            return;
        }
        let terms = Terms { people: &self.people, query: &self.query, filter: &self.filter };
        self.readers[0].read(terms, (index, entries), (cap, bounds), found);
    }

    fn take_residents(&mut self, of: Residents, first: Member, found: &mut Vec<Member>) {
        let Some(residents) =
            self.people.localities.get(of.locality).and_then(|l| l.residents.clone())
        else {
            return;
        };
        let mut keys = residents.range(first.key.0..).map(Key);
        // A fresh position replaces the postal code, but only for hazards that are measured to
        // current positions.
        let displaced = |key: &Key| {
            self.query.hazard.basis == Basis::Current
                && self
                    .people
                    .record(*key)
                    .is_some_and(|record| !self.query.home_counts(record.stamp()))
        };
        let tier = self.query.hazard.tier_at(first.distance_m);
        let some = keys
            .by_ref()
            .take(RESIDENTS_AT_ONCE)
            .filter(|key| self.filter.passes(*key, tier) && !displaced(key));
        if of.are_excepted {
            self.readers[0].excepted.extend(some.map(|key| key.0));
        } else {
            found.extend(some.map(|key| Member { key, ..first }));
        }
        if let Some(key) = keys.next() {
            self.queue(
                Index::Localities,
                first.distance_m,
                Step::Residents(of, Member { key, ..first }),
            );
        }
    }
}
