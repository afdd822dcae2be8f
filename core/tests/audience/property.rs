//! The fast audience equals a brute-force one, on seeded random alerts and rosters.

use chrono::TimeDelta;
use fastrand::Rng;
use geo::{Bearing, Geodesic};

use super::{brute::travel, *};

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + rng.f64() * (high - low)
}

fn scale(rng: &mut Rng, low: f64, high: f64) -> f64 {
    between(rng, low.ln(), high.ln()).exp()
}

fn anywhere(rng: &mut Rng) -> Point {
    point(between(rng, -1.0, 1.0).asin().to_degrees(), between(rng, -180.0, 180.0))
}

fn around(rng: &mut Rng, centre: Point, metres: f64) -> Point {
    travel(centre, between(rng, 0.0, 360.0), metres * rng.f64().sqrt())
}

/// Each hard place in turn, and then anywhere.
fn centre(rng: &mut Rng, seed: u64) -> Point {
    let lon = between(rng, -180.0, 180.0);
    match seed % 8 {
        0 => point(90.0, lon),
        1 => point(-90.0, lon),
        2 => point(between(rng, 88.0, 90.0), lon),
        3 => point(between(rng, -70.0, 70.0), 180.0),
        4 => point(between(rng, -70.0, 70.0), -179.99),
        5 => point(0.0, 0.0),
        _ => anywhere(rng),
    }
}

/// A jagged ring, with a hole half the time. Near a pole it is moved to just touch it.
fn star(rng: &mut Rng, centre: Point, degrees: f64) -> Shape {
    let lat = centre.lat().clamp(degrees - 90.0, 90.0 - degrees);
    let stretch = (1.0 / lat.to_radians().cos()).min(170.0 / degrees);
    let corners = rng.usize(6..40);
    let mut ring = |near: f64, far: f64| -> Vec<[f64; 2]> {
        let corner = |i| {
            let (sin, cos) = (i as f64 / corners as f64 * std::f64::consts::TAU).sin_cos();
            let out = degrees * between(rng, near, far);
            [centre.lon() + out * cos * stretch, lat + out * sin]
        };
        (0..corners).map(corner).collect()
    };
    let (outline, hole) = (ring(0.5, 1.0), ring(0.1, 0.4));
    if rng.bool() { polygon(&[&outline, &hole]) } else { polygon(&[&outline]) }
}

/// A pair of points, 2 m either side of `boundary` metres from the shape.
fn astride(rng: &mut Rng, shape: &Shape, near: Point, boundary: f64) -> [Point; 2] {
    let bearing = between(rng, 0.0, 360.0);
    let (from, bearing, boundary) = match shape {
        Shape::Point(at) => (*at, bearing, boundary),
        Shape::Circle(at, radius) => (*at, bearing, boundary + radius.metres()),
        Shape::Polygon(polygon) => {
            // Along the geodesic from an outside point to its foot, that foot stays the nearest.
            let outside = travel(near, bearing, 2.0 * boundary + 300e3 * rng.f64());
            let [lon, lat] = brute::to_outline(outside, polygon).1;
            let bearing =
                Geodesic.bearing((lon, lat).into(), (outside.lon(), outside.lat()).into());
            (point(lat, (lon + 540.0) % 360.0 - 180.0), bearing, boundary)
        }
    };
    [-2.0, 2.0].map(|by| travel(from, bearing, boundary + by))
}

struct Case {
    blocks: Vec<Vec<Shape>>,
    hazard: Hazard,
    reach: Reach,
    places: Vec<Option<Point>>,
    people: Vec<Whereabouts>,
    /// More homes, which deepen the index. Brute force is too slow for so many, so they are held
    /// to `Area::distance`, which the people above hold to brute force.
    crowd: Vec<Point>,
}

impl Case {
    fn new(rng: &mut Rng, seed: u64, blocks: Vec<Vec<Shape>>) -> Self {
        let mut hazard = hazard(["flooding", "gunshot", "fire"][seed as usize % 3]);
        let mut limits = [(); 3].map(|()| scale(rng, 100.0, 500e3));
        limits.sort_by(f64::total_cmp);
        (hazard.high, hazard.medium) = (metres(limits[0]), metres(limits[1]));
        let reach = [
            Reach::Everyone,
            Reach::Within(metres(limits[2])),
            Reach::Within(metres(500e3)),
            Reach::Within(Distance::ZERO),
        ][rng.usize(..4)];
        Self { blocks, hazard, reach, places: Vec::new(), people: Vec::new(), crowd: Vec::new() }
    }

    fn live_at(&mut self, home: Point) {
        self.people.push(Whereabouts::new(Some(home), None, None));
    }

    fn line_the_boundaries(&mut self, rng: &mut Rng, near: Point, pairs: usize) {
        let shapes = self.blocks.concat();
        let limits = [
            0.0,
            self.hazard.high.metres(),
            self.hazard.medium.metres(),
            self.reach.metres().min(500e3),
        ];
        for limit in limits.repeat(pairs) {
            let shape = &shapes[rng.usize(..shapes.len())];
            astride(rng, shape, near, limit).into_iter().for_each(|home| self.live_at(home));
        }
    }

    /// People with every mixture of home, postal code and fix, from next door to the antipode.
    fn scatter(&mut self, rng: &mut Rng, centre: Point, spread: f64, count: usize) {
        let antipode = travel(centre, 0.0, 20_003_931.0);
        let (town, size) = (around(rng, centre, 60e3), scale(rng, 100.0, 20e3));
        let spot = |rng: &mut Rng| match rng.u8(..20) {
            0 => anywhere(rng),
            1 => around(rng, antipode, 4000e3 * rng.clone().f64()),
            2..10 => around(rng, town, size),
            _ => around(rng, centre, scale(&mut rng.clone(), 10.0, 900e3)),
        };
        self.crowd = (0..3000).map(|_| around(rng, centre, spread)).collect();
        self.places = (0..20).map(|i| (i % 5 > 0).then(|| spot(rng))).collect();
        for _ in 0..count {
            let age = TimeDelta::seconds([0, 3600, 3601, 86_400, 86_401][rng.usize(..5)]);
            let home = (rng.u8(..3) > 0).then(|| spot(rng));
            let postal = rng.bool().then(|| PlaceId(rng.u32(..20)));
            let fix = rng.bool().then(|| Fix::new(spot(rng), now() - age, None));
            self.people.push(Whereabouts::new(home, postal, fix));
        }
    }

    /// The distance to each block, by the rules as the manual states them.
    fn expected(&self, who: &Whereabouts) -> Option<Vec<f64>> {
        let to = |at: Point| self.blocks.iter().map(|b| brute::distance(at, b)).collect::<Vec<_>>();
        let younger = |age| who.fix.filter(|fix| now() - fix.at <= age).map(|fix| fix.point);
        let postal = who.postal.and_then(|id| self.places[id.0 as usize]);
        let home = who.home.or(postal).or(who.fix.map(|fix| fix.point))?;
        let current = younger(TimeDelta::hours(1)).unwrap_or(home);
        let mut options = match self.hazard.basis {
            Basis::Home => vec![to(home)],
            Basis::Current => vec![to(current)],
            Basis::Either => vec![to(home), to(current)],
        };
        options.extend(younger(TimeDelta::days(1)).map(to).filter(|seen| seen.contains(&0.0)));
        // Of two places that are both inside, the one in the earlier block counts.
        let inside = |blocks: &[f64]| blocks.iter().position(|distance| *distance == 0.0);
        options
            .into_iter()
            .min_by(|a, b| least(a).total_cmp(&least(b)).then(inside(a).cmp(&inside(b))))
    }

    /// Returns how many people were within 2.5 m of a boundary.
    fn check(&self, rng: &mut Rng, seed: u64) -> usize {
        let mut population = Population::default();
        // Everyone starts as someone else, so that the indexes have had removals too.
        for shift in [7, 0] {
            for key in 0..self.people.len() {
                population.set(Key(key as u32), self.people[(key + shift) % self.people.len()]);
            }
        }
        for (id, centre) in (0..).zip(&self.places) {
            population.set_place(PlaceId(id), centre.map(|centre| Place::new(centre, None)));
        }
        let crowd = (1_000_000..).map(Key).zip(&self.crowd);
        crowd
            .clone()
            .for_each(|(key, home)| population.set(key, Whereabouts::new(Some(*home), None, None)));
        let areas: Vec<_> = self.blocks.iter().map(|shapes| area(shapes)).collect();
        let query = Query::new(areas.clone(), &self.hazard, Some(self.reach), now());
        let told = drain(population.audience(&query), rng.usize(1..300));
        let told: BTreeMap<_, _> = told.into_iter().map(|(tier, m)| (m.key, (tier, m))).collect();
        let limits = [self.hazard.high.metres(), self.hazard.medium.metres(), self.reach.metres()];
        for (key, home) in crowd {
            let blocks: Vec<_> = areas.iter().map(|area| area.distance(*home).metres()).collect();
            let (want, got) = (least(&blocks), told.get(&key).map(|(_, member)| member));
            let agrees = got.map_or(want > 0.0 && want > limits[2] - 0.03, |got| {
                (got.distance_m - want).abs() < 0.03 && blocks[got.block as usize] - want < 0.03
            });
            assert!(agrees, "seed {seed}: expected {want} m, got {got:?}");
        }
        let mut close_calls = 0;
        for (key, who) in (0..).map(Key).zip(&self.people) {
            let (got, blocks) = (told.get(&key).copied(), self.expected(who));
            let want = blocks.as_deref().map_or(f64::INFINITY, least);
            let context = format!("seed {seed}, {key:?}: expected {want} m, got {got:?}");
            let margin =
                limits.iter().map(|limit| (limit - want).abs()).fold(f64::INFINITY, f64::min);
            close_calls += usize::from(want > 0.0 && margin < 2.5);
            if want == 0.0 || margin > 0.5 {
                let tier = Tier::ALL[limits[..2].iter().filter(|limit| want > **limit).count()];
                assert_eq!(
                    got.map(|(tier, _)| tier),
                    (want <= limits[2]).then_some(tier),
                    "{context}"
                );
            }
            match (got, population.explain(key, &query)) {
                (Some((tier, member)), Verdict::Told { tier: why_tier, member: why }) => {
                    assert_eq!(
                        (tier, member.block, member.placed),
                        (why_tier, why.block, why.placed),
                        "{context}"
                    );
                    let Some(blocks) = blocks else {
                        assert_eq!(
                            (member.placed, member.distance_m),
                            (Placed::Unlocated, want),
                            "{context}"
                        );
                        continue;
                    };
                    let allowed = if want <= 600e3 { 0.5 } else { 1.0 };
                    assert!((member.distance_m - want).abs() <= allowed, "{context}");
                    assert!(
                        (member.distance_m - why.distance_m).abs() < 0.01,
                        "{context}: {why:?}"
                    );
                    assert!(blocks[member.block as usize] - want <= 1.0, "{context}");
                }
                (None, Verdict::BeyondReach { distance_m, .. }) => {
                    assert!((distance_m - want).abs() <= 1.0, "{context}: {distance_m}")
                }
                (None, Verdict::Unlocated) => assert_eq!(blocks, None, "{context}"),
                (_, verdict) => panic!("{context}, but explained as {verdict:?}"),
            }
        }
        close_calls
    }
}

fn least(distances: &[f64]) -> f64 {
    distances.iter().copied().fold(f64::INFINITY, f64::min)
}

/// `HAILER_TEST_ROUNDS=50` runs fifty times as many cases.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("HAILER_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

#[test]
fn points_and_circles_equal_brute_force() {
    for seed in seeds(24) {
        let rng = &mut Rng::with_seed(seed);
        let centre = centre(rng, seed);
        let radius = metres(scale(rng, 10.0, 300e3));
        let shape =
            if seed / 8 % 2 == 0 { Shape::Point(centre) } else { Shape::Circle(centre, radius) };
        let mut case = Case::new(rng, seed, vec![vec![shape]]);
        case.line_the_boundaries(rng, centre, 40);
        case.scatter(rng, centre, 50e3, if seed % 16 == 7 { 6000 } else { 500 });
        assert!(case.check(rng, seed) >= 160);
    }
}

#[test]
fn polygons_equal_brute_force() {
    let mut close_calls = 0;
    for seed in seeds(16) {
        let rng = &mut Rng::with_seed(seed);
        let (centre, degrees) = (centre(rng, seed), scale(rng, 0.01, 12.0));
        let shape = star(rng, centre, degrees);
        let mut case = Case::new(rng, seed, vec![vec![shape]]);
        case.line_the_boundaries(rng, centre, 15);
        case.scatter(rng, centre, degrees * [100e3, 200e3, 600e3][seed as usize % 3], 120);
        close_calls += case.check(rng, seed);
    }
    assert!(close_calls >= 500, "only {close_calls} people were beside a boundary");
}

#[test]
fn several_blocks_of_overlapping_shapes_equal_brute_force() {
    for seed in seeds(8) {
        let rng = &mut Rng::with_seed(seed);
        let centre = centre(rng, seed);
        let mut shape = || {
            let at = around(rng, centre, 40e3);
            match rng.u8(..5) {
                0 => Shape::Point(at),
                1 => Shape::Circle(at, metres(5e3)),
                2 => Shape::Circle(at, metres(scale(rng, 100.0, 30e3))),
                _ => star(rng, at, 0.25),
            }
        };
        let blocks = (0..3).map(|_| (0..3).map(|_| shape()).collect()).collect();
        let mut case = Case::new(rng, seed, blocks);
        case.line_the_boundaries(rng, centre, 4);
        case.scatter(rng, centre, 90e3, 40);
        case.check(rng, seed);
    }
}

#[test]
fn a_postal_area_is_as_near_as_its_nearest_part() {
    for seed in seeds(16) {
        let rng = &mut Rng::with_seed(seed);
        let centre = centre(rng, seed);
        let alert = [star(rng, centre, 0.3)];
        let mut population = Population::default();
        let mut expected = Vec::new();
        for id in 0..4 {
            let at = around(rng, centre, [30e3, 100e3, 500e3, 5000e3][id as usize]);
            let own = [star(rng, at, 0.1)];
            population.set(Key(id), Whereabouts::new(None, Some(PlaceId(id)), None));
            population.set_place(PlaceId(id), Some(Place::new(at, Some(area(&own)))));
            // Points all along one outline give the gap to within half their spacing.
            let along = |from: &[Shape; 1], to: &[Shape; 1]| {
                let (Shape::Polygon(from), to) = (&from[0], area(to)) else { unreachable!() };
                let edges = from.rings().iter().flat_map(|ring| ring.windows(2));
                let points = edges.flat_map(|e| {
                    (0..8)
                        .map(|i| [0, 1].map(|k| e[0][k] + (e[1][k] - e[0][k]) * f64::from(i) / 8.0))
                });
                least(
                    &points
                        .map(|[lon, lat]| {
                            to.distance(point(lat, (lon + 540.0) % 360.0 - 180.0)).metres()
                        })
                        .collect::<Vec<_>>(),
                )
            };
            expected.push(along(&own, &alert).min(along(&alert, &own)));
        }
        let query =
            Query::new(vec![area(&alert)], &hazard("flooding"), Some(Reach::Everyone), now());
        let told = drain(population.audience(&query), 10);
        assert_eq!(told.len(), 4);
        for (_, member) in told {
            let (got, want) = (member.distance_m, expected[member.key.0 as usize]);
            // Apart, the nearest pair all but always includes a corner, and every corner is tried.
            let slack = if got == 0.0 { 2000.0 } else { 1.0 };
            assert!(got <= want + 1.0 && got >= want - slack, "seed {seed}: {got} for {want}");
        }
    }
}

/// A ring with a vertex every few metres: smooth, or with every vertex out by up to `jitter_m`.
fn dense_ring(rng: &mut Rng, centre: Point, jitter_m: f64) -> Shape {
    let vertex = |n: u32| {
        let bearing = f64::from(n) * 360.0 / 1500.0;
        let out = 900.0 + 250.0 * (5.0 * bearing.to_radians()).sin() + jitter_m * rng.f64();
        let at = travel(centre, bearing, out);
        [at.lon(), at.lat()]
    };
    polygon(&[&Vec::from_iter((0..1500).map(vertex))])
}

#[test]
fn outlines_with_many_short_edges_equal_brute_force() {
    for seed in seeds(3) {
        let rng = &mut Rng::with_seed(seed);
        let centre = point(between(rng, -70.0, 70.0), between(rng, -170.0, 170.0));
        let shape = dense_ring(rng, centre, [0.0, 0.4, 8.0][seed as usize % 3]);
        let mut case = Case::new(rng, seed, vec![vec![shape]]);
        case.reach = Reach::Everyone;
        for _ in 0..30 {
            let within = scale(rng, 1000.0, 6000.0);
            case.live_at(around(rng, centre, within));
        }
        case.crowd = (0..4000).map(|_| around(rng, centre, 8000.0)).collect();
        case.check(rng, seed);
    }
}

#[test]
fn a_ring_is_said_to_cross_itself_when_two_of_its_edges_do() {
    let mut crossed = 0;
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let Shape::Polygon(star) = star(rng, point(10.0, 10.0), 1.0) else { unreachable!() };
        let mut ring = star.rings()[0].clone();
        let moved = rng.usize(1..ring.len() - 1);
        ring[moved] = ring[moved].map(|degrees| degrees + between(rng, -1.0, 1.0));
        let edges = Vec::from_iter(ring.windows(2).map(|ends| geo::Line::new(ends[0], ends[1])));
        let expected = (0..edges.len()).any(|a| {
            let later = &edges[(a + 2).min(edges.len())..edges.len() - usize::from(a == 0)];
            later.iter().any(|b| geo::Intersects::intersects(&edges[a], b))
        });
        let mut warnings = Vec::new();
        Polygon::new(vec![ring], &mut warnings).unwrap();
        assert_eq!(warnings.concat().contains("crosses itself"), expected, "seed {seed}");
        crossed += usize::from(expected);
    }
    assert!(crossed >= 40, "only {crossed} crossed themselves");
}

/// It is large enough to be built, and then searched, on several threads.
#[test]
fn a_population_that_is_loaded_at_once_is_the_same_and_can_change() {
    let (rng, centre) = (&mut Rng::with_seed(1), point(0.0, 0.0));
    let near = |rng: &mut Rng| point(between(rng, -0.3, 0.3), between(rng, -0.3, 0.3));
    let someone = |rng: &mut Rng| {
        let home = match rng.u8(..20) {
            0 => None,
            1 => Some(centre),
            _ => Some(near(rng)),
        };
        let fix = (rng.u8(..10) == 0).then(|| Fix::new(near(rng), now(), None));
        Whereabouts::new(home, None, fix)
    };
    let mut both = [Population::default(), Population::loading()];
    for key in 0..115_000 {
        let who = someone(rng);
        both.iter_mut().for_each(|population| population.set(Key(3 * key), who));
    }
    both[1].finish_loading();
    for key in (0..115_000).step_by(23) {
        let who = someone(rng);
        both.iter_mut().for_each(|population| match key % 2 {
            0 => population.remove(Key(3 * key)),
            _ => population.set(Key(3 * key), who),
        });
    }
    let areas = vec![area(&[Shape::Point(point(0.1, 0.1))])];
    let query = Query::new(areas, &hazard("fire"), Some(Reach::Everyone), now());
    let [one_by_one, at_once] = both.map(|population| {
        let told = drain(population.audience(&query), 20_000);
        assert_eq!(told.len(), population.len());
        BTreeMap::from_iter(told.into_iter().map(|(tier, it)| (it.key, (tier, it.distance_m))))
    });
    assert!(one_by_one == at_once);
}
