//! Brokers that limit the size of a message.

use std::collections::HashMap;

use hailer_tests::*;
use serde_json::json;

use super::*;

const LIMIT: usize = 2000;

async fn limited(kind: Kind) -> Server {
    let server = Server::prepare(kind);
    let settings = match kind {
        Kind::Mqtt => format!("max_packet_size {LIMIT}"),
        Kind::Kafka => format!("message.max.bytes={LIMIT}"),
        Kind::Nats => format!("max_payload: {LIMIT}"),
        Kind::RabbitMq => format!("max_message_size = {LIMIT}"),
        _ => {
            let usual =
                std::fs::read_to_string(root().join("deploy/activemq/activemq.xml")).unwrap();
            let limit = format!("?wireFormat.maxFrameSize={LIMIT}&amp;maximumConnections");
            server.write("activemq.xml", &usual.replace("?maximumConnections", &limit));
            String::new()
        }
    };
    start(server, &settings).await
}

/// A large alert for 1,500, which cannot go even to one of them, and then a small one.
async fn what_fits_goes_and_what_cannot_is_refused(channel: Channel, config: &str) -> Site {
    let site = Site::with(channel, config).await;
    site.database.add_town([1100, 300, 100]).await;
    let consumer = site.channel.consume().await;
    let mut large = alert_at_centre("large");
    // Text that does not compress.
    large["description"] = json!((0..300).map(|_| unique()).collect::<String>()[..3500]);
    site.hailer.raise(&large).await;
    site.hailer.raise(&alert_at_centre("small")).await;

    let mut ids = HashMap::new();
    let mut members = HashMap::new();
    for heard in consumer.told("hailer.alert", "small", 1500).await {
        assert!(heard.event.to_string().len() <= LIMIT);
        let recipients: Vec<String> = heard.recipients().map(String::from).collect();
        for recipient in &recipients {
            let first = ids.entry(recipient.clone()).or_insert(heard.id().to_owned());
            assert_eq!(first, heard.id(), "{recipient} was told under two ids");
        }
        let first = members.entry(heard.id().to_owned()).or_insert(recipients.clone());
        assert_eq!(*first, recipients, "two messages share an id");
    }
    let small = site.hailer.sent("small").await;
    assert_eq!((total(&small, "confirmed"), total(&small, "refused")), (1500, 0), "{small}");

    let large = site.hailer.get_until("/v1/alerts/large", |it| total(it, "refused") == 1500).await;
    assert!(large.to_string().contains("too large for the broker"), "{large}");
    assert!(site.hailer.log().contains("too large for the broker"));
    site
}

async fn assert_connected_once(hailer: &Hailer) {
    let metrics = hailer.get("/metrics").await.text;
    let failures = metrics.lines().filter(|line| line.starts_with("hailer_broker_failures_total"));
    assert_eq!(failures.filter(|line| !line.ends_with(" 0")).count(), 0, "{}", hailer.log());
}

async fn batches_are_split_to_fit(kind: Kind) {
    let server = limited(kind).await;
    let site =
        what_fits_goes_and_what_cannot_is_refused(Channel::on(server.url()).batch(), "").await;
    // These two tell of their limit by closing the connection.
    if !matches!(kind, Kind::RabbitMq | Kind::ActiveMq) {
        assert_connected_once(&site.hailer).await;
    }
}
on_every_broker!(batches_are_split_to_fit);

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_message_over_mosquittos_size_limit_holds_up_no_other() {
    let server = start(Server::prepare(Kind::Mqtt), &format!("message_size_limit {LIMIT}")).await;
    for channel in [Channel::on(server.url()), Channel::on(server.url()).batch()] {
        let site = what_fits_goes_and_what_cannot_is_refused(channel, "").await;
        assert_connected_once(&site.hailer).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn under_mqtt_3_the_limit_is_a_setting() {
    let server = limited(Kind::Mqtt).await;
    let config = format!("mqtt_version = '3.1.1'\nmax_packet_size = {LIMIT}");
    let site =
        what_fits_goes_and_what_cannot_is_refused(Channel::on(server.url()).batch(), &config).await;
    assert_connected_once(&site.hailer).await;
}
