//! Hailer warns residents of an emergency, nearest first, and sends the fittest units to it, through
//! the message broker that an agency already runs.
//!
//! This crate is the service and its command line. Programs use it over HTTP and the broker. The
//! few items here run the same service inside another process:
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> anyhow::Result<()> {
//! // With no database and no broker configured, it starts a private one of each.
//! let config = hailer::Config::from_toml("http.listen = '127.0.0.1:0'")?;
//! let folder = tempfile::tempdir()?;
//! let service = hailer::Service::start(config, folder.path(), Some("a-long-secret")).await?;
//!
//! let ready = reqwest::get(format!("{}/readyz", service.url())).await?;
//! assert!(ready.status().is_success());
//! service.stop().await;
//! # Ok(())
//! # }
//! ```

#![deny(missing_docs)]

// The layers, from the top. Each may use only those below it; `tests/layers.rs` checks that.
mod cli;

mod server;

mod ingest;

mod neighbours;

mod events;
mod sharing;

mod alerts;

mod incidents;

mod delivery;

mod registry;

mod platform;

pub use cli::{main, main_with};
pub use platform::db::private::PrivatePostgres;
pub use server::{Config, Reloaded, Service};
