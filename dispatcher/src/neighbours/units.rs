//! Keeps the incidents in step with what each peer last said about units.

use std::time::{Duration, Instant};

use super::{ADVERT_HEARD, Neighbours, Peer, advert};
use crate::incidents::aid::{self, Agreement};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};

/// How soon bids follow the fleet, and a wait for a peer ends.
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(super) fn start(neighbours: &Neighbours, tasks: &Tasks) {
    let options = TaskOptions::named("mutual-aid").wake_on(aid::DUE).wake_on(ADVERT_HEARD);
    let neighbours = neighbours.clone();
    let options = options.min_pause(Duration::from_millis(20));
    tasks.supervise(options, move || MutualAid(neighbours.clone()));
}

pub(super) async fn agreement(neighbours: &Neighbours, peer: &Peer) -> Result<Agreement> {
    let mut borrow = db::with_timeout(advert::lends(&neighbours.db, &peer.name)).await?;
    borrow.retain(|service, _| peer.config.borrow.contains(service));
    Ok(Agreement {
        peer: peer.name.clone(),
        borrow,
        lend: peer.config.lend.clone(),
        sooner_by: peer.config.sooner_by,
        share_notes: peer.config.share_notes,
    })
}

struct MutualAid(Neighbours);

impl Task for MutualAid {
    async fn round(&mut self) -> Result<Duration> {
        let mut agreements = Vec::new();
        for peer in self.0.peers.iter() {
            agreements.push(agreement(&self.0, peer).await?);
        }
        let began = Instant::now();
        aid::reconcile(&self.0.incidents, agreements).await?;
        // However much the neighbours ask, this agency's own calls get the lock for most of the time.
        tokio::time::sleep((2 * began.elapsed()).min(POLL_EVERY)).await;
        Ok(POLL_EVERY)
    }
}
