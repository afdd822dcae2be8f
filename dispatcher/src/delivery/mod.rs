//! Getting stored audiences and notices to the brokers, in order and at least once.
//!
//! Each broker has one lane. The dispatcher that holds its lease cuts messages from the stored
//! chunks, commits how far it may send, sends, and commits the broker's answers. After any fault a
//! lane is rebuilt from the database alone, so there is one way to recover and it is always in use.

pub(crate) mod addresses;
mod checkpoint;
pub(crate) mod chunk;
pub(crate) mod config;
mod envelope;
pub(crate) mod health;
mod lane;
mod lease;
pub(crate) mod listen;
mod meters;
mod notice_queue;
pub(crate) mod notices;
pub(crate) mod outages;
mod outlet;
mod pace;
mod priority;
pub(crate) mod probe;
mod read;
pub(crate) mod receipts;
mod rotation;
mod run;
pub(crate) mod run_people;
pub(crate) mod runs;
mod schedule;
pub(crate) mod sets;
#[cfg(test)]
mod simulation;
pub(crate) mod standing_test;
mod supervisor;
mod window;
pub(crate) mod wording;

use std::sync::Arc;

use sqlx::PgPool;

pub(crate) use addresses::Channel;
use meters::Meters;
pub(crate) use outlet::{Outlet, Outlets, Traffic};
pub(crate) use priority::{Class, Priority, Rank, Round, RunKind};
pub(crate) use run::FinalOutcome;
use wording::ReadLiveVersions;

use crate::platform::Platform;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::{Signal, Signals};
use crate::platform::tasks::Tasks;
use crate::registry::Mirror;

/// There is something new to send, or something to stop sending.
pub(crate) const WORK: Signal = Signal("delivery");

/// The lanes of all brokers.
#[derive(Clone)]
pub(crate) struct Lanes {
    db: PgPool,
    priority_db: PgPool,
    signals: Signals,
    tasks: Tasks,
    source: Arc<str>,
    instance: Arc<str>,
    mirror: Arc<Mirror>,
    pub outlets: Arc<Outlets>,
    read_live_versions: ReadLiveVersions,
    meters: Arc<Meters>,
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
        let Platform { db, priority_db, signals, tasks, source, instance, metrics, .. } =
            platform.clone();
        let (mirror, outlets) = (mirror.clone(), Arc::new(outlets));
        let meters = Arc::new(Meters::new(&metrics));
        Self {
            db,
            priority_db,
            signals,
            tasks,
            source,
            instance,
            mirror,
            outlets,
            read_live_versions,
            meters,
            run_people: sets::cache(),
            receipts: sets::cache(),
        }
    }

    /// The same, with another pool for what is asked about them.
    pub fn on(&self, db: &PgPool) -> Self {
        Self { db: db.clone(), ..self.clone() }
    }

    pub async fn start(&self) -> Result<()> {
        for outlet in self.outlets.iter() {
            lease::register(self, outlet).await?;
            supervisor::start(self, outlet);
        }
        standing_test::start(self);
        Ok(())
    }

    /// Refuses what is live, where only drills are allowed.
    pub fn check_allowed(&self, drill: bool) -> Result<()> {
        match self.outlets.drills_only && !drill {
            true => Err(Problem::forbidden("this dispatcher sends only drills: this is live")),
            false => Ok(()),
        }
    }
}
