//! Receiving.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};

use crate::{Destination, Error};

/// What to listen to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subscription {
    /// The destinations, for all of their recipients unless `recipient` is set.
    pub destinations: Vec<Arc<Destination>>,
    /// See [`Subscription::recipient`].
    pub recipient: Option<String>,
    /// See [`Subscription::durable`].
    pub durable: Option<String>,
    /// On MQTT and ActiveMQ, a message of more bytes than this is not read into memory, and arrives
    /// as [unreadable](Delivery::unreadable). The default is 128 MiB.
    pub max_bytes: usize,
}

impl Subscription {
    /// Everything that is sent to `destinations` while the listener lives.
    pub fn new(destinations: Vec<Arc<Destination>>) -> Self {
        Self { destinations, recipient: None, durable: None, max_bytes: 128 << 20 }
    }

    /// Only this recipient's messages, and batches, which may be for anyone.
    #[must_use]
    pub fn recipient(mut self, id: impl Into<String>) -> Self {
        self.recipient = Some(id.into());
        self
    }

    /// Makes the subscription durable: the broker keeps messages while nobody listens, and
    /// redelivers those that were not acknowledged. `name` names the queue on RabbitMQ, the group
    /// on Kafka and the consumer on NATS, and all listeners that use it share the messages. On MQTT
    /// it is the client id, so a new listener disconnects the previous one.
    #[must_use]
    pub fn durable(mut self, name: impl Into<String>) -> Self {
        self.durable = Some(name.into());
        self
    }
}

/// The durable subscriptions that were made through one adapter, so that it can remove them later.
#[derive(Default)]
pub(crate) struct DurableSubscriptions(Mutex<Vec<(String, Vec<Arc<Destination>>)>>);

impl DurableSubscriptions {
    pub(crate) fn record(&self, subscription: &Subscription) {
        if let Some(name) = &subscription.durable {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            all.retain(|(other, _)| other != name);
            all.push((name.clone(), subscription.destinations.clone()));
        }
    }

    /// Forgets and returns the names of those that listen to any of `destinations`.
    pub(crate) fn take(&self, destinations: &[Arc<Destination>]) -> Vec<String> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.extract_if(.., |(_, listened)| listened.iter().any(|to| destinations.contains(to)))
            .map(|(name, _)| name)
            .collect()
    }
}

/// A connection for receiving. Dropping it closes the connection.
pub struct Listener {
    deliveries: BoxStream<'static, Result<Delivery, Error>>,
    warnings: Vec<String>,
}

impl Listener {
    /// Makes a listener, for an adapter's [`listen`](crate::Broker::listen). `deliveries` owns the
    /// connection, and yields an error or ends when the connection fails.
    pub fn new(deliveries: impl Stream<Item = Result<Delivery, Error>> + Send + 'static) -> Self {
        Self { deliveries: deliveries.fuse().boxed(), warnings: Vec::new() }
    }

    /// Adds [warnings](Self::warnings) that were found while subscribing.
    #[must_use]
    pub fn with_warnings(mut self, texts: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(texts);
        self
    }

    /// What works but should be mended, such as a queue that is kept on one server only.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Waits for the next message. It is cancel-safe. After an error, make a new listener.
    pub async fn next(&mut self) -> Result<Delivery, Error> {
        self.deliveries.next().await.unwrap_or_else(|| Err(Error::lost("the subscription ended")))
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").finish_non_exhaustive()
    }
}

/// Sends a message's acknowledgement. It is a closure, because a future would not be `Sync`.
type Ack = Box<dyn FnOnce() -> BoxFuture<'static, Result<(), Error>> + Send + Sync>;

/// A message that has arrived.
#[non_exhaustive]
pub struct Delivery {
    /// The routing key, subject, topic or queue, as the broker spells it.
    pub address: String,
    /// The recipient's id, decoded from the address, key or property.
    pub recipient: Option<String>,
    /// The content type that the sender set, if the broker carries one.
    pub content_type: Option<String>,
    /// The first 64 of its headers that are text. Some may be the broker's own.
    pub headers: Vec<(String, String)>,
    /// The payload.
    pub body: Bytes,
    /// Why the payload could not be read, if it could not. It is to be acknowledged like any other.
    pub unreadable: Option<String>,
    ack: Option<Ack>,
}

impl Delivery {
    /// Makes a delivery that needs no acknowledgement, for an adapter's [`Listener`].
    pub fn new(
        address: String,
        recipient: Option<String>,
        content_type: Option<String>,
        body: Bytes,
    ) -> Self {
        let (headers, unreadable, ack) = Default::default();
        Self { address, recipient, content_type, headers, body, unreadable, ack }
    }

    /// Adds the [headers](Self::headers) that it came with.
    #[must_use]
    pub fn with_headers(mut self, headers: impl IntoIterator<Item = (String, String)>) -> Self {
        self.headers = headers.into_iter().take(64).collect();
        self
    }

    /// The value of the first header with this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Marks a message whose payload could not be read, so that the listener can go past it.
    #[must_use]
    pub fn unreadable(self, reason: impl fmt::Display) -> Self {
        Self { unreadable: Some(reason.to_string()), ..self }
    }

    /// Has [`ack`](Self::ack) run `send`, which acknowledges the message to the broker. A durable
    /// subscription's deliveries need this.
    #[must_use]
    pub fn with_ack<F>(self, send: impl FnOnce() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        Self { ack: Some(Box::new(|| Box::pin(send()))), ..self }
    }

    /// Acknowledges the message. On a durable subscription, acknowledge messages in the order of
    /// arrival: those that are not acknowledged are delivered again.
    pub async fn ack(self) -> Result<(), Error> {
        match self.ack {
            Some(ack) => ack().await,
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("address", &self.address)
            .field("recipient", &self.recipient)
            .field("content_type", &self.content_type)
            .field("bytes", &self.body.len())
            .field("unreadable", &self.unreadable)
            .finish()
    }
}
