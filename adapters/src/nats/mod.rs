//! NATS JetStream: messages stored in a file stream, which drops repeats by `Nats-Msg-Id`.

mod connection;
mod link;
mod listener;
mod pull;
mod stream;

use std::num::{NonZeroU8, NonZeroU32, NonZeroU64};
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
    headers: true,
    any_text_in_headers: false,
    reserved_headers: &["content-type", "nats-*"],
    max_priority: None,
    listeners_compete: false,
    window: 512,
};

struct Nats {
    endpoint: Endpoint,
    stream: String,
    /// For a stream that is created.
    replicas: Option<NonZeroU8>,
    max_bytes: Option<NonZeroU64>,
    max_messages: Option<NonZeroU64>,
    max_age_s: Option<NonZeroU32>,
    /// What the subjects of JetStream's API begin with.
    api_prefix: String,
    /// TLS begins before the server's greeting.
    tls_first: bool,
    token: Option<String>,
    /// A user's seed.
    nkey: Option<String>,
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
    let api_prefix = match endpoint.option::<String>("domain", "text")? {
        None => "$JS.API".into(),
        Some(name) if !name.is_empty() && name.chars().all(is_name_char) => {
            format!("$JS.{name}.API")
        }
        Some(_) => return Err(Error::settings("`domain` may hold letters, digits, `-` and `_`")),
    };
    let tls_first = endpoint.option("tls_first", "true or false")?.unwrap_or(false);
    if tls_first && !endpoint.uses_tls() {
        return Err(Error::settings("`tls_first` is set, but `url` does not begin with natss://"));
    }
    let broker = Nats {
        api_prefix,
        tls_first,
        max_messages: endpoint.option("max_messages", "a whole number, from 1")?,
        max_age_s: endpoint.option("max_age", "a whole number of seconds, from 1")?,
        nkey: endpoint.option("nkey", "text")?,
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
