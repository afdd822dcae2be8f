//! Checking an alert against this installation: its hazards, brokers and known areas.

use std::cmp::Reverse;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use hailer_core::safe_region::Boundary;
use hailer_core::{Area, Attributes, Condition, Distance, Hazard, Query, Scope, Visibility};
use hailer_formats::alert::{Alert, AreaSpec};
use serde_json::{Map, Value};

use super::Alerts;
use super::boundaries::AlertBoundary;
use super::texts::Texts;
use super::translations;
use crate::delivery::{Outlets, Rank};
use crate::incidents::from_alerts::IncidentRequest;
use crate::platform::problem::{Problem, Result};
use crate::registry::places::codes::AreaLookup;

/// The most bytes of attributes, which go into every message.
const MAX_ATTRIBUTE_BYTES: usize = 8 * 1024;

/// An alert that can be sent.
pub(crate) struct Checked {
    /// With its hazard under that hazard's own name.
    pub alert: Alert,
    pub hazard: Hazard,
    /// One for each of `located`.
    pub areas: Vec<Arc<Area>>,
    /// The blocks that have an area, the most severe first, since that one wins where they overlap.
    /// A block whose codes are all unknown has no area.
    pub located: Vec<usize>,
    /// The areas of the alert's `except` and `lifted`.
    except: Vec<Arc<Area>>,
    lifted: Vec<Arc<Area>>,
    /// What subscriptions are matched against.
    attributes: Attributes,
    /// The brokers that it goes through.
    pub brokers: Vec<String>,
    /// Which of those can reach whom.
    pub outlets: Arc<Outlets>,
    pub postal_code_radius: Distance,
    pub texts: Texts,
    visibility: Visibility,
    pub warnings: Vec<String>,
}

impl Checked {
    /// Checks `alert`, on a mirror that has caught up. `hazard` is given for a stored version,
    /// which keeps the settings that it was accepted under.
    pub async fn new(alerts: &Alerts, mut alert: Alert, hazard: Option<Hazard>) -> Result<Self> {
        let is_new = hazard.is_none();
        let mut hazard = match hazard {
            Some(hazard) => hazard,
            None => {
                for name in alert.brokers.iter().flatten() {
                    alerts.lanes.outlets.named("brokers", name)?;
                }
                let known = alerts.registry.hazards.get(&alert.hazard);
                known.map_err(|error| Problem::invalid("hazard", error))?.given(&alert.attributes)
            }
        };
        alert.hazard = hazard.name.clone();
        hazard.follow = alert.follow.unwrap_or(hazard.follow);
        let mut brokers = (alert.brokers.clone()).unwrap_or_else(|| {
            alerts.lanes.outlets.iter().map(|outlet| outlet.name.clone()).collect()
        });
        brokers.sort();
        brokers.dedup();
        if brokers.is_empty() {
            return Err(Problem::invalid("brokers", "is empty; leave it out to use all"));
        }
        if serde_json::to_vec(&alert.attributes)?.len() > MAX_ATTRIBUTE_BYTES {
            let cause = format!("are larger than {MAX_ATTRIBUTE_BYTES} bytes");
            return Err(Problem::invalid("attributes", cause));
        }
        let texts = Texts::of(&alert)?;
        // Someone who subscribes to what is severe must not miss it because only a block says so.
        let mut attributes = alert.attributes.clone();
        if let Some(highest) =
            alert.blocks.iter().filter_map(|block| alert.severity_of(block)).max()
        {
            attributes.insert("severity".into(), serde_json::to_value(highest)?);
        }

        alerts.registry.mirror.catch_up().await?;
        let scopes = alerts.registry.mirror.read().scopes.clone();
        if is_new {
            crate::registry::scopes::check_count("scopes", alert.scopes.len())?;
            let known = alert.scopes.iter().try_for_each(|scope| scopes.check(scope));
            known.map_err(|cause| Problem::invalid("scopes", cause))?;
        }
        let visibility = scopes.visibility(&alert.scopes, &hazard.topic, &attributes);
        let lookup = AreaLookup::load(&alerts.db, alert.areas()).await?;
        let (outlets, postal_code_radius) =
            (alerts.lanes.outlets.clone(), alerts.config.postal_code_radius);
        let people = is_new.then(|| alerts.registry.mirror.read().population.clone());
        // An area may have a million vertices to index.
        tokio::task::spawn_blocking(move || {
            let mut warnings = Condition::blind_spots(&alert.attributes);
            warnings.extend(translations::unknown_languages(&alert));
            warnings.extend(translations::incomplete(&alert));
            let mut found = lookup.areas(&alert.blocks, &mut warnings)?;
            found.sort_by_key(|(block, _)| {
                Reverse(Rank::of(alert.severity_of(&alert.blocks[*block])))
            });
            let (located, areas) = found.into_iter().unzip();
            let mut look_up = |areas: &[AreaSpec], field| -> Result<Vec<_>> {
                let found = areas.iter().map(|area| lookup.exactly(area, field, &mut warnings));
                found.filter_map(Result::transpose).collect()
            };
            let (except, lifted) =
                (look_up(&alert.except, "except")?, look_up(&alert.lifted, "lifted")?);
            let mut checked = Self {
                alert,
                hazard,
                areas,
                located,
                except,
                lifted,
                attributes,
                brokers,
                outlets,
                postal_code_radius,
                texts,
                visibility,
                warnings,
            };
            let query = checked.query(Utc::now());
            if let Some(Err(cause)) = people.map(|people| people.check_cost(&query)) {
                return Err(hailer_formats::Error::too_large(cause).within("area").into());
            }
            checked.warnings.extend(query.warning().map(String::from));
            Ok(checked)
        })
        .await?
    }

    /// What it asks of an incident, if it has `needs`.
    pub fn incident_request(&self) -> Result<Option<IncidentRequest>> {
        let first = self.located.iter().zip(&self.areas).min_by_key(|(block, _)| **block);
        first.map_or(Ok(None), |(_, area)| IncidentRequest::to_open(&self.alert, area))
    }

    pub fn query(&self, now: DateTime<Utc>) -> Query {
        Query::new(self.areas.clone(), &self.hazard, self.alert.reach, now)
            .with_attributes(self.attributes.clone())
            .with_visibility(self.visibility.clone())
            .except(self.except.clone())
            .lifted(&self.lifted)
    }

    /// Where its verdict on a position can change.
    pub fn boundary(&self) -> AlertBoundary {
        let ranked = Vec::from_iter(self.block_ranks().into_iter().zip(&self.areas));
        let severities = ranked.chunk_by(|a, b| a.0 == b.0);
        let groups = severities.map(|group| group.iter().map(|it| it.1.clone()).collect());
        let groups = groups.chain([self.lifted.clone()]).collect();
        let reach = self.query(Utc::now()).reach();
        AlertBoundary {
            boundary: Boundary::of_alert(groups, self.except.clone(), &self.hazard, reach),
            scopes: self.alert.scopes.clone(),
            topic: self.hazard.topic.clone(),
            attributes: self.attributes.clone(),
        }
    }

    /// The severity of each of `located`.
    pub fn block_ranks(&self) -> Vec<Rank> {
        let blocks = self.located.iter().map(|block| &self.alert.blocks[*block]);
        blocks.map(|block| Rank::of(self.alert.severity_of(block))).collect()
    }

    /// Of its most severe block.
    pub fn rank(&self) -> Rank {
        self.texts.iter().map(|text| text.rank()).max().unwrap_or(Rank::of(None))
    }

    pub fn expires(&self, accepted: DateTime<Utc>) -> DateTime<Utc> {
        self.alert.expires.unwrap_or(accepted + self.hazard.lifetime.delta())
    }

    /// What every message carries, whatever its text.
    pub fn fields(&self) -> Map<String, Value> {
        let mut fields = Map::from_iter([("hazard".into(), self.hazard.name.as_str().into())]);
        fields.insert("topic".into(), self.hazard.topic.as_str().into());
        if let Some(starts) = self.alert.starts {
            fields.insert(
                "starts".into(),
                starts.to_rfc3339_opts(SecondsFormat::AutoSi, true).into(),
            );
        }
        if !self.alert.scopes.is_empty() {
            fields.insert("scopes".into(), self.alert.scopes.iter().map(Scope::as_str).collect());
        }
        if !self.alert.attributes.is_empty() {
            fields.insert("attributes".into(), self.alert.attributes.clone().into_iter().collect());
        }
        fields
    }
}
