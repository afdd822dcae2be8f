//! `hailer check`: tries what `serve` would need, and says what is wrong and how to fix it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use futures_util::future::join_all;
use hailer_adapters::{Adapters, embedded};
use serde_json::json;

use super::output::{columns, print_line};
use crate::delivery::probe;
use crate::ingest::{feeds, inlets};
use crate::platform::{db, http};
use crate::server::Config;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The configuration to check
    #[arg(long, env = "HAILER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

/// What was checked, and what was found.
type Finding = (String, anyhow::Result<String>);

pub(super) async fn run(
    arguments: Arguments,
    as_json: bool,
    adapters: Adapters,
) -> anyhow::Result<()> {
    let mut warnings = BTreeMap::new();
    let findings = match Config::load_with(arguments.config.as_deref(), adapters) {
        Ok(config) => {
            let read =
                arguments.config.map_or("none was given, so the defaults apply".into(), |path| {
                    format!("{} is valid", path.display())
                });
            let mut findings = vec![("configuration".to_owned(), Ok(read))];
            findings.extend(check_all(&config, &mut warnings).await?);
            findings
        }
        Err(error) => vec![("configuration".into(), Err(error))],
    };
    let failed = findings.iter().filter(|(_, found)| found.is_err()).count();
    let checks = findings.into_iter().map(|(name, found)| {
        json!({"name": name, "ok": found.is_ok(), "warnings": warnings.get(&name).unwrap_or(&Vec::new()), "detail": found.unwrap_or_else(|error| format!("{error:#}"))})
    });
    let report = json!({"ok": failed == 0, "checks": checks.collect::<Vec<_>>()});
    match as_json {
        true => print_line(format!("{report:#}")),
        false => print_line(columns(
            &report["checks"],
            &[("CHECK", "/name"), ("OK", "/ok"), ("DETAIL", "/detail")],
        )),
    }
    for (name, warnings) in warnings.iter().filter(|_| !as_json) {
        warnings.iter().for_each(|warning| print_line(format!("warning: {name}: {warning}")));
    }
    anyhow::ensure!(failed == 0, "{failed} of the checks failed");
    Ok(())
}

/// Adds to `warnings`, by the name of the check.
async fn check_all(
    config: &Config,
    warnings: &mut BTreeMap<String, Vec<String>>,
) -> anyhow::Result<Vec<Finding>> {
    let outlets = config.outlets()?;
    let probes = outlets
        .iter()
        .map(async |outlet| (format!("brokers.{}", outlet.name), probe::send(outlet).await));
    let fetches = config
        .feeds
        .iter()
        .map(async |(name, feed)| (format!("feeds.{name}"), feeds::check(name, feed).await));
    let (database, brokers, feeds) = tokio::join!(
        db::check::run(
            &config.database,
            crate::platform::Platform::connections_kept(config.brokers.len())
        ),
        join_all(probes),
        join_all(fetches)
    );
    let mut findings =
        vec![("database".to_owned(), database), ("http".into(), http_settings(config).await)];
    // After the probes, which declare what an inlet may need.
    let inlets = inlets::read_all(&config.inlets, &outlets, config.has_events())?;
    let inlets = inlets.iter().map(async |inlet| {
        let found = inlet
            .check()
            .await
            .map(|warnings| ("no fault was found, without reading a message".to_owned(), warnings));
        (format!("inlets.{}", inlet.name), found.map_err(anyhow::Error::from))
    });
    let brokers: Vec<Finding> = (brokers.into_iter().chain(join_all(inlets).await))
        .map(|(name, found)| {
            let (found, warned) = found.map_or_else(
                |error| (Err(error), Vec::new()),
                |(found, warned)| (Ok(found), warned),
            );
            warnings.insert(name.clone(), warned);
            (name, found)
        })
        .collect();
    if brokers.is_empty() {
        let found = embedded::check().context("none is configured");
        let said = "none is configured, so `serve` runs an embedded MQTT broker";
        findings.push(("brokers".into(), found.map(|()| said.into())));
    }
    findings.extend(brokers.into_iter().chain(feeds));
    Ok(findings)
}

/// The port is not tried, because a running dispatcher may have it.
async fn http_settings(config: &Config) -> anyhow::Result<String> {
    let scheme = if http::tls(&config.http).await?.is_some() { "HTTPS" } else { "HTTP" };
    Ok(format!("it is to serve {scheme} on {}", config.http.address()?))
}
