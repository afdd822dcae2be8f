//! Finding the record batch that a consumer cannot read, so that it can go past it.
//!
//! librdkafka would fetch that batch for ever, and rdkafka does not say in which partition it is.
//! So a second consumer tries each partition by itself. Everything here blocks.

use std::ops::Range;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::connection::{Context, REQUEST_TIMEOUT, code};
use super::listener::Client;

/// A partition that does not answer within this time is not the one, which has just been fetched.
const PARTITION_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Unreadable {
    pub topic: String,
    pub partition: i32,
    pub offsets: Range<i64>,
    /// In librdkafka's words.
    pub reason: String,
}

/// Whether fetching the same bytes again would fail in the same way.
pub(super) fn is_lasting(code: Code) -> bool {
    matches!(code, Code::BadCompression | Code::BadMessage | Code::NotImplemented)
}

/// Moves `consumer` past one unreadable batch at which it stands. `config` is its own.
pub(super) fn skip(consumer: &Client, mut config: ClientConfig) -> KafkaResult<Option<Unreadable>> {
    let reader: BaseConsumer<Context> = config
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("fetch.wait.max.ms", "10")
        .create_with_context(Context::new().0)?;
    let committed = consumer.committed(REQUEST_TIMEOUT)?;
    for place in consumer.position()?.elements() {
        let (topic, partition) = (place.topic(), place.partition());
        let Ok((first, end)) = reader.fetch_watermarks(topic, partition, PARTITION_TIMEOUT) else {
            continue;
        };
        let committed = committed.find_partition(topic, partition).map(|place| place.offset());
        let start = match (place.offset(), committed) {
            (Offset::Offset(next), _) | (_, Some(Offset::Offset(next))) => next.max(first),
            _ => first,
        };
        let read = |offset| why_unreadable(&reader, topic, partition, offset);
        let Some(reason) = (start < end).then(|| read(start)).transpose()?.flatten() else {
            continue;
        };
        // The reason names the batch, so it is the same for each of its offsets and for no other.
        let (mut within, mut beyond) = (start, end);
        while beyond - within > 1 {
            let middle = within + (beyond - within) / 2;
            *if read(middle)?.as_ref() == Some(&reason) { &mut within } else { &mut beyond } =
                middle;
        }
        consumer.seek(topic, partition, Offset::Offset(beyond), REQUEST_TIMEOUT)?;
        let topic = topic.to_owned();
        return Ok(Some(Unreadable { topic, partition, offsets: start..beyond, reason }));
    }
    Ok(None)
}

fn why_unreadable(
    reader: &BaseConsumer<Context>,
    topic: &str,
    partition: i32,
    offset: i64,
) -> KafkaResult<Option<String>> {
    let mut place = TopicPartitionList::new();
    place.add_partition_offset(topic, partition, Offset::Offset(offset))?;
    reader.assign(&place)?;
    let started = Instant::now();
    while started.elapsed() < REQUEST_TIMEOUT {
        match reader.poll(PARTITION_TIMEOUT) {
            Some(Ok(_) | Err(KafkaError::PartitionEOF(_))) => return Ok(None),
            Some(Err(cause)) if is_lasting(code(&cause)) => {
                return Ok(Some(reader.context().last_reason()));
            }
            // These are about other servers. If they are about this one, the time runs out.
            Some(Err(_)) | None => {}
        }
    }
    Err(KafkaError::MessageConsumption(Code::OperationTimedOut))
}
