//! Kafka: an idempotent producer that waits for all replicas in sync, with the recipient as the key.

mod connection;
mod link;
mod listener;
mod partitions;
mod properties;
mod topics;
mod unanswered;
mod unreadable;

use std::num::NonZeroU16;
use std::sync::Arc;

use async_trait::async_trait;

use self::properties::Properties;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::{Broker, Capabilities, Destination, Error, Link, Listener, Subscription};

static SYNTAX: Syntax =
    Syntax::new('.', 249).allowing(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));

const CAPABILITIES: Capabilities = Capabilities {
    kind: "kafka",
    durability: "acks=all and idempotent; in every in-sync replica's log when confirmed, without a disk sync by default",
    separator: '.',
    addresses_singly: false,
    reports_unrouted: false,
    expiry: false,
    removes_repeats: false,
    content_type: true,
    headers: true,
    any_text_in_headers: true,
    reserved_headers: &[CONTENT_TYPE_HEADER],
    max_priority: None,
    listeners_compete: false,
    window: 512,
};

const CONTENT_TYPE_HEADER: &str = "content-type";

struct Kafka {
    endpoint: Endpoint,
    properties: Properties,
    /// For topics that are declared.
    partitions: Option<NonZeroU16>,
    replicas: Option<NonZeroU16>,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    // This turns off OpenSSL's clean-up at exit, which crashes under librdkafka's running threads.
    openssl_sys::init();
    endpoint.refuse_path()?;
    endpoint.refuse_container()?;
    let count = |name| endpoint.option(name, "a whole number from 1");
    Ok(Arc::new(Kafka {
        properties: Properties::of(&endpoint)?,
        partitions: count("partitions")?,
        replicas: count("replicas")?,
        endpoint,
    }))
}

#[async_trait]
impl Broker for Kafka {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        let mut producer = connection::Producer::open(self).await?;
        let names = SYNTAX.filters(destinations, None)?;
        let topics = topics::prepare(self, &mut producer, &names).await?;
        let (declared, warning) = (self.endpoint.declare, topics::unreplicated(self, &topics));
        let drive = |outbox, answers| link::drive(producer, topics, declared, outbox, answers);
        Ok(Link::spawn(None, drive).with_warnings(warning))
    }

    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error> {
        listener::listen(self, subscription).await
    }

    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        listener::check(self, subscription).await
    }

    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error> {
        if !self.endpoint.declare {
            return Ok(());
        }
        topics::remove(self, &SYNTAX.filters(destinations, None)?).await
    }
}
