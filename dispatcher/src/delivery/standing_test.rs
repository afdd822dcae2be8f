//! The standing test: at an interval, a drill to each broker's test recipients, whose receipt must
//! come back. It finds a dead gateway before an emergency does.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use hailer_core::{Span, SubscriberId, Tier};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use sqlx::{PgConnection, PgExecutor};
use utoipa::ToSchema;

use super::notices::{self, Notice};
use super::{Channel, Lanes, Outlet, WORK, health, outages};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};
use crate::registry::contacts::Barred;
use crate::registry::lookup;

const HEADLINE: &str = "This is a test of the warning system. No action is needed.";

/// A test that has failed is tried again this soon, so that its alarm ends soon after the repair.
const RETRY: Duration = Duration::from_secs(120);

/// `[standing_test]`
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct StandingTestConfig {
    pub every: Span,
}

impl Default for StandingTestConfig {
    fn default() -> Self {
        Self { every: Span::from_secs(3600) }
    }
}

/// The last standing test of one recipient on one broker.
#[derive(Serialize, ToSchema, sqlx::FromRow)]
pub(crate) struct StandingTest {
    pub broker: String,
    pub recipient: String,
    #[serde(skip)]
    pub subject: String,
    /// Whether its receipt came back. While that is awaited, how the test before went, if there was one.
    #[schema(required)]
    pub ok: Option<bool>,
    sent_at: DateTime<Utc>,
    #[schema(required)]
    answered_at: Option<DateTime<Utc>>,
    /// Why it has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

macro_rules! ok_sql {
    () => {
        "CASE WHEN t.answered_at IS NOT NULL THEN true
              WHEN t.cause IS NOT NULL OR t.due_at < now() THEN false ELSE t.was_ok END"
    };
}

fn configured(lanes: &Lanes) -> impl Iterator<Item = (&Outlet, &SubscriberId)> {
    lanes
        .outlets
        .iter()
        .flat_map(|outlet| outlet.config.test_recipients.iter().map(move |id| (&**outlet, id)))
}

/// Of every test recipient in the configuration who has been sent one.
pub(crate) async fn all(lanes: &Lanes, db: impl PgExecutor<'_>) -> sqlx::Result<Vec<StandingTest>> {
    if configured(lanes).next().is_none() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as(concat!(
        "SELECT broker, recipient, subject, sent_at, answered_at, ok,
                CASE WHEN NOT ok THEN coalesce(cause, 'no receipt came back in time') END AS cause
         FROM standing_tests t, LATERAL (SELECT ",
        ok_sql!(),
        " AS ok) AS verdict ORDER BY 1, 2"
    ));
    let mut tests: Vec<StandingTest> = query.fetch_all(db).await?;
    tests.retain(|test| {
        configured(lanes)
            .any(|(outlet, id)| outlet.name == test.broker && id.as_str() == test.recipient)
    });
    Ok(tests)
}

/// Takes a receipt for `test`. One that says that it was delivered counts, however late it comes.
pub(crate) async fn answer(
    db: &mut PgConnection,
    test: &StandingTest,
    is_delivered: bool,
) -> sqlx::Result<()> {
    let update = sqlx::query(
        "UPDATE standing_tests SET answered_at = coalesce(answered_at, CASE WHEN $2 THEN now() END),
             cause = CASE WHEN NOT $2 THEN 'the gateway reported that it failed' END
         WHERE subject = $1",
    );
    update.bind(&test.subject).bind(is_delivered).execute(db).await.map(drop)
}

pub(super) fn start(lanes: &Lanes) {
    if configured(lanes).next().is_some() {
        let own = lanes.clone();
        lanes.tasks.supervise(TaskOptions::named("standing-test"), move || Tester {
            lanes: own.clone(),
            failing: Vec::new(),
        });
    }
}

struct Tester {
    lanes: Lanes,
    /// The brokers and recipients whose failure has been logged.
    failing: Vec<(String, String)>,
}

impl Task for Tester {
    async fn round(&mut self) -> Result<Duration> {
        let lanes = &self.lanes;
        let (pending, down) = (health::pending(lanes).await?, outages::down(&lanes.db, &[]).await?);
        for (outlet, id) in configured(lanes) {
            // A drill would wait behind live messages, and seem to have failed.
            let is_busy =
                pending.iter().any(|some| some.broker == outlet.name && some.is_live_and_moving());
            if !is_busy || down.contains_key(&outlet.name) {
                db::with_timeout(send_if_due(lanes, outlet, id)).await?;
            }
        }
        let before = std::mem::take(&mut self.failing);
        for StandingTest { broker, recipient, ok, cause, .. } in all(lanes, &lanes.db).await? {
            let was_failing = before.iter().any(|it| it.0 == broker && it.1 == recipient);
            match (cause, was_failing) {
                (Some(cause), false) => {
                    tracing::error!(broker, "the standing test has failed: {cause}")
                }
                (None, true) => tracing::info!(broker, "the standing test passes again"),
                _ => {}
            }
            self.failing.extend((ok == Some(false)).then_some((broker, recipient)));
        }
        Ok(lanes.outlets.test_every.std().min(Duration::from_secs(2)))
    }
}

/// Whichever dispatcher moves the row on sends the test.
async fn send_if_due(lanes: &Lanes, outlet: &Outlet, id: &SubscriberId) -> Result<()> {
    let (subject, time) =
        (format!("standing-test-{}", uuid::Uuid::now_v7()), Utc::now().trunc_subsecs(3));
    let expires = time + outlet.receipt_timeout.delta();
    let key = lookup::keys_of(&lanes.db, &[id.as_str()]).await?.into_values().next();
    let key = key.map(|key| hailer_core::Key(key.cast_unsigned()));
    lanes.mirror.catch_up().await?;
    let cause = match key.map(|key| outlet.lane.bar(&lanes.mirror.read().directory, key)) {
        None => Some("the test recipient is not a subscriber"),
        Some(Some(Barred::NoContact)) => {
            Some("the test recipient lacks the contact that this broker needs")
        }
        Some(Some(Barred::OptedOut)) => Some("the test recipient has opted out"),
        Some(None) => None,
    };
    let mut transaction = db::begin(&lanes.db).await?;
    // One that could not be sent at all is tried again as soon as it can be.
    let claim = sqlx::query(concat!(
        "INSERT INTO standing_tests AS t (broker, recipient, subject, sent_at, due_at, cause)
         VALUES ($1, $2, $3, now(), CASE WHEN $5::text IS NULL THEN now() + $4 ELSE '-infinity' END, $5)
         ON CONFLICT (broker, recipient) DO UPDATE SET subject = $3, sent_at = now(), cause = $5,
             due_at = excluded.due_at, answered_at = NULL, was_ok = ", ok_sql!(), "
         WHERE t.due_at = '-infinity' AND $5 IS NULL
             OR t.answered_at IS NOT NULL AND t.sent_at < now() - $6
             OR t.answered_at IS NULL AND t.due_at < now() AND t.sent_at < now() - least($6, $7)"
    ));
    let claim = claim.bind(&outlet.name).bind(id.as_str()).bind(&subject);
    let claim =
        claim.bind(outlet.receipt_timeout.std()).bind(cause).bind(lanes.outlets.test_every.std());
    let is_ours = claim.bind(RETRY).execute(&mut *transaction).await?.rows_affected() == 1;
    let Some(key) = key.filter(|_| is_ours && cause.is_none()) else {
        return Ok(transaction.commit().await?);
    };
    let data = [
        ("drill", json!(true)),
        ("tier", json!(Tier::Low)),
        ("hazard", json!("other")),
        ("topic", json!("other")),
        ("language", json!("en")),
        ("headline", json!(HEADLINE)),
        ("expires", json!(expires.to_rfc3339_opts(SecondsFormat::Millis, true))),
    ];
    let notice = Notice {
        channel: Channel::DrillAlert(Tier::Low),
        key: Some(key),
        recipient: id.to_string(),
        broker: Some(outlet.name.clone()),
        kind: "hailer.alert",
        subject,
        version: 1,
        time,
        expires,
        data: Map::from_iter(data.map(|(name, value)| (name.into(), value))),
    };
    notices::enqueue(lanes, &mut transaction, &[notice]).await?;
    transaction.commit().await?;
    lanes.signals.announce(WORK);
    Ok(())
}
