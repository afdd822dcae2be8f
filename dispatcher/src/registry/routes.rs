//! The registry over HTTP.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use hailer_core::SubscriberId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::subscribers::{self, Subscriber, SubscriberChange};
use super::{OnVisibilityChange, Registry, files, places, roster, scopes, search, subscriptions};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{ETag, IfMatch, Json, Paging, Path, Query};
use crate::platform::problem::Result;

pub(crate) fn routes(on_visibility_change: OnVisibilityChange) -> OpenApiRouter<Registry> {
    OpenApiRouter::new()
        .routes(routes!(list_subscribers))
        .routes(routes!(put_subscriber, get_subscriber))
        .merge(files::routes())
        .merge(places::routes::routes())
        .merge(places::unplaced::routes())
        .merge(roster::routes::routes())
        .merge(scopes::routes::routes())
        .merge(subscriptions::routes())
        .layer(Extension(on_visibility_change))
}

#[derive(Serialize, ToSchema)]
struct Subscribers {
    subscribers: Vec<Subscriber>,
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SubscriberQuery {
    /// Part of an id, name, address or contact, in any case. Only an admin searches more than ids.
    q: Option<String>,
    /// How many to give, from 1 to 1000. The default is 100.
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

/// List or search subscribers, by id
#[utoipa::path(get, path = "/v1/subscribers", tag = "registry", params(SubscriberQuery),
    responses((status = 200, body = Subscribers)))]
async fn list_subscribers(
    State(registry): State<Registry>,
    caller: Caller,
    Query(SubscriberQuery { q, limit, after }): Query<SubscriberQuery>,
) -> Result<Json<Subscribers>> {
    caller.needs(Right::Watch)?;
    let paging = Paging { limit, after };
    let (after, limit) = (paging.after_text(), paging.fetch()?);
    let mut page = match q.as_deref().map(str::trim) {
        None | Some("") => subscribers::page(&registry.db, after, false, limit).await?,
        Some(text) => search::page(&registry, &caller, text, after, limit).await?,
    };
    let next = paging.trim(&mut page, |subscriber| subscriber.id.clone());
    let subscribers = page.into_iter().map(|subscriber| subscriber.shown_to(&caller)).collect();
    Ok(Json(Subscribers { subscribers, next }))
}

/// Register a subscriber, or change one
#[utoipa::path(put, path = "/v1/subscribers/{id}", tag = "registry",
    params(("id" = String, Path), IfMatch), request_body = SubscriberChange,
    responses((status = 201, body = Subscriber, headers(("ETag" = String))),
              (status = 200, body = Subscriber, headers(("ETag" = String)))))]
async fn put_subscriber(
    State(registry): State<Registry>,
    Extension(on_visibility_change): Extension<OnVisibilityChange>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
    if_match: IfMatch,
    Json(change): Json<SubscriberChange>,
) -> Result<(StatusCode, ETag, Json<Subscriber>)> {
    let (subscriber, created) =
        subscribers::put(&registry, &caller, &id, change, &if_match, &on_visibility_change).await?;
    let status = if created { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, subscriber.etag()?, Json(subscriber)))
}

/// Show a subscriber
#[utoipa::path(get, path = "/v1/subscribers/{id}", tag = "registry", params(("id" = String, Path)),
    responses((status = 200, body = Subscriber, headers(("ETag" = String)))))]
async fn get_subscriber(
    State(registry): State<Registry>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
) -> Result<(ETag, Json<Subscriber>)> {
    caller.needs_or_is(Right::Watch, id.as_str())?;
    let subscriber = subscribers::get(&registry.db, &id).await?.shown_to(&caller);
    Ok((subscriber.etag()?, Json(subscriber)))
}
