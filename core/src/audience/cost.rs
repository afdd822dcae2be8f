//! Whether an audience can be worked out in good time, estimated by trying it on a sample.
//!
//! The cost depends on where people live as much as on the shapes, so no count of vertices can
//! tell. The sample is taken evenly from the whole population, and has the same size however large
//! that is.

use super::{
    Query,
    search::{Index, Search, Step},
};
use crate::{Invalid, PlaceId, Population, area::work, population::Content};

/// An audience may take this many steps, and this many more for each of the population's places.
const BASE_STEPS: f64 = 50e6;
const STEPS_PER_PLACE: f64 = 200.0;
/// Areas with no more vertices than this in all need no trial.
const FEW_VERTICES: usize = 100;

/// About how many leaves of the indexes are tried, and how many places of each.
const LEAVES: f64 = 128.0;
const PLACES_PER_LEAF: usize = 64;
const POSTAL_CODES_PER_LEAF: usize = 8;
/// Each step of the trial stands for at least this many, which keeps the trial itself short.
const LEAST_WEIGHT: f64 = 4.0;

/// What a postal code's own outline may take is no fault of the alert's, so it is not counted.
const STEPS_PER_POSTAL_OUTLINE: i64 = 200_000;
const STEPS_PER_POSTAL_VERTEX: i64 = 200;

impl Query {
    pub(crate) fn check_cost(&self, people: &Population) -> Result<(), Invalid> {
        let excepted = self.except.as_ref().map_or(0, |except| except.vertices());
        if self.evaluator.vertices() + excepted <= FEW_VERTICES {
            return Ok(());
        }
        let places = people.places_indexed() as f64;
        let (mut budget, mut search) = (Budget(BASE_STEPS + STEPS_PER_PLACE * places), None);
        budget.charge(1.0, 0, || search = Some(Search::new(people.clone(), self.clone())));
        if let Some(search) = search {
            Sample { search, budget: &mut budget, stride: places / LEAVES, due: 0.5 }
                .follow(1.0, 1.0);
        }
        if budget.is_spent() {
            return Err(Invalid::new(
                "it is too intricate: measuring everyone against it would take over the limit of \
                 50,000,000 steps and 200 for each subscriber's place; simplify it, merge parts \
                 that overlap, or shorten the reach",
            ));
        }
        Ok(())
    }
}

/// The steps that are left for the whole audience.
struct Budget(f64);

impl Budget {
    fn is_spent(&self) -> bool {
        self.0 < 0.0
    }

    /// Tries some work, which stands for `weight` times as much. Its first `free` steps do not count.
    fn charge(&mut self, weight: f64, free: i64, work: impl FnOnce()) {
        let weight = weight.max(LEAST_WEIGHT);
        let allowed = (self.0 / weight) as i64;
        let left = work::trial(allowed + free, work);
        self.0 -= (allowed - left).max(0) as f64 * weight;
    }
}

struct Sample<'a> {
    search: Search,
    budget: &'a mut Budget,
    /// One leaf is tried for this many places.
    stride: f64,
    /// The sum of the chances so far. A patch is tried each time that it passes 1.
    due: f64,
}

impl Sample<'_> {
    /// Takes some of the steps that are queued, and of those that they lead to. The patch that
    /// queued them had `outer_chance` of being tried, and its work had `outer_weight`.
    fn follow(&mut self, outer_chance: f64, outer_weight: f64) {
        for step in self.search.take_queue() {
            if self.budget.is_spent() {
                return;
            }
            let Self { search, budget, .. } = self;
            let found = &mut Vec::new();
            match step {
                Step::Patch(index, node, bounds) => {
                    let chance = (node.count() as f64 / self.stride).min(outer_chance);
                    self.due += chance / outer_chance;
                    if self.due < 1.0 {
                        continue;
                    }
                    self.due -= 1.0;
                    let mut weight = 1.0 / chance;
                    if let Content::Leaf(entries) = &node.content {
                        let every = entries.len().div_ceil(places_per_leaf(index)).max(1);
                        let some: Vec<_> = entries.iter().step_by(every).copied().collect();
                        weight *= every as f64;
                        let open = || search.open_leaf(index, &some, node.cap(), &bounds, found);
                        budget.charge(weight, 0, open);
                    } else {
                        let step = Step::Patch(index, node, bounds);
                        budget.charge(weight, 0, || search.take(step, found));
                    }
                    self.follow(chance, weight);
                }
                Step::Locality(entry, _) => {
                    let place = search.people.place(PlaceId(entry.owner));
                    let free = place.and_then(|place| place.area.as_ref()).map_or(0, |area| {
                        STEPS_PER_POSTAL_OUTLINE + STEPS_PER_POSTAL_VERTEX * area.vertices() as i64
                    });
                    budget.charge(outer_weight, free, || search.take(step, found));
                }
                Step::Residents(..) => {}
            }
        }
    }
}

fn places_per_leaf(index: Index) -> usize {
    if index == Index::Localities { POSTAL_CODES_PER_LEAF } else { PLACES_PER_LEAF }
}
