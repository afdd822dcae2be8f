//! The places where an alert has been ended, although its areas still cover them.

use std::{
    cell::LazyCell,
    sync::{Arc, OnceLock},
};

use crate::{
    Area, PlaceId, Point, Population, Shape,
    area::{DistanceEvaluator, Measurements, PointBatch, SphericalCap, Xyz, work},
    population::Entry,
};

/// An outline is tested at points this far apart, in degrees: about 100 m.
const STEP: f64 = 0.001;
/// A long edge is tested at no more points than this.
const MOST_STEPS: f64 = 1000.0;
/// Outlines that share an edge agree to within this many metres.
const TOLERANCE: f64 = 1.0;

#[derive(Debug)]
pub(super) struct Except {
    areas: Vec<Arc<Area>>,
    evaluator: DistanceEvaluator,
    hole_centres: OnceLock<Vec<(Point, Xyz)>>,
}

impl Except {
    /// Returns `None` if there are no areas.
    pub fn new(areas: Vec<Arc<Area>>) -> Option<Self> {
        let (evaluator, hole_centres) = (DistanceEvaluator::new(&areas), OnceLock::new());
        (!areas.is_empty()).then_some(Self { areas, evaluator, hole_centres })
    }

    pub fn vertices(&self) -> usize {
        self.evaluator.vertices()
    }

    pub fn covers(&self, entry: &Entry) -> bool {
        let at = entry.spot.xyz();
        let bounds = self.evaluator.touching(SphericalCap { centre: at, radius: 0.0 });
        self.evaluator.to_point_in(&bounds, at).0 == 0.0
    }

    /// Measures a batch of points that lie within `cap`. It leaves `into` empty if none is covered.
    pub fn measure(&self, cap: SphericalCap, batch: &PointBatch, into: &mut Measurements) {
        let bounds = self.evaluator.bound_patch(&self.evaluator.touching(cap), cap);
        into.distances.clear();
        if bounds.least == 0.0 {
            self.evaluator.to_batch(&bounds, batch, into);
        }
    }

    /// A postal code that has an area is covered only if all of it is, since its residents may live
    /// in any part.
    pub fn covers_locality(&self, people: &Population, entry: &Entry) -> bool {
        let place = people.place(PlaceId(entry.owner));
        let Some(area) = place.and_then(|place| place.area.as_ref()) else {
            return self.covers(entry);
        };
        let radius = f64::from(entry.spread) + TOLERANCE;
        let cap = SphericalCap { centre: entry.spot.xyz(), radius };
        let bounds = self.evaluator.touching(cap);
        let is_near = |at: Point| self.evaluator.to_point_in(&bounds, at.into()).0 <= TOLERANCE;
        let is_own = |shape| self.areas.iter().any(|own| own.shapes().contains(shape));
        let has_hole = LazyCell::new(|| {
            let mut holes = self.hole_centres().iter();
            holes.any(|(at, xyz)| {
                (*xyz - cap.centre).length() <= radius && area.contains(*at) && !is_near(*at)
            })
        });
        // The cheapest test comes first, and rules out nearly every postal code that is not covered.
        area.shapes().iter().all(|shape| match shape {
            Shape::Point(at) => is_near(*at),
            Shape::Circle(at, _) => is_near(*at) && is_own(shape),
            Shape::Polygon(polygon) => {
                let mut outline = along(&polygon.rings()[0]);
                outline.next().is_none_or(is_near)
                    && (is_own(shape) || outline.all(is_near) && !*has_hole)
            }
        })
    }

    /// A point in each hole of the areas.
    fn hole_centres(&self) -> &[(Point, Xyz)] {
        let shapes = self.areas.iter().flat_map(|area| area.shapes());
        let holes = shapes.flat_map(|shape| match shape {
            Shape::Polygon(polygon) => &polygon.rings()[1..],
            Shape::Point(_) | Shape::Circle(..) => &[],
        });
        let centres = holes.filter_map(|ring| {
            let hole = crate::Polygon::new(vec![ring.clone()], &mut Vec::new()).ok()?;
            let centre = Area::new(vec![Shape::Polygon(hole)]).ok()?.centre();
            Some((centre, centre.into()))
        });
        self.hole_centres.get_or_init(|| work::uncounted(|| centres.collect()))
    }
}

/// Points along a ring, its corners among them.
fn along(ring: &[[f64; 2]]) -> impl Iterator<Item = Point> {
    ring.windows(2).flat_map(|edge| {
        let ([lon, lat], [to_lon, to_lat]) = (edge[0], edge[1]);
        let (east, north) = ((to_lon - lon + 180.0).rem_euclid(360.0) - 180.0, to_lat - lat);
        let steps = (east.hypot(north) / STEP).ceil().clamp(1.0, MOST_STEPS);
        (0..steps as u32).map(move |step| {
            let part = f64::from(step) / steps;
            Point::wrapping([lon + east * part, lat + north * part])
        })
    })
}
