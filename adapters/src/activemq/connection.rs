//! Connecting, declaring, and what ActiveMQ's errors mean.

use std::time::Duration;

use bytes::BufMut;

use super::frame::{self, Frame, Reader};
use crate::Error;
use crate::endpoint::Endpoint;
use crate::socket::{self, Purpose, Socket};
use crate::wire::{Wire, WireEvent};

const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// In milliseconds: this client sends at least every 30 s, which is [`KEEP_ALIVE`], and asks the
/// broker to send every 10 s.
const HEART_BEAT: &str = "30000,10000";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    Classic,
    Artemis,
}

/// A queue or topic, as the headers of a frame name it.
pub(super) struct Target {
    pub destination: String,
    /// Artemis's word for a queue or a topic. Without it, it takes any name for a topic.
    pub routing: Option<&'static str>,
}

impl Product {
    /// `name` is a queue, unless it has a prefix of its own, as in `/topic/alerts`.
    pub(super) fn target(self, name: &str) -> Target {
        let (destination, routing) = match (self, name.strip_prefix("/topic/")) {
            (Self::Classic, _) if name.starts_with('/') => (name.into(), None),
            (Self::Classic, _) => (format!("/queue/{name}"), None),
            (Self::Artemis, Some(topic)) => (topic.into(), Some("MULTICAST")),
            (Self::Artemis, None) => {
                (name.strip_prefix("/queue/").unwrap_or(name).into(), Some("ANYCAST"))
            }
        };
        // Artemis has another wildcard for the rest of a name.
        let destination = match str::strip_suffix(&destination, ".>") {
            Some(start) if self == Self::Artemis => format!("{start}.#"),
            _ => destination,
        };
        Target { destination, routing }
    }
}

pub(super) struct Connection {
    pub wire: Wire,
    pub reader: Reader,
    pub server: Option<String>,
    pub product: Product,
}

impl Connection {
    pub(super) async fn open(endpoint: &Endpoint, purpose: Purpose) -> Result<Self, Error> {
        let stream = Socket::open(endpoint, purpose).await?.secure(endpoint).await?;
        let wire = Wire::new(stream, KEEP_ALIVE);
        // Only Artemis can be told not to give its name.
        let mut connection =
            Self { wire, reader: Reader::default(), server: None, product: Product::Artemis };
        let headers = [
            ("accept-version", Some("1.2")),
            ("host", Some("/")),
            ("heart-beat", Some(HEART_BEAT)),
            ("login", endpoint.user.as_deref()),
            ("passcode", endpoint.password.as_deref()),
        ];
        connection.queue("CONNECT", &headers, b"");
        let reply = connection.next().await.map_err(|error| {
            socket::before_handshake(endpoint, error)
                .with_hint("the port must be that of a `stomp` or `auto` connector")
        })?;
        match reply.command {
            "CONNECTED" => {
                // As in `ActiveMQ-Artemis/2.40.0 ActiveMQ Artemis Messaging Engine`.
                if let Some(server) = reply.header("server") {
                    connection.server = server.split(' ').next().map(|it| it.replace('/', " "));
                    if !server.contains("Artemis") {
                        connection.product = Product::Classic;
                    }
                }
            }
            _ if is_security_error(&reply) => {
                return Err(Error::authentication("the login was refused"));
            }
            _ => return Err(explain(&reply, "take the connection")),
        }
        Ok(connection)
    }

    pub(super) fn queue(&mut self, command: &str, headers: &[(&str, Option<&str>)], body: &[u8]) {
        frame::write(self.wire.output(), command, headers, body);
    }

    /// Waits for a frame, and meanwhile writes what is queued. It is cancel-safe.
    pub(super) async fn next(&mut self) -> Result<Frame, Error> {
        loop {
            if let Some(frame) = self.reader.read(&mut self.wire.input).map_err(Error::lost)? {
                return Ok(frame);
            }
            if self.wire.write_and_read().await? == WireEvent::PingDue {
                self.ping();
            }
        }
    }

    pub(super) fn ping(&mut self) {
        self.wire.output().put_u8(b'\n');
    }

    /// STOMP has no command to declare a queue. Sending a message creates it, even if the
    /// transaction is then rolled back.
    pub(super) async fn declare(&mut self, queues: &[String]) -> Result<(), Error> {
        let transaction = ("transaction", Some("declare"));
        self.queue("BEGIN", &[transaction], b"");
        for queue in queues {
            let Target { destination, routing } = self.product.target(queue);
            let headers = [
                ("destination", Some(&*destination)),
                ("destination-type", routing),
                transaction,
                ("receipt", Some("0")),
            ];
            self.queue("SEND", &headers, b"");
            let answer = self.next().await?;
            if answer.command != "RECEIPT" {
                return Err(explain(&answer, &format!("write to the queue `{queue}`")));
            }
        }
        self.queue("ABORT", &[transaction], b"");
        Ok(())
    }
}

/// The class and message of the innermost exception in an ERROR frame, whose body is a Java stack
/// trace.
fn root_cause(error: &Frame) -> (&str, &str) {
    let trace = str::from_utf8(&error.body).unwrap_or_default();
    let first_line = trace.rsplit("\nCaused by: ").next().and_then(|cause| cause.lines().next());
    let reason = error.header("message").or(trace.lines().next()).unwrap_or("no reason given");
    // Artemis goes on to list the message's properties, which name its recipient.
    let reason = reason.split(" CoreMessage[").next().unwrap_or(reason);
    first_line
        .and_then(|line| line.split_once(": "))
        .filter(|(class, _)| class.contains('.') && !class.contains(' '))
        .unwrap_or(("", reason))
}

fn is_security_error(error: &Frame) -> bool {
    let (class, reason) = root_cause(error);
    // Security errors have no stack trace, except in a failed commit, so the text is checked too.
    class.ends_with("SecurityException")
        || reason.contains("not authorized")
        || reason.contains("does not have permission")
        || reason.contains("password is invalid")
}

/// Whether Classic has found a frame over its `maxFrameSize` or `maxDataLength`.
pub(super) fn is_too_large(error: &Frame) -> bool {
    let (_, reason) = root_cause(error);
    ["maximum frame size", "maximum data length"].iter().any(|limit| reason.contains(limit))
}

/// `action` is what was being done.
pub(super) fn explain(error: &Frame, action: &str) -> Error {
    match root_cause(error) {
        (_, reason) if is_security_error(error) => Error::denied(action, reason),
        (class, reason) if class.ends_with("ResourceAllocationException") => Error::full(reason),
        // These are Artemis's codes for any failure to send and to subscribe.
        (_, reason) if reason.starts_with("AMQ339011") || reason.starts_with("AMQ339016") => Error::other(action, reason)
            .with_hint("Artemis says no more than that when a queue is missing, full or denied to the account"),
        (_, reason) => Error::other(action, reason),
    }
}
