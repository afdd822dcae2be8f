//! Safe regions: how far each phone may move, and for how long, before it need report again.
//!
//! Each dispatcher keeps a snapshot of the boundaries, so that a report costs no query. A region
//! lasts until `delay` after that snapshot was read. So whatever the snapshot lacks is at most that
//! old when the phone next reports, also while the snapshot cannot be renewed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chrono::Utc;
use hailer_core::safe_region::{self, Boundary};
use hailer_core::{Distance, Fix, Hazards, Point, Span};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use utoipa::ToSchema;

use crate::alerts::Alerts;
use crate::alerts::boundaries::{AlertBoundaries, AlertBoundary};
use crate::events::config::Setup;
use crate::platform::access::Caller;
use crate::platform::problem::Result;
use crate::platform::tasks::{Task, TaskOptions, Tasks};
use crate::registry::positions::{PositionReport, RejectedPosition};
use crate::registry::{Mirror, lookup};

const REFRESH_EVERY: Duration = Duration::from_secs(1);
/// How long a phone may take to get a fix and report it, once its region has run out.
const TIME_TO_REPORT: Duration = Duration::from_secs(30);
const MIN_DELAY: Span = Span::from_secs(5);

/// `[safe_regions]`.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SafeRegionsConfig {
    /// The longest that a region lasts.
    delay: Span,
    /// The largest that one is.
    radius: Distance,
}

impl Default for SafeRegionsConfig {
    fn default() -> Self {
        Self { delay: Span::from_secs(120), radius: Distance::from_metres(500.0) }
    }
}

impl SafeRegionsConfig {
    /// Between two reports of a phone that obeys.
    pub fn longest_silence(self) -> Duration {
        self.delay.std() + TIME_TO_REPORT
    }

    pub fn check(&self, hazards: &Hazards, events: Option<&Setup>) -> anyhow::Result<()> {
        ensure!(self.delay >= MIN_DELAY, "safe_regions.delay: must be at least {MIN_DELAY}");
        ensure!(self.radius.metres() >= 1.0, "safe_regions.radius: must be at least 1 m");
        for hazard in hazards.iter() {
            let fresh_for = hazard.quality.max_age.unwrap_or(hazard.position_max_age);
            ensure!(
                self.delay < fresh_for,
                "safe_regions.delay: must be under {fresh_for}, after which a position is too old \
                 for the hazard `{}`",
                hazard.name
            );
        }
        // Either default would do harm unasked: give a zone away, or be late for it.
        for (name, zone) in events.iter().flat_map(|setup| &setup.zones) {
            zone.public.with_context(|| {
                format!(
                    "zones.{name}: with safe regions, say `public = true` if phones may learn its \
                     outline, or `public = false` if entering it may be noticed up to {} late",
                    self.delay
                )
            })?;
        }
        Ok(())
    }
}

/// A circle around a reported position. The phone reports again when it leaves it, or when the time
/// is up.
#[derive(Serialize, ToSchema)]
pub(super) struct SafeRegion {
    /// The report's place in the request, from 0.
    index: usize,
    radius_m: u32,
    /// From this answer.
    for_s: u64,
}

pub(crate) struct SafeRegions {
    config: SafeRegionsConfig,
    db: PgPool,
    mirror: Arc<Mirror>,
    public_zones: Vec<Boundary>,
    snapshot: RwLock<Arc<Snapshot>>,
}

#[derive(Default)]
struct Snapshot {
    /// `None` until the first has been read.
    read_at: Option<Instant>,
    alerts: Vec<Arc<AlertBoundary>>,
    /// Units are chosen by where they are now, so they get no region.
    units: HashSet<String>,
}

/// The boundaries that one caller may know of.
pub(super) struct View {
    all: Arc<SafeRegions>,
    snapshot: Arc<Snapshot>,
    alerts: Vec<Arc<AlertBoundary>>,
}

/// The radius for each of a request's reports, by its index.
pub(super) struct Measured {
    radii: Vec<(usize, u32)>,
    until: Option<Instant>,
}

impl SafeRegions {
    pub fn new(
        config: SafeRegionsConfig,
        (db, mirror): (&PgPool, &Arc<Mirror>),
        events: Option<&Setup>,
    ) -> Self {
        let zones = events.iter().flat_map(|setup| setup.zones.values());
        let public_zones = (zones.filter(|zone| zone.public == Some(true)))
            .map(|zone| Boundary::of_zone(zone.area.clone(), zone.margin))
            .collect();
        let (db, mirror) = (db.clone(), mirror.clone());
        Self { config, db, mirror, public_zones, snapshot: RwLock::default() }
    }

    pub fn start(self: &Arc<Self>, tasks: &Tasks, alerts: &Alerts) {
        let (all, alerts) = (self.clone(), alerts.clone());
        tasks.supervise(TaskOptions::named("safe-regions"), move || Refresher {
            all: all.clone(),
            alerts: alerts.clone(),
            boundaries: AlertBoundaries::default(),
        });
    }

    /// A scoped alert counts only for a member's own token. Any other token may pass the answer on
    /// to anyone.
    pub(super) async fn view(self: &Arc<Self>, caller: &Caller) -> Result<View> {
        let (snapshot, scopes) = (self.snapshot.read().clone(), self.mirror.read().scopes.clone());
        let limited = Vec::from_iter(snapshot.alerts.iter().map(|it| (it, it.visibility(&scopes))));
        let mut member_of = Vec::new();
        if let Some(id) = &caller.subscriber
            && limited.iter().any(|(_, visibility)| visibility.is_some())
        {
            member_of = lookup::scopes_of(&self.db, &[id]).await?.remove(id).unwrap_or_default();
        }
        let alerts = (limited.into_iter())
            .filter(|(_, visibility)| visibility.as_ref().is_none_or(|it| it.admits(&member_of)))
            .map(|(alert, _)| alert.clone())
            .collect();
        Ok(View { all: self.clone(), snapshot, alerts })
    }
}

impl View {
    pub fn measure(&self, reports: &[Result<PositionReport, String>]) -> Measured {
        let (config, now) = (self.all.config, Utc::now());
        let of_alerts = self.alerts.iter().map(|alert| &alert.boundary);
        let boundaries = Vec::from_iter(self.all.public_zones.iter().chain(of_alerts));
        let radii = reports.iter().enumerate().filter_map(|(index, report)| {
            let report = report.as_ref().ok();
            let report = report.filter(|it| !self.snapshot.units.contains(it.id.as_str()))?;
            let accuracy = report.accuracy_m.map(|metres| Distance::from_metres(metres.into()));
            let fix = Fix::new(Point::new(report.lat, report.lon).ok()?, now, accuracy);
            let radius = safe_region::radius(boundaries.iter().copied(), fix, config.radius);
            Some((index, radius.metres() as u32))
        });
        let until = self.snapshot.read_at.map(|at| at + config.delay.std());
        Measured { radii: radii.collect(), until }
    }
}

impl Measured {
    /// `rejected` is in order of index.
    pub fn regions(self, rejected: &[RejectedPosition]) -> Vec<SafeRegion> {
        let for_s =
            self.until.map_or(0, |it| it.saturating_duration_since(Instant::now()).as_secs());
        (self.radii.into_iter())
            .filter(|(index, _)| rejected.binary_search_by_key(index, |it| it.index).is_err())
            .map(|(index, radius_m)| SafeRegion { index, radius_m, for_s })
            .collect()
    }
}

struct Refresher {
    all: Arc<SafeRegions>,
    alerts: Alerts,
    boundaries: AlertBoundaries,
}

impl Task for Refresher {
    async fn round(&mut self) -> Result<Duration> {
        let read_at = Some(Instant::now());
        self.boundaries.refresh(&self.alerts).await?;
        let units = {
            let mirror = self.all.mirror.read();
            let ids = mirror.units.keys().filter_map(|key| mirror.directory.id(key));
            ids.map(|id| id.to_string()).collect()
        };
        let alerts = self.boundaries.iter().cloned().collect();
        *self.all.snapshot.write() = Arc::new(Snapshot { read_at, alerts, units });
        Ok(REFRESH_EVERY)
    }
}

#[cfg(test)]
mod tests {
    use crate::Config;

    #[test]
    fn settings_that_would_do_harm_are_refused() {
        for (text, expected) in [
            ("delay = '1 s'", "at least 5 s"),
            ("delay = '1 h'", "a position is too old"),
            ("[hazards.gunshot]\nquality.max_age = '1 min'", "under 1 min"),
            ("[zones.hall]\narea = { lat = 1, lon = 2, radius = '9 m' }", "zones.hall: with safe"),
        ] {
            let refusal = Config::from_toml(&format!("[safe_regions]\n{text}")).err().unwrap();
            assert!(format!("{refusal:#}").contains(expected), "{refusal:#}");
        }
    }
}
