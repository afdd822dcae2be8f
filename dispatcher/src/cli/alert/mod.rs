//! `hailer alert`.

mod approval;
mod area;
mod cancel;
mod edit;
mod ended;
mod input;
mod reach;
mod sending;
mod show;
mod stored;
mod translation;
mod update;
mod zones;

use hailer_core::{AlertId, SubscriberId};
use reqwest::Method;

use approval::Held;
use cancel::Cancel;
use input::AlertInput;
use sending::{SendOptions, Target};
use update::Update;

use super::client::{Client, Page};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Raise an alert. On a terminal it shows the audience and asks first
    Send {
        #[command(flatten)]
        sending: SendOptions,
        #[command(flatten)]
        alert: AlertInput,
    },
    /// Show whom an alert would reach, and send nothing
    Preview {
        /// List everyone, nearest first
        #[arg(long)]
        recipients: bool,
        #[command(flatten)]
        alert: AlertInput,
    },
    /// List alerts, newest first
    List {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        page: Page,
    },
    /// Show an alert's progress and zones, and any update that waits for approval
    Show { id: AlertId },
    /// Print the version in force as JSON, in the form that `update` takes
    Content {
        id: AlertId,
        /// Another version, such as one that is held
        #[arg(long, value_name = "N")]
        version: Option<i32>,
    },
    /// Change a field or a zone of an alert, and keep the rest
    ///
    /// Empty text removes a field. A file, a template, or --hazard with --at and --headline and no
    /// --zone gives the whole alert again.
    Update(Update),
    /// End an alert, or a part of it, and tell those who may have had it
    Cancel(Cancel),
    /// Let a held version go. It takes another token than the one that raised it
    Approve {
        #[command(flatten)]
        held: Held,
        #[command(flatten)]
        sending: SendOptions,
    },
    /// Drop a held version. The one in force goes on
    Reject {
        #[command(flatten)]
        held: Held,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Say whether, when and why a subscriber was told
    Why { id: AlertId, subscriber: SubscriberId },
    /// List those whom it has not reached, with their names, addresses and needs
    Unreached(reach::List),
    /// List those who have asked for help
    NeedHelp(reach::List),
    /// Send the version in force again, to the unreached only
    Resend {
        id: AlertId,
        /// Also to everyone whom this broker has confirmed, if its consumers lost or dropped those messages
        #[arg(long, value_name = "BROKER")]
        everyone_on: Option<String>,
        #[command(flatten)]
        sending: SendOptions,
    },
    /// Record that someone has been told in person, is safe, or needs help
    Mark {
        id: AlertId,
        subscriber: SubscriberId,
        #[arg(value_parser = ["read", "safe", "help"])]
        status: String,
    },
    /// Print what became of every recipient, as CSV or with --json as JSON
    Report {
        id: AlertId,
        /// Print the after-action report instead: one page with the versions, the map and who was reached
        #[arg(long)]
        html: bool,
    },
}

#[derive(clap::Args, serde::Serialize)]
pub(super) struct Filter {
    /// Only those in this state
    #[arg(long, value_parser = ["held", "sending", "sent", "cancelled", "expired"])]
    state: Option<String>,
    /// Only those that have a version in force, or with `false` those that have none
    #[arg(long, num_args = 0..=1, default_missing_value = "true")]
    in_force: Option<bool>,
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Send { alert, sending } => {
                sending.send(client, &alert.read()?, &Target::NewAlert).await?;
            }
            Self::Preview { alert, recipients } => {
                let preview = Target::NewAlert.preview(client, &alert.read()?, recipients).await?;
                client.show(&preview, show::preview);
            }
            Self::List { filter, page } => {
                let columns = [
                    ("ID", "/id"),
                    ("VERSION", "/version"),
                    ("STATE", "/state"),
                    ("IN FORCE", "/in_force"),
                    ("DRILL", "/drill"),
                    ("ACCEPTED", "/accepted_at"),
                    ("HAZARD", "/hazard"),
                    ("HEADLINE", "/headline"),
                    ("UNREACHED", "/people/unreached"),
                    ("TROUBLE", "/trouble"),
                ];
                let request = client.request(Method::GET, &["alerts"]).query(&filter);
                client.list(request, &page, "alerts", &columns).await?;
            }
            Self::Show { id } => stored::print_progress(client, id.as_str()).await?,
            Self::Content { id, version } => {
                stored::print_content(client, id.as_str(), version).await?;
            }
            Self::Update(update) => update.run(client).await?,
            Self::Cancel(cancel) => cancel.run(client).await?,
            Self::Approve { held, sending } => held.approve(client, &sending).await?,
            Self::Reject { held, yes } => held.reject(client, yes).await?,
            Self::Why { id, subscriber } => {
                let path = ["alerts", id.as_str(), "recipients", subscriber.as_str()];
                client.show(&client.get(&path).await?, show::why);
            }
            Self::Unreached(list) => list.run(client, "unreached").await?,
            Self::NeedHelp(list) => list.run(client, "help").await?,
            Self::Resend { id, everyone_on, sending } => {
                reach::resend(client, &id, everyone_on, &sending).await?
            }
            Self::Mark { id, subscriber, status } => {
                reach::mark(client, &id, &subscriber, &status).await?
            }
            Self::Report { id, html } => {
                anyhow::ensure!(!(html && client.json), "give --html or --json, not both");
                let request = client.request(Method::GET, &["alerts", id.as_str(), "report"]);
                let lines = if client.json { "json" } else { "csv" };
                let format = [("format", if html { "html" } else { lines })];
                client.print_body(request.query(&format)).await?;
            }
        }
        Ok(())
    }
}
