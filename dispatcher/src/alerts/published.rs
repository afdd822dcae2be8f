//! What other agencies may read of this one's alerts.

use chrono::{DateTime, Utc};

use super::Alerts;
use super::versions::Version;
use crate::platform::problem::{Problem, Result};

#[derive(sqlx::FromRow)]
pub(crate) struct Published {
    pub alert: String,
    pub number: i32,
    pub headline: String,
    pub started_at: DateTime<Utc>,
}

/// The versions in force, newest first, cancellations included so that followers learn of them.
/// What came from a feed or a neighbour is left out: an alert is published only where it was raised, so
/// that no ring of agencies can pass it round.
pub(crate) async fn in_force(alerts: &Alerts, only: Option<&str>) -> Result<Vec<Published>> {
    let found = sqlx::query_as(
        "SELECT alert, number, texts->0->0->>'headline' AS headline, started_at
         FROM versions v JOIN alerts ON id = alert
         WHERE alert = coalesce($1, alert) AND NOT drill
             AND started_at IS NOT NULL AND ended_at IS NULL AND expires_at > now()
             AND EXISTS (SELECT FROM versions sent
                 WHERE sent.alert = id AND kind <> 'cancel' AND started_at IS NOT NULL)
             AND NOT EXISTS (SELECT FROM versions polled
                 WHERE polled.alert = id AND number = 1
                     AND (author LIKE 'feed:%' OR author LIKE 'peer:%'))
             AND NOT EXISTS (SELECT FROM versions limited
                 WHERE limited.alert = id AND fields ? 'scopes')
         ORDER BY started_at DESC, v.key DESC",
    );
    Ok(found.bind(only).fetch_all(&alerts.db).await?)
}

/// Why a version ends the alert, or a part of it, if it does.
pub(crate) fn cancel_reason(version: &Version) -> Option<super::CancelReason> {
    version.plan().cancel.map(|cancel| cancel.reason)
}

/// The version with this `number`, or else the latest that is not held; and the number and start of
/// each that was sent before it. Once any has been sent, one that was not is unknown.
pub(crate) async fn version(
    alerts: &Alerts,
    id: &str,
    number: Option<i32>,
) -> Result<(Version, Vec<(i32, DateTime<Utc>)>)> {
    let version: Option<Version> = sqlx::query_as(
        "SELECT * FROM versions WHERE alert = $1 AND number = coalesce($2, number)
             AND (started_at IS NOT NULL
                  OR NOT EXISTS (SELECT FROM versions WHERE alert = $1 AND started_at IS NOT NULL))
         ORDER BY started_at IS NULL, number DESC LIMIT 1",
    )
    .bind(id)
    .bind(number)
    .fetch_optional(&alerts.db)
    .await?;
    let version = version.ok_or_else(|| Problem::unknown("alert or version", id))?;
    let earlier = sqlx::query_as(
        "SELECT number, started_at FROM versions
         WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL ORDER BY number",
    );
    let earlier = earlier.bind(id).bind(version.number).fetch_all(&alerts.db).await?;
    Ok((version, earlier))
}
