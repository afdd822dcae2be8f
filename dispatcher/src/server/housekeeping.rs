//! Removing what is no longer needed. Every dispatcher does it, and repeats do no harm.

use std::time::Duration;

use super::Features;
use crate::ingest::{cap, inlets};
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};
use crate::{alerts, delivery, incidents, neighbours, registry};

pub(super) fn start(features: &Features) {
    let (options, own) = (
        TaskOptions::for_pruning("housekeeping", features.alerts.config.keep.std()),
        features.clone(),
    );
    features.platform.tasks.supervise(options, move || Housekeeping(own.clone()));
}

struct Housekeeping(Features);

impl Task for Housekeeping {
    async fn round(&mut self) -> Result<Duration> {
        let (features, keep) = (&self.0, self.0.alerts.config.keep);
        registry::prune(&features.registry).await?;
        alerts::prune(&features.alerts).await?;
        incidents::prune(&features.incidents, keep).await?;
        cap::prune(&features.cap).await?;
        delivery::notices::prune(&features.lanes).await?;
        delivery::receipts::merge(&features.lanes).await?;
        neighbours::prune(&features.neighbours).await?;
        inlets::prune(&features.inlets).await?;
        Ok(Duration::ZERO)
    }
}
