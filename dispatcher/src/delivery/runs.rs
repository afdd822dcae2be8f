//! Stored runs and their chunks, as the layers above use them. A run is those people of one version
//! on one broker who share a class, a tier, a severity and a round. A version is known here only by its key.
//!
//! To avoid deadlocks, everyone locks a version before its runs, and runs in order of key.

use chrono::{DateTime, Utc};
use hailer_core::Key;
use rangemap::RangeMap;
use sqlx::{PgConnection, PgExecutor};

use super::chunk::{Chunk, Recipient};
use super::outages::GRACE;
use super::shared_chunks::{NewChunk, chunks_sql};
use super::{Class, FinalOutcome, Rank, RunKind};
use crate::registry::changes::era_sql;

/// In place of a broker's name, for the run of those whom none of the alert's brokers can reach.
pub(crate) const NO_BROKER: &str = "(none)";

/// How far a run has got. The counts are of recipients.
#[derive(Clone, sqlx::FromRow)]
pub(crate) struct RunStatus {
    pub key: i64,
    pub version: i64,
    pub broker: String,
    #[sqlx(flatten)]
    pub kind: RunKind,
    pub total: i32,
    /// Everyone before this position may have been sent to.
    pub released: i32,
    pub confirmed: i32,
    pub unrouted: i32,
    pub refused: i32,
    pub removed: i32,
    pub skipped: i32,
    /// Since when the broker has answered only "try again".
    stuck_since: Option<DateTime<Utc>>,
    pub first_at: Option<DateTime<Utc>>,
    pub last_at: Option<DateTime<Utc>>,
    pub cause: Option<String>,
    /// Why some went in the default shape, in place of the broker's own.
    pub shape_fault: Option<String>,
    /// The database's era. After a crash or a promotion, the same key may name another run.
    #[sqlx(default)]
    pub(super) era: Option<String>,
}

impl RunStatus {
    /// How many have no final outcome.
    pub fn unsettled(&self) -> i32 {
        self.total - self.confirmed - self.unrouted - self.refused - self.removed - self.skipped
    }

    /// Whether the broker has taken none of those who wait, for longer than a passing fault lasts.
    pub fn is_stuck(&self) -> bool {
        self.unsettled() > 0 && self.stuck_since.is_some_and(|since| since + GRACE < Utc::now())
    }
}

/// The runs of these versions, in order of version, broker, tier and class, the last round first.
pub(crate) async fn of_versions(
    db: impl PgExecutor<'_>,
    versions: &[i64],
) -> sqlx::Result<Vec<RunStatus>> {
    let query = concat!(
        "SELECT *, ",
        era_sql!(),
        " AS era FROM runs WHERE version = ANY($1)
         ORDER BY version, broker, tier, class, severity DESC, round DESC"
    );
    sqlx::query_as(query).bind(versions).fetch_all(db).await
}

/// Gives a new version an empty run for the new people of each tier, at its highest `rank`, on
/// `brokers` and on all that the `earlier` versions used. Other runs are made when they are needed.
pub(crate) async fn create(
    db: &mut PgConnection,
    version: i64,
    rank: Rank,
    brokers: &[String],
    earlier: &[i64],
) -> sqlx::Result<()> {
    let insert = sqlx::query(
        "INSERT INTO runs (version, severity, broker, tier)
         SELECT $1, $4, broker, tier FROM generate_series(0, 2) AS tier, (
             SELECT unnest($2::text[]) AS broker
             UNION SELECT broker FROM runs WHERE version = ANY($3) AND class <> $5) AS brokers",
    );
    insert
        .bind(version)
        .bind(brokers)
        .bind(earlier)
        .bind(rank)
        .bind(Class::Untold)
        .execute(db)
        .await
        .map(drop)
}

/// Stops the runs of these versions. Once this commits, their `released` marks never move again.
pub(crate) async fn stop(db: impl PgExecutor<'_>, versions: &[i64]) -> sqlx::Result<()> {
    let update = sqlx::query(
        "WITH locked AS (SELECT key FROM runs WHERE version = ANY($1) ORDER BY key FOR NO KEY UPDATE)
         UPDATE runs SET stopped = true WHERE key = ANY(ARRAY(SELECT key FROM locked))",
    );
    update.bind(versions).execute(db).await.map(drop)
}

/// The versions that still have something to send.
pub(crate) async fn open_versions(db: impl PgExecutor<'_>) -> sqlx::Result<Vec<i64>> {
    sqlx::query_scalar("SELECT DISTINCT version FROM runs WHERE open").fetch_all(db).await
}

/// Adds chunks to the ends of a version's runs, and seals the first `whole_tiers` tiers. It returns
/// the version's brokers. Announce [`WORK`](super::WORK) about those after the commit.
pub(crate) async fn append(
    db: &mut PgConnection,
    version: i64,
    chunks: &[NewChunk],
    whole_tiers: usize,
) -> sqlx::Result<Vec<String>> {
    let chunks = || chunks.iter();
    sqlx::query_scalar(
        "WITH locked AS (SELECT key FROM runs WHERE version = $1 ORDER BY key FOR NO KEY UPDATE),
         new AS (
             SELECT *, sum(size) OVER (PARTITION BY broker, tier, class, severity, round
                     ORDER BY n DESC) AS from_end
             FROM unnest($3::text[], $4::smallint[], $9::smallint[], $10::smallint[],
                     $12::smallint[], $5::int[], $13::bytea[], $14::bigint[], $15::int[])
                 WITH ORDINALITY AS c (broker, tier, class, severity, round, size, digest,
                     same_run, same_start, n)),
         grown AS (
             UPDATE runs r SET sealed = sealed OR tier < $2, total = total + (
                 SELECT coalesce(sum(size), 0) FROM new
                 WHERE (broker, tier, class, severity, round)
                     = (r.broker, r.tier, r.class, r.severity, r.round))
             WHERE key = ANY(ARRAY(SELECT key FROM locked))
             RETURNING key, broker, tier, class, severity, round, total),
         made AS (
             INSERT INTO runs (version, broker, tier, class, severity, round, total, sealed, stopped)
             SELECT $1, broker, tier, class, severity, round, sum(size), tier < $2, class = $11
             FROM new
             WHERE (broker, tier, class, severity, round) NOT IN (
                 SELECT broker, tier, class, severity, round FROM grown)
             GROUP BY broker, tier, class, severity, round
             RETURNING key, broker, tier, class, severity, round, total),
         stored AS (
             INSERT INTO chunks (run, start, keys, texts, reasons, digest, same_run, same_start)
             SELECT key, total - from_end, ($6::bytea[])[n], ($7::bytea[])[n], ($8::bytea[])[n],
                 digest, same_run, same_start
             FROM (TABLE grown UNION ALL TABLE made) AS r
             JOIN new USING (broker, tier, class, severity, round))
         SELECT broker FROM grown UNION SELECT broker FROM made",
    )
    .bind(version)
    .bind(whole_tiers as i16)
    .bind(Vec::from_iter(chunks().map(|new| new.broker.as_str())))
    .bind(Vec::from_iter(chunks().map(|new| new.kind.tier.index() as i16)))
    .bind(Vec::from_iter(chunks().map(|new| new.size as i32)))
    .bind(Vec::from_iter(chunks().map(|new| &new.content.keys[..])))
    .bind(Vec::from_iter(chunks().map(|new| &new.content.texts[..])))
    .bind(Vec::from_iter(chunks().map(|new| &new.content.reasons[..])))
    .bind(Vec::from_iter(chunks().map(|new| new.kind.class)))
    .bind(Vec::from_iter(chunks().map(|new| new.kind.rank())))
    .bind(Class::Untold)
    .bind(Vec::from_iter(chunks().map(|new| new.kind.round)))
    .bind(Vec::from_iter(chunks().map(|new| new.digest.as_deref())))
    .bind(Vec::from_iter(chunks().map(|new| new.same_as.map(|(run, _)| run))))
    .bind(Vec::from_iter(chunks().map(|new| new.same_as.map(|(_, start)| start))))
    .fetch_all(db)
    .await
}

/// A run's chunks that start within `starts`, in order and each with its start.
pub(crate) async fn chunks(
    db: impl PgExecutor<'_>,
    run: i64,
    starts: std::ops::Range<i32>,
    with_reasons: bool,
) -> sqlx::Result<Vec<(u32, Chunk)>> {
    let query = sqlx::query_as(concat!(
        "SELECT c.start, own.keys, own.texts, CASE WHEN $4 THEN own.reasons ELSE '' END",
        chunks_sql!(),
        "WHERE c.run = $1 AND c.start >= $2 AND c.start < $3 ORDER BY c.start",
    ));
    type Row = (i32, Vec<u8>, Vec<u8>, Vec<u8>);
    let rows: Vec<Row> = query
        .bind(run)
        .bind(starts.start)
        .bind(starts.end)
        .bind(with_reasons)
        .fetch_all(db)
        .await?;
    let chunk = |(start, keys, texts, reasons): Row| {
        (start.cast_unsigned(), Chunk { keys, texts, reasons }.unpack())
    };
    Ok(rows.into_iter().map(chunk).collect())
}

/// A run's chunks that hold any of these `positions`, in order and each with its start.
pub(super) async fn chunks_over(
    db: &mut PgConnection,
    run: i64,
    positions: std::ops::Range<u32>,
) -> sqlx::Result<Vec<(u32, Chunk)>> {
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    let first = sqlx::query_scalar(
        "SELECT coalesce(max(start), 0) FROM chunks WHERE run = $1 AND start <= $2",
    );
    let first = match positions.start {
        0 => 0,
        start => first.bind(run).bind(start.cast_signed()).fetch_one(&mut *db).await?,
    };
    chunks(db, run, first..positions.end.cast_signed(), false).await
}

/// Where one subscriber stands in a run.
pub(crate) struct Found {
    pub position: u32,
    pub recipient: Recipient,
}

/// Every place at which `key` stands in this run.
pub(crate) async fn find(db: impl PgExecutor<'_>, run: i64, key: Key) -> sqlx::Result<Vec<Found>> {
    let query = sqlx::query_as(concat!(
        "SELECT c.start, own.keys, own.texts, own.reasons",
        chunks_sql!(),
        "WHERE c.run = $1 AND position($2 IN own.keys) > 0",
    ));
    type Row = (i32, Vec<u8>, Vec<u8>, Vec<u8>);
    let rows: Vec<Row> = query.bind(run).bind(key.0.to_le_bytes()).fetch_all(db).await?;
    let found = rows.into_iter().filter_map(|(start, keys, texts, reasons)| {
        let chunk = Chunk { keys, texts, reasons }.unpack();
        let index = chunk.find(key)?;
        let position = start.cast_unsigned() + index as u32;
        Some(Found { position, recipient: chunk.get(index) })
    });
    Ok(found.collect())
}

/// By position, the final outcomes of a run and when each was recorded.
pub(crate) type Outcomes = RangeMap<u32, (FinalOutcome, DateTime<Utc>)>;

pub(crate) async fn outcomes(db: impl PgExecutor<'_>, run: i64) -> sqlx::Result<Outcomes> {
    let query = sqlx::query_as("SELECT at, stretches FROM receipts WHERE run = $1");
    let receipts: Vec<(DateTime<Utc>, Vec<i32>)> = query.bind(run).fetch_all(db).await?;
    let mut outcomes = RangeMap::new();
    for (at, stretches) in receipts {
        for &[start, end, outcome] in stretches.as_chunks().0 {
            if let (true, Some(outcome)) = (start < end, FinalOutcome::ALL.get(outcome as usize)) {
                outcomes.insert(start.cast_unsigned()..end.cast_unsigned(), (*outcome, at));
            }
        }
    }
    Ok(outcomes)
}

/// Blanks how far someone was from each alert, since three distances give a place away. The digest
/// goes too, because a distance could be found by trying which one fits it.
pub(crate) async fn forget_reasons(db: &mut PgConnection, key: Key) -> sqlx::Result<()> {
    let holding = sqlx::query_as(
        "SELECT run, start, keys, reasons FROM chunks WHERE position($1 IN keys) > 0
         ORDER BY run, start FOR UPDATE",
    );
    let holding: Vec<(i64, i32, Vec<u8>, Vec<u8>)> =
        holding.bind(key.0.to_le_bytes()).fetch_all(&mut *db).await?;
    for (run, start, keys, reasons) in holding {
        let mut chunk = Chunk { keys, reasons, ..Chunk::default() }.unpack();
        chunk.forget_reason(key);
        let blank = sqlx::query(
            "UPDATE chunks SET reasons = $3, digest = NULL, erasures = erasures + 1
             WHERE run = $1 AND start = $2",
        );
        blank.bind(run).bind(start).bind(chunk.pack().reasons).execute(&mut *db).await?;
    }
    Ok(())
}
