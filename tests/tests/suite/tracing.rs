//! Following a request to its messages, and a message back to its request.

use std::collections::BTreeMap;

use hailer_adapters::{Fanout, Message};
use hailer_tests::*;
use reqwest::Method;
use serde_json::{Value, json};

fn trace(digit: &str) -> String {
    format!("00-{}-00f067aa0ba902b7-01", digit.repeat(32))
}

#[tokio::test]
async fn each_request_s_trace_reaches_its_own_messages_and_the_log() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Mqtt));
    let config = channel.section("city") + "[inlets.in]\nkind = 'alerts'\naddress = 'in'";
    let mut hailer = Hailer::prepare(database.url(), &config).env("HAILER_LOG_FORMAT", "json");
    hailer.up().await;
    let consumer = channel.consume_from([channel.alerts(), channel.dispatch()].concat()).await;
    let at = json!({"lat": 40, "lon": 40});
    hailer
        .put("/v1/subscribers/medic", &json!({"home": at, "unit": {"service": "ambulance"}}))
        .await
        .ok();
    let mut update = alert_at_centre("flood");
    update["headline"] = "Higher still".into();
    for (count, (method, path, body, parent)) in (1..).zip([
        (Method::POST, "/v1/alerts", alert_at_centre("flood"), trace("a")),
        (Method::PUT, "/v1/alerts/flood", update, "nonsense".into()),
        (Method::POST, "/v1/incidents", json!({"at": at, "needs": {"ambulance": 1}}), trace("b")),
    ]) {
        let request =
            hailer.request(method, path).header("traceparent", parent).header("tracestate", "a=1");
        Reply::to(request.json(&body)).await.ok();
        consumer.messages(count).await;
    }
    run(hailer
        .command(&["alert", "cancel", "flood", "--reason", "error"])
        .env("TRACEPARENT", trace("c")))
    .await
    .ok();
    consumer.messages(4).await;
    let to = channel.destination(&["in"], Fanout::Batch);
    let link = within("a link", channel.broker().connect(std::slice::from_ref(&to))).await.unwrap();
    let mut message =
        Message::new(0, "1".into(), to, None, alert_at_centre("inlet").to_string().into(), None);
    message.headers.push(("traceparent".into(), trace("d").into()));
    link.send(vec![message]);

    let heard = consumer.messages(5).await;
    let traces =
        Vec::from_iter(heard.iter().map(|one| one.event["traceparent"].as_str().map(String::from)));
    assert_eq!(traces, [Some("a"), None, Some("b"), Some("c"), Some("d")].map(|it| it.map(trace)));
    assert_eq!(heard[0].event["tracestate"], "a=1");
    let log: Vec<Value> =
        hailer.log().lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let has = |digit: &str, name: &str, value: &str| {
        log.iter().any(|line| line["span"]["trace_id"] == digit.repeat(32) && line[name] == value)
    };
    assert!(has("a", "message", "accepted") && has("d", "message", "accepted"), "{log:?}");
    assert!(
        has("b", "route", "POST /v1/incidents") && has("c", "route", "POST /v1/alerts/{id}/cancel"),
        "{log:?}"
    );

    let order = hailer.cli(&["message", heard[2].id(), "--json"]).await.ok().json();
    assert_eq!(
        (&order["type"], &order["traceparent"]),
        (&json!("hailer.assignment"), &json!(trace("b")))
    );
    assert_eq!(order["brokers"][0]["recipients"], json!(["medic"]));
}

#[tokio::test]
async fn the_report_why_and_a_lookup_give_the_ids_that_the_consumers_got() {
    // Batches end at a change of language, and are split for this limit.
    let batches = Channel::new(Kind::Mqtt).batch();
    let config = batches.section("bulk") + "max_packet_size = 1200";
    let Site { hailer, channel, database } = &Site::with(Channel::new(Kind::Nats), &config).await;
    database.add_town([400, 30, 1]).await;
    database
        .execute(&format!("UPDATE subscribers SET language = 'es' WHERE id = '{}'", resident(7)))
        .await;
    let consumers = [("city", channel.consume().await), ("bulk", batches.consume().await)];
    let mut alert = alert_at_centre("flood");
    alert["translations"] = json!({"es": {"headline": "Salga"}});
    hailer.raise(&alert).await;
    hailer.sent("flood").await;
    hailer.post("/v1/alerts/flood/cancel", &json!({"reason": "all-clear"})).await.ok();

    let (mut sent, mut messages) = (BTreeMap::new(), Vec::new());
    for (broker, consumer) in &consumers {
        consumer.told("hailer.cancel", "flood", 431).await;
        for heard in consumer.heard() {
            let version = &heard.event["data"]["version"];
            sent.extend(
                heard
                    .recipients()
                    .map(|to| (format!("{version} {broker} {to}"), json!(heard.id()))),
            );
            messages.push((*broker, heard));
        }
    }
    let is_settled = |report: &Value| {
        report["recipients"].as_array().unwrap().iter().all(|it| it["outcome"] == "confirmed")
    };
    let report = hailer.get_until("/v1/alerts/flood/report", is_settled).await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |it: &Value| {
        (
            format!("{} {} {}", it["version"], text(&it["broker"]), text(&it["subscriber"])),
            it["message_id"].clone(),
        )
    };
    assert_eq!(
        BTreeMap::from_iter(report["recipients"].as_array().unwrap().iter().map(line)),
        sent
    );
    let csv = hailer.get("/v1/alerts/flood/report?format=csv").await.text;
    assert!(csv.contains(&format!(",{}\n", messages[0].1.id())));

    let why = hailer.get(&format!("/v1/alerts/flood/recipients/{}", resident(7))).await.ok();
    assert_eq!(why["notifications"].as_array().unwrap().len(), 4);
    for one in why["notifications"].as_array().unwrap() {
        assert_eq!(
            one["message_id"],
            sent[&format!("{} {} {}", one["version"], text(&one["broker"]), resident(7))]
        );
    }
    for (broker, heard) in
        messages.iter().filter(|(broker, heard)| *broker == "bulk" || heard.tier() == "low")
    {
        let found = hailer.get(&format!("/v1/messages/{}", heard.id())).await.ok();
        let on =
            found["brokers"].as_array().unwrap().iter().find(|it| it["broker"] == *broker).unwrap();
        assert_eq!(
            (&on["recipients"], &on["outcome"]),
            (&heard.event["data"]["recipients"], &json!("confirmed"))
        );
        assert_eq!(
            (&found["type"], &found["language"]),
            (&heard.event["type"], &heard.event["data"]["language"])
        );
    }

    let path = format!("/v1/messages/{}", messages[0].1.id());
    let viewer = hailer.post("/v1/tokens", &json!({"role": "viewer"})).await.ok();
    hailer.with_token(&text(&viewer["token"])).get(&path).await.expect(403);
    hailer
        .get(&format!("/v1/messages/{}{}", "0".repeat(24), &messages[0].1.id()[24..]))
        .await
        .expect(404);
    hailer.get("/v1/messages/flood").await.expect(422);
}
