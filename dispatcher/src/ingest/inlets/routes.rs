//! How the inlets are doing, over HTTP.

use std::sync::Arc;

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::aside::{self, SetAside};
use super::config::Kind;
use super::{Inlet, Inlets};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Json, Paging, Query};
use crate::platform::problem::Result;

pub(crate) fn routes() -> OpenApiRouter<Inlets> {
    super::trackers::routes().routes(routes!(list_inlets)).routes(routes!(list_set_aside))
}

#[derive(Serialize, ToSchema)]
struct InletHealth {
    name: String,
    kind: Kind,
    address: String,
    /// Some dispatcher is reading it.
    up: bool,
    /// Why none is.
    cause: Option<String>,
    /// What works but should be mended, such as a broker that keeps its messages only briefly.
    warnings: Vec<String>,
    /// How many messages are in the list of those set aside.
    set_aside: i64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Inlets)]
struct InletList {
    inlets: Vec<InletHealth>,
}

/// Show the inlets and their health
#[utoipa::path(get, path = "/v1/inlets", tag = "inlets", responses((status = 200, body = InletList)))]
async fn list_inlets(State(inlets): State<Inlets>, caller: Caller) -> Result<Json<InletList>> {
    caller.needs(Right::Watch)?;
    let mut list = Vec::new();
    for Inlet { name, config, .. } in inlets.configured.iter().map(Arc::as_ref) {
        let query = sqlx::query_as(
            "SELECT EXISTS (SELECT FROM inlets WHERE name = $1 AND listening AND expires_at > now()),
                    (SELECT cause FROM inlets WHERE name = $1),
                    coalesce((SELECT warnings FROM inlets WHERE name = $1), '{}'),
                    (SELECT count(*) FROM set_aside WHERE inlet = $1)",
        );
        let (up, cause, warnings, set_aside): (bool, Option<String>, _, _) =
            query.bind(name).fetch_one(&inlets.db).await?;
        let (name, address, cause) = (name.clone(), config.address.clone(), cause.filter(|_| !up));
        list.push(InletHealth { name, kind: config.kind, address, up, cause, warnings, set_aside });
    }
    Ok(Json(InletList { inlets: list }))
}

#[derive(Serialize, ToSchema)]
struct SetAsideList {
    messages: Vec<SetAside>,
    next: Option<String>,
}

/// List the messages that could not be used, newest first
#[utoipa::path(get, path = "/v1/inlets/set-aside", tag = "inlets", params(Paging),
    responses((status = 200, body = SetAsideList)))]
async fn list_set_aside(
    State(inlets): State<Inlets>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<SetAsideList>> {
    // A reason may quote a resident's place.
    caller.needs(Right::Manage)?;
    let mut messages = aside::page(&inlets, paging.before_key()?, paging.fetch()?).await?;
    let next = paging.trim(&mut messages, |message| message.key.to_string());
    Ok(Json(SetAsideList { messages, next }))
}
