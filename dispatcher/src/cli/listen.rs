//! `hailer listen`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use futures_util::{StreamExt, TryStreamExt};
use hailer_adapters::Adapters;
use reqwest::Method;
use serde_json::Value;
use tokio::io::AsyncBufReadExt;

use super::client::Remote;
use super::output::{cell, print_line};
use crate::delivery::listen::{Listening, listen};
use crate::server::Config;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    wanted: Listening,
    /// Connect to the brokers of this configuration, instead of listening through the dispatcher
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Stop after this many messages
    #[arg(long, value_name = "N")]
    count: Option<usize>,
}

pub(super) async fn run(
    arguments: Arguments,
    remote: &Remote,
    adapters: Adapters,
) -> anyhow::Result<()> {
    let Arguments { wanted, config, count } = arguments;
    let mut events = match config {
        Some(path) => {
            let config = Config::load_with(Some(&path), adapters)?;
            ensure!(!config.brokers.is_empty(), "{} names no broker", path.display());
            listen(&config.outlets()?, wanted).await?.err_into().boxed()
        }
        None => {
            let client = remote.client()?;
            let request = client.request(Method::GET, &["listen"]).query(&wanted);
            let bytes = client.send(request).await?.bytes_stream().map_err(std::io::Error::other);
            let lines = tokio_util::io::StreamReader::new(bytes).lines();
            futures_util::stream::try_unfold(lines, async |mut lines| {
                let Ok(Some(line)) = lines.next_line().await else { return anyhow::Ok(None) };
                Ok(Some((serde_json::from_str::<Value>(&line)?, lines)))
            })
            .boxed()
        }
    };
    eprintln!("Listening. Press Ctrl-C to stop.");
    for _ in 0..count.unwrap_or(usize::MAX) {
        let Some(event) = events.try_next().await? else {
            bail!("the connection to the dispatcher, or its own to the broker, has ended");
        };
        print_line(if remote.json { event.to_string() } else { describe(&event) });
    }
    Ok(())
}

fn describe(event: &Value) -> String {
    let (now, data) = (chrono::Local::now().format("%H:%M:%S%.3f"), &event["data"]);
    if let Some(body) = event.get("body") {
        return format!("{now}  {}  {}", cell(&event["address"]), cell(body));
    }
    let recipients = match data["recipients"].as_array().map_or(0, Vec::len) {
        0..=3 => cell(&data["recipients"]),
        many => format!("{many} recipients"),
    };
    let [address, kind, subject] = ["address", "type", "subject"].map(|name| cell(&event[name]));
    let words = ["headline", "nature", "service"].into_iter().find_map(|name| data.get(name));
    let version = &data["version"];
    let words = words.map(cell).unwrap_or_default();
    format!("{now}  {address}  {kind} {subject} v{version}  to {recipients}  {words}")
}
