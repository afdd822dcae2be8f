//! The alert that stands here for a peer's. It is raised, updated and cancelled as any other, by the
//! caller `peer:NAME`, so every guard applies. Each step is safe to repeat.

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{AlertId, Hazard};
use hailer_formats::alert::Alert;

use super::taking::Taken;
use crate::alerts::offer::{self, Ending, InForce, Offer};
use crate::alerts::versions::{self, Kind, Version};
use crate::alerts::{self, CancelReason, Cancellation, Phrase, Request, Tell};
use crate::neighbours::Neighbours;
use crate::neighbours::config::AlertMode;
use crate::platform::access::{Caller, Role};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

pub(super) struct OwnCopy<'a> {
    neighbours: &'a Neighbours,
    taken: &'a Taken,
    caller: Caller,
    mode: Option<AlertMode>,
    /// When the peer's alert expires, if that is still to come.
    pub expires: Option<DateTime<Utc>>,
}

/// How an alert that the peer has raised here stands.
struct State {
    id: AlertId,
    /// The last version that was sent, and the one that is held or else the same.
    sent: Option<Version>,
    current: Version,
}

impl State {
    fn is_cancelled(&self) -> bool {
        self.current.kind == Kind::Cancel
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.sent.iter().chain([&self.current])
    }
}

impl<'a> OwnCopy<'a> {
    pub fn new(neighbours: &'a Neighbours, taken: &'a Taken) -> Self {
        let caller = Caller::internal(format!("peer:{}", taken.peer), Role::Sender);
        let mode = neighbours.peer(&taken.peer).and_then(|peer| peer.config.alerts);
        Self { neighbours, taken, caller, mode, expires: None }
    }

    pub async fn bring_into_line(&mut self) -> Result<()> {
        let offer = serde_json::from_str(&self.taken.offer);
        let offer = offer.map_err(|cause| Problem::invalid("offer", cause))?;
        let own_id = self.taken.own_id.as_deref();
        let mut state = self.state(own_id).await?;
        let InForce { alert, tells_all, ended_parts } = match (offer, &state) {
            (Offer::InForce(in_force), _) => in_force,
            (Offer::Ended(ending), Some(state)) => return self.end(state, &ending).await,
            (Offer::Ended(_), None) => return Ok(()),
        };
        // Endings come first, so that they are heard even if the rest is held or refused.
        for part in &ended_parts {
            let Some(before) = state.as_ref().filter(|state| !state.is_cancelled()) else { break };
            match self.end(before, part).await {
                Err(problem) if problem.is_transient() => return Err(problem),
                // The update leaves the same people out.
                _ => state = self.state(own_id).await?,
            }
        }
        let reading = move || Alert::from_json(alert.get().as_bytes());
        let (alert, warnings) = tokio::task::spawn_blocking(reading).await??;
        let expires = alert.expires.ok_or_else(|| Problem::invalid("expires", "it is missing"))?;
        if expires <= Utc::now() {
            // It was cut short, and the version that said so came too late or was never approved.
            let outlasts = |version: &Version| version.expires_at > expires + TimeDelta::seconds(1);
            return match state.filter(|state| state.versions().any(outlasts)) {
                Some(state) => self.end(&state, &Ending::plain()).await,
                None => Ok(()),
            };
        }
        self.expires = Some(expires);
        let mut request = Request::new(alert, warnings);
        self.adapt(&mut request)?;
        request.alert.drill |= state.as_ref().is_some_and(|state| state.current.content.drill);
        match state {
            Some(state) if !state.is_cancelled() => self.update(&state, request, tells_all).await,
            // An operator here has ended it, and that stands.
            Some(state) if state.current.author != self.caller.name => Ok(()),
            _ => self.raise(request).await,
        }
    }

    /// `None` too if the id belongs to an alert that this peer did not raise.
    async fn state(&self, id: Option<&str>) -> Result<Option<State>> {
        let (alerts, Some(id)) = (&self.neighbours.alerts, id) else { return Ok(None) };
        db::with_timeout(async {
            if versions::raised_by(alerts, id).await?.as_ref() != Some(&self.caller.name) {
                return Ok(None);
            }
            let sent = versions::last_sent(alerts, id, i32::MAX).await?;
            let current = versions::current(alerts, id).await?;
            Result::<_>::Ok(Some(State {
                id: id.parse().map_err(Problem::internal)?,
                sent,
                current,
            }))
        })
        .await
    }

    /// Makes the alert one for this installation, whatever the peer has left in it.
    fn adapt(&self, Request { alert, warnings, .. }: &mut Request) -> Result<()> {
        if !alert.scopes.is_empty() || alert.areas().any(|area| !area.codes.is_empty()) {
            return Err(Problem::invalid("offer", "a peer's scopes and codes mean nothing here"));
        }
        let hazards = self.neighbours.alerts.hazards();
        if hazards.get(&alert.hazard).is_err() {
            warnings.push("its hazard is not known here, so it is taken as `other`".into());
            alert.hazard = "other".into();
        }
        let hazard: &Hazard = hazards.get(&alert.hazard).map_err(Problem::internal)?;
        offer::confine(alert, hazard);
        Ok(())
    }

    async fn raise(&self, mut request: Request) -> Result<()> {
        let (alerts, peer) = (&self.neighbours.alerts, &self.taken.peer);
        let refusal = || Problem::forbidden(format!("no alerts are taken from `{peer}`"));
        let mode = self.mode.ok_or_else(refusal)?;
        request.alert.drill |= mode == AlertMode::Drill;
        request.hold = mode == AlertMode::Hold;
        // An outline is coarse, so many offers are for nobody.
        if request.alert.follow == Some(true)
            || alerts::reaches_anyone(alerts, request.alert.clone()).await?
        {
            request.alert.id = Some(self.claim_id().await?);
            alerts::raise(alerts, &self.caller, request).await?;
        }
        Ok(())
    }

    /// Stores an id that no alert has. The first is taken if the peer's alert has ended here before.
    async fn claim_id(&self) -> Result<AlertId> {
        let Taken { key, peer, alert, number, .. } = self.taken;
        let ids = [
            format!("{peer}:{alert}"),
            format!("{peer}:{alert}:{number}"),
            format!("{peer}:{}", uuid::Uuid::now_v7()),
        ];
        let used = db::with_timeout(versions::existing(&self.neighbours.alerts, &ids)).await?;
        for id in ids.iter().filter(|id| !used.contains(id)) {
            let Ok(parsed) = id.parse() else { continue };
            let claiming = sqlx::query(
                "UPDATE taken_alerts SET own_id = $2 WHERE key = $1
                     AND NOT EXISTS (SELECT FROM taken_alerts WHERE own_id = $2 AND key <> $1)",
            );
            let claiming = claiming.bind(key).bind(id).execute(&self.neighbours.db);
            if db::with_timeout(claiming).await?.rows_affected() == 1 {
                return Ok(parsed);
            }
        }
        Err(Problem::internal("no id is free for a peer's alert"))
    }

    /// Whether the peer's words need approval. A live alert stays live when the setting changes, but
    /// its peer is trusted no further than the setting now says.
    fn is_held(&self, state: &State) -> bool {
        match self.mode {
            Some(AlertMode::Live) => false,
            Some(AlertMode::Hold) => true,
            _ => !state.current.content.drill,
        }
    }

    async fn update(&self, state: &State, mut request: Request, tells_all: bool) -> Result<()> {
        let alerts = &self.neighbours.alerts;
        (request.hold, request.holds_only_news) = (self.is_held(state), true);
        request.tell = if tells_all && !request.hold { Tell::All } else { Tell::Changes };
        // Once it has moved away, it must not wait for approval on account of who might come.
        if (request.hold || alerts.config.approve_above.is_some())
            && request.alert.follow == Some(true)
            && !alerts::reaches_anyone(alerts, request.alert.clone()).await?
        {
            (request.alert.follow, request.tell) = (Some(false), Tell::Changes);
        }
        alerts::update(alerts, &self.caller, &state.id, request).await.map(drop)
    }

    async fn end(&self, state: &State, ending: &Ending) -> Result<()> {
        if state.is_cancelled() {
            return Ok(());
        }
        let is_whole = ending.area.is_none() && ending.blocks.is_empty();
        let names = state.versions().flat_map(|it| &it.content.blocks).map(|block| &block.name);
        let names = Vec::from_iter(names.flatten());
        let blocks = Vec::from_iter(ending.blocks.iter().filter(|it| names.contains(it)).cloned());
        // Every offer repeats the parts that have ended.
        let lacks_area = ending.area.as_ref().is_some_and(|area| {
            let has = |it: &Version| it.content.except.iter().any(|own| own.to_json() == *area);
            !state.versions().all(has)
        });
        if !is_whole && !lacks_area && blocks.is_empty() {
            return Ok(());
        }
        // People here may be under an older version, in places that the peer has not spoken of.
        let had = state.sent.as_ref().unwrap_or(&state.current).content.0.clone();
        let is_for_them = ending.reason == CancelReason::Error
            || !is_whole && blocks.is_empty()
            || ending.of == Some(tokio::task::spawn_blocking(move || offer::digest(&had)).await?);
        let mut cancellation = match ending.reason {
            CancelReason::Replaced => self.replacement(state, ending).await?,
            reason => Cancellation::new(if is_for_them { reason } else { CancelReason::Ended }),
        };
        cancellation.area = ending.area.clone();
        cancellation.blocks = Some(blocks).filter(|blocks| !blocks.is_empty());
        let (alerts, mut worded) = (&self.neighbours.alerts, cancellation.clone());
        // A cancel is never held, so it must not carry words that nobody here has approved.
        if is_for_them && worded.reason == ending.reason && !self.is_held(state) {
            ending.word(&mut worded);
        }
        match alerts::cancel(alerts, &self.caller, &state.id, worded).await {
            Err(problem) if !problem.is_transient() => {
                // Neither bad words nor a successor that has just gone may keep it in force.
                (cancellation.reason, cancellation.replaced_by) = (CancelReason::Ended, None);
                cancellation.phrase = None;
                alerts::cancel(alerts, &self.caller, &state.id, cancellation).await.map(drop)
            }
            outcome => outcome.map(drop),
        }
    }

    /// Says "replaced" only if the alert that replaces it is here, or may yet be.
    async fn replacement(&self, state: &State, ending: &Ending) -> Result<Cancellation> {
        let successor = sqlx::query_as(
            "SELECT own_id, number = 0 OR coalesce(due_at <= now(), false) FROM taken_alerts
             WHERE peer = $1 AND alert = $2 ORDER BY raised_at DESC LIMIT 1",
        );
        let successor = successor.bind(&self.taken.peer).bind(&ending.replaced_by);
        let successor: Option<(Option<String>, bool)> =
            db::with_timeout(successor.fetch_optional(&self.neighbours.db)).await?;
        let (id, is_coming) = successor.unwrap_or((None, ending.replaced_by.is_some()));
        let mut cancellation = Cancellation::new(CancelReason::Replaced);
        match self.state(id.as_deref()).await?.filter(|it| !it.is_cancelled()) {
            Some(it) if it.current.content.drill != state.current.content.drill => {
                cancellation.reason = CancelReason::Ended;
            }
            Some(it) if it.current.started_at.is_some() => cancellation.replaced_by = Some(it.id),
            None if !is_coming => cancellation.reason = CancelReason::Ended,
            _ => cancellation.phrase = Some(Phrase::Replaced),
        }
        Ok(cancellation)
    }
}
