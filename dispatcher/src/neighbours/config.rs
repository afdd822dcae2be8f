//! `[agency]` and `[peers.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hailer_adapters::{Destination, Fanout};
use hailer_core::fitness::{Services, fold_name};
use hailer_core::{Span, Topic};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::delivery::signing::{Signer, Verifier};
use crate::delivery::{Outlet, Outlets};
use crate::incidents::aid::Terms;
use crate::platform::is_name;
use crate::registry::units::Stationed;

const TIMEOUT: Span = Span::from_secs(20);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgencyConfig {
    name: String,
    /// In place of the key under `[signing]`, which also signs every message to residents.
    key_file: Option<PathBuf>,
    timeout: Option<Span>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PeerConfig {
    pub broker: String,
    pub address: String,
    public_key_file: PathBuf,
    #[serde(default)]
    pub borrow: Vec<String>,
    #[serde(default)]
    pub lend: BTreeMap<String, Terms>,
    /// How much sooner than one of ours its unit must be, to go in its place.
    pub sooner_by: Option<Span>,
    /// Whether a unit that it lends gets the incident's notes, which may be about a resident.
    #[serde(default)]
    pub share_notes: bool,
    pub alerts: Option<AlertMode>,
    /// Whether it is offered this agency's alerts, if it wants them. It is by default.
    pub offer_alerts: Option<bool>,
    /// The branches of this agency's events that it may ask for, and those of its own that are taken.
    #[serde(default)]
    pub offer_events: Vec<Topic>,
    #[serde(default)]
    pub take_events: Vec<Topic>,
}

/// What becomes of a peer's alerts that touch this agency's people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = PeerAlerts)]
pub(crate) enum AlertMode {
    Drill,
    Hold,
    Live,
}

/// One configured neighbour.
pub(crate) struct Peer {
    pub name: String,
    /// With the names of services folded.
    pub config: PeerConfig,
    pub(super) keys: Verifier,
    pub(super) signer: Arc<Signer>,
    /// Where it reads.
    pub(super) destination: Arc<Destination>,
    /// Where this agency reads what it sends.
    pub(super) mailbox: Mailbox,
    /// The services that are neither built in nor configured, each with the setting that names it.
    pub(super) unconfigured: Vec<(&'static str, String)>,
}

/// This agency's own address under a shared one. An inlet reads it.
#[derive(Clone)]
pub(crate) struct Mailbox {
    pub inlet: String,
    pub outlet: Arc<Outlet>,
    pub destination: Arc<Destination>,
    /// The name under which the broker keeps its messages.
    pub queue: String,
}

/// The sections, checked.
#[derive(Default)]
pub(crate) struct Setup {
    pub(super) agency: String,
    pub(super) peers: Vec<Peer>,
    pub(super) timeout: Duration,
}

/// What they are checked against.
pub(crate) struct Surroundings<'a> {
    pub outlets: &'a Outlets,
    /// The brokers that carry nothing else.
    pub neighbours_only: &'a Outlets,
    pub drills_only: bool,
    pub has_events: bool,
    /// The built-in and configured ones.
    pub services: &'a Services,
}

fn check_name(name: &str) -> anyhow::Result<()> {
    ensure!(
        is_name(name, |byte| byte.is_ascii_lowercase() || byte == b'-'),
        "an agency's name has 1 to 63 of a-z, 0-9 and -"
    );
    Ok(())
}

impl Setup {
    /// This does not use the network.
    pub fn new(
        agency: Option<&AgencyConfig>,
        peers: &BTreeMap<String, PeerConfig>,
        around: &Surroundings<'_>,
    ) -> anyhow::Result<Self> {
        let outlets = around.outlets.iter().chain(around.neighbours_only.iter());
        let brokers = Vec::from_iter(outlets.map(|outlet| outlet.name.to_string()));
        for (name, PeerConfig { broker, .. }) in peers {
            ensure!(
                brokers.contains(broker),
                "peers.{name}: broker: there is no broker `{broker}`; those configured are: {}",
                brokers.join(", ")
            );
        }
        for outlet in around.neighbours_only.iter() {
            let name = &outlet.name;
            ensure!(
                peers.values().any(|peer| peer.broker == *name),
                "brokers.{name}: neighbours_only: no peer uses this broker, so it would carry nothing"
            );
        }
        let Some(agency) = agency else {
            ensure!(peers.is_empty(), "peers: give this agency its own `name`, under [agency]");
            return Ok(Self::default());
        };
        check_name(&agency.name).context("agency.name")?;
        let timeout = agency.timeout.unwrap_or(TIMEOUT);
        ensure!(
            (Span::from_secs(1)..=Span::from_secs(120)).contains(&timeout),
            "agency.timeout: must be from 1 s to 2 min"
        );
        let signer = match &agency.key_file {
            Some(file) => Some(Arc::new(Signer::read(file).context("agency.key_file")?)),
            None => around.outlets.signer.clone(),
        };
        let mut all: Vec<Peer> = Vec::new();
        for (name, config) in peers {
            let signer = signer.clone().context(
                "agency.key_file: messages to peers are signed, so give a key here or under [signing]",
            )?;
            let peer = Peer::new(&agency.name, name, config, signer, around)
                .with_context(|| format!("peers.{name}"))?;
            if let Some(twin) = all.iter().find(|other| other.keys.shares_a_key_with(&peer.keys)) {
                bail!("peers.{name}: public_key_file: `{}` has the same key", twin.name);
            }
            all.push(peer);
        }
        Ok(Self { agency: agency.name.clone(), peers: all, timeout: timeout.std() })
    }

    pub fn peers(&self) -> &[Peer] {
        &self.peers
    }

    /// Each once, however many peers write to it.
    pub fn mailboxes(&self) -> Vec<Mailbox> {
        let by_inlet = self.peers.iter().map(|peer| (&peer.mailbox.inlet, peer.mailbox.clone()));
        BTreeMap::from_iter(by_inlet).into_values().collect()
    }
}

impl Peer {
    fn new(
        agency: &str,
        name: &str,
        config: &PeerConfig,
        signer: Arc<Signer>,
        around: &Surroundings<'_>,
    ) -> anyhow::Result<Self> {
        check_name(name)?;
        ensure!(name != agency, "that is this agency's own name");
        let outlet = match around.neighbours_only.get(&config.broker) {
            Some(outlet) => outlet,
            None => around.outlets.named("broker", &config.broker)?,
        };
        check_address(&config.address, outlet).context("address")?;
        let keys = Verifier::read(&config.public_key_file).context("public_key_file")?;
        ensure!(!keys.trusts(&signer), "public_key_file: that is this agency's own key");

        let mut config = config.clone();
        config.borrow = config.borrow.iter().map(|service| fold_name(service)).collect();
        config.lend = config.lend.iter().map(|(name, terms)| (fold_name(name), *terms)).collect();
        ensure!(!config.borrow.contains(&String::new()), "borrow: a service needs a name");
        for (service, terms) in &config.lend {
            ensure!(!service.is_empty(), "lend: a service needs a name");
            ensure!(
                (1..=9).contains(&terms.up_to_priority),
                "lend.{service}.up_to_priority: must be from 1, the most urgent, to 9"
            );
        }
        ensure!(
            config.sooner_by.is_none() || !config.borrow.is_empty(),
            "sooner_by: `borrow` names no service"
        );
        ensure!(
            config.sooner_by.is_none_or(|margin| margin >= Span::from_secs(10)),
            "sooner_by: must be at least 10 s, since bids are no finer"
        );
        ensure!(
            !around.drills_only || config.borrow.is_empty() && config.lend.is_empty(),
            "only live incidents borrow and lend, and `alerts.drills_only` allows none"
        );
        super::sharing::topics::check(&config, around.has_events)?;

        let of = |reader: &str| {
            Arc::new(Destination::new(vec![config.address.clone(), reader.into()], Fanout::Batch))
        };
        let mailbox = Mailbox {
            inlet: format!("neighbours:{}:{}", config.broker, config.address),
            outlet: outlet.clone(),
            destination: of(agency),
            queue: format!("hailer-{}-{agency}", config.address.replace(['.', '/'], "-")),
        };
        let lent = config.lend.keys().map(|service| ("lend", service.clone()));
        let named = lent.chain(config.borrow.iter().map(|service| ("borrow", service.clone())));
        let unconfigured =
            named.filter(|it| around.services.names().all(|known| known != it.1)).collect();
        let destination = of(name);
        Ok(Self { name: name.into(), destination, mailbox, config, keys, signer, unconfigured })
    }

    /// A warning for each service that may be misspelt, given all this agency's `units`.
    pub fn unknown_services(&self, units: &[Stationed]) -> Vec<String> {
        let has_units = |service: &str| units.iter().any(|it| fold_name(&it.service) == service);
        let unknown = self.unconfigured.iter().filter(|it| !has_units(&it.1));
        Vec::from_iter(unknown.map(|(setting, service)| {
            format!(
                "{setting}: `{service}` is not a known service, and no unit here has it. Check the \
                 spelling, or if it is meant, add [services.{service}]"
            )
        }))
    }

    /// What works, but lets more cross than may be meant.
    pub fn warnings(&self) -> Vec<String> {
        let Outlet { name, config, .. } = &*self.mailbox.outlet;
        Vec::from_iter((!config.neighbours_only).then(|| {
            let clash = match config.prefix {
                Some(_) => "",
                None => {
                    ", and with no `prefix` the two agencies' units and residents share addresses"
                }
            };
            format!(
                "`{name}` also carries this agency's alerts and assignments, which name its \
                 residents{clash}. Keep neighbours from reading those, or set `neighbours_only`"
            )
        }))
    }
}

fn check_address(address: &str, outlet: &Outlet) -> anyhow::Result<()> {
    let separator = outlet.broker.capabilities().separator;
    let is_level =
        |level| is_name(level, |byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
    ensure!(
        address.len() <= 100 && address.split(separator).all(is_level),
        "give up to 100 letters, digits, - and _, with any levels parted by `{separator}`"
    );
    let is_within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(separator))
    };
    for sent_to in outlet.lane.addresses.all(|_| true) {
        let sent_to = sent_to.name(separator);
        ensure!(
            !is_within(address, &sent_to) && !is_within(&sent_to, address),
            "`{address}` overlaps `{sent_to}`, to which Hailer itself sends"
        );
    }
    Ok(())
}
