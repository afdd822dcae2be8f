//! Positions that a unit must not be chosen by, and those that it must.

use chrono::{TimeDelta, Utc};

use super::*;

/// Reports that `m1` was at this latitude so many seconds ago, in each format that has a route.
async fn report(api: &Api, way: &str, lat: f64, ago_s: i64) {
    let (at, lon) = (Utc::now() - TimeDelta::seconds(ago_s), if lat == 0.0 { 0.0 } else { -100.0 });
    match way {
        "own" => {
            api.post("/v1/positions", &json!([{"id": "m1", "lat": lat, "lon": lon, "at": at}]))
                .await
        }
        "owntracks" => {
            api.post(
                "/v1/positions/owntracks?u=m1",
                &json!({"_type": "location", "lat": lat, "lon": lon, "tst": at.timestamp()}),
            )
            .await
        }
        _ => {
            api.get(&format!(
                "/v1/positions/traccar?id=m1&lat={lat}&lon={lon}&timestamp={}",
                at.timestamp()
            ))
            .await
        }
    }
    .ok();
}

async fn latitude(api: &Api) -> Value {
    api.get("/v1/units/m1").await.ok()["at"]["lat"].clone()
}

#[tokio::test]
async fn a_zero_a_jump_and_a_wrong_clock_are_not_believed_on_any_route() {
    let Site { hailer, .. } = &site(&[1.0]).await;
    for way in ["own", "owntracks", "traccar"] {
        hailer.put("/v1/subscribers/m1", &json!({"position": null})).await.ok();
        report(hailer, way, 44.0, 7168 * 86_400).await;
        assert_eq!(latitude(hailer).await, north(1.0)["lat"]);
        for (lat, ago_s, believed) in [
            (45.0, 70, 45.0),
            (0.0, 60, 45.0),
            (51.0, 50, 45.0),
            (45.01, 40, 45.01),
            (51.0, 30, 45.01),
            (51.01, 20, 51.01),
        ] {
            report(hailer, way, lat, ago_s).await;
            assert_eq!(latitude(hailer).await, believed, "{way}, {ago_s} s ago");
        }
    }
    let aside = hailer.get("/v1/inlets/set-aside").await.text;
    assert!(aside.contains("device's clock") && aside.contains("doubted"), "{aside}");
}

#[tokio::test]
async fn a_jump_within_one_request_is_doubted_and_its_repeat_does_not_vouch_for_it() {
    let Site { hailer, .. } = &site(&[1.0]).await;
    let fix = |lat: f64, ago_s: i64| json!({"id": "m1", "lat": lat, "lon": -100, "at": Utc::now() - TimeDelta::seconds(ago_s)});
    let fixes =
        json!([fix(51.0, 10), fix(45.3, 900), fix(45.2, 800), fix(45.1, 700), fix(45.0, 20)]);
    for _ in 0..2 {
        let stored = hailer.post("/v1/positions", &fixes).await.ok();
        assert_eq!(latitude(hailer).await, 45.0, "{stored}");
    }
}

#[tokio::test]
async fn a_parked_phone_is_fresh_and_an_incident_at_zero_is_refused() {
    let Site { hailer, .. } = &site(&[1.0, 12.0]).await;
    let (now, at) = (Utc::now().timestamp(), north(1.0));
    let ping = json!({"_type": "location", "t": "p", "lat": at["lat"], "lon": at["lon"], "tst": now - 3 * 3600, "created_at": now - 2});
    hailer.post("/v1/positions/owntracks?u=m1", &ping).await.ok();
    assert_eq!(states(&open(hailer, incident("fall", 1)).await), "m1 offered");
    let zero = json!({"at": {"lat": 0, "lon": 0}});
    refused(
        hailer.post("/v1/incidents", &with(incident("zero", 1), zero.clone())).await,
        422,
        "0,0",
    );
    refused(hailer.patch("/v1/incidents/fall", &zero).await, 422, "0,0");
}
