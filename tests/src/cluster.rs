//! Three private servers of one kind, joined into a cluster.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use futures_util::future::join_all;
use tokio::net::TcpStream;

use crate::{Kind, Server, free_port, unique, until};

/// Kafka, NATS or RabbitMQ, with the time-outs and the replication that each has by default.
/// RabbitMQ needs what `scripts/faults clusters` sets up.
pub struct Cluster {
    pub nodes: [Server; 3],
    /// Erlang's name server, which RabbitMQ's nodes share. It ends when its input closes.
    names: Option<Child>,
}

impl Cluster {
    /// Starts the nodes, and waits until each serves.
    pub async fn start(kind: Kind) -> Self {
        let mut cluster = Self { nodes: [kind; 3].map(Server::prepare), names: None };
        match kind {
            Kind::Kafka => cluster.join_kafka(),
            Kind::Nats => cluster.join_nats(),
            Kind::RabbitMq => cluster.join_rabbitmq().await,
            _ => panic!("there is no cluster of {kind}"),
        }
        join_all(cluster.nodes.iter_mut().map(Server::up)).await;
        cluster
    }

    /// The URL of these nodes, in this order.
    pub fn url_of(&self, nodes: impl IntoIterator<Item = usize>) -> String {
        self.nodes[0].url().replace(&self.hosts([0]), &self.hosts(nodes))
    }

    /// The URL of all nodes, beginning with `first`.
    pub fn url(&self, first: usize) -> String {
        self.url_of((first..first + 3).map(|node| node % 3))
    }

    /// `HOST:PORT,HOST:PORT…` for clients.
    pub fn hosts(&self, nodes: impl IntoIterator<Item = usize>) -> String {
        let host = |node: usize| format!("127.0.0.1:{}", self.nodes[node].port());
        nodes.into_iter().map(host).collect::<Vec<_>>().join(",")
    }

    /// A node's id is its index. Each is both a broker and a controller.
    fn join_kafka(&self) {
        let voter = |(id, node): (usize, &Server)| format!("{id}@127.0.0.1:{}", node.ports()[1]);
        let voters: Vec<_> = self.nodes.iter().enumerate().map(voter).collect();
        for (id, node) in self.nodes.iter().enumerate() {
            // This undoes what `Server` and `deploy/kafka` set for a lone node.
            node.configure(&format!(
                "node.id={id}\ncontroller.quorum.voters={}\noffsets.topic.replication.factor=3\n\
                 broker.session.timeout.ms=9000\nbroker.heartbeat.interval.ms=2000",
                voters.join(",")
            ));
        }
    }

    /// A node's name is its index.
    fn join_nats(&self) {
        let route = |node: &Server| format!("\"nats://127.0.0.1:{}\"", node.ports()[1]);
        let routes = self.nodes.each_ref().map(route).join(", ");
        for (name, node) in self.nodes.iter().enumerate() {
            node.configure(&format!(
                "server_name: \"{name}\"\n\
                 cluster {{ name: hailer, listen: \"127.0.0.1:{}\", routes: [{routes}] }}",
                node.ports()[1]
            ));
        }
    }

    async fn join_rabbitmq(&mut self) {
        assert!(std::env::var_os("HAILER_RABBITMQ_4").is_some(), "run scripts/faults clusters");
        let port = free_port();
        let names = Command::new("sh")
            .args(["-c", r#"epmd -address 127.0.0.1 -port "$0" & read -r _; kill $!"#])
            .arg(port.to_string())
            .stdin(Stdio::piped())
            .spawn();
        self.names = Some(names.expect("sh runs"));
        until("epmd", async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await;

        let peer = |(index, node): (usize, &Server)| {
            let name = format!("hailer-{}@localhost", node.ports()[2]);
            format!("cluster_formation.classic_config.nodes.{} = {name}\n", index + 1)
        };
        let (peers, cookie): (String, _) =
            (self.nodes.iter().enumerate().map(peer).collect(), unique());
        for node in &self.nodes {
            let [clients, _, peers_port] = node.ports();
            node.write("ports", &format!("{clients} {port} {peers_port}\n"));
            let cookie = node.write(".erlang.cookie", &cookie);
            fs::set_permissions(cookie, fs::Permissions::from_mode(0o400)).unwrap();
            // As by default, a queue is led by the node through which it was declared.
            node.configure(&format!(
                "cluster_formation.peer_discovery_backend = classic_config\n{peers}\
                 queue_leader_locator = client-local"
            ));
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.names.as_mut().map(Child::wait);
    }
}
