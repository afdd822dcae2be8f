//! The whole roster is imported again, with everyone moved, while phones report.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use super::{Trial, ask};
use crate::lab::residents;
use crate::scale::ScaleRun;

pub(super) async fn measure(run: &ScaleRun<'_>) -> Result<()> {
    let mut homes = run.homes.clone();
    for (what, path) in [("an import", "/v1/roster"), ("a sync", "/v1/roster?sync=true")] {
        let trial = Trial::start(run).await?;
        homes.rotate_left(1);
        let roster = residents::roster(&homes);
        let importing = async {
            let imported = trial.dispatcher.post(path, roster).await?["imported"].take();
            ensure!(imported == homes.len(), "only {imported} were imported");
            Ok(())
        };
        let what = format!("{what} while phones report");
        tokio::select! {
            outcome = trial.during(&what, importing) => outcome?,
            Err(error) = phones_report(&trial) => return Err(error),
        }
        trial.end().await?;
    }
    Ok(())
}

/// Twenty phones, of which each reports ten times a second.
async fn phones_report(trial: &Trial<'_>) -> Result<Infallible> {
    let homes = &trial.run.homes;
    let token = trial.tokens(1, |_| json!({"role": "reporter"})).await?.remove(0);
    let phone = async |_| -> Result<Infallible> {
        loop {
            let number = rand::random_range(0..homes.len());
            let (id, at) = (residents::id(number), homes[number]);
            let report = json!([{"id": id, "lat": at.lat(), "lon": at.lon()}]);
            ask(trial.request(Method::POST, "/v1/positions", &token).json(&report)).await?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    Ok(futures_util::future::try_join_all((0..20).map(phone)).await?[0])
}
