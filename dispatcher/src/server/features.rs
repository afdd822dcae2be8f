//! Builds every feature from the configuration, bottom layer first, and starts their tasks.

use std::sync::Arc;

use super::{Config, housekeeping};
use crate::alerts::{self, Alerts, Phrases};
use crate::delivery::Lanes;
use crate::events::{self, Events, MaybeEvents};
use crate::incidents::Incidents;
use crate::incidents::roads::Router;
use crate::ingest::cap::CapIntake;
use crate::ingest::feeds::{self, Feeds};
use crate::ingest::inlets::{self, Inlets};
use crate::ingest::positions::Positions;
use crate::ingest::positions::safe_regions::{SafeRegions, SafeRegionsConfig};
use crate::neighbours::Neighbours;
use crate::platform::Platform;
use crate::platform::outbox::Outbox;
use crate::registry::Registry;
use crate::sharing::Sharing;

#[derive(Clone)]
pub(crate) struct Features {
    pub platform: Platform,
    pub registry: Registry,
    pub lanes: Lanes,
    pub incidents: Incidents,
    pub alerts: Alerts,
    pub sharing: Sharing,
    pub events: MaybeEvents,
    pub neighbours: Neighbours,
    pub cap: CapIntake,
    pub inlets: Inlets,
    pub positions: Positions,
    feeds: Feeds,
}

impl Features {
    /// At a reload, the mirror and the lanes that have not changed are taken over from `running`.
    pub(super) fn new(
        platform: &Platform,
        config: &Config,
        running: Option<&Self>,
    ) -> anyhow::Result<Self> {
        let platform = platform.for_features(Outbox { is_on: config.has_events() });
        let (outlets, hazards) = (config.outlets()?, config.hazards()?);
        let (names, country) = (outlets.names.clone(), config.roster.country()?);
        let (registry, lanes) = match running {
            Some(old) => (
                old.registry.with(hazards, names, country),
                old.lanes.with(&platform.tasks, outlets),
            ),
            None => {
                let registry = Registry::new(&platform, hazards, names, country);
                let lanes =
                    Lanes::new(&platform, &registry.mirror, outlets, alerts::read_live_versions);
                (registry, lanes)
            }
        };
        let router = Router::new(config.roads.as_ref(), &platform.metrics)?;
        let peers = config.neighbours(&lanes.outlets)?;
        let mut incidents = Incidents::new(
            &platform,
            (&registry.mirror, &lanes),
            (config.services()?, router, config.alerts.keep),
            running.map(|old| &old.incidents),
        );
        incidents.has_neighbours = !peers.peers().is_empty();
        let alerts = Alerts::new(
            &platform,
            &config.alerts,
            Phrases::new(&config.phrases)?,
            &registry,
            &lanes,
            &incidents,
        )
        .with_positions_late_by(config.safe_regions.map(SafeRegionsConfig::longest_silence));
        let sharing = Sharing::new(&platform, &config.positions, &registry, &lanes);
        let setup = config.event_setup()?;
        let safe_regions = config.safe_regions.map(|config| {
            Arc::new(SafeRegions::new(config, (&platform.db, &registry.mirror), setup.as_ref()))
        });
        let positions = Positions { registry: registry.clone(), safe_regions };
        let events = MaybeEvents(setup.map(|setup| {
            Arc::new(Events::new(&platform, setup, (&registry.mirror, &lanes), &alerts, &incidents))
        }));
        let cap = CapIntake::new(&platform, &config.cap, &registry, &alerts)?;
        let mut configured = inlets::read_all(&config.inlets, &lanes.outlets, config.has_events())?;
        configured.extend(peers.mailboxes().into_iter().map(Into::into));
        let neighbours =
            Neighbours::new(&platform, peers, (&registry.mirror, &incidents), (&alerts, &events));
        let inlets = Inlets {
            configured: configured.into_iter().map(Arc::new).collect(),
            db: platform.db.clone(),
            registry: registry.clone(),
            incidents: incidents.clone(),
            cap: cap.clone(),
            events: events.clone(),
            neighbours: neighbours.clone(),
        };
        let feeds = Feeds::new(&config.feeds)?;
        Ok(Self {
            platform,
            registry,
            lanes,
            incidents,
            alerts,
            sharing,
            events,
            neighbours,
            cap,
            inlets,
            positions,
            feeds,
        })
    }

    /// Starts all background work, once the mirror is loaded and the lanes are prepared.
    pub(super) async fn start(&self) {
        let (platform, tasks) = (&self.platform, &self.platform.tasks);
        self.lanes.start();
        self.incidents.start(tasks);
        self.alerts.start();
        self.sharing.start(tasks);
        if let Some(events) = &self.events.0 {
            events::start(platform, events);
        }
        if let Some(safe_regions) = &self.positions.safe_regions {
            safe_regions.start(tasks, &self.alerts);
        }
        feeds::start(platform, &self.feeds, &self.cap);
        housekeeping::start(self);
        // An inlet may bring alerts.
        let inlets = Inlets { db: platform.reserved_db.clone(), ..self.inlets.clone() };
        inlets::start(platform, &inlets).await;
        // After the inlets, so that the first answers are heard.
        self.neighbours.start(platform);
    }

    /// Ends the background work that `next` does not take over. Requests in progress go on.
    pub(super) fn retire(&self, next: &Self) {
        self.platform.tasks.retiring.cancel();
        self.lanes.retire_but_for(&next.lanes);
        self.platform.metrics.clear_labelled_gauges();
    }
}
