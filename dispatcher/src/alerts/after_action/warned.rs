//! Everyone whom any version warned, and when each first had a warning, as sets of keys.
//!
//! An update can warn some and end the alert for others. So a receipt or a hand-over counts only for
//! those to whom its version's text was a warning: hearing "it is over" is not being warned.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hailer_core::Tier;
use roaring::RoaringBitmap;

use super::version_rows::Stored;
use crate::alerts::Alerts;
use crate::alerts::reach::read::Reach;
use crate::delivery::receipts::{self, Status};
use crate::delivery::runs::{self, RunStatus};
use crate::delivery::sets::{bitmap_of, union};
use crate::delivery::{Class, FinalOutcome};
use crate::platform::problem::Result;

/// Times are rounded up to this, so that there are few of them.
const STEP_MS: i64 = 100;
/// How many people of a run are read at once.
const WINDOW: i32 = 50_000;

/// Those for whom something came at one time. They may be in earlier steps too.
#[derive(Default)]
pub(super) struct Step {
    pub reached: RoaringBitmap,
    pub handed_over: RoaringBitmap,
}

#[derive(Default)]
pub(super) struct Warned {
    pub everyone: RoaringBitmap,
    /// Each person is under the last version that warned them, and in the tier and zone that it gave.
    pub by_version: BTreeMap<i32, RoaringBitmap>,
    pub by_tier: [RoaringBitmap; Tier::ALL.len()],
    pub by_zone: BTreeMap<String, RoaringBitmap>,
    /// By milliseconds since 1970.
    pub steps: BTreeMap<i64, Step>,
    reached: RoaringBitmap,
    handed_over: RoaringBitmap,
}

impl Warned {
    /// Adds a version that was sent and is no cancel. The oldest comes first.
    pub async fn add(&mut self, alerts: &Alerts, version: &Stored, reach: &Reach) -> Result<()> {
        let warned = &reach.audience;
        self.regroup(version, reach);

        let (earlier_reached, earlier_handed_over) =
            (self.reached.clone(), self.handed_over.clone());
        let (rows, awaited) =
            (receipts::rows(&alerts.db, &[version.key]).await?, warned - earlier_reached);
        let mut failed = BTreeMap::<_, RoaringBitmap>::new();
        for row in rows {
            let keys = bitmap_of(row.keys().collect());
            if row.kind.status == Status::Failed {
                *failed.entry((row.kind.broker, row.kind.round)).or_default() |= keys;
            } else {
                self.note(row.at, Step { reached: keys & &awaited, ..Step::default() });
            }
            // A million receipts must not keep this thread from other requests.
            tokio::task::consume_budget().await;
        }
        for (run, people) in &reach.runs {
            if run.kind.class == Class::Untold || version.receipts_from.contains(&run.broker) {
                continue;
            }
            let mut new = (&*people.confirmed.keys & warned) - &earlier_handed_over;
            if let Some(failed) = failed.get(&(run.broker.clone(), run.kind.round)) {
                new -= failed;
            }
            if !new.is_empty() {
                self.add_confirmations(alerts, run, &new).await?;
            }
        }
        Ok(())
    }

    /// Moves those whom this version warns into its groups.
    fn regroup(&mut self, version: &Stored, reach: &Reach) {
        let warned = &reach.audience;
        let groups = self.by_version.values_mut().chain(self.by_zone.values_mut());
        groups.chain(&mut self.by_tier).for_each(|keys| *keys -= warned);
        self.everyone |= warned;
        self.by_version.insert(version.number, warned.clone());
        for (own, theirs) in self.by_tier.iter_mut().zip(&reach.coverage.by_tier) {
            *own |= theirs & warned;
        }
        // An ending names a zone too: the one that its reader has left.
        let texts = Vec::from_iter(version.texts());
        let mut unplaced = warned.clone();
        for (text, keys) in reach.runs.iter().flat_map(|(_, people)| &people.by_text) {
            let warning = texts.get(usize::from(*text)).filter(|text| text.is_warning());
            if let Some(zone) = warning.and_then(|text| text.block.clone()) {
                *self.by_zone.entry(zone).or_default() |= &**keys & &unplaced;
                unplaced -= &**keys;
            }
        }
    }

    async fn add_confirmations(
        &mut self,
        alerts: &Alerts,
        run: &RunStatus,
        wanted: &RoaringBitmap,
    ) -> Result<()> {
        let outcomes = runs::outcomes(&alerts.db, run.key).await?;
        for from in (0..run.total).step_by(WINDOW as usize) {
            let starts = from..from.saturating_add(WINDOW);
            let mut by_time = BTreeMap::<_, Vec<u32>>::new();
            for (start, chunk) in runs::chunks(&alerts.db, run.key, starts, false).await? {
                let held = start..start + chunk.len() as u32;
                for (stretch, (outcome, at)) in outcomes.overlapping(&held) {
                    if *outcome == FinalOutcome::Confirmed {
                        let positions = stretch.start.max(held.start)..stretch.end.min(held.end);
                        let keys = positions.map(|at| chunk.get((at - start) as usize).key.0);
                        by_time.entry(*at).or_default().extend(keys);
                    }
                }
            }
            for (at, keys) in by_time {
                self.note(at, Step { handed_over: bitmap_of(keys) & wanted, ..Step::default() });
            }
        }
        Ok(())
    }

    fn note(&mut self, at: DateTime<Utc>, new: Step) {
        if new.reached.is_empty() && new.handed_over.is_empty() {
            return;
        }
        self.reached |= &new.reached;
        self.handed_over |= &new.handed_over;
        let step = self.steps.entry((at.timestamp_millis() / STEP_MS + 1) * STEP_MS).or_default();
        step.reached |= new.reached;
        step.handed_over |= new.handed_over;
    }

    pub fn never_reached(&self) -> RoaringBitmap {
        &self.everyone - &self.reached - &self.handed_over
    }

    /// Those who are in no zone that has a name.
    pub fn without_zone(&self) -> RoaringBitmap {
        &self.everyone - union(self.by_zone.values())
    }
}
