//! Which unit an id means. A borrowed unit keeps its own agency's id, which may equal one of ours.

use hailer_core::SubscriberId;

use super::edit::IncidentEdit;
use super::incident::Incident;
use crate::platform::problem::{Problem, Result};

/// Whose unit a request says that it is about.
#[derive(Clone, Copy)]
pub(super) enum Whose<'a> {
    Unsaid,
    Own,
    LentBy(&'a str),
}

impl Incident {
    /// The assignments of borrowed units that have this id, with their agencies.
    pub(super) fn borrowed(&self, unit: &SubscriberId) -> impl Iterator<Item = (usize, &str)> {
        let all = self.assignments.iter().enumerate().filter(move |(_, a)| a.unit == *unit);
        all.filter_map(|(number, a)| Some((number, a.agency.as_deref()?)))
    }

    /// For a request that can only be about our own `unit`. It is not refused, since it may be the
    /// crew's own answer.
    pub(super) fn warn_of_namesake(&mut self, unit: &SubscriberId) {
        let namesake = self.borrowed(unit).filter(|it| self.assignments[it.0].state.meets_need());
        let warning = namesake.last().map(|(_, agency)| {
            format!("this applies to our own {unit}, and not to {unit} ({agency})")
        });
        self.warnings.extend(warning);
    }
}

impl IncidentEdit {
    pub fn number_of(&self, unit: &SubscriberId) -> Result<usize> {
        self.incident.number_of(unit.as_str()).ok_or_else(|| {
            let id = &self.incident.id;
            Problem::conflict(match self.incident.borrowed(unit).last() {
                Some((_, agency)) => format!(
                    "the unit `{unit}` is lent by `{agency}`, which takes its answers and ratings"
                ),
                None => format!("the unit `{unit}` was not offered the incident `{id}`"),
            })
        })
    }

    /// The same for a unit that may be borrowed. Whose it is must be said wherever the id alone
    /// could stand the wrong unit down.
    pub fn number_of_any(&self, unit: &SubscriberId, whose: Whose<'_>) -> Result<usize> {
        let (incident, id) = (&self.incident, &self.incident.id);
        match whose {
            Whose::Own => self.number_of(unit),
            Whose::LentBy(agency) => {
                let theirs = incident.borrowed(unit).filter(|it| it.1 == agency).last();
                theirs.map(|it| it.0).ok_or_else(|| {
                    Problem::conflict(format!(
                        "`{agency}` has lent no unit `{unit}` to the incident `{id}`. For one of \
                         our own, give `own=true` (--own) in place of `agency`"
                    ))
                })
            }
            Whose::Unsaid => self.number_of_only(unit),
        }
    }

    fn number_of_only(&self, unit: &SubscriberId) -> Result<usize> {
        let incident = &self.incident;
        let own = incident.number_of(unit.as_str());
        let held =
            incident.borrowed(unit).filter(|it| incident.assignments[it.0].state.holds_unit());
        match (own, incident.borrowed(unit).last(), &Vec::from_iter(held)[..]) {
            (Some(own), _, []) => Ok(own),
            (_, None, _) => self.number_of(unit),
            (None, Some((number, _)), []) | (None, _, &[(number, _)]) => Ok(number),
            (_, _, held) => {
                let ours = own.map(|_| "`own=true` (--own) for our own".to_owned());
                let theirs = held.iter().map(|(_, agency)| {
                    format!("`agency={agency}` (--agency {agency}) for {unit} ({agency})")
                });
                let ways = Vec::from_iter(ours.into_iter().chain(theirs)).join(", or ");
                Err(Problem::conflict(format!(
                    "several units here are called `{unit}`, so none was released: give {ways}"
                )))
            }
        }
    }
}
