//! The shapes of an area that can be measured together.

use std::sync::OnceLock;

use super::{
    earth::{SphericalCap, Xyz},
    interior::Interior,
    outline::Outline,
    point_batch::PointBatch,
    polygon::{Polygon, Vertex},
    work,
};

/// Places are stored to a few millimetres, so a point within this many metres of an edge counts as
/// on it.
const TOUCHING: f64 = 0.02;

/// All of an area's polygons, or all its circles of one radius (0 for points).
#[derive(Debug)]
pub(super) struct Layer {
    outline: Outline,
    interior: Option<Interior>,
    radius: f64,
    /// A vertex of each ring, or the centre of each circle.
    sample_points: Vec<Vertex>,
    cap: OnceLock<SphericalCap>,
}

/// Whether a cap is wholly inside a layer, wholly outside it, or not known to be either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Containment {
    Inside,
    Outside,
    Unknown,
}

impl Layer {
    pub fn polygons(polygons: &[&Polygon]) -> Self {
        let interior = Interior::new(polygons);
        let rings: Vec<_> = interior.rings().collect();
        let sample_points = rings.iter().map(|ring| ring[0]).collect();
        let (outline, cap) = (Outline::new(&rings), OnceLock::new());
        Self { outline, interior: Some(interior), radius: 0.0, sample_points, cap }
    }

    pub fn circles(centres: Vec<Vertex>, radius: f64) -> Self {
        let dots: Vec<_> = centres.iter().map(|centre| [*centre; 2]).collect();
        let chains: Vec<_> = dots.iter().map(|dot| dot.as_slice()).collect();
        let (outline, cap) = (Outline::new(&chains), OnceLock::new());
        Self { outline, interior: None, radius, sample_points: centres, cap }
    }

    pub fn vertices(&self) -> usize {
        self.outline.edges()
    }

    pub fn middle(&self) -> Vertex {
        self.interior.as_ref().and_then(Interior::middle).unwrap_or(self.sample_points[0])
    }

    /// A cap that holds the whole layer.
    #[inline]
    pub fn cap(&self) -> SphericalCap {
        *self.cap.get_or_init(|| work::uncounted(|| self.find_cap()))
    }

    fn find_cap(&self) -> SphericalCap {
        let cap = self.outline.cap().widened(self.radius);
        // If a polygon contains the point opposite its centre, it extends beyond any cap around its
        // edges.
        if self.encloses(cap.centre * -1.0) { cap.widened(f64::INFINITY) } else { cap }
    }

    fn encloses(&self, point: Xyz) -> bool {
        // The cap, if it has been worked out, spares most points the trigonometry.
        let is_beyond =
            |cap: &SphericalCap| (cap.centre - point).squared() > (cap.radius + 1.0).powi(2);
        self.interior.as_ref().is_some_and(|interior| {
            !self.cap.get().is_some_and(is_beyond)
                && work::spend(2)
                && interior.contains(point.lon_lat())
        })
    }

    /// The least and greatest distance from any point of `cap` to the layer, and whether the cap is
    /// inside it. `known` says the same of a larger cap that contains this one.
    pub fn range(&self, cap: SphericalCap, known: Containment) -> (f64, f64, Containment) {
        if known == Containment::Inside {
            return (0.0, 0.0, known);
        }
        let slack = cap.radius / 16.0;
        let edge = self.outline.rough_distance(cap.centre, slack);
        // The margin allows for the error in each distance.
        let margin = cap.radius + slack + 1.0 + 1e-6 * edge;
        let inside = known == Containment::Unknown && self.encloses(cap.centre);
        let apart = known == Containment::Outside || edge > margin || self.interior.is_none();
        match (inside, apart) {
            (true, true) => (0.0, 0.0, Containment::Inside),
            (true, false) => (0.0, margin, Containment::Unknown),
            (false, false) => (0.0, edge + margin, Containment::Unknown),
            (false, true) => (
                self.beyond_radius(edge - margin),
                self.beyond_radius(edge + margin),
                Containment::Outside,
            ),
        }
    }

    pub fn distance(&self, point: Xyz) -> f64 {
        if self.encloses(point) { 0.0 } else { self.beyond_radius(self.outline.distance(point)) }
    }

    /// As [`distance`](Self::distance), but inside it is less than 0 by the distance to an edge.
    pub fn signed_distance(&self, point: Xyz) -> f64 {
        let edge = self.outline.distance(point);
        if self.encloses(point) { -edge } else { edge - self.radius }
    }

    /// The distance from each point of a batch to the layer. `containment` applies to the whole
    /// batch.
    pub fn distances(&self, batch: &PointBatch, containment: Containment, into: &mut Vec<f64>) {
        into.clear();
        match containment {
            Containment::Inside => return into.resize(batch.points().len(), 0.0),
            Containment::Outside => into.resize(batch.points().len(), f64::INFINITY),
            Containment::Unknown => {
                into.extend(
                    batch.points().map(|at| if self.encloses(at) { 0.0 } else { f64::INFINITY }),
                );
            }
        }
        self.outline.distances(batch, into);
        into.iter_mut().for_each(|distance| *distance = self.beyond_radius(*distance));
    }

    #[inline]
    fn beyond_radius(&self, to_outline: f64) -> f64 {
        if to_outline - self.radius > TOUCHING { to_outline - self.radius } else { 0.0 }
    }

    /// The distance between the nearest parts of two layers.
    pub fn gap(&self, other: &Self) -> f64 {
        // Shapes whose edges do not meet overlap only if a whole ring of one is in the other.
        let holds = |outer: &Self, inner: &Self| {
            let mut points = inner.sample_points.iter();
            outer.interior.as_ref().is_some_and(|interior| {
                !work::spend(points.len() / 4) || points.any(|at| interior.contains(*at))
            })
        };
        if holds(self, other) || holds(other, self) {
            return 0.0;
        }
        self.beyond_radius(self.outline.gap(&other.outline) - other.radius)
    }
}
