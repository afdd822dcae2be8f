//! Many clients who ask at once, and a few who send what is costly to read.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::bad_inputs::{self, BadInput};
use super::{PAUSE, SCHEMA, Trial, ask, crowd};
use crate::lab::residents;
use crate::scale::delivery::{confirmed, with_consumer_away};
use crate::scale::{ScaleRun, median};

const CLIENTS: usize = 200;
/// How many tokens the staff among them share.
const STAFF: usize = 10;
const STANDING: &str = "standing";

pub(super) async fn measure(run: &ScaleRun<'_>) -> Result<()> {
    inboxes(run).await?;
    made_up_tokens(run).await?;
    let why = format!("/v1/alerts/{STANDING}/recipients/{}", residents::id(run.homes.len() - 1));
    for (what, method, path) in [
        ("previews", Method::POST, "/v1/alerts/preview"),
        ("reports", Method::GET, &format!("/v1/alerts/{STANDING}/report?format=csv")),
        ("exports", Method::GET, "/v1/roster"),
        ("density", Method::GET, "/v1/density"),
        ("why", Method::GET, &why),
    ] {
        let trial = with_standing_alert(run).await?;
        let tokens = trial.tokens(run.scaled(STAFF), |_| json!({"role": "admin"})).await?;
        let body = (method == Method::POST).then(|| residents::alert(trial.setup).to_string());
        let request = |client: usize| {
            let request = trial.request(method.clone(), path, &tokens[client % tokens.len()]);
            request.body(body.clone().unwrap_or_default())
        };
        ensure!(ask(request(0)).await?, "a quiet dispatcher shed a request for {what}");
        let (clients, served) = (run.scaled(CLIENTS), Cell::new(0));
        let what = format!("{clients} clients fetch {what}");
        trial.under(&what, crowd(clients, &served, request)).await?;
        trial.end().await?;
    }
    Ok(())
}

async fn made_up_tokens(run: &ScaleRun<'_>) -> Result<()> {
    let (trial, clients) = (Trial::start(run).await?, run.scaled(CLIENTS));
    let client = async |_| -> Result<Infallible> {
        loop {
            let status =
                trial.request(Method::POST, "/v1/alerts", "made-up").send().await?.status();
            ensure!(matches!(status.as_u16(), 401 | 503), "a made-up token got {status}");
        }
    };
    let load = async { Ok(try_join_all((0..clients).map(client)).await?[0]) };
    trial.under(&format!("{clients} clients post alerts with made-up tokens"), load).await?;
    trial.end().await
}

/// A trial in which everyone has an alert already.
async fn with_standing_alert<'a>(run: &'a ScaleRun<'a>) -> Result<Trial<'a>> {
    let trial = Trial::start(run).await?;
    let id = json!({"id": STANDING});
    with_consumer_away(trial.setup, confirmed(&trial.dispatcher, trial.setup, &id)).await?;
    Ok(trial)
}

async fn inboxes(run: &ScaleRun<'_>) -> Result<()> {
    let trial = with_standing_alert(run).await?;
    // Inboxes leave drills out. This one has been sent, so nothing goes to a live address.
    let make_live = sqlx::query("UPDATE alerts SET drill = false WHERE id = $1").bind(STANDING);
    make_live.execute(&mut run.lab.database(SCHEMA).await?).await?;

    let clients = run.scaled(CLIENTS);
    let resident = |client: usize| residents::id(client * (run.homes.len() / clients));
    let own = |client| json!({"role": "subscriber", "subscriber": resident(client)});
    let tokens = trial.tokens(clients, own).await?;
    let get = |client: usize, rest: &str| {
        let path = format!("/v1/subscribers/{}{rest}", resident(client));
        trial.request(Method::GET, &path, &tokens[client])
    };
    let (inbox, record) = (|client| get(client, "/inbox"), |client| get(client, ""));
    let first: Value = inbox(0).send().await?.json().await?;
    ensure!(first["notifications"][0]["subject"] == STANDING, "the inbox holds {first}");

    let (mut inboxes, mut records) = (Vec::new(), Vec::new());
    for _ in 0..run.rounds {
        inboxes.push(rate(clients, inbox).await?);
        records.push(rate(clients, record).await?);
    }
    let figure = run.findings.add("inboxes served", median(inboxes), "/s");
    figure.beside("records", median(records)).at_least_times(0.5);
    let (what, served) = (format!("{clients} clients fetch inboxes"), Cell::new(0));
    trial.under(&what, crowd(clients, &served, inbox)).await?;
    trial.end().await
}

/// How many answers a second a crowd gets.
async fn rate(clients: usize, request: impl Fn(usize) -> RequestBuilder) -> Result<f64> {
    let (served, period) = (Cell::new(0), 4 * PAUSE);
    if let Ok(Err(error)) = tokio::time::timeout(period, crowd(clients, &served, request)).await {
        return Err(error);
    }
    Ok(served.get() as f64 / period.as_secs_f64())
}

/// Each is sent ten at once: first alone, to time its answers, and then over and over.
pub(super) async fn bad_inputs(run: &ScaleRun<'_>) -> Result<()> {
    let (resident, at_once) = (residents::id(0), run.scaled(10));
    for input in bad_inputs::all(&resident)? {
        let trial = Trial::start(run).await?;
        let owner = match input.path.starts_with("/v1/subscribers") {
            true => json!({"role": "subscriber", "subscriber": resident}),
            false => json!({"role": "admin"}),
        };
        let tokens = trial.tokens(at_once, |_| owner.clone()).await?;
        let all_at_once = async || {
            let began = Instant::now();
            try_join_all(tokens.iter().map(|token| send(&trial, &input, token))).await?;
            anyhow::Ok(began.elapsed())
        };
        let took: Duration = all_at_once().await.context(input.name)?;
        let what = format!("{}: {at_once} answered", input.name);
        run.findings.add(what, took.as_secs_f64(), "s").at_most(2.0);
        let again = async {
            loop {
                all_at_once().await?;
            }
        };
        trial.under(input.name, again).await?;
        trial.end().await?;
    }
    Ok(())
}

/// It may be taken, refused or shed, but it may not break the dispatcher.
async fn send(trial: &Trial<'_>, input: &BadInput, token: &str) -> Result<()> {
    let request = trial.request(input.method.clone(), &input.path, token);
    let request = request.header("content-type", input.content_type).body(input.body.clone());
    let response = request.send().await?;
    let (status, answer) = (response.status().as_u16(), response.text().await?);
    ensure!(matches!(status, 200 | 400 | 413 | 422 | 429 | 503), "it got {status}: {answer}");
    Ok(())
}
