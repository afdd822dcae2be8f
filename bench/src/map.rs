//! The map of an OSRM server: places on its roads, and the ways between them.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use hailer_core::Point;
use hailer_formats::osrm::{self, Direction, coordinate};
use rand::{RngExt, rngs::Xoshiro256PlusPlus as Random};
use serde::Deserialize;

/// A place that is drawn counts only if a road is this near, so that none crowd on a shore.
const NEAR_ROAD_M: f64 = 150.0;
const MAX_DRAWS: u32 = 1000;
/// The dispatcher's default.
const MAX_SNAP_M: f64 = 500.0;

pub struct Map {
    pub url: String,
    client: reqwest::Client,
}

/// South-west and north-east.
#[derive(Clone, Copy)]
pub struct Bounds(Point, Point);

/// A drive: its seconds, and the points that it passes.
pub struct Route {
    pub seconds: f64,
    pub points: Vec<Point>,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    waypoints: Vec<Waypoint>,
    #[serde(default)]
    sources: Vec<Waypoint>,
    #[serde(default)]
    routes: Vec<FoundRoute>,
}

#[derive(Deserialize)]
struct Waypoint {
    location: [f64; 2],
    distance: f64,
}

#[derive(Deserialize)]
struct FoundRoute {
    duration: f64,
    geometry: Line,
}

#[derive(Deserialize)]
struct Line {
    coordinates: Vec<[f64; 2]>,
}

fn point([lon, lat]: [f64; 2]) -> Result<Point> {
    Ok(Point::new(lat, lon)?)
}

impl Map {
    pub fn new(url: &str) -> Result<Self> {
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        Ok(Self {
            url: url.trim_end_matches('/').into(),
            client: client.timeout(Duration::from_secs(10)).build()?,
        })
    }

    async fn get(&self, path: &str) -> Result<Bytes> {
        let asking =
            async { self.client.get(format!("{}/{path}", self.url)).send().await?.bytes().await };
        asking.await.map_err(reqwest::Error::without_url).context("--roads")
    }

    async fn ask(&self, path: &str) -> Result<Answer> {
        serde_json::from_slice(&self.get(path).await?).context("--roads: the answer is not OSRM's")
    }

    /// The nearest point of a road.
    async fn nearest(&self, to: Point) -> Result<Point> {
        let found =
            self.ask(&format!("nearest/v1/driving/{}", coordinate(to))).await?.waypoints.pop();
        let found = found.context("--roads: it has no road at all")?;
        point(found.location)
    }

    /// As far as its roads reach each way. OSRM answers for a point at any distance from them.
    pub async fn bounds(&self) -> Result<Bounds> {
        let inside = self.nearest(Point::new(0.0, 0.0)?).await?;
        let mut edges = Vec::new();
        for (north, east) in [(-5.0, 0.0), (0.0, -5.0), (5.0, 0.0), (0.0, 5.0)] {
            let (lat, lon): (f64, f64) = (inside.lat() + north, inside.lon() + east);
            edges.push(
                self.nearest(Point::new(lat.clamp(-85.0, 85.0), lon.clamp(-180.0, 180.0))?).await?,
            );
        }
        Ok(Bounds(
            Point::new(edges[0].lat(), edges[1].lon())?,
            Point::new(edges[2].lat(), edges[3].lon())?,
        ))
    }

    /// Places on its roads, drawn evenly over the area.
    pub async fn places(
        &self,
        Bounds(least, most): Bounds,
        count: u32,
        random: &mut Random,
    ) -> Result<Vec<Point>> {
        let (mut places, mut misses) = (Vec::new(), 0);
        let centre =
            Point::new(least.lat().midpoint(most.lat()), least.lon().midpoint(most.lon()))?;
        while places.len() < count as usize {
            let [north, east]: [f64; 2] = random.random();
            let drawn = Point::new(
                least.lat() + north * (most.lat() - least.lat()),
                least.lon() + east * (most.lon() - least.lon()),
            )?;
            // Beside a second point, OSRM leaves out the stubs of road that join no other.
            let both = [drawn, centre].map(coordinate).join(";");
            match self.ask(&format!("table/v1/driving/{both}")).await?.sources.first() {
                Some(&Waypoint { location, distance: ..=NEAR_ROAD_M }) => {
                    places.push(point(location)?);
                    misses = 0;
                }
                _ if misses == MAX_DRAWS => bail!("--roads: too little of the map has roads"),
                _ => misses += 1,
            }
        }
        Ok(places)
    }

    /// The seconds from each of `places`.
    pub async fn times_to(&self, to: Point, places: &[Point]) -> Result<Vec<Option<f64>>> {
        let table = self.get(&osrm::table_path(to, places, Direction::Inward)).await?;
        osrm::read_table(&table, places.len(), Direction::Inward, MAX_SNAP_M).context("--roads")
    }

    pub async fn route(&self, from: Point, to: Point) -> Result<Route> {
        let ends = [from, to].map(coordinate).join(";");
        let mut answer =
            self.ask(&format!("route/v1/driving/{ends}?geometries=geojson&overview=full")).await?;
        let is_on_map = answer.waypoints.iter().all(|end| end.distance <= 10.0 * MAX_SNAP_M);
        let route = answer.routes.pop().filter(|_| is_on_map);
        let route = route.with_context(|| {
            format!("--roads: it has no road between {ends} (as longitude and latitude)")
        })?;
        Ok(Route {
            seconds: route.duration,
            points: route.geometry.coordinates.into_iter().map(point).collect::<Result<_>>()?,
        })
    }
}
