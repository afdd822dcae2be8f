use super::*;
use crate::subscriptions::{at, register, token, with};

const MILE_M: f64 = 1_609.344;

fn circle(miles: f64) -> Value {
    with(at(miles), json!({"radius": "100 m"}))
}

fn fix(id: &str, miles: f64) -> Value {
    with(at(miles), json!({"id": id}))
}

async fn radius(api: &Api, id: &str, miles: f64) -> f64 {
    let answer = api.post("/v1/positions", &json!([fix(id, miles)])).await.ok();
    answer["safe_regions"][0]["radius_m"].as_f64().unwrap_or_else(|| panic!("{answer}"))
}

/// Whether a region from a fifth of a mile off stops just short of a circle of 100 m.
fn stops_short(radius_m: f64) -> bool {
    (0.0..6.0).contains(&(0.2 * MILE_M - 100.0 - radius_m))
}

#[tokio::test]
async fn a_region_stops_short_of_what_the_caller_may_know_and_of_nothing_else() {
    let zone = |name: &str, miles, public: bool| {
        format!("[zones.{name}]\narea = '{}'\npublic = {public}\n", circle(miles))
    };
    let config =
        format!("[safe_regions]\n{}{}", zone("hall", 0.0, true), zone("vault", 2.0, false));
    let site = Site::with(Channel::new(Kind::Nats), &config).await;
    let hailer = &site.hailer;
    hailer.put("/v1/scopes/team:red", &json!({})).await.ok();
    register(hailer, "ana", json!({})).await;
    register(hailer, "red", json!({"scopes": ["team:red"]})).await;
    register(hailer, "medic", json!({"unit": {"service": "ambulance"}})).await;
    let ana = token(hailer, json!({"role": "subscriber", "subscriber": "ana"})).await;
    let red = token(hailer, json!({"role": "subscriber", "subscriber": "red"})).await;
    let gateway = token(hailer, json!({"role": "reporter"})).await;

    for (id, miles, more) in [
        ("scoped", 4.0, json!({"scopes": ["team:red"]})),
        ("drill", 6.0, json!({"drill": true})),
        ("still", 8.0, json!({"follow": false})),
        ("open", 10.0, json!({})),
    ] {
        let alert = json!({"id": id, "hazard": "gunshot", "headline": "Keep away", "follow": true,
                           "area": circle(miles)});
        hailer.raise(&with(alert, more)).await;
    }
    until("the alert's boundary", async || stops_short(radius(&ana, "ana", 9.8).await)).await;
    assert!(stops_short(radius(&ana, "ana", 0.2).await));
    assert!((96.0..100.0).contains(&radius(&ana, "ana", 0.0).await), "from inside");
    assert!(stops_short(radius(&red, "red", 3.8).await));
    assert_eq!(radius(&gateway, "red", 3.8).await, 500.0);
    for miles in [1.8, 3.8, 5.8, 7.8] {
        assert_eq!(radius(&ana, "ana", miles).await, 500.0, "at {miles} mi");
    }

    let batch = json!([fix("nobody", 1.0), fix("medic", 1.0), {"id": "ana"}, fix("red", 1.0)]);
    let answer = gateway.post("/v1/positions", &batch).await.ok();
    let [region] = &answer["safe_regions"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!(region["index"], 3);
    assert!((1..120).contains(&region["for_s"].as_u64().unwrap()), "{region}");

    hailer.post("/v1/alerts/open/cancel", &json!({"reason": "all-clear"})).await.expect(202);
    until("the boundary's end", async || radius(&ana, "ana", 9.8).await == 500.0).await;
}

/// Ana was in the area when the alert went out, but within her safe region.
#[tokio::test]
async fn an_alert_that_does_not_follow_people_waits_for_the_phones_next_reports() {
    let site = Site::with(Channel::new(Kind::Nats), "[safe_regions]").await;
    let (hailer, consumer) = (&site.hailer, site.channel.consume().await);
    for id in ["ana", "ben"] {
        register(hailer, id, json!({})).await;
        radius(hailer, id, 0.2).await;
    }
    let raise = async |id: &str| {
        let alert =
            json!({"id": id, "hazard": "gunshot", "headline": "Keep away", "area": circle(0.0)});
        hailer.raise(&alert).await;
        assert_eq!(hailer.sent(id).await["audience"]["high"], 0);
    };
    raise("old").await;
    site.database.execute("UPDATE versions SET started_at = started_at - interval '151 s'").await;
    raise("new").await;
    radius(hailer, "ana", 0.0).await;
    consumer.told("hailer.alert", "new", 1).await;
    radius(hailer, "ben", 0.0).await;
    consumer.told("hailer.alert", "new", 2).await;
    assert_eq!(hailer.sent("old").await["audience"]["high"], 0);
}

#[tokio::test]
async fn there_are_none_until_they_are_configured() {
    let site = Site::start(Kind::Nats).await;
    register(&site.hailer, "ana", json!({})).await;
    let answer = site.hailer.post("/v1/positions", &json!([fix("ana", 1.0)])).await.ok();
    assert_eq!(answer, json!({"accepted": 1, "rejected": []}));
}
