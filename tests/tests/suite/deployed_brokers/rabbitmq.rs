use hailer_tests::*;
use lapin::options::{QueueBindOptions, QueueDeclareOptions, QueueDeleteOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Connection, ConnectionProperties};

use super::*;
use crate::inlets::{all_are_listening, publish, remove};

async fn client() -> Connection {
    Connection::connect(&Kind::RabbitMq.url(), ConnectionProperties::default()).await.unwrap()
}

fn text(text: &str) -> AMQPValue {
    AMQPValue::LongString(text.into())
}

async fn declare(name: &str, arguments: &[(&str, AMQPValue)]) -> lapin::Result<()> {
    let mut table = FieldTable::default();
    for (name, value) in arguments {
        table.insert((*name).into(), value.clone());
    }
    let (client, options) = (client().await, QueueDeclareOptions::durable());
    client.create_channel().await?.queue_declare(name.into(), options, table).await.map(drop)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_full_queue_neither_floods_nor_holds_up_a_healthy_one() {
    const TOWN: usize = 1000;
    let site = Site::start(Kind::RabbitMq).await;
    let (hailer, full) = (&site.hailer, site.channel.prefix.as_str());
    let healthy = site.channel.consume().await;
    let limits = [("x-max-length", AMQPValue::LongInt(10)), ("x-overflow", text("reject-publish"))];
    declare(full, &limits).await.unwrap();
    let client = client().await;
    let channel = client.create_channel().await.unwrap();
    let (key, options) = (format!("{full}.alerts.#"), QueueBindOptions::default());
    let bound = channel.queue_bind(
        full.into(),
        "hailer".into(),
        key.into(),
        options,
        FieldTable::default(),
    );
    bound.await.unwrap();

    site.database.add_town([TOWN - 200, 100, 100]).await;
    hailer.raise(&alert_at_centre("flood")).await;
    healthy.told("hailer.alert", "flood", TOWN).await;
    // Each further message is one more round of tries.
    let count = healthy.heard().len();
    healthy.messages(count + 1).await;
    healthy.messages(count + 2).await;
    let progress = hailer.get("/v1/alerts/flood").await.ok();
    let high = &progress["brokers"]["city"]["high"];
    assert_eq!((&progress["state"], &high["confirmed"]), (&"sending".into(), &10.into()));
    assert!(high["cause"].to_string().contains("a queue is at its limit"), "{progress}");
    hailer
        .get_until("/v1/status", |status| {
            status["brokers"][0]["cause"].to_string().contains("its limit")
        })
        .await;
    assert!(hailer.log().contains("a queue is at its limit"));
    let repeats = healthy.heard().len() - TOWN;
    assert!(repeats < 100, "{repeats} repeats while the queue is full");

    // Those whom it refused must go once more, since nothing says which queue lacks them.
    channel.queue_delete(full.into(), QueueDeleteOptions::default()).await.unwrap();
    assert_eq!(hailer.sent("flood").await["brokers"]["city"]["high"]["confirmed"], TOWN - 200);
    assert!(healthy.heard().len() < 2 * TOWN + 100);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_inlet_takes_its_queue_as_it_is_and_declares_a_new_one_as_quorum() {
    let quorum = ("x-queue-type", text("quorum"));
    let limited = [quorum.clone(), ("x-max-length", AMQPValue::LongInt(1000))];
    // A release declared it with no arguments.
    for (made, is_classic) in
        [(None, false), (Some(&limited[..1]), false), (Some(&limited), false), (Some(&[]), true)]
    {
        let channel = Channel::new(Kind::RabbitMq);
        let (queue, address) = (format!("{}-hailer-inlet-in", channel.prefix), inlet(&channel));
        if let Some(arguments) = made {
            declare(&queue, arguments).await.unwrap();
        }
        let mut site = Site::with(channel, INLET).await;
        all_are_listening(&site.hailer).await;
        site.database.add_town([1, 0, 0]).await;
        let broker = site.channel.broker();
        publish(&*broker, &address, "", &[alert_at_centre("flood").to_string()]).await;
        site.hailer.sent("flood").await;

        let warned = warnings(&site.hailer, "inlets.in").await;
        assert_eq!(warned.contains("is a classic queue"), is_classic, "{warned}");
        assert_eq!(site.hailer.log().contains("is a classic queue"), is_classic);
        if made.is_none() {
            let own = [quorum.clone(), ("x-delivery-limit", AMQPValue::LongInt(i32::MAX))];
            declare(&queue, &own).await.unwrap();
        }
        if is_classic {
            let accepted = site.channel.section("city") + "queue_type = 'classic'\n" + INLET;
            assert_eq!(
                warnings(&Hailer::prepare(site.database.url(), &accepted), "inlets.in").await,
                ""
            );
        }
        remove(&mut site.hailer, &site.channel, &*broker, &[("in", &address)]).await;
    }
}

#[tokio::test]
async fn a_message_over_the_servers_limit_is_too_large() {
    let mut server = Server::prepare(Kind::RabbitMq);
    server.configure("max_message_size = 2000");
    server.up().await;
    let channel = Channel::on(server.url());
    let to = &channel.alerts()[0];
    let mut link = channel.broker().connect(std::slice::from_ref(to)).await.unwrap();
    // The second time the limit is known.
    for _ in 0..2 {
        only_the_large_one_is_too_large(&mut link, to, 3_000).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn read_ahead_is_bounded() {
    a_listener_reads_only_a_few_megabytes_ahead(Kind::RabbitMq).await;
}

#[tokio::test]
async fn a_message_larger_than_the_read_ahead_arrives() {
    a_large_message_arrives(&Channel::new(Kind::RabbitMq)).await;
}
