//! Loading the registry, keeping its positions, and growing it tenfold.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use hailer_core::Point;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::delivery::{confirmed, with_consumer_away};
use super::{MAIN, ScaleRun, median, seconds};
use crate::lab::{BrokerSetup, Dispatcher, Lab, Mode, residents};

/// Position reports or receipts in one request.
pub(super) const BATCH: usize = 1000;
const REPORTS_PER_S: f64 = 50_000.0;

/// Vacuums and checkpoints now, so that Postgres does not do so in the middle of a measurement.
pub async fn vacuum(lab: &Lab, schema: &str) -> Result<()> {
    let mut db = lab.database(schema).await?;
    sqlx::query("VACUUM ANALYZE subscribers").execute(&mut db).await?;
    // Not every account is allowed to checkpoint, so an error is ignored.
    let _ = sqlx::query("CHECKPOINT").execute(&mut db).await;
    Ok(())
}

/// Times a roster import against a plain COPY, and leaves the whole roster in the registry.
pub(super) async fn import(run: &ScaleRun<'_>, dispatcher: &Dispatcher) -> Result<()> {
    let mut db = run.lab.database(MAIN).await?;
    let roster = residents::roster(&run.homes);
    let body = Bytes::from(roster.clone());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..run.rounds {
        let empty = "TRUNCATE subscribers CASCADE;
            CREATE TABLE plain (id text COLLATE \"C\" PRIMARY KEY, home_lat float8, home_lon float8)";
        sqlx::raw_sql(empty).execute(&mut db).await?;
        dispatcher.get("/v1/status").await?;
        theirs.push(seconds(residents::copy(&mut db, "plain", &roster)).await?);
        sqlx::query("DROP TABLE plain").execute(&mut db).await?;
        let importing = async {
            let imported = dispatcher.post("/v1/roster", body.clone()).await?["imported"].take();
            ensure!(imported == run.homes.len(), "only {imported} were imported");
            Ok(())
        };
        ours.push(seconds(importing).await?);
    }
    let figure = run.findings.add("roster import", median(ours), "s");
    figure.beside("COPY", median(theirs)).at_most_times(2.0);
    Ok(())
}

/// The median milliseconds to the first and last confirmation of an alert for everyone.
async fn alert_times(
    run: &ScaleRun<'_>,
    dispatcher: &Dispatcher,
    setup: &BrokerSetup,
) -> Result<[f64; 2]> {
    let mut rounds = Vec::new();
    for _ in 0..run.rounds {
        rounds.push(with_consumer_away(setup, confirmed(dispatcher, setup, &json!({}))).await?);
    }
    Ok([median(rounds.iter().map(|it| it.first_ms)), median(rounds.iter().map(|it| it.last_ms))])
}

/// NATS if it is there, since a fast broker hides the least of Hailer's own time.
pub(super) fn fastest_broker<'a>(run: &'a ScaleRun<'_>) -> Result<&'a BrokerSetup> {
    let setups = run.setups(Mode::Batch);
    setups.max_by_key(|setup| setup.broker.capabilities().kind == "nats").context("no broker")
}

/// A fifth of the subscribers, chosen at random. Each has two places, so that every report is a move.
pub(super) fn moves(run: &ScaleRun<'_>) -> Vec<(String, Point)> {
    let (people, mut random) = (run.homes.len(), StdRng::seed_from_u64(run.seed));
    let movers = rand::seq::index::sample(&mut random, people, people / 5).into_vec();
    let moved =
        |step| movers.iter().map(move |n| (residents::id(*n), run.homes[(n + step) % people]));
    [1, 2].into_iter().flat_map(moved).collect()
}

/// The requests that report `moves`, each with its count.
pub(super) fn position_requests(moves: &[(String, Point)]) -> Vec<(Bytes, usize)> {
    let request = |batch: &[(String, Point)]| {
        let reports =
            batch.iter().map(|(id, at)| json!({"id": id, "lat": at.lat(), "lon": at.lon()}));
        (Bytes::from(reports.collect::<Value>().to_string()), batch.len())
    };
    moves.chunks(BATCH).map(request).collect()
}

/// Posts a batch, and fails unless all of it is accepted.
pub(super) async fn store(
    dispatcher: &Dispatcher,
    path: &str,
    (body, count): &(Bytes, usize),
) -> Result<()> {
    let stored = dispatcher.post(path, body.clone()).await?;
    ensure!(stored["accepted"] == *count, "{path} rejected some: {}", stored["rejected"][0]);
    Ok(())
}

/// The same subscribers report over and over.
pub(super) async fn positions(run: &ScaleRun<'_>) -> Result<()> {
    let (dispatcher, setup) = (run.lab.dispatcher(MAIN).await?, fastest_broker(run)?);
    let moves = moves(run);
    let requests = position_requests(&moves);
    let report = |request| store(&dispatcher, "/v1/positions", request);

    let mut csv = String::from("id,lat,lon\n");
    moves.iter().try_for_each(|(id, at)| writeln!(csv, "{id},{},{}", at.lat(), at.lon()))?;
    let mut db = run.lab.database(MAIN).await?;
    let plain =
        "CREATE TABLE plain (id text, lat float8, lon float8, at timestamptz DEFAULT now())";
    sqlx::query(plain).execute(&mut db).await?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..run.rounds {
        let all = stream::iter(&requests).map(&report).buffer_unordered(2).try_collect::<()>();
        ours.push(moves.len() as f64 / seconds(all).await?);
        theirs.push(
            moves.len() as f64
                / seconds(residents::copy(&mut db, "plain (id, lat, lon)", &csv)).await?,
        );
    }
    sqlx::query("DROP TABLE plain").execute(&mut db).await?;
    let figure = run.findings.add("position reports stored", median(ours), "/s");
    figure.beside("COPY", median(theirs)).at_least(REPORTS_PER_S);

    vacuum(run.lab, MAIN).await?;
    let quiet = alert_times(run, &dispatcher, setup).await?;
    let start = tokio::time::Instant::now();
    let flood = stream::iter(requests.iter().cycle().zip(0..)).map(async |(request, n)| {
        let due = start + Duration::from_secs_f64(f64::from(n) * BATCH as f64 / REPORTS_PER_S);
        tokio::time::sleep_until(due).await;
        report(request).await
    });
    let busy = tokio::select! {
        times = alert_times(run, &dispatcher, setup) => times?,
        Err(error) = flood.buffered(2).try_collect::<()>() => return Err(error),
    };
    for (n, which) in ["first", "last"].into_iter().enumerate() {
        let what = format!("{}: {which} confirmation, among position reports", setup.name);
        run.findings.add(what, busy[n], "ms").beside("without", quiet[n]).at_most_times(2.0);
    }
    dispatcher.stop().await
}

pub(super) async fn growth(run: &ScaleRun<'_>) -> Result<()> {
    let (lab, setup, people) = (run.lab, fastest_broker(run)?, 10 * run.homes.len());
    lab.dispatcher("large").await?.stop().await?;
    residents::register(&mut lab.database("large").await?, &residents::region(people, run.seed))
        .await?;
    vacuum(lab, "large").await?;
    let measure = async |schema: &str| {
        let dispatcher = lab.dispatcher(schema).await?;
        let [_, last_ms] = alert_times(run, &dispatcher, setup).await?;
        let figures = [dispatcher.start_s, last_ms / 1e3, dispatcher.peak_memory_mb()];
        dispatcher.stop().await.map(|()| figures)
    };
    let (small, large) = (measure(MAIN).await?, measure("large").await?);
    let batch = format!("batch on {}", setup.name);
    for (n, (what, unit, target)) in
        [("start", "s", 8.0), (&batch, "s", 12.0), ("peak memory", "MB", 12.0)]
            .into_iter()
            .enumerate()
    {
        let figure = run.findings.add(format!("{people} subscribers: {what}"), large[n], unit);
        figure.beside("a tenth", small[n]).at_most_times(target);
    }
    Ok(())
}
