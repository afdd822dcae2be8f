//! `hailer-bench choice`: what the size of the fleet, or a router, adds to sending units, on a real dispatcher.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use clap::value_parser;
use hailer_core::Point;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Random};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    in_process::{InProcessDispatcher, unless_interrupted},
    map::Map,
    stats::Sample,
    table::{self, figure},
};

/// The first incidents fill caches and prepare statements, and are not counted.
const WARM_UP: u32 = 10;
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// The sizes of fleet to compare. All stand in the same city, about 30 km square
    #[arg(long, value_delimiter = ',', default_value = "100,10000",
          value_parser = value_parser!(u32).range(2..=100_000))]
    units: Vec<u32>,
    /// Stand the fleets on the map of this OSRM server, and time each by road as well
    #[arg(long, value_name = "URL")]
    roads: Option<String>,
    /// How many incidents to time for each size. Each needs two ambulances
    #[arg(long, default_value_t = 300, value_parser = value_parser!(u32).range(1..=100_000))]
    incidents: u32,
    /// Fail if a fleet's median time to confirmation is more than this many times the first's
    #[arg(long, value_name = "RATIO")]
    at_most: Option<f64>,
    /// The folder for choice.json
    #[arg(long, value_name = "DIR", default_value = "bench-results")]
    out: PathBuf,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Figures {
    units: u32,
    by_road: bool,
    answered_ms: f64,
    confirmed_ms: f64,
    confirmed_p90_ms: f64,
    ratio: f64,
}

/// A dispatcher with a private Postgres and the embedded broker.
struct City {
    dispatcher: InProcessDispatcher,
    units: u32,
    by_road: bool,
    /// From the request to its answer, and to the broker's confirmation of the last assignment.
    times_ms: Vec<[f64; 2]>,
}

/// Places on the map, or else in a made-up city.
async fn places(map: Option<&Map>, count: u32, seed: u64) -> Result<Vec<Point>> {
    let mut random = Random::seed_from_u64(seed);
    if let Some(map) = map {
        return map.places(map.bounds().await?, count, &mut random).await;
    }
    (0..count)
        .map(|_| Ok(Point::new(random.random_range(45.0..45.27), random.random_range(0.0..0.38))?))
        .collect()
}

impl City {
    async fn register_units(&self, homes: &[Point]) -> Result<()> {
        let mut roster = String::from("id,home_lat,home_lon,service\n");
        for (number, home) in homes.iter().enumerate() {
            roster += &format!("medic-{number},{},{},ambulance\n", home.lat(), home.lon());
        }
        let imported = self.request(Method::POST, "roster", roster).await?;
        ensure!(imported["imported"] == homes.len(), "not every unit was registered: {imported}");
        let centre = [[0.1, 45.07], [0.28, 45.07], [0.28, 45.2], [0.1, 45.2], [0.1, 45.07]];
        let jam = json!({"area": {"type": "Polygon", "coordinates": [centre]}, "level": "intense",
                         "until": Utc::now() + TimeDelta::days(1)});
        self.request(Method::PUT, "traffic/centre", jam).await.map(drop)
    }

    async fn request(&self, method: Method, path: &str, body: impl ToString) -> Result<Value> {
        self.dispatcher.api.request(method, path, body.to_string()).await
    }

    /// When the broker had taken the last message to each of the incident's two units.
    async fn confirmed(&self, id: &str) -> Result<DateTime<Utc>> {
        let polling = async {
            loop {
                // Polling is slow so that it does not disturb the measurement. The time comes from
                // the dispatcher's own record.
                tokio::time::sleep(Duration::from_millis(20)).await;
                let incident = self.request(Method::GET, &format!("incidents/{id}"), "").await?;
                let time = |unit: usize| -> Option<DateTime<Utc>> {
                    incident["assignments"][unit]["told_at"].as_str()?.parse().ok()
                };
                if let Some((first, second)) = time(0).zip(time(1)) {
                    return Ok(first.max(second));
                }
            }
        };
        tokio::time::timeout(TIMEOUT, polling).await.context("two units were not told in time")?
    }

    async fn time(&self, id: &str, at: Point) -> Result<[f64; 2]> {
        let incident = json!({"id": id, "at": at, "needs": {"ambulance": 2}});
        let start = Utc::now();
        let opened = self.request(Method::POST, "incidents", incident).await?;
        let ends = [Utc::now(), self.confirmed(id).await?];
        let is_by_road = opened["assignments"][0]["eta_source"] == "road";
        ensure!(is_by_road == self.by_road, "the units for {id} were not chosen by road");
        self.request(Method::POST, &format!("incidents/{id}/close"), "").await?;
        self.confirmed(id).await?;
        Ok(ends.map(|end| (end - start).as_seconds_f64() * 1000.0))
    }
}

async fn measure(args: &Args, cities: &mut Vec<City>) -> Result<Vec<Figures>> {
    let map = args.roads.as_deref().map(Map::new).transpose()?;
    for &units in &args.units {
        eprintln!("registering {units} units");
        let homes = places(map.as_ref(), units, 1).await?;
        let roads = map.iter().map(|map| format!("roads.url = {}", json!(map.url)));
        for config in [String::new()].into_iter().chain(roads) {
            let (dispatcher, by_road) =
                (InProcessDispatcher::start(&config).await?, !config.is_empty());
            cities.push(City { dispatcher, units, by_road, times_ms: Vec::new() });
            cities[cities.len() - 1].register_units(&homes).await?;
        }
    }
    // The fleets take turns at the same incidents, so that other load on the machine affects them
    // equally.
    for (number, at) in (0..).zip(places(map.as_ref(), WARM_UP + args.incidents, 2).await?) {
        for city in cities.iter_mut() {
            let times = city.time(&format!("i-{number}"), at).await?;
            city.times_ms.extend((number >= WARM_UP).then_some(times));
        }
    }
    let mut base = None;
    let figures = cities.iter().map(|city| {
        let [answered, confirmed] =
            [0, 1].map(|end| city.times_ms.iter().map(|times| times[end]).collect::<Sample>());
        let confirmed_ms = confirmed.percentile(50.0);
        Figures {
            units: city.units,
            by_road: city.by_road,
            answered_ms: answered.percentile(50.0),
            confirmed_ms,
            confirmed_p90_ms: confirmed.percentile(90.0),
            ratio: confirmed_ms / *base.get_or_insert(confirmed_ms),
        }
    });
    Ok(figures.collect())
}

pub async fn run(args: &Args) -> Result<()> {
    let mut cities = Vec::new();
    let figures = unless_interrupted(measure(args, &mut cities)).await;
    for city in cities {
        city.dispatcher.stop().await;
    }
    let figures = figures?;

    let json =
        serde_json::to_string_pretty(&json!({"incidents": args.incidents, "fleets": figures}))?;
    let header =
        ["units", "answered, median (ms)", "confirmed, median (ms)", "90th pct (ms)", "ratio"];
    let rows = figures.iter().map(|f| {
        let times = [f.answered_ms, f.confirmed_ms, f.confirmed_p90_ms, f.ratio];
        [format!("{}{}", f.units, if f.by_road { ", by road" } else { "" })]
            .into_iter()
            .chain(times.map(|value| figure(value, 2)))
            .collect()
    });
    println!("{}", if args.json { json.clone() } else { table::render(&header, rows) });
    crate::output::write(&args.out, "choice.json", &json)?;
    if let Some(limit) = args.at_most {
        ensure!(figures.iter().all(|f| f.ratio <= limit), "a ratio is above {limit}");
    }
    Ok(())
}
