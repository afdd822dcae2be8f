//! Consuming messages: handle what has arrived, set aside what is bad, and only then acknowledge.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::FutureExt;
use hailer_adapters::{Delivery, Error, Listener};
use hailer_core::SubscriberId;
use tokio::sync::watch;

use super::aside::{self, RejectedMessage};
use super::config::Kind;
use super::{Inlet, InletMetrics, Inlets, alerts, answers, events, positions, receipts};
use crate::neighbours::receive;
use crate::platform::problem::{Problem, Result};
use crate::platform::trace::{self, Trace};

/// A larger message is set aside.
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Positions or receipts that have arrived already are stored together, up to this many messages or bytes.
const MAX_MESSAGES: usize = 1000;
const MAX_BYTES: usize = 1 << 20;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A message that causes an internal error this many times is set aside, or it would block those
/// behind it.
const MAX_FAULTS: u32 = 3;

/// Why a message was rejected, or `None` if it was accepted.
pub(super) type Rejection = Option<String>;

/// Reads one inlet's messages.
pub(super) struct Consumer<'a> {
    pub inlets: &'a Inlets,
    pub inlet: &'a Inlet,
    pub metrics: &'a InletMetrics,
    /// Why the inlet is not getting on, while it is not.
    pub trouble: &'a watch::Sender<Option<String>>,
}

impl Consumer<'_> {
    pub async fn next(&self, listener: &mut Listener) -> Result<(), Error> {
        let &Self { inlets, inlet, metrics, .. } = self;
        let messages = self.gather(listener).await?;
        let rejections = match self.handle_patiently(&messages).await {
            Ok(rejections) => rejections,
            Err(problem) if messages.len() == 1 => vec![Some(problem.detail)],
            // One message may be to blame, and the others must not be lost with it.
            Err(_) => {
                let mut rejections = Vec::new();
                for message in messages.chunks(1) {
                    let alone = self.handle_patiently(message).await;
                    rejections.extend(alone.unwrap_or_else(|problem| vec![Some(problem.detail)]));
                }
                rejections
            }
        };
        for (message, rejection) in messages.into_iter().zip(rejections) {
            if let Some(reason) = &rejection {
                self.set_aside(&message, reason).await;
            }
            let body = message.body.clone();
            inlet.outlet.with_timeout(message.ack()).await?;
            if rejection.is_some() { &metrics.set_aside } else { &metrics.taken }.inc();
            if inlet.config.kind == Kind::Alerts {
                alerts::acknowledged(inlets, inlet, &body).await;
            }
        }
        self.trouble.send_if_modified(|trouble| trouble.take().is_some());
        Ok(())
    }

    async fn gather(&self, listener: &mut Listener) -> Result<Vec<Delivery>, Error> {
        let size = |message: &Delivery| message.address.len() + message.body.len();
        let first = listener.next().await?;
        let (mut bytes, mut messages) = (size(&first), vec![first]);
        while matches!(self.inlet.config.kind, Kind::Positions | Kind::Receipts)
            && messages.len() < MAX_MESSAGES
            && bytes < MAX_BYTES
            && let Some(message) = listener.next().now_or_never().transpose()?
        {
            bytes += size(&message);
            messages.push(message);
        }
        Ok(messages)
    }

    /// Tries for as long as the service is unavailable, and a few times after a fault.
    async fn handle_patiently(&self, messages: &[Delivery]) -> Result<Vec<Rejection>> {
        let mut faults = 0;
        loop {
            let handling = AssertUnwindSafe(Box::pin(handle(self.inlets, self.inlet, messages)))
                .catch_unwind();
            let problem = match handling.await {
                Ok(Ok(rejections)) => return Ok(rejections),
                Ok(Err(problem)) => problem,
                Err(_) => Problem::internal("it panicked at this message"),
            };
            match problem.status {
                StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {}
                _ if problem.is_transient() && faults + 1 < MAX_FAULTS => faults += 1,
                _ => return Err(problem),
            }
            self.wait_after(&problem).await;
        }
    }

    /// Tries until it is stored, since the message is acknowledged next.
    async fn set_aside(&self, message: &Delivery, reason: &str) {
        let Inlet { name: inlet, config, .. } = self.inlet;
        // The others may hold a resident's place, which would outlive their being erased.
        let body = matches!(config.kind, Kind::Alerts | Kind::Answers).then_some(&message.body[..]);
        let (address, sender) = (&message.address, message.recipient.as_deref());
        let rejected = || RejectedMessage { inlet, address, sender, reason, body };
        while let Err(problem) = aside::store(self.inlets, rejected()).await {
            self.wait_after(&problem).await;
        }
        if let Some(why) = &message.unreadable {
            tracing::warn!(inlet, "a message could not be read, and was set aside: {why}");
        } else if config.kind == Kind::Alerts {
            tracing::warn!(inlet, "an alert was not sent: see `hailer inlet set-aside`");
        }
    }

    async fn wait_after(&self, problem: &Problem) {
        let cause = format!("its messages wait: {problem}");
        if self.trouble.borrow().as_ref() != Some(&cause) {
            tracing::warn!(inlet = self.inlet.name, "{cause}");
            self.trouble.send_replace(Some(cause));
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

/// Only positions and receipts come several at a time.
async fn handle(inlets: &Inlets, inlet: &Inlet, messages: &[Delivery]) -> Result<Vec<Rejection>> {
    let [first, ..] = messages else { return Ok(Vec::new()) };
    let payload = || inlet.payload(first);
    match inlet.config.kind {
        Kind::Positions => return positions::handle(inlets, inlet, messages).await,
        Kind::Receipts => return receipts::handle(inlets, inlet, messages).await,
        Kind::Events => return Ok(vec![events::handle(inlets, &inlet.caller, payload()?).await?]),
        Kind::Neighbours => {
            return Ok(vec![receive::take(&inlets.neighbours, payload()?.0).await?]);
        }
        Kind::Presence => events::handle_presence(inlets, &inlet.caller, payload()?).await?,
        Kind::Alerts => {
            let trace = Trace::from_headers(|name| first.header(name));
            trace::within(trace, alerts::handle(inlets, inlet, payload()?.0)).await?;
        }
        Kind::Answers => answers::handle(inlets, &inlet.caller, payload()?).await?,
    }
    Ok(vec![None])
}

/// A message's body, and its sender where the address says who that is.
pub(super) type Payload<'a> = (&'a bytes::Bytes, Option<SubscriberId>);

impl Inlet {
    pub(super) fn payload<'a>(&self, message: &'a Delivery) -> Result<Payload<'a>> {
        if let Some(why) = &message.unreadable {
            return Err(Problem::invalid("message", format!("could not be read: {why}")));
        }
        if message.body.len() > MAX_MESSAGE_BYTES {
            let most = MAX_MESSAGE_BYTES >> 20;
            return Err(Problem::too_large(format!("the message is larger than {most} MiB")));
        }
        if !self.config.names_sender() {
            return Ok((&message.body, None));
        }
        let id = message
            .recipient
            .as_deref()
            .ok_or_else(|| Problem::invalid("address", "it does not name the sender"))?;
        Ok((&message.body, Some(id.parse().map_err(|cause| Problem::invalid("address", cause))?)))
    }
}
