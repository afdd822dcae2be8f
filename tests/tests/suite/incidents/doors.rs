//! Bad requests, drills, alerts with needs, and the command line.

use hailer_tests::{alert_at_centre, data, program, run};

use super::*;

#[tokio::test]
async fn bad_requests_name_their_cause_and_open_nothing() {
    let site = site(&[1.0]).await;
    let api = &site.hailer;
    for (fault, cause) in [
        (json!({"needs": {"ambulence": 1}}), "those known are ambulance, engine"),
        (json!({"needs": {"ambulance": 0}}), "needs.ambulance: must be from 1"),
        (json!({"needs": {"ambulance": -1}}), "needs.ambulance"),
        (json!({"needs": {"ambulance": 1, "Ambulance": 1}}), "twice"),
        (json!({"needs": {}}), "names no service"),
        (json!({"priority": 0}), "priority"),
        (json!({"at": {"lat": 91, "lon": 0}}), "at"),
        (json!({"notes": "x".repeat(4001)}), "notes"),
        (json!({"capabilities": "als"}), "a list"),
        (json!({"capabilities": {"engine": ["foam"]}}), "not a service in `needs`"),
        (json!({"adress": "Main St"}), "adress"),
    ] {
        for path in ["/v1/incidents", "/v1/incidents/preview"] {
            refused(api.post(path, &with(incident("i", 1), fault.clone())).await, 422, cause);
        }
    }
    refused(act(api, "i", "m1", "accept").await, 404, "no incident");
    refused(act(api, "i", "m1", "time-out").await, 422, "accept");
    let viewer = token(api, json!({"name": "viewer", "role": "viewer"})).await;
    viewer.post("/v1/incidents", &incident("i", 1)).await.expect(403);
    assert_eq!(viewer.get("/v1/incidents").await.ok()["incidents"], json!([]));

    add_unit(api, "b1", 1.0, json!({"service": "boat"})).await;
    let both =
        json!({"needs": {"boat": 1, "ambulance": 1}, "capabilities": {"ambulance": ["als"]}});
    assert_eq!(states(&open(api, with(incident("i", 1), both)).await), "b1 offered");
}

#[tokio::test]
async fn a_drill_keeps_no_real_unit_and_stays_off_the_live_address() {
    let site = site(&[1.0]).await;
    let api = &site.hailer;
    let live = site.channel.consume_from(site.channel.dispatch()).await;
    let drills = site.channel.consume_from(site.channel.drills()).await;
    let trainee = token(api, json!({"name": "t", "role": "sender", "drills_only": true})).await;
    let needs = json!({"drill": true, "needs": {"ambulance": 1}});
    trainee.raise(&with(alert_at_centre("exercise"), needs)).await;
    until_states(api, "exercise", "m1 offered").await;
    let told = drills.told("hailer.assignment", "exercise", 1).await;
    assert_eq!(told[0].event["data"]["drill"], true);
    act(&trainee, "exercise", "m1", "accept").await.ok();

    trainee.post("/v1/incidents", &incident("real", 1)).await.expect(403);
    assert_eq!(states(&open(api, incident("real", 1)).await), "m1 offered");
    act(&trainee, "real", "m1", "release").await.expect(403);
    act(&trainee, "exercise", "m1", "clear").await.ok();
    let unit = api.get("/v1/units/m1").await.ok();
    assert_eq!((&unit["incident"], &unit["fatigue"]), (&json!("real"), &json!(0.0)));
    assert_eq!(open(api, incident("second", 1)).await["shortfall"]["ambulance"], 1);
    assert_eq!(live.messages(1).await[0].subject(), "real");
}

#[tokio::test]
async fn an_alert_with_needs_opens_an_incident_that_follows_it() {
    let site = site(&[1.0, 2.0]).await;
    let api = &site.hailer;
    let alert = |needs| with(alert_at_centre("flood"), json!({"needs": needs}));
    refused(api.post("/v1/alerts", &alert(json!({"zeppelin": 1}))).await, 422, "zeppelin");
    api.raise(&alert(json!({"ambulance": 1}))).await;
    let opened = until_states(api, "flood", "m1 offered").await;
    assert_eq!([&opened["alert"], &opened["nature"]], ["flood", "Move away from the river"]);

    api.put("/v1/alerts/flood", &alert(json!({"ambulance": 2}))).await.ok();
    until_states(api, "flood", "m1 offered, m2 offered").await;
    api.post("/v1/alerts/flood/cancel", &json!({"reason": "error"})).await.ok();
    assert_eq!(until_states(api, "flood", "m1 released, m2 released").await["state"], "closed");
}

#[tokio::test]
async fn the_command_line_runs_an_incident() {
    let site = site(&[1.0, 2.0]).await;
    let cli = async |line: &str| site.hailer.cli(&line.split(' ').collect::<Vec<_>>()).await;
    let preview = cli("incident preview --at 33.64,-117.84 --needs ambulance").await.ok();
    assert!(preview.stdout.contains("m2"), "{}", preview.stdout);
    let opened = cli("incident open --id a/1 --at 33.64,-117.84 --needs ambulance=1 --json").await;
    assert_eq!(states(&opened.ok().json()), "m1 offered");
    for line in ["unit decline m1 a/1", "unit arrive m2", "unit clear m2", "incident rate a/1 m2 5"]
    {
        cli(line).await.ok();
    }
    assert!(cli("incident show a/1").await.ok().stdout.contains("cleared"));
    assert!(cli("incident why a/1").await.ok().stdout.contains("already"));
    cli("unit duty m1 off").await.ok();
    assert_eq!(
        each(&cli("unit list --json").await.ok().json()["units"], "state"),
        ["off-duty", "free"]
    );
    cli("incident close a/1").await.ok();
    assert!(cli("incident list").await.ok().stdout.contains("closed"));
    assert!(cli("unit accept m1").await.failed().stderr.contains("no incident"));
}

#[tokio::test]
async fn a_held_alert_sends_no_unit_until_it_is_approved() {
    let site = site_on(Kind::Mqtt, &[1.0, 2.0], "[alerts]\napprove_above = 1").await;
    let api = &site.hailer;
    let alert = with(alert_at_centre("flood"), json!({"needs": {"ambulance": 1}}));
    assert_eq!(api.raise(&alert).await["state"], "held");
    api.get("/v1/incidents/flood").await.expect(404);
    let second = token(api, json!({"name": "second", "role": "sender"})).await;
    second.post("/v1/alerts/flood/approve", &json!({})).await.ok();
    assert_eq!(states(&shown(api, "flood").await), "m1 offered");

    api.post("/v1/alerts/flood/cancel", &json!({"reason": "all-clear"})).await.ok();
    assert_eq!(states(&shown(api, "flood").await), "m1 offered");
}

#[tokio::test]
async fn the_demo_sends_units_and_replaces_the_one_that_declines() {
    let mut demo = tokio::process::Command::new(program("hailer"));
    let shown = run(demo.args(["demo", "--residents", "10", "--json"])).await.ok().json();
    let expected = "medic-1 declined, medic-2 accepted, engine-1 accepted, medic-3 accepted";
    assert_eq!(states(&shown["incident"]), expected);
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn the_benchmark_shows_a_gain_from_mutual_aid_on_seattle_split_in_two() {
    let out = tempfile::tempdir().unwrap();
    let mut bench = tokio::process::Command::new(program("hailer-bench"));
    bench.args(["fleet", "--split", "--every", "3", "--runs", "2", "--json"]);
    bench.arg("--incidents").arg(data("incidents/seattle-fire-calls.csv"));
    bench.arg("--stations").arg(data("places/seattle-fire-stations.csv"));
    let report = run(bench.arg("--out").arg(out.path())).await.ok().json();
    let borrowed = |policy: usize| report["policies"][policy]["borrowed"].as_f64().unwrap();
    assert!(borrowed(0) == 0.0 && 0.0 < borrowed(1) && borrowed(1) < borrowed(2), "{report}");
    assert!(report["aid_against_alone"]["mean_s"].as_f64().unwrap() < 0.0, "{report}");
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn the_benchmark_replays_seattles_busiest_day() {
    let calls = data("incidents/seattle-fire-calls.csv");
    let stations = data("places/seattle-fire-stations.csv");
    let out = tempfile::tempdir().unwrap();
    let mut bench = tokio::process::Command::new(program("hailer-bench"));
    bench.args(["fleet", "--runs", "1", "--json", "--out"]).arg(out.path());
    let report = run(bench.arg("--incidents").arg(calls).arg("--stations").arg(stations)).await;
    let report = report.ok().json();
    assert_eq!([&report["calls"], &report["units"]], [229, 36]);
    assert_eq!(report["policies"][2]["messages"], 229.0);
    assert!(std::fs::read_to_string(out.path().join("fleet.svg")).unwrap().contains("fitness"));
}
