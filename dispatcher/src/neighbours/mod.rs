//! Neighbours: agencies with databases of their own, which share one broker.
//!
//! Each agency has an address of its own under the shared one, and all that goes to it is in signed
//! [envelopes](envelope). An envelope holds the whole present state of the units that the two lend
//! each other, so a lost one is made good by the next. It also holds any [messages](message) that
//! wait in the [`outbox`], where they stay until the peer itself has acknowledged them.

pub(crate) mod advert;
pub(crate) mod config;
mod contact;
mod envelope;
mod message;
mod outbox;
pub(crate) mod receive;
pub(crate) mod routes;
mod send;
mod sharing;
mod units;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use sqlx::PgPool;

pub(crate) use config::{Mailbox, Peer, Setup};

use crate::alerts::Alerts;
use crate::events::MaybeEvents;
use crate::incidents::{Incidents, aid};
use crate::platform::Platform;
use crate::platform::problem::Result;
use crate::platform::signals::{Signal, Signals};
use crate::registry::{self, Mirror};

/// There is something to send to a peer.
pub(crate) const SEND: Signal = Signal("peers");
/// What this agency advertises may have changed.
pub(crate) const ADVERTISE: Signal = Signal("advertise");
/// A peer's advert has changed.
pub(crate) const ADVERT_HEARD: Signal = Signal("advert-heard");

#[derive(Clone)]
pub(crate) struct Neighbours {
    /// This agency's name. It is empty if there is no `[agency]`.
    pub agency: Arc<str>,
    /// In order of name.
    pub peers: Arc<[Peer]>,
    /// A peer that has not answered for this long is out of touch.
    timeout: Duration,
    db: PgPool,
    signals: Signals,
    mirror: Arc<Mirror>,
    incidents: Incidents,
    alerts: Alerts,
    events: MaybeEvents,
    outline: sharing::outline::OutlineCache,
}

impl Neighbours {
    pub fn new(
        platform: &Platform,
        Setup { agency, peers, timeout }: Setup,
        (mirror, incidents): (&Arc<Mirror>, &Incidents),
        (alerts, events): (&Alerts, &MaybeEvents),
    ) -> Self {
        Self {
            agency: agency.into(),
            peers: peers.into(),
            timeout,
            db: platform.db.clone(),
            signals: platform.signals.clone(),
            mirror: mirror.clone(),
            incidents: incidents.clone(),
            alerts: alerts.clone(),
            events: events.clone(),
            outline: Default::default(),
        }
    }

    pub fn peer(&self, name: &str) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.name == name)
    }

    /// How often each peer gets an envelope when nothing is happening.
    fn heartbeat(&self) -> Duration {
        self.timeout / 5
    }

    /// Warns of the units that are on loan with a peer which only `old` has, and of unknown services.
    pub async fn check_replacing(&self, old: &Self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for Peer { name, .. } in old.peers.iter().filter(|peer| self.peer(&peer.name).is_none()) {
            let (borrowed, lent) = aid::on_loan(&self.incidents, name).await?;
            let units =
                borrowed.iter().map(|it| format!("{} ({name}) on {}", it.unit, it.incident));
            let units =
                units.chain(lent.iter().map(|it| format!("{} on {}", it.unit, it.incident)));
            let units = Vec::from_iter(units).join(", ");
            let (borrowed, lent) = (borrowed.len(), lent.len());
            warnings.extend((borrowed + lent > 0).then(|| {
                format!(
                    "peers.{name}: it is removed with units on loan ({borrowed} borrowed, {lent} \
                     lent): {units}. They stay on their calls, and no more news of them will cross"
                )
            }));
        }
        if self.peers.iter().any(|peer| !peer.unconfigured.is_empty()) {
            let units = registry::units::stationed(&mut *self.db.acquire().await?).await?;
            for peer in self.peers.iter() {
                let unknown = peer.unknown_services(&units).into_iter();
                warnings.extend(unknown.map(|warning| format!("peers.{}: {warning}", peer.name)));
            }
        }
        Ok(warnings)
    }

    pub fn start(&self, platform: &Platform) {
        if self.peers.is_empty() {
            return;
        }
        send::start(self, &platform.tasks);
        advert::start(self, &platform.tasks);
        units::start(self, &platform.tasks);
        watch::start(self, &platform.tasks);
        sharing::start(self, platform);
    }
}

/// Removes the messages that have expired, and the memory of those that can no longer come again.
pub(crate) async fn prune(neighbours: &Neighbours) -> Result<()> {
    outbox::prune(&neighbours.db).await?;
    receive::prune(&neighbours.db).await
}
