//! Polygons as people write them, and how they are to be read.

use std::borrow::Cow;

use super::crossing::crosses_itself;
use crate::Invalid;

/// Longitude, then latitude, in degrees.
pub(super) type Vertex = [f64; 2];

/// The most vertices in one polygon, or in one area.
pub(super) const MAX_VERTICES: usize = 1_000_000;

/// The most edges that a line through a polygon may cross, on average.
const MAX_CROSSINGS: f64 = 500.0;

/// An outline and its holes. Edges are straight in latitude and longitude.
#[derive(Clone, Debug, PartialEq)]
pub struct Polygon {
    rings: Vec<Vec<Vertex>>,
}

impl Polygon {
    /// Checks rings of `[lon, lat]`, the outline first, in either winding order.
    ///
    /// An open ring is closed, one that crosses itself covers all its lobes, and one with no area
    /// counts as a line. Each of these adds to `warnings`.
    pub fn new(mut rings: Vec<Vec<[f64; 2]>>, warnings: &mut Vec<String>) -> Result<Self, Invalid> {
        if rings.is_empty() {
            return Err(Invalid::new("a polygon needs at least one ring"));
        }
        check_size(rings.iter().map(|ring| corners(ring)).sum())?;
        for (index, ring) in rings.iter_mut().enumerate() {
            let name = if index == 0 { "a polygon's ring" } else { "a polygon's hole" };
            check_ring(ring).map_err(|cause| Invalid::new(format!("{name} {cause}")))?;
            let mut warn = |fault: &str| {
                let warning = format!("{name} {fault}");
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            };
            if ring.len() == 1 || ring.first() != ring.last() {
                ring.push(ring[0]);
                warn("was not closed; its last point was joined to its first");
            }
            let flat = unwrapped(ring);
            if matches!(flat, Cow::Owned(_)) {
                warn("jumps more than 180° of longitude; it was taken across the 180th meridian");
            }
            if is_a_line(&flat) {
                warn("encloses no area; it was kept as a line");
            } else if mean_crossings([&flat]) <= MAX_CROSSINGS && crosses_itself(&flat) {
                warn("crosses itself; all its lobes count");
            }
        }
        Ok(Self { rings })
    }

    /// The closed rings of `[lon, lat]`, the outline first, with longitudes as they were written.
    pub fn rings(&self) -> &[Vec<[f64; 2]>] {
        &self.rings
    }

    /// Refuses a tangle, comb or zigzag, since each place near one is near thousands of its edges.
    pub(super) fn check_tangle(&self) -> Result<(), Invalid> {
        let crossings = mean_crossings(self.rings.iter().map(|ring| unwrapped(ring)));
        if crossings > MAX_CROSSINGS {
            let [lon, lat] = self.rings[0][0];
            return Err(Invalid::new(format!(
                "the polygon that starts at latitude {lat}, longitude {lon} is too tangled: a line \
                 through it crosses {crossings:.0} edges on average, and the limit is \
                 {MAX_CROSSINGS}; simplify it, or check the order of its points"
            )));
        }
        Ok(())
    }
}

/// How many edges are crossed, on average, by the meridians and parallels that pass through `rings`.
fn mean_crossings(rings: impl IntoIterator<Item = impl AsRef<[Vertex]>>) -> f64 {
    let (mut length, mut low, mut high) = (0.0, [f64::MAX; 2], [f64::MIN; 2]);
    for ring in rings {
        for edge in ring.as_ref().windows(2) {
            for axis in 0..2 {
                length += (edge[1][axis] - edge[0][axis]).abs();
                low[axis] = low[axis].min(edge[0][axis]);
                high[axis] = high[axis].max(edge[0][axis]);
            }
        }
    }
    length / (high[0] - low[0] + high[1] - low[1])
}

/// How many vertices a ring has, leaving out the one that closes it.
pub(super) fn corners(ring: &[Vertex]) -> usize {
    ring.len() - usize::from(ring.len() > 1 && ring.first() == ring.last())
}

pub(super) fn check_size(vertices: usize) -> Result<(), Invalid> {
    if vertices > MAX_VERTICES {
        return Err(Invalid::new(format!("{vertices} vertices is over the limit of 1,000,000")));
    }
    Ok(())
}

fn check_ring(ring: &[Vertex]) -> Result<(), String> {
    if ring.is_empty() {
        return Err("has no points".into());
    }
    for (number, [lon, lat]) in (1..).zip(ring) {
        if !(-90.0..=90.0).contains(lat) {
            return Err(format!(
                "has latitude {lat} at point {number}, outside -90 to 90; \
                 are latitude and longitude swapped?"
            ));
        }
        if !(-360.0..=360.0).contains(lon) {
            return Err(format!("has longitude {lon} at point {number}, outside -360 to 360"));
        }
    }
    Ok(())
}

/// A closed ring redrawn so that each edge is the straight line between its ends, with longitudes
/// running past ±180 where the ring jumps the 180th meridian.
pub(super) fn unwrapped(ring: &[Vertex]) -> Cow<'_, [Vertex]> {
    let steps = || ring.windows(2).map(|edge| edge[1][0] - edge[0][0]);
    // A ring with a longitude past ±180 is already continuous across the meridian.
    if steps().all(|step| step.abs() <= 180.0) || ring.iter().any(|[lon, _]| lon.abs() > 180.0) {
        return Cow::Borrowed(ring);
    }
    let (mut flat, mut shift) = (vec![ring[0]], 0.0);
    for (step, [lon, lat]) in steps().zip(&ring[1..]) {
        if step.abs() > 180.0 {
            shift -= 360f64.copysign(step);
        }
        flat.push([lon + shift, *lat]);
    }
    let [first_lon, first_lat] = ring[0];
    if shift == 0.0 {
        // Two cases stay as written: a band from -180 to 180, which would lose its width, and a
        // ring that winds around the Earth several times.
        let has_width = flat.iter().any(|[lon, _]| *lon != first_lon);
        if has_width && flat.iter().all(|[lon, _]| lon.abs() <= 720.0) {
            return Cow::Owned(flat);
        }
    } else if shift.abs() == 360.0 && steps().all(|step| step.abs() < 360.0) {
        // The ring goes once around the world. Near a pole it encloses that pole. Elsewhere the
        // jump is taken as one long edge.
        let pole = 90f64.copysign(first_lat);
        if flat.iter().all(|[lon, lat]| (pole - lat).abs() <= 30.0 && lon.abs() <= 720.0) {
            flat.extend([[first_lon + shift, pole], [first_lon, pole], ring[0]]);
            return Cow::Owned(flat);
        }
    }
    Cow::Borrowed(ring)
}

fn is_a_line(ring: &[Vertex]) -> bool {
    let [x, y] = ring[0];
    let Some([ax, ay]) = ring.iter().find(|v| **v != [x, y]) else { return true };
    let (dx, dy) = (ax - x, ay - y);
    ring.iter().all(|[px, py]| (dx * (py - y) - dy * (px - x)).abs() <= 1e-11 * dx.hypot(dy))
}
