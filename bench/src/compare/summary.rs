//! Turns what the clients received into summary figures.

use std::fmt::Write;

use hailer_core::Tier;
use serde::Serialize;

use super::audience::{Client, Receipt};
use super::latency::Series;
use super::results::Results;
use super::senders::SendMethod;
use crate::lab::Mode;
use crate::stats::Sample;

/// The figures for one tier of a series, or for all its tiers. If any message was lost, the times
/// are NaN, which JSON writes as `null`.
#[derive(Serialize)]
pub struct Summary {
    pub broker: String,
    pub way: SendMethod,
    /// The mode of Hailer's lane. The other ways send as they always do.
    pub delivery: Mode,
    pub clients: usize,
    /// Null for all tiers together.
    pub tier: Option<Tier>,
    /// `own` is a connection for each client, and `shared` one for all.
    pub connections: &'static str,
    pub received: usize,
    pub lost: usize,
    pub repeated: u32,
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    /// Of the pairs of clients in different tiers (one of them in this), the share in which the
    /// farther tier received first.
    pub out_of_order: f64,
    /// The mean in each round. Brokers are compared by these, because the clients of one round all
    /// wait for the same commits, and so are not independent.
    pub round_means_ms: Vec<f64>,
}

impl Summary {
    pub fn has_own(&self) -> bool {
        self.connections == "own"
    }
}

/// Summarises each of a series' three tiers, and then all of them together.
pub(super) fn of(series: &Series, clients: &[Client]) -> [Summary; 4] {
    let is_whole = series.rounds.iter().flatten().all(|receipt| receipt.latency_ms.is_some());
    let pairs: Vec<Pairs> = series.rounds.iter().flat_map(|round| pairs(round, clients)).collect();
    [Some(Tier::High), Some(Tier::Medium), Some(Tier::Low), None].map(|tier| {
        let counts = |other: Tier| tier.is_none_or(|tier| tier == other);
        let receipts = || {
            let all = series.rounds.iter().flat_map(|round| round.iter().zip(clients));
            all.filter(|(_, client)| counts(client.tier)).map(|(receipt, _)| receipt)
        };
        let received = receipts().filter(|receipt| receipt.latency_ms.is_some()).count();
        let times: Sample =
            receipts().filter_map(|it| it.latency_ms).filter(|_| is_whole).collect();
        let pairs = pairs.iter().filter(|pairs| is_whole && pairs.tiers.into_iter().any(counts));
        let (wrong, all) =
            pairs.fold((0.0, 0.0), |(wrong, all), it| (wrong + it.wrong, all + it.all));
        let round_mean = |round: &Vec<Receipt>| {
            let theirs = round.iter().zip(clients).filter(|(_, it)| is_whole && counts(it.tier));
            theirs.filter_map(|(receipt, _)| receipt.latency_ms).collect::<Sample>().mean()
        };
        Summary {
            broker: series.broker.clone(),
            way: series.way,
            delivery: series.delivery,
            clients: clients.len(),
            tier,
            connections: series.connections(),
            received,
            lost: receipts().count() - received,
            repeated: receipts().map(|receipt| receipt.repeats).sum(),
            mean_ms: times.mean(),
            p50_ms: times.percentile(50.0),
            p99_ms: times.percentile(99.0),
            max_ms: times.percentile(100.0),
            out_of_order: wrong / all,
            round_means_ms: series.rounds.iter().map(round_mean).collect(),
        }
    })
}

/// The pairs with one client in each of two tiers.
struct Pairs {
    tiers: [Tier; 2],
    all: f64,
    wrong: f64,
}

fn pairs(round: &[Receipt], clients: &[Client]) -> [Pairs; 3] {
    let times = Tier::ALL.map(|tier| -> Sample {
        let theirs = round.iter().zip(clients).filter(|(_, client)| client.tier == tier);
        theirs.filter_map(|(receipt, _)| receipt.latency_ms).collect()
    });
    [[Tier::High, Tier::Medium], [Tier::High, Tier::Low], [Tier::Medium, Tier::Low]].map(|tiers| {
        let [nearer, farther] = tiers.map(|tier| times[tier.index()].values());
        let overtaken = |time: &f64| farther.partition_point(|other| other < time);
        let wrong: usize = nearer.iter().map(overtaken).sum();
        Pairs { tiers, all: (nearer.len() * farther.len()) as f64, wrong: wrong as f64 }
    })
}

/// Every client in every round of the `wanted` series, as CSV. A lost message has no latency.
pub(super) fn samples(results: &Results, wanted: impl Fn(&Series) -> bool) -> String {
    let mut csv = String::from(
        "broker,way,clients,round,client,tier,distance_m,latency_ms,repeats,delivery,connections\n",
    );
    for series in results.series.iter().filter(|series| wanted(series)) {
        let Series { broker, way, crowd, rounds, .. } = series;
        let setting = format!("{},{}", series.delivery.as_str(), series.connections());
        let (broker, clients) = (hailer_formats::table::guard(broker), &results.crowds[*crowd]);
        for (round, receipts) in (1..).zip(rounds) {
            for (n, (receipt, Client { tier, distance_m, .. })) in
                receipts.iter().zip(clients).enumerate()
            {
                let latency = receipt.latency_ms.map(|ms| format!("{ms:.3}")).unwrap_or_default();
                let (size, repeats) = (clients.len(), receipt.repeats);
                let _ = writeln!(
                    csv,
                    "{broker},{way},{size},{round},{n},{tier},{distance_m:.0},{latency},{repeats},{setting}"
                );
            }
        }
    }
    csv
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn summarise(latencies: [Option<f64>; 6]) -> [Summary; 4] {
        let clients = super::super::audience::scatter(6, &mut rand::rngs::StdRng::seed_from_u64(1));
        let rounds = vec![latencies.map(|latency_ms| Receipt { latency_ms, repeats: 0 }).into()];
        let series = Series {
            broker: "b".into(),
            way: SendMethod::Hailer,
            delivery: Mode::Each,
            crowd: 0,
            own_connections: true,
            in_experiment: true,
            in_shared: false,
            rounds,
        };
        of(&series, &clients)
    }

    #[test]
    fn only_pairs_across_tiers_can_be_out_of_order() {
        let [high, medium, low, all] = summarise([2.0, 1.0, 4.0, 9.0, 4.0, 5.0].map(Some));
        assert_eq!((high.out_of_order, medium.out_of_order), (0.0, 2.0 / 8.0));
        assert_eq!((low.out_of_order, all.out_of_order), (2.0 / 8.0, 2.0 / 12.0));
        assert_eq!((high.mean_ms, all.max_ms), (1.5, 9.0));
        assert_eq!(medium.round_means_ms, [6.5]);
    }

    #[test]
    fn a_series_that_lost_a_message_has_no_times() {
        let summaries = summarise([Some(1.0), Some(1.0), Some(2.0), Some(2.0), Some(3.0), None]);
        assert_eq!(summaries.each_ref().map(|summary| summary.lost), [0, 0, 1, 1]);
        assert!(summaries.iter().all(|it| it.mean_ms.is_nan() && it.out_of_order.is_nan()));
        assert!(summaries.iter().all(|it| it.round_means_ms[0].is_nan()));
    }
}
