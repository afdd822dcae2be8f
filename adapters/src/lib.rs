//! One small interface, [`Broker`], over RabbitMQ, Kafka, NATS JetStream, MQTT and ActiveMQ.
//!
//! An adapter moves addressed bytes and reports the broker's own answer for each message. It does
//! not retry, reconnect or time out: that is the caller's job, done once for all brokers.
//!
//! This sends one message through the embedded MQTT broker, and receives it:
//!
//! ```
//! use std::sync::Arc;
//!
//! use hailer_adapters::{Destination, Fanout, Message, Outcome, Settings, Subscription, embedded};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), hailer_adapters::Error> {
//! let url = embedded::start(([127, 0, 0, 1], 0).into())?;
//! let broker = hailer_adapters::open(Settings::new("local", url))?;
//! let high = Arc::new(Destination::new(vec!["alerts".into(), "high".into()], Fanout::Each));
//! let mut listener = broker.listen(&Subscription::new(vec![high.clone()])).await?;
//!
//! let mut link = broker.connect(&[high.clone()]).await?;
//! link.send(vec![Message::new(1, "flood-1".into(), high, Some("ana".into()), "{}".into(), None)]);
//! let mut answers = Vec::new();
//! link.answers(&mut answers).await?;
//!
//! assert_eq!(answers[0].outcome, Outcome::Confirmed);
//! assert_eq!(listener.next().await?.address, "alerts/high/ana");
//! # Ok(())
//! # }
//! ```
//!
//! To add a broker of your own, implement [`Broker`] with the parts in [`raw`], and register it
//! with [`Adapters::with`].
//!
//! # Features
//!
//! `rabbitmq`, `kafka`, `nats`, `mqtt`, `activemq` and `embedded` each build one broker, and are on
//! by default. Opening one that was left out gives an error that names its feature.
//!
//! `conformance` adds the module of that name: the tests that every adapter must pass.

#![deny(missing_docs)]
// A build with only some of the brokers leaves some of the shared code unused.
#![cfg_attr(
    not(all(
        feature = "activemq",
        feature = "kafka",
        feature = "mqtt",
        feature = "nats",
        feature = "rabbitmq"
    )),
    allow(dead_code)
)]

mod address;
mod broker;
mod endpoint;
mod error;
mod headers;
mod link;
mod listener;
mod message;
mod read_ahead;
mod registry;
mod settings;
mod socket;
mod tls;
#[cfg(feature = "mqtt")]
mod websocket;
mod wire;

#[cfg(feature = "conformance")]
pub mod conformance;
pub mod embedded;
pub mod raw;

#[cfg(feature = "activemq")]
mod activemq;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "mqtt")]
mod mqtt;
#[cfg(feature = "nats")]
mod nats;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;

pub use broker::{Broker, Capabilities};
pub use error::{Error, ErrorKind};
pub use link::{Answer, Link, Outcome};
pub use listener::{Delivery, Listener, Subscription};
pub use message::{CONTENT_TYPE, Destination, Fanout, Header, Message};
pub use registry::{Adapters, open};
pub use settings::{Settings, redact};
