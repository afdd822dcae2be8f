//! Where an alert stands, and changing it only if nobody else has meanwhile.

use chrono::Utc;
use hailer_core::AlertId;

use super::versions::{Kind, Version};
use super::{Alerts, authority};
use crate::platform::access::{Caller, Right};
use crate::platform::db::{self, Transaction};
use crate::platform::http::{ETag, IfMatch};
use crate::platform::problem::{Problem, Result};

pub(super) struct Head {
    key: i64,
    revision: i32,
    pub id: AlertId,
    /// The highest number that any version has.
    pub latest: i32,
    /// The last version that was sent, and then the latest if that was not.
    versions: Vec<Version>,
}

/// It is new whenever someone has changed the alert. An id that is used again does not repeat it.
pub(super) fn etag(alert_key: i64, revision: i32) -> ETag {
    ETag::new(format!("{alert_key}-{revision}"))
}

impl Head {
    pub async fn read(alerts: &Alerts, id: &AlertId) -> Result<Option<Self>> {
        db::with_timeout(async {
            let row = sqlx::query_as("SELECT key, revision, latest FROM alerts WHERE id = $1");
            let row: Option<(i64, i32, i32)> =
                row.bind(id.as_str()).fetch_optional(&alerts.db).await?;
            let Some((key, revision, latest)) = row else {
                return Ok(None);
            };
            let versions = sqlx::query_as(
                "SELECT * FROM versions WHERE alert = $1 AND number IN ($2, (
                     SELECT max(number) FROM versions
                     WHERE alert = $1 AND number <= $2 AND started_at IS NOT NULL))
                 ORDER BY number",
            );
            let versions: Vec<Version> =
                versions.bind(id.as_str()).bind(latest).fetch_all(&alerts.db).await?;
            let head = Self { key, revision, id: id.clone(), latest, versions };
            Result::<_>::Ok(Some(head).filter(|head| !head.versions.is_empty()))
        })
        .await
    }

    /// Reads it for a `caller` who means to change it, and who may have seen it before.
    pub async fn for_change(
        alerts: &Alerts,
        caller: &Caller,
        id: &AlertId,
        if_match: &IfMatch,
    ) -> Result<Self> {
        caller.needs(Right::Send)?;
        let head = Self::read(alerts, id).await?;
        authority::check(alerts, caller, id.as_str()).await?;
        if_match.check(format!("the alert `{id}`"), head.as_ref().map(Self::etag).as_ref())?;
        head.ok_or_else(|| Problem::unknown("alert", id))
    }

    pub fn is_drill(&self) -> bool {
        self.last().content.drill
    }

    pub fn etag(&self) -> ETag {
        etag(self.key, self.revision)
    }

    /// The version with the highest number, whatever became of it.
    pub fn last(&self) -> &Version {
        &self.versions[self.versions.len() - 1]
    }

    /// The last version that was sent. It may be a cancel, or have expired.
    pub fn sent(&self) -> Option<&Version> {
        self.versions.iter().rfind(|version| version.started_at.is_some())
    }

    pub fn in_force(&self) -> Option<&Version> {
        self.sent().filter(|sent| sent.kind != Kind::Cancel && sent.expires_at > Utc::now())
    }

    /// The version that waits for approval.
    pub fn held(&self) -> Option<&Version> {
        let waits = |it: &&Version| it.started_at.is_none() && it.rejected_by.is_none();
        Some(self.last()).filter(waits).filter(|held| held.expires_at > Utc::now())
    }

    /// The version that is shown as the alert.
    pub fn current(&self) -> &Version {
        self.held().or(self.sent()).unwrap_or(self.last())
    }

    pub fn is_cancelled(&self) -> bool {
        self.last().kind == Kind::Cancel
    }

    pub fn refuse_if_cancelled(&self) -> Result<()> {
        match self.is_cancelled() {
            true => {
                Err(Problem::conflict(format!("`{}` is cancelled; raise a new alert", self.id)))
            }
            false => Ok(()),
        }
    }

    /// Begins a transaction that has the alert to itself and makes room for `new_versions`, unless
    /// the alert has changed since it was read. The ETag moves only if someone asked for the change.
    pub async fn lock(
        &self,
        alerts: &Alerts,
        new_versions: i32,
        is_asked_for: bool,
    ) -> Result<Option<Transaction>> {
        db::with_timeout(async {
            let _turn = alerts.row_turns.take(self.id.as_str()).await;
            let mut transaction = db::begin(&alerts.db).await?;
            let moving = sqlx::query(
                "UPDATE alerts SET latest = latest + $4, revision = revision + $5::integer
                 WHERE key = $1 AND latest = $2 AND revision = $3",
            );
            let moving = moving.bind(self.key).bind(self.latest).bind(self.revision);
            let moved =
                moving.bind(new_versions).bind(is_asked_for).execute(&mut *transaction).await?;
            Result::<_>::Ok(Some(transaction).filter(|_| moved.rows_affected() == 1))
        })
        .await
    }
}
