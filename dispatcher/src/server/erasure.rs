//! Erasing a subscriber on request, from every feature that holds something about them. Rows that
//! refer to their key are deleted by cascade.

use axum::extract::State;
use axum::http::StatusCode;
use hailer_core::SubscriberId;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Features;
use crate::delivery::{notices, receipts, runs};
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db;
use crate::platform::http::{IfMatch, Path};
use crate::platform::problem::Result;
use crate::registry::{self, subscribers};

pub(super) fn routes() -> OpenApiRouter<Features> {
    OpenApiRouter::new().routes(routes!(delete_subscriber))
}

/// Erase a subscriber, with their places, contacts, details and receipts
#[utoipa::path(delete, path = "/v1/subscribers/{id}", tag = "registry",
    params(("id" = String, Path), IfMatch), responses((status = 204)))]
async fn delete_subscriber(
    State(Features { platform, registry, .. }): State<Features>,
    caller: Caller,
    Path(id): Path<SubscriberId>,
    if_match: IfMatch,
) -> Result<StatusCode> {
    caller.needs_or_is(Right::Manage, id.as_str())?;
    let mut transaction = db::begin(&platform.db).await?;
    let key = subscribers::erase(&mut transaction, &id, &if_match).await?;
    notices::remove_all_to(&mut transaction, id.as_str()).await?;
    // What stays in stored audiences is a key that no longer leads to anyone.
    runs::forget_reasons(&mut transaction, key).await?;
    receipts::forget(&mut transaction, key).await?;
    audit::record(&mut *transaction, &caller, "subscriber.erase", id.as_str(), ()).await?;
    transaction.commit().await?;
    platform.signals.announce(registry::CHANGED);
    // Catching up keeps this dispatcher's lanes from sending to them after the response. They are
    // erased even if it fails.
    let _ = registry.mirror.catch_up().await;
    Ok(StatusCode::NO_CONTENT)
}
