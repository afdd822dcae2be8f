//! Agencies that share a broker, and lend each other units.

mod exchange;
mod faults;
mod loans;
mod sharing;

use hailer_tests::{Agency, Api, Reply, north_of_centre};
use serde_json::{Value, json};

/// For each peer: ambulances are borrowed, and lent on any terms.
const BOTH_WAYS: &str = "borrow = ['ambulance']\nlend = { ambulance = {} }";
/// Crews have an hour to answer, whether or not a consumer takes the offer.
const PATIENT: &str = "[services.ambulance]\ntimeout = '1 h'\nwait_if_undelivered = true";

fn north(miles: f64) -> Value {
    let (lat, lon) = north_of_centre(miles);
    json!({"lat": lat, "lon": lon})
}

async fn add_ambulance(api: &Api, id: &str, miles: f64) {
    let unit = json!({"home": north(miles), "unit": {"service": "ambulance"}});
    api.put(&format!("/v1/subscribers/{id}"), &unit).await.ok();
}

/// Opens a call for one ambulance at the centre, with any `more` fields.
async fn call(api: &Api, id: &str, more: Value) -> Value {
    let mut call = json!({"id": id, "at": north(0.0), "needs": {"ambulance": 1}});
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    api.post("/v1/incidents", &call).await.expect(201)
}

async fn close(api: &Api, id: &str) {
    api.post(&format!("/v1/incidents/{id}/close"), &json!({})).await.ok();
}

async fn act(api: &Api, incident: &str, unit: &str, action: &str) -> Reply {
    api.post(&format!("/v1/incidents/{incident}/units/{unit}/{action}"), &json!({})).await
}

/// A crew's answer to its own agency, about whichever incident holds it.
async fn crew(agency: &Agency, unit: &str, action: &str) {
    let incident = agency.get(&format!("/v1/units/{unit}")).await.ok()["incident"].clone();
    act(agency, incident.as_str().expect("the unit is held"), unit, action).await.ok();
}

/// Such as `m1 released, tustin/m1 accepted`.
fn states(incident: &Value) -> String {
    let one = |it: &Value| {
        let [agency, unit, state] = ["agency", "unit", "state"].map(|field| it[field].as_str());
        let agency = agency.map(|agency| format!("{agency}/")).unwrap_or_default();
        format!("{agency}{} {}", unit.unwrap(), state.unwrap())
    };
    Vec::from_iter(incident["assignments"].as_array().unwrap().iter().map(one)).join(", ")
}

async fn until_states(api: &Api, id: &str, wanted: &str) -> Value {
    api.get_until(&format!("/v1/incidents/{id}"), |incident| states(incident) == wanted).await
}

async fn until_unit(api: &Api, id: &str, state: &str) -> Value {
    api.get_until(&format!("/v1/units/{id}"), |unit| unit["state"] == state).await
}

async fn until_peer(api: &Api, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let named = |all: &Value| {
        all["peers"].as_array().unwrap().iter().find(|peer| peer["name"] == name).unwrap().clone()
    };
    named(&api.get_until("/v1/peers", |all| holds(&named(all))).await)
}

/// All that the agency has sent to the shared broker since this was last called.
fn sent_by(agency: &Agency) -> String {
    let sent = agency.line.take_transcripts().into_iter().flat_map(|it| it.sent);
    String::from_utf8_lossy(&Vec::from_iter(sent)).into_owned()
}

#[track_caller]
fn refused(reply: Reply, status: u16, cause: &str) {
    let problem = reply.expect(status);
    assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
}
