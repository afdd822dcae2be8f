//! Neighbouring agencies, and the units on loan between them.

use hailer_tests::*;
use serde_json::json;

use super::{add_ambulance, play, token};

#[tokio::test]
async fn an_operator_sees_the_neighbours_releases_a_borrowed_unit_and_recalls_a_lent_one() {
    let terms = "borrow = ['ambulance', 'engine']\nlend = { ambulance = {}, engine = {} }";
    let patient = ["ambulance", "engine"]
        .map(|name| format!("[services.{name}]\ntimeout = '1 h'\nwait_if_undelivered = true\n"));
    let agencies = ["irvine", "orange", "tustin"];
    let patient = patient.concat();
    let mut region = Region::prepare(Kind::Nats, &agencies.map(|it| (it, terms, &*patient))).await;
    // Orange never starts.
    let [irvine, _, tustin] = &mut region.agencies[..] else { unreachable!() };
    tokio::join!(irvine.hailer.up(), tustin.hailer.up());
    let [irvine, _, tustin] = &region.agencies[..] else { unreachable!() };
    let at = json!({"lat": CENTRE.0, "lon": CENTRE.1});
    add_ambulance(&irvine.hailer, "m1", 1.0).await;
    add_ambulance(&tustin.hailer, "m1", 2.0).await;
    irvine
        .put("/v1/subscribers/e1", &json!({"home": at, "unit": {"service": "engine"}}))
        .await
        .ok();
    let crash = json!({"id": "crash", "at": at, "nature": "Crash", "needs": {"ambulance": 2}});
    irvine.post("/v1/incidents", &crash).await.ok();
    let blaze = json!({"id": "blaze", "at": at, "nature": "<b>Blaze</b>", "needs": {"engine": 1}});
    tustin.post("/v1/incidents", &blaze).await.ok();
    region.publish("irvine", "<b>not signed</b>").await;

    let viewer = token(&irvine.hailer, "viewer", "viewer", false).await;
    play("neighbours", &irvine.hailer, &[("VIEWER", &viewer)]).await;

    tustin.get_until("/v1/units/m1", |unit| unit["state"] == "free").await;
    tustin.get_until("/v1/incidents/blaze", |it| it["shortfall"]["engine"] == 1).await;
    assert_eq!(irvine.get("/v1/units/m1").await.ok()["incident"], "crash", "ours has the same id");
}
