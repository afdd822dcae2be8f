//! Passes signals to and from the other dispatchers, by Postgres's `NOTIFY`.

use std::time::Duration;

use sqlx::postgres::PgListener;

use super::problem::{Problem, Result};
use super::tasks::{Task, TaskOptions};
use super::{Platform, db};

/// A dead connection looks the same as an idle one, so the listener reconnects after this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) fn start(platform: &Platform) {
    let (sending, receiving) = (platform.clone(), platform.clone());
    platform.tasks.supervise(TaskOptions::named("signals-out"), move || Sender(sending.clone()));
    platform.tasks.supervise(TaskOptions::named("signals-in"), move || Receiver(receiving.clone()));
}

struct Sender(Platform);

impl Task for Sender {
    async fn round(&mut self) -> Result<Duration> {
        let Platform { signals, instance, reserved_db: db, .. } = &self.0;
        loop {
            let names = signals.next_announced().await;
            // Signals may be lost, so the commit need not wait for the disk.
            let notify = sqlx::query(
                "SELECT pg_notify('hailer', $1), set_config('synchronous_commit', 'off', true)",
            );
            let notify = notify.bind(format!("{instance} {}", names.join(" ")));
            db::with_timeout(notify.execute(db)).await?;
        }
    }
}

struct Receiver(Platform);

impl Task for Receiver {
    async fn round(&mut self) -> Result<Duration> {
        let Platform { signals, instance, database, .. } = &self.0;
        let own_connection = database.single_connection();
        let mut listener = db::with_timeout(PgListener::connect_with(&own_connection)).await?;
        // The next round reconnects, because the primary may be elsewhere by then.
        listener.eager_reconnect(false);
        db::with_timeout(listener.listen("hailer")).await?;
        while let Ok(notification) = tokio::time::timeout(IDLE_TIMEOUT, listener.try_recv()).await {
            let lost = || Problem::unavailable("the connection was closed");
            let notification = notification?.ok_or_else(lost)?;
            let mut words = notification.payload().split(' ');
            if words.next() != Some(instance) {
                words.for_each(|name| signals.wake(name));
            }
        }
        Ok(Duration::ZERO)
    }
}
