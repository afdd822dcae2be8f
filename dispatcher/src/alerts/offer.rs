//! An alert in the form in which it is offered to a neighbour.
//!
//! An offer says how the alert stands now, and not what has changed. So the newest is enough, whichever
//! of the others were lost or come late.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::{Area, Distance, Hazard, Query, Reach};
use hailer_formats::alert::{Alert, AreaSpec, Translation};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::endings::CancelPlan;
use super::texts::MessageText;
use super::versions::{self, Kind, Version};
use super::{Alerts, CancelReason, Cancellation, Tell};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::places::codes::AreaLookup;

/// How many partial cancels an offer repeats. Earlier ones still show in the alert's areas.
const MAX_ENDED_PARTS: i64 = 10;

/// An alert that was raised here, and the last of its versions that someone asked for and was sent.
#[derive(sqlx::FromRow)]
pub(crate) struct Standing {
    pub id: String,
    pub number: i32,
    pub raised_at: DateTime<Utc>,
    pub raised_by: String,
    pub expires_at: DateTime<Utc>,
}

/// Those that have not expired, and those of `also`. Cancels come last, after what replaces them.
/// What came from a feed or a neighbour is left out, so that no ring of agencies passes it round.
pub(crate) async fn standing(alerts: &Alerts, also: &[&str]) -> Result<Vec<Standing>> {
    let found = sqlx::query_as(
        "SELECT v.alert AS id, v.number, v.expires_at,
                first.accepted_at AS raised_at, first.author AS raised_by
         FROM (SELECT alert FROM versions WHERE expires_at > now() AND ended_at IS NULL
               UNION SELECT unnest($1::text[])) AS live
         JOIN versions first ON first.alert = live.alert AND first.number = 1
         JOIN LATERAL (
             SELECT alert, number, kind, expires_at FROM versions
             WHERE alert = live.alert AND started_at IS NOT NULL
                 AND plan->>'only_adds' IS DISTINCT FROM 'true'
             ORDER BY number DESC LIMIT 1) AS v ON true
         WHERE first.author NOT LIKE 'feed:%' AND first.author NOT LIKE 'peer:%'
         ORDER BY v.kind = 'cancel', first.key",
    );
    db::with_timeout(found.bind(also).fetch_all(&alerts.db)).await
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Offer {
    InForce(InForce),
    Ended(Box<Ending>),
}

#[derive(Deserialize, Serialize)]
pub(crate) struct InForce {
    /// A JSON alert. It is read only when it is taken, under the limits of any new one.
    pub alert: Box<RawValue>,
    /// Whether the sender told the unchanged again.
    pub tells_all: bool,
    /// The partial cancels that still hold, oldest first.
    pub ended_parts: Vec<Ending>,
}

/// A cancel, of the whole alert unless it has either `area` or `blocks`.
#[derive(Deserialize, Serialize)]
pub(crate) struct Ending {
    pub reason: CancelReason,
    pub replaced_by: Option<String>,
    /// The version of that which the peer had been offered by then.
    #[serde(default)]
    pub successor_version: i32,
    pub area: Option<Value>,
    pub blocks: Vec<String>,
    /// The ground that it speaks for: a JSON alert with the blocks that it ended.
    pub ground: Option<Box<RawValue>>,
    /// Of a whole cancel, the partial ones before it, oldest first.
    #[serde(default)]
    pub earlier: Vec<Ending>,
    /// The sender's own words, and then their translations.
    words: Vec<MessageText>,
}

/// Where an offered alert applies.
pub(crate) struct Extent {
    pub areas: Vec<Arc<Area>>,
    pub reach: Distance,
}

impl Offer {
    /// The offer of one version, with its extent if it is in force.
    pub async fn of(alerts: &Alerts, id: &str, number: i32) -> Result<(Self, Option<Extent>)> {
        let version = db::with_timeout(versions::numbered(alerts, id, number)).await?;
        // Whoever had it before it was limited to scopes is no longer among those it is for.
        if !version.content.scopes.is_empty() {
            return Ok((Self::Ended(Box::new(Ending::plain())), None));
        }
        let plan = version.plan();
        if let Some(cancel) = plan.cancel.filter(|_| version.kind == Kind::Cancel) {
            let earlier = match ended_parts(alerts, &version).await {
                Err(problem) if !problem.is_transient() => Vec::new(),
                parts => parts?,
            };
            let ground = ground_of(alerts, version, None).await?;
            let ending = Ending { ground, earlier, ..Ending::new(cancel) };
            return Ok((Self::Ended(Box::new(ending)), None));
        }
        let ended_parts = ended_parts(alerts, &version).await?;
        let (alert, extent) = portable(alerts, version).await?;
        let (alert, tells_all) = (to_raw_value(&alert)?, plan.tell == Tell::All);
        Ok((Self::InForce(InForce { alert, tells_all, ended_parts }), Some(extent)))
    }

    /// The same, for when it is too large. The peer then ends as much, and gives no all-clear.
    pub fn without_grounds(mut self) -> Self {
        match &mut self {
            Self::InForce(it) => it.ended_parts.retain(|part| part.ground.is_none()),
            Self::Ended(it) => (it.ground, it.earlier) = (None, Vec::new()),
        }
        self
    }
}

impl Ending {
    /// Says only that it is no longer in force.
    pub fn plain() -> Self {
        let (replaced_by, successor_version, area, blocks, ground, earlier, words) =
            Default::default();
        let reason = CancelReason::Ended;
        Self { reason, replaced_by, successor_version, area, blocks, ground, earlier, words }
    }

    fn new(cancel: CancelPlan) -> Self {
        let CancelPlan { reason, replaced_by, words, .. } = cancel;
        Self { reason, replaced_by, words, ..Self::plain() }
    }

    /// Adds the sender's own words to `cancellation`.
    pub fn word(&self, cancellation: &mut Cancellation) {
        let Some((own, translated)) = self.words.split_first() else { return };
        let headline = |text: &MessageText| Some(text.headline.clone()).filter(|it| !it.is_empty());
        let translation = |text: &MessageText| {
            let mut words = Translation::default();
            (words.headline, words.instruction) = (headline(text), text.instruction.clone());
            words.short_text = text.short_text.clone();
            (text.language.clone(), words)
        };
        cancellation.translations = BTreeMap::from_iter(translated.iter().map(translation));
        (cancellation.headline, cancellation.language) =
            (headline(own), Some(own.language.clone()));
        cancellation.instruction = own.instruction.clone();
        cancellation.short_text = own.short_text.clone();
    }
}

async fn ended_parts(alerts: &Alerts, version: &Version) -> Result<Vec<Ending>> {
    let cancels = sqlx::query_as(
        "SELECT number, plan->'cancel', (
             SELECT count(*) FROM versions later
             WHERE alert = $1 AND later.number > v.number AND later.number <= $2
                 AND started_at IS NOT NULL AND plan->>'cancel' IS NULL
                 AND plan->>'only_adds' IS DISTINCT FROM 'true')
         FROM versions v
         WHERE alert = $1 AND number <= $2 AND started_at IS NOT NULL
             AND plan->>'cancel' IS NOT NULL AND NOT fields ? 'scopes'
         ORDER BY number DESC LIMIT $3",
    );
    let cancels = cancels.bind(&version.alert).bind(version.number).bind(MAX_ENDED_PARTS);
    let cancels: Vec<(i32, sqlx::types::Json<CancelPlan>, i64)> =
        db::with_timeout(cancels.fetch_all(&alerts.db)).await?;
    let (now, mut parts) = (&version.content, Vec::new());
    for (number, sqlx::types::Json(mut cancel), updates_since) in cancels.into_iter().rev() {
        // One update may have warned the place again, and the next have left it without an all-clear.
        if updates_since > 1 && cancel.reason != CancelReason::Replaced {
            (cancel.reason, cancel.words) = (CancelReason::Ended, Vec::new());
        }
        // A later update may have warned the area again, or brought the block back.
        let area = cancel.area.as_ref().map(|area| AreaSpec::from_json(area, &mut Vec::new()));
        let area = area.transpose()?.filter(|area| now.except.contains(area));
        let lookup = AreaLookup::load(&alerts.db, area.iter()).await?;
        let resolving = move || area.map_or(Ok(None), |area| as_shapes(&lookup, &area));
        let area = tokio::task::spawn_blocking(resolving).await??.map(|area| area.to_json());
        let mut blocks = cancel.blocks.clone();
        blocks.retain(|name| now.blocks.iter().all(|block| block.name.as_ref() != Some(name)));
        if area.is_some() {
            parts.push(Ending { area, ..Ending::new(cancel.clone()) });
        }
        if !blocks.is_empty()
            && let Some(before) = versions::last_sent(alerts, &version.alert, number).await?
        {
            let ground = ground_of(alerts, before, Some(&blocks)).await?;
            parts.push(Ending { blocks, ground, ..Ending::new(cancel) });
        }
    }
    Ok(parts)
}

/// The version, or only its blocks with these `names`. A cancel goes out even if the areas that it
/// ends can no longer be looked up.
async fn ground_of(
    alerts: &Alerts,
    version: Version,
    names: Option<&[String]>,
) -> Result<Option<Box<RawValue>>> {
    let mut alert = match portable(alerts, version).await {
        Ok((alert, _)) => alert,
        Err(problem) if problem.is_transient() => return Err(problem),
        Err(_) => return Ok(None),
    };
    if let Some(names) = names {
        alert.blocks.retain(|block| block.name.as_ref().is_some_and(|name| names.contains(name)));
    }
    let writing = move || (!alert.blocks.is_empty()).then(|| to_raw_value(&alert)).transpose();
    Ok(tokio::task::spawn_blocking(writing).await??)
}

/// Takes out what only its own agency may decide: brokers, units, and people who have no known place.
/// "Everyone" means that agency's own people, so for another's it ends where the medium tier does.
pub(crate) fn confine(alert: &mut Alert, hazard: &Hazard) -> Distance {
    (alert.id, alert.brokers, alert.include_unjudged) = (None, None, false);
    alert.needs.clear();
    let reach = match alert.reach {
        Some(Reach::Within(reach)) => reach,
        _ => hazard.medium,
    };
    alert.reach = Some(Reach::Within(reach));
    reach
}

/// The version's content, with nothing left to this installation's places or settings.
async fn portable(alerts: &Alerts, version: Version) -> Result<(Alert, Extent)> {
    let (mut alert, hazard) = (version.content.0, version.hazard.0);
    let lookup = AreaLookup::load(&alerts.db, alert.areas()).await?;
    let resolving = move || {
        let located = lookup.areas(&alert.blocks, &mut Vec::new())?;
        let blocks = located.iter().map(|(index, area)| {
            let mut block = alert.blocks[*index].clone();
            block.area = AreaSpec::new(area.shapes().into(), Vec::new());
            block
        });
        alert.blocks = blocks.collect();
        for ended in [&mut alert.except, &mut alert.lifted] {
            let known = ended.iter().filter_map(|area| as_shapes(&lookup, area).transpose());
            *ended = known.collect::<Result<_>>()?;
        }
        let areas = Vec::from_iter(located.into_iter().map(|(_, area)| area));
        alert.reach = Some(Query::new(areas.clone(), &hazard, alert.reach, Utc::now()).reach());
        (alert.expires, alert.follow) = (Some(version.expires_at), Some(hazard.follow));
        let reach = confine(&mut alert, &hazard);
        Ok((alert, Extent { areas, reach }))
    };
    tokio::task::spawn_blocking(resolving).await?
}

pub(super) fn as_shapes(lookup: &AreaLookup, area: &AreaSpec) -> Result<Option<AreaSpec>> {
    let found = lookup.exactly(area, "area", &mut Vec::new())?;
    Ok(found.map(|area| AreaSpec::new(area.shapes().into(), Vec::new())))
}
