//! Traffic zones.

use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use hailer_core::IncidentId;
use hailer_core::fitness::{Level, Zone};
use hailer_formats::geojson;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::PgConnection;
use sqlx::types::Json as Stored;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Incidents;
use super::transaction::DUE;
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db;
use crate::platform::http::{Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};

/// Zones are limited because every choice of units tests the bounds of each.
const MAX_ZONES: i64 = 1000;

/// A zone's id follows the rules of an incident's.
type ZoneId = IncidentId;

pub(super) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new().routes(routes!(list_zones)).routes(routes!(put_zone, delete_zone))
}

/// A place where traffic is slow for a while.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TrafficZone {
    /// If given, the same as in the path.
    id: Option<String>,
    /// Any GeoJSON with polygons.
    #[schema(value_type = Object)]
    area: Value,
    level: Level,
    /// When it ends.
    until: DateTime<Utc>,
    /// Repairs that the polygons needed.
    #[serde(default, skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl TrafficZone {
    /// One that is stored already need not be within today's limits.
    fn zone(&mut self, is_new: bool) -> Result<Zone> {
        let shapes = geojson::shapes(&self.area, &mut self.warnings);
        let shapes = shapes.map_err(|error| Problem::invalid("area", error))?;
        if is_new {
            hailer_core::Shape::check_all(&shapes)
                .map_err(|error| Problem::invalid("area", error))?;
        }
        Zone::new(shapes, self.level, self.until).map_err(|error| Problem::invalid("area", error))
    }
}

macro_rules! zone_json {
    () => {
        "json_build_object('id', id, 'area', area, 'level', level, 'until', until)"
    };
}

/// The revision of each zone that has not ended, with the zone unless that revision is `known`.
pub(super) async fn live_zones(
    db: &mut PgConnection,
    known: &[i64],
) -> Result<Vec<(i64, Option<Zone>)>> {
    let rows: Vec<(i64, Option<Value>)> = sqlx::query_as(concat!(
        "SELECT revision, CASE WHEN revision <> ALL($1) THEN ",
        zone_json!(),
        " END FROM traffic_zones WHERE until > now()"
    ))
    .bind(known)
    .fetch_all(db)
    .await?;
    // A zone that plain SQL has left invalid is ignored, because it must not stop all dispatching.
    let read = |zone: Value| serde_json::from_value::<TrafficZone>(zone).ok()?.zone(false).ok();
    Ok(rows.into_iter().map(|(revision, zone)| (revision, zone.and_then(read))).collect())
}

#[derive(Serialize, ToSchema)]
struct TrafficZones {
    zones: Vec<TrafficZone>,
    next: Option<String>,
}

/// List the traffic zones that have not ended, by id
#[utoipa::path(get, path = "/v1/traffic", tag = "traffic", params(Paging),
    responses((status = 200, body = TrafficZones)))]
async fn list_zones(
    State(incidents): State<Incidents>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<TrafficZones>> {
    caller.needs(Right::Watch)?;
    let zones: Vec<Stored<TrafficZone>> = sqlx::query_scalar(concat!(
        "SELECT ",
        zone_json!(),
        " FROM traffic_zones WHERE until > now() AND id > $1 ORDER BY id LIMIT $2"
    ))
    .bind(paging.after_text())
    .bind(paging.fetch()?)
    .fetch_all(&incidents.db)
    .await?;
    let mut zones: Vec<TrafficZone> = zones.into_iter().map(|zone| zone.0).collect();
    let next = paging.trim(&mut zones, |zone| zone.id.clone().unwrap_or_default());
    Ok(Json(TrafficZones { zones, next }))
}

/// Set a traffic zone
#[utoipa::path(put, path = "/v1/traffic/{id}", tag = "traffic", params(("id" = String, Path)),
    request_body = TrafficZone, responses((status = 200, body = TrafficZone)))]
async fn put_zone(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<ZoneId>,
    Json(mut zone): Json<TrafficZone>,
) -> Result<Json<TrafficZone>> {
    caller.needs_to_send(false)?;
    if zone.id.get_or_insert_with(|| id.to_string()) != id.as_str() {
        return Err(Problem::invalid("id", "differs from the id in the path"));
    }
    let now = Utc::now();
    if zone.until <= now || zone.until > now + chrono::TimeDelta::days(36_500) {
        return Err(Problem::invalid("until", "must be in the future, and within 100 years"));
    }
    let zone = tokio::task::spawn_blocking(move || zone.zone(true).map(|_| zone)).await??;

    let mut tx = db::begin(&incidents.db).await?;
    let stored = sqlx::query(
        "INSERT INTO traffic_zones (id, area, level, until) SELECT $1, $2, $3 #>> '{}', $4
         WHERE (SELECT count(*) FROM traffic_zones WHERE until > now() AND id <> $1) < $5
         ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, area = excluded.area,
             level = excluded.level, until = excluded.until",
    )
    .bind(id.as_str())
    .bind(&zone.area)
    .bind(Stored(zone.level))
    .bind(zone.until)
    .bind(MAX_ZONES)
    .execute(&mut *tx)
    .await?;
    if stored.rows_affected() == 0 {
        return Err(Problem::conflict(format!("there are {MAX_ZONES} zones already: delete one")));
    }
    let detail = json!({"level": zone.level, "until": zone.until});
    audit::record(&mut *tx, &caller, "traffic.set", id.as_str(), detail).await?;
    tx.commit().await?;
    incidents.signals.announce(DUE);
    Ok(Json(zone))
}

/// End a traffic zone
#[utoipa::path(delete, path = "/v1/traffic/{id}", tag = "traffic", params(("id" = String, Path)),
    responses((status = 204)))]
async fn delete_zone(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<ZoneId>,
) -> Result<StatusCode> {
    caller.needs_to_send(false)?;
    let mut tx = db::begin(&incidents.db).await?;
    let delete = sqlx::query("DELETE FROM traffic_zones WHERE id = $1").bind(id.as_str());
    if delete.execute(&mut *tx).await?.rows_affected() == 0 {
        return Err(Problem::unknown("traffic zone", id));
    }
    audit::record(&mut *tx, &caller, "traffic.delete", id.as_str(), ()).await?;
    tx.commit().await?;
    incidents.signals.announce(DUE);
    Ok(StatusCode::NO_CONTENT)
}
