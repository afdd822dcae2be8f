//! Every unit answers at once, while a long queue of incidents waits for them.

use std::fmt::Write;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use hailer_adapters::Fanout;
use reqwest::Method;
use serde_json::json;

use super::{PAUSE, SCHEMA, Trial, ask};
use crate::lab::residents;
use crate::scale::{ScaleRun, median};

pub(super) async fn answering_at_once(run: &ScaleRun<'_>) -> Result<()> {
    let (units, short) = (run.scaled(500), run.scaled(2000));
    let patient = toml::toml! {
        [ambulance]
        timeout = "1 h"
        wait_if_undelivered = true
    };
    // A drill keeps no unit busy, so these incidents are not drills.
    let change = |config: &mut toml::Table| {
        config["alerts"]["drills_only"] = false.into();
        config.insert("services".into(), patient.into());
    };
    let trial = Trial::start_with(run, change).await?;
    for setup in &run.lab.setups {
        setup.live_destination(&["dispatch"], Fanout::Direct);
    }
    let mut roster = String::from("id,home_lat,home_lon,service\n");
    for number in 0..units {
        let home = residents::place(number as f64 * 10.0, 500.0);
        writeln!(roster, "medic-{number},{},{},ambulance", home.lat(), home.lon())?;
    }
    trial.dispatcher.post("/v1/roster", roster).await?;
    let mut offers = Vec::new();
    for number in 0..units + short {
        let at = residents::place(number as f64, 0.0);
        let incident = json!({"id": format!("call-{number}"), "at": at, "needs": {"ambulance": 1}});
        let opened = trial.dispatcher.post("/v1/incidents", incident.to_string()).await?;
        let unit = opened["assignments"][0]["unit"].as_str();
        offers.extend(unit.map(|unit| format!("/v1/incidents/call-{number}/units/{unit}")));
    }
    ensure!(offers.len() == units, "{} of {units} units were offered a call", offers.len());

    let tokens = trial.tokens(units, |_| json!({"role": "reporter"})).await?;
    let answer = async |(offer, token): (&String, &String)| {
        let mut times = Vec::new();
        for answer in ["accept", "arrive", "clear"] {
            let (path, began) = (format!("{offer}/{answer}"), Instant::now());
            while !ask(trial.request(Method::POST, &path, token)).await? {}
            times.push(began.elapsed().as_secs_f64());
        }
        anyhow::Ok(times)
    };
    let answering = async {
        tokio::time::sleep(PAUSE).await;
        try_join_all(offers.iter().zip(&tokens).map(answer)).await
    };
    let what = format!("{units} units answer, with {short} incidents short");
    let times = trial.during(&what, answering).await?.concat();
    let slowest = times.iter().copied().reduce(f64::max).context("no unit answered")?;
    let figure = run.findings.add(format!("{what}: slowest answer"), slowest, "s");
    figure.beside("median", median(times)).without_target();
    trial.end().await?;
    let clear = "TRUNCATE incidents CASCADE; DELETE FROM subscribers WHERE id LIKE 'medic-%'";
    sqlx::raw_sql(clear).execute(&mut run.lab.database(SCHEMA).await?).await?;
    Ok(())
}
