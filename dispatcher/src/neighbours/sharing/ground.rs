//! Comparing the ground of two versions. Where it cannot be sure, nothing is covered and all is near,
//! so that nobody is released by mistake. It computes, so it belongs on a blocking thread.

use std::cell::OnceCell;
use std::f64::consts::TAU;

use hailer_core::{Area, Distance, Outline, Point, Reach, Shape};
use hailer_formats::alert::{Alert, AreaSpec};

use crate::delivery::Rank;

/// Outlines that share an edge agree to within this many metres.
const TOLERANCE: f64 = 1.0;
/// An outline is tested at points this far apart, in degrees: about 50 m.
const STEP: f64 = 0.0005;
const MOST_STEPS: u32 = 1000;
const METRES_PER_DEGREE: f64 = 111_195.0;
const HALF_THE_EQUATOR: f64 = 2e7;

/// One shape of an alert, with the name and severity of its block.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a> {
    pub shape: &'a Shape,
    pub name: Option<&'a String>,
    pub rank: Rank,
}

impl Patch<'_> {
    pub fn is_named(&self, names: &[String]) -> bool {
        self.name.is_some_and(|name| names.contains(name))
    }

    /// Whether one of `others` is this very shape, and at least as severe.
    pub fn is_among(&self, others: &[Patch]) -> bool {
        others.iter().any(|other| other.rank >= self.rank && other.shape == self.shape)
    }
}

pub(super) fn patches(alert: &Alert) -> Vec<Patch<'_>> {
    let mut all = Vec::new();
    for block in &alert.blocks {
        let (name, rank) = (block.name.as_ref(), Rank::of(alert.severity_of(block)));
        all.extend(block.area.shapes.iter().map(|shape| Patch { shape, name, rank }));
    }
    all
}

/// In metres.
pub(super) fn reach(alert: &Alert) -> f64 {
    alert.reach.map_or(0.0, Reach::metres)
}

/// The shapes that an alert leaves out.
pub(super) fn gaps(alert: &Alert) -> Vec<&Shape> {
    alert.except.iter().chain(&alert.lifted).flat_map(|area| &area.shapes).collect()
}

pub(super) fn area_of<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> AreaSpec {
    AreaSpec::new(shapes.into_iter().cloned().collect(), Vec::new())
}

/// Whether `now` warns any place that `before` did not, or any place more severely.
pub(super) fn goes_beyond(now: &Alert, before: &Alert) -> bool {
    let (new, old, left_out) = (patches(now), patches(before), gaps(now));
    let mut ranks = Vec::from_iter(new.iter().map(|it| it.rank));
    ranks.sort();
    ranks.dedup();
    let is_beyond = |rank: Rank| {
        let warned = Ground::of(old.iter().filter(|it| it.rank >= rank).map(|it| it.shape));
        let is_new = |it: &Patch| !left_out.contains(&it.shape) && !warned.covers(it.shape);
        new.iter().filter(|it| it.rank == rank).any(is_new)
    };
    let warned = Ground::of(new.iter().map(|it| it.shape));
    let is_back = |gap: &&Shape| !left_out.contains(gap) && warned.is_near(gap, 0.0);
    reach(now) > reach(before)
        || ranks.into_iter().any(is_beyond)
        || gaps(before).iter().any(is_back)
}

/// Some shapes, which are indexed only if they have to be measured.
pub(super) struct Ground<'a> {
    shapes: Vec<&'a Shape>,
    union: OnceCell<Option<Area>>,
    each: OnceCell<Vec<Area>>,
}

impl<'a> Ground<'a> {
    pub fn of(shapes: impl IntoIterator<Item = &'a Shape>) -> Self {
        Self { shapes: shapes.into_iter().collect(), union: OnceCell::new(), each: OnceCell::new() }
    }

    /// Whether all of `shape` lies in one of the shapes.
    pub fn covers(&self, shape: &Shape) -> bool {
        if self.shapes.contains(&shape) {
            return true;
        }
        let Some(inner) = indexed(shape) else { return false };
        let each =
            self.each.get_or_init(|| self.shapes.iter().filter_map(|it| indexed(it)).collect());
        let centre = inner.centre();
        each.iter().any(|outer| outer.contains(centre) && encloses(outer, shape, &inner))
    }

    /// Whether it comes within so many `metres` of `shape`. With none, sharing an edge is not enough.
    pub fn is_near(&self, shape: &Shape, metres: f64) -> bool {
        if self.shapes.is_empty() || self.shapes.contains(&shape) {
            return !self.shapes.is_empty();
        }
        let union = || Area::new(self.shapes.iter().copied().cloned().collect()).ok();
        let (Some(union), Some(area)) = (self.union.get_or_init(union), indexed(shape)) else {
            return true;
        };
        if metres > 0.0 {
            let within = Distance::from_metres(metres.min(HALF_THE_EQUATOR));
            return Outline::touches(union, &area, within);
        }
        let margin = Distance::from_metres(2.0 * TOLERANCE);
        union.intersects(&area) && area.inset(margin).is_none_or(|inner| union.intersects(&inner))
    }
}

fn indexed(shape: &Shape) -> Option<Area> {
    Area::new(vec![shape.clone()]).ok()
}

/// Whether the outline of `shape` is in `outer`, and no hole of that is in `shape`.
fn encloses(outer: &Area, shape: &Shape, inner: &Area) -> bool {
    let is_in = |area: &Area, [lon, lat]: [f64; 2]| {
        Point::new(lat, lon).is_ok_and(|at| area.distance(at).metres() <= TOLERANCE)
    };
    let has_hole = |of: &Shape| match of {
        Shape::Polygon(it) => it.rings().iter().skip(1).flatten().any(|at| is_in(inner, *at)),
        _ => false,
    };
    let has_outline = match (shape, outer.shapes()) {
        (Shape::Point(_), _) => true,
        (Shape::Circle(centre, radius), [Shape::Circle(other, wider)]) => {
            centre.distance(*other).metres() + radius.metres() <= wider.metres() + TOLERANCE
        }
        (Shape::Circle(centre, radius), _) => (0..MOST_STEPS).all(|step| {
            let (east, north) = (TAU * f64::from(step) / f64::from(MOST_STEPS)).sin_cos();
            let (degrees, lat) = (radius.metres() / METRES_PER_DEGREE, centre.lat());
            let lon = centre.lon() + east * degrees / lat.to_radians().cos();
            is_in(outer, [lon, lat + north * degrees])
        }),
        (Shape::Polygon(it), _) => it.rings().iter().flat_map(|ring| ring.windows(2)).all(|edge| {
            let ([lon, lat], to) = (edge[0], edge[1]);
            let (east, north) = (to[0] - lon, to[1] - lat);
            let steps = ((east.hypot(north) / STEP) as u32).clamp(1, MOST_STEPS);
            let mut shares = (0..steps).map(|step| f64::from(step) / f64::from(steps));
            shares.all(|share| is_in(outer, [lon + east * share, lat + north * share]))
        }),
    };
    has_outline && !outer.shapes().iter().any(has_hole)
}
