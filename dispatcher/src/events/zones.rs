//! Noticing who enters and leaves the named zones.

use std::collections::{BTreeSet, HashMap};

use chrono::Utc;
use hailer_core::rules::Event;
use hailer_core::safe_region::is_in_zone;
use hailer_core::{Attributes, Fix, Purpose};
use roaring::RoaringBitmap;
use sqlx::PgConnection;

use super::config::Zone;
use super::log::Rows;
use super::{Events, own};
use crate::platform::problem::Result;
use crate::platform::{db, outbox};
use crate::registry::changes::{self, Cursor};
use crate::registry::locations;

/// How many subscribers are checked at a time.
const BATCH_SIZE: usize = 10_000;

/// Who is inside which zones, and whose position has changed since that was worked out.
#[derive(Default)]
pub(super) struct ZoneTracker {
    inside: HashMap<i32, BTreeSet<String>>,
    cursor: Option<Cursor>,
    moved: RoaringBitmap,
}

/// Subscribers and the zones that they have come into, or are no longer known to be in.
#[derive(Default)]
pub(super) struct Crossings {
    entered: (Vec<i32>, Vec<String>),
    left: (Vec<i32>, Vec<String>),
}

impl ZoneTracker {
    pub async fn load(events: &Events) -> Result<Self> {
        let members = sqlx::query_as("SELECT subscriber, zone FROM zone_members");
        let mut tracker = Self::default();
        for (key, zone) in db::with_timeout(members.fetch_all(&events.db)).await? {
            tracker.inside.entry(key).or_default().insert(zone);
        }
        Ok(tracker)
    }

    pub fn is_behind(&self) -> bool {
        !self.moved.is_empty()
    }

    /// Adds an event to `rows` for each crossing. If the crossings are then not saved, reload the
    /// tracker.
    pub async fn check_positions(&mut self, events: &Events, rows: &mut Rows) -> Result<Crossings> {
        let mut crossings = Crossings::default();
        if events.setup.zones.is_empty() && self.inside.is_empty() {
            return Ok(crossings);
        }
        if !self.is_behind() {
            db::with_timeout(self.read_changes(events)).await?;
        }
        let keys: Vec<i32> = self.moved.iter().take(BATCH_SIZE).map(u32::cast_signed).collect();
        if keys.is_empty() {
            return Ok(crossings);
        }
        self.moved.remove_smallest(keys.len() as u64);
        let seen = db::with_timeout(locations::of_keys(&events.db, &keys)).await?;
        let mut before: HashMap<_, _> =
            keys.iter().filter_map(|key| self.inside.remove_entry(key)).collect();
        // Someone last seen long ago is not taken to have just come in.
        let fresh_from = Utc::now() - events.setup.settings.lifetime.delta();
        for one in seen {
            let mut was_in = before.remove(&one.key).unwrap_or_default();
            let (fix, mut changes) = (one.fix(Purpose::Dispatch), Vec::new());
            for (name, zone) in &events.setup.zones {
                let was = was_in.remove(name);
                let is = fix.is_some_and(|fix| {
                    is_in_zone(&zone.area, zone.margin, fix, was) && (was || fix.at >= fresh_from)
                });
                if is {
                    self.inside.entry(one.key).or_default().insert(name.clone());
                }
                changes.extend((is != was).then_some((is, name, zone)));
            }
            // Leaving one zone comes before entering the next.
            changes.sort_by_key(|(entered, ..)| *entered);
            for (entered, name, zone) in changes {
                crossings.add(entered, one.key, name.clone());
                let topic = if entered { own::ENTERED } else { own::LEFT };
                rows.push(crossing(&one.id, topic, fix, name, zone)?, true, Some(one.key))?;
            }
            was_in.into_iter().for_each(|removed_zone| crossings.add(false, one.key, removed_zone));
            tokio::task::coop::consume_budget().await;
        }
        // These are no longer subscribers, so no event may name them.
        for (key, zones) in before {
            zones.into_iter().for_each(|zone| crossings.add(false, key, zone));
        }
        Ok(crossings)
    }

    async fn read_changes(&mut self, events: &Events) -> Result<()> {
        let mut db = events.db.acquire().await?;
        let (changes, cursor) = changes::since(&mut db, self.cursor.as_ref()).await?;
        let keys = match changes.keys("positions") {
            Some(keys) => keys,
            None => {
                let all = locations::all_keys(&mut *db).await?;
                all.into_iter().chain(self.inside.keys().copied()).collect()
            }
        };
        self.moved.extend(keys.into_iter().map(i32::cast_unsigned));
        // Those inside may have withdrawn their position.
        let changed = changes.keys("subscribers").into_iter().flatten();
        let changed = changed.filter(|key| self.inside.contains_key(key));
        self.moved.extend(changed.map(i32::cast_unsigned));
        self.cursor = Some(cursor);
        Ok(())
    }
}

/// The event's place is the zone's, never the subscriber's own.
fn crossing(id: &str, topic: &str, fix: Option<Fix>, name: &str, zone: &Zone) -> Result<Event> {
    let attributes = Attributes::from([
        ("zone".into(), name.into()),
        ("subscriber".into(), id.into()),
        ("seen".into(), fix.is_some().into()),
    ]);
    let now = Utc::now();
    let time = fix.map_or(now, |fix| fix.at.min(now));
    outbox::event(topic, time, attributes, Some(zone.area.centre()))
}

impl Crossings {
    fn add(&mut self, entered: bool, key: i32, zone: String) {
        let (keys, zones) = if entered { &mut self.entered } else { &mut self.left };
        keys.push(key);
        zones.push(zone);
    }

    pub fn is_empty(&self) -> bool {
        self.entered.0.is_empty() && self.left.0.is_empty()
    }

    pub async fn save(&self, db: &mut PgConnection) -> Result<()> {
        sqlx::query(
            "WITH gone AS (
                 DELETE FROM zone_members
                 WHERE (subscriber, zone) IN (SELECT * FROM unnest($3::integer[], $4::text[])))
             INSERT INTO zone_members SELECT * FROM unnest($1::integer[], $2::text[])",
        )
        .bind(&self.entered.0)
        .bind(&self.entered.1)
        .bind(&self.left.0)
        .bind(&self.left.1)
        .execute(db)
        .await?;
        Ok(())
    }
}
