//! Runs one inlet: acquires its lease, listens, and starts again after any error.
//!
//! One dispatcher reads at a time. That keeps a sender's messages in order, and on MQTT two clients
//! of one session would disconnect each other.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hailer_adapters::Error;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::consume::Consumer;
use super::{Inlet, InletMetrics, Inlets};
use crate::platform::lease::{Lease, LeaseTable, TERM};
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions};
use crate::platform::{Platform, db};

const POLL_EVERY: Duration = Duration::from_millis(500);
/// After a subscription has failed, the next counts as up once it has taken a message or lasted
/// this long, because the same fault may be waiting for it.
const PROVEN_AFTER: Duration = Duration::from_secs(5);

static INLETS: LeaseTable = LeaseTable {
    table: "inlets",
    row: "name = $1",
    holder: "holder",
    expiry: "expires_at",
    epoch: None,
    reset: ", listening = false",
};

/// The returned receiver completes once the inlet listens, or its first attempt has failed.
pub(super) fn start(
    platform: &Platform,
    inlets: &Inlets,
    inlet: &Arc<Inlet>,
    metrics: InletMetrics,
) -> oneshot::Receiver<()> {
    let (has_tried, first_try) = oneshot::channel();
    let options = TaskOptions::named(format!("inlet:{}", inlet.name)).handles_shutdown();
    let (tasks, platform) = (&platform.tasks, platform.clone());
    let (inlets, inlet, mut has_tried) = (inlets.clone(), inlet.clone(), Some(has_tried));
    tasks.supervise(options, move || {
        metrics.listening.set(0);
        InletTask {
            inlets: inlets.clone(),
            inlet: inlet.clone(),
            metrics: metrics.clone(),
            lease: INLETS.lease(&inlets.db, &inlet.name, &platform.instance),
            instance: platform.instance.clone(),
            stopping: platform.tasks.retiring.clone(),
            has_tried: has_tried.take(),
            last_cause: None,
            last_read_error: Mutex::default(),
            warnings: Mutex::default(),
        }
    });
    first_try
}

struct InletTask {
    inlets: Inlets,
    inlet: Arc<Inlet>,
    metrics: InletMetrics,
    lease: Lease,
    instance: Arc<str>,
    stopping: CancellationToken,
    /// Dropped after the first attempt to listen.
    has_tried: Option<oneshot::Sender<()>>,
    last_cause: Option<String>,
    /// What ended the last round, if that had begun to listen.
    last_read_error: Mutex<Option<String>>,
    warnings: Mutex<Vec<String>>,
}

impl Task for InletTask {
    async fn round(&mut self) -> Result<Duration> {
        let has_tried = self.has_tried.take();
        if !self.stopping.run_until_cancelled(self.try_acquire()).await.unwrap_or(Ok(false))? {
            return Ok(POLL_EVERY);
        }
        // Boxed, because each wrapper would put copies of this large future on the stack.
        let reading = Box::pin(self.read(has_tried));
        let reading = self.stopping.run_until_cancelled(self.lease.hold(reading));
        let ended = match AssertUnwindSafe(reading).catch_unwind().await {
            Ok(ended) => ended,
            Err(panic) => {
                // Otherwise a dispatcher that keeps panicking would keep the inlet from the others.
                self.release(Some("a fault in Hailer")).await;
                std::panic::resume_unwind(panic)
            }
        };
        let cause = ended.flatten().map(|Err(error)| error.to_string());
        let was_listening = self.metrics.listening.set(0) == 1;
        if let Some(cause) = cause.as_ref().filter(|_| was_listening || cause != self.last_cause) {
            tracing::warn!(inlet = self.inlet.name, "{cause}. Listening will be retried");
        }
        self.release(cause.as_deref()).await;
        self.last_cause = cause;
        // Wait longer than the other dispatchers do, since one of them may be able to reach the
        // broker.
        Ok(2 * POLL_EVERY)
    }
}

impl InletTask {
    /// The row is inserted each time, because the database may have been restored without it.
    async fn try_acquire(&self) -> Result<bool> {
        let insert = sqlx::query("INSERT INTO inlets (name) VALUES ($1) ON CONFLICT DO NOTHING");
        db::with_timeout(insert.bind(&self.inlet.name).execute(&self.inlets.db)).await?;
        Ok(self.lease.try_acquire().await?.is_some())
    }

    /// If this fails, the lease expires by itself.
    async fn release(&self, cause: Option<&str>) {
        let releasing = async {
            let _ = self.record(false, cause).await;
            self.lease.release().await
        };
        let _ = tokio::time::timeout(TERM, releasing).await;
    }

    async fn read(&self, has_tried: Option<oneshot::Sender<()>>) -> Result<Infallible, Error> {
        let Inlet { outlet, subscription, name, .. } = &*self.inlet;
        let doubt = self.last_read_error.lock().take();
        let mut listener = outlet.with_timeout(outlet.broker.listen(subscription)).await?;
        let known = std::mem::replace(&mut *self.warnings.lock(), listener.warnings().to_vec());
        for warning in listener.warnings().iter().filter(|warning| !known.contains(warning)) {
            tracing::warn!(inlet = name, "{warning}");
        }

        let (trouble, troubles) = watch::channel(doubt.clone());
        let Self { inlets, inlet, metrics, .. } = self;
        let consumer = Consumer { inlets, inlet, metrics, trouble: &trouble };
        let consuming = async {
            loop {
                if let Err(error) = consumer.next(&mut listener).await {
                    return error;
                }
            }
        };
        let proving = async {
            tokio::time::sleep(PROVEN_AFTER).await;
            trouble.send_if_modified(|now| *now == doubt && now.take().is_some());
            std::future::pending().await
        };
        let error = tokio::select! {
            error = consuming => error,
            never = proving => never,
            never = self.show_health(troubles, has_tried) => match never {},
        };
        *self.last_read_error.lock() = Some(error.to_string());
        Err(error)
    }

    /// Keeps the metric and the stored health in step with `trouble`.
    async fn show_health(
        &self,
        mut trouble: watch::Receiver<Option<String>>,
        mut has_tried: Option<oneshot::Sender<()>>,
    ) -> Infallible {
        loop {
            let cause = trouble.borrow_and_update().clone();
            if self.metrics.listening.set(cause.is_none().into()) == 0 && cause.is_none() {
                tracing::info!(inlet = self.inlet.name, "listening");
            }
            if self.record(cause.is_none(), cause.as_deref()).await.is_err() {
                tokio::time::sleep(POLL_EVERY).await;
                continue;
            }
            drop(has_tried.take());
            // The sender outlives this.
            let _ = trouble.changed().await;
        }
    }

    /// Stores the inlet's health, so that any dispatcher can show it.
    async fn record(&self, listening: bool, cause: Option<&str>) -> Result<()> {
        let update = sqlx::query(
            "UPDATE inlets SET listening = $3, cause = $4, warnings = $5 WHERE name = $1 AND holder = $2",
        );
        let update =
            update.bind(&self.inlet.name).bind(&*self.instance).bind(listening).bind(cause);
        let update = update.bind(self.warnings.lock().clone());
        db::with_timeout(update.execute(&self.inlets.db)).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use hailer_adapters::raw::async_trait;
    use hailer_adapters::{
        Adapters, Broker, Capabilities, Destination, Link, Listener, Subscription,
    };

    use super::*;
    use crate::{Config, Service};

    struct Panicking(Capabilities);

    #[async_trait]
    impl Broker for Panicking {
        fn capabilities(&self) -> &Capabilities {
            &self.0
        }

        async fn connect(&self, _: &[Arc<Destination>]) -> Result<Link, Error> {
            std::future::pending().await
        }

        async fn listen(&self, _: &Subscription) -> Result<Listener, Error> {
            panic!("a bug in the client library")
        }

        async fn remove(&self, _: &[Arc<Destination>]) -> Result<(), Error> {
            Ok(())
        }
    }

    #[tokio::test]
    async fn a_panic_releases_the_lease_and_a_lost_row_comes_back() {
        let broker: Arc<dyn Broker> = Arc::new(Panicking(Capabilities::new("bad", "never")));
        let adapters = Adapters::default().with("bad", move |_| Ok(broker.clone()));
        let text = "http.listen = '127.0.0.1:0'\nbrokers.b.url = 'bad://b'\n\
                    inlets.in = { kind = 'alerts', address = 'in' }";
        let mut config = Config::from_toml_with(text, adapters).unwrap();
        config.database.url = None;
        let folder = tempfile::tempdir().unwrap();
        let service = Service::start(config, folder.path(), Some("secret")).await.unwrap();
        let db = &service.features.platform.db;

        let twice = async {
            let take = "DELETE FROM inlets WHERE holder IS NULL AND cause = 'a fault in Hailer'";
            for _ in 0..2 {
                while sqlx::query(take).execute(db).await.unwrap().rows_affected() == 0 {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        };
        tokio::time::timeout(Duration::from_secs(60), twice).await.unwrap();
        let tasks = service.features.platform.tasks.health();
        assert!(tasks.iter().any(|task| task.name == "inlet:in" && !task.up));
        service.stop().await;
    }
}
