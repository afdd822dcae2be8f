//! Messages that wait for a peer's acknowledgement.
//!
//! They are not notices, because a broker's confirmation is not enough here: a peer that has never
//! listened, or a broker that keeps messages in memory, would lose them unnoticed.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::value::RawValue;
use sqlx::{PgConnection, PgPool};

use super::envelope::Numbered;
use super::message::Message;
use crate::platform::problem::{Problem, Result};

/// Of one message as JSON. With the rest of its envelope it is within every broker's usual limit.
pub(crate) const MAX_BYTES: usize = 512 << 10;
/// Messages share an envelope up to this size, so one that a broker refuses goes alone.
const SHARED_BYTES: i64 = 64 << 10;
/// How many may wait for the peer at once, so that a request for a unit is never far behind them.
const WINDOW: i64 = 32;

/// Stores a message, in place of any with the same `key`. Announce [`SEND`](super::SEND) once it is
/// committed.
pub(crate) async fn enqueue(
    db: &mut PgConnection,
    peer: &str,
    key: &str,
    message: &Message,
    expires: DateTime<Utc>,
) -> Result<()> {
    let body = serde_json::to_string(message)?;
    if body.len() > MAX_BYTES {
        let (size, most) = (body.len() >> 10, MAX_BYTES >> 10);
        let cause = format!("the message for `{peer}` has {size} KiB, and may have {most}");
        return Err(Problem::too_large(cause));
    }
    // The version is a time, so that it goes on rising in a database that has been restored.
    sqlx::query(
        "INSERT INTO peer_outbox AS old (peer, key, version, rank, message, expires_at)
         VALUES ($1, $2, extract(epoch FROM clock_timestamp()) * 1000000, $3, $4, $5)
         ON CONFLICT (peer, key) DO UPDATE SET version = greatest(old.version + 1, excluded.version),
             rank = excluded.rank, message = excluded.message, expires_at = excluded.expires_at,
             due_at = '-infinity'",
    )
    .bind(peer)
    .bind(key)
    .bind(message.rank())
    .bind(body)
    .bind(expires)
    .execute(db)
    .await?;
    Ok(())
}

/// Those for the next envelope. They are due again after `patience`.
pub(super) async fn take_due(
    db: &mut PgConnection,
    peer: &str,
    patience: Duration,
) -> Result<Vec<Numbered>> {
    let mut rows: Vec<(i16, i64, String, DateTime<Utc>, String)> = sqlx::query_as(
        "WITH foremost AS (
             SELECT key, rank, version, due_at, octet_length(message) AS bytes FROM peer_outbox
             WHERE peer = $1 AND expires_at > now() ORDER BY rank, version LIMIT $2
         ), due AS (
             SELECT key, bytes, sum(bytes) OVER (ORDER BY rank, version, key) AS so_far
             FROM foremost WHERE due_at <= now()
         ), taken AS (
             SELECT key FROM peer_outbox
             WHERE peer = $1 AND key IN (SELECT key FROM due WHERE so_far <= $3 OR so_far = bytes)
             FOR UPDATE SKIP LOCKED
         )
         UPDATE peer_outbox SET due_at = now() + $4 WHERE peer = $1 AND key IN (SELECT key FROM taken)
         RETURNING rank, version, key, expires_at, message",
    )
    .bind(peer)
    .bind(WINDOW)
    .bind(SHARED_BYTES)
    .bind(patience)
    .fetch_all(db)
    .await?;
    rows.sort_by_key(|row| (row.0, row.1));
    let numbered = |(_, version, key, expires_at, message)| {
        Ok(Numbered { key, version, expires_at, message: RawValue::from_string(message)? })
    };
    rows.into_iter().map(numbered).collect()
}

/// Removes what the peer has. One that is being replaced just now is left.
pub(super) async fn acknowledge(
    db: &mut PgConnection,
    peer: &str,
    acknowledged: &[(String, i64)],
) -> Result<()> {
    if acknowledged.is_empty() {
        return Ok(());
    }
    let (keys, versions): (Vec<&str>, Vec<i64>) =
        acknowledged.iter().map(|(key, version)| (key.as_str(), *version)).unzip();
    sqlx::query(
        "DELETE FROM peer_outbox WHERE peer = $1 AND key IN (
             SELECT o.key FROM peer_outbox o
             JOIN unnest($2::text[], $3::bigint[]) AS had (key, version)
                 ON o.key = had.key COLLATE \"C\" AND o.version = had.version
             WHERE peer = $1 FOR UPDATE OF o SKIP LOCKED)",
    )
    .bind(peer)
    .bind(keys)
    .bind(versions)
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn count(db: &PgPool, peer: &str) -> Result<i64> {
    let query = "SELECT count(*) FROM peer_outbox WHERE peer = $1 AND expires_at > now()";
    Ok(sqlx::query_scalar(query).bind(peer).fetch_one(db).await?)
}

/// How many wait whose keys begin with `prefix`.
pub(super) async fn waiting_under(db: &PgPool, peer: &str, prefix: &str) -> Result<i64> {
    let query = sqlx::query_scalar(
        "SELECT count(*) FROM peer_outbox
         WHERE peer = $1 AND starts_with(key, $2) AND expires_at > now()",
    );
    Ok(query.bind(peer).bind(prefix).fetch_one(db).await?)
}

pub(super) async fn prune(db: &PgPool) -> Result<()> {
    let expired: Vec<(String, i64)> = sqlx::query_as(
        "WITH gone AS (DELETE FROM peer_outbox WHERE expires_at < now() RETURNING peer, key)
         SELECT peer, count(*) FROM gone WHERE key <> $1 GROUP BY peer",
    )
    .bind(super::advert::KEY)
    .fetch_all(db)
    .await?;
    for (peer, count) in expired {
        tracing::warn!(peer, count, "messages expired before the peer had acknowledged them");
    }
    Ok(())
}
