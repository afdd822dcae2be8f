//! The classes of request. Each has queues of its own, so that a crowd in one holds up no other.

use std::time::Duration;

use crate::platform::access::{Caller, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    /// Raising, changing or ending an alert.
    Warning,
    /// Opening or changing an incident, and units' answers.
    Dispatch,
    /// Receipts, replies and events.
    Intake,
    /// Any other change.
    Change,
    /// Reading something that is stored.
    Lookup,
    /// The alerts as CAP, which other warning systems pass on.
    Feed,
    Preview,
    /// Reading something that has to be worked out over a whole audience or the whole registry.
    Report,
    /// A report with a line for each person.
    Download,
    Import,
    Listen,
    /// What needs no database: the console's files.
    Static,
    Readiness,
    Metrics,
}

/// Who asks. Each has queues of its own, so that a crowd of residents cannot lock an operator out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Party {
    /// Admins and senders.
    Operators,
    /// Viewers and reporters.
    Staff,
    /// Subscribers, and those with no token.
    Public,
}

impl Party {
    pub fn of(caller: Option<&Caller>) -> Self {
        match caller.map(|caller| caller.role) {
            Some(Role::Admin | Role::Sender) => Self::Operators,
            Some(Role::Viewer | Role::Reporter) => Self::Staff,
            Some(Role::Subscriber) | None => Self::Public,
        }
    }
}

/// When a request stands back for the alerts that are being accepted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Yields {
    Never,
    /// Short work, which is held back before its queue so that the queue keeps moving.
    OnArrival,
    /// Long work, which may have been in its queue since before the alert.
    AtItsTurn,
}

/// What one party may take of one class.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// As in "too many previews", and the label of the metric.
    pub name: &'static str,
    pub at_once: usize,
    /// The longest wait for a turn.
    pub wait: Duration,
    /// The longest time from its turn until its answer begins.
    pub work: Duration,
    pub yields: Yields,
}

impl Class {
    /// `connections` is the size of the pool that all but warnings share.
    pub(super) fn limits(self, connections: usize) -> Limits {
        use Yields::{AtItsTurn, Never, OnArrival};
        const UNLIMITED: u64 = u32::MAX as u64;
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let (lookups, changes) = ((connections / 3).max(2), (connections / 4).max(2));
        let long_work = (processors / 2).min(changes).max(2);
        let (name, at_once, wait_s, work_s, yields) = match self {
            Self::Warning => ("warnings", 64, 60, UNLIMITED, Never),
            Self::Dispatch => ("incident changes", 4, 20, 30, Never),
            Self::Intake => ("receipts and events", changes, 20, 60, OnArrival),
            Self::Change => ("changes", changes, 10, 60, OnArrival),
            Self::Lookup => ("lookups", lookups, 10, 30, OnArrival),
            Self::Feed => ("feeds", lookups, 10, 120, Never),
            Self::Preview => ("previews", long_work, 10, 120, AtItsTurn),
            Self::Report => ("reports", long_work, 10, 120, AtItsTurn),
            Self::Download => ("downloads", long_work + 1, 10, 120, AtItsTurn),
            Self::Import => ("imports", 2, 300, UNLIMITED, AtItsTurn),
            Self::Listen => ("listeners", 64, 1, 120, Never),
            Self::Static => ("files", 64, 10, 10, Never),
            Self::Readiness => ("readiness checks", 3, 5, 15, Never),
            Self::Metrics => ("scrapes", 3, 5, 15, Never),
        };
        let (wait, work) = (Duration::from_secs(wait_s), Duration::from_secs(work_s));
        Limits { name, at_once, wait, work, yields }
    }

    /// Whether it runs beside the lanes. A listener's broker client starts threads, which would
    /// inherit a low priority.
    pub(super) fn has_full_priority(self) -> bool {
        matches!(self, Self::Warning | Self::Readiness | Self::Static | Self::Listen)
    }
}
