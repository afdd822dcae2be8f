//! A connection for publishing.

use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::{Error, Message};

/// The broker's answer about one message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The message's [ticket](Message::ticket).
    pub ticket: u64,
    /// What became of it.
    pub outcome: Outcome,
    /// It was [refused](Outcome::Refused) for its size, so a smaller one may be taken.
    pub too_large: bool,
    /// It is to be [retried](Outcome::Retry), but some of its consumers may have it already.
    pub taken_in_part: bool,
    /// It is to be retried because of one partition or queue, and the rest of the broker works.
    pub partial_outage: bool,
}

impl Answer {
    fn plain(ticket: u64, outcome: Outcome) -> Self {
        Self { ticket, outcome, too_large: false, taken_in_part: false, partial_outage: false }
    }
}

/// What became of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The broker took it.
    Confirmed,
    /// The broker says that nobody listens at its address.
    Unrouted,
    /// The broker will never take this very message, for this reason.
    Refused(String),
    /// The message may be sent again later: the account is denied, the destination is missing or a
    /// queue is full.
    Retry(Error),
}

/// A connection for publishing, with many messages in flight.
///
/// Dropping it closes the connection, and nothing still queued in the client leaves afterwards.
#[derive(Debug)]
pub struct Link {
    outbox: mpsc::UnboundedSender<Vec<Message>>,
    answers: mpsc::UnboundedReceiver<Answer>,
    failure: Option<Error>,
    server: Option<String>,
    warnings: Warnings,
    /// Holds the one task that owns the connection, and aborts it when dropped.
    driver: JoinSet<Result<(), Error>>,
}

/// The messages that a link's driver has been given to send, in order.
#[derive(Debug)]
pub struct Outbox(mpsc::UnboundedReceiver<Vec<Message>>);

impl Outbox {
    /// Waits for the messages of the next [`Link::send`]. It is cancel-safe, and gives `None` once
    /// the link has been dropped.
    pub async fn recv(&mut self) -> Option<Vec<Message>> {
        self.0.recv().await
    }
}

/// Where a link's driver puts the broker's answers.
#[derive(Clone, Debug)]
pub struct Answers {
    given: mpsc::UnboundedSender<Answer>,
    warnings: Warnings,
}

impl Answers {
    /// Reports what became of the message with this ticket. Answer each message once.
    pub fn give(&self, ticket: u64, outcome: Outcome) {
        self.send(Answer::plain(ticket, outcome));
    }

    /// Answers that the message is refused for its size. `reason` gives the limit, if it is known.
    pub fn too_large(&self, ticket: u64, reason: impl Display) {
        let outcome = Outcome::Refused(format!("it is too large for the broker ({reason})"));
        self.send(Answer { too_large: true, ..Answer::plain(ticket, outcome) });
    }

    /// Answers that the message must go again, although some of its consumers may have it.
    pub fn taken_in_part(&self, ticket: u64, error: Error) {
        let retry = Answer::plain(ticket, Outcome::Retry(error));
        self.send(Answer { taken_in_part: true, partial_outage: true, ..retry });
    }

    /// Answers that the message must go again, because its own partition takes nothing for now.
    pub fn partition_is_down(&self, ticket: u64, error: Error) {
        self.send(Answer { partial_outage: true, ..Answer::plain(ticket, Outcome::Retry(error)) });
    }

    /// Adds to the link's [warnings](Link::warnings), unless it has this one.
    pub fn warn(&self, text: impl Into<String>) {
        self.warnings.add(text.into());
    }

    fn send(&self, answer: Answer) {
        // This fails only once the link is dropped, and then nobody wants the answer.
        let _ = self.given.send(answer);
    }
}

#[derive(Clone, Debug, Default)]
struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    /// A text that names a recipient could otherwise come in any number.
    const MOST: usize = 32;

    fn add(&self, text: String) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < Self::MOST && !all.contains(&text) {
            all.push(text);
        }
    }
}

impl Link {
    /// Makes a link, for an adapter's [`connect`](crate::Broker::connect). `server` is the server's
    /// product and version, if it is known.
    ///
    /// `drive` is the link's driver: a Tokio task that owns the connection, sends what is in the
    /// [`Outbox`] and answers each message once. It returns an error as soon as the connection
    /// fails, even when nothing is in flight. It is aborted when the link is dropped.
    ///
    /// ```
    /// use hailer_adapters::{Link, Outcome};
    ///
    /// fn print_and_confirm() -> Link {
    ///     Link::spawn(None, |mut outbox, answers| async move {
    ///         while let Some(messages) = outbox.recv().await {
    ///             for message in messages {
    ///                 println!("{:?}", message.body);
    ///                 answers.give(message.ticket, Outcome::Confirmed);
    ///             }
    ///         }
    ///         Ok(())
    ///     })
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If it is called outside a Tokio runtime.
    pub fn spawn<F>(server: Option<String>, drive: impl FnOnce(Outbox, Answers) -> F) -> Self
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let (outbox, queued) = mpsc::unbounded_channel();
        let (given, answers) = mpsc::unbounded_channel();
        let (mut driver, warnings) = (JoinSet::new(), Warnings::default());
        driver.spawn(drive(Outbox(queued), Answers { given, warnings: warnings.clone() }));
        Self { outbox, answers, failure: None, server, warnings, driver }
    }

    /// Adds [warnings](Self::warnings) that were found while connecting.
    #[must_use]
    pub fn with_warnings(self, texts: impl IntoIterator<Item = String>) -> Self {
        texts.into_iter().for_each(|text| self.warnings.add(text));
        self
    }

    /// What works but should be mended, such as a topic with one replica. More may come while the
    /// link is in use.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Queues `messages` in order. It never waits, so the caller bounds how many are unanswered.
    pub fn send(&self, messages: Vec<Message>) {
        // If the driver has ended, `answers` says why.
        let _ = self.outbox.send(messages);
    }

    /// Waits for one or more answers, in any order, and appends them. It is cancel-safe.
    ///
    /// An error means that the link is dead, and that the outcome of every unanswered message is
    /// unknown. It also comes when the connection dies while nothing is in flight.
    pub async fn answers(&mut self, into: &mut Vec<Answer>) -> Result<(), Error> {
        loop {
            match &self.failure {
                // Answers that were given before the failure still count.
                Some(failure) if self.answers.is_empty() => return Err(failure.clone()),
                _ => tokio::select! {
                    biased;
                    1.. = self.answers.recv_many(into, usize::MAX) => return Ok(()),
                    Some(ended) = self.driver.join_next() => {
                        let cause = ended.ok().and_then(Result::err);
                        self.failure = Some(cause.unwrap_or_else(|| Error::lost("the client stopped")));
                    }
                    else => return Err(Error::lost("the client stopped")),
                },
            }
        }
    }

    /// The server's product and version, where it says.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref()
    }
}
