//! The whole record of an alert: its versions, and what became of every recipient of each.

use std::io::Write;

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, Utc};
use futures_util::Stream;
use hailer_core::{AlertId, Tier};
use hailer_formats::table::guard;
use serde::Serialize;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::Alerts;
use super::progress::{self, Progress};
use super::records;
use crate::delivery::message_ids::MessageId;
use crate::platform::problem::{Problem, Result};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Csv,
}

/// An alert's versions, and a line for each recipient of each on each broker.
#[derive(Serialize, ToSchema)]
pub(super) struct Report {
    id: String,
    versions: Vec<Progress>,
    recipients: Vec<ReportLine<'static>>,
}

#[derive(Serialize, ToSchema)]
struct ReportLine<'a> {
    version: i32,
    broker: &'a str,
    tier: Tier,
    /// Null for someone who has since been deleted.
    subscriber: Option<&'a str>,
    outcome: &'a str,
    at: Option<DateTime<Utc>>,
    /// The `id` of the message that they were in, once it has been released.
    #[schema(value_type = Option<String>)]
    message_id: Option<MessageId>,
}

/// The report, a chunk of recipients at a time, so that a million take little memory.
pub(super) async fn stream(
    alerts: &Alerts,
    id: AlertId,
    format: Format,
) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
    let versions = progress::of_all_versions(alerts, id.as_str()).await?;
    alerts.registry.mirror.catch_up().await?;
    let (opening, closing) = match format {
        Format::Csv => ("version,broker,tier,subscriber,outcome,at,message_id\n".into(), ""),
        Format::Json => {
            let report = Report { id: id.to_string(), versions, recipients: Vec::new() };
            let mut empty = serde_json::to_string(&report)?;
            empty.truncate(empty.len() - "]}".len());
            (empty, "]}\n")
        }
    };
    let (sender, mut parts) = mpsc::channel(1);
    let writer = alerts.clone();
    alerts.tasks.spawn(async move {
        let _ = sender.send(Ok(opening.into())).await;
        // An error breaks off the answer, so that a part is not taken for the whole.
        let written = write_lines(&writer, &id, format, &sender).await;
        let _ = sender.send(written.map(|()| closing.into())).await;
    });
    Ok(futures_util::stream::poll_fn(move |context| parts.poll_recv(context)))
}

async fn write_lines(
    alerts: &Alerts,
    id: &AlertId,
    format: Format,
    out: &mpsc::Sender<Result<Bytes>>,
) -> Result<()> {
    let mut is_first = true;
    for run in records::runs_of(alerts, id.as_str()).await? {
        let (record_at, mut message_id) =
            (run.records(alerts).await?, run.message_ids(alerts).await?);
        let (version, broker, tier) = (run.number, run.run.broker.as_str(), run.run.kind.tier);
        run.walk(alerts, |lines| {
            let lines = lines.iter().map(|line| {
                let record = record_at(line.position);
                let (subscriber, message_id) = (line.subscriber, message_id(line, &record));
                ReportLine {
                    version,
                    broker,
                    tier,
                    subscriber,
                    outcome: record.outcome,
                    at: record.at,
                    message_id,
                }
            });
            let part = match format {
                Format::Csv => as_csv(lines),
                Format::Json => as_json(lines, &mut is_first),
            };
            async { out.send(part.map(Bytes::from).map_err(Problem::internal)).await.is_ok() }
        })
        .await?;
    }
    Ok(())
}

fn as_csv<'a>(lines: impl Iterator<Item = ReportLine<'a>>) -> std::io::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for line in lines {
        let at = line.at.map(|at| at.to_rfc3339_opts(SecondsFormat::Millis, true));
        csv.write_record([
            &line.version.to_string(),
            &*guard(line.broker),
            line.tier.as_str(),
            &*guard(line.subscriber.unwrap_or_default()),
            line.outcome,
            &at.unwrap_or_default(),
            &line.message_id.map(MessageId::hex).unwrap_or_default(),
        ])?;
    }
    csv.into_inner().map_err(|error| error.into_error())
}

fn as_json<'a>(
    lines: impl Iterator<Item = ReportLine<'a>>,
    is_first: &mut bool,
) -> std::io::Result<Vec<u8>> {
    let mut json = Vec::new();
    for line in lines {
        json.write_all(if std::mem::take(is_first) { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut json, &line)?;
    }
    Ok(json)
}
