//! docs/asyncapi.yaml says what is really sent.

use std::collections::BTreeSet;

use hailer_adapters::Fanout;
use hailer_tests::{CENTRE, Channel, Database, Hailer, Kind, alert_at_centre, python, run};
use serde_json::json;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn real_messages_and_addresses_match_the_asyncapi_document() {
    let database = Database::create().await;
    let (mut config, mut brokers) =
        (String::from("[events]\n[positions]\non_broker = true\n"), Vec::new());
    for kind in Kind::BROKERS {
        for (mode, channel) in [("each", Channel::new(kind)), ("batch", Channel::new(kind).batch())]
        {
            config += &channel.section(&format!("{kind}-{mode}"));
            config += "include_contact = ['sms']\n";
            let events = vec![channel.destination(&["events"], Fanout::Each)];
            let everything = [channel.alerts(), channel.dispatch(), events].concat();
            brokers.push((kind, channel.consume_from(everything).await, channel));
        }
    }
    let hailer = Hailer::start(&database, &config).await;
    let all_hear = async |kind, subject| {
        for (_, consumer, _) in &brokers {
            consumer.told(kind, subject, 1).await;
        }
    };

    let here = json!({"lat": CENTRE.0, "lon": CENTRE.1});
    let unit = json!({"service": "ambulance", "on_duty": true, "capabilities": ["als"]});
    let subscriber = json!({"home": here, "contact": {"sms": "+15550100"}, "unit": unit});
    hailer.put("/v1/subscribers/medic.12", &subscriber).await.ok();
    let position = json!([{"id": "medic.12", "lat": CENTRE.0, "lon": CENTRE.1}]);
    hailer.post("/v1/positions", &position).await.ok();

    let mut alert = alert_at_centre("flood");
    hailer.raise(&alert).await;
    all_hear("hailer.alert", "flood").await;
    for text in ["instruction", "short_text", "description"] {
        alert[text] = json!("Go uphill");
    }
    alert["attributes"] = json!({"severity": "severe"});
    hailer.put("/v1/alerts/flood", &alert).await.ok();
    all_hear("hailer.update", "flood").await;
    hailer.post("/v1/alerts/flood/cancel", &json!({"reason": "error"})).await.ok();
    all_hear("hailer.cancel", "flood").await;

    let incident = json!({"id": "fall", "at": here, "needs": {"ambulance": 1}, "priority": 2,
        "nature": "Fall", "address": "The mill", "notes": "Side door", "capabilities": ["als"]});
    hailer.post("/v1/incidents", &incident).await.expect(201);
    all_hear("hailer.assignment", "fall").await;
    hailer.put("/v1/facilities/general", &json!({"at": here})).await.ok();
    for (answer, body) in [("arrive", json!({})), ("transport", json!({"destination": "general"}))]
    {
        hailer.post(&format!("/v1/incidents/fall/units/medic.12/{answer}"), &body).await.ok();
    }
    all_hear("hailer.inbound", "fall/medic.12").await;
    hailer.post("/v1/incidents/fall/close", &json!({})).await.ok();
    all_hear("hailer.stand-down", "fall").await;

    hailer.put("/v1/scopes/team:red", &json!({})).await.ok();
    let member = json!({"scopes": ["team:red"], "privacy": {"team-map": "100 m"}});
    for id in ["medic.12", "chief"] {
        hailer.put(&format!("/v1/subscribers/{id}"), &member).await.ok();
    }
    let team = json!([{"purpose": "team-map", "dimension": "team"}]);
    hailer.put("/v1/subscribers/chief/position-subscriptions", &team).await.ok();
    all_hear("hailer.position", "positions/medic.12").await;
    hailer.put("/v1/subscribers/chief/position-subscriptions", &json!([])).await.ok();
    all_hear("hailer.position-ended", "positions/medic.12").await;

    hailer
        .put("/v1/subscribers/chief/event-subscriptions", &json!([{"topic": "river"}]))
        .await
        .ok();
    let reading = json!({"topic": "river/level", "source": "gauge", "sequence": 1, "place": here,
        "attributes": {"level": 2}, "quality": {"confidence": 0.9}});
    hailer.post("/v1/events", &reading).await.ok();
    for (_, consumer, _) in &brokers {
        consumer.until("the event", |all| all.iter().any(|one| one.kind() == "hailer.event")).await;
    }

    let mut sent = Vec::new();
    for (kind, consumer, channel) in &brokers {
        let heard = consumer.heard();
        assert_eq!(heard.iter().map(|one| one.kind()).collect::<BTreeSet<_>>().len(), 9);
        sent.extend(heard.iter().map(|one| {
            let address = &one.address[channel.prefix.len() + 1..];
            json!({"server": kind.name(), "address": address, "event": *one.event})
        }));
    }
    let file = hailer.write("sent.json", json!(sent).to_string());
    assert_eq!(run(python("tests/check_asyncapi.py").arg(file)).await.ok().json(), sent.len());
}
