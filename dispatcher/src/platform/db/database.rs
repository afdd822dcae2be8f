//! The database of one dispatcher, from which all its connections come.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use parking_lot::Mutex;
use sqlx::PgPool;
use sqlx::postgres::PgConnectOptions;

use super::fault::Outage;
use super::watch::{Watch, WatchTask};
use super::{DatabaseConfig, PoolSettings, TIMEOUT, hosts, primary, room, session, tables};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{TaskOptions, Tasks};

/// How long a starting dispatcher waits for the database, which often starts together with it.
const WAIT_AT_START: Duration = Duration::from_secs(15);

/// Makes pools, and keeps them all on the primary.
#[derive(Clone)]
pub(crate) struct Database {
    schema: Option<String>,
    installation: Arc<str>,
    pools: Arc<Mutex<Pools>>,
    watch: Arc<tokio::sync::Mutex<Watch>>,
    outage: tokio::sync::watch::Receiver<Option<Outage>>,
}

/// Every pool, and where their new connections go.
pub(super) struct Pools {
    options: PgConnectOptions,
    all: BTreeMap<String, PgPool>,
}

impl Pools {
    pub fn connect_to(&mut self, options: &PgConnectOptions) {
        self.options = options.clone();
        self.all.values().for_each(|pool| pool.set_connect_options(options.clone()));
    }
}

impl Database {
    /// Waits a while for the primary among the hosts of `url`, and runs the migrations. It fails
    /// unless `needed` connections can be open at once.
    pub async fn open(config: &DatabaseConfig, url: &str, needed: u32) -> anyhow::Result<Self> {
        let (hosts, schema) = (hosts::read(config, url)?, config.schema.as_deref());
        let began = Instant::now();
        let (primary, mut connection) = (|| primary::find(&hosts, schema, None, TIMEOUT))
            .retry(ConstantBuilder::new().with_delay(Duration::from_secs(1)).without_max_times())
            .when(|faults| faults.is_transient() && began.elapsed() < WAIT_AT_START)
            .notify(|faults, _| tracing::warn!("waiting for the database: {faults}"))
            .await?;
        room::check(&primary.options, needed).await?;
        let installation: Arc<str> =
            tables::migrate(&mut connection, schema, i64::MAX).await?.into();
        let pools = Pools { options: primary.options.clone(), all: BTreeMap::new() };
        let pools = Arc::new(Mutex::new(pools));
        let (outages, outage) = tokio::sync::watch::channel(None);
        let watch = Watch {
            outages,
            config: config.clone(),
            installation: installation.clone(),
            pools: pools.clone(),
            url: url.to_owned(),
            primary,
            connection: Some(connection),
            stranded: Vec::new(),
        };
        let watch = Arc::new(tokio::sync::Mutex::new(watch));
        Ok(Self { schema: config.schema.clone(), installation, pools, watch, outage })
    }

    /// The id that all dispatchers on this database share.
    pub fn installation(&self) -> &str {
        &self.installation
    }

    /// While no host can be used, gives that as the cause of a request's 503.
    pub fn explain(&self, problem: Problem) -> Problem {
        match &*self.outage.borrow() {
            Some(outage) if problem.says_to_retry() => Problem::unavailable(&outage.cause),
            _ => problem,
        }
    }

    /// Fails if a commit is known to hang. It would take effect later, unseen by whoever asked.
    pub async fn refuse_if_commits_hang(&self) -> Result<()> {
        let hang = |outage: &Option<Outage>| outage.as_ref().is_some_and(|it| it.commits_hang);
        let mut outage = self.outage.clone();
        // The standby may be back, and not have been seen yet.
        let _ = tokio::time::timeout(Duration::from_secs(2), outage.wait_for(|it| !hang(it))).await;
        match &*outage.borrow() {
            Some(Outage { cause, commits_hang: true }) => {
                Err(Problem::unavailable(format!("nothing was stored, because {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// The pool called `name`. If there is none yet, it is made with up to `size` connections.
    pub fn pool(&self, name: &str, size: u32, settings: PoolSettings) -> PgPool {
        self.add_pool(name, size.min(2), size, settings)
    }

    /// Like [`pool`](Self::pool), but its connections are all kept open. So when Postgres or a
    /// pooler has none left to give, it is other work that goes without.
    pub fn reserved_pool(&self, name: &str, size: u32, settings: PoolSettings) -> PgPool {
        self.add_pool(name, size, size, settings)
    }

    /// Lets the pool's connections close once nothing uses it any more.
    pub fn forget_pool(&self, name: &str) {
        self.pools.lock().all.remove(name);
    }

    fn add_pool(&self, name: &str, kept_open: u32, size: u32, settings: PoolSettings) -> PgPool {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.all.get(name) {
            return pool.clone();
        }
        let pool = session::pool_options(size, self.schema.clone(), settings)
            .min_connections(kept_open)
            // One that was closed for its age might not be had again.
            .max_lifetime((kept_open < size).then_some(Duration::from_secs(30 * 60)))
            .idle_timeout((kept_open < size).then_some(Duration::from_secs(10 * 60)))
            .connect_lazy_with(pools.options.clone());
        pools.all.insert(name.to_owned(), pool.clone());
        pool
    }

    /// A pool of one connection to the present primary. Drop it after an error, and ask again.
    pub fn single_connection(&self) -> PgPool {
        session::pool_options(1, self.schema.clone(), PoolSettings::default())
            .connect_lazy_with(self.pools.lock().options.clone())
    }

    /// Starts the task that follows a failover or a new password.
    pub fn watch(&self, tasks: &Tasks) {
        let watch = self.watch.clone();
        tasks.supervise(TaskOptions::named("database"), move || WatchTask(watch.clone()));
    }

    /// Closes every pool, and waits for the connections that are in use.
    pub async fn close(&self) {
        let pools = std::mem::take(&mut self.pools.lock().all);
        futures_util::future::join_all(pools.values().map(PgPool::close)).await;
        self.watch.lock().await.close().await;
    }
}
