//! Measuring the people in the leaves of the population's indexes.

use roaring::RoaringBitmap;

use super::{Member, Placed, Query, filter::AudienceFilter, search::Index};
use crate::{
    Basis, Key, Population, Tier,
    area::{Measurements, PatchBounds, PointBatch, SphericalCap},
    population::{Entry, SubscriptionKey},
};

/// What decides who is found.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub people: &'a Population,
    pub query: &'a Query,
    pub filter: &'a AudienceFilter,
}

/// One thread's working space: the entries of a leaf that count, their points, and how far those are.
#[derive(Default)]
pub(super) struct LeafReader {
    candidates: Vec<(Entry, Placed)>,
    batch: PointBatch,
    measurements: Measurements,
    to_except: Measurements,
    /// Those who would have been found at a place that is excepted.
    pub excepted: RoaringBitmap,
}

impl LeafReader {
    pub fn read(
        &mut self,
        terms: Terms<'_>,
        (index, entries): (Index, &[Entry]),
        (cap, bounds): (SphericalCap, &PatchBounds),
        found: &mut Vec<Member>,
    ) {
        self.select_candidates(terms, index, entries, bounds.least == 0.0);
        if self.candidates.is_empty() {
            return;
        }
        let Terms { query, filter, .. } = terms;
        let Self { candidates, batch, measurements, to_except, excepted } = self;
        batch.fill(candidates.iter().map(|(entry, _)| entry.spot.xyz()));
        query.evaluator.to_batch(bounds, batch, measurements);
        if let Some(except) = &query.except {
            except.measure(cap, batch, to_except);
        }
        let (reach, is_filtered) =
            (query.reach().metres(), index == Index::Watched || !filter.is_empty());
        let wanted = |entry: &Entry, tier| match index {
            Index::Watched => tier <= SubscriptionKey::of(entry).lowest,
            _ => filter.passes(Key(entry.owner), tier),
        };
        let measured = measurements.distances.iter().zip(&measurements.blocks);
        for (n, ((entry, placed), (measured, block))) in candidates.iter().zip(measured).enumerate()
        {
            let Some(distance) = query.distance(entry, *placed, *measured) else { continue };
            // Rounding must not put anyone ahead of members who have already been handed out.
            let distance = if distance < bounds.least { bounds.least } else { distance };
            if distance <= reach && (!is_filtered || wanted(entry, query.hazard.tier_at(distance)))
            {
                if to_except.distances.get(n) == Some(&0.0) || query.is_lifted(*block) {
                    excepted.insert(entry.owner);
                } else {
                    found.push(Member::new(Key(entry.owner), distance, *block, *placed));
                }
            }
        }
    }

    /// Picks out the entries that are worth measuring.
    fn select_candidates(
        &mut self,
        terms: Terms<'_>,
        index: Index,
        entries: &[Entry],
        may_be_inside: bool,
    ) {
        let (Terms { people, query, filter }, candidates) = (terms, &mut self.candidates);
        candidates.clear();
        if index == Index::Watched {
            let wanted =
                |e: &&Entry| filter.may_see(Key(e.owner)) && filter.matches(SubscriptionKey::of(e));
            return candidates.extend(entries.iter().filter(wanted).map(|e| (*e, Placed::Watched)));
        }
        if index == Index::Homes {
            candidates.extend(entries.iter().map(|home| (*home, Placed::Home)));
            if query.hazard.basis == Basis::Current {
                candidates.retain(|(home, _)| query.home_counts((home.tag, home.spread)));
            }
        } else {
            let has_address = |fix: &Entry| {
                index == Index::FixesWithHome
                    || people.inhabited.root().is_some()
                        && people.record(Key(fix.owner)).is_some_and(|r| people.has_address(r))
            };
            let fixes = entries
                .iter()
                .filter_map(|fix| Some((*fix, query.fix_counts(fix, || has_address(fix))?)));
            candidates
                .extend(fixes.filter(|(_, placed)| *placed != Placed::SeenInside || may_be_inside));
        }
        if !filter.is_empty() {
            candidates.retain(|(entry, _)| filter.passes(Key(entry.owner), Tier::High));
        }
    }
}
