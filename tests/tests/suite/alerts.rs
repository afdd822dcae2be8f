//! Raising an alert: what is refused, what is sent, and what can be asked afterwards.

use std::collections::{BTreeMap, BTreeSet};

use hailer_tests::*;
use serde_json::{Value, json};

fn with(mut alert: Value, field: &str, value: Value) -> Value {
    alert[field] = value;
    alert.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    alert
}

#[tokio::test]
async fn bad_input_is_refused_by_name_and_nothing_is_sent() {
    let site = Site::start(Kind::Nats).await;
    let api = &site.hailer;
    site.database.add_town([1, 0, 0]).await;
    for (field, value, word) in [
        ("area", Value::Null, "area"),
        ("area", json!({"lat": 91, "lon": 0}), "latitude"),
        ("area", json!({"codes": ["SAME:999999"]}), "SAME:999999"),
        ("reach", json!(30), "unit"),
        ("reach", json!("30"), "unit"),
        ("raech", json!("1 mi"), "raech"),
        ("hazard", json!("dragon"), "flooding"),
        ("headline", json!(""), "headline"),
        ("brokers", json!(["county"]), "county"),
        ("brokers", json!([]), "brokers"),
        ("expires", json!("2001-01-01T00:00:00Z"), "expires"),
        ("id", json!("preview"), "preview"),
    ] {
        let problem = api.post("/v1/alerts", &with(alert_at_centre("a"), field, value)).await;
        assert!(problem.expect(422)["detail"].as_str().unwrap().contains(word), "{}", problem.text);
    }
    api.post("/v1/alerts?raech=1mi", &alert_at_centre("a")).await.expect(422);
    api.post_bytes("/v1/alerts", "application/json", b"{".into()).await.expect(422);
    let huge = api.post_bytes("/v1/alerts", "application/json", vec![b' '; 17 << 20]).await;
    assert!(huge.expect(413)["detail"].as_str().unwrap().contains("16 MiB"));
    assert_eq!(api.get("/v1/alerts").await.ok()["alerts"], json!([]));
}

#[tokio::test]
async fn the_same_alert_posted_again_is_one_alert() {
    let site = Site::start(Kind::Mqtt).await;
    let api = &site.hailer;
    site.database.add_town([2, 1, 0]).await;
    let consumer = site.channel.consume().await;
    let alert = alert_at_centre("a");
    let post = async || api.post("/v1/alerts", &alert).await.status;
    let mut statuses: [u16; 3] = tokio::join!(post(), post(), post()).into();
    statuses.sort();
    assert_eq!(statuses, [200, 200, 202]);
    api.post("/v1/alerts", &with(alert, "headline", "Other".into())).await.expect(409);
    api.sent("a").await;
    api.raise(&alert_at_centre("marker")).await;
    consumer.told("hailer.alert", "marker", 3).await;
    assert_eq!(consumer.heard().len(), 6);
}

#[tokio::test]
async fn each_recipient_gets_one_event_in_their_language() {
    let site = Site::start(Kind::Nats).await;
    let api = &site.hailer;
    for (id, language) in [("a.b", "es-US"), ("b", "fr")] {
        let record = json!({"home": {"lat": 33.65, "lon": -117.84}, "language": language});
        api.put(&format!("/v1/subscribers/{id}"), &record).await.ok();
    }
    api.put("/v1/subscribers/lost", &json!({})).await.ok();
    let consumer = site.channel.consume().await;
    let progress = api
        .raise(
            &json!({"id": "f/1", "hazard": "Flooding", "headline": "Leave", "instruction": "Go up.",
            "translations": {"es": {"headline": "Aléjese"}}, "area": {"lat": 33.64, "lon": -117.84},
            "expires": "2099-04-12T18:00:00Z"}),
        )
        .await;
    let audience = json!({"high": 2, "medium": 0, "low": 0, "unlocated": 1, "unreachable": 0});
    assert_eq!(progress["audience"], audience);

    let heard = consumer.told("hailer.alert", "f/1", 3).await;
    let to = |id: &str| heard.iter().find(|heard| heard.recipient.as_deref() == Some(id)).unwrap();
    assert_eq!(to("a.b").address, format!("{}.alerts.high.a%2Eb", site.channel.prefix));
    let mut data = to("a.b").event["data"].clone();
    data.as_object_mut().unwrap().remove("topic");
    assert_eq!(
        data,
        json!({"version": 1, "tier": "high", "recipients": ["a.b"], "hazard": "flooding",
               "language": "es", "headline": "Aléjese", "instruction": "Go up.",
               "expires": "2099-04-12T18:00:00Z", "drill": false})
    );
    assert_eq!(to("b").event["data"]["headline"], "Leave");
    assert_eq!(to("lost").tier(), "low");
    let brokers = api.sent("f%2F1").await["brokers"].take();
    assert_eq!(brokers["city"]["low"]["confirmed"], 1);
    assert!(
        brokers["city"]["high"]["last_ms"].as_f64() <= brokers["city"]["low"]["first_ms"].as_f64()
    );
}

async fn batches_are_bounded_and_have_one_text(kind: Kind) {
    let site = Site::with(Channel::new(kind).batch(), "").await;
    site.database.add_town([2500, 0, 0]).await;
    site.database.execute("UPDATE subscribers SET language = 'es' WHERE key % 3 = 0").await;
    let long_ids = (0..1500).map(|n| (format!("{n:064}"), north_of_centre(25.0)));
    site.database.add_homes(long_ids).await;
    let consumer = site.channel.consume().await;
    let translations = json!({"es": {"headline": "Aléjese"}});
    site.hailer.raise(&with(alert_at_centre("a"), "translations", translations)).await;

    let heard = consumer.told("hailer.alert", "a", 4000).await;
    let mut by_text: BTreeMap<_, usize> = BTreeMap::new();
    for message in &heard {
        assert!(
            message.recipients().count() <= 1000 && message.event.to_string().len() <= 64 << 10
        );
        assert!(message.address.ends_with(message.tier()));
        let language = message.event["data"]["language"].as_str().unwrap();
        *by_text.entry((message.tier(), language)).or_default() += message.recipients().count();
    }
    let expected = [(("high", "en"), 1667), (("high", "es"), 833), (("low", "en"), 1500)];
    assert_eq!(by_text, expected.into());
    assert!(heard.len() <= 10, "{} messages", heard.len());
}
on_every_broker!(batches_are_bounded_and_have_one_text);

#[tokio::test]
async fn nobody_listening_settles_one_recipient_but_not_a_batch() {
    let (each, batch) = (Channel::new(Kind::RabbitMq), Channel::new(Kind::RabbitMq).batch());
    let database = Database::create().await;
    let hailer = Hailer::start(&database, &(each.section("each") + &batch.section("batch"))).await;
    database.add_town([2, 1, 0]).await;
    hailer.raise(&alert_at_centre("a")).await;
    let stuck = hailer
        .get_until("/v1/alerts/a", |progress| {
            let brokers = &progress["brokers"];
            let cause = brokers["batch"]["high"]["cause"].as_str().unwrap_or_default();
            brokers["each"]["medium"]["unrouted"] == 1 && cause.contains("nobody listens")
        })
        .await;
    assert_eq!(stuck["state"], "sending");
    assert_eq!(stuck["brokers"]["batch"]["high"]["pending"], 2);
    let metrics = hailer.get("/metrics").await.text;
    for line in [
        r#"hailer_backlog_recipients{broker="batch",tier="high"} 2"#,
        r#"hailer_recipients_total{broker="each",tier="high",outcome="unrouted"} 2"#,
        r#"hailer_broker_up{broker="batch"} 1"#,
    ] {
        assert!(metrics.lines().any(|other| other == line), "{line} is not in {metrics}");
    }

    let consumer = batch.consume().await;
    consumer.told("hailer.alert", "a", 3).await;
    assert!(hailer.sent("a").await["brokers"]["batch"]["high"].get("cause").is_none());
    let confirmed = r#"hailer_time_to_confirm_seconds_count{broker="batch",tier="medium"} 1"#;
    assert!(hailer.get("/metrics").await.text.contains(confirmed));
}

#[tokio::test]
async fn brokers_narrow_the_audience_and_contacts_go_to_one_alone() {
    let (sms, app) = (Channel::new(Kind::Nats).batch(), Channel::new(Kind::Mqtt));
    let config = format!("{}include_contact = ['sms']\n{}", sms.section("sms"), app.section("app"));
    let database = Database::create().await;
    let hailer = Hailer::start(&database, &config).await;
    for (id, broker) in [("both", None), ("texts", Some("sms")), ("phone", Some("app"))] {
        let contact = json!({"sms": format!("+1555-{id}"), "email": "a@example.org"});
        let record =
            json!({"home": {"lat": 33.64, "lon": -117.84}, "broker": broker, "contact": contact});
        hailer.put(&format!("/v1/subscribers/{id}"), &record).await.ok();
    }
    let (gateway, phones) = (sms.consume().await, app.consume().await);

    hailer.raise(&alert_at_centre("all")).await;
    let contacts = json!({"both": {"sms": "+1555-both"}, "texts": {"sms": "+1555-texts"}});
    assert_eq!(gateway.told("hailer.alert", "all", 2).await[0].event["data"]["contacts"], contacts);
    let heard = phones.told("hailer.alert", "all", 2).await;
    assert!(heard.iter().all(|heard| heard.event["data"].get("contacts").is_none()));
    assert_eq!(phones.recipients(), BTreeSet::from(["both", "phone"].map(String::from)));

    let narrowed = hailer.raise(&with(alert_at_centre("one"), "brokers", json!(["app"]))).await;
    assert_eq!(
        (&narrowed["audience"]["high"], &narrowed["audience"]["unreachable"]),
        (&json!(2), &json!(1))
    );
    assert!(narrowed["brokers"].get("sms").is_none());
    let why = hailer.get("/v1/alerts/one/recipients/texts").await.ok();
    assert!(why["told"] == false && why["reason"].as_str().unwrap().contains("unreachable"));
}

#[tokio::test]
async fn the_command_line_sends_explains_and_reports() {
    let site = Site::start(Kind::Nats).await;
    let hailer = &site.hailer;
    let homes = [("=1+1", 1.0), ("mid", 15.0), ("far", 50.0)];
    site.database.add_homes(homes.map(|(id, miles)| (id.into(), north_of_centre(miles)))).await;
    let flags = ["--hazard", "fire", "--at", "33.64,-117.84", "--reach", "30 mi", "--id", "f 1"];
    let flags = [&flags[..], &["--headline", "Out\u{1b}[2J now"]].concat();

    let preview = hailer.cli(&[&["alert", "preview"], &flags[..]].concat()).await.ok().stdout;
    assert!(
        preview.contains("1 high, 1 medium, 0 low") && !preview.contains('\u{1b}'),
        "{preview}"
    );
    assert_eq!(hailer.get("/v1/alerts").await.ok()["alerts"], json!([]));
    let sent = hailer.cli(&[&["alert", "send", "--wait", "--json"], &flags[..]].concat()).await;
    assert_eq!(sent.ok().json()["state"], "sent");
    assert!(hailer.cli(&["alert", "list"]).await.ok().stdout.contains("f 1"));
    assert!(hailer.cli(&["alert", "show", "f 2"]).await.failed().stderr.contains("`f 2`"));

    let why = async |id| hailer.cli(&["alert", "why", "f 1", id, "--json"]).await.ok().json();
    let (mid, far) = (why("mid").await, why("far").await);
    assert_eq!((&mid["told"], &mid["tier"]), (&json!(true), &json!("medium")));
    assert!((mid["distance_m"].as_f64().unwrap() - 15.0 * 1609.344).abs() < 30.0);
    assert!(mid["notifications"][0]["at"].is_string());
    assert!(far["told"] == false && far["reason"].as_str().unwrap().contains("beyond"));

    let csv = hailer.cli(&["alert", "report", "f 1"]).await.ok().stdout;
    let lines: Vec<_> = csv.lines().map(|line| line.rsplitn(3, ',').last().unwrap()).collect();
    let expected = ["1,city,high,'=1+1,confirmed", "1,city,medium,mid,confirmed"];
    assert_eq!(lines[1..], expected);
    let report = hailer.cli(&["alert", "report", "f 1", "--json"]).await.ok().json();
    assert_eq!(report["recipients"][0]["subscriber"], "=1+1");
    assert_eq!(report["versions"][0]["state"], "sent");
}

#[tokio::test]
async fn old_alerts_are_pruned() {
    let site = Site::with(Channel::new(Kind::Nats), "[alerts]\nkeep = '1 s'").await;
    site.database.add_town([1, 0, 0]).await;
    let mut old = alert_at_centre("old");
    old["needs"] = json!({"ambulance": 1});
    for alert in [&old, &alert_at_centre("live")] {
        site.hailer.raise(alert).await;
        site.hailer.sent(alert["id"].as_str().unwrap()).await;
    }
    site.database.execute("UPDATE versions SET expires_at = now() WHERE alert = 'old'").await;
    until("it is pruned", async || site.hailer.get("/v1/alerts/old").await.status == 404).await;
    site.hailer.get("/v1/alerts/live").await.ok();
    let chunks = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM chunks");
    assert_eq!(chunks.fetch_one(&mut site.database.connect().await).await.unwrap(), 1);

    site.hailer.raise(&old).await;
    let incidents = site.hailer.get("/v1/incidents").await.ok();
    assert_eq!(
        incidents["incidents"].as_array().unwrap().len(),
        2,
        "the id is free for a new call"
    );
}
