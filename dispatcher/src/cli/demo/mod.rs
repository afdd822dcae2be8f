//! `hailer demo`: the whole job on this machine, with nothing to set up.

mod crews;
mod failover;
mod responders;
mod roster;
mod street;
mod town;
mod warning;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use hailer_adapters::Adapters;
use hailer_core::Point;
use serde_json::json;

use super::client::Client;
use super::{output, serve};
use crate::delivery::health;
use crate::platform::access::{Caller, Role, audit, secret};
use crate::registry::sample;
use crate::server::{Config, Features, Service, console};

const WOULD_WARN: &str = "this database has subscribers, and the demo would warn them";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many people live in the made-up town
    #[arg(long, value_name = "N", default_value_t = 2000,
          value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    residents: u32,
    /// Load this roster instead. It never goes with --config: real people would be warned
    #[arg(long, value_name = "FILE", conflicts_with_all = ["residents", "config"])]
    roster: Option<PathBuf>,
    /// Name a column of the roster, as in `hailer roster import`
    #[arg(long, value_name = "FIELD=HEADER", requires = "roster")]
    column: Vec<String>,
    /// Where the alert is [default: in the middle of the residents]
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    at: Option<Point>,
    /// Use these brokers and this database, which must be for the demo alone: its town stays there
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep serving afterwards, until Ctrl-C
    #[arg(long)]
    serve: bool,
}

pub(crate) async fn run(
    arguments: Arguments,
    json: bool,
    adapters: Adapters,
) -> anyhow::Result<()> {
    let mut config = match &arguments.config {
        Some(path) => Config::load_with(Some(path), adapters)?,
        // DATABASE_URL is ignored too, because that database may hold real people.
        None => Config::default(),
    };
    if !arguments.serve {
        config.http.listen = "127.0.0.1:0".into();
    }
    config.console.demo = true;
    let given_token = serve::admin_token();
    let token = given_token.clone().unwrap_or_else(secret::generate);
    let mut stop_signal = std::pin::pin!(serve::stop_signal()?);
    let folder = tempfile::Builder::new().prefix("hailer-demo-").tempdir()?;
    eprintln!(
        "Starting Hailer with {} and {}.",
        if config.database.url.is_some() { "your database" } else { "a private Postgres" },
        if config.brokers.is_empty() { "an embedded MQTT broker" } else { "your brokers" },
    );
    let service = Service::start(config, folder.path(), Some(&token)).await?;

    let demo = async {
        let client = Client::local(service.url(), &token)?;
        if claim_database(&service.features).await? {
            show(&service, &client, &arguments, folder.path(), json).await?;
            if arguments.serve {
                responders::start(&service.features, client).await?;
            }
        } else {
            ensure!(arguments.serve, WOULD_WARN);
            eprintln!("Subscribers have been added, so the demo sends nothing and plays no unit.");
        }
        if arguments.serve {
            eprintln!("\nHailer is at {}. Press Ctrl-C to stop it.", service.url());
            if given_token.is_none() {
                eprintln!("Its token, good only for this run: {token}");
                if console::is_built() {
                    eprintln!("Open its console, signed in: {}/#token={token}", service.url());
                }
            }
            service.features.platform.tasks.stopping.cancelled().await;
        }
        anyhow::Ok(())
    };
    let outcome = tokio::select! {
        outcome = demo => outcome,
        () = &mut stop_signal => Ok(()),
    };
    service.stop().await;
    folder.close().context("cannot remove the demo's folder")?;
    outcome
}

async fn show(
    service: &Service,
    client: &Client,
    arguments: &Arguments,
    folder: &Path,
    json: bool,
) -> anyhow::Result<()> {
    let features = &service.features;
    if let Some(file) = &arguments.roster {
        roster::load(client, file, &arguments.column).await?;
    } else {
        eprintln!("Loading a made-up town of {} residents.", arguments.residents);
        town::load(features, arguments.residents).await?;
    }
    let place = match (arguments.at, &arguments.roster) {
        (Some(place), _) => place,
        (None, Some(_)) => roster::centre(features).await?,
        (None, None) => Point::new(town::CENTRE.0, town::CENTRE.1)?,
    };
    wait_for_brokers(features).await?;

    let arrivals = warning::raise(features, client, place).await?;
    let incident = crews::send(features, client, place).await?;
    let street = failover::run(service, folder).await?;
    if json {
        let failover = street.as_ref().map(|street| &street.report);
        let all = json!({"tiers": arrivals, "incident": incident, "failover": failover});
        output::print_line(format!("{all:#}"));
    } else {
        let (tiers, units) = (warning::table(&arrivals), crews::table(&incident));
        output::print_line(format!("\n{tiers}\n\n{units}\n\nTimes run from each request."));
        if let Some(street) = &street {
            output::print_line(format!("\n{}", street.tables()));
        }
    }
    warning::check(&arrivals)?;
    street.map_or(Ok(()), |street| street.check())
}

/// The demo's alert is live, so it runs only on a database that was empty when a demo first saw it.
/// Returns false if other subscribers, who may be real, have been registered since.
async fn claim_database(features: &Features) -> anyhow::Result<bool> {
    let is_demo = audit::contains(&features.platform.db, "demo.start", "demo").await?;
    let (is_empty, has_others) =
        sample::survey(&features.registry, &crews::UNITS.map(|unit| unit.0)).await?;
    ensure!(is_demo || is_empty, WOULD_WARN);
    audit::record(
        &features.platform.db,
        &Caller::internal("hailer:demo", Role::Admin),
        "demo.start",
        "demo",
        (),
    )
    .await?;
    Ok(!has_others)
}

async fn wait_for_brokers(features: &Features) -> anyhow::Result<()> {
    let deadline = tokio::time::Instant::now() + Duration::from_secs(90);
    loop {
        let brokers = health::of_brokers(&features.lanes).await?;
        let Some(down) = brokers.into_iter().find(|broker| !broker.up) else { return Ok(()) };
        let cause = down.cause.unwrap_or_else(|| "it does not answer".into());
        ensure!(tokio::time::Instant::now() < deadline, "broker `{}`: {cause}", down.name);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
