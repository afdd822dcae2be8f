//! The clients, and the consumers that receive for them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use hailer_adapters::{Destination, Error, Listener, Subscription};
use hailer_core::{Point, Tier};
use rand::RngExt;
use rand::rngs::StdRng;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::lab::residents::{self, MILE_M};
use crate::lab::{BrokerSetup, Lab, with_timeout};

/// How long after the last arrival, once all is sent, the rest count as lost.
const LOSS_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to go on listening for repeats once everyone has received.
const REPEAT_TIMEOUT: Duration = Duration::from_millis(30);

pub struct Client {
    pub home: Point,
    /// Metres east and north of the emergency.
    pub offset: (f64, f64),
    pub distance_m: f64,
    pub tier: Tier,
}

/// Places a third of the clients in each ten-mile ring, away from its edges. They are sorted
/// nearest first, which is also the order of their ids.
pub fn scatter(count: usize, random: &mut StdRng) -> Vec<Client> {
    let mut clients: Vec<Client> = (0..count)
        .map(|n| {
            let miles = 10.0 * (n % 3) as f64 + random.random_range(0.2..9.8);
            let offset = residents::anywhere_at(miles * MILE_M, random);
            let home = residents::place(offset.0, offset.1);
            let distance_m = home.distance(residents::centre()).metres();
            Client { home, offset, distance_m, tier: Tier::ALL[n % 3] }
        })
        .collect();
    clients.sort_by(|one, other| one.distance_m.total_cmp(&other.distance_m));
    clients
}

/// Makes the clients the only subscribers in the scratch schema with this label.
pub async fn register(lab: &Lab, label: &str, clients: &[Client]) -> Result<()> {
    let homes: Vec<Point> = clients.iter().map(|client| client.home).collect();
    residents::register(&mut lab.database(label).await?, &homes).await
}

/// What one client received in one trial.
#[derive(Clone, Copy, Default)]
pub struct Receipt {
    /// The time from the request to the first copy, or `None` if the message was lost.
    pub latency_ms: Option<f64>,
    pub repeats: u32,
}

pub struct Arrival {
    pub at: Instant,
    /// The client whose connection it arrived on, or `None` for a shared connection.
    client: Option<usize>,
    body: Bytes,
}

impl Arrival {
    fn about(&self, subject: &str) -> Option<Data<'_>> {
        let event = serde_json::from_slice::<Event<'_>>(&self.body).ok()?;
        (event.subject == subject).then_some(event.data)
    }

    /// How many it names, if it is a message of this alert.
    pub fn recipients_of(&self, subject: &str) -> usize {
        self.about(subject).map_or(0, |data| data.recipients.len())
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    subject: &'a str,
    #[serde(borrow)]
    data: Data<'a>,
}

#[derive(Deserialize)]
struct Data<'a> {
    tier: Tier,
    #[serde(borrow)]
    recipients: Vec<&'a str>,
}

pub struct Consumers {
    arrivals: mpsc::UnboundedReceiver<Result<Arrival, Error>>,
    _listening: JoinSet<()>,
}

impl Consumers {
    /// `addresses` are those of each tier.
    pub async fn start(
        setup: &BrokerSetup,
        clients: &[Client],
        addresses: &[Vec<Arc<Destination>>; 3],
        own_connections: bool,
    ) -> Result<Self> {
        let own = |(n, client): (usize, &Client)| {
            let tier = addresses[client.tier.index()].clone();
            (Some(n), Subscription::new(tier).recipient(residents::id(n)))
        };
        let subscriptions = match own_connections {
            true => clients.iter().enumerate().map(own).collect(),
            false => vec![(None, Subscription::new(addresses.concat()))],
        };
        Self::listen(setup, subscriptions).await
    }

    /// One consumer of the dispatcher's alerts, for which the broker keeps them while it is away.
    pub async fn durable(setup: &BrokerSetup) -> Result<Self> {
        let name = setup.settings.prefix.clone().unwrap_or_default();
        let subscription = Subscription::new(setup.alerts().into()).durable(name);
        Self::listen(setup, vec![(None, subscription)]).await
    }

    async fn listen(
        setup: &BrokerSetup,
        subscriptions: Vec<(Option<usize>, Subscription)>,
    ) -> Result<Self> {
        let listeners: Vec<(Option<usize>, Listener)> = stream::iter(subscriptions)
            .map(async |(n, wanted)| {
                anyhow::Ok((n, with_timeout(setup.broker.listen(&wanted)).await?))
            })
            .buffer_unordered(8)
            .try_collect()
            .await
            .context("cannot connect the consumers")?;

        let (sender, arrivals) = mpsc::unbounded_channel();
        let mut listening = JoinSet::new();
        for (client, mut listener) in listeners {
            let sender = sender.clone();
            listening.spawn(async move {
                loop {
                    let receiving = async {
                        let delivery = listener.next().await?;
                        let (at, body) = (Instant::now(), delivery.body.clone());
                        delivery.ack().await.map(|()| Arrival { at, client, body })
                    };
                    let arrival = receiving.await;
                    let failed = arrival.is_err();
                    if sender.send(arrival).is_err() || failed {
                        return;
                    }
                }
            });
        }
        Ok(Self { arrivals, _listening: listening })
    }

    /// What each client received about `subject`, which was asked for at `asked`. Call it once all
    /// is sent: arrivals are timed as they come, and only read here.
    pub async fn collect(
        &mut self,
        subject: &str,
        asked: Instant,
        clients: &[Client],
    ) -> Result<Vec<Receipt>> {
        let mut tally = Tally::new(subject, asked, clients);
        self.fill(&mut tally, REPEAT_TIMEOUT).await?;
        Ok(tally.receipts)
    }

    /// Reads until the rest count as lost, or all have received and no repeat has come for `quiet`.
    pub async fn fill(&mut self, tally: &mut Tally<'_>, quiet: Duration) -> Result<()> {
        let timeout = |missing| if missing == 0 { quiet } else { LOSS_TIMEOUT };
        while let Some(arrival) = self.next(timeout(tally.missing)).await? {
            tally.add(&arrival);
        }
        Ok(())
    }

    /// The next arrival, unless none comes in time.
    pub async fn next(&mut self, timeout: Duration) -> Result<Option<Arrival>> {
        let next = tokio::time::timeout(timeout, self.arrivals.recv()).await;
        next.ok().flatten().transpose().context("a consumer's connection failed")
    }
}

/// What each client has received of one alert.
pub struct Tally<'a> {
    subject: &'a str,
    asked: Instant,
    clients: &'a [Client],
    pub receipts: Vec<Receipt>,
    /// How many have not received it.
    pub missing: usize,
}

impl<'a> Tally<'a> {
    pub fn new(subject: &'a str, asked: Instant, clients: &'a [Client]) -> Self {
        let receipts = vec![Receipt::default(); clients.len()];
        Self { subject, asked, clients, receipts, missing: clients.len() }
    }

    pub fn add(&mut self, arrival: &Arrival) {
        let Some(data) = arrival.about(self.subject) else { return };
        let named: Vec<usize> = match (data.recipients.is_empty(), arrival.client) {
            // A broadcast names no recipients, so it counts for every client on the connection.
            (true, Some(client)) => vec![client],
            (true, None) => (0..self.clients.len()).collect(),
            (false, _) => data.recipients.iter().filter_map(|id| residents::number(id)).collect(),
        };
        for n in named {
            // One that comes in the wrong tier, or to someone else, has not been received.
            let is_theirs = arrival.client.is_none_or(|client| client == n);
            if !is_theirs || self.clients.get(n).is_none_or(|client| client.tier != data.tier) {
                continue;
            }
            match &mut self.receipts[n] {
                Receipt { latency_ms: first @ None, .. } => {
                    *first = Some((arrival.at - self.asked).as_secs_f64() * 1e3);
                    self.missing -= 1;
                }
                Receipt { repeats, .. } => *repeats += 1,
            }
        }
    }
}
