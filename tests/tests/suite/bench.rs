//! The benchmarks at a tiny size. Their counts are checked, never their times.

use std::path::Path;

use hailer_tests::*;
use serde_json::Value;
use tokio::process::Command;

async fn bench(folder: &Path, config: Option<&str>, arguments: &[&str]) -> Ran {
    let mut command = Command::new(program("hailer-bench"));
    command.args(arguments).args(["--rounds", "1", "--out", "."]).current_dir(folder);
    if let Some(config) = config {
        std::fs::write(folder.join("hailer.toml"), config).unwrap();
        command.args(["--config", "hailer.toml"]);
    }
    // Longer than the harness's patience, since this goes through every broker in turn.
    let output = command.kill_on_drop(true).output();
    let output = tokio::time::timeout(4 * PATIENCE, output).await.unwrap().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn config(database: &Database, kinds: &[Kind]) -> String {
    let broker = |kind: &Kind| format!("[brokers.{}]\nurl = '{}'\n", kind.name(), kind.url());
    format!(
        "[database]\nurl = '{}'\n{}",
        database.url(),
        kinds.iter().map(broker).collect::<String>()
    )
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

async fn tables_in(database: &Database) -> i64 {
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')",
    );
    count.fetch_one(&mut database.connect().await).await.unwrap()
}

#[tokio::test]
async fn the_comparison_counts_every_client_on_every_broker() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let config = config(&database, &Kind::BROKERS);
    let arguments = ["compare", "--clients", "6,12", "--max-connections", "6", "--warm-up", "0"];
    bench(folder.path(), Some(&config), &arguments).await.ok();

    let results: Value = serde_json::from_str(&read(folder.path(), "results.json")).unwrap();
    let rows = results["results"].as_array().unwrap();
    assert_eq!(rows.len(), 5 * 3 * 2 * 4, "brokers, ways, sizes, and tiers with their sum");
    for row in rows {
        let clients = row["clients"].as_u64().unwrap();
        assert_eq!(row["received"], if row["tier"].is_null() { clients } else { clients / 3 });
        assert!(row["lost"] == 0 && row["mean_ms"].is_number(), "{row}");
        let singly = clients == 6 && row["broker"] != "kafka" && row["broker"] != "activemq";
        assert_eq!(row["connections"], if singly { "own" } else { "shared" });
    }
    assert_eq!(read(folder.path(), "samples.csv").lines().count(), 1 + 5 * 3 * (6 + 12));
    let page = read(folder.path(), "report.html");
    assert_eq!(page.matches("<svg").count(), 2 + 5 * 2);
    assert!(!page.contains("src=") && !page.contains("href="));
    assert_eq!(tables_in(&database).await, 0);
}

#[tokio::test]
async fn the_comparison_sends_only_its_own_drills_and_names_a_broker_that_is_down() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let (up, down) = (Proxy::start(&Kind::Mqtt.url()).await, Proxy::start(&Kind::Nats.url()).await);
    down.cut();
    let config = format!(
        "{}[brokers.up]\nurl = '{}'\nprefix = 'county'\naddresses = {{ drill = 'exercise' }}\n\
         [brokers.down]\nurl = '{}'",
        config(&database, &[]),
        up.url(),
        down.url()
    );
    let arguments = ["compare", "--clients", "9", "--warm-up", "0", "--delivery", "batch"];
    let ran = bench(folder.path(), Some(&config), &arguments).await.failed();
    assert!(ran.stdout.contains("down: could not be reached"), "{}", ran.stdout);
    assert!(!read(folder.path(), "samples.csv").contains("down"));
    assert_eq!(read(folder.path(), "samples.csv").lines().count(), 1 + 3 * 9);
    assert_eq!(up.count("county") + up.count("exercise"), 0);
    assert!(up.count("/alerts/") > 0 && up.count("/alerts/") == up.count("/drills/alerts/"));
}

#[tokio::test]
async fn the_comparison_needs_no_configuration() {
    let folder = tempfile::tempdir().unwrap();
    let ran =
        bench(folder.path(), None, &["compare", "--clients", "30", "--warm-up", "0"]).await.ok();
    assert!(ran.stdout.contains("embedded"));
    assert_eq!(read(folder.path(), "samples.csv").lines().count(), 1 + 3 * 30);
}

fn count_findings(folder: &Path, what: &str) -> usize {
    let results: Value = serde_json::from_str(&read(folder, "scale.json")).unwrap();
    let findings = results["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["hailer"].as_f64() > Some(0.0)));
    findings.iter().filter(|finding| finding["what"].as_str().unwrap().contains(what)).count()
}

/// It fails by itself if an alert or a cancel is refused, or leaves anyone out.
#[tokio::test]
async fn the_benchmark_warns_everyone_under_each_load() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let config = config(&database, &[Kind::Nats, Kind::Mqtt]);
    for (part, loads) in [("load", 13), ("bad-input", 18)] {
        let arguments = ["scale", "--subscribers", "1000", "--only", part];
        bench(folder.path(), Some(&config), &arguments).await.ok();
        assert_eq!(count_findings(folder.path(), "slowest cancel"), loads);
    }
    assert_eq!(tables_in(&database).await, 0);
}

/// It fails by itself if any count differs from the audience, or PostGIS finds another.
#[tokio::test]
async fn the_other_parts_of_the_scale_benchmark_give_their_figures() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    // The made-up residents have no number, so the last broker gets nothing unless these are dropped.
    let config = config(&database, &Kind::BROKERS) + "needs_contact = 'sms'\nreceipts = true\n";
    let parts = "audience,filters,import,batch,each,shapes,overtaking,positions,receipts,growth";
    let arguments = ["scale", "--subscribers", "1000", "--only", parts];
    bench(folder.path(), Some(&config), &arguments).await.ok();

    for (what, count) in [
        ("audience of a point, 1000 people", 1),
        ("of 1000 filters met", 2),
        ("batch, 1000 confirmed", 10),
        ("each, 100 confirmed", 10),
        ("with a template", 5),
        ("signed", 10),
        ("urgent alert", 5),
        ("10000 subscribers", 3),
        ("position reports", 3),
        ("roster import", 1),
        ("receipts stored", 1),
        ("among receipts", 2),
        ("1000 counted", 2),
        ("peak memory, with receipts", 1),
        ("failover of everyone", 1),
    ] {
        assert_eq!(count_findings(folder.path(), what), count, "{what}");
    }
    assert_eq!(tables_in(&database).await, 0);
}
