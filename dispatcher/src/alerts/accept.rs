//! Accepting an alert and its updates. Each is safe to repeat.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use hailer_core::AlertId;
use hailer_formats::alert::Alert;
use serde_json::json;

use super::check::Checked;
use super::head::Head;
use super::job::Job;
use super::sorting::{PlanOptions, Tell};
use super::tally::Tally;
use super::versions::{self, NewVersion, Version};
use super::{Alerts, copies, plan, translations};
use crate::incidents::from_alerts;
use crate::platform::access::{Caller, audit};
use crate::platform::db::{self, Transaction};
use crate::platform::http::IfMatch;
use crate::platform::priority::PriorityGuard;
use crate::platform::problem::{Problem, Result};
use crate::registry::scopes;

/// An alert or update, whichever way it came in.
pub(crate) struct Request {
    pub alert: Alert,
    /// What was noticed in reading it.
    pub warnings: Vec<String>,
    /// When it arrived.
    pub at: DateTime<Utc>,
    /// Hold it for approval, whatever its size.
    pub hold: bool,
    /// An update is not held if it only ends the alert for some, and tells nobody anything else.
    pub holds_only_news: bool,
    /// An admin has approved its wording beforehand, so its size does not hold it.
    pub is_preapproved: bool,
    /// The version of each template that its words come from, for the audit trail.
    pub templates: BTreeMap<String, i32>,
    /// For an update.
    pub tell: Tell,
    pub if_match: IfMatch,
}

impl Request {
    pub fn new(alert: Alert, warnings: Vec<String>) -> Self {
        let (hold, is_preapproved, templates, tell, if_match) = Default::default();
        let (at, holds_only_news) = (Utc::now(), false);
        Self {
            alert,
            warnings,
            at,
            hold,
            holds_only_news,
            is_preapproved,
            templates,
            tell,
            if_match,
        }
    }

    pub(super) fn hold_rule(&self, alerts: &Alerts) -> HoldRule {
        match alerts.config.approve_above {
            _ if self.hold => HoldRule::Always,
            Some(limit) if !self.alert.drill && !self.is_preapproved => HoldRule::Above(limit),
            _ => HoldRule::Never,
        }
    }
}

/// When a version waits for approval.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HoldRule {
    Never,
    Above(u64),
    Always,
}

impl HoldRule {
    /// An update counts all whom it is sent to, so that a small area cannot release a large audience.
    pub fn holds(self, tally: &Tally) -> bool {
        match self {
            Self::Never => false,
            Self::Above(limit) => tally.audience.told() > limit,
            Self::Always => true,
        }
    }
}

pub(crate) struct Accepted {
    pub id: AlertId,
    /// False for a repeat, which has changed nothing.
    pub is_new: bool,
}

/// A checked alert or update, with all that is slow done before any transaction begins.
struct Draft {
    checked: Arc<Checked>,
    content: String,
    at: DateTime<Utc>,
    hold_rule: HoldRule,
    is_preapproved: bool,
    templates: BTreeMap<String, i32>,
    options: PlanOptions,
    _priority: PriorityGuard,
}

impl Draft {
    async fn new(
        alerts: &Alerts,
        caller: &Caller,
        id: &AlertId,
        mut request: Request,
    ) -> Result<Self> {
        caller.needs_to_send(request.alert.drill)?;
        alerts.lanes.check_allowed(request.alert.drill)?;
        alerts.database.refuse_if_commits_hang().await?;
        let _priority = alerts.priority.begin();
        if request.alert.id.replace(id.clone()).is_some_and(|own| own != *id) {
            return Err(Problem::invalid("id", "differs from the id in the path"));
        }
        let hold_rule = request.hold_rule(alerts);
        scopes::confine(&alerts.registry, caller, &mut request.alert.scopes).await?;
        let mut checked = Checked::new(alerts, request.alert, None).await?;
        from_alerts::check(&alerts.incidents, checked.incident_request()?.as_ref()).await?;
        checked.warnings.splice(..0, request.warnings);
        Ok(Self {
            content: serde_json::to_string(&checked.alert)?,
            checked: Arc::new(checked),
            at: request.at.trunc_subsecs(6),
            hold_rule,
            is_preapproved: request.is_preapproved,
            templates: request.templates,
            options: PlanOptions { tell: request.tell, ..PlanOptions::default() },
            _priority,
        })
    }

    fn job(&self, id: &AlertId, number: i32) -> Job {
        Job::new(id.as_str(), number, &self.checked, self.options.clone())
    }

    /// Its counts, if it has to wait for approval.
    async fn held(&self, alerts: &Alerts, job: &Job) -> Result<Option<Tally>> {
        if self.hold_rule == HoldRule::Never {
            return Ok(None);
        }
        Ok(Some(job.count(alerts).await?).filter(|tally| self.hold_rule.holds(tally)))
    }

    /// Whether it could give anyone a warning that was not sent with the version `in_force`.
    fn is_news(&self, in_force: &Version, tally: &Tally) -> bool {
        let (changes, checked) = (tally.changes, &self.checked);
        let mut texts = checked.texts.iter();
        changes.new + changes.changed > 0
            || self.options.tell == Tell::All && changes.unchanged > 0
            || checked.hazard.follow
                && !texts.all(|text| in_force.texts.iter().any(|sent| sent == text))
    }

    /// Stores it as the version that `job` is for, commits, and sets it going unless it is held.
    async fn store(
        &self,
        (alerts, caller): (&Alerts, &Caller),
        mut transaction: Transaction,
        (job, held): (Job, Option<Tally>),
        more_warnings: &[String],
    ) -> Result<()> {
        let (checked, number) = (&self.checked, job.number);
        let expires_at = checked.expires(self.at.trunc_subsecs(3));
        if expires_at <= Utc::now() {
            let cause = format!("{} has passed, so nothing is sent", expires_at.to_rfc3339());
            return Err(Problem::invalid("expires", cause));
        }
        let version = NewVersion {
            job: &job,
            content: &self.content,
            hazard: &checked.hazard,
            fields: checked.fields(),
            warnings: &[&checked.warnings, more_warnings].concat(),
            author: &caller.name,
            accepted_at: self.at,
            expires_at,
            held: held.as_ref(),
        };
        let incident = checked.incident_request()?.filter(|_| held.is_none());
        let mut is_in_doubt = false;
        let storing = db::with_timeout(async {
            let key = version.insert(alerts, &mut transaction).await?;
            if held.is_none() {
                alerts.outbox.add_version(&mut transaction, key).await?;
            }
            from_alerts::enqueue(&mut transaction, &job.alert, incident.as_ref()).await?;
            let action = if number == 1 { "alert.raise" } else { "alert.update" };
            let mut detail =
                json!({"version": number, "drill": checked.alert.drill, "held": held.is_some()});
            if !self.templates.is_empty() {
                detail["templates"] = json!(self.templates);
                detail["exempt"] = self.is_preapproved.into();
            }
            audit::record(&mut *transaction, caller, action, &job.alert, detail).await?;
            is_in_doubt = true;
            transaction.commit().await?;
            Result::<_>::Ok(key)
        });
        let key =
            storing.await.map_err(|problem| match is_in_doubt && problem.says_to_retry() {
                true => {
                    after_storing(&job.alert, "may have been stored, and may yet be sent", problem)
                }
                false => problem,
            })?;
        tracing::info!(alert = ?job.alert, version = number, held = held.is_some(), "accepted");
        if held.is_none() {
            tokio::join!(
                plan::run(alerts, key, job),
                from_alerts::process_pending(&alerts.incidents, incident.as_ref())
            );
        }
        Ok(())
    }
}

/// A failure that must not be taken for a refusal, or the alert would be raised twice.
pub(super) fn after_storing(id: &str, fate: &str, problem: Problem) -> Problem {
    let detail = format!("`{id}` {fate}. Repeat the request only with that id. Cause: {problem}");
    Problem { detail, ..problem }
}

/// Accepts a new alert. It returns once the whole audience is stored; sending has begun by then.
pub(crate) async fn raise(alerts: &Alerts, caller: &Caller, request: Request) -> Result<Accepted> {
    let alerts = &alerts.reserved();
    let id = match request.alert.id.clone() {
        Some(id) => id,
        None => uuid::Uuid::now_v7().to_string().parse().map_err(Problem::internal)?,
    };
    let draft = Draft::new(alerts, caller, &id, request).await?;
    let job = draft.job(&id, 1);
    let held = draft.held(alerts, &job).await?;
    let claimed = db::with_timeout(async {
        let _turn = alerts.row_turns.take(id.as_str()).await;
        let mut transaction = db::begin(&alerts.db).await?;
        let claim =
            sqlx::query("INSERT INTO alerts (id, drill) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        let claim = claim.bind(id.as_str()).bind(draft.checked.alert.drill);
        let is_new = claim.execute(&mut *transaction).await?.rows_affected() == 1;
        Ok::<_, sqlx::Error>(Some(transaction).filter(|_| is_new))
    });
    if let Some(transaction) = claimed.await? {
        draft.store((alerts, caller), transaction, (job, held), &[]).await?;
        return Ok(Accepted { id, is_new: true });
    }
    if !versions::has_content(alerts, id.as_str(), &draft.checked.alert).await? {
        return Err(Problem::conflict(format!(
            "the id `{id}` belongs to an alert with other content. Update that one, or use a new id"
        )));
    }
    Ok(Accepted { id, is_new: false })
}

/// Makes the request the alert's next version, unless nothing differs.
pub(crate) async fn update(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    request: Request,
) -> Result<Accepted> {
    let alerts = &alerts.reserved();
    let (if_match, holds_only_news) = (request.if_match.clone(), request.holds_only_news);
    let draft = Draft::new(alerts, caller, id, request).await?;
    loop {
        let head = Head::for_change(alerts, caller, id, &if_match).await?;
        copies::refuse_update(alerts, caller, id.as_str()).await?;
        let warnings = check_update(&head, &draft.checked.alert, draft.options.tell)?;
        if is_repeat(&head, &draft.checked.alert) {
            return Ok(Accepted { id: id.clone(), is_new: false });
        }
        let job = draft.job(id, head.latest + 1);
        let mut held = draft.held(alerts, &job).await?;
        if let Some(in_force) = head.in_force().filter(|_| holds_only_news) {
            held = held.filter(|tally| draft.is_news(in_force, tally));
        }
        if let Some(transaction) = head.lock(alerts, 1, true).await? {
            draft.store((alerts, caller), transaction, (job, held), &warnings).await?;
            return Ok(Accepted { id: id.clone(), is_new: true });
        }
    }
}

/// Whether the alert already says this, or waits for approval to.
pub(super) fn is_repeat(head: &Head, update: &Alert) -> bool {
    head.held().or(head.sent()).is_some_and(|version| version.content.0 == *update)
}

/// Refuses what cannot be the alert's next version, and returns warnings about what can.
pub(super) fn check_update(head: &Head, update: &Alert, tell: Tell) -> Result<Vec<String>> {
    if head.is_drill() != update.drill {
        return Err(Problem::invalid("drill", "cannot change in an update; raise a new alert"));
    }
    head.refuse_if_cancelled()?;
    let before = &head.sent().unwrap_or(head.last()).content;
    let mut warnings = translations::stale(update, before);
    warnings.extend(translations::old_advice(update, before));
    if let Some(held) = head.held().filter(|held| held.content.0 != *update) {
        warnings.push(format!(
            "it takes the place of version {}, which `{}` left waiting for approval",
            held.number, held.author
        ));
    }
    let expiries = head.in_force().zip(update.expires);
    if tell != Tell::All && expiries.is_some_and(|(sent, new)| new > sent.expires_at) {
        warnings.push(
            "it expires later, and those who are not told again see that only in their inbox"
                .into(),
        );
    }
    Ok(warnings)
}
