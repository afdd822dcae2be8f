//! Units and their services, as an operator sees them.

use axum::extract::State;
use chrono::{DateTime, Utc};
use hailer_core::fitness::{Divert, Mode, Unit};
use hailer_core::{Key, Point, SubscriberId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::edit::DispatchContext;
use super::{Incidents, territory, with_context};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};
use crate::registry;

pub(super) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new()
        .routes(routes!(list_units))
        .routes(routes!(get_unit))
        .routes(routes!(list_services))
}

/// Allows the unit itself, those who report for units, and operators.
pub(super) fn may_speak_for(caller: &Caller, unit: &SubscriberId) -> Result<()> {
    if caller.may(Right::Report) { Ok(()) } else { caller.needs_or_is(Right::Send, unit.as_str()) }
}

#[derive(Serialize, ToSchema)]
pub(super) struct UnitStatus {
    #[schema(value_type = String)]
    pub id: SubscriberId,
    service: String,
    capabilities: Vec<String>,
    on_duty: bool,
    /// It has gone off duty during a call, which takes effect when it clears.
    off_duty_on_clearing: bool,
    /// The state of its assignment, or else `off-duty`, `unreachable`, `unlocated`, `stale` or `free`.
    state: String,
    /// The incident that holds it.
    incident: Option<String>,
    /// Its last position, or its station if it has never reported one. Null while it is off duty
    /// and on no incident, when that may be somebody's home; and for a token whose scopes it is outside.
    at: Option<Point>,
    /// When it reported that position.
    seen_at: Option<DateTime<Utc>>,
    fatigue: f64,
    ranking: f64,
}

#[derive(sqlx::FromRow)]
struct UnitJob {
    key: i32,
    state: Option<String>,
    incident: Option<String>,
}

impl UnitJob {
    fn status(self, context: &DispatchContext<'_>) -> Option<UnitStatus> {
        let unit: &Unit = context.cache.fleet.get(Key(self.key.cast_unsigned()))?;
        let rules = context.services.get(&unit.service);
        let idle = match unit.place() {
            _ if !unit.on_duty => "off-duty",
            _ if !unit.reachable => "unreachable",
            None => "unlocated",
            Some(_) if unit.is_stale(rules, context.now) => "stale",
            Some(_) => "free",
        };
        let is_working = unit.on_duty || self.incident.is_some();
        Some(UnitStatus {
            id: unit.id.clone(),
            service: unit.service.clone(),
            capabilities: unit.capabilities.clone(),
            on_duty: unit.on_duty,
            off_duty_on_clearing: !unit.on_duty
                && self.state.as_ref().is_some_and(|state| state != "offered"),
            state: self.state.unwrap_or_else(|| idle.into()),
            incident: self.incident,
            at: unit.place().filter(|_| is_working),
            seen_at: unit.fix.as_ref().map(|fix| fix.at),
            fatigue: unit.record.fatigue(rules, context.now),
            ranking: unit.record.ranking(rules),
        })
    }
}

/// The job that each of these units is on, in their order.
async fn jobs(incidents: &Incidents, keys: &[i32]) -> Result<Vec<UnitJob>> {
    let query = sqlx::query_as(
        "SELECT u.key, a.state, i.id AS incident FROM unnest($1::integer[]) WITH ORDINALITY AS u (key, n)
         LEFT JOIN assignments a ON a.unit_key = u.key AND a.active AND NOT a.drill
         LEFT JOIN incidents i ON i.key = a.incident ORDER BY n",
    );
    Ok(query.bind(keys).fetch_all(&incidents.db).await?)
}

/// These units, in their order.
pub(super) async fn statuses(
    incidents: &Incidents,
    caller: &Caller,
    keys: &[i32],
) -> Result<Vec<UnitStatus>> {
    let rows = jobs(incidents, keys).await?;
    let units = with_context(incidents, |context| {
        Ok(rows.into_iter().filter_map(|row| row.status(context)).collect())
    });
    let mut units: Vec<UnitStatus> = units.await?;
    let ids = units.iter().map(|unit| unit.id.as_str()).collect();
    let hidden = territory::outside(incidents, caller, ids).await?;
    for unit in units.iter_mut().filter(|unit| hidden.contains(unit.id.as_str())) {
        (unit.at, unit.seen_at) = (None, None);
    }
    Ok(units)
}

pub(super) async fn status(
    incidents: &Incidents,
    caller: &Caller,
    id: &SubscriberId,
) -> Result<Json<UnitStatus>> {
    let keys = registry::units::keys(&incidents.db, std::slice::from_ref(id)).await?;
    let keys = Vec::from_iter(keys.iter().map(|(key, _)| key.0.cast_signed()));
    statuses(incidents, caller, &keys)
        .await?
        .pop()
        .map(Json)
        .ok_or_else(|| Problem::unknown("unit", id))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UnitQuery {
    /// Only the units of this service.
    service: Option<String>,
    limit: Option<u32>,
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Units {
    units: Vec<UnitStatus>,
    next: Option<String>,
}

/// List units with their state and place, by id
#[utoipa::path(get, path = "/v1/units", tag = "units", params(UnitQuery),
    responses((status = 200, body = Units)))]
async fn list_units(
    State(incidents): State<Incidents>,
    caller: Caller,
    Query(UnitQuery { service, limit, after }): Query<UnitQuery>,
) -> Result<Json<Units>> {
    caller.needs(Right::Watch)?;
    let paging = Paging { limit, after };
    let (service, after) = (service.as_deref(), paging.after_text());
    let mut page = registry::units::page(&incidents.db, service, after, paging.fetch()?).await?;
    let next = paging.trim(&mut page, |(_, id)| id.clone());
    let keys = Vec::from_iter(page.into_iter().map(|(key, _)| key));
    let units = statuses(&incidents, &caller, &keys).await?;
    Ok(Json(Units { units, next }))
}

/// Show a unit
#[utoipa::path(get, path = "/v1/units/{id}", tag = "units", params(("id" = String, Path)),
    responses((status = 200, body = UnitStatus)))]
async fn get_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
) -> Result<Json<UnitStatus>> {
    caller.needs_or_is(Right::Watch, id.as_str())?;
    status(&incidents, &caller, &id).await
}

#[derive(Serialize, ToSchema)]
struct ServiceSummary {
    name: String,
    mode: Mode,
    divert: Divert,
    timeout_s: f64,
    max_eta_s: f64,
}

#[derive(Serialize, ToSchema)]
struct ServiceList {
    services: Vec<ServiceSummary>,
}

/// List the services that an incident can ask for
#[utoipa::path(get, path = "/v1/services", tag = "units",
    responses((status = 200, body = ServiceList)))]
async fn list_services(
    State(incidents): State<Incidents>,
    caller: Caller,
) -> Result<Json<ServiceList>> {
    caller.needs(Right::Watch)?;
    let summary = |name: &str| {
        let rules = incidents.services.get(name);
        let (timeout_s, max_eta_s) = (rules.timeout.secs_f64(), rules.max_eta.secs_f64());
        ServiceSummary {
            name: name.into(),
            mode: rules.mode,
            divert: rules.divert,
            timeout_s,
            max_eta_s,
        }
    };
    let services = with_context(&incidents, |s| {
        Ok(s.cache.services(&incidents).into_iter().map(summary).collect())
    });
    Ok(Json(ServiceList { services: services.await? }))
}
