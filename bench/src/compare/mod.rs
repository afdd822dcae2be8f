//! `hailer-bench compare`: which broker to use, and how to set it.

mod audience;
mod faults;
mod findings;
mod latency;
mod location;
mod own_servers;
mod relay;
mod report;
mod results;
mod senders;
mod summary;
mod urgent;
mod versions;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::ArgPredicate;
use clap::value_parser;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::lab::{BrokerSetup, Lab, Mode, Servers, machine, with_timeout};
use own_servers::OwnServers;
use results::{BrokerFacts, EVERY_BROKER, Gap, Results};
use senders::SendMethod;

const NOT_KILLED: &str = "only the brokers that `scripts/bench` starts for itself are ever killed";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// Starts servers for this run alone with this `scripts/services`, as `scripts/bench` does
    #[arg(long, value_name = "SCRIPT", conflicts_with = "config", hide = true)]
    services: Option<PathBuf>,
    /// Only these parts [default: all that can be run]
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    only: Vec<Part>,
    /// The numbers of clients to try. scripts/bench leaves out 200 and 400, to have time for kills
    #[arg(long, value_name = "SIZES", value_delimiter = ',', default_value = "100,200,300,400,500",
          default_value_if("services", ArgPredicate::IsPresent, "100,300,500"),
          value_parser = value_parser!(u32).range(3..=10_000_000))]
    clients: Vec<u32>,
    /// How Hailer sends. Only the first is tried at every size and beside the other ways
    #[arg(long, value_delimiter = ',', default_value = "each,batch")]
    delivery: Vec<Mode>,
    /// The ways of sending to compare
    #[arg(long, value_delimiter = ',', default_value = "hailer,report,shuffled")]
    ways: Vec<SendMethod>,
    /// Rounds that count, at each size
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    /// Rounds before those, which do not count
    #[arg(long, value_name = "ROUNDS", default_value_t = 3)]
    warm_up: u32,
    /// Rounds of the urgent alert [default: 5, or --rounds if that is less]
    #[arg(long, value_name = "ROUNDS", value_parser = value_parser!(u32).range(1..))]
    urgent_rounds: Option<u32>,
    /// How often each line is cut [default: 3, or --rounds if that is less]
    #[arg(long, value_name = "ROUNDS", value_parser = value_parser!(u32).range(1..))]
    cut_rounds: Option<u32>,
    /// How often each broker is killed [default: 3, or --rounds if that is less]
    #[arg(long, value_name = "ROUNDS", value_parser = value_parser!(u32).range(1..))]
    kill_rounds: Option<u32>,
    /// The audience of the bulk alert that the urgent one must pass
    #[arg(long, value_name = "N", default_value_t = 300_000,
          value_parser = value_parser!(u32).range(3..=10_000_000))]
    bulk: u32,
    /// The audience of the alerts that a fault strikes
    #[arg(long, value_name = "N", default_value_t = 4500,
          value_parser = value_parser!(u32).range(30..=1_000_000))]
    recipients: u32,
    /// Decides where the clients are, and the order of the trials
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Above this many clients, they share one connection on every broker
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_connections: u32,
    /// A server's version for the report, where it does not say; may be repeated
    #[arg(long, value_name = "NAME=TEXT")]
    server: Vec<String>,
    /// The folder for report.html, summary.md, results.json and the samples
    #[arg(long, value_name = "DIR", default_value = "bench-results")]
    out: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// How soon each tier hears, on a healthy broker
    Latency,
    /// An urgent alert behind a bulk one
    Urgent,
    /// The line to the broker is cut in mid-alert
    Cut,
    /// The broker is killed in mid-alert; only with scripts/bench
    Kill,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["latency", "urgent", "cut", "kill"][*self as usize])
    }
}

impl Args {
    fn has(&self, part: Part) -> bool {
        self.only.is_empty() || self.only.contains(&part)
    }

    fn rounds_of(&self, part: Part) -> u32 {
        let (given, usual) = match part {
            Part::Latency => return self.rounds,
            Part::Urgent => (self.urgent_rounds, 5),
            Part::Cut => (self.cut_rounds, 3),
            Part::Kill => (self.kill_rounds, 3),
        };
        given.unwrap_or(self.rounds.min(usual))
    }
}

pub async fn run(args: &Args) -> Result<()> {
    ensure!(args.services.is_some() || !args.only.contains(&Part::Kill), "--only: {NOT_KILLED}");
    let mut modes = args.delivery.clone();
    ensure!(modes.len() <= 2 && modes.first() != modes.get(1), "--delivery: name each mode once");
    if args.has(Part::Latency) && modes[0] == Mode::Each {
        // Spare addresses, for the clients that have connections of their own.
        modes.insert(1, Mode::Each);
    }
    let own = match &args.services {
        Some(script) => Some(OwnServers::start(script, args.servers.chosen()).await?),
        None => None,
    };
    let started = own.as_ref().map(OwnServers::servers);
    let servers = started.as_ref().unwrap_or(&args.servers);
    let mut results =
        Lab::run(servers, &modes, async |lab| measure(lab, args, own.as_ref()).await).await?;
    results.findings = findings::of(&results);
    report::publish(&results, &args.out)?;
    ensure!(results.failures.is_empty(), "not every broker could be measured");
    Ok(())
}

async fn measure(lab: &Lab, args: &Args, own: Option<&OwnServers>) -> Result<Results> {
    let unreachable = lab.unreachable.iter().map(|(broker, cause)| Gap {
        part: None,
        broker: broker.clone(),
        cause: format!("could not be reached: {cause}"),
    });
    let mut results = Results {
        machine: machine::describe(),
        hailer: env!("CARGO_PKG_VERSION"),
        postgres: sqlx::query_scalar(
            "SELECT split_part(current_setting('server_version'), ' ', 1) || ', fsync '
                 || current_setting('fsync') || ', synchronous_commit '
                 || current_setting('synchronous_commit')",
        )
        .fetch_one(&mut lab.database("compare").await?)
        .await?,
        delivery: args.delivery.first().copied(),
        deliveries: args.delivery.clone(),
        rounds: args.rounds,
        warm_up: args.warm_up,
        seed: args.seed,
        failures: unreachable.collect(),
        ..Results::default()
    };
    if lab.setups.is_empty() {
        return Ok(results);
    }
    for setups in lab.setups.chunk_by(|one, next| one.name == next.name) {
        results.brokers.push(facts(setups, args).await);
    }
    if args.has(Part::Kill) && own.is_none() {
        results.skip(Part::Kill, None, NOT_KILLED.into());
    }

    // A part that breaks down does not take the others' figures with it.
    let random = &mut StdRng::seed_from_u64(args.seed);
    for part in [Part::Latency, Part::Urgent].into_iter().filter(|&part| args.has(part)) {
        let outcome = match part {
            Part::Latency => latency::measure(lab, args, &mut results, random).await,
            _ => urgent::measure(lab, args, &mut results, random).await,
        };
        if let Err(error) = outcome {
            results.fail(part, EVERY_BROKER, format!("failed: {error:#}"));
        }
    }
    if let Err(error) = faults::measure(lab, args, own, &mut results, random).await {
        let part = if args.has(Part::Cut) { Part::Cut } else { Part::Kill };
        results.fail(part, EVERY_BROKER, format!("failed: {error:#}"));
    }
    Ok(results)
}

/// `setups` are those of one broker.
async fn facts(setups: &[BrokerSetup], args: &Args) -> BrokerFacts {
    let setup = &setups[0];
    let given = args.server.iter().find_map(|it| it.strip_prefix(&setup.name)?.strip_prefix('='));
    let link = with_timeout(setup.broker.connect(&setup.alerts())).await.ok();
    let version = match given.or(link.as_ref().and_then(|link| link.server())) {
        Some(version) => Some(version.to_owned()),
        None => versions::ask(setup).await,
    };
    let capabilities = setup.broker.capabilities();
    BrokerFacts {
        name: setup.name.clone(),
        kind: capabilities.kind,
        version,
        durability: capabilities.durability,
        windows: setups.iter().filter(|it| !it.is_spare).map(|it| it.window).collect(),
    }
}
