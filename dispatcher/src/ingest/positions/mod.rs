//! Positions over HTTP.

pub(crate) mod safe_regions;

use std::sync::Arc;

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::safe_regions::{SafeRegion, SafeRegions};
use crate::platform::access::Caller;
use crate::platform::http::{Body, Json};
use crate::platform::problem::Result;
use crate::registry::Registry;
use crate::registry::positions::{self, PositionReport, PositionsStored, RejectedPosition};

#[derive(Clone)]
pub(crate) struct Positions {
    pub registry: Registry,
    pub safe_regions: Option<Arc<SafeRegions>>,
}

pub(crate) fn routes() -> OpenApiRouter<Positions> {
    OpenApiRouter::new().routes(routes!(report_positions))
}

#[derive(Serialize, ToSchema)]
struct PositionsAnswer {
    /// This includes a valid fix that is older than the stored one, although it changes nothing.
    accepted: usize,
    rejected: Vec<RejectedPosition>,
    /// Where they are configured: one for each accepted report that is not a unit's.
    #[serde(skip_serializing_if = "Option::is_none")]
    safe_regions: Option<Vec<SafeRegion>>,
}

/// Report positions
#[utoipa::path(post, path = "/v1/positions", tag = "registry", request_body = Vec<PositionReport>,
    responses((status = 200, body = PositionsAnswer)))]
async fn report_positions(
    State(Positions { registry, safe_regions }): State<Positions>,
    caller: Caller,
    Body(body): Body,
) -> Result<Json<PositionsAnswer>> {
    let view = match &safe_regions {
        Some(safe_regions) => Some(safe_regions.view(&caller).await?),
        None => None,
    };
    let reading = tokio::task::spawn_blocking(move || {
        positions::read(&body).map(|reports| (view.map(|view| view.measure(&reports)), reports))
    });
    let (measured, reports) = reading.await??;
    let PositionsStored { accepted, rejected } =
        positions::store(&registry, &caller, reports).await?;
    let safe_regions = measured.map(|measured| measured.regions(&rejected));
    Ok(Json(PositionsAnswer { accepted, rejected, safe_regions }))
}
