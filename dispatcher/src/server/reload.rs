//! Asking for a reload, and what came of the last.

use std::sync::{Arc, OnceLock, Weak};

use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::runtime::Handle;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::running::{Reloaded, Running};
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db;
use crate::platform::http::Json;
use crate::platform::problem::{Problem, Result};

/// How the configuration of the dispatcher that answers stands.
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct ConfigurationStatus {
    /// When the one in force was read.
    loaded_at: DateTime<Utc>,
    /// Why the last reload was refused, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// The settings in its file that apply only after a restart.
    restart_needed: Vec<String>,
}

impl ConfigurationStatus {
    fn loaded(restart_needed: Vec<String>) -> Self {
        Self { loaded_at: Utc::now(), refused: None, restart_needed }
    }

    pub fn is_whole(&self) -> bool {
        self.refused.is_none() && self.restart_needed.is_empty()
    }
}

#[derive(Clone)]
pub(super) struct Reloads {
    /// The service owns it, and it owns the router that owns this.
    running: Arc<OnceLock<Weak<tokio::sync::Mutex<Running>>>>,
    /// A request runs on the low-priority threads, where the lanes must not be started.
    runtime: Handle,
    status: Arc<Mutex<ConfigurationStatus>>,
}

impl Reloads {
    pub fn new() -> Self {
        let status = Arc::new(Mutex::new(ConfigurationStatus::loaded(Vec::new())));
        Self { running: Arc::default(), runtime: Handle::current(), status }
    }

    pub fn attach(&self, running: &Arc<tokio::sync::Mutex<Running>>) {
        self.running.get_or_init(|| Arc::downgrade(running));
    }

    pub fn status(&self) -> ConfigurationStatus {
        self.status.lock().clone()
    }

    /// One runs at a time, and it goes on if its caller goes away.
    pub async fn reload(&self, caller: Caller) -> Result<Reloaded> {
        let running = self.running.get().and_then(Weak::upgrade);
        let running = running.ok_or_else(|| {
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the dispatcher is stopping")
        })?;
        let reloads = self.clone();
        self.runtime
            .spawn(async move { reloads.run(&mut *running.lock().await, &caller).await })
            .await?
    }

    async fn run(&self, running: &mut Running, caller: &Caller) -> Result<Reloaded> {
        let reloaded = match Box::pin(running.reload(self)).await {
            Ok(reloaded) => reloaded,
            Err(error) => {
                let cause = format!("{error:#}");
                let detail =
                    format!("the reload was refused, and the old configuration goes on: {cause}");
                tracing::error!("{detail}");
                self.status.lock().refused = Some(cause);
                return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail));
            }
        };
        let Reloaded { changed, restart_needed, warnings } = &reloaded;
        tracing::info!(changed = changed.join(", "), "reloaded the configuration");
        for name in restart_needed {
            tracing::warn!("{name} has changed, which takes a restart");
        }
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        *self.status.lock() = ConfigurationStatus::loaded(restart_needed.clone());

        // In the background, since a reload must work while the database is away.
        let (db, caller, detail) = (running.platform.db.clone(), caller.clone(), reloaded.clone());
        running.platform.tasks.spawn(async move {
            let recording =
                audit::record(&db, &caller, "configuration.reload", "configuration", detail);
            if let Err(problem) = db::with_timeout(recording).await {
                tracing::warn!("the reload is not in the audit trail: {problem}");
            }
        });
        Ok(reloaded)
    }
}

pub(super) fn routes() -> OpenApiRouter<Reloads> {
    OpenApiRouter::new().routes(routes!(reload_configuration))
}

/// Make the dispatcher that answers read its configuration file again
///
/// A file that is refused changes nothing.
#[utoipa::path(post, path = "/v1/reload", tag = "status", responses((status = 200, body = Reloaded)))]
async fn reload_configuration(
    State(reloads): State<Reloads>,
    caller: Caller,
) -> Result<Json<Reloaded>> {
    caller.needs(Right::Manage)?;
    reloads.reload(caller).await.map(Json)
}
