//! Stored tokens. Only their hashes are kept.

use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{PgConnection, PgPool};
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::{Caller, Role, secret};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

/// Finds out whose token a request carries.
#[derive(Clone)]
pub(crate) struct Authenticator {
    db: PgPool,
    /// Anyone can ask, so tokens are looked up on only a few of the pool's connections.
    turns: Arc<Semaphore>,
    /// The hash of an admin token that is given to `serve` at each start and never stored, so that
    /// changing it there is enough to replace it.
    given_admin: Option<[u8; 32]>,
}

impl Authenticator {
    pub fn new(db: &PgPool, admin_token: Option<&str>) -> Self {
        Self::with(db, admin_token.map(|token| secret::hash(token.trim())))
    }

    /// The same, on another pool.
    pub fn on(&self, db: &PgPool) -> Self {
        Self::with(db, self.given_admin)
    }

    fn with(db: &PgPool, given_admin: Option<[u8; 32]>) -> Self {
        let at_once = (db.options().get_max_connections() as usize / 4).max(1);
        Self { db: db.clone(), turns: Arc::new(Semaphore::new(at_once)), given_admin }
    }

    pub fn is_given_admin(&self, token: &str) -> bool {
        self.given_admin == Some(secret::hash(token))
    }

    /// The token may have expired.
    pub(super) async fn identify(&self, token: &str) -> Result<Option<Caller>> {
        if self.is_given_admin(token) {
            return Ok(Some(Caller::internal("env:HAILER_ADMIN_TOKEN", Role::Admin)));
        }
        let query = sqlx::query_as("SELECT * FROM tokens WHERE hash = $1 AND revoked_at IS NULL");
        db::with_timeout(async {
            let _turn = self.turns.acquire().await;
            query.bind(secret::hash(token)).fetch_optional(&self.db).await
        })
        .await
    }

    /// Creates the database's first admin token, unless it has one, and writes it to `file`.
    /// Returns the token in that file, if it is valid.
    pub async fn ensure_first(&self, file: &Path) -> anyhow::Result<Option<String>> {
        if let Some(token) = secret::read(file)
            && self.identify(&token).await?.is_some()
        {
            return Ok(Some(token));
        }
        let mut transaction = db::begin(&self.db).await?;
        // This lock keeps dispatchers that start together from each creating one.
        sqlx::query("SELECT FROM installation FOR UPDATE").execute(&mut *transaction).await?;
        let token = secret::generate();
        let made = sqlx::query(
            "INSERT INTO tokens (name, hash, role) SELECT 'first-admin', $1, 'admin'
         WHERE NOT EXISTS (SELECT FROM tokens WHERE role = 'admin' OR name = 'first-admin')",
        )
        .bind(secret::hash(&token))
        .execute(&mut *transaction)
        .await?;
        if made.rows_affected() == 0 {
            return Ok(None);
        }
        secret::write(file, &token)?;
        transaction.commit().await?;
        tracing::info!("created the first admin token, and saved it in {}", file.display());
        Ok(Some(token))
    }
}

#[derive(Serialize, ToSchema, sqlx::FromRow)]
pub(crate) struct Token {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub holder: Caller,
    created_at: DateTime<Utc>,
    revoked_at: Option<DateTime<Utc>>,
    /// The secret. It is shown only when the token is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[sqlx(skip)]
    token: Option<String>,
}

/// Makes a token for `holder`, and returns it with its secret. It takes the place of one of that
/// name which has been revoked or has expired.
pub(crate) async fn create(db: &mut PgConnection, holder: &Caller) -> Result<Token> {
    let Caller { name, role, drills_only, sees_unreached, subscriber, scopes, expires_at } = holder;
    let secret = secret::generate();
    let made: Option<Token> = sqlx::query_as(
        "INSERT INTO tokens (name, hash, role, drills_only, subscriber, scopes, sees_unreached,
             expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (name) DO UPDATE SET hash = $2, role = $3, drills_only = $4, subscriber = $5,
             scopes = $6, sees_unreached = $7, expires_at = $8, created_at = now(), revoked_at = NULL
         WHERE tokens.revoked_at IS NOT NULL OR tokens.expires_at <= now()
         RETURNING *",
    )
    .bind(name)
    .bind(secret::hash(&secret))
    .bind(role)
    .bind(drills_only)
    .bind(subscriber)
    .bind(scopes)
    .bind(sees_unreached)
    .bind(expires_at)
    .fetch_optional(db)
    .await?;
    let made = made.ok_or_else(|| {
        Problem::conflict(format!(
            "a token called `{name}` is in use; revoke it first, or choose another name"
        ))
    })?;
    Ok(Token { token: Some(secret), ..made })
}

/// Up to `limit` tokens whose names come after `after`.
pub(crate) async fn page(db: &PgPool, after: &str, limit: i64) -> Result<Vec<Token>> {
    let query = sqlx::query_as("SELECT * FROM tokens WHERE name > $1 ORDER BY name LIMIT $2");
    Ok(query.bind(after).bind(limit).fetch_all(db).await?)
}

pub(crate) async fn revoke(db: &mut PgConnection, name: &str) -> Result<Token> {
    let query = sqlx::query_as(
        "UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE name = $1 RETURNING *",
    );
    query.bind(name).fetch_optional(db).await?.ok_or_else(|| Problem::unknown("token", name))
}

/// The name of a working token that is limited to `scope`, if there is one.
pub(crate) async fn limited_to(db: &mut PgConnection, scope: &str) -> Result<Option<String>> {
    let query = "SELECT name FROM tokens
                 WHERE revoked_at IS NULL AND (expires_at <= now()) IS NOT TRUE AND $1 = ANY(scopes) LIMIT 1";
    Ok(sqlx::query_scalar(query).bind(scope).fetch_optional(db).await?)
}

/// How many admins' and senders' tokens expire within two weeks, or have expired unrevoked.
pub(crate) async fn count_expiring(db: &PgPool) -> Result<i64> {
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM tokens WHERE role IN ('admin', 'sender') AND revoked_at IS NULL
             AND expires_at < now() + interval '14 days'",
    );
    Ok(count.fetch_one(db).await?)
}
