//! Whom an alert would reach. Nothing is stored or sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::Utc;
use compact_str::CompactString;
use hailer_core::{Hazard, Placed, Reach, Tier};
use hailer_formats::alert::Alert;
use roaring::RoaringBitmap;
use serde::Serialize;
use utoipa::ToSchema;

use super::Alerts;
use super::Request;
use super::accept::{self, HoldRule};
use super::audience::{AudienceStream, Share};
use super::check::Checked;
use super::head::Head;
use super::job::Job;
use super::readers::{PreviewedText, Readers};
use super::sorting::{PlanOptions, Sorted};
use super::tally::{Changes, Counts, Tally, UnjudgedBecause};
use super::texts::Texts;
use super::{authority, copies, versions};
use crate::delivery::health;
use crate::delivery::{Class, RunKind};
use crate::platform::access::{Caller, Right};
use crate::platform::problem::Problem;
use crate::platform::problem::Result;
use crate::registry::{Mirror, scopes};
use hailer_core::AlertId;

/// What a preview gives beside its counts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Detail {
    pub recipients: bool,
    pub content: bool,
    pub texts: bool,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Preview {
    audience: Counts,
    #[serde(flatten)]
    changes: Changes,
    /// How many people each named block applies to.
    blocks: BTreeMap<String, u64>,
    /// By their language, how many would get another.
    without_translation: BTreeMap<String, u64>,
    /// How many are left out only by `except` or `lifted`.
    excepted: u64,
    /// How many are left out because their place is too vague to judge.
    unjudged: u64,
    unjudged_because: UnjudgedBecause,
    warnings: Vec<String>,
    headline: Option<String>,
    drill: bool,
    /// The settings that apply.
    hazard: Hazard,
    #[schema(value_type = String)]
    reach: Reach,
    /// Whether it would wait for approval.
    pub held: bool,
    /// The alert says this already, so nothing would be sent.
    pub repeat: bool,
    /// How many were placed by their home, their postal code, and so on.
    #[schema(value_type = BTreeMap<String, u64>)]
    placed: BTreeMap<Placed, u64>,
    /// By broker, and then by tier.
    #[schema(value_type = BTreeMap<String, BTreeMap<String, TierPreview>>)]
    brokers: BTreeMap<String, BTreeMap<Tier, TierPreview>>,
    /// Those whom it applies to, nearest first, when asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    recipients: Option<Vec<PreviewedRecipient>>,
    /// With `recipients`: the ids of the `unjudged`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    unjudged_subscribers: Option<Vec<CompactString>>,
    /// The alert as it was read, when asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Alert>,
    /// With `content`: its area as GeoJSON geometries, with the codes looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Object>>)]
    shapes: Option<Vec<serde_json::Value>>,
    /// With `content`: for each of `shapes`, its block. The alert's own is 0, and the first of `blocks` 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    shape_blocks: Option<Vec<usize>>,
    /// When asked for: each block's text in each language, and then those that would end it for someone.
    #[serde(skip_serializing_if = "Option::is_none")]
    texts: Option<Vec<PreviewedText>>,
    /// With `texts`: all who would be sent any.
    #[serde(skip)]
    pub people: RoaringBitmap,
}

impl Preview {
    /// Adds what a map needs to show the alert, in whatever form that was given.
    fn with_content(self, alert: Alert, checked: &Checked) -> Self {
        let shapes = checked.areas.iter().zip(&checked.located).flat_map(|(area, block)| {
            area.shapes().iter().map(|shape| (hailer_formats::geojson::geometry(shape), *block))
        });
        let (shapes, blocks) = shapes.unzip();
        Self { content: Some(alert), shapes: Some(shapes), shape_blocks: Some(blocks), ..self }
    }
}

#[derive(Serialize, ToSchema)]
struct TierPreview {
    recipients: i64,
    /// On a broker with a `max_rate`: how long until the last of them would be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    eta_s: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct PreviewedRecipient {
    #[schema(value_type = String)]
    id: CompactString,
    tier: Tier,
    /// Null for someone with no known place.
    distance_m: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
}

/// Whom `request` would reach, as a new alert or as the next version of the alert `update_of`.
pub(crate) async fn preview(
    alerts: &Alerts,
    caller: &Caller,
    mut request: Request,
    update_of: Option<&AlertId>,
    detail: Detail,
) -> Result<Preview> {
    // Someone's distance from three points gives their place away.
    caller.needs(if detail.recipients { Right::Send } else { Right::Watch })?;
    let content = detail.content.then(|| request.alert.clone());
    scopes::confine(&alerts.registry, caller, &mut request.alert.scopes).await?;
    let (mut hold_rule, tell) = (request.hold_rule(alerts), request.tell);
    if let Some(id) = update_of
        && request.alert.id.replace(id.clone()).is_some_and(|own| own != *id)
    {
        return Err(Problem::invalid("id", "differs from the id in the path"));
    }
    let mut checked = Checked::new(alerts, request.alert, None).await?;
    checked.warnings.splice(..0, request.warnings);
    let (mut warnings, checked) = (std::mem::take(&mut checked.warnings), Arc::new(checked));

    let mut outcome = Outcome::of_first(alerts, &checked, detail).await?;
    if let Some(id) = update_of {
        let head = Head::read(alerts, id).await?.ok_or_else(|| Problem::unknown("alert", id))?;
        authority::check(alerts, caller, id.as_str()).await?;
        copies::refuse_update(alerts, caller, id.as_str()).await?;
        warnings.extend(accept::check_update(&head, &checked.alert, tell)?);
        let options = PlanOptions { tell, ..PlanOptions::default() };
        let job = Job::new(id.as_str(), head.latest + 1, &checked, options);
        outcome = outcome.into_update(alerts, &job).await?;
        outcome.repeat = accept::is_repeat(&head, &checked.alert);
        if outcome.repeat {
            warnings.push("nothing differs, so nothing would be sent".into());
            hold_rule = if head.held().is_some() { HoldRule::Always } else { HoldRule::Never };
        }
    }
    finish(alerts, (checked, content), update_of, outcome, (warnings, hold_rule)).await
}

/// Whom the version that waits would reach, if it were approved now.
pub(super) async fn preview_approval(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
) -> Result<Preview> {
    caller.needs(Right::Watch)?;
    let head = Head::read(alerts, id).await?.ok_or_else(|| Problem::unknown("alert", id))?;
    authority::check(alerts, caller, id.as_str()).await?;
    let none_waits = || Problem::conflict(format!("no version of `{id}` waits for approval"));
    let held = head.held().ok_or_else(none_waits)?;
    let job = Job::of_stored(alerts, held.clone()).await?;
    let checked = job.checked.clone().ok_or_else(none_waits)?;
    let detail = Detail { texts: true, ..Detail::default() };
    let mut outcome = Outcome::of_first(alerts, &checked, detail).await?;
    if job.number > 1 {
        outcome = outcome.into_update(alerts, &job).await?;
    }
    let (content, warnings) = (Some(held.content.0.clone()), held.warnings.clone());
    finish(alerts, (checked, content), Some(id), outcome, (warnings, HoldRule::Never)).await
}

async fn finish(
    alerts: &Alerts,
    (checked, content): (Arc<Checked>, Option<Alert>),
    update_of: Option<&AlertId>,
    outcome: Outcome,
    (warnings, hold_rule): (Vec<String>, HoldRule),
) -> Result<Preview> {
    let is_paced = alerts.lanes.outlets.iter().any(|outlet| outlet.config.max_rate.is_some());
    let mut backlog = if is_paced { health::pending(&alerts.lanes).await? } else { Vec::new() };
    if let Some(id) = update_of {
        // The update would stop what its earlier versions have left to send.
        let own = versions::keys_of(alerts, id.as_str()).await?;
        backlog.retain(|pending| pending.version.is_none_or(|version| !own.contains(&version)));
    }
    let preview = describe(alerts, &checked, outcome, (warnings, hold_rule), &backlog);
    let Some(alert) = content else { return Ok(preview) };
    Ok(tokio::task::spawn_blocking(move || preview.with_content(alert, &checked)).await?)
}

/// Whether the alert concerns any subscriber. It stops at the first.
pub(crate) async fn reaches_anyone(alerts: &Alerts, alert: Alert) -> Result<bool> {
    let (checked, mirror) =
        (Arc::new(Checked::new(alerts, alert, None).await?), alerts.registry.mirror.clone());
    let looking = move || AudienceStream::of(&mirror, &checked).next_batch().is_some();
    Ok(tokio::task::spawn_blocking(looking).await?)
}

#[derive(Default)]
struct Outcome {
    tally: Tally,
    /// By broker, how many each run would have.
    runs: BTreeMap<String, BTreeMap<RunKind, i64>>,
    placed: BTreeMap<Placed, u64>,
    recipients: Option<Vec<PreviewedRecipient>>,
    unjudged: Option<Vec<CompactString>>,
    /// When the texts are asked for.
    readers: Option<(Readers, Texts)>,
    repeat: bool,
}

impl Outcome {
    async fn of_first(alerts: &Alerts, checked: &Arc<Checked>, detail: Detail) -> Result<Self> {
        let (mirror, checked) = (alerts.registry.mirror.clone(), checked.clone());
        Ok(tokio::task::spawn_blocking(move || walk(&mirror, &checked, detail)).await?)
    }

    /// Counts again, by what each person last heard.
    async fn into_update(mut self, alerts: &Alerts, job: &Job) -> Result<Self> {
        let Sorted { shares, tally, texts } = job.sort(alerts).await?;
        (self.runs, self.tally) = (BTreeMap::new(), tally);
        self.readers = self.readers.map(|_| (Readers::default(), texts));
        let counting = tokio::task::spawn_blocking(move || {
            self.count(&shares);
            self
        });
        Ok(counting.await?)
    }

    fn count(&mut self, shares: &[Share]) {
        if let Some((readers, _)) = &mut self.readers {
            readers.add(shares);
        }
        for Share { broker, kind, recipients } in
            shares.iter().filter(|it| it.kind.class != Class::Untold)
        {
            *self.runs.entry(broker.clone()).or_default().entry(*kind).or_default() +=
                recipients.len() as i64;
        }
    }
}

/// Goes through everyone whom the alert applies to, as if none had heard of it.
fn walk(mirror: &Arc<Mirror>, checked: &Arc<Checked>, detail: Detail) -> Outcome {
    let mut stream = AudienceStream::of(mirror, checked);
    let mut outcome = Outcome {
        recipients: detail.recipients.then(Vec::new),
        readers: detail.texts.then(|| (Readers::default(), checked.texts.clone())),
        ..Outcome::default()
    };
    while let Some(mut batch) = stream.next_batch() {
        outcome.count(&stream.share_out(&mut batch));
        for alike in batch.members.chunk_by(|one, next| one.placed == next.placed) {
            *outcome.placed.entry(alike[0].placed).or_default() += alike.len() as u64;
        }
        if let Some(recipients) = &mut outcome.recipients {
            let directory = &mirror.read().directory;
            recipients.extend(batch.members.iter().filter_map(|member| {
                let distance_m = Some((member.distance_m * 100.0).round() / 100.0);
                let distance_m = distance_m.filter(|metres| metres.is_finite());
                let id = directory.id(member.key)?.clone();
                let block = checked.located.get(usize::from(member.block));
                let block = block.and_then(|block| checked.alert.blocks[*block].name.clone());
                Some(PreviewedRecipient { id, tier: batch.tier, distance_m, block })
            }));
        }
    }
    outcome.unjudged = detail.recipients.then(|| {
        let directory = &mirror.read().directory;
        stream.left_out.iter().filter_map(|member| directory.id(member.key).cloned()).collect()
    });
    Outcome { tally: stream.tally, ..outcome }
}

fn describe(
    alerts: &Alerts,
    checked: &Checked,
    Outcome { tally, mut runs, placed, recipients, unjudged, readers, repeat }: Outcome,
    (mut warnings, hold_rule): (Vec<String>, HoldRule),
    backlog: &[health::Pending],
) -> Preview {
    let (now, drill, audience) = (Utc::now(), checked.alert.drill, tally.audience);
    let (reach, expires) = (checked.query(now).reach(), checked.expires(now));
    if expires <= now {
        warnings.push(format!("it expired at {}, and would not be sent", expires.to_rfc3339()));
    }
    if audience.told() == 0 {
        warnings.push("nobody would be told".into());
    }
    if audience.unreachable > 0 {
        warnings.push(format!("{} cannot be reached: they use a broker that is not the alert's, lack the contact that it needs, or have opted out", audience.unreachable));
    }
    let empty = tally.blocks.iter().filter(|(_, count)| **count == 0).take(20);
    warnings.extend(empty.map(|(name, _)| format!("the block `{name}` applies to nobody")));
    warnings.extend(tally.warnings().chain(tally.language_warning()));

    let mut brokers = BTreeMap::new();
    checked.brokers.iter().for_each(|name| _ = runs.entry(name.clone()).or_default());
    for (name, runs) in runs {
        let (outlet, runs) = (alerts.lanes.outlets.get(&name), Vec::from_iter(runs));
        let times = outlet.and_then(|o| health::finish_times(o, drill, &runs, backlog.iter()));
        let time_left = (expires - now).as_seconds_f64();
        if time_left > 0.0 && times.iter().flatten().any(|seconds| *seconds > time_left) {
            warnings.push(format!("at the max_rate of `{name}` it expires before all are told"));
        }
        let tiers = Tier::ALL.map(|tier| {
            let recipients =
                runs.iter().filter(|(kind, _)| kind.tier == tier).map(|run| run.1).sum();
            (tier, TierPreview { recipients, eta_s: times.map(|times| times[tier.index()]) })
        });
        brokers.insert(name, tiers.into());
    }
    Preview {
        audience,
        held: hold_rule.holds(&tally),
        changes: tally.changes,
        blocks: tally.blocks,
        without_translation: tally.without_translation,
        excepted: tally.excepted,
        unjudged: tally.unjudged,
        unjudged_because: tally.unjudged_because,
        unjudged_subscribers: unjudged,
        warnings,
        headline: checked.texts.get(0).map(|own| own.headline.clone()),
        drill,
        hazard: checked.hazard.clone(),
        reach,
        placed,
        brokers,
        recipients,
        content: None,
        shapes: None,
        shape_blocks: None,
        repeat,
        people: readers.as_ref().map(|(readers, _)| readers.everyone()).unwrap_or_default(),
        texts: readers.map(|(readers, texts)| readers.describe(&texts)),
    }
}
