//! The audience and what it is built from, against slow and independent ways to the same answers.

mod areas;
mod brute;
mod cost;
mod except;
mod property;
mod rules;
mod subscriptions;
mod values;

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use hailer_core::*;

const MILE: f64 = 1609.344;

fn now() -> DateTime<Utc> {
    "2027-04-12T15:00:00Z".parse().unwrap()
}

fn point(lat: f64, lon: f64) -> Point {
    Point::new(lat, lon).unwrap()
}

fn metres(metres: f64) -> Distance {
    Distance::from_metres(metres)
}

fn polygon(rings: &[&[[f64; 2]]]) -> Shape {
    let rings = rings.iter().map(|ring| ring.to_vec()).collect();
    Shape::Polygon(Polygon::new(rings, &mut Vec::new()).unwrap())
}

fn rectangle(west: f64, south: f64, east: f64, north: f64) -> Vec<[f64; 2]> {
    vec![[west, south], [east, south], [east, north], [west, north], [west, south]]
}

fn area(shapes: &[Shape]) -> Arc<Area> {
    Arc::new(Area::new(shapes.to_vec()).unwrap())
}

fn hazard(name: &str) -> Hazard {
    Hazards::new(&TierSettings::default(), &BTreeMap::new()).unwrap().get(name).unwrap().clone()
}

/// Reads a whole audience, checking what every audience promises about its batches.
fn drain(mut audience: Audience, size: usize) -> Vec<(Tier, Member)> {
    let mut all: Vec<(Tier, Member)> = Vec::new();
    let mut ended = None;
    while let Some(batch) = audience.next_batch(size) {
        assert!((1..=size).contains(&batch.members.len()));
        assert_ne!(ended, Some(batch.tier), "a short batch must end its tier");
        ended = (batch.members.len() < size).then_some(batch.tier);
        all.extend(batch.members.iter().map(|member| (batch.tier, *member)));
    }
    assert!(all.is_sorted_by_key(|(tier, _)| *tier), "tiers out of order");
    assert!(all.is_sorted_by_key(|(_, member)| member.distance_m), "not nearest first");
    let keys: std::collections::BTreeSet<_> = all.iter().map(|(_, member)| member.key).collect();
    assert_eq!(keys.len(), all.len(), "someone is told twice");
    all
}
