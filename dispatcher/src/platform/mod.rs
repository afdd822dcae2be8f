//! What every feature builds on: the database, background tasks, leases, access and HTTP plumbing.
//! Nothing here knows what an alert or a subscriber is.

pub(crate) mod access;
pub(crate) mod db;
pub(crate) mod expand;
pub(crate) mod http;
pub(crate) mod lease;
pub(crate) mod metrics;
pub(crate) mod outbox;
pub(crate) mod priority;
pub(crate) mod problem;
pub(crate) mod relay;
pub(crate) mod signals;
pub(crate) mod tasks;

use std::path::PathBuf;
use std::sync::Arc;

use sqlx::PgPool;

use db::Database;
use metrics::Metrics;
use outbox::Outbox;
use priority::PriorityGate;
use signals::Signals;
use tasks::Tasks;

/// The shared services of one dispatcher. A feature copies those that it needs when it is built.
#[derive(Clone)]
pub(crate) struct Platform {
    /// Where every pool comes from.
    pub database: Database,
    /// For requests and background work.
    pub db: PgPool,
    /// For the lanes and the mirror, so that a flood of requests cannot hold up a warning.
    pub priority_db: PgPool,
    /// The `source` of every message: `/hailer/INSTALLATION`.
    pub source: Arc<str>,
    /// This process, among the dispatchers on one database.
    pub instance: Arc<str>,
    pub signals: Signals,
    pub tasks: Tasks,
    pub metrics: Metrics,
    pub outbox: Outbox,
    pub priority: PriorityGate,
}

impl Platform {
    pub fn new(database: Database, db: PgPool, priority_db: PgPool, outbox: Outbox) -> Self {
        let (signals, metrics) = (Signals::default(), Metrics::default());
        Self {
            db,
            priority_db,
            source: format!("/hailer/{}", database.installation()).into(),
            database,
            instance: lease::new_holder(),
            tasks: Tasks::new(&signals, &metrics),
            signals,
            metrics,
            outbox,
            priority: PriorityGate::default(),
        }
    }
}

/// Whether `text` is 1 to 63 bytes, each a digit or `allowed`.
pub(crate) fn is_name(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    (1..64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit() || allowed(byte))
}

/// Where a dispatcher keeps its private database and first token, unless told otherwise.
pub(crate) fn default_data_dir() -> PathBuf {
    dirs::data_local_dir().unwrap_or_else(|| ".".into()).join("hailer")
}

/// Chooses the cryptography for every TLS connection of the process, unless that has been done.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no C build tools")]
pub(crate) fn install_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
