//! Putting units on and off duty: one, or a whole shift.

use std::collections::BTreeSet;

use axum::extract::State;
use hailer_core::SubscriberId;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Incidents;
use super::units::{self, UnitStatus};
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db;
use crate::platform::http::{Json, Path};
use crate::platform::problem::{Problem, Result};
use crate::registry;

pub(super) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new().routes(routes!(set_duty)).routes(routes!(change_shift))
}

/// Changes all of these units or none. Returns the keys of those that it has changed.
async fn change(incidents: &Incidents, caller: &Caller, shift: &Shift) -> Result<Vec<i32>> {
    if caller.drills_only {
        caller.needs_to_send(false)?;
    }
    let mut tx = db::begin(&incidents.db).await?;
    let changed =
        registry::units::set_duty(&mut tx, &shift.on, &shift.off, shift.others_off).await?;
    for (_, id, on_duty) in &changed {
        audit::record(&mut *tx, caller, "unit.duty", id, json!({"on_duty": on_duty})).await?;
    }
    tx.commit().await?;
    incidents.signals.announce(registry::CHANGED);
    Ok(changed.into_iter().map(|(key, ..)| key).collect())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Duty {
    on_duty: bool,
}

/// Put a unit on or off duty
#[utoipa::path(put, path = "/v1/units/{id}/duty", tag = "units", params(("id" = String, Path)),
    request_body = Duty, responses((status = 200, body = UnitStatus)))]
async fn set_duty(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
    Json(Duty { on_duty }): Json<Duty>,
) -> Result<Json<UnitStatus>> {
    units::may_speak_for(&caller, &id)?;
    let mut shift = Shift::default();
    if on_duty { &mut shift.on } else { &mut shift.off }.push(id.clone());
    change(&incidents, &caller, &shift).await?;
    units::status(&incidents, &caller, &id).await
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
struct Shift {
    #[schema(value_type = Vec<String>)]
    on: Vec<SubscriberId>,
    #[schema(value_type = Vec<String>)]
    off: Vec<SubscriberId>,
    /// Every other unit of the same services as those in `on` goes off duty.
    others_off: bool,
}

#[derive(Serialize, ToSchema)]
struct ShiftChanged {
    /// Those that were named, and any others that have gone off duty, by id.
    units: Vec<UnitStatus>,
}

/// Change the shift: all of these units at once, or none
#[utoipa::path(post, path = "/v1/shifts", tag = "units", request_body = Shift,
    responses((status = 200, body = ShiftChanged)))]
async fn change_shift(
    State(incidents): State<Incidents>,
    caller: Caller,
    Json(shift): Json<Shift>,
) -> Result<Json<ShiftChanged>> {
    if !caller.may(Right::Report) {
        caller.needs(Right::Send)?;
    }
    if shift.on.is_empty() && (shift.others_off || shift.off.is_empty()) {
        return Err(Problem::invalid("on", "names no unit"));
    }
    let on = BTreeSet::from_iter(&shift.on);
    if let Some(both) = shift.off.iter().find(|unit| on.contains(unit)) {
        return Err(Problem::invalid("off", format!("`{both}` is also in `on`")));
    }
    let named = registry::units::keys(&incidents.db, &[&shift.on[..], &shift.off].concat()).await?;
    let mut keys = BTreeSet::from_iter(named.iter().map(|(key, _)| key.0.cast_signed()));
    keys.extend(change(&incidents, &caller, &shift).await?);
    let mut units = units::statuses(&incidents, &caller, &Vec::from_iter(keys)).await?;
    units.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(Json(ShiftChanged { units }))
}
