//! The interface that every adapter implements.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Destination, Error, Link, Listener, Subscription};

/// A message broker, as configured. Holding one opens no connection.
#[async_trait]
pub trait Broker: Send + Sync {
    /// What this broker can and cannot do.
    fn capabilities(&self) -> &Capabilities;

    /// Opens a connection for publishing. It declares what `destinations` need, unless
    /// [`Settings::declare`](crate::Settings::declare) is off; then they need not exist until they
    /// are used.
    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error>;

    /// Starts to receive. It returns once nothing that is sent afterwards can be missed.
    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error>;

    /// Looks for what would keep [`listen`](Self::listen) from working, and gives the
    /// [warnings](Listener::warnings) that it would. It takes no message and disturbs no listener.
    /// By default it looks for nothing.
    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        let _ = subscription;
        Ok(Vec::new())
    }

    /// Takes away what [`connect`](Self::connect) and [`listen`](Self::listen) declared for
    /// `destinations`, with any messages still in it.
    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error>;
}

/// What one kind of broker guarantees, so that no caller has to know the kinds.
///
/// An adapter starts from [`Capabilities::new`] and sets the fields that apply to it. A field that
/// is added later has a default, so the adapter goes on compiling.
///
/// ```
/// use hailer_adapters::Capabilities;
///
/// let mut capabilities = Capabilities::new("redis", "in the server's memory when confirmed");
/// capabilities.separator = ':';
/// capabilities.reports_unrouted = true;
/// assert!(!capabilities.expiry);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// `rabbitmq`, `kafka`, `nats`, `mqtt`, `activemq`, or the name that another adapter gives.
    pub kind: &'static str,
    /// How messages are sent, and what has become of one when it is confirmed, in a few words.
    pub durability: &'static str,
    /// What stands between the segments of an address.
    pub separator: char,
    /// Each resident has an address of their own, at which one listener hears only them.
    pub addresses_singly: bool,
    /// The broker says when nobody listens at a message's address.
    pub reports_unrouted: bool,
    /// The broker drops a message once it has expired.
    pub expiry: bool,
    /// The broker drops a message whose id it has recently stored.
    pub removes_repeats: bool,
    /// A message carries its content type.
    pub content_type: bool,
    /// A message carries its [headers](crate::Message::headers).
    pub headers: bool,
    /// A header's value may hold line breaks, and any other character but NUL.
    pub any_text_in_headers: bool,
    /// The names that the protocol or the adapter has a use for. One that ends in `*` is a prefix.
    pub reserved_headers: &'static [&'static str],
    /// The highest [priority](crate::Message::priority), if the broker has a property for one.
    pub max_priority: Option<u8>,
    /// Two listeners at one address share its messages, instead of each hearing all.
    pub listeners_compete: bool,
    /// How many small messages to keep in flight: enough to keep the broker busy, and so few that
    /// an urgent one does not wait long behind them.
    pub window: usize,
}

impl Capabilities {
    /// A broker with every `bool` off, `.` as its separator, and a window of 256 messages.
    pub const fn new(kind: &'static str, durability: &'static str) -> Self {
        Self {
            kind,
            durability,
            separator: '.',
            addresses_singly: false,
            reports_unrouted: false,
            expiry: false,
            removes_repeats: false,
            content_type: false,
            headers: false,
            any_text_in_headers: false,
            reserved_headers: &[],
            max_priority: None,
            listeners_compete: false,
            window: 256,
        }
    }
}
