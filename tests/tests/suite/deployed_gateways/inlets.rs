//! Inlets under a flood, behind a message that cannot be read, and on a server that caps sessions.

use std::time::Duration;

use hailer_adapters::conformance::{confirm, next};
use hailer_adapters::{Fanout, Message, Subscription};
use hailer_tests::*;
use serde_json::json;

use super::*;
use crate::inlets::{all_are_listening, publish, remove};

/// The listener's caller takes nothing, as an inlet takes nothing while Postgres is away.
async fn a_backlog_stays_on_the_broker(channel: Channel) {
    const MESSAGES: usize = 240;
    const BYTES: usize = 256 << 10;
    let to = channel.destination(&["flood"], Fanout::Batch);
    let subscription = Subscription::new(vec![to.clone()]).durable(&channel.prefix);
    let broker = channel.broker();
    drop(broker.listen(&subscription).await.unwrap());
    let mut link = broker.connect(&[]).await.unwrap();
    for number in 0..MESSAGES {
        let body = vec![number as u8; BYTES].into();
        confirm(&mut link, vec![Message::new(0, unique(), to.clone(), None, body, None)]).await;
    }

    let proxy = Proxy::start(&channel.url).await;
    let mut listener =
        within("a listener", Channel::on(proxy.url()).broker().listen(&subscription))
            .await
            .unwrap();
    // It reads until it is full. Then the line is cut, so what it still gives, it was holding.
    tokio::time::sleep(Duration::from_secs(2)).await;
    proxy.cut();
    let mut held = 0;
    while within("what it holds", listener.next()).await.is_ok() {
        held += BYTES;
    }
    // Its own 8 MiB, and what the system's socket buffers had.
    assert!(held <= 32 << 20, "it held {held} bytes");
    drop(listener);

    // ActiveMQ may redeliver in another order.
    let mut listener = broker.listen(&subscription).await.unwrap();
    let mut missing: std::collections::HashSet<u8> = (0..MESSAGES as u8).collect();
    while !missing.is_empty() {
        let delivery = next(&mut listener).await;
        assert_eq!(delivery.body.len(), BYTES);
        missing.remove(&delivery.body[0]);
        delivery.ack().await.unwrap();
    }
    drop(listener);
    broker.remove(&[to]).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_backlog_stays_on_mosquitto() {
    a_backlog_stays_on_the_broker(Channel::new(Kind::Mqtt)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_backlog_stays_on_activemq() {
    a_backlog_stays_on_the_broker(Channel::new(Kind::ActiveMq)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_message_that_is_too_large_is_set_aside_unread() {
    for kind in [Kind::Mqtt, Kind::ActiveMq] {
        let mut site =
            Site::with(Channel::new(kind), "[inlets.in]\nkind = 'alerts'\naddress = 'in'").await;
        let (broker, to) =
            (site.channel.broker(), site.channel.destination(&["in"], Fanout::Batch));
        all_are_listening(&site.hailer).await;
        assert_eq!(site.hailer.checked("inlets.in").await["warnings"], json!([]));
        assert_eq!(site.hailer.checked("inlets.in").await["ok"], true);
        publish(&*broker, &to, "", &["x".repeat(17 << 20), alert_at_centre("after").to_string()])
            .await;
        site.hailer.get_until("/v1/alerts", |list| list.to_string().contains("after")).await;
        let aside = site.hailer.get("/v1/inlets/set-aside").await.ok();
        assert!(
            aside["messages"][0]["reason"].to_string().contains("limit is 16777216"),
            "{aside}"
        );
        let log = site.hailer.log();
        assert!(log.contains("could not be read") && !log.contains("will be retried"), "{log}");
        remove(&mut site.hailer, &site.channel, &*broker, &[("in", &to)]).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_inlet_that_cannot_store_says_so_and_loses_nothing() {
    let mut site =
        Site::with(Channel::new(Kind::Mqtt), "[inlets.at]\nkind = 'positions'\naddress = 'at'")
            .await;
    let (broker, to) = (site.channel.broker(), site.channel.destination(&["at"], Fanout::Batch));
    site.database.add_town([20, 0, 0]).await;
    all_are_listening(&site.hailer).await;
    // One position makes Postgres fail, and nothing can be set aside.
    site.database
        .execute(
            "ALTER TABLE positions ADD CONSTRAINT odd CHECK (lat <> 13);
             ALTER TABLE set_aside ADD CONSTRAINT closed CHECK (false)",
        )
        .await;
    let report = |n: usize| json!({"id": resident(n), "lat": n, "lon": 1}).to_string();
    publish(&*broker, &to, "", &Vec::from_iter((1..20).map(report))).await;
    let is_stuck = |list: &Value| list["inlets"][0]["cause"].to_string().contains("closed");
    assert_eq!(site.hailer.get_until("/v1/inlets", is_stuck).await["inlets"][0]["up"], false);
    assert!(site.hailer.log().contains("its messages wait"));

    site.database.execute("ALTER TABLE set_aside DROP CONSTRAINT closed").await;
    until("the other positions", async || {
        let stored = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM positions");
        stored.fetch_one(&mut site.database.connect().await).await.unwrap() == 18
    })
    .await;
    let is_well =
        |list: &Value| list["inlets"][0]["up"] == true && list["inlets"][0]["set_aside"] == 1;
    site.hailer.get_until("/v1/inlets", is_well).await;
    remove(&mut site.hailer, &site.channel, &*broker, &[("at", &to)]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cap_on_sessions_is_shown() {
    let (server, port) = (Server::prepare_as(Kind::RabbitMq, "rabbitmq4"), free_port());
    server.write("enabled_plugins", "[rabbitmq_mqtt].");
    let _server = start(server, &format!("mqtt.listeners.tcp.default = 127.0.0.1:{port}")).await;
    let channel = Channel::on(&format!("mqtt://hailer:hailer@127.0.0.1:{port}"));
    let site = Site::with(channel, "[inlets.in]\nkind = 'alerts'\naddress = 'in'").await;
    all_are_listening(&site.hailer).await;

    let inlet = &site.hailer.get("/v1/inlets").await.ok()["inlets"][0];
    let warning = inlet["warnings"][0].as_str().unwrap_or_default();
    assert!(warning.contains("only 24 h"), "{inlet}");
    assert!(site.hailer.log().contains(warning));
    assert!(site.hailer.cli(&["inlet", "list"]).await.ok().stdout.contains(warning));
    assert!(
        site.hailer.cli(&["check", "--config", "hailer.toml"]).await.ok().stdout.contains(warning)
    );
    assert!(!site.hailer.log().contains("will be retried"), "the check disturbed the inlet");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn removing_empties_activemqs_queues() {
    let channel = Channel::new(Kind::ActiveMq);
    let (broker, all) = (channel.broker(), [channel.alerts(), channel.dispatch()].concat());
    let mut link = broker.connect(&all).await.unwrap();
    let one = |n: u64, to: usize| {
        crate::conformance::message(n, &all[to], ["a", "b", "c"][n as usize % 3])
    };
    // More than the broker sends unacknowledged, and no round number.
    confirm(&mut link, (0..4937).map(|n| one(n, n as usize % 4)).collect()).await;
    within("the removal", broker.remove(&all)).await.unwrap();

    let mut listener = broker.listen(&Subscription::new(all.clone())).await.unwrap();
    confirm(&mut link, (6000..6012).map(|n| one(n, n as usize % 4)).collect()).await;
    for _ in 0..12 {
        let body = next(&mut listener).await.body;
        assert!(body.len() == 4 && body.starts_with(b"60"), "{body:?} was left behind");
    }
}
