//! Starting and stopping a dispatcher.

use std::path::Path;
use std::time::Duration;

use super::{Config, Features, housekeeping, router};
use crate::delivery::config::BrokerConfig;
use crate::platform::access::secret;
use crate::platform::access::tokens::Authenticator;
use crate::platform::db::Database;
use crate::platform::db::private::PrivatePostgres;
use crate::platform::http::{Admission, HttpServer, Shed};
use crate::platform::outbox::Outbox;
use crate::platform::{Platform, install_tls_provider};

/// The name of the broker that runs inside the process when none is configured.
pub(crate) const EMBEDDED: &str = "embedded";

/// A dispatcher that runs in this process.
pub struct Service {
    pub(crate) features: Features,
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
        if config.brokers.is_empty() {
            config.brokers.insert(EMBEDDED.into(), start_embedded_broker(http.address.port())?);
        }

        let kept = Platform::connections_kept(config.brokers.len());
        let database = Database::open(&config.database, &database_url, kept).await?;
        let platform = Platform::new(
            database.clone(),
            config.database.max_connections,
            config.brokers.len() as u32,
            Outbox { is_on: config.has_events() },
        )?;
        let authenticator = Authenticator::new(&platform.db, admin_token);
        let features = Features::new(platform, &config)?;
        // From here on, a failure to start drops the service, which stops what has been started.
        let service = Self { features: features.clone(), url: http.url(), postgres };
        database.watch(&features.platform.tasks);
        if admin_token.is_none()
            && let Some(token) = authenticator.ensure_first(&data_dir.join("admin-token")).await?
            && let Err(error) = secret::write(&secret::token_file_for(http.address.port()), &token)
        {
            tracing::warn!("the command line will need HAILER_TOKEN: {error:#}");
        }
        features.start(&config).await?;
        housekeeping::start(&features);
        let shed = Shed::new(&features.platform.metrics);
        let admission = Admission::new(&features.platform, authenticator, shed.clone());
        http.serve(router::build(&features, &config, admission)?, &features.platform.tasks, shed);
        let subscribers = features.registry.mirror.read().population.len();
        tracing::info!(subscribers, "listening on {}", service.url);
        Ok(service)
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

/// Uses the port after the HTTP one, so that consumers find the broker again after a restart. If
/// that is taken, any free port is used.
fn start_embedded_broker(http_port: u16) -> anyhow::Result<BrokerConfig> {
    let start = |port: u16| hailer_adapters::embedded::start(([127, 0, 0, 1], port).into());
    let url = start(http_port.wrapping_add(1)).or_else(|_| start(0))?;
    tracing::info!("no broker is configured, so an embedded one listens at {url}");
    BrokerConfig::at(&url)
}
