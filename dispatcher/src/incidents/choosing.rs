//! Finding units for an incident: by fitness, on an operator's confirmation, or by hand.

use std::collections::BTreeSet;

use hailer_core::fitness::{Call, Candidate, Mode, Reason, State};
use hailer_core::{Key, SubscriberId};

use super::diversion::EnRoute;
use super::edit::{DispatchContext, IncidentEdit};
use super::incident::{Assignment, How, Proposal};
use crate::platform::problem::{Problem, Result};

impl IncidentEdit {
    /// Offers, or proposes, the fittest units for whatever is missing.
    pub fn fill_shortfall(
        &mut self,
        context: &mut DispatchContext<'_>,
        en_route: &mut Vec<EnRoute>,
    ) {
        if self.incident.for_agency.is_some() {
            return;
        }
        let changed = self.is_changed();
        let proposed = std::mem::take(&mut self.incident.proposals);
        let suggested = std::mem::take(&mut self.incident.diversions);
        let services: Vec<String> = self.incident.details.needs.keys().cloned().collect();
        for service in &services {
            let wanted = self.incident.missing(service);
            let call = context.call_for(&self.incident, service);
            let mut best = context.best(&call, wanted);
            let proposing = call.rules.mode == Mode::Propose;
            // An incident that is just still waiting gets no new explanation.
            let earlier = proposed.iter().filter(|p| p.service == *service).map(|p| &p.unit);
            let differs =
                earlier.collect::<BTreeSet<_>>() != best.iter().map(|c| &c.1.unit).collect();
            let mut choices = Vec::new();
            if wanted > 0 && (changed || differs || !(proposing || best.is_empty())) {
                let how = if proposing { How::Proposed } else { How::Auto };
                choices.push(context.explain(&call, how, wanted));
            }
            let still_wanted = if proposing { 0 } else { wanted - best.len() as u32 };
            if still_wanted > 0
                && let Some(call) = self.reoffer_call(context, service, &best)
            {
                let again = context.best(&call, still_wanted);
                choices.extend(
                    (!again.is_empty()).then(|| context.explain(&call, How::Again, still_wanted)),
                );
                best.extend(again);
            }
            choices.extend(self.consider_diversions(
                context,
                service,
                en_route,
                &mut best,
                !suggested.is_empty(),
            ));
            let is_sent = |unit: &SubscriberId| best.iter().any(|(_, it)| it.unit == *unit);
            self.choices.extend(choices.into_iter().map(|choice| choice.keeping(is_sent)));
            for (key, candidate) in best {
                if proposing {
                    let Candidate { unit, fitness, eta_s, eta_source, .. } = candidate;
                    self.incident.proposals.push(Proposal {
                        unit,
                        service: service.clone(),
                        fitness,
                        eta_s,
                        eta_source,
                    });
                } else {
                    self.offer(context, key, Some(&candidate));
                }
            }
        }
        let now = &self.incident.diversions;
        self.suggestions_changed =
            suggested.len() != now.len() || !suggested.iter().zip(now).all(|(a, b)| a.is_like(b));
    }

    /// A call that offers the job again to units whose offer timed out long enough ago, or was cut
    /// short, if there are any. Without it, a broker outage would use up the whole fleet and leave the incident
    /// with nobody.
    fn reoffer_call<'a>(
        &'a self,
        context: &'a DispatchContext<'_>,
        service: &'a str,
        taken: &[(Key, Candidate)],
    ) -> Option<Call<'a>> {
        let before = context.now - context.services.get(service).offer_again_after.delta();
        let due = |a: &&Assignment| {
            a.was_cut_short() || a.state == State::TimedOut && a.ended_at <= Some(before)
        };
        let (due, others): (Vec<_>, Vec<_>) =
            self.incident.assignments.iter().filter(|a| a.agency.is_none()).partition(due);
        let tried = others.iter().filter_map(|a| a.key()).chain(taken.iter().map(|(key, _)| *key));
        (!due.is_empty()).then(|| context.call(&self.incident.details, service, tried.collect()))
    }

    /// Whether the unit has been sent, and not stood down.
    pub fn has(&self, unit: &SubscriberId, counts: fn(State) -> bool) -> bool {
        self.incident
            .assignments
            .iter()
            .any(|a| a.agency.is_none() && a.unit == *unit && counts(a.state))
    }

    /// Offers the job to units that were proposed: all of them, or none if one cannot go.
    pub fn confirm(
        &mut self,
        context: &mut DispatchContext<'_>,
        units: &[(Key, SubscriberId)],
    ) -> Result<()> {
        let mut offers: Vec<(Key, String, Candidate)> = Vec::new();
        for (key, id) in units.iter().filter(|(_, id)| !self.has(id, State::meets_need)) {
            self.ensure_open()?;
            let proposal = self.incident.proposals.iter().find(|proposal| proposal.unit == *id);
            let (proposal, unit) =
                proposal.zip(context.cache.fleet.get(*key)).ok_or_else(|| {
                    Problem::conflict(format!(
                        "`{id}` is not proposed now: look at the incident again"
                    ))
                })?;
            let call = context.call_for(&self.incident, &proposal.service);
            call.assess(*key, unit).map_err(|reason| ineligible(id, reason))?;
            let measured = context.measure_one(&call, *key);
            offers.extend(measured.map(|candidate| (*key, proposal.service.clone(), candidate)));
        }
        for service in offers.iter().map(|(_, service, _)| service).collect::<BTreeSet<_>>() {
            let chosen = offers.iter().filter(|o| o.1 == *service).map(|o| o.2.unit.clone());
            self.explain_operator(context, service, How::Confirmed, chosen.collect());
        }
        for (key, _, candidate) in &offers {
            self.offer(context, *key, Some(candidate));
        }
        Ok(())
    }

    /// Offers the job to a unit of an operator's choosing, who may know better than the rules.
    pub fn assign(
        &mut self,
        context: &mut DispatchContext<'_>,
        key: Key,
        id: &SubscriberId,
    ) -> Result<()> {
        if self.has(id, State::holds_unit) {
            return Ok(());
        }
        self.ensure_open()?;
        self.ensure_own()?;
        let unit = context.cache.fleet.get(key).ok_or_else(|| Problem::unknown("unit", id))?;
        match (unit.on_duty, unit.busy) {
            (false, _) => return Err(ineligible(id, Reason::OffDuty)),
            (_, true) => return Err(ineligible(id, Reason::Busy)),
            _ => {}
        }
        let measured = context.measure_one(&context.call_for(&self.incident, &unit.service), key);
        self.explain_operator(context, &unit.service, How::ByHand, vec![id.clone()]);
        let number = self.offer(context, key, measured.as_ref());
        // The operator may be on the radio to it.
        if let Some(number) = number {
            let assignment = &mut self.incident.assignments[number];
            (assignment.waits, assignment.by_hand) = (true, true);
        }
        Ok(())
    }

    /// Records the ranking at the time of the operator's choice.
    pub fn explain_operator(
        &mut self,
        context: &DispatchContext<'_>,
        service: &str,
        how: How,
        chosen: Vec<SubscriberId>,
    ) {
        let call = context.call_for(&self.incident, service);
        let explanation = context.explain(&call, how, self.incident.missing(service));
        self.choices.push(explanation.choosing(chosen));
    }
}

pub(super) fn ineligible(unit: &SubscriberId, reason: Reason) -> Problem {
    Problem::conflict(format!("the unit `{unit}` {reason}"))
}
