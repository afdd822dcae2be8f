//! `hailer-bench events`: a rule on many keys under a steady flood, on a real dispatcher. Then that
//! rule and an aggregate, each as fast as it will go.

mod comparison;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use clap::value_parser;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Random};
use reqwest::Method;
use serde::Serialize;
use tokio::time::{Instant, sleep, sleep_until};

use self::comparison::Comparison;
use crate::chart::{self, Chart};
use crate::in_process::{self, Api};
use crate::stats::Sample;
use crate::table::{self, figure};

/// Every event that the flood holds meets one of its filters, so the rule has to take them all.
const RULE: &str = r#"
[rules.fire]
when = "(smoke ; heat[celsius >= 15] ; flame) ! reset for 1 s within 1 min by room"
emit.topic = "fire"
"#;

#[derive(clap::Args)]
pub struct Args {
    /// How many rooms the events come from, each a key of the rule
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=100_000))]
    keys: u32,
    /// Events offered in a second in the steady flood
    #[arg(long, default_value_t = 22_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// Events in a request
    #[arg(long, default_value_t = 1_000, value_parser = value_parser!(u32).range(1..=10_000))]
    batch: u32,
    /// How long to keep it up
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u32).range(4..=3_600))]
    seconds: u32,
    /// How long to run each rule flat out, for the comparison. 0 leaves it out
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u32).range(0..=3_600))]
    compare_seconds: u32,
    /// Fail if the aggregate's rate is less than this many times the pattern's
    #[arg(long, value_name = "RATIO")]
    aggregate_at_least: Option<f64>,
    /// Fail if fewer events than this are stored and matched in a second
    #[arg(long, value_name = "RATE")]
    at_least: Option<f64>,
    /// Fail if memory in the last quarter of the run is more than this many times that in the second
    #[arg(long, value_name = "RATIO")]
    growth_at_most: Option<f64>,
    /// The folder for events.svg and events.json
    #[arg(long, value_name = "DIR", default_value = "bench-results")]
    out: PathBuf,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Figures {
    offered_per_s: u32,
    stored: u64,
    /// From the first request until the rule's checkpoint covers the last event.
    per_s: f64,
    request_median_ms: f64,
    keys: u64,
    matches: u64,
    late: u64,
    second_quarter_mib: f64,
    last_quarter_mib: f64,
    growth: f64,
    samples: Vec<Snapshot>,
    comparison: Option<Comparison>,
}

#[derive(Serialize)]
struct Snapshot {
    at_s: f64,
    /// Events that the rule has taken in time, by its last checkpoint.
    taken: u64,
    memory_mib: f64,
}

/// This process's resident memory. It includes the dispatcher, and the load generator, whose share
/// is constant.
fn memory_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = line.and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap_or(f64::NAN) / 1024.0
}

/// The topics of a flood for [`RULE`].
fn fire_topic(random: &mut Random) -> &'static str {
    match random.random_range(0..2_000) {
        0 => "flame",
        1..=40 => "reset",
        41..=1_000 => "smoke",
        _ => "heat",
    }
}

/// Events with no `time` are dated as they are stored.
fn batch(
    args: &Args,
    number: u64,
    topic: fn(&mut Random) -> &'static str,
    time: Option<DateTime<Utc>>,
) -> String {
    let (mut random, mut json) = (Random::seed_from_u64(number), String::new());
    let time = time.map_or(String::new(), |time| format!(r#""time":"{}","#, time.to_rfc3339()));
    for n in 0..args.batch {
        let (room, celsius) = (random.random_range(0..args.keys), random.random_range(15..90));
        let topic = topic(&mut random);
        let _ = write!(
            json,
            r#",{{"topic":"{topic}","source":"sensor-{room}","id":"{number}-{n}",{time}"attributes":{{"room":"r{room}","celsius":{celsius}}}}}"#
        );
    }
    format!("[{}]", &json[1..])
}

async fn post(api: &Api, args: &Args, body: String) -> Result<()> {
    let answer = api.request(Method::POST, "events", body).await?;
    ensure!(answer["accepted"] == args.batch && answer["repeats"] == 0, "not all stored: {answer}");
    Ok(())
}

/// The rule's `taken`, `late`, `keys` and `matches`, as of its last checkpoint.
async fn counts(api: &Api) -> Result<[u64; 4]> {
    let state = api.request(Method::GET, "rules", String::new()).await?;
    Ok(["taken", "late", "keys", "matches"].map(|it| state["rules"][0][it].as_u64().unwrap_or(0)))
}

/// Posts batches on schedule, or as fast as they are accepted if that is slower. Returns each
/// request's count of stored events and its duration in milliseconds.
async fn flood(api: &Api, args: &Args, start: Instant) -> Result<Vec<(u64, f64)>> {
    let end = start + Duration::from_secs(args.seconds.into());
    let gap_s = f64::from(args.batch) / f64::from(args.rate);
    let due = |number: u64| start + Duration::from_secs_f64(gap_s * number as f64);
    let numbers = (0..).take_while(|&number| due(number).max(Instant::now()) < end);
    let posts = stream::iter(numbers).map(async |number| {
        sleep_until(due(number)).await;
        let (body, asked) = (batch(args, number, fire_topic, Some(Utc::now())), Instant::now());
        post(api, args, body).await?;
        Ok((args.batch.into(), asked.elapsed().as_secs_f64() * 1000.0))
    });
    posts.buffer_unordered(4).try_collect().await
}

async fn measure(api: Api, args: &Args) -> Result<Figures> {
    let (start, mut samples) = (Instant::now(), Vec::new());
    let mut sample = async || {
        let counts = counts(&api).await?;
        let at_s = start.elapsed().as_secs_f64();
        samples.push(Snapshot { at_s, taken: counts[0], memory_mib: memory_mib() });
        anyhow::Ok(counts)
    };
    let mut flooding = std::pin::pin!(flood(&api, args, start));
    let posts = loop {
        tokio::select! {
            posts = &mut flooding => break posts?,
            sampled = async { sleep(Duration::from_millis(500)).await; sample().await } => drop(sampled?),
        }
    };
    let (stored, flood_s) = (posts.iter().map(|post| post.0).sum(), start.elapsed().as_secs_f64());
    let [taken, late, keys, matches] = loop {
        let counts = sample().await?;
        if counts[0] + counts[1] >= stored {
            break counts;
        }
        ensure!(start.elapsed().as_secs_f64() < 10.0 * flood_s, "the rule has not caught up");
        sleep(Duration::from_millis(100)).await;
    };
    let per_s = taken as f64 / start.elapsed().as_secs_f64();
    let [second_quarter_mib, last_quarter_mib] = [1.0, 3.0].map(|quarter| {
        let within = samples.iter().filter(|one| (4.0 * one.at_s / flood_s).floor() == quarter);
        within.map(|one| one.memory_mib).collect::<Sample>().mean()
    });
    Ok(Figures {
        offered_per_s: args.rate,
        stored,
        per_s,
        request_median_ms: posts.iter().map(|post| post.1).collect::<Sample>().percentile(50.0),
        keys,
        matches,
        late,
        second_quarter_mib,
        last_quarter_mib,
        growth: last_quarter_mib / second_quarter_mib,
        samples,
        comparison: None,
    })
}

impl Figures {
    fn text(&self) -> String {
        let rows = [
            ("events offered a second", f64::from(self.offered_per_s), 0),
            ("events stored and matched a second", self.per_s, 0),
            ("events stored", self.stored as f64, 0),
            ("of those, late", self.late as f64, 0),
            ("median request (ms)", self.request_median_ms, 1),
            ("keys", self.keys as f64, 0),
            ("matches", self.matches as f64, 0),
            ("memory, second quarter (MiB)", self.second_quarter_mib, 1),
            ("memory, last quarter (MiB)", self.last_quarter_mib, 1),
            ("growth", self.growth, 3),
        ];
        let rows = rows.into_iter().chain(self.comparison.iter().flat_map(Comparison::rows));
        let rows =
            rows.map(|(name, value, decimals)| vec![name.to_owned(), figure(value, decimals)]);
        table::render(&["figure", "measured"], rows)
    }

    fn plot(&self) -> Result<String> {
        let mut taken = Chart::new("Events through the rule", "seconds", "thousands");
        taken.line("taken", self.samples.iter().map(|one| (one.at_s, one.taken as f64 / 1e3)));
        let mut memory = Chart::new("Memory", "seconds", "MiB");
        memory.line("resident", self.samples.iter().map(|one| (one.at_s, one.memory_mib)));
        chart::svg(&[taken, memory])
    }
}

pub async fn run(args: &Args) -> Result<()> {
    let mut figures = in_process::with(RULE, async |api| measure(api, args).await).await?;
    if args.compare_seconds > 0 {
        figures.comparison = Some(Comparison::measure(args).await?);
    }
    let json = serde_json::to_string_pretty(&figures)?;
    println!("{}", if args.json { json.clone() } else { figures.text() });
    for (name, content) in [("events.json", json), ("events.svg", figures.plot()?)] {
        crate::output::write(&args.out, name, &content)?;
    }
    if let Some(rate) = args.at_least {
        ensure!(figures.per_s >= rate, "fewer than {rate} events a second were taken");
    }
    if let Some(ratio) = args.aggregate_at_least {
        let is_met = figures.comparison.as_ref().is_some_and(|it| it.ratio >= ratio);
        ensure!(is_met, "the aggregate was not shown to keep {ratio} of the pattern's rate");
    }
    if let Some(ratio) = args.growth_at_most {
        ensure!(figures.growth <= ratio, "memory grew more than {ratio} times");
    }
    Ok(())
}
