//! Sending the version in force again, to those whom it has not reached.

use std::collections::BTreeMap;

use hailer_core::{AlertId, Key};
use roaring::RoaringBitmap;
use serde_json::json;

use super::adding;
use super::read::Reach;
use crate::alerts::head::Head;
use crate::alerts::routing::Router;
use crate::alerts::{Alerts, follow};
use crate::delivery::Round;
use crate::delivery::sets::{self, union};
use crate::platform::access::{Caller, audit};
use crate::platform::http::IfMatch;
use crate::platform::problem::{Problem, Result};

/// How often it starts again, while a failover or another operator keeps adding to the version.
const ATTEMPTS: usize = 20;

/// Sends it to the unreached of its audience, and then to those who have come into it since. Returns
/// how many people that is.
pub(super) async fn resend(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    if_match: &IfMatch,
) -> Result<u64> {
    let (before, again) = to_its_audience(alerts, caller, id, if_match).await?;
    follow::once(alerts, before.version.key).await?;
    let after = Reach::of_whole_audience(alerts, id.as_str()).await?;
    let newcomers = after.coverage.warned.difference_len(&before.coverage.warned);
    if newcomers > 0 {
        let detail = json!({"version": after.version.number, "newcomers": newcomers});
        audit::record(&alerts.db, caller, "alert.resend", id.as_str(), detail).await?;
    }
    Ok(again + newcomers)
}

async fn to_its_audience(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    if_match: &IfMatch,
) -> Result<(Reach, u64)> {
    for _ in 0..ATTEMPTS {
        let head = Head::for_change(alerts, caller, id, if_match).await?;
        caller.needs_to_send(head.is_drill())?;
        alerts.lanes.check_allowed(head.is_drill())?;
        let not_in_force =
            || Problem::conflict(format!("no version of `{id}` is in force, so none is resent"));
        let number = head.in_force().ok_or_else(not_in_force)?.number;
        alerts.registry.mirror.catch_up().await?;
        let reach = Reach::of_whole_audience(alerts, id.as_str()).await?;
        if reach.version.number != number {
            continue;
        }
        let people = ways(alerts, &reach);
        let count = union(people.values()).len();
        if count == 0 {
            return Ok((reach, 0));
        }
        let last = reach.runs.iter().map(|(run, _)| run.kind.round).max().unwrap_or(Round::PLANNED);
        let round =
            last.next_resend().ok_or_else(|| Problem::conflict("it has been resent too often"))?;
        if let Some(mut transaction) = adding::add(alerts, &reach, round, people).await? {
            let detail = json!({"version": number, "people": count});
            audit::record(&mut *transaction, caller, "alert.resend", id.as_str(), detail).await?;
            adding::commit(alerts, transaction).await?;
            tracing::info!(alert = ?id.as_str(), version = number, people = count, "resent");
            return Ok((reach, count));
        }
    }
    Err(Problem::conflict(format!("`{id}` keeps changing; try again")))
}

/// Every broker that can reach them at once, since waiting for each in turn has not worked. One that
/// still has their message to send is left out.
fn ways(alerts: &Alerts, reach: &Reach) -> BTreeMap<String, RoaringBitmap> {
    let mut by_broker = vec![Vec::new(); reach.brokers.len()];
    let directory = &alerts.registry.mirror.read().directory;
    let mut router = Router::new(&alerts.lanes.outlets, &reach.brokers, directory);
    for key in &reach.unreached {
        if let Some(profile) = directory.profile(Key(key)) {
            router.route(profile).all().for_each(|broker| by_broker[broker].push(key));
        }
    }
    let unsent =
        |name| reach.coverage.brokers.get(name).map(|on| on.unsent.clone()).unwrap_or_default();
    let all = reach.brokers.iter().zip(by_broker);
    all.map(|(name, keys)| (name.clone(), sets::bitmap_of(keys) - unsent(name))).collect()
}
