//! Who was reached, on the command line: the lists, resending, and recording a reply.

use anyhow::{bail, ensure};
use hailer_core::{AlertId, SubscriberId};
use reqwest::Method;
use serde_json::{Value, json};

use super::sending::SendOptions;
use crate::cli::client::{Client, Page, if_match};
use crate::cli::output::{self, cell, columns};

#[derive(clap::Args)]
pub(crate) struct List {
    id: AlertId,
    /// Only those in the zone with this name
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
    /// Print the whole list, for a spreadsheet or a map
    #[arg(long, value_parser = ["csv", "geojson"], conflicts_with_all = ["limit", "after"])]
    format: Option<String>,
    #[command(flatten)]
    page: Page,
}

impl List {
    /// `list` is the last segment of the route.
    pub(super) async fn run(self, client: &Client, list: &str) -> anyhow::Result<()> {
        let request = client.request(Method::GET, &["alerts", self.id.as_str(), list]);
        let request = request.query(&[("block", &self.zone), ("format", &self.format)]);
        if self.format.is_some() {
            return client.print_body(request).await;
        }
        let shown = [
            ("ID", "/id"),
            ("TIER", "/tier"),
            ("ZONE", "/block"),
            ("NAME", "/details/name"),
            ("ADDRESS", "/details/address"),
            ("NEEDS", "/details/needs"),
            ("WHY", "/why"),
        ];
        let answer = client.call(request.query(&self.page)).await?;
        client.show_page(&answer, |answer| {
            format!(
                "{}\n{} in all, for version {}",
                columns(&answer["subscribers"], &shown),
                answer["total"],
                answer["version"]
            )
        });
        Ok(())
    }
}

pub(super) async fn resend(
    client: &Client,
    id: &AlertId,
    everyone_on: Option<String>,
    sending: &SendOptions,
) -> anyhow::Result<()> {
    let (path, mut seen) = (["alerts", id.as_str(), "resend"], None);
    if sending.asks() {
        let before = client.answer(client.request(Method::GET, &path[..2])).await?;
        let more = match &everyone_on {
            Some(broker) => format!(", and to everyone on {broker}"),
            None if before.body["trouble"].to_string().contains("went as CloudEvents") => {
                ", and to those whose shape failed".into()
            }
            None => String::new(),
        };
        let question = format!(
            "Send it again to the {} who are unreached{more}?",
            before.body["people"]["unreached"]
        );
        ensure!(output::confirm(&question)?, "nothing was sent");
        seen = before.etag;
    }
    let progress = client
        .call(if_match(
            client.request(Method::POST, &path).query(&[("everyone_on", everyone_on)]),
            seen.as_deref(),
        ))
        .await?;
    let [resent, unreached] =
        [&progress["resent"], &progress["people"]["unreached"]].map(Value::as_u64);
    match (resent.unwrap_or(0), unreached.unwrap_or(0)) {
        (0, 0) => eprintln!("Nobody is unreached, so nothing was sent."),
        (0, unreached) => bail!(
            "nothing was sent: the {unreached} unreached have a message waiting already, as after someone else's resend, or no broker can reach them. See `hailer alert unreached`"
        ),
        (resent, _) => eprintln!("It is sent again to {resent}."),
    }
    sending.finish(client, progress).await
}

pub(super) async fn mark(
    client: &Client,
    id: &AlertId,
    subscriber: &SubscriberId,
    status: &str,
) -> anyhow::Result<()> {
    // It is about the words in force, whatever was last sent to them. A reporter cannot ask which those are.
    let progress = client.get(&["alerts", id.as_str()]).await.unwrap_or_default();
    let receipt = json!({"subject": id, "version": progress["in_force"], "recipient": subscriber, "status": status, "at": chrono::Utc::now()});
    let answer = client.post(&["receipts"], &receipt).await?;
    ensure!(answer["accepted"] == 1, "{}", cell(&answer["rejected"][0]["reason"]));
    client.show(&answer, |_| format!("Recorded `{status}`."));
    Ok(())
}
