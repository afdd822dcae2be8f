//! How a paced broker is shared between alerts, in the simulation.

use chrono::TimeDelta;
use hailer_core::Tier;
use hailer_formats::alert::Severity;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::World;
use crate::delivery::config::BrokerConfig;
use crate::delivery::outlet::LaneSettings;
use crate::delivery::{Class, Rank, RunKind};

/// Gives each of `kinds` an alert of its own with 90 people, and returns how many of each had been
/// sent to when `total` had.
fn shares(seed: u64, kinds: &[(Class, Tier, Severity)], total: usize) -> Vec<usize> {
    let config: BrokerConfig =
        toml::from_str("url = 'mqtt://city'\ndelivery = 'each'\nmax_rate = '40/s'").unwrap();
    let capabilities = hailer_adapters::Capabilities::new("simulated", "in memory");
    let settings = LaneSettings::new("city", &config, &capabilities, &Default::default()).unwrap();
    let mut world = World::new(StdRng::seed_from_u64(seed), &settings);
    world.retry_chance = 0.0;
    for (class, tier, severity) in kinds {
        let run = (
            RunKind::new(*class, *tier, Rank::of(Some(*severity))),
            (0..90).map(|key| (key, 0)).collect(),
        );
        world.store.add_version(
            vec![run],
            false,
            world.now.time,
            world.now.time + TimeDelta::days(1),
        );
    }
    (0..1000).for_each(|_| world.store.plan_more(&mut world.random));
    while world.ids.len() < total {
        world.step();
    }
    (0..)
        .take(kinds.len())
        .map(|run| world.ids.keys().filter(|place| place.0 == run).count())
        .collect()
}

#[test]
fn the_new_and_the_changed_have_half_each_and_the_unchanged_wait() {
    for seed in 0..10 {
        for (new, changed) in [(Tier::Low, Tier::High), (Tier::High, Tier::Low)] {
            let kinds = [
                (Class::Unchanged, Tier::High, Severity::Extreme),
                (Class::New, new, Severity::Minor),
                (Class::Changed, changed, Severity::Extreme),
            ];
            let shares = shares(seed, &kinds, 120);
            assert!(
                shares[0] == 0 && shares[1].abs_diff(shares[2]) <= 4,
                "seed {seed}: {shares:?}"
            );
        }
    }
}

#[test]
fn the_more_severe_alert_has_the_whole_broker_within_its_tier() {
    for seed in 0..10 {
        let kinds = [
            (Class::New, Tier::High, Severity::Moderate),
            (Class::New, Tier::Medium, Severity::Extreme),
            (Class::New, Tier::High, Severity::Severe),
        ];
        assert_eq!(shares(seed, &kinds, 70)[..2], [0, 0], "seed {seed}");
    }
}

#[test]
fn the_changes_of_a_lesser_alert_wait_for_a_new_order_in_their_tier() {
    for seed in 0..10 {
        let kinds = [
            (Class::Changed, Tier::High, Severity::Minor),
            (Class::New, Tier::High, Severity::Extreme),
        ];
        assert_eq!(shares(seed, &kinds, 70)[0], 0, "seed {seed}");
    }
}
