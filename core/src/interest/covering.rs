//! Whether one filter of events takes all that another does, so that the other need not be sent.
//!
//! A "no" is always safe, so whatever is not understood here covers only its equal.

use super::condition::{Condition, Test};
use crate::rules::Filter;

impl Condition {
    /// Whether whatever passes this is sure to pass `other`.
    fn implies(&self, other: &Self) -> bool {
        use Test::{Above, Below, Exists, Not, OneOf, Prefix};
        let by_its_test = || match (&self.test, &other.test) {
            (OneOf(_) | Not(_) | Above(..) | Below(..) | Prefix(_), Exists) => true,
            (OneOf(values), OneOf(_) | Not(_) | Above(..) | Below(..) | Prefix(_)) => {
                values.iter().all(|value| other.test.passes(value))
            }
            (Above(own, own_passes), Above(bound, passes)) => {
                (own, !own_passes) >= (bound, !passes)
            }
            (Below(own, own_passes), Below(bound, passes)) => (own, own_passes) <= (bound, passes),
            (Prefix(own), Prefix(start)) => own.starts_with(start),
            _ => false,
        };
        self == other || self.attribute == other.attribute && by_its_test()
    }
}

impl Filter {
    /// Whether every event that passes `other` is sure to pass this.
    pub fn covers(&self, other: &Self) -> bool {
        let is_implied = |own| other.conditions.iter().any(|theirs| theirs.implies(own));
        self.topic.covers(&other.topic) && self.conditions.iter().all(is_implied)
    }

    /// The filters that no other of them covers, in order. Together they admit the same events.
    pub fn widest(filters: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut filters = Vec::from_iter(filters);
        filters.sort();
        let mut kept: Vec<Self> = Vec::new();
        for filter in filters {
            if !kept.iter().any(|wider| wider.covers(&filter)) {
                kept.retain(|narrower| !filter.covers(narrower));
                kept.push(filter);
            }
        }
        kept
    }

    /// The part of it that lies in a branch of topics, if any does.
    pub fn within(&self, branch: &crate::Topic) -> Option<Self> {
        let topic = match branch.covers(&self.topic) {
            true => &self.topic,
            false => Some(branch).filter(|branch| self.topic.covers(branch))?,
        };
        Some(Self::new(topic.clone(), self.conditions.clone()))
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;
    use serde_json::{Value, json};

    use super::*;
    use crate::rules::Event;

    fn filter(topic: &str, conditions: Value) -> Filter {
        Filter::new(topic.parse().unwrap(), serde_json::from_value(conditions).unwrap())
    }

    #[test]
    fn only_the_widest_are_kept() {
        let kept = [
            filter("river", json!([["level", ">=", 2]])),
            filter("river/north", json!([["kind", "prefix", "ic"]])),
            filter("wind", json!([])),
        ];
        let covered = [
            filter("river", json!([["level", ">", 2]])),
            filter("river/north", json!([["level", "in", [2, 3]], ["kind", "exists"]])),
            filter("river/north", json!([["kind", "=", "ICE"]])),
            filter("wind/gust", json!([["speed", "<", 3]])),
            filter("wind", json!([])),
        ];
        assert_eq!(Filter::widest(covered.into_iter().chain(kept.clone())), kept);
    }

    #[test]
    fn the_widest_admit_the_same_events_as_all_do() {
        let mut random = fastrand::Rng::with_seed(22);
        let topics = ["a", "a/b", "a/c"];
        let values = json!([1, 2, 3, "2", "x", "xy", true, [1, 3], ["x", 2], [], null]);
        let values = values.as_array().unwrap();
        let operators = "= != < <= > >= prefix in exists suffix contains".split(' ');
        let conditions = operators.flat_map(|operator| {
            let each =
                ["p", "q"].into_iter().flat_map(|name| values.iter().map(move |v| (name, v)));
            each.filter_map(move |(name, value)| Condition::new(name, operator, value.clone()).ok())
        });
        let conditions = Vec::from_iter(conditions);
        let mut events = Vec::new();
        for (topic, p) in topics.iter().flat_map(|topic| values.iter().map(move |p| (topic, p))) {
            for q in values {
                let mut event = Event::new(
                    "1".into(),
                    topic.parse().unwrap(),
                    "s".into(),
                    DateTime::UNIX_EPOCH,
                );
                event.attributes.extend([("p".into(), p.clone()), ("q".into(), q.clone())]);
                events.push(event);
            }
        }
        let mut dropped = 0;
        for _ in 0..300 {
            let one = |_| {
                let count = random.usize(1..3);
                let some = (0..count).filter_map(|_| random.choice(&conditions)).cloned().collect();
                Filter::new(random.choice(topics).unwrap().parse().unwrap(), some)
            };
            let all = Vec::from_iter((0..6).map(one));
            let widest = Filter::widest(all.clone());
            dropped += all.len() - widest.len();
            for event in &events {
                let admit = |filters: &[Filter]| filters.iter().any(|it| it.admits(event));
                assert_eq!(admit(&widest), admit(&all), "{all:?} and {event:?}");
            }
        }
        assert!(dropped > 30, "only {dropped} were covered");
    }
}
