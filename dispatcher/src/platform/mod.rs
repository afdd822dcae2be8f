//! What every feature builds on: the database, background tasks, leases, access and HTTP plumbing.
//! Nothing here knows what an alert or a subscriber is.

pub(crate) mod access;
pub(crate) mod db;
pub(crate) mod expand;
pub(crate) mod http;
pub(crate) mod lease;
pub(crate) mod low_priority;
pub(crate) mod metrics;
pub(crate) mod outbox;
pub(crate) mod priority;
pub(crate) mod problem;
pub(crate) mod relay;
pub(crate) mod signals;
pub(crate) mod tasks;
pub(crate) mod trace;
pub(crate) mod turns;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sqlx::PgPool;

use db::{Database, PoolSettings};
use low_priority::LowPriority;
use metrics::Metrics;
use outbox::Outbox;
use priority::PriorityGate;
use signals::Signals;
use tasks::Tasks;

/// A little longer than a stalled dispatcher can hold a lock: see [`db::begin`].
const LOCK_TIMEOUT: Duration = Duration::from_secs(4);
/// As long as any request may take.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);
/// CAP's three ways in each hold one while they work on another.
const CONNECTIONS_FOR_WARNINGS: u32 = 6;

/// For the pools that warnings depend on.
pub(crate) const RESERVED: PoolSettings =
    PoolSettings { lock_timeout: Some(LOCK_TIMEOUT), statement_timeout: None };

/// The shared services of one dispatcher. A feature copies those that it needs when it is built.
#[derive(Clone)]
pub(crate) struct Platform {
    /// Where every pool comes from.
    pub database: Database,
    /// For requests and background work.
    pub db: PgPool,
    /// For accepting and planning alerts, and nothing else.
    pub reserved_db: PgPool,
    pub mirror_db: PgPool,
    /// The `source` of every message: `/hailer/INSTALLATION`.
    pub source: Arc<str>,
    /// This process, among the dispatchers on one database.
    pub instance: Arc<str>,
    pub signals: Signals,
    pub tasks: Tasks,
    pub metrics: Metrics,
    pub outbox: Outbox,
    pub priority: PriorityGate,
    pub low_priority: Arc<LowPriority>,
}

impl Platform {
    /// How many connections are always open: those for warnings, the mirror and the lanes, two for
    /// other work, and one each to listen and to watch the primary.
    pub fn connections_kept(brokers: usize) -> u32 {
        CONNECTIONS_FOR_WARNINGS + 1 + 2 * brokers.max(1) as u32 + 2 + 2
    }

    /// `connections` is the size of the pool for requests and background work.
    pub fn new(database: Database, connections: u32) -> std::io::Result<Self> {
        let (signals, metrics) = (Signals::default(), Metrics::default());
        let shared = PoolSettings { statement_timeout: Some(STATEMENT_TIMEOUT), ..RESERVED };
        Ok(Self {
            db: database.pool("requests", connections, shared),
            reserved_db: database.reserved_pool("warnings", CONNECTIONS_FOR_WARNINGS, RESERVED),
            mirror_db: database.reserved_pool("mirror", 1, RESERVED),
            source: format!("/hailer/{}", database.installation()).into(),
            database,
            instance: lease::new_holder(),
            tasks: Tasks::new(&signals, &metrics),
            signals,
            metrics,
            outbox: Outbox { is_on: false },
            priority: PriorityGate::default(),
            low_priority: Arc::new(LowPriority::start()?),
        })
    }

    /// The same for the features of one configuration, whose tasks end when it is replaced.
    pub fn for_features(&self, outbox: Outbox) -> Self {
        Self { tasks: self.tasks.scope(), outbox, ..self.clone() }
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
