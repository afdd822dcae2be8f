//! A primary with a synchronous standby, and the loss of either.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use hailer_tests::{
    CENTRE, Channel, Consumer, Database, Hailer, Kind, Proxy, Server, Site, Standby,
    alert_at_centre, resident, until,
};
use serde_json::json;

use super::{check, logged, warned};

struct Cluster {
    database: Database,
    /// The same database, on the standby.
    copy: Database,
    standby: Standby,
    primary: Server,
    consumer: Consumer,
    channel: Channel,
}

impl Cluster {
    async fn start() -> Self {
        let primary = Server::start(Kind::Postgres).await;
        let database = Database::create_on(primary.url()).await;
        let standby = Standby::of(&primary).await;
        let copy = Database::at(&standby.url_for(database.url()));
        let channel = Channel::new(Kind::Nats);
        Self { database, copy, standby, primary, consumer: channel.consume().await, channel }
    }

    /// A URL with both hosts, in this order.
    fn url_of(&self, first: &Server, second: &Server) -> String {
        let hosts = format!(":{},127.0.0.1:{}/", first.port(), second.port());
        let url = self.database.url().replace(&format!(":{}/", self.primary.port()), &hosts);
        url + "?target_session_attrs=read-write"
    }

    async fn dispatcher(&self, url: &str) -> Hailer {
        let mut hailer = Hailer::prepare(url, &self.channel.section("city"));
        hailer.up().await;
        hailer
    }

    /// Waits until a commit that adds an alert is waiting for the standby.
    async fn alert_waits_for_the_standby(&self) {
        let waits = "EXISTS (SELECT FROM pg_stat_activity JOIN pg_locks USING (pid)
            WHERE wait_event = 'SyncRep' AND relation = 'alerts'::regclass
                AND mode = 'RowExclusiveLock')";
        until("the alert's commit", async || self.database.holds(waits).await).await;
    }
}

/// Posts an alert until it is accepted, as a client that is told to try again does.
async fn raise_until_accepted(hailer: &Hailer, id: &str) {
    until("the alert to be accepted", async || {
        let reply = hailer.post("/v1/alerts", &alert_at_centre(id)).await;
        assert!(matches!(reply.status, 200 | 202 | 503), "{}: {}", reply.status, reply.text);
        reply.status != 503
    })
    .await;
}

/// Insists that `count` people are told, each under one id, and counted once.
async fn assert_told_once(hailer: &Hailer, consumer: &Consumer, id: &str, count: usize) {
    let heard = consumer.told("hailer.alert", id, count).await;
    let mut ids = BTreeMap::<&str, BTreeSet<&str>>::new();
    for message in &heard {
        message.recipients().for_each(|to| _ = ids.entry(to).or_default().insert(message.id()));
    }
    assert!(ids.len() == count && ids.values().all(|ids| ids.len() == 1));
    let progress = hailer.sent(id).await;
    let confirmed = |tier| progress["brokers"]["city"][tier]["confirmed"].as_u64().unwrap_or(0);
    let confirmed: u64 = ["high", "medium", "low"].map(confirmed).iter().sum();
    assert_eq!(confirmed, count as u64, "{progress}");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Loss {
    Killed,
    /// As when its machine dies: no connection is closed, and nothing is answered.
    Frozen,
    /// The URL has one address, which is moved to the standby.
    FrozenBehindOneAddress,
}

async fn promote_in_mid_alert(loss: Loss) {
    // A lane runs at most two windows ahead of what it has recorded, so it reaches the second of
    // these only by writing to the new primary.
    let (stuck, beyond) = (resident(1_000), resident(2_200));
    let tiers = if crate::faults::whole() { [500, 39_500, 10_000] } else { [200, 2_100, 200] };
    let cluster = Cluster::start().await;
    let Cluster { database, copy, standby, primary, consumer, channel } = &cluster;
    let (address, broker) = (Proxy::start(database.url()).await, Proxy::start(&channel.url).await);
    let url = match loss {
        Loss::FrozenBehindOneAddress => address.url().to_owned(),
        _ => cluster.url_of(&standby.server, primary),
    };
    let mut hailer = Hailer::prepare(&url, &channel.section_by_way_of("city", broker.url()));
    hailer.up().await;
    database.add_town(tiers).await;

    broker.withhold_from(&stuck);
    hailer.raise(&alert_at_centre("flood")).await;
    broker.withholding().await;
    match loss {
        Loss::Killed => primary.kill().await,
        _ => primary.freeze().await,
    }
    broker.withhold_from(&beyond);
    assert_eq!(broker.count(&beyond), 0);
    let promoted = Instant::now();
    standby.promote().await;
    address.redirect(copy.url());
    broker.withholding().await;
    println!("Postgres {loss:?}: sending went on {:.1?} after the promotion", promoted.elapsed());
    broker.release();
    let everyone = tiers.iter().sum();
    assert_told_once(&hailer, consumer, "flood", everyone).await;

    // Every part of the dispatcher has moved: the mirror, the listener and all other tasks.
    copy.execute("DELETE FROM subscribers WHERE id > 'r0000000'").await;
    copy.add_homes([("newcomer".to_owned(), CENTRE)]).await;
    assert_eq!(warned(&hailer, consumer, "next").await, ["newcomer".into(), resident(0)].into());
    let listens = "EXISTS (SELECT FROM pg_stat_activity WHERE query LIKE 'LISTEN%')";
    until("the listener", async || copy.holds(listens).await).await;
    hailer.get_until("/readyz", |ready| ready.get("failing_tasks").is_none()).await;
    let (ok, detail) = check(&hailer).await;
    assert!(ok, "{detail}");
    if loss != Loss::Killed {
        primary.kill().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn promotion_after_the_primary_is_killed_loses_nobody() {
    promote_in_mid_alert(Loss::Killed).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn promotion_after_the_primary_falls_silent_loses_nobody() {
    promote_in_mid_alert(Loss::Frozen).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn promotion_behind_one_address_loses_nobody() {
    promote_in_mid_alert(Loss::FrozenBehindOneAddress).await;
}

#[tokio::test]
async fn an_address_that_leads_to_a_standby_for_a_while() {
    let cluster = Cluster::start().await;
    let Cluster { database, copy, consumer, .. } = &cluster;
    let address = Proxy::start(database.url()).await;
    let hailer = cluster.dispatcher(address.url()).await;
    database.add_town([3, 2, 1]).await;

    address.redirect(copy.url());
    address.cut();
    address.mend();
    logged(&hailer, "read-only, as a standby is").await;
    let alert = alert_at_centre("refused");
    let (ready, raised, (ok, detail)) =
        tokio::join!(hailer.get("/readyz"), hailer.post("/v1/alerts", &alert), check(&hailer));
    assert_eq!((ready.status, raised.status), (503, 503), "{}", raised.text);
    assert!(!ok && detail.contains("read-only"), "{detail}");

    // The connections to the standby are not closed, so any that the dispatcher kept would fail.
    address.redirect(database.url());
    hailer.get_until("/readyz", |ready| ready.get("failing_tasks").is_none()).await;
    for id in ["a", "b", "c", "d"] {
        assert_eq!(warned(&hailer, consumer, id).await.len(), 6);
    }

    // A primary can also turn read-only under the connections that it has.
    database.execute("ALTER SYSTEM SET default_transaction_read_only = on").await;
    database.execute("SELECT pg_reload_conf()").await;
    until("503", async || hailer.get("/readyz").await.status == 503).await;
    hailer.post("/v1/alerts", &alert).await.expect(503);
    assert!(!hailer.log().contains("a fault in Hailer"), "{}", hailer.log());
}

#[tokio::test]
async fn alerts_are_refused_while_the_standby_is_lost_and_readiness_says_so() {
    let mut cluster = Cluster::start().await;
    let hailer = cluster.dispatcher(cluster.database.url()).await;
    cluster.database.add_town([3, 2, 1]).await;

    cluster.standby.server.kill().await;
    logged(&hailer, "cannot use the database").await;
    let alert = alert_at_centre("refused");
    let (ready, raised, (ok, detail)) =
        tokio::join!(hailer.get("/readyz"), hailer.post("/v1/alerts", &alert), check(&hailer));
    assert!(!ok && detail.contains("synchronous standby"), "{detail}");
    assert!(ready.expect(503)["detail"].to_string().contains("synchronous standby"), "{ready:?}");
    assert!(raised.expect(503)["detail"].to_string().contains("nothing was stored"), "{raised:?}");

    cluster.standby.up().await;
    raise_until_accepted(&hailer, "flood").await;
    hailer.get("/v1/alerts/refused").await.expect(404);
    assert_told_once(&hailer, &cluster.consumer, "flood", 6).await;
    hailer.get_until("/readyz", |ready| ready.get("failing_tasks").is_none()).await;
}

#[tokio::test]
async fn a_commit_in_doubt_is_sent_once_and_the_former_primary_is_not_used() {
    let mut cluster = Cluster::start().await;
    let url = cluster.url_of(&cluster.primary, &cluster.standby.server);
    let mut hailer = cluster.dispatcher(&url).await;
    cluster.database.add_town([3, 2, 1]).await;

    cluster.standby.server.freeze().await;
    let alert = alert_at_centre("flood");
    let (reply, ()) = tokio::join!(hailer.post("/v1/alerts", &alert), async {
        cluster.alert_waits_for_the_standby().await;
        assert!(cluster.consumer.heard().is_empty(), "what a promotion could undo was sent");
        cluster.primary.kill().await;
    });
    let detail = reply.expect(503)["detail"].to_string();
    assert!(detail.contains("`flood` may have been stored, and may yet be sent"), "{detail}");
    let says_why = async || hailer.get("/v1/status").await.text.contains("takes writes");
    until("the status to give the cause", says_why).await;
    cluster.standby.server.thaw().await;
    cluster.standby.promote().await;
    raise_until_accepted(&hailer, "flood").await;
    assert_told_once(&hailer, &cluster.consumer, "flood", 6).await;

    // It comes back taking writes, and is first in the URL.
    std::fs::write(cluster.primary.folder().join("data/postgresql.auto.conf"), "").unwrap();
    cluster.primary.up().await;
    hailer.kill();
    hailer.up().await;
    hailer.raise(&alert_at_centre("next")).await;
    assert!(cluster.copy.holds("EXISTS (SELECT FROM alerts WHERE id = 'next')").await);
    cluster.standby.server.kill().await;
    logged(&hailer, "it is a former primary").await;
    assert_eq!(hailer.get("/readyz").await.status, 503);
}

/// A standby gives out again the transaction ids that never reached it. Which those are is a race,
/// so this leaves the database as a promotion would.
#[tokio::test]
async fn a_receipt_under_a_reused_transaction_id_is_counted() {
    let Site { hailer, database, .. } =
        &Site::with(Channel::new(Kind::Nats), "receipts = true").await;
    database.add_town([2, 0, 0]).await;
    hailer.raise(&alert_at_centre("flood")).await;
    hailer.sent("flood").await;
    let receipt = json!({"subject": "flood", "version": 1, "recipient": resident(0),
                         "broker": "city", "status": "delivered"});
    hailer.post("/v1/receipts", &receipt).await.ok();
    let reached = async || hailer.get("/v1/alerts/flood").await.ok()["people"]["reached"].take();
    assert_eq!(reached().await, 1);
    let promotion = "DELETE FROM registry_era;
        INSERT INTO recipient_receipts (version, broker, status, round, keys, xid)
        SELECT version, broker, status, round, '\\x0100000002000000', '3' FROM recipient_receipts";
    database.execute(promotion).await;
    assert_eq!(reached().await, 2);
}
