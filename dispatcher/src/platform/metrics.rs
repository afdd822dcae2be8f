//! The registry of metrics for Prometheus. Each feature adds and updates its own.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use super::problem::{Problem, Result};

pub(crate) type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(crate) struct Metrics(Arc<Mutex<Registered>>);

struct Registered {
    registry: Registry,
    by_name: HashMap<String, Box<dyn Any + Send>>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (registry, by_name) = (Registry::with_prefix("hailer"), HashMap::new());
        Self(Arc::new(Mutex::new(Registered { registry, by_name })))
    }
}

impl Metrics {
    /// Adds a metric called `hailer_NAME`, and returns it for the caller to update. After a reload
    /// it returns the one that exists, so that counters go on.
    pub fn add<M: Metric + Clone + Default>(&self, name: &str, help: &str) -> M {
        self.register(name, help, M::default())
    }

    /// The same, for a metric that has no default, such as a histogram.
    pub fn register<M: Metric + Clone>(&self, name: &str, help: &str, metric: M) -> M {
        let Registered { registry, by_name } = &mut *self.0.lock();
        if let Some(known) = by_name.get(name).and_then(|known| known.downcast_ref::<M>()) {
            return known.clone();
        }
        registry.register(name, help, metric.clone());
        by_name.insert(name.to_owned(), Box::new(metric.clone()));
        metric
    }

    /// Drops every gauge that has labels, so that a broker or feed which has been removed from the
    /// configuration does not seem to be down. The others are set again.
    pub fn clear_labelled_gauges(&self) {
        for metric in self.0.lock().by_name.values() {
            metric.downcast_ref().map(Family::<Labels, Gauge>::clear);
            metric.downcast_ref().map(Family::<Labels, Gauge<f64, AtomicU64>>::clear);
        }
    }

    /// All metrics in the OpenMetrics text format.
    pub fn encode(&self) -> Result<String> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.0.lock().registry)
            .map_err(Problem::internal)?;
        Ok(text)
    }
}
