//! The configuration file. Each feature defines its own section, and this reads and checks them all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use hailer_adapters::{Adapters, embedded};
use hailer_core::fitness::{ServiceSettings, Services, fold_name};
use hailer_core::{HazardSettings, Hazards, TierSettings};
use serde::Deserialize;

use super::console::ConsoleConfig;
use crate::alerts::{AlertsConfig, Phrases, PhrasesConfig};
use crate::delivery::config::{BrokerConfig, FailoverConfig};
use crate::delivery::shape::Sender;
use crate::delivery::signing::{Signer, SigningConfig};
use crate::delivery::standing_test::StandingTestConfig;
use crate::delivery::{Outlets, Traffic};
use crate::events::config::{EventsConfig, RuleConfig, Sections, Setup, ZoneConfig};
use crate::incidents::roads::{RoadsConfig, Router};
use crate::ingest::cap::CapConfig;
use crate::ingest::feeds::{self, FeedConfig};
use crate::ingest::inlets::{self, InletConfig};
use crate::ingest::positions::safe_regions::SafeRegionsConfig;
use crate::neighbours;
use crate::neighbours::config::{AgencyConfig, PeerConfig, Surroundings};
use crate::platform::db::{self, DatabaseConfig};
use crate::platform::expand;
use crate::platform::http::HttpConfig;
use crate::platform::metrics::Metrics;
use crate::registry::roster::config::RosterConfig;
use crate::sharing::PositionsConfig;

/// The name of the broker that runs inside the process when none is configured.
pub(super) const EMBEDDED: &str = "embedded";

/// The settings of one dispatcher, read from TOML and checked.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub(crate) database: DatabaseConfig,
    pub(crate) http: HttpConfig,
    pub(crate) console: ConsoleConfig,
    pub(crate) roster: RosterConfig,
    pub(crate) tiers: TierSettings,
    pub(crate) hazards: BTreeMap<String, HazardSettings>,
    pub(crate) services: BTreeMap<String, ServiceSettings>,
    pub(crate) roads: Option<RoadsConfig>,
    pub(crate) events: Option<EventsConfig>,
    pub(crate) zones: BTreeMap<String, ZoneConfig>,
    pub(crate) rules: BTreeMap<String, RuleConfig>,
    pub(crate) alerts: AlertsConfig,
    pub(crate) phrases: PhrasesConfig,
    pub(crate) cap: CapConfig,
    pub(crate) feeds: BTreeMap<String, FeedConfig>,
    pub(crate) positions: PositionsConfig,
    pub(crate) safe_regions: Option<SafeRegionsConfig>,
    pub(crate) brokers: BTreeMap<String, BrokerConfig>,
    pub(crate) failover: Option<FailoverConfig>,
    pub(crate) standing_test: StandingTestConfig,
    pub(crate) inlets: BTreeMap<String, InletConfig>,
    signing: Option<SigningConfig>,
    agency: Option<AgencyConfig>,
    peers: BTreeMap<String, PeerConfig>,
    /// Taken out of `brokers`, so that nothing else can send to them.
    #[serde(skip)]
    neighbours_brokers: BTreeMap<String, BrokerConfig>,
    #[serde(skip)]
    pub(crate) adapters: Adapters,
    /// The file that it was read from.
    #[serde(skip)]
    pub(super) path: Option<PathBuf>,
    /// Before `${…}` was filled in.
    #[serde(skip)]
    pub(super) written: toml::Table,
}

impl Config {
    /// Reads and checks a configuration file. With no file, it returns the defaults.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        Self::load_with(path, Adapters::default())
    }

    /// Like [`load`](Self::load), for a program that has `adapters` for brokers of its own. A
    /// [`Service`](crate::Service) that is started with this configuration uses them.
    pub fn load_with(path: Option<&Path>, adapters: Adapters) -> anyhow::Result<Self> {
        let Some(path) = path else { return Self::from_toml_with("", adapters) };
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let config = Self::from_toml_with(&hailer_formats::text::decode(&bytes), adapters)
            .with_context(|| path.display().to_string())?;
        Ok(Self { path: Some(path.to_owned()), ..config })
    }

    /// Reads and checks the text of a configuration, with `${NAME}` and `${file:PATH}` filled in.
    pub fn from_toml(text: &str) -> anyhow::Result<Self> {
        Self::from_toml_with(text, Adapters::default())
    }

    /// Like [`from_toml`](Self::from_toml), for a program that has `adapters` for brokers of its own.
    pub fn from_toml_with(text: &str, adapters: Adapters) -> anyhow::Result<Self> {
        let table: toml::Table = toml::from_str(text).map_err(|error| {
            // The parser's own report quotes the line, which may hold a password.
            let before = text.as_bytes().get(..error.span().map_or(0, |span| span.start));
            let line = 1 + before.unwrap_or_default().iter().filter(|byte| **byte == b'\n').count();
            anyhow!("line {line}: {}", error.message().trim())
        })?;
        let mut settings = toml::Value::Table(table.clone());
        expand::all(&mut settings, "")?;
        let mut config: Self = serde_path_to_error::deserialize(settings)
            .map_err(|error| anyhow!("{}: {}", error.path(), error.inner().message().trim()))?;
        if config.database.url.is_none() {
            config.database.url = std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty());
        }
        let at =
            |path: &[&str]| path[1..].iter().try_fold(table.get(path[0])?, |it, key| it.get(key));
        let template = |path: &[&str]| {
            at(path)?.as_str().filter(|it| expand::names_a_file(it)).map(str::to_owned)
        };
        config.database.url_template = template(&["database", "url"]);
        for (name, feed) in &mut config.feeds {
            feed.token_template = template(&["feeds", name, "token"]);
        }
        for (name, broker) in &mut config.brokers {
            at(&["brokers", name])
                .and_then(toml::Value::as_table)
                .inspect(|it| broker.note_files(it));
        }
        config.neighbours_brokers =
            config.brokers.extract_if(.., |_, broker| broker.neighbours_only).collect();
        (config.adapters, config.written) = (adapters, table);
        config.check()?;
        Ok(config)
    }

    /// The database as one URL, with its schema and certificates. `None` means a private one.
    pub fn database_url(&self) -> Option<String> {
        self.database.url.as_deref().map(|url| db::full_url(&self.database, url))
    }

    /// How to reach the broker with this name, and how many messages may be in flight on it.
    pub fn broker(&self, name: &str) -> anyhow::Result<(hailer_adapters::Settings, usize)> {
        let broker =
            self.brokers.get(name).with_context(|| format!("no broker is called `{name}`"))?;
        let settings = broker.settings(name)?;
        let window = broker.window(self.adapters.open(settings.clone())?.capabilities());
        Ok((settings, window))
    }

    pub(crate) fn hazards(&self) -> anyhow::Result<Hazards> {
        Ok(Hazards::new(&self.tiers, &self.hazards)?)
    }

    pub(crate) fn services(&self) -> anyhow::Result<Services> {
        let (mut all, max_age) = (self.services.clone(), self.tiers.position_max_age);
        // An incident may need a service that only a neighbour has.
        let own = Services::new(&all, max_age)?;
        for name in self.peers.values().flat_map(|peer| &peer.borrow).map(|name| fold_name(name)) {
            if !name.is_empty() && own.names().all(|known| known != name) {
                all.insert(name, ServiceSettings::default());
            }
        }
        Ok(Services::new(&all, max_age)?)
    }

    /// Whether a dispatcher with this configuration has a broker of this name.
    pub(crate) fn has_broker(&self, name: &str) -> bool {
        self.brokers.contains_key(name) || self.brokers.is_empty() && name == EMBEDDED
    }

    /// Any of the three sections turns events on.
    pub(crate) fn has_events(&self) -> bool {
        self.events.is_some() || !self.rules.is_empty() || !self.zones.is_empty()
    }

    pub(crate) fn event_setup(&self) -> anyhow::Result<Option<Setup>> {
        let sections = Sections {
            events: self.events.as_ref(),
            zones: &self.zones,
            rules: &self.rules,
            hazards: &self.hazards()?,
            brokers: self.brokers.keys().collect(),
        };
        self.has_events().then(|| Setup::new(&sections)).transpose()
    }

    /// The brokers. This does not use the network.
    pub(crate) fn outlets(&self) -> anyhow::Result<Outlets> {
        let events = self.positions.on_broker || self.has_events();
        let signer = self.signing.as_ref().map(Signer::new).transpose()?.map(Arc::new);
        Outlets::new(
            &self.brokers,
            (&self.adapters, Sender { signer, cap_name: self.cap.sender.clone() }),
            Traffic { drills_only: self.alerts.drills_only, events },
            (self.failover.as_ref(), &self.standing_test),
        )
    }

    /// The neighbouring agencies. This does not use the network.
    pub(crate) fn neighbours(&self, outlets: &Outlets) -> anyhow::Result<neighbours::Setup> {
        let (drills_only, has_events) = (self.alerts.drills_only, self.has_events());
        let neighbours_only = &Outlets::new(
            &self.neighbours_brokers,
            (&self.adapters, Sender { signer: None, cap_name: self.cap.sender.clone() }),
            Traffic { drills_only, events: false },
            (None, &self.standing_test),
        )?;
        let services = &Services::new(&self.services, self.tiers.position_max_age)?;
        let around = Surroundings { outlets, neighbours_only, drills_only, has_events, services };
        neighbours::Setup::new(self.agency.as_ref(), &self.peers, &around)
    }

    fn check(&self) -> anyhow::Result<()> {
        self.services()?;
        Router::new(self.roads.as_ref(), &Metrics::default())?;
        self.roster.country()?;
        self.alerts.check()?;
        self.cap.table(&self.hazards()?)?;
        feeds::check_settings(&self.feeds, &Vec::from_iter(self.brokers.keys().cloned()))?;
        Phrases::new(&self.phrases)?;
        let events = self.event_setup()?;
        if let Some(safe_regions) = &self.safe_regions {
            safe_regions.check(&self.hazards()?, events.as_ref())?;
        }
        self.console.check()?;
        self.database.check()?;
        self.http.check()?;
        let mut running = self.clone();
        if self.brokers.is_empty() && embedded::check().is_ok() {
            // Its port is known only once it has been started.
            running.brokers.insert(EMBEDDED.into(), BrokerConfig::at("mqtt://127.0.0.1")?);
        }
        let outlets = running.outlets()?;
        self.neighbours(&outlets)?;
        inlets::read_all(&self.inlets, &outlets, self.has_events()).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(text: &str) -> String {
        format!("{:#}", Config::from_toml(text).err().expect("a refusal"))
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        let broker = "[brokers.city]\nurl = 'mqtt://localhost'\n";
        for (text, expected) in [
            ("[tiers]\nhihg = '1 mi'".to_owned(), ["tiers", "hihg"]),
            ("[tiers]\nhigh = 10".to_owned(), ["tiers.high", "unit"]),
            ("\n\n[http\n".to_owned(), ["line 3", "]"]),
            ("[brokers.city]\nurl = 'smtp://x'".to_owned(), ["brokers.city", "mqtt"]),
            (format!("{broker}delivry = 'batch'"), ["brokers.city", "delivry"]),
            (format!("{broker}prefix = 'County'"), ["brokers.city", "prefix"]),
            (format!("{broker}max_rate = 100"), ["brokers.city.max_rate", "100/s"]),
            (format!("{broker}addresses = {{ low = 'w', drill = 'w' }}"), ["drill", "live"]),
            (format!("{broker}addresses = {{ drill = 'alerts/high/x' }}"), ["drill", "live"]),
            (
                format!("{broker}{}prefix = 'drills'", broker.replace("city", "b")),
                ["drill", "live"],
            ),
            (format!("{broker}[failover]\norder = ['city']"), ["failover", "two"]),
            (format!("{broker}[failover]\norder = ['city', 'sms']"), ["failover", "`sms`"]),
            (format!("{broker}[failover]\norder = ['city', 'city']"), ["failover", "twice"]),
            (
                format!("{broker}include_contact = ['email']\nneeds_contact = 'sms'"),
                ["brokers.city", "include_contact"],
            ),
            ("[roads]\nurl = 'localhost:5000'".to_owned(), ["roads.url", "http://"]),
            ("[roads]\nurl = 'http://a'\ndeadline = '1 min'".to_owned(), ["roads.deadline", "3 s"]),
            ("[http]\nlisten = '${HAILER_UNSET}'".to_owned(), ["http.listen", "HAILER_UNSET"]),
        ] {
            let message = error_of(&text);
            assert!(
                expected.iter().all(|word| message.contains(word)),
                "{text:?} gave {message:?}"
            );
        }
    }

    #[test]
    fn a_broken_line_is_not_quoted() {
        assert!(!error_of("[database]\nurl = \"postgres://ops:hunter2@db").contains("hunter2"));
    }
}
