//! The alerts and events that cross between neighbours.
//!
//! | step | alerts | events |
//! |---|---|---|
//! | the advert asks for them | by its [`outline`] | by its filters, in [`topics`] |
//! | they leave | [`offering`] | [`topics`] |
//! | they arrive | [`pieces`] stores the newest offer, and [`taking`] brings the [`own_copy`] into line | [`topics`] |
//!
//! The copy may be behind the peer's alert, or an operator may have ended some of it. So [`ending`],
//! [`cuts`] and [`carrying`] go by [`ground`], and not by the names of blocks.

mod carrying;
mod cuts;
mod ending;
mod ground;
pub(super) mod offering;
pub(super) mod outline;
mod own_copy;
pub(super) mod pieces;
mod taking;
pub(super) mod topics;

use serde::Serialize;
use utoipa::ToSchema;

use super::Neighbours;
use crate::alerts::copies;
use crate::events::border;
use crate::platform::Platform;
use crate::platform::problem::Result;

pub(super) fn start(neighbours: &Neighbours, platform: &Platform) {
    taking::start(neighbours, platform);
    for peer in neighbours.peers.iter() {
        offering::start(neighbours, platform, &peer.name);
        topics::start(neighbours, platform, peer);
    }
}

/// What is shared with one peer.
#[derive(Serialize, ToSchema, sqlx::FromRow)]
#[schema(as = PeerSharing)]
pub(super) struct Summary {
    /// The ids of this agency's alerts that the peer has been offered, until they expire.
    alerts_offered: Vec<String>,
    /// The ids here of the peer's alerts, until they expire.
    alerts_taken: Vec<String>,
    #[sqlx(skip)]
    events_sent: i64,
}

pub(super) async fn summary(neighbours: &Neighbours, peer: &str) -> Result<Summary> {
    let summary = sqlx::query_as(
        "SELECT ARRAY(SELECT alert FROM offered_alerts WHERE peer = $1 AND until > now()
                      ORDER BY until DESC LIMIT 100) AS alerts_offered,
                ARRAY(SELECT own_id FROM taken_alerts
                      WHERE peer = $1 AND until > now() AND own_id IS NOT NULL
                      ORDER BY key DESC LIMIT 100) AS alerts_taken",
    );
    let summary: Summary = summary.bind(peer).fetch_one(&neighbours.db).await?;
    Ok(Summary { events_sent: border::sent_to(&neighbours.db, peer).await?, ..summary })
}

/// A sentence for each alert that has not crossed, until it expires or a later version does cross.
pub(super) async fn trouble(
    neighbours: &Neighbours,
    peer: &str,
    is_up: bool,
) -> Result<Vec<String>> {
    let sentences = sqlx::query_scalar(
        "SELECT format('%s does not have version %s of `%s`: %s', $1::text, number, alert, cause)
         FROM offered_alerts WHERE peer = $1 AND until > now() AND cause IS NOT NULL
         UNION ALL
         SELECT format('version %s of its alert `%s` is not taken: %s', number, alert, cause)
         FROM taken_alerts WHERE peer = $1 AND until > now() AND cause IS NOT NULL
         UNION ALL
         SELECT format('%s is out of touch, and may not have version %s of `%s`', $1::text, number, alert)
         FROM offered_alerts o WHERE peer = $1 AND until > now() AND NOT $2 AND EXISTS (
             SELECT FROM peer_outbox WHERE peer = $1 AND key = 'alert:0:' || o.alert)
         LIMIT 100",
    );
    let mut sentences = sentences.bind(peer).bind(is_up).fetch_all(&neighbours.db).await?;
    sentences.extend(copies::lapsing(&neighbours.alerts, &format!("peer:{peer}")).await?);
    Ok(sentences)
}
