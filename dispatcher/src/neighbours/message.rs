//! What one agency tells another by way of the outbox.

use serde::{Deserialize, Serialize};

use super::advert::Advert;
use super::sharing::offering::Refusal;
use super::sharing::pieces::Piece;

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(crate) enum Message {
    Advert(Advert),
    Alert(Piece),
    AlertRefused(Refusal),
    Events { events: Vec<serde_json::Value> },
}

impl Message {
    /// Of those that wait, the lowest goes first.
    pub(super) fn rank(&self) -> i16 {
        match self {
            Self::Advert(_) => 0,
            // A cancel must not wait behind the outline of a county.
            Self::Alert(piece) if piece.count > 1 => 2,
            Self::Alert(_) | Self::AlertRefused(_) => 1,
            Self::Events { .. } => 3,
        }
    }
}
