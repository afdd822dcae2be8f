//! Subscriptions as people write them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Attributes, Condition, Topic};
use crate::{Hazards, Invalid, Point, Tier, values::quoted};

const MAX_SUBSCRIPTIONS: usize = 32;
const MAX_CONDITIONS: usize = 16;
const MAX_PLACES: usize = 16;

/// A choice of alerts: those under a topic that meet every condition. The default takes all.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    /// A hazard's topic or a branch above it; any, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "hazard_topic")]
    pub topic: Option<Topic>,
    /// Conditions on the alert's attributes.
    #[serde(default, rename = "where", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

impl Filter {
    /// Whether an alert of this topic and these attributes is chosen.
    pub fn matches(&self, topic: &Topic, attributes: &Attributes) -> bool {
        self.covers(topic) && self.conditions.iter().all(|condition| condition.matches(attributes))
    }

    /// Refuses an unknown topic, and spells a known one in full.
    pub fn checked(self, hazards: &Hazards) -> Result<Self, Invalid> {
        at_most(MAX_CONDITIONS, self.conditions.len(), "conditions")?;
        let topic = self.topic.map(|topic| hazards.topic(topic.as_str())).transpose()?;
        Ok(Self { topic, ..self })
    }

    pub(super) fn covers(&self, topic: &Topic) -> bool {
        self.topic.as_ref().is_none_or(|branch| branch.covers(topic))
    }
}

/// One kind of alert that a subscriber wants. Someone with none hears everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Subscription {
    /// A hazard's topic or a branch above it; any, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "hazard_topic")]
    pub topic: Option<Topic>,
    /// Conditions on the alert's attributes, all of which must hold.
    #[serde(default, rename = "where", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The farthest tier that is wanted; `low`, if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowest_tier: Option<Tier>,
    /// Places that count besides the subscriber's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<WatchedPlace>,
}

/// A school, a parent's house, or anywhere else that someone wants to be warned about.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WatchedPlace {
    /// The subscriber's own name for it.
    pub name: String,
    /// Where it is.
    pub at: Point,
}

impl fmt::Debug for WatchedPlace {
    /// Shows nothing, so that no resident's place reaches a log.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WatchedPlace").finish_non_exhaustive()
    }
}

impl Subscription {
    /// The alerts that it chooses.
    pub fn filter(&self) -> Filter {
        Filter { topic: self.topic.clone(), conditions: self.conditions.clone() }
    }

    /// Checks one subscriber's whole list against the known topics and the limits, and spells its
    /// topics in full. The error says which subscription is at fault.
    pub fn check_all(all: &mut [Self], hazards: &Hazards) -> Result<(), Invalid> {
        at_most(MAX_SUBSCRIPTIONS, all.len(), "subscriptions")?;
        Condition::check_regexes(all.iter().flat_map(|one| &one.conditions))?;
        (1..).zip(all).try_for_each(|(number, one)| {
            one.check(hazards)
                .map_err(|cause| Invalid::new(format!("subscription {number}: {cause}")))
        })
    }

    fn check(&mut self, hazards: &Hazards) -> Result<(), Invalid> {
        self.topic = self.filter().checked(hazards)?.topic;
        at_most(MAX_PLACES, self.places.len(), "places")?;
        match self.places.iter().find(|place| !(1..=64).contains(&place.name.len())) {
            Some(WatchedPlace { name, .. }) => {
                Err(Invalid::new(format!("the place name {} is not 1 to 64 bytes", quoted(name))))
            }
            None => Ok(()),
        }
    }
}

fn hazard_topic<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Topic>, D::Error> {
    let text = Option::<String>::deserialize(from)?;
    text.as_deref().map(Topic::of_hazard).transpose().map_err(serde::de::Error::custom)
}

fn at_most(limit: usize, found: usize, things: &str) -> Result<(), Invalid> {
    if found > limit {
        return Err(Invalid::new(format!("{found} {things} is over the limit of {limit}")));
    }
    Ok(())
}
