//! What can happen to one incident. There is no I/O here: an [`IncidentEdit`] collects what to
//! write and whom to notify, and the transaction does both.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use hailer_core::fitness::{Action, Candidate, Rating, Services, State};
use hailer_core::{Key, SubscriberId};

use super::cache::FleetCache;
use super::details::Details;
use super::diversion::Taking;
use super::facilities::FacilityId;
use super::incident::{Assignment, Explanation, Incident, IncidentState};
use super::namesakes::Whose;
use super::roads::RoadTimes;
use crate::platform::problem::{Problem, Result};

/// What the dispatch rules work with during one transaction.
pub(super) struct DispatchContext<'a> {
    pub cache: &'a mut FleetCache,
    pub services: &'a Services,
    pub roads: &'a RoadTimes,
    pub now: DateTime<Utc>,
}

/// An incident that is being changed, and what has changed so far.
pub(super) struct IncidentEdit {
    pub incident: Incident,
    /// Its own fields or state have changed, or it is new.
    pub revised: bool,
    /// It has become more urgent, or has moved.
    pub is_reassessed: bool,
    /// Indexes into the incident's assignments.
    pub changed_assignments: BTreeSet<usize>,
    /// Those of them whose state has changed.
    pub moved: BTreeSet<usize>,
    /// The assignments whose unit has to be notified.
    pub to_notify: BTreeSet<usize>,
    /// The facilities that have to be notified, each of an assignment.
    pub to_inform: BTreeSet<(usize, FacilityId)>,
    pub choices: Vec<Explanation>,
    pub taking: Vec<Taking>,
    pub suggestions_changed: bool,
}

impl From<Incident> for IncidentEdit {
    fn from(incident: Incident) -> Self {
        let (revised, is_reassessed, suggestions_changed) = (false, false, false);
        let (changed_assignments, moved, to_notify, to_inform, choices, taking) =
            Default::default();
        Self {
            incident,
            revised,
            is_reassessed,
            changed_assignments,
            moved,
            to_notify,
            to_inform,
            choices,
            taking,
            suggestions_changed,
        }
    }
}

impl IncidentEdit {
    /// Whether there is anything to write. A change of proposals always comes with a choice.
    pub fn is_changed(&self) -> bool {
        self.revised
            || !self.changed_assignments.is_empty()
            || !self.choices.is_empty()
            || self.suggestions_changed
    }

    pub fn has_messages(&self) -> bool {
        !self.to_notify.is_empty() || !self.to_inform.is_empty()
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

    /// Refuses to change a neighbour's call, or to send it more than it has claimed.
    pub fn ensure_own(&self) -> Result<()> {
        let id = &self.incident.id;
        self.incident.for_agency.as_ref().map_or(Ok(()), |agency| {
            Err(Problem::conflict(format!(
                "the incident `{id}` is a call of `{agency}`, which alone can change it or ask for more"
            )))
        })
    }

    /// Reserves a unit and marks it to be notified. A unit that is asked again keeps its place in
    /// the list. Returns that place.
    pub fn offer(
        &mut self,
        context: &mut DispatchContext<'_>,
        key: Key,
        measured: Option<&Candidate>,
    ) -> Option<usize> {
        let unit = context.cache.fleet.get(key)?;
        let rules = context.services.get(&unit.service);
        if !unit.reachable {
            self.incident
                .warnings
                .push(format!("no broker can reach `{}`: tell it another way", unit.id));
        }
        let assignment = Assignment {
            unit_key: Some(key.0),
            fitness: measured.map(|candidate| candidate.fitness),
            eta_s: measured.map(|candidate| candidate.eta_s),
            eta_source: measured.map(|candidate| candidate.eta_source),
            waits: rules.wait_if_undelivered || self.incident.reaches_nobody(),
            ..Assignment::offered(&unit.id, &unit.service, context.now, rules.timeout.delta())
        };
        let assignments = &mut self.incident.assignments;
        // A job that was done stays on record, even if its unit is called back.
        let earlier =
            assignments.iter().position(|a| a.key() == Some(key) && !a.state.meets_need());
        let number = earlier.unwrap_or(assignments.len());
        match earlier {
            Some(number) => {
                let earlier = &assignments[number];
                // It is asked again for want of any other, so there is nobody to move on to.
                let waits = assignment.waits || earlier.state == State::TimedOut;
                assignments[number] =
                    Assignment { delivery: earlier.delivery, waits, ..assignment };
            }
            None => assignments.push(assignment),
        }
        if !self.incident.drill {
            context.cache.update_unit(key, |unit_state| unit_state.busy = true);
        }
        self.changed_assignments.insert(number);
        self.moved.insert(number);
        self.to_notify.insert(number);
        Some(number)
    }

    /// An operator's release.
    pub fn release(
        &mut self,
        context: &mut DispatchContext<'_>,
        unit: &SubscriberId,
        whose: Whose<'_>,
    ) -> Result<()> {
        let number = self.number_of_any(unit, whose)?;
        let next = self.incident.assignments[number].state.after(Action::Release);
        let next = next.map_err(|error| Problem::conflict(format!("`{unit}`: {error}")))?;
        self.transition(context, number, next);
        Ok(())
    }

    pub fn transition(&mut self, context: &mut DispatchContext<'_>, number: usize, state: State) {
        self.transition_at(context, number, state, context.now);
    }

    pub fn transition_at(
        &mut self,
        context: &mut DispatchContext<'_>,
        number: usize,
        state: State,
        at: DateTime<Utc>,
    ) {
        let assignment = &mut self.incident.assignments[number];
        let before = std::mem::replace(&mut assignment.state, state);
        if before == state {
            return;
        }
        if (before, state) == (State::Transporting, State::Released)
            && assignment.destination_at.is_none()
            && assignment.agency.is_none()
        {
            self.incident.warnings.push(format!(
                "`{}` was carrying a patient, and now counts as free",
                assignment.unit
            ));
        }
        self.changed_assignments.insert(number);
        self.moved.insert(number);
        if state.holds_unit() {
            assignment.accepted_at.get_or_insert(at);
            assignment.arrived_at =
                assignment.arrived_at.or((state == State::Arrived).then_some(at));
            return;
        }
        assignment.ended_at = Some(at);
        if state != State::Cleared {
            self.to_notify.insert(number);
        }
        if let Some(key) = assignment.key().filter(|_| !self.incident.drill) {
            context.cache.update_unit(key, |unit_state| {
                unit_state.busy = false;
                if let Some(since) = assignment.accepted_at {
                    unit_state.record.worked(since, at, context.services.get(&assignment.service));
                }
            });
        }
        if assignment.destination_at.is_none() {
            self.inform_destination(number);
        }
    }

    /// Marks the facility that the unit is bound for, if there is one, to be notified.
    pub fn inform_destination(&mut self, number: usize) {
        let destination = self.incident.assignments[number].destination.clone();
        self.to_inform.extend(destination.map(|facility| (number, facility)));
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
            let is_as_stored = !self.changed_assignments.contains(&number);
            if assignment.withdrawn && is_as_stored {
                self.transition(context, number, State::Released);
            } else if (assignment.answer_by <= context.now
                || assignment.is_undelivered() && is_as_stored)
                && let Ok(state) = assignment.state.after(Action::TimeOut)
            {
                self.transition(context, number, state);
            }
        }
    }

    /// Applies new details, and notifies the units again. Where a need has been lowered, surplus
    /// units that have not arrived are stood down.
    pub fn revise(&mut self, context: &mut DispatchContext<'_>, details: Details) -> Result<()> {
        if details == self.incident.details {
            return Ok(());
        }
        self.ensure_open()?;
        let before = std::mem::replace(&mut self.incident.details, details);
        self.revised = true;
        let after = &self.incident.details;
        let has_moved = after.at != before.at;
        self.is_reassessed = after.priority < before.priority || has_moved;
        for number in self.active() {
            if has_moved && self.incident.assignments[number].state.is_en_route() {
                self.measure_again(context, number);
            }
            self.to_notify.insert(number);
            if self.incident.assignments[number].destination_at.is_none() {
                self.inform_destination(number);
            }
        }
        for (service, needed) in before.needs {
            if self.incident.needed(&service) < needed {
                self.release_surplus(context, &service, State::is_en_route);
            }
        }
        Ok(())
    }

    fn measure_again(&mut self, context: &DispatchContext<'_>, number: usize) {
        let assignment = &self.incident.assignments[number];
        // A borrowed unit is measured by its own agency.
        let Some(key) = assignment.key() else { return };
        let measured =
            context.measure_one(&context.call_for(&self.incident, &assignment.service), key);
        let (assignment, measured) = (&mut self.incident.assignments[number], measured.as_ref());
        assignment.eta_s = measured.map(|it| it.eta_s);
        assignment.eta_source = measured.map(|it| it.eta_source);
        assignment.fitness = measured.map(|it| it.fitness);
        self.changed_assignments.insert(number);
    }

    /// Stands down units beyond the need that are in a state that `may` go: first those that have
    /// not answered, then the least fit.
    pub fn release_surplus(
        &mut self,
        context: &mut DispatchContext<'_>,
        service: &str,
        may: fn(State) -> bool,
    ) {
        let mut active = self.active();
        active.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|number| &self.incident.assignments[number]);
            let fitness = |assignment: &Assignment| assignment.fitness.unwrap_or(0.0);
            (a.accepted_at.is_some().cmp(&b.accepted_at.is_some()))
                .then(fitness(a).total_cmp(&fitness(b)))
        });
        for number in active {
            let assignment = &self.incident.assignments[number];
            let is_surplus = self.incident.sent(service) > self.incident.needed(service);
            if is_surplus && assignment.service == service && may(assignment.state) {
                self.transition(context, number, State::Released);
            }
        }
    }

    /// Counts what is still missing, and closes an incident whose last unit has just finished. One
    /// that follows an alert stays open, since an update may ask for more.
    pub fn settle(&mut self, context: &mut DispatchContext<'_>) {
        let incident = &self.incident;
        let is_done = |service: &String| {
            context.services.get(service).close_when_clear && incident.missing(service) == 0
        };
        // A loan is of one unit. If that drops out, the borrower decides what comes next.
        let is_over = incident.for_agency.is_some()
            || incident.alert.is_none() && incident.details.needs.keys().all(is_done);
        if self.is_changed() && is_over && self.active().is_empty() {
            self.close(context);
        }
        self.incident.count_shortfall();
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
            if let Some(key) = assignment.key().filter(|_| !self.incident.drill) {
                context.cache.update_unit(key, |s| s.record.rated(rating, earlier));
            }
        }
        Ok(())
    }
}
