//! Asking a pull consumer for messages, one bounded request at a time.
//!
//! The client's own stream goes on asking while nobody reads it, so it has no bound in bytes.

use std::time::Duration;

use async_nats::jetstream::consumer::Info;
use async_nats::{Client, Message, StatusCode, Subscriber};
use futures_util::StreamExt;
use serde_json::json;

use super::connection::Connection;
use crate::{Error, ErrorKind};

const MAX_MESSAGES: i64 = 200;
const MAX_BYTES: i64 = 4 << 20;
/// How long the server keeps a request. One that was lost with the consumer's leader costs little more.
const EXPIRES: Duration = Duration::from_secs(2);
const LOST_AFTER: Duration = Duration::from_secs(3);
/// So many requests in a row may be lost, which outlasts an election.
const MAX_LOST: u32 = 4;

pub(super) struct Pull {
    client: Client,
    api_prefix: String,
    consumer: Info,
    inbox: String,
    replies: Subscriber,
    /// Each request has a reply subject of its own, since the end of one may come after the next began.
    requests: u64,
    /// How many more messages the last request may bring.
    awaited: i64,
    /// The next message is over the bound by itself.
    is_next_large: bool,
}

impl Pull {
    pub(super) async fn start(connection: &Connection, consumer: Info) -> Result<Self, Error> {
        let (client, api_prefix) = (connection.client.clone(), connection.api_prefix.clone());
        let inbox = client.new_inbox();
        let replies = client.subscribe(format!("{inbox}.*")).await.map_err(Error::lost)?;
        Ok(Self {
            client,
            api_prefix,
            consumer,
            inbox,
            replies,
            requests: 0,
            awaited: 0,
            is_next_large: false,
        })
    }

    pub(super) async fn next(&mut self) -> Result<Message, Error> {
        let (mut lost, mut has_asked) = (0, false);
        loop {
            if self.awaited == 0 {
                self.ask().await?;
                has_asked = true;
            }
            let Ok(reply) = tokio::time::timeout(LOST_AFTER, self.replies.next()).await else {
                (lost, self.awaited) = (lost + 1, 0);
                if lost < MAX_LOST {
                    continue;
                }
                let name = &self.consumer.name;
                let cause = format!("the consumer `{name}` does not answer: it may have no leader");
                return Err(Error::new(ErrorKind::Unreachable, cause));
            };
            let reply = reply.ok_or_else(|| Error::lost("the server went away"))?;
            let Some(status) = reply.status.filter(|status| *status != StatusCode::OK) else {
                self.awaited -= 1;
                return Ok(reply);
            };
            if !reply.subject.ends_with(&format!(".{}", self.requests)) {
                continue;
            }
            (lost, self.awaited) = (0, 0);
            match (status, reply.description.as_deref().unwrap_or("nothing answers for it")) {
                (StatusCode::TIMEOUT, _) | (_, "Leadership Change" | "Batch Completed") => {}
                (_, "Message Size Exceeds MaxBytes") => self.is_next_large = has_asked,
                (_, why) => {
                    let action =
                        format!("give the messages of the consumer `{}`", self.consumer.name);
                    return Err(Error::other(action, why));
                }
            }
        }
    }

    async fn ask(&mut self) -> Result<(), Error> {
        let Info { stream_name, name, config, .. } = &self.consumer;
        // The consumer's operator may allow less. 0 means no limit.
        let within = |ours: i64, theirs: i64| if theirs > 0 { ours.min(theirs) } else { ours };
        let (batch, max_bytes) = match std::mem::take(&mut self.is_next_large) {
            true => (1, 0),
            false => (within(MAX_MESSAGES, config.max_batch), within(MAX_BYTES, config.max_bytes)),
        };
        let expires = within(EXPIRES.as_nanos() as i64, config.max_expires.as_nanos() as i64);
        let request = json!({"batch": batch, "max_bytes": max_bytes, "expires": expires});
        (self.requests, self.awaited) = (self.requests + 1, batch);
        let subject = format!("{}.CONSUMER.MSG.NEXT.{stream_name}.{name}", self.api_prefix);
        let reply = format!("{}.{}", self.inbox, self.requests);
        let asked = self.client.publish_with_reply(subject, reply, request.to_string().into());
        asked.await.map_err(Error::lost)
    }
}
