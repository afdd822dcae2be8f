//! Taking receipts and replies. `receipt` reads one, `matching` finds the messages that it is about,
//! `changes` stores it, and `help` makes an event of a request for help. Taking one twice changes nothing.

mod changes;
pub(super) mod help;
mod matching;
mod receipt;
pub(super) mod routes;

use std::collections::BTreeMap;

use hailer_core::Key;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use receipt::{Receipt, read};

use super::Alerts;
use crate::platform::access::{Caller, Right, Role};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::registry::{contacts, lookup};
use changes::Changes;
use matching::Messages;
use receipt::ReceiptStatus;

/// A gateway has reported a failure, so someone may have to be passed on.
pub(super) const FAILED: Signal = Signal("failed");
/// A request with more receipts than this waits while an alert is being accepted.
const BULK: usize = 100;
/// How many requests use the database at once, so that a flood of them leaves connections for alerts.
pub(super) const AT_ONCE: usize = 4;

#[derive(Serialize, ToSchema)]
pub(crate) struct ReceiptsStored {
    /// This includes one that had come before.
    pub accepted: usize,
    pub rejected: Vec<RejectedReceipt>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RejectedReceipt {
    /// Its place in the request, from 0.
    pub index: usize,
    pub reason: String,
}

/// Stores the valid ones.
pub(crate) async fn store(
    alerts: &Alerts,
    caller: &Caller,
    given: Vec<Result<Receipt, String>>,
) -> Result<ReceiptsStored> {
    if caller.role != Role::Subscriber && !records_visits(caller) {
        caller.needs(Right::Report)?;
    } else if given.len() > BULK {
        return Err(Problem::too_large(format!(
            "a request with this token holds at most {BULK} receipts"
        )));
    }
    let (total, mut valid, mut rejected) = (given.len(), Vec::new(), Vec::new());
    for (index, receipt) in given.into_iter().enumerate() {
        match receipt.and_then(|receipt| receipt.checked(alerts, caller)) {
            Ok(receipt) => valid.push((index, receipt)),
            Err(reason) => rejected.push(RejectedReceipt { index, reason }),
        }
    }
    if valid.len() > BULK {
        alerts.priority.wait_for_alerts().await;
    }
    let _turn = alerts.receipt_turns.acquire().await.map_err(Problem::internal)?;
    let all = || valid.iter().map(|(_, receipt)| receipt);
    let people = people_of(alerts, all()).await?;
    let messages = Messages::read(alerts, all()).await?;

    let (mut changes, mut counts) = (Changes::default(), BTreeMap::new());
    for ((index, receipt), people) in valid.iter().zip(people) {
        match people.and_then(|keys| changes.add(alerts, &messages, receipt, keys)) {
            Ok(()) => *counts.entry(receipt.status).or_default() += 1,
            Err(reason) => {
                if receipt.status == ReceiptStatus::Help {
                    tracing::warn!("a request for help was rejected: {}", reason.escape_debug());
                }
                rejected.push(RejectedReceipt { index: *index, reason });
            }
        }
    }
    changes.commit(alerts, caller).await?;
    for (status, count) in counts {
        alerts
            .metrics
            .receipts
            .get_or_create(&vec![("status", status.as_str().into())])
            .inc_by(count);
    }
    rejected.sort_by_key(|rejected| rejected.index);
    Ok(ReceiptsStored { accepted: total - rejected.len(), rejected })
}

/// A sender who hands out the list of the unreached also records what was said at their doors.
fn records_visits(caller: &Caller) -> bool {
    caller.sees_unreached && !caller.drills_only && caller.scopes.is_empty()
}

/// Whom each receipt speaks for.
async fn people_of<'a>(
    alerts: &Alerts,
    receipts: impl Iterator<Item = &'a Receipt> + Clone,
) -> Result<Vec<Result<Vec<Key>, String>>> {
    let ids =
        Vec::from_iter(receipts.clone().filter_map(|it| Some(it.recipient.as_ref()?.as_str())));
    let keys = db::with_timeout(lookup::keys_of(&alerts.db, &ids)).await?;
    let addresses = Vec::from_iter(receipts.clone().filter_map(Receipt::shared_address));
    let mut owners = contacts::owners(&alerts.registry, &addresses).await?.into_iter();
    let people = receipts.map(|receipt| {
        let mut people = receipt.shared_address().and_then(|_| owners.next()).unwrap_or_default();
        if let Some(id) = &receipt.recipient {
            let key = keys
                .get(id.as_str())
                .ok_or_else(|| format!("recipient: there is no subscriber `{id}`"))?;
            people.push(Key(key.cast_unsigned()));
        }
        // The address is left out, since a reason may be stored.
        Some(people)
            .filter(|people| !people.is_empty())
            .ok_or_else(|| "contact: no subscriber has it".into())
    });
    Ok(people.collect())
}
