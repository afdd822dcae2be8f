//! Hailer on three nodes each of Kafka, NATS and RabbitMQ 4. `scripts/faults clusters` runs these.

mod kafka;
mod loss;
mod nats;
mod rabbitmq;

use hailer_tests::{Database, Hailer};

/// What `hailer check` warns of, under this configuration.
async fn warnings(database: &Database, config: &str) -> String {
    let hailer = Hailer::prepare(database.url(), config);
    let report = hailer.cli(&["check", "--config", "hailer.toml", "--json"]).await.ok().json();
    let on_brokers = report["checks"].as_array().unwrap().iter().filter(|check| {
        ["brokers.", "inlets."].iter().any(|kind| check["name"].as_str().unwrap().starts_with(kind))
    });
    let all = on_brokers.flat_map(|check| check["warnings"].as_array().into_iter().flatten());
    all.map(|warning| warning.as_str().unwrap()).collect()
}
