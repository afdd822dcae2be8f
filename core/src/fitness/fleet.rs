//! The index of all units, and the search for the fittest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rstar::{RTree, primitives::GeomWithData};

use super::{Call, Candidate, Choice, Level, PassedOver, Reason, Unit};
use crate::{Key, Point, area::Xyz};

/// How many ineligible units a choice names, so that explaining it costs the same in any fleet.
const EXPLAINED: usize = 20;

/// Subtracted from a straight-line distance, so that rounding cannot make it longer than the
/// distance along the ground.
const SLACK_M: f64 = 0.001;

type IndexedUnit = GeomWithData<[f64; 3], Key>;

/// One service's units, by place.
#[derive(Default)]
struct Index {
    /// Units that are on duty and free. They have their own tree, so that busy units do not slow
    /// the search.
    ready: RTree<IndexedUnit>,
    unavailable: RTree<IndexedUnit>,
    unlocated: BTreeSet<Key>,
}

impl Index {
    fn tree_for(&mut self, unit: &Unit) -> &mut RTree<IndexedUnit> {
        if unit.on_duty && !unit.busy { &mut self.ready } else { &mut self.unavailable }
    }

    fn is_empty(&self) -> bool {
        self.ready.size() + self.unavailable.size() + self.unlocated.len() == 0
    }
}

/// Every unit, indexed so that a choice looks only at those near the incident.
#[derive(Default)]
pub struct Fleet {
    units: HashMap<Key, Unit>,
    services: BTreeMap<String, Index>,
}

impl Fleet {
    /// Adds a unit, or replaces it.
    pub fn set(&mut self, key: Key, unit: Unit) {
        self.remove(key);
        let index = self.services.entry(unit.service.clone()).or_default();
        match unit.place() {
            Some(place) => index.tree_for(&unit).insert(IndexedUnit::new(Xyz::from(place).0, key)),
            None => _ = index.unlocated.insert(key),
        }
        self.units.insert(key, unit);
    }

    /// Takes a unit out.
    pub fn remove(&mut self, key: Key) -> Option<Unit> {
        let unit = self.units.remove(&key)?;
        if let Some(index) = self.services.get_mut(&unit.service) {
            if let Some(place) = unit.place() {
                index.tree_for(&unit).remove(&IndexedUnit::new(Xyz::from(place).0, key));
            }
            index.unlocated.remove(&key);
            if index.is_empty() {
                self.services.remove(&unit.service);
            }
        }
        Some(unit)
    }

    /// Changes a unit, if it is there.
    pub fn change(&mut self, key: Key, change: impl FnOnce(&mut Unit)) {
        if let Some(mut unit) = self.remove(key) {
            change(&mut unit);
            self.set(key, unit);
        }
    }

    /// One unit.
    pub fn get(&self, key: Key) -> Option<&Unit> {
        self.units.get(&key)
    }

    /// The services that at least one unit offers.
    pub fn services(&self) -> impl Iterator<Item = &str> {
        self.services.keys().map(String::as_str)
    }

    /// The services that have a unit on duty and free.
    pub fn ready_services(&self) -> impl Iterator<Item = &str> {
        let ready = self.services.iter().filter(|(_, index)| index.ready.size() > 0);
        ready.map(|(name, _)| name.as_str())
    }

    /// How many units of the call's service could be sent to some call, counted up to `most`.
    pub fn count_available(&self, call: &Call<'_>, most: usize) -> usize {
        let any = Call::new(call.at, call.service, call.rules, call.traffic, call.now);
        let ready = self.services.get(call.service).into_iter().flat_map(|index| &index.ready);
        let is_eligible =
            |key| self.get(key).is_some_and(|it| any.ineligibility(key, it).is_none());
        ready.filter(|spot| is_eligible(spot.data)).take(most).count()
    }

    /// The `count` fittest eligible units, best first: exactly those that assessing every unit
    /// would give.
    ///
    /// Units are visited by chord, which is never longer than the geodesic. The search ends where
    /// even a rested, top-rated unit on empty roads would lose to the last one kept.
    pub fn best(&self, call: &Call<'_>, count: usize) -> Vec<(Key, Candidate)> {
        let mut best: Vec<(Key, Candidate)> = Vec::new();
        let (Some(index), Some(last)) = (self.services.get(call.service), count.checked_sub(1))
        else {
            return best;
        };
        let rules = call.rules;
        for (key, unit, chord_m) in self.outward(&index.ready, call.at) {
            let soonest_s = rules.drive_s((chord_m - SLACK_M).max(0.0), Level::Low);
            let to_beat = best.get(last).map_or(0.0, |(_, kept)| kept.fitness);
            if soonest_s > rules.max_eta.secs_f64() || rules.fitness(soonest_s, 0.0, 1.0) < to_beat
            {
                break;
            }
            // Applying the same bound with this unit's own record rules out most units before the
            // costly geodesic.
            let (fatigue, ranking) =
                (unit.record.fatigue(rules, call.now), unit.record.ranking(rules));
            if rules.fitness(soonest_s, fatigue, ranking) < to_beat {
                continue;
            }
            if let Ok(candidate) = call.assess(key, unit) {
                let rank = best.partition_point(|(_, kept)| kept.order(&candidate).is_lt());
                best.insert(rank, (key, candidate));
                best.truncate(count);
            }
        }
        best
    }

    /// [`best`](Self::best), and why the nearest of the others were passed over.
    pub fn choose(&self, call: &Call<'_>, count: usize) -> Choice {
        let ranked = self.best(call, count);
        let Some(index) = self.services.get(call.service) else {
            return Choice::default();
        };
        // Once the ranking is full, a free unit beyond all the ranked ones would not have been
        // chosen, so it needs no explanation.
        let horizon_m = if ranked.len() < count {
            f64::INFINITY
        } else {
            ranked.iter().map(|(_, kept)| kept.distance_m).fold(0.0, f64::max) + SLACK_M
        };
        let explain = |key: Key, unit: &Unit| {
            let reason: Reason = call.assess(key, unit).err()?;
            let distance_m = unit.place().map(|place| place.distance(call.at).metres());
            Some((PassedOver { unit: unit.id.clone(), reason, distance_m }, unit.on_duty))
        };
        let ready = self
            .outward(&index.ready, call.at)
            .enumerate()
            .take_while(|&(seen, (_, _, chord_m))| chord_m <= horizon_m || seen < EXPLAINED)
            .filter_map(|(_, (key, unit, _))| explain(key, unit));
        let unavailable = self
            .outward(&index.unavailable, call.at)
            .filter_map(|(key, unit, _)| explain(key, unit));
        let unlocated = index.unlocated.iter().filter_map(|&key| explain(key, self.get(key)?));

        let mut nearest: Vec<(PassedOver, bool)> = (ready.take(EXPLAINED))
            .chain(unavailable.take(EXPLAINED))
            .chain(unlocated.take(EXPLAINED))
            .collect();
        nearest.sort_by(|a, b| a.0.order(&b.0));
        // An off-duty unit may be at somebody's home, which could be located from three distances.
        let hide_off_duty = |(passed, on_duty): (PassedOver, bool)| PassedOver {
            distance_m: passed.distance_m.filter(|_| on_duty),
            ..passed
        };
        let mut passed_over: Vec<_> =
            nearest.into_iter().take(EXPLAINED).map(hide_off_duty).collect();
        passed_over.sort_by(PassedOver::order);
        Choice { ranked, passed_over }
    }

    /// A tree's units with their chords from `at`, nearest first.
    fn outward<'a>(
        &'a self,
        tree: &'a RTree<IndexedUnit>,
        at: Point,
    ) -> impl Iterator<Item = (Key, &'a Unit, f64)> {
        tree.nearest_neighbor_iter_with_distance_2(Xyz::from(at).0)
            .filter_map(|(spot, squared)| Some((spot.data, self.get(spot.data)?, squared.sqrt())))
    }
}
