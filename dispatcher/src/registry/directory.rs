//! What sending needs to know about each subscriber, by key.

use std::collections::HashMap;

use compact_str::CompactString;
use foldhash::fast::RandomState;
use hailer_core::{Key, language};
use roaring::RoaringBitmap;

use super::contacts::Ways;

const PAGE: usize = 1024;

/// An interned string that many subscribers share, such as a language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name(std::num::NonZeroU32);

impl Name {
    /// Counts from 0, in the order of [`Names::all`].
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(crate) struct Names {
    known: HashMap<Box<str>, Name>,
    texts: Vec<Box<str>>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(name) = self.known.get(text) {
            return *name;
        }
        let name = Name(std::num::NonZeroU32::MIN.saturating_add(self.texts.len() as u32));
        self.texts.push(text.into());
        self.known.insert(text.into(), name);
        name
    }

    /// Plain SQL may have stored `spa` or `Spanish`, which get the name of `es`.
    fn intern_language(&mut self, written: &str) -> Name {
        if let Some(name) = self.known.get(written) {
            return *name;
        }
        let name = self.intern(language::normalise(written).as_deref().unwrap_or(written));
        self.known.insert(written.into(), name);
        name
    }

    pub fn all(&self) -> &[Box<str>] {
        &self.texts
    }
}

/// How a subscriber wants to be told. There are few different ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    pub language: Option<Name>,
    pub broker: Option<Name>,
    /// An index into [`Directory::ways`].
    pub ways: u32,
}

/// Planning an alert needs every recipient's profile but no id. The two are stored separately, so
/// that what it reads fits in the CPU cache.
struct Page {
    ids: Box<[Option<CompactString>; PAGE]>,
    /// Indexes into `Directory::profiles`, or `VACANT`.
    profiles: Box<[u32; PAGE]>,
    filled: usize,
}

const VACANT: u32 = u32::MAX;

/// Each different [`Ways`] once. The first is that of someone with no contacts and no opt-outs.
struct InternedWays {
    all: Vec<Ways>,
    places: HashMap<Ways, u32, RandomState>,
}

impl Default for InternedWays {
    fn default() -> Self {
        Self { all: vec![Ways::default()], places: HashMap::from_iter([(Ways::default(), 0)]) }
    }
}

impl InternedWays {
    fn intern(&mut self, ways: Ways) -> u32 {
        *self.places.entry(ways).or_insert_with_key(|ways| {
            self.all.push(ways.clone());
            self.all.len() as u32 - 1
        })
    }
}

/// Keys are never reused, so entries are stored in pages that are freed when they become empty.
#[derive(Default)]
pub(crate) struct Directory {
    pages: Vec<Option<Page>>,
    profiles: Vec<Profile>,
    profile_places: HashMap<Profile, u32, RandomState>,
    ways: InternedWays,
    everyone: RoaringBitmap,
    pub languages: Names,
    pub brokers: Names,
}

impl Directory {
    #[inline]
    pub fn id(&self, key: Key) -> Option<&CompactString> {
        let (page, slot) = place(key);
        self.pages.get(page)?.as_ref()?.ids[slot].as_ref()
    }

    /// A subscriber's own broker, if they have one. The outer `None` means that there is no such
    /// subscriber.
    pub fn own_broker(&self, key: Key) -> Option<Option<&str>> {
        let name = self.profile(key)?.broker.and_then(|name| self.brokers.all().get(name.index()));
        Some(name.map(|name| &**name))
    }

    #[inline]
    pub fn profile(&self, key: Key) -> Option<Profile> {
        self.profiles.get(self.profile_place(key) as usize).copied()
    }

    /// The [`profile`](Self::profile) of each. They are found in a loop of their own, so that many
    /// reads from memory are under way at once.
    pub fn profiles(&self, keys: &[Key]) -> impl Iterator<Item = Option<Profile>> + use<'_> {
        let places = Vec::from_iter(keys.iter().map(|key| self.profile_place(*key)));
        places.into_iter().map(|place| self.profiles.get(place as usize).copied())
    }

    #[inline]
    fn profile_place(&self, key: Key) -> u32 {
        let (page, slot) = place(key);
        self.pages.get(page).and_then(Option::as_ref).map_or(VACANT, |page| page.profiles[slot])
    }

    /// Prefetches these ids into the CPU cache. An audience's keys are scattered, and a tight loop
    /// overlaps the cache misses that a loop which uses each id would wait for one by one.
    pub fn fetch_ahead(&self, keys: impl Iterator<Item = Key>) {
        let firsts = keys.filter_map(|key| self.id(key)?.bytes().next());
        std::hint::black_box(firsts.fold(0, u8::wrapping_add));
    }

    /// What [`Profile::ways`] indexes.
    pub fn ways(&self) -> &[Ways] {
        &self.ways.all
    }

    /// The keys of all subscribers.
    pub fn everyone(&self) -> &RoaringBitmap {
        &self.everyone
    }

    /// Sets a subscriber who has no contacts and no opt-outs.
    #[cfg(test)]
    pub fn set(&mut self, key: Key, id: &str, language: Option<&str>, broker: Option<&str>) {
        self.set_with_ways(key, id, language, broker, Ways::default());
    }

    pub(super) fn set_with_ways(
        &mut self,
        key: Key,
        id: &str,
        language: Option<&str>,
        broker: Option<&str>,
        ways: Ways,
    ) {
        self.everyone.insert(key.0);
        let profile = Profile {
            language: language.map(|language| self.languages.intern_language(language)),
            broker: broker.map(|broker| self.brokers.intern(broker)),
            ways: self.ways.intern(ways),
        };
        let profile = *self.profile_places.entry(profile).or_insert_with(|| {
            self.profiles.push(profile);
            self.profiles.len() as u32 - 1
        });
        let (page, slot) = place(key);
        if self.pages.len() <= page {
            self.pages.resize_with(page + 1, || None);
        }
        let page = self.pages[page].get_or_insert_with(|| Page {
            ids: Box::new([const { None }; PAGE]),
            profiles: Box::new([VACANT; PAGE]),
            filled: 0,
        });
        page.profiles[slot] = profile;
        page.filled += usize::from(page.ids[slot].replace(id.into()).is_none());
    }

    pub(super) fn remove(&mut self, key: Key) {
        self.everyone.remove(key.0);
        let (page, slot) = place(key);
        if let Some(page) = self.pages.get_mut(page) {
            page.take_if(|page| {
                page.profiles[slot] = VACANT;
                page.filled -= usize::from(page.ids[slot].take().is_some());
                page.filled == 0
            });
        }
    }
}

fn place(key: Key) -> (usize, usize) {
    (key.0 as usize / PAGE, key.0 as usize % PAGE)
}
