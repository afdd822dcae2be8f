//! The distance to a set of edges, through a strip tree.
//!
//! Each run of edges lies within some width of the straight line between its ends, and splits
//! into two narrower runs. A single edge, being straight in latitude and longitude, is a curve
//! and splits in the same way. Its halves are made on demand, so long edges take no more memory.

use super::{
    earth::{self, A, NEAR, SphericalCap, Xyz},
    point_batch::PointBatch,
    polygon::Vertex,
    segment::Segment,
    work,
};

/// A piece of an edge counts as straight once it is within this many metres of its chord.
const STRAIGHT: f64 = 0.25;
/// The tighter tolerance for points within [`CLOSE`] of an edge, which decides who is on the edge
/// itself.
const VERY_STRAIGHT: f64 = 0.002;
const CLOSE: f64 = 1.0;

/// How exactly a nearest point is looked for, in metres.
#[derive(Clone, Copy)]
struct Tolerance {
    straight: f64,
    /// A point that is no more than this much nearer need not be found.
    slack: f64,
}

const USUAL: Tolerance = Tolerance { straight: STRAIGHT, slack: 0.0 };

/// The most edge pieces that a batch is measured against directly. With more, each point searches
/// the tree.
const MAX_PIECES: usize = 400;

/// A set of edges, never empty. An edge may be a single point.
#[derive(Debug)]
pub(super) struct Outline {
    corners: Vec<Corner>,
    /// For each edge, the index of its first corner. The next corner is its second.
    edges: Vec<u32>,
    /// The width of each run of several edges, at the index where that run splits.
    widths: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
struct Corner {
    xyz: Xyz,
    vertex: Vertex,
}

impl Corner {
    fn new(vertex: Vertex) -> Self {
        Self { xyz: Xyz::at(vertex), vertex }
    }
}

#[derive(Clone, Copy)]
struct Strip {
    line: Segment,
    width: f64,
    content: StripContent,
}

#[derive(Clone, Copy)]
enum StripContent {
    Run(usize, usize),
    Curve(Vertex, Vertex),
}

impl Strip {
    fn curve(from: Corner, to: Corner) -> Self {
        let lon = (to.vertex[0] - from.vertex[0]).abs().to_radians();
        let lat = (to.vertex[1] - from.vertex[1]).abs().to_radians();
        // An eighth of the greatest second derivative bounds how far a curve leaves its chord.
        let cos_lat = ((from.xyz.0[0].powi(2) + from.xyz.0[1].powi(2)).sqrt() / A + lat).min(1.0);
        let width = 1.01 * A / 8.0 * (lat * lat + 2.0 * lat * lon + lon * lon * cos_lat);
        let content = StripContent::Curve(from.vertex, to.vertex);
        Self { line: Segment::new(from.xyz, to.xyz), width, content }
    }
}

/// The nearest point of an outline in a straight line.
#[derive(Clone, Copy)]
struct NearestPoint {
    at: Xyz,
    chord: f64,
}

impl NearestPoint {
    /// Whether anything within `width` of `line` may be nearer than this point, along the ground,
    /// to some part of `cap`. The nearer this point is to the cap's centre, the more it rules out.
    #[inline]
    fn may_be_beaten_by(&self, cap: SphericalCap, line: &Segment, width: f64) -> bool {
        let margin = 2.0 * (cap.radius + earth::chord_bias(self.chord + cap.radius)) + 1e-3;
        let least = (line.offset(cap.centre).length() - width).max(0.0);
        // The difference of two squared distances is linear in the point, which gives the second test.
        least <= self.chord + margin
            && least * least - self.chord * self.chord <= margin * (line.farthest(self.at) + width)
    }
}

impl Outline {
    /// Takes at least one chain, each of two or more vertices.
    pub fn new(chains: &[&[Vertex]]) -> Self {
        let mut chains: Vec<_> = chains.iter().map(|chain| (Xyz::at(chain[0]), *chain)).collect();
        sort_spatially(&mut chains);
        let mut corners = Vec::with_capacity(chains.iter().map(|(_, chain)| chain.len()).sum());
        let mut edges = Vec::with_capacity(corners.capacity());
        for (_, chain) in chains {
            edges.extend((corners.len()..).take(chain.len() - 1).map(|index| index as u32));
            corners.extend(chain.iter().copied().map(Corner::new));
        }
        let mut outline = Self { corners, widths: vec![0.0; edges.len()], edges };
        let bulges: Vec<f64> =
            (0..outline.edges.len()).map(|i| outline.run(i, i + 1).width).collect();
        outline.measure_widths(0, bulges.len(), &bulges);
        outline
    }

    fn measure_widths(&mut self, from: usize, to: usize, bulges: &[f64]) {
        if to - from < 2 {
            return;
        }
        let line = self.run(from, to).line;
        let width = (from..to).map(|edge| {
            let [a, b] = self.ends(edge).map(|end| line.offset(end.xyz).squared());
            a.max(b).sqrt() + bulges[edge]
        });
        let middle = from.midpoint(to);
        self.widths[middle] = (width.fold(0.0, f64::max) as f32).next_up();
        self.measure_widths(from, middle, bulges);
        self.measure_widths(middle, to, bulges);
    }

    #[inline]
    fn ends(&self, edge: usize) -> [&Corner; 2] {
        let first = self.edges[edge] as usize;
        [&self.corners[first], &self.corners[first + 1]]
    }

    #[inline(always)]
    fn run(&self, from: usize, to: usize) -> Strip {
        let (start, end) = (self.ends(from)[0], self.ends(to - 1)[1]);
        if to - from == 1 {
            return Strip::curve(*start, *end);
        }
        let width = self.widths[from.midpoint(to)].into();
        Strip {
            line: Segment::new(start.xyz, end.xyz),
            width,
            content: StripContent::Run(from, to),
        }
    }

    /// Whether each of these edges begins where the one before it ends.
    #[inline]
    fn is_joined(&self, from: usize, to: usize) -> bool {
        (self.edges[to - 1] - self.edges[from]) as usize == to - 1 - from
    }

    fn root(&self) -> Strip {
        self.run(0, self.edges.len())
    }

    pub fn edges(&self) -> usize {
        self.edges.len()
    }

    /// Whether a strip is measured as one straight piece, as every strip is once a trial has run out.
    #[inline]
    fn is_a_piece(&self, strip: &Strip, straight: f64) -> bool {
        !work::spend(1)
            || strip.width <= straight
                && match strip.content {
                    // Many short edges in a line are one piece, as one long edge would be.
                    StripContent::Run(from, to) => self.is_joined(from, to),
                    StripContent::Curve(..) => true,
                }
    }

    /// Calls `take` with the two halves of a strip. They are too large to be returned cheaply.
    #[inline(always)]
    fn with_halves<T>(&self, strip: &Strip, take: impl FnOnce(&Strip, &Strip) -> T) -> T {
        match strip.content {
            StripContent::Run(from, to) => {
                let middle = from.midpoint(to);
                take(&self.run(from, middle), &self.run(middle, to))
            }
            StripContent::Curve(from, to) => {
                work::spend(2);
                let middle = Corner::new([from[0].midpoint(to[0]), from[1].midpoint(to[1])]);
                let from = Corner { xyz: strip.line.start, vertex: from };
                let to = Corner { xyz: strip.line.end(), vertex: to };
                take(&Strip::curve(from, middle), &Strip::curve(middle, to))
            }
        }
    }

    /// The two halves of a strip, or none if it is one piece.
    fn halves(&self, strip: &Strip) -> Option<[Strip; 2]> {
        (!self.is_a_piece(strip, STRAIGHT)).then(|| self.with_halves(strip, |a, b| [*a, *b]))
    }

    /// A cap that holds every edge.
    pub fn cap(&self) -> SphericalCap {
        let centre = SphericalCap::around(self.corners.iter().map(|corner| corner.xyz)).centre;
        let edges = (0..self.edges.len()).map(|edge| self.run(edge, edge + 1));
        SphericalCap::with_chord(
            centre,
            edges.map(|e| e.line.farthest(centre) + e.width).fold(0.0, f64::max),
        )
    }

    fn nearest_point(&self, point: Xyz, tolerance: Tolerance) -> NearestPoint {
        let mut best = NearestPoint { at: point, chord: f64::INFINITY };
        self.descend(&self.root(), &point, tolerance, &mut best);
        best
    }

    fn descend(&self, strip: &Strip, point: &Xyz, tolerance: Tolerance, best: &mut NearestPoint) {
        if self.is_a_piece(strip, tolerance.straight) {
            let offset = strip.line.offset(*point);
            if offset.length() < best.chord {
                *best = NearestPoint { at: *point - offset, chord: offset.length() };
            }
            return;
        }
        self.with_halves(strip, |a, b| {
            let least = |half: &Strip| (half.line.offset(*point).length() - half.width).max(0.0);
            let (a, b) = ((least(a), a), (least(b), b));
            let (first, second) = if b.0 < a.0 { (b, a) } else { (a, b) };
            for (least, half) in [first, second] {
                if least + tolerance.slack < best.chord {
                    self.descend(half, point, tolerance, best);
                }
            }
        });
    }

    /// Like [`Self::distance`], but it may be up to `slack` too long, which is much quicker.
    pub fn rough_distance(&self, point: Xyz, slack: f64) -> f64 {
        // The geodesic grows a little faster than the chord.
        match self.nearest_point(point, Tolerance { slack: slack * 0.99, ..USUAL }).chord {
            chord if chord <= NEAR => earth::geodesic_from_chord(chord),
            _ => self.distance(point),
        }
    }

    /// The geodesic from `point` to the nearest edge.
    pub fn distance(&self, point: Xyz) -> f64 {
        let nearest_point = self.nearest_point(point, USUAL);
        if nearest_point.chord < CLOSE {
            return self.nearest_point(point, Tolerance { straight: VERY_STRAIGHT, ..USUAL }).chord;
        } else if nearest_point.chord <= NEAR {
            return earth::geodesic_from_chord(nearest_point.chord);
        }
        let mut pieces = Vec::new();
        self.collect_candidates(
            &self.root(),
            SphericalCap { centre: point, radius: 0.0 },
            &nearest_point,
            usize::MAX,
            &mut pieces,
        );
        long_distance(point, &nearest_point, &pieces)
    }

    /// As [`Self::distance`], for each point of a batch. On entry, `distances` holds 0 for the
    /// points that need no measuring, and infinity for the rest.
    pub fn distances(&self, batch: &PointBatch, distances: &mut [f64]) {
        let Some(pieces) = self.pieces_near(batch) else {
            let wanted = distances.iter_mut().zip(batch.points()).filter(|(d, _)| **d > 0.0);
            return wanted.for_each(|(distance, point)| *distance = self.distance(point));
        };
        // A piece is measured against a whole batch in much less than a step for each point.
        work::spend((pieces.len() + 4) * distances.len() / 16);
        pieces.iter().for_each(|piece| batch.lower_distances(piece, distances));
        distances
            .iter_mut()
            .for_each(|squared| *squared = earth::geodesic_from_chord(squared.sqrt()));
        for (distance, point) in distances.iter_mut().zip(batch.points()) {
            if *distance > earth::geodesic_from_chord(NEAR) {
                let ways = pieces.iter().map(|piece| piece.offset(point));
                let way = ways.min_by(|a, b| a.squared().total_cmp(&b.squared())).unwrap_or(point);
                *distance = long_distance(
                    point,
                    &NearestPoint { at: point - way, chord: way.length() },
                    &pieces,
                );
            } else if *distance < CLOSE && *distance > 0.0 {
                *distance = self.distance(point);
            }
        }
    }

    /// The edge pieces that may be nearest to some point of the batch. Returns `None` if there are
    /// so many that searching the tree for each point is quicker.
    fn pieces_near(&self, batch: &PointBatch) -> Option<Vec<Segment>> {
        let root = self.root();
        if self.is_a_piece(&root, STRAIGHT) {
            return Some(vec![root.line]);
        }
        let (cap, mut pieces) = (batch.cap(), Vec::new());
        let limit = MAX_PIECES.min(8 * batch.points().len());
        self.collect_candidates(
            &root,
            cap,
            &self.nearest_point(cap.centre, Tolerance { slack: cap.radius / 200.0, ..USUAL }),
            limit,
            &mut pieces,
        );
        (pieces.len() <= limit).then_some(pieces)
    }

    fn collect_candidates(
        &self,
        strip: &Strip,
        cap: SphericalCap,
        nearest_point: &NearestPoint,
        limit: usize,
        into: &mut Vec<Segment>,
    ) {
        if into.len() > limit || !nearest_point.may_be_beaten_by(cap, &strip.line, strip.width) {
            return;
        }
        if self.is_a_piece(strip, STRAIGHT) {
            return into.push(strip.line);
        }
        self.with_halves(strip, |a, b| {
            self.collect_candidates(a, cap, nearest_point, limit, into);
            self.collect_candidates(b, cap, nearest_point, limit, into);
        });
    }

    /// The geodesic between the nearest points of two outlines; 0 if they meet.
    pub fn gap(&self, other: &Self) -> f64 {
        let mut best = (f64::INFINITY, [self.corners[0].xyz, other.corners[0].xyz]);
        self.find_nearest_pair(other, [&self.root(), &other.root()], &mut best);
        match best {
            (chord, _) if chord <= 2.0 * STRAIGHT => 0.0,
            (chord, _) if chord <= NEAR => earth::geodesic_from_chord(chord),
            (_, [ours, theirs]) => {
                other.distance(ours.on_surface()).min(self.distance(theirs.on_surface()))
            }
        }
    }

    fn find_nearest_pair(
        &self,
        other: &Self,
        [ours, theirs]: [&Strip; 2],
        best: &mut (f64, [Xyz; 2]),
    ) {
        let (mine, yours) = (self.halves(ours), other.halves(theirs));
        let pairs = match (&mine, &yours) {
            (Some([a, b]), None) => [[a, theirs], [b, theirs]],
            (Some([a, b]), _) if ours.width >= theirs.width => [[a, theirs], [b, theirs]],
            (_, Some([a, b])) => [[ours, a], [ours, b]],
            (None, None) => {
                let (a, b) = ours.line.closest_points(&theirs.line);
                if (a - b).length() < best.0 {
                    *best = ((a - b).length(), [a, b]);
                }
                return;
            }
        };
        let least = pairs.map(|[ours, theirs]| {
            let (a, b) = ours.line.closest_points(&theirs.line);
            (a - b).length() - ours.width - theirs.width
        });
        let first = usize::from(least[1] < least[0]);
        for pair in [first, 1 - first] {
            if least[pair] < best.0 && best.0 > 2.0 * STRAIGHT {
                self.find_nearest_pair(other, pairs[pair], best);
            }
        }
    }
}

/// The geodesic to the nearest of `pieces`, for a point so far away that comparing chords could
/// pick the wrong piece.
fn long_distance(point: Xyz, nearest_point: &NearestPoint, pieces: &[Segment]) -> f64 {
    if let [only] = pieces
        && only.is_point()
    {
        return earth::geodesic(point, only.start);
    }
    work::spend(pieces.len() / 2);
    let here = SphericalCap { centre: point, radius: 0.0 };
    let mut last = (
        earth::rough_geodesic(point, nearest_point.at.on_surface()),
        nearest_point.at.on_surface(),
    );
    let mut best = last;
    for piece in pieces.iter().filter(|piece| nearest_point.may_be_beaten_by(here, piece, 0.0)) {
        // Pieces come in order along the edge, so the last one measured often rules this one out.
        let step = piece.farthest(last.1);
        if step < NEAR && last.0 - 1.01 * step > best.0 {
            continue;
        }
        let nearest = (point - piece.offset(point)).on_surface();
        for spot in [piece.start, nearest, piece.end()] {
            if (spot - last.1).squared() > 1e-4 && work::spend(2) {
                last = (earth::rough_geodesic(point, spot), spot);
                best = if last.0 < best.0 { last } else { best };
            }
        }
    }
    earth::geodesic(point, best.1)
}

fn sort_spatially<T>(items: &mut [(Xyz, T)]) {
    if items.len() > 2 {
        let (axis, middle) = (Xyz::widest_axis(items.iter().map(|item| item.0)), items.len() / 2);
        items.select_nth_unstable_by(middle, |(a, _), (b, _)| a.0[axis].total_cmp(&b.0[axis]));
        let (low, high) = items.split_at_mut(middle);
        sort_spatially(low);
        sort_spatially(high);
    }
}
