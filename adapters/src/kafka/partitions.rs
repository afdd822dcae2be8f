//! What the cluster says of a topic's partitions, and what that means for an operator.

use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::connection::{code, explain};
use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Topic {
    pub name: String,
    /// In order of their numbers, which start at 0.
    pub partitions: Vec<Partition>,
    /// How many of the cluster's servers are running.
    pub servers: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Partition {
    pub id: i32,
    pub leader: Option<i32>,
    pub replicas: usize,
    pub in_sync: usize,
}

impl Topic {
    /// Asks the cluster. It blocks.
    pub(super) fn fetch(
        client: &Client<impl ClientContext>,
        name: &str,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let failed = |code| explain(code, "see", name);
        let metadata =
            client.fetch_metadata(Some(name), timeout).map_err(|cause| failed(code(&cause)))?;
        let found = metadata.topics().first().ok_or_else(|| failed(Code::UnknownTopic))?;
        match found.error().map(Code::from) {
            None => {}
            Some(Code::LeaderNotAvailable) => return Err(failed(Code::UnknownTopic)),
            Some(code) => return Err(failed(code)),
        }
        let partitions = found.partitions().iter().map(|partition| Partition {
            id: partition.id(),
            leader: Some(partition.leader()).filter(|leader| *leader >= 0),
            replicas: partition.replicas().len(),
            in_sync: partition.isr().len(),
        });
        let mut partitions: Vec<_> = partitions.collect();
        partitions.sort_by_key(|partition| partition.id);
        Ok(Self { name: name.into(), partitions, servers: metadata.brokers().len() })
    }

    pub(super) fn is_replicated(&self) -> bool {
        self.partitions.iter().all(|partition| partition.replicas > 1)
    }

    /// A sentence for each partition that has no leader.
    pub(super) fn leaderless(&self) -> impl Iterator<Item = String> {
        let lacking = self.partitions.iter().filter(|partition| partition.leader.is_none());
        lacking.map(|partition| self.no_leader(partition))
    }

    pub(super) fn no_leader(&self, partition: &Partition) -> String {
        format!("{} has no leader: start a server that holds it", self.place(partition))
    }

    pub(super) fn place(&self, partition: &Partition) -> String {
        format!("partition {} of the topic `{}`", partition.id, self.name)
    }
}

/// The partition that Java's clients, and librdkafka's `murmur2_random`, choose for `key`.
pub(super) fn of_key(key: &str, partitions: usize) -> Option<usize> {
    ((murmur2(key.as_bytes()) & 0x7fff_ffff) as usize).checked_rem(partitions)
}

/// librdkafka has this hash too, but rdkafka has no safe call for it.
fn murmur2(key: &[u8]) -> u32 {
    let mix = |value: u32| value.wrapping_mul(0x5bd1_e995);
    let (words, rest) = key.as_chunks();
    let mut hash = 0x9747_b28c ^ key.len() as u32;
    for word in words {
        let word = mix(u32::from_le_bytes(*word));
        hash = mix(hash) ^ mix(word ^ (word >> 24));
    }
    if !rest.is_empty() {
        hash = mix(hash ^ rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)));
    }
    hash = mix(hash ^ (hash >> 13));
    hash ^ (hash >> 15)
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_hash_as_they_do_in_java() {
        for (key, hash) in [
            ("kafka", 0xd067_cf64),
            ("1234", 0x9fc9_7b14),
            ("234", 0xe7c0_09ca),
            ("34", 0x8739_30da),
            ("", 0x106e_08d9),
        ] {
            assert_eq!(super::murmur2(key.as_bytes()), hash, "{key}");
        }
    }
}
