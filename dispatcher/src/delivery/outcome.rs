//! What finally becomes of a message to one recipient.

use hailer_adapters::{Fanout, Outcome};

/// The broker's last word on a recipient. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FinalOutcome {
    Confirmed = 0,
    Unrouted = 1,
    Refused = 2,
    /// Deleted from the registry before their turn came.
    Removed = 3,
    /// They had opted out of this broker, or answered on another, when their turn came.
    Skipped = 4,
}

impl FinalOutcome {
    pub const ALL: [Self; 5] =
        [Self::Confirmed, Self::Unrouted, Self::Refused, Self::Removed, Self::Skipped];

    pub fn as_str(self) -> &'static str {
        ["confirmed", "unrouted", "refused", "removed", "skipped"][self as usize]
    }

    /// What an answer settles, or else why the message must go again; and any reason given.
    pub(super) fn of(outcome: Outcome, fanout: Fanout) -> (Option<Self>, Option<String>) {
        match outcome {
            Outcome::Confirmed => (Some(Self::Confirmed), None),
            Outcome::Unrouted if fanout == Fanout::Batch => {
                (None, Some("nobody listens at the address for batches; start its consumer".into()))
            }
            Outcome::Unrouted => (Some(Self::Unrouted), None),
            Outcome::Refused(reason) => (Some(Self::Refused), Some(reason)),
            Outcome::Retry(error) => (None, Some(error.to_string())),
        }
    }
}
