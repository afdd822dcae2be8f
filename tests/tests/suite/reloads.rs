//! Reading the configuration again while the dispatcher runs.

use std::collections::{BTreeMap, BTreeSet};

use hailer_adapters::{Destination, Fanout, Message, Settings, Subscription};
use hailer_tests::*;
use serde_json::{Value, json};

async fn reload(hailer: &Hailer) -> Reply {
    hailer.post("/v1/reload", &json!({})).await
}

async fn reloads_in_mid_alert_lose_nobody_and_keep_the_tiers_in_order(kind: Kind) {
    let channel = Channel::new(kind);
    let consumer = channel.consume_durably().await;
    let Site { hailer, database, .. } =
        &Site::with(channel, "max_rate = '100/s'\nwindow = 20").await;
    database.add_town([300, 300, 2400]).await;
    hailer.raise(&alert_at_centre("flood")).await;

    // One leaves the lane alone, and the others each replace it.
    let changes = [
        ("[http]", "[alerts]\ntrouble_percent = 20\n[http]"),
        (
            "window = 20",
            "window = 20\nmessage = { format = 'template', body = '{\"id\": {{ id }}, \"data\": {{ data }}}' }",
        ),
        ("100/s", "5000/s"),
    ];
    for (count, (old, new)) in (1..).zip(changes) {
        consumer.messages(count * 40).await;
        hailer.edit_config(|text| text.replace(old, new));
        hailer.hang_up();
        until("the reload", async || {
            hailer.log().matches("reloaded the configuration").count() == count
        })
        .await;
    }
    let progress = hailer.sent("flood").await;
    assert_eq!(
        (&progress["people"]["handed_over"], &progress["trouble"]),
        (&json!(3000), &json!([]))
    );
    let everyone = |heard: &[Heard]| {
        BTreeSet::from_iter(heard.iter().flat_map(Heard::recipients)).len() == 3000
    };
    let heard = consumer.until("everyone", everyone).await;
    assert!(heard.len() <= 3000 + 2 * 20, "{} messages", heard.len());
    let shaped =
        heard.iter().filter(|one| one.content_type.as_deref() == Some("application/json")).count();
    assert!((1..=2920).contains(&shaped), "{shaped} were in the new shape");
    let mut ids = BTreeMap::new();
    for one in &heard {
        assert_eq!(*ids.entry(one.recipient.clone()).or_insert(one.id()), one.id());
    }
    let tier = |name: &str, when: &str| progress["brokers"]["city"][name][when].as_f64().unwrap();
    assert!(
        tier("high", "last_ms") <= tier("medium", "first_ms")
            && tier("medium", "last_ms") <= tier("low", "first_ms")
    );
    assert_eq!(hailer.log().matches("connected").count(), 3, "{}", hailer.log());
}
on_every_broker!(reloads_in_mid_alert_lose_nobody_and_keep_the_tiers_in_order);

#[tokio::test]
async fn alerts_that_are_raised_during_reloads_are_each_accepted_and_sent() {
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::Nats), "window = 100\n[events]").await;
    database.add_town([5, 5, 5]).await;
    let consumer = channel.consume().await;
    let raising = async {
        for number in 0..30 {
            hailer.raise(&alert_at_centre(&format!("a{number}"))).await;
        }
    };
    let reloading = async {
        for window in 100..115 {
            hailer.edit_config(|text| {
                text.replace(&format!("window = {window}"), &format!("window = {}", window + 1))
            });
            assert_eq!(reload(hailer).await.ok()["changed"], json!(["brokers.city"]));
        }
    };
    tokio::join!(raising, reloading);
    for number in 0..30 {
        consumer.told("hailer.alert", &format!("a{number}"), 15).await;
    }
    let metrics = hailer.get("/metrics").await.text;
    assert_eq!(metrics.matches("# TYPE hailer_recipients ").count(), 1);
    let tasks = hailer.get("/v1/status").await.ok()["tasks"].clone();
    assert!(tasks.as_array().unwrap().iter().all(|task| task["up"] == true), "{tasks}");
}

#[tokio::test]
async fn what_would_stop_a_working_broker_is_refused_and_the_old_configuration_goes_on() {
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::Mqtt), "max_rate = '1/s'").await;
    database.add_town([1000, 0, 0]).await;
    let consumer = channel.consume().await;
    hailer.raise(&alert_at_centre("flood")).await;
    consumer.messages(1).await;
    let closed = format!("mqtt://127.0.0.1:{}", free_port());
    let mut good = String::new();
    hailer.edit_config(|text| std::mem::replace(&mut good, text));
    for (old, new, cause) in [
        ("max_rate =", "max_rate", "hailer.toml: line"),
        ("max_rate", "max_rat", "max_rat"),
        (&good[good.find("[brokers.city]").unwrap()..], "", "the file has none"),
        (channel.url.as_str(), closed.as_str(), "works as it is"),
        ("brokers.city", "brokers.town", "cannot be removed or renamed while"),
    ] {
        hailer.write("hailer.toml", good.replace(old, new) + "\n[alerts]\napprove_above = 1");
        let refused = hailer.cli(&["reload"]).await;
        assert!(
            refused.code == Some(1) && refused.stderr.contains(cause),
            "{new}: {}",
            refused.stderr
        );
        let status = hailer.get("/v1/status").await.ok();
        assert!(status["configuration"]["refused"].as_str().unwrap().contains(cause));
        assert_eq!(
            (&status["approve_above"], &status["brokers"][0]["up"]),
            (&Value::Null, &json!(true))
        );
    }
    assert!(hailer.get("/metrics").await.text.contains("hailer_configuration_applied 0"));
    let sender = hailer.post("/v1/tokens", &json!({"role": "sender"})).await.ok();
    hailer
        .with_token(sender["token"].as_str().unwrap())
        .post("/v1/reload", &json!({}))
        .await
        .expect(403);

    // What can be applied is, and the rest is named each time until the restart.
    let config =
        good.replace("1/s", "1000/s").replace("[database]", "[database]\nmax_connections = 5");
    hailer.write("hailer.toml", config);
    for changed in [json!(["brokers.city"]), json!([])] {
        let expected = json!({"changed": changed, "restart_needed": ["database.max_connections"], "warnings": []});
        assert_eq!(reload(hailer).await.ok(), expected);
    }
    assert!(
        hailer
            .cli(&["reload"])
            .await
            .stderr
            .contains("only after a restart: database.max_connections")
    );
    consumer.told("hailer.alert", "flood", 1000).await;
    hailer
        .get_until("/v1/audit?subject=configuration", |trail| {
            trail["entries"][2]["action"] == "configuration.reload"
        })
        .await;
}

#[tokio::test]
async fn brokers_inlets_and_hazards_come_and_go() {
    let database = Database::create().await;
    let hailer = &Hailer::start(&database, "[inlets.in]\nkind = 'alerts'\naddress = 'in'").await;
    let log = hailer.log();
    database.add_town([1, 0, 0]).await;
    let url = log.split_whitespace().find(|word| word.starts_with("mqtt://")).unwrap();
    let embedded = hailer_adapters::open(Settings::new("test", url)).unwrap();
    let to = |name: &str, fanout| std::sync::Arc::new(Destination::new(vec![name.into()], fanout));
    let consumer =
        Consumer::start(embedded.clone(), Subscription::new(vec![to("alerts/high", Fanout::Each)]))
            .await;
    let link = within("a link", embedded.connect(&[])).await.unwrap();
    for id in ["before", "after"] {
        link.send(vec![Message::new(
            0,
            id.into(),
            to("in", Fanout::Batch),
            None,
            alert_at_centre(id).to_string().into(),
            None,
        )]);
        consumer.told("hailer.alert", id, 1).await;
        reload(hailer).await.ok();
    }
    assert_eq!(hailer.checked("brokers").await["ok"], true);

    let channel = Channel::new(Kind::Kafka);
    let consumer = channel.consume().await;
    let added = channel.section("city")
        + "[hazards.lahar]\nhigh = '1 km'\nmedium = '2 km'\nreach = '3 km'\n[http]";
    hailer.edit_config(|text| text.split("[inlets.in]").next().unwrap().replace("[http]", &added));
    assert_eq!(
        reload(hailer).await.ok()["changed"],
        json!(["brokers.city", "hazards.lahar", "inlets.in"])
    );
    let mut lahar = alert_at_centre("lahar");
    lahar["hazard"] = "lahar".into();
    hailer.raise(&lahar).await;
    assert_eq!(consumer.told("hailer.alert", "lahar", 1).await[0].event["data"]["hazard"], "lahar");
    let names_the_old = |text: &str| text.contains("embedded") || text.contains("inlet");
    hailer.get_until("/v1/status", |status| !names_the_old(&status.to_string())).await;
    let metrics = hailer.get("/metrics").await.text;
    let gauges =
        ["hailer_broker_up", "hailer_lane_served", "hailer_task_up", "hailer_inlet_listening"];
    let stale = metrics
        .lines()
        .find(|line| gauges.iter().any(|it| line.starts_with(it)) && names_the_old(line));
    assert_eq!(stale, None);
}

#[tokio::test]
async fn a_secret_in_any_setting_is_read_again_for_the_next_connection() {
    let mut server = Server::prepare(Kind::Nats);
    server.configure("authorization { token: first, timeout: 60 }");
    server.up().await;
    let database = Database::create().await;
    let mut hailer = Hailer::prepare(
        database.url(),
        &(Channel::on(server.url()).section("city") + "token = '${file:token}'"),
    );
    hailer.write("token", "first\n");
    hailer.up().await;
    hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;
    server.stop().await;
    hailer.write("token", "second\n");
    server.write("extra.conf", "authorization { token: second, timeout: 60 }");
    server.up().await;
    until("the new token", async || hailer.log().contains("in its file has changed")).await;
    database.add_town([1, 0, 0]).await;
    hailer.raise(&alert_at_centre("flood")).await;
    assert_eq!(hailer.sent("flood").await["people"]["handed_over"], 1);
}

#[tokio::test]
async fn a_reload_says_when_another_dispatcher_goes_on_sending_as_before() {
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::Mqtt), "window = 10").await;
    hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;
    let second = Hailer::start(database, &(channel.section("city") + "window = 10")).await;
    for (one, count) in [(&second, 1), (hailer, 0)] {
        one.edit_config(|text| text.replace("window = 10", "window = 20"));
        let warnings = reload(one).await.ok()["warnings"].to_string();
        assert_eq!(warnings.matches("Reload that one too").count(), count, "{warnings}");
    }
}
