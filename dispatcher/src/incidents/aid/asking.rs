//! Asking the peers for bids, and claiming the best. Nothing here keeps back a unit of our own.

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::{Mode, State};
use hailer_core::{Point, SubscriberId};
use serde::Serialize;
use utoipa::ToSchema;

use super::ledger::{Account, AskRecord, ClaimRecord, Stage};
use super::position;
use super::statement::{Ask, Bid, MAX_BIDS, MAX_LISTED};
use crate::incidents::edit::{DispatchContext, IncidentEdit};
use crate::incidents::incident::{Assignment, Explanation, Incident};

/// How long the bids that have come wait for those that have not.
const BID_WAIT: TimeDelta = TimeDelta::seconds(2);
/// After this long with no answer to a claim, the next best bid is claimed as well.
const CLAIM_WAIT: TimeDelta = TimeDelta::seconds(5);
/// So that a peer which bids and then refuses is not asked in a tight loop.
const PAUSE_AFTER_REFUSAL: TimeDelta = TimeDelta::milliseconds(500);
const REMEMBER_REFUSAL: TimeDelta = TimeDelta::seconds(30);
/// How much slower than its bid the unit that a lender sends may be.
const LEEWAY_S: f64 = 60.0;

/// A neighbour's bid, as a choice shows it.
#[derive(Serialize, ToSchema)]
#[schema(as = PeerBid)]
pub(in crate::incidents) struct RankedBid {
    agency: String,
    fitness: f64,
    eta_s: f64,
    /// Whether a unit was claimed on it.
    taken: bool,
}

/// What one incident could use of one service.
#[derive(Clone)]
struct Wants {
    vacancies: u32,
    /// Our own units that a sooner one could replace, with their seconds to go, the slowest first.
    rivals: Vec<(usize, f64)>,
}

pub(super) fn ask(
    accounts: &mut [Account<'_>],
    edits: &mut [IncidentEdit],
    context: &DispatchContext<'_>,
) {
    let mut earlier = Vec::new();
    for account in accounts.iter_mut() {
        account.drop_spent_claims(edits, context.now);
        earlier.push(std::mem::take(&mut account.ledger.asks));
    }
    let may_borrow = |edit: &&mut IncidentEdit| !edit.incident.drill && edit.ensure_own().is_ok();
    let mut queue = Vec::from_iter(edits.iter_mut().filter(may_borrow));
    queue.sort_by_key(|edit| edit.incident.urgency());
    for edit in queue.into_iter().filter(|edit| edit.ensure_open().is_ok()) {
        for service in Vec::from_iter(edit.incident.details.needs.keys().cloned()) {
            let wants = Wants::of(&edit.incident, &service, context);
            let (mut unclaimed, mut bids, mut is_waiting) = (wants.clone(), Vec::new(), false);
            for (index, account) in accounts.iter_mut().enumerate() {
                let pending = account.review(edit, &service, &wants, &mut unclaimed, context.now);
                let Some(ask) = account.ask_for(&edit.incident, &service, &wants, context) else {
                    continue;
                };
                let record = AskRecord::new(edit.incident.key, ask, &earlier[index], context.now);
                match account.heard.bids.get(&record.ask.id) {
                    Some(all) => bids.extend(all.iter().skip(pending).map(|bid| (index, *bid))),
                    None => is_waiting |= context.now - record.since < BID_WAIT,
                }
                account.ledger.asks.push(record);
            }
            if !is_waiting {
                claim_best(accounts, edit, &service, (unclaimed, bids), context);
            }
        }
    }
}

impl Wants {
    fn of(incident: &Incident, service: &str, context: &DispatchContext<'_>) -> Self {
        let rules = context.services.get(service);
        let proposed = incident.proposals.iter().filter(|it| it.service == service).count();
        // A unit that an operator has chosen or confirmed is not replaced.
        let is_replaceable = |it: &Assignment| {
            let is_by_hand = rules.mode == Mode::Propose || it.by_hand;
            it.service == service && it.agency.is_none() && !is_by_hand
        };
        let own = incident.assignments.iter().enumerate().filter(|(_, it)| is_replaceable(it));
        let mut rivals = Vec::from_iter(
            own.filter_map(|(number, it)| Some((number, it.remaining_s(context.now)?))),
        );
        rivals.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { vacancies: incident.missing(service).saturating_sub(proposed as u32), rivals }
    }
}

impl AskRecord {
    /// An ask that has not changed keeps its id, and so its bids.
    fn new(incident: i64, mut ask: Ask, earlier: &[Self], now: DateTime<Utc>) -> Self {
        let same = earlier.iter().find(|it| {
            it.incident == incident && Ask { id: String::new(), ..it.ask.clone() } == ask
        });
        ask.id = same.map_or_else(new_id, |it| it.ask.id.clone());
        Self { incident, ask, since: same.map_or(now, |it| it.since) }
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Account<'_> {
    fn drop_spent_claims(&mut self, edits: &[IncidentEdit], now: DateTime<Utc>) {
        self.ledger.claims.retain_mut(|claim| {
            let Some(edit) = position(edits, claim.incident).map(|index| &edits[index]) else {
                return false;
            };
            if matches!(claim.stage, Stage::Asked(_)) && edit.incident.needed(&claim.service) == 0 {
                claim.stage = Stage::Withdrawn;
            }
            let is_forgotten =
                matches!(claim.stage, Stage::Refused(at) if now - at > REMEMBER_REFUSAL);
            !is_forgotten && !claim.is_over(edit)
        });
    }

    /// Takes what its claims stand for out of `unclaimed`, and withdraws those that stand for
    /// nothing. Returns how many wait for an answer.
    fn review(
        &mut self,
        edit: &IncidentEdit,
        service: &str,
        wants: &Wants,
        unclaimed: &mut Wants,
        now: DateTime<Utc>,
    ) -> usize {
        let is_this =
            |it: &&mut ClaimRecord| it.incident == edit.incident.key && it.service == service;
        let mut pending = 0;
        for claim in self.ledger.claims.iter_mut().filter(is_this) {
            let (is_asked, is_promising) = match claim.stage {
                Stage::Asked(at) => (true, self.is_in_touch && now - at < CLAIM_WAIT),
                Stage::Refused(at) => (false, now - at < PAUSE_AFTER_REFUSAL),
                Stage::Withdrawn => continue,
                Stage::Granted(number) => {
                    if edit.incident.assignments[number].state == State::Offered {
                        unclaimed.rivals.retain(|it| Some(it.0) != claim.rival);
                    }
                    continue;
                }
            };
            claim.rival = claim.rival_on_its_way(edit);
            let is_wanted = match (claim.rival, is_promising) {
                (Some(rival), true) => {
                    unclaimed.rivals.retain(|it| it.0 != rival);
                    true
                }
                (Some(_), false) => true,
                (None, true) => {
                    let is_vacant = unclaimed.vacancies > 0;
                    unclaimed.vacancies -= u32::from(is_vacant);
                    is_vacant
                }
                (None, false) => wants.vacancies > 0,
            };
            match (is_asked, is_wanted) {
                (true, true) => pending += 1,
                (true, false) => claim.stage = Stage::Withdrawn,
                (false, _) => {}
            }
        }
        pending
    }

    /// What to ask of this peer, if anything, with no id yet.
    fn ask_for(
        &self,
        incident: &Incident,
        service: &str,
        wants: &Wants,
        context: &DispatchContext<'_>,
    ) -> Option<Ask> {
        let details = &incident.details;
        let lends = details.priority <= self.agreement.borrow.get(service)?.up_to_priority;
        let rivals = wants.rivals.iter().filter(|it| self.must_beat(it.1).is_some()).count();
        let wanted = (wants.vacancies + rivals as u32).min(MAX_BIDS);
        if !lends || wanted == 0 || self.ledger.asks.len() == MAX_LISTED {
            return None;
        }
        let own = || self.ledger.claims.iter().filter(|it| it.incident == incident.key);
        // A claim that is still open takes its list of tried units from the ask.
        if !self.is_in_touch && !own().any(|it| matches!(it.stage, Stage::Asked(_))) {
            return None;
        }
        // A peer that has refused a claim knows the place, and may have refused because of it.
        let knows_place = own().any(|it| matches!(it.stage, Stage::Refused(_)));
        Some(Ask {
            id: String::new(),
            service: service.to_owned(),
            wanted,
            at: if knows_place { details.at } else { roughly(details.at) },
            priority: details.priority,
            capabilities: details.capabilities_of(service).into(),
            tried: self.tried(incident, service, context),
        })
    }

    /// As with our own, a unit that did not answer may be asked again after a while. So may one that
    /// either agency released, if the call is short.
    fn tried(
        &self,
        incident: &Incident,
        service: &str,
        context: &DispatchContext<'_>,
    ) -> Vec<SubscriberId> {
        let before = context.now - context.services.get(service).offer_again_after.delta();
        let is_short = incident.missing(service) > 0;
        let may_return = |state| state == State::TimedOut || state == State::Released && is_short;
        let theirs = incident.assignments.iter().rev().filter(|it| {
            it.agency.as_ref() == Some(&self.agreement.peer)
                && it.service == service
                && !(may_return(it.state) && it.ended_at <= Some(before))
        });
        theirs.take(MAX_LISTED).map(|it| it.unit.clone()).collect()
    }

    /// The time in which its unit must arrive, to replace one of ours with so long to go.
    fn must_beat(&self, remaining_s: f64) -> Option<f64> {
        Some(remaining_s - self.agreement.sooner_by?.secs_f64()).filter(|seconds| *seconds > 0.0)
    }

    fn may_claim(&self) -> bool {
        let stated = self.ledger.claims.iter().filter(|it| !matches!(it.stage, Stage::Refused(_)));
        self.is_in_touch && stated.count() < MAX_LISTED
    }
}

/// To about 100 m, which will do for a bid and names no house.
fn roughly(at: Point) -> Point {
    let round = |degrees: f64| (degrees * 1000.0).round() / 1000.0;
    Point::new(round(at.lat()), round(at.lon())).unwrap_or(at)
}

/// `bids` have the index of their account.
fn claim_best(
    accounts: &mut [Account<'_>],
    edit: &mut IncidentEdit,
    service: &str,
    (wants, mut bids): (Wants, Vec<(usize, Bid)>),
    context: &DispatchContext<'_>,
) {
    let rules = context.services.get(service);
    bids.sort_by(|a, b| a.1.cost_s.total_cmp(&b.1.cost_s).then(a.0.cmp(&b.0)));
    let mut taken = vec![false; bids.len()];
    let vacancies = std::iter::repeat_n(None, wants.vacancies.min(MAX_BIDS) as usize);
    for rival in vacancies.chain(wants.rivals.into_iter().map(Some)) {
        let best = bids.iter().enumerate().find_map(|(place, &(index, bid))| {
            let account = &accounts[index];
            let limit_s = rival.map_or(Some(f64::INFINITY), |it| account.must_beat(it.1))?;
            let limit_s = limit_s.min(rules.max_eta.secs_f64());
            let fits = !taken[place] && bid.eta_s <= limit_s && account.may_claim();
            fits.then(|| (place, index, limit_s.min(bid.eta_s + LEEWAY_S).floor()))
        });
        let Some((place, index, within_s)) = best else { continue };
        taken[place] = true;
        accounts[index].ledger.claims.push(ClaimRecord {
            id: new_id(),
            incident: edit.incident.key,
            service: service.to_owned(),
            within_s,
            rival: rival.map(|it| it.0),
            stage: Stage::Asked(context.now),
        });
    }
    let count = taken.iter().filter(|taken| **taken).count() as u32;
    if count > 0 {
        let ranked = bids.iter().zip(taken).map(|(&(index, bid), taken)| RankedBid {
            agency: accounts[index].agreement.peer.clone(),
            fitness: bid.fitness(rules),
            eta_s: bid.eta_s,
            taken,
        });
        edit.choices.push(Explanation::of_bids(context.now, service, count, ranked.collect()));
    }
}
