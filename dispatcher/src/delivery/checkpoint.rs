//! What a lane writes to the database.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::types::Json;

use super::message_ids::NewBatches;
use super::{FinalOutcome, Lanes};
use crate::platform::db;
use crate::platform::lease;
use crate::platform::problem::Result;

/// A run's marks as they now stand, and its answers since the last checkpoint.
#[derive(Serialize)]
pub(super) struct RunMarks {
    pub run: i64,
    pub released: u32,
    pub settled: u32,
    pub owed: Vec<u32>,
    /// Recipients, by [`FinalOutcome`].
    pub counts: [usize; FinalOutcome::ALL.len()],
    pub stretches: Vec<u32>,
    pub first_at: Option<DateTime<Utc>>,
    pub last_at: Option<DateTime<Utc>>,
    pub cause: Option<String>,
    pub shape_fault: Option<String>,
    #[serde(flatten)]
    pub batches: NewBatches,
}

/// The broker's answer about a notice. With no outcome, it goes again later.
#[derive(Serialize)]
pub(super) struct NoticeMark {
    pub key: i64,
    pub outcome: Option<&'static str>,
    pub cause: Option<String>,
    pub at: DateTime<Utc>,
    pub retry_in_s: f64,
}

#[derive(Default)]
pub(super) struct Checkpoint {
    pub runs: Vec<RunMarks>,
    pub notices: Vec<NoticeMark>,
    /// Whatever was last wrong with the broker is so no longer.
    pub healthy: bool,
}

pub(super) struct Committed {
    /// Each run's key and `released` mark, and whether it has been stopped.
    pub runs: Vec<(i64, u32, bool)>,
    pub notices: Vec<i64>,
    /// How many lanes a dispatcher that waits for this one holds.
    pub standby_load: Option<i32>,
}

/// Renews the lease and records the checkpoint, or does neither and gives `None`, because another
/// holds the lease.
///
/// It is one statement, so a dispatcher that stalls holds no lock. A run's row is what orders a
/// release against a cancel: once it is stopped, its `released` mark no longer moves.
pub(super) async fn commit(
    lanes: &Lanes,
    (broker, epoch): (&str, i64),
    checkpoint: Checkpoint,
) -> Result<Option<Committed>> {
    let runs: Vec<i64> = checkpoint.runs.iter().map(|marks| marks.run).collect();
    let notices: Vec<i64> = checkpoint.notices.iter().map(|mark| mark.key).collect();
    let any_undelivered =
        checkpoint.notices.iter().any(|mark| matches!(mark.outcome, Some("unrouted" | "refused")));
    let query = sqlx::query_as(
        "WITH lease AS (
             UPDATE lanes SET expires_at = clock_timestamp() + $3,
                 cause = CASE WHEN NOT $4 THEN cause END
             WHERE broker = $1 AND epoch = $2
             RETURNING CASE WHEN standby_until > now() THEN standby_load END AS standby_load),
         recovered AS (
             UPDATE outages SET ended_at = now()
             WHERE $4 AND broker = $1 AND ended_at IS NULL AND EXISTS (SELECT FROM lease)),
         locked AS (
             SELECT key FROM runs WHERE key = ANY($5) AND EXISTS (SELECT FROM lease)
             ORDER BY key FOR NO KEY UPDATE),
         marks AS (
             SELECT m.* FROM jsonb_to_recordset($6) AS m (run bigint, released int, settled int,
                 owed int[], counts int[], stretches int[], first_at timestamptz,
                 last_at timestamptz, cause text, shape_fault text, batch_stretches int[],
                 batch_ids text)
             WHERE run = ANY(ARRAY(SELECT key FROM locked))),
         moved AS (
             UPDATE runs r SET
                 released = CASE WHEN stopped THEN r.released ELSE m.released END,
                 settled = least(m.settled, CASE WHEN stopped THEN r.released END),
                 owed = m.owed,
                 confirmed = confirmed + counts[1], unrouted = unrouted + counts[2],
                 refused = refused + counts[3], removed = removed + counts[4],
                 skipped = skipped + counts[5],
                 stuck_since = CASE WHEN stretches <> '{}' THEN NULL
                     WHEN m.cause IS NULL THEN stuck_since ELSE coalesce(stuck_since, now()) END,
                 first_at = least(r.first_at, m.first_at), last_at = greatest(r.last_at, m.last_at),
                 cause = coalesce(m.cause, r.cause),
                 shape_fault = coalesce(r.shape_fault, m.shape_fault)
             FROM marks m WHERE r.key = m.run AND r.key = ANY($5)
             RETURNING r.key, r.released, r.stopped),
         received AS (
             INSERT INTO receipts (run, at, stretches)
             SELECT run, coalesce(last_at, now()), stretches FROM marks WHERE stretches <> '{}'),
         named AS (
             INSERT INTO batches (run, stretches, ids)
             SELECT run, batch_stretches, decode(batch_ids, 'hex') FROM marks WHERE batch_ids <> ''),
         answered AS (
             UPDATE notices n SET outcome = coalesce(a.outcome, n.outcome), cause = a.cause,
                 attempts = attempts + 1, retry_at = now() + a.retry_in_s * interval '1 second',
                 settled_at = CASE WHEN a.outcome IS NULL THEN settled_at ELSE a.at END
             FROM jsonb_to_recordset($8) AS a (key bigint, outcome text, cause text,
                 at timestamptz, retry_in_s float8)
             WHERE n.key = a.key AND n.key = ANY($7) AND EXISTS (SELECT FROM lease))
         SELECT standby_load, key, released, stopped FROM lease LEFT JOIN moved ON true",
    )
    .bind(broker)
    .bind(epoch)
    .bind(lease::TERM)
    .bind(checkpoint.healthy)
    .bind(runs)
    .bind(Json(checkpoint.runs))
    .bind(&notices)
    .bind(Json(checkpoint.notices));
    type Row = (Option<i32>, Option<i64>, Option<i32>, Option<bool>);
    let rows: Vec<Row> = db::with_timeout(query.fetch_all(&lanes.db)).await?;
    let Some(&(standby_load, ..)) = rows.first() else { return Ok(None) };
    if any_undelivered {
        lanes.signals.announce(super::UNDELIVERED);
    }
    let runs = rows
        .into_iter()
        .filter_map(|(_, key, released, stopped)| Some((key?, released?.cast_unsigned(), stopped?)))
        .collect();
    Ok(Some(Committed { runs, notices, standby_load }))
}
