//! The configured brokers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use hailer_adapters::{Adapters, Broker, Capabilities, Destination, Error, ErrorKind, Link};
use hailer_core::{Key, Span};
use parking_lot::Mutex;

use super::addresses::{Addresses, Channel};
use super::config::{BrokerConfig, FailoverConfig, Mode, Rate};
use super::rotation::{self, RotatingSecrets};
use super::shape::{Sender, Shape};
use super::signing::Signer;
use super::standing_test::StandingTestConfig;
use crate::platform::problem::Result;
use crate::platform::tasks::Tasks;
use crate::registry::BrokerNames;
use crate::registry::contacts::{Barred, Ways};
use crate::registry::directory::Directory;

/// The most recipients in one message.
const MAX_BATCH: usize = 1000;
const RECEIPT_TIMEOUT: Span = Span::from_secs(60);

/// All that a lane needs to know about its broker, apart from how to reach it.
pub(crate) struct LaneSettings {
    pub addresses: Addresses,
    /// How many messages may wait for the broker's answer.
    pub window: usize,
    /// The most recipients in one message.
    pub batch_size: usize,
    pub max_rate: Option<Rate>,
    pub timeout: Duration,
    pub with_contacts: bool,
    pub shape: Shape,
    name: String,
    needs_contact: Option<String>,
}

impl LaneSettings {
    pub(super) fn new(
        name: &str,
        config: &BrokerConfig,
        broker: &Capabilities,
        sender: &Sender,
    ) -> anyhow::Result<Self> {
        // At a limited rate a batch is a tenth of a second's worth, so that the backlog stays in Hailer.
        let batch_size = match (config.delivery, config.max_rate) {
            (Mode::Each, _) => 1,
            (Mode::Batch, None) => MAX_BATCH,
            (Mode::Batch, Some(rate)) => ((rate.0 / 10.0) as usize).clamp(1, MAX_BATCH),
        };
        Ok(Self {
            addresses: Addresses::new(config, broker.separator)?,
            window: config.window(broker),
            batch_size,
            max_rate: config.max_rate,
            timeout: config.timeout().std(),
            with_contacts: !config.include_contact.is_empty(),
            shape: Shape::new(name, config, broker, sender)?,
            name: name.to_owned(),
            needs_contact: config.needs_contact.clone(),
        })
    }

    /// Why people with these contacts and opt-outs are not sent to on this broker, if they are not.
    pub fn bars(&self, ways: &Ways) -> Option<Barred> {
        ways.bar(&self.name, self.needs_contact.as_deref())
    }

    /// The same for one subscriber.
    pub fn bar(&self, people: &Directory, key: Key) -> Option<Barred> {
        self.bars(&people.ways()[people.profile(key)?.ways as usize])
    }

    /// How many notices a lane holds in memory.
    pub(super) fn notice_page(&self) -> usize {
        2 * self.window
    }
}

/// One configured broker.
pub(crate) struct Outlet {
    pub name: String,
    pub config: BrokerConfig,
    pub broker: Arc<dyn Broker>,
    pub lane: LaneSettings,
    /// How long after the broker has confirmed a message its receipt is overdue.
    pub receipt_timeout: Span,
    /// What is declared on the broker at each connection.
    pub destinations: Vec<Arc<Destination>>,
    pub(super) connected: AtomicBool,
    /// Those of its lane, once that has been started.
    pub(super) tasks: OnceLock<Tasks>,
    /// The window that a new connection starts with. It is narrowed after a time-out, so that a
    /// broker which is only slow is not given the same load, to time out on again.
    pub(super) opening_window: AtomicUsize,
    /// Those of this dispatcher's latest connection.
    pub(super) warnings: Mutex<Vec<String>>,
}

impl Outlet {
    /// Whether a notice goes this way, to a subscriber with this `own` broker. With no key it is to
    /// someone who has no contacts.
    pub fn reaches(&self, people: &Directory, key: Option<Key>, own: Option<&str>) -> bool {
        own.is_none_or(|own| own == self.name)
            && key.map_or(self.config.needs_contact.is_none(), |key| {
                self.lane.bar(people, key).is_none()
            })
    }

    fn new(
        name: &str,
        config: &BrokerConfig,
        (adapters, sender): (&Adapters, &Sender),
        in_use: impl Fn(Channel) -> bool,
        receipt_timeout: Span,
    ) -> anyhow::Result<Self> {
        let settings = config.settings(name)?;
        let broker = match config.from_files.is_empty() {
            true => adapters.open(settings)?,
            false => Arc::new(RotatingSecrets::new(&config.from_files, adapters, settings)?),
        };
        let lane = LaneSettings::new(name, config, broker.capabilities(), sender)?;
        Ok(Self {
            name: name.to_owned(),
            config: config.clone(),
            destinations: lane.addresses.all(in_use),
            opening_window: AtomicUsize::new(lane.window),
            broker,
            lane,
            receipt_timeout: config.receipt_timeout.unwrap_or(receipt_timeout),
            connected: AtomicBool::new(false),
            tasks: OnceLock::new(),
            warnings: Mutex::default(),
        })
    }

    /// Whether its messages go to people's contacts of this kind.
    pub fn carries(&self, kind: &str) -> bool {
        self.config.include_contact.iter().chain(&self.config.needs_contact).any(|own| own == kind)
    }

    pub fn is_connected(&self) -> bool {
        self.connected.load(Ordering::Relaxed)
    }

    pub async fn connect(&self) -> Result<Link, Error> {
        self.with_timeout(self.broker.connect(&self.destinations)).await
    }

    /// Keeps the link's warnings for the status, and logs those that are new.
    pub(super) fn note_warnings(&self, link: &Link) {
        let (now, mut known) = (link.warnings(), self.warnings.lock());
        for warning in now.iter().filter(|warning| !known.contains(warning)) {
            tracing::warn!(broker = self.name, "{warning}");
        }
        *known = now;
    }

    /// Gives up on `asking` the broker after its time-out.
    pub async fn with_timeout<T>(
        &self,
        asking: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let asking = tokio::time::timeout(self.lane.timeout, asking);
        asking.await.unwrap_or_else(|_| Err(self.timeout_error()))
    }

    pub(super) fn timeout_error(&self) -> Error {
        let timeout = self.config.timeout();
        Error::new(ErrorKind::Unreachable, format!("the broker did not answer within {timeout}"))
    }

    /// Whether a lane of `other` would do just what this one's does.
    fn is_like(&self, other: &Self) -> bool {
        (&self.config, &self.destinations, self.receipt_timeout, self.lane.shape.sender())
            == (
                &other.config,
                &other.destinations,
                other.receipt_timeout,
                other.lane.shape.sender(),
            )
    }

    /// Tells two servers apart as far as their URLs do, whatever the account.
    fn server(&self) -> (&str, &str) {
        (self.broker.capabilities().kind, rotation::place(&self.config.url))
    }
}

/// Which kinds of traffic are in use, and so which addresses are declared on the brokers.
pub(crate) struct Traffic {
    pub drills_only: bool,
    pub events: bool,
}

/// All configured brokers, in order of name.
pub(crate) struct Outlets {
    all: Vec<Arc<Outlet>>,
    pub names: BrokerNames,
    /// The brokers on which each person is tried in turn. It is empty if all are used at once.
    pub failover: Vec<String>,
    pub(super) test_every: Span,
    pub(super) drills_only: bool,
    pub signer: Option<Arc<Signer>>,
}

impl Outlets {
    /// Checks the brokers' settings, without using the network.
    pub fn new(
        brokers: &BTreeMap<String, BrokerConfig>,
        (adapters, sender): (&Adapters, Sender),
        Traffic { drills_only, events }: Traffic,
        (failover, test): (Option<&FailoverConfig>, &StandingTestConfig),
    ) -> anyhow::Result<Self> {
        failover.map(|failover| failover.check(brokers)).transpose().context("failover")?;
        anyhow::ensure!(
            test.every >= Span::from_secs(1),
            "standing_test.every: must be at least 1 s"
        );
        let receipt_timeout = failover.and_then(|it| it.after).unwrap_or(RECEIPT_TIMEOUT);
        let in_use = |channel: Channel| match channel {
            _ if drills_only => channel.is_drill(),
            Channel::Event => events,
            _ => true,
        };
        let mut all = Vec::new();
        for (name, broker) in brokers {
            all.push(Arc::new(
                Outlet::new(name, broker, (adapters, &sender), in_use, receipt_timeout)
                    .context(format!("brokers.{name}"))?,
            ));
        }
        for one in &all {
            for other in all.iter().filter(|other| other.server() == one.server()) {
                let apart = one.lane.addresses.keep_drills_from(&other.lane.addresses);
                apart.context(format!("brokers.{}", one.name))?;
            }
        }
        let names = BrokerNames(brokers.keys().cloned().collect());
        let failover = failover.map(|it| it.order.clone()).unwrap_or_default();
        Ok(Self {
            all,
            names,
            failover,
            test_every: test.every,
            drills_only,
            signer: sender.signer,
        })
    }

    /// Takes over those of `running` that have not changed, with their connections and lanes.
    pub fn keep_unchanged(&mut self, running: &Self) {
        for outlet in &mut self.all {
            if let Some(same) = running.get(&outlet.name).filter(|old| old.is_like(outlet)) {
                *outlet = same.clone();
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Outlet>> {
        self.all.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Outlet>> {
        self.iter().find(|outlet| outlet.name == name)
    }

    /// The broker that a request names in `field`.
    pub fn named(&self, field: &str, name: &str) -> Result<&Arc<Outlet>> {
        Ok(&self.all[self.names.check(field, name)?])
    }

    /// The names of the brokers that give receipts.
    pub fn with_receipts(&self) -> Vec<&str> {
        self.iter().filter(|it| it.config.receipts).map(|it| it.name.as_str()).collect()
    }

    /// That of the broker `name`, which may no longer be configured.
    pub fn receipt_timeout(&self, name: &str) -> Span {
        self.get(name).map_or(RECEIPT_TIMEOUT, |outlet| outlet.receipt_timeout)
    }
}
