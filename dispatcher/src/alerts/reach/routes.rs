//! The unreached, those who have asked for help, and resending, over HTTP.

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hailer_core::AlertId;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::export::{self, Export};
use super::list::{List, Listed, Place, Who};
use super::resend;
use crate::alerts::Alerts;
use crate::alerts::progress::{self, Progress};
use crate::platform::access::{Caller, audit};
use crate::platform::http::{ETag, IfMatch, Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};

pub(in crate::alerts) fn routes() -> OpenApiRouter<Alerts> {
    OpenApiRouter::new()
        .routes(routes!(list_unreached))
        .routes(routes!(list_help))
        .routes(routes!(resend_alert))
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ListFormat {
    #[default]
    Json,
    Csv,
    Geojson,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// Only those in the block with this name.
    block: Option<String>,
    /// CSV and GeoJSON hold the whole list.
    #[serde(default)]
    #[param(inline)]
    format: ListFormat,
    /// How many to give, from 1 to 1000. The default is 100.
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ListedSubscribers {
    /// The version that the list is of.
    version: i32,
    /// How many are on all its pages.
    total: u64,
    subscribers: Vec<Listed>,
    next: Option<String>,
}

/// List those whom an alert has not reached, and those whose place is too vague to judge
#[utoipa::path(get, path = "/v1/alerts/{id}/unreached", tag = "alerts",
    params(("id" = String, Path), ListQuery),
    responses((status = 200, content((ListedSubscribers = "application/json"), (String = "text/csv"),
                                     (Object = "application/geo+json")))))]
async fn list_unreached(
    State(alerts): State<Alerts>,
    caller: Caller,
    Path(id): Path<AlertId>,
    Query(query): Query<ListQuery>,
) -> Result<Response> {
    list(alerts, &caller, &id, Who::Unreached, query).await
}

/// List those who have asked for help, and have not said later that they are safe
#[utoipa::path(get, path = "/v1/alerts/{id}/help", tag = "alerts",
    params(("id" = String, Path), ListQuery),
    responses((status = 200, content((ListedSubscribers = "application/json"), (String = "text/csv"),
                                     (Object = "application/geo+json")))))]
async fn list_help(
    State(alerts): State<Alerts>,
    caller: Caller,
    Path(id): Path<AlertId>,
    Query(query): Query<ListQuery>,
) -> Result<Response> {
    list(alerts, &caller, &id, Who::AskedForHelp, query).await
}

async fn list(
    alerts: Alerts,
    caller: &Caller,
    id: &AlertId,
    who: Who,
    query: ListQuery,
) -> Result<Response> {
    let ListQuery { block, format, limit, after } = query;
    if format != ListFormat::Json && (limit.is_some() || after.is_some()) {
        return Err(Problem::invalid(
            "format",
            "CSV and GeoJSON hold the whole list, and take no `limit` or `after`",
        ));
    }
    let paging = Paging { limit, after };
    let (after, fetch) = (paging.after.as_deref().map(place).transpose()?, paging.fetch()?);
    let list = List::read(&alerts, caller, id, who, block.as_deref()).await?;
    let action = if who == Who::Unreached { "alert.unreached" } else { "alert.help" };
    let detail =
        json!({"version": list.version(), "block": block, "format": format, "people": list.len()});
    audit::record(&alerts.db, caller, action, id.as_str(), detail).await?;

    let (export, content_type) = match format {
        ListFormat::Csv => (Export::Csv, "text/csv; charset=utf-8"),
        ListFormat::Geojson => (Export::GeoJson, "application/geo+json"),
        ListFormat::Json => {
            let mut subscribers = list.page(&alerts, after, fetch as usize).await?;
            let cursor =
                |Listed { place_in_list: (group, key), .. }: &Listed| format!("{group}-{key}");
            let next = paging.trim(&mut subscribers, cursor);
            let page =
                ListedSubscribers { version: list.version(), total: list.len(), subscribers, next };
            return Ok(Json(page).into_response());
        }
    };
    let body = Body::from_stream(export::stream(alerts, list, export));
    Ok(([(header::CONTENT_TYPE, content_type)], body).into_response())
}

fn place(cursor: &str) -> Result<Place> {
    let place =
        cursor.split_once('-').and_then(|(group, key)| group.parse().ok().zip(key.parse().ok()));
    place.ok_or_else(|| Problem::invalid("after", "is not the `next` of a page"))
}

#[derive(Serialize, ToSchema)]
struct Resent {
    /// How many people it is sent to again.
    resent: u64,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Resending {
    /// A broker whose consumers have lost or dropped what it confirmed. All of those get it again.
    everyone_on: Option<String>,
}

/// Send the version in force again, to the unreached only
#[utoipa::path(post, path = "/v1/alerts/{id}/resend", tag = "alerts",
    params(("id" = String, Path), IfMatch, Resending),
    responses((status = 202, body = Resent, description = "It is being sent"),
              (status = 200, body = Resent, description = "There is nobody to send it to")))]
async fn resend_alert(
    State(alerts): State<Alerts>,
    caller: Caller,
    Path(id): Path<AlertId>,
    if_match: IfMatch,
    Query(Resending { everyone_on }): Query<Resending>,
) -> Result<(StatusCode, ETag, Json<Resent>)> {
    let resent = resend::resend(&alerts, &caller, &id, &if_match, everyone_on.as_deref()).await?;
    let progress = progress::of(&alerts, id.as_str()).await?;
    let status = if resent > 0 { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, progress.etag(), Json(Resent { resent, progress })))
}
