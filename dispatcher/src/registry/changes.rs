//! Learning what has changed in the registry, whoever changed it.
//!
//! Ids and times commit out of order, so the log is followed by transaction snapshots: what is
//! visible now, and was not the last time, is new.

use std::collections::HashMap;

use roaring::RoaringBitmap;
use sqlx::PgConnection;

use super::Registry;
use crate::platform::problem::Result;

/// SQL for the name of the present era, or null before it has one. A crash or a promotion ends an
/// era. Transaction ids may then be used again, so snapshots from before say nothing.
macro_rules! era_sql {
    () => {
        "(SELECT id FROM registry_era)"
    };
}
pub(crate) use era_sql;

/// How far a mirror has read.
#[derive(Clone)]
pub(crate) struct Cursor {
    snapshot: String,
    era: String,
    at: chrono::DateTime<chrono::Utc>,
}

/// What has to be read again.
pub(crate) enum Changes {
    Everything,
    /// The keys that were inserted, updated or deleted, by table.
    Keys(HashMap<String, RoaringBitmap>),
}

impl Changes {
    /// The keys that changed in `table`, in order. `None` is all of them.
    pub fn keys(&self, table: &str) -> Option<Vec<i32>> {
        let Self::Keys(tables) = self else { return None };
        Some(tables.get(table).into_iter().flatten().map(u32::cast_signed).collect())
    }

    /// Adds the subscribers whose record or position changed to `dirty`, where `None` means
    /// everyone.
    pub fn mark_dirty(&self, dirty: &mut Option<RoaringBitmap>) {
        match (self, dirty.as_mut()) {
            (Self::Keys(tables), Some(keys)) => {
                let changed = ["subscribers", "positions"].map(|table| tables.get(table));
                changed.into_iter().flatten().for_each(|changed| *keys |= changed);
            }
            _ => *dirty = None,
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Keys(tables) if tables.is_empty())
    }
}

#[derive(sqlx::FromRow)]
struct Row {
    snapshot: String,
    era: Option<String>,
    at: chrono::DateTime<chrono::Utc>,
    continuous: Option<bool>,
    source: Option<String>,
    keys: Option<Vec<i32>>,
}

/// What has been committed since `cursor`, and the cursor for the next time.
pub(crate) async fn since(
    db: &mut PgConnection,
    cursor: Option<&Cursor>,
) -> sqlx::Result<(Changes, Cursor)> {
    loop {
        // The log is kept for two hours. A reader that is more than one hour behind reloads
        // everything. Replication logs each key in a row of its own, so those are gathered first.
        let rows: Vec<Row> = sqlx::query_as(
            "SELECT pg_current_snapshot()::text AS snapshot, now() AS at,
                    (SELECT id FROM registry_era) AS era, source, keys,
                    pg_snapshot_xmax($1::pg_snapshot) <= pg_snapshot_xmax(pg_current_snapshot())
                        AND now() < $2::timestamptz + interval '1 hour' AS continuous
             FROM (SELECT) AS always LEFT JOIN (
                 WITH new AS (
                     SELECT source, keys, cardinality(keys) = 1 AS is_single FROM registry_changes
                     WHERE xid >= pg_snapshot_xmin($1::pg_snapshot)
                         AND xid < pg_snapshot_xmax(pg_current_snapshot())
                         AND NOT pg_visible_in_snapshot(xid, $1::pg_snapshot))
                 SELECT source, keys FROM new WHERE is_single IS NOT TRUE
                 UNION ALL
                 SELECT source, array_agg(keys[1]) FROM new WHERE is_single GROUP BY source
             ) AS changed ON true",
        )
        .bind(cursor.map(|cursor| &cursor.snapshot))
        .bind(cursor.map(|cursor| cursor.at))
        .fetch_all(&mut *db)
        .await?;
        let first = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        let Some(era) = first.era.clone() else {
            let begin_era = "INSERT INTO registry_era DEFAULT VALUES ON CONFLICT DO NOTHING";
            sqlx::query(begin_era).execute(&mut *db).await?;
            continue;
        };
        let next = Cursor { snapshot: first.snapshot.clone(), era, at: first.at };
        if first.continuous != Some(true) || cursor.is_none_or(|cursor| cursor.era != next.era) {
            return Ok((Changes::Everything, next));
        }
        let mut tables: HashMap<String, RoaringBitmap> = HashMap::new();
        for row in rows {
            let Some(table) = row.source else { continue };
            let Some(keys) = row.keys else { return Ok((Changes::Everything, next)) };
            tables.entry(table).or_default().extend(keys.into_iter().map(i32::cast_unsigned));
        }
        return Ok((Changes::Keys(tables), next));
    }
}

/// Forgets changes that every mirror has had time to read. A transaction may stay open for any
/// time, so a change's two hours start at the first sweep that sees it.
pub(crate) async fn prune(registry: &Registry) -> Result<()> {
    sqlx::query(
        "WITH old AS (DELETE FROM registry_changes WHERE seen_at < now() - interval '2 hours')
         UPDATE registry_changes SET seen_at = now() WHERE seen_at IS NULL",
    )
    .execute(&registry.db)
    .await?;
    Ok(())
}
