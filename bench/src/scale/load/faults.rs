//! Loads that are somebody's mistake: a lock that is kept, clients that hang, a flood of reports.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures_util::future::join_all;
use hailer_adapters::{Destination, Fanout, Message, Subscription};
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{PAUSE, SCHEMA, Trial, crowd};
use crate::lab::{BrokerSetup, Mode, residents, with_timeout};
use crate::scale::ScaleRun;
use crate::scale::registry::{moves, position_requests};

/// Takes a lock, which lasts as long as the connection.
async fn holding(run: &ScaleRun<'_>, lock: &str) -> Result<PgConnection> {
    let mut db = run.lab.database(SCHEMA).await?;
    sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {lock}"))).execute(&mut db).await?;
    Ok(db)
}

pub(super) async fn locked_rows(run: &ScaleRun<'_>) -> Result<()> {
    let (trial, id) = (Trial::start(run).await?, residents::id(0));
    let tokens = trial.tokens(15, |_| json!({"role": "admin"})).await?;
    let lock =
        holding(run, &format!("SELECT FROM subscribers WHERE id = '{id}' FOR UPDATE")).await?;
    let (path, served) = (format!("/v1/subscribers/{id}"), Cell::new(0));
    let edit = |client: usize| {
        trial.request(Method::PUT, &path, &tokens[client]).json(&json!({"language": "es"}))
    };
    trial.under("15 requests wait on a locked row", crowd(tokens.len(), &served, edit)).await?;
    ensure!(served.get() == 0, "a request did not wait for the lock");
    // The requests must have given up before the lock goes, or one would move the resident.
    trial.end().await?;
    drop(lock);
    Ok(())
}

pub(super) async fn silent_clients(run: &ScaleRun<'_>) -> Result<()> {
    let trial = Trial::start(run).await?;
    let (silent, stalled) = (run.scaled(1100), run.scaled(50));
    let head = format!(
        "POST /v1/positions HTTP/1.1\r\nhost: hailer\r\nauthorization: Bearer {}\r\n\
         content-length: {}\r\n\r\n",
        trial.dispatcher.token,
        16 << 20
    );
    let most_of_a_body = [head.as_bytes(), &vec![b' '; 15 << 20]].concat();
    // Each comes back a moment after it has been closed.
    let hang = async |client: usize| -> Infallible {
        let sent = if client < stalled { &most_of_a_body[..] } else { &[] };
        loop {
            let _ = async {
                let address = trial.dispatcher.url.trim_start_matches("http://");
                let mut stream = TcpStream::connect(address).await?;
                stream.write_all(sent).await?;
                stream.read_to_end(&mut Vec::new()).await
            }
            .await;
            tokio::time::sleep(PAUSE).await;
        }
    };
    let load = async { Ok(join_all((0..silent + stalled).map(hang)).await[0]) };
    trial.under(&format!("{silent} silent connections and {stalled} stalled bodies"), load).await?;
    trial.end().await
}

/// An inlet is flooded while it can store nothing. The table is locked, since with all of Postgres
/// away there would be no alert to time.
pub(super) async fn flooded_inlet(run: &ScaleRun<'_>) -> Result<()> {
    let is_mqtt = |setup: &&BrokerSetup| setup.broker.capabilities().kind == "mqtt";
    let Some(mqtt) = run.setups(Mode::Batch).find(is_mqtt) else {
        eprintln!("a flooded inlet is not measured, because no broker speaks MQTT");
        return Ok(());
    };
    let to = mqtt.destination(&["flood"], Fanout::Batch);
    let (broker, queue) = (mqtt.label(), mqtt.settings.prefix.clone().unwrap_or_default() + "-in");
    let inlet = toml::toml! {
        [flood]
        kind = "positions"
        address = "drills/flood"
        broker = broker
        queue = (queue.clone())
    };
    let trial = Trial::start_with(run, |config| drop(config.insert("inlets".into(), inlet.into())));
    let trial = trial.await?;
    let inlets: Value = trial.dispatcher.get("/v1/inlets").await?;
    ensure!(inlets["inlets"][0]["up"] == true, "the inlet is not listening: {inlets}");

    let lock = holding(run, "LOCK positions IN EXCLUSIVE MODE").await?;
    let (reports, _) = position_requests(&moves(run)).swap_remove(0);
    trial.under("a flooded MQTT inlet that cannot store", flood(mqtt, &to, reports)).await?;
    trial.end().await?;
    drop(lock);
    // An adapter removes only the sessions that it has used itself.
    let session = Subscription::new(vec![to.clone()]).durable(queue);
    drop(with_timeout(mqtt.broker.listen(&session)).await?);
    with_timeout(mqtt.broker.remove(&[to])).await
}

/// Publishes `body` a thousand times a second, or as fast as the broker takes it.
async fn flood(setup: &BrokerSetup, to: &Arc<Destination>, body: Bytes) -> Result<Infallible> {
    let mut link = with_timeout(setup.broker.connect(std::slice::from_ref(to))).await?;
    let (mut ticket, mut ticks) = (0, tokio::time::interval(PAUSE / 50));
    loop {
        ticks.tick().await;
        let message = |_| {
            ticket += 1;
            Message::new(ticket, ticket.to_string(), to.clone(), None, body.clone(), None)
        };
        link.send((0..10).map(message).collect());
        let mut answers = Vec::new();
        while answers.len() < 10 {
            with_timeout(link.answers(&mut answers)).await?;
        }
    }
}
