//! Receipts and replies on an inlet.

use hailer_adapters::Delivery;

use super::consume::Rejection;
use super::together::Together;
use super::{Inlet, Inlets};
use crate::alerts::receipts;
use crate::platform::problem::Result;

/// Stores all the valid receipts in `messages` at once.
pub(super) async fn handle(
    inlets: &Inlets,
    inlet: &Inlet,
    messages: &[Delivery],
) -> Result<Vec<Rejection>> {
    let (together, all) = Together::read(inlet, messages, |(body, sender)| {
        let all = receipts::read(body)?.into_iter();
        Ok(all
            .map(|one| if let Some(sender) = &sender { one?.sent_by(sender) } else { one })
            .collect())
    });
    let stored = receipts::store(&inlets.cap.alerts, &inlet.caller, all).await?;
    Ok(together
        .rejections("receipts", stored.rejected.into_iter().map(|bad| (bad.index, bad.reason))))
}
