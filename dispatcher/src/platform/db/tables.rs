//! Making Hailer's tables, and bringing them up to date.

use anyhow::anyhow;
use sqlx::migrate::Migrator;
use sqlx::{AssertSqlSafe, Executor, PgConnection};

fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!();
    // During an upgrade, an older dispatcher may restart on a newer database.
    migrator.set_ignore_missing(true);
    migrator
}

/// The number of the last migration.
pub(super) fn latest() -> i64 {
    migrator().iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// Runs the migrations up to `version`, and returns the installation's id.
pub(super) async fn migrate(
    connection: &mut PgConnection,
    schema: Option<&str>,
    version: i64,
) -> anyhow::Result<String> {
    if let Some(schema) = schema {
        // The name has been checked. An account that may not create it can still use it, another
        // dispatcher may be creating it too, and if it is missing the migrations say so.
        let create = format!(
            "DO $$ BEGIN CREATE SCHEMA IF NOT EXISTS \"{schema}\";
             EXCEPTION WHEN OTHERS THEN NULL; END $$"
        );
        connection.execute(AssertSqlSafe(create)).await?;
    }
    migrator()
        .run_to(version, &mut *connection)
        .await
        .map_err(|error| anyhow!("cannot bring the database's tables up to date: {error}"))?;
    installation(connection).await.map_err(|error| anyhow!("cannot read Hailer's tables: {error}"))
}

pub(super) async fn installation(connection: &mut PgConnection) -> sqlx::Result<String> {
    sqlx::query_scalar("SELECT id FROM installation").fetch_one(connection).await
}
