//! Loading a roster. It is one transaction: a file that breaks off changes nothing.

use std::collections::HashMap;
use std::io::Read;
use std::time::Duration;

use hailer_formats::roster::Entry;
use serde_json::json;
use sqlx::{Connection, PgConnection};

use super::reading::BackgroundReader;
use super::report::{RosterAction, RosterImported};
use super::stored::{self, Erased};
use super::{copy, merge, sync};
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db::Transaction;
use crate::platform::http::ImportQuery;
use crate::platform::problem::{Problem, Result};
use crate::registry::{CHANGED, Registry};

/// How often a batch is attempted while other requests keep registering or erasing its ids.
const ATTEMPTS: usize = 20;
/// The mirror catches up with so many rows, or with a tenth of all, in less time than an alert takes.
const LARGE: u64 = 20_000;

pub(super) async fn import(
    registry: &Registry,
    caller: &Caller,
    query: &ImportQuery,
    file: impl Read + Send + 'static,
) -> Result<RosterImported> {
    caller.needs(Right::Manage)?;
    if query
        .service
        .as_ref()
        .is_some_and(|name| !(1..=320).contains(&name.trim().len()) || name.contains('\0'))
    {
        return Err(Problem::invalid("service", "a name has 1 to 320 bytes"));
    }
    let mut reading = BackgroundReader::start(registry, file, query.options()?).await?;
    let mut db = begin_exclusive(registry).await?;
    let last_key = sqlx::query_scalar("SELECT max(key) FROM subscribers");
    let last_key: Option<i32> = last_key.fetch_one(&mut *db).await?;
    let known_homes = stored::sample_homes(&mut db).await?;
    let mut import = Import {
        report: RosterImported { dry_run: query.dry_run, ..RosterImported::default() },
        erased: Erased::default(),
        expect_new: last_key.is_none(),
        not_units: 0,
    };
    import.erased.refresh(&mut db).await?;
    while let Some(mut batch) = reading.next().await {
        for entry in batch.entries.iter_mut().filter(|entry| entry.service.is_none()) {
            entry.service.clone_from(&query.service);
        }
        import.report.reject(batch.rejected);
        import.store(&mut db, batch.entries).await?;
    }
    let mut reader = reading.finish().await?;

    let Import { mut report, not_units, .. } = import;
    report.imported = report.created + report.updated + report.unchanged;
    (report.layout, report.duplicates) = (reader.layout(), reader.duplicates());
    report.warnings = reader.warnings();
    report.warnings.extend(reader.compare_with(&known_homes));
    if not_units > 0 {
        let what = "on_duty and capabilities were left out of the rows that have no service";
        report.warnings.push(format!("{what}: {not_units}"));
    }
    if query.sync {
        sync::remove_absent(&mut db, &mut reader, last_key, &mut report).await?;
    }
    // It holds every id, and a second mirror may be next.
    drop(reader);
    if query.dry_run {
        db.rollback().await?;
        return Ok(report);
    }
    let RosterImported { created, updated, removed, erased, rejected_count, .. } = report;
    let counts = json!({"created": created, "updated": updated, "removed": removed,
                        "erased": erased, "rejected": rejected_count});
    audit::record(&mut *db, caller, "roster.import", "roster", counts).await?;
    let before = registry.mirror.read().population.len() as u64;
    if created + updated + removed > (before / 10).max(LARGE) {
        // Until Postgres knows that the table has grown, it would scan it for a single row.
        sqlx::query("ANALYZE (SKIP_LOCKED) subscribers").execute(&mut *db).await?;
        registry.mirror.commit_with_new_contents(db).await?;
    } else {
        db.commit().await?;
    }
    registry.signals.announce(CHANGED);
    Ok(report)
}

/// Two imports at once would deadlock, so each polls for a lock, and holds no connection while it
/// waits.
async fn begin_exclusive(registry: &Registry) -> Result<Transaction> {
    // The planner cannot see the rows of this transaction, and would scan the table for each batch.
    const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5min';
        SET LOCAL enable_seqscan = off; SET LOCAL enable_mergejoin = off;
        SET LOCAL enable_hashjoin = off; SET LOCAL jit = off;
        SET LOCAL lock_timeout = '30s'; SET LOCAL statement_timeout = 0";
    const LOCK: &str =
        "SELECT pg_try_advisory_xact_lock(hashtext('import'), hashtext(current_schema()))";
    loop {
        let mut db = registry.db.begin_with(BEGIN).await?;
        if sqlx::query_scalar(LOCK).fetch_one(&mut *db).await? {
            return Ok(db);
        }
        db.rollback().await?;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

struct Import {
    report: RosterImported,
    erased: Erased,
    /// Whether the last batch had only new ids. If so, the next is copied in without a lookup.
    expect_new: bool,
    not_units: u64,
}

/// What importing one row does.
enum RowOutcome {
    Erased,
    New,
    /// The fields that differ, if any.
    Known(Vec<&'static str>),
}

impl Import {
    async fn store(&mut self, db: &mut PgConnection, entries: Vec<Entry>) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let existing = match self.expect_new && !self.report.dry_run {
                true => HashMap::new(),
                false => stored::matching(db, &entries).await?,
            };
            let mut not_units = 0;
            let decide = |mut entry: Entry| {
                let (outcome, dropped) = match existing.get(&entry.id) {
                    Some(existing) => {
                        let (fields, dropped) = merge::keep_only_changes(&mut entry, existing);
                        (RowOutcome::Known(fields), dropped)
                    }
                    None if self.erased.includes(&entry.id) => (RowOutcome::Erased, false),
                    None => (RowOutcome::New, merge::fill_defaults(&mut entry)),
                };
                not_units += u64::from(dropped);
                (entry, outcome)
            };
            let rows: Vec<_> = entries.iter().cloned().map(decide).collect();
            let stored = self.report.dry_run || self.write(db, &rows).await?;
            self.expect_new = stored && existing.is_empty();
            if stored {
                self.not_units += not_units;
                rows.iter().for_each(|(entry, outcome)| self.count(entry.id.as_str(), outcome));
                return Ok(());
            }
        }
        Err(Problem::conflict("others keep changing these subscribers; nothing was imported"))
    }

    /// Returns false, and writes nothing, if an id that seemed new turns out to be registered or
    /// erased.
    async fn write(&mut self, db: &mut PgConnection, rows: &[(Entry, RowOutcome)]) -> Result<bool> {
        let those = |test: fn(&Entry, &RowOutcome) -> bool| -> Vec<&Entry> {
            rows.iter()
                .filter(|(entry, outcome)| test(entry, outcome))
                .map(|(entry, _)| entry)
                .collect()
        };
        let new = those(|_, outcome| matches!(outcome, RowOutcome::New));
        if !new.is_empty() {
            let mut savepoint = db.begin().await?;
            let valid = match copy::insert(&mut savepoint, &new).await {
                Err(sqlx::Error::Database(error)) if error.is_unique_violation() => false,
                Err(error) => return Err(error.into()),
                // An erasure that freed one of these ids has been committed by now.
                Ok(()) => {
                    let changed = self.erased.refresh(&mut savepoint).await?;
                    !(changed && new.iter().any(|entry| self.erased.includes(&entry.id)))
                }
            };
            if !valid {
                savepoint.rollback().await?;
                return Ok(false);
            }
            savepoint.commit().await?;
        }
        let changed = those(|_, outcome| match outcome {
            RowOutcome::Known(fields) => fields.iter().any(|&field| field != "position"),
            _ => false,
        });
        stored::update(db, &changed).await?;
        let moved = those(|entry, outcome| {
            entry.position.is_some() && !matches!(outcome, RowOutcome::Erased)
        });
        stored::store_positions(db, &moved).await?;
        Ok(true)
    }

    fn count(&mut self, id: &str, outcome: &RowOutcome) {
        match outcome {
            RowOutcome::Erased => self.report.erased += 1,
            RowOutcome::New => self.report.count(RosterAction::Create, id, &[]),
            RowOutcome::Known(fields) if fields.is_empty() => self.report.unchanged += 1,
            RowOutcome::Known(fields) => self.report.count(RosterAction::Update, id, fields),
        }
    }
}
