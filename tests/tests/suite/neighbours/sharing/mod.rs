//! The alerts and events that cross between agencies.

mod alerts;
mod corrections;
mod events;

use hailer_tests::*;
use serde_json::{Value, json};

use super::until_peer as peer;

/// Enough that the outline has a cell of its own for them.
const VILLAGE: usize = 20;

/// A circle of half a mile, so many miles north of the centre.
fn circle(miles: f64) -> Value {
    let (lat, lon) = north_of_centre(miles);
    json!({"lat": lat, "lon": lon, "radius": "0.5 mi"})
}

fn fire(id: &str, area: Value) -> Value {
    json!({"id": id, "hazard": "fire", "headline": "Leave now", "area": area})
}

/// Gives the agency the residents `near`, 1 mile north of the centre, and `far`, 3 miles north.
async fn settle(agency: &Agency) {
    let village = (0..VILLAGE).map(|number| (resident(number), north_of_centre(6.0)));
    let two = [("near", 1.0), ("far", 3.0)].map(|(id, miles)| (id.into(), north_of_centre(miles)));
    agency.database.add_homes(Vec::from_iter(village.chain(two))).await;
}

/// Irvine, and Tustin, which has people and takes Irvine's alerts in this `mode`.
async fn pair(kind: Kind, mode: &str, config: &str) -> Region {
    let takes = format!("alerts = {mode:?}");
    let mut region = Region::prepare(kind, &[("irvine", "", ""), ("tustin", &takes, config)]).await;
    region.agencies[1].hailer.up().await;
    settle(&region.agencies[1]).await;
    // A reload makes the outline again, which is quicker than waiting for the next advert.
    region.agencies[1].hailer.hang_up();
    region.agencies[0].hailer.up().await;
    region.until_in_touch().await;
    region
}

/// Waits until the last that `id` has heard of an alert is of this type and says `words`.
async fn hears(phones: &Consumer, id: &str, (kind, subject): (&str, &str), words: &str) -> Value {
    let last = |heard: &[Heard]| {
        let theirs = |one: &&Heard| one.subject() == subject && one.recipients().any(|it| it == id);
        let newest =
            heard.iter().filter(theirs).max_by_key(|it| it.event["data"]["version"].as_i64());
        let says = |one: &&Heard| one.event["data"]["headline"].as_str().unwrap().contains(words);
        newest.filter(|one| one.kind() == format!("hailer.{kind}")).filter(says).cloned()
    };
    let what = format!("{id} to hear the {kind} of {subject}: {words}");
    let heard = phones.until(&what, |heard| last(heard).is_some()).await;
    last(&heard).unwrap().event["data"].clone()
}

async fn alert_ids(agency: &Agency) -> Vec<String> {
    let all = agency.hailer.get("/v1/alerts").await.ok()["alerts"].take();
    let mut ids =
        Vec::from_iter(all.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()));
    ids.sort();
    ids
}

/// Has `from` sign and send a message that its own code would not, and waits until it is acknowledged.
async fn send_raw(from: &Agency, to: &str, message: Value) {
    let key = unique();
    sqlx::query(
        "INSERT INTO peer_outbox (peer, key, version, rank, message, expires_at)
         VALUES ($1, $2, 1, 1, $3, now() + interval '1 hour')",
    )
    .bind(to)
    .bind(&key)
    .bind(message.to_string())
    .execute(&mut from.database.connect().await)
    .await
    .unwrap();
    let is_gone = format!("NOT EXISTS (SELECT FROM peer_outbox WHERE key = '{key}')");
    until("an acknowledgement", async || from.database.holds(&is_gone).await).await;
}

/// Waits until the agency has acted on every offer that it has.
async fn settled(agency: &Agency) {
    let is_idle = "NOT EXISTS (SELECT FROM taken_alerts WHERE due_at <= now())";
    until("the offers to be taken", async || agency.database.holds(is_idle).await).await;
}
