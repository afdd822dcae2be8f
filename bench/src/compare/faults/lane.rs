//! The steps of a fault trial, on one broker in one mode.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use super::FaultRound;
use crate::compare::audience::{Client, Consumers, Tally};
use crate::compare::relay::Relay;
use crate::lab::{BrokerSetup, Dispatcher, Progress, residents};

const POLL_EVERY: Duration = Duration::from_millis(20);
/// The dispatcher has done all that it can when nothing has moved for this long.
pub const SETTLED: Duration = Duration::from_millis(200);
/// How long a consumer may take to come back, and sending to resume.
const PATIENCE: Duration = Duration::from_secs(60);

/// A broker in one mode, by way of a relay.
pub struct Lane<'a> {
    pub setup: &'a BrokerSetup,
    pub relay: Relay,
    pub consumer: Option<Consumers>,
    /// What one whole alert takes on the wire.
    pub alert_bytes: u64,
}

impl Lane<'_> {
    /// Connects the consumer if it is away. A broker that has just started may refuse at first.
    pub async fn listen(&mut self) -> Result<()> {
        let began = Instant::now();
        while self.consumer.is_none() {
            match Consumers::durable(self.setup).await {
                Ok(consumer) => self.consumer = Some(consumer),
                Err(error) if began.elapsed() > PATIENCE => return Err(error),
                Err(_) => sleep(5 * POLL_EVERY).await,
            }
        }
        Ok(())
    }

    async fn raise(&self, dispatcher: &Dispatcher) -> Result<String> {
        let raised =
            dispatcher.post("/v1/alerts", residents::alert(self.setup).to_string()).await?;
        Ok(raised["id"].as_str().context("the alert has no id")?.to_owned())
    }

    /// Sends an alert with no fault, to warm up and to learn where its middle is.
    pub async fn rehearse(&mut self, dispatcher: &Dispatcher, clients: &[Client]) -> Result<()> {
        self.listen().await?;
        let before = self.relay.sent();
        let id = self.raise(dispatcher).await?;
        let (lost, _) = self.count(dispatcher, &id, clients).await?;
        ensure!(lost == 0, "{lost} were lost");
        self.alert_bytes = self.relay.sent() - before;
        Ok(())
    }

    /// Raises an alert, and gives its id and progress once the relay has brought it to a stop.
    pub async fn stop_halfway(&self, dispatcher: &Dispatcher) -> Result<(String, Progress)> {
        self.relay.hold_after(self.alert_bytes / 2);
        let id = self.raise(dispatcher).await?;
        let (mut seen, mut moved_at) = ((0, 0), Instant::now());
        loop {
            sleep(POLL_EVERY).await;
            let progress = dispatcher.progress(&id).await?;
            let is_over = progress.pending == 0 && progress.confirmed > 0;
            ensure!(!is_over, "no fault was made: the relay could not stop the alert");
            let now = (progress.confirmed, self.relay.sent());
            if std::mem::replace(&mut seen, now) != now {
                moved_at = Instant::now();
            }
            if self.relay.is_holding() && progress.confirmed > 0 && moved_at.elapsed() > SETTLED {
                return Ok((id, progress));
            }
            ensure!(
                moved_at.elapsed() < PATIENCE,
                "no fault was made: the alert stalled before it"
            );
        }
    }

    /// Mends the line, and waits for the next confirmation.
    pub async fn resume(
        &self,
        dispatcher: &Dispatcher,
        id: &str,
        at_fault: &Progress,
        struck: Instant,
    ) -> Result<FaultRound> {
        let before = dispatcher.progress(id).await?;
        ensure!(before.pending > 0, "no fault was made: the alert went round the relay");
        self.relay.mend();
        let down = struck.elapsed();
        while dispatcher.progress(id).await?.confirmed == before.confirmed {
            ensure!(struck.elapsed() < down + PATIENCE, "sending did not resume");
            sleep(POLL_EVERY).await;
        }
        Ok(FaultRound {
            confirmed_at_fault: at_fault.confirmed,
            pending_at_fault: at_fault.pending,
            down_ms: down.as_secs_f64() * 1e3,
            resume_ms: struck.elapsed().as_secs_f64() * 1e3,
            ..FaultRound::default()
        })
    }

    /// Waits for the end of the alert. Gives how many never heard it, and how many repeats came.
    pub async fn count(
        &mut self,
        dispatcher: &Dispatcher,
        id: &str,
        clients: &[Client],
    ) -> Result<(usize, u32)> {
        dispatcher.finished(id).await?;
        let consumer = self.consumer.as_mut().context("the consumer is away")?;
        let mut tally = Tally::new(id, Instant::now(), clients);
        // A consumer can take a while to rejoin its group, which is no loss.
        while tally.missing == clients.len() {
            tally.add(&consumer.next(PATIENCE).await?.context("the consumer heard nothing")?);
        }
        consumer.fill(&mut tally, SETTLED).await?;
        Ok((tally.missing, tally.receipts.iter().map(|receipt| receipt.repeats).sum()))
    }
}
