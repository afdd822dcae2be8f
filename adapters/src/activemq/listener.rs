//! Receiving. Every listener takes messages off the queue itself, so no other gets them.

use std::sync::Arc;

use super::connection::{Connection, Product, Target, explain};
use super::frame::Frame;
use super::{RECIPIENT, SYNTAX};
use crate::address::RecipientReader;
use crate::endpoint::Endpoint;
use crate::read_ahead::{EARLY_BYTES, MessageSource, Tagged, spawn_listener, weight};
use crate::socket::Purpose;
use crate::wire::Wire;
use crate::{Delivery, Destination, Error, Fanout, Listener, Subscription};

/// How many bytes Artemis may send ahead of the acknowledgements. Its default is 10 KiB.
const ARTEMIS_WINDOW: &str = "1048576";

pub(super) async fn listen(
    endpoint: &Endpoint,
    subscription: &Subscription,
) -> Result<Listener, Error> {
    let queues = SYNTAX.subscribed(subscription)?;
    let durable = subscription.durable.is_some();
    let selector = subscription
        .recipient
        .as_ref()
        .map(|id| format!("{RECIPIENT} = '{}'", id.replace('\'', "''")));
    let mut connection = Connection::open(endpoint, Purpose::Listen).await?;
    connection.reader.max_message_bytes = subscription.max_bytes;
    let mut receiver =
        Receiver { connection, reader: SYNTAX.reader(&subscription.destinations), durable };
    let (mut early, mut bytes) = (Vec::new(), 0);
    for queue in &queues {
        let is_shared = |to: &Arc<Destination>| {
            to.fanout == Fanout::Each && SYNTAX.filter(to, None).as_ref() == Ok(queue)
        };
        let selector =
            selector.as_deref().filter(|_| subscription.destinations.iter().any(is_shared));
        let ack = if durable { "client-individual" } else { "auto" };
        subscribe(&mut receiver.connection, queue, ack, selector);
        while bytes < EARLY_BYTES {
            let frame = receiver.connection.next().await?;
            match frame.command {
                "RECEIPT" => break,
                "MESSAGE" => early.push(receiver.delivery(frame)),
                _ => return Err(explain(&frame, &format!("read the queue `{queue}`"))),
            }
            bytes += early.last().map_or(0, |(delivery, _)| weight(delivery));
        }
    }
    Ok(spawn_listener(receiver, early))
}

/// Subscribes with a selector that no message matches.
pub(super) async fn check(endpoint: &Endpoint, subscription: &Subscription) -> Result<(), Error> {
    let queues = SYNTAX.subscribed(subscription)?;
    let mut connection = Connection::open(endpoint, Purpose::Listen).await?;
    for queue in queues {
        subscribe(&mut connection, &queue, "client", Some("1 = 0"));
        let answer = connection.next().await?;
        if answer.command != "RECEIPT" {
            return Err(explain(&answer, &format!("read the queue `{queue}`")));
        }
    }
    Ok(())
}

/// Asks for a receipt. The queue's name is the id of both.
pub(super) fn subscribe(
    connection: &mut Connection,
    queue: &str,
    ack: &str,
    selector: Option<&str>,
) {
    let Target { destination, routing } = connection.product.target(queue);
    let has_window = connection.product == Product::Artemis && ack != "auto";
    let headers = [
        ("id", Some(queue)),
        ("receipt", Some(queue)),
        ("destination", Some(&*destination)),
        ("subscription-type", routing),
        ("ack", Some(ack)),
        ("consumer-window-size", has_window.then_some(ARTEMIS_WINDOW)),
        ("selector", selector),
    ];
    connection.queue("SUBSCRIBE", &headers, b"");
}

struct Receiver {
    connection: Connection,
    reader: RecipientReader,
    durable: bool,
}

impl Receiver {
    fn delivery(&self, frame: Frame) -> Tagged<String> {
        let header = |name| frame.header(name).map(String::from);
        let address = frame.header("destination").unwrap_or_default();
        let address = address.strip_prefix("/queue/").unwrap_or(address).to_owned();
        // Prefer the recipient in the address: the broker's permissions control who can write
        // there, while a sender can set the property to anything. Artemis gives a topic no prefix.
        let recipient = (self.reader.recipient(&address))
            .or_else(|| self.reader.recipient(&format!("/topic/{address}")))
            .or_else(|| header(RECIPIENT));
        let (content_type, tag) = (header("content-type"), header("ack").filter(|_| self.durable));
        let (bytes, most) = (frame.body_bytes, self.connection.reader.max_message_bytes);
        let mut delivery = Delivery::new(address, recipient, content_type, frame.body)
            .with_headers(frame.other_headers);
        delivery.unreadable =
            (bytes > most).then(|| format!("it has {bytes} bytes, and the limit is {most}"));
        (delivery, tag)
    }
}

impl MessageSource for Receiver {
    /// The `ack` header.
    type Tag = String;

    async fn next(&mut self) -> Result<Tagged<String>, Error> {
        loop {
            let frame = self.connection.next().await?;
            match frame.command {
                "MESSAGE" => return Ok(self.delivery(frame)),
                "RECEIPT" => {}
                _ => return Err(explain(&frame, "read the queue")),
            }
        }
    }

    fn acknowledge(&mut self, tag: String) -> Result<(), Error> {
        self.connection.queue("ACK", &[("id", Some(&tag))], b"");
        Ok(())
    }

    fn ping(&mut self) -> Result<(), Error> {
        self.connection.ping();
        Ok(())
    }

    fn wire(&mut self) -> &mut Wire {
        &mut self.connection.wire
    }
}
