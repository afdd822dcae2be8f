//! Leases, which give one piece of work to one dispatcher at a time.
//!
//! A lease is two columns in the row that represents the work: its holder and its expiry. Only the
//! database's clock is used. A holder that stalls holds no lock, and its lease simply expires.

use std::sync::Arc;
use std::time::Duration;

use sqlx::{AssertSqlSafe, PgPool};

use super::db;
use super::problem::Result;

/// How long a lease outlives its last renewal, and so how long a dead dispatcher's work waits.
pub(crate) const TERM: Duration = Duration::from_secs(3);
pub(crate) const RENEW_EVERY: Duration = Duration::from_millis(600);

/// A name for a new holder. The database refuses holders that do not know its format, 3.
pub(crate) fn new_holder() -> Arc<str> {
    format!("3:{}", uuid::Uuid::new_v4()).into()
}

/// Where the leases on one kind of work are stored. The table's owner declares it.
pub(crate) struct LeaseTable {
    pub table: &'static str,
    /// The condition that picks a row by the name in `$1`, which is text.
    pub row: &'static str,
    pub holder: &'static str,
    pub expiry: &'static str,
    /// A column that rises whenever the lease changes hands, if writes are fenced by one.
    pub epoch: Option<&'static str>,
    /// Extra SQL assignments for when the lease changes hands, each preceded by a comma.
    pub reset: &'static str,
}

/// One holder's claim on one row. Creating it does not acquire the lease.
#[derive(Clone)]
pub(crate) struct Lease {
    table: &'static LeaseTable,
    db: PgPool,
    name: String,
    holder: Arc<str>,
}

impl LeaseTable {
    pub fn lease(&'static self, db: &PgPool, name: impl ToString, holder: &Arc<str>) -> Lease {
        Lease { table: self, db: db.clone(), name: name.to_string(), holder: holder.clone() }
    }

    fn on_handover(&self) -> String {
        let bump = self.epoch.map(|epoch| format!(", {epoch} = {epoch} + 1")).unwrap_or_default();
        bump + self.reset
    }
}

impl Lease {
    /// Takes the lease unless another holds it. It returns the epoch, or 0 if the table has none.
    pub async fn try_acquire(&self) -> Result<Option<i64>> {
        let LeaseTable { holder, expiry, .. } = self.table;
        self.update(
            &format!(
                "{holder} = $2, {expiry} = clock_timestamp() + $3{}",
                self.table.on_handover()
            ),
            &format!("({holder} = $2 OR {expiry} < clock_timestamp())"),
        )
        .await
    }

    /// Runs `work` and renews the lease meanwhile. If the lease is lost, `work` is dropped and this
    /// returns `None`. A failed renewal does not count as a loss, because nobody can take over
    /// while the database is unavailable.
    pub async fn hold<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let LeaseTable { holder, expiry, .. } = self.table;
        let (extend, is_ours) =
            (format!("{expiry} = clock_timestamp() + $3"), format!("{holder} = $2"));
        let renewing = async {
            loop {
                tokio::time::sleep(RENEW_EVERY).await;
                if let Ok(None) = self.update(&extend, &is_ours).await {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            () = renewing => None,
        }
    }

    /// Releases the lease, and returns whether that worked. If not, it expires by itself.
    pub async fn release(&self) -> bool {
        let LeaseTable { holder, expiry, .. } = self.table;
        let free = format!("{holder} = NULL, {expiry} = '-infinity'{}", self.table.on_handover());
        let is_ours = format!("{holder} = $2");
        matches!(tokio::time::timeout(TERM, self.update(&free, &is_ours)).await, Ok(Ok(Some(_))))
    }

    async fn update(&self, assignments: &str, condition: &str) -> Result<Option<i64>> {
        let LeaseTable { table, row, epoch, .. } = self.table;
        // Every interpolated part is a constant, so no input reaches the SQL text.
        let query = sqlx::query_scalar(AssertSqlSafe(format!(
            "UPDATE {table} SET {assignments} WHERE {row} AND {condition} RETURNING {}::bigint",
            epoch.unwrap_or("0")
        )));
        let query = query.bind(&self.name).bind(&*self.holder).bind(TERM);
        db::with_timeout(query.fetch_optional(&self.db)).await
    }
}
