//! The states of one unit's assignment, and the actions that move it between them.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where an assignment stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = AssignmentState)]
#[non_exhaustive]
pub enum State {
    /// The unit has been told, and has not answered.
    Offered,
    /// It is on its way.
    Accepted,
    /// It is at the scene.
    Arrived,
    /// It is taking someone from the scene.
    Transporting,
    /// It has done the job.
    Cleared,
    /// It said no.
    Declined,
    /// It did not answer in time.
    TimedOut,
    /// It was stood down before it had finished.
    Released,
}

/// What moves an assignment on. All but a time-out and a release are a unit's answers, and only
/// those can be read from outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = UnitAnswer)]
#[non_exhaustive]
pub enum Action {
    /// The unit takes the job.
    Accept,
    /// The unit will not take the job, or can no longer get there.
    Decline,
    /// The unit is at the scene.
    Arrive,
    /// The unit leaves the scene with a patient.
    Transport,
    /// The unit has finished.
    Clear,
    /// The time to answer has passed.
    #[serde(skip)]
    TimeOut,
    /// The unit is no longer wanted.
    #[serde(skip)]
    Release,
    /// The unit has brought its patient to the facility.
    ArriveDestination,
}

/// An action that the assignment's state does not allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the assignment is `{state}`, and cannot go from there to `{}`", action.leads_to())]
pub struct OutOfTurn {
    state: State,
    action: Action,
}

impl Action {
    /// The state that the action reports.
    pub fn leads_to(self) -> State {
        match self {
            Self::Accept => State::Accepted,
            Self::Decline => State::Declined,
            Self::Arrive => State::Arrived,
            Self::Transport | Self::ArriveDestination => State::Transporting,
            Self::Clear => State::Cleared,
            Self::TimeOut => State::TimedOut,
            Self::Release => State::Released,
        }
    }
}

impl State {
    /// Every state.
    pub const ALL: &[Self] = &[
        Self::Offered,
        Self::Accepted,
        Self::Arrived,
        Self::Transporting,
        Self::Cleared,
        Self::Declined,
        Self::TimedOut,
        Self::Released,
    ];

    /// The state after an action. A repeat, or a step that the unit is already past, leaves the
    /// state as it is: radios deliver twice and out of order.
    pub fn after(self, action: Action) -> Result<Self, OutOfTurn> {
        use {Action::*, State::*};
        match (self, action) {
            _ if self == action.leads_to() => Ok(self),
            (Arrived | Transporting | Cleared, Accept)
            | (Transporting | Cleared, Arrive)
            | (Cleared, Transport | ArriveDestination) => Ok(self),
            // Arriving implies accepting, in case that answer was lost.
            (Offered, Accept | Decline | Arrive | TimeOut)
            | (Accepted, Decline | Arrive | Clear)
            | (Arrived, Transport | ArriveDestination | Clear)
            | (Transporting, Clear)
            | (Offered | Accepted | Arrived | Transporting, Release) => Ok(action.leads_to()),
            _ => Err(OutOfTurn { state: self, action }),
        }
    }

    /// Whether the unit is kept from other incidents.
    pub fn holds_unit(self) -> bool {
        matches!(self, Self::Offered | Self::Accepted | Self::Arrived | Self::Transporting)
    }

    /// Whether the unit has been sent, and has not arrived.
    pub fn is_en_route(self) -> bool {
        matches!(self, Self::Offered | Self::Accepted)
    }

    /// Whether the assignment counts towards what the incident needs.
    pub fn meets_need(self) -> bool {
        self.holds_unit() || self == Self::Cleared
    }

    /// The state's name in the API.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Offered => "offered",
            Self::Accepted => "accepted",
            Self::Arrived => "arrived",
            Self::Transporting => "transporting",
            Self::Cleared => "cleared",
            Self::Declined => "declined",
            Self::TimedOut => "timed-out",
            Self::Released => "released",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
