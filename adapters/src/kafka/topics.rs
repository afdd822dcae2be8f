//! Declaring and removing topics.

use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use rdkafka::admin::{
    AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication, TopicResult,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::Producer as _;

use super::Kafka;
use super::connection::{BlockingClient, Producer, REQUEST_TIMEOUT, code, config, explain, hosts};
use super::partitions::Topic;
use crate::{Error, ErrorKind};

type Admin = BlockingClient<AdminClient<DefaultClientContext>>;

/// In place of a count, this asks for the cluster's default.
const DEFAULT: i32 = -1;
const REPLICAS: i32 = 3;

/// Creates what is missing, if the settings allow, and looks every topic up, so that the first
/// message need not wait for that. It returns those that it could see.
pub(super) async fn prepare(
    broker: &Kafka,
    producer: &mut Producer,
    topics: &[String],
) -> Result<Vec<Topic>, Error> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for topic in topics {
        match look_up(producer, topic).await {
            Ok(topic) => found.push(topic),
            Err(error) => match error.kind() {
                ErrorKind::Missing | ErrorKind::Denied | ErrorKind::Other
                    if !broker.endpoint.declare => {}
                ErrorKind::Missing => missing.push(topic.as_str()),
                _ => return Err(error.while_declaring()),
            },
        }
    }
    if missing.is_empty() {
        return Ok(found);
    }
    producer.unless_fault(create(broker, &missing)).await.map_err(Error::while_declaring)?;

    // A new topic is known to the controller before it is to the servers.
    let started = Instant::now();
    for topic in missing {
        found.push(loop {
            match look_up(producer, topic).await {
                Err(error)
                    if error.kind() == ErrorKind::Missing
                        && started.elapsed() < REQUEST_TIMEOUT => {}
                topic => break topic?,
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        });
    }
    Ok(found)
}

pub(super) async fn look_up(producer: &mut Producer, topic: &str) -> Result<Topic, Error> {
    let topic = topic.to_owned();
    let found =
        producer.client.call(move |client| Topic::fetch(client.client(), &topic, REQUEST_TIMEOUT));
    producer.unless_fault(found).await
}

/// A warning about those of `topics` that have one replica, unless the settings ask for that.
pub(super) fn unreplicated(broker: &Kafka, topics: &[Topic]) -> Option<String> {
    let lone = topics.iter().filter(|topic| !topic.is_replicated());
    let names: Vec<_> = lone.map(|topic| topic.name.as_str()).collect();
    (!names.is_empty() && broker.replicas != Some(NonZeroU16::MIN)).then(|| {
        format!(
            "these topics are not replicated, so losing one server stops them and may lose their \
             messages: `{}`. Give them more replicas, or set `replicas = 1` to accept that",
            names.join("`, `")
        )
    })
}

fn admin(broker: &Kafka) -> Result<Admin, Error> {
    BlockingClient::new(config(broker, &hosts(broker).join(","), &[]).create())
}

fn options() -> AdminOptions {
    AdminOptions::new()
        .request_timeout(Some(REQUEST_TIMEOUT))
        .operation_timeout(Some(REQUEST_TIMEOUT))
}

/// Without a setting, a topic has as many replicas as the cluster allows, up to three, unless the
/// cluster's default is higher still.
async fn create(broker: &Kafka, topics: &[&str]) -> Result<(), Error> {
    let admin = admin(broker)?;
    let partitions = broker.partitions.map_or(DEFAULT, |count| count.get().into());
    let create = async |replicas| {
        let wanted: Vec<_> = topics
            .iter()
            .map(|topic| NewTopic::new(topic, partitions, TopicReplication::Fixed(replicas)))
            .collect();
        admin.create_topics(&wanted, &options()).await
    };
    if broker.replicas.is_none()
        && default_replicas(&admin, topics.first().unwrap_or(&""))
            .await
            .is_none_or(|count| count < REPLICAS)
    {
        for replicas in (2..=REPLICAS).rev() {
            let created = create(replicas).await;
            let is_too_many = |result: &TopicResult| {
                matches!(result, Err((_, Code::InvalidReplicationFactor | Code::PolicyViolation)))
            };
            if !created.iter().flatten().any(is_too_many) {
                return first_failure(created, Code::TopicAlreadyExists, "create", topics);
            }
        }
    }
    let created = create(broker.replicas.map_or(DEFAULT, |count| count.get().into())).await;
    first_failure(created, Code::TopicAlreadyExists, "create", topics)
}

/// `None` if the account may not see it, or the cluster is too small for it to matter.
async fn default_replicas(admin: &Admin, topic: &str) -> Option<i32> {
    let topic = topic.to_owned();
    let server = admin.call(move |admin| {
        // Asking about one topic spares the list of them all.
        let metadata = admin.inner().fetch_metadata(Some(&topic), REQUEST_TIMEOUT).ok();
        Ok(metadata.and_then(|metadata| Some(metadata.brokers().get(REPLICAS as usize)?.id())))
    });
    let server = ResourceSpecifier::Broker(server.await.ok()??);
    let configs = admin.describe_configs([&server], &options()).await.ok()?.pop()?.ok()?;
    configs.get("default.replication.factor")?.value.as_ref()?.parse().ok()
}

pub(super) async fn remove(broker: &Kafka, topics: &[String]) -> Result<(), Error> {
    let topics: Vec<_> = topics.iter().map(String::as_str).collect();
    if topics.is_empty() {
        return Ok(());
    }
    let deleted = admin(broker)?.delete_topics(&topics, &options()).await;
    first_failure(deleted, Code::UnknownTopicOrPartition, "delete", &topics)
}

/// The first failure among the results, other than `harmless`.
fn first_failure(
    results: rdkafka::error::KafkaResult<Vec<TopicResult>>,
    harmless: Code,
    verb: &str,
    topics: &[&str],
) -> Result<(), Error> {
    let results = results.map_err(|cause| explain(code(&cause), verb, &topics.join("`, `")))?;
    match results.into_iter().filter_map(Result::err).find(|(_, code)| *code != harmless) {
        Some((topic, code)) => Err(explain(code, verb, &topic)),
        None => Ok(()),
    }
}
