//! Events, the rules that act on them, and weak links.

mod aggregates;
mod doors;
mod links;
mod rules;
mod safe_regions;
mod scopes;

use hailer_adapters::Fanout;
use hailer_tests::*;
use serde_json::{Value, json};

/// Rules decide at once, which is safe for events that carry no time of their own.
const PROMPT: &str = "[events]\nlateness = '0 s'\ncatch_up = '0 s'\n";

fn event(topic: &str, source: &str, attributes: Value) -> Value {
    json!({"topic": topic, "source": source, "attributes": attributes})
}

async fn report(api: &Api, events: &[Value]) {
    let answer = api.post("/v1/events", &json!(events)).await.ok();
    assert_eq!(answer["rejected"], json!([]));
}

fn subscriptions(id: &str) -> String {
    format!("/v1/subscribers/{id}/event-subscriptions")
}

async fn subscribe(api: &Api, id: &str, wanted: Value) {
    api.put(&format!("/v1/subscribers/{id}"), &json!({})).await.ok();
    api.put(&subscriptions(id), &wanted).await.ok();
}

async fn hear_events(channel: &Channel) -> Consumer {
    channel.consume_from(vec![channel.destination(&["events"], Fanout::Each)]).await
}

/// The `data` of what `id` has been sent.
fn sent_to(heard: &[Heard], id: &str) -> Vec<Value> {
    let theirs = heard.iter().filter(|one| one.recipient.as_deref() == Some(id));
    theirs.map(|one| one.event["data"].clone()).collect()
}

/// Waits until `count` matches have been dealt with, and gives all, the oldest first.
async fn matches(api: &Api, count: usize) -> Vec<Value> {
    let all = |page: &Value| page["matches"].as_array().unwrap().clone();
    let settled = |page: &Value| {
        all(page).len() >= count && all(page).iter().all(|one| one["state"] != "pending")
    };
    all(&api.get_until("/v1/matches", settled).await).into_iter().rev().collect()
}

/// Waits until the log holds `count` events.
async fn logged(api: &Api, count: usize) {
    api.get_until("/v1/events", |page| page["events"].as_array().unwrap().len() == count).await;
}
