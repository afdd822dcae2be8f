//! The stored form of a stretch of an audience.

use std::iter::repeat_n;
use std::ops::Range;

use hailer_core::{Key, Member, Placed};

/// The bytes of a reason and its count.
const PACKED: usize = 5;

/// One member of a stored audience.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Recipient {
    pub key: Key,
    /// Which of the version's texts they get.
    pub text: u16,
    pub reason: Reason,
}

/// Why someone is in an audience: their distance in whole metres, and how they were placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reason(u32);

/// The stored number of each is its place here, so entries are only ever added, up to seven.
const PLACED: &[Placed] = &[
    Placed::Unlocated,
    Placed::Home,
    Placed::PostalCode,
    Placed::FreshPosition,
    Placed::LastPosition,
    Placed::SeenInside,
    Placed::Watched,
];

impl Reason {
    /// They may have had an earlier version.
    pub const HAD_EARLIER: Self = Self(7);

    pub fn of(member: &Member) -> Self {
        let placed = PLACED.iter().position(|placed| *placed == member.placed).unwrap_or(0);
        let metres = if member.distance_m.is_finite() { member.distance_m + 0.5 } else { 0.0 };
        Self((metres as u32) << 3 | placed as u32)
    }

    pub fn placed(self) -> Option<Placed> {
        PLACED.get(self.0 as usize & 7).copied()
    }

    pub fn distance_m(self) -> Option<u32> {
        self.placed().filter(|placed| *placed != Placed::Unlocated).map(|_| self.0 >> 3)
    }
}

/// A row of `chunks`. A query may leave `texts` or `reasons` empty when it does not need them.
#[derive(Default, sqlx::FromRow)]
pub(crate) struct Chunk {
    pub keys: Vec<u8>,
    pub texts: Vec<u8>,
    /// Four bytes for each recipient, except between [`pack`](Self::pack) and [`unpack`](Self::unpack).
    pub reasons: Vec<u8>,
}

impl Chunk {
    pub fn of(recipients: &[Recipient]) -> Self {
        let all = || recipients.iter();
        let texts = match all().all(|one| one.text == 0) {
            true => Vec::new(),
            false => all().flat_map(|one| one.text.to_le_bytes()).collect(),
        };
        Self {
            keys: Vec::from_iter(all().map(|one| one.key.0.to_le_bytes())).into_flattened(),
            texts,
            reasons: Vec::from_iter(all().map(|one| one.reason.0.to_le_bytes())).into_flattened(),
        }
    }

    /// Neighbours in an audience often have one reason. If that makes it shorter, each reason is written
    /// once, followed by a byte for how many more have it. The length tells the two forms apart.
    pub fn pack(mut self) -> Self {
        let (reasons, mut packed) = (self.reasons.as_chunks::<4>().0, Vec::new());
        for alike in reasons.chunk_by(|a, b| a == b).flat_map(|alike| alike.chunks(256)) {
            if packed.len() + PACKED >= self.reasons.len() {
                return self;
            }
            let [a, b, c, d] = alike[0];
            packed.extend([a, b, c, d, (alike.len() - 1) as u8]);
        }
        self.reasons = packed;
        self
    }

    /// For a row as it is stored, in either form.
    pub fn unpack(mut self) -> Self {
        if self.reasons.len() < self.keys.len() {
            let each = self.reasons.as_chunks::<PACKED>().0.iter();
            let each =
                each.flat_map(|&[a, b, c, d, more]| repeat_n([a, b, c, d], usize::from(more) + 1));
            self.reasons = Vec::from_iter(each).into_flattened();
        }
        self
    }

    /// Makes it say nothing of where `key` was.
    pub fn forget_reason(&mut self, key: Key) {
        let (keys, reasons) = (self.keys.as_chunks::<4>().0, self.reasons.as_chunks_mut::<4>().0);
        let theirs = keys.iter().zip(reasons).filter(|(own, _)| **own == key.0.to_le_bytes());
        theirs.for_each(|(_, reason)| *reason = [0; 4]);
    }

    pub fn len(&self) -> usize {
        self.keys.len() / 4
    }

    pub fn recipients(&self) -> impl Iterator<Item = Recipient> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.keys_at(0..self.len())
    }

    /// As many of these as it has.
    pub fn keys_at(&self, indexes: Range<usize>) -> impl Iterator<Item = Key> {
        let keys = self.keys.as_chunks().0.get(indexes.start..indexes.end.min(self.len()));
        keys.unwrap_or_default().iter().map(|bytes| Key(u32::from_le_bytes(*bytes)))
    }

    /// Where `key` is. SQL's `position` only narrows the search, as it also matches across two keys.
    pub fn find(&self, key: Key) -> Option<usize> {
        self.keys().position(|other| other == key)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Recipient {
        fn nth<const N: usize>(bytes: &[u8], index: usize) -> [u8; N] {
            bytes.as_chunks().0.get(index).copied().unwrap_or([0; N])
        }
        Recipient {
            key: Key(u32::from_le_bytes(nth(&self.keys, index))),
            text: u16::from_le_bytes(nth(&self.texts, index)),
            reason: Reason(u32::from_le_bytes(nth(&self.reasons, index))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_stays_as_it_is() {
        let near_home = Recipient { key: Key(0x0102), text: 3, reason: Reason(250 << 3 | 1) };
        let chunk = Chunk::of(&[near_home]);
        assert_eq!(chunk.keys, [2, 1, 0, 0]);
        assert_eq!(chunk.texts, [3, 0]);
        assert_eq!(chunk.reasons, [0xd1, 7, 0, 0]);
        assert_eq!(chunk.get(0), near_home);
        assert_eq!(near_home.reason.placed(), Some(Placed::Home));
        assert_eq!(near_home.reason.distance_m(), Some(250));
        assert_eq!(Reason::HAD_EARLIER.placed(), None);
    }

    #[test]
    fn packing_loses_nothing_and_never_grows() {
        for (people, alike, bytes) in
            [(1, 1, 4), (2, 2, 5), (5, 1, 20), (12, 4, 15), (600, 600, 15)]
        {
            let one =
                |n: u32| Recipient { key: Key(n), text: 0, reason: Reason(n / alike * 8 + 1) };
            let all = Vec::from_iter((0..people).map(one));
            let stored = Chunk::of(&all).pack();
            assert_eq!(stored.reasons.len(), bytes);
            assert_eq!(Vec::from_iter(stored.unpack().recipients()), all);
        }
    }
}
