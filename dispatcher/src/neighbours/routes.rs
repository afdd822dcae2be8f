//! How the peers are doing, over HTTP and in the metrics.

use std::collections::BTreeMap;

use axum::extract::State;
use chrono::{DateTime, Utc};
use hailer_core::IncidentId;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::advert::{self, Advert};
use super::config::AlertMode;
use super::contact::{self, Contact, delta};
use super::{Neighbours, Peer, outbox, sharing, units};
use crate::incidents::aid::{self, Terms, UnitOnLoan};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Json, Query};
use crate::platform::metrics::{Labels, Metrics};
use crate::platform::problem::Result;

pub(crate) fn routes() -> OpenApiRouter<Neighbours> {
    OpenApiRouter::new().routes(routes!(list_peers))
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PeerHealth {
    name: String,
    /// Messages pass in both directions.
    pub(super) up: bool,
    /// Why they do not.
    #[schema(required)]
    pub(super) cause: Option<String>,
    /// A sentence for each alert, of either agency, that has not crossed as it should.
    trouble: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum PeerState {
    Up,
    Down,
    NeverHeard,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Peer)]
struct PeerView {
    #[serde(flatten)]
    health: PeerHealth,
    state: PeerState,
    broker: String,
    address: String,
    #[schema(required)]
    heard_at: Option<DateTime<Utc>>,
    /// The services that this agency would borrow from it.
    borrow: Vec<String>,
    /// Those that this agency lends it.
    lend: BTreeMap<String, Terms>,
    /// What this agency does with its alerts.
    #[schema(required)]
    alerts: Option<AlertMode>,
    /// What it last advertised.
    #[schema(required)]
    advert: Option<Advert>,
    /// How many messages it has not acknowledged.
    waiting: i64,
    borrowed: Vec<UnitOnLoan>,
    lent: Vec<UnitOnLoan>,
    shared: sharing::Summary,
    /// With `incident`: for each service that it needs, whether this peer is asked, and what it says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    why: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PeerQuery {
    /// Also say how this incident stands with each peer.
    #[param(value_type = Option<String>)]
    incident: Option<IncidentId>,
}

#[derive(Serialize, ToSchema)]
struct Peers {
    /// This agency's name.
    #[schema(required)]
    agency: Option<String>,
    peers: Vec<PeerView>,
}

pub(super) fn health(
    neighbours: &Neighbours,
    peer: &Peer,
    contact: Option<&Contact>,
) -> PeerHealth {
    let up = contact.is_some_and(|it| it.has_answered_within(neighbours.timeout));
    let cause = || {
        let (agency, inlet) = (&neighbours.agency, &peer.mailbox.inlet);
        let fault = contact.and_then(|it| {
            let refused =
                it.refused.as_ref().map(|why| format!("its messages are set aside: {why}"));
            it.unsent.clone().or(refused)
        });
        fault.unwrap_or_else(|| match contact.and_then(|it| Some(it.now - it.heard_at?)) {
            Some(silence) if silence < delta(neighbours.timeout) => format!(
                "it is heard, but does not hear this agency: check its `peers.{agency}`, and what it sets aside"
            ),
            Some(_) => format!("it has fallen silent, or the inlet `{inlet}` is down"),
            None => format!(
                "nothing has come from it: check that it runs, and has `peers.{agency}` with the same broker and address"
            ),
        })
    };
    PeerHealth { name: peer.name.clone(), up, cause: (!up).then(cause), trouble: Vec::new() }
}

pub(crate) async fn of_peers(neighbours: &Neighbours) -> Result<Vec<PeerHealth>> {
    let mut all = Vec::new();
    for peer in neighbours.peers.iter() {
        let contact = contact::read(&neighbours.db, &peer.name).await?;
        let health = health(neighbours, peer, contact.as_ref());
        let trouble = sharing::trouble(neighbours, &peer.name, health.up).await?;
        all.push(PeerHealth { trouble, ..health });
    }
    Ok(all)
}

/// Show the neighbouring agencies, whether each is in touch, and the units on loan
#[utoipa::path(get, path = "/v1/peers", tag = "peers", params(PeerQuery),
    responses((status = 200, body = Peers)))]
async fn list_peers(
    State(neighbours): State<Neighbours>,
    caller: Caller,
    Query(PeerQuery { incident }): Query<PeerQuery>,
) -> Result<Json<Peers>> {
    caller.needs(Right::Watch)?;
    let (db, mut peers) = (&neighbours.db, Vec::new());
    for peer in neighbours.peers.iter() {
        let contact = contact::read(db, &peer.name).await?;
        let health = health(&neighbours, peer, contact.as_ref());
        let trouble = sharing::trouble(&neighbours, &peer.name, health.up).await?;
        let health = PeerHealth { trouble, ..health };
        let heard_at = contact.and_then(|it| it.heard_at);
        let (mut borrowed, mut lent) = aid::on_loan(&neighbours.incidents, &peer.name).await?;
        if !caller.scopes.is_empty() {
            borrowed.iter_mut().chain(&mut lent).for_each(|unit| unit.at = None);
        }
        let mut why = Vec::new();
        if let Some(id) = &incident {
            let agreement = units::agreement(&neighbours, peer).await?;
            why = aid::why(&neighbours.incidents, id, (&agreement, &peer.config.borrow)).await?;
        }
        peers.push(PeerView {
            why,
            state: match heard_at {
                _ if health.up => PeerState::Up,
                Some(_) => PeerState::Down,
                None => PeerState::NeverHeard,
            },
            health,
            broker: peer.config.broker.clone(),
            address: peer.config.address.clone(),
            heard_at,
            borrow: peer.config.borrow.clone(),
            lend: peer.config.lend.clone(),
            alerts: peer.config.alerts,
            advert: advert::heard(db, &peer.name).await?,
            waiting: outbox::count(db, &peer.name).await?,
            borrowed,
            lent,
            shared: sharing::summary(&neighbours, &peer.name).await?,
        });
    }
    let agency = Some(neighbours.agency.to_string()).filter(|name| !name.is_empty());
    Ok(Json(Peers { agency, peers }))
}

/// Sets the peers' gauges.
pub(crate) async fn measure(neighbours: &Neighbours, metrics: &Metrics) -> Result<()> {
    let all = of_peers(neighbours).await?;
    let down: Gauge = metrics.add("peers_down", "Peers that are out of touch");
    down.set(all.iter().filter(|peer| !peer.up).count() as i64);
    let troubled: Gauge =
        metrics.add("peers_in_trouble", "Peers with an alert that could not cross");
    troubled.set(all.iter().filter(|peer| !peer.trouble.is_empty()).count() as i64);
    for PeerHealth { name, up, trouble, .. } in all {
        let (borrowed, lent) = aid::on_loan(&neighbours.incidents, &name).await?;
        let waiting = outbox::count(&neighbours.db, &name).await?;
        for (metric, help, value) in [
            ("peer_up", "Whether messages pass to and from a peer", up.into()),
            ("peer_waiting", "Messages that a peer has not acknowledged", waiting),
            ("peer_alerts_refused", "Alerts that could not cross", trouble.len() as i64),
            ("peer_units_borrowed", "A peer's units on this agency's calls", borrowed.len() as i64),
            ("peer_units_lent", "This agency's units on a peer's calls", lent.len() as i64),
        ] {
            let gauges: Family<Labels, Gauge> = metrics.add(metric, help);
            gauges.get_or_create(&vec![("peer", name.clone())]).set(value);
        }
    }
    Ok(())
}
