//! `hailer-bench fleet`: what choosing units by fitness gains, and what it costs.

mod on_roads;
mod replay;
mod report;
mod scenario;
mod simulation;
mod split;

use std::path::PathBuf;

use anyhow::Result;
use chrono::NaiveDate;
use clap::value_parser;
use futures_util::future::try_join_all;
use hailer_formats::table::Options;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Random};

use report::{Report, Run};
use scenario::Scenario;
use simulation::{Policy, play};

use crate::map::Map;

const MAX_UNITS: u32 = 1_000;
const MAX_CALLS: u32 = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// Replay this table of calls (a time, a latitude and a longitude) in place of a made-up town
    #[arg(long, value_name = "FILE", requires = "stations")]
    incidents: Option<PathBuf>,
    /// The table of stations for a replay; each row is one unit
    #[arg(long, value_name = "FILE", requires = "incidents")]
    stations: Option<PathBuf>,
    /// The day to replay [default: the one with the most calls]
    #[arg(long, value_name = "YYYY-MM-DD", requires = "incidents")]
    day: Option<NaiveDate>,
    /// How the calls' times are written, if not as in ISO 8601, such as '%m/%d/%Y %H:%M'
    #[arg(long, value_name = "FORMAT", requires = "incidents")]
    time_format: Option<String>,
    /// Name a column of the calls that is called otherwise: time, lat or lon
    #[arg(long, value_name = "FIELD=HEADER", requires = "incidents")]
    column: Vec<String>,
    /// Drive on the map of this OSRM server, and compare choosing by road and diverting too
    #[arg(long, value_name = "URL")]
    roads: Option<String>,
    /// Replay with only every Nth row of the stations, as on a day when most units are out of service
    #[arg(long, value_name = "N", default_value_t = 1, requires = "incidents",
          value_parser = value_parser!(u16).range(1..))]
    every: u16,
    #[command(flatten)]
    split: split::Args,
    /// Units in the made-up town
    #[arg(long, default_value_t = 24, conflicts_with = "incidents",
          value_parser = value_parser!(u32).range(1..=i64::from(MAX_UNITS)))]
    units: u32,
    /// Calls a day in the made-up town
    #[arg(long, default_value_t = 240, conflicts_with = "incidents",
          value_parser = value_parser!(u32).range(1..=i64::from(MAX_CALLS)))]
    calls: u32,
    /// Whether to make up rush hours and jams [default: true for the town, false for a replay or a map]
    #[arg(long, value_name = "BOOL")]
    traffic: Option<bool>,
    /// How many times to play the day, each with the next seed
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=1_000))]
    runs: u64,
    /// The first run's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The folder for fleet.svg and fleet.json
    #[arg(long, value_name = "DIR", default_value = "bench-results")]
    out: PathBuf,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

pub async fn run(args: &Args) -> Result<()> {
    let replay = match (&args.stations, &args.incidents) {
        (Some(stations), Some(calls)) => {
            let (format, columns) = (args.time_format.as_deref(), Options::new(&args.column)?);
            let stations = replay::stations(stations)?.into_iter().step_by(args.every.into());
            Some((Vec::from_iter(stations), replay::calls(calls, args.day, format, &columns)?))
        }
        _ => None,
    };
    let map = args.roads.as_deref().map(Map::new).transpose()?;
    let mut policies: &[Policy] =
        if map.is_some() { &Policy::ON_ROADS } else { &Policy::WITHOUT_ROADS };
    let mut runs: Vec<Run> = Vec::new();
    for run in 0..args.runs {
        let mut random = Random::seed_from_u64(args.seed.wrapping_add(run));
        let mut scenario = match (&replay, &map) {
            (Some((stations, calls)), _) => Scenario::new(stations, calls, &mut random),
            (None, Some(map)) => Scenario::on_map(map, args.units, args.calls, &mut random).await?,
            (None, None) => Scenario::town(args.units, args.calls, &mut random)?,
        };
        if args.traffic.unwrap_or(replay.is_none() && map.is_none()) {
            scenario.add_traffic(&mut random)?;
        }
        scenario.split = args.split.split_of(&scenario)?;
        if scenario.split.is_some() {
            policies = &Policy::SPLIT;
            scenario.add_priorities(&mut random);
        }
        runs.push(match &map {
            Some(map) => {
                scenario.add_priorities(&mut random);
                try_join_all(policies.iter().map(|&policy| on_roads::play(&scenario, map, policy)))
                    .await?
            }
            None => {
                policies.iter().map(|&policy| play(&scenario, policy)).collect::<Result<_>>()?
            }
        });
    }
    let report = Report::new(policies, &runs);

    let json = serde_json::to_string_pretty(&report)?;
    println!("{}", if args.json { json.clone() } else { report.text() });
    for (name, content) in [("fleet.json", json), ("fleet.svg", report.plot()?)] {
        crate::output::write(&args.out, name, &content)?;
    }
    Ok(())
}
