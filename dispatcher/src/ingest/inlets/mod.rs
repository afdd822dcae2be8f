//! Inlets: broker addresses from which Hailer reads alerts, positions, units' answers, receipts and events.
//!
//! A message is acknowledged only once it has been handled or set aside, so after a failure it is
//! redelivered. Handling must therefore be idempotent.

mod alerts;
mod answers;
mod aside;
mod config;
mod consume;
mod events;
mod positions;
mod receipts;
pub(crate) mod routes;
mod supervisor;
mod together;
mod trackers;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use hailer_adapters::{Error, Subscription};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use sqlx::PgPool;

pub(crate) use config::{InletConfig, read_all};

use super::cap::CapIntake;
use crate::delivery::Outlet;
use crate::events::MaybeEvents;
use crate::incidents::Incidents;
use crate::neighbours::Neighbours;
use crate::platform::Platform;
use crate::platform::access::Caller;
use crate::platform::metrics::Labels;
use crate::platform::problem::Result;
use crate::registry::Registry;

/// How long startup waits for the inlets, so that with a healthy broker they listen once it is
/// ready.
const START_TIMEOUT: Duration = Duration::from_secs(3);

/// One configured inlet.
pub(crate) struct Inlet {
    pub name: String,
    config: InletConfig,
    outlet: Arc<Outlet>,
    subscription: Subscription,
    /// Its name in the audit trail, and what it may do.
    caller: Caller,
}

impl Inlet {
    /// Looks for what would keep it from listening, without reading a message, and gives any warnings.
    pub async fn check(&self) -> Result<Vec<String>, Error> {
        self.outlet.with_timeout(self.outlet.broker.check_subscription(&self.subscription)).await
    }
}

/// One inlet's share of the metrics.
#[derive(Clone)]
struct InletMetrics {
    taken: Counter,
    set_aside: Counter,
    listening: Gauge,
}

/// The inlets, and the features that act on what comes through them.
#[derive(Clone)]
pub(crate) struct Inlets {
    pub configured: Arc<[Arc<Inlet>]>,
    pub db: PgPool,
    pub registry: Registry,
    pub incidents: Incidents,
    pub cap: CapIntake,
    pub events: MaybeEvents,
    pub neighbours: Neighbours,
}

impl Inlets {
    /// Refuses a faulty inlet that would take the place of a sound one in `old`, and returns warnings.
    pub async fn check_replacing(&self, old: &Self) -> anyhow::Result<Vec<String>> {
        let mut warnings = Vec::new();
        for inlet in self.configured.iter() {
            let before = old.configured.iter().find(|it| it.name == inlet.name);
            let is_same = |it: &&Arc<Inlet>| {
                it.config == inlet.config && Arc::ptr_eq(&it.outlet, &inlet.outlet)
            };
            if before.filter(is_same).is_some() {
                continue;
            }
            let at = |what: &dyn Display| format!("inlets.{}: {what}", inlet.name);
            match (inlet.check().await, before) {
                (Ok(found), _) => warnings.extend(found.iter().map(|it| at(it))),
                (Err(error), Some(before)) if before.check().await.is_ok() => {
                    anyhow::bail!("{}. It works as it is", at(&error))
                }
                (Err(error), _) => warnings.push(at(&error)),
            }
        }
        Ok(warnings)
    }
}

pub(crate) async fn start(platform: &Platform, inlets: &Inlets) {
    let messages: Family<Labels, Counter> =
        platform.metrics.add("inlet_messages", "Messages read from an inlet, by outcome");
    let listening: Family<Labels, Gauge> =
        platform.metrics.add("inlet_listening", "Whether this dispatcher reads the inlet");
    let mut tried = Vec::new();
    for inlet in inlets.configured.iter() {
        let label = ("inlet", inlet.name.clone());
        let count = |outcome: &str| {
            messages.get_or_create_owned(&vec![label.clone(), ("outcome", outcome.into())])
        };
        let metrics = InletMetrics {
            taken: count("taken"),
            set_aside: count("set_aside"),
            listening: listening.get_or_create_owned(&vec![label.clone()]),
        };
        tried.push(supervisor::start(platform, inlets, inlet, metrics));
    }
    let _ = tokio::time::timeout(START_TIMEOUT, futures_util::future::join_all(tried)).await;
}

pub(crate) async fn prune(inlets: &Inlets) -> Result<()> {
    alerts::prune(inlets).await?;
    aside::prune(inlets).await
}
