//! What the valid receipts of one request change, and storing that.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use hailer_core::Key;

use super::matching::Messages;
use super::{FAILED, Receipt, help};
use crate::alerts::Alerts;
use crate::delivery::receipts::{self, ReceiptKind, Status};
use crate::delivery::standing_test::{self, StandingTest};
use crate::platform::access::Caller;
use crate::platform::db::{self, Transaction};
use crate::platform::problem::{Problem, Result};
use crate::registry::{self, contacts};

#[derive(Default)]
pub(super) struct Changes<'a> {
    receipts: BTreeMap<(i64, ReceiptKind), Vec<Key>>,
    tests: Vec<(&'a StandingTest, bool)>,
    help: Vec<help::Request>,
    safe: Vec<(Key, DateTime<Utc>)>,
    /// A channel, and perhaps one address on it.
    stops: BTreeSet<(Key, &'a str, Option<&'a str>)>,
}

impl<'a> Changes<'a> {
    /// Takes a receipt that speaks for `people`, or gives the reason to reject it.
    pub fn add(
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
        let asks_for_help = status == Status::Help && tests.is_empty();
        let safe_at =
            receipt.at.filter(|_| status == Status::Safe && share_a_home(alerts, &people));
        // A request for help, and its end, count even from someone whom no alert was sent to.
        let needs_no_message =
            (asks_for_help || safe_at.is_some()) && messages.knows_subject(receipt);
        let found = match messages.find(alerts, receipt, status, &people) {
            Err(_) if needs_no_message || !tests.is_empty() => Vec::new(),
            found => found?,
        };
        self.tests.extend(tests.into_iter().map(|test| (test, status != Status::Failed)));
        self.safe
            .extend(safe_at.into_iter().flat_map(|at| people.iter().map(move |key| (*key, at))));
        if asks_for_help {
            // Of those who share a phone, the ones whom an alert was sent to are those in danger.
            let mut about = Vec::from_iter(found.iter().map(|it| (it.key, Some(it.alert.clone()))));
            if about.is_empty() {
                let mut concerned =
                    Vec::from_iter(messages.concerned_by(receipt).cloned().map(Some));
                concerned.resize(concerned.len().max(1), None);
                about.extend(
                    people.iter().flat_map(|key| concerned.iter().map(|it| (*key, it.clone()))),
                );
            }
            self.help.push(help::Request { about, at: receipt.at.unwrap_or_else(Utc::now) });
        }
        for found in found.into_iter().filter(|found| !found.is_repeat) {
            self.receipts.entry((found.version, found.kind)).or_default().push(found.key);
        }
        Ok(())
    }

    /// In steps, of which only the later ones can wait for a subscriber's row that an import has
    /// locked. If one fails, the request is sent again, and repeats change nothing.
    pub async fn commit(self, alerts: &Alerts, caller: &Caller) -> Result<()> {
        let db = db::with_timeout(async {
            let mut db = alerts.db.acquire().await?;
            receipts::store(&mut db, &self.receipts).await.map_err(deleted_meanwhile)?;
            for (test, is_delivered) in &self.tests {
                standing_test::answer(&mut db, test, *is_delivered).await?;
            }
            Result::<_>::Ok(db)
        });
        drop(db.await?);
        if self.receipts.keys().any(|(_, kind)| kind.status == Status::Failed) {
            alerts.signals.announce(FAILED);
        }
        if !self.help.is_empty() || !self.safe.is_empty() {
            let mut db = begin_impatient(alerts).await?;
            help::end(&mut db, &self.safe).await.map_err(deleted_meanwhile)?;
            for request in &self.help {
                help::take(alerts, &mut db, request).await?;
            }
            db.commit().await?;
        }
        if !self.stops.is_empty() {
            let mut db = begin_impatient(alerts).await?;
            for (key, channel, address) in self.stops {
                contacts::stop(&mut db, caller, key, channel, address).await?;
            }
            db.commit().await?;
            alerts.signals.announce(registry::CHANGED);
        }
        Ok(())
    }
}

/// One number may serve two homes, and its SAFE must not end a request for help from the other.
fn share_a_home(alerts: &Alerts, people: &[Key]) -> bool {
    let home = |key: Key| alerts.registry.mirror.read().population.get(key).map(|it| it.home);
    people.windows(2).all(|pair| home(pair[0]) == home(pair[1]))
}

async fn begin_impatient(alerts: &Alerts) -> sqlx::Result<Transaction> {
    let mut transaction = db::begin(&alerts.db).await?;
    sqlx::query("SET LOCAL lock_timeout = '1s'").execute(&mut *transaction).await?;
    Ok(transaction)
}

fn deleted_meanwhile(error: sqlx::Error) -> Problem {
    match error.as_database_error() {
        Some(fault) if fault.is_foreign_key_violation() => Problem::unavailable(
            "a subscriber or alert was deleted while their receipt was being stored",
        ),
        _ => error.into(),
    }
}
