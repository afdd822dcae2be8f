//! Sending an alert or an update: showing it first, asking, and waiting for it to go.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::input::Document;
use super::{show, stored};
use crate::alerts::Tell;
use crate::cli::client::{Client, if_match};
use crate::cli::output;

#[derive(clap::Args)]
pub(crate) struct SendOptions {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Wait until no message or receipt is pending, and fail if anyone was missed or there is trouble
    #[arg(long)]
    wait: bool,
}

/// What a document is to become.
pub(super) enum Target<'a> {
    NewAlert,
    Update { id: &'a str, tell: Tell, if_match: Option<String> },
}

impl Target<'_> {
    pub async fn preview(
        &self,
        client: &Client,
        alert: &Document,
        recipients: bool,
    ) -> anyhow::Result<Value> {
        let request = match self {
            Self::NewAlert => alert.request(client, Method::POST, &["alerts", "preview"]),
            Self::Update { id, tell, .. } => alert
                .request(client, Method::POST, &["alerts", id, "preview"])
                .query(&[("tell", tell)]),
        };
        let wanted = [("recipients", recipients), ("content", !client.json)];
        let mut preview = client.call(request.query(&wanted)).await?;
        output::print_warnings(&preview);
        if !client.json && matches!(self, Self::Update { .. }) {
            preview["kind"] = "update".into();
        }
        Ok(preview)
    }

    fn request(&self, client: &Client, alert: &Document) -> RequestBuilder {
        match self {
            Self::NewAlert => alert.request(client, Method::POST, &["alerts"]),
            Self::Update { id, tell, if_match: tag } => {
                let request = alert.request(client, Method::PUT, &["alerts", id]);
                if_match(request.query(&[("tell", tell)]), tag.as_deref())
            }
        }
    }
}

impl SendOptions {
    pub(super) fn asks(&self) -> bool {
        !self.yes && output::is_interactive()
    }

    /// Shows `words`, and fails unless the operator agrees to the audience of `counted`.
    pub(super) fn ask(words: &str, counted: &Value) -> anyhow::Result<()> {
        eprintln!("{words}\n");
        let question = format!("Send it to {} people?", show::total(&counted["audience"]));
        ensure!(output::confirm(&question)?, "nothing was sent");
        Ok(())
    }

    pub(super) async fn send(
        &self,
        client: &Client,
        alert: &Document,
        target: &Target<'_>,
    ) -> anyhow::Result<()> {
        if self.asks() {
            match alert.question() {
                Some(question) => ensure!(output::confirm(&question)?, "nothing was sent"),
                None => {
                    let preview = target.preview(client, alert, false).await?;
                    Self::ask(&show::preview(&preview), &preview)?;
                }
            }
        }
        let answer = client.answer(target.request(client, alert)).await?;
        let progress = answer.body;
        let is_unsent = progress["version"].is_null();
        if !self.asks() || is_unsent || progress["state"] == "cancelled" {
            output::print_warnings(&progress);
        }
        if is_unsent {
            client.show(&progress, |answer| {
                format!("Nothing was sent: {}", output::cell(&answer["state"]))
            });
            return Ok(());
        }
        if !answer.is_new {
            let cause = if alert.is_cap() {
                "It changes nothing"
            } else {
                "The dispatcher had this already"
            };
            eprintln!("{cause}, so nothing more was sent.");
        }
        self.finish(client, progress).await
    }

    pub(super) async fn finish(&self, client: &Client, mut progress: Value) -> anyhow::Result<()> {
        let id = progress["id"].as_str().unwrap_or_default().to_owned();
        let mut has_warned = false;
        let is_on_its_way = |progress: &Value| match progress["state"].as_str() {
            Some("sending") => true,
            Some("sent") => progress["awaiting"].as_u64().is_some_and(|count| count > 0),
            _ => false,
        };
        while self.wait && is_on_its_way(&progress) {
            if let Some(trouble) = progress["trouble"].get(0).filter(|_| !has_warned) {
                eprintln!("trouble: {}. Still waiting", output::cell(trouble));
                has_warned = true;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            let lost = || format!("`{id}` is stored and goes on, but its progress cannot be read");
            progress = client.get(&["alerts", &id]).await.with_context(lost)?;
            // Another operator's held update does not stop this one.
            progress = stored::behind_held(client, &progress).await?.unwrap_or(progress);
        }
        client.show(&progress, show::progress);
        if progress["state"] == "held" {
            eprintln!("Nothing is sent until another token runs `hailer alert approve` on it.");
        }
        ensure!(!self.wait || progress["state"] != "expired", "it expired before all were told");
        if let Some(trouble) =
            progress["trouble"].get(0).filter(|_| self.wait && progress["state"] == "sent")
        {
            bail!("{}", output::cell(trouble));
        }
        Ok(())
    }
}
