//! Sets of subscribers' keys, and the cache that keeps them between reads.

use std::sync::Arc;

use roaring::{MultiOps, RoaringBitmap};

/// Each cache's size in bytes. A million people who were all confirmed take under half a megabyte.
const CACHE_BYTES: u64 = 40 << 20;

/// An audience's keys are in no order, so inserting them one by one would be slow.
pub(crate) fn bitmap_of(mut keys: Vec<u32>) -> RoaringBitmap {
    let last = keys.iter().copied().max().unwrap_or(0) as usize;
    if keys.len() < last / 512 {
        keys.sort_unstable();
        return keys.into_iter().collect();
    }
    let mut bits = vec![0u8; last / 8 + 1];
    keys.into_iter().for_each(|key| bits[key as usize / 8] |= 1 << (key % 8));
    RoaringBitmap::from_lsb0_bytes(0, &bits)
}

/// For many small sets it is far quicker than joining them one by one.
pub(crate) fn union<'a>(sets: impl IntoIterator<Item = &'a RoaringBitmap>) -> RoaringBitmap {
    sets.union()
}

/// About how much memory a set takes. With few keys, most of that is its containers' own.
pub(super) fn bytes(set: &RoaringBitmap) -> usize {
    set.serialized_size() + 96 * set.statistics().n_containers as usize
}

pub(super) trait Weighed {
    fn bytes(&self) -> usize;
}

#[derive(Clone)]
pub(super) struct ByBytes;

impl<T: Weighed> quick_cache::Weighter<i64, Arc<T>> for ByBytes {
    fn weight(&self, _: &i64, value: &Arc<T>) -> u64 {
        (size_of::<T>() + value.bytes()) as u64
    }
}

/// By the key of a run or version. An entry knows how far it has read, so an old one is only slower.
pub(super) type Cache<T> = Arc<quick_cache::sync::Cache<i64, Arc<T>, ByBytes>>;

pub(super) fn cache<T: Weighed>() -> Cache<T> {
    // Few items are expected, so that there are few shards and each has room for a large one.
    Arc::new(quick_cache::sync::Cache::with_weighter(32, CACHE_BYTES, ByBytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_and_sparse_keys_give_the_same_as_inserting_them() {
        let scattered =
            |count: u32, step: u32| (0..count).map(|n| n * 7919 % count * step).collect();
        for keys in
            [vec![], vec![0], vec![u32::MAX, 3, 3], scattered(4096, 16), scattered(70_000, 1)]
        {
            assert_eq!(bitmap_of(keys.clone()), RoaringBitmap::from_iter(keys));
        }
    }
}
