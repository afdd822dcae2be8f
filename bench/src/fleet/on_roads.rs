//! Plays a scenario on a real map. Whatever a policy believes, every drive takes its time by road.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use hailer_core::fitness::{Call, Candidate, Fleet, Level, Service, Traffic, Unit};
use hailer_core::{Fix, Key, Point};

use super::scenario::{Scenario, clock};
use super::simulation::{Outcome, Policy, SERVICE, by_distance_alone, fleet_of};
use crate::map::Map;

/// As many as the dispatcher asks the router about.
const SHORTLIST: usize = 20;

/// What a unit does: a drive to a call and the work there, or a drive home.
struct Trip {
    points: Vec<Point>,
    start_s: f64,
    arrive_s: f64,
    call: Option<usize>,
}

impl Trip {
    /// It goes at one speed all the way.
    fn place(&self, now_s: f64) -> Point {
        let steps =
            Vec::from_iter(self.points.windows(2).map(|step| step[0].distance(step[1]).metres()));
        let share = if now_s < self.arrive_s {
            (now_s - self.start_s) / (self.arrive_s - self.start_s)
        } else {
            f64::INFINITY
        };
        let mut left_m = share * steps.iter().sum::<f64>();
        let passed = steps.iter().take_while(|&&step_m| {
            left_m -= step_m;
            left_m >= 0.0
        });
        self.points[passed.count()]
    }
}

struct Simulation<'a> {
    scenario: &'a Scenario,
    map: &'a Map,
    policy: Policy,
    rules: Service,
    no_traffic: Traffic,
    fleet: Fleet,
    trips: Vec<Trip>,
    /// By priority, and then by age.
    waiting: BTreeSet<(u8, usize)>,
    outcome: Outcome,
}

pub async fn play(scenario: &Scenario, map: &Map, policy: Policy) -> Result<Outcome> {
    let at_station =
        |station: Point| Trip { points: vec![station], start_s: 0.0, arrive_s: 0.0, call: None };
    let mut simulation = Simulation {
        scenario,
        map,
        policy,
        rules: Service::default(),
        no_traffic: Traffic::default(),
        fleet: fleet_of(scenario)?,
        trips: scenario.crews.iter().map(|crew| at_station(crew.station)).collect(),
        waiting: BTreeSet::new(),
        outcome: Outcome::new(scenario),
    };
    let mut calls = scenario.incidents.iter().enumerate().peekable();
    loop {
        let clears = |(slot, trip): (usize, &Trip)| {
            Some((slot, trip.arrive_s + scenario.incidents[trip.call?].work_s))
        };
        let clearing = simulation
            .trips
            .iter()
            .enumerate()
            .filter_map(clears)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let now_s = match (
            calls.next_if(|(_, call)| clearing.is_none_or(|it| call.time_s < it.1)),
            clearing,
        ) {
            (Some((index, call)), _) => {
                simulation.waiting.insert((call.priority, index));
                call.time_s
            }
            (None, Some((slot, now_s))) => {
                simulation.clear(slot, now_s).await?;
                now_s
            }
            (None, None) => return Ok(simulation.outcome),
        };
        simulation.serve_waiting(now_s).await?;
    }
}

impl Simulation<'_> {
    fn call(&self, at: Point, now_s: f64) -> Call<'_> {
        let traffic = self.scenario.traffic(now_s).unwrap_or(&self.no_traffic);
        Call::new(at, SERVICE, &self.rules, traffic, clock(now_s))
    }

    fn unit(&self, key: Key) -> Result<&Unit> {
        self.fleet.get(key).context("a unit is missing")
    }

    /// Ends what the unit was doing, and sets it off by road.
    async fn drive(
        &mut self,
        slot: usize,
        to: Point,
        call: Option<usize>,
        now_s: f64,
    ) -> Result<()> {
        let (key, from) = (Key(slot as u32), self.trips[slot].place(now_s));
        let route = self.map.route(from, to).await?;
        let way = self.call(to, now_s).traffic.way(from, to, clock(now_s));
        let slowing = way.eta_s(&self.rules) / self.rules.drive_s(way.metres(), Level::Low);
        let trip = Trip {
            points: route.points,
            start_s: now_s,
            arrive_s: now_s + route.seconds * slowing.max(1.0),
            call,
        };
        let ended = std::mem::replace(&mut self.trips[slot], trip);
        self.fleet.change(key, |unit| unit.busy = call.is_some());
        if ended.call.is_some() {
            self.outcome.busy_s[slot] += now_s - ended.start_s;
            self.fleet.change(key, |unit| {
                unit.record.worked(clock(ended.start_s), clock(now_s), &self.rules)
            });
        }
        Ok(())
    }

    async fn clear(&mut self, slot: usize, now_s: f64) -> Result<()> {
        let crew = &self.scenario.crews[slot];
        if let Some(rating) =
            self.trips[slot].call.and_then(|call| self.scenario.incidents[call].rating(crew))
        {
            self.fleet.change(Key(slot as u32), |unit| unit.record.rated(rating, None));
        }
        self.drive(slot, crew.station, None, now_s).await
    }

    async fn serve_waiting(&mut self, now_s: f64) -> Result<()> {
        for (key, trip) in (0..).zip(&self.trips).filter(|_| !self.waiting.is_empty()) {
            self.fleet.change(Key(key), |unit| {
                unit.fix = Some(Fix::new(trip.place(now_s), clock(now_s), None))
            });
        }
        let mut unserved = BTreeSet::new();
        while let Some((priority, index)) = self.waiting.pop_first() {
            let incident = &self.scenario.incidents[index];
            let free = self.best_free(incident.at, now_s).await?;
            let rival_s = free.as_ref().map_or(f64::INFINITY, |(_, unit)| unit.eta_s);
            let Some(key) =
                self.worth_diverting(index, rival_s, now_s).await?.or(free.map(|it| it.0))
            else {
                unserved.insert((priority, index));
                continue;
            };
            let slot = key.0 as usize;
            if let Some(left) = self.trips[slot].call {
                self.waiting.insert((self.scenario.incidents[left].priority, left));
                self.outcome.response_s[left] = None;
                self.outcome.messages += 1;
            }
            self.drive(slot, incident.at, Some(index), now_s).await?;
            self.outcome.response_s[index] = Some(self.trips[slot].arrive_s - incident.time_s);
            self.outcome.messages += 1;
        }
        self.waiting = unserved;
        Ok(())
    }

    async fn road_times(&self, to: Point, units: &[(Key, Candidate)]) -> Result<Vec<Option<f64>>> {
        let places =
            Vec::from_iter(units.iter().filter_map(|(key, _)| self.fleet.get(*key)?.place()));
        if places.is_empty() { Ok(Vec::new()) } else { self.map.times_to(to, &places).await }
    }

    async fn best_free(&self, at: Point, now_s: f64) -> Result<Option<(Key, Candidate)>> {
        let (call, plain) = (self.call(at, now_s), by_distance_alone());
        let ranked = match self.policy {
            Policy::Nearest => {
                self.fleet.best(&Call::new(at, SERVICE, &plain, &self.no_traffic, call.now), 1)
            }
            Policy::ByRoad | Policy::Diverting => {
                let straight = self.fleet.choose(&call, SHORTLIST);
                let by_road = straight
                    .by_road(&self.road_times(at, &straight.ranked).await?, &self.rules, 1)
                    .ok();
                by_road.unwrap_or(straight).ranked
            }
            _ => self.fleet.best(&call, 1),
        };
        Ok(ranked.into_iter().next())
    }

    /// The soonest of the units on their way to less urgent calls, if it beats `rival_s` by the margin.
    async fn worth_diverting(&self, index: usize, rival_s: f64, now_s: f64) -> Result<Option<Key>> {
        let (incidents, mut units) = (&self.scenario.incidents, Vec::new());
        let call = self.call(incidents[index].at, now_s);
        for (key, trip) in
            (0..).map(Key).zip(&self.trips).filter(|_| self.policy == Policy::Diverting)
        {
            if now_s < trip.arrive_s
                && trip.call.is_some_and(|its| incidents[its].priority > incidents[index].priority)
            {
                units.extend(call.measure(self.unit(key)?).map(|unit| (key, unit)));
            }
        }
        units.sort_by(|a, b| a.1.eta_s.total_cmp(&b.1.eta_s));
        units.truncate(SHORTLIST);
        let timed = units.iter().zip(self.road_times(call.at, &units).await?);
        let timed = timed.filter_map(|((key, unit), road_s)| {
            Some((*key, unit.by_road(road_s?, &self.rules)?.eta_s))
        });
        let soonest = timed.min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(soonest
            .filter(|&(_, eta_s)| self.rules.is_worth_diverting(eta_s, rival_s))
            .map(|it| it.0))
    }
}
