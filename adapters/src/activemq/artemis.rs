//! Publishing to Artemis. Each message asks for its own receipt: Artemis syncs many at once, and
//! would commit a transaction of which a message had failed.
//!
//! Artemis closes the connection after every error. So that one full or denied queue holds up no
//! other, a queue that has failed is written to over a second connection from then on.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::connection::{Connection, explain};
use super::frame::Frame;
use super::link::send;
use super::queue_of;
use crate::endpoint::Endpoint;
use crate::link::{Answers, Outbox};
use crate::socket::Purpose;
use crate::{Error, Message, Outcome};

pub(super) async fn drive(
    connection: Connection,
    endpoint: Arc<Endpoint>,
    mut outbox: Outbox,
    answers: Answers,
) -> Result<(), Error> {
    let (mut main, mut second) = (Publisher::new(connection), None::<Publisher>);
    let mut failed_queues = HashSet::new();
    loop {
        let (frame, publisher) = tokio::select! {
            messages = outbox.recv() => {
                let Some(messages) = messages else { return Ok(()) };
                for message in messages {
                    match (queue_of(&message), &mut second) {
                        (Ok(queue), Some(second)) if failed_queues.contains(&queue) => second.send(queue, message),
                        (Ok(queue), _) => main.send(queue, message),
                        (Err(why), _) => answers.give(message.ticket, Outcome::Refused(why)),
                    }
                }
                continue;
            }
            frame = main.connection.next() => (frame?, &mut main),
            Some(next) = next_of(&mut second) => next?,
        };
        let Some(queue) = publisher.answer(&frame, &answers)? else { continue };
        publisher.reconnect(&endpoint).await?;
        failed_queues.insert(queue);
        if second.is_none() {
            second = Some(Publisher::new(Connection::open(&endpoint, Purpose::Publish).await?));
        }
    }
}

async fn next_of(
    publisher: &mut Option<Publisher>,
) -> Option<Result<(Frame, &mut Publisher), Error>> {
    let publisher = publisher.as_mut()?;
    Some(publisher.connection.next().await.map(|frame| (frame, publisher)))
}

struct Publisher {
    connection: Connection,
    /// The unanswered messages and their queues, by receipt.
    sent: BTreeMap<u64, (String, Message)>,
    receipts: u64,
}

impl Publisher {
    fn new(connection: Connection) -> Self {
        Self { connection, sent: BTreeMap::new(), receipts: 0 }
    }

    fn send(&mut self, queue: String, message: Message) {
        self.receipts += 1;
        let (target, receipt) = (self.connection.product.target(&queue), self.receipts.to_string());
        send(&mut self.connection, &target, &message, ("receipt", Some(&receipt)));
        self.sent.insert(self.receipts, (queue, message));
    }

    /// If `frame` is an error, it gives the queue, all of whose messages are then answered.
    fn answer(&mut self, frame: &Frame, answers: &Answers) -> Result<Option<String>, Error> {
        let receipt = frame.header("receipt-id").and_then(|receipt| receipt.parse().ok());
        let Some((queue, message)) = receipt.and_then(|receipt| self.sent.remove(&receipt)) else {
            return Err(Error::lost(explain(frame, "take a message")));
        };
        if frame.command == "RECEIPT" {
            answers.give(message.ticket, Outcome::Confirmed);
            return Ok(None);
        }
        let retry = Outcome::Retry(explain(frame, &format!("write to the queue `{queue}`")));
        let others = self.sent.extract_if(.., |_, (other, _)| *other == queue);
        for message in others.map(|(_, (_, message))| message).chain([message]) {
            answers.give(message.ticket, retry.clone());
        }
        Ok(Some(queue))
    }

    /// What is unanswered was for other queues, and is not to blame, so it goes again at once.
    async fn reconnect(&mut self, endpoint: &Endpoint) -> Result<(), Error> {
        self.connection = Connection::open(endpoint, Purpose::Publish).await?;
        for (queue, message) in std::mem::take(&mut self.sent).into_values() {
            self.send(queue, message);
        }
        Ok(())
    }
}
