//! What can happen to one incident. There is no I/O here: an [`IncidentEdit`] collects what to
//! write and whom to notify, and the transaction does both.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use hailer_core::fitness::{Action, Candidate, Rating, Services, State};
use hailer_core::{Key, SubscriberId};

use super::cache::FleetCache;
use super::details::Details;
use super::incident::{Assignment, Explanation, Incident, IncidentState};
use crate::platform::problem::{Problem, Result};

/// What the dispatch rules work with during one transaction.
pub(super) struct DispatchContext<'a> {
    pub cache: &'a mut FleetCache,
    pub services: &'a Services,
    pub now: DateTime<Utc>,
}

/// An incident that is being changed, and what has changed so far.
pub(super) struct IncidentEdit {
    pub incident: Incident,
    /// Its own fields or state have changed, or it is new.
    pub revised: bool,
    /// Indexes into the incident's assignments.
    pub changed_assignments: BTreeSet<usize>,
    /// The assignments whose unit has to be notified.
    pub to_notify: BTreeSet<usize>,
    pub choices: Vec<Explanation>,
}

impl From<Incident> for IncidentEdit {
    fn from(incident: Incident) -> Self {
        let (revised, changed_assignments, to_notify, choices) = Default::default();
        Self { incident, revised, changed_assignments, to_notify, choices }
    }
}

impl IncidentEdit {
    /// Whether there is anything to write. A change of proposals always comes with a choice.
    pub fn is_changed(&self) -> bool {
        self.revised || !self.changed_assignments.is_empty() || !self.choices.is_empty()
    }

    pub fn frees_a_unit(&self) -> bool {
        let assignments = &self.incident.assignments;
        self.changed_assignments.iter().any(|&number| !assignments[number].state.holds_unit())
    }

    pub fn ensure_open(&self) -> Result<()> {
        match self.incident.state {
            IncidentState::Open => Ok(()),
            IncidentState::Closed => {
                Err(Problem::conflict(format!("the incident `{}` is closed", self.incident.id)))
            }
        }
    }

    fn number_of(&self, unit: &SubscriberId) -> Result<usize> {
        self.incident.number_of(unit.as_str()).ok_or_else(|| {
            let id = &self.incident.id;
            Problem::conflict(format!("the unit `{unit}` was not offered the incident `{id}`"))
        })
    }

    /// Reserves a unit and marks it to be notified. A unit that is asked again keeps its place in
    /// the list.
    pub fn offer(
        &mut self,
        context: &mut DispatchContext<'_>,
        key: Key,
        measured: Option<&Candidate>,
    ) {
        let Some(unit) = context.cache.fleet.get(key) else { return };
        let assignment = Assignment {
            unit_key: key.0,
            withdrawn: false,
            unit: unit.id.clone(),
            service: unit.service.clone(),
            state: State::Offered,
            fitness: measured.map(|candidate| candidate.fitness),
            eta_s: measured.map(|candidate| candidate.eta_s),
            offered_at: context.now,
            answer_by: context.now + context.services.get(&unit.service).timeout.delta(),
            accepted_at: None,
            arrived_at: None,
            ended_at: None,
            rating: None,
            delivery: None,
            told_at: None,
        };
        let assignments = &mut self.incident.assignments;
        // A job that was done stays on record, even if its unit is called back.
        let earlier = assignments.iter().position(|a| a.unit_key == key.0 && !a.state.meets_need());
        let number = earlier.unwrap_or(assignments.len());
        match earlier {
            Some(number) => {
                let delivery = assignments[number].delivery;
                assignments[number] = Assignment { delivery, ..assignment };
            }
            None => assignments.push(assignment),
        }
        if !self.incident.drill {
            context.cache.update_unit(key, |unit_state| unit_state.busy = true);
        }
        self.changed_assignments.insert(number);
        self.to_notify.insert(number);
    }

    /// Applies a unit's answer, or an operator's release.
    pub fn apply_action(
        &mut self,
        context: &mut DispatchContext<'_>,
        unit: &SubscriberId,
        action: Action,
    ) -> Result<()> {
        let number = self.number_of(unit)?;
        let next = self.incident.assignments[number].state.after(action);
        let next = next.map_err(|error| Problem::conflict(format!("`{unit}`: {error}")))?;
        self.transition(context, number, next);
        Ok(())
    }

    fn transition(&mut self, context: &mut DispatchContext<'_>, number: usize, state: State) {
        let (assignment, now) = (&mut self.incident.assignments[number], context.now);
        if std::mem::replace(&mut assignment.state, state) == state {
            return;
        }
        self.changed_assignments.insert(number);
        if state.holds_unit() {
            assignment.accepted_at.get_or_insert(now);
            assignment.arrived_at =
                assignment.arrived_at.or((state == State::Arrived).then_some(now));
            return;
        }
        assignment.ended_at = Some(now);
        if state != State::Cleared {
            self.to_notify.insert(number);
        }
        if !self.incident.drill {
            context.cache.update_unit(Key(assignment.unit_key), |unit_state| {
                unit_state.busy = false;
                if let Some(since) = assignment.accepted_at {
                    unit_state.record.worked(since, now, context.services.get(&assignment.service));
                }
            });
        }
    }

    /// The assignments that hold their unit.
    fn active(&self) -> Vec<usize> {
        let assignments = &self.incident.assignments;
        (0..assignments.len()).filter(|&number| assignments[number].state.holds_unit()).collect()
    }

    /// Stands down the units that have not answered in time, or never will.
    pub fn time_out_offers(&mut self, context: &mut DispatchContext<'_>) {
        for number in self.active() {
            let assignment = &self.incident.assignments[number];
            if assignment.withdrawn && !self.changed_assignments.contains(&number) {
                self.transition(context, number, State::Released);
            } else if assignment.answer_by <= context.now
                && let Ok(state) = assignment.state.after(Action::TimeOut)
            {
                self.transition(context, number, state);
            }
        }
    }

    /// Applies new details, and notifies the units again. Where a need has been lowered, surplus
    /// units that have not arrived are stood down: first those that have not answered, then the
    /// least fit.
    pub fn revise(&mut self, context: &mut DispatchContext<'_>, details: Details) -> Result<()> {
        if details == self.incident.details {
            return Ok(());
        }
        self.ensure_open()?;
        let before = std::mem::replace(&mut self.incident.details, details);
        self.revised = true;
        let mut active = self.active();
        self.to_notify.extend(&active);
        active.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|number| &self.incident.assignments[number]);
            let fitness = |assignment: &Assignment| assignment.fitness.unwrap_or(0.0);
            (a.accepted_at.is_some().cmp(&b.accepted_at.is_some()))
                .then(fitness(a).total_cmp(&fitness(b)))
        });
        for number in active {
            let Assignment { service, arrived_at, .. } = &self.incident.assignments[number];
            let needed = self.incident.needed(service);
            let lowered = before.needs.get(service).is_some_and(|&before| needed < before);
            if lowered && arrived_at.is_none() && self.incident.sent(service) > needed {
                self.transition(context, number, State::Released);
            }
        }
        Ok(())
    }

    /// Stands down every unit that has not cleared.
    pub fn close(&mut self, context: &mut DispatchContext<'_>) {
        if self.incident.state == IncidentState::Open {
            self.active()
                .into_iter()
                .for_each(|number| self.transition(context, number, State::Released));
            (self.incident.state, self.incident.closed_at) =
                (IncidentState::Closed, Some(context.now));
            self.incident.proposals.clear();
            self.revised = true;
        }
    }

    pub fn rate(
        &mut self,
        context: &mut DispatchContext<'_>,
        unit: &SubscriberId,
        rating: Rating,
    ) -> Result<()> {
        let number = self.number_of(unit)?;
        let assignment = &mut self.incident.assignments[number];
        let was_there = assignment.state == State::Released && assignment.arrived_at.is_some();
        if assignment.state != State::Cleared && !was_there {
            let state = assignment.state;
            return Err(Problem::conflict(format!(
                "`{unit}` can be rated once it has cleared, and its assignment is `{state}`"
            )));
        }
        let earlier = assignment.rating.replace(rating);
        if earlier != Some(rating) {
            self.changed_assignments.insert(number);
            if !self.incident.drill {
                context
                    .cache
                    .update_unit(Key(assignment.unit_key), |s| s.record.rated(rating, earlier));
            }
        }
        Ok(())
    }
}
