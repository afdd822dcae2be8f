//! Approving or rejecting a version that is held.

use chrono::Utc;
use hailer_core::AlertId;
use serde_json::json;
use sqlx::types::Json;

use super::head::Head;
use super::job::Job;
use super::{Accepted, Alerts, plan, versions};
use crate::incidents::from_alerts;
use crate::platform::access::{Caller, audit};
use crate::platform::db;
use crate::platform::http::IfMatch;
use crate::platform::lease::TERM;
use crate::platform::problem::{Problem, Result};

/// What someone had read when they decided. Nothing later is approved or rejected in its place.
#[derive(Default)]
pub(crate) struct Seen {
    pub version: Option<i32>,
    pub if_match: IfMatch,
}

fn has_changed(id: &AlertId) -> Problem {
    Problem::conflict(format!("`{id}` has changed; look at its latest version"))
}

async fn read(alerts: &Alerts, caller: &Caller, id: &AlertId, seen: &Seen) -> Result<Head> {
    let head = Head::for_change(alerts, caller, id, &seen.if_match).await?;
    caller.needs_to_send(head.is_drill())?;
    if seen.version.is_some_and(|seen| seen != head.latest) {
        return Err(has_changed(id));
    }
    match head.is_cancelled() {
        true => Err(Problem::conflict(format!("`{id}` is cancelled"))),
        false => Ok(head),
    }
}

/// Lets a held version go.
pub(crate) async fn approve(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    seen: Seen,
) -> Result<Accepted> {
    let alerts = &alerts.reserved();
    let (at, head) = (Utc::now(), read(alerts, caller, id, &seen).await?);
    let last = head.last();
    if last.started_at.is_some() {
        return Ok(Accepted { id: id.clone(), is_new: false });
    }
    if let Some(name) = &last.rejected_by {
        return Err(Problem::conflict(format!(
            "`{name}` has rejected version {} of `{id}`",
            last.number
        )));
    }
    if last.expires_at <= at {
        return Err(Problem::conflict(format!("`{id}` expired while it was held")));
    }
    if last.author == caller.name {
        let name = &caller.name;
        return Err(Problem::forbidden(format!(
            "`{name}` raised this, so another must approve it"
        )));
    }
    let job = Job::of_stored(alerts, last.clone()).await?;
    let incident =
        job.checked.as_ref().map(|checked| checked.incident_request()).transpose()?.flatten();
    let Some(mut transaction) = head.lock(alerts, 0, true).await? else {
        // Two who approve at once both get what they asked for.
        let now = versions::numbered(alerts, id.as_str(), last.number).await?;
        return now
            .started_at
            .map(|_| Accepted { id: id.clone(), is_new: false })
            .ok_or_else(|| has_changed(id));
    };
    db::with_timeout(async {
        versions::end_before(&mut transaction, id.as_str(), last.number, false).await?;
        let starting = sqlx::query(
            "UPDATE versions SET started_at = $2, approver = $3, planner = $4, plan = $6,
                 planner_until = clock_timestamp() + $5
             WHERE key = $1",
        );
        let starting = starting.bind(last.key).bind(at).bind(&caller.name).bind(&*job.holder);
        starting.bind(TERM).bind(Json(&job.options)).execute(&mut *transaction).await?;
        alerts.outbox.add_version(&mut transaction, last.key).await?;
        from_alerts::enqueue(&mut transaction, id.as_str(), incident.as_ref()).await?;
        let detail = json!({"version": last.number});
        audit::record(&mut *transaction, caller, "alert.approve", id.as_str(), detail).await?;
        Result::<_>::Ok(transaction.commit().await?)
    })
    .await?;
    tokio::join!(
        plan::run(alerts, last.key, job),
        from_alerts::process_pending(&alerts.incidents, incident.as_ref())
    );
    Ok(Accepted { id: id.clone(), is_new: true })
}

/// Drops a held version. The one in force, if there is one, goes on.
pub(crate) async fn reject(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    seen: Seen,
) -> Result<Accepted> {
    let alerts = &alerts.reserved();
    let head = read(alerts, caller, id, &seen).await?;
    let (last, number) = (head.last(), head.latest);
    if last.rejected_by.is_some() {
        return Ok(Accepted { id: id.clone(), is_new: false });
    }
    if last.started_at.is_some() {
        return Err(Problem::conflict(format!(
            "version {number} of `{id}` is not held: it has been sent. Update the alert, or cancel it"
        )));
    }
    let mut transaction = head.lock(alerts, 0, true).await?.ok_or_else(|| has_changed(id))?;
    db::with_timeout(async {
        versions::end_before(&mut transaction, id.as_str(), number + 1, true).await?;
        let rejecting = sqlx::query("UPDATE versions SET rejected_by = $2 WHERE key = $1");
        rejecting.bind(last.key).bind(&caller.name).execute(&mut *transaction).await?;
        audit::record(
            &mut *transaction,
            caller,
            "alert.reject",
            id.as_str(),
            json!({"version": number}),
        )
        .await?;
        Result::<_>::Ok(transaction.commit().await?)
    })
    .await?;
    tracing::info!(alert = ?id.as_str(), version = number, "rejected");
    Ok(Accepted { id: id.clone(), is_new: true })
}
