//! This agency's outline, which all its adverts share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hailer_core::Outline;
use tokio::sync::Mutex;

use crate::platform::problem::Result;
use crate::registry::Mirror;

/// Less than the time between two adverts, so that each round of them has a new one.
const FRESH_FOR: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(crate) struct OutlineCache(Arc<Mutex<Option<(Instant, Outline)>>>);

impl OutlineCache {
    pub async fn get(&self, mirror: &Arc<Mirror>) -> Result<Outline> {
        let mut cached = self.0.lock().await;
        if let Some((_, outline)) = cached.as_ref().filter(|(made, _)| made.elapsed() < FRESH_FOR) {
            return Ok(outline.clone());
        }
        // A mirror that is still loading would give an outline with nobody in it.
        mirror.catch_up().await?;
        let people = mirror.read().population.clone();
        let outline = tokio::task::spawn_blocking(move || Outline::of(&people)).await?;
        Ok(cached.insert((Instant::now(), outline)).1.clone())
    }
}
