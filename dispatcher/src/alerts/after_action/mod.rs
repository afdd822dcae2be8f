//! The after-action report: one HTML page about an alert, which needs no other file to be read.
//!
//! `version_rows` and `warned` read what happened, `chart` and `map` turn it into coordinates, and
//! `page.html` holds all the markup, so that every value passes through the template's escaping.

mod chart;
mod map;
mod named;
mod outlines;
mod page;
mod version_rows;
mod warned;
mod words;

use std::collections::BTreeSet;
use std::ops::Range;

use axum::response::Response;
use chrono::{DateTime, Utc};
use hailer_core::AlertId;
use roaring::RoaringBitmap;
use serde_json::json;

use super::Alerts;
use super::reach::read::Reach;
use super::receipts::help;
use super::versions::Kind;
use crate::delivery::outages::{self, Outage};
use crate::delivery::runs;
use crate::platform::access::Caller;
use crate::platform::problem::{Problem, Result};
use named::Named;
use version_rows::{Stored, VersionRow};
use warned::Warned;

/// The page. The caller has checked that `caller` may have a report of this alert.
pub(super) async fn respond(alerts: &Alerts, caller: &Caller, id: &AlertId) -> Result<Response> {
    let (id, now) = (id.as_str(), Utc::now());
    alerts.registry.mirror.catch_up().await?;
    let (mut stored, mut rows, mut warned) = (Vec::new(), Vec::new(), Warned::default());
    let (mut trouble, mut lack_last_warning) = (Vec::new(), RoaringBitmap::new());
    for (number, is_sent) in version_rows::numbers(alerts, id).await? {
        let reach = if is_sent { Reach::read(alerts, id, number).await? } else { None };
        // After the people, since planning adds a text before anyone who has it.
        let version = Stored::read(alerts, id, number).await?;
        let progress = reach.as_ref().map(|reach| reach.progress(alerts));
        rows.push(VersionRow::new(&version, reach.as_ref(), progress.as_ref(), now));
        if let Some((reach, progress)) = reach.zip(progress) {
            trouble = progress.trouble;
            if version.kind != Kind::Cancel {
                warned.add(alerts, &version, &reach).await?;
                lack_last_warning = reach.unreached;
            }
        }
        stored.push(version);
    }
    let first = stored.first().ok_or_else(|| Problem::unknown("alert", id))?;
    let warnings = || stored.iter().filter(|it| it.started_at.is_some() && it.kind != Kind::Cancel);
    let shown = warnings().next_back().unwrap_or(first);

    let never = warned.never_reached();
    let help = help::standing(&mut *alerts.db.acquire().await?, first.alert_key).await?;
    let named = Named::read(alerts, caller, (id, first.drill), &warned, &never, &help).await?;
    let drawn = Vec::from_iter(warnings().rev().map(|it| it.number));
    let drawn = if drawn.is_empty() { vec![first.number] } else { drawn };
    let outlines = outlines::read(alerts, id, &drawn).await?;
    let (time, outages) = outages_of(alerts, &stored, now).await?;

    let sent = stored.iter().filter_map(|it| Some((it.number, it.started_at?))).collect();
    let facts = json!({
        "id": id, "hazard": shown.hazard, "drill": first.drill, "headline": shown.headline(),
        "made_at": words::time(now), "made_for": caller.name, "trouble": trouble,
        "began_at": words::time(time.start), "last_warning": shown.number,
        "lack_last_warning": lack_last_warning.difference_len(&never), "help": help.len(),
        "unjudged": shown.audience.unjudged,
        "outages": Vec::from_iter(outages.iter().map(outage_row)),
    });
    let population = alerts.registry.mirror.read().population.clone();
    let drawing = move || {
        let dotted = named.as_ref().map(|named| &named.dotted);
        let map = map::draw(outlines, dotted.unwrap_or(&RoaringBitmap::new()), &population);
        let charts = chart::draw(&warned, time, sent, &outages);
        page::respond(&page::Page { facts, versions: rows, map, charts, named })
    };
    tokio::task::spawn_blocking(drawing).await?
}

/// The time during which the alert had something to send, and the outages of its brokers in it.
async fn outages_of(
    alerts: &Alerts,
    versions: &[Stored],
    now: DateTime<Utc>,
) -> Result<(Range<DateTime<Utc>>, Vec<Outage>)> {
    let mut sent = versions.iter().filter_map(|it| Some((it, it.started_at?)));
    let Some((first, began_at)) = sent.next() else { return Ok((now..now, Vec::new())) };
    let (last, last_at) = sent.next_back().unwrap_or((first, began_at));
    let keys = Vec::from_iter(versions.iter().map(|it| it.key));
    let runs = runs::of_versions(&alerts.db, &keys).await?;
    let own = || runs.iter().filter(|run| run.version == last.key);
    let is_done = last.kind == Kind::Cancel && own().all(|run| run.unsettled() == 0);
    let end = match is_done {
        true => own().filter_map(|run| run.last_at).fold(last_at, DateTime::max),
        false => last.expires_at.min(now),
    };
    let brokers = BTreeSet::from_iter(runs.iter().map(|run| &run.broker));
    let mut outages = outages::during(&alerts.db, began_at..end).await?;
    outages.retain(|outage| brokers.contains(&outage.broker));
    Ok((began_at..end, outages))
}

fn outage_row(Outage { broker, began_at, ended_at, cause }: &Outage) -> serde_json::Value {
    json!({
        "broker": broker, "cause": cause, "began_at": words::time(*began_at),
        "ended_at": ended_at.map(words::time),
        "lasted": ended_at.map(|end| words::duration((end - *began_at).num_milliseconds())),
    })
}
