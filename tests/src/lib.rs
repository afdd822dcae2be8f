//! The harness for testing Hailer's built programs from outside, on real servers.
//!
//! Whatever goes wrong here panics with the cause, and whatever is made is taken away on drop.

mod api;
mod channel;
mod cluster;
mod consumer;
mod database;
mod dispatcher;
mod kind;
mod locked;
mod paths;
mod pgbouncer;
mod pki;
mod process;
mod proxy;
mod region;
mod router;
mod server;
mod site;
mod standby;
mod wait;

pub use api::{Api, Reply};
pub use channel::Channel;
pub use cluster::Cluster;
pub use consumer::{Consumer, Heard};
pub use database::{CENTRE, Database, alert_at_centre, north_of_centre, resident};
pub use dispatcher::{ADMIN_TOKEN, Hailer};
pub use kind::Kind;
pub use locked::{Account, Locked, Tls};
pub use paths::{data, program, root};
pub use pgbouncer::PgBouncer;
pub use pki::{Pki, signing_key};
pub use process::{Ran, free_port, python, run, unique};
pub use proxy::{Proxy, Transcript};
pub use region::{Agency, Region};
pub use router::Router;
pub use server::Server;
pub use site::Site;
pub use standby::Standby;
pub use wait::{PATIENCE, eventually, until, within};

/// Makes the tests `NAME::rabbitmq`, `NAME::kafka` and so on out of `async fn NAME(kind: Kind)`.
#[macro_export]
macro_rules! on_every_broker {
    ($test:ident) => {
        mod $test {
            $crate::on_every_broker!(@one $test rabbitmq RabbitMq);
            $crate::on_every_broker!(@one $test kafka Kafka);
            $crate::on_every_broker!(@one $test nats Nats);
            $crate::on_every_broker!(@one $test mqtt Mqtt);
            $crate::on_every_broker!(@one $test activemq ActiveMq);
        }
    };
    (@one $test:ident $name:ident $kind:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn $name() {
            super::$test($crate::Kind::$kind).await;
        }
    };
}
