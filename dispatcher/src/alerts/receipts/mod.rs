//! Taking receipts and replies. `receipt` reads one, `matching` finds the messages that it is about,
//! and `help` makes an event of a request for help. Taking one twice changes nothing.

pub(super) mod help;
mod matching;
mod receipt;
pub(super) mod routes;

use std::collections::BTreeMap;

use chrono::Utc;
use hailer_core::Key;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) use receipt::{Receipt, read};

use super::Alerts;
use crate::delivery::receipts::{self, ReceiptKind};
use crate::delivery::standing_test::{self, StandingTest};
use crate::platform::access::{Caller, Right, Role};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::registry::{self, contacts, lookup};
use matching::Messages;
use receipt::ReceiptStatus;

/// A gateway has reported a failure, so someone may have to be passed on.
pub(super) const FAILED: Signal = Signal("failed");
/// A request with more receipts than this waits while an alert is being accepted.
const BULK: usize = 100;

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

/// What the valid receipts of one request change.
#[derive(Default)]
struct Changes<'a> {
    receipts: BTreeMap<(i64, ReceiptKind), Vec<Key>>,
    help: Vec<help::Request>,
    safe: Vec<(Key, chrono::DateTime<Utc>)>,
    /// A channel, and perhaps one address on it.
    stops: Vec<(Key, &'a str, Option<&'a str>)>,
    tests: Vec<(&'a StandingTest, bool)>,
}

/// Stores the valid ones.
pub(crate) async fn store(
    alerts: &Alerts,
    caller: &Caller,
    given: Vec<Result<Receipt, String>>,
) -> Result<ReceiptsStored> {
    if caller.role != Role::Subscriber {
        caller.needs(Right::Report)?;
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
    let all = || valid.iter().map(|(_, receipt)| receipt);
    let people = people_of(alerts, all()).await?;
    let messages = Messages::read(alerts, all()).await?;

    let (mut changes, mut counts) = (Changes::default(), BTreeMap::new());
    for ((index, receipt), people) in valid.iter().zip(people) {
        match people.and_then(|keys| changes.add(alerts, &messages, receipt, keys)) {
            Ok(()) => *counts.entry(receipt.status).or_default() += 1,
            Err(reason) => rejected.push(RejectedReceipt { index: *index, reason }),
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

impl<'a> Changes<'a> {
    fn add(
        &mut self,
        alerts: &'a Alerts,
        messages: &'a Messages,
        receipt: &'a Receipt,
        people: Vec<Key>,
    ) -> Result<(), String> {
        let Some(status) = receipt.status.stored() else {
            let (channel, address) = receipt.channel(alerts)?;
            self.stops.extend(people.into_iter().map(|key| (key, channel, address)));
            return Ok(());
        };
        let tests = messages.tests_of(alerts, receipt, &people);
        let found = messages.find(alerts, receipt, status, &people);
        let is_cry_for_help = receipt.status == ReceiptStatus::Help && tests.is_empty();
        let found = match found {
            Ok(found) => found,
            // A request for help is passed on even from someone whom no alert was sent to.
            Err(_) if !tests.is_empty() || is_cry_for_help && messages.knows_subject(receipt) => {
                Vec::new()
            }
            Err(reason) => return Err(reason),
        };
        self.tests
            .extend(tests.into_iter().map(|test| (test, receipt.status != ReceiptStatus::Failed)));
        match (receipt.status, receipt.at) {
            (ReceiptStatus::Help, at) if is_cry_for_help || !found.is_empty() => {
                let about = found.iter().map(|it| (it.key, it.alert.clone())).collect();
                self.help.push(help::Request { people, about, at: at.unwrap_or_else(Utc::now) });
            }
            (ReceiptStatus::Safe, Some(at)) => {
                self.safe.extend(people.iter().map(|key| (*key, at)))
            }
            _ => {}
        }
        for found in found.into_iter().filter(|found| !found.is_repeat) {
            self.receipts.entry((found.version, found.kind)).or_default().push(found.key);
        }
        Ok(())
    }

    async fn commit(self, alerts: &Alerts, caller: &Caller) -> Result<()> {
        let storing = async {
            let mut db = db::begin(&alerts.db).await?;
            receipts::store(&mut db, &self.receipts).await?;
            for (key, channel, address) in &self.stops {
                contacts::stop(&mut db, caller, *key, channel, *address).await?;
            }
            for request in &self.help {
                help::take(alerts, &mut db, request).await?;
            }
            help::end(&mut db, &self.safe).await?;
            for (test, is_delivered) in &self.tests {
                standing_test::answer(&mut db, test, *is_delivered).await?;
            }
            Ok::<_, Problem>(db.commit().await?)
        };
        storing.await?;
        if !self.stops.is_empty() {
            alerts.signals.announce(registry::CHANGED);
        }
        if self.receipts.keys().any(|(_, kind)| kind.status == receipts::Status::Failed) {
            alerts.signals.announce(FAILED);
        }
        Ok(())
    }
}
