//! Messages, and where they go.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};

/// The content type of a message that has none of its own.
pub const CONTENT_TYPE: &str = "application/cloudevents+json";

/// How a message's recipient is shown to the broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fanout {
    /// The message is for many recipients, and goes to the destination's own address.
    Batch,
    /// The recipient is one of very many, such as a resident. It is the last level of the address
    /// if the broker can afford an address for each, and otherwise the message's key or a property.
    Each,
    /// The recipient is one of few, such as a unit. It is the last level of the address wherever
    /// the broker allows that.
    Direct,
}

/// A place on a broker, before any recipient is added.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Destination {
    /// The parts of the name. They are joined by the broker's separator and not escaped, so an
    /// operator's own name can be one segment in the broker's syntax. If one level of the name is
    /// `{id}`, the recipient goes there instead of at the end. For a listener they may hold the
    /// broker's wildcards.
    pub segments: Vec<String>,
    /// How the recipient is added.
    pub fanout: Fanout,
}

impl Destination {
    /// `segments` include any prefix: `["county", "alerts", "high"]`.
    pub fn new(segments: Vec<String>, fanout: Fanout) -> Self {
        Self { segments, fanout }
    }

    /// The name on a broker with this [separator](crate::Capabilities::separator).
    pub fn name(&self, separator: char) -> String {
        self.segments.join(separator.encode_utf8(&mut [0; 4]))
    }
}

/// A name and a value, which many messages can share.
pub type Header = (Arc<str>, Arc<str>);

/// One message for a broker.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// The caller's own number, given back in the [`Answer`](crate::Answer).
    pub ticket: u64,
    /// Identifies the message. A repeat of it has the same id, and no other message does.
    pub id: String,
    /// Where it goes.
    pub to: Arc<Destination>,
    /// The recipient's id, not yet encoded. It is ignored with [`Fanout::Batch`].
    pub recipient: Option<String>,
    /// The payload, which is sent unchanged.
    pub body: Bytes,
    /// When the message expires. It is passed on to brokers that support a time to live.
    pub expires: Option<DateTime<Utc>>,
    /// In place of [`CONTENT_TYPE`].
    pub content_type: Option<Arc<str>>,
    /// They are passed on to brokers that have [headers](crate::Capabilities::headers). A message
    /// is refused if one of them [cannot be carried](crate::Capabilities::check_header).
    pub headers: Vec<Header>,
    /// It is passed on to brokers that have a [priority](crate::Capabilities::max_priority).
    pub priority: Option<u8>,
}

impl Message {
    /// A message with these fields.
    pub fn new(
        ticket: u64,
        id: String,
        to: Arc<Destination>,
        recipient: Option<String>,
        body: Bytes,
        expires: Option<DateTime<Utc>>,
    ) -> Self {
        let (content_type, headers, priority) = Default::default();
        Self { ticket, id, to, recipient, body, expires, content_type, headers, priority }
    }

    /// Its own content type, or else [`CONTENT_TYPE`].
    pub fn content_type(&self) -> &str {
        self.content_type.as_deref().unwrap_or(CONTENT_TYPE)
    }

    /// The bytes of its body and of its headers' names and values.
    pub fn size(&self) -> usize {
        let headers = self.headers.iter().map(|(name, value)| name.len() + value.len());
        self.body.len() + headers.sum::<usize>()
    }

    /// The recipient, unless this is a batch.
    pub fn addressee(&self) -> Option<&str> {
        self.recipient.as_deref().filter(|_| self.to.fanout != Fanout::Batch)
    }

    /// The milliseconds until it expires. This is at least 1, because to some brokers 0 means
    /// never. It is `None` if the message does not expire within 32 bits of them (49 days).
    pub fn time_to_live_ms(&self) -> Option<u32> {
        u32::try_from((self.expires? - Utc::now()).num_milliseconds().max(1)).ok()
    }
}
