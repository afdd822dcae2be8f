//! The units among the subscribers: in the mirror, and in the database.

use std::collections::{HashMap, HashSet};

use hailer_core::fitness::{Unit, fold_name};
use hailer_core::{Key, SubscriberId};
use parking_lot::Mutex;
use sqlx::{PgConnection, PgPool};

use crate::platform::problem::{Problem, Result};

/// Every unit without its place or record, and which of them have changed.
#[derive(Default)]
pub(crate) struct UnitIndex {
    units: HashMap<Key, Unit>,
    /// `None` until the first `take_changed`, which is how its caller learns that the mirror was
    /// reloaded.
    changed: Mutex<Option<HashSet<Key>>>,
}

impl UnitIndex {
    /// Stores a unit from its row. The table's constraint already rejects an id that does not
    /// parse.
    pub fn set(
        &mut self,
        key: Key,
        id: &str,
        service: &str,
        on_duty: Option<bool>,
        capabilities: Vec<Option<String>>,
    ) {
        let Ok(id) = id.parse() else { return };
        let mut unit = Unit::new(id, service);
        unit.on_duty = on_duty.unwrap_or(true);
        unit.capabilities = capabilities.iter().flatten().map(|name| fold_name(name)).collect();
        self.units.insert(key, unit);
        self.touch(key);
    }

    /// The subscriber is gone, or is no unit.
    pub fn remove(&mut self, key: Key) {
        self.touch(key);
        self.units.remove(&key);
    }

    /// Something about the subscriber has changed, such as their position.
    pub fn touch(&mut self, key: Key) {
        if let Some(changed) = self.changed.get_mut()
            && self.units.contains_key(&key)
        {
            changed.insert(key);
        }
    }

    pub fn get(&self, key: Key) -> Option<&Unit> {
        self.units.get(&key)
    }

    pub fn offers(&self, service: &str) -> bool {
        self.units.values().any(|unit| unit.service == service)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.units.keys().copied()
    }

    /// The units that have changed since the last call; `None` if any may have.
    pub fn take_changed(&self) -> Option<HashSet<Key>> {
        self.changed.lock().replace(HashSet::new())
    }
}

/// The key of each of these units, once each. It fails with a 404 if one is not a unit.
pub(crate) async fn keys(db: &PgPool, ids: &[SubscriberId]) -> Result<Vec<(Key, SubscriberId)>> {
    let query = "SELECT id, key FROM subscribers WHERE id = ANY($1) AND service IS NOT NULL";
    let texts: Vec<&str> = ids.iter().map(SubscriberId::as_str).collect();
    let found: Vec<(String, i32)> = sqlx::query_as(query).bind(texts).fetch_all(db).await?;
    let found: HashMap<String, i32> = found.into_iter().collect();
    let keyed = ids.iter().map(|id| match found.get(id.as_str()) {
        Some(key) => Ok((Key(key.cast_unsigned()), id.clone())),
        None => Err(Problem::unknown("unit", id)),
    });
    let mut keyed: Vec<(Key, SubscriberId)> = keyed.collect::<Result<_>>()?;
    keyed.sort();
    keyed.dedup();
    Ok(keyed)
}

/// The keys and ids of up to `limit` units, of one `service` or of all, by id after `after`.
pub(crate) async fn page(
    db: &PgPool,
    service: Option<&str>,
    after: &str,
    limit: i64,
) -> Result<Vec<(i32, String)>> {
    let query = sqlx::query_as(
        "SELECT key, id FROM subscribers
         WHERE service IS NOT NULL AND id > $1 AND (lower(trim(service)) = $2) IS NOT FALSE
         ORDER BY id LIMIT $3",
    );
    Ok(query.bind(after).bind(service.map(fold_name)).bind(limit).fetch_all(db).await?)
}

/// With `others_off`, the other units of the services of those that go `on` go off. Returns the key,
/// id and duty of each that has changed. Announce [`CHANGED`](super::CHANGED) after the commit.
pub(crate) async fn set_duty(
    db: &mut PgConnection,
    on: &[SubscriberId],
    off: &[SubscriberId],
    others_off: bool,
) -> Result<Vec<(i32, String, bool)>> {
    // Two shifts at once must not leave both on duty, or neither.
    let lock =
        "SELECT pg_advisory_xact_lock(hashtext('duty'), hashtext(current_schema())) WHERE $1";
    sqlx::query(lock).bind(on.len() + off.len() > 1 || others_off).execute(&mut *db).await?;
    let update = sqlx::query_as(
        "UPDATE subscribers SET on_duty = id = ANY($1)
         WHERE service IS NOT NULL AND coalesce(on_duty, true) <> (id = ANY($1))
             AND id = ANY($1 || $2 || ARRAY(
                 SELECT id::text FROM subscribers WHERE $3 AND service IS NOT NULL AND lower(trim(service)) IN (
                     SELECT lower(trim(service)) FROM subscribers WHERE id = ANY($1))))
         RETURNING key, id, on_duty",
    );
    let [on, off] = [on, off].map(|ids| Vec::from_iter(ids.iter().map(SubscriberId::as_str)));
    Ok(update.bind(on).bind(off).bind(others_off).fetch_all(db).await?)
}

/// What `hailer check` needs to know of a unit.
#[derive(sqlx::FromRow)]
pub(crate) struct Stationed {
    pub id: String,
    pub service: String,
    pub broker: Option<String>,
    pub home_lat: Option<f64>,
    pub home_lon: Option<f64>,
}

/// Every unit, by id. There are none in a database that has no tables yet.
pub(crate) async fn stationed(db: &mut PgConnection) -> sqlx::Result<Vec<Stationed>> {
    if !sqlx::query_scalar::<_, bool>("SELECT to_regclass('subscribers') IS NOT NULL")
        .fetch_one(&mut *db)
        .await?
    {
        return Ok(Vec::new());
    }
    let query = "SELECT id, service, broker, home_lat, home_lon FROM subscribers WHERE service IS NOT NULL ORDER BY id";
    sqlx::query_as(query).fetch_all(db).await
}
