//! The metrics of brokers and lanes.

use std::sync::atomic::AtomicU64;

use hailer_core::Tier;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;

use super::{Channel, FinalOutcome, Lanes, health, standing_test};
use crate::platform::metrics::{Labels, Metrics};
use crate::platform::problem::Result;

const BUCKETS_S: [f64; 15] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 30.0, 60.0, 300.0, 1800.0];

pub(super) struct Meters {
    time_to_confirm: Family<Labels, Histogram>,
    recipients: Family<Labels, Counter>,
    broker_failures: Family<Labels, Counter>,
    broker_up: Family<Labels, Gauge>,
    lane_served: Family<Labels, Gauge>,
    shape_failed: Family<Labels, Gauge>,
    backlog: Family<Labels, Gauge>,
    backlog_age: Family<Labels, Gauge<f64, AtomicU64>>,
    standing_tests_failing: Family<Labels, Gauge>,
}

/// Those of one channel of one broker, looked up once because every answer moves them.
pub(super) struct ChannelMeters {
    pub time_to_confirm: Histogram,
    pub recipients: [Counter; FinalOutcome::ALL.len()],
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        let histograms: Family<Labels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(BUCKETS_S));
        let help = "From the request to the broker's confirmation, for each message";
        Self {
            time_to_confirm: metrics.register("time_to_confirm_seconds", help, histograms),
            recipients: metrics.add("recipients", "Recipients settled here, by outcome"),
            broker_failures: metrics.add("broker_failures", "Connections that failed or were lost"),
            broker_up: metrics
                .add("broker_up", "Whether this dispatcher is connected to the broker"),
            lane_served: metrics
                .add("lane_served", "Whether any dispatcher is sending on the broker"),
            shape_failed: metrics
                .add("shape_failed", "Whether the broker's present shape has failed on a message"),
            backlog: metrics.add("backlog_recipients", "Recipients still to be confirmed"),
            backlog_age: metrics
                .add("backlog_age_seconds", "Age of the oldest request with a backlog"),
            standing_tests_failing: metrics
                .add("standing_tests_failing", "Test recipients whose receipt did not come back"),
        }
    }

    /// By the rank of the channel.
    pub fn of_lane(&self, broker: &str) -> [ChannelMeters; Channel::ALL.len()] {
        Channel::ALL.map(|channel| {
            let labels = lane_labels(broker, channel.label());
            ChannelMeters {
                time_to_confirm: self.time_to_confirm.get_or_create_owned(&labels),
                recipients: FinalOutcome::ALL.map(|outcome| {
                    let labels = [&labels[..], &[("outcome", outcome.as_str().into())]].concat();
                    self.recipients.get_or_create_owned(&labels)
                }),
            }
        })
    }

    pub fn failures_of(&self, broker: &str) -> Counter {
        self.broker_failures.get_or_create_owned(&broker_label(broker))
    }
}

fn broker_label(broker: &str) -> Labels {
    vec![("broker", broker.to_owned())]
}

/// `tier` may also be `dispatch`, `drill` or `event`.
fn lane_labels(broker: &str, tier: &str) -> Labels {
    vec![("broker", broker.to_owned()), ("tier", tier.to_owned())]
}

impl Lanes {
    /// Brings the gauges up to date: first those that this process knows, then the database's.
    pub async fn measure(&self) -> Result<()> {
        let meters = &self.meters;
        for outlet in self.outlets.iter() {
            let name = &outlet.name;
            meters.broker_up.get_or_create(&broker_label(name)).set(outlet.is_connected().into());
            meters
                .shape_failed
                .get_or_create(&broker_label(name))
                .set(outlet.lane.shape.last_fault().is_some().into());
            // Created now, so that the first failure or confirmation shows as a rise.
            meters.failures_of(name);
            for tier in Tier::ALL {
                drop(meters.time_to_confirm.get_or_create(&lane_labels(name, tier.as_str())));
            }
        }
        for broker in health::of_brokers(self).await? {
            meters.lane_served.get_or_create(&broker_label(&broker.name)).set(broker.up.into());
            for (tier, backlog) in &broker.backlog {
                let labels = lane_labels(&broker.name, tier);
                meters.backlog.get_or_create(&labels).set(backlog.recipients);
                meters.backlog_age.get_or_create(&labels).set(backlog.age_s);
            }
        }
        let tests = standing_test::all(self, &self.db).await?;
        for name in self.outlets.iter().map(|outlet| &outlet.name) {
            let failing =
                tests.iter().filter(|test| test.broker == *name && test.ok == Some(false));
            let gauge = meters.standing_tests_failing.get_or_create(&broker_label(name));
            gauge.set(failing.count() as i64);
        }
        Ok(())
    }
}
