//! The sentences, on made-up results.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::compare::faults::FaultRound;
use crate::compare::results::BrokerFacts;
use crate::compare::senders::SendMethod;
use crate::compare::urgent::UrgentSeries;

const QUICK: [f64; 5] = [10.0, 11.0, 12.0, 11.0, 10.0];
const AS_QUICK: [f64; 5] = [12.0, 10.0, 11.0, 13.0, 12.0];
const SLOW: [f64; 5] = [40.0, 45.0, 47.0, 43.0, 41.0];

fn rows(broker: &str, delivery: Mode, connections: &'static str, ms: &[f64]) -> [Summary; 2] {
    [Some(Tier::High), None].map(|tier| Summary {
        broker: broker.into(),
        way: SendMethod::Hailer,
        delivery,
        clients: 500,
        tier,
        connections,
        received: 500,
        lost: 0,
        repeated: 0,
        mean_ms: ms[0],
        p50_ms: ms[0],
        p99_ms: ms[0],
        max_ms: ms[0],
        out_of_order: 0.0,
        round_means_ms: ms.into(),
    })
}

fn run_of(brokers: &[(&str, &[f64])]) -> Results {
    let mut results = Results::default();
    (results.delivery, results.deliveries) = (Some(Mode::Each), vec![Mode::Each, Mode::Batch]);
    for (name, ms) in brokers {
        results.shared.extend(rows(name, Mode::Each, "shared", ms));
        let (name, windows) = ((*name).into(), Vec::new());
        results.brokers.push(BrokerFacts {
            name,
            kind: "",
            version: None,
            durability: "",
            windows,
        });
    }
    results
}

fn strike(results: &mut Results, fault: Part, broker: &str, lost: [usize; 3], resume_ms: f64) {
    let round = |lost| FaultRound { lost, repeated: 1024, resume_ms, ..FaultRound::default() };
    let (broker, rounds) = (broker.into(), lost.map(round).into());
    results.faults.push(FaultSeries {
        fault,
        broker,
        delivery: Mode::Each,
        recipients: 4500,
        rounds,
    });
}

fn said(results: &Results, topic: &str) -> (String, bool) {
    let found = of(results).into_iter().find(|finding| finding.topic == topic);
    found.map(|it| (it.text, it.is_bad)).unwrap_or_else(|| panic!("nothing on {topic}"))
}

fn ranked(brokers: &[(&str, &[f64])], resolution_ms: f64) -> String {
    let entries = brokers.iter().map(|(name, ms)| (*name, ms.to_vec()));
    Ranking::new(entries, resolution_ms).in_words().unwrap()
}

#[test]
fn a_ranking_gives_the_spread_and_names_the_ties() {
    assert_eq!(
        ranked(&[("c", &SLOW), ("b", &AS_QUICK), ("a", &QUICK)], 0.0),
        "a 11 ms (10 to 12), b 12 ms (10 to 13) and c 43 ms (40 to 47). This run cannot tell a from b."
    );
    assert!(ranked(&[("c", &SLOW), ("a", &QUICK)], 0.0).ends_with("quicker than all after it."));
    assert!(ranked(&[("b", &AS_QUICK), ("a", &QUICK)], 0.0).ends_with("cannot tell them apart."));
    assert_eq!(
        ranked(&[("a", &[2.0, 2.6]), ("b", &[9000.0, 9200.0])], 0.0),
        "a 2.3 ms (2.0 to 2.6) and b 9.1 s (9.0 to 9.2). Fewer than 3 rounds cannot tell them apart."
    );
}

#[test]
fn a_steady_difference_counts_only_if_it_is_large_enough() {
    let nearly = QUICK.map(|ms| ms * 1.03);
    assert!(ranked(&[("a", &QUICK), ("b", &nearly)], 0.0).contains("cannot tell"));
    assert!(ranked(&[("a", &QUICK), ("c", &SLOW)], 100.0).contains("cannot tell"));
}

#[test]
fn a_slow_spell_that_both_share_does_not_hide_their_difference() {
    let (one, other) = ([10.0, 80.0, 12.0, 200.0, 11.0], [15.0, 125.0, 17.0, 310.0, 17.0]);
    assert!(ranked(&[("a", &one), ("b", &other)], 0.0).contains("clearly quicker"));
}

#[test]
fn equal_brokers_are_told_apart_in_at_most_one_run_of_twenty() {
    let mut random = StdRng::seed_from_u64(1);
    for rounds in [3, 10] {
        let is_misled = |_: &u32| {
            let pace: Vec<f64> = (0..rounds).map(|_| random.random_range(10.0..30.0)).collect();
            // Times have a long tail, since now and then something stalls.
            let mut time = |pace: &f64| pace * (1.0 - random.random_range(1e-9..1.0f64).ln());
            let entries = (0..5).map(|_| ("", pace.iter().map(&mut time).collect()));
            let ranking = Ranking::new(entries, 0.0);
            (0..5).map(|place| ranking.ties(place).len()).sum::<usize>() < 10
        };
        let misled = (0..2000).filter(is_misled).count();
        assert!((1..=100).contains(&misled), "{misled} of 2000 with {rounds} rounds");
    }
}

#[test]
fn the_quickest_is_not_chosen_if_it_loses_messages() {
    let mut results = run_of(&[("a", &[1.0; 5]), ("b", &QUICK), ("c", &SLOW)]);
    strike(&mut results, Part::Kill, "a", [0, 2250, 2300], 300.0);
    strike(&mut results, Part::Kill, "b", [0; 3], 9000.0);
    strike(&mut results, Part::Kill, "c", [0; 3], 2000.0);
    assert_eq!(
        said(&results, "Which broker").0,
        "b and c lost nothing through being killed. Of those, b warns the high tier soonest with \
         `each`. After a kill, c resumes soonest. a is left out, because it lost messages."
    );
    let losses = "With `each`, a lost 2,250 (0 to 2,300) of 4,500 recipients, with losses in 2 of 3 \
                  rounds. b and c lost none of 4,500 recipients in any round. Repeats with `each`: \
                  a 1,024, b 1,024 and c 1,024.";
    assert_eq!(said(&results, "Killed broker"), (losses.into(), true));
    assert!(
        said(&results, "Killed broker, time to resume").0.contains("after: c 2.0 s and b 9.0 s.")
    );
    results.faults[1].rounds.iter_mut().for_each(|round| round.repeated = 0);
    assert!(said(&results, "Which broker").0.contains(" Only b repeated nothing. "));
}

#[test]
fn no_winner_is_named_among_equals_and_no_fault_is_claimed_that_was_not_tried() {
    assert_eq!(
        said(&run_of(&[("a", &QUICK), ("b", &AS_QUICK), ("c", &SLOW)]), "Which broker").0,
        "a, b and c lost nothing while healthy; no fault was tried. This run cannot say which of a \
         and b warns the high tier soonest with `each`."
    );
}

#[test]
fn a_broker_that_failed_or_was_spared_a_fault_gets_no_credit() {
    let mut results = run_of(&[("failed", &QUICK), ("spared", &QUICK), ("c", &SLOW)]);
    strike(&mut results, Part::Cut, "failed", [0; 3], 600.0);
    strike(&mut results, Part::Cut, "c", [0; 3], 900.0);
    results.fail(Part::Cut, "failed", "sending did not resume".into());
    results.skip(Part::Cut, Some("spared"), "it uses TLS".into());

    assert!(of(&results)[0].is_bad && of(&results)[0].text == "failed: sending did not resume.");
    assert_eq!(
        said(&results, "Which broker").0,
        "c lost nothing through a cut line. No broker was killed, so this does not show what a crash \
         loses. failed is left out, because it failed a trial. spared is left out, because it did not \
         meet every fault."
    );
    for topic in ["Cut line", "Cut line, time to resume"] {
        assert!(!said(&results, topic).0.contains("failed"));
    }
    assert_eq!(said(&results, "Not tried (cut)").0, "spared: it uses TLS.");

    results.fail(Part::Urgent, "c", "lost".into());
    let (text, is_bad) = said(&results, "Which broker");
    assert!(is_bad && text.starts_with("None can be recommended"));
}

#[test]
fn settings_are_compared_on_each_broker_and_unlike_rows_are_not_ranked_together() {
    let mut results = run_of(&[("a", &SLOW), ("b", &QUICK), ("c", &QUICK)]);
    for (broker, ms) in [("a", QUICK), ("b", AS_QUICK), ("c", SLOW)] {
        results.shared.extend(rows(broker, Mode::Batch, "shared", &ms));
    }
    results.results.extend(rows("b", Mode::Each, "own", &SLOW));
    assert_eq!(
        said(&results, "Which mode").0,
        "Beside `batch`, the mean client of `each` waited 4.0 times (3.9 to 4.1) as long on a. \
         Beside `each`, the mean client of `batch` waited 4.0 times (3.9 to 4.1) as long on c. \
         This run cannot tell `each` from `batch` on b. With `batch`, a gateway must pass each \
         message on."
    );
    assert!(said(&results, "Connections").0.contains("500 connections † waited 4.0 times"));
    assert!(said(&results, "Latency with `each`").0.contains("b 11 ms (10 to 12)"));
}

#[test]
fn an_urgent_alert_with_nothing_in_its_way_has_no_time() {
    let mut results = run_of(&[]);
    for (broker, ms, waiting) in [("a", f64::NAN, 0), ("b", 30.0, 900)] {
        results.urgent.push(UrgentSeries {
            broker: broker.into(),
            delivery: Mode::Batch,
            urgent: 100,
            bulk: 1000,
            alone_ms: vec![5.0],
            behind_ms: vec![ms],
            bulk_waiting: vec![waiting],
        });
    }
    assert_eq!(
        said(&results, "Urgent behind bulk with `batch`").0,
        "Behind an alert for 1,000, one for 100 was all heard in: b 30 ms. On a, rounds in which \
         the bulk alert was over too soon have no time; raise `--bulk`."
    );
}
