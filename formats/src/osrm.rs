//! The table service of an OSRM server: driving times between one point and many.

use hailer_core::Point;
use serde::Deserialize;

use crate::{Error, json};

/// Which way the journeys go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From each of the many to the one.
    Inward,
    /// From the one to each of the many.
    Outward,
}

/// The path and query that ask for these times.
///
/// It sets no `radiuses`, with which one point that is off the map would fail the whole table.
pub fn table_path(one: Point, many: &[Point], direction: Direction) -> String {
    let points = Vec::from_iter([&one].into_iter().chain(many).map(|&point| coordinate(point)));
    let others = Vec::from_iter((1..=many.len()).map(|index| index.to_string())).join(";");
    let (sources, destinations) = match direction {
        Direction::Inward => (others.as_str(), "0"),
        Direction::Outward => ("0", others.as_str()),
    };
    let points = points.join(";");
    format!(
        "table/v1/driving/{points}?sources={sources}&destinations={destinations}&generate_hints=false"
    )
}

/// A point as OSRM's paths have it.
pub fn coordinate(point: Point) -> String {
    format!("{:.6},{:.6}", point.lon(), point.lat())
}

#[derive(Deserialize)]
struct Table {
    code: String,
    #[serde(default)]
    durations: Vec<Vec<Option<f64>>>,
    #[serde(default)]
    sources: Vec<Waypoint>,
    #[serde(default)]
    destinations: Vec<Waypoint>,
}

#[derive(Deserialize)]
struct Waypoint {
    /// How far the point was moved, to lie on a road.
    distance: f64,
}

/// The seconds of each of `count` journeys. OSRM moves a point onto its map from any distance, so a
/// journey has none if an end was moved by more than `max_snap_m`, or if no road joins them.
pub fn read_table(
    body: &[u8],
    count: usize,
    direction: Direction,
    max_snap_m: f64,
) -> Result<Vec<Option<f64>>, Error> {
    let Table { code, durations, sources, destinations } = json::read(body)?;
    let (one, many) = match direction {
        Direction::Inward => (destinations, sources),
        Direction::Outward => (sources, destinations),
    };
    let durations = durations.concat();
    match code.as_str() {
        // It has nothing at all near a point, or nothing that joins them.
        "NoSegment" | "NoTable" => return Ok(vec![None; count]),
        "Ok" if (one.len(), many.len(), durations.len()) == (1, count, count) => {}
        "Ok" => return Err(Error::new("the table is not of the size that was asked for")),
        other => {
            return Err(Error::at(
                "code",
                format!("is {:?}", String::from_iter(other.chars().take(40))),
            ));
        }
    }
    let is_on_road = |end: &Waypoint| end.distance.max(one[0].distance) <= max_snap_m;
    Ok(durations
        .into_iter()
        .zip(&many)
        .map(|(seconds, end)| seconds.filter(|_| is_on_road(end)))
        .collect())
}
