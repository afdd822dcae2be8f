//! Setting up a connection, and the pools that do so.

use std::time::Duration;

use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row};

use super::TIMEOUT;
use super::fault::Fault;

/// What holds on every connection of a pool. `None` leaves the server's own setting.
#[derive(Clone, Copy, Default)]
pub(crate) struct PoolSettings {
    pub lock_timeout: Option<Duration>,
    pub statement_timeout: Option<Duration>,
}

/// Sets up a new connection, unless it is read-only. Settings go by `SET`, because PgBouncer
/// refuses them at login.
pub(super) async fn set_up(
    connection: &mut PgConnection,
    schema: Option<&str>,
    settings: PoolSettings,
) -> Result<(), Fault> {
    let mut sql = String::from("SET extra_float_digits = 2;");
    // The schema's name has been checked.
    sql.extend(schema.map(|schema| format!("SET search_path = \"{schema}\";")));
    for (name, limit) in
        [("lock_timeout", settings.lock_timeout), ("statement_timeout", settings.statement_timeout)]
    {
        sql.extend(limit.map(|limit| format!("SET {name} = {};", limit.as_millis().max(1))));
    }
    sql += "SELECT current_setting('transaction_read_only') = 'on'";
    if connection.fetch_one(AssertSqlSafe(sql)).await?.try_get::<bool, _>(0)? {
        return Err(Fault::ReadOnly);
    }
    // It stops a query whose connection has closed. On some systems Postgres cannot, and refuses.
    match connection.execute("SET client_connection_check_interval = '1s'").await {
        Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn pool_options(
    size: u32,
    schema: Option<String>,
    settings: PoolSettings,
) -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(4))
        .acquire_slow_threshold(TIMEOUT)
        .after_connect(move |connection, _| {
            let schema = schema.clone();
            Box::pin(async move {
                // After an error the pool tries again, by then perhaps at the new primary.
                let set_up = set_up(connection, schema.as_deref(), settings).await;
                set_up.map_err(|fault| sqlx::Error::Protocol(fault.to_string()))
            })
        })
        .test_before_acquire(false)
        .before_acquire(|connection, seen| {
            Box::pin(async move {
                // A connection that was used a moment ago is not worth a ping.
                if seen.idle_for < Duration::from_millis(100) {
                    return Ok(true);
                }
                let ping = tokio::time::timeout(Duration::from_secs(2), connection.ping());
                ping.await.map_err(|_| sqlx::Error::PoolTimedOut)?.map(|()| true)
            })
        })
}
