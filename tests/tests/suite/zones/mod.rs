//! Alerts with zones that change: what each person last hears, and what their inbox holds.

mod changes;
mod held;
mod histories;
mod languages;
mod long;
mod model;
mod order;
mod others;
mod previews;

use hailer_tests::*;
use serde_json::{Value, json};

const ORDER: &str = "EVACUATION ORDER: leave now";
const WARNING: &str = "Evacuation warning: no need to leave yet";
const NO_LONGER: &str = "An earlier alert no longer applies to your location.";

/// The middle of a zone. The zones are squares in a row, with gaps between them.
fn middle(zone: usize) -> (f64, f64) {
    (33.6, -117.8 + 0.05 * zone as f64)
}

fn area(zones: &[usize]) -> Value {
    let square = |zone: &usize| {
        let (lat, lon) = middle(*zone);
        let corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)];
        let ring = corners.map(|(x, y)| [lon + 0.01 * f64::from(x), lat + 0.01 * f64::from(y)]);
        json!({"type": "Polygon", "coordinates": [ring]})
    };
    json!({"type": "GeometryCollection", "geometries": zones.iter().map(square).collect::<Vec<_>>()})
}

fn order(zones: &[usize]) -> Value {
    json!({"name": "order", "severity": "extreme", "headline": ORDER, "instruction": "Go east.", "area": area(zones)})
}

fn warning(zones: &[usize]) -> Value {
    json!({"name": "warning", "severity": "moderate", "headline": WARNING, "area": area(zones)})
}

/// A fire alert with these blocks, which follows nobody.
fn fire(id: &str, blocks: &[Value]) -> Value {
    let mut alert = blocks[0].clone();
    for (name, value) in [
        ("id", json!(id)),
        ("hazard", json!("fire")),
        ("follow", json!(false)),
        ("blocks", json!(blocks[1..])),
    ] {
        alert[name] = value;
    }
    alert
}

/// Waits until nothing is left to send, and all that was confirmed has arrived.
pub async fn settle(site: &Site, consumer: &Consumer) -> Vec<Heard> {
    let mut db = site.database.connect().await;
    let confirmed: i64 = eventually("every run to finish", async || {
        let query =
            "SELECT count(*) FILTER (WHERE open), coalesce(sum(confirmed), 0)::bigint FROM runs
                     WHERE version IN (SELECT key FROM versions WHERE started_at IS NOT NULL)";
        let (open, confirmed): (i64, i64) = sqlx::query_as(query).fetch_one(&mut db).await.unwrap();
        if open == 0 { Ok(confirmed) } else { Err(format!("{open} are open")) }
    })
    .await;
    consumer.messages(confirmed as usize).await
}

/// The headlines in someone's inbox, in order.
pub async fn inbox(api: &Api, person: &str) -> Vec<String> {
    let inbox = api.get(&format!("/v1/subscribers/{person}/inbox")).await.ok();
    let events = inbox["notifications"].as_array().unwrap().iter();
    events.map(|event| event["data"]["headline"].as_str().unwrap().into()).collect()
}

/// Their headlines, with those that follow one another once.
fn headlines(heard: &[Heard]) -> Vec<&str> {
    let mut headlines: Vec<_> =
        heard.iter().filter_map(|one| one.event["data"]["headline"].as_str()).collect();
    headlines.dedup();
    headlines
}

/// A dispatcher on NATS, and a consumer.
struct County {
    consumer: Consumer,
    site: Site,
}

impl County {
    /// With one resident in each of the zones 1 to 5, called `z1` to `z5`.
    async fn start(config: &str) -> Self {
        let county = Self::empty(config).await;
        county
            .site
            .database
            .add_homes((1..=5).map(|zone| (format!("z{zone}"), middle(zone))))
            .await;
        county
    }

    async fn empty(config: &str) -> Self {
        let site = Site::with(Channel::new(Kind::Nats), config).await;
        Self { consumer: site.channel.consume().await, site }
    }

    /// The API as another operator.
    async fn operator(&self, name: &str) -> Api {
        let made = self.post("/v1/tokens", &json!({"name": name, "role": "sender"})).await.ok();
        self.with_token(made["token"].as_str().unwrap())
    }

    async fn move_to(&self, person: &str, zone: usize) {
        let (lat, lon) = middle(zone);
        self.put(&format!("/v1/subscribers/{person}"), &json!({"home": {"lat": lat, "lon": lon}}))
            .await
            .ok();
    }

    async fn settle(&self) -> Vec<Heard> {
        settle(&self.site, &self.consumer).await
    }

    /// Sends an update, waits for it to arrive, and returns its progress.
    async fn update(&self, query: &str, alert: &Value) -> Value {
        let path = format!("/v1/alerts/{}{query}", alert["id"].as_str().unwrap());
        let progress = self.put(&path, alert).await.expect(202);
        self.settle().await;
        progress
    }

    async fn cancel(&self, id: &str, cancellation: Value) -> Value {
        let progress =
            self.post(&format!("/v1/alerts/{id}/cancel"), &cancellation).await.expect(202);
        self.settle().await;
        progress
    }

    async fn send(&self, alert: &Value) -> Value {
        let progress = self.raise(alert).await;
        self.settle().await;
        progress
    }

    /// The events that have reached someone, in order.
    fn heard_by(&self, person: &str) -> Vec<Value> {
        let theirs =
            self.consumer.heard().into_iter().filter(|one| one.recipients().any(|id| id == person));
        theirs.map(|one| (*one.event).clone()).collect()
    }

    fn last(&self, person: &str) -> Value {
        self.heard_by(person).pop().unwrap_or_else(|| panic!("{person} has heard nothing"))
    }

    fn last_headline(&self, person: &str) -> String {
        self.last(person)["data"]["headline"].as_str().unwrap().into()
    }

    async fn inbox(&self, person: &str) -> Vec<String> {
        inbox(self, person).await
    }
}

impl std::ops::Deref for County {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.site.hailer
    }
}
