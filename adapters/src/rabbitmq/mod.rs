//! RabbitMQ: persistent, mandatory messages to a durable topic exchange, with publisher confirms.

mod connection;
mod link;
mod listener;
mod queue;
mod read_ahead;

use std::sync::Arc;

use async_trait::async_trait;
use lapin::options::QueueDeleteOptions;

use self::connection::{Connection, explain};
use self::queue::QueueType;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::listener::DurableSubscriptions;
use crate::socket::Purpose;
use crate::{Broker, Capabilities, Destination, Error, Fanout, Link, Listener, Subscription};

/// The longest short string of AMQP 0-9-1: a routing key, a name or a message id.
const SHORT_BYTES: usize = 255;

static SYNTAX: Syntax =
    Syntax::new('.', SHORT_BYTES).with_wildcards("*", "#", &[Fanout::Each, Fanout::Direct]);

const CAPABILITIES: Capabilities = Capabilities {
    kind: "rabbitmq",
    durability: "persistent and mandatory, with publisher confirms; on disk when confirmed only in a durable queue",
    separator: '.',
    addresses_singly: true,
    reports_unrouted: true,
    expiry: true,
    removes_repeats: false,
    content_type: true,
    headers: true,
    any_text_in_headers: true,
    // These name further routing keys.
    reserved_headers: &["cc", "bcc"],
    max_priority: Some(u8::MAX),
    listeners_compete: false,
    window: 256,
};

struct RabbitMq {
    endpoint: Endpoint,
    exchange: String,
    heartbeat_s: u16,
    /// For durable queues that are declared.
    queue_type: QueueType,
    durables: DurableSubscriptions,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    let exchange = endpoint.container.clone().unwrap_or_else(|| "hailer".into());
    if exchange.len().max(endpoint.path.len()) > SHORT_BYTES {
        return Err(Error::settings(
            "the exchange and the virtual host may each have at most 255 bytes",
        ));
    }
    // A silent server is given up after two of these: sooner, if another can take its place.
    let usual_s = if endpoint.has_several_hosts() { 3 } else { 30 };
    let heartbeat_s = endpoint.option("heartbeat", "a whole number of seconds")?.unwrap_or(usual_s);
    let queue_type = endpoint.option("queue_type", "`quorum` or `classic`")?;
    Ok(Arc::new(RabbitMq {
        queue_type: queue_type.unwrap_or(QueueType::Quorum),
        endpoint,
        exchange,
        heartbeat_s,
        durables: DurableSubscriptions::default(),
    }))
}

#[async_trait]
impl Broker for RabbitMq {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        SYNTAX.check(destinations)?;
        let connection = Connection::open(self, Purpose::Publish).await?;
        let events = connection.events();
        let channel = connection.confirming_channel().await?;
        Ok(Link::spawn(None, |outbox, answers| {
            link::drive(connection, events, channel, outbox, answers)
        }))
    }

    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error> {
        self.durables.record(subscription);
        listener::listen(self, subscription).await
    }

    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        listener::check(self, subscription).await
    }

    /// The exchange stays, because every prefix shares it.
    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error> {
        let queues = self.durables.take(destinations);
        if self.endpoint.declare && !queues.is_empty() {
            let connection = Connection::open(self, Purpose::Listen).await?;
            let channel = connection.channel().await?;
            for queue in queues {
                let deleted = channel
                    .queue_delete(queue.as_str().into(), QueueDeleteOptions::default())
                    .await;
                deleted.map_err(|cause| explain(&cause, &format!("delete the queue `{queue}`")))?;
            }
        }
        Ok(())
    }
}
