//! The alert that stands here for a peer's. It is raised, updated and cancelled as any other, by the
//! caller `peer:NAME`, so every guard applies. Each step is safe to repeat.

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::{AlertId, Hazard};
use hailer_formats::alert::{Alert, Block};
use tokio::task::spawn_blocking;

use super::taking::Taken;
use super::{carrying, ground};
use crate::alerts::offer::{self, Ending, InForce, Offer};
use crate::alerts::versions::{self, Kind, Version};
use crate::alerts::{self, Request, Tell, copies};
use crate::neighbours::Neighbours;
use crate::neighbours::config::AlertMode;
use crate::platform::access::{Caller, Role};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

pub(super) struct OwnCopy<'a> {
    pub neighbours: &'a Neighbours,
    pub taken: &'a Taken,
    pub caller: Caller,
    mode: Option<AlertMode>,
    /// When the peer's alert expires, if that is still to come.
    pub expires: Option<DateTime<Utc>>,
    /// What must happen here before the offer can be taken in full.
    pub awaited: Option<String>,
}

/// How an alert that the peer has raised here stands.
pub(super) struct State {
    pub id: AlertId,
    /// The last version that was sent, and the one that is held or else the same.
    pub sent: Option<Version>,
    current: Version,
}

impl State {
    pub fn is_cancelled(&self) -> bool {
        self.current.kind == Kind::Cancel
    }

    pub fn is_in_force(&self) -> bool {
        !self.is_cancelled() && self.sent.as_ref().is_some_and(|it| it.expires_at > Utc::now())
    }

    /// What people here are under, or would be once it is approved.
    pub fn had(&self) -> &Alert {
        &self.sent.as_ref().unwrap_or(&self.current).content
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.sent.iter().chain([&self.current])
    }
}

impl<'a> OwnCopy<'a> {
    pub fn new(neighbours: &'a Neighbours, taken: &'a Taken) -> Self {
        let caller = Caller::internal(format!("peer:{}", taken.peer), Role::Sender);
        let mode = neighbours.peer(&taken.peer).and_then(|peer| peer.config.alerts);
        Self { neighbours, taken, caller, mode, expires: None, awaited: None }
    }

    pub async fn bring_into_line(&mut self) -> Result<()> {
        let offer = serde_json::from_str(&self.taken.offer);
        let offer = offer.map_err(|cause| Problem::invalid("offer", cause))?;
        let state = self.state(self.taken.own_id.as_deref()).await?;
        let InForce { alert, tells_all, ended_parts } = match offer {
            Offer::InForce(in_force) => in_force,
            Offer::Ended(ending) => {
                let Some(state) = state else { return Ok(()) };
                return self.end(state, &ending).await;
            }
        };
        let reading = move || Alert::from_json(alert.get().as_bytes());
        let (alert, warnings) = spawn_blocking(reading).await??;
        let expires = alert.expires.ok_or_else(|| Problem::invalid("expires", "it is missing"))?;
        let mut request = Request::new(alert, warnings);
        self.adapt(&mut request)?;
        self.expires = Some(expires).filter(|expires| *expires > Utc::now());
        let Some(mut state) = state else { return self.raise(request).await };
        request.alert.drill |= state.current.content.drill;

        let endings = copies::ended_here(&self.neighbours.alerts, state.id.as_str()).await?;
        let had = state.had().clone();
        let carrying = move || {
            request.hold = carrying::carry_over(&endings, &had, &mut request);
            request
        };
        let mut request = spawn_blocking(carrying).await?;
        // Endings come first, so that they are heard even if the rest is held or refused.
        for cut in self.end_parts(&mut state, &ended_parts, &request.alert).await? {
            cut.undo(state.had(), &mut request.alert);
        }
        if self.expires.is_none() {
            // It was cut short, and the version that said so came too late or was never approved.
            let outlasts = |version: &Version| version.expires_at > expires + TimeDelta::seconds(1);
            let is_cut_short = state.versions().any(outlasts);
            return if is_cut_short { self.end(state, &Ending::plain()).await } else { Ok(()) };
        }
        if !state.is_cancelled() {
            return self.update(&state, request, tells_all).await;
        }
        if self.is_ended_here(&state) {
            // That stands for what the operator knew of.
            let (now, had) = (request.alert.clone(), state.had().clone());
            if !spawn_blocking(move || ground::goes_beyond(&now, &had)).await? {
                return Ok(());
            }
            request.hold = true;
        }
        self.raise(request).await
    }

    fn is_ended_here(&self, state: &State) -> bool {
        state.is_cancelled() && state.current.author != self.caller.name
    }

    /// Whether an operator here has cancelled the first copy. Then the next needs approval, and both
    /// agencies are told.
    async fn follows_one_ended_here(&mut self) -> Result<bool> {
        let first = format!("{}:{}", self.taken.peer, self.taken.alert);
        let is_so = self.state(Some(&first)).await?.is_some_and(|it| self.is_ended_here(&it));
        if is_so {
            self.awaited = Some(format!(
                "an operator at {} cancelled `{first}`. It has grown since, and is a new alert \
                 there, which nobody has approved",
                self.neighbours.agency
            ));
        }
        Ok(is_so)
    }

    /// `None` too if the id belongs to an alert that this peer did not raise.
    pub async fn state(&self, id: Option<&str>) -> Result<Option<State>> {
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

    async fn raise(&mut self, mut request: Request) -> Result<()> {
        if self.expires.is_none() {
            return Ok(());
        }
        let (alerts, peer) = (&self.neighbours.alerts, &self.taken.peer);
        let refusal = || Problem::forbidden(format!("no alerts are taken from `{peer}`"));
        let mode = self.mode.ok_or_else(refusal)?;
        request.alert.drill |= mode == AlertMode::Drill;
        request.hold |= mode == AlertMode::Hold;
        // An outline is coarse, so many offers are for nobody.
        if request.alert.follow == Some(true)
            || alerts::reaches_anyone(alerts, request.alert.clone()).await?
        {
            request.hold |= self.follows_one_ended_here().await?;
            request.warnings.extend(self.awaited.clone());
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
    pub fn is_held(&self, state: &State) -> bool {
        match self.mode {
            Some(AlertMode::Live) => false,
            Some(AlertMode::Hold) => true,
            _ => !state.current.content.drill,
        }
    }

    async fn update(&mut self, state: &State, mut request: Request, tells_all: bool) -> Result<()> {
        let alerts = &self.neighbours.alerts;
        if state.sent.is_none() {
            request.hold |= self.follows_one_ended_here().await?;
        }
        // What was rejected is not put up again only because a part of it has ended since.
        if let Some(rejected) = copies::rejected(alerts, state.id.as_str()).await?
            && request.alert.expires == rejected.expires
            && says_no_more(&request.alert, &rejected)
            && state.sent.as_ref().is_none_or(|sent| !says_no_more(&request.alert, &sent.content))
        {
            return Ok(());
        }
        (request.hold, request.holds_only_news) = (request.hold || self.is_held(state), true);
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
}

/// Whether `other` has all the words of `alert`, each for the same ground or more.
fn says_no_more(alert: &Alert, other: &Alert) -> bool {
    let is_in = |block: &Block, wider: &Block| {
        (&block.text, &block.translations) == (&wider.text, &wider.translations)
            && block.severity == wider.severity
            && block.area.shapes.iter().all(|shape| wider.area.shapes.contains(shape))
    };
    (&alert.hazard, &alert.attributes, alert.reach)
        == (&other.hazard, &other.attributes, other.reach)
        && other.except.iter().all(|area| alert.except.contains(area))
        && alert.blocks.iter().all(|block| other.blocks.iter().any(|wider| is_in(block, wider)))
}
