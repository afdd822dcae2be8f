//! Keeps one broker's lane going: connect, take the lease, send, and after any fault start again.
//!
//! Only a dispatcher that is connected takes the lease, so one that cannot reach a broker does not
//! keep it from one that can.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hailer_adapters::{Error, Link};
use tokio::time::Instant;

use super::lane::{self, End};
use super::run::back_off;
use super::{Lanes, Outlet, lease};
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};

const POLL_EVERY: Duration = Duration::from_millis(250);

pub(super) fn start(lanes: &Lanes, outlet: &Arc<Outlet>) {
    let options = TaskOptions::named(format!("lane:{}", outlet.name)).handles_shutdown();
    let (own, outlet) = (lanes.clone(), outlet.clone());
    lanes.tasks.supervise(options, move || {
        // A panic has left these as they were.
        outlet.connected.store(false, Relaxed);
        own.holdings.lock().brokers.remove(&outlet.name);
        LaneTask {
            lanes: own.clone(),
            outlet: outlet.clone(),
            failures: 0,
            was_connected: false,
            last_cause: String::new(),
        }
    });
}

struct LaneTask {
    lanes: Lanes,
    outlet: Arc<Outlet>,
    /// Of the broker, in a row.
    failures: u32,
    /// In the round before.
    was_connected: bool,
    last_cause: String,
}

impl Task for LaneTask {
    /// One connection, from its start to its end.
    async fn round(&mut self) -> Result<Duration> {
        let began = Instant::now();
        let end = self.connect_and_send().await;
        let broker = self.outlet.name.as_str();
        self.was_connected = self.outlet.connected.swap(false, Relaxed);
        if self.was_connected && began.elapsed() > Duration::from_secs(5) {
            self.failures = 0;
            self.last_cause.clear();
        }
        match end {
            End::Stopping => Ok(POLL_EVERY),
            End::Shared => {
                tracing::info!(broker, "gave the lane to a dispatcher that has fewer");
                Ok(Duration::from_secs(1))
            }
            End::Displaced => {
                tracing::warn!(broker, "another dispatcher has taken the lane");
                Ok(Duration::ZERO)
            }
            End::Database(problem) => Err(problem),
            End::Broker(cause) => {
                self.lanes.meters.failures_of(broker).inc();
                lease::report(&self.lanes, &self.outlet, &cause).await;
                if cause != self.last_cause {
                    tracing::warn!(broker, "{cause}. Its messages wait, and it is tried again");
                    self.last_cause = cause;
                }
                self.failures += 1;
                Ok(back_off(self.failures - 1))
            }
        }
    }
}

impl LaneTask {
    async fn connect_and_send(&self) -> End {
        let Self { lanes, outlet, .. } = self;
        let getting_ready = async {
            let mut link = outlet.connect().await?;
            outlet.note_warnings(&link);
            outlet.connected.store(true, Relaxed);
            // A broker that drops every connection at once would fill the log.
            if self.failures <= 1 || !self.was_connected {
                tracing::info!(broker = outlet.name, server = link.server(), "connected");
            }
            let epoch = self.wait_for_lease(&mut link).await?;
            Ok::<_, Error>((link, epoch))
        };
        let (link, epoch) = match lanes.tasks.retiring.run_until_cancelled(getting_ready).await {
            None => return End::Stopping,
            Some(Err(error)) => return End::Broker(error.to_string()),
            Some(Ok(ready)) => ready,
        };
        lanes.holdings.lock().brokers.insert(outlet.name.clone());
        let end = lane::serve(lanes, outlet, link, epoch).await;
        lanes.holdings.lock().brokers.remove(&outlet.name);
        if lease::of(lanes, outlet).release().await {
            lanes.signals.announce(lease::FREED);
        }
        end
    }

    /// Waits for as long as the connection lasts, and returns the lease's epoch.
    async fn wait_for_lease(&self, link: &mut Link) -> Result<i64, Error> {
        let Self { lanes, outlet, .. } = self;
        let (lease, mut freed) = (lease::of(lanes, outlet), lanes.signals.watch(lease::FREED));
        let mut no_answers = Vec::new();
        loop {
            // While the database is away there is nothing to do but ask again.
            match lease.try_acquire().await {
                Ok(Some(epoch)) => return Ok(epoch),
                Ok(None) => drop(lease::offer_standby(lanes, outlet).await),
                Err(_) => {}
            }
            tokio::select! {
                () = freed.wait(POLL_EVERY) => {}
                alive = link.answers(&mut no_answers) => alive?,
            }
        }
    }
}
