//! Events over HTTP.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use hailer_core::rules::Event;
use hailer_core::{SubscriberId, Topic};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::matches::{self, RuleMatch};
use super::presence::{self, PresenceReport};
use super::report::{self, EventReport, EventsStored};
use super::status::{self, Demand, Rules};
use super::subscriptions::{self, EventSubscription, EventSubscriptions};
use super::{MaybeEvents, log};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Body, ETag, IfMatch, Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};

pub(crate) fn routes() -> OpenApiRouter<MaybeEvents> {
    OpenApiRouter::new()
        .routes(routes!(report_events, list_events))
        .routes(routes!(ask_demand))
        .routes(routes!(list_rules))
        .routes(routes!(list_matches))
        .routes(routes!(get_match))
        .routes(routes!(put_event_subscriptions, get_event_subscriptions))
        .routes(routes!(report_presence))
}

/// Report one event, or a list of them
#[utoipa::path(post, path = "/v1/events", tag = "events", request_body = Vec<EventReport>,
    responses((status = 200, body = EventsStored)))]
async fn report_events(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Body(body): Body,
) -> Result<Json<EventsStored>> {
    Ok(Json(report::receive(&events, &caller, body, None).await?))
}

#[derive(Serialize, ToSchema)]
struct EventPage {
    #[schema(value_type = Vec<Event>)]
    events: Vec<Arc<Event>>,
    next: Option<String>,
}

/// List stored events, the last to arrive first
#[utoipa::path(get, path = "/v1/events", tag = "events", params(Paging),
    responses((status = 200, body = EventPage)))]
async fn list_events(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<EventPage>> {
    // Events may say where residents are.
    caller.needs(Right::Manage)?;
    let db = &events.get()?.db;
    let mut entries = log::before(db, paging.before_key()?, paging.fetch()? as usize).await?;
    let next = paging.trim(&mut entries, |entry| entry.position.to_string());
    Ok(Json(EventPage { events: entries.into_iter().map(|entry| entry.event).collect(), next }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DemandQuery {
    #[param(value_type = String)]
    topic: Topic,
}

/// Ask whether any rule or subscription listens to a topic
#[utoipa::path(get, path = "/v1/events/demand", tag = "events", params(DemandQuery),
    responses((status = 200, body = Demand)))]
async fn ask_demand(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Query(DemandQuery { topic }): Query<DemandQuery>,
) -> Result<Json<Demand>> {
    if !caller.may(Right::Watch) {
        caller.needs(Right::Report)?;
    }
    Ok(Json(status::demand(events.get()?, topic).await?))
}

/// List the rules, and what has become of their events
#[utoipa::path(get, path = "/v1/rules", tag = "events", responses((status = 200, body = Rules)))]
async fn list_rules(State(events): State<MaybeEvents>, caller: Caller) -> Result<Json<Rules>> {
    caller.needs(Right::Watch)?;
    Ok(Json(status::rules(events.get()?).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct MatchQuery {
    /// Only this rule's.
    rule: Option<String>,
    limit: Option<u32>,
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct MatchPage {
    matches: Vec<RuleMatch>,
    next: Option<String>,
}

/// A match may say where anyone is, in any scope.
fn may_see_matches(caller: &Caller) -> Result<()> {
    if !caller.scopes.is_empty() {
        return Err(Problem::forbidden("a token that is limited to scopes cannot see matches"));
    }
    caller.needs(Right::Send)
}

/// List the rules' matches with their evidence, newest first
#[utoipa::path(get, path = "/v1/matches", tag = "events", params(MatchQuery),
    responses((status = 200, body = MatchPage)))]
async fn list_matches(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Query(MatchQuery { rule, limit, after }): Query<MatchQuery>,
) -> Result<Json<MatchPage>> {
    may_see_matches(&caller)?;
    let (events, paging) = (events.get()?, Paging { limit, after });
    let mut matches =
        matches::page(events, rule.as_deref(), paging.before_key()?, paging.fetch()?).await?;
    let next = paging.trim(&mut matches, |one| one.key.to_string());
    Ok(Json(MatchPage { matches, next }))
}

/// Show the evidence behind an alert, incident or event that a rule made
#[utoipa::path(get, path = "/v1/matches/{id}", tag = "events", params(("id" = String, Path)),
    responses((status = 200, body = RuleMatch)))]
async fn get_match(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<RuleMatch>> {
    may_see_matches(&caller)?;
    Ok(Json(matches::get(events.get()?, &id).await?))
}

/// Replace a subscriber's subscriptions to events
#[utoipa::path(put, path = "/v1/subscribers/{id}/event-subscriptions", tag = "events",
    params(("id" = String, Path), IfMatch), request_body = Vec<EventSubscription>,
    responses((status = 200, body = EventSubscriptions, headers(("ETag" = String)))))]
async fn put_event_subscriptions(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
    if_match: IfMatch,
    Json(wanted): Json<Vec<EventSubscription>>,
) -> Result<(ETag, Json<EventSubscriptions>)> {
    let (etag, all) = subscriptions::put(events.get()?, &caller, &id, &wanted, &if_match).await?;
    Ok((etag, Json(all)))
}

/// Show a subscriber's subscriptions to events, with what each has sent and dropped
#[utoipa::path(get, path = "/v1/subscribers/{id}/event-subscriptions", tag = "events",
    params(("id" = String, Path)),
    responses((status = 200, body = EventSubscriptions, headers(("ETag" = String)))))]
async fn get_event_subscriptions(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
) -> Result<(ETag, Json<EventSubscriptions>)> {
    caller.needs_or_is(Right::Watch, id.as_str())?;
    let (etag, all) = subscriptions::get(events.get()?, &id).await?;
    Ok((etag, Json(all)))
}

/// Report that a subscriber's device has come, is still there, or has gone
#[utoipa::path(post, path = "/v1/subscribers/{id}/presence", tag = "events",
    params(("id" = String, Path)), request_body = PresenceReport, responses((status = 204)))]
async fn report_presence(
    State(events): State<MaybeEvents>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
    Body(body): Body,
) -> Result<StatusCode> {
    presence::report(&events, &caller, Some(id), PresenceReport::read(&body)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
