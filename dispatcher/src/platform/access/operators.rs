//! Tells an admin's or sender's token from all others without a query for each, so that a crowd of
//! other tokens cannot queue ahead of a warning.

use std::collections::HashSet;

use parking_lot::RwLock;
use sqlx::PgPool;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::secret;
use crate::platform::db;
use crate::platform::problem::Result;

/// It grants nothing. A token that is found here is still looked up, and may have been revoked.
pub(crate) struct OperatorTokens {
    db: PgPool,
    hashes: RwLock<HashSet<[u8; 32]>>,
    /// When the latest reading began.
    read_at: Mutex<Option<Instant>>,
}

impl OperatorTokens {
    pub fn new(db: &PgPool) -> Self {
        Self { db: db.clone(), hashes: RwLock::default(), read_at: Mutex::default() }
    }

    /// A token that is not among them may be new. All who ask about one at once share a reading.
    pub async fn contains(&self, token: &str) -> Result<bool> {
        let (hash, asked_at) = (secret::hash(token), Instant::now());
        if self.hashes.read().contains(&hash) {
            return Ok(true);
        }
        db::with_timeout(async {
            let mut read_at = self.read_at.lock().await;
            if *read_at <= Some(asked_at) {
                let began = Instant::now();
                let hashes = sqlx::query_scalar::<_, [u8; 32]>(
                    "SELECT hash FROM tokens
                     WHERE role IN ('admin', 'sender') AND revoked_at IS NULL",
                );
                let hashes = hashes.fetch_all(&self.db).await?;
                (*self.hashes.write(), *read_at) = (hashes.into_iter().collect(), Some(began));
            }
            sqlx::Result::<_>::Ok(self.hashes.read().contains(&hash))
        })
        .await
    }
}
