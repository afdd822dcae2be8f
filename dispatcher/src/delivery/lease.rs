//! Which dispatcher sends on a broker.

use std::collections::BTreeSet;
use std::time::Instant;

use super::{Lanes, Outlet};
use crate::platform::db;
use crate::platform::lease::{Lease, LeaseTable, TERM};
use crate::platform::problem::Result;
use crate::platform::signals::Signal;

/// A lane has been given up.
pub(super) const FREED: Signal = Signal("lane");

/// A lane's checkpoints renew its lease, and are fenced by the epoch.
static LANES: LeaseTable = LeaseTable {
    table: "lanes",
    row: "broker = $1",
    holder: "holder",
    expiry: "expires_at",
    epoch: Some("epoch"),
    reset: ", standby_until = NULL",
};

/// The lanes that this dispatcher holds.
#[derive(Default)]
pub(super) struct Holdings {
    pub brokers: BTreeSet<String>,
    /// When it last gave one to another dispatcher.
    last_shared: Option<Instant>,
}

impl Holdings {
    fn load(&self) -> i32 {
        self.brokers.len() as i32
    }

    /// Whether to give a lane to a dispatcher that waits for it. One goes at a time, with time
    /// between for the other's load to show.
    pub fn should_share(&mut self, standby_load: Option<i32>) -> bool {
        let share = standby_load.is_some_and(|theirs| self.load() > theirs + 1)
            && self.last_shared.is_none_or(|at| at.elapsed() > TERM);
        if share {
            self.last_shared = Some(Instant::now());
        }
        share
    }
}

pub(super) fn of(lanes: &Lanes, outlet: &Outlet) -> Lease {
    LANES.lease(&lanes.db, &outlet.name, &lanes.instance)
}

pub(super) async fn register(lanes: &Lanes, outlet: &Outlet) -> Result<()> {
    let insert = sqlx::query("INSERT INTO lanes (broker) VALUES ($1) ON CONFLICT DO NOTHING");
    db::with_timeout(insert.bind(&outlet.name).execute(&lanes.db)).await.map(drop)
}

/// Lets the lane's holder know that this dispatcher could take it, and how many it holds already.
pub(super) async fn offer_standby(lanes: &Lanes, outlet: &Outlet) -> Result<()> {
    let update = sqlx::query(
        "UPDATE lanes SET standby_load = $2, standby_until = now() + interval '1 second'
         WHERE broker = $1 AND (standby_until IS NULL OR standby_load > $2
                                OR standby_until < now() + interval '0.3 seconds')",
    );
    let update = update.bind(&outlet.name).bind(lanes.holdings.lock().load());
    db::with_timeout(update.execute(&lanes.db)).await.map(drop)
}

/// Records why the broker cannot be used, unless another dispatcher is using it.
pub(super) async fn report(lanes: &Lanes, outlet: &Outlet, cause: &str) {
    let query = sqlx::query(
        "WITH unserved AS (
             UPDATE lanes SET cause = $2 WHERE broker = $1 AND expires_at < now() RETURNING broker)
         INSERT INTO outages (broker, cause) SELECT broker, $2 FROM unserved ON CONFLICT DO NOTHING",
    );
    let reporting = query.bind(&outlet.name).bind(cause).execute(&lanes.db);
    let _ = tokio::time::timeout(TERM, reporting).await;
}
