//! The registry in memory, for speed. Postgres remains the source of truth.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use hailer_core::{Distance, Fix, Key, PlaceId, Point, Population, Scopes, Whereabouts};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use roaring::RoaringBitmap;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, PgPool, Row};
use tokio::runtime::Handle;

use super::changes::{self, Changes, Cursor};
use super::contacts::{AddressIndex, Contacts};
use super::directory::{Directory, Names};
use super::places::residents;
use super::preferences::RestrictedFixes;
use super::scopes;
use super::units::UnitIndex;
use crate::platform::db::{self, Transaction};
use crate::platform::problem::{Problem, Result};

/// How many rows are applied each time the write lock is taken.
const ROWS_PER_LOCK: usize = 2048;
/// How many keys are asked for in one query.
const KEYS_PER_QUERY: usize = 50_000;
/// How long the database may send nothing during a long read before it times out.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// After catching up for this long, the dispatcher says that it is not ready.
const FAR_BEHIND: Duration = Duration::from_secs(1);

pub(crate) struct Mirror {
    /// Its own connection and the lanes' threads, whoever asks it to catch up. An alert may be next.
    db: PgPool,
    runtime: Handle,
    contents: RwLock<Contents>,
    reader: tokio::sync::Mutex<Reader>,
    /// How many reads have begun.
    reads_started: AtomicU64,
    /// Since when changes are being applied.
    applying_since: Mutex<Option<Instant>>,
    /// Those whose record or position has changed since it was last taken. `None` is everyone.
    dirty: Mutex<Option<RoaringBitmap>>,
}

#[derive(Default)]
struct Reader {
    cursor: Option<Cursor>,
    /// The number of the last read that finished, and why it failed if it did.
    last_finished: u64,
    failure: Option<Problem>,
}

/// What the mirror holds.
#[derive(Default)]
pub(crate) struct Contents {
    pub population: Population,
    pub directory: Directory,
    pub units: UnitIndex,
    pub scopes: Arc<Scopes>,
    /// Those who have asked to be sent others' positions.
    pub position_consumers: RoaringBitmap,
    pub(super) restricted: RestrictedFixes,
    pub(super) addresses: AddressIndex,
    /// Each is a [locality](residents::locality).
    postal_codes: Names,
    /// How many of the postal codes have been looked up among the places.
    looked_up: usize,
}

impl Mirror {
    /// It is empty until the first [`catch_up`](Self::catch_up).
    pub fn new(db: PgPool) -> Self {
        let (contents, reader, reads_started, applying_since, dirty) = Default::default();
        let runtime = Handle::current();
        Self { db, runtime, contents, reader, reads_started, applying_since, dirty }
    }

    /// Hold it briefly, and never across an `await`. For long work, clone the population.
    pub fn read(&self) -> RwLockReadGuard<'_, Contents> {
        self.contents.read()
    }

    /// Who has changed since the last call, or `None` if anyone may have. It clears the set, so
    /// there must be only one caller.
    pub fn take_dirty(&self) -> Option<RoaringBitmap> {
        self.dirty.lock().replace(RoaringBitmap::new())
    }

    /// Whether an alert would have to wait long for it.
    pub fn is_far_behind(&self) -> bool {
        self.applying_since.lock().is_some_and(|since| since.elapsed() > FAR_BEHIND)
    }

    /// Returns once the mirror shows every change committed before the call.
    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let (mirror, started_before) = (self.clone(), self.reads_started.load(Ordering::SeqCst));
        let catching_up = self.runtime.spawn(async move {
            let mut reader = mirror.reader.lock().await;
            // A read that started after this call, and has finished, speaks for this one too.
            if reader.last_finished <= started_before {
                let read_number = mirror.reads_started.fetch_add(1, Ordering::SeqCst) + 1;
                reader.failure = mirror.read_changes(&mut reader.cursor).await.err();
                reader.last_finished = read_number;
                *mirror.applying_since.lock() = None;
            }
            reader.failure.clone().map_or(Ok(()), Err)
        });
        catching_up.await.unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(error) => Err(error.into()),
        })
    }

    async fn read_changes(&self, cursor: &mut Option<Cursor>) -> Result<()> {
        let mut connection = self.db.acquire().await?;
        let (changes, next) =
            db::with_timeout(changes::since(&mut connection, cursor.as_ref())).await?;
        if !changes.is_empty() {
            *self.applying_since.lock() = Some(Instant::now());
            self.apply(&mut connection, &changes).await?;
            changes.mark_dirty(&mut self.dirty.lock());
        }
        *cursor = Some(next);
        Ok(())
    }

    /// Commits a transaction that has changed much of the registry. The new contents are read inside
    /// it first, so that no alert on this dispatcher has to wait for them.
    pub(super) async fn commit_with_new_contents(&self, mut db: Transaction) -> Result<()> {
        // Once a later transaction has ended, this one's snapshots count it as visible. Its changes
        // then never show as new.
        db::with_timeout(sqlx::query("SELECT pg_current_xact_id()").execute(&self.db)).await?;
        let (mut fresh, mut cursor) = (RwLock::default(), None);
        let mut read_on = async |db: &mut PgConnection| {
            let (changes, next) = changes::since(db, cursor.as_ref()).await?;
            if let Changes::Everything = changes {
                fresh = RwLock::default();
            }
            cursor = Some(next);
            refresh(&fresh, db, &changes).await
        };
        // All of it, then what others changed meanwhile, and the last few while alerts wait.
        read_on(&mut db).await?;
        read_on(&mut db).await?;
        let mut reader = self.reader.lock().await;
        read_on(&mut db).await?;
        db::with_timeout(db.commit()).await?;
        let stale = std::mem::replace(&mut *self.contents.write(), fresh.into_inner());
        (reader.cursor, *self.dirty.lock()) = (cursor, None);
        drop(reader);
        drop(stale);
        Ok(())
    }

    /// Rows may be newer than `changes`. That does no harm, as they are read again the next time.
    async fn apply(&self, db: &mut PgConnection, changes: &Changes) -> Result<()> {
        if let Changes::Everything = changes {
            // The new contents are built separately, so that the lanes can use the old ones
            // meanwhile.
            let fresh = RwLock::default();
            refresh(&fresh, db, changes).await?;
            let stale = std::mem::replace(&mut *self.contents.write(), fresh.into_inner());
            drop(stale);
        } else {
            refresh(&self.contents, db, changes).await?;
        }
        Ok(())
    }
}

/// To read everything, `contents` must be new and not yet in use.
async fn refresh(
    contents: &RwLock<Contents>,
    db: &mut PgConnection,
    changes: &Changes,
) -> Result<()> {
    if let Changes::Everything = changes {
        contents.write().population = Population::loading();
    }
    SUBSCRIBERS.refresh(contents, db, changes).await?;
    look_up_places(contents, db, changes).await?;
    POSITIONS.refresh(contents, db, changes).await?;
    POSITION_CONSUMERS.refresh(contents, db, changes).await?;
    if changes.keys("scopes").is_none_or(|keys| !keys.is_empty())
        && let Some(scopes) = db::with_timeout(scopes::read(db)).await?
    {
        contents.write().scopes = Arc::new(scopes);
    }
    if let Changes::Everything = changes {
        let mut population = std::mem::take(&mut contents.write().population);
        let indexing = tokio::task::spawn_blocking(move || {
            population.finish_loading();
            population
        });
        let population = indexing.await?;
        contents.write().population = population;
    }
    Ok(())
}

/// Only the places that subscribers name are kept in memory: a county needs few of a country's.
async fn look_up_places(
    contents: &RwLock<Contents>,
    db: &mut PgConnection,
    changes: &Changes,
) -> Result<()> {
    let are_as_before = changes.keys("places").is_some_and(|keys| keys.is_empty());
    let first = if are_as_before { contents.read().looked_up } else { 0 };
    let codes = contents.read().postal_codes.all()[first..].to_vec();
    let mut ids = first as u32..;
    for codes in codes.chunks(ROWS_PER_LOCK) {
        let finding = tokio::time::timeout(IDLE_TIMEOUT, residents::find(db, codes));
        let places = finding.await.map_err(|_| Problem::unavailable("a read timed out"))??;
        let mut contents = contents.write();
        for (place, id) in places.into_iter().zip(&mut ids) {
            contents.population.set_place(PlaceId(id), place);
        }
    }
    contents.write().looked_up = first + codes.len();
    Ok(())
}

/// How the mirror follows one table.
pub(crate) struct Table {
    pub name: &'static str,
    /// A query whose first column is the key, to which a `WHERE` can be added.
    pub select: &'static str,
    pub set: fn(&mut Contents, Key, &PgRow) -> sqlx::Result<()>,
    pub remove: fn(&mut Contents, Key),
}

impl Table {
    async fn refresh(
        &self,
        contents: &RwLock<Contents>,
        db: &mut PgConnection,
        changes: &Changes,
    ) -> Result<()> {
        let Some(keys) = changes.keys(self.name) else {
            return self.read(contents, sqlx::query(self.select), db).await.map(drop);
        };
        for keys in keys.chunks(KEYS_PER_QUERY) {
            let select = sqlx::AssertSqlSafe(format!("{} WHERE key = ANY($1)", self.select));
            // A plan that was kept from when the table was small would scan it for each key.
            let query = sqlx::query(select).bind(keys).persistent(false);
            let found = self.read(contents, query, db).await?;
            let mut contents = contents.write();
            for key in keys.iter().map(|key| key.cast_unsigned()) {
                if !found.contains(key) {
                    (self.remove)(&mut contents, Key(key));
                }
            }
        }
        Ok(())
    }

    /// Applies the rows of `query`, and returns their keys.
    async fn read(
        &self,
        contents: &RwLock<Contents>,
        query: sqlx::query::Query<'_, sqlx::Postgres, sqlx::postgres::PgArguments>,
        db: &mut PgConnection,
    ) -> Result<RoaringBitmap> {
        let mut found = RoaringBitmap::new();
        let mut steps = query.fetch(db).try_chunks(ROWS_PER_LOCK);
        while let Some(rows) = tokio::time::timeout(IDLE_TIMEOUT, steps.try_next())
            .await
            .map_err(|_| Problem::unavailable("a read timed out"))?
            .map_err(|error| error.1)?
        {
            let mut contents = contents.write();
            for row in &rows {
                let key = row.try_get_unchecked::<i32, _>(0)?.cast_unsigned();
                (self.set)(&mut contents, Key(key), row)?;
                found.insert(key);
            }
        }
        Ok(found)
    }
}

const SUBSCRIBERS: Table = Table {
    name: "subscribers",
    select: "SELECT key, id, coalesce(home_lat, address_lat), coalesce(home_lon, address_lon),
                    postal_code, language, broker, service, on_duty, capabilities, contact,
                    opted_out, subscriptions, scopes, privacy,
                    CASE WHEN coalesce(home_lat, address_lat) IS NULL THEN details ->> 'zone' END
             FROM subscribers",
    set: |contents, key, row| {
        let text = |column: usize| row.try_get_unchecked::<Option<&str>, _>(column);
        let (id, contacts) = (row.try_get_unchecked(1)?, Contacts::read(row, 10)?);
        contents.directory.set_with_ways(key, id, text(5)?, text(6)?, contacts.ways());
        contents.addresses.add(key, &contacts);
        let code = residents::locality(text(4)?, text(15)?);
        let postal = code.map(|code| PlaceId(contents.postal_codes.intern(&code).index() as u32));
        let fix = contents.population.get(key).and_then(|known| known.fix);
        contents.population.set(key, Whereabouts::new(point(row, 2)?, postal, fix));
        match text(7)? {
            Some(service) => contents.units.set(
                key,
                id,
                service,
                row.try_get_unchecked(8)?,
                row.try_get_unchecked(9).unwrap_or_default(),
            ),
            None => contents.units.remove(key),
        }
        contents.set_preferences(key, row, 12);
        Ok(())
    },
    remove: |contents, key| {
        contents.directory.remove(key);
        contents.population.remove(key);
        contents.units.remove(key);
        contents.restricted.forget(key);
    },
};

const POSITIONS: Table = Table {
    name: "positions",
    select: "SELECT key, lat, lon, at, accuracy_m FROM positions",
    set: |contents, key, row| {
        let accuracy = row.try_get_unchecked::<Option<f32>, _>(4)?.filter(|metres| *metres >= 0.0);
        let accuracy = accuracy.map(|metres| Distance::from_metres(metres.into()));
        let at = row.try_get_unchecked(3)?;
        // Plain SQL may have written what a device sends when it has no fix.
        let point = point(row, 1)?.filter(|point| (point.lat(), point.lon()) != (0.0, 0.0));
        contents.set_fix(key, point.map(|point| Fix::new(point, at, accuracy)));
        Ok(())
    },
    remove: |contents, key| contents.set_fix(key, None),
};

const POSITION_CONSUMERS: Table = Table {
    name: "position_subscriptions",
    select: "SELECT key FROM position_subscriptions",
    set: |contents, key, _| {
        contents.position_consumers.insert(key.0);
        Ok(())
    },
    remove: |contents, key| _ = contents.position_consumers.remove(key.0),
};

impl Contents {
    pub(super) fn set_fix(&mut self, key: Key, fix: Option<Fix>) {
        // The position of a subscriber who is too new to be known here is read again with them.
        if let Some(mut known) = self.population.get(key) {
            known.fix = self.restricted.report(key, fix);
            self.population.set(key, known);
            self.units.touch(key);
        }
    }
}

/// The latitude in `column`, and the longitude after it.
pub(crate) fn point(row: &PgRow, column: usize) -> sqlx::Result<Option<Point>> {
    let degrees = |column: usize| row.try_get_unchecked::<Option<f64>, _>(column);
    Ok(degrees(column)?.zip(degrees(column + 1)?).and_then(|(lat, lon)| Point::new(lat, lon).ok()))
}
