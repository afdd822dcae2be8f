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

use self::connection::{Connection, RANDOM, Session};
use self::packets::Version;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::listener::DurableSubscriptions;
use crate::socket::Purpose;
use crate::{Broker, Capabilities, Destination, Error, Fanout, Link, Listener, Subscription};

static SYNTAX: Syntax = Syntax::new('/', u16::MAX as usize)
    .allowing(|c| !matches!(c, '+' | '#'))
    .with_wildcards("+", "#", &[Fanout::Each, Fanout::Direct]);

#[derive(Clone, Copy, PartialEq)]
enum Transport {
    Tcp,
    WebSocket,
}

struct Mqtt {
    endpoint: Endpoint,
    transport: Transport,
    /// For publishing. It may have [`RANDOM`] in it.
    client_id: String,
    version: Version,
    /// For a broker that does not announce its limit, as none can under MQTT 3.1.1.
    max_packet_size: Option<NonZeroU32>,
    capabilities: Capabilities,
    durables: DurableSubscriptions,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    endpoint.refuse_path()?;
    open_over(endpoint, Transport::Tcp)
}

pub(crate) fn open_over_websocket(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    open_over(endpoint, Transport::WebSocket)
}

fn open_over(endpoint: Endpoint, transport: Transport) -> Result<Arc<dyn Broker>, Error> {
    endpoint.refuse_container()?;
    let version = endpoint.option("mqtt_version", r#""5" or "3.1.1""#)?.unwrap_or(Version::Five);
    let max_packet_size = endpoint.option("max_packet_size", "a number of bytes")?;
    let client_id: String =
        endpoint.option("client_id", "text")?.unwrap_or(format!("hailer-{RANDOM}"));
    if !(1..=200).contains(&client_id.len()) || client_id.contains(char::is_control) {
        return Err(Error::settings("`client_id` must be 1 to 200 bytes, on one line"));
    }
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
        headers: five,
        // Mosquitto closes the connection at a control character.
        any_text_in_headers: false,
        reserved_headers: &[],
        max_priority: None,
        listeners_compete: false,
        window: 512,
    };
    Ok(Arc::new(Mqtt {
        endpoint,
        transport,
        client_id,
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
        let connection =
            Connection::open(self, Session::for_publishing(self), Purpose::Publish).await?;
        let can = self.capabilities.clone();
        Ok(Link::spawn(None, |outbox, answers| link::drive(connection, can, outbox, answers)))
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
