//! Sending the fittest units to an incident, and following them until they have finished.

pub(crate) mod aid;
mod answers;
mod cache;
mod choosing;
mod details;
mod diversion;
mod edit;
pub(crate) mod facilities;
pub(crate) mod from_alerts;
mod incident;
mod messages;
mod namesakes;
mod ranking;
pub(crate) mod responses;
pub(crate) mod roads;
pub(crate) mod routes;
mod shifts;
mod store;
mod territory;
mod traffic;
mod transaction;
mod units;

use std::sync::Arc;

use chrono::Utc;
use hailer_core::fitness::{Divert, Rating, Services};
use hailer_core::{IncidentId, Span, SubscriberId};
use serde_json::{Value, json};
use sqlx::PgPool;
use tokio::runtime::Handle;

pub(crate) use answers::Answer;
use cache::FleetLock;
use details::IncidentChange;
pub(crate) use details::{MAX_NOTES_BYTES, NewIncident};
use edit::{DispatchContext, IncidentEdit};
use incident::Explanation;
pub(crate) use incident::Incident;
use namesakes::Whose;
use roads::{RoadTimes, Router};
pub(crate) use store::{forget_alerts, prune};
use transaction::IncidentTransaction;

use crate::delivery::Lanes;
use crate::platform::access::{Caller, Right, audit};
use crate::platform::http::IfMatch;
use crate::platform::outbox::Outbox;
use crate::platform::problem::{Problem, Result};
use crate::platform::signals::Signals;
use crate::platform::{Platform, db};
use crate::registry::{self, Mirror};

/// The audit trail's name for a unit's answer.
const ANSWER: &str = "incident.answer";

#[derive(Clone)]
pub(crate) struct Incidents {
    db: PgPool,
    signals: Signals,
    outbox: Outbox,
    mirror: Arc<Mirror>,
    lanes: Lanes,
    services: Arc<Services>,
    /// The services whose units Hailer diverts, or suggests diverting.
    diverting: Arc<[String]>,
    pub router: Option<Arc<Router>>,
    /// How long a closed incident is kept.
    keep: Span,
    fleet: Arc<FleetLock>,
    low_priority: Handle,
    /// Whether anything follows [`aid::DUE`].
    pub has_neighbours: bool,
}

impl Incidents {
    /// At a reload, the fleet is taken over from `running`, since the mirror tells of each change
    /// to a unit only once.
    pub fn new(
        platform: &Platform,
        (mirror, lanes): (&Arc<Mirror>, &Lanes),
        (services, router, keep): (Services, Option<Arc<Router>>, Span),
        running: Option<&Self>,
    ) -> Self {
        let diverting = services.names().filter(|name| services.get(name).divert != Divert::Never);
        Self {
            db: platform.db.clone(),
            signals: platform.signals.clone(),
            outbox: platform.outbox,
            mirror: mirror.clone(),
            lanes: lanes.clone(),
            diverting: diverting.map(String::from).collect(),
            services: Arc::new(services),
            router,
            keep,
            fleet: running.map(|old| old.fleet.clone()).unwrap_or_default(),
            low_priority: platform.low_priority.handle.clone(),
            has_neighbours: false,
        }
    }

    fn road_times(&self) -> RoadTimes {
        RoadTimes::new(self.router.as_ref())
    }
}

/// Opens an incident and sends units to it. Also returns whether it is new: a repeated request
/// returns the existing incident.
pub(crate) async fn open(
    incidents: &Incidents,
    caller: &Caller,
    new: NewIncident,
) -> Result<(Incident, bool)> {
    caller.needs_to_send(new.drill)?;
    let (id, drill) = (new.id.clone().map_or_else(generate_id, Ok)?, new.drill);
    let details = new.details()?;
    let roads = incidents.road_times();
    loop {
        let mut transaction = IncidentTransaction::begin(incidents, &roads).await?;
        let opening = db::with_timeout(async {
            let Some(edit) =
                store::insert(&mut transaction.tx, &id, &details, drill, None, transaction.now)
                    .await?
            else {
                let incident = store::get(&mut *transaction.tx, &id).await?;
                let first = store::request(&mut transaction.tx, &incident).await?;
                if drill == incident.drill && (details == first || details == incident.details) {
                    return Ok(Some((incident, false)));
                }
                return Err(Problem::conflict(format!(
                    "there is already an incident `{id}`, with other content: change it with PATCH"
                )));
            };
            details.check_plausible(transaction.now)?;
            transaction.cache.check_services(incidents, details.needs.keys())?;
            audit::record(&mut *transaction.tx, caller, "incident.open", id.as_str(), ()).await?;
            Ok(transaction.finish(edit).await?.map(|incident| (incident, true)))
        });
        if let Some(opened) = Box::pin(opening).await? {
            return Ok(opened);
        }
    }
}

fn generate_id() -> Result<IncidentId> {
    uuid::Uuid::now_v7().to_string().parse().map_err(Problem::internal)
}

/// An incident, for those who may watch and for a unit that has been offered it.
async fn get_for(incidents: &Incidents, caller: &Caller, id: &IncidentId) -> Result<Incident> {
    let incident = store::get(&incidents.db, id).await;
    let offered = |found: &Incident| {
        found.assignments.iter().any(|a| a.agency.is_none() && caller.is(a.unit.as_str()))
    };
    if !incident.as_ref().map_or_else(|problem| problem.is_transient(), offered) {
        caller.needs(Right::Watch)?;
    }
    incident
}

/// Changes one incident in a transaction, and audits `action` if anything changed.
async fn change(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    (action, detail): (&str, Value),
    change: impl Fn(&mut IncidentEdit, &mut DispatchContext<'_>) -> Result<()>,
) -> Result<Incident> {
    let roads = incidents.road_times();
    loop {
        let mut transaction = IncidentTransaction::begin(incidents, &roads).await?;
        let changing = db::with_timeout(async {
            store::check_unchanged(&mut transaction.tx, id, if_match).await?;
            let mut edit = IncidentEdit::from(store::get(&mut *transaction.tx, id).await?);
            if caller.drills_only {
                caller.needs_to_send(edit.incident.drill)?;
            }
            change(&mut edit, &mut transaction.context())?;
            if !edit.is_changed() {
                return Ok(Some(edit.incident));
            }
            if action != ANSWER {
                edit.warn_of_untold();
            }
            audit::record(&mut *transaction.tx, caller, action, id.as_str(), &detail).await?;
            match action {
                ANSWER => transaction.finish_answer(edit).await,
                _ => transaction.finish(edit).await,
            }
        });
        if let Some(incident) = Box::pin(changing).await? {
            return Ok(incident);
        }
    }
}

/// Takes a unit's answer: from itself, from whoever reports for it, or from an operator.
pub(crate) async fn answer(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    unit: &SubscriberId,
    answer: Answer,
) -> Result<Incident> {
    units::may_speak_for(caller, unit)?;
    let bound = facilities::ranking::bound_for(incidents, id, unit, &answer).await?;
    let mut audited = json!({"unit": unit, "state": answer.action.leads_to()});
    if let Some(bound) = &bound {
        audited["destination"] = json!(bound.facility);
    }
    change(incidents, caller, id, if_match, (ANSWER, audited), |edit, context| {
        edit.answer(context, unit, &answer, bound.as_ref())
    })
    .await
}

async fn revise(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    changes: IncidentChange,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    if changes.id.as_ref().is_some_and(|given| given != id.as_str()) {
        return Err(Problem::invalid("id", "differs from the id in the path"));
    }
    change(incidents, caller, id, if_match, ("incident.change", Value::Null), |edit, context| {
        edit.ensure_own()?;
        let before = &edit.incident.details;
        let details = before.changed_by(changes.clone())?;
        if (details.at, details.received_at) != (before.at, before.received_at) {
            details.check_plausible(edit.incident.opened_at)?;
        }
        let added = details.needs.keys().filter(|service| !before.needs.contains_key(*service));
        context.cache.check_services(incidents, added)?;
        edit.revise(context, details)
    })
    .await
}

/// Sends the proposed `units`, or with none named, all that are proposed.
async fn confirm(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    units: Option<Vec<SubscriberId>>,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let units = match units {
        Some(units) => units,
        None => {
            // These must be the proposals that were seen, and an incident that is gone is a 412.
            let mut db = incidents.db.acquire().await?;
            store::check_unchanged(&mut db, id, if_match).await?;
            store::get(&mut *db, id).await?.proposals.into_iter().map(|p| p.unit).collect()
        }
    };
    let keyed = registry::units::keys(&incidents.db, &units).await?;
    let audited = ("incident.confirm", json!({"units": units}));
    change(incidents, caller, id, if_match, audited, |edit, context| edit.confirm(context, &keyed))
        .await
}

async fn assign(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    unit: &SubscriberId,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let keyed = aid::own_unit(incidents, id, unit).await?;
    change(
        incidents,
        caller,
        id,
        if_match,
        ("incident.assign", json!({"unit": unit})),
        |edit, context| keyed.iter().try_for_each(|(key, unit)| edit.assign(context, *key, unit)),
    )
    .await
}

async fn divert(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    unit: &SubscriberId,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let keyed = aid::own_unit(incidents, id, unit).await?;
    let audited = ("incident.divert", json!({"unit": unit}));
    change(incidents, caller, id, if_match, audited, |edit, context| {
        keyed.iter().try_for_each(|(key, unit)| edit.divert(context, *key, unit))
    })
    .await
}

async fn release(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    (unit, whose): (&SubscriberId, Whose<'_>),
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let mut audited = ("incident.release", json!({"unit": unit}));
    if let Whose::LentBy(agency) = whose {
        audited.1["agency"] = agency.into();
    }
    change(incidents, caller, id, if_match, audited, |edit, context| {
        edit.release(context, unit, whose)
    })
    .await
}

async fn rate(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
    unit: &SubscriberId,
    rating: Rating,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    let audited = ("incident.rate", json!({"unit": unit, "rating": rating}));
    change(incidents, caller, id, if_match, audited, |edit, context| {
        edit.rate(context, unit, rating)
    })
    .await
}

async fn close(
    incidents: &Incidents,
    caller: &Caller,
    id: &IncidentId,
    if_match: &IfMatch,
) -> Result<Incident> {
    caller.needs(Right::Send)?;
    change(incidents, caller, id, if_match, ("incident.close", Value::Null), |edit, context| {
        edit.close(context);
        Ok(())
    })
    .await
}

/// Runs `read` on the current fleet, without a transaction. It reserves nothing.
async fn with_context<T>(
    incidents: &Incidents,
    read: impl FnOnce(&DispatchContext<'_>) -> Result<T>,
) -> Result<T> {
    read_fleet(incidents, &RoadTimes::default(), read).await
}

/// The same, for a `read` that ranks units.
async fn with_roads<T>(
    incidents: &Incidents,
    read: impl Fn(&DispatchContext<'_>) -> Result<T>,
) -> Result<T> {
    let roads = incidents.road_times();
    loop {
        let found = read_fleet(incidents, &roads, &read).await?;
        if !roads.is_lacking() {
            return Ok(found);
        }
        roads.fetch_lacking().await;
    }
}

async fn read_fleet<T>(
    incidents: &Incidents,
    roads: &RoadTimes,
    read: impl FnOnce(&DispatchContext<'_>) -> Result<T>,
) -> Result<T> {
    let mut cache = incidents.fleet().await?;
    read(&DispatchContext {
        cache: &mut cache,
        services: &incidents.services,
        roads,
        now: Utc::now(),
    })
}

async fn preview(incidents: &Incidents, new: NewIncident) -> Result<Vec<Explanation>> {
    let details = new.details()?;
    details.check_plausible(Utc::now())?;
    with_roads(incidents, |context| {
        context.cache.check_services(incidents, details.needs.keys())?;
        Ok(context.preview(&details))
    })
    .await
}
