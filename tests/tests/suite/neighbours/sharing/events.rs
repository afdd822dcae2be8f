//! Only the events that a neighbour wants go to it, and none goes further.

use hailer_adapters::Fanout;

use super::*;

const ON: &str = "[events]\nlateness = '0 s'\ncatch_up = '0 s'\n";

async fn subscribe(agency: &Agency, id: &str, wanted: Value) {
    agency.hailer.put(&format!("/v1/subscribers/{id}"), &json!({})).await.ok();
    agency.hailer.put(&format!("/v1/subscribers/{id}/event-subscriptions"), &wanted).await.ok();
}

async fn is_wanted(agency: &Agency, topic: &str, peers: usize) {
    let route = format!("/v1/events/demand?topic={topic}");
    agency.hailer.get_until(&route, |it| it["peers"] == peers && it["wanted"] == true).await;
}

async fn report(agency: &Agency, events: Value) {
    assert_eq!(agency.hailer.post("/v1/events", &events).await.ok()["rejected"], json!([]));
}

fn reading(id: &str, topic: &str, level: u32) -> Value {
    json!({"id": id, "topic": topic, "source": "gauge", "attributes": {"level": level}})
}

/// The topic and source of each event in the log, sorted, once `last` is among them.
async fn logged(agency: &Agency, last: &[&str]) -> Vec<String> {
    let lines = |page: &Value| {
        let all = page["events"].as_array().unwrap().iter();
        let mut lines = Vec::from_iter(
            all.map(|it| format!("{} {}", it["topic"], it["source"]).replace('"', "")),
        );
        lines.sort();
        lines
    };
    let has_all = |page: &Value| last.iter().all(|line| lines(page).iter().any(|it| it == line));
    lines(&agency.hailer.get_until("/v1/events", has_all).await)
}

#[tokio::test]
async fn what_is_wanted_crosses_once_for_all_subscribers() {
    let (offers, takes) = ("offer_events = ['river', 'wind']", "take_events = ['river', 'door']");
    let region =
        Region::start(Kind::RabbitMq, &[("irvine", offers, ON), ("tustin", takes, ON)]).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let own_street = json!([["level", ">", 3], ["street", "=", "Elm"]]);
    subscribe(tustin, "b", json!([{"topic": "river/north", "where": own_street}])).await;
    // Nothing that a subscriber has written crosses.
    peer(irvine, "tustin", |it| it["advert"]["wants"] == json!([{"topic": "river", "where": []}]))
        .await;
    subscribe(tustin, "c", json!([{"topic": "wind"}, {"topic": "door"}])).await;
    subscribe(tustin, "a", json!([{"topic": "river", "where": [["level", ">=", 2]]}])).await;
    is_wanted(irvine, "river/south", 1).await;
    let phones = tustin
        .channel
        .consume_from(vec![tustin.channel.destination(&["events"], Fanout::Each)])
        .await;

    let mut flood = reading("flood", "river/north", 4);
    flood["attributes"]["street"] = "Elm".into();
    let others =
        [reading("low", "river", 1), reading("gust", "wind", 9), reading("shut", "door", 9)];
    report(irvine, json!(others)).await;
    report(irvine, json!([flood, flood])).await;
    let heard = phones.messages(2).await;
    let mut told = Vec::from_iter(heard.iter().map(|one| one.recipient.clone().unwrap()));
    told.sort();
    assert_eq!(told, ["a", "b"]);
    assert_eq!(heard[0].event["data"]["attributes"], flood["attributes"]);
    let crossed = ["river peer:irvine:gauge", "river/north peer:irvine:gauge"];
    assert_eq!(logged(tustin, &[]).await, crossed);
    assert_eq!(peer(irvine, "tustin", |_| true).await["shared"]["events_sent"], 2);
}

#[tokio::test]
async fn a_rules_filter_crosses_and_its_alert_from_a_neighbours_event_does_not() {
    let rule = format!(
        "{ON}[rules.flood]\nwhen = 'river[level >= 2]'\n\
         alert = {{ hazard = 'fire', headline = 'High water', reach = '1 mi' }}\n"
    );
    let both = "alerts = 'live'\noffer_events = ['river']\ntake_events = ['river']";
    let region = Region::start(Kind::Nats, &[("irvine", both, ON), ("tustin", both, &rule)]).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    settle(irvine).await;
    peer(tustin, "irvine", |it| it["advert"]["outline"][0].is_array()).await;
    let wants = json!([{"topic": "river", "where": [["level", ">=", 2]]}]);
    peer(irvine, "tustin", |it| it["advert"]["wants"] == wants).await;
    is_wanted(irvine, "river", 1).await;

    let (lat, lon) = north_of_centre(1.0);
    let mut flood = reading("flood", "river", 4);
    flood["place"] = json!({"lat": lat, "lon": lon});
    report(irvine, json!([reading("low", "river", 1), flood])).await;
    tustin.hailer.get_until("/v1/matches", |page| page["matches"][0]["state"] == "done").await;
    assert_eq!(alert_ids(tustin).await.len(), 1);
    // This is offered after the rule's alert would have been.
    tustin.hailer.raise(&fire("last", circle(3.0))).await;
    irvine.hailer.sent("tustin:last").await;
    assert_eq!(peer(tustin, "irvine", |_| true).await["shared"]["alerts_offered"], json!(["last"]));
    assert_eq!(peer(irvine, "tustin", |_| true).await["shared"]["events_sent"], 1);
}

#[tokio::test]
async fn nothing_loops_in_a_triangle_whose_rules_emit_what_they_get() {
    let rule = |when: &str, emit: &str| {
        format!("{ON}[rules.echo]\nwhen = 'x/{when}'\nemit.topic = 'x/{emit}'\n")
    };
    let both = "offer_events = ['x']\ntake_events = ['x']";
    let rules = [rule("a", "b"), rule("b", "c"), rule("c", "a")];
    let all =
        [("irvine", both, &*rules[0]), ("orange", both, &rules[1]), ("tustin", both, &rules[2])];
    let region = Region::start(Kind::Nats, &all).await;
    let [irvine, orange, tustin] = &region.agencies[..] else { unreachable!() };
    for agency in &region.agencies {
        subscribe(agency, "all", json!([{"topic": "x"}])).await;
    }
    for agency in &region.agencies {
        is_wanted(agency, "x/last", 2).await;
    }
    report(irvine, reading("1", "x/a", 1)).await;
    logged(orange, &["x/c rule:echo"]).await;

    // Each of these leaves after anything that its agency would have passed on.
    for agency in [orange, tustin] {
        logged(agency, &["x/a peer:irvine:gauge", "x/b peer:irvine:rule:echo"]).await;
        report(agency, reading("2", "x/last", 1)).await;
    }
    let last = ["x/last peer:orange:gauge", "x/last peer:tustin:gauge"];
    assert_eq!(logged(irvine, &last).await, ["x/a gauge", "x/b rule:echo", last[0], last[1]]);
    assert_eq!(
        logged(tustin, &last[..1]).await,
        ["x/a peer:irvine:gauge", "x/b peer:irvine:rule:echo", "x/last gauge", last[0]]
    );
}

#[tokio::test]
async fn nothing_about_a_resident_crosses_and_only_what_is_taken_is_stored() {
    let rules = format!(
        "{ON}[rules.first]\nwhen = 'button'\nemit.topic = 'pressed'\n\
         [rules.second]\nwhen = 'pressed'\nemit.topic = 'x/second'\n\
         [rules.told]\nwhen = 'alert/raised'\nemit.topic = 'x/told'\n"
    );
    let all = [("irvine", "offer_events = ['x']", &*rules), ("tustin", "take_events = ['x']", ON)];
    let region = Region::start(Kind::Nats, &all).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    subscribe(tustin, "all", json!([{"topic": "x", "where": [["source", "prefix", "peer:"]]}]))
        .await;
    subscribe(irvine, "00123", json!([])).await;
    irvine.hailer.put("/v1/scopes/team:red", &json!({})).await.ok();
    is_wanted(irvine, "x", 1).await;
    assert_eq!(peer(irvine, "tustin", |_| true).await["advert"]["wants"][0]["where"], json!([]));

    irvine.hailer.raise(&fire("canyon", circle(1.0))).await;
    let private = json!([
        {"topic": "x/phone", "source": "00123"},
        {"topic": "button", "source": "00123"},
        {"topic": "x/badge", "source": "door", "attributes": {"subscriber": "someone"}},
        {"topic": "x/team", "source": "radio", "scopes": ["team:red"]},
    ]);
    report(irvine, private).await;
    logged(irvine, &["x/second rule:second", "x/told rule:told"]).await;
    report(irvine, reading("1", "x/last", 1)).await;
    let last = "x/last peer:irvine:gauge";
    assert_eq!(logged(tustin, &[last]).await, [last]);

    let event =
        |topic| json!({"id": topic, "topic": topic, "source": "s", "time": chrono::Utc::now()});
    let batch =
        json!({"type": "events", "events": (["zone/entered", "other", "x/good"].map(event))});
    for _ in 0..2 {
        send_raw(irvine, "tustin", batch.clone()).await;
    }
    assert_eq!(logged(tustin, &[]).await, ["x/good peer:irvine:s", last]);
    let has_cause = |page: &Value| page.to_string().contains("`zone/entered` is not taken");
    tustin.hailer.get_until("/v1/inlets/set-aside", has_cause).await;

    let forged = json!({"topic": "x", "source": "peer:irvine:gauge"});
    assert!(tustin.hailer.post("/v1/events", &forged).await.expect(422)["field"] == "source");
    tustin.hailer.edit_config(|text| text.replace("\"x\"", "\"zone/entered\""));
    tustin.hailer.hang_up();
    let is_refused = |status: &Value| {
        status["configuration"]["refused"].to_string().contains("take_events: `zone/entered`")
    };
    tustin.hailer.get_until("/v1/status", is_refused).await;
}

#[tokio::test]
async fn an_aggregate_crosses_only_if_all_its_readings_are_from_one_source_that_may() {
    let rules = format!(
        "{ON}[rules.mixed]\nwhen = 'count(river) = 2 within 1 h'\nemit.topic = 'x/mixed'\n\
         [rules.each]\nwhen = 'count(river) = 1 within 1 h by source'\nemit.topic = 'x/each'\n"
    );
    let all = [("irvine", "offer_events = ['x']", &*rules), ("tustin", "take_events = ['x']", ON)];
    let region = Region::start(Kind::Nats, &all).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    subscribe(tustin, "all", json!([{"topic": "x"}])).await;
    subscribe(irvine, "00123", json!([])).await;
    is_wanted(irvine, "x", 1).await;

    report(irvine, json!({"topic": "river", "source": "00123"})).await;
    report(irvine, reading("1", "river", 1)).await;
    logged(irvine, &["x/mixed rule:mixed"]).await;
    report(irvine, reading("2", "x/last", 1)).await;
    let crossed = ["x/each peer:irvine:rule:each", "x/last peer:irvine:gauge"];
    assert_eq!(logged(tustin, &crossed).await, crossed);
}
