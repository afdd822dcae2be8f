//! What a real emergency asks for, beside a plain alert: many updates, many zones, a long outline.

use std::f64::consts::TAU;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::PgConnection;

use super::delivery::with_consumer_away;
use super::registry::fastest_broker;
use super::{MAIN, ScaleRun, median};
use crate::lab::residents::{self, MILE_M};
use crate::lab::{BrokerSetup, Dispatcher, Progress};

/// The updates that are timed. The last is followed by the cancel.
const TIMED_UPDATES: [u32; 2] = [20, 50];
/// It takes in the whole region from anywhere in it.
const FAR: &str = "150 mi";

/// Makes the request, and fails unless everyone whom it is for is confirmed. The times run from
/// before the request, so that they include reading a large one.
async fn timed(
    dispatcher: &Dispatcher,
    method: Method,
    path: &str,
    body: &Value,
) -> Result<Progress> {
    let body = body.to_string();
    let began = Utc::now();
    let answer = dispatcher.request(method, path, body).await?;
    let accepted: DateTime<Utc> = serde_json::from_value(answer["accepted_at"].clone())?;
    let reading_ms = (accepted - began).as_seconds_f64() * 1e3;
    let sent = dispatcher.finished(answer["id"].as_str().unwrap_or_default()).await?;
    let tiers = ["high", "medium", "low"].iter();
    let audience: u64 = tiers.filter_map(|tier| answer["audience"][tier].as_u64()).sum();
    ensure!(
        audience > 0 && sent.confirmed == audience,
        "{} of {audience} were confirmed",
        sent.confirmed
    );
    Ok(Progress {
        first_ms: sent.first_ms + reading_ms,
        last_ms: sent.last_ms + reading_ms,
        ..sent
    })
}

async fn raise(dispatcher: &Dispatcher, alert: &Value) -> Result<Progress> {
    timed(dispatcher, Method::POST, "/v1/alerts", alert).await
}

/// A dispatcher on the whole registry, with no earlier alerts. Its tables then grow by what is added.
async fn fresh_dispatcher(run: &ScaleRun<'_>) -> Result<(Dispatcher, PgConnection)> {
    let mut db = run.lab.database(MAIN).await?;
    sqlx::raw_sql("TRUNCATE alerts CASCADE").execute(&mut db).await?;
    super::registry::vacuum(run.lab, MAIN).await?;
    Ok((run.lab.dispatcher(MAIN).await?, db))
}

async fn schema_mb(db: &mut PgConnection) -> Result<f64> {
    let size = sqlx::query_scalar(
        "SELECT sum(pg_total_relation_size(oid))::float8 / 1e6 FROM pg_class
         WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'",
    );
    Ok(size.fetch_one(db).await?)
}

/// Rounds of something, each with a plain alert that was sent just before it.
#[derive(Default)]
struct Pairs(Vec<(Progress, Progress)>);

impl Pairs {
    fn record(&self, run: &ScaleRun<'_>, what: &str, (last, first): (f64, Option<f64>)) {
        let add = |which: &str, of: fn(&Progress) -> f64| {
            let ours = median(self.0.iter().map(|(ours, _)| of(ours)));
            let plain = median(self.0.iter().map(|(_, plain)| of(plain)));
            run.findings
                .add(format!("{what}: {which} confirmation"), ours, "ms")
                .beside("plain", plain)
        };
        add("last", |sent| sent.last_ms).at_most_times(last);
        match first {
            Some(target) => add("first", |sent| sent.first_ms).at_most_times(target),
            None => add("first", |sent| sent.first_ms).without_target(),
        }
    }
}

/// The alert as the update with this `number` has it, or as it is raised. One that `moves` goes a
/// quarter of a mile east each time, so that people come into it, change tiers, and leave it.
fn version(setup: &BrokerSetup, number: u32, moves: bool) -> Value {
    let mut alert = residents::alert(setup);
    alert["headline"] = format!("Drill: bulletin {number} on the fire near your street").into();
    if moves {
        alert["area"] = json!(residents::place((f64::from(number) - 25.0) * MILE_M / 4.0, 0.0));
        alert["reach"] = "50 mi".into();
    }
    alert
}

pub(super) async fn updates(run: &ScaleRun<'_>) -> Result<()> {
    let setup = fastest_broker(run)?;
    for (moves, kind) in [(false, "new words"), (true, "a moving area")] {
        let (dispatcher, mut db) = fresh_dispatcher(run).await?;
        let (mut updates, mut cancels) =
            (TIMED_UPDATES.map(|_| Pairs::default()), Pairs::default());
        let (mut alert_mb, mut update_mb) = (Vec::new(), Vec::new());
        for _ in 0..run.rounds {
            let emergency = async {
                let (first, mut size_mb) = (version(setup, 0, moves), schema_mb(&mut db).await?);
                let path = format!("/v1/alerts/{}", first["id"].as_str().context("no id")?);
                let mut growth = async || {
                    let now = schema_mb(&mut db).await?;
                    anyhow::Ok(now - std::mem::replace(&mut size_mb, now))
                };
                raise(&dispatcher, &first).await?;
                alert_mb.push(growth().await?);
                let mut number = 0;
                let mut update = async || {
                    number += 1;
                    let mut update = version(setup, number, moves);
                    update["id"] = first["id"].clone();
                    timed(&dispatcher, Method::PUT, &path, &update).await
                };
                let mut done = 0;
                for (timed, pairs) in TIMED_UPDATES.into_iter().zip(&mut updates) {
                    let untimed = timed - done - 1;
                    for _ in 0..untimed {
                        update().await?;
                    }
                    if done == 0 {
                        update_mb.push(growth().await? / f64::from(untimed));
                    }
                    let plain = raise(&dispatcher, &version(setup, timed, moves)).await?;
                    pairs.0.push((update().await?, plain));
                    done = timed;
                }
                let plain = raise(&dispatcher, &version(setup, done, moves)).await?;
                let (path, reason) = (path + "/cancel", json!({"reason": "all-clear"}));
                cancels.0.push((timed(&dispatcher, Method::POST, &path, &reason).await?, plain));
                Ok(())
            };
            with_consumer_away(setup, emergency).await?;
        }
        for (number, pairs) in TIMED_UPDATES.into_iter().zip(&updates) {
            pairs.record(run, &format!("update {number}, with {kind}"), (1.5, Some(3.0)));
        }
        cancels.record(run, &format!("the cancel after them, with {kind}"), (1.5, Some(3.0)));
        let what = format!("Postgres grows for an update with {kind}");
        let growth =
            run.findings.add(what, median(update_mb), "MB").beside("the alert", median(alert_mb));
        if moves {
            growth.without_target()
        } else {
            growth.at_most_times(0.1)
        }
        let what = format!("peak memory, after updates with {kind}");
        run.findings.add(what, dispatcher.peak_memory_mb(), "MB").at_most(300.0);
        dispatcher.stop().await?;
    }
    Ok(())
}

fn polygon(ring: impl Iterator<Item = (f64, f64)>) -> Value {
    let mut ring = Vec::from_iter(ring.map(|(east, north)| residents::place(east, north)));
    ring.extend(ring.first().copied());
    let ring = Vec::from_iter(ring.iter().map(|point| [point.lon(), point.lat()]));
    json!({"type": "Polygon", "coordinates": [ring]})
}

/// Zones on a grid over the region, each with its own words and one of two severities. They cover a
/// quarter of the ground, so most people are only within reach, and neighbours in order of distance
/// have different texts.
fn zones(setup: &BrokerSetup, columns: u32, rows: u32) -> Value {
    let (width, height) = (80.0 * MILE_M / f64::from(columns), 80.0 * MILE_M / f64::from(rows));
    let mut blocks = (0..columns * rows).map(|n| {
        let west = f64::from(n % columns) * width - 40.0 * MILE_M;
        let south = f64::from(n / columns) * height - 40.0 * MILE_M;
        let corners = [(0.25, 0.25), (0.75, 0.25), (0.75, 0.75), (0.25, 0.75)].into_iter();
        json!({
            "name": format!("zone-{n}"), "severity": if n % 2 == 0 { "extreme" } else { "severe" },
            "headline": format!("Drill: a fire is spreading toward zone {n}"),
            "instruction": "Leave now by the nearest main road, and take your medicines with you.",
            "area": polygon(corners.map(|(x, y)| (west + x * width, south + y * height))),
        })
    });
    let mut alert = residents::alert(setup);
    for (name, value) in blocks.next().as_ref().and_then(Value::as_object).into_iter().flatten() {
        alert[name] = value.clone();
    }
    (alert["blocks"], alert["reach"]) = (blocks.collect(), FAR.into());
    alert
}

/// A ring some 20 miles across, with a vertex about every metre and a half. Like a fire's perimeter
/// or a coast, it is as ragged over a few metres as over miles.
fn outline(setup: &BrokerSetup, vertices: u32, seed: u64) -> Value {
    let mut random = StdRng::seed_from_u64(seed);
    let turns = (0..).map(|octave| (5.0 * 1.9f64.powi(octave)).round());
    let turns = turns.take_while(|turns| *turns < f64::from(vertices) / 4.0);
    let waves = Vec::from_iter(turns.map(|turns| (turns, random.random_range(0.0..TAU))));
    let vertex = |n: u32| {
        let angle = TAU * f64::from(n) / f64::from(vertices);
        let swings = waves.iter().map(|(turns, phase)| (turns * angle + phase).sin() / turns);
        let radius = 10.0 * MILE_M * (1.0 + 0.6 * swings.sum::<f64>());
        (radius * angle.cos(), radius * angle.sin())
    };
    let mut alert = residents::alert(setup);
    (alert["area"], alert["reach"]) = (polygon((0..vertices).map(vertex)), FAR.into());
    alert
}

pub(super) async fn areas(run: &ScaleRun<'_>) -> Result<()> {
    let (setup, (dispatcher, _)) = (fastest_broker(run)?, fresh_dispatcher(run).await?);
    let vertices = run.homes.len().min(1_000_000) as u32 / 10;
    let long_outline = format!("an outline of {vertices} vertices");
    let cases: [(&str, &dyn Fn() -> Value, f64); 3] = [
        ("20 zones", &|| zones(setup, 5, 4), 1.5),
        ("1000 zones", &|| zones(setup, 40, 25), 4.0),
        (&long_outline, &|| outline(setup, vertices, run.seed), 2.0),
    ];
    for (what, alert, target) in cases {
        let mut pairs = Pairs::default();
        for _ in 0..2 * run.rounds - 1 {
            let both = async {
                let plain = raise(&dispatcher, &residents::alert(setup)).await?;
                let ours = raise(&dispatcher, &alert()).await?;
                ensure!(ours.confirmed == plain.confirmed, "{what} reached {}", ours.confirmed);
                Ok((ours, plain))
            };
            pairs.0.push(with_consumer_away(setup, both).await?);
        }
        pairs.record(run, what, (target, None));
    }
    dispatcher.stop().await
}
