//! Reading and writing incidents.

use chrono::{DateTime, Utc};
use hailer_core::{IncidentId, Key, Span};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor};

use super::Incidents;
use super::details::Details;
use super::diversion::EnRoute;
use super::edit::IncidentEdit;
use super::incident::{Assignment, Diversion, Incident, IncidentState, Proposal};
use crate::delivery::notices::{last_dispatch_sql, offer_outcome_sql};
use crate::platform::http::IfMatch;
use crate::platform::problem::{Problem, Result};
use crate::registry::lookup::is_available_sql;

/// An SQL condition on an active assignment `a`: its unit was deleted, or went off duty without
/// answering.
macro_rules! withdrawn {
    () => {
        concat!("a.agency IS NULL AND NOT ", is_available_sql!("a.unit_key", "a.state = 'offered'"))
    };
}

/// The keys of incidents with an assignment that has timed out by `$now`, is withdrawn, or is an
/// offer that no consumer took.
macro_rules! expiring_offers {
    ($now:literal) => {
        concat!(
            "SELECT incident FROM assignments a
             WHERE active AND (state = 'offered' AND answer_by <= ",
            $now,
            " OR ",
            withdrawn!(),
            "
                 OR state = 'offered' AND NOT waits AND (
                     SELECT delivery IN ('unrouted', 'refused')
                     FROM incidents i, LATERAL (",
            last_dispatch_sql!("a.unit", "i.id"),
            ") told
                     WHERE i.key = a.incident))"
        )
    };
}

macro_rules! select {
    ($($rest:expr),+) => {
        sqlx::query_as(concat!(
            "SELECT i.*, (SELECT agency FROM lent_incidents WHERE incident = i.key) AS for_agency, (
                 SELECT json_agg(a ORDER BY number) FROM (
                     SELECT *, active AND ", withdrawn!(), " AS withdrawn,
                         (SELECT true FROM aid_ledgers WHERE active AND in_touch_until < now() AND peer IN (
                              a.agency, (SELECT agency FROM lent_incidents WHERE incident = i.key))) AS out_of_touch,
                         CASE WHEN state = 'timed-out' AND agency IS NULL
                              THEN (", offer_outcome_sql!("a.unit", "i.id", "a.answer_by"), ") END AS offer_delivery
                     FROM assignments a LEFT JOIN LATERAL (", last_dispatch_sql!("a.unit", "i.id"), ") told ON agency IS NULL
                     WHERE incident = i.key
                 ) a
             ) AS assignments,
             (SELECT diversions FROM suggested_diversions WHERE incident = i.key) FROM incidents i ",
            $($rest),+
        ))
    };
}

#[derive(sqlx::FromRow)]
struct Row {
    key: i64,
    id: String,
    drill: bool,
    alert: Option<String>,
    for_agency: Option<String>,
    details: Json<Details>,
    version: i32,
    opened_at: DateTime<Utc>,
    closed_at: Option<DateTime<Utc>>,
    proposals: Option<Json<Vec<Proposal>>>,
    assignments: Option<Json<Vec<Assignment>>>,
    diversions: Option<Json<Vec<Diversion>>>,
}

impl Row {
    fn incident(self) -> Result<Incident> {
        let mut incident = Incident {
            key: self.key,
            id: self.id.parse().map_err(Problem::internal)?,
            state: self.closed_at.map_or(IncidentState::Open, |_| IncidentState::Closed),
            version: self.version,
            details: self.details.0,
            drill: self.drill,
            alert: self.alert,
            for_agency: self.for_agency,
            opened_at: self.opened_at,
            closed_at: self.closed_at,
            assignments: self.assignments.unwrap_or_default().0,
            proposals: self.proposals.unwrap_or_default().0,
            shortfall: Default::default(),
            diversions: self.diversions.unwrap_or_default().0,
            warnings: Vec::new(),
        };
        // An earlier release knew no other source.
        for timed in incident.assignments.iter_mut().filter(|it| it.eta_s.is_some()) {
            timed.eta_source.get_or_insert_default();
        }
        incident.count_shortfall();
        Ok(incident)
    }
}

fn incidents(rows: Vec<Row>) -> Result<Vec<Incident>> {
    rows.into_iter().map(Row::incident).collect()
}

pub(crate) async fn get(db: impl PgExecutor<'_>, id: &IncidentId) -> Result<Incident> {
    let row: Option<Row> = select!("WHERE id = $1").bind(id.as_str()).fetch_optional(db).await?;
    row.ok_or_else(|| Problem::unknown("incident", id))?.incident()
}

/// Fails unless the incident is as the client last saw it. The lock on its row keeps it so, also
/// against plain SQL, until the transaction ends.
pub(super) async fn check_unchanged(
    db: &mut PgConnection,
    id: &IncidentId,
    if_match: &IfMatch,
) -> Result<()> {
    if !if_match.is_given() {
        return Ok(());
    }
    let lock = sqlx::query("SELECT FROM incidents WHERE id = $1 FOR NO KEY UPDATE");
    let current = match lock.bind(id.as_str()).fetch_optional(&mut *db).await? {
        Some(_) => Some(get(db, id).await?.etag()?),
        None => None,
    };
    if_match.check(format!("the incident `{id}`"), current.as_ref())
}

pub(super) async fn of_alert(db: &mut PgConnection, alert: &str) -> Result<Option<Incident>> {
    let row: Option<Row> = select!("WHERE alert = $1").bind(alert).fetch_optional(db).await?;
    row.map(Row::incident).transpose()
}

pub(super) async fn with_keys(db: &mut PgConnection, keys: Vec<i64>) -> Result<Vec<Incident>> {
    incidents(select!("WHERE key = ANY($1)").bind(keys).fetch_all(db).await?)
}

/// Newest first.
pub(super) async fn page(
    db: impl PgExecutor<'_>,
    state: Option<IncidentState>,
    before: i64,
    limit: i64,
) -> Result<Vec<Incident>> {
    let query = match state {
        None => select!("WHERE key < $1 ORDER BY key DESC LIMIT $2"),
        Some(IncidentState::Open) => {
            select!("WHERE key < $1 AND closed_at IS NULL ORDER BY key DESC LIMIT $2")
        }
        Some(IncidentState::Closed) => {
            select!("WHERE key < $1 AND closed_at IS NOT NULL ORDER BY key DESC LIMIT $2")
        }
    };
    incidents(query.bind(before).bind(limit).fetch_all(db).await?)
}

/// Those that come `after` this [`Incident::urgency`], in that order.
pub(super) async fn page_by_urgency(
    db: impl PgExecutor<'_>,
    state: Option<IncidentState>,
    after: i64,
    limit: i64,
) -> Result<Vec<Incident>> {
    macro_rules! among {
        ($condition:literal) => {
            select!(
                "JOIN (SELECT key, urgency FROM incidents, LATERAL (
                           SELECT ((drill::int * 10 + (details ->> 'priority')::bigint) << 48) + key AS urgency) u
                       WHERE urgency > $1 AND ",
                $condition,
                " ORDER BY urgency LIMIT $2) page USING (key) ORDER BY urgency"
            )
        };
    }
    let query = match state {
        None => among!("true"),
        Some(IncidentState::Open) => among!("closed_at IS NULL"),
        Some(IncidentState::Closed) => among!("closed_at IS NOT NULL"),
    };
    incidents(query.bind(after).bind(limit).fetch_all(db).await?)
}

/// The incidents, other than those `loaded`, that have a timed-out or withdrawn assignment, a
/// proposal or suggestion to refresh, or a shortfall in one of the `ready` services. A shortfall in
/// one that is `diverting` counts too, if the incident is more urgent than `least_urgent`.
pub(super) async fn waiting(
    db: &mut PgConnection,
    now: DateTime<Utc>,
    ready: Vec<String>,
    (diverting, least_urgent): (&[String], i32),
    loaded: Vec<i64>,
) -> Result<Vec<Incident>> {
    let query = select!(
        "WHERE key <> ALL($3) AND key = ANY(ARRAY(",
        expiring_offers!("$1"),
        " UNION SELECT incident FROM suggested_diversions
          UNION SELECT key FROM incidents
                WHERE short <> '{}' AND (short && $2 OR proposals IS NOT NULL
                    OR short && $4 AND (details ->> 'priority')::int < $5)))"
    );
    incidents(
        query
            .bind(now)
            .bind(ready)
            .bind(loaded)
            .bind(diverting)
            .bind(least_urgent)
            .fetch_all(db)
            .await?,
    )
}

/// The units of these services that are on their way to live incidents.
pub(super) async fn en_route(db: &mut PgConnection, services: &[String]) -> Result<Vec<EnRoute>> {
    if services.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as(
        "SELECT unit_key, i.id AS incident, (details ->> 'priority')::int AS priority, accepted_at
         FROM assignments a JOIN incidents i ON i.key = a.incident
         WHERE active AND NOT a.drill AND state IN ('offered', 'accepted') AND service = ANY($1)
             AND agency IS NULL",
    );
    Ok(query.bind(services).fetch_all(db).await?)
}

/// The live incident, other than those `loaded`, that holds this unit.
pub(super) async fn holding(
    db: &mut PgConnection,
    unit: Key,
    loaded: Vec<i64>,
) -> Result<Option<Incident>> {
    let query = select!(
        "WHERE key <> ALL($2) AND key = (SELECT incident FROM assignments WHERE unit_key = $1 AND active AND NOT drill)"
    );
    let row: Option<Row> = query.bind(unit.0.cast_signed()).bind(loaded).fetch_optional(db).await?;
    row.map(Row::incident).transpose()
}

/// Whether more than `count` incidents are short of units.
pub(super) async fn more_are_short_than(db: &mut PgConnection, count: i64) -> sqlx::Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM incidents WHERE short <> '{}' OFFSET $1)";
    sqlx::query_scalar(query).bind(count).fetch_one(db).await
}

/// Returns whether there may be work to do, and the seconds until the next offer times out.
pub(super) async fn pending_work(db: impl PgExecutor<'_>) -> sqlx::Result<(bool, Option<f64>)> {
    sqlx::query_as(concat!(
        "SELECT EXISTS (SELECT FROM incidents WHERE short <> '{}')
                OR EXISTS (SELECT FROM alert_needs)
                OR EXISTS (SELECT FROM suggested_diversions) OR EXISTS (",
        expiring_offers!("now()"),
        "), (SELECT extract(epoch FROM min(answer_by) - now())::float8 FROM assignments
              WHERE active AND state = 'offered')"
    ))
    .fetch_one(db)
    .await
}

/// Stores a new incident with no units yet. Returns `None` if the id is taken.
pub(super) async fn insert(
    db: &mut PgConnection,
    id: &IncidentId,
    details: &Details,
    drill: bool,
    alert: Option<&str>,
    now: DateTime<Utc>,
) -> Result<Option<IncidentEdit>> {
    let row: Option<Row> = sqlx::query_as(
        "INSERT INTO incidents (id, request, details, drill, alert, opened_at)
         VALUES ($1, $2::json, $2::json, $3, $4, $5) ON CONFLICT (id) DO NOTHING
         RETURNING *, NULL::text AS for_agency, NULL::json AS assignments, NULL::json AS diversions",
    )
    .bind(id.as_str())
    .bind(serde_json::to_string(details)?)
    .bind(drill)
    .bind(alert)
    .bind(now)
    .fetch_optional(db)
    .await?;
    row.map(|row| Ok(IncidentEdit { revised: true, ..row.incident()?.into() })).transpose()
}

/// The details that an incident was opened with.
pub(super) async fn request(db: &mut PgConnection, incident: &Incident) -> Result<Details> {
    let query = sqlx::query_scalar("SELECT request FROM incidents WHERE key = $1");
    let Json(details) = query.bind(incident.key).fetch_one(db).await?;
    Ok(details)
}

pub(super) async fn set_request(
    db: &mut PgConnection,
    incident: &Incident,
    request: &Details,
) -> Result<()> {
    let query = sqlx::query("UPDATE incidents SET request = $2::json WHERE key = $1");
    query.bind(incident.key).bind(serde_json::to_string(request)?).execute(db).await?;
    Ok(())
}

/// Writes the incident, its changed assignments and the choices made, in one statement.
pub(super) async fn update(db: &mut PgConnection, edit: &IncidentEdit) -> Result<()> {
    let incident = &edit.incident;
    let short = incident.shortfall.iter().filter(|(_, missing)| **missing > 0);
    let changed_assignments = edit.changed_assignments.iter().map(|&number| {
        let assignment = &incident.assignments[number];
        let mut row = serde_json::to_value(assignment)?;
        (row["number"], row["unit_key"]) = (number.into(), assignment.unit_key.into());
        (row["waits"], row["by_hand"]) = (assignment.waits.into(), assignment.by_hand.into());
        Ok(row)
    });
    let proposals = Some(&incident.proposals).filter(|proposals| !proposals.is_empty());
    let diversions = Some(&incident.diversions).filter(|diversions| !diversions.is_empty());
    sqlx::query(
        "WITH revised AS (
             UPDATE incidents SET details = $2::json, version = $3, closed_at = $4, short = $5,
                 proposals = $6::json
             WHERE key = $1
         ), explained AS (
             INSERT INTO choices (incident, choice) SELECT $1, json_array_elements($7::json)
         ), unsuggested AS (
             DELETE FROM suggested_diversions WHERE incident = $1 AND $10::json IS NULL
         ), suggested AS (
             INSERT INTO suggested_diversions SELECT $1, $10::json WHERE $10::json IS NOT NULL
             ON CONFLICT (incident) DO UPDATE SET diversions = excluded.diversions
         )
         INSERT INTO assignments (incident, drill, number, unit_key, unit, service, state, fitness,
             eta_s, offered_at, answer_by, accepted_at, arrived_at, ended_at, rating,
             eta_source, waits, diverted_from, diverted_to, transport_at, destination,
             destination_due_at, destination_at, agency, replaced_by, by_hand, taken_back)
         SELECT $1, $8, number, unit_key, unit, service, state, fitness,
             eta_s, offered_at, answer_by, accepted_at, arrived_at, ended_at, rating,
             eta_source, waits, diverted_from, diverted_to, transport_at, destination,
             destination_due_at, destination_at, agency, replaced_by, by_hand, taken_back
         FROM jsonb_populate_recordset(NULL::assignments, $9)
         ON CONFLICT (incident, number) DO UPDATE SET service = excluded.service,
             first_offered_at = least(assignments.first_offered_at, assignments.offered_at),
             state = excluded.state, fitness = excluded.fitness, eta_s = excluded.eta_s,
             offered_at = excluded.offered_at, answer_by = excluded.answer_by,
             accepted_at = excluded.accepted_at, arrived_at = excluded.arrived_at,
             ended_at = excluded.ended_at, rating = excluded.rating,
             eta_source = excluded.eta_source, waits = excluded.waits,
             diverted_from = excluded.diverted_from, diverted_to = excluded.diverted_to,
             transport_at = excluded.transport_at, destination = excluded.destination,
             destination_due_at = excluded.destination_due_at, destination_at = excluded.destination_at,
             replaced_by = excluded.replaced_by, by_hand = excluded.by_hand,
             taken_back = excluded.taken_back",
    )
    .bind(incident.key)
    .bind(serde_json::to_string(&incident.details)?)
    .bind(incident.version)
    .bind(incident.closed_at)
    .bind(short.map(|(service, _)| service.as_str()).collect::<Vec<&str>>())
    .bind(proposals.map(serde_json::to_string).transpose()?)
    .bind(serde_json::to_string(&edit.choices)?)
    .bind(incident.drill)
    .bind(changed_assignments.collect::<Result<Value>>()?)
    .bind(diversions.map(serde_json::to_string).transpose()?)
    .execute(db)
    .await?;
    Ok(())
}

/// An incident's choices with their keys, oldest first.
pub(super) async fn choices(
    db: impl PgExecutor<'_>,
    incident: &Incident,
    after: i64,
    limit: i64,
) -> sqlx::Result<Vec<(i64, Value)>> {
    sqlx::query_as(
        "SELECT key, choice FROM choices WHERE incident = $1 AND key > $2 ORDER BY key LIMIT $3",
    )
    .bind(incident.key)
    .bind(after)
    .bind(limit)
    .fetch_all(db)
    .await
}

/// The same, newest first.
pub(super) async fn latest_choices(
    db: impl PgExecutor<'_>,
    incident: &Incident,
    before: i64,
    limit: i64,
) -> sqlx::Result<Vec<(i64, Value)>> {
    let query = sqlx::query_as(
        "SELECT key, choice FROM choices WHERE incident = $1 AND key < $2 ORDER BY key DESC LIMIT $3",
    );
    query.bind(incident.key).bind(before).bind(limit).fetch_all(db).await
}

/// Removes incidents that closed as long ago as alerts are kept, zones that have ended, and the
/// records of units that have been deleted.
pub(crate) async fn prune(incidents: &Incidents, keep: Span) -> Result<()> {
    sqlx::query(concat!(
        "WITH zones AS (DELETE FROM traffic_zones WHERE until < now()),
         records AS (
             DELETE FROM unit_records r WHERE NOT ",
        is_available_sql!("r.key", "false"),
        "
         )
         DELETE FROM incidents WHERE closed_at < now() - make_interval(secs => $1)"
    ))
    .bind(keep.secs_f64())
    .execute(&incidents.db)
    .await?;
    Ok(())
}

/// These alerts are being removed. Their ids are then free for others, which must not inherit
/// their incidents.
pub(crate) async fn forget_alerts(db: &mut PgConnection, alerts: &[String]) -> Result<()> {
    let update = sqlx::query("UPDATE incidents SET alert = NULL WHERE alert = ANY($1)");
    update.bind(alerts).execute(db).await?;
    Ok(())
}
