//! Publishing. Each message names a numbered inbox, where JetStream confirms it.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::client::PublishErrorKind;
use async_nats::header::{HeaderName, NATS_MESSAGE_ID};
use async_nats::{Client, HeaderMap, StatusCode};
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use tokio::time::{Instant, MissedTickBehavior};

use super::connection::{Connection, Fault};
use super::{CAPABILITIES, SYNTAX};
use crate::link::{Answers, Outbox};
use crate::{Error, ErrorKind, Message, Outcome};

pub(super) const CONTENT_TYPE_HEADER: HeaderName = HeaderName::from_static("Content-Type");
const TTL_HEADER: HeaderName = HeaderName::from_static("Nats-TTL");

/// JetStream's codes for a message, or its headers, being over the stream's limit.
const TOO_LARGE: [u32; 2] = [10054, 10097];
/// Its codes for an account, a server or a stream that is full.
const FULL: [u32; 3] = [10002, 10023, 10077];

/// In a cluster, a message that has had no answer for this long may have been lost.
const OVERDUE: Duration = Duration::from_secs(2);

pub(super) struct Driver {
    pub connection: Connection,
    /// The stream takes a time to live for each message.
    pub expiry: bool,
    pub declared: bool,
}

/// A message that awaits JetStream's answer.
struct Sent {
    message: Message,
    at: Instant,
}

/// Why a message can never be sent.
enum Unfit {
    TooLarge(String),
    Other(String),
}

impl Driver {
    pub(super) async fn drive(mut self, mut outbox: Outbox, answers: Answers) -> Result<(), Error> {
        let client = self.connection.client.clone();
        let inbox = client.new_inbox();
        let mut replies = client.subscribe(format!("{inbox}.*")).await.map_err(Error::lost)?;
        let mut sent = BTreeMap::<u64, Sent>::new();
        // The last number given out, and the highest that has been answered.
        let (mut number, mut answered) = (0, 0);
        let is_cluster = client.server_info().cluster.is_some();
        let mut review = tokio::time::interval(OVERDUE / 2);
        review.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                fault = self.connection.faults.next() => match fault {
                    Fault::Denied(subject) => deny(&subject, &mut sent, &answers),
                    Fault::Fatal(error) => return Err(error),
                },
                messages = outbox.recv() => {
                    let Some(messages) = messages else { return Ok(()) };
                    let at = Instant::now();
                    for message in messages {
                        number += 1;
                        match publish(&client, &message, format!("{inbox}.{number}"), self.expiry).await? {
                            Ok(()) => drop(sent.insert(number, Sent { message, at })),
                            Err(Unfit::TooLarge(why)) => answers.too_large(message.ticket, why),
                            Err(Unfit::Other(why)) => answers.give(message.ticket, Outcome::Refused(why)),
                        }
                    }
                }
                reply = replies.next() => {
                    let mut next = Some(reply.ok_or_else(|| Error::lost("the server went away"))?);
                    let mut missing = None;
                    while let Some(reply) = next {
                        let number = reply.subject.rsplit('.').next().and_then(|number| number.parse().ok());
                        answered = answered.max(number.unwrap_or_default());
                        if let Some(Sent { message, .. }) = number.and_then(|number| sent.remove(&number)) {
                            match outcome(&reply, &message) {
                                Ok(outcome) => {
                                    if let Outcome::Retry(error) = &outcome && error.kind() == ErrorKind::Missing {
                                        missing = Some(error.clone());
                                    }
                                    answers.give(message.ticket, outcome);
                                }
                                Err(too_large) => answers.too_large(message.ticket, too_large),
                            }
                        }
                        next = replies.next().now_or_never().flatten();
                    }
                    // The stream has been deleted, and the next link will declare it again.
                    if let Some(error) = missing.filter(|_| self.declared) {
                        return Err(error);
                    }
                }
                // What was sent to a stream's leader as it was lost is never answered. A repeat of
                // the oldest shows when there is a new one, and the stream drops it if it has it.
                _ = review.tick(), if is_cluster && !sent.is_empty() => {
                    retry_overtaken(answered, &mut sent, &answers);
                    if let Some(oldest) = sent.values().next().filter(|oldest| oldest.at.elapsed() >= OVERDUE) {
                        number += 1;
                        let _ = publish(&client, &oldest.message, format!("{inbox}.{number}"), self.expiry).await?;
                    }
                }
            }
        }
    }
}

/// Has the overdue messages retried that were sent before one which has been `answered`.
fn retry_overtaken(answered: u64, sent: &mut BTreeMap<u64, Sent>, answers: &Answers) {
    let overtaken = sent.extract_if(..answered, |_, sent| sent.at.elapsed() >= OVERDUE);
    for (_, Sent { message, .. }) in overtaken {
        let name = message.to.name(SYNTAX.separator);
        let cause =
            format!("the stream that stores `{name}` did not answer: it may have lost its leader");
        answers.give(message.ticket, Outcome::Retry(Error::new(ErrorKind::Unreachable, cause)));
    }
}

async fn publish(
    client: &Client,
    message: &Message,
    reply: String,
    expiry: bool,
) -> Result<Result<(), Unfit>, Error> {
    let subject = match CAPABILITIES.check_headers(message).and(SYNTAX.address(message)) {
        Ok(_) if message.id.contains(char::is_control) => {
            return Ok(Err(Unfit::Other("its id has a control character".into())));
        }
        Ok(subject) => subject,
        Err(why) => return Ok(Err(Unfit::Other(why))),
    };
    let mut headers = HeaderMap::new();
    headers.insert(NATS_MESSAGE_ID, message.id.as_str());
    headers.insert(CONTENT_TYPE_HEADER, message.content_type());
    for (name, value) in &message.headers {
        headers.append(&**name, &**value);
    }
    if expiry && let Some(ms) = message.time_to_live_ms() {
        headers.insert(TTL_HEADER, format!("{}s", ms.div_ceil(1000)));
    }
    let published =
        client.publish_with_reply_and_headers(subject, reply, headers, message.body.clone());
    let Err(cause) = published.await else { return Ok(Ok(())) };
    match cause.kind() {
        PublishErrorKind::Send => Err(Error::lost(cause)),
        PublishErrorKind::MaxPayloadExceeded => Ok(Err(Unfit::TooLarge(cause.to_string()))),
        PublishErrorKind::InvalidSubject => Ok(Err(Unfit::Other(cause.to_string()))),
    }
}

/// Has every message in flight to the denied subject's destination retried, because the client
/// drops some denials when many come at once. If one of them was in fact stored, the stream drops
/// its repeat.
fn deny(subject: &str, sent: &mut BTreeMap<u64, Sent>, answers: &Answers) {
    let is_named = |message: &&Message| {
        SYNTAX.address(message).is_ok_and(|address| address.eq_ignore_ascii_case(subject))
    };
    let Some(to) =
        sent.values().map(|sent| &sent.message).find(is_named).map(|message| message.to.clone())
    else {
        return;
    };
    let error = Error::denied(
        format!("publish to `{}`", to.name(SYNTAX.separator)),
        "permissions violation",
    );
    for (_, Sent { message, .. }) in sent.extract_if(.., |_, sent| sent.message.to == to) {
        answers.give(message.ticket, Outcome::Retry(error.clone()));
    }
}

#[derive(Deserialize)]
struct Reply {
    seq: Option<u64>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    #[serde(default)]
    err_code: u32,
    #[serde(default)]
    description: String,
}

/// The error is why the message is too large.
fn outcome(reply: &async_nats::Message, message: &Message) -> Result<Outcome, String> {
    let name = || message.to.name(SYNTAX.separator);
    if reply.status == Some(StatusCode::NO_RESPONDERS) {
        return Ok(Outcome::Retry(Error::missing(format!("stream that stores `{}`", name()))));
    }
    let action = || format!("store a message for `{}`", name());
    Ok(match serde_json::from_slice(&reply.payload) {
        Ok(Reply { error: None, seq: Some(_) }) => Outcome::Confirmed,
        Ok(Reply { error: Some(Refusal { err_code, description }), .. }) => match err_code {
            code if TOO_LARGE.contains(&code) => return Err(description),
            code if FULL.contains(&code) => Outcome::Retry(Error::full(description)),
            _ => Outcome::Retry(Error::other(action(), description)),
        },
        _ => Outcome::Retry(Error::other(action(), "something other than JetStream answered")),
    })
}
