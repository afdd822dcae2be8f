//! What became of each recipient of an alert, from its runs' marks and receipts.

use chrono::{DateTime, Utc};

use super::Alerts;
use super::versions::{self, Kind};
use crate::delivery::Class;
use crate::delivery::message_ids::{MessageId, MessageIds};
use crate::delivery::runs::{self, RunStatus};
use crate::platform::problem::Result;

/// A run, with what is known of its version.
pub(super) struct RunRecord {
    pub run: RunStatus,
    pub number: i32,
    pub kind: Kind,
    ended: bool,
}

/// Every run of the alert that has anyone to send to, in order of version, broker and tier.
pub(super) async fn runs_of(alerts: &Alerts, alert: &str) -> Result<Vec<RunRecord>> {
    let versions = sqlx::query_as(
        "SELECT key, number, kind, ended_at IS NOT NULL OR expires_at <= now() FROM versions
         WHERE alert = $1",
    );
    let versions: Vec<(i64, i32, Kind, bool)> = versions.bind(alert).fetch_all(&alerts.db).await?;
    let keys: Vec<i64> = versions.iter().map(|version| version.0).collect();
    let all = runs::of_versions(&alerts.db, &keys).await?.into_iter();
    let records =
        all.filter(|run| run.total > 0 && run.kind.class != Class::Untold).filter_map(|run| {
            let &(_, number, kind, ended) = versions.iter().find(|one| one.0 == run.version)?;
            Some(RunRecord { run, number, kind, ended })
        });
    Ok(records.collect())
}

/// What became of one recipient.
pub(super) struct Record {
    /// One of the counts in an alert's progress.
    pub outcome: &'static str,
    /// When the broker's answer was recorded.
    pub at: Option<DateTime<Utc>>,
    /// Whether the message may have reached the broker.
    pub released: bool,
}

/// A recipient in a run.
pub(super) struct Line<'a> {
    pub position: u32,
    pub text: u16,
    /// `None` for someone who has since been deleted.
    pub subscriber: Option<&'a str>,
}

impl RunRecord {
    /// Returns a function from a recipient and their record to their message's id, if they had one.
    pub async fn message_ids(
        &self,
        alerts: &Alerts,
    ) -> Result<impl FnMut(&Line<'_>, &Record) -> Option<MessageId> + use<>> {
        let wording = versions::wording(alerts, self.run.version).await?;
        let mut ids = MessageIds::read(&alerts.db, &alerts.source, &self.run, wording).await?;
        Ok(move |line: &Line<'_>, record: &Record| {
            let has_one = record.released && !["removed", "skipped"].contains(&record.outcome);
            ids.at(line.position, line.text, line.subscriber).filter(|_| has_one)
        })
    }

    /// Calls `visit` with each chunk of its recipients, in order, until that returns false.
    pub async fn walk<F: Future<Output = bool>>(
        &self,
        alerts: &Alerts,
        mut visit: impl FnMut(&[Line<'_>]) -> F,
    ) -> Result<()> {
        let mut start: u32 = 0;
        while let Some((_, chunk)) = runs::chunks(
            &alerts.db,
            self.run.key,
            start.cast_signed()..start.cast_signed() + 1,
            false,
        )
        .await?
        .pop()
        {
            let ids: Vec<_> = {
                let directory = &alerts.registry.mirror.read().directory;
                chunk.keys().map(|key| directory.id(key).cloned()).collect()
            };
            let lines = (start..).zip(chunk.recipients()).zip(&ids);
            let lines = Vec::from_iter(lines.map(|((position, one), id)| Line {
                position,
                text: one.text,
                subscriber: id.as_deref(),
            }));
            if !visit(&lines).await {
                break;
            }
            start += chunk.len() as u32;
        }
        Ok(())
    }

    /// Reads the receipts, and returns a function from a position to its record.
    pub async fn records(&self, alerts: &Alerts) -> Result<impl Fn(u32) -> Record + use<>> {
        let outcomes = runs::outcomes(&alerts.db, self.run.key).await?;
        let (released, ended) = (self.run.released.cast_unsigned(), self.ended);
        Ok(move |position: u32| {
            let (outcome, at) = outcomes.get(&position).copied().unzip();
            let outcome =
                outcome.map_or(if ended { "missed" } else { "pending" }, |it| it.as_str());
            Record { outcome, at, released: position < released }
        })
    }
}
