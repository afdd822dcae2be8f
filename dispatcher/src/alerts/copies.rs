//! What operators here have done, or may do, with the copy of a neighbour's alert.

use hailer_core::Shape;
use hailer_formats::alert::{Alert, AreaSpec};
use sqlx::types::Json;

use super::endings::CancelPlan;
use super::{Alerts, offer, versions};
use crate::platform::access::Caller;
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::registry::places::codes::AreaLookup;

/// Only the neighbour updates it, since its next version would undo what anyone else had written.
pub(super) async fn refuse_update(alerts: &Alerts, caller: &Caller, id: &str) -> Result<()> {
    let raised_by = db::with_timeout(versions::raised_by(alerts, id)).await?;
    match raised_by
        .as_ref()
        .filter(|it| **it != caller.name)
        .and_then(|it| it.strip_prefix("peer:"))
    {
        Some(peer) => Err(Problem::conflict(format!(
            "`{id}` is {peer}'s alert, and its next version would undo an update. Raise an alert of \
             your own; you can cancel this one, whole or in part"
        ))),
        None => Ok(()),
    }
}

/// A partial cancel by an operator here.
pub(crate) struct EndedHere {
    /// The version that it was made of.
    pub before: Alert,
    pub blocks: Vec<String>,
    /// Its area as it was written, and with the codes looked up.
    pub area: Option<AreaSpec>,
    pub shapes: Vec<Shape>,
}

pub(crate) async fn ended_here(alerts: &Alerts, id: &str) -> Result<Vec<EndedHere>> {
    let cancels = sqlx::query_as(
        "SELECT plan->'cancel', before.content FROM versions v, LATERAL (
             SELECT content FROM versions
             WHERE alert = $1 AND number < v.number AND started_at IS NOT NULL
             ORDER BY number DESC LIMIT 1) AS before
         WHERE alert = $1 AND started_at IS NOT NULL AND author NOT LIKE 'peer:%'
             AND plan->'cancel'->>'is_partial' = 'true'
         ORDER BY number",
    );
    let cancels: Vec<(Json<CancelPlan>, Json<Alert>)> =
        db::with_timeout(cancels.bind(id).fetch_all(&alerts.db)).await?;
    let mut all = Vec::new();
    for (Json(CancelPlan { area, blocks, .. }), Json(before)) in cancels {
        let area = area.map(|area| AreaSpec::from_json(&area, &mut Vec::new())).transpose()?;
        let lookup = AreaLookup::load(&alerts.db, area.iter()).await?;
        let resolving = move || {
            let found = area.as_ref().map_or(Ok(None), |area| offer::as_shapes(&lookup, area))?;
            let shapes = found.map(|found| found.shapes).unwrap_or_default();
            Result::<_>::Ok(EndedHere { before, blocks, area, shapes })
        };
        all.push(tokio::task::spawn_blocking(resolving).await??);
    }
    Ok(all)
}

/// The last version that the neighbour wrote, if it was rejected.
pub(crate) async fn rejected(alerts: &Alerts, id: &str) -> Result<Option<Alert>> {
    let last = sqlx::query_scalar(
        "SELECT CASE WHEN rejected_by IS NOT NULL THEN content END FROM versions
         WHERE alert = $1 AND plan->>'cancel' IS NULL AND plan->>'only_adds' IS DISTINCT FROM 'true'
         ORDER BY number DESC LIMIT 1",
    );
    let last: Option<Option<Json<Alert>>> =
        db::with_timeout(last.bind(id).fetch_optional(&alerts.db)).await?;
    Ok(last.flatten().map(|it| it.0))
}

/// A sentence for each held update by `author` that would outlast the version that was sent.
pub(crate) async fn lapsing(alerts: &Alerts, author: &str) -> Result<Vec<String>> {
    let sentences = sqlx::query_scalar(
        "SELECT format('`%s` expires at %s UTC, and version %s, which extends it, waits for approval. \
                        Until then people keep the earlier words, whatever has been ordered or lifted since',
                       alert, to_char(sent.expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'), number)
         FROM versions held, LATERAL (
             SELECT expires_at FROM versions WHERE alert = held.alert AND started_at IS NOT NULL
             ORDER BY number DESC LIMIT 1) AS sent
         WHERE author = $1 AND started_at IS NULL AND ended_at IS NULL
             AND held.expires_at > greatest(now(), sent.expires_at)
         LIMIT 100",
    );
    db::with_timeout(sentences.bind(author).fetch_all(&alerts.db)).await
}
