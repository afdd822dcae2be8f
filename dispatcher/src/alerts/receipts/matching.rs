//! Finding the messages that a receipt is about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::Key;

use super::Receipt;
use crate::alerts::Alerts;
use crate::alerts::reach::read::people_of;
use crate::delivery::receipts::{self, ReceiptKind, Receipts, Status};
use crate::delivery::run_people::RunPeople;
use crate::delivery::runs::{self, RunStatus};
use crate::delivery::standing_test::{self, StandingTest};
use crate::delivery::{Class, Round};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::lookup;
use crate::registry::positions::MAX_CLOCK_SKEW;

#[derive(Clone, sqlx::FromRow)]
pub(super) struct AlertRef {
    #[sqlx(rename = "alert_key")]
    pub key: i64,
    pub id: String,
    pub drill: bool,
}

#[derive(sqlx::FromRow)]
struct Version {
    key: i64,
    number: i32,
    #[sqlx(flatten)]
    alert: AlertRef,
    is_in_force: bool,
    started_at: DateTime<Utc>,
    receipts_from: Vec<String>,
    #[sqlx(skip)]
    runs: Vec<(RunStatus, Arc<RunPeople>)>,
    #[sqlx(skip)]
    receipts: Arc<Receipts>,
}

/// One person's message of one version.
pub(super) struct Found<'a> {
    pub key: Key,
    pub alert: &'a AlertRef,
    pub version: i64,
    pub kind: ReceiptKind,
    pub is_repeat: bool,
}

/// All that the receipts of one request could be about.
pub(super) struct Messages {
    /// By alert, the newest first.
    versions: BTreeMap<String, Vec<Version>>,
    tests: Vec<(Key, StandingTest)>,
}

impl Messages {
    pub async fn read<'a>(
        alerts: &Alerts,
        receipts: impl Iterator<Item = &'a Receipt>,
    ) -> Result<Self> {
        let about = receipts.filter(|receipt| receipt.status.stored().is_some());
        let wanted: BTreeSet<_> =
            about.map(|receipt| (receipt.subject.as_deref(), receipt.version)).collect();
        let subjects: Vec<&str> = wanted.iter().filter_map(|(subject, _)| *subject).collect();
        let wants_in_force = wanted.contains(&(None, None));
        let db = &mut *alerts.db.acquire().await?;
        let query = sqlx::query_as(
            "WITH in_force AS (
                 SELECT alert FROM versions WHERE $2 AND expires_at > now() AND ended_at IS NULL
                     AND started_at IS NOT NULL AND kind <> 'cancel')
             SELECT v.key, number, a.key AS alert_key, id, drill, started_at, receipts_from,
                    id IN (TABLE in_force) AS is_in_force
             FROM versions v JOIN alerts a ON id = alert
             WHERE alert = ANY($1 || ARRAY(TABLE in_force)) AND started_at IS NOT NULL
             ORDER BY number DESC",
        );
        let mut all: Vec<Version> =
            db::with_timeout(query.bind(subjects).bind(wants_in_force).fetch_all(&mut *db)).await?;
        let is_wanted = |version: &Version| {
            let id = Some(version.alert.id.as_str());
            version.is_in_force
                || wanted.contains(&(id, None))
                || wanted.contains(&(id, Some(version.number)))
        };
        let keys: Vec<i64> =
            all.iter().filter(|version| is_wanted(version)).map(|version| version.key).collect();
        let mut receipts =
            db::with_timeout(receipts::of_versions(&alerts.lanes, db, &keys)).await?;
        let runs = db::with_timeout(runs::of_versions(&mut *db, &keys)).await?;
        for version in &mut all {
            version.receipts = receipts.remove(&version.key).unwrap_or_default();
            for run in runs.iter().filter(|run| run.version == version.key && run.total > 0) {
                let people =
                    db::with_timeout(people_of(alerts, db, run, &version.receipts_from)).await?;
                version.runs.push((run.clone(), people));
            }
        }
        let mut versions: BTreeMap<String, Vec<Version>> = BTreeMap::new();
        all.into_iter().for_each(|version| {
            versions.entry(version.alert.id.clone()).or_default().push(version)
        });

        let tests = db::with_timeout(standing_test::all(&alerts.lanes, &mut *db)).await?;
        let ids = Vec::from_iter(tests.iter().map(|test| test.recipient.as_str()));
        let keys = db::with_timeout(lookup::keys_of(db, &ids)).await?;
        let key = |test: &StandingTest| Some(Key(keys.get(&test.recipient)?.cast_unsigned()));
        Ok(Self {
            versions,
            tests: tests.into_iter().filter_map(|test| Some((key(&test)?, test))).collect(),
        })
    }

    /// The standing tests that it answers. Without a subject, it must at least say which broker's.
    pub fn tests_of(
        &self,
        alerts: &Alerts,
        receipt: &Receipt,
        people: &[Key],
    ) -> Vec<&StandingTest> {
        let answers = |test: &StandingTest| match (&receipt.subject, &receipt.broker) {
            (Some(subject), _) => *subject == test.subject,
            _ if receipt.status.stored() == Some(Status::Help) => false,
            (None, Some(broker)) => *broker == test.broker,
            (None, None) => carries_its_contact(alerts, receipt, &test.broker),
        };
        let tests = self.tests.iter().filter(|(key, test)| people.contains(key) && answers(test));
        tests.map(|(_, test)| test).collect()
    }

    pub fn knows_subject(&self, receipt: &Receipt) -> bool {
        receipt.subject.as_ref().is_none_or(|subject| self.versions.contains_key(subject))
    }

    /// The messages to any of `people` that it is about. There is at least one.
    pub fn find(
        &self,
        alerts: &Alerts,
        receipt: &Receipt,
        status: Status,
        people: &[Key],
    ) -> Result<Vec<Found<'_>>, String> {
        let mut found = Vec::new();
        let Some(subject) = &receipt.subject else {
            // A reply cannot be about a message that had not left when it was written.
            let is_before = |version: &&Version| {
                receipt.at.is_none_or(|at| version.started_at <= at + MAX_CLOCK_SKEW)
            };
            for (versions, key) in
                self.versions.values().flat_map(|all| people.iter().map(move |key| (all, *key)))
            {
                let mut versions =
                    versions.iter().filter(|version| version.is_in_force).filter(is_before);
                if let Some(version) =
                    versions.find(|version| version.sent_on(receipt, key).next().is_some())
                {
                    found.push(version.message(alerts, receipt, status, key)?);
                }
            }
            let none =
                || "subject: none is given, and no alert in force has been sent to them".to_owned();
            return Some(found).filter(|found| !found.is_empty()).ok_or_else(none);
        };
        let versions = self
            .versions
            .get(subject)
            .ok_or_else(|| format!("subject: no alert `{subject}` has been sent"))?;
        let versions = || {
            versions.iter().filter(|version| receipt.version.is_none_or(|it| it == version.number))
        };
        if let (Some(number), None) = (receipt.version, versions().next()) {
            return Err(format!("version: `{subject}` has sent no version {number}"));
        }
        for &key in people {
            // They may have read it in their inbox, or been told at the door.
            let has_them = |version: &&Version| {
                version.runs.iter().any(|(_, it)| it.members.keys.contains(key.0))
            };
            let was_sent = |version: &&Version| version.sent_on(receipt, key).next().is_some();
            let version = match (status, receipt.broker.is_some() || receipt.address().is_some()) {
                (Status::Failed, _) => versions().find(was_sent),
                (Status::Safe | Status::Help | Status::Read, false) => versions().find(has_them),
                _ => versions().find(was_sent).or_else(|| versions().find(has_them)),
            };
            found.extend(
                version.map(|version| version.message(alerts, receipt, status, key)).transpose()?,
            );
        }
        Some(found).filter(|found| !found.is_empty()).ok_or_else(|| match &receipt.broker {
            Some(broker) => {
                format!("recipient: `{subject}` has not been sent to them on `{broker}`")
            }
            None => format!("recipient: `{subject}` has not been sent to them"),
        })
    }
}

fn carries_its_contact(alerts: &Alerts, receipt: &Receipt, broker: &str) -> bool {
    receipt.address().zip(alerts.lanes.outlets.get(broker)).is_some_and(|((kind, _), outlet)| {
        outlet
            .config
            .include_contact
            .iter()
            .chain(&outlet.config.needs_contact)
            .any(|own| own == kind)
    })
}

impl Version {
    /// The runs that may have sent to `key`, on the receipt's broker if it names one.
    fn sent_on(&self, receipt: &Receipt, key: Key) -> impl Iterator<Item = &RunStatus> {
        let sent = self.runs.iter().filter(move |(run, people)| {
            run.kind.class != Class::Untold
                && receipt.broker.as_ref().is_none_or(|broker| *broker == run.broker)
                && people.was_sent_to(key.0)
        });
        sent.map(|(run, _)| run)
    }

    fn message(
        &self,
        alerts: &Alerts,
        receipt: &Receipt,
        status: Status,
        key: Key,
    ) -> Result<Found<'_>, String> {
        let sent = || self.sent_on(receipt, key);
        let fits = |run: &&RunStatus| carries_its_contact(alerts, receipt, &run.broker);
        let any_fits = sent().any(|run| fits(&run));
        let runs = || sent().filter(|run| !any_fits || fits(run));
        let only = runs()
            .next()
            .map(|run| &run.broker)
            .filter(|one| runs().all(|run| run.broker == **one));
        let broker = match (receipt.broker.as_ref().or(only), status) {
            (Some(broker), _) => broker.clone(),
            (None, Status::Failed) => {
                return Err("broker: they were sent it on several, so say which failed".into());
            }
            (None, _) => String::new(),
        };
        let rounds = runs().map(|run| run.kind.round).filter(|_| status == Status::Failed);
        let kind = ReceiptKind { broker, status, round: rounds.max().unwrap_or(Round::PLANNED) };
        let is_repeat = self.receipts.by_kind.get(&kind).is_some_and(|known| known.contains(key.0));
        Ok(Found { key, alert: &self.alert, version: self.key, kind, is_repeat })
    }
}
