//! Incidents over HTTP.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use hailer_core::fitness::{Action, Rating};
use hailer_core::{IncidentId, SubscriberId};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::details::{IncidentChange, NewIncident};
use super::facilities::{self, FacilityId};
use super::incident::{Explanation, Incident, IncidentState};
use super::namesakes::Whose;
use super::{Incidents, responses, shifts, store, territory, traffic, units};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Body, ETag, IfMatch, Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};

pub(crate) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new()
        .routes(routes!(open_incident, list_incidents))
        .routes(routes!(preview_incident))
        .routes(routes!(get_incident, change_incident))
        .routes(routes!(list_choices))
        .routes(routes!(list_candidates))
        .routes(routes!(confirm_proposals))
        .routes(routes!(close_incident))
        .routes(routes!(answer_for_unit))
        .routes(routes!(assign_unit))
        .routes(routes!(divert_unit))
        .routes(routes!(release_unit))
        .routes(routes!(recall_unit))
        .routes(routes!(rate_unit))
        .merge(units::routes())
        .merge(shifts::routes())
        .merge(facilities::routes())
        .merge(responses::routes())
        .merge(traffic::routes())
}

type Answer = Result<(ETag, Json<Incident>)>;

async fn tagged(incidents: &Incidents, caller: &Caller, mut incident: Incident) -> Answer {
    territory::limit_incident(incidents, caller, &mut incident).await?;
    Ok((incident.etag()?, Json(incident)))
}

/// Open an incident, and send the fittest units
#[utoipa::path(post, path = "/v1/incidents", tag = "incidents", request_body = NewIncident,
    responses((status = 201, body = Incident, headers(("ETag" = String))),
              (status = 200, body = Incident, description = "A repeat", headers(("ETag" = String)))))]
async fn open_incident(
    State(incidents): State<Incidents>,
    caller: Caller,
    Json(new): Json<NewIncident>,
) -> Result<(StatusCode, ETag, Json<Incident>)> {
    let (incident, is_new) = super::open(&incidents, &caller, new).await?;
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    let (etag, incident) = tagged(&incidents, &caller, incident).await?;
    Ok((status, etag, incident))
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum IncidentOrder {
    Newest,
    Urgent,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct IncidentQuery {
    #[param(inline)]
    state: Option<IncidentState>,
    /// `urgent` is the order in which they get units: live before drills, by priority, the oldest first.
    #[param(inline)]
    order: Option<IncidentOrder>,
    limit: Option<u32>,
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Incidents)]
struct IncidentPage {
    incidents: Vec<Incident>,
    next: Option<String>,
}

/// List incidents, by default the newest first
#[utoipa::path(get, path = "/v1/incidents", tag = "incidents", params(IncidentQuery),
    responses((status = 200, body = IncidentPage)))]
async fn list_incidents(
    State(incidents): State<Incidents>,
    caller: Caller,
    Query(IncidentQuery { state, order, limit, after }): Query<IncidentQuery>,
) -> Result<Json<IncidentPage>> {
    caller.needs(Right::Watch)?;
    let paging = Paging { limit, after };
    let (db, fetch) = (&incidents.db, paging.fetch()?);
    let (mut page, cursor): (_, fn(&Incident) -> i64) = match order {
        Some(IncidentOrder::Urgent) => (
            store::page_by_urgency(db, state, paging.after_key()?, fetch).await?,
            Incident::urgency,
        ),
        _ => (store::page(db, state, paging.before_key()?, fetch).await?, |incident| incident.key),
    };
    let next = paging.trim(&mut page, |incident| cursor(incident).to_string());
    for incident in &mut page {
        territory::limit_incident(&incidents, &caller, incident).await?;
    }
    Ok(Json(IncidentPage { incidents: page, next }))
}

#[derive(Serialize, ToSchema)]
struct Rankings {
    /// One for each service.
    #[schema(value_type = Vec<Explanation>)]
    choices: Vec<Value>,
}

/// Rank the units for an incident, reserving none
#[utoipa::path(post, path = "/v1/incidents/preview", tag = "incidents", request_body = NewIncident,
    responses((status = 200, body = Rankings)))]
async fn preview_incident(
    State(incidents): State<Incidents>,
    caller: Caller,
    Json(new): Json<NewIncident>,
) -> Result<Json<Rankings>> {
    caller.needs(Right::Watch)?;
    let choices = super::preview(&incidents, new).await?;
    Ok(Json(Rankings { choices: territory::limit_choices(&incidents, &caller, choices).await? }))
}

/// Show an incident. A unit's own token sees those that it has been offered
#[utoipa::path(get, path = "/v1/incidents/{id}", tag = "incidents", params(("id" = String, Path)),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn get_incident(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
) -> Answer {
    tagged(&incidents, &caller, super::get_for(&incidents, &caller, &id).await?).await
}

/// Change an incident, and tell its units again
#[utoipa::path(patch, path = "/v1/incidents/{id}", tag = "incidents",
    params(("id" = String, Path), IfMatch), request_body = IncidentChange,
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn change_incident(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
    if_match: IfMatch,
    Json(change): Json<IncidentChange>,
) -> Answer {
    tagged(&incidents, &caller, super::revise(&incidents, &caller, &id, &if_match, change).await?)
        .await
}

#[derive(Serialize, ToSchema)]
struct Choices {
    #[schema(value_type = Vec<Explanation>)]
    choices: Vec<Value>,
    next: Option<String>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ChoiceOrder {
    Oldest,
    Newest,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ChoiceQuery {
    #[param(inline)]
    order: Option<ChoiceOrder>,
    /// How many to give, from 1 to 1000. The default is 100.
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

/// Explain every choice that was made for an incident, by default the oldest first
#[utoipa::path(get, path = "/v1/incidents/{id}/choices", tag = "incidents",
    params(("id" = String, Path), ChoiceQuery), responses((status = 200, body = Choices)))]
async fn list_choices(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
    Query(ChoiceQuery { order, limit, after }): Query<ChoiceQuery>,
) -> Result<Json<Choices>> {
    caller.needs(Right::Watch)?;
    let incident = store::get(&incidents.db, &id).await?;
    let paging = Paging { limit, after };
    let (db, fetch) = (&incidents.db, paging.fetch()?);
    let mut rows = match order {
        Some(ChoiceOrder::Newest) => {
            store::latest_choices(db, &incident, paging.before_key()?, fetch).await?
        }
        _ => store::choices(db, &incident, paging.after_key()?, fetch).await?,
    };
    let next = paging.trim(&mut rows, |(key, _)| key.to_string());
    let choices = Vec::from_iter(rows.into_iter().map(|(_, choice)| choice));
    Ok(Json(Choices {
        choices: territory::limit_choices(&incidents, &caller, choices).await?,
        next,
    }))
}

/// Rank the units that an incident has not had, as they stand now
#[utoipa::path(get, path = "/v1/incidents/{id}/candidates", tag = "incidents",
    params(("id" = String, Path)), responses((status = 200, body = Rankings)))]
async fn list_candidates(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
) -> Result<Json<Rankings>> {
    caller.needs(Right::Watch)?;
    let incident = store::get(&incidents.db, &id).await?;
    let choices =
        super::with_roads(&incidents, |context| Ok(context.candidates(&incident))).await?;
    Ok(Json(Rankings { choices: territory::limit_choices(&incidents, &caller, choices).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    /// The proposed units that the operator saw. Without it, whichever are proposed now.
    #[schema(value_type = Option<Vec<String>>)]
    units: Option<Vec<SubscriberId>>,
}

/// Send the units that are proposed
#[utoipa::path(post, path = "/v1/incidents/{id}/confirm", tag = "incidents",
    params(("id" = String, Path), IfMatch), request_body = Option<Confirmation>,
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn confirm_proposals(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
    if_match: IfMatch,
    Json(Confirmation { units }): Json<Confirmation>,
) -> Answer {
    tagged(&incidents, &caller, super::confirm(&incidents, &caller, &id, &if_match, units).await?)
        .await
}

/// Close an incident, and stand down the units that have not cleared
#[utoipa::path(post, path = "/v1/incidents/{id}/close", tag = "incidents",
    params(("id" = String, Path), IfMatch),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn close_incident(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
    if_match: IfMatch,
) -> Answer {
    tagged(&incidents, &caller, super::close(&incidents, &caller, &id, &if_match).await?).await
}

#[derive(Default, ToSchema)]
struct AnswerDetails {
    /// When it really happened.
    at: Option<DateTime<Utc>>,
    /// The facility, with `transport` or `arrive-destination`.
    #[schema(value_type = Option<String>)]
    destination: Option<FacilityId>,
}

impl AnswerDetails {
    /// Terminals are free to send any body, so what is not understood only gets a warning.
    fn read(body: &[u8], warnings: &mut Vec<String>) -> Self {
        let mut details = Self::default();
        let fields = hailer_formats::json::read::<BTreeMap<String, Value>>(body);
        if fields.is_err() && !body.trim_ascii().is_empty() {
            warnings.push("the body is not a JSON object, and was not read".into());
        }
        for (name, value) in fields.unwrap_or_default() {
            let fault = match name.as_str() {
                "at" => serde_json::from_value(value).map(|at| details.at = at).map_err(
                    |_| "is not a time such as 2027-04-12T15:04:05Z, so the answer is dated now",
                ),
                "destination" => serde_json::from_value(value)
                    .map(|id| details.destination = id)
                    .map_err(|_| "is not a facility's id, and was left out"),
                _ => Err("an answer has no such field"),
            };
            warnings.extend(fault.err().map(|fault| format!("{name}: {fault}")));
        }
        details
    }
}

/// Give a unit's answer
#[utoipa::path(post, path = "/v1/incidents/{id}/units/{unit}/{answer}", tag = "incidents",
    params(("id" = String, Path), ("unit" = String, Path), ("answer" = inline(Action), Path), IfMatch),
    request_body = Option<AnswerDetails>,
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn answer_for_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path((id, unit, action)): Path<(IncidentId, SubscriberId, Action)>,
    if_match: IfMatch,
    Body(body): Body,
) -> Answer {
    let mut warnings = Vec::new();
    let AnswerDetails { at, destination } = AnswerDetails::read(&body, &mut warnings);
    let answer = super::Answer { action, at, destination };
    let mut incident = super::answer(&incidents, &caller, &id, &if_match, &unit, answer).await?;
    incident.warnings.extend(warnings);
    if !caller.is(unit.as_str()) {
        incident.warn_of_namesake(&unit);
    }
    tagged(&incidents, &caller, incident).await
}

/// Take a unit that has not arrived from its present incident to this one, and refill that one
#[utoipa::path(post, path = "/v1/incidents/{id}/units/{unit}/divert", tag = "incidents",
    params(("id" = String, Path), ("unit" = String, Path), IfMatch),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn divert_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path((id, unit)): Path<(IncidentId, SubscriberId)>,
    if_match: IfMatch,
) -> Answer {
    let mut incident = super::divert(&incidents, &caller, &id, &if_match, &unit).await?;
    incident.warn_of_namesake(&unit);
    tagged(&incidents, &caller, incident).await
}

/// Offer the job to a unit by hand
#[utoipa::path(post, path = "/v1/incidents/{id}/units/{unit}/assign", tag = "incidents",
    params(("id" = String, Path), ("unit" = String, Path), IfMatch),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn assign_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path((id, unit)): Path<(IncidentId, SubscriberId)>,
    if_match: IfMatch,
) -> Answer {
    let mut incident = super::assign(&incidents, &caller, &id, &if_match, &unit).await?;
    incident.warn_of_namesake(&unit);
    tagged(&incidents, &caller, incident).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Owner {
    /// The agency that has lent the unit, where several units have its id.
    agency: Option<String>,
    /// It is this agency's own unit, and not a borrowed one with the same id.
    own: Option<bool>,
}

/// Stand a unit down by hand. If that leaves a shortfall, the next best is offered the job
#[utoipa::path(post, path = "/v1/incidents/{id}/units/{unit}/release", tag = "incidents",
    params(("id" = String, Path), ("unit" = String, Path), Owner, IfMatch),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn release_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path((id, unit)): Path<(IncidentId, SubscriberId)>,
    Query(Owner { agency, own }): Query<Owner>,
    if_match: IfMatch,
) -> Answer {
    let whose = match (agency.as_deref(), own == Some(true)) {
        (Some(_), true) => return Err(Problem::invalid("own", "cannot be given with `agency`")),
        (Some(agency), false) => Whose::LentBy(agency),
        (None, true) => Whose::Own,
        (None, false) => Whose::Unsaid,
    };
    let unit = (&unit, whose);
    tagged(&incidents, &caller, super::release(&incidents, &caller, &id, &if_match, unit).await?)
        .await
}

/// Take back a unit that is lent to a neighbouring agency
#[utoipa::path(post, path = "/v1/units/{id}/recall", tag = "units", params(("id" = String, Path)),
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn recall_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(unit): Path<SubscriberId>,
) -> Answer {
    tagged(&incidents, &caller, super::aid::recall(&incidents, &caller, &unit).await?).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UnitRating {
    #[schema(value_type = u8, minimum = 1, maximum = 5)]
    rating: Rating,
}

/// Rate a unit's finished job. Another rating of the same job takes the place of the first
#[utoipa::path(post, path = "/v1/incidents/{id}/units/{unit}/rate", tag = "incidents",
    params(("id" = String, Path), ("unit" = String, Path), IfMatch), request_body = UnitRating,
    responses((status = 200, body = Incident, headers(("ETag" = String)))))]
async fn rate_unit(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path((id, unit)): Path<(IncidentId, SubscriberId)>,
    if_match: IfMatch,
    Json(UnitRating { rating }): Json<UnitRating>,
) -> Answer {
    let mut incident = super::rate(&incidents, &caller, &id, &if_match, &unit, rating).await?;
    incident.warn_of_namesake(&unit);
    tagged(&incidents, &caller, incident).await
}
