//! An urgent alert for a few, raised while a bulk one is going out on the same broker.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde::Serialize;

use super::audience::{self, Arrival, Client, Consumers, Tally};
use super::results::Results;
use super::{Args, Part};
use crate::lab::{BrokerSetup, Dispatcher, Lab, Mode, residents};

/// The urgent alert is for so many of the nearest.
const URGENT: usize = 100;
/// It is raised once the consumer has heard so many of the bulk alert's audience, or a fiftieth.
const HEAD_START: usize = 2000;
/// How long the consumer may hear nothing. It is long, because the dispatcher may still be at work.
const PATIENCE: Duration = Duration::from_secs(60);
/// The consumer has caught up when it has heard nothing for this long.
const QUIET: Duration = Duration::from_millis(50);

/// One broker in one mode. Times run from the request until the consumer has heard the last of
/// the urgent alert, with one for each round.
#[derive(Serialize)]
pub struct UrgentSeries {
    pub broker: String,
    pub delivery: Mode,
    pub urgent: usize,
    pub bulk: usize,
    pub alone_ms: Vec<f64>,
    /// NaN, which JSON writes as `null`, if the bulk alert was over too soon to be in the way.
    pub behind_ms: Vec<f64>,
    /// How many of the bulk alert's audience were still to be heard when the urgent was accepted.
    pub bulk_waiting: Vec<usize>,
}

pub async fn measure(
    lab: &Lab,
    args: &Args,
    results: &mut Results,
    random: &mut StdRng,
) -> Result<()> {
    let dispatcher = lab.dispatcher("urgent").await?;
    let clients = audience::scatter(args.bulk as usize, random);
    audience::register(lab, "urgent", &clients).await?;
    // This makes the dispatcher read them now, and not in the first round.
    dispatcher.post("/v1/alerts/preview", residents::alert(&lab.setups[0]).to_string()).await?;
    // They must all be in the high tier, which is a third.
    let nearest = &clients[..URGENT.min(clients.len() / 3)];

    let mut benches = Vec::new();
    for setup in lab.setups.iter().filter(|setup| !setup.is_spare) {
        let series = UrgentSeries {
            broker: setup.name.clone(),
            delivery: setup.mode,
            urgent: nearest.len(),
            bulk: clients.len(),
            alone_ms: Vec::new(),
            behind_ms: Vec::new(),
            bulk_waiting: Vec::new(),
        };
        let addresses = setup.alerts().map(|to| vec![to]);
        benches.push((setup, Consumers::start(setup, &[], &addresses, false).await, series));
    }
    let (warm_up, rounds) = (args.warm_up.min(1), args.rounds_of(Part::Urgent));
    eprintln!("urgent: {rounds} rounds behind {}", clients.len());
    for round in 0..warm_up + rounds {
        benches.shuffle(random);
        for (setup, connected, series) in &mut benches {
            let Ok(consumer) = connected else { continue };
            let mut trial = Trial { setup, dispatcher: &dispatcher, consumer, nearest };
            let both = async { Ok((trial.alone().await?, trial.behind(clients.len()).await?)) };
            match both.await {
                Ok(_) if round < warm_up => {}
                Ok((alone_ms, (behind_ms, waiting))) => {
                    series.alone_ms.push(alone_ms);
                    series.behind_ms.push(if waiting > 0 { behind_ms } else { f64::NAN });
                    series.bulk_waiting.push(waiting);
                }
                Err(error) => *connected = Err(error),
            }
        }
    }
    benches.sort_by_key(|(setup, ..)| (setup.mode as u8, setup.name.clone()));
    for (setup, connected, series) in benches {
        match connected {
            Ok(_) => results.urgent.push(series),
            Err(error) => {
                let cause = format!("failed with `{}`: {error:#}", setup.mode.as_str());
                results.fail(Part::Urgent, &setup.name, cause);
            }
        }
    }
    dispatcher.stop().await
}

struct Trial<'a> {
    setup: &'a BrokerSetup,
    dispatcher: &'a Dispatcher,
    consumer: &'a mut Consumers,
    nearest: &'a [Client],
}

impl Trial<'_> {
    async fn alone(&mut self) -> Result<f64> {
        self.urgent(|_, _| ()).await
    }

    /// Raises the urgent alert, and gives its time. `watch` is shown each arrival meanwhile, and
    /// when the alert was accepted.
    async fn urgent(&mut self, mut watch: impl FnMut(&Arrival, Instant)) -> Result<f64> {
        let mut alert = residents::alert(self.setup);
        let reach_m = self.nearest.last().map_or(0.0, |client| client.distance_m.ceil() + 1.0);
        alert["reach"] = format!("{reach_m} m").into();
        let id = alert["id"].as_str().unwrap_or_default();
        let mut tally = Tally::new(id, Instant::now(), self.nearest);
        self.dispatcher.post("/v1/alerts", alert.to_string()).await?;
        let accepted = Instant::now();
        while tally.missing > 0 {
            let arrival = self.consumer.next(PATIENCE).await?;
            let arrival = arrival.with_context(|| format!("{} urgent were lost", tally.missing))?;
            tally.add(&arrival);
            watch(&arrival, accepted);
        }
        Ok(tally.receipts.iter().filter_map(|it| it.latency_ms).fold(0.0, f64::max))
    }

    /// Gives the urgent alert's time, and how much of the bulk one was waiting.
    async fn behind(&mut self, audience: usize) -> Result<(f64, usize)> {
        let mut bulk = residents::alert(self.setup);
        bulk["hazard"] = "bulk".into();
        let id = bulk["id"].as_str().unwrap_or_default();
        // Batches can all have left by the time that this is answered, so it is not waited for.
        let raising = self.dispatcher.post("/v1/alerts", bulk.to_string());
        let measuring = async {
            let mut heard = 0;
            while heard < audience.div_ceil(50).min(HEAD_START) {
                let arrival = self.consumer.next(PATIENCE).await?;
                heard += arrival.context("the bulk alert did not arrive")?.recipients_of(id);
            }
            let before_acceptance = |arrival: &Arrival, accepted| {
                heard += if arrival.at <= accepted { arrival.recipients_of(id) } else { 0 };
            };
            let ms = self.urgent(before_acceptance).await?;
            anyhow::Ok((ms, audience.saturating_sub(heard)))
        };
        let (raised, measured) = tokio::join!(raising, measuring);
        raised?;

        // The rest would only take time, and load the broker.
        self.dispatcher.post(&format!("/v1/alerts/{id}/cancel"), r#"{"reason": "error"}"#).await?;
        let measured = measured?;
        self.dispatcher.finished(id).await?;
        while self.consumer.next(QUIET).await?.is_some() {}
        Ok(measured)
    }
}
