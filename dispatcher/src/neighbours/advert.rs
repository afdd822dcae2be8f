//! What an agency offers a peer, and wants from it.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use hailer_core::{Outline, Topic};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::config::AlertMode;
use super::message::Message;
use super::sharing::topics::{self, WantedEvents};
use super::{ADVERT_HEARD, ADVERTISE, Neighbours, Peer, SEND, contact, outbox};
use crate::incidents::aid::Terms;
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};

pub(super) const KEY: &str = "advert";
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// It is sent again this often, for a peer whose database has been restored.
const REPEAT_EVERY: Duration = Duration::from_secs(60);

/// What an agency offers a peer, and wants from it.
#[derive(Clone, Default, Deserialize, Serialize, ToSchema)]
#[serde(default)]
#[schema(as = PeerAdvert)]
pub(crate) struct Advert {
    /// The services that it lends, and on what terms.
    pub lends: BTreeMap<String, Terms>,
    pub borrows: Vec<String>,
    /// What it does with the peer's alerts. Null if it wants none.
    pub alerts: Option<AlertMode>,
    /// Coarsely where it has people, if it wants alerts.
    pub outline: Option<Outline>,
    /// The branches of events that it offers.
    pub has_topics: Vec<Topic>,
    /// The events that it asks for. None of these covers another.
    pub wants: Vec<WantedEvents>,
}

/// This agency's, for one peer.
async fn own(neighbours: &Neighbours, peer: &Peer) -> Result<Advert> {
    let outline = match peer.config.alerts {
        Some(_) => Some(neighbours.outline.get(&neighbours.mirror).await?),
        None => None,
    };
    Ok(Advert {
        lends: peer.config.lend.clone(),
        borrows: peer.config.borrow.clone(),
        alerts: peer.config.alerts,
        outline,
        has_topics: peer.config.offer_events.clone(),
        wants: topics::wanted(neighbours, peer).await?,
    })
}

/// The last from this peer.
pub(crate) async fn heard(db: impl PgExecutor<'_>, peer: &str) -> Result<Option<Advert>> {
    let query =
        sqlx::query_scalar("SELECT advert FROM peers WHERE name = $1 AND advert IS NOT NULL");
    let advert: Option<Json<Advert>> = query.bind(peer).fetch_optional(db).await?;
    Ok(advert.map(|advert| advert.0))
}

/// Only what it lends, which is read far more often than its outline.
pub(super) async fn lends(db: impl PgExecutor<'_>, peer: &str) -> Result<BTreeMap<String, Terms>> {
    let query = "SELECT advert -> 'lends' FROM peers WHERE name = $1 AND advert IS NOT NULL";
    let lends: Option<Json<_>> = sqlx::query_scalar(query).bind(peer).fetch_optional(db).await?;
    Ok(lends.unwrap_or_default().0)
}

pub(super) async fn store(neighbours: &Neighbours, peer: &Peer, advert: &Advert) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO peers (name, advert) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE
         SET advert = excluded.advert WHERE peers.advert IS DISTINCT FROM excluded.advert",
    );
    let storing = query.bind(&peer.name).bind(Json(advert)).execute(&neighbours.db);
    if db::with_timeout(storing).await?.rows_affected() > 0 {
        neighbours.signals.announce(ADVERT_HEARD);
    }
    Ok(())
}

pub(super) fn start(neighbours: &Neighbours, tasks: &Tasks) {
    let options = TaskOptions::named("adverts")
        .wake_on(ADVERTISE)
        .wake_on(ADVERT_HEARD)
        .min_pause(Duration::from_millis(100));
    let neighbours = neighbours.clone();
    tasks.supervise(options, move || Advertiser(neighbours.clone()));
}

struct Advertiser(Neighbours);

impl Task for Advertiser {
    async fn round(&mut self) -> Result<Duration> {
        let mut outcome = Ok(LOOK_EVERY);
        for peer in self.0.peers.iter() {
            if let Err(problem) = advertise(&self.0, peer).await {
                outcome = Err(problem);
            }
        }
        outcome
    }
}

async fn advertise(neighbours: &Neighbours, peer: &Peer) -> Result<()> {
    let message = Message::Advert(own(neighbours, peer).await?);
    let digest = Sha256::digest(serde_json::to_vec(&message)?);
    db::with_timeout(async {
        let mut tx = db::begin(&neighbours.db).await?;
        contact::lock(&mut tx, &peer.name).await?;
        let noting = sqlx::query(
            "UPDATE peers SET advertised = $2, advertised_at = now() WHERE name = $1
                 AND (advertised IS DISTINCT FROM $2 OR advertised_at NOT BETWEEN now() - $3 AND now() + $3)",
        );
        let noting = noting.bind(&peer.name).bind(&digest[..]).bind(REPEAT_EVERY);
        if noting.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(tx.rollback().await?);
        }
        outbox::enqueue(&mut tx, &peer.name, KEY, &message, Utc::now() + TimeDelta::hours(1)).await?;
        tx.commit().await?;
        neighbours.signals.announce(SEND);
        Result::<()>::Ok(())
    })
    .await
}
