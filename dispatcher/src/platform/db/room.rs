//! Whether Postgres, or a pooler before it, gives a dispatcher the connections that it keeps open.
//! With fewer it could accept an alert, and have none on which to send it.

use anyhow::ensure;
use futures_util::future::join_all;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};

use super::TIMEOUT;

/// The caller holds one of the `needed` already.
pub(super) async fn check(options: &PgConnectOptions, needed: u32) -> anyhow::Result<()> {
    let open = || async {
        let mut connection = options.connect().await?;
        // A pooler lets anyone in, and makes them wait at their first statement.
        connection.execute("SELECT").await.map(|_| connection)
    };
    let attempts = join_all((1..needed).map(|_| tokio::time::timeout(TIMEOUT, open()))).await;
    let opened: Vec<PgConnection> = attempts.into_iter().flatten().flatten().collect();
    let given = opened.len() as u32 + 1;
    join_all(opened.into_iter().map(PgConnection::close)).await;
    ensure!(
        given == needed,
        "the database gave only {given} connections, and a dispatcher keeps {needed} open; raise \
         Postgres's max_connections, the account's limit, or the pooler's pool size"
    );
    Ok(())
}
