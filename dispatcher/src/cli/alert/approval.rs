//! `hailer alert approve` and `hailer alert reject`.

use anyhow::ensure;
use hailer_core::AlertId;
use reqwest::Method;
use serde_json::{Value, json};

use super::sending::SendOptions;
use super::{show, stored};
use crate::cli::client::{Answer, Client, if_match};
use crate::cli::output;

/// The held version that a decision is about.
#[derive(clap::Args)]
pub(crate) struct Held {
    id: AlertId,
    /// The version that you have read. It fails if another has taken its place
    #[arg(long, value_name = "N")]
    version: Option<i32>,
}

impl Held {
    pub async fn approve(self, client: &Client, sending: &SendOptions) -> anyhow::Result<()> {
        let seen = self.read(client).await?;
        if sending.asks() && seen.body["state"] == "held" {
            output::print_warnings(&seen.body);
            SendOptions::ask(&stored::describe(client, &seen.body).await?, &seen.body)?;
        }
        let answer = self.decide(client, "approve", &seen).await?;
        if !answer.is_new {
            eprintln!("It was not waiting for approval, so nothing more was sent.");
        }
        let mut progress = answer.body;
        if let Some(approved) = stored::behind_held(client, &progress).await? {
            eprintln!("Version {} has come since, and waits for approval.", progress["version"]);
            progress = approved;
        }
        sending.finish(client, progress).await
    }

    pub async fn reject(self, client: &Client, yes: bool) -> anyhow::Result<()> {
        let (seen, id) = (self.read(client).await?, &self.id);
        ensure!(seen.body["state"] == "held", "no version of `{id}` waits for approval");
        let version = &seen.body["version"];
        if !yes && output::is_interactive() {
            eprintln!("{}\n", stored::describe(client, &seen.body).await?);
            ensure!(output::confirm(&format!("Reject version {version}?"))?, "it is still held");
        }
        let progress = self.decide(client, "reject", &seen).await?.body;
        client.show(&progress, show::progress);
        match &progress["in_force"] {
            Value::Null => eprintln!("Version {version} is rejected. None is in force."),
            other => eprintln!("Version {version} is rejected. Version {other} stays in force."),
        }
        Ok(())
    }

    async fn read(&self, client: &Client) -> anyhow::Result<Answer> {
        let seen =
            client.answer(client.request(Method::GET, &["alerts", self.id.as_str()])).await?;
        let (id, shown) = (&self.id, &seen.body["version"]);
        ensure!(
            self.version.is_none_or(|read| *shown == read),
            "`{id}` has changed, and is now at version {shown}; read it again"
        );
        Ok(seen)
    }

    async fn decide(&self, client: &Client, action: &str, seen: &Answer) -> anyhow::Result<Answer> {
        let request = client.request(Method::POST, &["alerts", self.id.as_str(), action]);
        let request = request.json(&json!({"version": seen.body["version"]}));
        client.answer(if_match(request, seen.etag.as_deref())).await
    }
}
