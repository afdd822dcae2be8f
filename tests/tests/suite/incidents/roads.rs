//! Choosing by a real router's times.

use axum::extract::State;
use axum::http::StatusCode;
use hailer_tests::{Router, program, run};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::*;

/// West, south, east and north.
const BALTIMORE: [f64; 4] = [-76.64, 39.26, -76.54, 39.31];
const HARRISBURG: [f64; 4] = [-76.90, 40.24, -76.78, 40.30];

async fn site_with(url: &str, deadline: &str, more: &str) -> Site {
    site_on(Kind::Mqtt, &[], &format!("{more}\n[roads]\nurl = '{url}'\ndeadline = '{deadline}'"))
        .await
}

async fn on_a_road(
    router: &Router,
    [west, south, east, north]: [f64; 4],
    random: &mut Random,
) -> Value {
    loop {
        let (lon, lat) = (random.random_range(west..east), random.random_range(south..north));
        // With a second point, OSRM leaves out the stubs of road at the map's edge that join no other.
        let both = format!("{lon},{lat};{},{}", west.midpoint(east), south.midpoint(north));
        let found = &router.get(&format!("table/v1/driving/{both}")).await["sources"][0];
        if found["distance"].as_f64().unwrap() < 100.0 {
            return json!({"lat": found["location"][1], "lon": found["location"][0]});
        }
    }
}

async fn add_stations(
    api: &Api,
    router: &Router,
    map: [f64; 4],
    count: usize,
    random: &mut Random,
) -> Vec<Value> {
    let mut homes = Vec::new();
    for number in 0..count {
        homes.push(on_a_road(router, map, random).await);
        let unit = json!({"home": homes[number], "unit": {"service": "ambulance"}});
        api.put(&format!("/v1/subscribers/u{number}"), &unit).await.ok();
    }
    homes
}

/// The seconds from each of `homes`, as the router itself gives them.
async fn seconds_to(router: &Router, at: &Value, homes: &[Value]) -> Vec<f64> {
    let points = Vec::from_iter(
        [at].into_iter().chain(homes).map(|it| format!("{},{}", it["lon"], it["lat"])),
    );
    let table = router.get(&format!("table/v1/driving/{}?destinations=0", points.join(";"))).await;
    table["durations"].as_array().unwrap()[1..]
        .iter()
        .map(|row| row[0].as_f64().unwrap_or(f64::INFINITY))
        .collect()
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn the_unit_that_is_offered_is_the_fastest_by_road() {
    for (name, map) in [("baltimore", BALTIMORE), ("harrisburg", HARRISBURG)] {
        let (router, mut random) = (Router::start(name).await, Random::seed_from_u64(1));
        let Site { hailer, .. } = &site_with(&router.url, "3 s", "").await;
        let homes = add_stations(hailer, &router, map, 40, &mut random).await;
        let (mut fastest, mut not_nearest) = (0, 0);
        for number in 0..200 {
            let (id, at) = (format!("c{number}"), on_a_road(&router, map, &mut random).await);
            let offered =
                open(hailer, with(incident(&id, 1), json!({"at": at}))).await["assignments"][0]
                    .clone();
            let unit: usize = offered["unit"].as_str().unwrap()[1..].parse().unwrap();
            let seconds = seconds_to(&router, &at, &homes).await;
            let is_fastest = seconds.iter().all(|&other| seconds[unit] <= other);
            fastest += u32::from(
                is_fastest && offered["eta_source"] == "road" && offered["eta_s"] == seconds[unit],
            );
            let far = |home: &Value| {
                let gap = |name: &str| home[name].as_f64().unwrap() - at[name].as_f64().unwrap();
                gap("lat").hypot(gap("lon") * map[1].to_radians().cos())
            };
            not_nearest += u32::from(homes.iter().any(|home| far(home) < far(&homes[unit])));
            hailer.post(&format!("/v1/incidents/{id}/close"), &json!({})).await.ok();
        }
        println!(
            "{name}: the fastest at {fastest} of 200 calls, and not the nearest at {not_nearest}"
        );
        assert!(fastest >= 198 && not_nearest >= 20, "{name}: {fastest}, {not_nearest}");
    }
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn every_later_choice_is_by_road_too_and_a_point_off_the_map_is_not() {
    let (router, mut random) = (Router::start("baltimore").await, Random::seed_from_u64(2));
    let Site { hailer, .. } =
        &site_with(&router.url, "3 s", "divert = 'auto'\ndivert_margin = '1 s'").await;
    let homes = add_stations(hailer, &router, BALTIMORE, 4, &mut random).await;
    let outside = json!({"home": {"lat": 39.5, "lon": -76.6}, "unit": {"service": "ambulance"}});
    hailer.put("/v1/subscribers/outside", &outside).await.ok();

    open(hailer, with(call("ankle", 5, 0.0), json!({"at": homes[0]}))).await;
    let declined = act(hailer, "ankle", "u0", "decline").await.ok();
    let second: usize = declined["assignments"][1]["unit"].as_str().unwrap()[1..].parse().unwrap();
    let arrest = open(hailer, with(call("arrest", 1, 0.0), json!({"at": homes[second]}))).await;
    assert_eq!(
        (states(&arrest), &arrest["assignments"][0]["eta_source"]),
        (format!("u{second} offered"), &json!("road"))
    );
    assert_eq!(each(&shown(hailer, "ankle").await["assignments"], "eta_source"), ["road"; 3]);
    let choices = hailer.get("/v1/incidents/ankle/choices").await.ok();
    assert_eq!(each(&choices["choices"][0]["passed_over"], "reason"), ["no-road"]);

    let far = hailer
        .post(
            "/v1/incidents/preview",
            &with(incident("far", 1), json!({"at": {"lat": 39.45, "lon": -76.6}})),
        )
        .await
        .ok();
    assert!(far["choices"][0]["straight_line_because"].as_str().unwrap().contains("no road"));
    assert_eq!(far["choices"][0]["chosen"], json!(["outside"]));
    assert!(
        each(&far["choices"][0]["candidates"], "eta_source")
            .iter()
            .all(|it| *it == "straight-line")
    );
    let checked = run(&mut hailer.command(&["check", "--config", "hailer.toml"])).await.ok();
    assert!(checked.stdout.contains("4 of 5 units' stations"), "{}", checked.stdout);

    for (id, at) in [("in-town", &homes[3]), ("county", &outside["home"])] {
        hailer.put(&format!("/v1/facilities/{id}"), &json!({"at": at})).await.ok();
    }
    let ranked = hailer.get("/v1/incidents/ankle/destinations").await.ok()["destinations"].clone();
    assert_eq!(each(&ranked, "eta_source"), ["road", "straight-line"]);
    assert_eq!(ranked[0]["eta_s"], seconds_to(&router, &homes[3], &homes[..1]).await[0]);
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn a_frozen_router_costs_no_offer_and_serves_again_once_it_thaws() {
    let (router, mut random) = (Router::start("harrisburg").await, Random::seed_from_u64(3));
    let Site { hailer, .. } = &site_with(&router.url, "2 s", "").await;
    let homes = add_stations(hailer, &router, HARRISBURG, 3, &mut random).await;
    let source = async |id: &str, at: &Value| {
        open(hailer, with(incident(id, 1), json!({"at": at}))).await["assignments"][0]["eta_source"]
            .clone()
    };
    router.freeze();
    assert_eq!(source("first", &homes[0]).await, "straight-line");
    assert!(
        hailer
            .cli(&["incident", "why", "first"])
            .await
            .ok()
            .stdout
            .contains("did not answer within 1600 ms")
    );
    assert_eq!(source("second", &homes[1]).await, "straight-line");
    let metrics = hailer.get("/metrics").await.text;
    assert!(
        metrics.contains("hailer_router_down 1") && !metrics.contains(r#"outcome="failed"} 2"#),
        "{metrics}"
    );
    assert_eq!(hailer.get("/v1/status").await.ok()["roads"]["up"], false);
    run(&mut hailer.command(&["check", "--config", "hailer.toml"])).await.failed();

    router.thaw();
    hailer.get_until("/v1/status", |status| status["roads"]["up"] == true).await;
    assert_eq!(source("third", &homes[2]).await, "road");
}

#[tokio::test]
async fn no_nonsense_from_a_router_loses_an_offer() {
    let end = json!({"distance": 1});
    let table = |seconds: Value| {
        json!({"code": "Ok", "durations": [[seconds]], "sources": [end], "destinations": [end]})
            .to_string()
    };
    let (telling, told) = tokio::sync::watch::channel((StatusCode::OK, String::new()));
    let sound = table(json!(0));
    let reply =
        async move |State(told): State<tokio::sync::watch::Receiver<(StatusCode, String)>>,
                    uri: axum::http::Uri| {
            if uri.path().contains("/0.000000,0.000000") {
                (StatusCode::OK, sound)
            } else {
                told.borrow().clone()
            }
        };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let Site { hailer, .. } =
        &site_with(&format!("http://{}", listener.local_addr().unwrap()), "3 s", "").await;
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(reply).with_state(told)).into_future(),
    );
    add_unit(hailer, "m1", 3.0, json!({"service": "ambulance"})).await;

    for (number, (status, body, expected)) in (0..).zip([
        (200, table(json!(400)), "road"),
        (200, table(json!(null)), "straight-line"),
        (200, table(json!(-1)), "straight-line"),
        (200, table(json!(0)), "straight-line"),
        (200, table(json!(1e12)), "straight-line"),
        (200, table(json!("soon")), "straight-line"),
        (200, json!({"code": "Ok", "durations": []}).to_string(), "straight-line"),
        (400, json!({"code": "TooBig"}).to_string(), "straight-line"),
        (502, "<html>".into(), "straight-line"),
        (200, " ".repeat(2 << 20), "straight-line"),
    ]) {
        telling.send_replace((StatusCode::from_u16(status).unwrap(), body));
        hailer.get_until("/v1/status", |status| status["roads"]["up"] == true).await;
        let opened = open(hailer, call(&format!("c{number}"), 3, f64::from(number) / 100.0)).await;
        assert_eq!(each(&opened["assignments"], "eta_source"), [expected], "{number}");
        hailer.post(&format!("/v1/incidents/c{number}/close"), &json!({})).await.ok();
    }
}

#[tokio::test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared/data")]
async fn the_fleet_comparison_drives_on_the_map() {
    let (router, out) = (Router::start("baltimore").await, tempfile::tempdir().unwrap());
    let mut command = tokio::process::Command::new(program("hailer-bench"));
    command.args([
        "fleet",
        "--json",
        "--runs",
        "1",
        "--units",
        "5",
        "--calls",
        "120",
        "--roads",
        &router.url,
    ]);
    let report = run(command.arg("--out").arg(out.path())).await.ok().json();
    assert_eq!(
        each(&report["policies"], "policy"),
        ["nearest unit", "fitness", "fitness by road", "with diversion"]
    );
    assert!(report["policies"].as_array().unwrap().iter().all(|it| it["unanswered"] == 0.0));
    assert!(report["policies"][3]["messages"].as_f64().unwrap() > 120.0);
    assert!(
        report["urgent_diversion_against_by_road"]["mean_s"].as_f64().unwrap() < 0.0,
        "{report}"
    );
}
