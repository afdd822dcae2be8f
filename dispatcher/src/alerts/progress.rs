//! How far each version of an alert has got.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hailer_core::Tier;
use serde::Serialize;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::Alerts;
use super::head;
use super::reach::counts::PeopleProgress;
use super::reach::read::Reach;
use super::tally::{Changes, Counts, Tally};
use super::versions::Kind;
use super::versions::is_current_sql;
use crate::delivery::Class;
use crate::delivery::health;
use crate::delivery::runs::{self, RunStatus};
use crate::platform::db;
use crate::platform::http::ETag;
use crate::platform::problem::{Problem, Result};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AlertState)]
pub(crate) enum State {
    /// It waits for approval.
    Held,
    Sending,
    /// Nothing is pending.
    Sent,
    /// It was cancelled, or rejected before any version was sent.
    Cancelled,
    /// It ran out of time with some still pending, or while it was held.
    Expired,
    /// A later version has taken its place, or it was rejected. Only a report shows such a version.
    Superseded,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Progress {
    #[serde(skip)]
    pub alert_key: i64,
    #[serde(skip)]
    revision: i32,
    pub id: String,
    pub version: i32,
    /// The number of the version that people are under. A held update does not change it.
    #[schema(required)]
    in_force: Option<i32>,
    kind: Kind,
    pub state: State,
    hazard: String,
    headline: String,
    drill: bool,
    /// The token that sent it.
    author: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    approver: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_by: Option<String>,
    accepted_at: DateTime<Utc>,
    expires: DateTime<Utc>,
    pub warnings: Vec<String>,
    audience: Counts,
    /// While the version waits for approval, these are of the one in force.
    #[serde(flatten)]
    pub reach: PeopleProgress,
    /// How many were left out because their place is too vague to judge.
    unjudged: u64,
    changes: Changes,
    /// How many people each named block applies to.
    blocks: BTreeMap<String, u64>,
    /// By their language, how many get another.
    without_translation: BTreeMap<String, u64>,
    /// By broker, and then by tier.
    #[schema(value_type = BTreeMap<String, BTreeMap<String, TierProgress>>)]
    brokers: BTreeMap<String, BTreeMap<Tier, TierProgress>>,
}

impl Progress {
    pub fn etag(&self) -> ETag {
        head::etag(self.alert_key, self.revision)
    }
}

/// Counts of recipients.
#[derive(Default, Serialize, ToSchema)]
struct TierProgress {
    confirmed: i64,
    unrouted: i64,
    refused: i64,
    pending: i64,
    missed: i64,
    /// Deleted from the registry before their turn came.
    removed: i64,
    /// They had opted out, or answered by another way, when their turn came.
    skipped: i64,
    /// From the request, or the approval, to the first confirmation.
    first_ms: Option<f64>,
    last_ms: Option<f64>,
    /// Why some are pending, missed or refused, where something is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// On a broker with a `max_rate`: how long from now until the last of them is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    eta_s: Option<f64>,
}

#[derive(sqlx::FromRow)]
struct VersionRow {
    key: i64,
    alert_key: i64,
    revision: i32,
    in_force: Option<i32>,
    was_ever_sent: bool,
    rejected_by: Option<String>,
    is_partial_cancel: bool,
    id: String,
    number: i32,
    kind: Kind,
    hazard: String,
    headline: String,
    drill: bool,
    author: String,
    approver: Option<String>,
    accepted_at: DateTime<Utc>,
    started_at: Option<DateTime<Utc>>,
    expires_at: DateTime<Utc>,
    superseded: bool,
    planning: bool,
    warnings: Vec<String>,
    audience: Json<Tally>,
    #[sqlx(skip)]
    runs: Vec<RunStatus>,
    #[sqlx(skip)]
    reach: PeopleProgress,
    /// Someone waits for a message, and has not had it by another way.
    #[sqlx(skip)]
    has_pending: bool,
}

/// The number of the version in force of the alert `a`, if any is.
macro_rules! in_force_sql {
    () => {
        "(SELECT max(number) FROM versions WHERE alert = a.id AND started_at IS NOT NULL
              AND ended_at IS NULL AND kind <> 'cancel' AND expires_at > now())"
    };
}

macro_rules! select_versions {
    ($($rest:expr),+) => {
        sqlx::query_as::<_, VersionRow>(concat!(
            "SELECT v.key, a.key AS alert_key, id, number, kind, hazard->>'name' AS hazard,
                    texts->0->0->>'headline' AS headline, drill, author, approver, accepted_at,
                    started_at, expires_at, warnings, audience, planner IS NOT NULL AS planning,
                    ended_at IS NOT NULL AS superseded, revision, rejected_by,
                    (plan #>> '{cancel,is_partial}' = 'true') IS TRUE AS is_partial_cancel,
                    EXISTS (SELECT FROM versions WHERE alert = a.id AND started_at IS NOT NULL)
                        AS was_ever_sent, ", in_force_sql!(), " AS in_force
             FROM alerts a JOIN versions v ON alert = id ", $($rest),+
        ))
    };
}

/// Of the version that waits for approval, or else of the last that was sent.
pub(crate) async fn of(alerts: &Alerts, id: &str) -> Result<Progress> {
    let query = select_versions!("WHERE id = $1 AND ", is_current_sql!()).bind(id);
    let rows = db::with_timeout(query.fetch_all(&alerts.db)).await?;
    describe(alerts, rows).await?.pop().ok_or_else(|| Problem::unknown("alert", id))
}

pub(super) async fn of_version(alerts: &Alerts, id: &str, number: i32) -> Result<Progress> {
    let query = select_versions!("WHERE id = $1 AND number = $2").bind(id).bind(number);
    let rows = db::with_timeout(query.fetch_all(&alerts.db)).await?;
    describe(alerts, rows).await?.pop().ok_or_else(|| super::versions::missing(id, number))
}

/// Of every version, oldest first.
pub(super) async fn of_all_versions(alerts: &Alerts, id: &str) -> Result<Vec<Progress>> {
    let query = select_versions!("WHERE id = $1 ORDER BY number").bind(id);
    let versions = describe(alerts, query.fetch_all(&alerts.db).await?).await?;
    Some(versions).filter(|all| !all.is_empty()).ok_or_else(|| Problem::unknown("alert", id))
}

/// Which alerts to list.
#[derive(Clone, Copy)]
pub(super) struct Filter {
    pub in_force: Option<bool>,
    pub state: Option<State>,
}

/// Of at least `limit` alerts that were raised before the one with the key `before`, if there are so many.
pub(super) async fn list(
    alerts: &Alerts,
    filter: Filter,
    mut before: i64,
    limit: i64,
) -> Result<Vec<Progress>> {
    let mut found = Vec::new();
    // A state depends on the runs, so a page may take several reads to fill.
    while (found.len() as i64) < limit {
        let query = select_versions!(
            "WHERE a.key < $1 AND ",
            is_current_sql!(),
            " AND (($3 = (",
            in_force_sql!(),
            " IS NOT NULL)) IS NOT FALSE)
             AND (NOT $4 OR expires_at > now() AND kind <> 'cancel') ORDER BY a.key DESC LIMIT $2"
        );
        let is_live = matches!(filter.state, Some(State::Held | State::Sending));
        let rows = query
            .bind(before)
            .bind(limit)
            .bind(filter.in_force)
            .bind(is_live)
            .fetch_all(&alerts.db)
            .await?;
        let next = rows.last().map(|row| row.alert_key).filter(|_| rows.len() as i64 == limit);
        let page = describe(alerts, rows).await?.into_iter();
        found.extend(page.filter(|one| filter.state.is_none_or(|state| one.state == state)));
        let Some(next) = next else { break };
        before = next;
    }
    Ok(found)
}

impl VersionRow {
    async fn read_reach(&mut self, alerts: &Alerts) {
        let is_sent = self.started_at.is_some();
        let number =
            if is_sent { Some(self.number) } else { self.in_force.filter(|_| !self.superseded) };
        let Some(number) = number else { return };
        let reach = match Reach::read(alerts, &self.id, number).await {
            Ok(Some(reach)) => reach,
            Ok(None) => return,
            // An alert that has been accepted must not seem to have been refused.
            Err(problem) => {
                self.has_pending = self.runs.iter().any(|run| run.unsettled() > 0);
                return self
                    .reach
                    .trouble
                    .push(format!("its people could not be counted: {problem}"));
            }
        };
        if is_sent {
            // These are newer, so that someone who has just been passed on counts as pending.
            for (run, _) in reach.runs.iter().filter(|(run, _)| run.kind.class != Class::Untold) {
                self.runs.retain(|known| known.key != run.key);
                self.runs.push(run.clone());
            }
            let failover = &alerts.lanes.outlets.failover;
            let waits = |run: &RunStatus| {
                run.unsettled() > 0 && !reach.is_made_up_for(&run.broker, failover)
            };
            self.has_pending = !reach.next.is_empty() || self.runs.iter().any(waits);
        }
        self.reach = reach.progress(alerts);
    }
}

async fn describe(alerts: &Alerts, mut rows: Vec<VersionRow>) -> Result<Vec<Progress>> {
    // Runs are read after their version, so one that is no longer being planned has all its people.
    let keys: Vec<i64> = rows.iter().map(|row| row.key).collect();
    for run in db::with_timeout(runs::of_versions(&alerts.db, &keys)).await? {
        if let Some(row) = rows.iter_mut().find(|row| row.key == run.version)
            && run.kind.class != Class::Untold
        {
            row.runs.push(run);
        }
    }
    for row in &mut rows {
        row.read_reach(alerts).await;
    }
    let unsettled = || rows.iter().flat_map(|row| row.runs.iter()).filter(|r| r.unsettled() > 0);
    let is_paced = |run: &RunStatus| {
        alerts.lanes.outlets.get(&run.broker).is_some_and(|outlet| outlet.config.max_rate.is_some())
    };
    let (any_unsettled, any_paced) = (unsettled().next().is_some(), unsettled().any(is_paced));
    let lanes = if any_unsettled { health::served(&alerts.lanes).await? } else { BTreeMap::new() };
    let backlog = if any_paced { health::pending(&alerts.lanes).await? } else { Vec::new() };
    let now = Utc::now();

    let describe = |row: VersionRow| {
        let ended = row.superseded || row.expires_at <= now;
        let mut brokers: BTreeMap<String, BTreeMap<Tier, TierProgress>> = BTreeMap::new();
        for run in row.runs.iter() {
            let (tier, left) = (run.kind.tier, i64::from(run.unsettled()));
            let (pending, missed) = if ended { (0, left) } else { (left, 0) };
            let ms = |at: DateTime<Utc>| {
                Some(((at - row.started_at?).as_seconds_f64() * 1e4).round().max(0.0) / 10.0)
            };
            let lane = lanes.get(&run.broker).filter(|_| left > 0).and_then(|(up, cause)| {
                let unserved = || "no dispatcher is connected to this broker".to_owned();
                cause.clone().or_else(|| (!up && !ended).then(unserved))
            });
            let sum = brokers.entry(run.broker.clone()).or_default().entry(tier).or_default();
            sum.confirmed += i64::from(run.confirmed);
            sum.unrouted += i64::from(run.unrouted);
            sum.refused += i64::from(run.refused);
            sum.removed += i64::from(run.removed);
            sum.skipped += i64::from(run.skipped);
            sum.pending += pending;
            sum.missed += missed;
            sum.first_ms =
                sum.first_ms.into_iter().chain(run.first_at.and_then(ms)).reduce(f64::min);
            sum.last_ms = sum.last_ms.into_iter().chain(run.last_at.and_then(ms)).reduce(f64::max);
            let own = run.cause.clone().filter(|_| left > 0 || run.refused > 0);
            sum.cause = sum.cause.take().or(lane).or(own);
        }
        for (name, tiers) in &mut brokers {
            let own = row.runs.iter().filter(|run| run.broker == *name && !ended);
            let own: Vec<_> = own.map(|run| (run.kind, run.unsettled().into())).collect();
            let others = backlog.iter().filter(|other| other.version != Some(row.key));
            let outlet = alerts.lanes.outlets.get(name);
            let times = outlet.and_then(|o| health::finish_times(o, row.drill, &own, others));
            for (tier, progress) in tiers {
                progress.eta_s = times.map(|times| times[tier.index()]);
            }
        }
        let unfinished = row.planning || row.has_pending;
        let state = match row.started_at {
            _ if row.kind == Kind::Cancel => State::Cancelled,
            _ if row.rejected_by.is_some() && !row.was_ever_sent => State::Cancelled,
            _ if row.superseded => State::Superseded,
            Some(_) if !unfinished => State::Sent,
            _ if ended => State::Expired,
            Some(_) => State::Sending,
            None => State::Held,
        };
        let (Json(tally), mut warnings) = (row.audience, row.warnings);
        warnings.extend(tally.warnings().filter(|_| !row.is_partial_cancel));
        warnings.extend(tally.language_warning().filter(|_| state == State::Held));
        if row.is_partial_cancel && !row.planning && tally.changes.no_longer_affected == 0 {
            warnings
                .push("nobody who had the alert from this agency is told that it has ended".into());
        }
        Progress {
            alert_key: row.alert_key,
            revision: row.revision,
            in_force: row.in_force,
            rejected_by: row.rejected_by,
            id: row.id,
            version: row.number,
            kind: row.kind,
            state,
            hazard: row.hazard,
            headline: row.headline,
            drill: row.drill,
            author: row.author,
            approver: row.approver,
            accepted_at: row.accepted_at,
            expires: row.expires_at,
            warnings,
            audience: tally.audience,
            reach: row.reach,
            unjudged: tally.unjudged,
            changes: tally.changes,
            blocks: tally.blocks,
            without_translation: tally.without_translation,
            brokers,
        }
    };
    Ok(rows.into_iter().map(describe).collect())
}
