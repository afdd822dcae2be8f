//! All that one agency has to say to another about units. What it no longer lists has ended.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use hailer_core::fitness::{EtaSource, Service, State};
use hailer_core::{IncidentId, Point, SubscriberId};
use serde::{Deserialize, Serialize};

use crate::incidents::details::{Capabilities, Details};
use crate::platform::problem::{Problem, Result};

/// Of asks, of claims, and of the units that one of them rules out.
pub(super) const MAX_LISTED: usize = 64;
/// Of bids for one ask.
pub(super) const MAX_BIDS: u32 = 16;
const MAX_ID_BYTES: usize = 64;
/// No time that a peer states may be longer: a year.
const MAX_SECONDS: f64 = 366.0 * 86_400.0;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Statement {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) asks: Vec<Ask>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) claims: Vec<Claim>,
    /// By the id of the peer's ask, the fittest first. An empty list says that there is no unit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) bids: BTreeMap<String, Vec<Bid>>,
    /// By the id of the peer's claim. `None` refuses it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) loans: BTreeMap<String, Option<Loan>>,
}

/// A request for bids. It goes to every peer that might lend, so it says as little as will do.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Ask {
    /// It changes with any other field, so that no bid is taken for another question's answer.
    pub id: String,
    pub service: String,
    pub wanted: u32,
    pub at: Point,
    pub priority: u8,
    pub capabilities: Vec<String>,
    /// The peer's units that this call has had.
    pub tried: Vec<SubscriberId>,
}

/// What a unit's fitness comes to, with nothing that names or places it.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub(super) struct Bid {
    pub eta_s: f64,
    /// The fitness in seconds, which can be compared between agencies whose `scale` differs.
    pub cost_s: f64,
}

/// A request for one unit, which is restated for as long as that unit is wanted.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Claim {
    pub id: String,
    pub want: Want,
    /// The borrower's name for the call.
    pub incident: IncidentId,
    /// It needs one unit of one service.
    pub details: Details,
    /// A unit that would take longer is not wanted.
    pub within_s: f64,
    pub tried: Vec<SubscriberId>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Want {
    Asked,
    /// The borrower knows of the loan.
    Held,
    /// No unit is wanted any more. If a crew has set off, the borrower will decide once it knows.
    Withdrawn,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Loan {
    pub unit: SubscriberId,
    pub state: State,
    pub measure: Option<Bid>,
    pub eta_source: Option<EtaSource>,
    pub answer_within_s: f64,
    pub offered_at: DateTime<Utc>,
    pub accepted_at: Option<DateTime<Utc>>,
    pub arrived_at: Option<DateTime<Utc>>,
    pub transport_at: Option<DateTime<Utc>>,
    pub destination_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    /// Its last reported position, from when it accepts until it is free.
    pub at: Option<Point>,
}

impl Bid {
    pub fn new(eta_s: f64, fitness: f64, rules: &Service) -> Self {
        let scale = rules.scale.secs_f64();
        // To the millisecond, so that a number reads back from JSON as it was written.
        let plain = |seconds: f64| (seconds.clamp(0.0, MAX_SECONDS) * 1000.0).round() / 1000.0;
        Self { eta_s: plain(eta_s), cost_s: plain(scale / fitness - scale) }
    }

    pub fn fitness(self, rules: &Service) -> f64 {
        rules.fitness(self.cost_s, 0.0, 1.0)
    }
}

impl Ask {
    pub fn details(&self) -> Details {
        Details {
            at: self.at,
            needs: [(self.service.clone(), 1)].into(),
            priority: self.priority,
            capabilities: Capabilities::All(self.capabilities.clone()),
            nature: None,
            address: None,
            notes: None,
            received_at: None,
        }
    }
}

impl Claim {
    pub fn service(&self) -> &str {
        self.details.needs.keys().next().map_or("", String::as_str)
    }
}

impl Statement {
    /// A peer's statement is held to the limits of this agency's own incidents.
    pub fn checked(&self) -> Result<Self> {
        let ensure = |holds: bool, field: &str, cause: &str| match holds {
            true => Ok(()),
            false => Err(Problem::invalid(format!("units.{field}"), cause)),
        };
        let mut own = self.clone();
        let counts = [own.asks.len(), own.claims.len(), own.bids.len(), own.loans.len()];
        let tried = own.asks.iter().map(|it| it.tried.len());
        let tried = tried.chain(own.claims.iter().map(|it| it.tried.len()));
        let most = counts.into_iter().chain(tried).max().unwrap_or(0);
        ensure(most <= MAX_LISTED, "claims", "a list is longer than is allowed")?;
        let ids = own.asks.iter().map(|it| &it.id).chain(own.claims.iter().map(|it| &it.id));
        let distinct = BTreeSet::from_iter(ids.filter(|id| id.len() <= MAX_ID_BYTES));
        ensure(
            distinct.len() == counts[0] + counts[1],
            "claims",
            "an id is too long, or repeated",
        )?;

        for ask in &own.asks {
            ask.details().checked()?;
            ensure(ask.wanted <= MAX_BIDS, "asks", "too many units are wanted")?;
        }
        for claim in &mut own.claims {
            claim.details = Details { received_at: None, ..claim.details.clone() }.checked()?;
            ensure(claim.details.needs.values().eq([&1]), "claims", "each is for one unit")?;
        }
        let loans = || own.loans.values().flatten();
        let bids = own.bids.values().flatten().chain(loans().flat_map(|loan| &loan.measure));
        let mut seconds = (bids.flat_map(|bid| [bid.eta_s, bid.cost_s]))
            .chain(loans().map(|loan| loan.answer_within_s));
        let is_sound = seconds.all(|seconds| (0.0..=MAX_SECONDS).contains(&seconds));
        ensure(is_sound, "bids", "a time is negative, or over a year")?;
        ensure(own.bids.values().all(|it| it.len() <= MAX_BIDS as usize), "bids", "too many")?;
        Ok(own)
    }
}
