//! Taking turns by name, so that those who wait for one thing hold up nobody else.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) struct Turns {
    at_once: usize,
    /// A name's semaphore lives for as long as someone has a turn, or waits for one.
    by_name: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, by_name: Mutex::default() }
    }

    /// How many have a turn under `name`, or wait for one.
    pub fn count(&self, name: &str) -> usize {
        self.by_name.lock().get(name).map_or(0, Weak::strong_count)
    }

    /// Waits, in order of arrival. The turn lasts until the result is dropped.
    pub async fn take(&self, name: &str) -> Option<OwnedSemaphorePermit> {
        self.semaphore(name).acquire_owned().await.ok()
    }

    fn semaphore(&self, name: &str) -> Arc<Semaphore> {
        let mut by_name = self.by_name.lock();
        if let Some(known) = by_name.get(name).and_then(Weak::upgrade) {
            return known;
        }
        if by_name.len() == by_name.capacity() {
            by_name.retain(|_, known| known.strong_count() > 0);
        }
        let new = Arc::new(Semaphore::new(self.at_once));
        by_name.insert(name.into(), Arc::downgrade(&new));
        new
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_name_waits_only_for_itself_and_is_then_forgotten() {
        let turns = Turns::new(1);
        let first = turns.take("a").await;
        assert!(turns.take("a").now_or_never().is_none());
        for name in 0..1000 {
            assert!(turns.take(&name.to_string()).await.is_some());
        }
        assert_eq!(turns.count("a"), 1);
        assert!(turns.by_name.lock().len() < 10);
        drop(first);
        assert!(turns.take("a").await.is_some());
    }
}
