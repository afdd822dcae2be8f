//! Working out one version's audience.

use std::sync::Arc;

use chrono::Utc;
use hailer_core::{Distance, Query};
use hailer_formats::alert::AreaSpec;

use super::Alerts;
use super::audience::{AudienceStream, MAX_SLICE};
use super::check::Checked;
use super::history::History;
use super::key_map::KeyMap;
use super::others::OtherAlerts;
use super::reach::read::Reach;
use super::sorting::{PlanOptions, Sorted, Sorter};
use super::tally::Tally;
use super::texts::Texts;
use super::versions::{self, Kind, Version};
use crate::platform::lease;
use crate::platform::problem::Result;
use crate::registry::places::codes::AreaLookup;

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
        let history = History::read(alerts, &self.alert, self.number, &self.options).await?;
        // Another dispatcher may have told people who are still unknown here.
        alerts.registry.mirror.catch_up().await?;
        let brokers = self.checked.as_ref().map_or(&[][..], |checked| &checked.brokers);
        let mut sorter = Sorter::new(history, self.options.clone(), brokers, self.texts.clone());
        let failover = &alerts.lanes.outlets.failover;
        if !failover.is_empty()
            && let Some(before) = Reach::read(alerts, &self.alert, self.number - 1).await?
        {
            sorter.follow_failover(failover, before.owed_endings(alerts), before.coverage);
        }
        let (mirror, checked) = (alerts.registry.mirror.clone(), self.checked.clone());
        let (leavers, least, mut sorter) = tokio::task::spawn_blocking(move || {
            checked.map(|checked| sorter.add_audience(&mirror, &checked)).transpose()?;
            let leavers = sorter.leavers();
            let least = sorter.least_to_mention(&leavers);
            Result::<_>::Ok((leavers, least, sorter))
        })
        .await??;

        let (mut cleared, mut others) = (KeyMap::default(), OtherAlerts::default());
        if !leavers.is_empty() {
            others = OtherAlerts::read(alerts, &self.alert, self.drill, least).await?;
            cleared = self.cleared(alerts).await?;
        }
        let (mirror, phrases) = (alerts.registry.mirror.clone(), alerts.phrases.clone());
        tokio::task::spawn_blocking(move || {
            sorter.add_endings(&leavers, (&cleared, &others), (&mirror, &phrases))?;
            Ok(sorter.finish())
        })
        .await?
    }

    /// Whom a partial cancel speaks for, if the alert no longer applies to them: those in its area,
    /// and those whom the alert would still apply to without it.
    async fn cleared(&self, alerts: &Alerts) -> Result<KeyMap<()>> {
        let Some(cancel) = self.options.cancel.as_ref().filter(|cancel| cancel.is_partial) else {
            return Ok(KeyMap::default());
        };
        let Some(before) = versions::last_sent(alerts, &self.alert, self.number).await? else {
            return Ok(KeyMap::default());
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
            let mut cleared = KeyMap::default();
            for query in area.map(inside).into_iter().chain([before.query(Utc::now())]) {
                let mut audience = population.audience(&query);
                while let Some(batch) = audience.next_batch(MAX_SLICE) {
                    batch.members.iter().for_each(|member| *cleared.slot(member.key) = Some(()));
                }
            }
            Ok(cleared)
        })
        .await?
    }
}
