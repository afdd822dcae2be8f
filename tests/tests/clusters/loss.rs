//! Loses one node in the middle of an alert, and measures how soon sending goes on.

use std::time::{Duration, Instant};

use hailer_tests::*;
use sqlx::PgConnection;

const TIERS: [usize; 3] = [1_000, 18_000, 1_000];
const RECIPIENTS: usize = TIERS[0] + TIERS[1] + TIERS[2];
/// Sending has gone on when all who were released at the loss, and so many more, are confirmed.
/// They are enough to fall on every partition.
const MORE: i64 = 100;
const TARGET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum How {
    Killed,
    /// As when its power or network goes: no connection is closed.
    Frozen,
}

/// One alert, with a consumer, on addresses of their own.
pub struct Trial {
    pub channel: Channel,
    consumer: Consumer,
    database: Database,
}

impl Trial {
    /// The consumer declares what it reads, through the first host of `url`.
    pub async fn prepare(postgres: &Server, url: &str) -> Self {
        let channel = Channel::on(url);
        let consumer = channel.consume_durably().await;
        Self { channel, consumer, database: Database::create_on(postgres.url()).await }
    }

    /// Hailer is given `url`. `recovery` ends when another client finds that the cluster, without
    /// `node`, takes messages again. It returns the dispatcher's log, and leaves the node dead.
    pub async fn run(
        self,
        (node, role, how): (&Server, &str, How),
        url: &str,
        recovery: impl Future<Output = ()>,
    ) -> String {
        let Self { channel, consumer, database } = self;
        let hailer = Hailer::start(&database, &channel.section_by_way_of("city", url)).await;
        hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;
        database.add_town(TIERS).await;
        let db = &mut database.connect().await;
        hailer.raise(&alert_at_centre("flood")).await;
        settled(db, 2 * TIERS[0] as i64).await;

        let lost = Instant::now();
        match how {
            How::Killed => node.kill().await,
            How::Frozen => node.freeze().await,
        }
        let (_, released) = marks(db).await;
        assert!(
            released + MORE < (TIERS[0] + TIERS[1]) as i64,
            "the loss came too late: {released}"
        );
        let recovered = async {
            within("the cluster to recover", recovery).await;
            lost.elapsed()
        };
        let resumed = async {
            settled(db, released + MORE).await;
            lost.elapsed()
        };
        let (recovered, resumed) = tokio::join!(recovered, resumed);

        let progress = hailer.sent("flood").await;
        for (tier, size) in ["high", "medium", "low"].into_iter().zip(TIERS) {
            assert_eq!(progress["brokers"]["city"][tier]["confirmed"], size, "{progress}");
        }
        if how == How::Frozen {
            node.kill().await;
        }
        let heard = consumer.told("hailer.alert", "flood", RECIPIENTS).await;
        assert!(consumer.recipients().into_iter().eq((0..RECIPIENTS).map(resident)));
        println!(
            "{:9}{role:34}{:8}0 of {RECIPIENTS} lost, {:5} heard again; after the loss the cluster \
             recovered in {:4.1} s, and sending went on in {:4.1} s",
            node.kind(),
            format!("{how:?}"),
            heard.len() - RECIPIENTS,
            recovered.as_secs_f64(),
            resumed.as_secs_f64(),
        );
        assert!(resumed <= recovered + TARGET, "sending went on too late");
        hailer.log()
    }
}

/// How many are confirmed with no gap before them, and how many have been released.
async fn marks(db: &mut PgConnection) -> (i64, i64) {
    let sql = "SELECT coalesce(sum(settled), 0), coalesce(sum(released), 0) FROM runs";
    sqlx::query_as(sql).fetch_one(db).await.unwrap()
}

async fn settled(db: &mut PgConnection, count: i64) {
    within("sending to go on", async {
        while marks(db).await.0 < count {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// Begins `attempt` every 200 ms until one succeeds, so that one which hangs delays no other.
pub async fn first_success<F: Future<Output = bool>>(attempt: impl Fn() -> F) {
    use futures_util::StreamExt;
    let mut attempts = futures_util::stream::FuturesUnordered::new();
    let mut tick = tokio::time::interval(Duration::from_millis(200));
    loop {
        tokio::select! {
            _ = tick.tick() => attempts.push(tokio::time::timeout(Duration::from_secs(3), attempt())),
            Some(done) = attempts.next() => if done == Ok(true) { return },
        }
    }
}
