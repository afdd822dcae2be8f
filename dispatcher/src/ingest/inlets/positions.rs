//! Positions on an inlet.

use hailer_adapters::Delivery;
use hailer_core::SubscriberId;
use hailer_formats::positions::{self as formats, Position};

use super::config::Format;
use super::consume::Rejection;
use super::together::Together;
use super::{Inlet, Inlets};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::positions::{self, PositionReport};

/// Stores all the valid positions in `messages` at once.
pub(super) async fn handle(
    inlets: &Inlets,
    inlet: &Inlet,
    messages: &[Delivery],
) -> Result<Vec<Rejection>> {
    let (together, reports) = Together::read(inlet, messages, |(body, sender)| {
        read(inlet.config.format, body, sender.as_ref())
    });
    let stored =
        db::with_timeout(positions::store(&inlets.registry, &inlet.caller, reports)).await?;
    Ok(together
        .rejections("positions", stored.rejected.into_iter().map(|bad| (bad.index, bad.reason))))
}

/// A `sender` known from the address or the token overrides any id in the body.
pub(super) fn read(
    format: Format,
    body: &[u8],
    sender: Option<&SubscriberId>,
) -> Result<Vec<Result<PositionReport, String>>> {
    let read = match format {
        Format::Hailer => formats::own(body)?,
        Format::Owntracks => Vec::from_iter(formats::owntracks(body)?.map(Ok)),
        Format::Traccar => Vec::from_iter(formats::traccar(body)?.map(Ok)),
    };
    let report = |Position { id, lat, lon, at, accuracy_m, .. }| {
        let id = match (sender, id) {
            (Some(sender), _) => sender.clone(),
            (None, Some(id)) => id.parse().map_err(|cause| format!("id: {cause}"))?,
            (None, None) => return Err("id: nothing says whose position this is".to_owned()),
        };
        Ok(PositionReport { id, lat, lon, at, accuracy_m })
    };
    Ok(read
        .into_iter()
        .map(|position| position.map_err(|error| error.to_string()).and_then(report))
        .collect())
}
