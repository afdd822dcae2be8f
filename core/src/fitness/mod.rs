//! Which units go to an incident.
//!
//! Units are filtered by service and then ranked by fitness, which falls with driving time and
//! fatigue and rises with the public's rating. A [`Fleet`] holds the units and makes the choice;
//! a [`Service`] holds the constants; [`State`] is the life of one assignment.

mod assignment;
mod choice;
mod fleet;
mod record;
mod roads;
mod service;
mod speed;
mod traffic;
mod unit;

#[cfg(test)]
mod tests;

pub use assignment::{Action, OutOfTurn, State};
pub use choice::{Call, Candidate, Choice, PassedOver, Reason};
pub use fleet::Fleet;
pub use record::{Rating, Record};
pub use roads::EtaSource;
pub use service::{Divert, Mode, Service, ServiceSettings, Services, fold_name};
pub use speed::Speed;
pub use traffic::{Level, Traffic, Way, Zone};
pub use unit::Unit;

/// A setting or value that the rules cannot work with.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
