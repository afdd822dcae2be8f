//! Reports of where subscribers are.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{Point, SubscriberId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CHANGED, Registry};
use crate::platform::access::{Caller, Right, Role};
use crate::platform::problem::{Problem, Result};

const MAX_REPORTS: usize = hailer_formats::positions::MOST;
/// A request with more reports than this waits while an alert is being accepted.
const BULK: usize = 100;
/// How far ahead a device's clock may be. Such a fix is dated now, so later ones still replace it.
pub(crate) const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);
/// A fix this old comes of a wrong clock. GPS's week number rolls over after nearly twenty years.
const MAX_AGE: TimeDelta = TimeDelta::days(3653);
/// How far a fix may be from the last, beyond what an airliner covers meanwhile, and be believed at
/// once. One with no time of its own may have waited in a queue, and so gets much more.
const JUMP_M: f64 = 25_000.0;
const UNTIMED_JUMP_M: f64 = 500_000.0;
/// Of several fixes of one subscriber in a request, so many of the last are judged in turn: enough
/// for a good one, a jump, and the one that agrees with it.
const JUDGED: usize = 3;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PositionReport {
    #[schema(value_type = String)]
    pub id: SubscriberId,
    pub lat: f64,
    pub lon: f64,
    /// When the fix was taken. Now, if left out.
    pub at: Option<DateTime<Utc>>,
    pub accuracy_m: Option<f32>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PositionsStored {
    /// This includes a valid fix that is older than the stored one, although it changes nothing.
    pub accepted: usize,
    pub rejected: Vec<RejectedPosition>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RejectedPosition {
    /// Its place in the request, from 0.
    pub index: usize,
    pub reason: String,
}

/// Reads a JSON array of reports one by one, so that a bad one does not spoil the rest.
pub(crate) fn read(body: &[u8]) -> Result<Vec<Result<PositionReport, String>>> {
    let items = hailer_formats::json::items(body, MAX_REPORTS)?.ok_or_else(|| {
        Problem::too_large(format!("a request holds at most {MAX_REPORTS} positions"))
    })?;
    let one = |text: &str| {
        // The slower reader names the field at fault.
        serde_json::from_str(text).or_else(|_| hailer_formats::json::read(text.as_bytes()))
    };
    Ok(items.iter().map(|item| one(item.get()).map_err(|error| error.to_string())).collect())
}

/// Stores the valid reports. An older fix never replaces a newer one.
pub(crate) async fn store(
    registry: &Registry,
    caller: &Caller,
    reports: Vec<Result<PositionReport, String>>,
) -> Result<PositionsStored> {
    if caller.role != Role::Subscriber {
        caller.needs(Right::Report)?;
    }
    let now = Utc::now();
    let total = reports.len();
    let (mut valid, mut rejected) = (Vec::with_capacity(total), Vec::new());
    for (index, report) in reports.into_iter().enumerate() {
        match report.and_then(|report| check(report, caller, now)) {
            Ok(report) => valid.push((index, report)),
            Err(reason) => rejected.push(RejectedPosition { index, reason }),
        }
    }

    if valid.len() > BULK {
        registry.priority.wait_for_alerts().await;
    }
    for (later, round) in rounds(&valid, now).iter().enumerate().rev().filter(|it| !it.1.is_empty())
    {
        rejected.extend(write(registry, round, now, later == 0).await?);
    }
    registry.signals.announce(CHANGED);
    rejected.sort_by_key(|rejected| rejected.index);
    Ok(PositionsStored { accepted: total - rejected.len(), rejected })
}

impl PositionReport {
    /// The time to store. It is `now` itself only for a report that has none.
    fn time(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        self.at.map_or(now, |at| at.min(now - TimeDelta::microseconds(1)))
    }
}

/// A report, and its place in the request.
type Numbered = (usize, PositionReport);

/// The reports by how many later ones their subscriber has. The last round has all the earlier ones.
fn rounds(reports: &[Numbered], now: DateTime<Utc>) -> [Vec<&Numbered>; JUDGED] {
    let mut in_time = Vec::from_iter(reports);
    in_time.sort_by_key(|(_, report)| report.time(now));
    let mut later: HashMap<&SubscriberId, usize> = HashMap::with_capacity(reports.len());
    let mut rounds: [Vec<&Numbered>; JUDGED] = Default::default();
    for numbered in in_time.into_iter().rev() {
        let count = later.entry(&numbered.1.id).or_default();
        rounds[(*count).min(JUDGED - 1)].push(numbered);
        *count += 1;
    }
    rounds
}

/// Stores each subscriber's first report, unless it is older than the stored fix or a jump from it.
/// Only a doubt about their last report is told, since a later one settles any other.
async fn write(
    registry: &Registry,
    round: &[&Numbered],
    now: DateTime<Utc>,
    is_last: bool,
) -> Result<Vec<RejectedPosition>> {
    let reports = || round.iter().map(|(_, report)| report);
    // Rows are written in order of key, so that two requests cannot deadlock.
    let faulty: Vec<(i64, bool)> = sqlx::query_as(
        "WITH reports AS MATERIALIZED (
             SELECT (SELECT key FROM subscribers WHERE id = r.id COLLATE \"C\"),
                    lat, lon, at, accuracy_m, n
             FROM unnest($1::text[], $2::float8[], $3::float8[], $4::timestamptz[], $5::real[])
                 WITH ORDINALITY AS r (id, lat, lon, at, accuracy_m, n)),
         latest AS MATERIALIZED (
             SELECT DISTINCT ON (key) * FROM reports WHERE key IS NOT NULL ORDER BY key, n),
         stored AS (
             INSERT INTO positions AS kept (key, lat, lon, at, accuracy_m)
             SELECT key, lat, lon, at, accuracy_m FROM latest
             ON CONFLICT (key) DO UPDATE SET lat = excluded.lat, lon = excluded.lon,
                 at = excluded.at, accuracy_m = excluded.accuracy_m,
                 doubted_lat = NULL, doubted_lon = NULL, doubted_at = NULL
             WHERE excluded.at >= kept.at AND (
                 NOT is_jump(kept.lat, kept.lon, kept.at, excluded.lat, excluded.lon, excluded.at,
                             CASE WHEN excluded.at = $6 THEN $8 ELSE $7 END)
                 OR excluded.at > kept.doubted_at AND NOT is_jump(kept.doubted_lat, kept.doubted_lon,
                     kept.doubted_at, excluded.lat, excluded.lon, excluded.at, $7))
             RETURNING key),
         doubted AS (
             UPDATE positions kept SET doubted_lat = new.lat, doubted_lon = new.lon, doubted_at = new.at
             FROM latest new
             WHERE new.key = kept.key AND new.at >= greatest(kept.at, kept.doubted_at)
                 AND kept.key = ANY(ARRAY(SELECT key FROM latest EXCEPT SELECT key FROM stored))
             RETURNING n)
         SELECT n - 1, false FROM reports WHERE key IS NULL UNION ALL SELECT n - 1, true FROM doubted",
    )
    .bind(reports().map(|report| report.id.as_str()).collect::<Vec<_>>())
    .bind(reports().map(|report| report.lat).collect::<Vec<_>>())
    .bind(reports().map(|report| report.lon).collect::<Vec<_>>())
    .bind(reports().map(|report| report.time(now)).collect::<Vec<_>>())
    .bind(reports().map(|report| report.accuracy_m).collect::<Vec<_>>())
    .bind(now)
    .bind(JUMP_M)
    .bind(UNTIMED_JUMP_M)
    .fetch_all(&registry.db)
    .await
    .map_err(|error| match error.as_database_error() {
        Some(fault) if fault.is_foreign_key_violation() => {
            Problem::unavailable("a subscriber was deleted while their position was being stored")
        }
        _ => error.into(),
    })?;
    let rejection = |(n, is_doubted): (i64, bool)| {
        let (index, report) = round.get(n as usize).filter(|_| is_last || !is_doubted)?;
        let reason = match is_doubted {
            true => "it is too far from the last fix for the time between them, and is doubted until another agrees".into(),
            false => format!("id: there is no subscriber `{}`", report.id),
        };
        Some(RejectedPosition { index: *index, reason })
    };
    Ok(faulty.into_iter().filter_map(rejection).collect())
}

/// Why a fix cannot have been taken `at` this time, if it cannot.
pub(super) fn clock_fault(at: DateTime<Utc>, now: DateTime<Utc>) -> Option<String> {
    let fault = match at {
        _ if at > now + MAX_CLOCK_SKEW => "is in the future",
        _ if at < now - MAX_AGE => "is over ten years ago",
        _ => return None,
    };
    Some(format!("{} {fault}; check the device's clock", at.to_rfc3339()))
}

fn check(
    report: PositionReport,
    caller: &Caller,
    now: DateTime<Utc>,
) -> Result<PositionReport, String> {
    if caller.role == Role::Subscriber && !caller.is(report.id.as_str()) {
        return Err("id: this token reports only its own subscriber's position".into());
    }
    Point::new(report.lat, report.lon).map_err(|error| error.to_string())?;
    match report.at.and_then(|at| clock_fault(at, now)) {
        Some(fault) => Err(format!("at: {fault}")),
        _ if (report.lat, report.lon) == (0.0, 0.0) => {
            Err("0,0 is what a device sends when it has no fix".into())
        }
        _ if report.accuracy_m.is_some_and(|metres| !(0.0..=2e7).contains(&metres)) => {
            Err("accuracy_m: must be from 0 to 20000000".into())
        }
        _ => Ok(report),
    }
}
