//! Measures storing receipts, counting people from them, and passing on those who give none.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::delivery::{confirmed, with_consumer_away};
use super::registry::{self, BATCH, fastest_broker, vacuum};
use super::{MAIN, ScaleRun, median, seconds};
use crate::lab::{BrokerSetup, Dispatcher, Progress, residents};

/// Two scratch schemas with the same registry. A dispatcher watches every live alert of its schema,
/// so on a shared one each would pay for the other's.
const WITH: &str = "receipts";
const WITHOUT: &str = "no_receipts";
/// How long the failover waits for a receipt.
const AFTER_MS: f64 = 1000.0;

/// Sends alerts to everyone, and makes their receipts.
struct Gateway<'a> {
    setup: &'a BrokerSetup,
    /// Everyone, in the order in which their receipts come.
    people: Vec<usize>,
    alerts_sent: Cell<usize>,
}

impl Gateway<'_> {
    /// Returns the new alert's id, and its times.
    async fn send(&self, dispatcher: &Dispatcher) -> Result<(String, Progress)> {
        let id = format!("receipts-{}", self.alerts_sent.replace(self.alerts_sent.get() + 1));
        let sent = confirmed(dispatcher, self.setup, &json!({"id": id})).await?;
        Ok((id, sent))
    }

    async fn send_alone(&self, dispatcher: &Dispatcher) -> Result<(String, Progress)> {
        with_consumer_away(self.setup, self.send(dispatcher)).await
    }

    /// The requests that hold everyone's receipt, each with its count.
    fn receipts(&self, alert: &str) -> Vec<(Bytes, usize)> {
        let broker = self.setup.label();
        let receipt = |number: &usize| {
            json!({"subject": alert, "version": 1, "recipient": residents::id(*number),
                   "broker": broker, "status": "delivered"})
        };
        let request = |batch: &[usize]| {
            (Bytes::from(batch.iter().map(receipt).collect::<Value>().to_string()), batch.len())
        };
        self.people.chunks(BATCH).map(request).collect()
    }

    /// The milliseconds to get the alert's progress, in which everyone must have been reached.
    async fn count_ms(&self, dispatcher: &Dispatcher, alert: &str) -> Result<f64> {
        let began = Instant::now();
        let people = dispatcher.get(&format!("/v1/alerts/{alert}")).await?["people"].take();
        let ms = began.elapsed().as_secs_f64() * 1e3;
        let everyone = self.people.len();
        ensure!(people["reached"] == everyone, "{everyone} gave a receipt, but it counts {people}");
        Ok(ms)
    }
}

pub(super) async fn measure(run: &ScaleRun<'_>) -> Result<()> {
    let (lab, setup) = (run.lab, fastest_broker(run)?);
    for schema in [WITH, WITHOUT] {
        lab.dispatcher(schema).await?.stop().await?;
        residents::register(&mut lab.database(schema).await?, &run.homes).await?;
        vacuum(lab, schema).await?;
    }
    let mut people = Vec::from_iter(0..run.homes.len());
    people.shuffle(&mut StdRng::seed_from_u64(run.seed));
    let gateway = Gateway { setup, people, alerts_sent: Cell::default() };
    let start = || lab.dispatcher_with(WITH, |config| expect_receipts(config, setup));

    let dispatcher = start().await?;
    let send_ms = among_receipts(run, &gateway, &dispatcher).await?;
    let (alerts, running_ms) = store_and_count(run, &gateway, &dispatcher).await?;
    let peak_mb = dispatcher.peak_memory_mb();
    dispatcher.stop().await?;

    let mut fresh_ms = Vec::new();
    for alert in &alerts {
        let fresh = start().await?;
        fresh_ms.push(gateway.count_ms(&fresh, alert).await?);
        fresh.stop().await?;
    }
    for (when, ms) in [("while running", running_ms), ("just after a start", median(fresh_ms))] {
        let figure = run.findings.add(format!("{} counted, {when}", run.homes.len()), ms, "ms");
        figure.beside("sending", send_ms).at_most_times(0.1);
    }

    let without = lab.dispatcher(WITHOUT).await?;
    for _ in 0..gateway.alerts_sent.get() {
        gateway.send_alone(&without).await?;
    }
    let figure = run.findings.add("peak memory, with receipts", peak_mb, "MB");
    figure.beside("without", without.peak_memory_mb()).at_most_more(50.0);
    without.stop().await?;
    failover(run, setup, send_ms).await
}

fn expect_receipts(config: &mut toml::Table, setup: &BrokerSetup) {
    if let Some(broker) = config["brokers"][&setup.label()].as_table_mut() {
        broker.insert("receipts".into(), true.into());
    }
}

/// Makes the requests, two at once, and yields as each is answered.
fn post<'a>(
    dispatcher: &'a Dispatcher,
    path: &'a str,
    requests: &'a [(Bytes, usize)],
) -> impl Stream<Item = Result<()>> {
    let store = move |request| registry::store(dispatcher, path, request);
    stream::iter(requests).map(store).buffer_unordered(2)
}

/// Times an alert alone and in a flood of receipts. Returns its milliseconds alone.
async fn among_receipts(
    run: &ScaleRun<'_>,
    gateway: &Gateway<'_>,
    dispatcher: &Dispatcher,
) -> Result<f64> {
    // A dispatcher's first alert is slow, which would flatter all that is compared with it.
    gateway.send_alone(dispatcher).await?;
    let (mut quiet, mut busy) = (Vec::new(), Vec::new());
    for _ in 0..run.rounds {
        quiet.push(gateway.send_alone(dispatcher).await?.1);
        busy.push(send_in_flood(gateway, dispatcher).await?);
    }
    let medians = |rounds: &[Progress]| {
        [median(rounds.iter().map(|it| it.first_ms)), median(rounds.iter().map(|it| it.last_ms))]
    };
    let (quiet, busy) = (medians(&quiet), medians(&busy));
    for (n, which) in ["first", "last"].into_iter().enumerate() {
        let what = format!("{}: {which} confirmation, among receipts", gateway.setup.name);
        run.findings.add(what, busy[n], "ms").beside("without", quiet[n]).at_most_times(2.0);
    }
    Ok(quiet[1])
}

/// Sends an alert while receipts for others come as fast as they are taken. None is a repeat, so a
/// flood can run dry before the alert is through. It is then tried again with more.
async fn send_in_flood(gateway: &Gateway<'_>, dispatcher: &Dispatcher) -> Result<Progress> {
    for others in [1, 4, 16, 64] {
        let mut requests = Vec::new();
        for _ in 0..others {
            requests.extend(gateway.receipts(&gateway.send_alone(dispatcher).await?.0));
        }
        let racing = async {
            let mut flood = std::pin::pin!(post(dispatcher, "/v1/receipts", &requests));
            flood.try_next().await?;
            tokio::try_join!(
                async { Ok((gateway.send(dispatcher).await?.1, Instant::now())) },
                async { flood.try_collect::<()>().await.map(|()| Instant::now()) },
            )
        };
        let ((sent, sent_at), dry_at) = with_consumer_away(gateway.setup, racing).await?;
        if sent_at < dry_at {
            return Ok(sent);
        }
    }
    bail!("no flood of receipts lasted as long as an alert on {}", gateway.setup.name)
}

/// Times everyone's receipts, in turns with position reports. Returns the alerts that they were
/// for, and the milliseconds of the first count after the last receipt.
async fn store_and_count(
    run: &ScaleRun<'_>,
    gateway: &Gateway<'_>,
    dispatcher: &Dispatcher,
) -> Result<(Vec<String>, f64)> {
    // Positions go to another dispatcher, so that they are not in this one's memory.
    vacuum(run.lab, MAIN).await?;
    let other = run.lab.dispatcher(MAIN).await?;
    let positions = registry::position_requests(&registry::moves(run));
    let rate = async |dispatcher: &Dispatcher, path: &str, requests: &[(Bytes, usize)]| {
        let count: usize = requests.iter().map(|(_, count)| count).sum();
        anyhow::Ok(
            count as f64 / seconds(post(dispatcher, path, requests).try_collect::<()>()).await?,
        )
    };
    let (mut alerts, mut ours, mut theirs, mut counts_ms) = (vec![], vec![], vec![], vec![]);
    for _ in 0..run.rounds {
        // A new alert each time, since a repeated receipt costs less.
        let (alert, _) = gateway.send_alone(dispatcher).await?;
        ours.push(rate(dispatcher, "/v1/receipts", &gateway.receipts(&alert)).await?);
        counts_ms.push(gateway.count_ms(dispatcher, &alert).await?);
        theirs.push(rate(&other, "/v1/positions", &positions).await?);
        alerts.push(alert);
    }
    let figure = run.findings.add("receipts stored", median(ours), "/s");
    figure.beside("position reports", median(theirs)).at_least_times(0.5);
    other.stop().await?;
    Ok((alerts, median(counts_ms)))
}

/// Nobody gives a receipt, so everyone is passed on: to the same broker, under a second name.
async fn failover(run: &ScaleRun<'_>, setup: &BrokerSetup, send_ms: f64) -> Result<()> {
    let (first, second) = (setup.label(), "second".to_owned());
    let order = vec![first.clone(), second.clone()];
    let in_turn = |config: &mut toml::Table| {
        if let Some(brokers) = config["brokers"].as_table_mut() {
            brokers.insert(second.clone(), brokers[&first].clone());
        }
        expect_receipts(config, setup);
        let (order, after) = (order.clone(), format!("{AFTER_MS} ms"));
        config.insert("failover".into(), toml::toml! { order = order after = after }.into());
    };
    let dispatcher = run.lab.dispatcher_with(WITHOUT, in_turn).await?;
    let round = async || {
        let mut alert = residents::alert(setup);
        alert["brokers"] = json!(order);
        let id = dispatcher.post("/v1/alerts", alert.to_string()).await?["id"].take();
        let path = format!("/v1/alerts/{}", id.as_str().unwrap_or_default());
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            let brokers = dispatcher.get(&path).await?["brokers"].take();
            let [tried, passed_on] = [&first, &second].map(|name| Progress::of([&brokers[name]]));
            if passed_on.confirmed == run.homes.len() as u64 {
                return Ok(passed_on.last_ms - tried.first_ms - AFTER_MS);
            }
        }
    };
    let mut times = Vec::new();
    for _ in 0..run.rounds {
        let limited = async {
            let round = tokio::time::timeout(Duration::from_secs(300), round());
            round.await.context("the failover did not pass everyone on")?
        };
        times.push(with_consumer_away(setup, limited).await?);
    }
    let what = format!("{}: failover of everyone, after the wait", setup.name);
    run.findings.add(what, median(times), "ms").beside("plain alert", send_ms).without_target();
    dispatcher.stop().await
}
