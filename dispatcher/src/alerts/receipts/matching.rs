//! Finding the messages that a receipt is about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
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
    /// Its alert is, or was cancelled within the last hour.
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
                     AND started_at IS NOT NULL
                     AND (kind <> 'cancel' OR started_at > now() - interval '1 hour'))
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

    /// The alerts whose operators should see a request for help from someone who was sent none.
    pub fn concerned_by(&self, receipt: &Receipt) -> impl Iterator<Item = &AlertRef> {
        let newest = self.versions.values().filter_map(|versions| versions.first());
        let concerned = newest.filter(|it| match &receipt.subject {
            Some(subject) => *subject == it.alert.id,
            None => it.is_in_force && !it.alert.drill,
        });
        concerned.map(|version| &version.alert)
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
        for &key in people {
            let versions = match &receipt.subject {
                Some(subject) => {
                    Vec::from_iter(self.version_of(alerts, subject, (receipt, status), key)?)
                }
                None => self.versions_in_force((receipt, status), key),
            };
            for version in versions {
                found.push(version.message(alerts, receipt, status, key)?);
            }
        }
        let none = || match (&receipt.subject, &receipt.broker) {
            (None, _) => {
                "subject: none is given, and no alert in force has been sent to them".into()
            }
            (Some(id), None) => format!("recipient: `{id}` has not been sent to them"),
            (Some(id), Some(broker)) => {
                format!("recipient: `{id}` has not been sent to them on `{broker}`")
            }
        };
        Some(found).filter(|found| !found.is_empty()).ok_or_else(none)
    }

    /// Of each alert in force, the last version that was sent to `key`.
    fn versions_in_force(&self, (receipt, status): (&Receipt, Status), key: Key) -> Vec<&Version> {
        let is_it =
            |it: &&Version| it.is_in_force && it.precedes(receipt) && it.was_sent(receipt, key);
        let mut last =
            Vec::from_iter(self.versions.values().filter_map(|all| all.iter().find(is_it)));
        // A reply to an alert that they have had must not cover up another that failed.
        if status > Status::Failed && last.iter().any(|version| version.may_have_arrived(key)) {
            last.retain(|version| version.may_have_arrived(key));
        }
        last
    }

    fn version_of(
        &self,
        alerts: &Alerts,
        subject: &str,
        (receipt, status): (&Receipt, Status),
        key: Key,
    ) -> Result<Option<&Version>, String> {
        let all = self
            .versions
            .get(subject)
            .ok_or_else(|| format!("subject: no alert `{subject}` has been sent"))?;
        if let Some(number) =
            receipt.version.filter(|number| all.iter().all(|it| it.number != *number))
        {
            return Err(format!("version: `{subject}` has sent no version {number}"));
        }
        let is_meant = |it: &&Version| match receipt.version {
            Some(number) => it.number == number,
            None => it.number == all[all.len() - 1].number || it.precedes(receipt),
        };
        let meant = || all.iter().filter(is_meant);
        let sent = meant().find(|version| version.was_sent(receipt, key));
        if sent.is_some() || status <= Status::Failed {
            return Ok(sent);
        }
        // They may have read it in their inbox or been told at the door, as may the unjudged.
        let has_them =
            |it: &&Version| it.runs.iter().any(|(_, run)| run.members.keys.contains(key.0));
        let has_no_home = || {
            alerts.registry.mirror.read().population.get(key).is_some_and(|it| it.home.is_none())
        };
        Ok(meant().find(has_them).or_else(|| meant().next().filter(|_| has_no_home())))
    }
}

fn carries_its_contact(alerts: &Alerts, receipt: &Receipt, broker: &str) -> bool {
    let both = receipt.address().zip(alerts.lanes.outlets.get(broker));
    both.is_some_and(|((kind, _), outlet)| outlet.carries(kind))
}

impl Version {
    /// A reply cannot be about a message that had not left when it was written.
    fn precedes(&self, receipt: &Receipt) -> bool {
        // A gateway's clock may be a little slow, but that must not pass a reply on to newer words.
        let skew = if self.number == 1 { MAX_CLOCK_SKEW } else { TimeDelta::zero() };
        receipt.at.is_none_or(|at| self.started_at.trunc_subsecs(0) <= at + skew)
    }

    fn was_sent(&self, receipt: &Receipt, key: Key) -> bool {
        self.sent_on(receipt, key).next().is_some()
    }

    fn may_have_arrived(&self, key: Key) -> bool {
        self.receipts.reached.contains(key.0)
            || self.runs.iter().any(|(run, people)| {
                let failure = ReceiptKind {
                    broker: run.broker.clone(),
                    status: Status::Failed,
                    round: run.kind.round,
                };
                let lost = [&*people.unrouted.keys, &people.refused.keys]
                    .into_iter()
                    .chain(self.receipts.by_kind.get(&failure));
                people.was_sent_to(key.0) && !lost.into_iter().any(|keys| keys.contains(key.0))
            })
    }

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
