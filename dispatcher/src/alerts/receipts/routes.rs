//! Receipts over HTTP.

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Receipt, ReceiptsStored};
use crate::alerts::Alerts;
use crate::platform::access::Caller;
use crate::platform::http::{Body, Json};
use crate::platform::problem::Result;

pub(in crate::alerts) fn routes() -> OpenApiRouter<Alerts> {
    OpenApiRouter::new().routes(routes!(report_receipts))
}

/// Report receipts and replies: one, or a list
#[utoipa::path(post, path = "/v1/receipts", tag = "alerts", request_body = Vec<Receipt>,
    responses((status = 200, body = ReceiptsStored)))]
async fn report_receipts(
    State(alerts): State<Alerts>,
    caller: Caller,
    Body(body): Body,
) -> Result<Json<ReceiptsStored>> {
    let receipts = tokio::task::spawn_blocking(move || super::read(&body)).await??;
    Ok(Json(super::store(&alerts, &caller, receipts).await?))
}
