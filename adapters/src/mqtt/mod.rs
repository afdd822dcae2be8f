//! MQTT 5, or 3.1.1, at QoS 1.
//!
//! rumqttc reads and writes the packets. Its event loop is not used, because it does not say which
//! packet id a message was given, and it makes a system call for each message.

mod connection;
mod link;
mod listener;
mod packets;
mod reader;

use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;

use self::connection::{Connection, Session};
use self::packets::Version;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::listener::DurableSubscriptions;
use crate::socket::Purpose;
use crate::{Broker, Capabilities, Destination, Error, Fanout, Link, Listener, Subscription};

static SYNTAX: Syntax = Syntax::new('/', u16::MAX as usize)
    .allowing(|c| !matches!(c, '+' | '#'))
    .with_wildcards("+", "#", &[Fanout::Each, Fanout::Direct]);

struct Mqtt {
    endpoint: Endpoint,
    version: Version,
    /// For a broker that does not announce its limit, as none can under MQTT 3.1.1.
    max_packet_size: Option<NonZeroU32>,
    capabilities: Capabilities,
    durables: DurableSubscriptions,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    endpoint.refuse_path()?;
    endpoint.refuse_container()?;
    let version = endpoint.option("mqtt_version", r#""5" or "3.1.1""#)?.unwrap_or(Version::Five);
    let max_packet_size = endpoint.option("max_packet_size", "a number of bytes")?;
    let five = version == Version::Five;
    let capabilities = Capabilities {
        kind: "mqtt",
        durability: "QoS 1; in the server's memory when confirmed",
        separator: SYNTAX.separator,
        addresses_singly: true,
        reports_unrouted: five,
        expiry: five,
        removes_repeats: false,
        content_type: five,
        listeners_compete: false,
        window: 512,
    };
    Ok(Arc::new(Mqtt {
        endpoint,
        version,
        max_packet_size,
        capabilities,
        durables: DurableSubscriptions::default(),
    }))
}

#[async_trait]
impl Broker for Mqtt {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        SYNTAX.check(destinations)?;
        let connection = Connection::open(self, Session::unique(), Purpose::Publish).await?;
        Ok(Link::spawn(None, |outbox, answers| link::drive(connection, outbox, answers)))
    }

    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error> {
        self.durables.record(subscription);
        listener::listen(self, subscription).await
    }

    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        listener::check(self, subscription).await
    }

    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error> {
        for client_id in self.durables.take(destinations) {
            // A clean start under the same id ends the persistent session.
            Connection::open(self, Session { client_id, persistent: false }, Purpose::Listen)
                .await?;
        }
        Ok(())
    }
}
