use hailer_tests::*;
use serde_json::Value;

use crate::loss::{How, Trial, first_success};
use crate::warnings;

async fn api(cluster: &Cluster, subject: &str) -> Result<Value, String> {
    let client = async_nats::connect(cluster.nodes[0].url()).await.map_err(|it| it.to_string())?;
    let reply = client.request(format!("$JS.API.{subject}"), "".into()).await;
    let reply: Value =
        serde_json::from_slice(&reply.map_err(|it| it.to_string())?.payload).unwrap();
    if reply["error"].is_null() { Ok(reply) } else { Err(reply.to_string()) }
}

/// Waits until a new stream has three replicas, as it does only when all nodes have joined.
async fn whole(cluster: &Cluster) {
    eventually("three nodes", async || {
        let channel = Channel::on(&format!("{}?replicas=3", cluster.url(0)));
        channel.broker().connect(&channel.alerts()).await.map_err(|it| it.to_string())?;
        leader(cluster, &channel).await
    })
    .await;
}

/// The node that leads the channel's stream, once both others are up to date.
async fn leader(cluster: &Cluster, channel: &Channel) -> Result<usize, String> {
    let info = api(cluster, &format!("STREAM.INFO.{}-hailer", channel.prefix)).await?;
    let current = info["cluster"]["replicas"].as_array().into_iter().flatten();
    let is_whole = current.filter(|replica| replica["current"] == true).count() == 2;
    let leader = info["cluster"]["leader"].as_str().and_then(|name| name.parse().ok());
    leader.filter(|_| is_whole).ok_or(info.to_string())
}

#[tokio::test(flavor = "multi_thread")]
async fn losing_a_node_loses_nobody() {
    let (mut cluster, postgres) =
        tokio::join!(Cluster::start(Kind::Nats), Server::start(Kind::Postgres));
    for how in [How::Killed, How::Frozen] {
        for (role, after_leader, is_connected) in [
            ("the leader, connected", 0, true),
            ("the leader", 0, false),
            ("a follower, connected", 1, true),
            ("a follower", 2, false),
        ] {
            whole(&cluster).await;
            let trial = Trial::prepare(&postgres, &cluster.url(0)).await;
            let leader =
                eventually("a leader", async || leader(&cluster, &trial.channel).await).await;
            let lost = (leader + after_leader) % 3;
            let other = (lost + 1) % 3;
            let client = async_nats::connect(cluster.nodes[other].url()).await.unwrap();
            let subject = format!("{}.alerts.low.probe", trial.channel.prefix);
            let recovery = first_success(|| async {
                let reply = client.request(subject.clone(), "".into()).await;
                reply.is_ok_and(|reply| !String::from_utf8_lossy(&reply.payload).contains("error"))
            });
            let url = cluster.url(if is_connected { lost } else { other });
            let log = trial.run((&cluster.nodes[lost], role, how), &url, recovery).await;
            assert!(!is_connected || log.contains("Its messages wait"), "{log}");
            cluster.nodes[lost].up().await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_is_replicated_or_there_is_a_warning() {
    let (cluster, postgres) =
        tokio::join!(Cluster::start(Kind::Nats), Server::start(Kind::Postgres));
    let database = Database::create_on(postgres.url()).await;
    whole(&cluster).await;
    let channel = Channel::on(&cluster.url(0));
    assert_eq!(warnings(&database, &channel.section("city")).await, "");
    let info = api(&cluster, &format!("STREAM.INFO.{}-hailer", channel.prefix)).await.unwrap();
    assert_eq!(info["config"]["num_replicas"], 3);

    let lone = Channel::on(&cluster.url(0)).section("city");
    assert_eq!(warnings(&database, &format!("{lone}replicas = 1")).await, "");
    assert!(warnings(&database, &lone).await.contains("is not replicated"));
}
