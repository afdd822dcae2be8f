//! Starting and stopping a dispatcher.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::reload::Reloads;
use super::running::{Embedded, Reloaded, Running};
use super::{Config, Features, router};
use crate::platform::access::tokens::Authenticator;
use crate::platform::access::{Caller, Role, secret};
use crate::platform::db::Database;
use crate::platform::db::private::PrivatePostgres;
use crate::platform::http::{Admission, CurrentRouter, HttpServer, Shed};
use crate::platform::{Platform, install_tls_provider, relay};

/// A dispatcher that runs in this process.
pub struct Service {
    /// Those of the configuration that it started with.
    pub(crate) features: Features,
    reloads: Reloads,
    _running: Arc<tokio::sync::Mutex<Running>>,
    url: String,
    postgres: Option<PrivatePostgres>,
}

impl Service {
    /// Starts a dispatcher, and returns when it is ready for requests.
    ///
    /// With no database configured it runs a private one in `data_dir`, and with no broker an
    /// embedded one. Without an `admin_token`, a new database gets one, kept in `data_dir`.
    pub async fn start(
        mut config: Config,
        data_dir: &Path,
        admin_token: Option<&str>,
    ) -> anyhow::Result<Self> {
        install_tls_provider();
        let http = HttpServer::bind(&config.http).await?;
        let (postgres, database_url) = match config.database.url.clone() {
            Some(url) => (None, url),
            None => {
                let postgres = PrivatePostgres::start(data_dir).await?;
                tracing::info!("a private Postgres keeps the data in {}", data_dir.display());
                let url = postgres.url().to_owned();
                (Some(postgres), url)
            }
        };
        let mut embedded = Embedded::new(http.address.port());
        embedded.add_if_needed(&mut config)?;

        let kept = Platform::connections_kept(config.brokers.len());
        let database = Database::open(&config.database, &database_url, kept).await?;
        let platform = Platform::new(database.clone(), config.database.max_connections)?;
        let (authenticator, shed) =
            (Authenticator::new(&platform.db, admin_token), Shed::new(&platform.metrics));
        let admission = Arc::new(Admission::new(&platform, authenticator.clone(), shed.clone()));
        let (features, reloads, router) =
            (Features::new(&platform, &config, None)?, Reloads::new(), CurrentRouter::default());
        router.set(router::build(&features, &config, &admission, &reloads)?);
        let running = Running {
            platform: platform.clone(),
            features: features.clone(),
            first_written: config.written.clone(),
            config,
            embedded,
            admission,
            router: router.clone(),
            tls: http.tls(),
        };
        let _running = Arc::new(tokio::sync::Mutex::new(running));
        reloads.attach(&_running);

        // From here on, a failure to start drops the service, which stops what has been started.
        let service =
            Self { features: features.clone(), reloads, _running, url: http.url(), postgres };
        database.watch(&platform.tasks);
        if admin_token.is_none()
            && let Some(token) = authenticator.ensure_first(&data_dir.join("admin-token")).await?
            && let Err(error) = secret::write(&secret::token_file_for(http.address.port()), &token)
        {
            tracing::warn!("the command line will need HAILER_TOKEN: {error:#}");
        }
        features.registry.mirror.catch_up().await?;
        relay::start(&platform);
        features.registry.start(&platform.tasks);
        features.lanes.prepare().await?;
        features.start().await;
        http.serve(router, &platform.tasks, shed);
        let subscribers = features.registry.mirror.read().population.len();
        tracing::info!(subscribers, "listening on {}", service.url);
        Ok(service)
    }

    /// Reads the configuration's file again and applies it, as `hailer serve` does at SIGHUP. If that
    /// fails, the old configuration goes on.
    pub async fn reload(&self) -> anyhow::Result<Reloaded> {
        Ok(self.reloads.reload(Caller::internal("signal:SIGHUP", Role::Admin)).await?)
    }

    /// The address of its HTTP interface, such as `http://127.0.0.1:8470`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where its private Postgres is, if it runs one.
    pub(crate) fn private_database_url(&self) -> Option<&str> {
        self.postgres.as_ref().map(PrivatePostgres::url)
    }

    /// Finishes the requests in progress, records the brokers' last answers, and hands its work to
    /// any other dispatcher.
    pub async fn stop(mut self) {
        let platform = &self.features.platform;
        let finishing = async {
            platform.tasks.shut_down().await;
            platform.database.close().await;
        };
        if tokio::time::timeout(Duration::from_secs(6), finishing).await.is_err() {
            tracing::warn!("shutdown timed out, so unfinished work will be resumed later");
        }
        if let Some(postgres) = self.postgres.take() {
            postgres.stop().await;
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.features.platform.tasks.stopping.cancel();
    }
}
