//! Working out one version's audience.

use std::mem::take;
use std::sync::Arc;

use chrono::Utc;
use hailer_core::{Distance, Key, Query};
use hailer_formats::alert::AreaSpec;
use roaring::RoaringBitmap;
use tokio::sync::mpsc;

use super::Alerts;
use super::audience::{AudienceStream, MAX_SLICE};
use super::check::Checked;
use super::history::{Earlier, History};
use super::others::OtherAlerts;
use super::reach::read::Reach;
use super::sorting::{PlanOptions, Sorted, Sorter};
use super::tally::Tally;
use super::texts::Texts;
use super::versions::{self, Kind, Version};
use crate::delivery::runs::{self, RunStatus};
use crate::delivery::{Rank, sets};
use crate::platform::lease;
use crate::platform::problem::Result;
use crate::registry::places::codes::AreaLookup;

/// How much of a run is read at a time, for the order of its people.
const READ_AT_ONCE: i32 = 128_000;

pub(super) struct Job {
    pub alert: String,
    pub number: i32,
    /// Its name in the planner's lease.
    pub holder: Arc<str>,
    pub drill: bool,
    /// `None` for a cancel of the whole alert.
    pub checked: Option<Arc<Checked>>,
    pub texts: Texts,
    pub options: PlanOptions,
}

impl Job {
    pub fn new(alert: &str, number: i32, checked: &Arc<Checked>, options: PlanOptions) -> Self {
        Self {
            alert: alert.into(),
            number,
            holder: lease::new_holder(),
            drill: checked.alert.drill,
            checked: Some(checked.clone()),
            texts: checked.texts.clone(),
            options,
        }
    }

    pub async fn of_stored(alerts: &Alerts, version: Version) -> Result<Self> {
        let (options, drill) = (version.plan(), version.content.drill);
        let Version { alert, number, kind, content, hazard, texts, .. } = version;
        let checked = match kind {
            Kind::Cancel => None,
            _ => Some(Arc::new(Checked::new(alerts, content.0, Some(hazard.0)).await?)),
        };
        Ok(Self {
            alert,
            number,
            holder: lease::new_holder(),
            drill,
            checked,
            texts: texts.0,
            options,
        })
    }

    /// Nobody has heard of the alert, so its audience can be sent while it is being worked out.
    pub fn as_first(&self) -> Option<Arc<Checked>> {
        self.checked.clone().filter(|_| self.number == 1)
    }

    /// The counts, if it were planned now.
    pub async fn count(&self, alerts: &Alerts) -> Result<Tally> {
        let Some(checked) = self.as_first() else { return Ok(self.sort(alerts).await?.tally) };
        let mirror = alerts.registry.mirror.clone();
        let counting = tokio::task::spawn_blocking(move || {
            let mut stream = AudienceStream::of(&mirror, &checked);
            while let Some(mut batch) = stream.next_batch() {
                stream.share_out(&mut batch);
            }
            stream.tally
        });
        Ok(counting.await?)
    }

    /// Everyone who is to be told, sorted by what they last heard.
    pub async fn sort(&self, alerts: &Alerts) -> Result<Sorted> {
        self.sort_into(alerts, None).await
    }

    /// Like [`sort`](Self::sort), but the most urgent go to `early` as soon as they are known.
    pub async fn sort_into(
        &self,
        alerts: &Alerts,
        early: Option<mpsc::UnboundedSender<Sorted>>,
    ) -> Result<Sorted> {
        let earlier = Earlier::read(alerts, &self.alert, self.number).await?;
        // Another dispatcher may have told people who are still unknown here.
        alerts.registry.mirror.catch_up().await?;
        let brokers = self.checked.as_ref().map_or(&[][..], |checked| &checked.brokers);
        let mut sorter = Sorter::new(brokers, (self.options.clone(), self.texts.clone()), early);
        let (failover, mut before) = (alerts.lanes.outlets.failover.clone(), None);
        let mut first = Vec::new();
        if self.checked.is_none() && failover.is_empty() {
            first = earlier.first_told(&alerts.db).await?;
            self.cancel_first(alerts, &earlier, &first, &mut sorter).await?;
        }
        let mut history =
            History::read(alerts, (&earlier, None), &self.options, sorter.brokers()).await?;
        if !failover.is_empty() {
            before = Reach::read(alerts, &self.alert, self.number - 1).await?;
        }
        let before = before.map(|before| (before.owed_endings(alerts), before.coverage));
        let (people, last_runs) = (take(&mut history.people), take(&mut history.last_runs));
        sorter.take_history(history, &first);
        let (mirror, checked) = (alerts.registry.mirror.clone(), self.checked.clone());
        let (left, mut sorter) = tokio::task::spawn_blocking(move || {
            if let Some((owed_endings, coverage)) = before {
                sorter.follow_failover(&failover, &owed_endings, &coverage);
            }
            let Some(checked) = checked else { return Ok((people, sorter)) };
            sorter.add_audience(&mirror, &checked)?;
            Result::<_>::Ok((sorter.left_of(&people), sorter))
        })
        .await??;
        if !left.is_empty() {
            sorter = self.sort_those_left(alerts, sorter, left, &last_runs).await?;
        }
        Ok(sorter.finish())
    }

    /// Sends a cancel to the `first` people on its way, since everyone's history takes longer to read
    /// with each version.
    async fn cancel_first(
        &self,
        alerts: &Alerts,
        earlier: &Earlier,
        first: &[Key],
        sorter: &mut Sorter,
    ) -> Result<()> {
        if first.is_empty() {
            return Ok(());
        }
        let only = sets::bitmap_of(first.iter().map(|key| key.0).collect());
        let history = History::read(alerts, (earlier, Some(&only)), &self.options, &[]).await?;
        sorter.take_history(history, &[]);
        self.prepare_endings(alerts, sorter).await?;
        sorter.add_others(first.iter().copied(), &alerts.registry.mirror, &alerts.phrases)?;
        sorter.send_early(Rank::ENDING);
        Ok(())
    }

    async fn prepare_endings(&self, alerts: &Alerts, sorter: &mut Sorter) -> Result<()> {
        let others = OtherAlerts::read(alerts, &self.alert, self.drill).await?;
        sorter.prepare_endings(self.cleared(alerts).await?, others);
        Ok(())
    }

    /// Those who have a past, and to whom the alert does not apply now. They keep their order.
    async fn sort_those_left(
        &self,
        alerts: &Alerts,
        mut sorter: Sorter,
        mut left: RoaringBitmap,
        last_runs: &[(RunStatus, Arc<RoaringBitmap>)],
    ) -> Result<Sorter> {
        self.prepare_endings(alerts, &mut sorter).await?;
        let add = async |mut sorter: Sorter, keys: Vec<Key>| {
            let (mirror, phrases) = (alerts.registry.mirror.clone(), alerts.phrases.clone());
            let ends_everywhere = self.checked.is_none();
            let adding = tokio::task::spawn_blocking(move || {
                for some in keys.chunks(MAX_SLICE) {
                    sorter.add_others(some.iter().copied(), &mirror, &phrases)?;
                }
                if ends_everywhere {
                    sorter.send_early(Rank::ENDING);
                }
                Result::<_>::Ok(sorter)
            });
            adding.await?
        };
        // Each part is sorted while the next is read.
        let mut keys = Vec::new();
        for (run, members) in last_runs {
            // For a preview, the run may have grown since its row was read.
            let (mut from, total) = (0, run.total.max(members.len() as i32));
            while from < total && !left.is_disjoint(members) {
                // The first chunk is read alone, so that its people can be told at once.
                let to = if from == 0 { 1 } else { from.saturating_add(READ_AT_ONCE) };
                let reading = runs::chunks(&alerts.db, run.key, from..to, false);
                let (added, chunks) = tokio::join!(add(sorter, take(&mut keys)), reading);
                chunks?.iter().for_each(|(_, chunk)| keys.extend(chunk.keys()));
                (sorter, from) = (added?, to);
            }
            left -= &**members;
        }
        keys.extend(left.iter().map(Key));
        add(sorter, keys).await
    }

    /// Whom a partial cancel speaks for, if the alert no longer applies to them: those in its area,
    /// and those whom the alert would still apply to without it.
    async fn cleared(&self, alerts: &Alerts) -> Result<RoaringBitmap> {
        let Some(cancel) = self.options.cancel.as_ref().filter(|cancel| cancel.is_partial) else {
            return Ok(RoaringBitmap::new());
        };
        let Some(before) = versions::last_sent(alerts, &self.alert, self.number).await? else {
            return Ok(RoaringBitmap::new());
        };
        let before = Checked::new(alerts, before.content.0, Some(before.hazard.0)).await?;
        let area = cancel
            .area
            .as_ref()
            .map(|area| AreaSpec::from_json(area, &mut Vec::new()))
            .transpose()?;
        let lookup = AreaLookup::load(&alerts.db, area.iter()).await?;
        let population = alerts.registry.mirror.read().population.clone();
        tokio::task::spawn_blocking(move || {
            let area = area
                .map(|area| lookup.exactly(&area, "area", &mut Vec::new()))
                .transpose()?
                .flatten();
            let inside = |area| {
                Query::new(
                    vec![area],
                    &before.hazard,
                    Some(hailer_core::Reach::Within(Distance::ZERO)),
                    Utc::now(),
                )
            };
            let mut cleared = Vec::new();
            for query in area.map(inside).into_iter().chain([before.query(Utc::now())]) {
                let mut audience = population.audience(&query);
                while let Some(batch) = audience.next_batch(MAX_SLICE) {
                    cleared.extend(batch.members.iter().map(|member| member.key.0));
                }
            }
            Ok(sets::bitmap_of(cleared))
        })
        .await?
    }
}
