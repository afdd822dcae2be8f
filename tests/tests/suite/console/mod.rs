//! The console, in real Chromium. What the operator does and sees is in `console/tests`.

mod alerts;
mod incidents;
mod map;
mod neighbours;
mod roster;
mod system;

use std::collections::BTreeMap;
use std::fs;

use hailer_tests::*;
use serde_json::json;
use tokio::process::Command;
use tokio::sync::Mutex;

async fn token(hailer: &Hailer, name: &str, role: &str, drills_only: bool) -> String {
    let new = json!({"name": name, "role": role, "drills_only": drills_only});
    hailer.post("/v1/tokens", &new).await.expect(201)["token"].as_str().unwrap().into()
}

async fn add_ambulance(hailer: &Hailer, id: &str, miles: f64) {
    let (lat, lon) = north_of_centre(miles);
    let unit = json!({"home": {"lat": lat, "lon": lon}, "unit": {"service": "ambulance"}});
    hailer.put(&format!("/v1/subscribers/{id}"), &unit).await.ok();
}

/// Plays a scenario of `console/tests`, with these variables in its environment.
async fn play(scenario: &str, hailer: &Hailer, given: &[(&str, &str)]) {
    static ONE_BROWSER: Mutex<()> = Mutex::const_new(());
    let console = root().join("console");
    assert!(console.join("node_modules/playwright-core").is_dir(), "run `npm ci` in console/");

    let _turn = ONE_BROWSER.lock().await;
    let mut node = Command::new("node");
    node.args(["tests/run.js", scenario]).current_dir(console).kill_on_drop(true);
    node.env("HAILER_URL", hailer.url()).env("ADMIN", ADMIN_TOKEN).envs(given.iter().copied());
    // Each of its steps has a patience of its own.
    let ended = tokio::time::timeout(PATIENCE * 5, node.output()).await;
    let output = ended.expect("the scenario ends").expect("Node.js is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn tiers(heard: &[Heard]) -> BTreeMap<&str, &str> {
    heard.iter().flat_map(|one| one.recipients().map(|id| (id, one.tier()))).collect()
}

#[tokio::test]
async fn a_role_sees_only_what_it_may_do() {
    let config = "[alerts]\napprove_above = 1\n[services.ambulance]\nwait_if_undelivered = true\ntimeout = \"1 h\"";
    let Site { hailer, channel, database } = &Site::with(Channel::new(Kind::Nats), config).await;
    database.add_town([3, 0, 0]).await;
    add_ambulance(hailer, "medic-1", 1.0).await;
    hailer.put("/v1/scopes/team:red", &json!({})).await.ok();
    let incident = json!({"at": {"lat": CENTRE.0, "lon": CENTRE.1}, "needs": {"ambulance": 1},
                          "nature": "Fall from a roof"});
    hailer.post("/v1/incidents", &incident).await.ok();
    let phones = channel.consume().await;
    assert_eq!(hailer.raise(&alert_at_centre("flood")).await["state"], "held");
    let tokens = [
        ("REPORTER", &*token(hailer, "reporter", "reporter", false).await),
        ("VIEWER", &*token(hailer, "viewer", "viewer", false).await),
        ("TRAINEE", &*token(hailer, "trainee", "sender", true).await),
        ("SENDER", &*token(hailer, "sender", "sender", false).await),
    ];

    play("roles", hailer, &tokens).await;

    phones.told("hailer.alert", "flood", 4).await;
    assert_eq!(hailer.get("/v1/alerts/flood").await.ok()["approver"], "sender");
}

#[tokio::test]
async fn in_the_demo_phones_show_what_arrives_and_units_answer() {
    let (database, first, second) =
        (Database::create().await, Channel::new(Kind::Nats), Channel::new(Kind::RabbitMq));
    let config = first.section("first") + &second.section("second");
    let demo = ["demo", "--config", "hailer.toml", "--residents", "60", "--serve"];
    let mut hailer = Hailer::prepare(database.url(), &config).serving_by(&demo.map(String::from));
    hailer.up().await;
    until("the demo to serve", async || hailer.log().contains("Hailer is at")).await;

    play("demo", &hailer, &[]).await;

    let newest = hailer.get("/v1/alerts").await.ok()["alerts"][0]["id"].take();
    let progress = hailer.sent(newest.as_str().unwrap()).await;
    assert_eq!(progress["brokers"].as_object().unwrap().keys().collect::<Vec<_>>(), ["second"]);
    assert_eq!(progress["brokers"]["second"]["high"]["confirmed"], progress["audience"]["high"]);
}

#[tokio::test]
async fn the_types_are_those_of_the_openapi_document() {
    let site = Site::start(Kind::Nats).await;
    let mut node = Command::new("node");
    node.args(["openapi/generate.js", site.hailer.url()]).current_dir(root().join("console"));
    let output = node.output().await.expect("Node.js is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let file = "console/openapi/schemas.ts";
    let (kept, fresh) = (fs::read_to_string(root().join(file)), String::from_utf8(output.stdout));
    let (kept, fresh) = (kept.unwrap(), fresh.unwrap());
    let line = 1 + kept.lines().zip(fresh.lines()).take_while(|(old, new)| old == new).count();
    assert!(kept == fresh, "{file}:{line} differs from /openapi.json: run `scripts/console-types`");
}
