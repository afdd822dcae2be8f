//! Hospitals, and other places that units take patients to.

mod import;
pub(super) mod ranking;

use axum::extract::State;
use axum::http::StatusCode;
use hailer_core::{Point, SubscriberId};
use hailer_formats::facilities::MOST;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::types::Json as Stored;
use sqlx::{PgConnection, PgExecutor};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Incidents;
use super::details::{MAX_LINE_BYTES, capability_names, check_place};
use crate::platform::access::{Caller, Right, Role, audit};
use crate::platform::db;
use crate::platform::http::{ETag, IfMatch, Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};
use crate::registry::lookup;

/// It is the recipient of messages, as a subscriber's is.
pub(crate) type FacilityId = SubscriberId;

pub(super) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new()
        .routes(routes!(list_facilities, import::import_facilities))
        .routes(routes!(get_facility, put_facility, delete_facility))
        .routes(routes!(ranking::list_destinations))
}

#[derive(Clone, PartialEq, Deserialize, Serialize, ToSchema)]
struct Facility {
    #[schema(value_type = String)]
    id: FacilityId,
    #[schema(required)]
    name: Option<String>,
    at: Point,
    capabilities: Vec<String>,
    accepting: bool,
}

/// What is left out stays as it was.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FacilityChange {
    /// If given, the same as in the path.
    id: Option<String>,
    name: Option<String>,
    /// A new facility needs it.
    at: Option<Point>,
    capabilities: Option<Vec<String>>,
    /// A new facility accepts, unless this says otherwise.
    accepting: Option<bool>,
}

impl FacilityChange {
    fn applied(self, id: FacilityId, old: Option<&Facility>) -> Result<Facility> {
        if self.id.is_some_and(|given| given != id.as_str()) {
            return Err(Problem::invalid("id", "differs from the id in the path"));
        }
        if self.name.as_ref().is_some_and(|name| name.len() > MAX_LINE_BYTES) {
            return Err(Problem::invalid("name", format!("is longer than {MAX_LINE_BYTES} bytes")));
        }
        let at = self.at.or(old.map(|old| old.at));
        let at = at.ok_or_else(|| {
            Problem::invalid("at", format!("is required, since there is no facility `{id}` yet"))
        })?;
        check_place(at)?;
        let capabilities = self.capabilities.as_ref().or(old.map(|old| &old.capabilities));
        Ok(Facility {
            id,
            name: self.name.or_else(|| old?.name.clone()),
            at,
            capabilities: capability_names(capabilities.into_iter().flatten().map(String::as_str))?,
            accepting: self.accepting.or(old.map(|old| old.accepting)).unwrap_or(true),
        })
    }
}

/// By id: the one that is named, or else those `after`.
async fn load(
    db: impl PgExecutor<'_>,
    only: Option<&FacilityId>,
    after: &str,
    limit: i64,
) -> Result<Vec<Facility>> {
    let query = sqlx::query_scalar(
        "SELECT json_build_object('id', id, 'name', name, 'at', json_build_object('lat', lat, 'lon', lon),
                                  'capabilities', capabilities, 'accepting', accepting)
         FROM facilities WHERE (id = $1) IS NOT FALSE AND id > $2 ORDER BY id LIMIT $3",
    );
    let rows: Vec<Stored<Facility>> =
        query.bind(only.map(FacilityId::as_str)).bind(after).bind(limit).fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| row.0).collect())
}

async fn all(db: impl PgExecutor<'_>) -> Result<Vec<Facility>> {
    load(db, None, "", i64::MAX).await
}

async fn find(db: impl PgExecutor<'_>, id: &FacilityId) -> Result<Option<Facility>> {
    Ok(load(db, Some(id), "", 1).await?.pop())
}

/// Changes take turns, so that an import and an operator do not undo each other's.
async fn begin(incidents: &Incidents) -> Result<db::Transaction> {
    let mut tx = db::begin(&incidents.db).await?;
    sqlx::query("SELECT pg_advisory_xact_lock('facilities'::regclass::oid::bigint)")
        .execute(&mut *tx)
        .await?;
    Ok(tx)
}

async fn save(db: &mut PgConnection, facilities: &[Facility]) -> Result<()> {
    let upsert = sqlx::query(
        "INSERT INTO facilities (id, name, lat, lon, capabilities, accepting)
         SELECT id, name, (at ->> 'lat')::float8, (at ->> 'lon')::float8, capabilities, accepting
         FROM jsonb_to_recordset($1) AS f (id text, name text, at jsonb, capabilities text[], accepting boolean)
         ON CONFLICT (id) DO UPDATE SET name = excluded.name, lat = excluded.lat, lon = excluded.lon,
             capabilities = excluded.capabilities, accepting = excluded.accepting",
    );
    upsert.bind(Stored(facilities)).execute(&mut *db).await?;
    let count: i64 = sqlx::query_scalar("SELECT count(*) FROM facilities").fetch_one(db).await?;
    match count as usize > MOST {
        true => Err(Problem::conflict(format!("there can be at most {MOST} facilities"))),
        false => Ok(()),
    }
}

/// Why a new facility cannot have a subscriber's id.
const ID_IS_TAKEN: &str = "a subscriber has it, and would get the notices about patients";

#[derive(Serialize, ToSchema)]
struct Facilities {
    facilities: Vec<Facility>,
    next: Option<String>,
}

/// Crews choose among facilities too.
fn may_see(caller: &Caller) -> Result<()> {
    if caller.may(Right::Report) { Ok(()) } else { caller.needs(Right::Watch) }
}

/// List facilities, by id
#[utoipa::path(get, path = "/v1/facilities", tag = "facilities", params(Paging), responses((status = 200, body = Facilities)))]
async fn list_facilities(
    State(incidents): State<Incidents>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Facilities>> {
    may_see(&caller)?;
    let mut facilities = load(&incidents.db, None, paging.after_text(), paging.fetch()?).await?;
    let next = paging.trim(&mut facilities, |facility| facility.id.to_string());
    Ok(Json(Facilities { facilities, next }))
}

/// Show a facility
#[utoipa::path(get, path = "/v1/facilities/{id}", tag = "facilities", params(("id" = String, Path)),
    responses((status = 200, body = Facility, headers(("ETag" = String)))))]
async fn get_facility(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<FacilityId>,
) -> Result<(ETag, Json<Facility>)> {
    may_see(&caller)?;
    let facility =
        find(&incidents.db, &id).await?.ok_or_else(|| Problem::unknown("facility", id))?;
    Ok((ETag::of(&facility)?, Json(facility)))
}

#[derive(Serialize, ToSchema)]
struct FacilitySet {
    #[serde(flatten)]
    facility: Facility,
    /// The units that are on their way to a facility that does not accept.
    warnings: Vec<String>,
}

/// Add a facility, or change it
#[utoipa::path(put, path = "/v1/facilities/{id}", tag = "facilities", params(("id" = String, Path), IfMatch),
    request_body = FacilityChange, responses((status = 200, body = FacilitySet, headers(("ETag" = String)))))]
async fn put_facility(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<FacilityId>,
    if_match: IfMatch,
    Json(change): Json<FacilityChange>,
) -> Result<(ETag, Json<FacilitySet>)> {
    // A hospital's own system reports whether it accepts.
    let is_report = change.name.is_none() && change.at.is_none() && change.capabilities.is_none();
    if !(is_report && caller.role == Role::Reporter) {
        caller.needs_to_send(false)?;
    }
    let mut tx = begin(&incidents).await?;
    let old = find(&mut *tx, &id).await?;
    if_match
        .check(format!("the facility `{id}`"), old.as_ref().map(ETag::of).transpose()?.as_ref())?;
    if old.is_none() && !lookup::keys_of(&mut *tx, &[id.as_str()]).await?.is_empty() {
        return Err(Problem::invalid("id", ID_IS_TAKEN));
    }
    let facility = change.applied(id, old.as_ref())?;
    if old.as_ref() != Some(&facility) {
        save(&mut tx, std::slice::from_ref(&facility)).await?;
        let detail = json!({"accepting": facility.accepting});
        audit::record(&mut *tx, &caller, "facility.set", facility.id.as_str(), detail).await?;
    }
    let inbound = sqlx::query_scalar(
        "SELECT unit FROM assignments
         WHERE NOT $2 AND active AND NOT drill AND destination = $1 AND destination_at IS NULL ORDER BY unit",
    );
    let inbound: Vec<String> =
        inbound.bind(facility.id.as_str()).bind(facility.accepting).fetch_all(&mut *tx).await?;
    tx.commit().await?;
    let warnings = inbound
        .iter()
        .map(|unit| format!("`{unit}` is on its way there, and has not been told"))
        .collect();
    Ok((ETag::of(&facility)?, Json(FacilitySet { facility, warnings })))
}

/// Remove a facility. A unit that is on its way there keeps it as its destination
#[utoipa::path(delete, path = "/v1/facilities/{id}", tag = "facilities", params(("id" = String, Path), IfMatch),
    responses((status = 204)))]
async fn delete_facility(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<FacilityId>,
    if_match: IfMatch,
) -> Result<StatusCode> {
    caller.needs_to_send(false)?;
    let mut tx = begin(&incidents).await?;
    let old = find(&mut *tx, &id).await?;
    if_match
        .check(format!("the facility `{id}`"), old.as_ref().map(ETag::of).transpose()?.as_ref())?;
    old.ok_or_else(|| Problem::unknown("facility", &id))?;
    sqlx::query("DELETE FROM facilities WHERE id = $1").bind(id.as_str()).execute(&mut *tx).await?;
    audit::record(&mut *tx, &caller, "facility.delete", id.as_str(), ()).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
