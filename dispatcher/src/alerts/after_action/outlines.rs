//! The areas that an alert has had, as rings of longitude and latitude.

use hailer_core::{Area, Point, Shape};
use hailer_formats::alert::{Alert, AreaSpec};
use serde::Serialize;

use crate::alerts::{Alerts, versions};
use crate::platform::problem::Result;
use crate::registry::places::codes::AreaLookup;

pub(super) const EARTH_RADIUS_M: f64 = 6_371_009.0;
/// Once there are so many areas or vertices, no older version is read.
const MAX_AREAS: usize = 200;
const MAX_VERTICES: usize = 2_000_000;

/// Longitude, then latitude. Along a ring, longitudes run on past ±180° and do not jump.
pub(super) type Vertex = [f64; 2];
pub(super) type Ring = Vec<Vertex>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    /// Only earlier versions had it.
    Earlier,
    /// A zone of the last warning.
    Zone,
    /// The last warning leaves it out.
    Excepted,
}

pub(super) struct Outline {
    pub role: Role,
    pub name: Option<String>,
    pub centre: Vertex,
    /// Each is an outer ring and its holes. A point is a ring of one vertex.
    pub shapes: Vec<Vec<Ring>>,
}

#[derive(Default)]
pub(super) struct Outlines {
    pub all: Vec<Outline>,
    /// False if some were too many, or had codes that are no longer known.
    pub is_whole: bool,
    seen: Vec<AreaSpec>,
}

/// Of the versions with these `numbers`, the newest first.
pub(super) async fn read(alerts: &Alerts, id: &str, numbers: &[i32]) -> Result<Outlines> {
    let mut outlines = Outlines { is_whole: true, ..Outlines::default() };
    for (at, number) in numbers.iter().enumerate() {
        let rings = outlines.all.iter().flat_map(|one| &one.shapes).flatten();
        if outlines.all.len() >= MAX_AREAS || rings.map(Vec::len).sum::<usize>() >= MAX_VERTICES {
            outlines.is_whole = false;
            break;
        }
        let alert = versions::numbered(alerts, id, *number).await?.content.0;
        let lookup = AreaLookup::load(&alerts.db, alert.areas()).await?;
        let adding = move || {
            outlines.add(alert, &lookup, at == 0);
            outlines
        };
        outlines = tokio::task::spawn_blocking(adding).await?;
    }
    Ok(outlines)
}

impl Outlines {
    fn add(&mut self, alert: Alert, lookup: &AreaLookup, is_last: bool) {
        let role = if is_last { Role::Zone } else { Role::Earlier };
        for block in alert.blocks {
            if !is_last && self.seen.contains(&block.area) {
                continue;
            }
            let found = lookup.areas(std::slice::from_ref(&block), &mut Vec::new());
            match found.ok().and_then(|mut found| found.pop()) {
                Some((_, area)) => self.all.push(Outline::new(role, block.name, &area)),
                None => self.is_whole = false,
            }
            self.seen.push(block.area);
        }
        for area in alert.except.iter().filter(|_| is_last) {
            match lookup.exactly(area, "except", &mut Vec::new()) {
                Ok(Some(area)) => self.all.push(Outline::new(Role::Excepted, None, &area)),
                _ => self.is_whole = false,
            }
        }
    }
}

impl Outline {
    pub fn new(role: Role, name: Option<String>, area: &Area) -> Self {
        // Where there are very many circles, each is a speck.
        let corners = if area.shapes().len() > 1000 { 6 } else { 72 };
        let shapes = area.shapes().iter().map(|shape| match shape {
            Shape::Point(point) => vec![vec![[point.lon(), point.lat()]]],
            Shape::Circle(centre, radius) => {
                vec![continuous(&circle(*centre, radius.metres(), corners))]
            }
            Shape::Polygon(polygon) => polygon.rings().iter().map(|it| continuous(it)).collect(),
        });
        let centre = area.centre();
        Self { role, name, centre: [centre.lon(), centre.lat()], shapes: shapes.collect() }
    }
}

fn circle(centre: Point, radius_m: f64, corners: u32) -> Ring {
    let (sin_lat, cos_lat) = centre.lat().to_radians().sin_cos();
    let (sin_far, cos_far) = (radius_m / EARTH_RADIUS_M).sin_cos();
    let corner = |n: u32| {
        let bearing = std::f64::consts::TAU * f64::from(n % corners) / f64::from(corners);
        let sin = (sin_lat * cos_far + cos_lat * sin_far * bearing.cos()).clamp(-1.0, 1.0);
        let east = (bearing.sin() * sin_far * cos_lat).atan2(cos_far - sin_lat * sin);
        let lon = (centre.lon() + east.to_degrees() + 180.0).rem_euclid(360.0) - 180.0;
        [lon, sin.asin().to_degrees()]
    };
    (0..=corners).map(corner).collect()
}

/// A closed ring without its jumps over the 180th meridian, read as audiences read it.
fn continuous(ring: &[Vertex]) -> Ring {
    let Some(&[first_lon, first_lat]) = ring.first() else { return Vec::new() };
    if ring.iter().any(|[lon, _]| lon.abs() > 180.0) {
        return ring.into();
    }
    let (mut flat, mut shift) = (vec![[first_lon, first_lat]], 0.0);
    for (from, [lon, lat]) in ring.iter().zip(&ring[1..]) {
        if (lon - from[0]).abs() > 180.0 {
            shift -= 360f64.copysign(lon - from[0]);
        }
        flat.push([lon + shift, *lat]);
    }
    let pole = 90f64.copysign(first_lat);
    let is_band = flat.iter().all(|[lon, _]| *lon == first_lon);
    if shift.abs() == 360.0 && flat.iter().all(|[_, lat]| (pole - lat).abs() <= 30.0) {
        flat.extend([[first_lon + shift, pole], [first_lon, pole]]);
    } else if shift != 0.0 || is_band {
        return ring.into();
    }
    flat
}
