//! What gateways and people say became of a version: its receipts and replies.
//!
//! They are only ever added, and are read as sets. So it does not matter in which order they come,
//! or how often.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::Key;
use roaring::RoaringBitmap;
use sqlx::{PgConnection, PgExecutor};

use super::sets::{self, Weighed};
use super::{Lanes, Round};
use crate::platform::problem::Result;
use crate::registry::changes::era_sql;

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[repr(i16)]
pub(crate) enum Status {
    Delivered = 0,
    Failed = 1,
    Read = 2,
    Safe = 3,
    Help = 4,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        ["delivered", "failed", "read", "safe", "help"][self as usize]
    }
}

/// What several people's receipts can have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub(crate) struct ReceiptKind {
    /// Empty if it is not known.
    pub broker: String,
    pub status: Status,
    /// A failure is of one round, so that it does not count against a resend. Others have the first.
    pub round: Round,
}

/// All the receipts of one version.
#[derive(Clone, Default)]
pub(crate) struct Receipts {
    pub by_kind: BTreeMap<ReceiptKind, RoaringBitmap>,
    /// Those who have any but a failure.
    pub reached: Arc<RoaringBitmap>,
    /// By broker, when the last one came.
    pub last_at: BTreeMap<String, DateTime<Utc>>,
    /// The database's snapshot when they were read.
    snapshot: Option<String>,
}

impl Receipts {
    /// Those who have a receipt of a `wanted` kind.
    pub fn those(&self, wanted: impl Fn(&ReceiptKind) -> bool) -> RoaringBitmap {
        sets::union(self.by_kind.iter().filter(|(kind, _)| wanted(kind)).map(|(_, keys)| keys))
    }

    pub fn failed(&self, broker: &str, round: Round) -> RoaringBitmap {
        self.those(|it| it.status == Status::Failed && it.broker == broker && it.round == round)
    }

    /// What has been said of one person's message, in words.
    pub fn of_message(&self, broker: &str, round: Round, key: Key) -> Vec<&'static str> {
        let is_about_it = |it: &ReceiptKind| match it.status {
            Status::Failed => it.broker == broker && it.round == round,
            _ => it.broker == broker || it.broker.is_empty(),
        };
        let theirs =
            self.by_kind.iter().filter(|(kind, keys)| is_about_it(kind) && keys.contains(key.0));
        BTreeSet::from_iter(theirs.map(|(kind, _)| kind.status))
            .into_iter()
            .map(Status::as_str)
            .collect()
    }

    /// Those whose message failed, if nothing says that it did arrive there, as on a second phone.
    pub fn undelivered(&self, broker: &str, round: Round) -> RoaringBitmap {
        let arrived = |it: &ReceiptKind| {
            it.status != Status::Failed && (it.broker == broker || it.broker.is_empty())
        };
        self.failed(broker, round) - self.those(arrived)
    }

    fn add(&mut self, rows: Vec<ReceiptRow>) {
        let mut new: BTreeMap<ReceiptKind, Vec<u32>> = BTreeMap::new();
        for row in rows {
            let last = self.last_at.entry(row.kind.broker.clone()).or_insert(row.at);
            *last = row.at.max(*last);
            new.entry(row.kind.clone()).or_default().extend(row.keys());
        }
        for (kind, keys) in new {
            let keys = sets::bitmap_of(keys);
            if kind.status != Status::Failed {
                *Arc::make_mut(&mut self.reached) |= &keys;
            }
            *self.by_kind.entry(kind).or_default() |= keys;
        }
    }
}

impl Weighed for Receipts {
    fn bytes(&self) -> usize {
        self.by_kind.values().chain([&*self.reached]).map(sets::bytes).sum()
    }
}

#[derive(sqlx::FromRow)]
pub(crate) struct ReceiptRow {
    #[sqlx(flatten)]
    pub kind: ReceiptKind,
    pub at: DateTime<Utc>,
    keys: Vec<u8>,
}

impl ReceiptRow {
    pub fn keys(&self) -> impl Iterator<Item = u32> {
        self.keys.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes))
    }
}

/// The receipts of each of `versions`. Only those that this dispatcher has not seen are read.
pub(crate) async fn of_versions(
    lanes: &Lanes,
    db: &mut PgConnection,
    versions: &[i64],
) -> sqlx::Result<HashMap<i64, Arc<Receipts>>> {
    use sqlx::{FromRow, Row};

    let mut known: HashMap<i64, Arc<Receipts>> =
        versions.iter().map(|key| (*key, lanes.receipts.get(key).unwrap_or_default())).collect();
    if known.is_empty() {
        return Ok(known);
    }
    let snapshots: Vec<Option<&str>> =
        versions.iter().map(|key| known[key].snapshot.as_deref()).collect();
    // A snapshot is kept with its era, and counts only in that one. A snapshot from the future is
    // one of a database that has since been restored.
    let query = sqlx::query(concat!(
        "SELECT pg_current_snapshot()::text || ' ' || era AS snapshot, r.* FROM (SELECT ",
        era_sql!(),
        " AS era) AS always LEFT JOIN LATERAL (
             SELECT DISTINCT key, CASE
                 WHEN split_part(kept, ' ', 2) = era
                     AND pg_snapshot_xmax(seen::pg_snapshot) <= pg_snapshot_xmax(pg_current_snapshot())
                 THEN seen ELSE '1:1:' END AS seen
             FROM unnest((SELECT $1::bigint[]), (SELECT $2::text[])) AS v (key, kept),
                 split_part(kept, ' ', 1) AS seen) AS v
         CROSS JOIN LATERAL (
             SELECT version, broker, status, round, at, keys FROM recipient_receipts
             WHERE version = v.key AND xid >= pg_snapshot_xmin(seen::pg_snapshot)
                 AND NOT pg_visible_in_snapshot(xid, seen::pg_snapshot) OFFSET 0) AS r ON true",
    ));
    let rows = query.bind(versions).bind(snapshots).fetch_all(db).await?;
    let (mut snapshot, mut new) = (None, HashMap::<i64, Vec<ReceiptRow>>::new());
    for row in rows {
        snapshot = row.try_get("snapshot")?;
        if let Some(version) = row.try_get("version")? {
            new.entry(version).or_default().push(ReceiptRow::from_row(&row)?);
        }
    }
    for (version, rows) in new {
        let receipts = known.entry(version).or_default();
        let changing = Arc::make_mut(receipts);
        changing.add(rows);
        changing.snapshot.clone_from(&snapshot);
        lanes.receipts.insert(version, receipts.clone());
    }
    Ok(known)
}

/// Every stored row of these versions, oldest first.
pub(crate) async fn rows(
    db: impl PgExecutor<'_>,
    versions: &[i64],
) -> sqlx::Result<Vec<ReceiptRow>> {
    let query = sqlx::query_as(
        "SELECT broker, status, round, at, keys FROM recipient_receipts
         WHERE version = ANY($1) ORDER BY at",
    );
    query.bind(versions).fetch_all(db).await
}

/// Stores receipts, which are given by version and kind.
pub(crate) async fn store(
    db: &mut PgConnection,
    receipts: &BTreeMap<(i64, ReceiptKind), Vec<Key>>,
) -> sqlx::Result<()> {
    if receipts.is_empty() {
        return Ok(());
    }
    let kinds = || receipts.keys().map(|(_, kind)| kind);
    let bytes = |keys: &Vec<Key>| Vec::from_iter(keys.iter().flat_map(|key| key.0.to_le_bytes()));
    sqlx::query(
        "INSERT INTO recipient_receipts (version, broker, status, round, keys)
         SELECT * FROM unnest($1::bigint[], $2::text[], $3::smallint[], $4::smallint[], $5::bytea[])",
    )
    .bind(Vec::from_iter(receipts.keys().map(|(version, _)| *version)))
    .bind(Vec::from_iter(kinds().map(|kind| kind.broker.as_str())))
    .bind(Vec::from_iter(kinds().map(|kind| kind.status)))
    .bind(Vec::from_iter(kinds().map(|kind| kind.round)))
    .bind(Vec::from_iter(receipts.values().map(bytes)))
    .execute(db)
    .await
    .map(drop)
}

/// Merging and erasing both rewrite rows, and take turns by this lock.
const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtext('receipts'), hashtext(current_schema()))";

/// Takes someone who is being erased out of every row.
pub(crate) async fn forget(db: &mut PgConnection, key: Key) -> sqlx::Result<()> {
    sqlx::query(LOCK).execute(&mut *db).await?;
    let holding = sqlx::query_as(
        "SELECT ctid::text, keys FROM recipient_receipts WHERE position($1 IN keys) > 0 FOR UPDATE",
    );
    let holding: Vec<(String, Vec<u8>)> =
        holding.bind(key.0.to_le_bytes()).fetch_all(&mut *db).await?;
    for (row, mut keys) in holding {
        let theirs = keys.as_chunks_mut().0.iter_mut().filter(|it| **it == key.0.to_le_bytes());
        theirs.for_each(|bytes| *bytes = [0; 4]);
        let blank = sqlx::query("UPDATE recipient_receipts SET keys = $2 WHERE ctid = $1::tid");
        blank.bind(row).bind(keys).execute(&mut *db).await?;
    }
    Ok(())
}

/// Makes one row of those that came within the same second, so that receipts which came one by one
/// take little more room than a batch.
pub(crate) async fn merge(lanes: &Lanes) -> Result<()> {
    let mut transaction = crate::platform::db::begin(&lanes.db).await?;
    sqlx::query(LOCK).execute(&mut *transaction).await?;
    sqlx::query(
        "WITH small AS (
             DELETE FROM recipient_receipts WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM recipient_receipts
                 WHERE NOT merged AND at < now() - interval '10 seconds' AND length(keys) < 400
                 ORDER BY at LIMIT 200000))
             RETURNING *)
         INSERT INTO recipient_receipts (version, broker, round, status, keys, at, merged)
         SELECT version, broker, round, status, string_agg(keys, ''), max(at), true FROM small
         GROUP BY version, broker, round, status, date_trunc('second', at)",
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}

/// For each of `versions`, a text that changes when its runs move on, and mostly when a receipt comes.
pub(crate) async fn activity(
    db: impl PgExecutor<'_>,
    versions: &[i64],
) -> sqlx::Result<HashMap<i64, String>> {
    let query = sqlx::query_as(
        "SELECT v, concat_ws(' ',
             (SELECT sum(total::bigint + confirmed + unrouted + refused + skipped) FROM runs WHERE version = v),
             (SELECT xid FROM recipient_receipts WHERE version = v ORDER BY xid DESC LIMIT 1))
         FROM unnest($1::bigint[]) AS v",
    );
    Ok(query.bind(versions).fetch_all(db).await?.into_iter().collect())
}
