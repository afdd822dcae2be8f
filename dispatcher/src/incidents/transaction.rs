//! Changes to incidents happen one at a time, under a lock that all dispatchers share. Its holder
//! knows exactly which units are free, so the fittest are sent and none is sent twice.
//!
//! Nobody waits for the router under that lock. A transaction that lacked road times is undone and
//! finishes with `None`, and its caller begins again with the same [`RoadTimes`].

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio::sync::MutexGuard;
use tokio_util::task::AbortOnDropHandle;

use super::cache::FleetCache;
use super::diversion::EnRoute;
use super::edit::{DispatchContext, IncidentEdit};
use super::incident::Incident;
use super::roads::RoadTimes;
use super::{Incidents, aid, from_alerts, messages, store};
use crate::delivery::notices::Notice;
use crate::platform::db::{self, Transaction};
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signal;
use crate::platform::tasks::{Task, TaskOptions, Tasks};
use crate::{delivery, registry};

/// There may be work for the [`Watchdog`].
pub(super) const DUE: Signal = Signal("incidents");

/// How soon the watchdog notices changes that send no signal, such as a zone's end or plain SQL.
const POLL_EVERY: Duration = Duration::from_secs(1);
/// The least time between its rounds, however fast positions arrive.
const MIN_PAUSE: Duration = Duration::from_millis(50);
/// With more incidents than this short of units, going through them all is left to the watchdog.
const LONG_QUEUE: i64 = 50;

pub(super) struct IncidentTransaction<'a> {
    incidents: &'a Incidents,
    roads: &'a RoadTimes,
    pub cache: MutexGuard<'a, FleetCache>,
    pub tx: Transaction,
    /// By the database's clock, on which all dispatchers agree.
    pub now: DateTime<Utc>,
    has_saved: bool,
}

impl<'a> IncidentTransaction<'a> {
    pub async fn begin(incidents: &'a Incidents, roads: &'a RoadTimes) -> Result<Self> {
        roads.fetch_lacking().await;
        // The cache is updated before the shared lock is taken, so that other dispatchers do not
        // wait for that.
        let mut cache = incidents.fleet().await?;
        let (tx, now) = db::with_timeout(async {
            let mut tx = db::begin(&incidents.db).await?;
            let now = sqlx::query_scalar(
                "SELECT date_trunc('milliseconds', clock_timestamp())
             FROM pg_advisory_xact_lock('incidents'::regclass::oid::bigint)",
            )
            .fetch_one(&mut *tx)
            .await?;
            cache.sync_records(&mut tx).await?;
            Result::<_>::Ok((tx, now))
        })
        .await?;
        Ok(Self { incidents, roads, cache, tx, now, has_saved: false })
    }

    pub fn context(&mut self) -> DispatchContext<'_> {
        DispatchContext {
            cache: &mut self.cache,
            services: &self.incidents.services,
            roads: self.roads,
            now: self.now,
        }
    }

    /// Commits `edit`, and returns its incident as it now is.
    pub async fn finish(self, edit: IncidentEdit) -> Result<Option<Incident>> {
        Ok(self
            .dispatch_and_commit(vec![edit])
            .await?
            .map(|mut edits| edits.swap_remove(0).incident))
    }

    /// The same for a unit's answer, of which hundreds may come at once. Behind a long queue it is
    /// only recorded, and the watchdog then hands out all the units that have come free in one go.
    pub async fn finish_answer(mut self, mut edit: IncidentEdit) -> Result<Option<Incident>> {
        if !store::more_are_short_than(&mut self.tx, LONG_QUEUE).await? {
            return self.finish(edit).await;
        }
        edit.settle(&mut self.context());
        let notices = self.save(&mut edit).await?;
        let (signals, frees_a_unit) = (&self.incidents.signals, edit.frees_a_unit());
        self.commit(notices).await?;
        if frees_a_unit {
            signals.announce(DUE);
        }
        Ok(Some(edit.incident))
    }

    /// The result starts with `edits`, in their order.
    async fn dispatch_and_commit(
        mut self,
        mut edits: Vec<IncidentEdit>,
    ) -> Result<Option<Vec<IncidentEdit>>> {
        let served = self.dispatch(&mut edits).await?;
        self.save_and_commit(edits, served).await
    }

    /// Times out offers and fills shortfalls. Free units go to the most urgent waiting incident,
    /// then the oldest, so a new incident cannot jump the queue. It adds the other incidents that
    /// it looks at to `edits`, and returns the order in which all were served.
    pub async fn dispatch(&mut self, edits: &mut Vec<IncidentEdit>) -> Result<Vec<usize>> {
        for index in 0..edits.len() {
            self.divert(edits, index).await?;
        }
        let mut en_route = self.load_waiting(edits).await?;
        let place = |edits: &[IncidentEdit], index: usize| {
            let incident = &edits[index].incident;
            (incident.drill, incident.details.priority, incident.key, index)
        };
        let mut queue = BTreeSet::from_iter((0..edits.len()).map(|index| place(edits, index)));
        let mut served = Vec::new();
        while let Some((.., index)) = queue.pop_first() {
            edits[index].fill_shortfall(&mut self.context(), &mut en_route);
            // One that loses a unit is less urgent, so its turn is still to come.
            let loaded = edits.len();
            self.divert(edits, index).await?;
            queue.extend((loaded..edits.len()).map(|index| place(edits, index)));
            edits[index].settle(&mut self.context());
            served.push(index);
        }
        Ok(served)
    }

    pub async fn save_and_commit(
        mut self,
        mut edits: Vec<IncidentEdit>,
        served: Vec<usize>,
    ) -> Result<Option<Vec<IncidentEdit>>> {
        if self.roads.is_lacking() {
            self.tx.rollback().await?;
            return Ok(None);
        }

        let mut notices = Vec::new();
        for index in served {
            if edits[index].is_changed() {
                notices.extend(self.save(&mut edits[index]).await?);
            }
        }
        self.commit(notices).await?;
        Ok(Some(edits))
    }

    /// Adds the incidents that something can be done for, with their offers timed out. Returns the
    /// units that might be diverted.
    async fn load_waiting(&mut self, edits: &mut Vec<IncidentEdit>) -> Result<Vec<EnRoute>> {
        let diverting = &self.incidents.diverting;
        let mut en_route = store::en_route(&mut self.tx, diverting).await?;
        let mut last_ready = None;
        loop {
            edits.iter_mut().for_each(|edit| edit.time_out_offers(&mut self.context()));
            if !diverting.is_empty() {
                en_route = EnRoute::with_edits(en_route, edits);
            }
            let ready: Vec<String> = self.cache.fleet.ready_services().map(String::from).collect();
            if last_ready.replace(ready.clone()).as_ref() == Some(&ready) {
                return Ok(en_route);
            }
            let least_urgent = en_route.iter().map(|unit| unit.priority).max().unwrap_or(0);
            let waiting = store::waiting(
                &mut self.tx,
                self.now,
                ready,
                (diverting, least_urgent),
                keys(edits),
            );
            edits.extend(waiting.await?.into_iter().map(IncidentEdit::from));
        }
    }

    /// Gives the incident at `index` the units that it is taking, and adds those that lose them.
    async fn divert(&mut self, edits: &mut Vec<IncidentEdit>, index: usize) -> Result<()> {
        for taking in std::mem::take(&mut edits[index].taking) {
            let stored = store::holding(&mut self.tx, taking.key, keys(edits)).await?;
            edits.extend(stored.map(IncidentEdit::from));
            let has_it = |edit: &IncidentEdit| {
                !edit.incident.drill && edit.incident.holding(taking.key).is_some()
            };
            let (to, from) = match edits.iter().position(has_it) {
                Some(other) => {
                    let [to, from] =
                        edits.get_disjoint_mut([index, other]).map_err(Problem::internal)?;
                    (to, Some(from))
                }
                None => (&mut edits[index], None),
            };
            to.take(&mut self.context(), &taking, from)?;
        }
        Ok(())
    }

    async fn commit(mut self, mut notices: Vec<Notice>) -> Result<()> {
        // A unit that goes from one incident to another must hear of its stand-down first.
        notices.sort_by_key(|notice| notice.kind != messages::STAND_DOWN);
        delivery::notices::enqueue(&self.incidents.lanes, &mut self.tx, &notices).await?;
        self.cache.save(&mut self.tx).await?;
        self.tx.commit().await?;
        if !notices.is_empty() {
            self.incidents.signals.announce(delivery::WORK);
        }
        if self.has_saved && self.incidents.has_neighbours {
            self.incidents.signals.announce(aid::DUE);
        }
        Ok(())
    }

    /// The one place where an assignment's state is written. Returns the messages about it.
    async fn save(&mut self, edit: &mut IncidentEdit) -> Result<Vec<Notice>> {
        if edit.revised || edit.has_messages() {
            edit.incident.version += 1;
        }
        self.has_saved = true;
        store::update(&mut self.tx, edit).await?;
        messages::record_events(self.incidents, &mut self.tx, edit, self.now).await?;
        messages::prepare(self.incidents, &mut self.tx, edit, self.now).await
    }
}

fn keys(edits: &[IncidentEdit]) -> Vec<i64> {
    edits.iter().map(|edit| edit.incident.key).collect()
}

/// Times out offers, and fills shortfalls as units come on duty or within reach. It relies only on
/// the database, so any dispatcher can continue where another stopped.
struct Watchdog(Incidents);

impl Task for Watchdog {
    async fn round(&mut self) -> Result<Duration> {
        let incidents = self.0.clone();
        let polling = async move { db::with_timeout(poll(&incidents)).await };
        AbortOnDropHandle::new(self.0.low_priority.spawn(polling)).await?
    }
}

impl Incidents {
    pub fn start(&self, tasks: &Tasks) {
        let options = TaskOptions::named("incidents")
            .wake_on(DUE)
            .wake_on(registry::CHANGED)
            .wake_on(delivery::UNDELIVERED);
        let incidents = self.clone();
        tasks.supervise(options.min_pause(MIN_PAUSE), move || Watchdog(incidents.clone()));
        self.router.iter().for_each(|router| router.start(tasks));
    }
}

/// Handles all queued requests and waiting incidents in one transaction.
pub(super) async fn process_pending(incidents: &Incidents) -> Result<()> {
    let roads = incidents.road_times();
    loop {
        let mut transaction = IncidentTransaction::begin(incidents, &roads).await?;
        let edits = from_alerts::apply_pending(&mut transaction).await?;
        if transaction.dispatch_and_commit(edits).await?.is_some() {
            return Ok(());
        }
    }
}

/// Handles any pending work, and returns how long to wait.
async fn poll(incidents: &Incidents) -> Result<Duration> {
    let (has_work, time_out_s) = store::pending_work(&incidents.db).await?;
    if has_work {
        let began = Instant::now();
        process_pending(incidents).await?;
        // However long the queue, requests get the lock for most of the time.
        tokio::time::sleep((2 * began.elapsed()).saturating_sub(MIN_PAUSE).min(POLL_EVERY)).await;
    } else {
        incidents.refresh_fleet_if_free();
    }
    let time_out = time_out_s.map(|s| Duration::try_from_secs_f64(s).unwrap_or_default());
    Ok(time_out.unwrap_or(POLL_EVERY).min(POLL_EVERY))
}
