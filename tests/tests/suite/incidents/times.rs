//! When things really happened, the figures that follow, and the end of a call or a shift.

use chrono::{SubsecRound, TimeDelta, Utc};

use super::*;

#[tokio::test]
async fn the_figures_follow_the_stated_times() {
    let Site { hailer, .. } = &site(&[1.0]).await;
    add_unit(hailer, "=m2", 2.0, json!({"service": "ambulance"})).await;
    hailer.put("/v1/facilities/general", &json!({"at": north(3.0)})).await.ok();
    let start = Utc::now().trunc_subsecs(0) - TimeDelta::hours(2);
    let at = |seconds: i64| start + TimeDelta::seconds(seconds);
    for (id, priority, travel) in [("a", 1, 100), ("b", 1, 200), ("c", 1, 600), ("d", 5, 1000)] {
        open(hailer, with(call(id, priority, 0.0), json!({"received_at": start}))).await;
        // The first two answers come in the wrong order.
        for (action, seconds) in [
            ("arrive", 20 + travel),
            ("accept", 20),
            ("transport", 2000),
            ("arrive-destination", 2400),
            ("clear", 3000),
        ] {
            let destination = (action == "transport").then_some("general");
            let taken = answer(
                hailer,
                id,
                "m1",
                action,
                json!({"at": at(seconds), "destination": destination}),
            )
            .await
            .ok();
            assert!(taken.get("warnings").is_none(), "{taken}");
        }
    }
    open(hailer, with(incident("drill", 1), json!({"drill": true}))).await;
    open(hailer, with(call("unreached", 9, 2.0), json!({"received_at": at(3600)}))).await;

    let report = hailer.get("/v1/reports/responses").await.ok();
    assert_eq!((&report["incidents"], &report["without_arrival"]), (&json!(5), &json!(1)));
    let csv = hailer.cli(&["report", "responses", "--csv"]).await.ok().stdout;
    for line in [
        "priority,1,travel,3,200.0,520.0",
        "priority,1,response,3,220.0,540.0",
        "service,ambulance,transport,4,400.0,400.0",
        "unit,m1,handover,4,600.0,600.0",
        "priority,5,scene,1,980.0,980.0",
        "unit,'=m2,dispatch,1,",
    ] {
        assert!(csv.contains(line), "{line} is not in {csv}");
    }
    let later = hailer
        .cli(&["report", "responses", "--json", "--from", &at(1).to_rfc3339()])
        .await
        .ok()
        .json();
    assert_eq!(later["incidents"], 1);
    assert!(
        hailer.get("/v1/reports/responses?from=2020-01-01").await.ok()["warnings"]
            .to_string()
            .contains("removed")
    );
    refused(hailer.get("/v1/reports/responses?from=yesterday").await, 422, "from");
    let metric =
        r#"hailer_response_seconds{by="priority",group="1",stage="response",quantile="0.9"} 540.0"#;
    assert!(hailer.get("/metrics").await.text.contains(metric));
}

#[tokio::test]
async fn a_wrong_clock_refuses_a_call_s_time_and_never_loses_an_answer() {
    let Site { hailer, .. } = &site(&[1.0]).await;
    let hence = |hours: i64| Utc::now() + TimeDelta::hours(hours);
    for hours in [1, -200] {
        refused(
            hailer
                .post(
                    "/v1/incidents",
                    &with(incident("a", 1), json!({"received_at": hence(hours)})),
                )
                .await,
            422,
            "clock",
        );
    }
    open(hailer, incident("a", 1)).await;
    for (action, body, warning) in [
        ("accept", json!({"at": hence(5)}), "future"),
        ("arrive", json!({"at": hence(-5)}), "before the call"),
        ("accept", json!({"at": 1700000000}), "not a time"),
        ("transport", json!({"destination": "Mercy Hospital"}), "no facilities"),
        ("clear", json!({"time": 1}), "time:"),
    ] {
        assert!(
            answer(hailer, "a", "m1", action, body).await.ok()["warnings"][0]
                .as_str()
                .unwrap()
                .contains(warning)
        );
    }
    assert_eq!(states(&shown(hailer, "a").await), "m1 cleared");
}

#[tokio::test]
async fn an_incident_closes_itself_only_once_every_need_has_been_met() {
    let Site { hailer, .. } = &site_on(Kind::Mqtt, &[1.0, 2.0], "close_when_clear = true").await;
    open(hailer, incident("crash", 2)).await;
    act(hailer, "crash", "m2", "decline").await.ok();
    let finish = async |unit: &str| {
        act(hailer, "crash", unit, "arrive").await.ok();
        act(hailer, "crash", unit, "clear").await.ok()["state"].clone()
    };
    assert_eq!(finish("m1").await, "open");
    act(hailer, "crash", "m2", "assign").await.ok();
    assert_eq!(finish("m2").await, "closed");
    hailer.post("/v1/incidents/crash/units/m2/rate", &json!({"rating": 5})).await.ok();
}

#[tokio::test]
async fn a_shift_changes_whole_or_not_at_all() {
    let Site { hailer, .. } = &site(&[1.0, 2.0]).await;
    add_unit(hailer, "e1", 1.0, json!({"service": "engine"})).await;
    hailer.write("night.csv", "id,lat,lon,on_duty\nn1,33.7,-117.84,no\nn2,33.8,-117.84,no\n");
    hailer.cli(&["roster", "import", "night.csv", "--service", "Ambulance"]).await.ok();
    open(hailer, incident("fall", 1)).await;
    act(hailer, "fall", "m1", "accept").await.ok();
    let all = async || each(&hailer.get("/v1/units").await.ok()["units"], "state").join(" ");

    refused(
        hailer.post("/v1/shifts", &json!({"on": ["n1", "n3"], "off": ["m2"]})).await,
        404,
        "n3",
    );
    assert_eq!(all().await, "free accepted free off-duty off-duty");
    let said = hailer.cli(&["unit", "shift", "--on", "n1,n2", "--others-off"]).await.ok().stdout;
    assert!(said.contains("m1 stays on fall, and goes off duty on clearing"), "{said}");
    act(hailer, "fall", "m1", "clear").await.ok();
    assert_eq!(all().await, "free off-duty off-duty free free");
}
