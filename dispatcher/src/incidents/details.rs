//! An incident's details as they are requested, and their validation.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::fold_name;
use hailer_core::{IncidentId, Point};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::platform::problem::{Problem, Result};
use crate::registry::positions::MAX_CLOCK_SKEW;
use crate::registry::subscribers::double_option;

const DEFAULT_PRIORITY: u8 = 3;
/// How long before it is entered a call may have come.
const MAX_CALL_AGE: TimeDelta = TimeDelta::days(7);
const MAX_UNITS: u32 = 1000;
/// Of services, and of capabilities.
const MAX_NAMES: usize = 32;
const MAX_NAME_BYTES: usize = 320;
/// In bytes. Together they keep an assignment far below any broker's limit.
pub(super) const MAX_LINE_BYTES: usize = 500;
pub(crate) const MAX_NOTES_BYTES: usize = 4000;

/// A place that needs units.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewIncident {
    /// Made up if left out. With one, a repeated request changes nothing.
    #[schema(value_type = Option<String>)]
    pub id: Option<IncidentId>,
    pub at: Point,
    /// How many units of each service.
    pub needs: BTreeMap<String, u32>,
    /// From 1, the most urgent, to 9. The default is 3.
    pub priority: Option<u8>,
    pub nature: Option<String>,
    pub address: Option<String>,
    pub notes: Option<String>,
    pub capabilities: Option<Capabilities>,
    /// When the call came, if that was before now. Response times count from it.
    pub received_at: Option<DateTime<Utc>>,
    /// A drill goes to the drill addresses, and keeps no unit from a real incident.
    #[serde(default)]
    pub drill: bool,
}

/// What units must be able to do: a list for all of them, or a list for each service.
#[derive(Clone, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(untagged, expecting = "expected a list of names, or such a list for each service")]
#[schema(as = IncidentCapabilities)]
pub(crate) enum Capabilities {
    All(Vec<String>),
    ByService(BTreeMap<String, Vec<String>>),
}

impl Default for Capabilities {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

/// What is left out stays as it was, and `null` clears.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct IncidentChange {
    /// If given, the same as in the path.
    pub id: Option<String>,
    at: Option<Point>,
    /// Takes the place of all the needs.
    needs: Option<BTreeMap<String, u32>>,
    priority: Option<u8>,
    received_at: Option<DateTime<Utc>>,
    #[serde(deserialize_with = "double_option")]
    #[schema(value_type = Option<String>)]
    nature: Option<Option<String>>,
    #[serde(deserialize_with = "double_option")]
    #[schema(value_type = Option<String>)]
    address: Option<Option<String>>,
    #[serde(deserialize_with = "double_option")]
    #[schema(value_type = Option<String>)]
    notes: Option<Option<String>>,
    #[serde(deserialize_with = "double_option")]
    #[schema(value_type = Option<Capabilities>)]
    capabilities: Option<Option<Capabilities>>,
}

/// An incident's own fields, checked, with names folded.
#[derive(Clone, PartialEq, Deserialize, Serialize, ToSchema)]
#[schema(as = IncidentDetails)]
pub(crate) struct Details {
    pub at: Point,
    pub needs: BTreeMap<String, u32>,
    pub priority: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nature: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
    pub capabilities: Capabilities,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_at: Option<DateTime<Utc>>,
}

impl NewIncident {
    /// A live incident with nothing but its place and needs.
    pub fn new(at: Point, needs: BTreeMap<String, u32>) -> Self {
        let (id, priority, nature, address, notes, capabilities, received_at, drill) =
            Default::default();
        Self { id, at, needs, priority, nature, address, notes, capabilities, received_at, drill }
    }

    pub(crate) fn details(self) -> Result<Details> {
        let Self { at, needs, nature, address, notes, received_at, .. } = self;
        let priority = self.priority.unwrap_or(DEFAULT_PRIORITY);
        let capabilities = self.capabilities.unwrap_or_default();
        Details { at, needs, priority, nature, address, notes, capabilities, received_at }.checked()
    }
}

impl Details {
    pub(super) fn changed_by(&self, change: IncidentChange) -> Result<Self> {
        let old = self.clone();
        Self {
            at: change.at.unwrap_or(old.at),
            needs: change.needs.unwrap_or(old.needs),
            priority: change.priority.unwrap_or(old.priority),
            nature: change.nature.unwrap_or(old.nature),
            address: change.address.unwrap_or(old.address),
            notes: change.notes.unwrap_or(old.notes),
            capabilities: change.capabilities.map_or(old.capabilities, Option::unwrap_or_default),
            received_at: change.received_at.or(old.received_at),
        }
        .checked()
    }

    /// Refuses what a caller's system sends when it has no place, or a wrong clock.
    pub(super) fn check_plausible(&self, opened_at: DateTime<Utc>) -> Result<()> {
        check_place(self.at)?;
        let fault = match self.received_at {
            Some(at) if at > opened_at + MAX_CLOCK_SKEW => "is after the incident was opened",
            Some(at) if at < opened_at - MAX_CALL_AGE => {
                "is over a week before the incident was opened"
            }
            _ => return Ok(()),
        };
        Err(Problem::invalid("received_at", format!("{fault}; check the clock and its time zone")))
    }

    /// What a unit of `service` must be able to do.
    pub(super) fn capabilities_of(&self, service: &str) -> &[String] {
        match &self.capabilities {
            Capabilities::All(names) => names,
            Capabilities::ByService(lists) => lists.get(service).map_or(&[], Vec::as_slice),
        }
    }

    pub(super) fn checked(mut self) -> Result<Self> {
        self.needs = checked_needs(self.needs)?;
        if !(1..=9).contains(&self.priority) {
            return Err(Problem::invalid("priority", "must be from 1, the most urgent, to 9"));
        }
        for (field, text, longest) in [
            ("nature", &self.nature, MAX_LINE_BYTES),
            ("address", &self.address, MAX_LINE_BYTES),
            ("notes", &self.notes, MAX_NOTES_BYTES),
        ] {
            if text.as_ref().is_some_and(|text| text.len() > longest) {
                return Err(Problem::invalid(field, format!("is longer than {longest} bytes")));
            }
        }
        let lists: Vec<&mut Vec<String>> = match &mut self.capabilities {
            Capabilities::All(names) => vec![names],
            Capabilities::ByService(lists) => {
                *lists = folded("capabilities", std::mem::take(lists))?;
                if let Some(stray) = lists.keys().find(|name| !self.needs.contains_key(*name)) {
                    let field = format!("capabilities.{stray}");
                    return Err(Problem::invalid(field, "is not a service in `needs`"));
                }
                lists.values_mut().collect()
            }
        };
        check_count("capabilities", lists.iter().map(|list| list.len()).sum())?;
        for capability in lists.into_iter().flatten() {
            *capability = name("capabilities", capability)?;
        }
        Ok(self)
    }
}

pub(super) fn check_place(at: Point) -> Result<()> {
    match (at.lat(), at.lon()) == (0.0, 0.0) {
        true => {
            Err(Problem::invalid("at", "0,0 is what a system sends when it has found no place"))
        }
        false => Ok(()),
    }
}

/// A list of capabilities, folded.
pub(super) fn capability_names<'a>(
    written: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<String>> {
    let names =
        written.into_iter().map(|it| name("capabilities", it)).collect::<Result<Vec<_>>>()?;
    check_count("capabilities", names.len()).map(|()| names)
}

fn checked_needs(needs: BTreeMap<String, u32>) -> Result<BTreeMap<String, u32>> {
    if needs.is_empty() {
        return Err(Problem::invalid("needs", r#"names no service: write {"ambulance": 1}, say"#));
    }
    let needs = folded("needs", needs)?;
    match needs.iter().find(|(_, count)| !(1..=MAX_UNITS).contains(count)) {
        Some((service, count)) => Err(Problem::invalid(
            format!("needs.{service}"),
            format!("must be from 1 to {MAX_UNITS} units, not {count}"),
        )),
        None => Ok(needs),
    }
}

fn folded<T>(field: &str, by_service: BTreeMap<String, T>) -> Result<BTreeMap<String, T>> {
    check_count(field, by_service.len())?;
    let mut folded = BTreeMap::new();
    for (service, value) in by_service {
        if folded.insert(name(field, &service)?, value).is_some() {
            return Err(Problem::invalid(field, format!("names `{service}` twice")));
        }
    }
    Ok(folded)
}

fn name(field: &str, written: &str) -> Result<String> {
    let name = fold_name(written);
    match (1..=MAX_NAME_BYTES).contains(&name.len()) {
        true => Ok(name),
        false => Err(Problem::invalid(field, format!("a name has 1 to {MAX_NAME_BYTES} bytes"))),
    }
}

fn check_count(field: &str, count: usize) -> Result<()> {
    match count <= MAX_NAMES {
        true => Ok(()),
        false => Err(Problem::invalid(field, format!("has more than {MAX_NAMES} names"))),
    }
}
