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

fn results(folder: &Path) -> Value {
    serde_json::from_str(&read(folder, "results.json")).unwrap()
}

fn list<'a>(value: &'a Value, name: &str) -> &'a [Value] {
    value[name].as_array().unwrap()
}

/// Gives the only round of each series, after checking that its fault struck in mid-alert.
fn fault_rounds<'a>(results: &'a Value, fault: &str, recipients: u64) -> Vec<&'a Value> {
    let all = list(results, "faults").iter().filter(|series| series["fault"] == fault);
    let rounds: Vec<&Value> = all.map(|series| &series["rounds"][0]).collect();
    for round in &rounds {
        let [confirmed, pending] =
            ["confirmed_at_fault", "pending_at_fault"].map(|it| round[it].as_u64().unwrap());
        assert!(confirmed > 0 && pending > 0 && confirmed + pending == recipients, "{round}");
    }
    rounds
}

#[tokio::test]
async fn the_comparison_counts_every_client_on_every_broker() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let config = config(&database, &Kind::BROKERS);
    let arguments =
        "compare --clients 6,12 --max-connections 6 --warm-up 0 --bulk 900 --recipients 90";
    bench(folder.path(), Some(&config), &arguments.split(' ').collect::<Vec<_>>()).await.ok();

    let results = results(folder.path());
    let (rows, shared) = (list(&results, "results"), list(&results, "shared"));
    assert_eq!(rows.len(), 5 * 3 * 2 * 4, "brokers, ways, sizes, and tiers with their sum");
    assert_eq!(shared.len(), 5 * 2 * 4, "brokers, modes, and tiers with their sum");
    for row in rows.iter().chain(shared) {
        let clients = row["clients"].as_u64().unwrap();
        assert_eq!(row["received"], if row["tier"].is_null() { clients } else { clients / 3 });
        assert!(row["lost"] == 0 && row["mean_ms"].is_number(), "{row}");
        let singly = clients == 6 && row["broker"] != "kafka" && row["broker"] != "activemq";
        assert_eq!(row["connections"], if singly { "own" } else { "shared" });
    }
    let samples = read(folder.path(), "samples.csv");
    assert!(
        samples.starts_with("broker,way,clients,round,client,tier,distance_m,latency_ms,repeats,")
    );
    assert_eq!(samples.lines().count(), 1 + 5 * 3 * (6 + 12));
    assert_eq!(samples.matches(",each,own\n").count(), 3 * 3 * 6);
    assert_eq!(read(folder.path(), "samples-shared.csv").lines().count(), 1 + 5 * 2 * 12);

    assert_eq!(list(&results, "urgent").len(), 5 * 2);
    for series in list(&results, "urgent") {
        let was_behind = series["bulk_waiting"][0].as_u64().unwrap() > 0;
        assert!(
            series["alone_ms"][0].is_number() && series["behind_ms"][0].is_number() == was_behind
        );
    }
    let cuts = fault_rounds(&results, "cut", 90);
    assert!(cuts.len() == 5 * 2 && cuts.iter().all(|round| round["lost"] == 0));
    for series in list(&results, "faults") {
        // The broker had taken what was in flight, and only NATS drops it the second time.
        let has_repeats = series["rounds"][0]["repeated"] != 0;
        assert!(
            series["broker"] == "kafka" || has_repeats == (series["broker"] != "nats"),
            "{series}"
        );
    }
    assert!(fault_rounds(&results, "kill", 90).is_empty());
    assert_eq!(results["not_tried"][0]["part"], "kill");
    for broker in list(&results, "brokers") {
        assert_eq!(broker["version"].is_null(), broker["name"] == "kafka", "{broker}");
    }

    let page = read(folder.path(), "report.html");
    assert_eq!(page.matches("<svg").count(), 3 + 5 * 2);
    assert!(page.find("Which broker<dd") < page.find("<table") && page.contains("6 own †"));
    assert!(!page.contains("src=") && !page.contains("href="));
    assert!(read(folder.path(), "summary.md").contains("lost nothing through a cut line"));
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
    let arguments = "compare --clients 9 --warm-up 0 --delivery batch --bulk 90 --recipients 90";
    let ran = bench(folder.path(), Some(&config), &arguments.split(' ').collect::<Vec<_>>()).await;
    let ran = ran.failed();
    assert!(ran.stdout.contains("down: could not be reached"), "{}", ran.stdout);
    let is_its_row = |line: &str| line.starts_with("| down ") && line.contains("FAILED");
    assert!(read(folder.path(), "summary.md").lines().any(is_its_row));
    assert!(!read(folder.path(), "samples.csv").contains("down"));
    assert_eq!(read(folder.path(), "samples.csv").lines().count(), 1 + 3 * 9);
    assert_eq!(fault_rounds(&results(folder.path()), "cut", 90).len(), 1);
    assert_eq!(up.count("county") + up.count("exercise"), 0);
    assert!(up.count("/alerts/") > 0 && up.count("/alerts/") == up.count("/drills/alerts/"));
}

#[tokio::test]
async fn the_comparison_needs_no_configuration() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "compare --clients 30 --warm-up 0 --bulk 90 --recipients 90";
    let ran = bench(folder.path(), None, &arguments.split(' ').collect::<Vec<_>>()).await.ok();
    assert!(ran.stdout.contains("embedded") && ran.stdout.contains("30 own †"));
    assert_eq!(read(folder.path(), "samples.csv").lines().count(), 1 + 3 * 30);
}

#[tokio::test]
async fn the_comparison_says_that_it_did_not_cut_a_line_with_tls() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let locked = Locked::start(Kind::Nats, Tls::Server).await;
    let (url, ca) = (locked.url(Account::ADMIN), locked.pki.ca.display());
    let config =
        config(&database, &[]) + &format!("[brokers.city]\nurl = '{url}'\nca_file = '{ca}'");
    let ran = bench(folder.path(), Some(&config), &["compare", "--only", "cut"]).await.ok();
    assert!(
        ran.stdout.contains("city: its line was not cut, because it uses TLS"),
        "{}",
        ran.stdout
    );
    assert!(list(&results(folder.path()), "faults").is_empty() && !ran.stdout.contains("lost"));
}

#[tokio::test]
async fn the_comparison_kills_only_a_broker_that_it_started() {
    let folder = tempfile::tempdir().unwrap();
    let script = root().join("scripts/services");
    let kill = ["compare", "--only", "kill", "--recipients", "90", "--brokers", "nats"];
    let kill_own = [&kill[..], &["--services", script.to_str().unwrap()]].concat();
    // Both are refused before the configuration is read.
    for (arguments, refusal) in
        [(&kill[..], "starts for itself"), (&kill_own, "cannot be used with")]
    {
        let ran = bench(folder.path(), Some(""), arguments).await.failed();
        assert!(ran.stderr.contains(refusal), "{}", ran.stderr);
    }

    bench(folder.path(), None, &kill_own).await.ok();
    let results = results(folder.path());
    let kills = fault_rounds(&results, "kill", 90);
    assert!(kills.len() == 2 && kills.iter().all(|round| round["lost"] == 0));
}

fn count_findings(folder: &Path, what: &str) -> usize {
    let results: Value = serde_json::from_str(&read(folder, "scale.json")).unwrap();
    let findings = results["findings"].as_array().unwrap();
    // What Hailer adds is the difference of two times, which may come out either way.
    let least = |finding: &Value| if finding["beside"][0] == "PostGIS" { f64::MIN } else { 0.0 };
    assert!(findings.iter().all(|finding| finding["hailer"].as_f64() > Some(least(finding))));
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
        ("added to the bare client", 5),
        ("among 1,000", 10),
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

/// It fails by itself if any version, or any of the areas, leaves anyone out.
#[tokio::test]
async fn the_benchmark_goes_through_a_long_emergency() {
    let (folder, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let arguments = ["scale", "--subscribers", "1000", "--only", "updates,areas"];
    bench(folder.path(), Some(&config(&database, &[Kind::Nats])), &arguments).await.ok();
    for (what, count) in [
        ("update 20", 4),
        ("update 50", 4),
        ("the cancel after them", 4),
        ("Postgres grows", 2),
        ("zones", 4),
        ("an outline", 2),
    ] {
        assert_eq!(count_findings(folder.path(), what), count, "{what}");
    }
    assert_eq!(tables_in(&database).await, 0);
}
