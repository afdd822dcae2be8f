//! `hailer peer`.

use serde_json::Value;

use super::client::Client;
use super::output::{cell, columns};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show the neighbouring agencies, whether each is in touch, and the units on loan
    List,
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self::List = self;
        client.show(&client.get(&["peers"]).await?, |answer| describe(&answer["peers"]));
        Ok(())
    }
}

fn describe(peers: &Value) -> String {
    let shown = [
        ("PEER", "/name"),
        ("STATE", "/state"),
        ("HEARD", "/heard_at"),
        ("WAITING", "/waiting"),
        ("CAUSE", "/cause"),
    ];
    let mut parts = vec![columns(peers, &shown)];
    for peer in peers.as_array().into_iter().flatten() {
        let trouble = peer["trouble"].as_array().into_iter().flatten();
        parts.extend(trouble.map(|it| format!("{}: {}", cell(&peer["name"]), cell(it))));
        // A misspelt service would otherwise go unnoticed until a call needed it.
        let lends = peer["advert"]["lends"].as_object();
        let wanted = peer["borrow"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for service in wanted.filter(|it| lends.is_some_and(|lends| !lends.contains_key(*it))) {
            parts.push(format!("{} does not lend `{service}`.", cell(&peer["name"])));
        }
        for (field, words) in [("borrowed", "BORROWED FROM"), ("lent", "LENT TO")] {
            let heading = format!("{words} {}", cell(&peer["name"]));
            let shown = [
                (heading.as_str(), "/unit"),
                ("SERVICE", "/service"),
                ("STATE", "/state"),
                ("INCIDENT", "/incident"),
            ];
            parts.extend(peer[field].get(0).map(|_| columns(&peer[field], &shown)));
        }
    }
    parts.join("\n\n")
}
