//! Passing people on to the next broker when one has not reached them.

use std::collections::BTreeMap;

use hailer_core::Key;
use roaring::RoaringBitmap;

use super::coverage::OnBroker;
use super::read::Reach;
use crate::alerts::Alerts;
use crate::alerts::routing::Router;
use crate::delivery::sets::{self, union};

/// By broker, those who are to be passed on to it now.
pub(super) fn next_ways(alerts: &Alerts, reach: &Reach) -> BTreeMap<String, RoaringBitmap> {
    let (outlets, coverage) = (&alerts.lanes.outlets, &reach.coverage);
    if outlets.failover.is_empty() || reach.version.is_over || reach.version.is_planning {
        return BTreeMap::new();
    }
    // The end of a warning is not worth another way to someone who is not known to have had it.
    let mut due =
        ((&coverage.ended - &coverage.never_reached) | &coverage.warned) - &coverage.reached;
    for (name, on) in coverage.brokers.iter().filter(|(name, _)| outlets.failover.contains(name)) {
        // When a broker dies, those who have no receipt go on with the rest, to keep the tiers' order.
        let hopes = [
            (!reach.stalled.contains_key(name)).then_some(&on.unsent),
            (!reach.down.contains_key(name)).then_some(&on.awaiting),
        ];
        due -= union(hopes.into_iter().flatten()) - &on.given_up;
        due -= &on.handed_over;
    }
    let tried = |name| coverage.brokers.get(name).map(OnBroker::tried).unwrap_or_default();
    untried_ways(alerts, reach, due, &Vec::from_iter(reach.brokers.iter().map(tried)))
}

/// By broker, those of `due` for whom it is the first that has not been `tried`.
fn untried_ways(
    alerts: &Alerts,
    reach: &Reach,
    mut due: RoaringBitmap,
    tried: &[RoaringBitmap],
) -> BTreeMap<String, RoaringBitmap> {
    let outlets = &alerts.lanes.outlets;
    let in_turn =
        reach.brokers.iter().zip(tried).filter(|(name, _)| outlets.failover.contains(name));
    due &= union(&Vec::from_iter(in_turn.map(|(_, tried)| &due - tried)));

    let mut next = vec![Vec::new(); reach.brokers.len()];
    let directory = &alerts.registry.mirror.read().directory;
    let mut router = Router::new(outlets, &reach.brokers, directory);
    for (key, profile) in due.iter().filter_map(|key| Some((key, directory.profile(Key(key))?))) {
        // One that is down is passed on from in its turn.
        let untried =
            router.route(profile).in_turn.iter().find(|broker| !tried[**broker].contains(key));
        if let Some(broker) = untried {
            next[*broker].push(key);
        }
    }
    let next = reach.brokers.iter().zip(next).filter(|(_, keys)| !keys.is_empty());
    next.map(|(name, keys)| (name.clone(), sets::bitmap_of(keys))).collect()
}

impl Reach {
    /// Those whose ending may still have to go another way. Only the newest version fails over, so the
    /// next one must carry it.
    pub fn owed_endings(&self, alerts: &Alerts) -> RoaringBitmap {
        let (coverage, failover) = (&self.coverage, &alerts.lanes.outlets.failover);
        let in_turn = coverage.brokers.iter().filter(|(name, _)| failover.contains(name));
        let done = in_turn
            .map(|(_, on)| &on.handed_over)
            .chain([&coverage.reached, &coverage.never_reached]);
        let sent =
            |name| coverage.brokers.get(name).map(|on| on.tried() - &on.unsent).unwrap_or_default();
        let sent = Vec::from_iter(self.brokers.iter().map(sent));
        union(untried_ways(alerts, self, &coverage.ended - union(done), &sent).values())
    }

    /// Whether all who wait for `broker` in vain have had their message by another way.
    pub fn is_made_up_for(&self, broker: &str, failover: &[String]) -> bool {
        let in_turn = || self.coverage.brokers.iter().filter(|(name, _)| failover.contains(name));
        let is_lost = self.version.is_over || self.stalled.contains_key(broker);
        in_turn().find(|(name, _)| *name == broker && is_lost).is_some_and(|(_, on)| {
            let had_it = in_turn().map(|(_, on)| &on.confirmed).chain([&self.coverage.reached]);
            on.unsent.is_subset(&union(had_it))
        })
    }
}
