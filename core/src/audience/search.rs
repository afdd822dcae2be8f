//! Walking the population's indexes outwards from an alert.
//!
//! This is a best-first search: the patch of ground that might be nearest is always opened next.
//! Everyone already found who is nearer than the next patch can therefore be put in their final
//! order.

use std::{cmp::Ordering, collections::BinaryHeap, sync::Arc};

use roaring::RoaringBitmap;

use super::{Member, Order, Placed, Query, filter::AudienceFilter};
use crate::{
    Basis, Key, Population, Tier,
    area::{Measurements, PatchBounds, PointBatch, SphericalCap},
    population::{Content, Entry, Node, SubscriptionKey},
};

/// How many residents of one postal code are taken at a time.
const RESIDENTS_AT_ONCE: usize = 1024;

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
    /// Those who would have been found at a place that is excepted.
    pub excepted: RoaringBitmap,
    /// Working space for one leaf: the entries that count, their points, and how far those are.
    candidates: Vec<(Entry, Placed)>,
    batch: PointBatch,
    measurements: Measurements,
    to_except: Measurements,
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
            excepted: RoaringBitmap::new(),
            candidates: Vec::new(),
            batch: PointBatch::default(),
            measurements: Measurements::default(),
            to_except: Measurements::default(),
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

    /// Takes the next step, adding whoever it finds. One person may be found at several places.
    pub fn advance(&mut self, found: &mut Vec<Member>) {
        if let Some(next) = self.queue.pop() {
            self.take(*next.step, found);
        }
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
        self.select_candidates(index, entries, bounds.least == 0.0);
        if self.candidates.is_empty() {
            return;
        }
        let Self { query, filter, candidates, batch, measurements, to_except, excepted, .. } = self;
        batch.fill(candidates.iter().map(|(entry, _)| entry.spot.xyz()));
        query.evaluator.to_batch(bounds, batch, measurements);
        if let Some(except) = &query.except {
            except.measure(cap, batch, to_except);
        }
        let (reach, is_filtered) =
            (query.reach().metres(), index == Index::Watched || !filter.is_empty());
        let wanted = |entry: &Entry, tier| match index {
            Index::Watched => tier <= SubscriptionKey::of(entry).lowest,
            _ => filter.passes(Key(entry.owner), tier),
        };
        let measured = measurements.distances.iter().zip(&measurements.blocks);
        for (n, ((entry, placed), (measured, block))) in candidates.iter().zip(measured).enumerate()
        {
            let Some(distance) = query.distance(entry, *placed, *measured) else { continue };
            // Rounding must not put anyone ahead of members who have already been handed out.
            let distance = if distance < bounds.least { bounds.least } else { distance };
            if distance <= reach && (!is_filtered || wanted(entry, query.hazard.tier_at(distance)))
            {
                if to_except.distances.get(n) == Some(&0.0) || query.is_lifted(*block) {
                    excepted.insert(entry.owner);
                } else {
                    found.push(Member::new(Key(entry.owner), distance, *block, *placed));
                }
            }
        }
    }

    /// Picks out the entries that are worth measuring.
    fn select_candidates(&mut self, index: Index, entries: &[Entry], may_be_inside: bool) {
        let Self { people, query, filter, candidates, .. } = self;
        candidates.clear();
        if index == Index::Watched {
            let wanted =
                |e: &&Entry| filter.may_see(Key(e.owner)) && filter.matches(SubscriptionKey::of(e));
            return candidates.extend(entries.iter().filter(wanted).map(|e| (*e, Placed::Watched)));
        }
        if index == Index::Homes {
            candidates.extend(entries.iter().map(|home| (*home, Placed::Home)));
            if query.hazard.basis == Basis::Current {
                candidates.retain(|(home, _)| query.home_counts((home.tag, home.spread)));
            }
        } else {
            let has_address = |fix: &Entry| {
                index == Index::FixesWithHome
                    || people.inhabited.root().is_some()
                        && people.record(Key(fix.owner)).is_some_and(|r| people.has_address(r))
            };
            let fixes = entries
                .iter()
                .filter_map(|fix| Some((*fix, query.fix_counts(fix, || has_address(fix))?)));
            candidates
                .extend(fixes.filter(|(_, placed)| *placed != Placed::SeenInside || may_be_inside));
        }
        if !filter.is_empty() {
            candidates.retain(|(entry, _)| filter.passes(Key(entry.owner), Tier::High));
        }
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
            self.excepted.extend(some.map(|key| key.0));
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
