//! `hailer serve`.

use std::path::PathBuf;

use hailer_adapters::Adapters;
use tokio::signal::unix::{SignalKind, signal};

use super::logging::LogFormat;
use crate::platform::default_data_dir;
use crate::server::{Config, Service};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The configuration. Without one: a private Postgres and an embedded MQTT broker
    #[arg(long, env = "HAILER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the private Postgres and the first token are kept [default: the user's data folder]
    #[arg(long, env = "HAILER_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Takes the place of `http.listen`
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// How each line of the log is written
    #[arg(long, env = "HAILER_LOG_FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

pub(super) async fn run(arguments: Arguments, adapters: Adapters) -> anyhow::Result<()> {
    let mut config = Config::load_with(arguments.config.as_deref(), adapters)?;
    config.http.listen = arguments.listen.unwrap_or(config.http.listen);
    let data_dir = arguments.data_dir.unwrap_or_else(default_data_dir);
    let token = admin_token();
    let mut stop_signal = std::pin::pin!(stop_signal()?);
    // Caught from now on, since it would otherwise end a dispatcher that is still starting.
    let mut hangups = signal(SignalKind::hangup())?;
    let service = tokio::select! {
        service = Service::start(config, &data_dir, token.as_deref()) => service?,
        () = &mut stop_signal => return Ok(()),
    };
    let reloading = async {
        while hangups.recv().await.is_some() {
            // It logs what came of it.
            let _ = service.reload().await;
        }
    };
    let failed = tokio::select! {
        () = stop_signal => false,
        () = reloading => false,
        () = service.features.platform.tasks.stopping.cancelled() => true,
    };
    tracing::info!("stopping");
    service.stop().await;
    anyhow::ensure!(!failed, "the dispatcher has stopped by itself");
    Ok(())
}

pub(crate) fn admin_token() -> Option<String> {
    std::env::var("HAILER_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty())
}

/// Catches Ctrl-C and SIGTERM from now on, and waits for either.
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
