//! What a token that is limited to scopes may see of units. One outside them keeps its name and
//! state, but shows nothing from which its place could be worked out.

use std::collections::HashSet;

use hailer_core::SubscriberId;
use serde::Serialize;
use serde_json::Value;

use super::{Incident, Incidents};
use crate::platform::access::Caller;
use crate::platform::problem::Result;
use crate::registry::{lookup, scopes};

/// Those of `units` who are outside the caller's scopes, or are no longer known.
pub(super) async fn outside(
    incidents: &Incidents,
    caller: &Caller,
    units: Vec<&str>,
) -> Result<HashSet<String>> {
    if caller.scopes.is_empty() {
        return Ok(HashSet::new());
    }
    let known = lookup::scopes_of(&incidents.db, &units).await?;
    let territory = scopes::territory_in(&incidents.mirror, caller)?;
    let is_inside = |unit: &str| known.get(unit).is_some_and(|own| territory.admits(own));
    Ok(units.into_iter().filter(|unit| !is_inside(unit)).map(String::from).collect())
}

/// Takes out travel times, and the fitness that follows from them. A proposal always has both, so it
/// gets their bounds.
pub(super) async fn limit_incident(
    incidents: &Incidents,
    caller: &Caller,
    incident: &mut Incident,
) -> Result<()> {
    let (assigned, proposed) = (incident.assignments.iter(), incident.proposals.iter());
    let units = assigned.map(|it| &it.unit).chain(proposed.map(|it| &it.unit));
    let units = units.chain(incident.diversions.iter().map(|it| &it.unit));
    let hidden = outside(incidents, caller, units.map(SubscriberId::as_str).collect()).await?;
    for one in incident.assignments.iter_mut().filter(|it| hidden.contains(it.unit.as_str())) {
        (one.eta_s, one.fitness, one.destination_due_at) = (None, None, None);
    }
    for one in incident.proposals.iter_mut().filter(|it| hidden.contains(it.unit.as_str())) {
        (one.eta_s, one.fitness) = (incidents.services.get(&one.service).max_eta.secs_f64(), 0.0);
    }
    incident.diversions.retain(|it| !hidden.contains(it.unit.as_str()));
    for one in &mut incident.diversions {
        one.sooner_s = one
            .sooner_s
            .filter(|_| one.in_place_of.as_ref().is_some_and(|it| !hidden.contains(it.as_str())));
    }
    Ok(())
}

/// Leaves them out of the rankings of these explanations, new or stored.
pub(super) async fn limit_choices(
    incidents: &Incidents,
    caller: &Caller,
    choices: impl IntoIterator<Item = impl Serialize>,
) -> Result<Vec<Value>> {
    const RANKINGS: [&str; 2] = ["candidates", "passed_over"];
    fn unit(entry: &Value) -> &str {
        entry["unit"].as_str().unwrap_or_default()
    }
    let choices = choices.into_iter().map(serde_json::to_value);
    let mut choices: Vec<Value> = choices.collect::<Result<_, _>>()?;
    let rankings = choices.iter().flat_map(|choice| RANKINGS.map(|name| choice[name].as_array()));
    let units = rankings.flatten().flatten().map(unit).collect();
    let hidden = outside(incidents, caller, units).await?;
    for choice in &mut choices {
        for name in RANKINGS {
            if let Some(ranking) = choice.get_mut(name).and_then(Value::as_array_mut) {
                ranking.retain(|entry| !hidden.contains(unit(entry)));
            }
        }
    }
    Ok(choices)
}
