//! Which alerts cross, and what of them.

use chrono::{TimeDelta, Utc};

use super::*;

async fn an_alert_crosses_with_its_update_and_its_cancel(kind: Kind) {
    let region = pair(kind, "live", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let (phones, id) = (tustin.channel.consume().await, "irvine:canyon");
    irvine.hailer.raise(&fire("canyon", circle(1.0))).await;
    hears(&phones, "near", ("alert", id), "Leave now").await;

    // More than one message can hold.
    let (lat, lon) = north_of_centre(3.0);
    let corner = |step: u32| {
        let angle = f64::from(step % 8000) / 8000.0 * std::f64::consts::TAU;
        [lon + 0.01 * angle.cos(), lat + 0.01 * angle.sin()]
    };
    let ring = Vec::from_iter((0..=8000).map(corner));
    let moved = fire("canyon", json!({"type": "Polygon", "coordinates": [ring]}));
    irvine.hailer.put("/v1/alerts/canyon", &moved).await.ok();
    hears(&phones, "near", ("update", id), "no longer applies").await;
    hears(&phones, "far", ("update", id), "Leave now").await;

    let cancel = json!({"reason": "all-clear", "headline": "The fire is out",
                        "translations": {"es": {"headline": "Apagado"}}});
    irvine.hailer.post("/v1/alerts/canyon/cancel", &cancel).await.ok();
    assert_eq!(hears(&phones, "far", ("cancel", id), "is out").await["reason"], "all-clear");
    assert_eq!(hears(&phones, "near", ("cancel", id), "").await["reason"], "ended");
    assert_eq!(phones.recipients().len(), 2);
}
on_every_broker!(an_alert_crosses_with_its_update_and_its_cancel);

#[tokio::test]
async fn only_what_is_public_sent_and_near_crosses_and_only_once_in_a_triangle() {
    let rule = "[alerts]\napprove_above = 5\n[events]\nlateness = '0 s'\n[rules.inside]\nwhen = 'zone/entered by subscriber'\n\
                alert = { hazard = 'fire', headline = '{subscriber} is inside', reach = '3 mi' }";
    let all = [("irvine", rule), ("orange", ""), ("tustin", "")];
    let region =
        Region::start(Kind::Nats, &all.map(|(name, more)| (name, "alerts = 'live'", more))).await;
    let [irvine, orange, tustin] = &region.agencies[..] else { unreachable!() };
    for agency in &region.agencies {
        settle(agency).await;
    }
    for (from, to) in [(irvine, "tustin"), (orange, "tustin"), (tustin, "irvine")] {
        let advert = peer(from, to, |it| it["advert"]["outline"][0].is_array()).await;
        assert_eq!(advert["advert"]["outline"], json!([[-117.875, 33.625, -117.75, 33.75]]));
    }
    let api = &irvine.hailer;
    api.put("/v1/scopes/team:red", &json!({})).await.ok();
    let mut scoped = fire("scoped", circle(1.0));
    scoped["scopes"] = json!(["team:red"]);
    api.raise(&scoped).await;
    assert_eq!(api.raise(&fire("held", circle(6.0))).await["state"], "held");
    api.raise(&fire("elsewhere", circle(30.0))).await;
    let (lat, lon) = north_of_centre(1.0);
    let entered = json!({"topic": "zone/entered", "source": "door", "place": {"lat": lat, "lon": lon},
                         "attributes": {"subscriber": "near"}});
    api.post("/v1/events", &entered).await.ok();
    api.get_until("/v1/matches", |page| page["matches"][0]["state"] == "done").await;

    let zone = json!({"type": "Feature", "properties": {"code": "ZONE:4"}, "geometry": {"type": "Polygon",
        "coordinates": [[[lon - 0.01, lat - 0.01], [lon + 0.01, lat - 0.01], [lon, lat + 0.01], [lon - 0.01, lat - 0.01]]]}});
    let zones = json!({"type": "FeatureCollection", "features": [zone]});
    api.post("/v1/places", &zones).await.ok();
    let mut alert = fire("canyon", json!({"codes": ["ZONE:4"]}));
    (alert["needs"], alert["brokers"]) = (json!({"engine": 1}), json!(["city"]));
    let phones = tustin.channel.consume().await;
    api.raise(&alert).await;
    hears(&phones, "near", ("alert", "irvine:canyon"), "Leave now").await;
    orange.hailer.sent("irvine:canyon").await;
    let content = tustin.hailer.get("/v1/alerts/irvine:canyon/content").await.ok();
    assert!(content["area"]["type"] == "Polygon" && content["brokers"].is_null(), "{content}");
    assert_eq!(tustin.hailer.get("/v1/incidents").await.ok()["incidents"], json!([]));
    assert!(!tustin.hailer.get("/v1/feed.atom").await.text.contains("canyon"));

    // Each of these is offered after anything that its agency would have passed on.
    orange.hailer.raise(&fire("last", circle(3.0))).await;
    tustin.hailer.raise(&fire("last", circle(3.0))).await;
    for (agency, id) in [(tustin, "orange:last"), (irvine, "tustin:last")] {
        agency.hailer.sent(id).await;
    }
    assert_eq!(alert_ids(tustin).await, ["irvine:canyon", "last", "orange:last"]);
    for (from, to, id) in
        [(irvine, "tustin", "canyon"), (orange, "tustin", "last"), (tustin, "irvine", "last")]
    {
        assert_eq!(peer(from, to, |_| true).await["shared"]["alerts_offered"], json!([id]));
    }

    // One that moves on to the neighbour is offered then, and one that gains a scope is withdrawn.
    api.put("/v1/alerts/elsewhere", &fire("elsewhere", circle(3.0))).await.ok();
    hears(&phones, "far", ("alert", "irvine:elsewhere"), "Leave now").await;
    (scoped["id"], scoped["headline"]) = (json!("elsewhere"), json!("For the team alone"));
    api.put("/v1/alerts/elsewhere", &scoped).await.ok();
    hears(&phones, "far", ("cancel", "irvine:elsewhere"), "No longer in force").await;
    api.put("/v1/alerts/elsewhere", &fire("elsewhere", circle(3.0))).await.ok();
    hears(&phones, "far", ("alert", "irvine:elsewhere:4"), "Leave now").await;
    assert!(
        tustin
            .database
            .holds("NOT EXISTS (SELECT FROM versions WHERE content::text LIKE '%team%')")
            .await
    );
}

#[tokio::test]
async fn a_drill_stays_one_whatever_the_setting_becomes() {
    let region = pair(Kind::Nats, "drill", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let live = tustin.channel.consume().await;
    let drills = tustin.channel.consume_from(tustin.channel.drills()).await;
    let mut alert = fire("canyon", circle(1.0));
    irvine.hailer.raise(&alert).await;
    hears(&drills, "near", ("alert", "irvine:canyon"), "Leave now").await;

    tustin.hailer.edit_config(|text| text.replace("\"drill\"", "\"live\""));
    tustin.hailer.hang_up();
    peer(irvine, "tustin", |it| it["advert"]["alerts"] == "live").await;
    alert["headline"] = "Leave by the north".into();
    irvine.hailer.put("/v1/alerts/canyon", &alert).await.ok();
    hears(&drills, "near", ("update", "irvine:canyon"), "north").await;
    (alert["id"], alert["drill"]) = (json!("exercise"), json!(true));
    irvine.hailer.raise(&alert).await;
    hears(&drills, "near", ("alert", "irvine:exercise"), "north").await;
    irvine.hailer.raise(&fire("real", circle(1.0))).await;
    hears(&live, "near", ("alert", "irvine:real"), "Leave now").await;
    assert!(live.heard().iter().all(|one| one.subject() == "irvine:real"));
}

#[tokio::test]
async fn a_refusal_by_the_receivers_guards_shows_on_both_sides() {
    let region = pair(Kind::Nats, "live", "[alerts]\ndrills_only = true").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    irvine.hailer.raise(&fire("canyon", circle(1.0))).await;
    for (agency, other) in [(irvine, "tustin"), (tustin, "irvine")] {
        peer(agency, other, |it| it["trouble"][0].is_string()).await;
        let trouble = agency.hailer.get("/v1/status").await.ok()["peers"][0]["trouble"].to_string();
        assert!(trouble.contains("`canyon`") && trouble.contains("only drills"), "{trouble}");
    }
    assert_eq!(alert_ids(tustin).await, [""; 0]);
}

#[tokio::test]
async fn a_peer_can_neither_touch_another_alert_nor_bring_back_an_old_version() {
    let region = pair(Kind::Nats, "live", "[alerts]\napprove_above = 5").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let (phones, now) = (tustin.channel.consume().await, Utc::now());
    let until = now + TimeDelta::hours(1);
    let send = async |id: &str, number: i32, offer: Value| {
        let piece = json!({"type": "alert", "of": {"alert": id, "raised_at": now, "number": number},
                           "until": until, "index": 0, "count": 1, "text": offer.to_string()});
        send_raw(irvine, "tustin", piece).await;
        settled(tustin).await;
    };
    let in_force = |area: Value, more: Value| {
        let mut alert = fire("ours", area);
        (alert["expires"], alert["reach"]) = (json!(until), json!("0 m"));
        alert.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({"in-force": {"alert": alert, "tells_all": true, "ended_parts": []}})
    };
    let ended = json!({"ended": {"reason": "all-clear", "blocks": [], "words": []}});
    for id in ["ours", "irvine:ours"] {
        tustin.hailer.raise(&fire(id, circle(3.0))).await;
    }
    let unknown = json!({"hazard": "volcano", "needs": {"engine": 1}, "brokers": ["theirs"]});
    send("ours", 2, in_force(circle(1.0), unknown)).await;
    let taken = hears(&phones, "near", ("alert", "irvine:ours:2"), "Leave now").await;
    assert_eq!(taken["hazard"], "other");
    send("ours", 1, in_force(circle(1.0), json!({"headline": "Older"}))).await;
    send("ours", 2, in_force(circle(1.0), json!({"headline": "Again"}))).await;
    assert_eq!(tustin.hailer.get("/v1/alerts/irvine:ours:2").await.ok()["version"], 1);
    send("ours", 3, ended.clone()).await;
    // It does not say which ground it speaks for.
    let heard = hears(&phones, "near", ("cancel", "irvine:ours:2"), "No longer in force").await;
    assert_eq!(heard["reason"], "ended");
    for id in ["ours", "irvine:ours"] {
        assert_eq!(tustin.hailer.get(&format!("/v1/alerts/{id}")).await.ok()["version"], 1);
    }

    send("overtaken", 2, ended).await;
    send("overtaken", 1, in_force(circle(1.0), json!({}))).await;
    send("coded", 1, in_force(json!({"codes": ["ZONE:4"]}), json!({}))).await;
    send("large", 1, in_force(circle(6.0), json!({}))).await;
    assert_eq!(tustin.hailer.get("/v1/alerts/irvine:large").await.ok()["state"], "held");
    assert_eq!(alert_ids(tustin).await, ["irvine:large", "irvine:ours", "irvine:ours:2", "ours"]);
    assert_eq!(tustin.hailer.get("/v1/incidents").await.ok()["incidents"], json!([]));
    let trouble = peer(tustin, "irvine", |_| true).await["trouble"].to_string();
    assert!(trouble.contains("`coded` is not taken"), "{trouble}");
}
