//! Kafka, NATS and RabbitMQ, set up as agencies do. What takes several nodes is in `tests/clusters`.

mod kafka;
mod nats;
mod rabbitmq;

use std::sync::Arc;

use hailer_adapters::{Destination, Fanout, Link, Message, Outcome, Subscription};
use hailer_tests::*;
use serde_json::Value;

use crate::conformance::{confirm, message, next};

const INLET: &str = "[inlets.in]\nkind = 'alerts'\naddress = 'in'\n";

fn inlet(channel: &Channel) -> Arc<Destination> {
    channel.destination(&["in"], Fanout::Batch)
}

fn sized(ticket: u64, to: &Arc<Destination>, bytes: usize) -> Message {
    let mut message = message(ticket, to, "r");
    message.body = vec![b'x'; bytes].into();
    message
}

/// The warnings of a check that passed.
async fn warnings(hailer: &Hailer, name: &str) -> String {
    let check = hailer.checked(name).await;
    assert_eq!(check["ok"], true, "{check}");
    check["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Sends 200 messages of 300 bytes with one of `bytes` among them, again if it is told to. Only that
/// one may be called too large.
async fn only_the_large_one_is_too_large(link: &mut Link, to: &Arc<Destination>, bytes: usize) {
    const LARGE: u64 = 100;
    let sized = |ticket| sized(ticket, to, if ticket == LARGE { bytes } else { 300 });
    link.send((0..=200).map(sized).collect());
    let (mut answers, mut settled) = (Vec::new(), 0);
    while settled <= 200 {
        within("answers", link.answers(&mut answers)).await.unwrap();
        for answer in answers.drain(..) {
            assert_eq!(answer.too_large, answer.ticket == LARGE, "{answer:?}");
            match answer.outcome {
                Outcome::Retry(_) => link.send(vec![sized(answer.ticket)]),
                Outcome::Refused(_) if !answer.too_large => panic!("{answer:?}"),
                _ => settled += 1,
            }
        }
    }
}

async fn one_server_is_warned_of_unless_it_is_asked_for(kind: Kind) {
    let site = Site::start(kind).await;
    assert!(warnings(&site.hailer, "brokers.city").await.contains("not replicated"));
    until("the warning", async || site.hailer.log().contains("not replicated")).await;
    let accepted = site.channel.section("city") + "replicas = 1";
    assert_eq!(
        warnings(&Hailer::prepare(site.database.url(), &accepted), "brokers.city").await,
        ""
    );
}

/// 96 MB wait at the broker, in fewer messages than any of the clients would stop at.
async fn a_listener_reads_only_a_few_megabytes_ahead(kind: Kind) {
    const MESSAGES: u64 = 160;
    const BYTES: usize = 600_000;
    let channel = Channel::new(kind);
    let (broker, to) = (channel.broker(), channel.alerts().remove(0));
    let durable = Subscription::new(vec![to.clone()]).durable(&channel.prefix);
    drop(within("a listener", broker.listen(&durable)).await.unwrap());
    let mut link = broker.connect(std::slice::from_ref(&to)).await.unwrap();
    for ticket in 0..MESSAGES {
        confirm(&mut link, vec![sized(ticket, &to, BYTES)]).await;
    }

    let proxy = Proxy::start(&channel.url).await;
    let mut behind = Channel::on(proxy.url());
    behind.prefix.clone_from(&channel.prefix);
    let mut listener = within("a listener", behind.broker().listen(&durable)).await.unwrap();
    let first = next(&mut listener).await;
    // A listener with no bound is given the time to show it.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let passed: usize = proxy.take_transcripts().iter().map(|one| one.answered.len()).sum();
    // This includes what the sockets' buffers hold.
    assert!((BYTES..48 << 20).contains(&passed), "{passed} bytes were read ahead");

    first.ack().await.unwrap();
    for _ in 1..MESSAGES {
        let delivery = next(&mut listener).await;
        assert_eq!(delivery.body.len(), BYTES);
        delivery.ack().await.unwrap();
    }
    drop(listener);
    broker.remove(&[to]).await.unwrap();
}

/// One that is larger than the bound on read-ahead, between two small ones.
async fn a_large_message_arrives(channel: &Channel) {
    const SIZES: [usize; 3] = [1, 6 << 20, 2];
    let (broker, to) = (channel.broker(), channel.alerts().remove(0));
    let durable = Subscription::new(vec![to.clone()]).durable(&channel.prefix);
    let mut listener = within("a listener", broker.listen(&durable)).await.unwrap();
    let mut link = broker.connect(std::slice::from_ref(&to)).await.unwrap();
    for bytes in SIZES {
        confirm(&mut link, vec![sized(0, &to, bytes)]).await;
    }
    for bytes in SIZES {
        let delivery = next(&mut listener).await;
        assert_eq!(delivery.body.len(), bytes);
        delivery.ack().await.unwrap();
    }
    drop(listener);
    broker.remove(&[to]).await.unwrap();
}
