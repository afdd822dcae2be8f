//! One town as two agencies, north and south of a line, and the terms on which they lend units.

use anyhow::{Result, ensure};
use clap::value_parser;
use hailer_core::{Point, Span};

use super::scenario::Scenario;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Split the town into two agencies at this latitude [default: with half the units on each
    /// side], and compare them with and without mutual aid
    #[arg(long, value_name = "LATITUDE", conflicts_with = "roads", allow_negative_numbers = true)]
    split: Option<Option<f64>>,
    /// How many free units a lender keeps for itself
    #[arg(long, default_value_t = 1, value_name = "UNITS", requires = "split")]
    keep: u32,
    /// The least urgent priority that units are lent for; calls have 1, 3 or 5
    #[arg(long, default_value_t = 5, value_name = "PRIORITY", requires = "split",
          value_parser = value_parser!(u8).range(1..=5))]
    up_to_priority: u8,
    /// How much sooner than an agency's own unit the neighbour's must be
    #[arg(long, default_value = "1 min", value_name = "DURATION", requires = "split")]
    sooner_by: Span,
}

impl Args {
    /// Refuses a line that leaves an agency without units.
    pub fn split_of(&self, scenario: &Scenario) -> Result<Option<Split>> {
        let Some(given) = self.split else { return Ok(None) };
        let mut stations = Vec::from_iter(scenario.crews.iter().map(|crew| crew.station.lat()));
        stations.sort_by(f64::total_cmp);
        let (south, north) = (stations[0], stations[stations.len() - 1]);
        let half = stations.len() / 2;
        let latitude = given.unwrap_or(stations[half.saturating_sub(1)].midpoint(stations[half]));
        ensure!(
            south < latitude && latitude <= north,
            "--split: at {latitude} one agency would have no unit; the stations lie from {south} to {north}"
        );
        let Self { keep, up_to_priority, sooner_by, .. } = *self;
        Ok(Some(Split { latitude, keep, up_to_priority, sooner_by }))
    }
}

/// Both agencies lend on the same terms.
#[derive(Clone, Copy)]
pub struct Split {
    pub latitude: f64,
    pub keep: u32,
    pub up_to_priority: u8,
    pub sooner_by: Span,
}

impl Split {
    pub fn is_same_side(&self, a: Point, b: Point) -> bool {
        (a.lat() < self.latitude) == (b.lat() < self.latitude)
    }

    pub fn lends(&self, free_units: usize, priority: u8) -> bool {
        free_units > self.keep as usize && priority <= self.up_to_priority
    }

    pub fn is_sooner(&self, bid_s: f64, own_s: f64) -> bool {
        bid_s + self.sooner_by.secs_f64() <= own_s
    }
}
