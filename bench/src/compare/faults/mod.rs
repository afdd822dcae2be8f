//! What becomes of an alert when the line is cut, or the broker is killed, in the middle of it.
//!
//! A relay holds back the broker's answers from the middle of the alert on, so the fault strikes
//! with messages in flight however fast the machine is. The dispatcher's own counts must show that,
//! or the trial has failed.

mod lane;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde::Serialize;
use tokio::time::sleep;

use super::audience::{self, Client};
use super::location::Location;
use super::own_servers::OwnServers;
use super::relay::Relay;
use super::results::Results;
use super::{Args, Part};
use crate::lab::{BrokerSetup, Dispatcher, Lab, Mode};
use lane::{Lane, SETTLED};

/// How long a line stays cut.
pub const OUTAGE: Duration = Duration::from_millis(500);
/// Times to resume that are closer than this are not told apart, since the dispatcher records its
/// progress every 50 ms, and that is then polled.
pub const RESOLUTION_MS: f64 = 100.0;
/// The dispatcher retries more slowly on a connection that failed less than 5 s ago.
const REST: Duration = Duration::from_millis(5200);

/// One kind of fault, on one broker in one mode.
#[derive(Serialize)]
pub struct FaultSeries {
    /// `cut` or `kill`.
    pub fault: Part,
    pub broker: String,
    pub delivery: Mode,
    pub recipients: usize,
    pub rounds: Vec<FaultRound>,
}

/// Its counts are of recipients, not of messages.
#[derive(Clone, Copy, Default, Serialize)]
pub struct FaultRound {
    pub confirmed_at_fault: u64,
    pub pending_at_fault: u64,
    /// From the fault until the line was open again.
    pub down_ms: f64,
    /// From the fault until the dispatcher recorded its next confirmation.
    pub resume_ms: f64,
    pub lost: usize,
    pub repeated: u32,
}

/// All the modes of one broker, which each fault strikes together.
struct Target<'a> {
    name: &'a str,
    lanes: Vec<Lane<'a>>,
    rested_at: Instant,
    has_failed: bool,
}

pub async fn measure(
    lab: &Lab,
    args: &Args,
    own_servers: Option<&OwnServers>,
    results: &mut Results,
    random: &mut StdRng,
) -> Result<()> {
    let faults = [(Part::Cut, None), (Part::Kill, own_servers)];
    let is_wanted = |(fault, own): &(Part, Option<_>)| {
        args.has(*fault) && (*fault == Part::Cut || own.is_some())
    };
    let faults: Vec<_> = faults.into_iter().filter(is_wanted).collect();
    let Some(&(first, _)) = faults.first() else { return Ok(()) };
    let mut targets = relay_all(lab, first, results)?;
    if targets.is_empty() {
        return Ok(());
    }
    let through_relays = |config: &mut toml::Table| {
        let mut relayed = toml::Table::new();
        for Lane { setup, relay, .. } in targets.iter().flat_map(|target| &target.lanes) {
            let mut broker = config["brokers"][setup.label()].clone();
            broker["url"] = relay.url.replace("${", "$${").into();
            relayed.insert(setup.label(), broker);
        }
        config.insert("brokers".into(), relayed.into());
    };
    let dispatcher = lab.dispatcher_with("faults", through_relays).await?;
    let clients = audience::scatter(args.recipients as usize, random);
    audience::register(lab, "faults", &clients).await?;

    for (fault, own_servers) in faults {
        let rounds = args.rounds_of(fault);
        for round in 1..=rounds {
            eprintln!("{fault}: round {round} of {rounds}");
            targets.shuffle(random);
            for target in targets.iter_mut().filter(|target| !target.has_failed) {
                match target.trial(&dispatcher, &clients, own_servers).await {
                    Ok(outcomes) => {
                        for (Lane { setup, .. }, outcome) in target.lanes.iter().zip(outcomes) {
                            record(results, fault, setup, clients.len(), outcome);
                        }
                    }
                    Err(error) => {
                        target.has_failed = true;
                        target.lanes.iter().for_each(|lane| lane.relay.cut());
                        results.fail(
                            fault,
                            target.name,
                            format!("failed in round {round}: {error:#}"),
                        );
                    }
                }
            }
        }
    }
    results.faults.sort_by_key(|it| (it.fault, it.delivery as u8, it.broker.clone()));
    dispatcher.stop().await
}

fn relay_all<'a>(lab: &'a Lab, part: Part, results: &mut Results) -> Result<Vec<Target<'a>>> {
    let mut targets = Vec::new();
    for setups in lab.setups.chunk_by(|one, next| one.name == next.name) {
        let name = &setups[0].name;
        let location = match Location::of(&setups[0].settings) {
            Ok(location) => location,
            Err(why) => {
                results.skip(part, Some(name), format!("its line was not cut, because {why}"));
                continue;
            }
        };
        let lane = |setup| {
            Ok(Lane { setup, relay: Relay::start(&location)?, consumer: None, alert_bytes: 0 })
        };
        let lanes = setups.iter().filter(|it| !it.is_spare).map(lane).collect::<Result<_>>()?;
        targets.push(Target { name, lanes, rested_at: Instant::now(), has_failed: false });
    }
    Ok(targets)
}

fn record(
    results: &mut Results,
    fault: Part,
    on: &BrokerSetup,
    recipients: usize,
    round: FaultRound,
) {
    let (broker, delivery) = (on.name.clone(), on.mode);
    // A killed broker may lose what it has confirmed. A cut line may lose nothing.
    if fault == Part::Cut && round.lost > 0 {
        results.fail(fault, &broker, format!("lost {} when its line was cut", round.lost));
    }
    let mut all = results.faults.iter_mut();
    match all.find(|it| it.fault == fault && it.broker == broker && it.delivery == delivery) {
        Some(series) => series.rounds.push(round),
        None => {
            let rounds = vec![round];
            results.faults.push(FaultSeries { fault, broker, delivery, recipients, rounds });
        }
    }
}

impl Target<'_> {
    /// Cuts the line, and with `own_servers` kills the broker too. Gives a round for each lane.
    async fn trial(
        &mut self,
        dispatcher: &Dispatcher,
        clients: &[Client],
        own_servers: Option<&OwnServers>,
    ) -> Result<Vec<FaultRound>> {
        for lane in self.lanes.iter_mut().filter(|lane| lane.alert_bytes == 0) {
            lane.rehearse(dispatcher, clients).await.context("before any fault")?;
        }
        if own_servers.is_some() {
            // With the consumer away, the first half has to survive on the broker.
            self.lanes.iter_mut().for_each(|lane| lane.consumer = None);
            sleep(SETTLED).await;
        }
        tokio::time::sleep_until(self.rested_at.into()).await;
        let stopping = self.lanes.iter().map(|lane| lane.stop_halfway(dispatcher));
        let stopped = try_join_all(stopping).await?;

        let struck = Instant::now();
        if let Some(servers) = own_servers {
            servers.kill(self.name).await?;
        }
        self.lanes.iter().for_each(|lane| lane.relay.cut());
        match own_servers {
            Some(servers) => servers.restart(self.name).await?,
            None => sleep(OUTAGE).await,
        }
        // To a broker that has forgotten the subscription, the rest would otherwise be for nobody.
        try_join_all(self.lanes.iter_mut().map(Lane::listen)).await?;
        let lanes = self.lanes.iter_mut().zip(stopped);
        let resuming = lanes.map(|(lane, (id, at_fault))| async move {
            let mut round = lane.resume(dispatcher, &id, &at_fault, struck).await?;
            let resumed_at = Instant::now();
            (round.lost, round.repeated) = lane.count(dispatcher, &id, clients).await?;
            anyhow::Ok((round, resumed_at + REST))
        });
        let (rounds, rested): (_, Vec<_>) = try_join_all(resuming).await?.into_iter().unzip();
        self.rested_at = rested.into_iter().max().unwrap_or(struck);
        Ok(rounds)
    }
}
