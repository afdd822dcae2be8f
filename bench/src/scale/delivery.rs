//! Measures the time from an alert's request to the broker's confirmations.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hailer_adapters::Subscription;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use sqlx::PgConnection;

use super::bare::{self, CapturedMessage};
use super::{ScaleRun, median, seconds};
use crate::lab::{BrokerSetup, Dispatcher, Mode, Progress, residents, with_timeout};

/// How many messages are sent one at a time, which is too slow to do with all.
const ONE_BY_ONE: usize = 2000;
/// How many commits and batches are timed one at a time.
const FEW: usize = 20;

impl ScaleRun<'_> {
    pub fn setups(&self, mode: Mode) -> impl Iterator<Item = &BrokerSetup> {
        self.lab.setups.iter().filter(move |setup| setup.mode == mode)
    }

    /// A reach that takes in about the nearest `people`.
    pub fn reach_of(&self, people: usize) -> String {
        let centre = residents::centre();
        let mut distances: Vec<f64> =
            self.homes.iter().map(|it| it.distance(centre).metres()).collect();
        format!("{} m", distances.select_nth_unstable_by(people - 1, f64::total_cmp).1.ceil())
    }
}

fn alert_with(setup: &BrokerSetup, changes: &Value) -> Value {
    let mut alert = residents::alert(setup);
    for (name, value) in changes.as_object().into_iter().flatten() {
        alert[name] = value.clone();
    }
    alert
}

/// Does `work` while the broker keeps what is sent for a consumer that is away, so that no consumer
/// takes processor time. A broker with a log or queues of its own keeps it anyway.
pub async fn with_consumer_away<T>(
    setup: &BrokerSetup,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    if !setup.broker.capabilities().reports_unrouted {
        return work.await;
    }
    let name = setup.settings.prefix.clone().unwrap_or_default();
    drop(
        with_timeout(setup.broker.listen(&Subscription::new(setup.alerts().into()).durable(name)))
            .await?,
    );
    // The broker needs a moment to notice that the consumer has gone.
    tokio::time::sleep(Duration::from_millis(200)).await;
    let outcome = work.await;
    with_timeout(setup.broker.remove(&setup.alerts())).await?;
    outcome
}

/// Sends the alert, and fails unless all of its audience is confirmed.
pub async fn confirmed(
    dispatcher: &Dispatcher,
    setup: &BrokerSetup,
    changes: &Value,
) -> Result<Progress> {
    let progress = dispatcher.post("/v1/alerts", alert_with(setup, changes).to_string()).await?;
    let sent = dispatcher.finished(progress["id"].as_str().unwrap_or_default()).await?;
    let audience: u64 =
        ["high", "medium", "low"].iter().filter_map(|t| progress["audience"][t].as_u64()).sum();
    ensure!(
        sent.confirmed == audience,
        "{} confirmed {} of {audience}",
        setup.name,
        sent.confirmed
    );
    Ok(sent)
}

/// Sends the alert to a real consumer, checks that all of it arrives, and gives the messages. This
/// also warms the broker up.
async fn capture(
    dispatcher: &Dispatcher,
    setup: &BrokerSetup,
    changes: &Value,
) -> Result<Vec<CapturedMessage>> {
    #[derive(Deserialize)]
    struct Event {
        data: Data,
    }
    #[derive(Deserialize)]
    struct Data {
        recipients: Vec<IgnoredAny>,
    }

    let preview =
        dispatcher.post("/v1/alerts/preview", alert_with(setup, changes).to_string()).await?;
    let tiers = preview["brokers"][setup.label()].as_object().context("no such broker")?.values();
    let mut missing: u64 = tiers.filter_map(|tier| tier["recipients"].as_u64()).sum();
    let mut listener =
        with_timeout(setup.broker.listen(&Subscription::new(setup.alerts().into()))).await?;
    let receiving = async {
        let mut messages = Vec::new();
        while missing > 0 {
            let lost = || format!("{} lost the messages of {missing} recipients", setup.name);
            let it = with_timeout(listener.next()).await.with_context(lost)?;
            let event: Event = serde_json::from_slice(&it.body)?;
            missing = missing.saturating_sub(event.data.recipients.len() as u64);
            messages.push(CapturedMessage {
                address: it.address,
                recipient: it.recipient,
                body: it.body,
            });
        }
        Ok(messages)
    };
    Ok(tokio::try_join!(confirmed(dispatcher, setup, changes), receiving)?.1)
}

/// Hailer's rounds, and the bare client's median seconds for the same messages.
async fn compare_with_bare(
    run: &ScaleRun<'_>,
    dispatcher: &Dispatcher,
    setup: &BrokerSetup,
    changes: &Value,
    messages: &[CapturedMessage],
) -> Result<(Vec<Progress>, f64)> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 0..run.rounds {
        // Hailer and the bare client take turns to go first, because a broker may slow down as it
        // fills.
        for is_ours in [round % 2 == 0, round % 2 == 1] {
            if is_ours {
                ours.push(with_consumer_away(setup, confirmed(dispatcher, setup, changes)).await?);
            } else {
                theirs.push(
                    with_consumer_away(setup, bare::send(setup, messages, setup.window)).await?,
                );
            }
        }
    }
    Ok((ours, median(theirs)))
}

/// The least that a stored alert's first confirmation could take, in milliseconds: one commit to
/// accept it, one to release its first message, and the broker's answer to the bare client.
async fn least_ms(
    db: &mut PgConnection,
    setup: &BrokerSetup,
    messages: &[CapturedMessage],
) -> Result<f64> {
    let mut commits = Vec::new();
    for _ in 0..FEW {
        let insert = sqlx::query("INSERT INTO commits DEFAULT VALUES").execute(&mut *db);
        commits.push(seconds(async { Ok(insert.await?) }).await?);
    }
    let few = &messages[..messages.len().min(FEW)];
    let confirmation_s = bare::send(setup, few, 1).await? / few.len() as f64;
    Ok((2.0 * median(commits) + confirmation_s) * 1e3)
}

pub(super) async fn batch(
    run: &ScaleRun<'_>,
    dispatcher: &Dispatcher,
    postgis_ms: Option<f64>,
) -> Result<()> {
    let small = run.lab.dispatcher("small").await?;
    let mut db = run.lab.database("small").await?;
    residents::register(&mut db, &run.homes[..1000]).await?;
    sqlx::query("CREATE TABLE commits (at timestamptz DEFAULT now())").execute(&mut db).await?;
    let everyone = json!({});
    for setup in run.setups(Mode::Batch) {
        let messages = capture(dispatcher, setup, &everyone).await?;
        let (ours, bare_s) =
            compare_with_bare(run, dispatcher, setup, &everyone, &messages).await?;
        let few = with_consumer_away(setup, async {
            let mut times = Vec::new();
            for _ in 0..=12 * run.rounds {
                times.push(confirmed(&small, setup, &everyone).await?.first_ms);
            }
            // Postgres plans each statement anew for its first few uses on each connection.
            let some = 3 * run.rounds as usize;
            let [early, late] =
                [&times[1..=some], &times[times.len() - some..]].map(|it| median(it.to_vec()));
            Ok((early, late, least_ms(&mut db, setup, &messages).await?))
        });
        let ((few_ms, warm_ms, least_ms), first_ms) =
            (few.await?, median(ours.iter().map(|it| it.first_ms)));
        for (which, ms) in [("early", few_ms), ("later", warm_ms)] {
            let what = format!("{}: first confirmation among 1,000, {which} alerts", setup.name);
            let figure = run.findings.add(what, ms, "ms");
            figure.beside("two commits and a confirmation", least_ms).at_most_times(2.0);
        }
        let first =
            || run.findings.add(format!("{}: first confirmation", setup.name), first_ms, "ms");
        first().at_most(50.0);
        first().beside("with 1,000", few_ms).at_most_times(5.0);

        let all_s = median(ours.iter().map(|sent| sent.last_ms / 1e3));
        let what = format!("{}: batch, {} confirmed", setup.name, ours[0].confirmed);
        run.findings.add(&what, all_s, "s").beside("bare client", bare_s).at_most_more(0.3);
        run.findings.add(what, all_s, "s").at_most(1.0);
        if let Some(postgis_ms) = postgis_ms {
            let what = format!("{}: added to the bare client", setup.name);
            let added = run.findings.add(what, (all_s - bare_s) * 1e3, "ms");
            added.beside("PostGIS", postgis_ms).at_most_times(0.125);
        }
    }
    small.stop().await
}

pub(super) async fn each(run: &ScaleRun<'_>, dispatcher: &Dispatcher) -> Result<()> {
    let a_tenth = json!({"reach": run.reach_of(run.homes.len() / 10)});
    for setup in run.setups(Mode::Each) {
        let messages = capture(dispatcher, setup, &a_tenth).await?;
        let (ours, bare_s) = compare_with_bare(run, dispatcher, setup, &a_tenth, &messages).await?;
        let few = &messages[..messages.len().min(ONE_BY_ONE)];
        let singly =
            few.len() as f64 / with_consumer_away(setup, bare::send(setup, few, 1)).await?;
        let rate = median(ours.iter().map(|sent| sent.confirmed as f64 / sent.last_ms * 1e3));
        let what = format!("{}: each, {} confirmed", setup.name, ours[0].confirmed);
        let bare_rate = messages.len() as f64 / bare_s;
        run.findings.add(&what, rate, "/s").beside("bare client", bare_rate).at_least_times(0.9);
        // Where the bare client itself gains less than five times, four fifths of its gain will do.
        let gain = bare_rate / singly;
        let target = if gain < 5.0 { (gain * 80.0).round() / 100.0 } else { 5.0 };
        run.findings.add(what, rate, "/s").beside("one at a time", singly).at_least_times(target);
    }
    Ok(())
}

/// Times an urgent alert for the nearest hundred people, first on an idle system and then behind a
/// bulk alert. Behind the bulk alert, the slowest round counts.
pub(super) async fn overtaking(run: &ScaleRun<'_>, dispatcher: &Dispatcher) -> Result<()> {
    let urgent = json!({"hazard": "gunshot", "reach": run.reach_of(100)});
    for setup in run.setups(Mode::Each) {
        let rounds = async || {
            let mut times = Vec::new();
            for _ in 0..3 * run.rounds {
                times.push(confirmed(dispatcher, setup, &urgent).await?.last_ms);
            }
            anyhow::Ok(times)
        };
        let measuring = async {
            rounds().await?;
            let idle_ms = median(rounds().await?);
            let bulk = alert_with(setup, &json!({"hazard": "bulk"}));
            let id = bulk["id"].as_str().unwrap_or_default();
            dispatcher.post("/v1/alerts", bulk.to_string()).await?;
            let behind_ms = rounds().await?.into_iter().fold(0.0, f64::max);
            let pending = dispatcher.progress(id).await?.pending;
            dispatcher.post(&format!("/v1/alerts/{id}/cancel"), r#"{"reason": "error"}"#).await?;
            dispatcher.finished(id).await?;
            let what = format!("{}: urgent alert, behind {pending} or more", setup.name);
            run.findings.add(what, behind_ms, "ms").beside("idle", idle_ms).at_most_more(100.0);
            Ok(())
        };
        with_consumer_away(setup, measuring).await?;
    }
    Ok(())
}
