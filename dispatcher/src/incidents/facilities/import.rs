//! Loading a table of facilities.

use std::collections::HashMap;

use axum::extract::State;
use hailer_formats::facilities::{self, Entry};
use hailer_formats::table::{Layout, Rejected};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{FacilityChange, ID_IS_TAKEN};
use crate::incidents::Incidents;
use crate::platform::access::{Caller, Right, audit};
use crate::platform::http::{ImportQuery, Json, Upload};
use crate::platform::problem::{Problem, Result};
use crate::registry::lookup;

#[derive(Serialize, ToSchema)]
pub(super) struct FacilitiesImported {
    imported: usize,
    created: usize,
    updated: usize,
    rejected_count: usize,
    /// In order of line.
    rejected: Vec<Rejected>,
    warnings: Vec<String>,
    layout: Layout,
    dry_run: bool,
}

/// Import facilities: CSV, TSV, xlsx or GeoJSON. What the file has no column for stays as it was
#[utoipa::path(post, path = "/v1/facilities", tag = "facilities", params(ImportQuery),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, body = FacilitiesImported)))]
pub(super) async fn import_facilities(
    State(incidents): State<Incidents>,
    caller: Caller,
    query: ImportQuery,
    file: Upload,
) -> Result<Json<FacilitiesImported>> {
    caller.needs(Right::Manage)?;
    query.takes_only("facilities", &[])?;
    let options = query.options()?;
    let file = tokio::task::spawn_blocking(move || facilities::read(file, &options)).await??;

    let mut tx = super::begin(&incidents).await?;
    let known: HashMap<_, _> =
        super::all(&mut *tx).await?.into_iter().map(|it| (it.id.clone(), it)).collect();
    let ids = Vec::from_iter(file.entries.iter().map(|entry| entry.id.as_str()));
    let taken = lookup::keys_of(&mut *tx, &ids).await?;
    let (mut changed, mut imported, mut rejected) = (Vec::new(), 0, file.rejected);
    for Entry { line, id, name, at, capabilities, accepting, .. } in file.entries {
        let old = known.get(&id);
        let facility = match old.is_none() && taken.contains_key(id.as_str()) {
            true => Err(Problem::invalid("id", ID_IS_TAKEN)),
            false => FacilityChange { id: None, name, at: Some(at), capabilities, accepting }
                .applied(id, old),
        };
        imported += usize::from(facility.is_ok());
        match facility {
            Ok(facility) => changed.extend(Some(facility).filter(|new| old != Some(new))),
            Err(problem) => rejected.push(Rejected::new(line, problem.detail)),
        }
    }
    rejected.sort_by_key(|row| row.line);
    let updated = changed.iter().filter(|facility| known.contains_key(&facility.id)).count();
    let (created, rejected_count, dry_run) =
        (changed.len() - updated, rejected.len(), query.dry_run);
    super::save(&mut tx, &changed).await?;
    if !dry_run {
        let counts = json!({"created": created, "updated": updated, "rejected": rejected_count});
        audit::record(&mut *tx, &caller, "facilities.import", "facilities", counts).await?;
        tx.commit().await?;
    }
    let (warnings, layout) = (file.warnings, file.layout);
    Ok(Json(FacilitiesImported {
        imported,
        created,
        updated,
        rejected_count,
        rejected,
        warnings,
        layout,
        dry_run,
    }))
}
