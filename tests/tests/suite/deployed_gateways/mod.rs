//! MQTT and ActiveMQ servers as they are deployed, and limits that any broker may have.

mod artemis;
mod inlets;
mod sizes;

use hailer_tests::*;
use serde_json::Value;

async fn start(mut server: Server, settings: &str) -> Server {
    server.configure(settings);
    server.up().await;
    server
}

async fn artemis(settings: &str) -> Server {
    start(Server::prepare_as(Kind::ActiveMq, "artemis"), settings).await
}

/// The sum of every number under `key`, at any depth.
fn total(value: &Value, key: &str) -> u64 {
    match value {
        Value::Array(items) => items.iter().map(|item| total(item, key)).sum(),
        Value::Object(fields) => {
            let own = fields.get(key).and_then(Value::as_u64);
            own.unwrap_or_else(|| fields.values().map(|field| total(field, key)).sum())
        }
        _ => 0,
    }
}
