//! Whether a ring crosses itself.

use geo::{Coord, Line, LineIntersection, line_intersection::line_intersection};
use rstar::{AABB, Envelope};

use super::{
    interior::{bounding_boxes, halves},
    polygon::Vertex,
};

/// The result only decides a warning, so the search stops early on a very tangled ring to avoid
/// quadratic time.
pub(super) fn crosses_itself(ring: &[Vertex]) -> bool {
    let mut vertices = ring.to_vec();
    vertices.dedup();
    let (boxes, steps_left) = (bounding_boxes(&vertices), 4000 + 16 * vertices.len());
    let whole = EdgeRun { first: 0, vertices: &vertices, node: 0 };
    CrossingSearch { boxes: &boxes, edges: vertices.len() - 1, steps_left }.between(whole, whole)
}

/// Some consecutive edges of a ring, and the place of their bounding box.
#[derive(Clone, Copy)]
struct EdgeRun<'a> {
    first: usize,
    vertices: &'a [Vertex],
    node: usize,
}

impl EdgeRun<'_> {
    fn halves(self) -> Option<[Self; 2]> {
        let ([a, b], Self { first, node, .. }) = (halves(self.vertices)?, self);
        Some([
            Self { first, vertices: a, node: 2 * node + 1 },
            Self { first: first + a.len() - 1, vertices: b, node: 2 * node + 2 },
        ])
    }

    fn edges(self) -> impl Iterator<Item = (usize, AABB<Vertex>, Line)> {
        (self.first..).zip(self.vertices.windows(2)).map(|(number, edge)| {
            (
                number,
                AABB::from_corners(edge[0], edge[1]),
                Line::new(Coord::from(edge[0]), edge[1].into()),
            )
        })
    }
}

struct CrossingSearch<'a> {
    boxes: &'a [AABB<Vertex>],
    edges: usize,
    steps_left: usize,
}

impl CrossingSearch<'_> {
    /// Whether an edge of `a` crosses a later one of `b`, which is the same run or comes after it.
    fn between(&mut self, a: EdgeRun<'_>, b: EdgeRun<'_>) -> bool {
        if self.steps_left == 0 || !self.boxes[a.node].intersects(&self.boxes[b.node]) {
            return false;
        }
        self.steps_left -= 1;
        match (a.halves(), b.halves()) {
            (Some([x, y]), _) if a.node == b.node => {
                self.between(x, x) || self.between(y, y) || self.between(x, y)
            }
            (Some([x, y]), _) if a.vertices.len() >= b.vertices.len() => {
                self.between(x, b) || self.between(y, b)
            }
            (_, Some([x, y])) => self.between(a, x) || self.between(a, y),
            _ => a.edges().any(|(ours, bounds, line)| {
                let is_apart = |theirs: usize| theirs > ours + 1 && theirs - ours < self.edges - 1;
                bounds.intersects(&self.boxes[b.node])
                    && b.edges().any(|(theirs, other_bounds, other)| {
                        is_apart(theirs)
                            && bounds.intersects(&other_bounds)
                            && matches!(
                                line_intersection(line, other),
                                Some(LineIntersection::SinglePoint { .. })
                            )
                    })
            }),
        }
    }
}
