//! Puts the features together into a running dispatcher. Only this layer sees them all.

mod classes;
mod config;
pub(crate) mod console;
mod erasure;
mod features;
mod housekeeping;
mod openapi;
mod parameters;
mod reload;
mod router;
mod running;
mod service;
mod status;
mod tokens;

pub use config::Config;
pub(crate) use features::Features;
pub use running::Reloaded;
pub use service::Service;
