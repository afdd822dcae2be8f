//! The map: outlines and dots in the units of the drawing, cut down to what can be seen.

use std::collections::BTreeSet;
use std::fmt::Write;

use hailer_core::{Key, Population};
use roaring::RoaringBitmap;
use serde::Serialize;

use super::outlines::{EARTH_RADIUS_M, Outline, Outlines, Role, Vertex};

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 440.0;
const MARGIN: f64 = 36.0;
const METRES_PER_DEGREE: f64 = EARTH_RADIUS_M * std::f64::consts::PI / 180.0;
/// The map grows to take in dots as far from the zones as their own size, or as this if it is more.
/// One faraway home must not shrink the zones to a speck.
const NEARBY_M: f64 = 60_000.0;
const SMALLEST_M: f64 = 1000.0;
/// The largest rings are drawn, with so many vertices between them. The rest are specks.
const MAX_RINGS: usize = 500;
const MAX_VERTICES: usize = 8000;
/// Dots and specks within a square of this side are drawn as one.
const CELL: f64 = 4.0;
const LABEL_CHARS: usize = 28;

type Pixel = [f64; 2];

#[derive(Serialize)]
pub(super) struct Map {
    areas: Vec<DrawnArea>,
    labels: Vec<(f64, f64, String)>,
    roles: BTreeSet<Role>,
    is_whole: bool,
    dots: String,
    /// How many have no dot, for want of a place or because it is off the map.
    undotted: u64,
    scale_width: f64,
    scale: String,
    centre: String,
}

#[derive(Serialize)]
struct DrawnArea {
    role: Role,
    /// One for each shape, so that shapes which overlap make no hole.
    paths: Vec<String>,
    specks: String,
}

/// `None` if there is nothing to draw.
pub(super) fn draw(
    outlines: Outlines,
    dotted: &RoaringBitmap,
    population: &Population,
) -> Option<Map> {
    let (mut all, is_whole) = (outlines.all, outlines.is_whole);
    all.sort_by_key(|outline| outline.role);
    gather(&mut all);
    // Never a reported position, which the list of the unreached does not give either.
    let home = |key| {
        let known = population.get(Key(key))?;
        let point = known.home.or_else(|| Some(population.place(known.postal?)?.centre))?;
        Some([point.lon(), point.lat()])
    };
    let view = View::new(&all, dotted.iter().filter_map(home))?;
    let (mut dots, mut undotted) = (Dots::default(), dotted.len());
    for pixel in dotted.iter().filter_map(home).map(|home| view.pixel(view.near(home))) {
        if (0.0..=WIDTH).contains(&pixel[0]) && (0.0..=HEIGHT).contains(&pixel[1]) {
            dots.add(pixel);
            undotted -= 1;
        }
    }
    let (scale_width, scale) = view.scale_bar();
    let ([lon, lat], roles) = (view.centre, all.iter().map(|outline| outline.role).collect());
    Some(Map {
        areas: areas(&all, &view),
        labels: labels(&all, &view),
        roles,
        is_whole,
        dots: dots.path,
        undotted,
        scale_width,
        scale,
        centre: format!("{lat:.4}, {:.4}", (lon + 180.0).rem_euclid(360.0) - 180.0),
    })
}

/// The south-west and north-east corners.
fn bounds(vertices: impl IntoIterator<Item = Vertex>) -> Option<[Vertex; 2]> {
    let corners = vertices.into_iter().map(|vertex| [vertex, vertex]);
    corners.reduce(|[low, high], [[x, y], _]| {
        [[low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]]
    })
}

/// Moves rings by whole turns, so that the world is cut in the widest gap between them and not at 180°.
fn gather(outlines: &mut [Outline]) {
    let mut is_taken = [false; 360];
    for ring in outlines.iter().flat_map(|outline| &outline.shapes).flatten() {
        let Some([[west, _], [east, _]]) = bounds(ring.iter().copied()) else { continue };
        for degree in (west.floor() as i64..=east.floor() as i64).take(360) {
            is_taken[degree.rem_euclid(360) as usize] = true;
        }
    }
    let gap_before =
        |degree: &usize| (1..360).take_while(|n| !is_taken[(degree + 360 - n) % 360]).count();
    let cut = (0..360).filter(|degree| is_taken[*degree]).max_by_key(gap_before);
    let cut = cut.filter(|cut| gap_before(cut) > 0).map_or(-180.0, |cut| cut as f64);
    let turns = |lon: f64| ((lon - cut) / 360.0).floor() * 360.0;
    for outline in outlines {
        outline.centre[0] -= turns(outline.centre[0]);
        for ring in outline.shapes.iter_mut().flatten() {
            let Some([[west, _], _]) = bounds(ring.iter().copied()) else { continue };
            ring.iter_mut().for_each(|[lon, _]| *lon -= turns(west));
        }
    }
}

/// An equirectangular projection, which is true to scale at its centre.
struct View {
    centre: Vertex,
    /// Pixels to a degree of longitude, and of latitude.
    scale: [f64; 2],
}

impl View {
    fn new(outlines: &[Outline], dots: impl Iterator<Item = Vertex>) -> Option<Self> {
        let zones = bounds(outlines.iter().flat_map(|it| &it.shapes).flatten().flatten().copied())?;
        let tight = Self::around(zones);
        let slack = (NEARBY_M / METRES_PER_DEGREE * tight.scale[1]).max(HEIGHT);
        let is_nearby = |dot: &Vertex| {
            let [x, y] = tight.pixel(*dot);
            (-slack..WIDTH + slack).contains(&x) && (-slack..HEIGHT + slack).contains(&y)
        };
        let nearby = dots.map(|dot| tight.near(dot)).filter(is_nearby);
        bounds(nearby.chain(zones)).map(Self::around)
    }

    fn around([[west, south], [east, north]]: [Vertex; 2]) -> Self {
        let centre = [west.midpoint(east), south.midpoint(north)];
        let narrowing = centre[1].to_radians().cos().max(0.01);
        let fit = |pixels: f64, degrees: f64| {
            (pixels - 2.0 * MARGIN) / degrees.max(SMALLEST_M / METRES_PER_DEGREE)
        };
        let scale = fit(WIDTH, (east - west) * narrowing).min(fit(HEIGHT, north - south));
        Self { centre, scale: [scale * narrowing, scale] }
    }

    /// The same place, with a longitude within 180° of the centre's.
    fn near(&self, [lon, lat]: Vertex) -> Vertex {
        [lon - ((lon - self.centre[0]) / 360.0).round() * 360.0, lat]
    }

    fn pixel(&self, [lon, lat]: Vertex) -> Pixel {
        let x = WIDTH / 2.0 + (lon - self.centre[0]) * self.scale[0];
        [x, HEIGHT / 2.0 - (lat - self.centre[1]) * self.scale[1]]
    }

    /// The width and the label of a bar of a round length.
    fn scale_bar(&self) -> (f64, String) {
        let metres_per_pixel = METRES_PER_DEGREE / self.scale[1];
        let most = metres_per_pixel * WIDTH / 4.0;
        let power = 10f64.powf(most.log10().floor());
        let metres =
            [5.0, 2.0].into_iter().map(|n| n * power).find(|it| *it <= most).unwrap_or(power);
        let label = match metres < 1000.0 {
            true => format!("{metres:.0} m ({:.0} ft)", metres / 0.3048),
            false => format!("{:.0} km ({:.1} mi)", metres / 1000.0, metres / 1609.344),
        };
        ((metres / metres_per_pixel).round(), label)
    }
}

/// Lines of no length, which their round ends make into dots.
#[derive(Default)]
struct Dots {
    cells: BTreeSet<[i32; 2]>,
    path: String,
}

impl Dots {
    fn add(&mut self, pixel @ [x, y]: Pixel) {
        if self.cells.insert(pixel.map(|at| (at / CELL) as i32)) {
            let _ = write!(self.path, "M{x:.0} {y:.0}h0");
        }
    }
}

fn areas(outlines: &[Outline], view: &View) -> Vec<DrawnArea> {
    // Each ring that can be made out, under its place among the outlines, shapes and rings.
    let mut rings = Vec::new();
    for (at, outline) in outlines.iter().enumerate() {
        for (shape, own) in outline.shapes.iter().enumerate() {
            for (ring, vertices) in own.iter().enumerate() {
                let mut pixels = Vec::from_iter(vertices.iter().map(|vertex| view.pixel(*vertex)));
                pixels.dedup_by(|next, kept| (next[0] - kept[0]).hypot(next[1] - kept[1]) < 1.5);
                let size = bounds(pixels.iter().copied())
                    .map_or(0.0, |[low, high]| (high[0] - low[0]).max(high[1] - low[1]));
                if size >= CELL {
                    rings.push(((at, shape, ring), size, pixels));
                }
            }
        }
    }
    rings.sort_by(|one, other| other.1.total_cmp(&one.1));
    rings.truncate(MAX_RINGS);
    rings.sort_by_key(|(place, ..)| *place);
    let mut most = MAX_VERTICES;
    while rings.iter().map(|(.., pixels)| pixels.len().min(most)).sum::<usize>() > MAX_VERTICES {
        most = most * 3 / 4;
    }

    let mut rings = rings.into_iter().peekable();
    let drawn = outlines.iter().enumerate().map(|(at, outline)| {
        let (mut paths, mut specks) = (Vec::new(), Dots::default());
        for (shape, own) in outline.shapes.iter().enumerate() {
            let mut path = String::new();
            while let Some((.., pixels)) = rings.next_if(|(it, ..)| (it.0, it.1) == (at, shape)) {
                path.push('M');
                for [x, y] in pixels.iter().step_by(pixels.len().div_ceil(most)) {
                    let _ = write!(path, "{x:.1} {y:.1} ");
                }
                path.push('Z');
            }
            match own.iter().flatten().next() {
                Some(vertex) if path.is_empty() => specks.add(view.pixel(*vertex)),
                _ => paths.push(path),
            }
        }
        DrawnArea { role: outline.role, paths, specks: specks.path }
    });
    drawn.collect()
}

/// Each name once, where that zone last was.
fn labels(outlines: &[Outline], view: &View) -> Vec<(f64, f64, String)> {
    let (mut labels, mut names) = (Vec::<(f64, f64, String)>::new(), BTreeSet::new());
    let last_first =
        [Role::Zone, Role::Earlier].map(|role| outlines.iter().filter(move |it| it.role == role));
    for outline in last_first.into_iter().flatten() {
        let Some(name) = outline.name.as_ref().filter(|name| names.insert(*name)) else { continue };
        let mut text: String = name.chars().take(LABEL_CHARS).collect();
        if text.len() < name.len() {
            text.push('…');
        }
        let [x, mut y] = view.pixel(outline.centre).map(f64::round);
        // Zones often lie one within another, around the same middle.
        let half_width = |text: &str| text.chars().count() as f64 * 3.5;
        while labels.iter().any(|(other_x, other_y, other)| {
            (other_y - y).abs() < 14.0
                && (other_x - x).abs() < half_width(other) + half_width(&text)
        }) {
            y += 14.0;
        }
        labels.push((x, y, text));
    }
    labels
}

#[cfg(test)]
mod tests {
    use hailer_core::{Area, Distance, Point, Polygon, Shape};

    use super::*;

    fn map_of(shapes: Vec<Shape>) -> Map {
        let mut outlines = Outlines::default();
        outlines.all.push(Outline::new(Role::Zone, None, &Area::new(shapes).unwrap()));
        draw(outlines, &RoaringBitmap::new(), &Population::default()).unwrap()
    }

    fn polygon(ring: impl IntoIterator<Item = Vertex>) -> Shape {
        Shape::Polygon(Polygon::new(vec![ring.into_iter().collect()], &mut Vec::new()).unwrap())
    }

    fn square(west: f64, east: f64) -> Shape {
        polygon([[west, 0.0], [east, 0.0], [east, 1.0], [west, 1.0]])
    }

    #[test]
    fn an_area_across_the_180th_meridian_is_drawn_as_it_is_anywhere_else() {
        let paths = |shapes| map_of(shapes).areas.remove(0).paths;
        let usual = paths(vec![square(9.0, 11.0)]);
        assert_eq!(paths(vec![square(179.0, -179.0)]), usual);
        assert_eq!(paths(vec![square(179.0, 181.0)]), usual);
        assert_eq!(
            paths(vec![square(179.0, 180.0), square(-180.0, -179.0)]),
            paths(vec![square(9.0, 10.0), square(10.0, 11.0)])
        );
        let circle =
            |lon| Shape::Circle(Point::new(-17.0, lon).unwrap(), Distance::from_metres(5e4));
        assert_eq!(map_of(vec![circle(179.9)]).scale_width, map_of(vec![circle(9.9)]).scale_width);
    }

    #[test]
    fn the_scale_bar_is_true() {
        // A degree of latitude, 111.2 km, fills the 368 pixels between the margins.
        let map = map_of(vec![square(0.0, 1.0)]);
        assert_eq!((map.scale.as_str(), map.scale_width), ("50 km (31.1 mi)", 165.0));
    }
}
