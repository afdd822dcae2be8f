//! People reached over time: a chart and a line of figures for everyone, each tier and each zone.

use std::fmt::Write;
use std::ops::Range;

use chrono::{DateTime, Utc};
use hailer_core::Tier;
use roaring::RoaringBitmap;
use serde::Serialize;

use super::warned::Warned;
use super::words;
use crate::delivery::outages::Outage;

/// The size of a plot, in the units of its drawing. The one for everyone is twice as wide.
const WIDTH: f64 = 290.0;
const WIDE: f64 = 650.0;
const HEIGHT: f64 = 100.0;
/// Further zones have only their figures.
const MAX_ZONE_CHARTS: usize = 12;
/// The room that a version's label needs.
const LABEL_WIDTH: f64 = 18.0;

#[derive(Serialize)]
pub(super) struct Charts {
    everyone: Group,
    tiers: Vec<Group>,
    zones: Vec<Group>,
    max_zone_charts: usize,
}

#[derive(Serialize)]
struct Group {
    name: String,
    warned: u64,
    reached: u64,
    handed_over: u64,
    never: u64,
    /// How long after the first version half of them, and nine in ten, had a warning either way.
    half_after: Option<String>,
    most_after: Option<String>,
    plot: Option<Plot>,
}

#[derive(Serialize)]
struct Plot {
    width: f64,
    /// The outlines of the areas under the two curves. The second holds the first.
    reached: String,
    either: String,
    ticks: Vec<(f64, String)>,
    /// A version that is close behind another has no label.
    versions: Vec<(f64, Option<i32>)>,
    /// Where each begins, and its width.
    outages: Vec<(f64, f64)>,
}

/// What all the charts share. Its times are milliseconds since the first version was sent.
struct Timeline {
    /// Those who had their first receipt at each time, and those who had their first of either kind.
    firsts: Vec<(i64, RoaringBitmap, RoaringBitmap)>,
    versions: Vec<(i64, i32)>,
    outages: Vec<Range<i64>>,
    span: i64,
}

/// `sent` has the number and the time of each version that was sent.
pub(super) fn draw(
    warned: &Warned,
    time: Range<DateTime<Utc>>,
    sent: Vec<(i32, DateTime<Utc>)>,
    outages: &[Outage],
) -> Charts {
    let timeline = Timeline::new(warned, time, sent, outages);
    let tiers = Tier::ALL.map(|tier| (tier.as_str(), &warned.by_tier[tier.index()]));
    let tiers = tiers.into_iter().filter(|(_, keys)| !keys.is_empty());
    let unnamed = warned.without_zone();
    let zones = warned.by_zone.iter().map(|(name, keys)| (name.as_str(), keys));
    let zones = zones.chain((!warned.by_zone.is_empty()).then_some(("(no name)", &unnamed)));
    let zones = zones.filter(|(_, keys)| !keys.is_empty()).enumerate().map(|(at, (name, keys))| {
        timeline.group(name, keys, (at < MAX_ZONE_CHARTS).then_some(WIDTH))
    });
    Charts {
        everyone: timeline.group("Everyone", &warned.everyone, Some(WIDE)),
        tiers: tiers.map(|(name, keys)| timeline.group(name, keys, Some(WIDTH))).collect(),
        zones: zones.collect(),
        max_zone_charts: MAX_ZONE_CHARTS,
    }
}

impl Timeline {
    fn new(
        warned: &Warned,
        time: Range<DateTime<Utc>>,
        sent: Vec<(i32, DateTime<Utc>)>,
        outages: &[Outage],
    ) -> Self {
        let since = |at: DateTime<Utc>| (at - time.start).num_milliseconds().max(0);
        let (mut reached, mut either) = (RoaringBitmap::new(), RoaringBitmap::new());
        let mut firsts = Vec::new();
        for (at, step) in &warned.steps {
            let newly_reached = &step.reached - &reached;
            let newly_either = (&step.reached | &step.handed_over) - &either;
            reached |= &newly_reached;
            either |= &newly_either;
            if !newly_reached.is_empty() || !newly_either.is_empty() {
                let at = (at - time.start.timestamp_millis()).max(0);
                firsts.push((at, newly_reached, newly_either));
            }
        }
        let versions = Vec::from_iter(sent.into_iter().map(|(number, at)| (since(at), number)));
        let outages = Vec::from_iter(outages.iter().map(|outage| {
            since(outage.began_at)..since(outage.ended_at.map_or(time.end, |at| at.min(time.end)))
        }));
        let events = firsts.iter().map(|it| it.0).chain(versions.iter().map(|it| it.0));
        let last = events.chain(outages.iter().map(|it| it.end)).fold(1000, i64::max);
        // A little beyond the last event, so that the last rise shows.
        Self { firsts, versions, outages, span: last + last / 16 }
    }

    fn group(&self, name: &str, keys: &RoaringBitmap, width: Option<f64>) -> Group {
        let (mut reached, mut either) = (0, 0);
        let totals = Vec::from_iter(self.firsts.iter().map(|(at, newly_reached, newly_either)| {
            reached += newly_reached.intersection_len(keys);
            either += newly_either.intersection_len(keys);
            (*at, reached, either)
        }));
        let warned = keys.len();
        let after = |tenths: u64| {
            let found = totals.iter().find(|(.., either)| either * 10 >= warned * tenths);
            found.map(|(at, ..)| words::duration(*at))
        };
        Group {
            name: name.into(),
            warned,
            reached,
            handed_over: either - reached,
            never: warned - either,
            half_after: after(5),
            most_after: after(9),
            plot: width.filter(|_| warned > 0).map(|width| self.plot(&totals, warned, width)),
        }
    }

    fn plot(&self, totals: &[(i64, u64, u64)], warned: u64, width: f64) -> Plot {
        let x = |at: i64| (at as f64 / self.span as f64 * width).round();
        // Rounded towards the bottom, so that a few who were missed never look like none.
        let y = |count: u64| HEIGHT - (count as f64 / warned as f64 * HEIGHT).floor();
        let area = |count: fn(&(i64, u64, u64)) -> u64| {
            let (mut path, mut level) = (format!("M0 {HEIGHT}"), HEIGHT);
            for total in totals {
                if y(count(total)) != level {
                    level = y(count(total));
                    let _ = write!(path, "H{}V{level}", x(total.0));
                }
            }
            format!("{path}H{width}V{HEIGHT}Z")
        };
        let step = tick_step(self.span / (width / 80.0) as i64);
        let ticks = (0..).map(|n| n * step).take_while(|at| *at <= self.span);
        let mut free_from = 0.0;
        let versions = self.versions.iter().map(|(at, number)| {
            let has_room = x(*at) >= free_from;
            if has_room {
                free_from = x(*at) + LABEL_WIDTH;
            }
            (x(*at), has_room.then_some(*number))
        });
        let mut outages = Vec::from_iter(
            self.outages.iter().map(|it| (x(it.start), (x(it.end) - x(it.start)).max(2.0))),
        );
        outages.dedup();
        Plot {
            width,
            reached: area(|total| total.1),
            either: area(|total| total.2),
            ticks: ticks.map(|at| (x(at), words::duration(at))).collect(),
            versions: versions.collect(),
            outages,
        }
    }
}

/// The shortest round time of at least `least` milliseconds.
fn tick_step(least: i64) -> i64 {
    const DAY: i64 = 86_400_000;
    let seconds = [1, 2, 5, 10, 15, 30].map(|n| n * 1000);
    let (minutes, hours) = (seconds.map(|ms| ms * 60), [1, 2, 3, 6, 12].map(|n| n * 3_600_000));
    let mut steps = [200, 500].into_iter().chain(seconds).chain(minutes).chain(hours);
    steps.find(|step| *step >= least).unwrap_or((least / DAY + 1) * DAY)
}
