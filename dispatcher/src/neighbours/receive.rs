//! Taking in an envelope that an inlet has read.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::{PgExecutor, PgPool};

use super::contact::{self, delta};
use super::envelope::{Envelope, MAX_AGE, Numbered, Refusal};
use super::message::Message;
use super::sharing::{offering, pieces, topics};
use super::{Neighbours, Peer, SEND, advert, outbox};
use crate::incidents::aid;
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

const MAX_KEY_BYTES: usize = 1000;
/// The longest that a message's version is remembered.
const MAX_MEMORY: TimeDelta = TimeDelta::days(400);

/// Returns why the envelope, or a message in it, is to be set aside.
pub(crate) async fn take(neighbours: &Neighbours, body: &[u8]) -> Result<Option<String>> {
    let db = &neighbours.db;
    let refuse = async |Refusal { peer, cause }: Refusal<'_>| {
        if let Some(peer) = peer {
            db::with_timeout(contact::note_refused(db, &peer.name, &cause)).await?;
        }
        Ok(Some(cause))
    };
    let (peer, mut envelope) = match Envelope::open(neighbours, body) {
        Ok(opened) => opened,
        Err(refusal) => return refuse(refusal).await,
    };
    let (now, seen) = version_seen(db, peer, &envelope_key(&envelope)).await?;
    if let Some(cause) = envelope.staleness(now) {
        return refuse(Refusal { peer: Some(peer), cause }).await;
    }
    if seen.is_some() {
        // Brokers do this after any fault, so it is no mark against the peer.
        let from = &peer.name;
        return Ok(Some(format!(
            "repeated: it came from `{from}` before, and has changed nothing"
        )));
    }

    envelope.echo = envelope.echo.map(|echo| echo.min(now));
    // Units first, so that a message which is slow to act on keeps no call waiting.
    db::with_timeout(note_units(neighbours, peer, &envelope)).await?;
    let mut faults = Vec::new();
    for numbered in std::mem::take(&mut envelope.messages) {
        let problem = match take_message(neighbours, peer, &numbered).await {
            Err(problem) if problem.says_to_retry() => return Err(problem),
            outcome => outcome.err(),
        };
        // One that met a fault in Hailer is not acknowledged, so that it comes again.
        if !problem.as_ref().is_some_and(Problem::is_transient) {
            envelope.messages.push(numbered);
        }
        faults.extend(problem.map(|problem| format!("a message from `{}`: {problem}", peer.name)));
    }
    let was_out_of_touch = db::with_timeout(async {
        let mut tx = db::begin(db).await?;
        let before = contact::lock(&mut tx, &peer.name).await?;
        let is_back = before.heard_at.is_none_or(|at| now - at > delta(2 * neighbours.heartbeat()));
        contact::note_heard(&mut tx, &envelope, is_back).await?;
        outbox::acknowledge(&mut tx, &peer.name, &envelope.acknowledged).await?;
        note_seen(&mut *tx, peer, &envelope_key(&envelope), 0, envelope.sent_at).await?;
        tx.commit().await?;
        Result::<bool>::Ok(is_back || !before.has_answered_within(neighbours.timeout))
    })
    .await?;
    let has_messages = !envelope.messages.is_empty() || !envelope.acknowledged.is_empty();
    if was_out_of_touch || envelope.wants_reply || has_messages {
        neighbours.signals.announce(SEND);
    }
    faults.dedup();
    Ok((!faults.is_empty()).then(|| faults.join("; ")))
}

async fn note_units(neighbours: &Neighbours, peer: &Peer, envelope: &Envelope) -> Result<()> {
    let until = envelope.echo.and_then(|echo| echo.checked_add_signed(delta(neighbours.timeout)));
    let heard = aid::Heard { statement: &envelope.units, sent_at: envelope.sent_at, until };
    aid::hear(&neighbours.incidents, &peer.name, heard).await
}

/// One that has been acted on, or that a later one has overtaken, is only acknowledged again.
async fn take_message(neighbours: &Neighbours, peer: &Peer, numbered: &Numbered) -> Result<()> {
    let Numbered { key, version, expires_at, message } = numbered;
    if key.len() > MAX_KEY_BYTES {
        return Err(Problem::invalid("key", format!("is longer than {MAX_KEY_BYTES} bytes")));
    }
    let key = format!("message:{key}");
    let (now, seen) = version_seen(&neighbours.db, peer, &key).await?;
    if seen >= Some(*version) {
        return Ok(());
    }
    let message = hailer_formats::json::read(message.get().as_bytes())?;
    act(neighbours, peer, message).await?;
    let until = (*expires_at).clamp(now, now + MAX_MEMORY);
    db::with_timeout(note_seen(&neighbours.db, peer, &key, *version, until)).await
}

/// A crash may repeat this for the same message.
async fn act(neighbours: &Neighbours, peer: &Peer, message: Message) -> Result<()> {
    match message {
        Message::Advert(advert) => advert::store(neighbours, peer, &advert).await,
        Message::Alert(piece) => pieces::receive(neighbours, peer, piece).await,
        Message::AlertRefused(refusal) => offering::note_refusal(neighbours, peer, refusal).await,
        Message::Events { events } => topics::receive(neighbours, peer, events).await,
    }
}

fn envelope_key(envelope: &Envelope) -> String {
    String::from_iter("envelope:".chars().chain(envelope.id.chars().take(64)))
}

/// With the database's time.
async fn version_seen(db: &PgPool, peer: &Peer, key: &str) -> Result<(DateTime<Utc>, Option<i64>)> {
    let query = sqlx::query_as(
        "SELECT now(), (SELECT version FROM peer_seen WHERE peer = $1 AND key = $2)",
    );
    db::with_timeout(query.bind(&peer.name).bind(key).fetch_one(db)).await
}

/// It is remembered until an envelope that was sent at `until` would be stale.
async fn note_seen(
    db: impl PgExecutor<'_>,
    peer: &Peer,
    key: &str,
    version: i64,
    until: DateTime<Utc>,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO peer_seen AS old (peer, key, version, expires_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT (peer, key) DO UPDATE SET version = greatest(old.version, excluded.version),
             expires_at = greatest(old.expires_at, excluded.expires_at)",
    )
    .bind(&peer.name)
    .bind(key)
    .bind(version)
    .bind(until + MAX_AGE * 2)
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn prune(db: &PgPool) -> Result<()> {
    sqlx::query("DELETE FROM peer_seen WHERE expires_at < now()").execute(db).await?;
    Ok(())
}
