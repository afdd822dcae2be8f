//! Cancelling an alert, everywhere or in a part of it. A cancel is never held, and is safe to repeat.

use std::collections::BTreeMap;

use chrono::{DateTime, SubsecRound, Utc};
use hailer_core::AlertId;
use hailer_formats::alert::{Alert, Translation};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::endings::{CancelPlan, Ending};
use super::head::Head;
use super::job::Job;
use super::others::Beside;
use super::partial_cancel::Part;
use super::phrases::Phrase;
use super::sorting::PlanOptions;
use super::texts::{MessageText, Texts};
use super::versions::{NewVersion, Version};
use super::{Accepted, Alerts, plan};
use crate::incidents::from_alerts::{self, IncidentRequest};
use crate::platform::access::{Caller, audit};
use crate::platform::http::IfMatch;
use crate::platform::problem::{Problem, Result};
use crate::platform::{db, lease};

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cancellation {
    pub reason: CancelReason,
    /// With the reason `replaced`: the alert that takes its place.
    #[schema(value_type = Option<String>)]
    pub replaced_by: Option<AlertId>,
    /// Ends it only here. It takes the forms of an alert's `area`.
    #[schema(value_type = Option<Object>)]
    pub area: Option<Value>,
    /// Ends only the blocks with these names.
    pub blocks: Option<Vec<String>>,
    /// By default the reason, in each reader's language, and the headline that they had.
    pub headline: Option<String>,
    pub instruction: Option<String>,
    pub short_text: Option<String>,
    /// Of `headline`. By default, the alert's own.
    pub language: Option<String>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Object>)]
    pub translations: BTreeMap<String, Translation>,
    /// What the default headline opens with, if not the reason's own phrase.
    #[serde(skip)]
    pub phrase: Option<Phrase>,
    #[serde(skip)]
    pub if_match: IfMatch,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, ToSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CancelReason {
    /// The danger has passed.
    AllClear,
    /// The alert should not have been sent.
    Error,
    /// Another alert takes its place.
    Replaced,
    /// It is no longer in force, and nobody has said that the danger has passed.
    Ended,
}

impl CancelReason {
    pub(super) fn phrase(self) -> Phrase {
        match self {
            Self::AllClear => Phrase::AllClear,
            Self::Error => Phrase::SentInError,
            Self::Replaced => Phrase::Replaced,
            Self::Ended => Phrase::Ended,
        }
    }
}

impl Cancellation {
    /// Of the whole alert, in Hailer's own words.
    pub fn new(reason: CancelReason) -> Self {
        let (replaced_by, area, blocks, headline, instruction, short_text) = Default::default();
        let (language, translations, phrase, if_match) = Default::default();
        Self {
            reason,
            replaced_by,
            area,
            blocks,
            headline,
            instruction,
            short_text,
            language,
            translations,
            phrase,
            if_match,
        }
    }

    /// The version that ends the alert everywhere.
    pub(super) fn whole_job(&self, alerts: &Alerts, head: &Head) -> Result<Job> {
        let cancelled = cancelled_version(head);
        let cancel = self.plan(cancelled, false)?;
        let had =
            MessageText { block: None, ..cancelled.texts.get(0).cloned().unwrap_or_default() };
        // The version's own text, which is shown as what it says.
        let beside =
            if cancel.replaced_by.is_some() { Beside::NoMoreSevere } else { Beside::Nothing };
        Ok(Job {
            alert: head.id.to_string(),
            number: head.latest + 1,
            holder: lease::new_holder(),
            drill: cancelled.content.drill,
            checked: None,
            texts: Texts::only(Ending::Cancel.text(
                &had,
                Some(&cancel),
                (None, beside),
                &alerts.phrases,
            )),
            options: PlanOptions { cancel: Some(cancel), ..PlanOptions::default() },
        })
    }

    pub(super) fn plan(&self, cancelled: &Version, is_partial: bool) -> Result<CancelPlan> {
        // Read as an alert would be, so that the same rules and limits hold for its words.
        let own = cancelled.content.blocks.first().map(|block| &block.text.language);
        let words = json!({
            "hazard": "other", "area": {"lat": 0, "lon": 0}, "language": self.language.as_ref().or(own),
            "headline": self.headline.as_deref().unwrap_or("-"), "instruction": self.instruction,
            "short_text": self.short_text, "translations": self.translations,
        });
        let (mut words, _) = Alert::from_json(&serde_json::to_vec(&words)?)?;
        if self.headline.is_none() {
            words.blocks.iter_mut().for_each(|block| block.text.headline.clear());
        }
        Ok(CancelPlan {
            reason: self.reason,
            replaced_by: self.replaced_by.as_ref().map(AlertId::to_string),
            phrase: self.phrase.unwrap_or(self.reason.phrase()),
            words: Texts::of(&words)?.iter().cloned().collect(),
            is_partial,
            area: self.area.clone(),
            blocks: self.blocks.clone().unwrap_or_default(),
        })
    }
}

/// Tells those who may have had the alert that it has ended, and stops what is unsent to them.
pub(crate) async fn cancel(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    cancellation: Cancellation,
) -> Result<Accepted> {
    let alerts = &alerts.reserved();
    let at = Utc::now().trunc_subsecs(6);
    loop {
        let head = Head::for_change(alerts, caller, id, &cancellation.if_match).await?;
        caller.needs_to_send(head.is_drill())?;
        if head.is_cancelled() {
            return Ok(Accepted { id: id.clone(), is_new: false });
        }
        check_successor(alerts, &head, &cancellation).await?;
        let is_new = match Part::of(alerts, &head, &cancellation).await? {
            Some(part) if !part.is_everything(&head) => {
                match part.amendment(alerts, &head, &cancellation).await? {
                    Some(amendment) => {
                        amendment.apply(alerts, caller, &head).await?.then_some(true)
                    }
                    None => Some(false),
                }
            }
            _ => cancel_whole(alerts, caller, &head, &cancellation, at).await?.then_some(true),
        };
        if let Some(is_new) = is_new {
            return Ok(Accepted { id: id.clone(), is_new });
        }
    }
}

/// Nobody is told that an alert is replaced by one that they will not get.
pub(super) async fn check_successor(
    alerts: &Alerts,
    head: &Head,
    cancellation: &Cancellation,
) -> Result<()> {
    let is_replaced = cancellation.reason == CancelReason::Replaced;
    let cause = match (&cancellation.replaced_by, is_replaced) {
        (None, false) => return Ok(()),
        // CAP intake makes its own checks, and may know of a successor that has not come here.
        (_, true) if cancellation.phrase.is_some() => return Ok(()),
        (Some(other), true) if *other == head.id => "an alert cannot replace itself".into(),
        (Some(other), true) => match Head::read(alerts, other).await? {
            None => format!("there is no alert `{other}`; raise it first"),
            Some(it) if it.held().is_some() => format!("`{other}` is held; have it approved first"),
            Some(it) if it.in_force().is_none() => format!("`{other}` is not in force"),
            Some(it) if it.is_drill() != head.is_drill() => {
                "a drill and a live alert cannot replace each other".into()
            }
            Some(_) => return Ok(()),
        },
        _ => "is given with the reason `replaced`, and only then".into(),
    };
    Err(Problem::invalid("replaced_by", cause))
}

/// Nobody has approved a held update, so a cancel takes nothing from it.
fn cancelled_version(head: &Head) -> &Version {
    head.sent().unwrap_or(head.last())
}

/// Returns false if the alert has changed since `head` was read.
async fn cancel_whole(
    alerts: &Alerts,
    caller: &Caller,
    head: &Head,
    cancellation: &Cancellation,
    at: DateTime<Utc>,
) -> Result<bool> {
    let (cancelled, id) = (cancelled_version(head), head.id.as_str());
    let job = cancellation.whole_job(alerts, head)?;
    let last_expiry = sqlx::query_scalar(
        "SELECT max(expires_at) FROM versions WHERE alert = $1 AND started_at IS NOT NULL",
    );
    let last_expiry: Option<DateTime<Utc>> = last_expiry.bind(id).fetch_one(&alerts.db).await?;
    let mut fields = cancelled.fields.0.clone();
    fields.insert("reason".into(), json!(cancellation.reason));
    let version = NewVersion {
        job: &job,
        content: &serde_json::to_string(&cancelled.content)?,
        hazard: &cancelled.hazard,
        fields,
        warnings: &[],
        author: &caller.name,
        accepted_at: at,
        // It must outlive the warning wherever that still waits for a phone.
        expires_at: (at.trunc_subsecs(3) + cancelled.hazard.lifetime.delta())
            .max(last_expiry.unwrap_or(at)),
        held: None,
    };
    let in_error = cancellation.reason == CancelReason::Error;
    let incident = in_error.then(|| IncidentRequest::to_close(&cancelled.content));
    let Some(mut transaction) = head.lock(alerts, 1, true).await? else { return Ok(false) };
    let key = db::with_timeout(async {
        let key = version.insert(alerts, &mut transaction).await?;
        from_alerts::enqueue(&mut transaction, id, incident.as_ref()).await?;
        alerts.outbox.add_version(&mut transaction, key).await?;
        let detail = json!({"version": job.number, "reason": cancellation.reason});
        audit::record(&mut *transaction, caller, "alert.cancel", id, detail).await?;
        transaction.commit().await?;
        Result::<_>::Ok(key)
    })
    .await?;
    tracing::info!(alert = ?id, version = job.number, "cancelled");
    tokio::join!(
        plan::run(alerts, key, job),
        from_alerts::process_pending(&alerts.incidents, incident.as_ref())
    );
    Ok(true)
}
