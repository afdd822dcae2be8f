//! ActiveMQ Classic and Artemis over STOMP 1.2: persistent messages to queues.
//!
//! AMQP 1.0 would be slower on Classic, which answers every AMQP message, and syncs its journal
//! before each answer even inside a transaction. With STOMP it answers only the commit.

mod artemis;
mod connection;
mod drain;
mod frame;
mod link;
mod listener;
mod size_limit;

use std::sync::Arc;

use async_trait::async_trait;

use self::connection::{Connection, Product};
use self::size_limit::SizeLimit;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::socket::Purpose;
use crate::{
    Broker, Capabilities, Destination, Error, Fanout, Link, Listener, Message, Subscription,
};

static SYNTAX: Syntax = Syntax::new('.', 1024)
    // A comma makes a list of queues, and a question mark begins options.
    .allowing(|c| !matches!(c, ',' | '?'))
    // A queue for each resident would exhaust the broker's memory.
    .with_wildcards("*", ">", &[Fanout::Direct]);

const CAPABILITIES: Capabilities = Capabilities {
    kind: "activemq",
    durability: "persistent; in the journal when confirmed, synced to disk by default",
    separator: '.',
    addresses_singly: false,
    reports_unrouted: false,
    expiry: true,
    removes_repeats: false,
    content_type: true,
    headers: true,
    any_text_in_headers: true,
    reserved_headers: &[
        "_AMQ*",
        "AMQ_*",
        "ack",
        "content-length",
        "content-type",
        "destination",
        "destination-type",
        "expires",
        "message-id",
        "persistent",
        "priority",
        "receipt",
        RECIPIENT,
        "redelivered",
        "subscription",
        "timestamp",
        "transaction",
        "transformation",
    ],
    max_priority: Some(9),
    listeners_compete: true,
    window: 256,
};

/// The header, and so the JMS property, that holds a message's recipient.
const RECIPIENT: &str = "recipient";

/// The queue that `message` is for, or why it can never be sent.
fn queue_of(message: &Message) -> Result<String, String> {
    CAPABILITIES.check_headers(message).and(SYNTAX.address(message))
}

struct ActiveMq {
    endpoint: Arc<Endpoint>,
    size_limit: SizeLimit,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    endpoint.refuse_path()?;
    endpoint.refuse_container()?;
    Ok(Arc::new(ActiveMq { endpoint: Arc::new(endpoint), size_limit: SizeLimit::default() }))
}

#[async_trait]
impl Broker for ActiveMq {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        SYNTAX.check(destinations)?;
        self.size_limit.measure(&self.endpoint).await?;
        let mut connection = Connection::open(&self.endpoint, Purpose::Publish).await?;
        if self.endpoint.declare {
            // A unit's queue is created by its first message.
            let fixed: Vec<_> =
                destinations.iter().filter(|to| to.fanout != Fanout::Direct).cloned().collect();
            connection
                .declare(&SYNTAX.filters(&fixed, None)?)
                .await
                .map_err(Error::while_declaring)?;
        }
        let server = connection.server.clone();
        Ok(match connection.product {
            Product::Classic => Link::spawn(server, |outbox, answers| {
                link::drive(connection, self.size_limit.clone(), outbox, answers)
            }),
            Product::Artemis => Link::spawn(server, |outbox, answers| {
                artemis::drive(connection, self.endpoint.clone(), outbox, answers)
            }),
        })
    }

    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error> {
        listener::listen(&self.endpoint, subscription).await
    }

    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        listener::check(&self.endpoint, subscription).await.map(|()| Vec::new())
    }

    /// STOMP has no way to delete a queue, so they are emptied.
    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error> {
        if !self.endpoint.declare || destinations.is_empty() {
            return Ok(());
        }
        drain::drain(&self.endpoint, &SYNTAX.filters(destinations, None)?).await
    }
}
