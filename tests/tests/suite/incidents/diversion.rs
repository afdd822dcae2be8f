//! Taking a unit from one call for a more urgent one.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use hailer_tests::Hailer;

use super::*;

/// `m1` is at the centre and on its way to `ankle`, and `m2` is free and far off.
async fn with_ankle(divert: &str) -> Site {
    let site = site_on(Kind::Mqtt, &[0.0, 4.0], &format!("divert = '{divert}'")).await;
    open(&site.hailer, call("ankle", 5, 1.0)).await;
    act(&site.hailer, "ankle", "m1", "accept").await.ok();
    site
}

#[tokio::test]
async fn the_unit_is_taken_told_in_order_and_replaced_before_a_waiting_call() {
    let site = site_on(Kind::Mqtt, &[0.0, 4.0], "divert = 'auto'").await;
    let (api, consumer) = (&site.hailer, site.channel.consume_from(site.channel.dispatch()).await);
    open(api, call("ankle", 5, 1.0)).await;
    consumer.messages(1).await;
    let arrest = open(api, call("arrest", 1, 0.05)).await;
    assert_eq!(
        (states(&arrest), &arrest["assignments"][0]["diverted_from"]),
        ("m1 offered".into(), &json!("ankle"))
    );
    assert_eq!(states(&shown(api, "ankle").await), "m1 released, m2 offered");
    let heard = consumer.messages(4).await;
    let to_m1 = Vec::from_iter(heard.iter().filter(|one| one.recipients().eq(["m1"])).skip(1));
    assert_eq!(
        (&to_m1[0].event["type"], &to_m1[0].event["data"]["diverted_to"]),
        (&json!("hailer.stand-down"), &json!("arrest"))
    );
    assert_eq!(
        (&to_m1[1].event["subject"], &to_m1[1].event["data"]["diverted_from"]),
        (&json!("arrest"), &json!("ankle"))
    );
    let choices = api.get("/v1/incidents/arrest/choices").await.ok()["choices"].clone();
    assert_eq!(
        (each(&choices, "how"), &choices[0]["chosen"], &choices[1]["chosen"]),
        (vec!["auto", "diverted"], &json!([]), &json!(["m1"]))
    );

    // Even when the first call becomes the more urgent, the unit does not turn round again.
    api.patch("/v1/incidents/arrest", &json!({"priority": 4})).await.ok();
    let ankle = api.patch("/v1/incidents/ankle", &json!({"priority": 1})).await.ok();
    assert_eq!(states(&ankle), "m1 released, m2 offered");
}

#[tokio::test]
async fn none_is_taken_for_an_equal_call_a_small_gain_a_drill_or_once_it_has_arrived() {
    let site = with_ankle("auto").await;
    let api = &site.hailer;
    let drill = with(call("drill", 1, 0.0), json!({"drill": true}));
    let als = with(call("als", 1, 0.0), json!({"capabilities": ["als"]}));
    for (other, expected) in [
        (call("equal", 5, 0.0), "m2 offered"),
        (call("midway", 1, 1.9), "m2 offered"),
        (drill, "m2 offered"),
        (als, ""),
    ] {
        assert_eq!(states(&open(api, other.clone()).await), expected);
        api.post(&format!("/v1/incidents/{}/close", other["id"].as_str().unwrap()), &json!({}))
            .await
            .ok();
    }
    act(api, "ankle", "m1", "arrive").await.ok();
    assert_eq!(states(&open(api, call("arrest", 1, 0.0)).await), "m2 offered");
    refused(act(api, "arrest", "m1", "divert").await, 409, "already arrived");
}

#[tokio::test]
async fn a_call_that_becomes_urgent_takes_a_sooner_unit_and_gives_up_its_own() {
    let site = with_ankle("auto").await;
    open(&site.hailer, call("faint", 5, 0.0)).await;
    let raised = site.hailer.patch("/v1/incidents/faint", &json!({"priority": 1})).await.ok();
    assert_eq!(states(&raised), "m2 released, m1 offered");
    assert_eq!(states(&shown(&site.hailer, "ankle").await), "m1 released, m2 offered");
}

#[tokio::test]
async fn a_free_unit_that_does_as_well_goes_and_every_stand_down_comes_first() {
    let site = with_ankle("auto").await;
    let api = &site.hailer;
    open(api, call("faint", 5, 0.0)).await;
    add_unit(api, "m3", 0.2, json!({"service": "ambulance"})).await;
    open(api, with(call("cough", 9, 4.0), json!({"capabilities": ["als"]}))).await;
    api.put(
        "/v1/subscribers/m2",
        &json!({"unit": {"service": "ambulance", "capabilities": ["als"]}}),
    )
    .await
    .ok();
    let consumer = site.channel.consume_from(site.channel.dispatch()).await;
    let raised = api.patch("/v1/incidents/faint", &json!({"priority": 1})).await.ok();
    assert_eq!(states(&raised), "m2 released, m3 offered");
    assert_eq!(states(&shown(api, "ankle").await), "m1 accepted");
    let heard = consumer
        .until("the new call", |heard| heard.iter().any(|one| one.subject() == "cough"))
        .await;
    let mut to_m2 =
        heard.iter().rev().filter(|one| one.recipients().eq(["m2"])).map(|one| one.kind());
    assert_eq!(
        (to_m2.next(), to_m2.next()),
        (Some("hailer.assignment"), Some("hailer.stand-down"))
    );
}

#[tokio::test]
async fn a_unit_that_has_driven_unseen_is_not_taken_until_it_reports() {
    let Site { hailer, .. } = &site_on(Kind::Mqtt, &[0.0], "divert = 'auto'").await;
    let long_ago = chrono::Utc::now() - chrono::TimeDelta::minutes(10);
    open(hailer, with(call("ankle", 5, 9.0), json!({"received_at": long_ago}))).await;
    answer(hailer, "ankle", "m1", "accept", json!({"at": long_ago})).await.ok();
    assert_eq!(states(&open(hailer, call("arrest", 1, 0.0)).await), "");
    hailer.post("/v1/positions", &json!([with(north(1.0), json!({"id": "m1"}))])).await.ok();
    until_states(hailer, "arrest", "m1 offered").await;
}

#[tokio::test]
async fn a_call_that_moves_is_timed_again_and_gets_the_unit_that_is_near_it_now() {
    for divert in ["auto", "suggest"] {
        let Site { hailer, .. } =
            &site_on(Kind::Mqtt, &[0.0, 4.0], &format!("divert = '{divert}'")).await;
        open(hailer, call("arrest", 1, 0.0)).await;
        let move_to = async |miles: f64| {
            hailer.patch("/v1/incidents/arrest", &json!({"at": north(miles)})).await.ok()
        };
        let moved = move_to(4.0).await;
        assert!(moved["assignments"][0]["eta_s"].as_f64().unwrap() > 500.0);
        if divert == "suggest" {
            assert_eq!(
                each(&act(hailer, "arrest", "m1", "accept").await.ok()["diversions"], "unit"),
                ["m2"]
            );
            act(hailer, "arrest", "m2", "divert").await.ok();
        }
        assert_eq!(states(&shown(hailer, "arrest").await), "m1 released, m2 offered");
        let back = move_to(0.0).await;
        match divert {
            "auto" => assert_eq!(states(&back), "m1 offered, m2 released"),
            _ => assert_eq!(each(&back["diversions"], "unit"), ["m1"]),
        }
    }
}

#[tokio::test]
async fn the_only_unit_comes_back_to_the_call_that_lost_it() {
    let site = site_on(Kind::Mqtt, &[0.0], "divert = 'auto'").await;
    let api = &site.hailer;
    open(api, call("ankle", 5, 1.0)).await;
    open(api, call("cough", 9, 1.0)).await;
    assert_eq!(states(&open(api, call("arrest", 1, 2.0)).await), "m1 offered");
    assert_eq!(shown(api, "ankle").await["shortfall"]["ambulance"], 1);
    for action in ["arrive", "clear"] {
        act(api, "arrest", "m1", action).await.ok();
    }
    assert_eq!(states(&shown(api, "ankle").await), "m1 offered");
}

#[tokio::test]
async fn a_suggestion_delays_nobody_and_is_carried_out_in_one_step() {
    let site = with_ankle("suggest").await;
    let api = &site.hailer;
    let arrest = open(api, call("arrest", 1, 0.0)).await;
    let suggested = &arrest["diversions"][0];
    assert_eq!(states(&arrest), "m2 offered");
    assert_eq!(
        ["unit", "from", "in_place_of"].map(|field| &suggested[field]),
        ["m1", "ankle", "m2"]
    );
    assert!(suggested["sooner_s"].as_f64().unwrap() > 500.0);
    assert!(api.cli(&["incident", "show", "arrest"]).await.ok().stdout.contains("COULD DIVERT"));
    open(api, call("cough", 9, 4.0)).await;

    api.cli(&["incident", "divert", "arrest", "m1"]).await.ok();
    let again = act(api, "arrest", "m1", "divert").await.ok();
    assert_eq!(
        (states(&again), &again["diversions"]),
        ("m2 released, m1 offered".into(), &json!([]))
    );
    assert_eq!(states(&shown(api, "ankle").await), "m1 released, m2 offered");
    refused(act(api, "ankle", "m1", "divert").await, 409, "more urgent");
    open(api, with(call("second", 1, 0.0), json!({"capabilities": ["none"]}))).await;
    refused(act(api, "second", "m1", "divert").await, 409, "already been diverted");
}

#[tokio::test]
async fn a_suggestion_ends_when_its_unit_arrives() {
    let site = with_ankle("suggest").await;
    assert_eq!(
        each(&open(&site.hailer, call("arrest", 1, 0.0)).await["diversions"], "unit"),
        ["m1"]
    );
    act(&site.hailer, "ankle", "m1", "arrive").await.ok();
    assert_eq!(shown(&site.hailer, "arrest").await["diversions"], json!([]));
}

#[tokio::test]
async fn two_dispatchers_that_divert_at_once_hold_no_unit_twice_and_forget_no_call() {
    let site = site_on(Kind::Mqtt, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0], "divert = 'auto'").await;
    let config = site.channel.section("city")
        + "[services.ambulance]\nwait_if_undelivered = true\ntimeout = '1 h'\ndivert = 'auto'";
    let other = Hailer::start(&site.database, &config).await;
    let apis: [&Api; 2] = [&site.hailer, &other];
    for number in 0..6 {
        open(apis[0], call(&format!("low{number}"), 7, number as f64)).await;
    }
    join_all((0..12).map(async |number: usize| {
        let (api, id) = (apis[number % 2], format!("high{number}"));
        open(api, call(&id, 1 + (number % 4) as u8, (number % 6) as f64)).await;
        let status = act(api, &id, &format!("m{}", 1 + number % 3), "divert").await.status;
        assert!(status == 200 || status == 409, "{status}");
    }))
    .await;

    // Every call is reached in the end, and no unit is ever on two.
    let mut reached = BTreeSet::new();
    while reached.len() < 18 {
        let all = apis[1].get("/v1/incidents").await.ok()["incidents"].clone();
        let mut held = BTreeSet::new();
        for incident in all.as_array().unwrap() {
            let id = incident["id"].as_str().unwrap();
            for one in incident["assignments"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|one| one["state"] == "offered")
            {
                let unit = one["unit"].as_str().unwrap();
                assert!(held.insert(unit), "{all}");
                // An earlier answer of this round may have changed whom it has.
                if act(apis[0], id, unit, "arrive").await.status == 200 {
                    act(apis[1], id, unit, "clear").await.ok();
                    reached.insert(id.to_owned());
                }
            }
        }
        assert!(!held.is_empty(), "calls wait while every unit is free: {all}");
    }
}
