//! An alert with `needs` opens an incident, which then follows the alert's versions.
//!
//! The alert's own transaction only queues a request, so that a warning never waits for the
//! incidents lock.

use hailer_core::{Area, IncidentId};
use hailer_formats::alert::Alert;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::details::{Details, MAX_LINE_BYTES, MAX_NOTES_BYTES, NewIncident};
use super::edit::IncidentEdit;
use super::transaction::{self, IncidentTransaction};
use super::{Incidents, generate_id, store};
use crate::platform::db;
use crate::platform::problem::Result;

/// What one version of an alert asks of its incident.
pub(crate) struct IncidentRequest {
    drill: bool,
    /// `None` closes the incident.
    details: Option<Details>,
}

impl IncidentRequest {
    /// A request for units at the centre of `area`, or `None` if the alert has no needs.
    pub fn to_open(alert: &Alert, area: &Area) -> Result<Option<Self>> {
        let Some(block) = alert.blocks.first().filter(|_| !alert.needs.is_empty()) else {
            return Ok(None);
        };
        let cut = |text: &str, most: usize| text[..text.floor_char_boundary(most)].to_owned();
        let mut new = NewIncident::new(area.centre(), alert.needs.clone());
        new.nature = Some(cut(&block.text.headline, MAX_LINE_BYTES));
        new.notes = block.text.instruction.as_ref().map(|text| cut(text, MAX_NOTES_BYTES));
        Ok(Some(Self { drill: alert.drill, details: Some(new.details()?) }))
    }

    /// For an alert that was sent in error. After an all-clear, units may still have work to do.
    pub fn to_close(alert: &Alert) -> Self {
        Self { drill: alert.drill, details: None }
    }
}

/// Rejects a request for an unknown service.
pub(crate) async fn check(incidents: &Incidents, request: Option<&IncidentRequest>) -> Result<()> {
    let needed =
        request.into_iter().flat_map(|request| &request.details).flat_map(|d| d.needs.keys());
    let needed: Vec<&String> = needed.collect();
    // Only a refusal waits for the cache, to name the services that are known.
    let is_known = |name: &&String| {
        incidents.services.names().any(|known| known == *name)
            || incidents.mirror.read().units.offers(name)
    };
    if needed.iter().all(is_known) {
        return Ok(());
    }
    incidents.fleet().await?.check_services(incidents, needed.into_iter())
}

/// Call it in the transaction that starts the version, and [`process_pending`] after the commit.
pub(crate) async fn enqueue(
    db: &mut PgConnection,
    alert: &str,
    request: Option<&IncidentRequest>,
) -> Result<()> {
    let Some(request) = request else { return Ok(()) };
    sqlx::query("INSERT INTO alert_needs (alert, drill, details) VALUES ($1, $2, $3::json)")
        .bind(alert)
        .bind(request.drill)
        .bind(request.details.as_ref().map(serde_json::to_string).transpose()?)
        .execute(db)
        .await?;
    Ok(())
}

/// Applies the queued requests now. If that fails, the background task retries.
pub(crate) async fn process_pending(incidents: &Incidents, request: Option<&IncidentRequest>) {
    if request.is_some()
        && let Err(problem) = db::with_timeout(transaction::process_pending(incidents)).await
    {
        tracing::warn!("updating an alert's incident failed, and will be retried: {problem}");
    }
}

/// Dequeues and applies all requests, and returns the incidents that they affect.
pub(super) async fn apply_pending(
    transaction: &mut IncidentTransaction<'_>,
) -> Result<Vec<IncidentEdit>> {
    let requests: Vec<(String, bool, Option<Json<Details>>)> = sqlx::query_as(
        "WITH taken AS (DELETE FROM alert_needs RETURNING *)
         SELECT alert, drill, details FROM taken ORDER BY key",
    )
    .fetch_all(&mut *transaction.tx)
    .await?;
    let mut edits: Vec<IncidentEdit> = Vec::new();
    for (alert, drill, details) in requests {
        let loaded = edits.iter().position(|edit| edit.incident.alert.as_ref() == Some(&alert));
        let edit = match loaded {
            Some(index) => Some(edits.swap_remove(index)),
            None => store::of_alert(&mut transaction.tx, &alert).await?.map(IncidentEdit::from),
        };
        edits.extend(match (edit, details) {
            (None, None) => None,
            (None, Some(details)) => open(transaction, &alert, drill, &details).await?,
            (Some(edit), Some(details)) => Some(apply_update(transaction, edit, details.0).await?),
            (Some(mut edit), None) => {
                edit.close(&mut transaction.context());
                Some(edit)
            }
        });
    }
    Ok(edits)
}

/// The incident takes the alert's id, unless another incident has it.
async fn open(
    transaction: &mut IncidentTransaction<'_>,
    alert: &str,
    drill: bool,
    details: &Details,
) -> Result<Option<IncidentEdit>> {
    for id in alert.parse::<IncidentId>().into_iter().chain([generate_id()?]) {
        let edit =
            store::insert(&mut transaction.tx, &id, details, drill, Some(alert), transaction.now)
                .await?;
        if edit.is_some() {
            return Ok(edit);
        }
    }
    Ok(None)
}

/// Copies only the fields that the update changed, so that an operator's corrections are kept.
async fn apply_update(
    transaction: &mut IncidentTransaction<'_>,
    mut edit: IncidentEdit,
    new: Details,
) -> Result<IncidentEdit> {
    fn set_if_changed<T: PartialEq>(field: &mut T, before: T, after: T) {
        if before != after {
            *field = after;
        }
    }
    if edit.ensure_open().is_ok() {
        let before = store::request(&mut transaction.tx, &edit.incident).await?;
        store::set_request(&mut transaction.tx, &edit.incident, &new).await?;
        let mut details = edit.incident.details.clone();
        set_if_changed(&mut details.at, before.at, new.at);
        set_if_changed(&mut details.needs, before.needs, new.needs);
        set_if_changed(&mut details.nature, before.nature, new.nature);
        set_if_changed(&mut details.notes, before.notes, new.notes);
        edit.revise(&mut transaction.context(), details)?;
    }
    Ok(edit)
}
