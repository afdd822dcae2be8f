//! A unit's answer: what it does, when that really happened, and where it takes its patient.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use hailer_core::SubscriberId;
use hailer_core::fitness::{Action, State};

use super::edit::{DispatchContext, IncidentEdit};
use super::facilities::FacilityId;
use crate::platform::problem::{Problem, Result};
use crate::registry::positions::MAX_CLOCK_SKEW;

/// An answer about something longer ago is a record, and no news for a facility.
const NEWS_FOR: TimeDelta = TimeDelta::hours(2);

pub(crate) struct Answer {
    pub action: Action,
    /// When it happened. Now, if left out.
    pub at: Option<DateTime<Utc>>,
    pub destination: Option<FacilityId>,
}

/// A facility that an answer names, as it was found.
pub(crate) struct Bound {
    pub facility: FacilityId,
    pub accepting: bool,
    pub eta_s: f64,
}

impl IncidentEdit {
    pub fn answer(
        &mut self,
        context: &mut DispatchContext<'_>,
        unit: &SubscriberId,
        answer: &Answer,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let (number, action) = (self.number_of(unit)?, answer.action);
        let stated = answer.at.and_then(|at| self.believed(at, context.now));
        let at = stated.unwrap_or(context.now);
        if answer.destination.is_some() && bound.is_none() {
            self.incident
                .warnings
                .push("destination: there are no facilities, so it was left out".into());
        }
        let is_revived = self.revive(context, number, action);
        let next = match self.incident.assignments[number].state {
            // A crew that names a facility has its patient, even if word of its arrival was lost.
            state if state.is_en_route() && bound.is_some() => Ok(State::Transporting),
            state => state.after(action),
        };
        let next = next.map_err(|error| Problem::conflict(format!("`{unit}`: {error}")))?;
        self.transition_at(context, number, next, at);
        if is_revived {
            let service = self.incident.assignments[number].service.clone();
            self.release_surplus(context, &service, |state| state == State::Offered);
        }
        self.note_step(number, action, (at, stated.is_some()), bound);
        if at < context.now - NEWS_FOR {
            self.to_inform.clear();
        }
        Ok(())
    }

    /// An answer that comes after a later one still says when its own step happened.
    fn note_step(
        &mut self,
        number: usize,
        action: Action,
        (at, is_stated): (DateTime<Utc>, bool),
        bound: Option<&Bound>,
    ) {
        let next = self.incident.assignments[number].state;
        let assignment = &mut self.incident.assignments[number];
        let is_first_at_destination =
            action == Action::ArriveDestination && assignment.destination_at.is_none();
        let time = match action {
            Action::Accept => &mut assignment.accepted_at,
            Action::Arrive => &mut assignment.arrived_at,
            Action::Transport => &mut assignment.transport_at,
            Action::ArriveDestination => &mut assignment.destination_at,
            _ => return,
        };
        let is_known = is_stated || next.holds_unit() && next == action.leads_to();
        let is_repeat = is_stated && time.is_some_and(|time| at <= time);
        if is_known && time.is_none_or(|time| at < time) {
            *time = Some(at);
            self.changed_assignments.insert(number);
        }
        if let Some(bound) =
            bound.filter(|_| !is_repeat || self.incident.assignments[number].destination.is_none())
        {
            self.set_destination(number, bound, at, is_first_at_destination);
        }
        if is_first_at_destination && next.holds_unit() {
            self.inform_destination(number);
        }
    }

    /// A time that cannot be true must not cost the answer itself.
    fn believed(&mut self, at: DateTime<Utc>, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let received_at = self.incident.details.received_at.unwrap_or(self.incident.opened_at);
        let fault = match at {
            _ if at > now + MAX_CLOCK_SKEW => "is in the future",
            _ if at < received_at - MAX_CLOCK_SKEW => "is before the call was received",
            _ => return Some(at.min(now).trunc_subsecs(3)),
        };
        let warning = format!(
            "at: {} {fault}, so the answer is dated now; check the device's clock",
            at.to_rfc3339()
        );
        self.incident.warnings.push(warning);
        None
    }

    /// An offer that no consumer took may still have reached its crew, by radio or over HTTP. It can
    /// be answered for as long as it would have stood, if the unit is still free.
    fn revive(&mut self, context: &mut DispatchContext<'_>, number: usize, action: Action) -> bool {
        let is_open = self.ensure_open().is_ok();
        let assignment = &mut self.incident.assignments[number];
        let Some(key) = assignment.key() else { return false };
        let may = is_open
            && assignment.was_cut_short()
            && context.now < assignment.answer_by
            && State::Offered.after(action).is_ok()
            && context.cache.fleet.get(key).is_some_and(|unit| unit.on_duty && !unit.busy);
        if may {
            (assignment.state, assignment.ended_at) = (State::Offered, None);
            assignment.offer_delivery = None;
            if !self.incident.drill {
                context.cache.update_unit(key, |unit_state| unit_state.busy = true);
            }
            self.to_notify.insert(number);
        }
        may
    }

    fn set_destination(
        &mut self,
        number: usize,
        bound: &Bound,
        at: DateTime<Utc>,
        has_just_arrived: bool,
    ) {
        let assignment = &self.incident.assignments[number];
        let is_on_its_way = assignment.state.holds_unit()
            && (assignment.destination_at.is_none() || has_just_arrived);
        let is_new = assignment
            .destination
            .as_ref()
            .is_none_or(|old| is_on_its_way && *old != bound.facility);
        if !is_new {
            return;
        }
        if !bound.accepting {
            self.incident
                .warnings
                .push(format!("the facility `{}` is not accepting patients", bound.facility));
        }
        self.inform_destination(number);
        let assignment = &mut self.incident.assignments[number];
        assignment.destination = Some(bound.facility.clone());
        assignment.destination_due_at =
            (!has_just_arrived).then(|| at + TimeDelta::seconds(bound.eta_s.round() as i64));
        self.changed_assignments.insert(number);
        if is_on_its_way {
            self.inform_destination(number);
        }
    }
}
