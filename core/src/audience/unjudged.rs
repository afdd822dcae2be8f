//! Those who are left out of an audience only because too little is known of where they are.

use std::collections::HashMap;

use super::{Member, Placed, Query, Verdict, filter::AudienceFilter};
use crate::{Distance, Key, PlaceId, Population};

impl Query {
    pub(crate) fn unjudged(&self, people: &Population, radius: Distance) -> Vec<Member> {
        if people.without_home.is_empty() {
            return Vec::new();
        }
        let (filter, mut centres) = (AudienceFilter::new(people, self), HashMap::new());
        let mut judge = |key: Key| {
            let record = people.record(key)?;
            let member = match record.placed_by().filter(|id| people.place(*id).is_some()) {
                Some(id) => {
                    let near =
                        centres.entry(id).or_insert_with(|| self.near_centre(people, id, radius));
                    let (distance_m, block) = near.filter(|_| self.home_counts(record.stamp()))?;
                    Member::new(key, distance_m, block, Placed::PostalCode)
                }
                None if record.has_fix() || self.tells_unlocated() => return None,
                None => Member::unlocated(key),
            };
            let has_other_places = record.has_fix() || !people.interests.of(key).is_empty();
            let is_decided = has_other_places
                && matches!(
                    self.explain(people, key),
                    Verdict::Told { .. } | Verdict::Excepted { .. }
                );
            // They might be anywhere, so also in the nearest tier.
            (!is_decided && filter.passes(key, crate::Tier::High)).then_some(member)
        };
        let mut found: Vec<Member> =
            people.without_home.iter().map(Key).filter_map(&mut judge).collect();
        found.sort_by_key(Member::order);
        found
    }

    /// The distance and block of a postal code that has only a centre, if that lies beyond the reach
    /// by at most `radius`.
    fn near_centre(
        &self,
        people: &Population,
        id: PlaceId,
        radius: Distance,
    ) -> Option<(f64, u16)> {
        let (place, entry) = people.localities.get(id.0)?.place.as_ref()?;
        if place.area.is_some() || self.except.as_ref().is_some_and(|it| it.covers(entry)) {
            return None;
        }
        let (distance_m, block) = self.evaluator.to_point(entry.spot.xyz());
        let beyond = distance_m - self.reach().metres();
        (beyond > 0.0 && beyond <= radius.metres() && !self.is_lifted(block))
            .then_some((distance_m, block))
    }
}
