use hailer_tests::*;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Connection, ConnectionProperties};

use crate::loss::{How, Trial, first_success};

/// Each try has its own channel, because one that has met a frozen leader is stuck for a minute.
async fn is_taken(client: &Connection, key: &str) -> lapin::Result<bool> {
    let channel = client.create_channel().await?;
    channel.confirm_select(ConfirmSelectOptions::default()).await?;
    let (options, properties) = (BasicPublishOptions::default(), BasicProperties::default());
    let sent = channel.basic_publish("hailer".into(), key.into(), options, b"", properties);
    Ok(sent.await?.await?.is_ack())
}

/// The consumer's queue is declared by the adapter, as an inlet's is. So this also shows that such a
/// queue outlasts its node.
#[tokio::test(flavor = "multi_thread")]
async fn losing_a_node_loses_nobody() {
    let (mut cluster, postgres) =
        tokio::join!(Cluster::start(Kind::RabbitMq), Server::start(Kind::Postgres));
    let mut leader = 0;
    for how in [How::Killed, How::Frozen] {
        for (role, after_leader, is_connected) in [
            ("the leader, connected", 0, true),
            ("the leader", 0, false),
            ("a follower, connected", 1, true),
            ("a follower", 2, false),
        ] {
            leader = (leader + 1) % 3;
            let trial = Trial::prepare(&postgres, &cluster.url(leader)).await;
            let lost = (leader + after_leader) % 3;
            let other = (lost + 1) % 3;
            let client =
                Connection::connect(cluster.nodes[other].url(), ConnectionProperties::default());
            let client = client.await.unwrap();
            let key = format!("{}.alerts.low.probe", trial.channel.prefix);
            let recovery =
                first_success(|| async { is_taken(&client, &key).await.unwrap_or(false) });
            let url = cluster.url(if is_connected { lost } else { other });
            let log = trial.run((&cluster.nodes[lost], role, how), &url, recovery).await;
            assert!(!is_connected || log.contains("Its messages wait"), "{log}");
            cluster.nodes[lost].up().await;
        }
    }
}
