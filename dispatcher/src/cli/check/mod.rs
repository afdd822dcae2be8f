//! `hailer check`: tries what `serve` would need, and says what is wrong and how to fix it.

mod dispatch;
mod samples;

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use futures_util::future::join_all;
use hailer_adapters::{Adapters, embedded};
use serde::Serialize;
use serde_json::json;

use super::output::{columns, print_line};
use crate::delivery::probe;
use crate::delivery::shape::sample;
use crate::ingest::feeds;
use crate::ingest::inlets::{self, Inlet};
use crate::neighbours;
use crate::platform::{Platform, db, http};
use crate::registry::units::Stationed;
use crate::server::Config;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The configuration to check
    #[arg(long, env = "HAILER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only print a made-up message of this type in each broker's shape, and connect to nothing
    #[arg(long, value_name = "TYPE", num_args = 0..=1, default_missing_value = "alert",
          value_parser = PossibleValuesParser::new(sample::KINDS.map(|kind| kind.trim_start_matches("hailer."))))]
    sample: Option<String>,
}

#[derive(Serialize)]
struct Finding {
    name: String,
    ok: bool,
    detail: String,
    warnings: Vec<String>,
}

impl Finding {
    fn new(name: impl Into<String>, found: anyhow::Result<String>) -> Self {
        Self::with_warnings(name, found.map(|detail| (detail, Vec::new())))
    }

    fn with_warnings(
        name: impl Into<String>,
        found: anyhow::Result<(String, Vec<String>)>,
    ) -> Self {
        let ok = found.is_ok();
        let (detail, warnings) = found.unwrap_or_else(|error| (format!("{error:#}"), Vec::new()));
        Self { name: name.into(), ok, detail, warnings }
    }
}

pub(super) async fn run(
    arguments: Arguments,
    as_json: bool,
    adapters: Adapters,
) -> anyhow::Result<()> {
    let config = Config::load_with(arguments.config.as_deref(), adapters);
    if let Some(kind) = arguments.sample {
        return samples::print(&config?, &format!("hailer.{kind}"), as_json);
    }
    let findings = match config {
        Ok(config) => {
            let read =
                arguments.config.map_or("none was given, so the defaults apply".into(), |path| {
                    format!("{} is valid", path.display())
                });
            let mut findings = vec![Finding::new("configuration", Ok(read))];
            findings.extend(check_all(&config).await?);
            findings
        }
        Err(error) => vec![Finding::new("configuration", Err(error))],
    };
    let failed = findings.iter().filter(|finding| !finding.ok).count();
    let report = json!({"ok": failed == 0, "checks": findings});
    match as_json {
        true => print_line(format!("{report:#}")),
        false => print_line(columns(
            &report["checks"],
            &[("CHECK", "/name"), ("OK", "/ok"), ("DETAIL", "/detail")],
        )),
    }
    for Finding { name, warnings, .. } in findings.iter().filter(|_| !as_json) {
        warnings.iter().for_each(|warning| print_line(format!("warning: {name}: {warning}")));
    }
    anyhow::ensure!(failed == 0, "{failed} of the checks failed");
    Ok(())
}

async fn check_all(config: &Config) -> anyhow::Result<Vec<Finding>> {
    let outlets = config.outlets()?;
    let probes = outlets.iter().map(async |outlet| {
        Finding::with_warnings(format!("brokers.{}", outlet.name), probe::send(outlet).await)
    });
    let fetches = config.feeds.iter().map(async |(name, feed)| {
        Finding::new(format!("feeds.{name}"), feeds::check(name, feed).await)
    });
    let (database, brokers, feeds) = tokio::join!(
        db::check::run(&config.database, Platform::connections_kept(config.brokers.len())),
        join_all(probes),
        join_all(fetches)
    );
    let mut findings =
        vec![Finding::new("database", database), Finding::new("http", http_settings(config).await)];
    if let Some(signer) = &outlets.signer {
        findings.push(Finding::new(
            "signing",
            Ok(format!("messages are signed with the key {}", signer.key_id())),
        ));
    }
    if brokers.is_empty() {
        let found = embedded::check().context("none is configured");
        let said =
            "none is configured, so `serve` runs an embedded MQTT broker, which any inlets use";
        findings.push(Finding::new("brokers", found.map(|()| said.into())));
    } else {
        // After the probes, which declare what an inlet may need.
        let inlets = inlets::read_all(&config.inlets, &outlets, config.has_events())?;
        let inlets = inlets.iter().map(check_inlet);
        findings.extend(brokers.into_iter().chain(join_all(inlets).await));
    }
    let units = dispatch::units(config).await;
    findings.extend(check_peers(&config.neighbours(&outlets)?, &units).await);
    findings.extend(feeds);
    findings.extend(dispatch::check(config, &units).await?);
    Ok(findings)
}

async fn check_inlet(inlet: &Inlet) -> Finding {
    let said = "no fault was found, without reading a message";
    let found = inlet.check().await.map(|warnings| (said.to_owned(), warnings));
    Finding::with_warnings(format!("inlets.{}", inlet.name), found.map_err(anyhow::Error::from))
}

async fn check_peers(setup: &neighbours::Setup, units: &[Stationed]) -> Vec<Finding> {
    let peers = setup.peers().iter().map(async |peer| {
        let mut finding =
            Finding::with_warnings(format!("peers.{}", peer.name), peer.check().await);
        finding.warnings.extend(peer.unknown_services(units));
        finding
    });
    let mut findings = join_all(peers).await;
    let inlets = Vec::from_iter(setup.mailboxes().into_iter().map(Inlet::from));
    findings.extend(join_all(inlets.iter().map(check_inlet)).await);
    findings
}

/// The port is not tried, because a running dispatcher may have it.
async fn http_settings(config: &Config) -> anyhow::Result<String> {
    let scheme = if http::tls(&config.http).await?.is_some() { "HTTPS" } else { "HTTP" };
    Ok(format!("it is to serve {scheme} on {}", config.http.address()?))
}
