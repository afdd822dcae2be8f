//! NATS JetStream: messages stored in a file stream, which drops repeats by `Nats-Msg-Id`.

mod connection;
mod link;
mod listener;
mod pull;
mod stream;

use std::num::{NonZeroU8, NonZeroU64};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use self::connection::Connection;
use crate::address::Syntax;
use crate::endpoint::Endpoint;
use crate::socket::Purpose;
use crate::{Broker, Capabilities, Destination, Error, Fanout, Link, Listener, Subscription};

// A server closes the connection on a control line of over 4 KiB.
static SYNTAX: Syntax = Syntax::new('.', 2048).allowing(|c| !c.is_whitespace()).with_wildcards(
    "*",
    ">",
    &[Fanout::Each, Fanout::Direct],
);

const CAPABILITIES: Capabilities = Capabilities {
    kind: "nats",
    durability: "JetStream acknowledgements; in a file stream when confirmed, without a disk sync by default",
    separator: '.',
    addresses_singly: true,
    reports_unrouted: false,
    // Servers support expiry only from version 2.11, so it is not promised.
    expiry: false,
    removes_repeats: true,
    content_type: true,
    listeners_compete: false,
    window: 512,
};

struct Nats {
    endpoint: Endpoint,
    stream: String,
    /// For a stream that is created.
    replicas: Option<NonZeroU8>,
    max_bytes: Option<NonZeroU64>,
    token: Option<String>,
    credentials_file: Option<PathBuf>,
}

pub(crate) fn open(endpoint: Endpoint) -> Result<Arc<dyn Broker>, Error> {
    endpoint.refuse_path()?;
    let stream = match (&endpoint.container, &endpoint.prefix) {
        (Some(name), _) => name.clone(),
        (None, Some(prefix)) => format!("{prefix}-hailer"),
        (None, None) => "hailer".into(),
    };
    if stream.is_empty() || stream.len() > 255 || !stream.chars().all(is_name_char) {
        return Err(Error::settings(format!(
            "{stream:?} cannot name a stream: use letters, digits, `-` and `_`"
        )));
    }
    let broker = Nats {
        stream,
        replicas: endpoint.option("replicas", "a number from 1 to 5")?,
        max_bytes: endpoint.option("max_bytes", "a whole number of bytes, from 1")?,
        token: endpoint.option("token", "text")?,
        credentials_file: endpoint.option("credentials_file", "a path")?,
        endpoint,
    };
    connection::credentials(&broker)?;
    Ok(Arc::new(broker))
}

/// Whether the name of a stream or consumer may hold `c`.
fn is_name_char(c: char) -> bool {
    c.is_ascii_graphic() && !".*>/\\".contains(c)
}

#[async_trait]
impl Broker for Nats {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        SYNTAX.check(destinations)?;
        let mut connection = Connection::open(self, Purpose::Publish).await?;
        let stream::Declared { expiry, warning } =
            stream::declare(self, &mut connection, destinations).await?;
        let server = format!("NATS {}", connection.client.server_info().version);
        let driver = link::Driver { connection, expiry, declared: self.endpoint.declare };
        Ok(Link::spawn(Some(server), |outbox, answers| driver.drive(outbox, answers))
            .with_warnings(warning))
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
        stream::remove(self, &mut Connection::open(self, Purpose::Listen).await?, destinations)
            .await
    }
}
