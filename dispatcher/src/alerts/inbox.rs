//! The live alerts of one subscriber, for a phone that was off. They are read from the stored
//! audiences, so they are there whether or not a broker has taken them.
//!
//! Everyone asks at once, so those audiences are kept in memory. The one statement that finds the
//! subscriber also says whether they are still current.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::{Key, SubscriberId, Tier};
use roaring::RoaringBitmap;
use serde_json::Value;
use sqlx::types::Json;
use tokio::sync::Mutex;

use super::Alerts;
use super::versions::wording_sql;
use crate::delivery::chunk::Reason;
use crate::delivery::wording::Wording;
use crate::delivery::{Class, Rank, RunKind, run_people, runs};
use crate::platform::problem::{Problem, Result};
use crate::registry::lookup::key_sql;

macro_rules! live_versions_sql {
    () => {
        " FROM versions JOIN alerts ON id = alert
          WHERE expires_at > now() AND started_at IS NOT NULL AND ended_at IS NULL
              AND kind <> 'cancel' AND NOT drill"
    };
}

/// Whoever adds people to a version also writes its row, which gives that a new `xmin`.
macro_rules! stamp_sql {
    () => {
        concat!(
            "(SELECT string_agg(versions.key || ':' || versions.xmin, ' ' ORDER BY versions.key)",
            live_versions_sql!(),
            ")"
        )
    };
}

/// The versions that inboxes are made from, each with the stamp under which they were read.
#[derive(Default)]
pub(super) struct InboxCache(Mutex<Arc<Vec<Candidate>>>);

#[derive(sqlx::FromRow)]
struct Candidate {
    stamp: String,
    key: i64,
    alert: String,
    is_live: bool,
    /// Only in format 1 did an update go to those whom it no longer applied to.
    is_format_1: bool,
    wording: Json<Wording>,
    live_until: DateTime<Utc>,
    #[sqlx(skip)]
    groups: Vec<Group>,
}

/// The people of one run who have the same text.
struct Group {
    run: i64,
    kind: RunKind,
    text: u16,
    keys: Arc<RoaringBitmap>,
}

/// Each live alert that applies to them, in the order of sending: by tier, and then by severity.
pub(super) async fn of(alerts: &Alerts, id: &SubscriberId) -> Result<Vec<Value>> {
    let query = sqlx::query_as(concat!("SELECT ", key_sql!("$1"), ", ", stamp_sql!()));
    let (key, stamp): (Option<i32>, Option<String>) =
        query.bind(id.as_str()).fetch_one(&alerts.db).await?;
    let key = Key(key.ok_or_else(|| Problem::unknown("subscriber", id))?.cast_unsigned());
    let candidates = {
        let mut cached = alerts.inboxes.0.lock().await;
        if cached.first().map(|candidate| &candidate.stamp) != stamp.as_ref() {
            *cached = Arc::new(read(alerts).await?);
        }
        cached.clone()
    };

    let (mut seen, mut inbox) = (HashSet::new(), Vec::new());
    for candidate in candidates.iter() {
        if let Some((tier, rank, text)) = candidate.place_of(alerts, key).await?
            && seen.insert(&candidate.alert)
            && rank != Reverse(Rank::ENDING)
        {
            let wording = &candidate.wording;
            let event = wording.event_for(&alerts.source, tier, text, id.as_str());
            inbox.extend(event.map(|event| ((tier, rank, Reverse(wording.started_at)), event)));
        }
    }
    inbox.sort_by_key(|(order, _)| *order);
    Ok(inbox.into_iter().map(|(_, event)| event).collect())
}

impl Candidate {
    /// Their most urgent place in this version, with its text.
    async fn place_of(
        &self,
        alerts: &Alerts,
        key: Key,
    ) -> Result<Option<(Tier, Reverse<Rank>, u16)>> {
        let mut places = Vec::new();
        for group in self.groups.iter().filter(|group| group.keys.contains(key.0)) {
            let is_outside = self.is_format_1 && {
                let found = runs::find(&alerts.db, group.run, key).await?;
                found.iter().all(|place| place.recipient.reason == Reason::HAD_EARLIER)
            };
            let rank = if is_outside { Rank::ENDING } else { group.kind.rank() };
            places.push((group.kind.tier, Reverse(rank), group.text));
        }
        Ok(places.into_iter().min())
    }
}

/// Newest first. Earlier versions count while an update is being planned, or if it did not store
/// everyone.
async fn read(alerts: &Alerts) -> Result<Vec<Candidate>> {
    let db = &mut *alerts.db.acquire().await?;
    let mut candidates: Vec<Candidate> = sqlx::query_as(concat!(
        "WITH live AS (
             SELECT alert AS live_alert, number AS live_number, expires_at AS live_until,
                    plan IS NULL AND newcomers_only OR planner IS NOT NULL AS partial",
        live_versions_sql!(),
        ") SELECT key, alert, number = live_number AS is_live, plan IS NULL AS is_format_1,
                  live_until, ",
        wording_sql!(),
        " AS wording, ",
        stamp_sql!(),
        " AS stamp
         FROM live JOIN versions v ON alert = live_alert AND (number = live_number OR partial)
         WHERE started_at IS NOT NULL ORDER BY number DESC"
    ))
    .fetch_all(&mut *db)
    .await?;
    let versions: Vec<i64> = candidates.iter().map(|candidate| candidate.key).collect();
    let all_runs = runs::of_versions(&mut *db, &versions).await?;
    for candidate in &mut candidates {
        candidate.wording.expires_at = candidate.live_until;
        for run in all_runs.iter().filter(|run| run.version == candidate.key && run.total > 0) {
            let people = run_people::of(&alerts.lanes, db, run, None).await?;
            let all_count = candidate.is_live || run.kind.class == Class::Untold;
            candidate.groups.extend(people.by_text.iter().map(|(&text, keys)| {
                let released = || Arc::new(&**keys & &*people.released.keys);
                let keys = if all_count { keys.clone() } else { released() };
                Group { run: run.key, kind: run.kind, text, keys }
            }));
        }
    }
    Ok(candidates)
}
