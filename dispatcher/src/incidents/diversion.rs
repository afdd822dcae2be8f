//! Taking a unit that is on its way to one incident for a more urgent one.

use std::cmp::Ordering;
use std::collections::HashSet;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::{Candidate, Choice, Divert, Mode, Reason, State};
use hailer_core::{Key, SubscriberId};

use super::choosing::ineligible;
use super::edit::{DispatchContext, IncidentEdit};
use super::incident::{Assignment, Diversion, Explanation, How, Incident};
use crate::platform::problem::{Problem, Result};

/// How many units beyond those that could be used are timed by road.
const RUNNERS_UP: usize = 4;
/// A unit that has driven for longer than this without a report could be anywhere on its way.
const MAX_UNSEEN: TimeDelta = TimeDelta::minutes(2);

/// A unit that has been sent to a live incident, and has not arrived.
#[derive(sqlx::FromRow)]
pub(super) struct EnRoute {
    pub unit_key: i32,
    pub incident: String,
    pub priority: i32,
    accepted_at: Option<DateTime<Utc>>,
}

impl EnRoute {
    /// Brings those that were `stored` up to date with the incidents that are being changed.
    pub fn with_edits(mut stored: Vec<Self>, edits: &[IncidentEdit]) -> Vec<Self> {
        let loaded: HashSet<&str> = edits.iter().map(|edit| edit.incident.id.as_str()).collect();
        stored.retain(|unit| !loaded.contains(unit.incident.as_str()));
        for incident in edits.iter().map(|edit| &edit.incident).filter(|it| !it.drill) {
            let sent = incident.assignments.iter().filter(|a| a.state.is_en_route());
            let own = sent.filter_map(|a| Some((a.unit_key?, a)));
            stored.extend(own.map(|(key, a)| Self {
                unit_key: key.cast_signed(),
                incident: incident.id.to_string(),
                priority: incident.details.priority.into(),
                accepted_at: a.accepted_at,
            }));
        }
        stored
    }

    fn key(&self) -> Key {
        Key(self.unit_key.cast_unsigned())
    }
}

/// A unit that an incident is about to take. The transaction finds the incident that has it.
pub(super) struct Taking {
    pub key: Key,
    measured: Option<Candidate>,
    /// The incident's own unit that it takes the place of.
    rival: Option<Key>,
    by_hand: bool,
}

impl DispatchContext<'_> {
    fn knows_place(&self, key: Key, accepted_at: Option<DateTime<Utc>>) -> bool {
        let seen_at = self.cache.fleet.get(key).and_then(|unit| Some(unit.fix.as_ref()?.at));
        accepted_at.is_none() || seen_at.max(accepted_at) >= Some(self.now - MAX_UNSEEN)
    }
}

impl Incident {
    fn en_route(&self, service: &str) -> impl Iterator<Item = (Key, Option<DateTime<Utc>>)> {
        let own =
            self.assignments.iter().filter(move |a| a.service == service && a.state.is_en_route());
        own.filter_map(|a| Some((a.key()?, a.accepted_at)))
    }

    /// The index of the assignment by which it holds this unit.
    pub(super) fn holding(&self, key: Key) -> Option<usize> {
        self.assignments.iter().position(|a| a.key() == Some(key) && a.state.holds_unit())
    }
}

impl IncidentEdit {
    /// Suggests or takes the units `en_route` to less urgent calls that would be sooner by the
    /// margin than the `free` ones that are about to be sent, or than the incident's own. A free
    /// one that is no longer needed is removed.
    pub fn consider_diversions(
        &mut self,
        context: &DispatchContext<'_>,
        service: &str,
        en_route: &mut Vec<EnRoute>,
        free: &mut Vec<(Key, Candidate)>,
        had_suggestions: bool,
    ) -> Option<Explanation> {
        let (incident, rules) = (&self.incident, context.services.get(service));
        if rules.divert == Divert::Never || incident.drill {
            return None;
        }
        let is_auto = rules.divert == Divert::Auto && rules.mode == Mode::Auto;
        let wanted = incident.missing(service);
        // Left to itself, Hailer turns an incident's own unit round only if the call has changed.
        let own = incident.en_route(service).filter(|_| self.is_reassessed || !is_auto);
        let own = Vec::from_iter(
            own.filter(|&(key, since)| context.knows_place(key, since)).map(|it| it.0),
        );
        if wanted == 0 && own.is_empty() {
            return None;
        }

        // All that it has had count as tried, so no unit is taken back.
        let tried = incident.assignments.iter().filter_map(Assignment::key).collect();
        let mut call = context.call(&incident.details, service, tried);
        call.takes_busy = true;
        let less_urgent = en_route.iter().filter(|unit| {
            unit.priority > incident.details.priority.into()
                && context.knows_place(unit.key(), unit.accepted_at)
        });
        let assess = |unit: &EnRoute| {
            Some((
                unit.key(),
                call.assess(unit.key(), context.cache.fleet.get(unit.key())?).ok()?.eta_s,
            ))
        };
        let mut nearest = Vec::from_iter(less_urgent.filter_map(assess));
        nearest.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        nearest.truncate(wanted as usize + own.len() + RUNNERS_UP);
        let is_in_question = !own.is_empty() && (self.is_reassessed || had_suggestions);
        if nearest.is_empty() && !is_in_question {
            return None;
        }

        let mut for_spare = context.call_for(incident, service);
        // A unit that was stood down may be the right one for the call as it now is.
        for released in
            incident.assignments.iter().filter(|a| is_in_question && a.state == State::Released)
        {
            released.key().map(|key| for_spare.tried.remove(&key));
        }
        for_spare.tried.extend(free.iter().map(|it| it.0));
        let spare = context.best(&for_spare, 1).pop().map(|it| it.0);
        let keys = nearest.iter().map(|it| it.0).chain(free.iter().map(|it| it.0));
        let mut compared = context.measure(&call, keys.chain(own.iter().copied()).chain(spare));
        compared.sort_by(|a, b| a.1.eta_s.total_cmp(&b.1.eta_s));
        let is_taken = |key: Key| nearest.iter().any(|it| it.0 == key);
        let mut takeable = compared.iter().filter(|it| is_taken(it.0)).peekable();
        let rivals = compared.iter().rev().filter(|it| !is_taken(it.0) && Some(it.0) != spare);
        let mut spare = compared.iter().find(|it| Some(it.0) == spare);
        let vacancies = std::iter::repeat_n(None, wanted as usize - free.len());

        let mut chosen = Vec::new();
        for rival in vacancies.chain(rivals.map(Some)) {
            let [rival_s, spare_s] =
                [rival, spare].map(|unit| unit.map_or(f64::INFINITY, |it| it.1.eta_s));
            // No call is robbed to gain what a free unit would gain as well.
            let taken =
                takeable.next_if(|it| rules.is_worth_diverting(it.1.eta_s, rival_s.min(spare_s)));
            let is_own = rival.is_some_and(|it| own.contains(&it.0));
            let Some((key, unit)) = taken.or_else(|| {
                spare.take_if(|_| is_own && rules.is_worth_diverting(spare_s, rival_s))
            }) else {
                break;
            };
            if is_auto {
                let rival = rival.map(|it| it.0);
                free.retain(|it| Some(it.0) != rival);
                en_route.retain(|it| it.key() != *key);
                chosen.push(unit.unit.clone());
                self.taking.push(Taking {
                    key: *key,
                    measured: Some(unit.clone()),
                    rival,
                    by_hand: false,
                });
            } else {
                self.incident.diversions.push(Diversion {
                    unit: unit.unit.clone(),
                    service: service.to_owned(),
                    from: en_route.iter().find(|it| it.key() == *key).map(|it| it.incident.clone()),
                    eta_s: unit.eta_s,
                    eta_source: unit.eta_source,
                    in_place_of: rival.map(|it| it.1.unit.clone()),
                    sooner_s: rival.map(|_| rival_s - unit.eta_s),
                });
            }
        }
        let mut choice = Choice::default();
        choice.ranked = compared;
        let count = chosen.len() as u32;
        (count > 0).then(|| {
            Explanation::new(context.now, service, How::Diverted, count, &choice, None)
                .choosing(chosen)
        })
    }

    /// An operator's diversion. If the incident has all that it needs, the unit takes the place of
    /// the slowest that has not arrived.
    pub fn divert(
        &mut self,
        context: &DispatchContext<'_>,
        key: Key,
        id: &SubscriberId,
    ) -> Result<()> {
        if self.has(id, State::holds_unit) {
            return Ok(());
        }
        self.ensure_open()?;
        self.ensure_own()?;
        if self.incident.drill {
            return Err(Problem::conflict("a drill takes no unit from another incident"));
        }
        let unit = context.cache.fleet.get(key).ok_or_else(|| Problem::unknown("unit", id))?;
        if !unit.on_duty {
            return Err(ineligible(id, Reason::OffDuty));
        }
        let call = context.call_for(&self.incident, &unit.service);
        let own = match self.incident.missing(&unit.service) {
            0 => context.measure(&call, self.incident.en_route(&unit.service).map(|it| it.0)),
            _ => Vec::new(),
        };
        let rival = own.into_iter().max_by(|a, b| a.1.eta_s.total_cmp(&b.1.eta_s)).map(|it| it.0);
        let measured = context.measure_one(&call, key);
        self.taking.push(Taking { key, measured, rival, by_hand: true });
        self.explain_operator(context, &unit.service, How::Diverted, vec![id.clone()]);
        Ok(())
    }

    /// Moves the unit here from the incident that has it, if one still does.
    pub fn take(
        &mut self,
        context: &mut DispatchContext<'_>,
        taking: &Taking,
        from: Option<&mut Self>,
    ) -> Result<()> {
        let diverted_from = from.as_ref().map(|from| from.incident.id.to_string());
        if let Some(from) = from {
            from.give_up(context, taking.key, &self.incident)?;
        }
        if let Some(number) = taking.rival.and_then(|rival| self.incident.holding(rival)) {
            self.transition(context, number, State::Released);
        }
        if let Some(number) = self.offer(context, taking.key, taking.measured.as_ref()) {
            let assignment = &mut self.incident.assignments[number];
            assignment.diverted_from = diverted_from;
            assignment.waits |= taking.by_hand;
            assignment.by_hand = taking.by_hand;
        }
        Ok(())
    }

    fn give_up(
        &mut self,
        context: &mut DispatchContext<'_>,
        key: Key,
        to: &Incident,
    ) -> Result<()> {
        let Some(number) = self.incident.holding(key) else { return Ok(()) };
        let (id, priority) = (&self.incident.id, self.incident.details.priority);
        let assignment = &mut self.incident.assignments[number];
        let refusal = match priority.cmp(&to.details.priority) {
            _ if !assignment.state.is_en_route() => format!("has already arrived at `{id}`"),
            Ordering::Less => format!("is on its way to `{id}`, which is more urgent"),
            Ordering::Equal if assignment.diverted_from.is_some() => {
                format!("has already been diverted to `{id}`, which is as urgent")
            }
            _ => {
                assignment.diverted_to = Some(to.id.to_string());
                self.transition(context, number, State::Released);
                return Ok(());
            }
        };
        Err(Problem::conflict(format!("the unit `{}` {refusal}", assignment.unit)))
    }
}
