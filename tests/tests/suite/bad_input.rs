//! Input that would cost far more than its size is refused with its place and the limit.

use hailer_tests::*;
use serde_json::{Value, json};

use crate::subscriptions::with;

/// A ring around the town that goes up and down 2,000 times.
fn comb() -> Value {
    let (lat, lon) = north_of_centre(0.0);
    let corner = |n: u32| [lon - 0.5 + f64::from(n) / 2000.0, lat - 0.5 + f64::from(n % 2)];
    json!({"type": "Polygon", "coordinates": [Vec::from_iter((0..=2000).map(corner))]})
}

#[track_caller]
fn assert_too_large(reply: &Reply, field: &str, limit: &str) {
    let problem = reply.expect(413);
    let (place, cause) = (problem["field"].as_str(), problem["detail"].as_str());
    assert!(place.is_some_and(|place| place.starts_with(field)), "{problem}");
    assert!(cause.is_some_and(|cause| cause.contains(limit)), "{problem}");
}

#[tokio::test]
async fn an_area_past_a_limit_is_refused_and_the_alert_stays_as_it_was() {
    let site = Site::start(Kind::Nats).await;
    let api = &site.hailer;
    site.database.add_town([1, 0, 0]).await;
    let objects =
        json!({"type": "GeometryCollection", "geometries": vec![json!({"a": 1}); 190_000]});
    for (area, limit) in [(objects, "40 MiB"), (comb(), "the limit is 500")] {
        let alert = with(alert_at_centre("a"), json!({"area": area}));
        assert_too_large(&api.post("/v1/alerts", &alert).await, "area", limit);
    }
    assert_eq!(api.get("/v1/alerts").await.ok()["alerts"], json!([]));

    api.raise(&alert_at_centre("a")).await;
    let cancel =
        api.post("/v1/alerts/a/cancel", &json!({"reason": "all-clear", "area": comb()})).await;
    assert_too_large(&cancel, "", "the limit is 500");
    assert_eq!(api.sent("a").await["version"], 1);

    let until = chrono::Utc::now() + chrono::TimeDelta::hours(1);
    let jam = json!({"area": comb(), "level": "intense", "until": until});
    assert!(api.put("/v1/traffic/jam", &jam).await.text.contains("the limit is 500"));
}

#[tokio::test]
async fn a_roster_with_empty_columns_loads_and_a_stray_cell_is_named() {
    let site = Site::start(Kind::Nats).await;
    let commas = ",".repeat(100_000);
    let file = format!("id,lat,lon{commas}\na,1,2{commas}\nb,1,2{commas}x\n");
    let report = site.hailer.post_bytes("/v1/roster", "text/csv", file.into()).await.ok();
    let reason = "column 100003 holds a value, and the last that may is 16,384";
    assert_eq!(report["created"], 1);
    assert_eq!(report["rejected"], json!([{"line": 3, "reason": reason}]));
}
