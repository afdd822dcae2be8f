use hailer_tests::*;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::*;

fn config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", Kind::Kafka.url().trim_start_matches("kafka://"));
    config
}

async fn create(topic: &str, partitions: i32, max_bytes: &str) {
    let admin: AdminClient<_> = config().create().unwrap();
    let new = NewTopic::new(topic, partitions, TopicReplication::Fixed(1));
    let new = new.set("max.message.bytes", max_bytes);
    admin.create_topics([&new], &AdminOptions::new()).await.unwrap().remove(0).unwrap();
}

/// Writes `bodies` as one compressed record batch.
async fn produce(topic: &str, partition: i32, codec: &str, bodies: &[Vec<u8>]) {
    let producer: FutureProducer = config()
        .set("compression.type", codec)
        .set("message.max.bytes", "200000000")
        .set("batch.size", "200000000")
        .set("batch.num.messages", bodies.len().to_string())
        .set("linger.ms", "60000")
        .create()
        .unwrap();
    let send = |body| {
        let record = FutureRecord::<str, Vec<u8>>::to(topic).partition(partition).payload(body);
        producer.send(record, PATIENCE)
    };
    futures_util::future::try_join_all(bodies.iter().map(send)).await.map_err(|it| it.0).unwrap();
}

/// An alert that is long enough for compression to be worth it, or it would be sent plain.
fn alert(id: &str) -> Vec<u8> {
    (alert_at_centre(id).to_string() + &" ".repeat(2000)).into()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_inlet_reads_every_compression_and_goes_past_what_it_cannot_read() {
    let channel = Channel::new(Kind::Kafka);
    let (address, topic) = (inlet(&channel), &format!("{}.in", channel.prefix));
    create(topic, 2, "1000000").await;
    let mut site = Site::with(channel, INLET).await;
    crate::inlets::all_are_listening(&site.hailer).await;
    site.database.add_town([1, 0, 0]).await;
    for codec in ["gzip", "snappy", "lz4", "zstd"] {
        produce(topic, 1, codec, &[alert(codec)]).await;
        site.hailer.sent(codec).await;
    }

    // librdkafka unpacks no batch of over 100 MB.
    produce(topic, 1, "zstd", &vec![vec![b' '; 34_000_000]; 3]).await;
    produce(topic, 1, "zstd", &[alert("after")]).await;
    produce(topic, 0, "none", &[alert("beside")]).await;
    site.hailer.sent("after").await;
    site.hailer.sent("beside").await;
    let aside = site.hailer.get("/v1/inlets/set-aside").await.ok()["messages"].take();
    let reason = aside[0]["reason"].as_str().unwrap();
    assert!(
        reason.contains("offsets 4 to 6 of partition 1") && reason.contains("Decompression"),
        "{aside}"
    );
    assert_eq!(aside.as_array().unwrap().len(), 1);
    assert!(site.hailer.log().contains("Decompression"));
    site.hailer.kill();
    site.channel.broker().remove(&[address]).await.unwrap();
}

#[tokio::test]
async fn a_message_that_fits_is_not_refused_with_its_record_batch() {
    let channel = Channel::new(Kind::Kafka);
    create(&format!("{}.alerts.high", channel.prefix), 1, "2000").await;
    let to = &channel.alerts()[0];
    let mut link = channel.broker().connect(std::slice::from_ref(to)).await.unwrap();
    // The first is over the topic's limit, and the second over the client's own.
    for bytes in [3_000, 2_000_000] {
        only_the_large_one_is_too_large(&mut link, to, bytes).await;
    }
    assert!(link.warnings().concat().contains("`max.message.bytes`"));
}

#[tokio::test]
async fn one_server_is_warned_of() {
    one_server_is_warned_of_unless_it_is_asked_for(Kind::Kafka).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn read_ahead_is_bounded() {
    a_listener_reads_only_a_few_megabytes_ahead(Kind::Kafka).await;
}

/// `check` ends while its clients still close their TLS connections on threads of their own.
#[tokio::test]
async fn a_successful_check_over_tls_ends_without_a_crash() {
    let locked = Locked::start(Kind::Kafka, Tls::Mutual).await;
    let (url, Pki { ca, client_cert, client_key, .. }) = (locked.url(Account::ADMIN), &locked.pki);
    let section = |name| {
        format!(
            "[brokers.{name}]\nurl = {url:?}\nprefix = {name:?}\nca_file = {ca:?}\n\
             cert_file = {client_cert:?}\nkey_file = {client_key:?}\ntimeout = '100 s'\n"
        )
    };
    let database = Database::create().await;
    let hailer = Hailer::prepare(database.url(), &["a", "b", "c"].map(section).concat());
    for _ in 0..10 {
        hailer.cli(&["check", "--config", "hailer.toml"]).await.ok();
    }
}
