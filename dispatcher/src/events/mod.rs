//! Events from sensors and devices: the rules that act on them, and the subscribers who hear them.
//!
//! Every event is appended to one [`log`]. One dispatcher at a time, chosen by [`engine`], runs two
//! readers on it: [`matching`] for the rules and [`fanout`] for the subscriptions. Each commits its
//! results together with its cursor, so no event takes effect twice.

pub(crate) mod action;
pub(crate) mod border;
pub(crate) mod config;
mod engine;
mod fanout;
mod log;
mod matches;
mod matching;
pub(crate) mod own;
pub(crate) mod presence;
pub(crate) mod report;
pub(crate) mod routes;
mod scopes;
mod status;
mod subscriptions;
mod zones;

use std::sync::Arc;

use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use sqlx::PgPool;

use config::Setup;
pub(crate) use engine::start;

use crate::alerts::Alerts;
use crate::delivery::Lanes;
use crate::incidents::Incidents;
use crate::platform::metrics::Labels;
use crate::platform::outbox::Outbox;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signals;
use crate::platform::{Platform, db};
use crate::registry::Mirror;

/// The state of the routes, which exist also while events are off.
#[derive(Clone)]
pub(crate) struct MaybeEvents(pub Option<Arc<Events>>);

impl MaybeEvents {
    pub fn get(&self) -> Result<&Events> {
        let off = "events are off: add an [events] section to the configuration";
        self.0.as_deref().ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, off))
    }

    /// Warns of each rule that loses its state when these take the place of `old`.
    pub fn check_replacing(&self, old: &Self) -> Vec<String> {
        let Some((new, old)) = self.0.as_ref().zip(old.0.as_ref()) else { return Vec::new() };
        let lost =
            "so it forgets its cool-downs, its readings and the events that it was waiting on";
        let warning = |new: &config::NamedRule| {
            let cause = match old.setup.rules.iter().find(|old| old.name == new.name)? {
                old if old.when != new.when => "`when` has changed",
                old if old.action.is_drill() && !new.action.is_drill() => "it is no longer a drill",
                _ => return None,
            };
            Some(format!("rules.{}: {cause}, {lost}", new.name))
        };
        new.setup.rules.iter().filter_map(warning).collect()
    }
}

/// What a dispatcher has when events are on.
pub(crate) struct Events {
    setup: Arc<Setup>,
    /// A separate pool, so that a flood of events cannot take the connections that alerts need.
    db: PgPool,
    signals: Signals,
    outbox: Outbox,
    mirror: Arc<Mirror>,
    lanes: Lanes,
    alerts: Alerts,
    incidents: Incidents,
    /// Requests wait here for the log's lock, so that they do not each hold a connection meanwhile.
    appending: tokio::sync::Mutex<()>,
    started_at: DateTime<Utc>,
    received: Family<Labels, Counter>,
    delivered: Family<Labels, Counter>,
    rule_outcomes: Family<Labels, Counter>,
}

impl Events {
    pub fn new(
        platform: &Platform,
        setup: Setup,
        (mirror, lanes): (&Arc<Mirror>, &Lanes),
        alerts: &Alerts,
        incidents: &Incidents,
    ) -> Self {
        let metrics = &platform.metrics;
        Self {
            setup: Arc::new(setup),
            db: platform.database.pool("events", 8, db::PoolSettings::default()),
            signals: platform.signals.clone(),
            outbox: platform.outbox,
            mirror: mirror.clone(),
            lanes: lanes.clone(),
            alerts: alerts.clone(),
            incidents: incidents.clone(),
            appending: Default::default(),
            started_at: Utc::now(),
            received: metrics.add("events_received", "Events reported here, by outcome"),
            delivered: metrics.add("events_forwarded", "Events sent or dropped for subscribers"),
            rule_outcomes: metrics
                .add("rule_outcomes", "Each rule's matches, failures and ignored events"),
        }
    }

    fn count_for_rule(&self, rule: &str, outcome: &str, count: u64) {
        let labels = vec![("rule", rule.to_owned()), ("outcome", outcome.to_owned())];
        self.rule_outcomes.get_or_create(&labels).inc_by(count);
    }
}

fn count(family: &Family<Labels, Counter>, outcome: &str, count: usize) {
    family.get_or_create(&vec![("outcome", outcome.to_owned())]).inc_by(count as u64);
}
