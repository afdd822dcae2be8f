//! How the dispatcher is doing, and how it is set up.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use hailer_core::Hazard;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::reload::{ConfigurationStatus, Reloads};
use super::{Config, Features};
use crate::alerts;
use crate::delivery::health::{self, BrokerHealth};
use crate::delivery::standing_test::{self, StandingTest};
use crate::incidents::responses;
use crate::incidents::roads::RouterHealth;
use crate::ingest::feeds::health::{FeedHealth, of_feeds};
use crate::neighbours::routes::{self as peers, PeerHealth};
use crate::platform::access::{Caller, Right, tokens};
use crate::platform::db;
use crate::platform::http::Json;
use crate::platform::metrics::Labels;
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::TaskHealth;

struct Monitor {
    features: Features,
    feeds: Vec<String>,
    database_up: Gauge,
    subscribers: Gauge,
    held: Gauge,
    tokens_expiring: Gauge,
    reloads: Reloads,
    configuration_applied: Gauge,
    task_up: Family<Labels, Gauge>,
    responses: responses::Gauges,
}

pub(super) fn routes(features: &Features, config: &Config, reloads: &Reloads) -> OpenApiRouter {
    let registry = &features.platform.metrics;
    let monitor = Monitor {
        features: features.clone(),
        feeds: config.feeds.keys().cloned().collect(),
        database_up: registry.add("database_up", "Whether the database answers"),
        subscribers: registry.add("subscribers", "Subscribers in the registry"),
        held: registry.add("alerts_held", "Alerts that wait for approval"),
        tokens_expiring: registry.add(
            "tokens_expiring",
            "Admins' and senders' tokens that expire within two weeks, or have",
        ),
        reloads: reloads.clone(),
        configuration_applied: registry
            .add("configuration_applied", "Whether the last reload was applied whole"),
        task_up: registry.add("task_up", "Whether a background task is working"),
        responses: registry
            .add("response_seconds", "The stages of responses to the last 24 hours' calls"),
    };
    OpenApiRouter::new()
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(metrics))
        .routes(routes!(status))
        .with_state(Arc::new(monitor))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "status", responses((status = 200)))]
async fn healthz() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// Whether an alert would be accepted
///
/// That needs the database, and the registry in memory. A broker that is down does not count,
/// since its alerts wait.
#[utoipa::path(get, path = "/readyz", tag = "status", responses((status = 200)))]
async fn readyz(State(monitor): State<Arc<Monitor>>) -> Result<Json<Value>> {
    let platform = &monitor.features.platform;
    db::ping(&platform.reserved_db).await.map_err(|problem| platform.database.explain(problem))?;
    if monitor.features.registry.mirror.is_far_behind() {
        let detail = "the registry has changed much and is being read again, so alerts would wait";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail));
    }
    let failing: Vec<TaskHealth> =
        platform.tasks.health().into_iter().filter(|task| !task.up).collect();
    if let Some(TaskHealth { name, .. }) = failing.iter().find(|task| task.blocks_readiness) {
        let detail = format!("the background task `{name}` has panicked, and does not work yet");
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail));
    }
    Ok(Json(match failing.len() {
        0 => json!({"status": "ready"}),
        count => json!({"status": "ready", "failing_tasks": count}),
    }))
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "status",
    responses((status = 200, content_type = "application/openmetrics-text", body = String)))]
async fn metrics(State(monitor): State<Arc<Monitor>>) -> Result<impl IntoResponse> {
    let Features { platform, registry, lanes, alerts, incidents, .. } = &monitor.features;
    // The other metrics must work while the database is unavailable, when they are needed most.
    let reading = tokio::time::timeout(Duration::from_secs(2), async {
        lanes.measure().await?;
        peers::measure(&monitor.features.neighbours, &platform.metrics).await?;
        monitor.tokens_expiring.set(tokens::count_expiring(&platform.db).await?);
        alerts::count_held(alerts).await.map(|held| monitor.held.set(held))
    });
    let responses = tokio::time::timeout(
        Duration::from_secs(2),
        responses::measure(incidents, &monitor.responses),
    );
    let (read, measured) = tokio::join!(reading, responses);
    monitor.database_up.set(matches!(read, Ok(Ok(_))).into());
    if !matches!(measured, Ok(Ok(()))) {
        monitor.responses.clear();
    }
    monitor.subscribers.set(registry.mirror.read().population.len() as i64);
    monitor.configuration_applied.set(monitor.reloads.status().is_whole().into());
    for task in platform.tasks.health() {
        monitor.task_up.get_or_create(&vec![("task", task.name)]).set(task.up.into());
    }
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, content_type)], platform.metrics.encode()?))
}

#[derive(Serialize, ToSchema)]
struct Status {
    version: &'static str,
    /// The `source` of this installation's messages.
    source: String,
    subscribers: usize,
    /// A live alert for more people than this is held for approval.
    #[schema(required)]
    approve_above: Option<u64>,
    hazards: Vec<Hazard>,
    brokers: Vec<BrokerHealth>,
    standing_tests: Vec<StandingTest>,
    feeds: Vec<FeedHealth>,
    /// The neighbouring agencies.
    peers: Vec<PeerHealth>,
    /// The router. Null if none is configured.
    #[schema(required)]
    roads: Option<RouterHealth>,
    /// The background tasks of the dispatcher that answers.
    tasks: Vec<TaskHealth>,
    configuration: ConfigurationStatus,
}

/// Show the hazards, and the health of the brokers, feeds and background tasks
#[utoipa::path(get, path = "/v1/status", tag = "status", responses((status = 200, body = Status)))]
async fn status(State(monitor): State<Arc<Monitor>>, caller: Caller) -> Result<Json<Status>> {
    caller.needs(Right::Watch)?;
    let Features { platform, registry, lanes, alerts, .. } = &monitor.features;
    let tasks = platform.tasks.health();
    // If the mirror is panicking, catching up would panic here too and hide the status that reports
    // it.
    if !tasks.iter().any(|task| task.blocks_readiness) {
        registry.mirror.catch_up().await.map_err(|problem| platform.database.explain(problem))?;
    }
    let brokers = health::of_brokers(lanes).await?;
    let standing_tests = standing_test::all(lanes, &platform.db).await?;
    let feeds = of_feeds(&platform.db, &monitor.feeds).await?;
    let peers = peers::of_peers(&monitor.features.neighbours).await?;
    Ok(Json(Status {
        version: env!("CARGO_PKG_VERSION"),
        source: platform.source.to_string(),
        subscribers: registry.mirror.read().population.len(),
        approve_above: alerts.config.approve_above,
        hazards: registry.hazards.iter().cloned().collect(),
        brokers,
        standing_tests,
        feeds,
        peers,
        roads: monitor.features.incidents.router.as_ref().map(|router| router.health()),
        tasks,
        configuration: monitor.reloads.status(),
    }))
}
