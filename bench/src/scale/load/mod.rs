//! Warnings first: an alert for everyone and its cancel, under each kind of load and with none.
//!
//! Each load gets a dispatcher of its own, so that its peak memory is its own. A refused alert or
//! cancel fails the benchmark.

mod bad_inputs;
mod crowds;
mod faults;
mod imports;
mod units;

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use super::delivery::with_consumer_away;
use super::registry::{fastest_broker, vacuum};
use super::{ScaleRun, median};
use crate::lab::{self, BrokerSetup, Dispatcher, Progress, residents};

const SCHEMA: &str = "load";
/// How long a load runs before the first alert, and between one alert and the next.
const PAUSE: Duration = Duration::from_millis(500);

pub(super) async fn measure(run: &ScaleRun<'_>) -> Result<()> {
    register(run).await?;
    crowds::measure(run).await?;
    faults::locked_rows(run).await?;
    faults::silent_clients(run).await?;
    faults::flooded_inlet(run).await?;
    units::answering_at_once(run).await?;
    imports::measure(run).await
}

pub(super) async fn measure_bad_input(run: &ScaleRun<'_>) -> Result<()> {
    register(run).await?;
    crowds::bad_inputs(run).await
}

async fn register(run: &ScaleRun<'_>) -> Result<()> {
    run.lab.dispatcher(SCHEMA).await?.stop().await?;
    residents::register(&mut run.lab.database(SCHEMA).await?, &run.homes).await?;
    vacuum(run.lab, SCHEMA).await
}

impl ScaleRun<'_> {
    /// So many of something with a million subscribers, and in proportion with fewer.
    fn scaled(&self, count: usize) -> usize {
        (count * self.homes.len() / 1_000_000).clamp(2, count)
    }
}

/// A dispatcher, and what it did while it was quiet.
struct Trial<'a> {
    run: &'a ScaleRun<'a>,
    setup: &'a BrokerSetup,
    dispatcher: Dispatcher,
    /// For the load's requests.
    http: Client,
    /// Of the officer who raises the alerts.
    sender: String,
    /// The alert's and the cancel's.
    quiet_ms: [f64; 2],
    quiet_mb: f64,
}

impl<'a> Trial<'a> {
    async fn start(run: &'a ScaleRun<'a>) -> Result<Self> {
        Self::start_with(run, |_| ()).await
    }

    async fn start_with(
        run: &'a ScaleRun<'a>,
        change: impl FnOnce(&mut toml::Table),
    ) -> Result<Self> {
        // Alerts of an earlier trial would make this one's quiet time longer.
        let mut db = run.lab.database(SCHEMA).await?;
        sqlx::query("TRUNCATE alerts, tokens CASCADE").execute(&mut db).await?;
        let dispatcher = run.lab.dispatcher_with(SCHEMA, change).await?;
        let sender = dispatcher.new_token(&json!({"name": "officer", "role": "sender"})).await?;
        let (setup, http) = (fastest_broker(run)?, lab::client()?);
        let mut trial =
            Self { run, setup, dispatcher, http, sender, quiet_ms: [0.0; 2], quiet_mb: 0.0 };
        // A dispatcher's first alert is slow, which would flatter all that is compared with it.
        trial.warn_and_cancel().await?;
        let mut rounds = Vec::new();
        for _ in 0..run.rounds {
            rounds.push(trial.warn_and_cancel().await?);
        }
        trial.quiet_ms = [0, 1].map(|which| median(rounds.iter().map(|round| round[which])));
        trial.quiet_mb = trial.dispatcher.peak_memory_mb();
        Ok(trial)
    }

    fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.dispatcher.url)).bearer_auth(token)
    }

    /// `count` tokens, of which `describe` gives each one's role.
    async fn tokens(&self, count: usize, describe: impl Fn(usize) -> Value) -> Result<Vec<String>> {
        let mut secrets = Vec::new();
        for number in 0..count {
            let mut token = describe(number);
            token["name"] = format!("client-{:016x}", rand::random::<u64>()).into();
            secrets.push(self.dispatcher.new_token(&token).await?);
        }
        Ok(secrets)
    }

    async fn warn_and_cancel(&self) -> Result<[f64; 2]> {
        let alert = residents::alert(self.setup);
        let id = alert["id"].as_str().unwrap_or_default();
        let both = async {
            let alert_ms = self.time("/v1/alerts", &alert).await.context("the alert")?;
            let (path, reason) = (format!("/v1/alerts/{id}/cancel"), json!({"reason": "error"}));
            Ok([alert_ms, self.time(&path, &reason).await.context("the cancel")?])
        };
        with_consumer_away(self.setup, both).await
    }

    /// The milliseconds from opening a connection until the broker has confirmed everyone.
    async fn time(&self, path: &str, body: &Value) -> Result<f64> {
        let request = lab::client()?.post(format!("{}{path}", self.dispatcher.url));
        let began = Utc::now();
        let response = request.bearer_auth(&self.sender).json(body).send().await?;
        let (status, answer) = (response.status(), response.json::<Value>().await?);
        ensure!(status.is_success(), "it was refused with {status}: {}", answer["detail"]);
        let accepted_at: DateTime<Utc> = serde_json::from_value(answer["accepted_at"].clone())?;
        let Progress { confirmed, last_ms, .. } =
            self.dispatcher.finished(answer["id"].as_str().unwrap_or_default()).await?;
        let everyone = self.run.homes.len() as u64;
        ensure!(confirmed >= everyone, "only {confirmed} of {everyone} were confirmed");
        Ok((accepted_at - began).as_seconds_f64() * 1e3 + last_ms)
    }

    /// Measures under a load that goes on until it is dropped.
    async fn under(
        &self,
        what: &str,
        load: impl Future<Output = Result<Infallible>>,
    ) -> Result<()> {
        tokio::select! {
            outcome = self.slowest_until(what, || true) => outcome,
            Err(error) = load => Err(error.context(what.to_owned())),
        }
    }

    /// Measures from the start of a load until after its end.
    async fn during<T>(&self, what: &str, load: impl Future<Output = Result<T>>) -> Result<T> {
        let is_over = Cell::new(false);
        let load = async { load.await.inspect(|_| is_over.set(true)).context(what.to_owned()) };
        Ok(tokio::try_join!(load, self.slowest_until(what, || is_over.get()))?.0)
    }

    async fn slowest_until(&self, what: &str, may_stop: impl Fn() -> bool) -> Result<()> {
        let (mut slowest, mut rounds, mut is_last) = ([0.0_f64; 2], 0, false);
        while !is_last {
            tokio::time::sleep(PAUSE).await;
            rounds += 1;
            is_last = rounds >= self.run.rounds && may_stop();
            let times = self.warn_and_cancel().await.with_context(|| format!("among {what}"))?;
            slowest = [0, 1].map(|which| slowest[which].max(times[which]));
        }
        let findings = &self.run.findings;
        for (which, name) in ["alert", "cancel"].into_iter().enumerate() {
            let figure = findings.add(format!("{what}: slowest {name}"), slowest[which], "ms");
            figure.beside("quiet", self.quiet_ms[which]).at_most_times(3.0);
        }
        let peak = findings.add(format!("{what}: memory"), self.dispatcher.peak_memory_mb(), "MB");
        peak.beside("quiet", self.quiet_mb).at_most_times(2.0);
        Ok(())
    }

    async fn end(self) -> Result<()> {
        drop(self.http);
        self.dispatcher.stop().await
    }
}

/// Sends a request and reads its answer. If it is shed, this waits as it is told to, and returns
/// false. Any other failure is an error.
async fn ask(request: RequestBuilder) -> Result<bool> {
    let mut response = request.send().await?;
    let status = response.status();
    if let Some(wait) = response.headers().get("retry-after") {
        tokio::time::sleep(Duration::from_secs(wait.to_str()?.parse()?)).await;
        return Ok(false);
    }
    ensure!(status.is_success(), "the dispatcher answered {status}: {}", response.text().await?);
    while response.chunk().await?.is_some() {}
    Ok(true)
}

/// `clients` ask again and again, each as soon as it has its answer. `served` counts the answers.
async fn crowd(
    clients: usize,
    served: &Cell<usize>,
    request: impl Fn(usize) -> RequestBuilder,
) -> Result<Infallible> {
    let client = async |number: usize| -> Result<Infallible> {
        loop {
            let was_served = ask(request(number)).await?;
            served.set(served.get() + usize::from(was_served));
        }
    };
    let ended = futures_util::future::try_join_all((0..clients).map(client)).await?;
    ended.into_iter().next().context("a crowd of nobody")
}
