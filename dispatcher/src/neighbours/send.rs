//! Sending envelopes. Each peer has a connection of its own, so that none holds up another.
//!
//! There is no lease. Whichever dispatcher is connected and first finds an envelope due sends it,
//! and whatever is lost with it goes again in a later one.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use chrono::Utc;
use hailer_adapters::{Link, Message, Outcome};

use super::contact::{self, Contact, delta};
use super::envelope::{Envelope, MAX_AGE};
use super::{Neighbours, Peer, SEND, outbox};
use crate::incidents::aid;
use crate::platform::db;
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions, Tasks};

/// A peer that has been silent for this long gets fewer heartbeats, which would only fill its queue.
const LONG_SILENCE: Duration = Duration::from_secs(600);
const SLOW_HEARTBEAT: Duration = Duration::from_secs(60);

pub(super) fn start(neighbours: &Neighbours, tasks: &Tasks) {
    for (index, peer) in neighbours.peers.iter().enumerate() {
        let options = TaskOptions::named(format!("peer:{}", peer.name))
            .wake_on(SEND)
            .wake_on(aid::STATED)
            .min_pause(Duration::from_millis(10));
        let neighbours = neighbours.clone();
        let started = Utc::now();
        tasks.supervise(options, move || Sender {
            neighbours: neighbours.clone(),
            index,
            link: None,
            first_fault: None,
            started,
        });
    }
}

struct Sender {
    neighbours: Neighbours,
    index: usize,
    link: Option<Link>,
    /// The task gives this until an envelope has gone, so that one outage is logged once.
    first_fault: Option<String>,
    started: chrono::DateTime<Utc>,
}

impl Task for Sender {
    async fn round(&mut self) -> Result<Duration> {
        let peers = self.neighbours.peers.clone();
        let peer = &peers[self.index];
        // After a fault something may have been lost, so a new connection begins with an envelope.
        let is_new = self.link.is_none();
        if is_new {
            match peer.connect().await {
                Ok(link) => self.link = Some(link),
                Err(cause) => return Err(self.fail(peer, cause).await),
            }
        }
        let envelope = match db::with_timeout(self.fill(peer, is_new)).await? {
            Ok(envelope) => envelope,
            Err(until_heartbeat) => return Ok(until_heartbeat),
        };
        if let Err(cause) = self.deliver(peer, &envelope).await {
            return Err(self.fail(peer, cause).await);
        }
        self.first_fault = None;
        Ok(if envelope.messages.is_empty() { self.neighbours.heartbeat() } else { Duration::ZERO })
    }
}

impl Sender {
    /// The next envelope, or else how long it is until one is due.
    async fn fill(&self, peer: &Peer, is_new: bool) -> Result<Result<Envelope, Duration>> {
        let (neighbours, heartbeat) = (&self.neighbours, self.neighbours.heartbeat());
        let mut tx = db::begin(&neighbours.db).await?;
        let contact = contact::lock(&mut tx, &peer.name).await?;
        let (revision, units) = aid::statement_for(&mut tx, &peer.name).await?;
        let messages = match contact.has_answered_within(neighbours.timeout) {
            true => outbox::take_due(&mut tx, &peer.name, 2 * heartbeat).await?,
            false => Vec::new(),
        };
        let until_heartbeat = self.until_heartbeat(&contact);
        let is_unprompted = is_new || until_heartbeat.is_zero() || revision != contact.stated;
        let is_owed = contact.owes_reply || !contact.acknowledgements.is_empty();
        if !is_unprompted && !is_owed && messages.is_empty() {
            tx.rollback().await?;
            return Ok(Err(until_heartbeat.min(heartbeat)));
        }
        let envelope = Envelope {
            id: uuid::Uuid::new_v4().to_string(),
            from: neighbours.agency.to_string(),
            to: peer.name.clone(),
            sent_at: contact.now,
            echo: contact.newest,
            // A reply asks for none, or on a slow line the two would swamp each other with them.
            wants_reply: is_unprompted && !contact.has_answered_within(2 * heartbeat),
            units,
            messages,
            acknowledged: contact.acknowledgements.0,
        };
        contact::note_sent(&mut tx, &envelope, revision).await?;
        tx.commit().await?;
        Ok(Ok(envelope))
    }

    fn until_heartbeat(&self, contact: &Contact) -> Duration {
        let silent_since = contact.heard_at.unwrap_or(self.started).max(self.started);
        let is_long_silent = contact.now - silent_since > delta(LONG_SILENCE);
        let every = if is_long_silent { SLOW_HEARTBEAT } else { self.neighbours.heartbeat() };
        let since = contact.sent_at.and_then(|sent_at| (contact.now - sent_at).abs().to_std().ok());
        every.saturating_sub(since.unwrap_or(every))
    }

    async fn deliver(&mut self, peer: &Peer, envelope: &Envelope) -> Result<(), String> {
        let link = self.link.as_mut().ok_or("it is not connected")?;
        let body = envelope.seal(peer).map_err(|problem| problem.detail)?.into();
        let (id, to) = (envelope.id.clone(), peer.destination.clone());
        let mut message = Message::new(0, id, to, None, body, Some(Utc::now() + MAX_AGE));
        message.content_type = Some(Arc::from("application/json"));
        link.send(vec![message]);
        let mut answers = Vec::new();
        let answered = peer.mailbox.outlet.with_timeout(link.answers(&mut answers)).await;
        answered.map_err(|error| error.to_string())?;
        match answers.pop().map(|answer| answer.outcome) {
            // The peer has not begun to listen, which its silence will show.
            Some(Outcome::Confirmed | Outcome::Unrouted) => Ok(()),
            Some(Outcome::Refused(cause)) => Err(cause),
            Some(Outcome::Retry(error)) => Err(error.to_string()),
            None => Err("the broker did not answer".into()),
        }
    }

    async fn fail(&mut self, peer: &Peer, cause: String) -> Problem {
        self.link = None;
        let cause = format!("sending through `{}` fails: {cause}", peer.config.broker);
        let noting = contact::note_unsent(&self.neighbours.db, &peer.name, &cause);
        // The task's own health has a cause too.
        let _ = db::with_timeout(noting).await;
        Problem::new(StatusCode::BAD_GATEWAY, self.first_fault.get_or_insert(cause))
    }
}

impl Peer {
    async fn connect(&self) -> Result<Link, String> {
        let outlet = &self.mailbox.outlet;
        let connecting = outlet.broker.connect(std::slice::from_ref(&self.destination));
        outlet.with_timeout(connecting).await.map_err(|error| error.to_string())
    }

    /// Connects as for sending, and says so, with any warnings. It sends nothing.
    pub async fn check(&self) -> anyhow::Result<(String, Vec<String>)> {
        let link = self.connect().await.map_err(anyhow::Error::msg)?;
        let address = self.destination.name(self.mailbox.outlet.broker.capabilities().separator);
        let said = format!(
            "connected to send to `{address}`. It signs with the key {}, and this agency with {}",
            self.keys.key_ids().join(" or "),
            self.signer.key_id()
        );
        Ok((said, [link.warnings(), self.warnings()].concat()))
    }
}
