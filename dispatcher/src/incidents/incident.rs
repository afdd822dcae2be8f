//! An incident as it is stored and shown.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::{Candidate, Choice, EtaSource, PassedOver, Rating, State};
use hailer_core::{IncidentId, Key, SubscriberId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::aid::RankedBid;
use super::details::Details;
use super::facilities::FacilityId;
use crate::platform::http::ETag;
use crate::platform::problem::Result;

/// After this many offers that no consumer took, the fault is hardly the units'.
const MAX_UNDELIVERED: usize = 10;

/// A place that needs units, and the units sent to it.
#[derive(Serialize, ToSchema)]
pub(crate) struct Incident {
    #[serde(skip)]
    pub(super) key: i64,
    #[schema(value_type = String)]
    pub id: IncidentId,
    pub state: IncidentState,
    /// Rises whenever the incident changes or a unit is told something.
    pub version: i32,
    #[serde(flatten)]
    pub details: Details,
    pub drill: bool,
    /// The alert whose `needs` opened it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert: Option<String>,
    /// The neighbouring agency whose call this is. The incident holds the one unit that is lent to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_agency: Option<String>,
    pub opened_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// In the order in which they were first offered.
    pub assignments: Vec<Assignment>,
    /// Units that have not been told, and wait for an operator's confirmation.
    pub proposals: Vec<Proposal>,
    /// How many more units of each service it needs.
    pub shortfall: BTreeMap<String, u32>,
    /// Units on their way to less urgent calls that would be here sooner. They wait for an operator.
    pub diversions: Vec<Diversion>,
    /// What the request that this answers should have heeded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum IncidentState {
    Open,
    Closed,
}

/// What ties one unit to an incident.
#[derive(Deserialize, Serialize, ToSchema)]
pub(crate) struct Assignment {
    /// A borrowed unit has none.
    #[serde(skip_serializing)]
    #[schema(ignore)]
    pub(super) unit_key: Option<u32>,
    /// The unit has been deleted, or has gone off duty without answering.
    #[serde(skip_serializing)]
    #[schema(ignore)]
    pub(super) withdrawn: bool,
    /// The offer has all its time to be answered, even if no consumer takes it.
    #[serde(skip_serializing)]
    #[schema(ignore)]
    pub(super) waits: bool,
    #[serde(skip_serializing)]
    #[schema(ignore)]
    pub(super) by_hand: bool,
    #[schema(value_type = String)]
    pub unit: SubscriberId,
    /// The neighbouring agency that has lent the unit. `unit` is then that agency's id for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agency: Option<String>,
    /// The agency that has lent or borrowed the unit does not answer, so this may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_touch: Option<bool>,
    /// The agency whose unit was sooner, and went in this one's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    /// It was released by the agency that lent it, and not by this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_back: Option<bool>,
    pub service: String,
    pub state: State,
    /// When it was offered, or the incident last moved. Null for a unit with no place, which only an operator can assign.
    #[schema(required)]
    pub fitness: Option<f64>,
    #[schema(required)]
    pub eta_s: Option<f64>,
    #[schema(required)]
    pub eta_source: Option<EtaSource>,
    pub offered_at: DateTime<Utc>,
    pub answer_by: DateTime<Utc>,
    #[schema(required)]
    pub accepted_at: Option<DateTime<Utc>>,
    #[schema(required)]
    pub arrived_at: Option<DateTime<Utc>>,
    /// When it left the scene with a patient.
    #[schema(required)]
    pub transport_at: Option<DateTime<Utc>>,
    /// The facility that it takes them to.
    #[schema(value_type = Option<String>, required)]
    pub destination: Option<FacilityId>,
    /// When it is expected there.
    #[schema(required)]
    pub destination_due_at: Option<DateTime<Utc>>,
    /// When it arrived there.
    #[schema(required)]
    pub destination_at: Option<DateTime<Utc>>,
    #[schema(required)]
    pub ended_at: Option<DateTime<Utc>>,
    /// The incident that it was taken from.
    #[schema(required)]
    pub diverted_from: Option<String>,
    /// The incident that it was released for.
    #[schema(required)]
    pub diverted_to: Option<String>,
    #[schema(value_type = Option<u8>, required)]
    pub rating: Option<Rating>,
    /// What became of the last message to the unit. Null if there was no broker for it, and once
    /// the message is old.
    #[schema(required)]
    pub delivery: Option<Delivery>,
    /// When a broker confirmed that message.
    #[schema(required)]
    pub told_at: Option<DateTime<Utc>>,
    /// What became of an offer that timed out, since its last message is then the stand-down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer_delivery: Option<Delivery>,
}

impl Assignment {
    /// A new offer, to a unit of which nothing more is known yet.
    pub(super) fn offered(
        unit: &SubscriberId,
        service: &str,
        now: DateTime<Utc>,
        to_answer: TimeDelta,
    ) -> Self {
        Self {
            unit_key: None,
            withdrawn: false,
            waits: true,
            by_hand: false,
            unit: unit.clone(),
            agency: None,
            out_of_touch: None,
            replaced_by: None,
            taken_back: None,
            service: service.to_owned(),
            state: State::Offered,
            fitness: None,
            eta_s: None,
            eta_source: None,
            offered_at: now,
            answer_by: now + to_answer,
            accepted_at: None,
            arrived_at: None,
            transport_at: None,
            destination: None,
            destination_due_at: None,
            destination_at: None,
            ended_at: None,
            diverted_from: None,
            diverted_to: None,
            rating: None,
            delivery: None,
            told_at: None,
            offer_delivery: None,
        }
    }

    /// Its unit, unless that is borrowed.
    pub(super) fn key(&self) -> Option<Key> {
        self.unit_key.map(Key)
    }

    /// Whether no consumer took its last message, and that is a reason to move on.
    pub(super) fn is_undelivered(&self) -> bool {
        !self.waits && matches!(self.delivery, Some(Delivery::Unrouted | Delivery::Refused))
    }

    /// Whether it was timed out early, for that reason.
    pub(super) fn was_cut_short(&self) -> bool {
        self.agency.is_none()
            && self.state == State::TimedOut
            && self.ended_at < Some(self.answer_by)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = UnitDelivery)]
pub(crate) enum Delivery {
    Pending,
    Confirmed,
    Unrouted,
    Refused,
    Withdrawn,
    Missed,
}

/// A unit that Hailer would send.
#[derive(Clone, Deserialize, Serialize, ToSchema)]
pub(crate) struct Proposal {
    #[schema(value_type = String)]
    pub unit: SubscriberId,
    pub service: String,
    pub fitness: f64,
    pub eta_s: f64,
    #[serde(default)]
    #[schema(required)]
    pub eta_source: EtaSource,
}

/// A unit that Hailer would take from another incident.
#[derive(Deserialize, Serialize, ToSchema)]
pub(crate) struct Diversion {
    #[schema(value_type = String)]
    pub unit: SubscriberId,
    pub service: String,
    /// The incident that has it. Null for a free unit that would do as well as any on another call.
    #[schema(required)]
    pub from: Option<String>,
    pub eta_s: f64,
    pub eta_source: EtaSource,
    /// The unit that goes otherwise. Null if there is none.
    #[schema(value_type = Option<String>, required)]
    pub in_place_of: Option<SubscriberId>,
    /// How much sooner than that one it would arrive.
    #[schema(required)]
    pub sooner_s: Option<f64>,
}

impl Diversion {
    /// Whether it differs by too little to be written again.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() < 10.0;
        (&self.unit, &self.from, &self.in_place_of)
            == (&other.unit, &other.from, &other.in_place_of)
            && is_near(self.eta_s, other.eta_s)
            && is_near(self.sooner_s.unwrap_or(0.0), other.sooner_s.unwrap_or(0.0))
    }
}

impl Incident {
    /// Whether so many offers have come back that it is better to wait for the fittest units than to
    /// go through the whole fleet.
    pub(super) fn reaches_nobody(&self) -> bool {
        self.assignments.iter().filter(|a| a.was_cut_short()).count() >= MAX_UNDELIVERED
            && !self.assignments.iter().any(|a| a.delivery == Some(Delivery::Confirmed))
    }

    /// It leaves out what moves by itself: a message's delivery, and a proposed unit's travel time.
    pub(super) fn etag(&self) -> Result<ETag> {
        let units = Vec::from_iter(self.assignments.iter().map(|a| (&a.unit, a.state, a.rating)));
        let proposed = Vec::from_iter(self.proposals.iter().map(|proposal| &proposal.unit));
        let suggested = Vec::from_iter(self.diversions.iter().map(|it| (&it.unit, &it.from)));
        ETag::of((
            self.key,
            self.version,
            self.state,
            self.drill,
            &self.details,
            units,
            proposed,
            suggested,
        ))
    }

    /// Its place in the order in which incidents get units: live before drills, then by priority,
    /// then the oldest. `store::page_by_urgency` works out the same.
    pub(super) fn urgency(&self) -> i64 {
        ((i64::from(self.drill) * 10 + i64::from(self.details.priority)) << 48) + self.key
    }

    /// How many more units of `service` it needs.
    pub(super) fn missing(&self, service: &str) -> u32 {
        match self.state {
            IncidentState::Open => self.needed(service).saturating_sub(self.sent(service)),
            IncidentState::Closed => 0,
        }
    }

    pub(super) fn needed(&self, service: &str) -> u32 {
        self.details.needs.get(service).copied().unwrap_or(0)
    }

    pub(super) fn sent(&self, service: &str) -> u32 {
        let sent = self.assignments.iter().filter(|a| a.service == service && a.state.meets_need());
        sent.count() as u32
    }

    pub(super) fn count_shortfall(&mut self) {
        let services = self.details.needs.keys();
        self.shortfall = services.map(|service| (service.clone(), self.missing(service))).collect();
    }

    /// The index of the assignment of this unit of our own. An id may have been reused by a new
    /// unit, so the last one counts.
    pub(super) fn number_of(&self, unit: &str) -> Option<usize> {
        self.assignments.iter().rposition(|a| a.agency.is_none() && a.unit.as_str() == unit)
    }
}

/// One choice of units, and the reasons for it.
#[derive(Serialize, ToSchema)]
#[schema(as = Choice)]
pub(crate) struct Explanation {
    at: DateTime<Utc>,
    service: String,
    how: How,
    /// How many units were missing.
    wanted: u32,
    #[schema(value_type = Vec<String>)]
    chosen: Vec<SubscriberId>,
    /// The chosen and the next best, fittest first.
    candidates: Vec<Candidate>,
    /// The nearest units that were not eligible.
    passed_over: Vec<PassedOver>,
    /// Why the times are not by road, although there is a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    straight_line_because: Option<String>,
    /// What the neighbouring agencies offered, fittest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bids: Vec<RankedBid>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ChoiceKind)]
pub(crate) enum How {
    Auto,
    /// Nobody else was eligible, so units that had not answered were asked once more.
    Again,
    Proposed,
    Confirmed,
    ByHand,
    /// A unit was taken from another incident.
    Diverted,
    Preview,
    /// Units were claimed from neighbouring agencies.
    Borrowed,
}

impl Explanation {
    /// With the fittest `wanted` as the chosen.
    pub(super) fn new(
        at: DateTime<Utc>,
        service: &str,
        how: How,
        wanted: u32,
        choice: &Choice,
        straight_line_because: Option<String>,
    ) -> Self {
        let candidates: Vec<Candidate> = choice.ranked.iter().map(|(_, c)| c.clone()).collect();
        let chosen = candidates.iter().take(wanted as usize).map(|c| c.unit.clone()).collect();
        let (service, passed_over) = (service.to_owned(), choice.passed_over.clone());
        let bids = Vec::new();
        Self {
            at,
            service,
            how,
            wanted,
            chosen,
            candidates,
            passed_over,
            straight_line_because,
            bids,
        }
    }

    pub(super) fn of_bids(
        at: DateTime<Utc>,
        service: &str,
        wanted: u32,
        bids: Vec<RankedBid>,
    ) -> Self {
        Self { bids, ..Self::new(at, service, How::Borrowed, wanted, &Choice::default(), None) }
    }

    /// Without the free units that a diversion has taken the place of.
    pub(super) fn keeping(mut self, is_sent: impl Fn(&SubscriberId) -> bool) -> Self {
        self.chosen.retain(|unit| self.how == How::Diverted || is_sent(unit));
        self
    }

    /// For a choice that an operator made.
    pub(super) fn choosing(self, chosen: Vec<SubscriberId>) -> Self {
        Self { chosen, ..self }
    }
}
