//! Consuming messages: handle what has arrived, set aside what is bad, and only then acknowledge.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::FutureExt;
use hailer_adapters::{Delivery, Error, Listener};
use hailer_core::SubscriberId;

use super::aside::{self, RejectedMessage};
use super::config::Kind;
use super::{Inlet, InletMetrics, Inlets, alerts, answers, events, positions, receipts};
use crate::platform::http::BODY_LIMIT;
use crate::platform::problem::{Problem, Result};

/// Positions or receipts that have arrived already are stored together, up to this many messages or bytes.
const MAX_MESSAGES: usize = 1000;
const MAX_BYTES: usize = 1 << 20;
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A message that causes an internal error this many times is set aside, or it would block those
/// behind it.
const MAX_FAULTS: u32 = 3;

/// Why a message was rejected, or `None` if it was accepted.
pub(super) type Rejection = Option<String>;

pub(super) async fn next(
    inlets: &Inlets,
    inlet: &Inlet,
    metrics: &InletMetrics,
    listener: &mut Listener,
) -> Result<(), Error> {
    let mut messages = vec![listener.next().await?];
    let mut bytes = messages[0].body.len();
    while matches!(inlet.config.kind, Kind::Positions | Kind::Receipts)
        && messages.len() < MAX_MESSAGES
        && bytes < MAX_BYTES
        && let Some(message) = listener.next().now_or_never().transpose()?
    {
        bytes += message.body.len();
        messages.push(message);
    }

    let mut faults = 0;
    let rejections = loop {
        match handle_or_set_aside(inlets, inlet, &messages, &mut faults).await {
            Ok(rejections) => break rejections,
            Err(_) => tokio::time::sleep(RETRY_AFTER).await,
        }
    };
    for (message, rejection) in messages.into_iter().zip(rejections) {
        let body = message.body.clone();
        inlet.outlet.with_timeout(message.ack()).await?;
        if rejection.is_some() { &metrics.set_aside } else { &metrics.taken }.inc();
        if inlet.config.kind == Kind::Alerts {
            alerts::acknowledged(inlets, inlet, &body).await;
        }
    }
    Ok(())
}

async fn handle_or_set_aside(
    inlets: &Inlets,
    inlet: &Inlet,
    messages: &[Delivery],
    faults: &mut u32,
) -> Result<Vec<Rejection>> {
    let rejections = match handle(inlets, inlet, messages).await {
        Ok(rejections) => rejections,
        Err(problem) if problem.status == StatusCode::SERVICE_UNAVAILABLE => return Err(problem),
        Err(problem) if problem.is_transient() && *faults + 1 < MAX_FAULTS => {
            tracing::error!(inlet = inlet.name, "{problem}");
            *faults += 1;
            return Err(problem);
        }
        Err(problem) => vec![Some(problem.detail); messages.len()],
    };
    let keeps_bodies = matches!(inlet.config.kind, Kind::Alerts | Kind::Answers);
    for (message, reason) in
        messages.iter().zip(&rejections).filter_map(|(message, why)| Some((message, why.as_ref()?)))
    {
        // The others may hold a resident's place, which would outlive their being erased.
        let body = keeps_bodies.then_some(&message.body[..]);
        let (address, sender) = (&message.address, message.recipient.as_deref());
        aside::store(inlets, RejectedMessage { inlet: &inlet.name, address, sender, reason, body })
            .await?;
        if inlet.config.kind == Kind::Alerts {
            tracing::warn!(
                inlet = inlet.name,
                "an alert was not sent: see `hailer inlet set-aside`"
            );
        }
    }
    Ok(rejections)
}

/// Only positions and receipts come several at a time.
async fn handle(inlets: &Inlets, inlet: &Inlet, messages: &[Delivery]) -> Result<Vec<Rejection>> {
    let [first, ..] = messages else { return Ok(Vec::new()) };
    let payload = || inlet.payload(first);
    match inlet.config.kind {
        Kind::Positions => return positions::handle(inlets, inlet, messages).await,
        Kind::Receipts => return receipts::handle(inlets, inlet, messages).await,
        Kind::Events => return Ok(vec![events::handle(inlets, &inlet.caller, payload()?).await?]),
        Kind::Presence => events::handle_presence(inlets, &inlet.caller, payload()?).await?,
        Kind::Alerts => alerts::handle(inlets, inlet, payload()?.0).await?,
        Kind::Answers => answers::handle(inlets, &inlet.caller, payload()?).await?,
    }
    Ok(vec![None])
}

/// A message's body, and its sender where the address says who that is.
pub(super) type Payload<'a> = (&'a bytes::Bytes, Option<SubscriberId>);

impl Inlet {
    pub(super) fn payload<'a>(&self, message: &'a Delivery) -> Result<Payload<'a>> {
        if message.body.len() > BODY_LIMIT {
            return Err(Problem::too_large(format!(
                "the message is larger than {} MiB",
                BODY_LIMIT >> 20
            )));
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
