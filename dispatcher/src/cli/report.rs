//! `hailer report`.

use reqwest::Method;
use serde_json::Value;

use super::client::Client;
use super::incident::rounded;
use super::output::{self, cell};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// The median and 90th percentile of each stage of a response, by priority, service and unit
    Responses {
        /// A time with its offset, or a date for its start in UTC [default: 30 days before --to]
        #[arg(long, value_name = "TIME")]
        from: Option<String>,
        /// The same, and not included [default: now]
        #[arg(long, value_name = "TIME")]
        to: Option<String>,
        /// Print CSV
        #[arg(long)]
        csv: bool,
    },
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self::Responses { from, to, csv } = self;
        let request = || {
            client
                .request(Method::GET, &["reports", "responses"])
                .query(&[("from", &from), ("to", &to)])
        };
        let report = client.call(request()).await?;
        output::print_warnings(&report);
        if csv {
            return client.print_body(request().query(&[("format", "csv")])).await;
        }
        client.show(&report, describe);
        Ok(())
    }
}

fn describe(report: &Value) -> String {
    let [from, to, incidents, without] =
        ["from", "to", "incidents", "without_arrival"].map(|field| cell(&report[field]));
    let columns = [
        ("BY", "/by"),
        ("GROUP", "/group"),
        ("STAGE", "/stage"),
        ("COUNT", "/count"),
        ("MEDIAN S", "/median_s"),
        ("90TH S", "/p90_s"),
    ];
    let table = output::columns(&rounded(&report["figures"]), &columns);
    format!(
        "From {from} until {to}: {incidents} incidents, {without} of them with no arrival.\n\n{table}"
    )
}
