//! Connecting to Postgres. Each part of the dispatcher keeps its own SQL beside its logic.

pub(crate) mod check;
mod config;
mod database;
mod fault;
mod hosts;
mod primary;
pub(crate) mod private;
mod room;
mod session;
mod sockets;
mod tables;
mod watch;

use std::time::Duration;

use sqlx::{PgPool, Postgres};

pub(crate) use config::DatabaseConfig;
pub(crate) use database::Database;
pub(crate) use hosts::full_url;
pub(crate) use session::PoolSettings;

use super::problem::{Problem, Result};

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// How long a short piece of work may take before the database counts as unavailable.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Fails unless the database answers, has Hailer's tables, and can commit.
pub(crate) async fn ping(pool: &PgPool) -> Result<()> {
    with_timeout(async {
        let mut connection = pool.acquire().await?;
        primary::probe(&mut connection).await.map_err(Problem::unavailable)?;
        tables::installation(&mut connection).await?;
        Result::<()>::Ok(())
    })
    .await
}

/// Begins a transaction that Postgres ends if this process stalls in the middle of it, so that a
/// paused dispatcher's locks cannot hold up the others.
pub(crate) async fn begin(pool: &PgPool) -> sqlx::Result<Transaction> {
    pool.begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '3s'").await
}

/// Times out short `work` if the database does not answer.
pub(crate) async fn with_timeout<T, E>(work: impl Future<Output = Result<T, E>>) -> Result<T>
where
    Problem: From<E>,
{
    match tokio::time::timeout(TIMEOUT, work).await {
        Ok(done) => Ok(done?),
        Err(_) => Err(Problem::unavailable("the query timed out")),
    }
}

/// Whether the same statement may work later.
pub(crate) fn is_transient(error: &sqlx::Error) -> bool {
    use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
    match error {
        // A refused certificate comes as invalid data.
        Io(error) => error.kind() != std::io::ErrorKind::InvalidData,
        Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed => true,
        // Connection, read-only or timed-out transaction, login (as while a password is rotated),
        // rollback, resources, locks, shutdown, system.
        Database(error) => error.code().is_some_and(|code| {
            let classes = ["08", "25", "28", "40", "53", "55", "57", "58"];
            classes.iter().any(|class| code.starts_with(class))
        }),
        _ => false,
    }
}
