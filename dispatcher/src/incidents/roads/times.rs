//! Road times for choices that are made under a lock, where nothing may wait for the router.
//!
//! A choice takes the times that are known, and notes those that it lacks. If it lacked any, its
//! work is undone, they are fetched with no lock held, and it is made again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hailer_core::{Key, Point};
use hailer_formats::osrm::Direction;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Router;

/// How long a time is used again, so that a waiting incident does not ask each second.
const KEEP: Duration = Duration::from_secs(60);
/// How far a unit may have moved since its time was fetched.
const SAME_PLACE_M: f64 = 50.0;
/// The most tables that are asked for at once, the most urgent first.
const MAX_TABLES: usize = 32;
/// OSRM's usual limit for one table.
const MAX_SOURCES: usize = 99;
/// A diversion needs a round for each of its two calls.
const MAX_ROUNDS: u32 = 4;

/// The bits of a point's coordinates.
pub(super) type Destination = [u64; 2];

/// The times to one destination.
pub(super) struct Known {
    since: Instant,
    /// Where each unit was, and its seconds from there if there is a road.
    legs: HashMap<Key, (Point, Option<f64>)>,
}

/// Why straight lines serve. It is `None` where no router is configured.
pub(crate) type Unavailable = Option<String>;

/// The road times of one request, or one round of the watchdog.
#[derive(Default)]
pub(crate) struct RoadTimes {
    router: Option<Arc<Router>>,
    fetching: Mutex<Fetching>,
}

#[derive(Default)]
struct Fetching {
    lacking: Vec<(Point, Vec<(Key, Point)>)>,
    rounds: u32,
    until: Option<Instant>,
    /// Once set, nothing more is asked for.
    given_up: Option<String>,
}

fn destination(point: Point) -> Destination {
    [point.lat(), point.lon()].map(f64::to_bits)
}

impl RoadTimes {
    pub fn new(router: Option<&Arc<Router>>) -> Self {
        Self { router: router.cloned(), fetching: Mutex::default() }
    }

    pub fn is_on(&self) -> bool {
        self.router.is_some()
    }

    /// The seconds from the first of the `units` to `to`, for at least `least` of them or else all.
    pub fn look_up(
        &self,
        to: Point,
        units: &[(Key, Point)],
        least: usize,
    ) -> Result<Vec<Option<f64>>, Unavailable> {
        let router = self.router.as_ref().ok_or(None)?;
        let known = router.known.lock();
        let known = known.get(&destination(to)).filter(|known| known.since.elapsed() < KEEP);
        let leg = |&(key, place): &(Key, Point)| {
            let &(from, seconds) = known?.legs.get(&key)?;
            (from == place || from.distance(place).metres() <= SAME_PLACE_M).then_some(seconds)
        };
        let seconds = Vec::from_iter(units.iter().map_while(leg));
        if seconds.len() >= least.min(units.len()) {
            return Ok(seconds);
        }
        let mut fetching = self.fetching.lock();
        if let Some(cause) = router.health().cause.or_else(|| fetching.given_up.clone()) {
            return Err(Some(cause));
        }
        let lacking = Vec::from_iter(units.iter().filter(|unit| leg(unit).is_none()).copied());
        for some in lacking.chunks(MAX_SOURCES) {
            let table = (to, some.to_vec());
            if fetching.lacking.len() < MAX_TABLES && !fetching.lacking.contains(&table) {
                fetching.lacking.push(table);
            }
        }
        Err(None)
    }

    /// Whether a choice has lacked times that may still be had.
    pub fn is_lacking(&self) -> bool {
        !self.fetching.lock().lacking.is_empty()
    }

    /// Asks for what was lacking. All rounds together end with the deadline.
    pub async fn fetch_lacking(&self) {
        let lacking = std::mem::take(&mut self.fetching.lock().lacking);
        let Some(router) = self.router.as_ref().filter(|_| !lacking.is_empty()) else { return };
        let asking = join_all(lacking.iter().map(|(to, units)| fetch(router, *to, units)));
        let until = self.fetching.lock().until;
        let began = Instant::now();
        // The first round has the router's own time-out, which also marks it as down.
        let answers = match until {
            Some(until) => tokio::time::timeout_at(until, asking).await.ok(),
            None => Some(asking.await),
        };
        let mut fetching = self.fetching.lock();
        fetching.rounds += 1;
        let until = *fetching.until.get_or_insert(began + router.patience);
        let is_over = fetching.rounds == MAX_ROUNDS || until <= Instant::now();
        let fault = answers.into_iter().flatten().find_map(Result::err);
        fetching.given_up =
            fault.or_else(|| is_over.then(|| "not all road times came within the deadline".into()));
    }
}

async fn fetch(router: &Router, to: Point, units: &[(Key, Point)]) -> Result<(), String> {
    let places = Vec::from_iter(units.iter().map(|&(_, place)| place));
    let seconds = router.table(to, &places, Direction::Inward).await?;
    let mut known = router.known.lock();
    known.retain(|_, known| known.since.elapsed() < KEEP);
    let known = known
        .entry(destination(to))
        .or_insert_with(|| Known { since: Instant::now(), legs: HashMap::new() });
    known
        .legs
        .extend(units.iter().zip(seconds).map(|(&(key, from), seconds)| (key, (from, seconds))));
    Ok(())
}
