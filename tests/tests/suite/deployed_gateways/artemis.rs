//! ActiveMQ Artemis.

use std::process::Stdio;
use std::sync::Arc;

use hailer_adapters::conformance::{self, Cut, Harness, checks, confirm, message, send};
use hailer_adapters::raw::async_trait;
use hailer_adapters::{Broker, Fanout, Outcome, Settings};
use hailer_tests::*;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;
use crate::inlets::{all_are_listening, publish};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_stock_server_delivers_and_feeds_inlets() {
    let server = artemis("").await;
    let config = "[inlets.in]\nkind = 'alerts'\naddress = 'inbound'\n\
                  [inlets.at]\nkind = 'positions'\naddress = 'positions/{id}'";
    let site = Site::with(Channel::on(server.url()), config).await;
    let Site { hailer, channel, database } = &site;
    database.add_town([150, 100, 50]).await;
    all_are_listening(hailer).await;
    for name in ["brokers.city", "inlets.in", "inlets.at"] {
        let check = hailer.checked(name).await;
        assert_eq!(check["ok"], true, "{check}");
    }

    let inbound = channel.destination(&["inbound"], Fanout::Batch);
    publish(&*channel.broker(), &inbound, "", &[alert_at_centre("flood").to_string()]).await;
    hailer.get_until("/v1/alerts", |list| list.to_string().contains("flood")).await;
    assert_eq!(total(&hailer.sent("flood").await, "confirmed"), 300);
    // It comes late, and finds them all in the queues that the manual names, by another protocol.
    let mut gateway = python("docs/consumers/from_activemq.py");
    gateway.args([server.url(), "--prefix", &channel.prefix]).stdout(Stdio::piped());
    let mut gateway = gateway.spawn().unwrap();
    let mut lines = BufReader::new(gateway.stdout.take().unwrap()).lines();
    let mut told = 0;
    while told < 300 {
        let line = within("the gateway", lines.next_line()).await.unwrap().expect("it goes on");
        told += usize::from(line.contains("river"));
    }

    let positions = channel.destination(&["positions"], Fanout::Direct);
    let report = json!({"lat": 12.5, "lon": 1}).to_string();
    publish(&*channel.broker(), &positions, &resident(1), &[report]).await;
    until("the position", async || {
        let stored = sqlx::query("SELECT FROM positions WHERE lat = 12.5");
        stored.fetch_optional(&mut database.connect().await).await.unwrap().is_some()
    })
    .await;
}

/// As one test, so that one server does for all.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_conforms() {
    let server = artemis("").await;
    let at = At(server.url().into());
    tokio::join!(
        conformance::run(&at, checks::each_fanout_arrives_with_its_recipient_and_content_type),
        conformance::run(&at, checks::awkward_ids_reach_their_own_address_and_no_other),
        conformance::run(&at, checks::many_in_flight_arrive_whole_and_in_order),
        conformance::run(&at, checks::unrouted_is_reported_for_the_right_messages),
        conformance::run(&at, checks::a_durable_listener_gets_again_what_it_did_not_acknowledge),
        conformance::run(&at, checks::expired_and_repeated_messages_are_dropped_where_promised),
        conformance::run(&at, checks::an_impossible_address_is_refused_and_the_link_lives),
        conformance::run(&at, checks::tiers_may_share_one_name),
        conformance::run(&at, checks::listeners_compete_only_where_promised),
        conformance::run(&at, checks::a_lost_connection_fails_an_idle_link_and_listener),
    );
}

struct At(String);

fn open(url: &str) -> Arc<dyn Broker> {
    hailer_adapters::open(Settings::new("test", url)).unwrap()
}

#[async_trait]
impl Harness for At {
    fn open(&self, _: &str) -> Arc<dyn Broker> {
        open(&self.0)
    }

    async fn open_with_cut(&self, _: &str) -> (Arc<dyn Broker>, Cut) {
        let proxy = Proxy::start(&self.0).await;
        (open(proxy.url()), Box::new(move || proxy.cut()))
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn what_it_will_not_take_is_named_and_holds_up_nothing_else() {
    let server = artemis(
        "addressSettings.\"bare.#\".autoCreateQueues=false\n\
         addressSettings.\"other.#\".autoCreateQueues=false\n\
         addressSettings.\"none.#\".autoCreateAddresses=false\n\
         addressSettings.\"none.#\".autoCreateQueues=false\n\
         addressSettings.\"*.dispatch.full\".maxSizeMessages=1\n\
         addressSettings.\"*.dispatch.full\".addressFullMessagePolicy=FAIL",
    )
    .await;
    let database = Database::create().await;
    for (prefix, declare, text) in [
        ("bare", true, "AMQ339011"),
        ("other", false, "AMQ339011"),
        ("none", false, "does not exist"),
    ] {
        let mut channel = Channel::on(server.url());
        channel.prefix = prefix.into();
        let inlet = "[inlets.in]\nkind = 'alerts'\naddress = 'inbound'";
        let config = format!("{}declare = {declare}\n{inlet}", channel.section("city"));
        let hailer = Hailer::prepare(database.url(), &config);
        let check = hailer.checked("brokers.city").await;
        assert!(check["ok"] == false && check["detail"].to_string().contains(text), "{check}");
        assert_eq!(hailer.checked("inlets.in").await["ok"], false);
    }

    let channel = Channel::on(server.url());
    let (broker, to) = (channel.broker(), channel.dispatch());
    let mut link = broker.connect(&to).await.unwrap();
    confirm(&mut link, vec![message(0, &to[0], "full")]).await;
    for _ in 0..3 {
        let unit = |ticket| if ticket % 2 == 0 { "full" } else { "free" };
        let outcomes =
            send(&mut link, (0..40).map(|n| message(n, &to[0], unit(n))).collect()).await;
        assert!(
            outcomes.iter().skip(1).step_by(2).all(|it| *it == Outcome::Confirmed),
            "{outcomes:?}"
        );
        let Outcome::Retry(error) = &outcomes[38] else { panic!("{outcomes:?}") };
        assert!(error.to_string().contains("dispatch.full`: AMQ339011"), "{error}");
    }
}
