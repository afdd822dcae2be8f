//! Assessing one unit for one incident: whether it may be sent, and how fit it is.

use std::{cmp::Ordering, collections::HashSet, fmt};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EtaSource, Level, Service, Traffic, Unit, Way};
use crate::{Key, Point, SubscriberId};

/// What one incident asks of one service.
#[non_exhaustive]
pub struct Call<'a> {
    /// Where the incident is.
    pub at: Point,
    /// The service's [folded](super::fold_name) name.
    pub service: &'a str,
    /// The service's constants.
    pub rules: &'a Service,
    /// The traffic on the way.
    pub traffic: &'a Traffic,
    /// The moment of choosing.
    pub now: DateTime<Utc>,
    /// Folded names; a unit must have them all.
    pub capabilities: &'a [String],
    /// Units that this incident has already called on.
    pub tried: HashSet<Key>,
    /// Whether [`assess`](Self::assess) takes a unit that another incident holds, for a diversion.
    pub takes_busy: bool,
}

impl<'a> Call<'a> {
    /// A call for any unit of the service.
    pub fn new(
        at: Point,
        service: &'a str,
        rules: &'a Service,
        traffic: &'a Traffic,
        now: DateTime<Utc>,
    ) -> Self {
        Self {
            at,
            service,
            rules,
            traffic,
            now,
            capabilities: &[],
            tried: HashSet::new(),
            takes_busy: false,
        }
    }

    /// The unit's fitness for this call, or the first reason why it cannot be sent.
    pub fn assess(&self, key: Key, unit: &Unit) -> Result<Candidate, Reason> {
        if let Some(reason) = self.ineligibility(key, unit) {
            return Err(reason);
        }
        let candidate = self.measure(unit).ok_or(Reason::Unlocated)?;
        if candidate.eta_s > self.rules.max_eta.secs_f64() {
            return Err(Reason::TooFar);
        }
        Ok(candidate)
    }

    /// The unit's fitness, whether or not it is eligible; nothing if it has no place.
    pub fn measure(&self, unit: &Unit) -> Option<Candidate> {
        let way = self.traffic.way(unit.place()?, self.at, self.now);
        let eta_s = way.eta_s(self.rules);
        let fatigue = unit.record.fatigue(self.rules, self.now);
        let ranking = unit.record.ranking(self.rules);
        Some(Candidate {
            unit: unit.id.clone(),
            fitness: self.rules.fitness(eta_s, fatigue, ranking),
            eta_s,
            eta_source: EtaSource::StraightLine,
            distance_m: way.metres(),
            traffic: way.worst(),
            way,
            fatigue,
            ranking,
        })
    }

    /// The first reason why the unit cannot be sent, among those that need no distance.
    pub(super) fn ineligibility(&self, key: Key, unit: &Unit) -> Option<Reason> {
        let rules = self.rules;
        let poor = unit.fix.as_ref().is_some_and(|fix| {
            !rules.quality.is_met(fix.accuracy, self.now - fix.at, &Default::default())
        });
        [
            (unit.service != self.service, Reason::OtherService),
            (self.tried.contains(&key), Reason::AlreadyTried),
            (!unit.on_duty, Reason::OffDuty),
            (unit.busy && !self.takes_busy, Reason::Busy),
            (
                self.capabilities.iter().any(|needed| !unit.capabilities.contains(needed)),
                Reason::LacksCapability,
            ),
            (!unit.reachable, Reason::Unreachable),
            (unit.is_stale(rules, self.now), Reason::StalePosition),
            (poor, Reason::PoorPosition),
        ]
        .into_iter()
        .find_map(|(holds, reason)| holds.then_some(reason))
    }
}

/// A unit's fitness for a call, with each of its parts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// The unit's id.
    #[schema(value_type = String)]
    pub unit: SubscriberId,
    /// From above 0 to 1; the highest is sent.
    pub fitness: f64,
    /// The driving time.
    pub eta_s: f64,
    /// What that time rests on.
    #[serde(default)]
    pub eta_source: EtaSource,
    /// The geodesic distance.
    pub distance_m: f64,
    /// The heaviest traffic on the way.
    pub traffic: Level,
    /// The distance, by level of traffic.
    pub way: Way,
    /// From 0, rested, to 1.
    pub fatigue: f64,
    /// From 0 to 1, the best.
    pub ranking: f64,
}

impl Candidate {
    /// Orders by fitness, highest first, and then by id.
    pub(super) fn order(&self, other: &Self) -> Ordering {
        other.fitness.total_cmp(&self.fitness).then_with(|| self.unit.cmp(&other.unit))
    }
}

/// Why a unit cannot be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = PassedOverReason)]
#[non_exhaustive]
pub enum Reason {
    /// It offers another service.
    OtherService,
    /// This incident has it already, or has had it.
    AlreadyTried,
    /// It is off duty.
    OffDuty,
    /// Another incident holds it.
    Busy,
    /// It lacks a capability that was asked for.
    LacksCapability,
    /// It used to report its position, and has stopped.
    StalePosition,
    /// Its position falls short of the quality that the service demands.
    PoorPosition,
    /// It has neither a home nor a position.
    Unlocated,
    /// It would take longer than the service allows.
    TooFar,
    /// No broker can carry a message to it.
    Unreachable,
    /// The router has no way from it, and it is not among the best by straight lines.
    NoRoad,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherService => "offers another service",
            Self::AlreadyTried => "has already been called to this incident",
            Self::OffDuty => "is off duty",
            Self::Busy => "is busy with another incident",
            Self::LacksCapability => "lacks a capability that was asked for",
            Self::StalePosition => "has a stale position",
            Self::PoorPosition => "has a position of too poor a quality",
            Self::Unlocated => "has neither a home nor a position",
            Self::TooFar => "is beyond the service's longest ETA",
            Self::Unreachable => "has no broker that can reach it",
            Self::NoRoad => "has no road to the incident",
        })
    }
}

/// A unit that was not eligible.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct PassedOver {
    /// The unit's id.
    #[schema(value_type = String)]
    pub unit: SubscriberId,
    /// Why it could not be sent.
    pub reason: Reason,
    /// From its last known place, if it has one and is not off duty.
    pub distance_m: Option<f64>,
}

impl PassedOver {
    /// Orders by distance, nearest first, and then by id.
    pub(super) fn order(&self, other: &Self) -> Ordering {
        let far = |passed: &Self| passed.distance_m.unwrap_or(f64::INFINITY);
        far(self).total_cmp(&far(other)).then_with(|| self.unit.cmp(&other.unit))
    }
}

/// The ranking for one call, with its explanation.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The fittest eligible units, best first.
    pub ranked: Vec<(Key, Candidate)>,
    /// The nearest units that were not eligible, nearest first.
    pub passed_over: Vec<PassedOver>,
}
