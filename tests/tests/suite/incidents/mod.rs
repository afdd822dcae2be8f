//! Sending units to incidents.

mod choosing;
mod diversion;
mod doors;
mod facilities;
mod faults;
mod life;
mod positions;
mod queue;
mod roads;
mod times;
mod undelivered;

use hailer_tests::{Api, Channel, Kind, Reply, Site, north_of_centre};
use serde_json::{Value, json};

fn north(miles: f64) -> Value {
    let (lat, lon) = north_of_centre(miles);
    json!({"lat": lat, "lon": lon})
}

async fn add_unit(api: &Api, id: &str, miles: f64, unit: Value) {
    api.put(&format!("/v1/subscribers/{id}"), &json!({"home": north(miles), "unit": unit}))
        .await
        .ok();
}

/// A site with ambulances `m1`, `m2` and so on, each so many miles north of the centre. They have
/// an hour to answer, unless `ambulance` (the lines of their settings) says otherwise, and an offer
/// stands although no consumer takes it.
async fn site_on(kind: Kind, miles: &[f64], ambulance: &str) -> Site {
    let patient = if ambulance.contains("timeout") { "" } else { "timeout = \"1 h\"" };
    let config =
        format!("[services.ambulance]\nwait_if_undelivered = true\n{patient}\n{ambulance}\n");
    let site = Site::with(Channel::new(kind), &config).await;
    for (number, &miles) in (1..).zip(miles) {
        add_unit(&site.hailer, &format!("m{number}"), miles, json!({"service": "ambulance"})).await;
    }
    site
}

async fn site(miles: &[f64]) -> Site {
    site_on(Kind::Mqtt, miles, "").await
}

fn incident(id: &str, ambulances: u32) -> Value {
    json!({"id": id, "at": north(0.0), "needs": {"ambulance": ambulances}})
}

fn with(mut value: Value, more: Value) -> Value {
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}

async fn open(api: &Api, incident: Value) -> Value {
    api.post("/v1/incidents", &incident).await.expect(201)
}

async fn act(api: &Api, incident: &str, unit: &str, action: &str) -> Reply {
    api.post(&format!("/v1/incidents/{incident}/units/{unit}/{action}"), &json!({})).await
}

async fn answer(api: &Api, incident: &str, unit: &str, action: &str, body: Value) -> Reply {
    api.post(&format!("/v1/incidents/{incident}/units/{unit}/{action}"), &body).await
}

/// A call of this priority for one ambulance, so many miles north of the centre.
fn call(id: &str, priority: u8, miles: f64) -> Value {
    with(incident(id, 1), json!({"priority": priority, "at": north(miles)}))
}

/// `field` of each item of a list, as text.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// Such as `m1 declined, m2 offered`.
fn states(incident: &Value) -> String {
    let [units, states] = ["unit", "state"].map(|field| each(&incident["assignments"], field));
    let pairs = units.iter().zip(states).map(|(unit, state)| format!("{unit} {state}"));
    pairs.collect::<Vec<_>>().join(", ")
}

async fn shown(api: &Api, id: &str) -> Value {
    api.get(&format!("/v1/incidents/{id}")).await.ok()
}

async fn until_states(api: &Api, id: &str, wanted: &str) -> Value {
    api.get_until(&format!("/v1/incidents/{id}"), |incident| states(incident) == wanted).await
}

async fn token(api: &Api, token: Value) -> Api {
    api.with_token(api.post("/v1/tokens", &token).await.ok()["token"].as_str().unwrap())
}

#[track_caller]
fn refused(reply: Reply, status: u16, cause: &str) {
    let problem = reply.expect(status);
    assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
}
