//! How long it takes to bring a patient to each facility.

use axum::extract::State;
use hailer_core::fitness::{Action, Call, Candidate, Choice, EtaSource, Service, Unit, fold_name};
use hailer_core::{IncidentId, Key, Point, Span, SubscriberId};
use hailer_formats::osrm::Direction;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Facility;
use crate::incidents::answers::{Answer, Bound};
use crate::incidents::details::capability_names;
use crate::incidents::roads::Unavailable;
use crate::incidents::{Incidents, store, with_context};
use crate::platform::access::Caller;
use crate::platform::http::{Json, Path, Query};
use crate::platform::problem::{Problem, Result};

/// How many are ranked, and how many are named as passed over.
const SHOWN: usize = 25;

/// The journeys from `from` to each of `facilities`, the shortest first. A key is an index.
///
/// A facility stands in for a rested unit, so that roads and traffic count just as they do there.
async fn by_straight_lines(
    incidents: &Incidents,
    from: Point,
    rules: &Service,
    facilities: &[Facility],
) -> Result<Vec<(Key, Candidate)>> {
    let mut journeys: Vec<(Key, Candidate)> = with_context(incidents, |context| {
        let call = Call::new(from, "", rules, &context.cache.traffic, context.now);
        let journey = |(index, facility): (u32, &Facility)| {
            let mut there = Unit::new(facility.id.clone(), "");
            there.home = Some(facility.at);
            Some((Key(index), call.measure(&there)?))
        };
        Ok((0..).zip(facilities).filter_map(journey).collect())
    })
    .await?;
    journeys.sort_by(|a, b| a.1.eta_s.total_cmp(&b.1.eta_s));
    Ok(journeys)
}

/// The same `journeys` by road. Those that have no road, and could not have been first, come last.
async fn by_road(
    incidents: &Incidents,
    from: Point,
    rules: &Service,
    facilities: &[Facility],
    journeys: &[(Key, Candidate)],
) -> Result<Vec<(Key, Candidate)>, Unavailable> {
    let router = incidents.router.as_ref().filter(|_| !journeys.is_empty()).ok_or(None)?;
    let places = Vec::from_iter(journeys.iter().map(|(index, _)| facilities[index.0 as usize].at));
    let seconds = router.table(from, &places, Direction::Outward).await?;
    let (mut straight, mut rules) = (Choice::default(), rules.clone());
    (straight.ranked, rules.max_eta) = (journeys.to_vec(), Span::from_secs(6 * 3600));
    let no_road = |_| {
        Some(
            "the router has no road to one of the nearest facilities, or none near the incident"
                .into(),
        )
    };
    let mut ranked = straight.by_road(&seconds, &rules, 1).map_err(no_road)?.ranked;
    let others = Vec::from_iter(
        journeys.iter().filter(|it| ranked.iter().all(|known| known.0 != it.0)).cloned(),
    );
    ranked.extend(others);
    Ok(ranked)
}

/// The facility that an answer names. It is timed from the scene, or from where the unit has
/// reported since it left.
pub(crate) async fn bound_for(
    incidents: &Incidents,
    id: &IncidentId,
    unit: &SubscriberId,
    answer: &Answer,
) -> Result<Option<Bound>> {
    let Some(named) = &answer.destination else { return Ok(None) };
    let facilities = super::all(&incidents.db).await?;
    // Where no facilities are kept, terminals may mean something of their own by it.
    if facilities.is_empty() {
        return Ok(None);
    }
    if !matches!(answer.action, Action::Transport | Action::ArriveDestination) {
        return Err(Problem::invalid(
            "destination",
            "goes with `transport` or `arrive-destination`",
        ));
    }
    let unknown = || Problem::invalid("destination", format!("there is no facility `{named}`"));
    let mut alike = facilities
        .into_iter()
        .filter(|it| fold_name(it.id.as_str()) == fold_name(named.as_str()))
        .collect::<Vec<_>>();
    if alike.len() > 1 {
        alike.retain(|it| it.id == *named);
    }
    let facility = [alike.pop().ok_or_else(unknown)?];
    let incident = store::get(&incidents.db, id).await?;
    let Some(assignment) =
        incident.number_of(unit.as_str()).map(|number| &incident.assignments[number])
    else {
        return Ok(None);
    };
    let fix = assignment.key().and_then(|key| incidents.mirror.read().fix_for_dispatch(key));
    let fix = fix.filter(|fix| assignment.transport_at.is_some_and(|left| fix.at > left));
    let (from, rules) = (
        fix.map_or(incident.details.at, |fix| fix.point),
        incidents.services.get(&assignment.service),
    );
    let straight = by_straight_lines(incidents, from, rules, &facility).await?;
    let journeys = by_road(incidents, from, rules, &facility, &straight).await.unwrap_or(straight);
    let bound = |(_, journey): &(Key, Candidate)| Bound {
        facility: facility[0].id.clone(),
        accepting: facility[0].accepting,
        eta_s: journey.eta_s,
    };
    Ok(journeys.first().map(bound))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct DestinationQuery {
    /// What the facility must be able to treat, with commas between.
    #[serde(alias = "capability")]
    capabilities: Option<String>,
    /// Whose speeds count. By default `ambulance`.
    service: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Destinations {
    /// The nearest that accept and are capable, the soonest first.
    destinations: Vec<Destination>,
    /// The nearest of the others.
    passed_over: Vec<PassedOverFacility>,
    /// Why the times are not by road, although there is a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    straight_line_because: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Destination {
    #[serde(flatten)]
    facility: Facility,
    eta_s: f64,
    eta_source: EtaSource,
    distance_m: f64,
}

#[derive(Serialize, ToSchema)]
struct PassedOverFacility {
    id: String,
    /// `lacks-capability` or `not-accepting`.
    reason: &'static str,
    distance_m: f64,
}

/// Rank the facilities by the time from an incident. A unit's own token may, once it has been offered it
#[utoipa::path(get, path = "/v1/incidents/{id}/destinations", tag = "facilities",
    params(("id" = String, Path), DestinationQuery), responses((status = 200, body = Destinations)))]
pub(super) async fn list_destinations(
    State(incidents): State<Incidents>,
    caller: Caller,
    Path(id): Path<IncidentId>,
    Query(query): Query<DestinationQuery>,
) -> Result<Json<Destinations>> {
    let from = crate::incidents::get_for(&incidents, &caller, &id).await?.details.at;
    let needed = query.capabilities.iter().flat_map(|names| names.split_terminator(','));
    let needed = capability_names(needed)?;
    let rules = incidents.services.get(&fold_name(query.service.as_deref().unwrap_or("ambulance")));
    let facilities = super::all(&incidents.db).await?;
    let facility = |index: Key| &facilities[index.0 as usize];

    let (mut straight, mut passed_over) = (Vec::new(), Vec::new());
    for (index, journey) in by_straight_lines(&incidents, from, rules, &facilities).await? {
        let Facility { id, capabilities, accepting, .. } = facility(index);
        let reason = match needed.iter().all(|name| capabilities.contains(name)) {
            false => "lacks-capability",
            true if !accepting => "not-accepting",
            true => {
                straight.push((index, journey));
                continue;
            }
        };
        passed_over.push(PassedOverFacility {
            id: id.to_string(),
            reason,
            distance_m: journey.distance_m,
        });
    }
    straight.truncate(SHOWN);
    passed_over.truncate(SHOWN);
    let (ranked, straight_line_because) =
        match by_road(&incidents, from, rules, &facilities, &straight).await {
            Ok(ranked) => (ranked, None),
            Err(cause) => (straight, cause),
        };
    let destinations =
        ranked.into_iter().map(|(index, Candidate { eta_s, eta_source, distance_m, .. })| {
            Destination { facility: facility(index).clone(), eta_s, eta_source, distance_m }
        });
    Ok(Json(Destinations {
        destinations: destinations.collect(),
        passed_over,
        straight_line_because,
    }))
}
