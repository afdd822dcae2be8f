//! Something that a sensor, a device or Hailer itself saw.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Attributes, Condition, Point, Scope, Scopes, Topic, Visibility, links::Importance};

/// The most lists of scopes that an event inherits from those that it is made of.
pub(super) const MAX_LIMITS: usize = 16;

/// One observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Event {
    /// Unique within its source: the same source and id again is a repeat.
    pub id: String,
    /// What kind of thing happened.
    pub topic: Topic,
    /// Who saw it.
    pub source: String,
    /// When it happened, which may be well before it arrives.
    pub time: DateTime<Utc>,
    /// The source's own count, which orders its events of equal time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u64>,
    /// The particulars, which filters test and rules join on.
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    #[schema(value_type = Object)]
    pub attributes: Attributes,
    /// How good the reading is, in any fields, such as `confidence` or `accuracy_m`.
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    #[schema(value_type = Object)]
    pub quality: Attributes,
    /// Where it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Point>,
    /// How unwilling a weak link should be to drop it.
    #[serde(default)]
    pub importance: Importance,
    /// Limits it to those who are members in every dimension named, as for an alert.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    /// Further such lists, from its topic or the events that it was made of. A subscriber must meet
    /// each of them too, and nobody meets an empty one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited_scopes: Vec<Vec<Scope>>,
}

impl Event {
    /// An event of normal importance with no particulars yet.
    pub fn new(id: String, topic: Topic, source: String, time: DateTime<Utc>) -> Self {
        let (sequence, attributes, quality, place, importance) = Default::default();
        let (scopes, inherited_scopes) = Default::default();
        Self {
            id,
            topic,
            source,
            time,
            sequence,
            attributes,
            quality,
            place,
            importance,
            scopes,
            inherited_scopes,
        }
    }

    /// Whether only the members of some scopes may hear it.
    pub fn is_scoped(&self) -> bool {
        self.limits().next().is_some()
    }

    /// Who may hear it. It crosses the edges between scopes as an alert of its topic and attributes
    /// would.
    pub fn visibility(&self, scopes: &Scopes) -> Visibility {
        let dimensions = self.limits().flat_map(|limit| match limit {
            [] => vec![BTreeSet::new()],
            _ => scopes.visibility(limit, &self.topic, &self.attributes).dimensions,
        });
        Visibility { dimensions: dimensions.collect() }
    }

    /// Each list of scopes that a subscriber must meet.
    pub(super) fn limits(&self) -> impl Iterator<Item = &[Scope]> {
        let own = Some(&self.scopes).filter(|own| !own.is_empty());
        own.into_iter().chain(&self.inherited_scopes).map(Vec::as_slice)
    }

    /// The source, or an attribute that is text, a number or a truth value, as text.
    pub fn field(&self, name: &str) -> Option<String> {
        if name == "source" {
            return Some(self.source.clone());
        }
        match self.attributes.get(name)? {
            Value::String(text) => Some(text.clone()),
            // So that 12.0 joins 12.
            Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
            value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }
}

/// A topic, with all below it, and conditions that an event must all meet. A condition on `source`
/// tests the event's source, and one on `quality.NAME` that field of its quality.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Filter {
    /// The branch of topics.
    pub topic: Topic,
    /// The conditions.
    pub conditions: Vec<Condition>,
}

impl Filter {
    /// A filter of these parts.
    pub fn new(topic: Topic, conditions: Vec<Condition>) -> Self {
        Self { topic, conditions }
    }

    /// Whether the event passes.
    pub fn admits(&self, event: &Event) -> bool {
        self.topic.covers(&event.topic)
            && self.conditions.iter().all(|condition| match condition.attribute() {
                "source" => condition.accepts(&event.source.as_str().into()),
                name => match name.strip_prefix("quality.") {
                    Some(field) => event.quality.get(field).is_some_and(|v| condition.accepts(v)),
                    None => condition.matches(&event.attributes),
                },
            })
    }
}
