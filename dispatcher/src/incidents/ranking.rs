//! Ranking the units for a call: by road where that can be done, and else by straight lines.

use std::collections::HashSet;

use hailer_core::Key;
use hailer_core::fitness::{Call, Candidate, Choice};

use super::details::Details;
use super::edit::DispatchContext;
use super::incident::{Explanation, How, Incident};
use super::roads::Unavailable;

/// How many units beyond those wanted an explanation ranks.
const RUNNERS_UP: usize = 10;
/// How many beyond those wanted the router is asked about. On real maps the fastest is among the
/// ten nearest on 99% of calls, and the rest stand in for those that are taken meanwhile.
const SHORTLIST: usize = 19;

impl DispatchContext<'_> {
    pub fn call<'a>(
        &'a self,
        details: &'a Details,
        service: &'a str,
        tried: HashSet<Key>,
    ) -> Call<'a> {
        let rules = self.services.get(service);
        let mut call = Call::new(details.at, service, rules, &self.cache.traffic, self.now);
        call.capabilities = details.capabilities_of(service);
        call.tried = tried;
        call
    }

    /// A call that leaves out the units that the incident has had. One that was taken from it, or
    /// made way for a neighbour's, may come back once it is free.
    pub fn call_for<'a>(&'a self, incident: &'a Incident, service: &'a str) -> Call<'a> {
        let goes_back = incident.reaches_nobody();
        let tried = incident
            .assignments
            .iter()
            .filter(|a| a.diverted_to.is_none() && a.replaced_by.is_none())
            .filter(|a| !(goes_back && a.was_cut_short()));
        self.call(&incident.details, service, tried.filter_map(|a| a.key()).collect())
    }

    fn road_times(
        &self,
        call: &Call<'_>,
        units: &[(Key, Candidate)],
        least: usize,
    ) -> Result<Vec<Option<f64>>, Unavailable> {
        let place = |&(key, _): &(Key, Candidate)| Some((key, self.cache.fleet.get(key)?.place()?));
        self.roads.look_up(call.at, &Vec::from_iter(units.iter().map_while(place)), least)
    }

    fn rank(&self, call: &Call<'_>, wanted: usize) -> (Choice, Unavailable) {
        let beyond = if self.roads.is_on() { SHORTLIST } else { RUNNERS_UP };
        let straight = self.cache.fleet.choose(call, wanted + beyond);
        let by_road = self.road_times(call, &straight.ranked, wanted + RUNNERS_UP).and_then(|seconds| {
            let by_road = straight.by_road(&seconds, call.rules, wanted.max(1));
            by_road.map_err(|_| Some("the router has no road from one of the nearest units, or none near the incident".into()))
        });
        let (mut choice, cause) =
            by_road.map_or_else(|cause| (straight, cause), |choice| (choice, None));
        choice.ranked.truncate(wanted + RUNNERS_UP);
        (choice, cause)
    }

    /// The `wanted` fittest.
    pub fn best(&self, call: &Call<'_>, wanted: u32) -> Vec<(Key, Candidate)> {
        if wanted == 0 || !self.roads.is_on() {
            return self.cache.fleet.best(call, wanted as usize);
        }
        self.rank(call, wanted as usize).0.ranked.into_iter().take(wanted as usize).collect()
    }

    /// Those of these units that have a place, all by road or all by straight lines.
    pub fn measure(
        &self,
        call: &Call<'_>,
        keys: impl IntoIterator<Item = Key>,
    ) -> Vec<(Key, Candidate)> {
        let measure = |key: Key| Some((key, call.measure(self.cache.fleet.get(key)?)?));
        let straight = Vec::from_iter(keys.into_iter().filter_map(measure));
        let by_road = self.road_times(call, &straight, straight.len()).ok().and_then(|seconds| {
            let both = straight.iter().zip(seconds);
            both.map(|((key, unit), seconds)| Some((*key, unit.by_road(seconds?, call.rules)?)))
                .collect()
        });
        by_road.unwrap_or(straight)
    }

    /// Nothing if the unit has no place.
    pub fn measure_one(&self, call: &Call<'_>, key: Key) -> Option<Candidate> {
        self.measure(call, [key]).pop().map(|(_, candidate)| candidate)
    }

    pub fn explain(&self, call: &Call<'_>, how: How, wanted: u32) -> Explanation {
        let (choice, cause) = self.rank(call, wanted as usize);
        Explanation::new(self.now, call.service, how, wanted, &choice, cause)
    }

    /// Whom an incident with these details would get.
    pub fn preview(&self, details: &Details) -> Vec<Explanation> {
        let explain = |(service, &wanted): (&String, &u32)| {
            self.explain(&self.call(details, service, HashSet::new()), How::Preview, wanted)
        };
        details.needs.iter().map(explain).collect()
    }

    /// The ranking of the units that an incident has not had.
    pub fn candidates(&self, incident: &Incident) -> Vec<Explanation> {
        let explain = |service: &String| {
            self.explain(&self.call_for(incident, service), How::Preview, incident.missing(service))
        };
        incident.details.needs.keys().map(explain).collect()
    }
}
