//! The part of the report that names people, for a caller who may see the unreached.

use std::collections::HashMap;

use hailer_core::{Key, Tier};
use roaring::RoaringBitmap;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::warned::Warned;
use crate::alerts::Alerts;
use crate::alerts::reach::read::Reach;
use crate::platform::access::{Caller, audit};
use crate::platform::problem::Result;
use crate::registry::{lookup, scopes};

/// The most rows of each list.
const MAX_ROWS: usize = 1000;

#[derive(Serialize)]
pub(super) struct Named {
    never: List,
    help: List,
    max_rows: usize,
    /// All of the never reached whom the caller may see.
    #[serde(skip)]
    pub dotted: RoaringBitmap,
}

#[derive(Serialize)]
struct List {
    rows: Vec<Row>,
    /// How many are within the caller's scopes, and how many are not.
    visible: u64,
    hidden: u64,
}

#[derive(Serialize)]
struct Row {
    #[serde(skip)]
    key: u32,
    id: String,
    name: String,
    address: String,
    needs: String,
    tier: Option<Tier>,
    zone: Option<String>,
    why: String,
}

impl Named {
    /// Audits the look. It is `None` if the caller may not have it.
    pub async fn read(
        alerts: &Alerts,
        caller: &Caller,
        (id, is_drill): (&str, bool),
        warned: &Warned,
        never: &RoaringBitmap,
        help: &RoaringBitmap,
    ) -> Result<Option<Self>> {
        if caller.needs_to_see_unreached().and(caller.needs_to_send(is_drill)).is_err() {
            return Ok(None);
        }
        let mut visible = [never.clone(), help.clone()];
        if !caller.scopes.is_empty() {
            let territory = scopes::territory(&alerts.registry, caller)?;
            let population = alerts.registry.mirror.read().population.clone();
            let limiting = move || {
                let admits = |key: &u32| territory.admits(population.scopes(Key(*key)));
                visible.map(|keys| keys.iter().filter(admits).collect())
            };
            visible = tokio::task::spawn_blocking(limiting).await?;
        }
        let [dotted, asking] = visible;
        let detail = json!({"format": "html", "people": dotted.len(), "help": asking.len()});
        audit::record(&alerts.db, caller, "alert.unreached", id, detail).await?;

        let mut never = List::read(alerts, warned, never, &dotted).await?;
        explain(alerts, id, warned, &mut never.rows).await?;
        let help = List::read(alerts, warned, help, &asking).await?;
        Ok(Some(Self { never, help, max_rows: MAX_ROWS, dotted }))
    }
}

impl List {
    /// The first of the `visible`, the nearest tier first.
    async fn read(
        alerts: &Alerts,
        warned: &Warned,
        all: &RoaringBitmap,
        visible: &RoaringBitmap,
    ) -> Result<Self> {
        let tiers = Tier::ALL.map(|tier| (Some(tier), visible & &warned.by_tier[tier.index()]));
        let groups = tiers.into_iter().chain([(None, visible - &warned.everyone)]);
        let listed = groups.flat_map(|(tier, keys)| keys.into_iter().map(move |key| (tier, key)));
        let listed = Vec::from_iter(listed.take(MAX_ROWS));
        let keys = Vec::from_iter(listed.iter().map(|(_, key)| key.cast_signed()));
        let mut known: HashMap<_, _> = lookup::particulars(&alerts.db, &keys).await?;
        let rows = listed.into_iter().filter_map(|(tier, key)| {
            let one = known.remove(&key.cast_signed())?;
            let zone = warned.by_zone.iter().find(|(_, keys)| keys.contains(key));
            // Someone has to find them, so any place will do for want of an address.
            let address = detail(&one.details, "address")
                .or(one.home.map(|home| format!("{:.5}, {:.5}", home.lat(), home.lon())))
                .or(one.postal_code);
            Some(Row {
                key,
                id: one.id,
                name: detail(&one.details, "name").unwrap_or_default(),
                address: address.unwrap_or_default(),
                needs: detail(&one.details, "needs").unwrap_or_default(),
                tier,
                zone: zone.map(|(name, _)| name.clone()),
                why: String::new(),
            })
        });
        Ok(Self { rows: rows.collect(), visible: visible.len(), hidden: all.len() - visible.len() })
    }
}

fn detail(details: &Map<String, Value>, name: &str) -> Option<String> {
    let value = details.get(name).filter(|value| !value.is_null())?;
    Some(value.as_str().map_or_else(|| value.to_string(), String::from))
}

/// Says what became of the last warning that was meant for each.
async fn explain(alerts: &Alerts, id: &str, warned: &Warned, rows: &mut [Row]) -> Result<()> {
    for (number, keys) in &warned.by_version {
        if !rows.iter().any(|row| keys.contains(row.key)) {
            continue;
        }
        let Some(reach) = Reach::read(alerts, id, *number).await? else { continue };
        let directory = &alerts.registry.mirror.read().directory;
        for row in rows.iter_mut().filter(|row| keys.contains(row.key)) {
            (_, row.why) = reach.why_unreached(alerts, directory, Key(row.key));
        }
    }
    Ok(())
}
