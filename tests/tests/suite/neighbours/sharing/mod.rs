//! The alerts and events that cross between agencies.

mod alerts;
mod behind;
mod corrections;
mod events;
mod operators;

use hailer_tests::*;
use serde_json::{Value, json};

use super::until_peer as peer;

const OURS: &str = "/v1/alerts/canyon";
const THEIRS: &str = "/v1/alerts/irvine:canyon";
const ID: &str = "irvine:canyon";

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

async fn is_held(agency: &Agency, route: &str) {
    agency.hailer.get_until(route, |progress| progress["state"] == "held").await;
}

async fn approve(agency: &Agency, route: &str) {
    is_held(agency, route).await;
    agency.hailer.post(&format!("{route}/approve"), &json!({})).await.ok();
}

async fn cancel(agency: &Agency, route: &str, body: Value) {
    agency.hailer.post(&format!("{route}/cancel"), &body).await.ok();
}

/// Waits until the agency has acted on this version of the alert `canyon`.
async fn has_taken(agency: &Agency, number: i32) {
    let has_come =
        format!("EXISTS (SELECT FROM taken_alerts WHERE alert = 'canyon' AND number = {number})");
    until("the offer", async || agency.database.holds(&has_come).await).await;
    settled(agency).await;
}

/// Squares that share their edges, each around the point so many miles north of the centre.
fn squares(miles: &[f64]) -> Value {
    let square = |miles: &f64| {
        let ((south, lon), (north, _)) =
            (north_of_centre(miles - 1.0), north_of_centre(miles + 1.0));
        let (west, east) =
            ((lon * 100.0).round() / 100.0 - 0.02, (lon * 100.0).round() / 100.0 + 0.02);
        [[[west, south], [east, south], [east, north], [west, north], [west, south]]]
    };
    json!({"type": "MultiPolygon", "coordinates": Vec::from_iter(miles.iter().map(square))})
}

/// An order and a warning, each on [`squares`]. `near` is in the one at 1 mile, and `far` at 3.
fn evacuation(order: &[f64], warning: &[f64]) -> Value {
    let mut alert = fire("canyon", squares(order));
    (alert["name"], alert["severity"], alert["reach"]) =
        (json!("order"), json!("extreme"), json!("0 m"));
    alert["blocks"] = json!([{"name": "warning", "severity": "moderate", "headline": "Get ready",
                              "area": squares(warning)}]);
    alert
}

/// Whether any alert has been cancelled there, whole or in part.
async fn has_a_cancel(agency: &Agency) -> bool {
    agency.database.holds("EXISTS (SELECT FROM versions WHERE plan->>'cancel' IS NOT NULL)").await
}

async fn has_trouble(agency: &Agency, other: &str, words: &str) {
    peer(agency, other, |it| it["trouble"].to_string().contains(words)).await;
}
