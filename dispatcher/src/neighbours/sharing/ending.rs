//! Ending a peer's alert here, whole or in part, as far as the peer has spoken for the people here.

use hailer_core::AlertId;
use hailer_formats::alert::{Alert, AreaSpec};
use tokio::task::spawn_blocking;

use super::cuts::{self, Cut};
use super::ground::{Ground, area_of, gaps, patches, reach};
use super::own_copy::{OwnCopy, State};
use crate::alerts::offer::{Ending, Offer};
use crate::alerts::{self, CancelReason, Cancellation, versions};
use crate::platform::db;
use crate::platform::problem::Result;

/// How many replacements of replacements are followed.
const MAX_SUCCESSORS: usize = 10;

/// What has become of the alert that replaces another.
enum Successor {
    InForce(AlertId),
    /// The peer has ended that too.
    Ended(Box<Ending>),
    Awaited,
}

/// An ending whose ground cannot be read speaks for none.
async fn ground_of(ending: &Ending) -> Result<Option<Alert>> {
    let Some(json) = ending.ground.clone() else { return Ok(None) };
    Ok(spawn_blocking(move || Alert::from_json(json.get().as_bytes())).await?.ok().map(|it| it.0))
}

impl OwnCopy<'_> {
    /// Applies the partial cancels behind the peer's version `now`. It returns the cuts that wait for a
    /// replacement.
    pub async fn end_parts(
        &mut self,
        state: &mut State,
        parts: &[Ending],
        now: &Alert,
    ) -> Result<Vec<Cut>> {
        // The newest word for a place goes first, and an area is more exact than a block.
        let mut parts = Vec::from_iter(parts.iter().rev());
        parts.sort_by_key(|part| part.area.is_none());
        let mut waiting = Vec::new();
        for part in parts {
            if state.is_cancelled() {
                break;
            }
            let (had, now, ground) = (state.had().clone(), now.clone(), ground_of(part).await?);
            let (area, names) = (part.area.clone(), part.blocks.clone());
            let cutting = move || match (area, ground) {
                (Some(area), _) => AreaSpec::from_json(&area, &mut Vec::new())
                    .map_or(Vec::new(), |area| cuts::of_area(area, &had, &now)),
                (None, Some(ended)) => cuts::of_blocks(&names, &ended, &had, &now),
                (None, None) => Vec::new(),
            };
            let cuts = spawn_blocking(cutting).await?;
            if cuts.is_empty() {
                continue;
            }
            let mut cancellation = Cancellation::new(part.reason);
            if part.reason == CancelReason::Replaced {
                match self.successor(state, part).await? {
                    Successor::InForce(id) => cancellation.replaced_by = Some(id),
                    Successor::Ended(_) => cancellation.reason = CancelReason::Ended,
                    Successor::Awaited => {
                        waiting.extend(cuts);
                        continue;
                    }
                }
            }
            for cut in cuts {
                self.cut(state, part, cancellation.clone(), cut).await?;
            }
            if let Some(after) = self.state(Some(state.id.as_str())).await? {
                *state = after;
            }
        }
        Ok(waiting)
    }

    pub async fn end(&mut self, mut state: State, ending: &Ending) -> Result<()> {
        let (mut reason, mut ground) = (ending.reason, ground_of(ending).await?);
        let mut waiting = Vec::new();
        if let Some(last) = ground.as_ref().filter(|_| reason != CancelReason::Error) {
            waiting = self.end_parts(&mut state, &ending.earlier, last).await?;
        }
        if state.is_cancelled() {
            self.awaited = None;
            return Ok(());
        }
        let mut replaced_by = None;
        if reason == CancelReason::Replaced {
            match self.successor(&state, ending).await? {
                Successor::InForce(id) => replaced_by = Some(id),
                Successor::Ended(last) if last.reason == CancelReason::AllClear => {
                    (reason, ground) = (last.reason, ground_of(&last).await?);
                }
                Successor::Ended(_) => reason = CancelReason::Ended,
                Successor::Awaited => return Ok(()),
            }
        }
        let mut cancellation = Cancellation { replaced_by, ..Cancellation::new(reason) };
        let (had, is_waiting) = (state.had().clone(), !waiting.is_empty());
        let dividing = move || {
            let Some(ground) = ground else { return (false, AreaSpec::default()) };
            let (mut spoken, unspoken) = cuts::spoken_for(&had, &ground);
            // Of the other shapes, it speaks for what lies in its own.
            let (rest, gaps) =
                (Ground::of(unspoken.iter().map(|it| it.shape)), Ground::of(gaps(&ground)));
            spoken.extend(patches(&ground).into_iter().filter(|it| {
                unspoken.iter().all(|own| own.shape != it.shape)
                    && rest.is_near(it.shape, 0.0)
                    && !gaps.is_near(it.shape, 0.0)
            }));
            let kept =
                patches(&had).into_iter().filter(|it| waiting.iter().any(|cut| cut.takes(it)));
            let kept = Ground::of(kept.map(|it| it.shape));
            let free = spoken.iter().filter(|it| !kept.is_near(it.shape, 2.0 * reach(&had)));
            (unspoken.is_empty(), area_of(free.map(|it| it.shape)))
        };
        let (is_for_all, spoken) = spawn_blocking(dividing).await?;
        // People here may be under an older version, in places that the peer has not spoken of.
        let has_own_words = is_for_all || reason == CancelReason::Error;
        if is_waiting || reason == CancelReason::AllClear && !is_for_all {
            if !spoken.is_empty() {
                self.cut(&state, ending, cancellation, Cut::Area(spoken)).await?;
            }
            if is_waiting {
                return Ok(());
            }
            cancellation = Cancellation::new(CancelReason::Ended);
        }
        self.cancel(&state, Some(ending).filter(|_| has_own_words), cancellation).await
    }

    /// What cannot be cut out is left to the update or cancel that follows.
    async fn cut(
        &self,
        state: &State,
        ending: &Ending,
        mut cancellation: Cancellation,
        cut: Cut,
    ) -> Result<()> {
        match cut {
            Cut::Area(area) => cancellation.area = Some(area.to_json()),
            Cut::Blocks(names) => cancellation.blocks = Some(names),
        }
        match self.cancel(state, Some(ending), cancellation).await {
            Err(problem) if problem.is_transient() => Err(problem),
            _ => Ok(()),
        }
    }

    async fn cancel(
        &self,
        state: &State,
        words: Option<&Ending>,
        mut cancellation: Cancellation,
    ) -> Result<()> {
        let (alerts, mut worded) = (&self.neighbours.alerts, cancellation.clone());
        // A cancel is never held, so it must not carry words that nobody here has approved.
        if let Some(ending) = words.filter(|it| it.reason == worded.reason && !self.is_held(state))
        {
            ending.word(&mut worded);
        }
        match alerts::cancel(alerts, &self.caller, &state.id, worded).await {
            Err(problem) if !problem.is_transient() => {
                // Neither bad words nor a successor that has just gone may keep it in force.
                (cancellation.reason, cancellation.replaced_by) = (CancelReason::Ended, None);
                alerts::cancel(alerts, &self.caller, &state.id, cancellation).await.map(drop)
            }
            outcome => outcome.map(drop),
        }
    }

    /// If it is awaited, both agencies are told so.
    async fn successor(&mut self, state: &State, ending: &Ending) -> Result<Successor> {
        if state.sent.is_none() {
            return Ok(Successor::Ended(Box::new(Ending::plain())));
        }
        let (mut name, mut since) = (ending.replaced_by.clone(), ending.successor_version);
        for _ in 0..MAX_SUCCESSORS {
            let found = sqlx::query_as(
                "SELECT own_id, number >= $3 AND cause IS NULL AND coalesce(due_at > now(), true),
                        CASE WHEN starts_with(offer, '{\"ended\"') AND number >= $3 THEN offer END
                 FROM taken_alerts WHERE peer = $1 AND alert = $2 ORDER BY raised_at DESC LIMIT 1",
            );
            let found = found.bind(&self.taken.peer).bind(name.clone()).bind(since);
            let found: Option<(Option<String>, bool, Option<String>)> =
                db::with_timeout(found.fetch_optional(&self.neighbours.db)).await?;
            let Some((id, is_taken, offer)) = found else { break };
            if let Some(Ok(Offer::Ended(last))) = offer.map(|it| serde_json::from_str(&it)) {
                if last.reason != CancelReason::Replaced {
                    return Ok(Successor::Ended(last));
                }
                (name, since) = (last.replaced_by, last.successor_version);
                continue;
            }
            let copy = self.state(id.as_deref()).await?;
            let Some(copy) = copy.filter(|it| is_taken && it.is_in_force()) else { break };
            let is_sent = versions::is_last_update_sent(&self.neighbours.alerts, copy.id.as_str());
            let is_sent = db::with_timeout(is_sent).await?;
            match (state.had().drill, copy.had().drill) {
                (true, false) => return Ok(Successor::Ended(Box::new(Ending::plain()))),
                (old, new) if is_sent && old == new => return Ok(Successor::InForce(copy.id)),
                _ => break,
            }
        }
        let name = name.map_or("an alert that was not offered".into(), |name| format!("`{name}`"));
        self.awaited = Some(format!(
            "it is replaced by {name}, which is not in force at {}. Until that is, `{}` stays, unless \
             it expires or an operator there cancels it",
            self.neighbours.agency, state.id
        ));
        Ok(Successor::Awaited)
    }
}
