//! Driving times from the agency's OSRM server.

mod times;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use hailer_core::{Distance, Point, Span};
use hailer_formats::osrm::{self, Direction};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use reqwest::{Client, redirect};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;
use utoipa::ToSchema;

pub(super) use self::times::{RoadTimes, Unavailable};
use crate::platform::metrics::{Labels, Metrics};
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};

const DEFAULT_DEADLINE: Span = Span::from_millis(500);
const MAX_DEADLINE: Span = Span::from_secs(3);
const DEFAULT_MAX_SNAP_M: f64 = 500.0;
/// Some fifty times the largest table that is asked for.
const MAX_ANSWER_BYTES: usize = 1 << 20;
const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_WHILE_DOWN: Duration = Duration::from_secs(1);

/// `[roads]`
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RoadsConfig {
    url: String,
    deadline: Option<Span>,
    max_snap: Option<Distance>,
}

pub(crate) struct Router {
    url: Url,
    client: Client,
    /// The router's share of the deadline. The rest is for making the offer.
    patience: Duration,
    max_snap_m: f64,
    /// While it has one, only the probe asks it, so that no offer waits for it in vain.
    fault: Mutex<Option<String>>,
    known: Mutex<HashMap<times::Destination, times::Known>>,
    meters: Meters,
}

struct Meters {
    down: Gauge,
    requests: Family<Labels, Counter>,
    seconds: Histogram,
}

/// How the router is, as the dispatcher that answers finds it.
#[derive(Serialize, ToSchema)]
pub(crate) struct RouterHealth {
    up: bool,
    /// Why units are chosen by straight lines.
    #[schema(required)]
    cause: Option<String>,
}

impl Router {
    /// It does not use the network. The metrics exist with no router too, for their alarm.
    pub fn new(
        config: Option<&RoadsConfig>,
        metrics: &Metrics,
    ) -> anyhow::Result<Option<Arc<Self>>> {
        let buckets = Histogram::new(exponential_buckets(0.002, 2.0, 11));
        let meters = Meters {
            down: metrics
                .add("router_down", "Whether straight lines serve because the router fails"),
            requests: metrics.add("router_requests", "Requests for road times, by outcome"),
            seconds: metrics.register(
                "router_request_seconds",
                "How long the router took",
                buckets,
            ),
        };
        drop(meters.requests.get_or_create(&vec![("outcome", "failed".into())]));
        let Some(config) = config else {
            meters.down.set(0);
            return Ok(None);
        };
        let url =
            Url::parse(&format!("{}/", config.url.trim_end_matches('/'))).context("roads.url")?;
        ensure!(
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none(),
            "roads.url: write the server's address, such as http://127.0.0.1:5000"
        );
        let deadline = config.deadline.unwrap_or(DEFAULT_DEADLINE);
        ensure!(
            deadline > Span::ZERO && deadline <= MAX_DEADLINE,
            "roads.deadline: must be above 0 s, and at most {MAX_DEADLINE}"
        );
        crate::platform::install_tls_provider();
        // OSRM closes idle connections after seconds, and a request would now and then meet that.
        let client = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .pool_max_idle_per_host(0);
        // A machine may have no roots, and reading them takes long.
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        Ok(Some(Arc::new(Self {
            url,
            client: client.build()?,
            patience: deadline.std() * 4 / 5,
            max_snap_m: config.max_snap.map_or(DEFAULT_MAX_SNAP_M, Distance::metres),
            fault: Mutex::default(),
            known: Mutex::default(),
            meters,
        })))
    }

    pub(super) fn start(self: &Arc<Self>, tasks: &Tasks) {
        let router = self.clone();
        tasks.supervise(TaskOptions::named("router"), move || Probe(router.clone()));
    }

    pub fn health(&self) -> RouterHealth {
        let cause = self.fault.lock().clone();
        RouterHealth { up: cause.is_none(), cause }
    }

    /// Says which of `places` have a road near them.
    pub async fn covers(&self, places: &[Point]) -> Result<Vec<bool>, String> {
        let mut covered = Vec::new();
        for &place in places {
            covered.push(self.ask(place, &[place], Direction::Inward).await?[0].is_some());
        }
        Ok(covered)
    }

    /// The seconds between `one` and each of `many`, or why straight lines must serve.
    pub(super) async fn table(
        &self,
        one: Point,
        many: &[Point],
        direction: Direction,
    ) -> Result<Vec<Option<f64>>, String> {
        if let Some(fault) = self.fault.lock().clone() {
            return Err(fault);
        }
        let began = Instant::now();
        let answer = self.ask(one, many, direction).await;
        self.meters.seconds.observe(began.elapsed().as_secs_f64());
        let outcome = if answer.is_ok() { "answered" } else { "failed" };
        self.meters.requests.get_or_create(&vec![("outcome", outcome.into())]).inc();
        answer.inspect_err(|cause| self.set_fault(Some(cause.clone())))
    }

    /// No error holds the address, which has units' places in it.
    async fn ask(
        &self,
        one: Point,
        many: &[Point],
        direction: Direction,
    ) -> Result<Vec<Option<f64>>, String> {
        let asking = async {
            let url = self.url.join(&osrm::table_path(one, many, direction))?;
            let mut response =
                self.client.get(url).send().await.map_err(reqwest::Error::without_url)?;
            let (status, mut body) = (response.status(), Vec::new());
            while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
                body.extend_from_slice(&chunk);
                ensure!(body.len() <= MAX_ANSWER_BYTES, "its answer is over 1 MiB");
            }
            osrm::read_table(&body, many.len(), direction, self.max_snap_m)
                .with_context(|| format!("it answered {status}, with no table"))
        };
        match tokio::time::timeout(self.patience, asking).await {
            Ok(answer) => answer.map_err(|error| format!("the router failed: {error:#}")),
            Err(_) => {
                Err(format!("the router did not answer within {} ms", self.patience.as_millis()))
            }
        }
    }

    fn set_fault(&self, fault: Option<String>) {
        self.meters.down.set(fault.is_some().into());
        match (std::mem::replace(&mut *self.fault.lock(), fault.clone()), fault) {
            (None, Some(cause)) => tracing::warn!("units are chosen by straight lines: {cause}"),
            (Some(_), None) => tracing::info!("the router answers again"),
            _ => {}
        }
    }

    /// Whether it answers at all. Any point will do, since OSRM moves it onto its map.
    pub async fn probe(&self) -> Result<(), String> {
        let anywhere = Point::new(0.0, 0.0).map_err(|cause| cause.to_string())?;
        self.covers(&[anywhere]).await.map(drop)
    }
}

/// Finds a fault before an incident does, and finds when it is over.
struct Probe(Arc<Router>);

impl Task for Probe {
    async fn round(&mut self) -> Result<Duration> {
        let fault = self.0.probe().await.err();
        let wait = if fault.is_some() { PROBE_WHILE_DOWN } else { PROBE_EVERY };
        self.0.set_fault(fault);
        Ok(wait)
    }
}
