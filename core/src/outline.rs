//! Roughly where an agency has people, in a form that may be shown to another agency.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::area::SphericalCap;
use crate::population::{Content, Entry, Node, Octree};
use crate::{Area, Distance, Invalid, Polygon, Population, Shape};

/// The finest cells are an eighth of a degree, which is 14 km from south to north.
const CELLS_PER_DEGREE: i32 = 8;
/// A cell with fewer people than this is shown only as part of a block of cells, ...
const CROWD: u64 = 20;
/// ... which is this many cells wide: half a degree.
const BLOCK: i32 = 4;
/// Cells are made larger until there are no more boxes than this.
const MAX_BOXES: usize = 1000;
/// A wider box could be read as going the other way round the earth.
const MAX_WIDTH_DEGREES: i32 = 90;
/// The shortest that a degree of latitude is.
const METRES_PER_DEGREE: f64 = 110_570.0;
/// An alert that misses by less than this counts as touching, so that rounding loses nobody.
const MARGIN_M: f64 = 100.0;

/// A row and a column, counted from the south pole and from 180° W.
type Cell = (i32, i32);

/// Boxes on a fixed grid that hold every place for which someone could be warned: homes, positions,
/// postal codes and watched places. Each is `[west, south, east, north]` in degrees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(value_type = Vec<Vec<f64>>)]
pub struct Outline(Vec<[f64; 4]>);

impl Outline {
    /// It opens only those parts of the index that lie across the edge of a cell.
    pub fn of(people: &Population) -> Self {
        let mut census = Census::default();
        let people = &people.indexed();
        census.add_tree(&people.homes, 1);
        census.add_tree(&people.fixes_without_home, 1);
        // These are second places of people who are counted already.
        census.add_tree(&people.fixes_with_home, 0);
        census.add_tree(&people.interests.watched, 0);
        if let Some(root) = people.inhabited.root() {
            visit(root, &mut |_| true, &mut |entry| {
                let residents =
                    people.localities.get(entry.owner).and_then(|it| it.residents.as_ref());
                let cap = SphericalCap { centre: entry.spot.xyz(), radius: entry.spread.into() };
                census.add(cells_under(cap), residents.map_or(0, |all| all.len()));
            });
        }
        let mut cells = BTreeSet::new();
        for ((row, column), count) in census.0 {
            let size = if count < CROWD { BLOCK } else { 1 };
            let span = |from: i32| from / size * size..(from / size + 1) * size;
            cells.extend(span(row).flat_map(|row| span(column).map(move |column| (row, column))));
        }
        let mut size = 1;
        loop {
            let boxes = boxes(&cells, size);
            if boxes.len() <= MAX_BOXES {
                return Self(boxes);
            }
            cells = cells.iter().map(|(row, column)| (row / 2, column / 2)).collect();
            size *= 2;
        }
    }

    /// The ground that it covers, or `None` if it is empty. One that [`of`](Self::of) could not have
    /// made is refused.
    pub fn area(&self) -> Result<Option<Area>, Invalid> {
        if self.0.len() > MAX_BOXES {
            return Err(Invalid::new(format!("an outline has at most {MAX_BOXES} boxes")));
        }
        let shapes = self.0.iter().map(|&[west, south, east, north]| {
            let ring = [[west, south], [east, south], [east, north], [west, north], [west, south]];
            Polygon::new(vec![ring.into()], &mut Vec::new()).map(Shape::Polygon)
        });
        let shapes: Vec<Shape> = shapes.collect::<Result<_, _>>()?;
        (!shapes.is_empty()).then(|| Area::new(shapes)).transpose()
    }

    /// Whether an alert over `area`, with this `reach`, could be for anyone within `outline`.
    pub fn touches(outline: &Area, area: &Area, reach: Distance) -> bool {
        outline.distance_to(area).metres() <= reach.metres() + MARGIN_M
    }
}

/// How many people each cell has. A cell with only second places has 0.
#[derive(Default)]
struct Census(HashMap<Cell, u64>);

impl Census {
    fn add(&mut self, cells: impl Iterator<Item = Cell>, people: u64) {
        cells.for_each(|cell| *self.0.entry(cell).or_default() += people);
    }

    fn add_tree(&mut self, tree: &Octree, weight: u64) {
        let Some(root) = tree.root() else { return };
        let mut whole = Vec::new();
        let mut straddles = |node: &Node| {
            let mut cells = cells_under(node.cap());
            let only = cells.next().filter(|_| cells.next().is_none());
            whole.extend(only.map(|cell| (cell, node.count() as u64)).filter(|it| it.1 > 0));
            only.is_none()
        };
        visit(root, &mut straddles, &mut |entry| {
            let [lon, lat] = entry.spot.xyz().lon_lat();
            self.add([(row_of(lat), column_of(lon).rem_euclid(COLUMNS))].into_iter(), weight);
        });
        for (cell, count) in whole {
            self.add([cell].into_iter(), count * weight);
        }
    }
}

fn visit(node: &Node, opens: &mut impl FnMut(&Node) -> bool, each: &mut impl FnMut(&Entry)) {
    match &node.content {
        _ if !opens(node) => {}
        Content::Leaf(entries) => entries.iter().for_each(each),
        Content::Branch { children, .. } => {
            children.iter().flatten().for_each(|child| visit(child, opens, each));
        }
    }
}

const COLUMNS: i32 = 360 * CELLS_PER_DEGREE;

fn row_of(lat: f64) -> i32 {
    (((lat + 90.0) * f64::from(CELLS_PER_DEGREE)) as i32).clamp(0, 180 * CELLS_PER_DEGREE - 1)
}

/// Beyond the 180th meridian it goes on counting.
fn column_of(lon: f64) -> i32 {
    ((lon + 180.0) * f64::from(CELLS_PER_DEGREE)).floor() as i32
}

/// The cells of a box around the cap.
fn cells_under(cap: SphericalCap) -> impl Iterator<Item = Cell> {
    let ([lon, lat], tall) = (cap.centre.lon_lat(), cap.radius / METRES_PER_DEGREE);
    let wide = (tall / (lat.abs() + tall).min(90.0).to_radians().cos()).min(180.0);
    let columns = column_of(lon - wide)..=column_of(lon + wide);
    (row_of(lat - tall)..=row_of(lat + tall)).flat_map(move |row| {
        columns.clone().take(COLUMNS as usize).map(move |column| (row, column.rem_euclid(COLUMNS)))
    })
}

/// Each run of cells along a row, as one box. A cell is `size` of the finest wide.
fn boxes(cells: &BTreeSet<Cell>, size: i32) -> Vec<[f64; 4]> {
    let longest = MAX_WIDTH_DEGREES * CELLS_PER_DEGREE / size;
    let mut runs: Vec<(i32, i32, i32)> = Vec::new();
    for &(row, column) in cells {
        match runs.last_mut() {
            Some((own, from, to)) if (*own, *to) == (row, column) && *to - *from < longest => {
                *to += 1;
            }
            _ => runs.push((row, column, column + 1)),
        }
    }
    let degrees = |cell: i32, half: f64| {
        (f64::from(cell * size) / f64::from(CELLS_PER_DEGREE) - half).min(half)
    };
    let corners = |(row, from, to)| {
        [degrees(from, 180.0), degrees(row, 90.0), degrees(to, 180.0), degrees(row + 1, 90.0)]
    };
    runs.into_iter().map(corners).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use chrono::DateTime;

    use super::*;
    use crate::{Fix, Key, Place, PlaceId, Point, Subscription, WatchedPlace, Whereabouts};

    fn at(lat: f64, lon: f64) -> Point {
        Point::new(lat, lon).unwrap()
    }

    fn living_at(homes: impl IntoIterator<Item = Point>) -> Population {
        let mut people = Population::default();
        for (key, home) in (0..).zip(homes) {
            people.set(Key(key), Whereabouts::new(Some(home), None, None));
        }
        people
    }

    #[track_caller]
    fn assert_holds(people: &Population, places: &[Point]) {
        let outline = Outline::of(people).area().unwrap().unwrap();
        for place in places {
            let spot = Area::new(vec![Shape::Point(*place)]).unwrap();
            assert!(Outline::touches(&outline, &spot, Distance::ZERO), "{place:?} is missed");
        }
    }

    #[test]
    fn nobody_is_missed_in_a_town_or_anywhere_on_earth() {
        let mut random = fastrand::Rng::with_seed(22);
        let mut some = |count, lats: [f64; 2], lons: [f64; 2]| -> Vec<Point> {
            let mut within = |[from, to]: [f64; 2]| from + (to - from) * random.f64();
            (0..count).map(|_| at(within(lats), within(lons))).collect()
        };
        let mut homes = some(3000, [33.6, 33.64], [-117.9, -117.7]);
        homes.extend([at(90.0, 0.0), at(-90.0, 10.0), at(0.0, 180.0), at(5.0, -180.0)]);
        assert_holds(&living_at(homes.clone()), &homes);

        let everywhere = some(1500, [-90.0, 90.0], [-180.0, 180.0]);
        assert_holds(&living_at(everywhere.clone()), &everywhere);
    }

    #[test]
    fn positions_postal_areas_and_watched_places_are_inside() {
        let mut people = Population::default();
        let fix = |point| Some(Fix::new(point, DateTime::UNIX_EPOCH, None));
        people.set(Key(0), Whereabouts::new(Some(at(10.0, 10.0)), None, fix(at(20.0, 20.0))));
        people.set(Key(1), Whereabouts::new(None, None, fix(at(30.0, 30.0))));
        people.set(Key(2), Whereabouts::new(None, Some(PlaceId(0)), None));
        let wide = Shape::Circle(at(60.0, 179.9), Distance::from_metres(200_000.0));
        let area = Some(Arc::new(Area::new(vec![wide]).unwrap()));
        people.set_place(PlaceId(0), Some(Place::new(at(60.0, 179.9), area)));
        let places = vec![WatchedPlace { name: "school".into(), at: at(-40.0, 40.0) }];
        people.set_subscriptions(Key(1), &[Subscription { places, ..Subscription::default() }]);
        let places = [(20.0, 20.0), (30.0, 30.0), (61.79, 179.9), (60.0, -176.6), (-40.0, 40.0)];
        assert_holds(&people, &places.map(|(lat, lon)| at(lat, lon)));
    }

    #[test]
    fn a_crowd_shows_as_one_cell_and_a_few_only_as_half_a_degree() {
        let outline = |count, lat, lon| Outline::of(&living_at(vec![at(lat, lon); count]));
        assert_eq!(outline(20, 33.64, -117.84).0, [[-117.875, 33.625, -117.75, 33.75]]);
        assert_eq!(outline(19, 33.64, -117.84), outline(1, 33.99, -117.51));
        assert_ne!(outline(1, 34.01, -117.51), outline(1, 33.99, -117.51));
        assert_eq!(Outline::of(&Population::default()).area(), Ok(None));
    }

    #[test]
    fn an_alert_touches_by_its_reach() {
        let outline = Outline(vec![[0.0, 0.0, 1.0, 1.0]]).area().unwrap().unwrap();
        let area = Area::new(vec![Shape::Point(at(0.5, 1.1))]).unwrap();
        assert!(!Outline::touches(&outline, &area, Distance::from_metres(10_000.0)));
        assert!(Outline::touches(&outline, &area, Distance::from_metres(12_000.0)));
    }
}
