//! Offering a peer the alerts that touch its outline, and from then on every correction of them.
//!
//! Nothing here is on an alert's way to this agency's own people. A task compares the versions that
//! have been sent with those that the peer has been offered, so it needs no memory of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use hailer_core::{Area, Outline};
use serde::{Deserialize, Serialize};

use super::pieces::{self, Subject};
use crate::alerts::offer::{self, Extent, Offer, Standing};
use crate::delivery::WORK;
use crate::events::border;
use crate::neighbours::message::Message;
use crate::neighbours::{ADVERT_HEARD, Neighbours, Peer, SEND, advert, outbox};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};
use crate::platform::{Platform, db};

/// The most characters of a peer's cause that are kept.
const MAX_CAUSE_CHARS: usize = 500;

/// A peer could not take a version, and says why. An empty cause says that it now has.
#[derive(Deserialize, Serialize)]
pub(crate) struct Refusal {
    pub of: Subject,
    pub cause: String,
}

pub(in crate::neighbours) async fn note_refusal(
    neighbours: &Neighbours,
    peer: &Peer,
    Refusal { of, cause }: Refusal,
) -> Result<()> {
    let cause = String::from_iter(cause.chars().take(MAX_CAUSE_CHARS));
    let cause = Some(cause).filter(|cause| !cause.is_empty());
    if let Some(cause) = &cause {
        tracing::error!(peer = peer.name, alert = ?of.alert.as_str(), ?cause, "a peer refused an alert");
    }
    let noting = sqlx::query(
        "UPDATE offered_alerts SET cause = $4 WHERE peer = $1 AND alert = $2 AND number = $3",
    );
    let noting = noting.bind(&peer.name).bind(of.alert.as_str()).bind(of.number).bind(cause);
    db::with_timeout(noting.execute(&neighbours.db)).await.map(drop)
}

pub(super) fn start(neighbours: &Neighbours, platform: &Platform, peer: &str) {
    let options = TaskOptions::named(format!("neighbours:alerts:{peer}"))
        .wake_on(WORK)
        .wake_on(ADVERT_HEARD)
        .min_pause(Duration::from_millis(200));
    let (neighbours, peer) = (neighbours.clone(), peer.to_owned());
    platform.tasks.supervise(options, move || Offerer {
        neighbours: neighbours.clone(),
        peer: peer.clone(),
        outline: Outline::default(),
        area: None,
        passed_over: HashMap::new(),
    });
}

struct Offerer {
    neighbours: Neighbours,
    peer: String,
    /// The peer's outline, if it is offered new alerts, and the ground that it covers.
    outline: Outline,
    area: Option<Arc<Area>>,
    /// By alert, the version that was not for this outline.
    passed_over: HashMap<String, i32>,
}

impl Task for Offerer {
    async fn round(&mut self) -> Result<Duration> {
        // Corrections go on whatever is wrong with the outline, or with another alert.
        let mut outcome = self.read_outline().await;
        let Neighbours { db, alerts, .. } = &self.neighbours;
        let unexpired = sqlx::query_scalar(
            "SELECT alert FROM offered_alerts WHERE peer = $1 AND until > now()",
        );
        let unexpired: Vec<String> =
            db::with_timeout(unexpired.bind(&self.peer).fetch_all(db)).await?;
        let unexpired = Vec::from_iter(unexpired.iter().map(String::as_str));
        let standing = offer::standing(alerts, &unexpired).await?;
        let ids = Vec::from_iter(standing.iter().map(|alert| alert.id.as_str()));
        let offered = sqlx::query_as(
            "SELECT alert, number FROM offered_alerts WHERE peer = $1 AND alert = ANY($2)",
        );
        let offered = db::with_timeout(offered.bind(&self.peer).bind(&ids).fetch_all(db)).await?;
        let offered: HashMap<String, i32> = offered.into_iter().collect();
        self.passed_over.retain(|id, _| ids.contains(&id.as_str()));
        for alert in &standing {
            let judged = offered.get(&alert.id).or(self.passed_over.get(&alert.id));
            if judged.is_none_or(|number| *number < alert.number) {
                outcome = outcome.and(self.offer(alert, offered.contains_key(&alert.id)).await);
            }
        }
        outcome.map(|()| Duration::from_millis(500))
    }
}

impl Offerer {
    async fn read_outline(&mut self) -> Result<()> {
        let offers = self
            .neighbours
            .peer(&self.peer)
            .is_some_and(|it| it.config.offer_alerts != Some(false));
        let advert = advert::heard(&self.neighbours.db, &self.peer).await?.filter(|_| offers);
        let outline = advert.and_then(|advert| advert.outline).unwrap_or_default();
        if outline != self.outline {
            let area = outline.area().map_err(|cause| Problem::invalid("outline", cause))?;
            (self.outline, self.area) = (outline, area.map(Arc::new));
            self.passed_over.clear();
        }
        Ok(())
    }

    async fn offer(&mut self, alert: &Standing, is_correction: bool) -> Result<()> {
        let text = match self.word(alert, is_correction).await {
            Ok(None) => {
                self.passed_over.insert(alert.id.clone(), alert.number);
                return Ok(());
            }
            Err(problem) if problem.is_transient() => return Err(problem),
            Err(problem) => Err(problem),
            Ok(Some(text)) => Ok(text),
        };
        let subject = Subject {
            alert: alert.id.parse().map_err(Problem::internal)?,
            raised_at: alert.raised_at,
            number: alert.number,
        };
        let cause = text.as_ref().err().map(|problem| &problem.detail);
        if let Some(cause) = cause {
            tracing::error!(peer = self.peer, alert = ?alert.id, "an alert cannot be offered: {cause}");
        }
        db::with_timeout(async {
            let mut transaction = db::begin(&self.neighbours.db).await?;
            let claiming = sqlx::query_scalar(
                "INSERT INTO offered_alerts AS o VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (peer, alert) DO UPDATE
                     SET number = $3, until = greatest(o.until, $4), cause = $5 WHERE o.number < $3
                 RETURNING until",
            );
            let claiming = claiming.bind(&self.peer).bind(&alert.id).bind(alert.number);
            let claiming = claiming.bind(alert.expires_at).bind(cause);
            let until: Option<DateTime<Utc>> = claiming.fetch_optional(&mut *transaction).await?;
            if let Some((until, text)) = until.zip(text.as_ref().ok()) {
                for piece in pieces::cut(&subject, until, text) {
                    let key = format!("alert:{}:{}", piece.index, alert.id);
                    let message = Message::Alert(piece);
                    outbox::enqueue(&mut transaction, &self.peer, &key, &message, until).await?;
                }
            }
            Result::<_>::Ok(transaction.commit().await?)
        })
        .await?;
        self.neighbours.signals.announce(SEND);
        Ok(())
    }

    /// The offer as JSON, if the peer is to have it.
    async fn word(&self, alert: &Standing, is_correction: bool) -> Result<Option<String>> {
        let Neighbours { db, alerts, .. } = &self.neighbours;
        if !is_correction
            && (self.area.is_none()
                || alert.expires_at <= Utc::now()
                || border::alert_is_kept_back(db, &alert.id, &alert.raised_by).await?)
        {
            return Ok(None);
        }
        let (mut offer, extent) = Offer::of(alerts, &alert.id, alert.number).await?;
        if let Offer::Ended(ending) = &mut offer {
            let known = sqlx::query_as(
                "SELECT alert, number FROM offered_alerts WHERE peer = $1 AND alert = $2",
            );
            let known = known.bind(&self.peer).bind(&ending.replaced_by).fetch_optional(db);
            let known: Option<(String, i32)> = db::with_timeout(known).await?;
            ending.successor_version = known.as_ref().map_or(0, |(_, number)| *number);
            ending.replaced_by = known.map(|(id, _)| id);
        }
        let outline = self.area.clone();
        let judging = move || {
            let touches = outline.zip(extent).is_some_and(|(outline, Extent { areas, reach })| {
                areas.iter().any(|area| Outline::touches(&outline, area, reach))
            });
            let write = move || match pieces::write(&offer) {
                Err(_) => pieces::write(&offer.without_grounds()),
                written => written,
            };
            (touches || is_correction).then(write).transpose()
        };
        tokio::task::spawn_blocking(judging).await?
    }
}
