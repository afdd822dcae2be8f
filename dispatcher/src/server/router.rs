//! Every feature's routes, each with its own state.

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri, header};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use bytes::Bytes;
use utoipa_axum::router::OpenApiRouter;

use super::parameters::{self, KnownParameters};
use super::reload::{self, Reloads};
use super::{Config, Features, classes, console, erasure, openapi, status, tokens};
use crate::platform::access::audit;
use crate::platform::http::Admission;
use crate::platform::problem::Problem;
use crate::registry::OnVisibilityChange;
use crate::{alerts, delivery, events, incidents, ingest, neighbours, registry, sharing};

pub(super) fn build(
    features: &Features,
    config: &Config,
    admission: &Arc<Admission>,
    reloads: &Reloads,
) -> anyhow::Result<Router> {
    let (db, sharing) = (&features.platform.db, features.sharing.clone());
    let on_visibility_change: OnVisibilityChange = Arc::new(move || {
        let sharing = sharing.clone();
        Box::pin(async move { sharing.apply_changes().await })
    });
    let (router, document) = OpenApiRouter::new()
        .merge(status::routes(features, config, reloads))
        .merge(reload::routes().with_state(reloads.clone()))
        .merge(erasure::routes().with_state(features.clone()))
        .merge(tokens::routes().merge(audit::routes()).with_state(db.clone()))
        .merge(console::routes(&config.console, &features.registry.mirror)?)
        .merge(ingest::http::routes().with_state(features.cap.clone()))
        .merge(ingest::inlets::routes::routes().with_state(features.inlets.clone()))
        .merge(ingest::positions::routes().with_state(features.positions.clone()))
        .merge(neighbours::routes::routes().with_state(features.neighbours.clone()))
        .merge(events::routes::routes().with_state(features.events.clone()))
        .merge(sharing::routes::routes().with_state(features.sharing.clone()))
        .merge(alerts::routes::routes().with_state(features.alerts.clone()))
        .merge(alerts::messages::routes().with_state(features.alerts.clone()))
        .merge(alerts::templates::routes::routes().with_state(features.alerts.clone()))
        .merge(incidents::routes::routes().with_state(features.incidents.clone()))
        .merge(
            delivery::listen::routes()
                .merge(delivery::signing::routes())
                .with_state(features.lanes.clone()),
        )
        .merge(registry::routes(on_visibility_change).with_state(features.registry.clone()))
        .split_for_parts();
    let document = openapi::finish(document)?;
    let known_parameters = KnownParameters::new(&document);
    let document = Bytes::from(serde_json::to_vec(&document)?);
    let openapi = async || ([(header::CONTENT_TYPE, "application/json")], document);
    Ok(router
        .route(openapi::PATH, get(openapi))
        .route_layer(from_fn_with_state(known_parameters, parameters::refuse_unknown))
        .fallback(async |uri: Uri| {
            Problem::new(StatusCode::NOT_FOUND, format!("there is nothing at {}", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let detail = format!("{} does not take {method}", uri.path());
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
        })
        .layer(from_fn_with_state(admission.clone(), classes::admit)))
}
