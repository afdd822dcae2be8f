//! The features of the configuration in force, and how those of another take their place.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use axum_server::tls_rustls::RustlsConfig;
use serde::Serialize;
use utoipa::ToSchema;

use super::config::EMBEDDED;
use super::reload::Reloads;
use super::{Config, Features, router};
use crate::delivery::config::BrokerConfig;
use crate::delivery::replacing;
use crate::platform::Platform;
use crate::platform::http::{self, Admission, CurrentRouter};

/// What a reload has done.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Reloaded {
    /// The sections and settings that differ now, and have been applied.
    pub changed: Vec<String>,
    /// Those that differ from what the dispatcher started with, and apply only after a restart.
    pub restart_needed: Vec<String>,
    /// What has been applied but does not work yet, or leaves something undone.
    pub warnings: Vec<String>,
}

/// The broker that runs inside the process. It starts when a configuration first has no other.
pub(super) struct Embedded {
    http_port: u16,
    started: Option<BrokerConfig>,
}

impl Embedded {
    pub fn new(http_port: u16) -> Self {
        Self { http_port, started: None }
    }

    /// It uses the port after the HTTP one, so that consumers find it again after a restart. If that
    /// is taken, any free port is used.
    pub fn add_if_needed(&mut self, config: &mut Config) -> anyhow::Result<()> {
        if !config.brokers.is_empty() {
            return Ok(());
        }
        if self.started.is_none() {
            let start = |port: u16| hailer_adapters::embedded::start(([127, 0, 0, 1], port).into());
            let url = start(self.http_port.wrapping_add(1)).or_else(|_| start(0))?;
            tracing::info!("no broker is configured, so an embedded one listens at {url}");
            self.started = Some(BrokerConfig::at(&url)?);
        }
        config.brokers.extend(self.started.clone().map(|broker| (EMBEDDED.into(), broker)));
        Ok(())
    }
}

pub(super) struct Running {
    /// Its own tasks last as long as the process.
    pub platform: Platform,
    pub features: Features,
    pub config: Config,
    /// The file as it was at the start.
    pub first_written: toml::Table,
    pub embedded: Embedded,
    pub admission: Arc<Admission>,
    pub router: CurrentRouter,
    pub tls: Option<RustlsConfig>,
}

impl Running {
    /// Reads the file again and applies it, or fails and changes nothing.
    pub async fn reload(&mut self, reloads: &Reloads) -> anyhow::Result<Reloaded> {
        let path = self
            .config
            .path
            .clone()
            .context("this dispatcher was started without a configuration file")?;
        let adapters = self.config.adapters.clone();
        let mut config =
            tokio::task::spawn_blocking(move || Config::load_with(Some(&path), adapters)).await??;
        ensure!(
            !config.brokers.is_empty() || self.config.brokers.keys().eq([EMBEDDED]),
            "brokers: the file has none, so every message would go to an embedded one. If that is meant, restart"
        );
        self.embedded.add_if_needed(&mut config)?;
        let tls = http::tls(&config.http).await?;
        let features = Features::new(&self.platform, &config, Some(&self.features))?;
        let router = router::build(&features, &config, &self.admission, reloads)?;
        let checking = async {
            features.lanes.prepare().await.context("a new or changed broker needs the database")?;
            let of_inlets = features.inlets.check_replacing(&self.features.inlets).await?;
            let of_peers = features.neighbours.check_replacing(&self.features.neighbours).await?;
            let of_brokers = replacing::check(&self.features.lanes, &features.lanes).await?;
            let of_rules = features.events.check_replacing(&self.features.events);
            anyhow::Ok([of_brokers, of_inlets, of_peers, of_rules].concat())
        };
        let warnings =
            checking.await.inspect_err(|_| features.lanes.retire_but_for(&self.features.lanes))?;

        // Nothing fails from here on.
        let switches_tls = tls.is_some() != self.tls.is_some();
        let needs_restart = |name: &String| {
            name.starts_with("database")
                || name == "http.listen"
                || switches_tls && name.starts_with("http")
        };
        let mut changed = differences(&self.config.written, &config.written);
        changed.retain(|name| !needs_restart(name));
        changed.extend(replacing::changed(&features.lanes));
        changed.sort();
        changed.dedup();
        let mut restart_needed = differences(&self.first_written, &config.written);
        restart_needed.retain(needs_restart);
        if let Some((serving, new)) = self.tls.as_ref().zip(tls) {
            serving.reload_from_config(new.get_inner());
        }
        self.router.set(router);
        self.features.retire(&features);
        (self.features, self.config) = (features, config);
        self.features.start().await;
        Ok(Reloaded { changed, restart_needed, warnings })
    }
}

/// Each setting, or named section such as `brokers.city`, that is not the same in both.
fn differences(one: &toml::Table, other: &toml::Table) -> Vec<String> {
    let mut names = BTreeSet::new();
    for (these, those) in [(one, other), (other, one)] {
        for (section, settings) in these {
            let theirs = those.get(section);
            // Of all sections, only this one means something while it is empty.
            names.extend((section == "events" && theirs.is_none()).then(|| section.clone()));
            let differ = settings
                .as_table()
                .into_iter()
                .flatten()
                .filter(|(name, value)| theirs.and_then(|it| it.get(name)) != Some(value));
            names.extend(differ.map(|(name, _)| format!("{section}.{name}")));
        }
    }
    names.into_iter().collect()
}
