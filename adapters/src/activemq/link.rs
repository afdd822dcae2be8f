//! Publishing to Classic. It syncs its journal for each receipt, so a whole transaction asks for one.

use std::collections::HashMap;

use super::connection::{Connection, Target, explain, is_too_large};
use super::size_limit::{SizeLimit, frame_bytes};
use super::{CAPABILITIES, RECIPIENT, queue_of};
use crate::link::{Answers, Outbox};
use crate::{Error, Message, Outcome};

/// A transaction is smaller than the caller's window, so the caller can send more while the broker
/// works on the next one.
const TRANSACTION_MESSAGES: usize = 128;
/// The broker holds a transaction in its queue's memory, and stops reading when that is full.
const TRANSACTION_BYTES: usize = 1 << 20;

/// Messages that are confirmed together. They are all for one queue, so that a denied or full queue
/// does not fail the messages for other queues.
struct Transaction {
    queue: String,
    messages: Vec<Message>,
    bytes: usize,
}

pub(super) async fn drive(
    mut connection: Connection,
    limit: SizeLimit,
    mut outbox: Outbox,
    answers: Answers,
) -> Result<(), Error> {
    let mut sent = HashMap::<String, Transaction>::new();
    let mut receipts = 0_u64;
    let mut waiting = Vec::new();
    let max_bytes = limit.known();
    // An error with no receipt id, which the broker may follow by closing the connection.
    let mut last_error = None;
    loop {
        // While a transaction is in flight, new messages are collected into the next one. The
        // broker handles one at a time anyway, and sending them singly would cost a sync each.
        if sent.is_empty() || waiting.len() >= TRANSACTION_MESSAGES {
            for transaction in group(std::mem::take(&mut waiting), max_bytes, &answers) {
                receipts += 1;
                let receipt = receipts.to_string();
                publish(&mut connection, &transaction, &receipt);
                sent.insert(receipt, transaction);
            }
        }
        tokio::select! {
            biased;
            messages = outbox.recv() => match messages {
                Some(messages) => waiting.extend(messages),
                None => return Ok(()),
            },
            frame = connection.next() => {
                let frame = frame.map_err(|lost| last_error.take().map_or(lost, Error::lost))?;
                let Some(transaction) = frame.header("receipt-id").and_then(|receipt| sent.remove(receipt)) else {
                    if is_too_large(&frame) {
                        limit.exceeded(largest_frame(&sent));
                    }
                    // If it is about a message in a transaction, the commit fails too.
                    last_error = Some(explain(&frame, "take a message"));
                    continue;
                };
                last_error = None;
                let outcome = match frame.command {
                    "RECEIPT" => Outcome::Confirmed,
                    _ => Outcome::Retry(explain(&frame, &format!("write to the queue `{}`", transaction.queue))),
                };
                transaction.messages.iter().for_each(|message| answers.give(message.ticket, outcome.clone()));
            }
        }
    }
}

fn largest_frame(sent: &HashMap<String, Transaction>) -> usize {
    let sizes = sent
        .values()
        .flat_map(|it| it.messages.iter().map(|message| frame_bytes(&it.queue, message)));
    sizes.max().unwrap_or(0)
}

/// Groups `messages`, keeping the order within each queue, and answers those that can never be sent.
fn group(messages: Vec<Message>, max_bytes: usize, answers: &Answers) -> Vec<Transaction> {
    let mut transactions = Vec::<Transaction>::new();
    let mut open = HashMap::<String, usize>::new();
    for message in messages {
        let queue = match queue_of(&message) {
            Ok(queue) => queue,
            Err(why) => {
                answers.give(message.ticket, Outcome::Refused(why));
                continue;
            }
        };
        if frame_bytes(&queue, &message) > max_bytes {
            answers
                .too_large(message.ticket, format!("it takes frames of up to {max_bytes} bytes"));
            continue;
        }
        let has_room = |transaction: &Transaction| {
            transaction.messages.len() < TRANSACTION_MESSAGES
                && transaction.bytes < TRANSACTION_BYTES
        };
        let at =
            open.get(&queue).copied().filter(|&at| has_room(&transactions[at])).unwrap_or_else(
                || {
                    open.insert(queue.clone(), transactions.len());
                    transactions.push(Transaction { queue, messages: Vec::new(), bytes: 0 });
                    transactions.len() - 1
                },
            );
        transactions[at].bytes += message.size();
        transactions[at].messages.push(message);
    }
    transactions
}

fn publish(connection: &mut Connection, transaction: &Transaction, receipt: &str) {
    let target = connection.product.target(&transaction.queue);
    let in_transaction = ("transaction", Some(receipt));
    let receipt = ("receipt", Some(receipt));
    let alone = transaction.messages.len() == 1;
    if !alone {
        connection.queue("BEGIN", &[in_transaction], b"");
    }
    for message in &transaction.messages {
        send(connection, &target, message, if alone { receipt } else { in_transaction });
    }
    if !alone {
        connection.queue("COMMIT", &[in_transaction, receipt], b"");
    }
}

/// `confirmed_by` is the header that asks for a receipt, or names a transaction.
pub(super) fn send(
    connection: &mut Connection,
    target: &Target,
    message: &Message,
    confirmed_by: (&str, Option<&str>),
) {
    let expires = message.expires.map(|at| at.timestamp_millis().max(1).to_string());
    let priority = message.priority.min(CAPABILITIES.max_priority).map(|it| it.to_string());
    let length = message.body.len().to_string();
    let mut headers = vec![
        ("destination", Some(&*target.destination)),
        ("destination-type", target.routing),
        confirmed_by,
        ("persistent", Some("true")),
        ("expires", expires.as_deref()),
        ("priority", priority.as_deref()),
        ("content-type", Some(message.content_type())),
        ("content-length", Some(&length)),
        (RECIPIENT, message.addressee()),
    ];
    headers.extend(message.headers.iter().map(|(name, value)| (&**name, Some(&**value))));
    connection.queue("SEND", &headers, &message.body);
}
