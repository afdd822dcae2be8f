//! Getting stored audiences and notices to the brokers, in order and at least once.
//!
//! Each broker has one lane. The dispatcher that holds its lease cuts messages from the stored
//! chunks, commits how far it may send, sends, and commits the broker's answers. After any fault a
//! lane is rebuilt from the database alone, so there is one way to recover and it is always in use.

pub(crate) mod addresses;
mod checkpoint;
pub(crate) mod chunk;
pub(crate) mod chunking;
pub(crate) mod config;
mod envelope;
pub(crate) mod health;
mod lane;
mod lease;
pub(crate) mod listen;
pub(crate) mod message_ids;
mod meters;
mod notice_queue;
pub(crate) mod notices;
pub(crate) mod outages;
mod outcome;
mod outlet;
mod pace;
mod priority;
pub(crate) mod probe;
mod read;
pub(crate) mod receipts;
pub(crate) mod replacing;
mod rotation;
mod run;
pub(crate) mod run_people;
pub(crate) mod runs;
mod schedule;
pub(crate) mod sets;
pub(crate) mod shape;
pub(crate) mod shared_chunks;
pub(crate) mod signing;
#[cfg(test)]
mod simulation;
pub(crate) mod standing_test;
mod supervisor;
mod window;
pub(crate) mod wording;

use std::sync::Arc;

use parking_lot::Mutex;
use sqlx::PgPool;

pub(crate) use addresses::Channel;
use meters::Meters;
pub(crate) use outcome::FinalOutcome;
pub(crate) use outlet::{Outlet, Outlets, Traffic};
pub(crate) use priority::{Class, Priority, Rank, Round, RunKind};
use wording::ReadLiveVersions;

use crate::platform::db::Database;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::{Signal, Signals};
use crate::platform::tasks::Tasks;
use crate::platform::{Platform, RESERVED};
use crate::registry::Mirror;

/// There is something new to send, or something to stop sending.
pub(crate) const WORK: Signal = Signal("delivery");
/// A version has started, which may stop or overtake what a lane on any broker is sending.
pub(crate) const VERSION_STARTED: Signal = Signal("version-started");
/// No consumer took a notice.
pub(crate) const UNDELIVERED: Signal = Signal("undelivered");

/// The lanes of all brokers.
#[derive(Clone)]
pub(crate) struct Lanes {
    database: Database,
    /// Within a lane, its own two connections.
    db: PgPool,
    signals: Signals,
    tasks: Tasks,
    source: Arc<str>,
    instance: Arc<str>,
    mirror: Arc<Mirror>,
    pub outlets: Arc<Outlets>,
    read_live_versions: ReadLiveVersions,
    meters: Arc<Meters>,
    holdings: Arc<Mutex<lease::Holdings>>,
    run_people: sets::Cache<run_people::RunPeople>,
    receipts: sets::Cache<receipts::Receipts>,
}

impl Lanes {
    pub fn new(
        platform: &Platform,
        mirror: &Arc<Mirror>,
        outlets: Outlets,
        read_live_versions: ReadLiveVersions,
    ) -> Self {
        let Platform { database, db, signals, tasks, source, instance, metrics, .. } =
            platform.clone();
        let (mirror, outlets) = (mirror.clone(), Arc::new(outlets));
        let meters = Arc::new(Meters::new(&metrics));
        Self {
            database,
            db,
            signals,
            tasks,
            source,
            instance,
            mirror,
            outlets,
            read_live_versions,
            meters,
            holdings: Arc::default(),
            run_people: sets::cache(),
            receipts: sets::cache(),
        }
    }

    /// The same, with another pool for what is asked about them.
    pub fn on(&self, db: &PgPool) -> Self {
        Self { db: db.clone(), ..self.clone() }
    }

    /// The same, for the brokers of a new configuration.
    pub fn with(&self, tasks: &Tasks, mut outlets: Outlets) -> Self {
        outlets.keep_unchanged(&self.outlets);
        Self { tasks: tasks.clone(), outlets: Arc::new(outlets), ..self.clone() }
    }

    /// The brokers whose lanes have not been started.
    fn unstarted(&self) -> impl Iterator<Item = &Arc<Outlet>> {
        self.outlets.iter().filter(|outlet| outlet.tasks.get().is_none())
    }

    fn pool_name(outlet: &Outlet) -> String {
        format!("lane:{}", outlet.name)
    }

    /// The same, on the connections that are kept for this broker's lane.
    fn of(&self, outlet: &Outlet) -> Self {
        self.on(&self.database.reserved_pool(&Self::pool_name(outlet), 2, RESERVED))
    }

    /// Does all that [`start`](Self::start) needs and that can fail.
    pub async fn prepare(&self) -> Result<()> {
        for outlet in self.unstarted() {
            lease::register(&self.of(outlet), outlet).await?;
        }
        Ok(())
    }

    /// Starts each lane that does not run yet.
    pub fn start(&self) {
        for outlet in self.unstarted() {
            let tasks = outlet.tasks.get_or_init(|| self.tasks.scope()).clone();
            supervisor::start(&Self { tasks, ..self.of(outlet) }, outlet);
        }
        standing_test::start(self);
    }

    /// Ends the lanes that `others` do not share. Each first records its broker's last answers.
    pub fn retire_but_for(&self, others: &Self) {
        for outlet in self.outlets.iter() {
            match others.outlets.get(&outlet.name) {
                Some(other) if Arc::ptr_eq(other, outlet) => continue,
                Some(_) => {}
                None => self.database.forget_pool(&Self::pool_name(outlet)),
            }
            outlet.tasks.get().inspect(|tasks| tasks.retiring.cancel());
        }
    }

    /// Refuses what is live, where only drills are allowed.
    pub fn check_allowed(&self, drill: bool) -> Result<()> {
        match self.outlets.drills_only && !drill {
            true => Err(Problem::forbidden("this dispatcher sends only drills: this is live")),
            false => Ok(()),
        }
    }
}
