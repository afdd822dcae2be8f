//! Counting what is turned away under load, and saying so in the log without flooding it.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use crate::platform::metrics::{Labels, Metrics};

const LOG_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Shed {
    counts: Family<Labels, Counter>,
    last_logged: Arc<Mutex<HashMap<&'static str, Instant>>>,
}

impl Shed {
    pub fn new(metrics: &Metrics) -> Self {
        let counts: Family<Labels, Counter> =
            metrics.add("shed", "Requests and connections turned away under load");
        // An alarm would miss the first count of a series that appeared only with it.
        drop(counts.get_or_create(&vec![("kind", "warnings".into())]));
        Self { counts, last_logged: Arc::default() }
    }

    pub(super) fn count(&self, kind: &'static str, cause: impl Display) {
        let so_far = self.counts.get_or_create(&vec![("kind", kind.into())]).inc() + 1;
        let mut last_logged = self.last_logged.lock();
        if last_logged.get(kind).is_none_or(|at| at.elapsed() > LOG_EVERY) {
            last_logged.insert(kind, Instant::now());
            tracing::warn!(kind, so_far, "shedding load: {cause}");
        }
    }
}
