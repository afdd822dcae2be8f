//! A response unit, as the choice of units sees it.

use chrono::{DateTime, Utc};

use super::{Record, Service, fold_name};
use crate::{Fix, Point, SubscriberId};

/// A subscriber that offers a service.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Unit {
    /// Breaks ties: the lower wins.
    pub id: SubscriberId,
    /// The [folded](fold_name) name of its service.
    pub service: String,
    /// The [folded](fold_name) names of what it can do.
    pub capabilities: Vec<String>,
    /// Whether it is on duty.
    pub on_duty: bool,
    /// Whether an incident holds it.
    pub busy: bool,
    /// Whether any broker can carry a message to it.
    pub reachable: bool,
    /// Its station.
    pub home: Option<Point>,
    /// Its last reported position.
    pub fix: Option<Fix>,
    /// Its past jobs.
    pub record: Record,
}

impl Unit {
    /// A unit that is on duty, free, rested and unrated, and has no place yet.
    pub fn new(id: SubscriberId, service: &str) -> Self {
        Self {
            id,
            service: fold_name(service),
            capabilities: Vec::new(),
            on_duty: true,
            busy: false,
            reachable: true,
            home: None,
            fix: None,
            record: Record::default(),
        }
    }

    /// Whether it used to report its position, and has stopped.
    pub fn is_stale(&self, service: &Service, now: DateTime<Utc>) -> bool {
        self.fix.as_ref().is_some_and(|fix| now - fix.at > service.position_max_age.delta())
    }

    /// Where it last said that it was; its home if it has never said.
    pub fn place(&self) -> Option<Point> {
        self.fix.as_ref().map(|fix| fix.point).or(self.home)
    }
}
