//! Receiving. A durable listener is a member of a consumer group.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, stream};
use rdkafka::consumer::{CommitMode, Consumer as _, StreamConsumer};
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{ClientConfig, Message as _, Offset, TopicPartitionList};
use tokio::time::Instant;
use uuid::Uuid;

use super::connection::{
    BlockingClient, Context, Faults, Producer, REQUEST_TIMEOUT, code, config, explain,
    is_about_one_server,
};
use super::partitions::Topic;
use super::unreadable::{self, Unreadable};
use super::{CONTENT_TYPE_HEADER, Kafka, SYNTAX, topics};
use crate::{Delivery, Error, ErrorKind, Listener, Subscription};

pub(super) type Client = StreamConsumer<Context>;

/// librdkafka stops fetching while it holds this much, and asks a server for no more at a time.
const READ_AHEAD_KIB: usize = 4096;
/// How long the other partitions are still read after an error, which may be about one of them.
const GRACE: Duration = Duration::from_secs(2);
const WATCH_EVERY: Duration = Duration::from_secs(3);
const LEADER_TIMEOUT: Duration = Duration::from_secs(3);

/// A consumer that has not begun to read.
struct Prepared {
    /// A consumer reports nothing until it is polled, so a producer finds any fault in the settings.
    probe: Producer,
    topics: Vec<Topic>,
    config: ClientConfig,
    consumer: BlockingClient<Client>,
    faults: Faults,
}

async fn prepare(broker: &Kafka, subscription: &Subscription) -> Result<Prepared, Error> {
    let names = SYNTAX.subscribed(subscription)?;
    let mut probe = Producer::open(broker).await?;
    topics::prepare(broker, &mut probe, &names).await?;
    let mut topics = Vec::new();
    for name in &names {
        topics.push(topics::look_up(&mut probe, name).await?);
    }

    let group =
        subscription.durable.clone().unwrap_or_else(|| format!("hailer-{}", Uuid::new_v4()));
    let own = [
        ("group.id", group.as_str()),
        ("enable.auto.commit", &subscription.durable.is_some().to_string()),
        ("auto.commit.interval.ms", "200"),
        ("enable.auto.offset.store", "false"),
        ("auto.offset.reset", "earliest"),
        // This is the shortest that servers allow by default. A dead member keeps its partitions
        // for this long.
        ("session.timeout.ms", "6000"),
        ("heartbeat.interval.ms", "1000"),
        ("queued.max.messages.kbytes", &READ_AHEAD_KIB.to_string()),
        ("fetch.max.bytes", &(READ_AHEAD_KIB << 10).to_string()),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.error.backoff.ms", "50"),
    ];
    let config = config(broker, &probe.host, &own);
    let (context, faults) = Context::new();
    let consumer = BlockingClient::new(config.create_with_context(context))?;
    Ok(Prepared { probe, topics, config, consumer, faults })
}

/// Tries what [`listen`] needs, without joining the group, and returns the warnings.
pub(super) async fn check(
    broker: &Kafka,
    subscription: &Subscription,
) -> Result<Vec<String>, Error> {
    let Prepared { mut probe, topics, consumer, .. } = prepare(broker, subscription).await?;
    let mut warnings = Vec::from_iter(topics::unreplicated(broker, &topics));
    let unread = consumer.call(move |consumer| {
        committed(consumer, &topics)
            .map_err(|cause| explain(code(&cause), "read", &names(&topics)))?;
        Ok(unread(consumer, &topics))
    });
    warnings.extend(probe.unless_fault(unread).await?);
    Ok(warnings)
}

pub(super) async fn listen(broker: &Kafka, subscription: &Subscription) -> Result<Listener, Error> {
    let Prepared { mut probe, topics, config, consumer, faults } =
        prepare(broker, subscription).await?;
    let durable = subscription.durable.is_some();
    let started = consumer.call({
        let topics = topics.clone();
        move |consumer| {
            let unread = unread(consumer, &topics);
            start(consumer, &topics, durable, &unread).map(|()| unread)
        }
    });
    let unread = probe.unless_fault(started).await?;
    let warnings: Vec<_> =
        topics::unreplicated(broker, &topics).into_iter().chain(unread.clone()).collect();

    let consumer = Arc::new(consumer);
    let receiver = Receiver {
        names: names(&topics),
        change: watch(consumer.clone(), topics, unread).boxed(),
        consumer,
        config,
        faults,
        failure: None,
        only: subscription.recipient.clone(),
        durable,
    };
    let deliveries =
        stream::unfold(receiver, async |mut receiver| Some((receiver.next().await, receiver)));
    Ok(Listener::new(deliveries).with_warnings(warnings))
}

fn names(topics: &[Topic]) -> String {
    topics.iter().map(|topic| topic.name.as_str()).collect::<Vec<_>>().join("`, `")
}

fn all_partitions(topics: &[Topic]) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for topic in topics {
        for partition in &topic.partitions {
            list.add_partition(&topic.name, partition.id);
        }
    }
    list
}

fn committed(consumer: &Client, topics: &[Topic]) -> KafkaResult<TopicPartitionList> {
    retry_until_ready(|| consumer.committed_offsets(all_partitions(topics), REQUEST_TIMEOUT))
}

/// Sets where reading begins. A new group starts at the end of each partition, so that it does not
/// get old messages. Only then must every partition answer.
fn start(
    consumer: &Client,
    topics: &[Topic],
    durable: bool,
    unread: &[String],
) -> Result<(), Error> {
    let failed = |cause| explain(code(&cause), "read", &names(topics));
    let ends = || {
        if let Some(why) = unread.first() {
            return Err(Error::new(ErrorKind::Unreachable, why));
        }
        let mut partitions = all_partitions(topics);
        partitions.set_all_offsets(Offset::End).map_err(failed)?;
        let ends = retry_until_ready(|| {
            let ends = consumer.offsets_for_times(partitions.clone(), REQUEST_TIMEOUT)?;
            ends.elements().iter().try_for_each(|end| end.error())?;
            Ok(ends)
        });
        ends.map_err(failed)
    };
    if !durable {
        return consumer.assign(&ends()?).map_err(failed);
    }
    let committed = committed(consumer, topics).map_err(failed)?;
    if committed.elements().iter().all(|partition| partition.offset() == Offset::Invalid) {
        let ends = ends()?;
        match retry_until_ready(|| consumer.commit(&ends, CommitMode::Sync)) {
            // Another member has joined meanwhile, and has done this.
            Err(cause)
                if matches!(code(&cause), Code::UnknownMemberId | Code::RebalanceInProgress) => {}
            committed => committed.map_err(failed)?,
        }
    }
    let names: Vec<_> = topics.iter().map(|topic| topic.name.as_str()).collect();
    consumer.subscribe(&names).map_err(failed)
}

/// Retries `call` while a new partition, or a cluster's first group, has no leader yet.
fn retry_until_ready<T>(mut call: impl FnMut() -> KafkaResult<T>) -> KafkaResult<T> {
    let started = Instant::now();
    loop {
        let result = call();
        let is_not_ready = result.as_ref().is_err_and(|cause| {
            matches!(
                code(cause),
                Code::NotLeaderForPartition
                    | Code::LeaderNotAvailable
                    | Code::UnknownTopicOrPartition
                    | Code::UnknownPartition
                    | Code::NotCoordinator
                    | Code::CoordinatorNotAvailable
                    | Code::CoordinatorLoadInProgress
                    | Code::WaitingForCoordinator
            )
        });
        if !is_not_ready || started.elapsed() > REQUEST_TIMEOUT {
            return result;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Why some partitions cannot be read, about which librdkafka says nothing. It blocks.
fn unread(consumer: &Client, topics: &[Topic]) -> Vec<String> {
    let mut causes: Vec<_> = topics.iter().flat_map(Topic::leaderless).collect();
    let mut asked = Vec::new();
    // A lone server has just answered.
    for topic in topics.iter().filter(|topic| topic.servers > 1) {
        for partition in &topic.partitions {
            let Some(leader) = partition.leader.filter(|id| !asked.contains(id)) else { continue };
            asked.push(leader);
            let answer = consumer.fetch_watermarks(&topic.name, partition.id, LEADER_TIMEOUT);
            if answer
                .is_err_and(|cause| explain(code(&cause), "", "").kind() == ErrorKind::Unreachable)
            {
                let place = topic.place(partition);
                causes.push(format!("server {leader}, which leads {place}, does not answer"));
            }
        }
    }
    causes
}

/// Ends the listener when the partitions that cannot be read are no longer the `known` ones. That
/// puts the cause in the caller's log, and the next listener reads the rest, with true warnings.
async fn watch(
    consumer: Arc<BlockingClient<Client>>,
    topics: Vec<Topic>,
    known: Vec<String>,
) -> Error {
    let mut last = Ok(known.clone());
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        let names: Vec<_> = topics.iter().map(|topic| topic.name.clone()).collect();
        let found = consumer.call(move |consumer| {
            let fetch = |name: &String| Topic::fetch(consumer.client(), name, REQUEST_TIMEOUT / 3);
            Ok(unread(consumer, &names.iter().map(fetch).collect::<Result<Vec<_>, _>>()?))
        });
        let found = found.await;
        // Seen once, it may be only an election.
        if found == last && found.as_ref() != Ok(&known) {
            return match found.as_deref() {
                Ok([]) => Error::new(ErrorKind::Other, "every partition can be read again"),
                Ok(causes) => Error::new(ErrorKind::Unreachable, causes.join("; ")),
                Err(error) => error.clone(),
            };
        }
        last = found;
    }
}

struct Receiver {
    consumer: Arc<BlockingClient<Client>>,
    config: ClientConfig,
    /// Of the topics, for errors.
    names: String,
    faults: Faults,
    change: BoxFuture<'static, Error>,
    /// An error, and when it is to be given.
    failure: Option<(Error, Instant)>,
    only: Option<String>,
    durable: bool,
}

impl Receiver {
    async fn next(&mut self) -> Result<Delivery, Error> {
        loop {
            let failure = async {
                let Some((error, at)) = &self.failure else { return std::future::pending().await };
                tokio::time::sleep_until(*at).await;
                error.clone()
            };
            let received = tokio::select! {
                biased;
                error = failure => return Err(error),
                error = &mut self.change => {
                    self.change = std::future::ready(error.clone()).boxed();
                    return Err(error);
                }
                received = self.consumer.recv() => received.map(|message| read(&message)),
                fault = self.faults.next() => return Err(fault),
            };
            match received {
                Ok((Delivery { recipient: Some(id), .. }, ..))
                    if self.only.as_ref().is_some_and(|only| *only != id) => {}
                Ok((delivery, partition, next)) => {
                    return Ok(self.with_ack(delivery, partition, next));
                }
                Err(cause) => {
                    if let Some(delivery) = self.recover(code(&cause)).await? {
                        return Ok(delivery);
                    }
                }
            }
        }
    }

    /// Goes past what cannot be read, and gives a delivery in its place; or else notes the error.
    async fn recover(&mut self, code: Code) -> Result<Option<Delivery>, Error> {
        let error = explain(code, "read", &self.names);
        if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Missing) {
            return Err(error);
        }
        // If it matters, a fault follows, or `watch` finds the partitions that are not read.
        if is_about_one_server(code) || code == Code::AllBrokersDown {
            return Ok(None);
        }
        let reason = self.consumer.context().last_reason();
        if self.durable && unreadable::is_lasting(code) && self.failure.is_none() {
            let config = self.config.clone();
            // If the search fails, the first error is the one to give.
            let skipped =
                self.consumer.call(|consumer| Ok(unreadable::skip(consumer, config).ok()));
            if let Some(Unreadable { topic, partition, offsets, reason }) = skipped.await?.flatten()
            {
                let why = format!(
                    "offsets {} to {} of partition {partition} cannot be read ({reason})",
                    offsets.start,
                    offsets.end - 1
                );
                let delivery = Delivery::new(topic, None, None, Bytes::new()).unreadable(why);
                return Ok(Some(self.with_ack(delivery, partition, offsets.end)));
            }
        }
        self.failure.get_or_insert((error.with_hint(&reason), Instant::now() + GRACE));
        Ok(None)
    }

    /// `next` is the offset at which its partition goes on.
    fn with_ack(&self, delivery: Delivery, partition: i32, next: i64) -> Delivery {
        if !self.durable {
            return delivery;
        }
        let (consumer, topic) = (Arc::downgrade(&self.consumer), delivery.address.clone());
        delivery.with_ack(move || async move {
            let consumer = consumer
                .upgrade()
                .ok_or_else(|| Error::lost("before the acknowledgement was sent"))?;
            let mut offsets = TopicPartitionList::new();
            let stored = offsets.add_partition_offset(&topic, partition, Offset::Offset(next));
            stored.and_then(|()| consumer.store_offsets(&offsets)).map_err(Error::lost)
        })
    }
}

/// The message, its partition, and the offset after it.
fn read(message: &BorrowedMessage<'_>) -> (Delivery, i32, i64) {
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).ok();
    let headers = || message.headers().into_iter().flat_map(|headers| headers.iter());
    let content_type =
        headers().find(|header| header.key.eq_ignore_ascii_case(CONTENT_TYPE_HEADER));
    let delivery = Delivery::new(
        message.topic().into(),
        message.key().and_then(text),
        content_type.and_then(|header| text(header.value?)),
        Bytes::copy_from_slice(message.payload().unwrap_or_default()),
    );
    let headers = headers().filter_map(|it| Some((it.key.to_owned(), text(it.value?)?)));
    (delivery.with_headers(headers), message.partition(), message.offset() + 1)
}
