//! Alerts, from the request to the stored audience, and what can be asked about them afterwards.
//!
//! Every way in makes a [`Request`] and calls [`raise`], [`update`], [`cancel`] or [`approve`].
//! A version then goes this way:
//!
//! 1. `check` holds it against this installation, and `accept` or `cancel` commits it.
//! 2. `job` works out its audience: `history` reads what each person last heard, `treatment`
//!    decides what the version means for them, `endings` words it for those whom it leaves, and
//!    `sorting` puts everyone in their runs.
//! 3. `plan` stores that as runs, from which the lanes send.
//! 4. `receipts` takes what gateways and people say of it, and `reach` acts on those who say nothing.

mod accept;
mod additions;
mod after_action;
mod amend;
mod approval;
mod audience;
mod authority;
pub(crate) mod boundaries;
mod cancel;
mod cancel_preview;
mod check;
mod config;
pub(crate) mod copies;
mod endings;
mod follow;
mod head;
mod history;
mod inbox;
mod job;
mod key_map;
pub(crate) mod messages;
pub(crate) mod offer;
mod others;
mod partial_cancel;
mod past;
mod phrases;
mod plan;
mod preview;
pub(crate) mod progress;
pub(crate) mod published;
mod reach;
mod readers;
pub(crate) mod receipts;
mod records;
mod report;
pub(crate) mod routes;
mod routing;
mod sorting;
mod tally;
pub(crate) mod templates;
mod text_index;
mod texts;
mod translations;
mod treatment;
pub(crate) mod versions;
mod why;

use std::sync::Arc;
use std::time::Duration;

use sqlx::PgPool;
use tokio::sync::Semaphore;

pub(crate) use accept::{Accepted, Request, raise, update};
pub(crate) use approval::{Seen, approve, reject};
pub(crate) use cancel::{CancelReason, Cancellation, cancel};
pub(crate) use cancel_preview::{CancelPreview, preview_cancel};
pub(crate) use config::AlertsConfig;
pub(crate) use phrases::{Phrase, Phrases, PhrasesConfig};
pub(crate) use preview::{Detail, Preview, preview, reaches_anyone};
pub(crate) use receipts::help::TOPIC as HELP_TOPIC;
pub(crate) use sorting::Tell;
pub(crate) use versions::{count_held, prune, read_live_versions};

use crate::delivery::Lanes;
use crate::incidents::Incidents;
use crate::platform::Platform;
use crate::platform::outbox::Outbox;
use crate::platform::priority::PriorityGate;
use crate::platform::signals::Signals;
use crate::platform::tasks::Tasks;
use crate::platform::turns::Turns;
use crate::registry::Registry;

#[derive(Clone)]
pub(crate) struct Alerts {
    database: crate::platform::db::Database,
    db: PgPool,
    reserved_db: PgPool,
    signals: Signals,
    tasks: Tasks,
    outbox: Outbox,
    priority: PriorityGate,
    source: Arc<str>,
    pub config: AlertsConfig,
    /// For how long every version follows people, because phones may not have reported for so long.
    all_follow_for: Option<Duration>,
    phrases: Arc<Phrases>,
    registry: Registry,
    lanes: Lanes,
    incidents: Incidents,
    metrics: reach::watch::ReachMetrics,
    receipt_turns: Arc<Semaphore>,
    /// By an alert's id. Only one request waits for its row on a connection.
    row_turns: Arc<Turns>,
    inboxes: Arc<inbox::InboxCache>,
}

impl Alerts {
    pub fn new(
        platform: &Platform,
        config: &AlertsConfig,
        phrases: Phrases,
        registry: &Registry,
        lanes: &Lanes,
        incidents: &Incidents,
    ) -> Self {
        let Platform { db, reserved_db, signals, tasks, outbox, priority, source, .. } =
            platform.clone();
        let (config, registry) = (config.clone(), registry.clone());
        let (lanes, incidents) = (lanes.clone(), incidents.clone());
        Self {
            database: platform.database.clone(),
            db,
            reserved_db,
            signals,
            tasks,
            outbox,
            priority,
            source,
            config,
            all_follow_for: None,
            phrases: Arc::new(phrases),
            registry,
            lanes,
            incidents,
            metrics: reach::watch::ReachMetrics::new(&platform.metrics),
            receipt_turns: Arc::new(Semaphore::new(receipts::AT_ONCE)),
            row_turns: Arc::new(Turns::new(1)),
            inboxes: Arc::default(),
        }
    }

    /// The same, where the positions that are stored may lag behind the true ones by this long.
    pub fn with_positions_late_by(self, lag: Option<Duration>) -> Self {
        Self { all_follow_for: lag, ..self }
    }

    /// The same, on the connections that are kept for warnings. All that sends starts with this.
    pub fn reserved(&self) -> Self {
        let db = &self.reserved_db;
        Self { db: db.clone(), lanes: self.lanes.on(db), ..self.clone() }
    }

    pub fn hazards(&self) -> &hailer_core::Hazards {
        &self.registry.hazards
    }

    pub fn start(&self) {
        let alerts = self.reserved();
        plan::start(&alerts);
        follow::start(&alerts);
        reach::watch::start(&alerts);
    }
}
