//! The program with nothing set up: its own Postgres, broker and first token.

use std::path::Path;
use std::process::Stdio;

use hailer_tests::*;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

fn hailer(home: &Path, port: u16, arguments: &[&str]) -> Command {
    let mut command = Command::new(program("hailer"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
        .env("HOME", home)
        .env("TMPDIR", home)
        .env("HAILER_URL", format!("http://127.0.0.1:{port}"));
    command.args(arguments).current_dir(home).kill_on_drop(true);
    command
}

async fn serve(home: &Path, port: u16) -> Child {
    let listen = format!("127.0.0.1:{port}");
    let server = hailer(home, port, &["serve", "--listen", &listen]).stderr(Stdio::null()).spawn();
    let is_ready = async || run(&mut hailer(home, port, &["alert", "list"])).await.code == Some(0);
    until("the command line finds the first token", is_ready).await;
    server.unwrap()
}

#[tokio::test]
async fn the_demo_tells_everyone_in_order_and_cleans_up() {
    let home = tempfile::tempdir().unwrap();
    let demo =
        run(&mut hailer(home.path(), 1, &["demo", "--residents", "300", "--json"])).await.ok();
    let tiers = demo.json()["tiers"].take();
    let tiers = tiers.as_array().unwrap();
    assert_eq!(tiers.len(), 3);
    assert!(
        tiers.iter().all(|tier| tier["received"] == tier["recipients"] && tier["received"] != 0)
    );
    assert!(tiers.windows(2).all(|two| two[0]["last_ms"].as_f64() <= two[1]["first_ms"].as_f64()));
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn the_demo_texts_the_silent_and_lists_those_without_a_number() {
    let home = tempfile::tempdir().unwrap();
    let demo = run(&mut hailer(home.path(), 1, &["demo", "--residents", "3", "--json"])).await.ok();
    let street = demo.json()["failover"].take();
    let people = ["audience", "reached", "safe", "unreached"].map(|name| &street["people"][name]);
    assert_eq!(people, [20, 18, 1, 2]);
    assert_eq!(street["sent"]["app"], 20);
    // On a busy machine, those whose receipt is late are texted too.
    assert!(street["sent"]["sms"].as_u64() >= Some(4), "{street}");
    let doors = street["unreached"]
        .as_array()
        .unwrap()
        .iter()
        .map(|door| [&door["details"]["address"], &door["details"]["needs"], &door["cause"]]);
    assert_eq!(
        doors.collect::<Vec<_>>(),
        [["7 Creek Lane", "oxygen", "no-contact"], ["15 Creek Lane", "wheelchair", "no-contact"]]
    );
}

#[tokio::test]
async fn the_demo_leaves_its_street_out_of_a_database_that_it_is_given() {
    let (home, database) = (tempfile::tempdir().unwrap(), Database::create().await);
    let config = format!("[database]\nurl = '{}'", database.url());
    std::fs::write(home.path().join("hailer.toml"), config).unwrap();
    let arguments = ["demo", "--residents", "3", "--config", "hailer.toml", "--json"];
    let demo = run(&mut hailer(home.path(), 1, &arguments)).await.ok();
    assert!(demo.json()["failover"].is_null());
    assert!(demo.stderr.contains("Leaving out receipts and the failover"), "{}", demo.stderr);
}

#[tokio::test]
async fn the_demo_will_not_warn_real_subscribers() {
    let site = Site::start(Kind::Nats).await;
    site.database.add_town([1, 0, 0]).await;
    let refusal = site.hailer.cli(&["demo", "--config", "hailer.toml"]).await.failed().stderr;
    assert!(refusal.contains("has subscribers"), "{refusal}");
    assert_eq!(site.hailer.get("/v1/status").await.ok()["subscribers"], 1);

    // Nor where a demo ran before they were registered.
    let earlier = "INSERT INTO audit (actor, action, subject) VALUES ('x', 'demo.start', 'demo')";
    site.database.execute(earlier).await;
    let refusal = site.hailer.cli(&["demo", "--config", "hailer.toml"]).await.failed().stderr;
    assert!(refusal.contains("has subscribers"), "{refusal}");
    assert_eq!(site.hailer.get("/v1/alerts").await.ok()["alerts"], serde_json::json!([]));
}

#[tokio::test]
async fn serve_keeps_its_data_through_a_kill() {
    let (home, port) = (tempfile::tempdir().unwrap(), free_port());
    let cli = async |arguments: &[&str]| run(&mut hailer(home.path(), port, arguments)).await.ok();
    let mut server = serve(home.path(), port).await;
    let token = cli(&["token", "create", "--role", "admin"]).await.stdout;
    let api = Api::new(&format!("http://127.0.0.1:{port}"), token.trim());
    api.put("/v1/subscribers/Zo%C3%AB", &serde_json::json!({})).await.expect(201);
    server.kill().await.unwrap();

    let mut server = serve(home.path(), port).await;
    let mut listen = hailer(home.path(), port, &["listen", "Zoë", "--count", "1"]);
    let mut listener = listen.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(listener.stderr.take().unwrap()).lines();
    assert!(within("it listens", said.next_line()).await.unwrap().unwrap().contains("Listening"));
    cli(&["alert", "send", "--hazard", "fire", "--at", "-33.9,151.2", "--headline", "Leave"]).await;
    let heard = within("it hears", listener.wait_with_output()).await.unwrap().stdout;
    let heard = String::from_utf8(heard).unwrap();
    assert!(heard.contains("alerts/low/Zo%C3%AB") && heard.contains("Leave"), "{heard}");

    let id = nix::unistd::Pid::from_raw(server.id().unwrap().cast_signed());
    nix::sys::signal::kill(id, nix::sys::signal::SIGTERM).unwrap();
    assert!(within("it stops", server.wait()).await.unwrap().success());
}

#[tokio::test]
async fn on_a_terminal_it_shows_the_audience_and_asks_first() {
    let site = Site::start(Kind::Nats).await;
    site.database.add_town([2, 1, 0]).await;
    for (answer, sent) in [("n\n", 0), ("y\n", 1)] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        nix::unistd::write(&terminal.master, answer.as_bytes()).unwrap();
        let send =
            ["alert", "send", "--hazard", "fire", "--at", "33.64,-117.84", "--headline", "x"];
        let asked =
            within("it asks", site.hailer.command(&send).stdin(terminal.slave).output()).await;
        let asked = String::from_utf8(asked.unwrap().stderr).unwrap();
        assert!(asked.contains("2 high, 1 medium") && asked.contains("to 3 people?"), "{asked}");
        assert_eq!(
            site.hailer.get("/v1/alerts").await.ok()["alerts"].as_array().unwrap().len(),
            sent
        );
    }
    let script = site.hailer.cli(&["completions", "bash"]).await.ok().stdout;
    assert!(script.contains("--headline"));
}
