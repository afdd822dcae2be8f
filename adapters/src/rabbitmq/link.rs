//! Publishing, with each return matched to its own message.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, FuturesOrdered};
use lapin::options::BasicPublishOptions;
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Confirmation, Event};
use tokio::time::{Instant, MissedTickBehavior};

use super::connection::{Connection, explain};
use super::{CAPABILITIES, SHORT_BYTES, SYNTAX};
use crate::link::{Answers, Outbox};
use crate::{Error, ErrorKind, Message, Outcome};

const PERSISTENT: u8 = 2;
/// In a cluster, a channel that has sent to a queue's leader just as that fell silent is stuck for a
/// minute, long after another has been elected. So one that confirms nothing for this long is
/// replaced. Each further one gets twice as long, in case the broker is only slow.
const STUCK_AFTER: Duration = Duration::from_secs(4);

/// A message that awaits its confirmation.
struct Sent {
    /// `None` once the message has been answered.
    ticket: Option<u64>,
    /// Its id and routing key.
    identity: (String, String),
    bytes: usize,
}

pub(super) async fn drive(
    connection: Connection,
    mut events: BoxStream<'static, Event>,
    mut channel: Channel,
    mut outbox: Outbox,
    answers: Answers,
) -> Result<(), Error> {
    let action = format!("publish to the exchange `{}`", connection.exchange);
    let mut confirmations = FuturesOrdered::new();
    let mut sent = VecDeque::<Sent>::new();
    // lapin attaches a returned message to whichever confirmation comes next, so returns are
    // collected here and matched by id and routing key. RabbitMQ confirms an unroutable message
    // before any later one, so its return is seen no later than its own confirmation.
    let mut returned = VecDeque::new();
    let mut blocked = None;
    // The server gives its limit only as it closes a channel.
    let mut max_bytes = usize::MAX;
    let retry_all = |sent: &mut VecDeque<Sent>, error: &Error| {
        for ticket in sent.iter_mut().filter_map(|sent| sent.ticket.take()) {
            answers.give(ticket, Outcome::Retry(error.clone()));
        }
    };
    let (mut patience, mut moved_at) = (STUCK_AFTER, Instant::now());
    let mut review = tokio::time::interval(STUCK_AFTER / 16);
    review.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let may_be_stuck = connection.has_other_hosts && !sent.is_empty();
        tokio::select! {
            biased;
            Some(confirmation) = confirmations.next() => match confirmation {
                Ok::<Confirmation, lapin::Error>(confirmation) => {
                    (patience, moved_at) = (STUCK_AFTER, Instant::now());
                    let taken = confirmation.is_ack();
                    if let Some(message) = confirmation.take_message() {
                        let id = message.properties.message_id().as_ref().map(ToString::to_string);
                        returned.push_back((id.unwrap_or_default(), message.routing_key.to_string()));
                    }
                    let Some(Sent { ticket, identity, .. }) = sent.pop_front() else { continue };
                    let unrouted = returned.iter().position(|other| *other == identity).and_then(|at| returned.remove(at));
                    let Some(ticket) = ticket else { continue };
                    match unrouted {
                        Some(_) => answers.give(ticket, Outcome::Unrouted),
                        None if taken => answers.give(ticket, Outcome::Confirmed),
                        // One queue that refuses is enough for this, whatever the others did.
                        None => answers.taken_in_part(ticket, Error::full("a queue is at its limit, or could not store the message")),
                    }
                }
                Err(cause) => {
                    let error = explain(&cause, &action);
                    if error.kind() == ErrorKind::Unreachable || !connection.is_alive() {
                        return Err(error);
                    }
                    max_bytes = size_limit(&error.to_string()).unwrap_or(max_bytes);
                    for large in sent.iter_mut().filter(|sent| sent.bytes > max_bytes) {
                        large.ticket.take().inspect(|&ticket| answers.too_large(ticket, over_limit(max_bytes)));
                    }
                    // A refusal closes the channel, with all that was in flight on it.
                    retry_all(&mut sent, &error);
                    (confirmations, sent, returned) = Default::default();
                    channel = connection.confirming_channel().await?;
                }
            },
            event = events.next() => match event {
                // During a resource alarm the broker stops reading, and gives no other sign.
                Some(Event::ConnectionBlocked(why)) => retry_all(&mut sent, blocked.insert(Error::full(format!("resource alarm: {why}")))),
                Some(Event::ConnectionUnblocked) => (blocked, moved_at) = (None, Instant::now()),
                Some(Event::Error(cause)) if !cause.is_amqp_soft_error() => return Err(explain(&cause, &action)),
                Some(_) => {}
                None => return Err(Error::lost("the broker closed it")),
            },
            _ = review.tick(), if may_be_stuck && blocked.is_none() => if moved_at.elapsed() > patience {
                let cause = format!("nothing was confirmed for {patience:?}, as when a queue has lost its leader");
                retry_all(&mut sent, &Error::new(ErrorKind::Unreachable, cause));
                (confirmations, sent, returned) = Default::default();
                channel = connection.confirming_channel().await?;
                patience *= 2;
            },
            messages = outbox.recv() => {
                let Some(messages) = messages else { return Ok(()) };
                if sent.is_empty() {
                    moved_at = Instant::now();
                }
                for message in messages {
                    match (&blocked, routing_key(&message)) {
                        (_, Err(why)) => answers.give(message.ticket, Outcome::Refused(why)),
                        _ if message.body.len() > max_bytes => answers.too_large(message.ticket, over_limit(max_bytes)),
                        (Some(error), _) => answers.give(message.ticket, Outcome::Retry(Error::clone(error))),
                        (None, Ok(key)) => {
                            sent.push_back(Sent { ticket: Some(message.ticket), identity: (message.id.clone(), key.clone()), bytes: message.body.len() });
                            confirmations.push_back(publish(channel.clone(), connection.exchange.clone(), key, message));
                        }
                    }
                }
            }
        }
    }
}

/// Reads "message size 3000 is larger than configured max size 2000".
fn size_limit(refusal: &str) -> Option<usize> {
    let (_, limit) = refusal.split_once("message size ")?.1.split_once("max size ")?;
    limit.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn over_limit(max_bytes: usize) -> String {
    format!("it is over the server's `max_message_size` of {max_bytes} bytes")
}

fn routing_key(message: &Message) -> Result<String, String> {
    CAPABILITIES.check_headers(message)?;
    match message.id.len() {
        0..=SHORT_BYTES => SYNTAX.address(message),
        _ => Err(format!("its id has over {SHORT_BYTES} bytes")),
    }
}

/// The frames are queued at the first poll, so messages leave in the order in which they are pushed.
async fn publish(
    channel: Channel,
    exchange: String,
    key: String,
    message: Message,
) -> lapin::Result<Confirmation> {
    let mut properties = BasicProperties::default()
        .with_content_type(message.content_type().into())
        .with_delivery_mode(PERSISTENT);
    if let Some(ms) = message.time_to_live_ms() {
        properties = properties.with_expiration(ms.to_string().into());
    }
    if let Some(priority) = message.priority {
        properties = properties.with_priority(priority);
    }
    if !message.headers.is_empty() {
        let mut headers = FieldTable::default();
        for (name, value) in &message.headers {
            headers.insert((&**name).into(), AMQPValue::LongString(value.as_bytes().into()));
        }
        properties = properties.with_headers(headers);
    }
    let properties = properties.with_message_id(message.id.into());
    let options = BasicPublishOptions { mandatory: true, immediate: false };
    channel
        .basic_publish(exchange.into(), key.into(), options, &message.body, properties)
        .await?
        .await
}
