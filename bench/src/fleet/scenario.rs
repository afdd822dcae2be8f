//! What happens in a day, whatever the policy: the stations, the calls and the traffic.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{
    Point, Polygon, Shape,
    fitness::{Level, Rating, Traffic, Zone},
};
use rand::{RngExt, rngs::Xoshiro256PlusPlus as Random};

use super::split::Split;
use crate::map::Map;

pub const HOUR_S: f64 = 3600.0;
const KM_PER_DEGREE: f64 = 111.2;

/// The simulated town is a square this wide.
const TOWN_KM: f64 = 16.0;

/// The moment so many seconds into the scenario.
pub fn clock(seconds: f64) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + TimeDelta::milliseconds((seconds * 1000.0) as i64)
}

/// One call for one unit.
pub struct Incident {
    pub time_s: f64,
    pub at: Point,
    pub priority: u8,
    /// From arriving to being free again.
    pub work_s: f64,
    /// How far from the crew's usual standard this job is rated, if it is rated.
    rating_offset: Option<f64>,
}

impl Incident {
    /// The public's rating of this job when `crew` does it, if it is rated.
    pub fn rating(&self, crew: &Crew) -> Option<Rating> {
        ((crew.standard + self.rating_offset?).round().clamp(1.0, 5.0) as i64).try_into().ok()
    }
}

/// One unit.
pub struct Crew {
    pub station: Point,
    /// The rating that it tends to get.
    standard: f64,
}

/// The same for every policy, so that they differ only by their choices.
pub struct Scenario {
    pub crews: Vec<Crew>,
    /// In order of time.
    pub incidents: Vec<Incident>,
    /// The border, if there are two agencies.
    pub split: Option<Split>,
    /// The zones of each hour of the day.
    hours: Vec<Traffic>,
}

impl Scenario {
    /// Takes the stations and the times and places of calls as given. Draws what no call log
    /// holds: the length of each job (10 minutes and an exponential 25 more), and ratings for
    /// a third of them.
    pub fn new(stations: &[Point], calls: &[(f64, Point)], random: &mut Random) -> Self {
        let crew = |&station: &Point| Crew { station, standard: random.random_range(2.5..5.0) };
        let crews = stations.iter().map(crew).collect();
        let incident = |&(time_s, at): &(f64, Point)| Incident {
            time_s,
            at,
            priority: 3,
            work_s: 600.0 - 1500.0 * (1.0 - random.random::<f64>()).ln(),
            rating_offset: random.random_bool(1.0 / 3.0).then(|| random.random_range(-1.0..1.0)),
        };
        let mut incidents: Vec<Incident> = calls.iter().map(incident).collect();
        incidents.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        Self { crews, incidents, split: None, hours: Vec::new() }
    }

    /// A day in a made-up town. Half of the calls and stations crowd towards its centre, and
    /// calls come three times as often at 15:00 as at 03:00.
    pub fn town(units: u32, calls: u32, random: &mut Random) -> Result<Self> {
        let stations: Vec<Point> = (0..units).map(|_| place(random)).collect::<Result<_>>()?;
        let calls: Vec<(f64, Point)> =
            (0..calls).map(|_| Ok((time_s(random), place(random)?))).collect::<Result<_>>()?;
        Ok(Self::new(&stations, &calls, random))
    }

    /// The same day, with its stations and calls spread evenly over a real map.
    pub async fn on_map(map: &Map, units: u32, calls: u32, random: &mut Random) -> Result<Self> {
        let bounds = map.bounds().await?;
        let (stations, places) =
            (map.places(bounds, units, random).await?, map.places(bounds, calls, random).await?);
        let calls = Vec::from_iter(places.into_iter().map(|at| (time_s(random), at)));
        Ok(Self::new(&stations, &calls, random))
    }

    /// Gives a fifth of the calls priority 1, and 3 or 5 to the others, in equal parts.
    pub fn add_priorities(&mut self, random: &mut Random) {
        for incident in &mut self.incidents {
            incident.priority = [1, 3, 3, 5, 5][random.random_range(0..5)];
        }
    }

    /// Adds made-up traffic around the stations: from 07:00 to 19:00 two jams of 2 km square,
    /// elsewhere each hour, and in the rush hours a slow centre of 8 km with a jammed core of 4.
    pub fn add_traffic(&mut self, random: &mut Random) -> Result<()> {
        let count = self.crews.len();
        let mean = |of: fn(&Crew) -> f64| self.crews.iter().map(of).sum::<f64>() / count as f64;
        let centre = Point::new(mean(|c| c.station.lat()), mean(|c| c.station.lon()))?;
        for hour in 0..24 {
            let mut zones = Vec::new();
            if (7..19).contains(&hour) {
                for _ in 0..2 {
                    let near = self.crews[random.random_range(0..count)].station;
                    let [east, north] = [(); 2].map(|()| random.random_range(-1.5..1.5));
                    zones.push(square(offset(near, east, north)?, 2.0, Level::Intense)?);
                }
            }
            if matches!(hour, 7 | 8 | 16 | 17) {
                zones.push(square(centre, 8.0, Level::Moderate)?);
                zones.push(square(centre, 4.0, Level::Intense)?);
            }
            self.hours.push(zones.into_iter().collect());
        }
        Ok(())
    }

    /// The zones in force, if the scenario has any.
    pub fn traffic(&self, time_s: f64) -> Option<&Traffic> {
        self.hours.get((time_s / HOUR_S) as usize % 24)
    }
}

fn time_s(random: &mut Random) -> f64 {
    loop {
        let hour: f64 = random.random_range(0.0..24.0);
        let busyness = 2.0 + ((hour - 15.0) / 24.0 * std::f64::consts::TAU).cos();
        if random.random_range(0.0..3.0) < busyness {
            return hour * HOUR_S;
        }
    }
}

fn place(random: &mut Random) -> Result<Point> {
    // The mean of several uniform draws gathers in the middle.
    let draws = if random.random_bool(0.5) { 4 } else { 1 };
    let [east, north] = [(); 2].map(|()| {
        let sum: f64 = (0..draws).map(|_| random.random_range(-0.5..0.5)).sum();
        sum / f64::from(draws) * TOWN_KM
    });
    offset(Point::new(45.0, 0.0)?, east, north)
}

fn offset(from: Point, east_km: f64, north_km: f64) -> Result<Point> {
    let lon = from.lon() + east_km / KM_PER_DEGREE / from.lat().to_radians().cos();
    Ok(Point::new(from.lat() + north_km / KM_PER_DEGREE, lon)?)
}

fn square(centre: Point, side_km: f64, level: Level) -> Result<Zone> {
    let ring = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)]
        .into_iter()
        .map(|(x, y)| offset(centre, x * side_km, y * side_km).map(|p| [p.lon(), p.lat()]))
        .collect::<Result<_>>()?;
    let polygon = Polygon::new(vec![ring], &mut Vec::new())?;
    Ok(Zone::new(vec![Shape::Polygon(polygon)], level, DateTime::<Utc>::MAX_UTC)?)
}
