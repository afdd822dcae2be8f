//! The list of the unreached: who is on it, in which forms, and who may see it.

use super::*;

fn circle(name: &str, miles: f64) -> Value {
    let (lat, lon) = north_of_centre(miles);
    json!({"name": name, "headline": name, "area": {"lat": lat, "lon": lon, "radius": "2 mi"}})
}

/// Residents 0 and 1 are in the zone `order`, and 2 and 3 in `warning`. All texts await receipts.
async fn zoned() -> (Town, Value) {
    let config = ["needs_contact = 'app'\n", &format!("{SMS}receipts = true\n"), ""];
    let town = Town::start(Channel::new(Kind::Nats), config, [4, 0, 0]).await;
    let mut alert = circle("order", 2.0);
    (alert["id"], alert["hazard"]) = ("flood".into(), "flooding".into());
    alert["blocks"] = json!([circle("warning", 6.5)]);
    (town, alert)
}

#[tokio::test]
async fn it_has_each_ones_reason_and_details_in_three_forms() {
    let (town, alert) = zoned().await;
    let details = json!({"name": "=1+1", "address": "1 Elm St, \"rear\"", "needs": "oxygen", "pets": "2 dogs"});
    town.put(
        &format!("/v1/subscribers/{}", resident(1)),
        &json!({"details": details, "contact": null}),
    )
    .await
    .ok();
    let preview = town.post("/v1/alerts/preview", &alert).await.ok();
    assert_eq!(preview["audience"]["unreachable"], 1);
    town.send(&alert).await;
    town.report(&receipts((1, "sms", "delivered"), [0])).await;

    let progress = town.progress().await;
    assert_eq!(progress["brokers"]["sms"]["high"]["confirmed"], 3);
    assert_eq!(counts(&progress["people_by_block"]["order"]), [2, 1, 0, 1]);
    assert_eq!(counts(&progress["people_by_block"]["warning"]), [2, 0, 0, 2]);
    assert_eq!(counts(&progress["people_by_tier"]["high"]), [4, 1, 0, 3]);

    let first = town.get("/v1/alerts/flood/unreached?limit=2").await.ok();
    let one = &first["subscribers"][0];
    assert_eq!(
        [&one["id"], &one["cause"], &one["tier"], &one["block"]],
        [&resident(1), "no-contact", "high", "order"]
    );
    assert_eq!((&one["details"], &first["total"]), (&details, &json!(3)));
    assert_eq!(first["subscribers"][1]["cause"], "awaiting-receipt");
    // The next page loses nobody when someone on the first has been reached meanwhile.
    town.report(&receipts((1, "sms", "delivered"), [2])).await;
    let next = town
        .get(&format!("/v1/alerts/flood/unreached?after={}", first["next"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!((&next["subscribers"][0]["id"], &next["next"]), (&json!(resident(3)), &Value::Null));

    let csv = town
        .hailer
        .cli(&["alert", "unreached", "flood", "--zone", "order", "--format", "csv"])
        .await
        .ok()
        .stdout;
    let lines: Vec<&str> = csv.lines().collect();
    assert!(
        lines.len() == 2 && lines[0].starts_with("\u{feff}id,name,address,needs,why,"),
        "{csv}"
    );
    assert!(lines[1].starts_with(r#"r0000001,'=1+1,"1 Elm St, ""rear""",oxygen,"#), "{csv}");
    assert!(lines[1].ends_with(&format!(",{},home,pets: 2 dogs", CENTRE.1)), "{csv}");
    let map = town.get("/v1/alerts/flood/unreached?format=geojson").await.ok();
    let features = map["features"].as_array().unwrap();
    assert_eq!((features.len(), &features[0]["properties"]["needs"]), (2, &json!("oxygen")));
    assert_eq!(features[0]["geometry"]["coordinates"], json!([CENTRE.1, north_of_centre(3.0).0]));

    let unknown = town.get("/v1/alerts/flood/unreached?block=ordre").await.expect(422);
    assert!(unknown["detail"].as_str().unwrap().contains("there are: order, warning"));
    town.get("/v1/alerts/flood/unreached?after=x").await.expect(422);
    town.get("/v1/alerts/fire/unreached").await.expect(404);
}

#[tokio::test]
async fn a_long_list_is_whole() {
    let config = ["needs_contact = 'app'\n", "needs_contact = 'pager'\n", ""];
    let town = Town::start(Channel::new(Kind::Nats), config, [2000, 2500, 1]).await;
    town.send(&flood("Leave")).await;
    let map = town.get("/v1/alerts/flood/unreached?format=geojson").await.ok();
    let ids = map["features"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["properties"]["id"].as_str().unwrap());
    assert_eq!(Vec::from_iter(ids), Vec::from_iter(residents(0..4501)));
}

#[tokio::test]
async fn only_those_with_the_right_see_it_and_each_look_is_audited() {
    let (town, alert) = zoned().await;
    town.send(&alert).await;
    let own = json!({"role": "subscriber", "subscriber": resident(0)});
    let for_drills = json!({"role": "sender", "sees_unreached": true, "drills_only": true});
    for token in [
        json!({"role": "sender"}),
        json!({"role": "viewer"}),
        json!({"role": "reporter"}),
        own,
        for_drills,
    ] {
        let api = town.token(token).await;
        for list in ["unreached", "unreached?format=csv", "help"] {
            api.get(&format!("/v1/alerts/flood/{list}")).await.expect(403);
        }
    }
    town.post("/v1/tokens", &json!({"role": "viewer", "sees_unreached": true})).await.expect(422);
    let sheriff =
        town.token(json!({"name": "sheriff", "role": "sender", "sees_unreached": true})).await;
    assert_eq!(sheriff.get("/v1/alerts/flood/unreached").await.ok()["total"], 4);
    assert_eq!(sheriff.get("/v1/alerts/flood/unreached?format=csv").await.status, 200);
    let audit = town.get("/v1/audit?subject=flood").await.ok();
    let looks =
        audit["entries"].as_array().unwrap().iter().filter(|it| it["action"] == "alert.unreached");
    assert_eq!(Vec::from_iter(looks.map(|it| it["actor"].as_str().unwrap())), ["sheriff"; 2]);
}

#[tokio::test]
async fn those_whose_place_is_too_vague_are_counted_listed_and_can_be_included() {
    let (town, mut alert) = zoned().await;
    let centre =
        |code: &str, miles: f64| format!("{code},{},{}\n", north_of_centre(miles).0, CENTRE.1);
    let centres = format!(
        "zip,lat,lon\n{}{}{}",
        centre("11111", 2.0),
        centre("22222", 11.0),
        centre("33333", 40.0)
    );
    town.post_bytes("/v1/places", "text/csv", centres.into()).await.ok();
    for (id, code) in [
        ("inside", json!("11111")),
        ("nearby", json!("22222")),
        ("far", json!("33333")),
        ("nowhere", Value::Null),
    ] {
        town.put(
            &format!("/v1/subscribers/{id}"),
            &json!({"postal_code": code, "contact": {"sms": id}}),
        )
        .await
        .ok();
    }
    let preview = town.post("/v1/alerts/preview?recipients=true", &alert).await.ok();
    assert_eq!(
        (&preview["unjudged"], &preview["unjudged_subscribers"]),
        (&json!(2), &json!(["nearby", "nowhere"]))
    );
    assert!(preview["warnings"].to_string().contains("2 could not be judged"), "{preview}");

    assert_eq!(town.send(&alert).await["unjudged"], 2);
    let list = town.unreached().await;
    let last = Vec::from_iter(
        list[5..].iter().map(|it| json!([it["id"], it["cause"], it["tier"], it["block"]])),
    );
    assert_eq!(
        last,
        [
            json!(["nearby", "place-too-vague", null, "warning"]),
            json!(["nowhere", "place-unknown", null, null])
        ]
    );

    town.hailer.cli(&["alert", "mark", "flood", "nowhere", "safe"]).await.ok();
    assert_eq!(town.unreached().await.len(), list.len() - 1);

    let texts = town.sms.consume().await;
    town.hailer
        .cli(&["alert", "update", "flood", "--include-unjudged", "--tell", "changes"])
        .await
        .ok();
    let heard = texts.told("hailer.update", "flood", 2).await;
    assert_eq!(Vec::from_iter(heard.iter().flat_map(Heard::recipients)), ["nearby", "nowhere"]);
    assert_eq!((heard[0].tier(), &heard[0].event["data"]["headline"]), ("low", &json!("warning")));
    let progress = town.progress().await;
    assert_eq!([&progress["unjudged"], &progress["people"]["audience"]], [0, 7]);
    alert["include_unjudged"] = true.into();
    assert_eq!(town.post("/v1/alerts/preview", &alert).await.ok()["unjudged"], 0);
}

#[tokio::test]
async fn it_is_never_given_for_an_audience_that_is_only_partly_stored() {
    let (town, alert) = zoned().await;
    town.send(&alert).await;
    town.database
        .execute("UPDATE versions SET planner = '3:other', planner_until = 'infinity'")
        .await;
    let refusal = town.get("/v1/alerts/flood/unreached?format=csv").await.expect(409);
    assert!(refusal["detail"].as_str().unwrap().contains("still being worked out"));
}

#[tokio::test]
async fn someone_who_is_placed_in_the_area_afterwards_stays_listed_until_a_resend() {
    let (town, alert) = zoned().await;
    town.put("/v1/subscribers/found", &json!({"contact": {"sms": phone(9)}})).await.ok();
    town.send(&alert).await;
    town.report(&receipts((1, "sms", "delivered"), 0..4)).await;
    assert_eq!(town.unreached().await[0]["cause"], "place-unknown");
    let (lat, lon) = north_of_centre(2.0);
    town.put("/v1/subscribers/found", &json!({"home": {"lat": lat, "lon": lon}})).await.ok();
    let list = town.get("/v1/alerts/flood/unreached?block=order").await.ok();
    let one = &list["subscribers"][0];
    assert_eq!(
        [&one["id"], &one["cause"], &one["tier"], &one["block"]],
        ["found", "not-sent", "high", "order"]
    );

    let texts = town.sms.consume().await;
    assert_eq!(town.post("/v1/alerts/flood/resend", &json!({})).await.expect(202)["resent"], 1);
    let heard = texts.told("hailer.alert", "flood", 1).await;
    assert_eq!(
        (heard[0].recipients().next(), &heard[0].event["data"]["headline"]),
        (Some("found"), &json!("order"))
    );
    assert_eq!(heard[0].event["data"]["resend"], 1);
    assert_eq!(counts(&town.sent("flood").await["people"]), [5, 4, 0, 1]);

    let desk = town.token(json!({"role": "sender", "sees_unreached": true})).await;
    for (status, accepted) in [("delivered", 0), ("read", 1)] {
        let visit = json!({"subject": "flood", "recipient": "found", "status": status});
        assert_eq!(desk.post("/v1/receipts", &visit).await.ok()["accepted"], accepted);
    }
    assert_eq!(town.unreached().await, [] as [Value; 0]);
}

async fn move_home(town: &Town, id: &str, miles: f64) {
    let (lat, lon) = north_of_centre(miles);
    town.put(&format!("/v1/subscribers/{id}"), &json!({"home": {"lat": lat, "lon": lon}}))
        .await
        .ok();
}

fn zone(miles: f64) -> Value {
    let (lat, lon) = north_of_centre(miles);
    json!({"lat": lat, "lon": lon, "radius": "1 km"})
}

fn order_and_warning(order_miles: f64) -> Value {
    json!({"id": "flood", "hazard": "fire", "name": "order", "severity": "extreme",
           "headline": "Leave", "area": zone(order_miles),
           "blocks": [{"name": "warning", "severity": "moderate", "headline": "Get ready", "area": zone(60.0)}]})
}

async fn inbox_headline(town: &Town, id: &str) -> Value {
    town.get(&format!("/v1/subscribers/{id}/inbox")).await.ok()["notifications"][0]["data"]["headline"].take()
}

#[tokio::test]
async fn those_who_had_a_lesser_block_or_an_ending_are_listed_once_they_are_under_the_order() {
    let (town, _) = zoned().await;
    for (number, miles) in [(0, 50.0), (1, 60.0), (2, 60.0)] {
        move_home(&town, &resident(number), miles).await;
    }
    town.send(&order_and_warning(50.0)).await;
    town.update("", &order_and_warning(55.0)).await;
    town.report(&receipts((2, "sms", "delivered"), 0..3)).await;
    assert_eq!(town.unreached().await, [] as [Value; 0]);

    move_home(&town, &resident(0), 55.0).await;
    move_home(&town, &resident(1), 55.0).await;
    assert_eq!(town.unreached_ids().await, residents(0..2));
    for one in town.unreached().await {
        assert_eq!([&one["cause"], &one["block"]], ["not-sent", "order"]);
    }
    let desk = town.token(json!({"name": "desk", "role": "sender"})).await;
    let resent = desk.post("/v1/alerts/flood/resend", &json!({})).await.expect(202);
    assert_eq!((&resent["resent"], &resent["author"]), (&json!(2), &json!("desk")));
    for (number, headline) in [(0, "Leave"), (1, "Leave"), (2, "Get ready")] {
        assert_eq!(inbox_headline(&town, &resident(number)).await, headline);
    }
}

#[tokio::test]
async fn someone_whose_home_and_phone_are_in_two_blocks_gets_the_more_severe() {
    let (town, _) = zoned().await;
    for (number, home, phone) in [(0, 60.0, 50.0), (1, 50.0, 60.0), (2, 60.0, 60.0)] {
        move_home(&town, &resident(number), home).await;
        crate::subscriptions::move_to(&town, &resident(number), phone).await;
    }
    town.send(&order_and_warning(50.0)).await;
    for (number, headline) in [(0, "Leave"), (1, "Leave"), (2, "Get ready")] {
        assert_eq!(inbox_headline(&town, &resident(number)).await, headline);
    }
}

#[tokio::test]
async fn someone_whose_place_is_too_vague_to_judge_is_not_told_that_it_no_longer_applies() {
    let (town, _) = zoned().await;
    let (lat, lon) = north_of_centre(50.0);
    let places = format!("postal_code,lat,lon\n92601,{lat},{lon}\n");
    town.post_bytes("/v1/places", "text/csv", places.into()).await.ok();
    let vague = json!({"postal_code": "92601", "contact": {"sms": phone(9)}});
    town.put("/v1/subscribers/vague", &vague).await.ok();
    town.send(&order_and_warning(50.0)).await;

    let beside = town.update("", &order_and_warning(51.0)).await;
    assert_eq!([&beside["changes"]["no_longer_affected"], &beside["unjudged"]], [0, 0]);
    assert_eq!(inbox_headline(&town, "vague").await, "Leave");
    assert_eq!(town.unreached().await[0]["id"], "vague");
    let far = town.update("", &order_and_warning(40.0)).await;
    assert_eq!(far["changes"]["no_longer_affected"], 1);
}
