//! Checks that the database can be used, and explains why not. It takes the steps that `serve`
//! takes, and changes nothing there.

use anyhow::{Context, anyhow, ensure};
use sqlx::{Connection, PgConnection};

use super::{DatabaseConfig, TIMEOUT, hosts, primary, room, tables};

pub(crate) async fn run(config: &DatabaseConfig, connections: u32) -> anyhow::Result<String> {
    let Some(url) = &config.url else {
        super::private::find_binaries()?;
        return Ok("none is configured, so `serve` runs a private Postgres".into());
    };
    let (hosts, schema) = (hosts::read(config, url)?, config.schema.as_deref());
    let (primary, mut connection) = primary::find(&hosts, schema, None, TIMEOUT).await?;
    let host = hosts::name(&primary.options);
    let version: String =
        sqlx::query_scalar("SHOW server_version").fetch_one(&mut connection).await?;
    // Beside a running dispatcher, the trial could take connections that it needs.
    let is_in_use = "SELECT EXISTS (SELECT FROM pg_stat_activity
                     WHERE datname = current_database() AND query LIKE 'LISTEN%')";
    if !sqlx::query_scalar::<_, bool>(is_in_use).fetch_one(&mut connection).await? {
        room::check(&primary.options, connections).await?;
    }
    let tables = tokio::time::timeout(3 * TIMEOUT, try_tables(&mut connection, schema));
    let tables = tables.await.map_err(|_| anyhow!("the database at {host} does not answer"))??;
    Ok(format!("Postgres {version} at {host} accepted the connection, and {tables}"))
}

/// A connection to the configured database, for a look at what it holds.
pub(crate) async fn connect(config: &DatabaseConfig) -> anyhow::Result<PgConnection> {
    let hosts = hosts::read(config, config.url.as_deref().context("none is configured")?)?;
    Ok(primary::find(&hosts, config.schema.as_deref(), None, TIMEOUT).await?.1)
}

/// Says what `serve` would do to the tables.
async fn try_tables(
    connection: &mut PgConnection,
    schema: Option<&str>,
) -> anyhow::Result<&'static str> {
    let rights = sqlx::query_as(
        "SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'),
                         $1 AND has_database_privilege(current_database(), 'CREATE')),
                (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class
                 WHERE oid = to_regclass('_sqlx_migrations'))",
    );
    let (may_create, is_owner): (bool, Option<bool>) =
        rights.bind(schema.is_some()).fetch_one(&mut *connection).await?;
    ensure!(
        may_create,
        "the account may not create tables: make it the database's owner, or grant it CREATE on the schema"
    );
    let mut applied: Option<i64> = None;
    if is_owner.is_some() {
        let last = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
        applied = last.fetch_one(&mut *connection).await.context("cannot read Hailer's tables")?;
    }
    // New tables are really made, and rolled back. An upgrade is not tried, because it would lock
    // the tables of a running dispatcher.
    let mut trial = connection.begin().await?;
    tables::migrate(&mut trial, schema, applied.unwrap_or(i64::MAX)).await?;
    trial.rollback().await?;
    Ok(match applied {
        None => "`serve` will create Hailer's tables",
        Some(applied) if applied < tables::latest() => {
            ensure!(
                is_owner == Some(true),
                "Hailer's tables need an upgrade, which only their owner may make: use that account"
            );
            "`serve` will bring Hailer's tables up to date"
        }
        Some(_) => "Hailer's tables are there",
    })
}
