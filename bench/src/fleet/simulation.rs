//! Plays a scenario under one policy, with the dispatcher's own rules.

use anyhow::Result;
use hailer_core::{
    Fix, Key, Point, Span,
    fitness::{Call, Fleet, Service, Traffic, Unit},
};

use super::scenario::{Incident, Scenario, clock};
use super::split::Split;

pub const SERVICE: &str = "ambulance";

/// How units are picked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Every unit is told. All that are free set off, and turn back when the first arrives.
    Everyone,
    /// The free unit at the shortest distance.
    Nearest,
    /// The free unit of the highest fitness.
    Fitness,
    /// The same, with a router's times.
    ByRoad,
    /// That, and units are taken from less urgent calls.
    Diverting,
    /// By fitness, and each of two agencies has only its own units.
    Alone,
    /// That, and one that has no unit to send borrows the other's.
    AidWhenShort,
    /// That, and it also borrows one that would be sooner than its own.
    AidWhenSooner,
    /// By fitness, as if there were no border.
    Merged,
}

impl Policy {
    pub const WITHOUT_ROADS: [Self; 3] = [Self::Everyone, Self::Nearest, Self::Fitness];
    pub const ON_ROADS: [Self; 4] = [Self::Nearest, Self::Fitness, Self::ByRoad, Self::Diverting];
    pub const SPLIT: [Self; 4] =
        [Self::Alone, Self::AidWhenShort, Self::AidWhenSooner, Self::Merged];

    pub fn name(self) -> &'static str {
        match self {
            Self::Everyone => "tell everyone",
            Self::Nearest => "nearest unit",
            Self::Fitness => "fitness",
            Self::ByRoad => "fitness by road",
            Self::Diverting => "with diversion",
            Self::Alone => "each alone",
            Self::AidWhenShort => "aid when short",
            Self::AidWhenSooner => "aid when short or sooner",
            Self::Merged => "one agency",
        }
    }
}

/// What came of one scenario under one policy.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// For each incident, from the call to the first arrival; none if no unit was ever in reach.
    pub response_s: Vec<Option<f64>>,
    /// For each incident, whether it has priority 1.
    pub is_urgent: Vec<bool>,
    /// For each unit, its time driving to incidents and working at them.
    pub busy_s: Vec<f64>,
    /// Assignments and stand-downs.
    pub messages: u64,
    /// Calls that the other agency's unit went to.
    pub borrowed: u64,
}

impl Outcome {
    /// Before anything has happened.
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            response_s: vec![None; scenario.incidents.len()],
            is_urgent: scenario.incidents.iter().map(|incident| incident.priority == 1).collect(),
            busy_s: vec![0.0; scenario.crews.len()],
            messages: 0,
            borrowed: 0,
        }
    }
}

/// Every unit at its station. A key is the index of its crew.
pub fn fleet_of(scenario: &Scenario) -> Result<Fleet> {
    let mut fleet = Fleet::default();
    for (key, crew) in (0..).zip(&scenario.crews) {
        let mut unit = Unit::new(format!("{key:06}").parse()?, SERVICE);
        unit.home = Some(crew.station);
        fleet.set(Key(key), unit);
    }
    Ok(fleet)
}

/// The usual rules without fatigue or ranking, so that only distance counts.
pub fn by_distance_alone() -> Service {
    let mut plain = Service::default();
    (plain.fatigue_weight, plain.ranking_weight) = (Span::from_secs(0), Span::from_secs(0));
    plain
}

/// A unit's way back to its station, on which it can be called again.
struct Return {
    from: Point,
    /// When it became free, or will.
    start_s: f64,
    takes_s: f64,
}

struct Simulation<'a> {
    scenario: &'a Scenario,
    policy: Policy,
    rules: Service,
    plain: Service,
    no_traffic: Traffic,
    fleet: Fleet,
    returns: Vec<Return>,
    outcome: Outcome,
}

/// Calls that find no unit free wait, and are served by priority and then oldest first.
pub fn play(scenario: &Scenario, policy: Policy) -> Result<Outcome> {
    let mut simulation = Simulation::new(scenario, policy)?;
    let mut waiting = Vec::new();
    let (mut next, mut now_s) = (0, 0.0);
    loop {
        let call_s = scenario.incidents.get(next).map(|incident| incident.time_s);
        let freed_s = simulation.returns.iter().map(|way| way.start_s);
        let freed_s = freed_s.filter(|&time_s| time_s > now_s && !waiting.is_empty());
        let Some(time_s) = freed_s.chain(call_s).min_by(f64::total_cmp) else {
            return Ok(simulation.outcome);
        };
        now_s = time_s;
        if call_s == Some(now_s) {
            waiting.push(next);
            waiting.sort_by_key(|&incident| scenario.incidents[incident].priority);
            next += 1;
        }
        simulation.move_units(now_s);
        waiting.retain(|&incident| !simulation.send(incident, now_s, false));
        // A lender serves its own calls first.
        if matches!(policy, Policy::AidWhenShort | Policy::AidWhenSooner) {
            waiting.retain(|&incident| !simulation.send(incident, now_s, true));
        }
    }
}

impl<'a> Simulation<'a> {
    fn new(scenario: &'a Scenario, policy: Policy) -> Result<Self> {
        let at_station = |from| Return { from, start_s: 0.0, takes_s: 0.0 };
        Ok(Self {
            scenario,
            policy,
            rules: Service::default(),
            plain: by_distance_alone(),
            no_traffic: Traffic::default(),
            fleet: fleet_of(scenario)?,
            returns: scenario.crews.iter().map(|crew| at_station(crew.station)).collect(),
            outcome: Outcome::new(scenario),
        })
    }

    fn move_units(&mut self, now_s: f64) {
        for ((key, way), crew) in (0..).zip(&self.returns).zip(&self.scenario.crews) {
            let place = between(way.from, crew.station, now_s - way.start_s, way.takes_s);
            self.fleet.change(Key(key), |unit| {
                unit.busy = way.start_s > now_s;
                unit.fix = Some(Fix::new(place, clock(now_s), None));
            });
        }
    }

    /// The unit that an agency sends to a call on its own side of the `split`, and whether it stands
    /// its own down for that one.
    fn choose_across(
        &self,
        (split, incident): (&Split, &Incident),
        mut call: Call<'_>,
        is_short: bool,
    ) -> Option<(Key, bool)> {
        let crews = (0..).map(Key).zip(&self.scenario.crews);
        let (own, theirs): (Vec<_>, Vec<_>) =
            crews.partition(|(_, crew)| split.is_same_side(crew.station, incident.at));
        let is_free = |key: Key| self.fleet.get(key).is_some_and(|unit| !unit.busy);
        let free = theirs.iter().filter(|(key, _)| is_free(*key)).count();
        let [own, bid] = [theirs, own].map(|left_out| {
            call.tried = left_out.iter().map(|(key, _)| *key).collect();
            self.fleet.best(&call, 1).pop()
        });
        match (own, bid.filter(|_| split.lends(free, incident.priority))) {
            (Some((_, own)), Some((key, bid)))
                if self.policy == Policy::AidWhenSooner
                    && split.is_sooner(bid.eta_s, own.eta_s) =>
            {
                Some((key, true))
            }
            (own, bid) => own.or(bid.filter(|_| is_short)).map(|(key, _)| (key, false)),
        }
    }

    /// Sends units to an incident; false if there is none to send. One that `is_short` may borrow.
    fn send(&mut self, index: usize, now_s: f64, is_short: bool) -> bool {
        let Self { scenario, rules, fleet, no_traffic, .. } = &*self;
        let incident = &scenario.incidents[index];
        let traffic = scenario.traffic(now_s).unwrap_or(no_traffic);
        let real = Call::new(incident.at, SERVICE, rules, traffic, clock(now_s));
        let blind = Call::new(incident.at, SERVICE, &self.plain, no_traffic, clock(now_s));
        let keys = |call, count| fleet.best(call, count).into_iter().map(|(key, _)| key).collect();
        let mut stands_down = false;
        let chosen: Vec<Key> = match (self.policy, &scenario.split) {
            (Policy::Everyone, _) => keys(&real, scenario.crews.len()),
            (Policy::Nearest, _) => keys(&blind, 1),
            (Policy::Merged, _) | (_, None) => keys(&real, 1),
            (_, Some(split)) => {
                let call = Call::new(incident.at, SERVICE, rules, traffic, clock(now_s));
                let chosen = self.choose_across((split, incident), call, is_short);
                stands_down = chosen.is_some_and(|(_, stands_down)| stands_down);
                chosen.iter().map(|(key, _)| *key).collect()
            }
        };
        // The units drive through the real traffic, even if the policy ignored it.
        let mut drives: Vec<(Key, Point, f64)> = (chosen.iter())
            .filter_map(|&key| {
                let unit = fleet.get(key)?;
                Some((key, unit.place()?, real.measure(unit)?.eta_s))
            })
            .collect();
        drives.sort_by(|a, b| a.2.total_cmp(&b.2));
        let Some(&(first, _, first_s)) = drives.first() else {
            return false;
        };

        let Self { scenario, rules, fleet, no_traffic, outcome, .. } = self;
        let station = scenario.crews[first.0 as usize].station;
        let crosses = scenario.split.is_some_and(|it| !it.is_same_side(station, incident.at));
        outcome.borrowed += u64::from(crosses);
        outcome.response_s[index] = Some(now_s - incident.time_s + first_s);
        outcome.messages += match self.policy {
            Policy::Everyone => (scenario.crews.len() + drives.len() - 1) as u64,
            _ if stands_down => 3,
            _ => 1,
        };
        for (key, start, eta_s) in drives {
            let (slot, works) = (key.0 as usize, key == first);
            let crew = &scenario.crews[slot];
            let busy_s = first_s + if works { incident.work_s } else { 0.0 };
            let (from, start_s) = (between(start, incident.at, first_s, eta_s), now_s + busy_s);
            let traffic = scenario.traffic(start_s).unwrap_or(no_traffic);
            let takes_s = traffic.way(from, crew.station, clock(start_s)).eta_s(rules);
            self.returns[slot] = Return { from, start_s, takes_s };
            outcome.busy_s[slot] += busy_s;
            fleet.change(key, |unit| {
                unit.busy = busy_s > 0.0;
                unit.record.worked(clock(now_s), clock(start_s), rules);
                if let Some(rating) = incident.rating(crew).filter(|_| works) {
                    unit.record.rated(rating, None);
                }
            });
        }
        true
    }
}

/// Where a unit is after `gone_s` of a straight drive that takes `takes_s`.
fn between(from: Point, to: Point, gone_s: f64, takes_s: f64) -> Point {
    if gone_s >= takes_s {
        return to;
    }
    let along = |a: f64, b: f64| a + (b - a) * (gone_s / takes_s).max(0.0);
    Point::new(along(from.lat(), to.lat()), along(from.lon(), to.lon())).unwrap_or(to)
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Random};

    use super::*;

    /// The drive along a hundredth of a degree of the equator.
    const STEP_S: f64 = 104.195;

    /// Places are hundredths of a degree along the equator. Every job takes 1,000 s.
    fn scenario(stations: &[f64], calls: &[(f64, f64)]) -> Scenario {
        let at = |steps: f64| Point::new(0.0, steps / 100.0).unwrap();
        let stations: Vec<_> = stations.iter().map(|&steps| at(steps)).collect();
        let calls: Vec<_> = calls.iter().map(|&(time_s, steps)| (time_s, at(steps))).collect();
        let mut scenario = Scenario::new(&stations, &calls, &mut Random::seed_from_u64(1));
        scenario.incidents.iter_mut().for_each(|incident| incident.work_s = 1000.0);
        scenario
    }

    #[track_caller]
    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
    }

    #[test]
    fn a_call_waits_for_the_only_unit_and_one_out_of_reach_is_never_answered() {
        let scenario = scenario(&[0.0], &[(0.0, 1.0), (50.0, 500.0), (100.0, 3.0)]);
        let outcome = play(&scenario, Policy::Nearest).unwrap();
        assert_near(outcome.response_s[0].unwrap(), STEP_S);
        assert_eq!(outcome.response_s[1], None);
        assert_near(outcome.response_s[2].unwrap(), STEP_S + 1000.0 - 100.0 + 2.0 * STEP_S);
    }

    #[test]
    fn telling_everyone_ties_up_the_others_until_the_first_arrives() {
        let outcome = play(&scenario(&[0.0, 5.0, 9.0], &[(0.0, 1.0)]), Policy::Everyone).unwrap();
        assert_eq!(outcome.messages, 5);
        assert_near(outcome.busy_s[0], STEP_S + 1000.0);
        assert_near(outcome.busy_s[2], STEP_S);
    }

    #[test]
    fn fitness_rests_a_tired_unit_where_nearest_does_not() {
        let calls: Vec<_> = (0..10).map(|n| (f64::from(n) * 2000.0, 1.0)).collect();
        let scenario = scenario(&[0.0, 2.01], &calls);
        assert_eq!(play(&scenario, Policy::Nearest).unwrap().busy_s[1], 0.0);
        assert!(play(&scenario, Policy::Fitness).unwrap().busy_s[1] > 0.0);
    }

    #[test]
    fn a_neighbour_lends_on_its_terms_when_it_is_sooner_or_the_asker_is_short() {
        // One unit in the south, and two in the north. Both calls are just south of the border.
        let borrowed = |policy, keep, up_to_priority, margin_s| {
            let at = |steps: f64| Point::new(steps / 100.0, 0.0).unwrap();
            let (stations, calls) = ([-4.0, 1.0, 1.0].map(at), [0.0, 10.0].map(|s| (s, at(-1.0))));
            let mut scenario = Scenario::new(&stations, &calls, &mut Random::seed_from_u64(1));
            let sooner_by = Span::from_secs(margin_s);
            scenario.split = Some(Split { latitude: 0.0, keep, up_to_priority, sooner_by });
            play(&scenario, policy).unwrap().borrowed
        };
        assert_eq!(borrowed(Policy::Alone, 0, 3, 60), 0);
        assert_eq!(borrowed(Policy::AidWhenShort, 0, 3, 60), 1);
        assert_eq!(borrowed(Policy::AidWhenSooner, 0, 3, 60), 2);
        assert_eq!(borrowed(Policy::AidWhenSooner, 0, 3, 120), 1, "it is only 104 s sooner");
        assert_eq!(borrowed(Policy::AidWhenSooner, 1, 3, 60), 1, "one is kept");
        assert_eq!(borrowed(Policy::AidWhenSooner, 2, 3, 60), 0, "both are kept");
        assert_eq!(borrowed(Policy::AidWhenSooner, 0, 2, 60), 0, "the calls have priority 3");
    }

    #[test]
    fn a_seed_gives_the_same_day_again() {
        let day = |seed| {
            let mut random = Random::seed_from_u64(seed);
            let mut town = Scenario::town(4, 20, &mut random).unwrap();
            town.add_traffic(&mut random).unwrap();
            play(&town, Policy::Fitness).unwrap()
        };
        assert_eq!(day(1), day(1));
        assert_ne!(day(1), day(2));
    }
}
