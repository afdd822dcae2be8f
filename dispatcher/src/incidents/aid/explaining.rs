//! What an operator is told of a peer's part in a call.

use axum::http::StatusCode;
use chrono::Utc;
use hailer_core::fitness::State;
use hailer_core::{IncidentId, Key, SubscriberId};

use super::Agreement;
use super::ledger::{self, Account};
use crate::incidents::edit::IncidentEdit;
use crate::incidents::incident::{Incident, IncidentState};
use crate::incidents::{Incidents, store};
use crate::platform::problem::{Problem, Result};
use crate::registry;

impl IncidentEdit {
    /// Warns of each change that cannot cross, because the other agency is out of touch.
    pub(in crate::incidents) fn warn_of_untold(&mut self) {
        let incident = &mut self.incident;
        let changed = self.to_notify.iter().filter_map(|&number| incident.assignments.get(number));
        for one in changed.filter(|it| it.out_of_touch == Some(true)) {
            let unit = &one.unit;
            incident.warnings.extend(match (&one.agency, &incident.for_agency) {
                (Some(lender), _) => Some(format!(
                    "{unit} ({lender}) has not been told; use the radio, since {lender} is out of touch"
                )),
                (None, Some(borrower)) => Some(format!(
                    "{borrower} has not been told, and still expects {unit}; use the radio"
                )),
                (None, None) => None,
            });
        }
    }
}

/// The key of a unit that is to be sent by hand, which a borrowed one cannot be.
pub(in crate::incidents) async fn own_unit(
    incidents: &Incidents,
    id: &IncidentId,
    unit: &SubscriberId,
) -> Result<Vec<(Key, SubscriberId)>> {
    let unknown = match registry::units::keys(&incidents.db, std::slice::from_ref(unit)).await {
        Err(problem) if problem.status == StatusCode::NOT_FOUND => problem,
        found => return found,
    };
    let incident = store::get(&incidents.db, id).await?;
    let Some((_, agency)) = incident.borrowed(unit).last() else { return Err(unknown) };
    Err(Problem::conflict(format!(
        "the unit `{unit}` belongs to `{agency}`, and cannot be sent by hand. A call that is short \
         asks for a released unit again after `offer_again_after`: see `hailer incident why`"
    )))
}

/// A sentence for each service that an open incident needs: how it stands now with this peer, of
/// which this agency would `borrow` these services.
pub(crate) async fn why(
    incidents: &Incidents,
    id: &IncidentId,
    (agreement, borrow): (&Agreement, &[String]),
) -> Result<Vec<String>> {
    let incident = store::get(&incidents.db, id).await?;
    if incident.state == IncidentState::Closed {
        return Ok(Vec::new());
    }
    let mut db = incidents.db.acquire().await?;
    let accounts = ledger::load(&mut db, std::slice::from_ref(agreement), Utc::now()).await?;
    let mut lines = Vec::new();
    for account in &accounts {
        for service in incident.details.needs.keys() {
            let standing = match () {
                () if incident.drill => "is not asked, since drills borrow nothing".into(),
                () if incident.for_agency.is_some() => {
                    "is not asked, since a neighbour's call is never passed on".into()
                }
                () if !borrow.contains(service) => {
                    "is not asked, since `borrow` does not name this service".into()
                }
                () => account.standing(incidents, &incident, service),
            };
            lines.push(format!("{service}: {} {standing}", agreement.peer));
        }
    }
    Ok(lines)
}

impl Account<'_> {
    fn standing(&self, incidents: &Incidents, incident: &Incident, service: &str) -> String {
        if !self.is_in_touch {
            return "is out of touch".into();
        }
        let Some(terms) = self.agreement.borrow.get(service) else {
            return "does not lend this service".into();
        };
        if incident.details.priority > terms.up_to_priority {
            return format!("lends only up to priority {}", terms.up_to_priority);
        }
        let mut asks = self.ledger.asks.iter().filter(|it| it.incident == incident.key);
        let Some(ask) = asks.find(|it| it.ask.service == service).map(|it| &it.ask) else {
            return match incident.missing(service) {
                0 => "is not being asked, since the call is not short".into(),
                _ => "has not been asked yet".into(),
            };
        };
        let mut said = String::from(match self.heard.bids.get(&ask.id).map(Vec::len) {
            None => "was asked, and has not answered",
            Some(0) => "was asked, and made no bid",
            Some(_) => "was asked, and has made a bid",
        });
        let pause = incidents.services.get(service).offer_again_after.delta();
        let theirs = incident.assignments.iter().filter(|it| {
            it.agency.as_ref() == Some(&self.agreement.peer) && ask.tried.contains(&it.unit)
        });
        for one in theirs {
            let unit = &one.unit;
            match (one.state, one.ended_at.and_then(|at| at.checked_add_signed(pause))) {
                (State::Declined, _) => {
                    said += &format!("; {unit} declined, and is not asked again")
                }
                (State::Released | State::TimedOut, Some(again)) => {
                    let again = again.format("%FT%TZ");
                    said += &format!(
                        "; {unit} has had this call, and is not asked again before {again}"
                    );
                }
                _ => {}
            }
        }
        said
    }
}
