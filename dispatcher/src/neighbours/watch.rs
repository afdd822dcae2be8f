//! Logs each peer's going out of touch, and its coming back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Neighbours, contact, routes};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) fn start(neighbours: &Neighbours, tasks: &Tasks) {
    let (neighbours, started) = (neighbours.clone(), Instant::now());
    tasks.supervise(TaskOptions::named("peer-log"), move || Watch {
        neighbours: neighbours.clone(),
        started,
        was_up: BTreeMap::new(),
    });
}

struct Watch {
    neighbours: Neighbours,
    started: Instant,
    was_up: BTreeMap<String, bool>,
}

impl Task for Watch {
    async fn round(&mut self) -> Result<Duration> {
        let neighbours = &self.neighbours;
        for peer in neighbours.peers.iter() {
            let contact = db::with_timeout(contact::read(&neighbours.db, &peer.name)).await?;
            let health = routes::health(neighbours, peer, contact.as_ref());
            // After a start, a peer has its usual time to answer.
            let is_early = self.started.elapsed() < neighbours.timeout;
            if !health.up && is_early && !self.was_up.contains_key(&peer.name) {
                continue;
            }
            if self.was_up.insert(peer.name.clone(), health.up).unwrap_or(true) == health.up {
                continue;
            }
            match health.cause {
                Some(cause) => tracing::warn!(peer = peer.name, "a peer is out of touch: {cause}"),
                None => tracing::info!(peer = peer.name, "a peer is in touch again"),
            }
        }
        Ok(LOOK_EVERY)
    }
}
