//! `hailer inlet`.

use reqwest::Method;

use super::client::{Client, Page};
use super::output::columns;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show the inlets and whether each is being read
    List,
    /// Show the messages that could not be used, and why; with --json, their bodies too
    SetAside(Page),
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::List => {
                let shown = [
                    ("INLET", "/name"),
                    ("KIND", "/kind"),
                    ("ADDRESS", "/address"),
                    ("UP", "/up"),
                    ("SET ASIDE", "/set_aside"),
                    ("CAUSE", "/cause"),
                    ("WARNINGS", "/warnings"),
                ];
                let answer = client.call(client.request(Method::GET, &["inlets"])).await?;
                client.show(&answer, |answer| columns(&answer["inlets"], &shown));
                Ok(())
            }
            Self::SetAside(page) => {
                let shown = [
                    ("WHEN", "/at"),
                    ("INLET", "/inlet"),
                    ("ADDRESS", "/address"),
                    ("TIMES", "/times"),
                    ("REASON", "/reason"),
                ];
                client
                    .list(
                        client.request(Method::GET, &["inlets", "set-aside"]),
                        &page,
                        "messages",
                        &shown,
                    )
                    .await
            }
        }
    }
}
