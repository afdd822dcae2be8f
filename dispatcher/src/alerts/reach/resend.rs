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
/// how many people that is. On the broker `everyone_on`, it also goes to all whom that has confirmed.
pub(super) async fn resend(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    if_match: &IfMatch,
    everyone_on: Option<&str>,
) -> Result<u64> {
    let alerts = &alerts.reserved();
    everyone_on.map(|name| alerts.lanes.outlets.named("everyone_on", name)).transpose()?;
    let (before, again) = to_its_audience(alerts, caller, id, if_match, everyone_on).await?;
    let moved = follow::once(alerts, caller, (before.version.key, next_round(&before)?)).await?;
    let after = Reach::of_whole_audience(alerts, id.as_str()).await?;
    let newcomers = moved | (&after.coverage.warned - &before.coverage.warned);
    if !newcomers.is_empty() {
        let detail = json!({"version": after.version.number, "newcomers": newcomers.len()});
        audit::record(&alerts.db, caller, "alert.resend", id.as_str(), detail).await?;
    }
    Ok(again.union_len(&newcomers))
}

fn next_round(reach: &Reach) -> Result<Round> {
    let last = reach.runs.iter().map(|(run, _)| run.kind.round).max().unwrap_or(Round::PLANNED);
    last.next_resend().ok_or_else(|| Problem::conflict("it has been resent too often"))
}

async fn to_its_audience(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    if_match: &IfMatch,
    everyone_on: Option<&str>,
) -> Result<(Reach, RoaringBitmap)> {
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
        let people = ways(alerts, &reach, everyone_on);
        let all = union(people.values());
        if all.is_empty() {
            return Ok((reach, all));
        }
        let (count, round) = (all.len(), next_round(&reach)?);
        if let Some(mut transaction) = adding::add(alerts, &reach, round, people).await? {
            let detail = json!({"version": number, "people": count});
            audit::record(&mut *transaction, caller, "alert.resend", id.as_str(), detail).await?;
            adding::commit(alerts, transaction).await?;
            tracing::info!(alert = ?id.as_str(), version = number, people = count, "resent");
            return Ok((reach, all));
        }
    }
    Err(Problem::conflict(format!("`{id}` keeps changing; try again")))
}

/// Every broker that can reach them at once, since waiting for each in turn has not worked. One that
/// still has their message to send is left out. A broker whose shape failed tries those people again.
fn ways(
    alerts: &Alerts,
    reach: &Reach,
    everyone_on: Option<&str>,
) -> BTreeMap<String, RoaringBitmap> {
    let mut by_broker = vec![Vec::new(); reach.brokers.len()];
    let directory = &alerts.registry.mirror.read().directory;
    let mut router = Router::new(&alerts.lanes.outlets, &reach.brokers, directory);
    for key in &reach.unreached {
        if let Some(profile) = directory.profile(Key(key)) {
            router.route(profile).all().for_each(|broker| by_broker[broker].push(key));
        }
    }
    for (index, name) in reach.brokers.iter().enumerate() {
        let again = match everyone_on == Some(name) {
            true => reach.coverage.brokers.get(name).map(|on| &on.confirmed & &reach.audience),
            false => reach
                .misshapen
                .get(name)
                .map(|it| (&it.people & &reach.audience) - &reach.coverage.reached),
        };
        let mut is_open = |key: &u32| {
            directory
                .profile(Key(*key))
                .is_some_and(|it| router.route(it).all().any(|way| way == index))
        };
        by_broker[index].extend(again.into_iter().flatten().filter(&mut is_open));
    }
    let unsent =
        |name| reach.coverage.brokers.get(name).map(|on| on.unsent.clone()).unwrap_or_default();
    let all = reach.brokers.iter().zip(by_broker);
    all.map(|(name, keys)| (name.clone(), sets::bitmap_of(keys) - unsent(name))).collect()
}
