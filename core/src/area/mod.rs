//! Where an alert is, and how far a place is from it.

mod crossing;
mod earth;
mod evaluator;
mod inset;
mod interior;
mod layer;
mod outline;
mod point_batch;
mod polygon;
mod segment;
pub(crate) mod work;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub(crate) use earth::{SphericalCap, Xyz};
pub(crate) use evaluator::{DistanceEvaluator, Measurement, Measurements, PatchBounds};
use layer::Layer;
pub(crate) use point_batch::PointBatch;
pub use polygon::Polygon;

use crate::{Distance, Invalid, Point};

/// Each ring, circle or point takes far more memory to index than a vertex does.
const MAX_PARTS: usize = 50_000;

/// One part of an area.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A spot with no extent.
    Point(Point),
    /// Everywhere within a distance of a centre.
    Circle(Point, Distance),
    /// An outline, perhaps with holes.
    Polygon(Polygon),
}

impl Shape {
    /// Refuses what no real area has, and what would cost out of all proportion to its size: over
    /// 50,000 rings and points, or a polygon whose edges fill it. It is quick, so that new input can
    /// be checked before an [`Area`] is built. What is stored already need not pass.
    pub fn check_all<'a>(shapes: impl IntoIterator<Item = &'a Self>) -> Result<(), Invalid> {
        let mut parts = 0;
        for shape in shapes {
            parts += match shape {
                Self::Polygon(polygon) => polygon.check_tangle().map(|()| polygon.rings().len())?,
                Self::Point(_) | Self::Circle(..) => 1,
            };
            if parts > MAX_PARTS {
                return Err(Invalid::new("there are over 50,000 rings, circles and points"));
            }
        }
        Ok(())
    }

    /// How many vertices it has, without those that close a ring. A point or circle has one.
    pub fn vertices(&self) -> usize {
        match self {
            Self::Polygon(shape) => shape.rings().iter().map(|ring| polygon::corners(ring)).sum(),
            Self::Point(_) | Self::Circle(..) => 1,
        }
    }
}

/// The union of some shapes, indexed for measuring.
#[derive(Clone)]
pub struct Area {
    shapes: Vec<Shape>,
    /// The layer of polygons if there is one, then a layer for each radius of circle, largest
    /// first. It is never empty.
    layers: Vec<Arc<Layer>>,
}

impl Area {
    /// Refuses an empty list, and more than 1,000,000 vertices.
    pub fn new(shapes: Vec<Shape>) -> Result<Self, Invalid> {
        if shapes.is_empty() {
            return Err(Invalid::new("an area needs at least one point, circle or polygon"));
        }
        polygon::check_size(shapes.iter().map(Shape::vertices).sum())?;
        let mut polygons = Vec::new();
        // Keyed by the bits of the radius, which sort as the radius does.
        let mut circles: BTreeMap<u64, Vec<_>> = BTreeMap::new();
        for shape in &shapes {
            let (centre, radius) = match shape {
                Shape::Point(centre) => (centre, Distance::ZERO),
                Shape::Circle(centre, radius) => (centre, *radius),
                Shape::Polygon(polygon) => {
                    polygons.push(polygon);
                    continue;
                }
            };
            circles
                .entry(radius.metres().to_bits())
                .or_default()
                .push([centre.lon(), centre.lat()]);
        }
        let polygons = (!polygons.is_empty()).then(|| Layer::polygons(&polygons));
        let circles = (circles.into_iter().rev())
            .map(|(radius, centres)| Layer::circles(centres, f64::from_bits(radius)));
        Ok(Self { layers: polygons.into_iter().chain(circles).map(Arc::new).collect(), shapes })
    }

    /// The shapes, as they were given.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// The geodesic from `point` to the nearest part of the area, right to a metre; 0 inside.
    pub fn distance(&self, point: Point) -> Distance {
        let point = Xyz::from(point);
        let each = self.layers.iter().map(|layer| layer.distance(point));
        Distance::from_metres(each.fold(f64::INFINITY, f64::min))
    }

    /// The distance in metres, which inside is less than 0 by no more than the way out.
    pub(crate) fn signed_distance(&self, point: Xyz) -> f64 {
        self.layers.iter().map(|layer| layer.signed_distance(point)).fold(f64::INFINITY, f64::min)
    }

    /// Whether `point` is inside the area or on its edge.
    pub fn contains(&self, point: Point) -> bool {
        self.distance(point) == Distance::ZERO
    }

    /// Whether the two areas overlap or touch.
    pub fn intersects(&self, other: &Self) -> bool {
        other.layers.iter().any(|layer| self.gap(layer) == 0.0)
    }

    /// The distance between the nearest parts of two areas.
    pub(crate) fn distance_to(&self, other: &Self) -> Distance {
        let each = other.layers.iter().map(|layer| self.gap(layer));
        Distance::from_metres(each.fold(f64::INFINITY, f64::min))
    }

    /// A point in or on the area, near the middle of its largest shape.
    pub fn centre(&self) -> Point {
        Point::wrapping(self.layers[0].middle())
    }

    /// Whether the area has no extent: every shape is a point, or a circle of radius 0.
    pub fn only_points(&self) -> bool {
        self.shapes.iter().all(|s| matches!(s, Shape::Point(_) | Shape::Circle(_, Distance::ZERO)))
    }

    pub(crate) fn vertices(&self) -> usize {
        self.layers.iter().map(|layer| layer.vertices()).sum()
    }

    fn gap(&self, other: &Layer) -> f64 {
        self.layers.iter().map(|layer| layer.gap(other)).fold(f64::INFINITY, f64::min)
    }

    /// A cap that holds the whole area.
    pub(crate) fn cap(&self) -> SphericalCap {
        let caps: Vec<SphericalCap> = self.layers.iter().map(|layer| layer.cap()).collect();
        let widest = caps.iter().map(|cap| cap.radius).fold(0.0, f64::max);
        SphericalCap::around(caps.iter().map(|cap| cap.centre)).widened(widest)
    }
}

impl PartialEq for Area {
    fn eq(&self, other: &Self) -> bool {
        self.shapes == other.shapes
    }
}

impl fmt::Debug for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Area").field(&self.shapes).finish()
    }
}
