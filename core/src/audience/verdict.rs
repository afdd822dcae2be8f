//! Whether one subscriber is in an audience, worked out without the indexes.

use super::{Member, Placed, Query};
use crate::{
    Key, Population, Tier,
    population::{Entry, Record},
};

/// Whether one subscriber is in an audience.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// They are in the audience.
    Told {
        /// The tier that they are told in.
        tier: Tier,
        /// Their distance, and the place that it was measured from.
        member: Member,
    },
    /// They are too far away.
    BeyondReach {
        /// How far they are from the alert.
        distance_m: f64,
        /// Which of their places that was measured from.
        placed: Placed,
    },
    /// No place is known for them, and this alert does not go to such people.
    Unlocated,
    /// The alert is limited to scopes that they are not in.
    OutOfScope,
    /// They have subscriptions, and none matches the alert.
    NotSubscribed,
    /// Their matching subscriptions ask only for nearer tiers than the one that they are in.
    BelowLowestTier {
        /// The tier that they are in.
        tier: Tier,
        /// Their distance, and the place that it was measured from.
        member: Member,
    },
    /// They would be told, but only for places where the alert has been ended.
    Excepted {
        /// Their distance, and the place that it was measured from.
        member: Member,
    },
    /// There is no such subscriber.
    Unknown,
}

/// One of a subscriber's places as measured, and whether it is excepted.
type Measured = (Member, bool);

impl Query {
    pub(crate) fn explain(&self, people: &Population, key: Key) -> Verdict {
        let Some(record) = people.record(key) else { return Verdict::Unknown };
        if !self.visibility.admits(people.members.of(key)) {
            return Verdict::OutOfScope;
        }
        let all = people.interests.of(key);
        let matching =
            || all.iter().filter(|one| one.filter.matches(&self.hazard.topic, &self.attributes));
        let hears_all = all.is_empty() || self.hazard.mandatory;
        let Some(lowest) = matching()
            .map(|one| one.subscription_key.lowest)
            .chain(hears_all.then_some(Tier::Low))
            .max()
        else {
            return Verdict::NotSubscribed;
        };
        let mut own = self.locate(people, key, record);
        if own.is_empty() && self.tells_unlocated() {
            own.push((Member::unlocated(key), false));
        }
        let watched = matching().flat_map(|one| {
            let places = one.places.iter().filter_map(|place| self.measure(place, Placed::Watched));
            places.map(|place| (place, one.subscription_key.lowest))
        });
        let mut options: Vec<_> =
            own.into_iter().map(|place| (place, lowest)).chain(watched).collect();
        options.sort_by_key(|((it, _), _)| (it.distance_m.to_bits(), it.block, it.order()));
        let mut verdicts = options.into_iter().map(|((member, is_excepted), lowest)| {
            let Member { distance_m, placed, .. } = member;
            match self.hazard.tier_at(distance_m) {
                _ if distance_m > self.reach().metres() => {
                    Verdict::BeyondReach { distance_m, placed }
                }
                tier if tier > lowest => Verdict::BelowLowestTier { tier, member },
                _ if is_excepted => Verdict::Excepted { member },
                tier => Verdict::Told { tier, member },
            }
        });
        let told = verdicts.clone().find(|verdict| matches!(verdict, Verdict::Told { .. }));
        let excepted = verdicts.clone().find(|verdict| matches!(verdict, Verdict::Excepted { .. }));
        told.or(excepted).or_else(|| verdicts.next()).unwrap_or(Verdict::Unlocated)
    }

    /// A subscriber's own places that count, wherever they are.
    fn locate(&self, people: &Population, key: Key, record: &Record) -> Vec<Measured> {
        let locality = || {
            let (_, entry) = people.localities.get(record.placed_by()?.0)?.place.as_ref()?;
            let (distance_m, block) =
                self.measure_locality(people, entry, &self.evaluator.everywhere());
            let is_excepted = self.is_lifted(block)
                || self.except.as_ref().is_some_and(|it| it.covers_locality(people, entry));
            Some((Member { key, distance_m, block, placed: Placed::PostalCode }, is_excepted))
        };
        let home = match record.home_entry(key) {
            _ if !self.home_counts(record.stamp()) => None,
            Some(home) => self.measure(&home, Placed::Home),
            None => locality(),
        };
        let fix = (record.fix_entry(key)).and_then(|fix| {
            self.measure(&fix, self.fix_counts(&fix, || people.has_address(record))?)
        });
        home.into_iter().chain(fix).collect()
    }

    fn measure(&self, entry: &Entry, placed: Placed) -> Option<Measured> {
        let (measured, block) = self.evaluator.to_point(entry.spot.xyz());
        let distance_m = self.distance(entry, placed, measured)?;
        let is_excepted = self.is_lifted(block)
            || self.except.as_ref().is_some_and(|except| except.covers(entry));
        Some((Member::new(Key(entry.owner), distance_m, block, placed), is_excepted))
    }
}
