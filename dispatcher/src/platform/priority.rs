//! Makes other work wait while an alert is being accepted and planned, to leave it the processors.

use std::time::Duration;

use tokio::sync::watch;

/// A stream of alerts slows other work, but never stops it.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// Counts the alerts that are being accepted or planned.
#[derive(Clone, Default)]
pub(crate) struct PriorityGate(watch::Sender<usize>);

/// Counts as one such alert until it is dropped.
pub(crate) struct PriorityGuard(watch::Sender<usize>);

impl PriorityGate {
    pub fn begin(&self) -> PriorityGuard {
        self.0.send_modify(|count| *count += 1);
        PriorityGuard(self.0.clone())
    }

    pub async fn wait_for_alerts(&self) {
        let mut count = self.0.subscribe();
        let _ = tokio::time::timeout(MAX_WAIT, count.wait_for(|count| *count == 0)).await;
    }
}

impl Drop for PriorityGuard {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn bulk_work_waits_for_every_alert_but_not_for_ever() {
        let priority = PriorityGate::default();
        let (first, second) = (priority.begin(), priority.begin());
        drop(first);
        assert!(priority.wait_for_alerts().now_or_never().is_none());
        priority.wait_for_alerts().await;
        drop(second);
        assert!(priority.wait_for_alerts().now_or_never().is_some());
    }
}
