//! `hailer-bench scale`: what Hailer adds to the work of Postgres and the broker, at a million.
//!
//! Every figure is measured in turns with its baseline in the same run, and is the median of the
//! rounds.

mod audience;
mod bare;
mod delivery;
mod emergency;
mod findings;
mod load;
mod receipts;
mod registry;
mod shapes;

use std::path::PathBuf;

use anyhow::{Result, bail};
use hailer_core::Point;

use crate::lab::{Lab, Mode, Servers, machine, residents};
use crate::output;
use findings::Findings;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Working out an audience, beside PostGIS
    Audience,
    /// The same with 10,000 different filters, beside none
    Filters,
    /// Importing the roster, beside COPY
    Import,
    /// The first confirmation, and all in batches, beside the bare client; after `audience`, also
    /// beside PostGIS
    Batch,
    /// A message for each, beside the bare client and one at a time
    Each,
    /// The 20th and 50th update and the cancel after them, beside a plain alert
    Updates,
    /// Many zones and a long outline, beside a plain alert
    Areas,
    /// A template and signatures, beside the default shape
    Shapes,
    /// An urgent alert behind a bulk one, beside an idle system
    Overtaking,
    /// Storing positions, beside COPY
    Positions,
    /// Storing and counting receipts, beside positions and sending; and a failover
    Receipts,
    /// An alert and its cancel among crowds, locks and imports, beside a quiet system
    Load,
    /// The same among requests that are built to be costly
    BadInput,
    /// Ten times the subscribers
    Growth,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// The size of the registry. A tenth of them get a message each
    #[arg(long, value_name = "N", default_value_t = 1_000_000,
          value_parser = clap::value_parser!(u32).range(1000..=20_000_000))]
    subscribers: u32,
    /// Only these parts
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    only: Vec<Part>,
    /// How often each thing is measured
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Decides where people live
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The folder for scale.json
    #[arg(long, value_name = "DIR", default_value = "bench-results")]
    out: PathBuf,
}

/// The state that every part of the benchmark shares.
struct ScaleRun<'a> {
    lab: &'a Lab,
    homes: Vec<Point>,
    rounds: u32,
    seed: u64,
    findings: Findings,
}

/// The scratch schema that holds the whole registry.
const MAIN: &str = "main";

pub async fn run(args: &Args) -> Result<()> {
    let measuring = async |lab: &Lab| {
        if let Some((name, cause)) = lab.unreachable.first() {
            bail!("the broker `{name}` cannot be reached: {cause}");
        }
        let homes = residents::region(args.subscribers as usize, args.seed);
        let (rounds, seed) = (args.rounds, args.seed);
        let run = ScaleRun { lab, homes, rounds, seed, findings: Findings::default() };
        measure(&run, |part| args.only.is_empty() || args.only.contains(&part)).await?;
        Ok(run.findings)
    };
    let findings = Lab::run(&args.servers, &[Mode::Batch, Mode::Each], measuring).await?;
    let machine = machine::describe();
    println!("{}\n\n{} subscribers; {machine}", findings.table(), args.subscribers);
    let results = serde_json::json!({
        "machine": machine, "subscribers": args.subscribers, "rounds": args.rounds,
        "seed": args.seed, "findings": findings,
    });
    output::write(&args.out, "scale.json", &format!("{results:#}\n"))
}

async fn measure(run: &ScaleRun<'_>, wanted: impl Fn(Part) -> bool) -> Result<()> {
    let lab = run.lab;
    let loader = lab.dispatcher(MAIN).await?;
    if wanted(Part::Import) {
        registry::import(run, &loader).await?;
    } else {
        residents::register(&mut lab.database(MAIN).await?, &run.homes).await?;
    }
    loader.stop().await?;
    registry::vacuum(lab, MAIN).await?;
    let mut postgis_ms = None;
    if wanted(Part::Audience) {
        postgis_ms = Some(audience::compare_with_postgis(run).await?);
    }
    if wanted(Part::Filters) {
        audience::with_filters(run)?;
    }

    let dispatcher = lab.dispatcher(MAIN).await?;
    if wanted(Part::Batch) {
        delivery::batch(run, &dispatcher, postgis_ms).await?;
    }
    if wanted(Part::Each) {
        delivery::each(run, &dispatcher).await?;
    }
    if wanted(Part::Overtaking) {
        delivery::overtaking(run, &dispatcher).await?;
    }
    run.findings.add("start to ready", dispatcher.start_s, "s").at_most(5.0);
    run.findings.add("peak memory", dispatcher.peak_memory_mb(), "MB").at_most(300.0);
    dispatcher.stop().await?;
    if wanted(Part::Updates) {
        emergency::updates(run).await?;
    }
    if wanted(Part::Areas) {
        emergency::areas(run).await?;
    }
    if wanted(Part::Shapes) {
        shapes::measure(run).await?;
    }
    if wanted(Part::Growth) {
        registry::growth(run).await?;
    }
    if wanted(Part::Positions) {
        registry::positions(run).await?;
    }
    if wanted(Part::Receipts) {
        receipts::measure(run).await?;
    }
    if wanted(Part::Load) {
        load::measure(run).await?;
    }
    if wanted(Part::BadInput) {
        load::measure_bad_input(run).await?;
    }
    Ok(())
}

/// The middle one of some measurements.
fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().collect::<crate::stats::Sample>().percentile(50.0)
}

/// How many seconds `work` takes.
async fn seconds<T>(work: impl Future<Output = Result<T>>) -> Result<f64> {
    let began = std::time::Instant::now();
    work.await?;
    Ok(began.elapsed().as_secs_f64())
}
