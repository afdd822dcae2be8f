//! How soon each client hears, on a healthy broker.
//!
//! It repeats the experiment of the Public Safety Alert System report (Chen, Gu and Li), with the
//! real dispatcher beside that report's way of sending. Since only some brokers can give each client
//! a connection, Hailer is also run to one shared connection on them all.

use anyhow::Result;
use hailer_core::Tier;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::audience::{self, Client, Consumers, Receipt};
use super::results::Results;
use super::senders::{SendMethod, Sender};
use super::{Args, Part, summary};
use crate::lab::{BrokerSetup, Dispatcher, Lab, Mode};

/// The rounds of one way of sending, on one broker, to one crowd.
pub struct Series {
    pub broker: String,
    pub way: SendMethod,
    pub delivery: Mode,
    /// An index into `Results::crowds`.
    pub crowd: usize,
    pub own_connections: bool,
    /// Whether it is part of the report's experiment.
    pub in_experiment: bool,
    /// Whether it is Hailer's, to the largest crowd, on a shared connection.
    pub in_shared: bool,
    /// For each round, what each client received.
    pub rounds: Vec<Vec<Receipt>>,
}

impl Series {
    pub fn connections(&self) -> &'static str {
        if self.own_connections { "own" } else { "shared" }
    }
}

pub async fn measure(
    lab: &Lab,
    args: &Args,
    results: &mut Results,
    random: &mut StdRng,
) -> Result<()> {
    let dispatcher = lab.dispatcher("compare").await?;
    let mut sizes = args.clients.clone();
    sizes.sort_unstable();
    sizes.dedup();
    for size in sizes {
        eprintln!("latency: {size} clients");
        let clients = audience::scatter(size as usize, random);
        audience::register(lab, "compare", &clients).await?;
        for series in measure_crowd(lab, &dispatcher, args, &clients, results, random).await {
            let [.., all] = summary::of(&series, &clients);
            if all.lost > 0 {
                let cause = format!("lost {} messages ({}, {size} clients)", all.lost, all.way);
                results.fail(Part::Latency, &series.broker, cause);
            }
            if series.in_experiment {
                results.results.extend(summary::of(&series, &clients));
            }
            if series.in_shared {
                results.shared.extend(summary::of(&series, &clients));
            }
            results.series.push(series);
        }
        results.crowds.push(clients);
    }
    results.shared.sort_by_key(|summary| summary.delivery as u8);
    dispatcher.stop().await
}

/// What is to be sent to one crowd on `setup`. Clients with connections of their own listen at
/// the spare addresses, so that the broker does not also copy their messages to the shared one.
fn plan(setup: &BrokerSetup, args: &Args, clients: usize, crowd: usize) -> Vec<Series> {
    let is_first_mode = args.delivery.first() == Some(&setup.mode);
    let can_have_own = setup.broker.capabilities().addresses_singly
        && setup.mode == Mode::Each
        && clients <= args.max_connections as usize;
    let in_experiment = is_first_mode && setup.is_spare == can_have_own;
    let is_largest = args.clients.iter().all(|&size| size as usize <= clients);
    let series = args.ways.iter().map(|&way| Series {
        broker: setup.name.clone(),
        way,
        delivery: setup.mode,
        crowd,
        own_connections: setup.is_spare,
        in_experiment,
        in_shared: way == SendMethod::Hailer && is_largest && !setup.is_spare,
        rounds: Vec::new(),
    });
    series.filter(|it| it.in_experiment || it.in_shared).collect()
}

/// A broker that is ready for trials with one crowd.
struct ConnectedBroker<'a> {
    setup: &'a BrokerSetup,
    sender: Sender<'a>,
    consumers: Consumers,
    /// One for each way of sending.
    series: Vec<Series>,
    failure: Option<anyhow::Error>,
}

async fn measure_crowd(
    lab: &Lab,
    dispatcher: &Dispatcher,
    args: &Args,
    clients: &[Client],
    results: &mut Results,
    random: &mut StdRng,
) -> Vec<Series> {
    let crowd = results.crowds.len();
    let mut fail = |setup: &BrokerSetup, error: &anyhow::Error| {
        let cause = format!("failed with {} clients: {error:#}", clients.len());
        results.fail(Part::Latency, &setup.name, cause);
    };
    let mut benches = Vec::new();
    for setup in &lab.setups {
        let series = plan(setup, args, clients.len(), crowd);
        if !series.is_empty() {
            match set_up(setup, clients, series).await {
                Ok(bench) => benches.push(bench),
                Err(error) => fail(setup, &error),
            }
        }
    }
    let ways = |(n, bench): (usize, &ConnectedBroker<'_>)| {
        (0..bench.series.len()).map(move |way| (n, way))
    };
    let mut trials: Vec<(usize, usize)> = benches.iter().enumerate().flat_map(ways).collect();
    for round in 0..args.warm_up + args.rounds {
        // The trials are interleaved, so that other load on the machine affects them equally.
        trials.shuffle(random);
        for &(bench, way) in &trials {
            let ConnectedBroker { sender, consumers, series, failure: failure @ None, .. } =
                &mut benches[bench]
            else {
                continue;
            };
            match sender.trial(series[way].way, dispatcher, clients, consumers, random).await {
                Ok(receipts) if round >= args.warm_up => series[way].rounds.push(receipts),
                Ok(_) => {}
                Err(error) => *failure = Some(error),
            }
        }
    }
    let mut measured = Vec::new();
    for bench in benches {
        match &bench.failure {
            None => measured.extend(bench.series),
            Some(error) => fail(bench.setup, error),
        }
    }
    measured
}

async fn set_up<'a>(
    setup: &'a BrokerSetup,
    clients: &[Client],
    series: Vec<Series>,
) -> Result<ConnectedBroker<'a>> {
    let sender = Sender::connect(setup).await?;
    let addresses = Tier::ALL.map(|tier| sender.destinations(tier));
    let consumers = Consumers::start(setup, clients, &addresses, setup.is_spare).await?;
    Ok(ConnectedBroker { setup, sender, consumers, series, failure: None })
}
