//! Publishing. The answers come from librdkafka's delivery reports.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer as _, ProducerContext};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use super::connection::{Context, Producer, Report, code, explain};
use super::partitions::Topic;
use super::unanswered::{Sent, Unanswered};
use super::{CAPABILITIES, CONTENT_TYPE_HEADER, SYNTAX};
use crate::link::{Answers, Outbox};
use crate::{Error, ErrorKind, Message, Outcome};

const REVIEW_EVERY: Duration = Duration::from_millis(250);
/// It is short, because the question may have gone to the very server that is stalled.
const SURVEY_TIMEOUT: Duration = Duration::from_secs(1);

struct Driver {
    producer: Producer,
    declared: bool,
    answers: Answers,
    unanswered: Unanswered,
    /// Topics that have refused a record batch as too large.
    unbatched: HashSet<String>,
}

pub(super) async fn drive(
    producer: Producer,
    topics: Vec<Topic>,
    declared: bool,
    mut outbox: Outbox,
    answers: Answers,
) -> Result<(), Error> {
    let (reporter, mut reports) = mpsc::unbounded_channel();
    producer.client.context().reports.get_or_init(|| reporter);
    let (unanswered, unbatched) = Default::default();
    let mut driver = Driver { producer, declared, answers, unanswered, unbatched };
    driver.learn(&topics);
    let mut review = tokio::time::interval(REVIEW_EVERY);
    review.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut survey = std::pin::pin!(Fuse::terminated());
    let mut reported = Vec::new();
    loop {
        tokio::select! {
            biased;
            _ = reports.recv_many(&mut reported, usize::MAX) => {
                reported.drain(..).try_for_each(|report| driver.take(report))?;
            }
            fault = driver.producer.faults.next() => return Err(fault),
            // With no word from the cluster nothing is parked, and the caller's time-out applies.
            topics = &mut survey => driver.learn(&Result::<Vec<_>, _>::unwrap_or_default(topics)),
            _ = review.tick(), if survey.is_terminated() && !driver.unanswered.is_idle() => {
                let names = driver.unanswered.review(Instant::now());
                if !names.is_empty() {
                    survey.set(driver.producer.client.call(move |producer| {
                        let fetch = |name: &String| Topic::fetch(producer.client(), name, SURVEY_TIMEOUT).ok();
                        Ok(names.iter().filter_map(fetch).collect())
                    }).fuse());
                }
            }
            messages = outbox.recv() => {
                let Some(messages) = messages else { return Ok(()) };
                let now = Instant::now();
                messages.into_iter().try_for_each(|message| driver.admit(message, now))?;
            }
        }
    }
}

impl Driver {
    fn learn(&mut self, topics: &[Topic]) {
        for topic in topics {
            for (ticket, cause) in self.unanswered.learn(topic, Instant::now()) {
                self.answers.partition_is_down(ticket, cause);
            }
        }
    }

    fn admit(&mut self, message: Message, now: Instant) -> Result<(), Error> {
        let ticket = message.ticket;
        let (outcome, sent) =
            match CAPABILITIES.check_headers(&message).and(SYNTAX.address(&message)) {
                Ok(topic) => self.unanswered.admit(message, topic, now),
                Err(why) => (Some(Outcome::Refused(why)), None),
            };
        match outcome {
            Some(Outcome::Retry(cause)) => self.answers.partition_is_down(ticket, cause),
            Some(outcome) => self.answers.give(ticket, outcome),
            None => {}
        }
        sent.map_or(Ok(()), |sent| self.publish(sent))
    }

    fn publish(&mut self, mut sent: Sent) -> Result<(), Error> {
        sent.is_alone = self.unbatched.contains(&sent.topic);
        let client = if sent.is_alone { self.producer.unbatched()? } else { &self.producer.client };
        let (number, Sent { message, topic, partition, .. }) = self.unanswered.add(sent);
        let mut headers = OwnedHeaders::new_with_capacity(1 + message.headers.len())
            .insert(Header { key: CONTENT_TYPE_HEADER, value: Some(message.content_type()) });
        for (key, value) in &message.headers {
            headers = headers.insert(Header { key, value: Some(&**value) });
        }
        let mut record = BaseRecord::<str, [u8], _>::with_opaque_to(topic, Box::new(number))
            .payload(&message.body)
            .headers(headers);
        (record.key, record.partition) = (message.addressee(), *partition);
        let Err(code) = client.send(record).map_err(|(cause, _)| code(&cause)) else {
            return Ok(());
        };
        match self.unanswered.remove(number, Err(code), Instant::now()) {
            Some(sent) => self.fail(&sent, code),
            None => Ok(()),
        }
    }

    fn take(&mut self, (number, result): Report) -> Result<(), Error> {
        let Some(sent) = self.unanswered.remove(number, result, Instant::now()) else {
            return Ok(());
        };
        match result {
            Ok(()) => self.answers.give(sent.message.ticket, Outcome::Confirmed),
            // Kafka refuses a whole record batch, so this message may well fit by itself.
            Err(code) if is_too_large(code) && !sent.is_alone => {
                if self.unbatched.insert(sent.topic.clone()) {
                    self.answers.warn(format!(
                        "the topic `{}` refuses large record batches, so its messages go one by \
                         one, which is slower: raise its `max.message.bytes` to 1 MiB",
                        sent.topic
                    ));
                }
                self.publish(sent)?;
            }
            Err(code) => self.fail(&sent, code)?,
        }
        Ok(())
    }

    fn fail(&mut self, Sent { message, topic, .. }: &Sent, code: Code) -> Result<(), Error> {
        match code {
            code if is_too_large(code) => self.answers.too_large(message.ticket, code),
            Code::InvalidRecord => {
                self.answers.give(message.ticket, Outcome::Refused(code.to_string()));
            }
            // The link is closing, and reports its own error.
            Code::PurgeQueue | Code::PurgeInflight | Code::Fatal => {}
            code => {
                let error = explain(code, "write to", topic);
                self.answers.give(message.ticket, Outcome::Retry(error.clone()));
                if error.kind() == ErrorKind::Missing {
                    // A topic that was declared has been deleted, and the next link will declare it again.
                    if self.declared {
                        return Err(error);
                    }
                    self.unanswered.forget(topic);
                }
            }
        }
        Ok(())
    }
}

fn is_too_large(code: Code) -> bool {
    matches!(code, Code::MessageSizeTooLarge | Code::MessageBatchTooLarge)
}

impl ProducerContext for Context {
    type DeliveryOpaque = Box<u64>;

    fn delivery(&self, result: &DeliveryResult<'_>, number: Box<u64>) {
        if let Some(reports) = self.reports.get() {
            let result = result.as_ref().map(drop).map_err(|(cause, _)| code(cause));
            // This fails only once the link is dropped.
            let _ = reports.send((*number, result));
        }
    }
}
