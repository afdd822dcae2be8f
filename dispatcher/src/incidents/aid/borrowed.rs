//! The borrower's side of a loan: an assignment that follows what the lender states.

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::State;

use super::ledger::{Account, ClaimRecord, Stage};
use super::position;
use super::statement::{Claim, Loan, Want};
use crate::incidents::details::{Capabilities, Details};
use crate::incidents::edit::{DispatchContext, IncidentEdit};
use crate::incidents::incident::Assignment;

/// How long after the lender's own deadline an offer times out here, if no word of it has come.
const GRACE: TimeDelta = TimeDelta::seconds(5);

impl Assignment {
    /// How much longer it should take to arrive, if it is on its way.
    pub(super) fn remaining_s(&self, now: DateTime<Utc>) -> Option<f64> {
        let driven = self.accepted_at.map_or(0.0, |since| (now - since).as_seconds_f64());
        self.eta_s.filter(|_| self.state.is_en_route()).map(|eta_s| eta_s - driven)
    }
}

impl Account<'_> {
    /// Applies the peer's answers to our claims, and forgets those that it has ended.
    pub fn follow_loans(&mut self, edits: &mut [IncidentEdit], context: &mut DispatchContext<'_>) {
        self.ledger.claims.retain_mut(|claim| {
            let Some(index) = position(edits, claim.incident) else { return false };
            let edit = &mut edits[index];
            match self.heard.loans.get(&claim.id) {
                _ if claim.is_over(edit) => false,
                None => true,
                Some(None) => claim.follow_refusal(edit, context),
                Some(Some(loan)) => {
                    claim.follow(&self.agreement.peer, loan, edit, context);
                    loan.state.holds_unit()
                }
            }
        });
    }

    /// Our claims, as the peer is told them.
    pub fn claims(&self, edits: &[IncidentEdit]) -> Vec<Claim> {
        let stated = |claim: &ClaimRecord| {
            let incident = &edits[position(edits, claim.incident)?].incident;
            let want = match claim.stage {
                Stage::Refused(_) => return None,
                Stage::Asked(_) => Want::Asked,
                Stage::Granted(number) if incident.assignments.get(number)?.state.holds_unit() => {
                    Want::Held
                }
                Stage::Granted(_) | Stage::Withdrawn => Want::Withdrawn,
            };
            let own = &incident.details;
            let details = Details {
                needs: [(claim.service.clone(), 1)].into(),
                capabilities: Capabilities::All(own.capabilities_of(&claim.service).into()),
                notes: own.notes.clone().filter(|_| self.agreement.share_notes),
                received_at: None,
                ..own.clone()
            };
            let ask = self.ledger.asks.iter().find(|it| {
                want == Want::Asked
                    && it.incident == incident.key
                    && it.ask.service == claim.service
            });
            Some(Claim {
                id: claim.id.clone(),
                want,
                incident: incident.id.clone(),
                details,
                within_s: claim.within_s,
                tried: ask.map(|it| it.ask.tried.clone()).unwrap_or_default(),
            })
        };
        self.ledger.claims.iter().filter_map(stated).collect()
    }
}

impl ClaimRecord {
    /// Whether this agency has closed the call, or stood the unit down.
    pub fn is_over(&self, edit: &IncidentEdit) -> bool {
        let assignments = &edit.incident.assignments;
        edit.ensure_open().is_err()
            || matches!(self.stage, Stage::Granted(number)
                if assignments.get(number).is_none_or(|it| it.state == State::Released))
    }

    /// Its rival's assignment, while that unit has not arrived or ended.
    pub fn rival_on_its_way(&self, edit: &IncidentEdit) -> Option<usize> {
        let assignments = &edit.incident.assignments;
        self.rival
            .filter(|&number| assignments.get(number).is_some_and(|it| it.state.is_en_route()))
    }

    /// Returns whether the claim is still to be remembered.
    fn follow_refusal(
        &mut self,
        edit: &mut IncidentEdit,
        context: &mut DispatchContext<'_>,
    ) -> bool {
        match self.stage {
            Stage::Asked(_) => self.stage = Stage::Refused(context.now),
            // The lender knows nothing of it, as after its database has been restored.
            Stage::Granted(number) if edit.incident.assignments[number].state.holds_unit() => {
                edit.incident.assignments[number].taken_back = Some(true);
                edit.transition(context, number, State::Released);
            }
            _ => {}
        }
        matches!(self.stage, Stage::Refused(_))
    }

    fn follow(
        &mut self,
        agency: &str,
        loan: &Loan,
        edit: &mut IncidentEdit,
        context: &mut DispatchContext<'_>,
    ) {
        let has_set_off = loan.state.meets_need() && loan.state != State::Offered;
        let is_wanted =
            edit.incident.missing(&self.service) > 0 || self.rival_on_its_way(edit).is_some();
        let (number, before) = match self.stage {
            Stage::Granted(number) => (number, Some(edit.incident.assignments[number].state)),
            Stage::Asked(_) if is_wanted => (edit.add_borrowed(context, agency, self, loan), None),
            // A crew that is on its way is shown, and is stood down only by a decision made here.
            _ if has_set_off => (edit.add_borrowed(context, agency, self, loan), None),
            _ => return self.stage = Stage::Withdrawn,
        };
        self.stage = Stage::Granted(number);
        if before == Some(State::TimedOut) && !has_set_off {
            return;
        }
        edit.mirror(context, number, loan);

        // Any other surplus is an operator's doing.
        let was_uncounted = before.is_none_or(|before| before == State::TimedOut);
        let was_beside_rival = self.rival.is_some() && before == Some(State::Offered);
        let incident = &edit.incident;
        if incident.sent(&self.service) > incident.needed(&self.service)
            && loan.state.meets_need()
            && (was_uncounted || was_beside_rival)
        {
            self.stand_one_down(number, has_set_off, edit, context);
        }
    }

    /// The incident has one unit too many, now that it has this one.
    fn stand_one_down(
        &self,
        number: usize,
        has_set_off: bool,
        edit: &mut IncidentEdit,
        context: &mut DispatchContext<'_>,
    ) {
        let (all, rival) = (&edit.incident.assignments, self.rival_on_its_way(edit));
        let among = match (rival, has_set_off) {
            // Our own unit goes on until the other crew has said that it will.
            (Some(_), false) => return,
            (Some(rival), true) => vec![rival, number],
            (None, false) => vec![number],
            (None, true) => (0..all.len()).filter(|&it| all[it].service == self.service).collect(),
        };
        let cost = |it: usize| {
            let remaining_s = all[it].remaining_s(context.now).unwrap_or(f64::INFINITY);
            (all[it].state == State::Offered, remaining_s)
        };
        let on_their_way = among.into_iter().filter(|&it| all[it].state.is_en_route());
        let slowest = on_their_way.max_by(|&a, &b| {
            let (a, b) = (cost(a), cost(b));
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        if let Some(slowest) = slowest {
            let agency = all[number].agency.clone().filter(|_| all[slowest].agency.is_none());
            edit.incident.assignments[slowest].replaced_by = agency;
            edit.transition(context, slowest, State::Released);
        }
    }
}

impl IncidentEdit {
    /// A unit that is lent again keeps its place in the list. Returns that place.
    fn add_borrowed(
        &mut self,
        context: &DispatchContext<'_>,
        agency: &str,
        claim: &ClaimRecord,
        loan: &Loan,
    ) -> usize {
        let to_answer = TimeDelta::milliseconds((loan.answer_within_s * 1000.0) as i64) + GRACE;
        let assignment = Assignment {
            agency: Some(agency.to_owned()),
            offered_at: self.believable(loan.offered_at, context.now),
            ..Assignment::offered(&loan.unit, &claim.service, context.now, to_answer)
        };
        let assignments = &mut self.incident.assignments;
        let is_earlier = |it: &Assignment| {
            (&it.agency, &it.unit) == (&assignment.agency, &assignment.unit)
                && !it.state.meets_need()
        };
        let number = assignments.iter().position(is_earlier).unwrap_or(assignments.len());
        match assignments.get_mut(number) {
            Some(earlier) => *earlier = assignment,
            None => assignments.push(assignment),
        }
        self.changed_assignments.insert(number);
        self.moved.insert(number);
        self.revised = true;
        number
    }

    /// The lender's clock may differ from ours.
    fn believable(&self, at: DateTime<Utc>, now: DateTime<Utc>) -> DateTime<Utc> {
        at.max(self.incident.opened_at).min(now)
    }

    fn mirror(&mut self, context: &mut DispatchContext<'_>, number: usize, loan: &Loan) {
        let times = [loan.accepted_at, loan.arrived_at, loan.transport_at, loan.destination_at];
        let times = times.map(|at| at.map(|at| self.believable(at, context.now)));
        let ended_at = loan.ended_at.map_or(context.now, |at| self.believable(at, context.now));
        let own = &mut self.incident.assignments[number];
        let mut differs = false;
        let kept = [
            &mut own.accepted_at,
            &mut own.arrived_at,
            &mut own.transport_at,
            &mut own.destination_at,
        ];
        for (kept, stated) in kept.into_iter().zip(times) {
            if stated.is_some() && (kept.is_none() || stated < *kept) {
                (*kept, differs) = (stated, true);
            }
        }
        let eta_s = loan.measure.map(|it| it.eta_s);
        if (own.eta_s, own.eta_source) != (eta_s, loan.eta_source) {
            own.fitness = loan.measure.map(|it| it.fitness(context.services.get(&own.service)));
            (own.eta_s, own.eta_source, differs) = (eta_s, loan.eta_source, true);
        }
        if loan.state.holds_unit() {
            own.ended_at = None;
        }
        // After a release here the loan is followed no more, so this one is the lender's.
        own.taken_back = (loan.state == State::Released).then_some(true);
        if differs {
            self.changed_assignments.insert(number);
        }
        self.transition_at(context, number, loan.state, ended_at);
    }
}
