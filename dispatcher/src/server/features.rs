//! Builds every feature from the configuration, bottom layer first, and starts their tasks.

use std::sync::Arc;

use super::Config;
use crate::alerts::{self, Alerts, Phrases};
use crate::delivery::Lanes;
use crate::events::{self, Events, MaybeEvents};
use crate::incidents::Incidents;
use crate::ingest::cap::CapIntake;
use crate::ingest::feeds;
use crate::ingest::inlets::{self, Inlets};
use crate::platform::{Platform, relay};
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
    pub cap: CapIntake,
    pub inlets: Inlets,
}

impl Features {
    pub(super) fn new(platform: Platform, config: &Config) -> anyhow::Result<Self> {
        let outlets = config.outlets()?;
        let registry = Registry::new(&platform, config.hazards()?, outlets.names.clone());
        let lanes = Lanes::new(&platform, &registry.mirror, outlets, alerts::read_live_versions);
        let incidents = Incidents::new(&platform, &registry.mirror, &lanes, config.services()?);
        let alerts = Alerts::new(
            &platform,
            &config.alerts,
            Phrases::new(&config.phrases)?,
            &registry,
            &lanes,
            &incidents,
        );
        let sharing = Sharing::new(&platform, &config.positions, &registry, &lanes);
        let events = MaybeEvents(
            config
                .event_setup()?
                .map(|setup| Arc::new(Events::new(&platform, setup, &lanes, &alerts, &incidents))),
        );
        let cap = CapIntake::new(&platform, &config.cap, &registry, &alerts)?;
        let configured = inlets::read_all(&config.inlets, &lanes.outlets, config.has_events())?;
        let inlets = Inlets {
            configured: configured.into_iter().map(Arc::new).collect(),
            db: platform.db.clone(),
            registry: registry.clone(),
            incidents: incidents.clone(),
            cap: cap.clone(),
            events: events.clone(),
        };
        Ok(Self { platform, registry, lanes, incidents, alerts, sharing, events, cap, inlets })
    }

    /// Loads the mirror, and then starts all background work.
    pub(super) async fn start(&self, config: &Config) -> anyhow::Result<()> {
        let (platform, tasks) = (&self.platform, &self.platform.tasks);
        self.registry.mirror.catch_up().await?;
        relay::start(platform);
        self.registry.start(tasks);
        self.lanes.start().await?;
        self.incidents.start(tasks);
        self.alerts.start();
        self.sharing.start(tasks);
        if let Some(events) = &self.events.0 {
            events::start(platform, events);
        }
        feeds::start(platform, &config.feeds, &self.cap)?;
        // An inlet may bring alerts.
        inlets::start(
            platform,
            &Inlets { db: platform.reserved_db.clone(), ..self.inlets.clone() },
        )
        .await;
        Ok(())
    }
}
