//! All that was measured, which is also the shape of `results.json`.

use hailer_core::Tier;
use serde::Serialize;

use super::Part;
use super::audience::Client;
use super::faults::FaultSeries;
use super::findings::Finding;
use super::latency::Series;
use super::senders::SendMethod;
use super::summary::Summary;
use super::urgent::UrgentSeries;
use crate::lab::Mode;

#[derive(Default, Serialize)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub machine: String,
    pub hailer: &'static str,
    pub postgres: String,
    /// The first of `deliveries`, which is that of `results`.
    pub delivery: Option<Mode>,
    pub deliveries: Vec<Mode>,
    pub rounds: u32,
    pub warm_up: u32,
    pub seed: u64,
    pub brokers: Vec<BrokerFacts>,
    /// Brokers that gave no figures, or not all.
    pub failures: Vec<Gap>,
    /// What was asked for, but cannot be tried on these servers.
    pub not_tried: Vec<Gap>,
    /// The report's experiment, in which clients have connections of their own where they can.
    pub results: Vec<Summary>,
    /// Hailer to the largest crowd in each mode, on one shared connection on every broker.
    pub shared: Vec<Summary>,
    pub urgent: Vec<UrgentSeries>,
    pub faults: Vec<FaultSeries>,
    #[serde(skip)]
    pub series: Vec<Series>,
    #[serde(skip)]
    pub crowds: Vec<Vec<Client>>,
}

#[derive(Serialize)]
pub struct BrokerFacts {
    pub name: String,
    pub kind: &'static str,
    /// Null if it is unknown.
    pub version: Option<String>,
    pub durability: &'static str,
    /// How many messages the dispatcher keeps in flight, in each of `deliveries`.
    pub windows: Vec<usize>,
}

/// Why some figures are missing.
#[derive(PartialEq, Serialize)]
pub struct Gap {
    /// Null if it is about every part.
    pub part: Option<Part>,
    /// [`EVERY_BROKER`] if it is about them all.
    pub broker: String,
    pub cause: String,
}

/// No broker can have this name.
pub const EVERY_BROKER: &str = "every broker";

impl Gap {
    pub fn covers(&self, broker: &str) -> bool {
        self.broker == broker || self.broker == EVERY_BROKER
    }
}

impl Results {
    pub fn fail(&mut self, part: Part, broker: &str, cause: String) {
        let failure = Gap { part: Some(part), broker: broker.into(), cause };
        if !self.failures.contains(&failure) {
            eprintln!("{part}: {broker}: {}", failure.cause);
            self.failures.push(failure);
        }
    }

    pub fn skip(&mut self, part: Part, broker: Option<&str>, cause: String) {
        let broker = broker.unwrap_or(EVERY_BROKER).into();
        self.not_tried.push(Gap { part: Some(part), broker, cause });
    }

    pub fn has_failed(&self, part: Part, broker: &str) -> bool {
        self.failures.iter().any(|it| it.covers(broker) && it.part.is_none_or(|it| it == part))
    }

    /// The rows of `shared` in one mode, for a tier or for all together.
    pub fn on_shared(&self, mode: Mode, tier: Option<Tier>) -> impl Iterator<Item = &Summary> {
        self.shared.iter().filter(move |it| it.delivery == mode && it.tier == tier)
    }

    /// The same for Hailer's rows at the largest size in which each client had a connection.
    pub fn on_own(&self, tier: Option<Tier>) -> impl Iterator<Item = &Summary> {
        let size = self.crowds.last().map(Vec::len).or(self.shared.first().map(|it| it.clients));
        self.results.iter().filter(move |it| {
            it.has_own()
                && it.way == SendMethod::Hailer
                && it.tier == tier
                && Some(it.clients) == size
        })
    }

    pub fn faults_in(&self, fault: Part, mode: Mode) -> impl Iterator<Item = &FaultSeries> {
        self.faults.iter().filter(move |it| it.fault == fault && it.delivery == mode)
    }
}
