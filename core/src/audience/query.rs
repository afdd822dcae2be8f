//! The rules that decide which of a subscriber's places counts.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Placed, except::Except};
use crate::{
    Area, Attributes, Basis, Distance, Hazard, PlaceId, Population, Reach, Shape, Visibility,
    area::{DistanceEvaluator, Measurement, PatchBounds},
    population::Entry,
};

/// Someone last seen inside the area this recently is taken to be there still.
const STILL_INSIDE: TimeDelta = TimeDelta::days(1);

/// A fix's time in milliseconds, and its accuracy in metres or NaN.
type FixStamp = (i64, f32);

/// An alert's areas, hazard and reach, from which its audience is found. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) evaluator: Arc<DistanceEvaluator>,
    pub(super) hazard: Arc<Hazard>,
    pub(super) attributes: Arc<Attributes>,
    pub(super) visibility: Arc<Visibility>,
    pub(super) except: Option<Arc<Except>>,
    /// The evaluator has these first, and then any that are lifted.
    areas: Arc<[Arc<Area>]>,
    reach: Reach,
    warning: Option<String>,
    /// The earliest times, in milliseconds, of a fresh fix and of one that still counts inside.
    fresh_since: i64,
    inside_since: i64,
    worst_accuracy: f32,
}

impl Query {
    /// `areas` has one area for each block of the alert, and `reach` is the alert's own.
    ///
    /// With no reach from the alert or its hazard, points reach everyone, circles of radius 0
    /// reach as far as the medium tier, and anything with an extent reaches only those inside.
    pub fn new(
        areas: Vec<Arc<Area>>,
        hazard: &Hazard,
        reach: Option<Reach>,
        now: DateTime<Utc>,
    ) -> Self {
        let mut warning = None;
        let reach = reach.or(hazard.reach).unwrap_or_else(|| {
            let mut shapes = areas.iter().flat_map(|area| area.shapes());
            if areas.is_empty() || !areas.iter().all(|area| area.only_points()) {
                Reach::Within(Distance::ZERO)
            } else if shapes.all(|shape| matches!(shape, Shape::Point(_))) {
                Reach::Everyone
            } else {
                let medium = hazard.medium;
                warning = Some(format!(
                    "the area is a circle of radius 0 and no reach is set, so the reach is {medium}"
                ));
                Reach::Within(medium)
            }
        });
        let query = Self {
            evaluator: Arc::new(DistanceEvaluator::new(&areas)),
            hazard: Arc::new(hazard.clone()),
            attributes: Arc::default(),
            visibility: Arc::default(),
            except: None,
            areas: areas.into(),
            reach,
            warning,
            fresh_since: 0,
            inside_since: 0,
            worst_accuracy: hazard.quality.accuracy.map_or(f32::INFINITY, |d| d.metres() as f32),
        };
        query.at(now)
    }

    /// The same query, evaluated at another time.
    #[must_use]
    pub fn at(self, now: DateTime<Utc>) -> Self {
        let since = |age: TimeDelta| now.timestamp_millis() - age.num_milliseconds();
        let fresh_for = self.hazard.quality.max_age.unwrap_or(self.hazard.position_max_age);
        Self { fresh_since: since(fresh_for.delta()), inside_since: since(STILL_INSIDE), ..self }
    }

    /// Gives the alert's attributes, for subscriptions' conditions to be tested against.
    #[must_use]
    pub fn with_attributes(self, attributes: Attributes) -> Self {
        Self { attributes: Arc::new(attributes), ..self }
    }

    /// Limits the audience to the members of some scopes.
    #[must_use]
    pub fn with_visibility(self, visibility: Visibility) -> Self {
        Self { visibility: Arc::new(visibility), ..self }
    }

    /// Ignores every place inside these areas. Someone is still told for another place of theirs.
    #[must_use]
    pub fn except(self, areas: Vec<Arc<Area>>) -> Self {
        Self { except: Except::new(areas).map(Arc::new), ..self }
    }

    /// Ignores every place that is nearer to one of these areas than to any of its own, so that a
    /// reach does not pass the people of an ended block on to another.
    #[must_use]
    pub fn lifted(self, lifted: &[Arc<Area>]) -> Self {
        if lifted.is_empty() {
            return self;
        }
        Self {
            evaluator: Arc::new(DistanceEvaluator::new(&[&self.areas, lifted].concat())),
            ..self
        }
    }

    #[inline]
    pub(super) fn is_lifted(&self, block: u16) -> bool {
        usize::from(block) >= self.areas.len()
    }

    /// The reach that applies, after defaults.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// What the sender should be told about how the reach was chosen.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    #[inline]
    fn is_good(&self, (at, accuracy): FixStamp, since: i64) -> bool {
        at >= since && (accuracy.is_nan() || accuracy <= self.worst_accuracy)
    }

    #[inline]
    fn is_fresh(&self, stamp: FixStamp) -> bool {
        self.hazard.basis != Basis::Home && self.is_good(stamp, self.fresh_since)
    }

    /// Whether the home or postal code counts, given the stamp of the latest fix.
    #[inline]
    pub(super) fn home_counts(&self, stamp: FixStamp) -> bool {
        self.hazard.basis != Basis::Current || !self.is_fresh(stamp)
    }

    /// What kind of place a fix counts as, or `None` if it is ignored. `has_address` says whether
    /// the subscriber has a home or a known postal code.
    #[inline]
    pub(super) fn fix_counts(
        &self,
        fix: &Entry,
        has_address: impl FnOnce() -> bool,
    ) -> Option<Placed> {
        if self.is_fresh((fix.tag, fix.spread)) {
            Some(Placed::FreshPosition)
        } else if !has_address() {
            Some(Placed::LastPosition)
        } else {
            self.is_good((fix.tag, fix.spread), self.inside_since).then_some(Placed::SeenInside)
        }
    }

    /// Adjusts an entry's measured distance by the hazard's rules. Returns `None` if the entry does
    /// not count at that distance.
    #[inline]
    pub(super) fn distance(&self, entry: &Entry, placed: Placed, measured: f64) -> Option<f64> {
        match placed {
            Placed::SeenInside => (measured == 0.0).then_some(0.0),
            Placed::FreshPosition | Placed::LastPosition if self.hazard.nearer_if_unsure => {
                // `max` turns the NaN of an unstated accuracy into 0.
                Some((measured - f64::from(entry.spread).max(0.0)).max(0.0))
            }
            _ => Some(measured),
        }
    }

    /// Measures a postal code, given its entry and the bounds of a patch that contains it.
    pub(super) fn measure_locality(
        &self,
        people: &Population,
        entry: &Entry,
        bounds: &PatchBounds,
    ) -> Measurement {
        match people.place(PlaceId(entry.owner)).and_then(|place| place.area.as_ref()) {
            Some(area) => self.evaluator.to_area(bounds, area),
            None => self.evaluator.to_point_in(bounds, entry.spot.xyz()),
        }
    }

    pub(super) fn tells_unlocated(&self) -> bool {
        self.reach == Reach::Everyone && self.hazard.tell_unlocated
    }
}
