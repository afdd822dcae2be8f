//! Watches the primary, on a connection of its own, and moves the pools when another server takes
//! its place or `database.url` changes in its file.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::StatusCode;
use parking_lot::Mutex;
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

use super::database::Pools;
use super::fault::{Fault, NoPrimary, Outage};
use super::primary::{self, Primary};
use super::sockets::{self, Socket};
use super::{DatabaseConfig, hosts, tables};
use crate::platform::expand;
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::Task;

const EVERY: Duration = Duration::from_millis(500);
/// How long a server may say nothing before others are tried. If none will do, nothing changes.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Watch {
    pub config: DatabaseConfig,
    pub installation: Arc<str>,
    pub pools: Arc<Mutex<Pools>>,
    /// The last that worked.
    pub url: String,
    pub primary: Primary,
    /// `None` from a fault of the primary until one is found again.
    pub connection: Option<PgConnection>,
    /// The connections that were open at that fault, if the server did not close them.
    pub stranded: Vec<Socket>,
    pub outages: tokio::sync::watch::Sender<Option<Outage>>,
}

pub(super) struct WatchTask(pub Arc<tokio::sync::Mutex<Watch>>);

impl Task for WatchTask {
    async fn round(&mut self) -> Result<Duration> {
        let mut watch = self.0.lock().await;
        watch.probe().await;
        let mut outcome = watch.follow_url().await;
        let mut outage = None;
        if watch.connection.is_none() {
            let url = watch.url.clone();
            let found = watch.connect(url).await;
            outage = found.as_ref().err().and_then(|it| it.downcast_ref()).map(NoPrimary::outage);
            outcome = found.and(outcome);
        }
        watch.outages.send_replace(outage);
        let failed = |error| Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}"));
        outcome.map(|()| EVERY).map_err(failed)
    }
}

impl Watch {
    pub async fn close(&mut self) {
        if let Some(connection) = self.connection.take() {
            let _ = connection.close().await;
        }
    }

    async fn probe(&mut self) {
        let Some(connection) = &mut self.connection else { return };
        let answer = timeout(PATIENCE, primary::probe(connection)).await;
        let Err(fault) = answer.unwrap_or(Err(Fault::Silent)) else { return };
        tracing::warn!(host = hosts::name(&self.primary.options), "lost the database: {fault}");
        self.connection = None;
        if !matches!(fault, Fault::Error(_)) {
            self.stranded = sockets::to(&self.primary.addresses);
        }
    }

    /// A changed URL is taken only once it works, so its file and the server may change in either
    /// order.
    async fn follow_url(&mut self) -> anyhow::Result<()> {
        let Some(template) = self.config.url_template.clone() else { return Ok(()) };
        let url = tokio::task::spawn_blocking(move || expand::interpolate(&template)).await?;
        let url = url.context("database.url")?;
        if url != self.url {
            let kept = "database.url has changed in its file, but the old one stays in use";
            self.connect(url).await.context(kept)?;
            tracing::info!("database.url has changed in its file, and new connections use it");
        }
        Ok(())
    }

    /// Finds the primary among the hosts of `url`, and moves the pools there.
    async fn connect(&mut self, url: String) -> anyhow::Result<()> {
        let (hosts, schema) = (hosts::read(&self.config, &url)?, self.config.schema.as_deref());
        let (new, mut connection) =
            primary::find(&hosts, schema, self.primary.timeline, PATIENCE).await?;
        let host = hosts::name(&new.options);
        let installation = timeout(PATIENCE, tables::installation(&mut connection)).await;
        let unreadable = || format!("cannot read Hailer's tables at {host}");
        ensure!(
            *installation.with_context(unreadable)?.with_context(unreadable)? == *self.installation,
            "the database at {host} belongs to another installation; restart Hailer to use it"
        );

        self.pools.lock().connect_to(&new.options);
        let was_lost = self.connection.replace(connection).is_none();
        let (is_another, stranded) =
            (new.started != self.primary.started, std::mem::take(&mut self.stranded));
        if is_another {
            // The address may be the same, so newer connections to it are left alone.
            stranded.into_iter().for_each(Socket::cut);
        }
        if is_another || was_lost {
            self.primary.addresses.retain(|address| !new.addresses.contains(address));
            sockets::to(&self.primary.addresses).into_iter().for_each(Socket::cut);
            tracing::info!(host, "found the database's primary");
        }
        (self.url, self.primary) = (url, new);
        Ok(())
    }
}
