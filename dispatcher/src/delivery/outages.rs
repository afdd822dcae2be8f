//! When each broker could not be used. An outage begins with a failed connection, and ends when the
//! broker has answered again, or its lane is idle.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgExecutor;

use super::Lanes;
use crate::platform::problem::Result;

/// A fault that is over sooner than this passes nobody on to another broker, and is no trouble.
pub(crate) const GRACE: TimeDelta = TimeDelta::seconds(3);

#[derive(sqlx::FromRow)]
pub(crate) struct Outage {
    pub broker: String,
    pub began_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub cause: String,
}

/// The brokers that are down, each with the cause: those that have been for longer than [`GRACE`], and
/// those that were `stuck` already.
pub(crate) async fn down(
    db: impl PgExecutor<'_>,
    stuck: &[&str],
) -> sqlx::Result<BTreeMap<String, String>> {
    let query = sqlx::query_as(
        "SELECT broker, cause FROM outages
         WHERE ended_at IS NULL AND (began_at < now() - $1 OR broker = ANY($2))",
    );
    Ok(query.bind(GRACE).bind(stuck).fetch_all(db).await?.into_iter().collect())
}

/// Those that overlap this time, oldest first.
pub(crate) async fn during(
    db: impl PgExecutor<'_>,
    time: std::ops::Range<DateTime<Utc>>,
) -> sqlx::Result<Vec<Outage>> {
    let query = sqlx::query_as(
        "SELECT * FROM outages WHERE began_at < $2 AND (ended_at > $1) IS NOT FALSE ORDER BY began_at",
    );
    query.bind(time.start).bind(time.end).fetch_all(db).await
}

/// Removes those that ended before any alert that is still kept can have begun.
pub(crate) async fn prune(lanes: &Lanes, oldest_alert: Option<DateTime<Utc>>) -> Result<()> {
    let query =
        sqlx::query("DELETE FROM outages WHERE ended_at < coalesce($1, now() - interval '1 day')");
    query.bind(oldest_alert).execute(&lanes.db).await?;
    Ok(())
}
