//! The fleet and the traffic in memory, so that a choice reads almost nothing from Postgres.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use hailer_core::Key;
use hailer_core::fitness::{Fleet, Record, Traffic, Unit, Zone};
use sqlx::PgConnection;
use sqlx::types::Json;
use tokio::sync::{Mutex, MutexGuard};

use super::{Incidents, traffic};
use crate::delivery::Outlets;
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::registry::Mirror;

/// The lock on the cache. This dispatcher's requests wait here, and hold no connection while they
/// do.
#[derive(Default)]
pub(super) struct FleetLock(Mutex<FleetCache>);

#[derive(Default)]
pub(super) struct FleetCache {
    pub fleet: Fleet,
    pub traffic: Traffic,
    /// The brokers by which units were found to be reachable.
    outlets: Weak<Outlets>,
    /// By revision.
    zones: BTreeMap<i64, Zone>,
    /// This includes units that are not in the mirror, or not yet.
    unit_states: HashMap<Key, UnitState>,
    /// The newest revision of `unit_records` that has been read.
    last_revision: i64,
    /// Changed here in a transaction that may not have committed.
    uncommitted: BTreeSet<Key>,
}

/// A row of `unit_records`.
#[derive(Clone, Default)]
pub(super) struct UnitState {
    pub busy: bool,
    pub record: Record,
}

impl UnitState {
    fn apply_to(&self, unit: &mut Unit) {
        (unit.busy, unit.record) = (self.busy, self.record.clone());
    }
}

impl Incidents {
    /// Locks the cache, and updates it with everything that was committed before the call.
    pub(super) async fn fleet(&self) -> Result<MutexGuard<'_, FleetCache>> {
        self.mirror.catch_up().await?;
        let mut cache = self.fleet.0.lock().await;
        cache.sync_units(&self.mirror, &self.lanes.outlets);
        db::with_timeout(async {
            let mut connection = self.db.acquire().await?;
            cache.sync_traffic(&mut connection).await?;
            cache.sync_records(&mut connection).await
        })
        .await?;
        Ok(cache)
    }

    /// Indexes the units that have moved, so that the next incident does not have to.
    pub(super) fn refresh_fleet_if_free(&self) {
        if let Ok(mut cache) = self.fleet.0.try_lock() {
            cache.sync_units(&self.mirror, &self.lanes.outlets);
        }
    }
}

impl FleetCache {
    fn sync_units(&mut self, mirror: &Mirror, outlets: &Arc<Outlets>) {
        let registry = mirror.read();
        let mut changed = registry.units.take_changed().unwrap_or_else(|| {
            // The database may have been restored, and its revisions with it.
            *self = Self::default();
            registry.units.keys().collect()
        });
        if !std::mem::replace(&mut self.outlets, Arc::downgrade(outlets)).ptr_eq(&self.outlets) {
            changed.extend(registry.units.keys());
        }
        let located = |key: Key| {
            let (mut unit, known) =
                (registry.units.get(key)?.clone(), registry.population.get(key)?);
            (unit.home, unit.fix) = (known.home, registry.fix_for_dispatch(key));
            let own = registry.directory.own_broker(key).flatten();
            unit.reachable =
                outlets.iter().any(|it| it.reaches(&registry.directory, Some(key), own));
            Some(unit)
        };
        let changed: Vec<(Key, Option<Unit>)> =
            changed.into_iter().map(|key| (key, located(key))).collect();
        drop(registry);

        for (key, unit) in changed {
            let Some(mut unit) = unit else {
                self.fleet.remove(key);
                continue;
            };
            if let Some(unit_state) = self.unit_states.get(&key) {
                unit_state.apply_to(&mut unit);
            }
            self.fleet.set(key, unit);
        }
    }

    async fn sync_traffic(&mut self, db: &mut PgConnection) -> Result<()> {
        let known: Vec<i64> = self.zones.keys().copied().collect();
        let live = traffic::live_zones(db, &known).await?;
        if live.len() != known.len() || live.iter().any(|(_, new)| new.is_some()) {
            let mut old = std::mem::take(&mut self.zones);
            self.zones = (live.into_iter())
                .filter_map(|(revision, new)| Some((revision, new.or(old.remove(&revision))?)))
                .collect();
            self.traffic = self.zones.values().cloned().collect();
        }
        Ok(())
    }

    /// Records are written only under the incidents lock, so their revisions commit in order.
    pub async fn sync_records(&mut self, db: &mut PgConnection) -> Result<()> {
        let uncommitted: Vec<i32> =
            self.uncommitted.iter().map(|key| key.0.cast_signed()).collect();
        let rows: Vec<(i32, i64, bool, Json<Record>)> = sqlx::query_as(
            "SELECT key, revision, busy, record FROM unit_records
             WHERE revision > $1 OR key = ANY($2)",
        )
        .bind(self.last_revision)
        .bind(uncommitted)
        .fetch_all(db)
        .await?;
        let mut unwritten = std::mem::take(&mut self.uncommitted);
        for (key, revision, busy, Json(record)) in rows {
            let key = Key(key.cast_unsigned());
            self.last_revision = self.last_revision.max(revision);
            unwritten.remove(&key);
            self.put(key, UnitState { busy, record });
        }
        unwritten.into_iter().for_each(|key| self.put(key, UnitState::default()));
        Ok(())
    }

    fn put(&mut self, key: Key, unit_state: UnitState) {
        self.fleet.change(key, |unit| unit_state.apply_to(unit));
        self.unit_states.insert(key, unit_state);
    }

    /// Changes a unit's state in the cache, so that the rest of this transaction sees it.
    pub fn update_unit(&mut self, key: Key, change: impl FnOnce(&mut UnitState)) {
        let mut unit_state = self.unit_states.remove(&key).unwrap_or_default();
        change(&mut unit_state);
        self.uncommitted.insert(key);
        self.put(key, unit_state);
    }

    /// Writes the units that this transaction has changed.
    pub async fn save(&self, db: &mut PgConnection) -> Result<()> {
        if self.uncommitted.is_empty() {
            return Ok(());
        }
        let changed =
            self.uncommitted.iter().filter_map(|key| Some((key, self.unit_states.get(key)?)));
        let (keys, busy, records): (Vec<i32>, Vec<bool>, Vec<Json<&Record>>) =
            changed.map(|(key, s)| (key.0.cast_signed(), s.busy, Json(&s.record))).collect();
        sqlx::query(
            "INSERT INTO unit_records (key, busy, record)
             SELECT * FROM unnest($1::integer[], $2::boolean[], $3::jsonb[])
             ON CONFLICT (key) DO UPDATE
             SET revision = excluded.revision, busy = excluded.busy, record = excluded.record",
        )
        .bind(keys)
        .bind(busy)
        .bind(records)
        .execute(db)
        .await?;
        Ok(())
    }

    /// The built-in and configured services, and any other that a unit offers.
    pub fn services<'a>(&'a self, incidents: &'a Incidents) -> BTreeSet<&'a str> {
        incidents.services.names().chain(self.fleet.services()).collect()
    }

    /// Refuses the first of the `needed` services that is not known.
    pub fn check_services<'a>(
        &self,
        incidents: &Incidents,
        mut needed: impl Iterator<Item = &'a String>,
    ) -> Result<()> {
        let known = self.services(incidents);
        let Some(unknown) = needed.find(|name| !known.contains(name.as_str())) else {
            return Ok(());
        };
        let known = Vec::from_iter(known).join(", ");
        let cause = format!("`{unknown}` is not a known service; those known are {known}");
        Err(Problem::invalid(format!("needs.{unknown}"), cause))
    }
}
