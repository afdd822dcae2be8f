//! Whether a point is inside any of a set of polygons.

use rstar::{AABB, Envelope, RTree, RTreeObject};

use super::{
    polygon::{Polygon, Vertex, unwrapped},
    work,
};

/// Runs of up to this many edges are walked one by one.
const SHORT_RUN: usize = 8;

/// The interiors of some polygons.
#[derive(Debug)]
pub(super) struct Interior {
    rings: RTree<Ring>,
    has_holes: bool,
}

#[derive(Debug)]
struct Ring {
    vertices: Vec<Vertex>,
    boxes: Vec<AABB<Vertex>>,
    polygon: usize,
    hole: bool,
}

impl RTreeObject for Ring {
    type Envelope = AABB<Vertex>;

    fn envelope(&self) -> AABB<Vertex> {
        self.boxes[0]
    }
}

impl Ring {
    fn new(vertices: Vec<Vertex>, polygon: usize, hole: bool) -> Self {
        Self { boxes: bounding_boxes(&vertices), vertices, polygon, hole }
    }

    /// Signed crossings of `run` by a ray going east from the point.
    fn winding(&self, run: &[Vertex], node: usize, [x, y]: Vertex) -> i32 {
        let ([west, south], [east, north]) = (self.boxes[node].lower(), self.boxes[node].upper());
        let rise = |from: &Vertex, to: &Vertex| i32::from(to[1] > y) - i32::from(from[1] > y);
        if y < south || y >= north || x > east {
            0
        } else if x < west {
            // The whole run is east of the point, so its crossings cancel out and only its two ends
            // matter.
            rise(&run[0], &run[run.len() - 1])
        } else if !work::spend(1) {
            0
        } else if let Some([a, b]) = halves(run) {
            self.winding(a, 2 * node + 1, [x, y]) + self.winding(b, 2 * node + 2, [x, y])
        } else {
            let crossed = run.windows(2).filter(|e| crossing(e, y).is_some_and(|lon| lon > x));
            crossed.map(|edge| rise(&edge[0], &edge[1])).sum()
        }
    }
}

/// The bounding boxes of a whole ring, its halves, their halves and so on, as a binary heap.
pub(super) fn bounding_boxes(ring: &[Vertex]) -> Vec<AABB<Vertex>> {
    fn bound(run: &[Vertex], node: usize, boxes: &mut Vec<AABB<Vertex>>) -> AABB<Vertex> {
        let whole = match halves(run) {
            Some([a, b]) => bound(a, 2 * node + 1, boxes).merged(&bound(b, 2 * node + 2, boxes)),
            None => AABB::from_points(run),
        };
        boxes.resize(boxes.len().max(node + 1), whole);
        boxes[node] = whole;
        whole
    }
    let mut boxes = Vec::new();
    bound(ring, 0, &mut boxes);
    boxes
}

pub(super) fn halves(run: &[Vertex]) -> Option<[&[Vertex]; 2]> {
    (run.len() > SHORT_RUN + 1).then(|| [&run[..=run.len() / 2], &run[run.len() / 2..]])
}

/// The longitude at which an edge crosses a parallel.
fn crossing(edge: &[Vertex], lat: f64) -> Option<f64> {
    let ([x0, y0], [x1, y1]) = (edge[0], edge[1]);
    ((y0 > lat) != (y1 > lat)).then(|| x0 + (lat - y0) / (y1 - y0) * (x1 - x0))
}

impl Interior {
    pub fn new(polygons: &[&Polygon]) -> Self {
        let rings = polygons.iter().enumerate().flat_map(|(number, polygon)| {
            let rings = polygon.rings().iter().enumerate();
            rings.map(move |(index, ring)| {
                Ring::new(unwrapped(ring).into_owned(), number, index > 0)
            })
        });
        let has_holes = polygons.iter().any(|polygon| polygon.rings().len() > 1);
        Self { rings: RTree::bulk_load(rings.collect()), has_holes }
    }

    /// Every ring, with longitudes that continue past ±180 where it crosses the 180th meridian.
    pub fn rings(&self) -> impl Iterator<Item = &[Vertex]> {
        self.rings.iter().map(|ring| ring.vertices.as_slice())
    }

    /// Uses the nonzero winding rule, so every lobe of a ring that crosses itself is inside.
    pub fn contains(&self, [lon, lat]: Vertex) -> bool {
        let all = self.rings.root().envelope();
        let (mut outlines, mut holes) = (Vec::new(), Vec::new());
        for turn in [0.0, -360.0, 360.0, -720.0, 720.0] {
            let at = [lon + turn, lat];
            if !all.contains_point(&at) {
                continue;
            }
            for ring in self.rings.locate_in_envelope_intersecting(AABB::from_point(at)) {
                if !work::spend(1) {
                    return false;
                } else if ring.winding(&ring.vertices, 0, at) != 0 {
                    if !self.has_holes {
                        return true;
                    }
                    if ring.hole { &mut holes } else { &mut outlines }.push(ring.polygon);
                }
            }
        }
        holes.sort_unstable();
        outlines.iter().any(|polygon| holes.binary_search(polygon).is_err())
    }

    /// A point well inside the largest polygon if one is found, else one on its edge.
    pub fn middle(&self) -> Option<Vertex> {
        let outlines = self.rings.iter().filter(|ring| !ring.hole);
        let largest = outlines.max_by(|a, b| a.boxes[0].area().total_cmp(&b.boxes[0].area()))?;
        let [_, lat] = largest.boxes[0].center();
        let rings = self.rings.iter().filter(|ring| ring.polygon == largest.polygon);
        let edges = rings.flat_map(|ring| ring.vertices.windows(2));
        let mut crossings: Vec<f64> = edges.filter_map(|edge| crossing(edge, lat)).collect();
        crossings.sort_by(f64::total_cmp);
        let mut spans: Vec<&[f64]> = crossings.windows(2).collect();
        spans.sort_by(|a, b| (b[1] - b[0]).total_cmp(&(a[1] - a[0])));
        let mut middles = spans.iter().take(16).map(|span| [span[0].midpoint(span[1]), lat]);
        Some(middles.find(|at| self.contains(*at)).unwrap_or(largest.vertices[0]))
    }
}
