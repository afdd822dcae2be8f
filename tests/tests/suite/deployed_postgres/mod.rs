//! Postgres as agencies run it: with a standby, behind a pooler, fed by replication, and with
//! passwords that change.

mod accounts;
mod failover;
mod pooler;
mod replication;

use std::collections::BTreeSet;

use hailer_tests::{Consumer, Hailer, alert_at_centre, until};

/// Whether `hailer check` passes the database, and what it says about it.
async fn check(hailer: &Hailer) -> (bool, String) {
    let ran = hailer.cli(&["check", "--config", "hailer.toml", "--json"]).await;
    let report = ran.json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|check| check["name"] == "database").expect("a check of the database");
    assert_eq!(ran.code == Some(0), found["ok"] == true, "{report}");
    (found["ok"] == true, found["detail"].as_str().unwrap().to_owned())
}

/// Insists that `check` and `serve` both fail, and both say `words`.
async fn assert_refused(mut hailer: Hailer, words: &str) {
    let (ok, detail) = check(&hailer).await;
    assert!(!ok && detail.contains(words), "{detail}");
    hailer.spawn();
    assert!(!hailer.ended().await.success());
    assert!(hailer.log().contains(words), "{}", hailer.log());
}

async fn logged(hailer: &Hailer, words: &str) {
    until(&format!("`{words}` in the log"), async || hailer.log().contains(words)).await;
}

/// Raises an alert for the town, and gives everyone whom it was sent to.
async fn warned(hailer: &Hailer, consumer: &Consumer, id: &str) -> BTreeSet<String> {
    let mut alert = alert_at_centre(id);
    alert["reach"] = "100 mi".into();
    hailer.raise(&alert).await;
    let progress = hailer.sent(id).await;
    let confirmed = |tier| progress["brokers"]["city"][tier]["confirmed"].as_u64().unwrap_or(0);
    let count: u64 = ["high", "medium", "low"].map(confirmed).iter().sum();
    let heard = consumer.told("hailer.alert", id, count as usize).await;
    heard.iter().flat_map(|heard| heard.recipients()).map(String::from).collect()
}
