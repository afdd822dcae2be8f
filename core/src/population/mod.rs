//! Everyone's whereabouts, indexed so that an audience can be drawn nearest first.

mod bit_set;
mod interests;
mod key_set;
mod members;
mod octree;
mod paged_array;
mod whereabouts;

use std::{fmt, mem, sync::Arc};

pub(crate) use bit_set::BitSet;
use interests::Interests;
pub(crate) use interests::SubscriptionKey;
use members::ScopeMembers;
pub(crate) use octree::{Content, Entry, GridPoint, Node, Octree};
pub(crate) use paged_array::PagedArray;
use roaring::RoaringBitmap;
pub(crate) use whereabouts::Record;
pub use whereabouts::{Fix, Place, PlaceId, Whereabouts};

use crate::{Audience, Distance, Invalid, Key, Member, Query, Scope, Subscription, Verdict};

/// The whereabouts of every subscriber.
///
/// A clone is a snapshot that costs a few reference counts. Later changes copy only the small
/// parts that they touch, so a long audience holds up neither changes nor the next alert.
#[derive(Clone, Default)]
pub struct Population {
    pub(crate) records: PagedArray<Record>,
    len: usize,
    pub(crate) homes: Octree,
    /// The positions of people with a home, which some hazards need only inside the area.
    pub(crate) fixes_with_home: Octree,
    pub(crate) fixes_without_home: Octree,
    pub(crate) without_home: Arc<RoaringBitmap>,
    pub(crate) localities: PagedArray<Locality>,
    /// The localities that have both a place and residents.
    pub(crate) inhabited: Octree,
    pub(crate) interests: Interests,
    pub(crate) members: ScopeMembers,
    /// The indexes of homes and positions are empty, and are yet to be built.
    is_loading: bool,
}

/// A postal code, and the people who are placed by it because they have no home.
#[derive(Clone, Default)]
pub(crate) struct Locality {
    pub place: Option<(Place, Entry)>,
    pub residents: Option<Arc<RoaringBitmap>>,
}

impl Locality {
    fn entry(&self) -> Option<Entry> {
        self.residents.as_ref().and(self.place.as_ref()).map(|(_, entry)| *entry)
    }
}

impl Population {
    /// An empty one that is about to be given everybody. It takes them much more quickly, because it
    /// indexes their places only at [`finish_loading`](Self::finish_loading). Until then, each
    /// audience has to build an index of its own.
    pub fn loading() -> Self {
        Self { is_loading: true, ..Self::default() }
    }

    /// Indexes all places at once, on several threads, if it is still [`loading`](Self::loading).
    pub fn finish_loading(&mut self) {
        if !mem::take(&mut self.is_loading) {
            return;
        }
        let (mut homes, mut fixes) = (Vec::with_capacity(self.len), [Vec::new(), Vec::new()]);
        for (key, record) in self.records.iter() {
            homes.extend(record.home_entry(Key(key)));
            fixes[usize::from(record.has_home())].extend(record.fix_entry(Key(key)));
        }
        self.homes = Octree::of(homes);
        [self.fixes_without_home, self.fixes_with_home] = fixes.map(Octree::of);
    }

    /// A snapshot whose indexes are whole.
    pub(crate) fn indexed(&self) -> Self {
        let mut snapshot = self.clone();
        snapshot.finish_loading();
        snapshot
    }

    /// Adds a subscriber, or replaces all that is known of their whereabouts.
    pub fn set(&mut self, key: Key, whereabouts: Whereabouts) {
        self.replace(key, Record::new(whereabouts));
    }

    /// Replaces the subscriptions of a subscriber who has been [`set`](Self::set).
    pub fn set_subscriptions(&mut self, key: Key, subscriptions: &[Subscription]) {
        if self.record(key).is_some() {
            self.interests.set(key, subscriptions);
        }
    }

    /// Replaces the scopes of a subscriber who has been [`set`](Self::set).
    pub fn set_scopes(&mut self, key: Key, scopes: &[Scope]) {
        if self.record(key).is_some() {
            self.members.set(key, scopes);
        }
    }

    /// The scopes of which a subscriber is a direct member.
    pub fn scopes(&self, key: Key) -> &[Scope] {
        self.members.of(key)
    }

    /// Forgets all about a subscriber, and leaves them out of every later audience.
    pub fn remove(&mut self, key: Key) {
        if self.record(key).is_some() {
            self.replace(key, Record::default());
            self.interests.set(key, &[]);
            self.members.set(key, &[]);
        }
    }

    /// Says where a postal code is, or with `None` that it is unknown.
    pub fn set_place(&mut self, id: PlaceId, place: Option<Place>) {
        let indexed = place.map(|place| {
            let (spot, spread) = match place.area.as_ref().map(|area| area.cap()) {
                Some(cap) => (GridPoint::new(cap.centre), (cap.radius as f32).next_up()),
                None => (GridPoint::new(place.centre), 0.0),
            };
            (place, Entry { spot, owner: id.0, tag: 0, spread })
        });
        self.change_locality(id, |locality| locality.place = indexed);
    }

    /// How many subscribers there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A subscriber's whereabouts, with the time of their fix kept to the microsecond.
    pub fn get(&self, key: Key) -> Option<Whereabouts> {
        self.record(key).map(Record::whereabouts)
    }

    /// Where a postal code is, if that is known.
    pub fn place(&self, id: PlaceId) -> Option<&Place> {
        self.localities.get(id.0)?.place.as_ref().map(|(place, _)| place)
    }

    /// Everyone whom the query concerns, nearest first, as the population stands now.
    /// The work is done batch by batch, as the audience is read.
    pub fn audience(&self, query: &Query) -> Audience {
        Audience::new(self.indexed(), query.clone())
    }

    /// Refuses a query whose areas are so intricate, where these people are, that its audience would
    /// take many times as long as any real one. It tries a sample, and so is always quick.
    pub fn check_cost(&self, query: &Query) -> Result<(), Invalid> {
        query.check_cost(&self.indexed())
    }

    /// Whether one subscriber is in the query's audience, and why.
    pub fn explain(&self, key: Key, query: &Query) -> Verdict {
        query.explain(self, key)
    }

    /// Those who are not in the query's audience, but may be in its area, nearest first. They have
    /// no known place, or only a postal code's centre that is at most `radius` beyond the reach.
    pub fn unjudged(&self, query: &Query, radius: Distance) -> Vec<Member> {
        query.unjudged(&self.indexed(), radius)
    }

    /// How many homes, positions, postal codes and watched places there are.
    pub(crate) fn places_indexed(&self) -> usize {
        let Self { homes, inhabited, fixes_with_home, fixes_without_home, interests, .. } = self;
        let trees = [homes, inhabited, fixes_with_home, fixes_without_home, &interests.watched];
        trees.iter().filter_map(|tree| tree.root()).map(|root| root.count()).sum()
    }

    pub(crate) fn record(&self, key: Key) -> Option<&Record> {
        self.records.get(key.0).filter(|record| record.present)
    }

    /// Whether a subscriber has a home or a known postal code.
    pub(crate) fn has_address(&self, record: &Record) -> bool {
        record.has_home() || record.placed_by().is_some_and(|id| self.place(id).is_some())
    }

    fn replace(&mut self, key: Key, new: Record) {
        let old = mem::replace(self.records.get_mut(key.0), new);
        self.len = self.len + usize::from(new.present) - usize::from(old.present);
        if !self.is_loading {
            self.move_in_indexes(key, &old, &new);
        }
        match (old.present && !old.has_home(), new.present && !new.has_home()) {
            (false, true) => _ = Arc::make_mut(&mut self.without_home).insert(key.0),
            (true, false) => _ = Arc::make_mut(&mut self.without_home).remove(key.0),
            _ => {}
        }
        if old.placed_by() != new.placed_by() {
            if let Some(id) = old.placed_by() {
                self.change_locality(id, |locality| {
                    Arc::make_mut(locality.residents.get_or_insert_default()).remove(key.0);
                    locality.residents.take_if(|residents| residents.is_empty());
                });
            }
            if let Some(id) = new.placed_by() {
                self.change_locality(id, |locality| {
                    Arc::make_mut(locality.residents.get_or_insert_default()).insert(key.0);
                });
            }
        }
    }

    fn move_in_indexes(&mut self, key: Key, old: &Record, new: &Record) {
        self.homes.replace(old.home_entry(key), new.home_entry(key));
        let (was, is) = (old.fix_entry(key), new.fix_entry(key));
        for (index, home) in
            [(&mut self.fixes_with_home, true), (&mut self.fixes_without_home, false)]
        {
            index.replace(
                was.filter(|_| old.has_home() == home),
                is.filter(|_| new.has_home() == home),
            );
        }
    }

    fn change_locality(&mut self, id: PlaceId, change: impl FnOnce(&mut Locality)) {
        let locality = self.localities.get_mut(id.0);
        let before = locality.entry();
        change(locality);
        self.inhabited.replace(before, locality.entry());
    }
}

impl fmt::Debug for Population {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Population").field("len", &self.len).finish_non_exhaustive()
    }
}
