//! The lender's side. A loan is an incident of its own, which closes when its one unit is free.

use std::collections::{BTreeMap, HashSet};

use chrono::TimeDelta;
use hailer_core::fitness::{Candidate, State};
use hailer_core::{IncidentId, Key, SubscriberId};
use serde_json::json;

use super::ledger::Account;
use super::position;
use super::statement::{Ask, Bid, Claim, Loan, Want};
use crate::incidents::details::Details;
use crate::incidents::edit::{DispatchContext, IncidentEdit};
use crate::incidents::incident::{How, Incident};
use crate::incidents::namesakes::Whose;
use crate::incidents::transaction::IncidentTransaction;
use crate::incidents::{Incidents, change, generate_id, store};
use crate::platform::access::{Caller, Right, Role, audit};
use crate::platform::http::IfMatch;
use crate::platform::problem::{Problem, Result};
use crate::registry;

/// A bid's time is rounded up to this, so that bids for several places do not give a unit's own.
const BID_STEP_S: f64 = 10.0;
/// How many of the fittest are looked at for one that is soon enough.
const RUNNERS_UP: usize = 5;
/// A change from a peer that is out of touch may have waited in the broker, with later ones behind
/// it. Those have this long to arrive before the crew is told.
const CATCH_UP: TimeDelta = TimeDelta::seconds(5);

impl Account<'_> {
    /// Passes changes in the peer's calls on to our units, and stands down those that it no longer
    /// claims.
    pub fn follow_claims(
        &mut self,
        edits: &mut [IncidentEdit],
        context: &mut DispatchContext<'_>,
    ) -> Result<()> {
        let behind_since = self.ledger.behind_since.take().unwrap_or(context.now);
        let is_catching_up = !self.is_in_touch && context.now - behind_since < CATCH_UP;
        for (id, key) in std::mem::take(&mut self.ledger.loans) {
            let claim = self.heard.claims.iter().find(|claim| claim.id == id);
            let edit = key.and_then(|key| position(edits, key)).map(|index| &mut edits[index]);
            let mut is_open = false;
            if let Some(edit) = edit.filter(|edit| edit.ensure_open().is_ok()) {
                let state = edit.incident.assignments.first().map(|it| it.state);
                match (claim, state) {
                    // A crew with a patient aboard is not free, whatever has become of the call.
                    (None, Some(State::Transporting)) => {}
                    (None, _)
                    | (Some(Claim { want: Want::Withdrawn, .. }), Some(State::Offered)) => {
                        edit.close(context);
                    }
                    (Some(claim), _) => {
                        let needs = edit.incident.details.needs.clone();
                        let details = Details { needs, ..claim.details.clone() };
                        if is_catching_up && details != edit.incident.details {
                            self.ledger.behind_since = Some(behind_since);
                        } else {
                            edit.revise(context, details)?;
                        }
                    }
                }
                is_open = edit.ensure_open().is_ok();
            }
            if claim.is_some() || is_open {
                self.ledger.loans.insert(id, key);
            }
        }
        Ok(())
    }

    /// The units that could be lent for a call, the fittest first, and how many of them may go.
    fn lendable(
        &self,
        (details, service, tried): (&Details, &str, &[SubscriberId]),
        wanted: usize,
        edits: &[IncidentEdit],
        context: &DispatchContext<'_>,
    ) -> (Vec<(Key, Candidate)>, usize) {
        let terms = self.agreement.lend.get(service);
        let Some(terms) = terms.filter(|terms| details.priority <= terms.up_to_priority) else {
            return (Vec::new(), 0);
        };
        // Those that wait for our own operator's confirmation are spoken for.
        let live = edits.iter().map(|edit| &edit.incident).filter(|it| !it.drill);
        let proposed = live.flat_map(|it| &it.proposals).filter(|it| it.service == service);
        let mut barred: HashSet<&SubscriberId> = proposed.map(|it| &it.unit).collect();
        let kept = terms.keep as usize + barred.len();
        let call = context.call(details, service, HashSet::new());
        let spare = context.cache.fleet.count_available(&call, kept + wanted).saturating_sub(kept);
        if spare == 0 {
            return (Vec::new(), 0);
        }
        barred.extend(tried);
        let mut best = context.best(&call, (wanted + barred.len()) as u32);
        best.retain(|(_, unit)| !barred.contains(&unit.unit));
        best.truncate(wanted);
        (best, spare)
    }

    pub fn bids(
        &self,
        edits: &[IncidentEdit],
        context: &DispatchContext<'_>,
    ) -> BTreeMap<String, Vec<Bid>> {
        let answer = |ask: &Ask| {
            let (call, rules) =
                ((&ask.details(), &*ask.service, &*ask.tried), context.services.get(&ask.service));
            let (best, spare) = self.lendable(call, ask.wanted as usize, edits, context);
            let coarse = |(_, unit): (Key, Candidate)| {
                let exact = Bid::new(unit.eta_s, unit.fitness, rules);
                let eta_s = (exact.eta_s / BID_STEP_S).ceil() * BID_STEP_S;
                Bid { eta_s, cost_s: eta_s + (exact.cost_s - exact.eta_s).round().max(0.0) }
            };
            (ask.id.clone(), best.into_iter().take(spare).map(coarse).collect())
        };
        self.heard.asks.iter().filter(|_| self.is_in_touch).map(answer).collect()
    }

    /// Our answers to the claims that the peer still states.
    pub fn loans(
        &self,
        edits: &[IncidentEdit],
        context: &DispatchContext<'_>,
    ) -> BTreeMap<String, Option<Loan>> {
        let stated = |key: i64| {
            let own = edits[position(edits, key)?].incident.assignments.first()?;
            let rules = context.services.get(&own.service);
            let is_working = own.state.holds_unit() && own.state != State::Offered;
            let unit =
                own.key().filter(|_| is_working).and_then(|key| context.cache.fleet.get(key));
            Some(Loan {
                unit: own.unit.clone(),
                state: own.state,
                measure: own.eta_s.zip(own.fitness).map(|it| Bid::new(it.0, it.1, rules)),
                eta_source: own.eta_source,
                answer_within_s: (own.answer_by - own.offered_at).as_seconds_f64().min(86_400.0),
                offered_at: own.offered_at,
                accepted_at: own.accepted_at,
                arrived_at: own.arrived_at,
                transport_at: own.transport_at,
                destination_at: own.destination_at,
                ended_at: own.ended_at,
                at: unit.and_then(|unit| Some(unit.fix.as_ref()?.point)),
            })
        };
        let answer = |claim: &Claim| {
            Some((claim.id.clone(), self.ledger.loans.get(&claim.id)?.and_then(stated)))
        };
        self.heard.claims.iter().filter_map(answer).collect()
    }
}

/// Answers every new claim, the most urgent first. The incidents that it opens join `edits`.
pub(super) async fn grant(
    transaction: &mut IncidentTransaction<'_>,
    accounts: &mut [Account<'_>],
    edits: &mut Vec<IncidentEdit>,
) -> Result<()> {
    let mut new = Vec::new();
    // What a peer said before it fell silent may be about a call that has gone.
    for (index, account) in accounts.iter().enumerate().filter(|(_, it)| it.is_in_touch) {
        let claims = account.heard.claims.iter();
        let claims = claims.filter(|claim| !account.ledger.loans.contains_key(&claim.id));
        new.extend(claims.map(|claim| (index, claim.clone())));
    }
    new.sort_by_key(|(_, claim)| claim.details.priority);
    for (index, claim) in new {
        let account = &mut accounts[index];
        let edit = match claim.want {
            Want::Asked => lend(transaction, account, &claim, edits).await?,
            Want::Held | Want::Withdrawn => None,
        };
        account.ledger.loans.insert(claim.id, edit.as_ref().map(|edit| edit.incident.key));
        edits.extend(edit);
    }
    Ok(())
}

async fn lend(
    transaction: &mut IncidentTransaction<'_>,
    account: &Account<'_>,
    claim: &Claim,
    edits: &[IncidentEdit],
) -> Result<Option<IncidentEdit>> {
    let (peer, service) = (&account.agreement.peer, claim.service());
    let call = (&claim.details, service, &*claim.tried);
    let (best, _) = account.lendable(call, RUNNERS_UP, edits, &transaction.context());
    let Some((key, unit)) = best.iter().find(|(_, unit)| unit.eta_s <= claim.within_s) else {
        return Ok(None);
    };
    let Some(mut edit) = open(transaction, peer, claim).await? else { return Ok(None) };
    let (caller, id) = (Caller::internal(format!("peer:{peer}"), Role::Sender), &edit.incident.id);
    let detail = json!({"unit": unit.unit});
    audit::record(&mut *transaction.tx, &caller, "incident.lend", id.as_str(), detail).await?;

    let mut context = transaction.context();
    edit.explain_operator(&context, service, How::Auto, vec![unit.unit.clone()]);
    if let Some(number) = edit.offer(&mut context, *key, Some(unit)) {
        // With no other unit to move on to, the crew may yet hear by radio.
        edit.incident.assignments[number].waits |= best.len() == 1;
    }
    edit.settle(&mut context);
    Ok(Some(edit))
}

/// Its id is the borrower's after the agency's name, so that both can speak of the same call.
async fn open(
    transaction: &mut IncidentTransaction<'_>,
    peer: &str,
    claim: &Claim,
) -> Result<Option<IncidentEdit>> {
    let first = format!("{peer}:{}", claim.incident);
    let names = [first.clone()].into_iter().chain((2..=20).map(|count| format!("{first}:{count}")));
    let ids = Vec::from_iter(names.filter_map(|name| name.parse::<IncidentId>().ok()));
    let (db, now) = (&mut *transaction.tx, transaction.now);
    for id in ids.into_iter().chain([generate_id()?]) {
        if let Some(mut edit) = store::insert(db, &id, &claim.details, false, None, now).await? {
            let insert = sqlx::query("INSERT INTO lent_incidents VALUES ($1, $2)");
            insert.bind(edit.incident.key).bind(peer).execute(db).await?;
            edit.incident.for_agency = Some(peer.to_owned());
            return Ok(Some(edit));
        }
    }
    Ok(None)
}

/// Stands down a unit that is lent. The borrower then looks for another.
pub(in crate::incidents) async fn recall(
    incidents: &Incidents,
    caller: &Caller,
    unit: &SubscriberId,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let keyed = registry::units::keys(&incidents.db, std::slice::from_ref(unit)).await?;
    let mut db = incidents.db.acquire().await?;
    let held = match keyed.first() {
        Some((key, _)) => store::holding(&mut db, *key, Vec::new()).await?,
        None => None,
    };
    drop(db);
    let Some(incident) = held.filter(|incident| incident.for_agency.is_some()) else {
        return Err(Problem::conflict(format!("the unit `{unit}` is not lent to any agency")));
    };
    let audited = ("unit.recall", json!({"unit": unit}));
    change(incidents, caller, &incident.id, &IfMatch::default(), audited, |edit, context| {
        edit.release(context, unit, Whose::Own)
    })
    .await
}
