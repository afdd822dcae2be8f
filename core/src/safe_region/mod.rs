//! Safe regions: how far a phone may move before anything could come of a new position.
//!
//! The region is a circle around the reported position, which no [`Boundary`] crosses.

#[cfg(test)]
mod simulation;

use std::sync::Arc;

use crate::area::{SphericalCap, Xyz};
use crate::{Area, Distance, Fix, Hazard, Reach};

/// Distances are right to a metre, here and where a position is judged.
const ERROR_M: f64 = 2.0;

/// Whether someone is in a zone. One who `was` inside stays so until a fix is clearly outside, so
/// that one which wobbles on the edge does not count them as safe.
pub fn is_in_zone(area: &Area, margin: Distance, fix: Fix, was: bool) -> bool {
    let slack_m = if was { margin.metres() + accuracy_m(fix) } else { 0.0 };
    area.distance(fix.point).metres() <= slack_m
}

/// The lines around one zone or alert at which a moving phone has to report.
#[derive(Debug)]
pub struct Boundary {
    kind: Kind,
    /// Each holds one of its areas, and is quicker to measure to.
    caps: Vec<SphericalCap>,
    /// How far outside its areas the last line lies, apart from a fix's accuracy.
    outermost_m: f64,
}

#[derive(Debug)]
enum Kind {
    Zone(Arc<Area>),
    Alert {
        /// The nearest of these decides what someone is told.
        groups: Vec<Arc<Area>>,
        except: Vec<Arc<Area>>,
        /// Where the tiers and the reach end.
        rings_m: Vec<f64>,
        nearer_if_unsure: bool,
    },
}

impl Boundary {
    /// Of a zone, as [`is_in_zone`] judges it.
    pub fn of_zone(area: Arc<Area>, margin: Distance) -> Self {
        Self { caps: vec![area.cap()], outermost_m: margin.metres(), kind: Kind::Zone(area) }
    }

    /// Of an alert that follows people. `groups` has the areas of each severity, and those that are
    /// lifted: moving from one area of a group to another changes nothing.
    pub fn of_alert(
        groups: Vec<Vec<Arc<Area>>>,
        except: Vec<Arc<Area>>,
        hazard: &Hazard,
        reach: Reach,
    ) -> Self {
        let groups: Vec<_> = groups.into_iter().flat_map(merged).collect();
        let rings_m = [hazard.high.metres(), hazard.medium.metres(), reach.metres()];
        let rings_m = rings_m.into_iter().filter(|&ring| ring <= reach.metres()).collect();
        let (except, nearer_if_unsure) = (merged(except), hazard.nearer_if_unsure);
        Self {
            caps: groups.iter().map(|area| area.cap()).collect(),
            outermost_m: reach.metres(),
            kind: Kind::Alert { groups, except, rings_m, nearer_if_unsure },
        }
    }

    /// The distance to its nearest line, or less.
    fn clearance_m(&self, point: Xyz, accuracy_m: f64) -> f64 {
        match &self.kind {
            Kind::Zone(area) => match area.signed_distance(point) {
                // The next fix may be more accurate, and so count as leaving sooner.
                inside @ ..=0.0 => self.outermost_m - inside,
                outside if outside > self.outermost_m + accuracy_m => outside,
                // They may be counted as in or as out.
                between => between.min(self.outermost_m - between),
            },
            Kind::Alert { groups, except, rings_m, nearer_if_unsure } => {
                let mut each: Vec<f64> =
                    groups.iter().map(|it| it.signed_distance(point)).collect();
                each.sort_by(f64::total_cmp);
                let Some(&nearest) = each.first() else { return f64::INFINITY };
                let counted = nearest - if *nearer_if_unsure { accuracy_m } else { 0.0 };
                if counted > self.outermost_m {
                    return counted - self.outermost_m;
                }
                let rings = rings_m.iter().map(|ring| counted - ring);
                let edges = except.iter().map(|area| area.signed_distance(point));
                // Outside them all, another may come to be the nearest.
                let halfway = each.get(1).filter(|_| nearest > 0.0).map(|it| (it - nearest) / 2.0);
                rings.chain(edges).chain(halfway).chain(each).map(f64::abs).fold(f64::MAX, f64::min)
            }
        }
    }
}

/// The radius of the safe region around a fix, in whole metres.
pub fn radius<'a>(
    boundaries: impl IntoIterator<Item = &'a Boundary>,
    fix: Fix,
    at_most: Distance,
) -> Distance {
    let (point, accuracy_m) = (Xyz::from(fix.point), accuracy_m(fix));
    let mut radius_m = at_most.metres();
    for boundary in boundaries {
        let near_m = radius_m + ERROR_M + boundary.outermost_m + accuracy_m;
        // A chord is never longer than the way along the ground.
        let is_near = |cap: &SphericalCap| (cap.centre - point).length() - cap.radius < near_m;
        if boundary.caps.iter().any(is_near) {
            radius_m = radius_m.min(boundary.clearance_m(point, accuracy_m) - ERROR_M);
        }
    }
    Distance::from_metres(radius_m.floor())
}

fn accuracy_m(fix: Fix) -> f64 {
    fix.accuracy.map_or(0.0, Distance::metres)
}

/// One area is measured through one index, however many it is made of. Areas that are too large for
/// that stay apart, which only makes regions smaller.
fn merged(areas: Vec<Arc<Area>>) -> Vec<Arc<Area>> {
    if areas.len() < 2 {
        return areas;
    }
    let shapes = areas.iter().flat_map(|area| area.shapes()).cloned().collect();
    Area::new(shapes).map_or(areas, |all| vec![Arc::new(all)])
}
