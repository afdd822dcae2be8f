//! `hailer facility`.

use hailer_core::{Point, SubscriberId};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Page};
use super::import::{File, fail_if_rejected, summary};
use super::output;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Add and update facilities from CSV, TSV, xlsx or GeoJSON
    Import(File),
    /// List facilities
    List(Page),
    /// Add a facility, or change what is given
    Set {
        id: SubscriberId,
        /// What people call it
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
        /// Where it is
        #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
        at: Option<Point>,
        /// All that it can treat, such as trauma,stroke
        #[arg(long, alias = "capability", value_name = "NAME", value_delimiter = ',', num_args = 0..)]
        capabilities: Option<Vec<String>>,
        /// Whether it takes patients
        #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
        accepting: Option<bool>,
    },
    /// Remove a facility
    Remove { id: SubscriberId },
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        match self {
            Self::Import(file) => {
                let report = file.send(client, "facilities", &[]).await?;
                client.show(&report, |report| summary(report, &["imported", "created", "updated"]));
                fail_if_rejected(&report)?;
            }
            Self::List(page) => {
                let page =
                    client.call(client.request(Method::GET, &["facilities"]).query(&page)).await?;
                client.show_page(&page, |page| table(&page["facilities"]));
            }
            Self::Set { id, name, at, capabilities, accepting } => {
                let change = json!({"name": name, "at": at, "capabilities": capabilities, "accepting": accepting});
                let request =
                    client.request(Method::PUT, &["facilities", id.as_str()]).json(&change);
                let facility = client.call(request).await?;
                output::print_warnings(&facility);
                client.show(&facility, |facility| table(&json!([facility])));
            }
            Self::Remove { id } => {
                client.send(client.request(Method::DELETE, &["facilities", id.as_str()])).await?;
                client.show(&json!({"removed": id}), |_| {
                    format!("Removed {}.", output::printable(id.as_str()))
                });
            }
        }
        Ok(())
    }
}

fn table(facilities: &Value) -> String {
    let columns = [
        ("FACILITY", "/id"),
        ("ACCEPTING", "/accepting"),
        ("CAPABILITIES", "/capabilities"),
        ("NAME", "/name"),
    ];
    output::columns(facilities, &columns)
}
