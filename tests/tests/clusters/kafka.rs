use std::time::Duration;

use hailer_tests::*;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::loss::{How, Trial};
use crate::warnings;

fn config(hosts: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", hosts).set("log_level", "0");
    config
}

fn admin(hosts: &str) -> AdminClient<DefaultClientContext> {
    config(hosts).create().unwrap()
}

/// Each partition's leader and in-sync replicas, as a new client finds them through `hosts`.
async fn partitions(hosts: &str, topic: &str) -> Vec<(i32, Vec<i32>)> {
    let (admin, topic) = (admin(hosts), topic.to_owned());
    let fetch = move || {
        let metadata =
            admin.inner().fetch_metadata(Some(&topic), Duration::from_millis(500)).ok()?;
        let partitions = metadata.topics().first()?.partitions().iter();
        Some(partitions.map(|partition| (partition.leader(), partition.isr().to_vec())).collect())
    };
    tokio::task::spawn_blocking(fetch).await.unwrap().unwrap_or_default()
}

async fn all_in_sync(cluster: &Cluster, topic: &str) {
    until("three replicas in sync", async || {
        let found = partitions(&cluster.hosts(0..3), topic).await;
        !found.is_empty() && found.iter().all(|(_, in_sync)| in_sync.len() == 3)
    })
    .await;
}

/// Creates a topic whose partitions are on these nodes.
async fn create(cluster: &Cluster, topic: &str, nodes: &[&[i32]], min_in_sync: &str) {
    let new = NewTopic::new(topic, nodes.len() as i32, TopicReplication::Variable(nodes));
    let new = new.set("min.insync.replicas", min_in_sync);
    let created = admin(&cluster.hosts(0..3)).create_topics([&new], &AdminOptions::new()).await;
    created.unwrap().remove(0).unwrap();
}

/// The node that leads the controllers.
fn controller(cluster: &Cluster) -> usize {
    let states = cluster.nodes.iter().map(|node| {
        let state = node.folder().join("data/__cluster_metadata-0/quorum-state");
        serde_json::from_slice::<Value>(&std::fs::read(state).unwrap()).unwrap()
    });
    let newest =
        states.max_by_key(|state| (state["leaderEpoch"].as_i64(), state["leaderId"].as_i64()));
    newest.unwrap()["leaderId"].as_u64().unwrap() as usize
}

/// Hailer is connected to every node, and each leads two of the six partitions.
#[tokio::test(flavor = "multi_thread")]
async fn losing_a_node_loses_nobody() {
    let (mut cluster, postgres) =
        tokio::join!(Cluster::start(Kind::Kafka), Server::start(Kind::Postgres));
    for how in [How::Killed, How::Frozen] {
        for (role, after_controller) in
            [("a leader and the controller", 0), ("a leader", 1), ("another leader", 2)]
        {
            let trial =
                Trial::prepare(&postgres, &format!("{}?partitions=6", cluster.url(0))).await;
            let topic = format!("{}.alerts.medium", trial.channel.prefix);
            all_in_sync(&cluster, &topic).await;
            let lost = (controller(&cluster) + after_controller) % 3;
            let others = cluster.hosts([(lost + 1) % 3, (lost + 2) % 3]);
            let before = partitions(&others, &topic).await;
            assert!(before.iter().any(|(leader, _)| *leader == lost as i32), "{before:?}");
            // Until then every partition waits for the lost node, as its leader or as a replica.
            let recovery = until("the node to be out of every partition", async || {
                let found = partitions(&others, &topic).await;
                let is_back = |(leader, in_sync): &(i32, Vec<i32>)| {
                    *leader >= 0 && !in_sync.contains(&(lost as i32))
                };
                !found.is_empty() && found.iter().all(is_back)
            });
            trial.run((&cluster.nodes[lost], role, how), &cluster.url(lost), recovery).await;
            cluster.nodes[lost].up().await;
            all_in_sync(&cluster, &topic).await;
        }
    }
}

async fn cause(hailer: &Hailer, alert: &str, tier: &str, words: &str) -> Value {
    let has = |cause: &Value| cause.as_str().is_some_and(|cause| cause.contains(words));
    let path = format!("/v1/alerts/{alert}");
    hailer.get_until(&path, |progress| has(&progress["brokers"]["city"][tier]["cause"])).await
}

/// One cluster serves for all of this, since it is slow to start.
#[tokio::test(flavor = "multi_thread")]
async fn topics_are_replicated_and_a_stalled_partition_holds_up_nothing_else() {
    const TOWN: usize = 4_000;
    let (mut cluster, postgres) =
        tokio::join!(Cluster::start(Kind::Kafka), Server::start(Kind::Postgres));
    let database = Database::create_on(postgres.url()).await;
    let fresh = Channel::on(&cluster.url(0));
    assert_eq!(warnings(&database, &fresh.section("city")).await, "");
    all_in_sync(&cluster, &format!("{}.alerts.high", fresh.prefix)).await;

    let channel = Channel::on(&cluster.url(0));
    let topic = |name| format!("{}.{name}", channel.prefix);
    create(&cluster, &topic("alerts.high"), &[&[0], &[1], &[0], &[2]], "1").await;
    create(&cluster, &topic("in"), &[&[0], &[2]], "1").await;
    create(&cluster, &topic("drills.alerts.medium"), &[&[0, 1, 2]], "3").await;
    let settings = channel.section("city") + "[inlets.in]\nkind = 'alerts'\naddress = 'in'\n";
    let warned = warnings(&database, &settings).await;
    assert!(warned.contains(&topic("alerts.high")) && warned.contains(&topic("in")), "{warned}");
    assert!(!warned.contains(&topic("alerts.low")), "{warned}");

    let consumer = channel.consume_durably().await;
    let hailer = Hailer::start(&database, &settings).await;
    hailer.get_until("/v1/inlets", |list| list["inlets"][0]["up"] == true).await;
    database.add_town([TOWN, 0, 5]).await;
    cluster.nodes[2].kill().await;
    until("a partition to have no leader", async || {
        partitions(&cluster.hosts(0..2), &topic("alerts.high")).await.iter().any(|it| it.0 < 0)
    })
    .await;

    // All whose partition has a leader are sent to, and the cause is named for the rest.
    hailer.raise(&alert_at_centre("flood")).await;
    cause(&hailer, "flood", "high", "partition 3 of the topic").await;
    let high =
        |progress: &Value| progress["brokers"]["city"]["high"]["confirmed"].as_u64().unwrap();
    hailer.get_until("/v1/alerts/flood", |progress| high(progress) > 2_900).await;
    hailer
        .get_until("/v1/status", |status| {
            status["brokers"][0]["cause"].to_string().contains("no leader")
        })
        .await;
    assert!(hailer.log().contains("has no leader"));
    let low_is_sent = |progress: &Value| progress["brokers"]["city"]["low"]["confirmed"] == 5;
    hailer.get_until("/v1/alerts/flood", low_is_sent).await;

    // A less urgent alert passes, and it comes through the inlet's partition that is left.
    let unread = |list: &Value| list["inlets"][0]["warnings"].to_string().contains("has no leader");
    hailer.get_until("/v1/inlets", |list| list["inlets"][0]["up"] == true && unread(list)).await;
    let from_south = |id, miles: f64| {
        let mut alert = alert_at_centre(id);
        alert["area"]["lat"] = json!(north_of_centre(-miles).0);
        alert
    };
    let producer: FutureProducer = config(&cluster.hosts(0..2)).create().unwrap();
    let (inlet, body) = (topic("in"), from_south("far", 20.0).to_string());
    let record = FutureRecord::<str, _>::to(&inlet).partition(0).payload(&body);
    producer.send(record, PATIENCE).await.unwrap();
    assert_eq!(hailer.sent("far").await["brokers"]["city"]["low"]["confirmed"], TOWN + 5);

    let mut drill = from_south("drill", 10.0);
    drill["drill"] = true.into();
    hailer.raise(&drill).await;
    cause(&hailer, "drill", "medium", "too few in-sync replicas").await;
    assert!(high(&hailer.get("/v1/alerts/flood").await.ok()) < 3_100);

    cluster.nodes[2].up().await;
    hailer.sent("drill").await;
    assert_eq!(high(&hailer.sent("flood").await), TOWN as u64);
    consumer.told("hailer.alert", "flood", TOWN + 5).await;
    hailer.get_until("/v1/inlets", |list| list["inlets"][0]["up"] == true && !unread(list)).await;
}
