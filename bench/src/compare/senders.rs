//! The ways of sending that are compared.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail};
use hailer_adapters::{Destination, Fanout, Link, Message, Outcome};
use hailer_core::Tier;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::audience::{Client, Consumers, Receipt};
use crate::lab::{BrokerSetup, Dispatcher, residents, with_timeout};

/// The most messages in flight when everything is sent at once, to protect the broker's memory.
const MAX_IN_FLIGHT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SendMethod {
    /// The dispatcher, from the HTTP request on, with Postgres
    Hailer,
    /// The report's: one broadcast a tier on RabbitMQ, and one message at a time elsewhere
    Report,
    /// The control: everything at once, in shuffled order
    Shuffled,
}

impl fmt::Display for SendMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["hailer", "report", "shuffled"][*self as usize])
    }
}

/// Sends on one broker, in any of the ways.
pub struct Sender<'a> {
    setup: &'a BrokerSetup,
    link: Link,
    /// Each tier's address for the methods that bypass the dispatcher.
    singly: [Arc<Destination>; 3],
    broadcast: Option<[Arc<Destination>; 3]>,
}

impl<'a> Sender<'a> {
    pub async fn connect(setup: &'a BrokerSetup) -> Result<Self> {
        let by_tier =
            |name, fanout| Tier::ALL.map(|t| setup.destination(&[name, t.as_str()], fanout));
        let singly = by_tier("singly", Fanout::Each);
        let broadcasts = setup.broker.capabilities().kind == "rabbitmq";
        let broadcast = broadcasts.then(|| by_tier("broadcast", Fanout::Batch));
        let all: Vec<_> = singly.iter().chain(broadcast.iter().flatten()).cloned().collect();
        Ok(Self { setup, link: with_timeout(setup.broker.connect(&all)).await?, singly, broadcast })
    }

    /// Wherever a client of this tier may be sent to.
    pub fn destinations(&self, tier: Tier) -> Vec<Arc<Destination>> {
        let all =
            [self.setup.alerts(), self.singly.clone()].into_iter().chain(self.broadcast.clone());
        all.map(|by_tier| by_tier[tier.index()].clone()).collect()
    }

    /// Warns all the clients once.
    pub async fn trial(
        &mut self,
        way: SendMethod,
        dispatcher: &Dispatcher,
        clients: &[Client],
        consumers: &mut Consumers,
        random: &mut StdRng,
    ) -> Result<Vec<Receipt>> {
        let alert = residents::alert(self.setup);
        let singly = || {
            let to = |(n, client): (usize, &Client)| {
                message(&alert, client.tier, &self.singly, Some(residents::id(n)))
            };
            clients.iter().enumerate().map(to).collect::<Vec<_>>()
        };
        let (messages, window) = match (way, &self.broadcast) {
            (SendMethod::Hailer, _) => (Vec::new(), 0),
            (SendMethod::Report, Some(to)) => {
                (Tier::ALL.map(|t| message(&alert, t, to, None)).into(), 3)
            }
            (SendMethod::Report, None) => (singly(), 1),
            (SendMethod::Shuffled, _) => {
                let mut messages = singly();
                messages.shuffle(random);
                (messages, MAX_IN_FLIGHT)
            }
        };
        let asked = Instant::now();
        match way {
            SendMethod::Hailer => dispatcher.send(&alert).await.map(drop)?,
            SendMethod::Report | SendMethod::Shuffled => self.publish(messages, window).await?,
        }
        consumers.collect(alert["id"].as_str().unwrap_or_default(), asked, clients).await
    }

    async fn publish(&mut self, messages: Vec<Message>, window: usize) -> Result<()> {
        let (mut unanswered, mut answers) = (0, Vec::new());
        let mut unsent = messages.into_iter().zip(0..).map(|(mut message, ticket)| {
            message.ticket = ticket;
            message
        });
        loop {
            let next: Vec<Message> = unsent.by_ref().take(window - unanswered).collect();
            unanswered += next.len();
            if unanswered == 0 {
                return Ok(());
            }
            if !next.is_empty() {
                self.link.send(next);
            }
            with_timeout(self.link.answers(&mut answers)).await?;
            for answer in answers.drain(..) {
                unanswered -= 1;
                match answer.outcome {
                    // An unrouted message is counted later, as lost.
                    Outcome::Confirmed | Outcome::Unrouted => {}
                    Outcome::Refused(reason) => bail!("the broker refused a message: {reason}"),
                    Outcome::Retry(error) => return Err(error.into()),
                }
            }
        }
    }
}

/// A message of the shape and size of the dispatcher's.
fn message(
    alert: &Value,
    tier: Tier,
    to: &[Arc<Destination>; 3],
    recipient: Option<String>,
) -> Message {
    let id = format!("{:032x}", rand::random::<u128>());
    let now = chrono::Utc::now();
    let expires = now + chrono::TimeDelta::days(1);
    let event = json!({
        "specversion": "1.0", "id": id, "source": format!("/hailer/{id}"), "type": "hailer.alert",
        "subject": alert["id"], "time": now,
        "data": {"version": 1, "tier": tier, "recipients": recipient.as_slice(), "hazard": "fire",
                 "language": "en", "headline": alert["headline"], "instruction": alert["instruction"],
                 "expires": expires, "drill": true},
    });
    Message::new(
        0,
        id,
        to[tier.index()].clone(),
        recipient,
        event.to_string().into(),
        Some(expires),
    )
}
