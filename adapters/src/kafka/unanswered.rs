//! The messages that librdkafka has not answered, and the partitions that have stopped taking any.
//! It does no I/O, and is given the time.
//!
//! librdkafka keeps a message for a stalled partition until it times out, and cannot give it back.
//! A few such would fill the caller's window. So they are *parked*: the caller is told to try
//! again, with the cause, and is told so at once for as long as the partition stays stalled.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rdkafka::error::RDKafkaErrorCode as Code;
use tokio::time::Instant;

use super::partitions::{self, Partition, Topic};
use crate::{Error, ErrorKind, Message, Outcome};

/// After this long without an answer, the cluster is asked what is wrong.
const OVERDUE: Duration = Duration::from_millis(500);
/// A partition that lacks a replica may only be slow, and one that lacks nothing probably is.
const OVERDUE_OUT_OF_SYNC: Duration = Duration::from_secs(2);
const OVERDUE_IN_SYNC: Duration = Duration::from_secs(5);
/// A stall is forgotten when nothing has been parked for this long, since nothing would end it.
const FORGET_STALL: Duration = Duration::from_secs(5);
/// How long the caller has to ask again about a parked message that arrived after all.
const REMEMBER_ARRIVAL: Duration = Duration::from_secs(60);

pub(super) struct Sent {
    pub message: Message,
    pub topic: String,
    /// Chosen here for a message without a key, and otherwise known only once it is parked.
    pub partition: Option<i32>,
    /// The caller has had its answer.
    pub is_parked: bool,
    /// It is in a record batch of its own.
    pub is_alone: bool,
    at: Instant,
}

struct Stall {
    cause: Error,
    parked: usize,
    emptied_at: Instant,
}

#[derive(Default)]
pub(super) struct Unanswered {
    sent: BTreeMap<u64, Sent>,
    numbers: u64,
    partition_counts: HashMap<String, usize>,
    /// By topic and partition.
    stalls: HashMap<String, BTreeMap<i32, Stall>>,
    /// The ids of parked messages that have arrived, so that they are not sent twice.
    arrived: HashMap<String, Instant>,
    turns: usize,
}

impl Unanswered {
    /// Gives the answer that is known already, if any, and what is to be sent, if anything.
    pub(super) fn admit(
        &mut self,
        message: Message,
        topic: String,
        now: Instant,
    ) -> (Option<Outcome>, Option<Sent>) {
        if !self.arrived.is_empty() && self.arrived.remove(&message.id).is_some() {
            return (Some(Outcome::Confirmed), None);
        }
        let partition = message.addressee().is_none().then(|| self.next_turn(&topic)).flatten();
        let mut sent =
            Sent { message, topic, partition, is_parked: false, is_alone: false, at: now };
        let Some((partition, stall)) = self.stall_of(&sent) else { return (None, Some(sent)) };
        let retry = Some(Outcome::Retry(stall.cause.clone()));
        if stall.parked > 0 {
            return (retry, None);
        }
        // One message stays with librdkafka, to show when the partition works again.
        stall.parked = 1;
        (sent.partition, sent.is_parked) = (Some(partition), true);
        (retry, Some(sent))
    }

    /// Messages without a key take turns among the partitions that work.
    fn next_turn(&mut self, topic: &str) -> Option<i32> {
        let count = *self.partition_counts.get(topic)?;
        self.turns = self.turns.wrapping_add(1);
        let stalls = self.stalls.get(topic);
        let mut order = (0..count).map(|step| ((self.turns % count + step) % count) as i32);
        let first = order.clone().next();
        // A stalled one with nothing parked needs a message, or it would never be seen to work.
        let is_open = |id: &i32| stalls.and_then(|all| all.get(id)).is_none_or(|it| it.parked == 0);
        order.find(is_open).or(first)
    }

    fn stall_of(&mut self, sent: &Sent) -> Option<(i32, &mut Stall)> {
        let stalls = self.stalls.get_mut(&sent.topic)?;
        let partition = sent.partition_among(*self.partition_counts.get(&sent.topic)?)?;
        Some((partition, stalls.get_mut(&partition)?))
    }

    /// Returns the number under which librdkafka is to report on it.
    pub(super) fn add(&mut self, sent: Sent) -> (u64, &Sent) {
        self.numbers += 1;
        (self.numbers, self.sent.entry(self.numbers).or_insert(sent))
    }

    /// Takes librdkafka's report, and returns the message if the caller still waits for its answer.
    pub(super) fn remove(
        &mut self,
        number: u64,
        result: Result<(), Code>,
        now: Instant,
    ) -> Option<Sent> {
        let sent = self.sent.remove(&number)?;
        if !sent.is_parked {
            return Some(sent);
        }
        if let Some((stalls, partition)) = self.stalls.get_mut(&sent.topic).zip(sent.partition) {
            // After any other error, the next message is to meet that error and report it.
            if result != Err(Code::MessageTimedOut) {
                stalls.remove(&partition);
            } else if let Some(stall) = stalls.get_mut(&partition) {
                (stall.parked, stall.emptied_at) = (stall.parked.saturating_sub(1), now);
            }
        }
        if result.is_ok() {
            self.arrived.insert(sent.message.id, now);
        }
        None
    }

    /// The topic has been deleted, and may come back with fewer partitions.
    pub(super) fn forget(&mut self, topic: &str) {
        self.partition_counts.remove(topic);
        self.stalls.remove(topic);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.sent.is_empty() && self.stalls.is_empty() && self.arrived.is_empty()
    }

    /// Forgets what is out of date, and returns the topics that the cluster should be asked about.
    pub(super) fn review(&mut self, now: Instant) -> Vec<String> {
        self.arrived.retain(|_, at| now < *at + REMEMBER_ARRIVAL);
        self.stalls.retain(|_, stalls| {
            stalls.retain(|_, stall| stall.parked > 0 || now < stall.emptied_at + FORGET_STALL);
            !stalls.is_empty()
        });
        let overdue = self.sent.values().filter(|sent| sent.at + OVERDUE <= now);
        let mut topics: Vec<_> = overdue.map(|sent| &sent.topic).collect();
        topics.sort_unstable();
        topics.dedup();
        topics.into_iter().cloned().collect()
    }

    /// Takes what the cluster has said, parks what waits for a stalled partition, and returns the
    /// tickets of those with the cause.
    pub(super) fn learn(&mut self, topic: &Topic, now: Instant) -> Vec<(u64, Error)> {
        let count = topic.partitions.len();
        self.partition_counts.insert(topic.name.clone(), count);
        let mut waiting = BTreeMap::<i32, Vec<&mut Sent>>::new();
        for sent in self.sent.values_mut().filter(|sent| sent.topic == topic.name) {
            if let Some(partition) = sent.partition_among(count) {
                waiting.entry(partition).or_default().push(sent);
            }
        }
        let mut parked = Vec::new();
        for partition in &topic.partitions {
            let Some(waiting) = waiting.get_mut(&partition.id) else { continue };
            let waited = waiting.first().map_or(Duration::ZERO, |oldest| now - oldest.at);
            let Some(cause) = why_stalled(topic, partition, waited) else { continue };
            for sent in waiting.iter_mut().filter(|sent| !sent.is_parked) {
                (sent.partition, sent.is_parked) = (Some(partition.id), true);
                parked.push((sent.message.ticket, cause.clone()));
            }
            let stall = Stall { cause, parked: waiting.len(), emptied_at: now };
            self.stalls.entry(topic.name.clone()).or_default().insert(partition.id, stall);
        }
        parked
    }
}

impl Sent {
    fn partition_among(&self, count: usize) -> Option<i32> {
        self.partition
            .or_else(|| Some(partitions::of_key(self.message.addressee()?, count)? as i32))
    }
}

/// `None` while it may only be slow.
fn why_stalled(topic: &Topic, partition: &Partition, waited: Duration) -> Option<Error> {
    let (Partition { leader, replicas, in_sync, .. }, place) = (*partition, topic.place(partition));
    let cause = match leader {
        None => topic.no_leader(partition),
        Some(_) if in_sync < replicas && waited >= OVERDUE_OUT_OF_SYNC => format!(
            "too few in-sync replicas: {place} takes no messages, and only {in_sync} of its \
             {replicas} replicas are in sync: start the missing servers, or lower `min.insync.replicas`"
        ),
        // A lone server has just answered, so it is only slow.
        Some(leader) if topic.servers > 1 && waited >= OVERDUE_IN_SYNC => format!(
            "{place} takes no messages: its leader, server {leader}, cannot be reached or waits \
             for a replica"
        ),
        Some(_) => return None,
    };
    Some(Error::new(ErrorKind::Unreachable, cause))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Destination, Fanout};

    const WHOLE: Partition = Partition { id: 0, leader: Some(1), replicas: 3, in_sync: 3 };
    const LEADERLESS: Partition = Partition { leader: None, ..WHOLE };

    /// Two partitions, of which the second works.
    fn topic(first: Partition, servers: usize) -> Topic {
        Topic { name: "t".into(), partitions: vec![first, Partition { id: 1, ..WHOLE }], servers }
    }

    /// Its ticket is its id, and it goes to `partition`, or has no key.
    fn message(ticket: u64, partition: Option<usize>) -> Message {
        let mut keys = (0..).map(|number: u32| number.to_string());
        let key = partition.and_then(|_| keys.find(|key| partitions::of_key(key, 2) == partition));
        let to = Arc::new(Destination::new(vec!["t".into()], Fanout::Each));
        Message::new(ticket, ticket.to_string(), to, key, "".into(), None)
    }

    /// Whether it was told to retry or was confirmed at once, and its number if it was sent.
    fn send(all: &mut Unanswered, message: Message, now: Instant) -> (&'static str, Option<u64>) {
        let (outcome, sent) = all.admit(message, "t".into(), now);
        let outcome = match outcome {
            None => "",
            Some(Outcome::Confirmed) => "confirmed",
            Some(_) => "retry",
        };
        (outcome, sent.map(|sent| all.add(sent).0))
    }

    #[test]
    fn a_stalled_partition_is_answered_at_once_and_nothing_goes_twice() {
        let (all, now) = (&mut Unanswered::default(), Instant::now());
        assert_eq!(send(all, message(10, Some(0)), now), ("", Some(1)));
        assert_eq!(send(all, message(11, Some(1)), now), ("", Some(2)));
        assert_eq!((all.review(now).len(), all.review(now + OVERDUE)), (0, vec!["t".to_owned()]));
        let parked = all.learn(&topic(LEADERLESS, 2), now + OVERDUE);
        assert!(matches!(&parked[..], [(10, cause)] if cause.to_string().contains("no leader")));

        assert_eq!(send(all, message(10, Some(0)), now), ("retry", None));
        assert_eq!(send(all, message(12, Some(1)), now), ("", Some(3)));
        for ticket in 20..24 {
            let (outcome, sent) = all.admit(message(ticket, None), "t".into(), now);
            assert_eq!((outcome, sent.unwrap().partition), (None, Some(1)));
        }

        assert!(all.remove(1, Ok(()), now).is_none() && all.remove(2, Ok(()), now).is_some());
        assert_eq!(send(all, message(10, Some(0)), now), ("confirmed", None));
        assert_eq!(send(all, message(13, Some(0)), now), ("", Some(4)));
    }

    #[test]
    fn when_the_parked_time_out_one_more_is_sent_or_the_stall_is_forgotten() {
        let (all, now) = (&mut Unanswered::default(), Instant::now());
        send(all, message(10, Some(0)), now);
        all.learn(&topic(LEADERLESS, 2), now);
        assert!(all.remove(1, Err(Code::MessageTimedOut), now).is_none());
        assert_eq!(send(all, message(10, Some(0)), now), ("retry", Some(2)));
        assert_eq!(send(all, message(11, Some(0)), now), ("retry", None));
        assert!(all.remove(2, Err(Code::MessageTimedOut), now).is_none());
        all.review(now + FORGET_STALL);
        assert!(all.is_idle());
    }

    #[test]
    fn a_partition_that_may_only_be_slow_is_given_time() {
        let short = Partition { in_sync: 2, ..WHOLE };
        for (partition, servers, seconds, cause) in [
            (short, 2, 1, None),
            (short, 2, 2, Some("too few in-sync replicas")),
            (WHOLE, 3, 4, None),
            (WHOLE, 3, 5, Some("server 1, cannot be reached")),
            (WHOLE, 1, 60, None),
        ] {
            let waited = Duration::from_secs(seconds);
            let found = why_stalled(&topic(partition, servers), &partition, waited);
            let is_named = |(found, cause): (Error, &str)| found.to_string().contains(cause);
            assert_eq!(found.is_some(), cause.is_some(), "{partition:?} after {seconds} s");
            assert!(found.zip(cause).is_none_or(is_named));
        }
    }
}
