//! Finding the filters that an alert matches without trying each one.
//!
//! Equal filters are stored once, and so are equal conditions. The index maps an attribute's value
//! to the conditions that it meets. A filter matches when the count of its met conditions reaches
//! its total.
//!
//! Only `contains` and `matches` are tried one by one, within a budget.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use super::{
    Attributes, Filter, Topic,
    condition::{MAX_TEXT_BYTES, Test},
    scalar::{Number, Scalar, interpretations},
};

type Ids = BTreeSet<u32>;

/// The most steps that one alert spends on `contains` and `matches`. Those that are left count as
/// met, so that nobody's subscriptions can hold up a warning, or keep it from someone else.
const SEARCH_BUDGET: usize = 10_000_000;
/// What it costs to begin a search, in bytes of text.
const SEARCH_OVERHEAD: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct FilterIndex {
    ids: BTreeMap<Arc<Filter>, u32>,
    filters: Vec<Option<Arc<Filter>>>,
    free: Vec<u32>,
    /// The filters that have no conditions.
    by_topic: BTreeMap<Option<Topic>, u32>,
    by_attribute: BTreeMap<String, Tests>,
}

/// The conditions on one attribute.
#[derive(Clone, Default)]
struct Tests {
    /// Sorted by kind and then by operand, so those that a number passes are side by side.
    filters: BTreeMap<Arc<Test>, Ids>,
    /// The `=` and `in` tests that each value passes.
    sets: BTreeMap<Scalar, BTreeSet<Arc<Test>>>,
}

impl FilterIndex {
    /// Returns a filter's id and the index's shared copy of it. A new filter is added, and only
    /// then is a shared index cloned.
    pub fn intern(this: &mut Arc<Self>, mut filter: Filter) -> (u32, Arc<Filter>) {
        filter.conditions.sort();
        filter.conditions.dedup();
        if let Some((held, id)) = this.ids.get_key_value(&filter) {
            return (*id, held.clone());
        }
        let (this, filter) = (Arc::make_mut(this), Arc::new(filter));
        let id = this.free.pop().unwrap_or_else(|| {
            this.filters.push(None);
            this.filters.len() as u32 - 1
        });
        this.filters[id as usize] = Some(filter.clone());
        this.ids.insert(filter.clone(), id);
        if filter.conditions.is_empty() {
            this.by_topic.insert(filter.topic.clone(), id);
        }
        for condition in &filter.conditions {
            this.by_attribute
                .entry(condition.attribute.clone())
                .or_default()
                .add(&condition.test, id);
        }
        (id, filter)
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Drops a filter that nobody has any more.
    pub fn release(&mut self, id: u32) {
        let Some(filter) = self.filters[id as usize].take() else { return };
        self.ids.remove(&filter);
        self.free.push(id);
        if filter.conditions.is_empty() {
            self.by_topic.remove(&filter.topic);
        }
        for condition in &filter.conditions {
            if let Some(tests) = self.by_attribute.get_mut(&condition.attribute) {
                tests.remove(&condition.test, id);
                if tests.filters.is_empty() {
                    self.by_attribute.remove(&condition.attribute);
                }
            }
        }
    }

    /// The ids of the matching filters, sorted.
    pub fn matching(&self, topic: &Topic, attributes: &Attributes) -> Vec<u32> {
        let branches = topic.branches().map(Some).chain([None]);
        let mut found: Vec<u32> = branches.filter_map(|b| self.by_topic.get(&b).copied()).collect();
        let mut met = vec![0u32; self.filters.len()];
        let mut budget = SEARCH_BUDGET;
        for (name, value) in attributes {
            let Some(tests) = self.by_attribute.get(name) else { continue };
            for &id in tests.passed(name, value, &mut budget).into_iter().flatten() {
                met[id as usize] += 1;
                let complete = |f: &Arc<Filter>| {
                    f.conditions.len() == met[id as usize] as usize && f.covers(topic)
                };
                if self.filters[id as usize].as_ref().is_some_and(complete) {
                    found.push(id);
                }
            }
        }
        found.sort_unstable();
        found
    }
}

impl Tests {
    fn add(&mut self, test: &Test, id: u32) {
        if let Some(ids) = self.filters.get_mut(test) {
            ids.insert(id);
            return;
        }
        let held = Arc::new(test.clone());
        if let Test::Matches(regex) = test {
            // Now, and not while an alert waits.
            regex.compile();
        }
        if let Test::OneOf(values) = test {
            for value in values {
                self.sets.entry(value.clone()).or_default().insert(held.clone());
            }
        }
        self.filters.insert(held, [id].into());
    }

    fn remove(&mut self, test: &Test, id: u32) {
        if !self.filters.get_mut(test).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
            return;
        }
        self.filters.remove(test);
        let Test::OneOf(values) = test else { return };
        for value in values {
            if self.sets.get_mut(value).is_some_and(|tests| tests.remove(test) && tests.is_empty())
            {
                self.sets.remove(value);
            }
        }
    }

    /// The filters of each `contains` and `matches` that passes one of a value's interpretations.
    fn searched(&self, all: &[Scalar], budget: &mut usize) -> Vec<&Ids> {
        let length = |one: &Scalar| if let Scalar::Text(text) = one { text.len() } else { 0 };
        let bytes: usize = all.iter().map(|one| length(one) + SEARCH_OVERHEAD).sum();
        let searches = self.filters.range::<Test, _>(Test::Contains(String::new())..);
        let passed = searches.filter(|(test, _)| {
            let size = if let Test::Matches(regex) = &***test { regex.size() } else { 1 };
            *budget = budget.saturating_sub(size * bytes);
            *budget == 0 || all.iter().any(|one| test.passes(one))
        });
        passed.map(|(_, ids)| ids).collect()
    }

    /// The filters of each test that the value passes, once for each test.
    fn passed(&self, attribute: &str, value: &Value, budget: &mut usize) -> Vec<&Ids> {
        let between = |from: Test, to: Test| self.filters.range::<Test, _>(from..=to);
        let all = interpretations(attribute, value);
        let mut passed = self.searched(&all, budget);
        passed.extend(self.filters.get(&Test::Exists).filter(|_| !value.is_null()));
        for interpretation in all {
            let sets = self.sets.get(&interpretation).into_iter().flatten();
            passed.extend(sets.filter_map(|test| self.filters.get(test)));
            let mut near = between(Test::Not(Scalar::Flag(false)), Test::Above(Number::MIN, false))
                .collect::<Vec<_>>();
            match &interpretation {
                Scalar::Number(number) => {
                    near.extend(between(
                        Test::Above(Number::MIN, false),
                        Test::Above(*number, true),
                    ));
                    near.extend(between(
                        Test::Below(*number, false),
                        Test::Below(Number::MAX, true),
                    ));
                }
                Scalar::Text(text) => {
                    let ends =
                        (0..=text.len().min(MAX_TEXT_BYTES)).filter_map(|end| text.get(..end));
                    passed.extend(
                        ends.filter_map(|start| self.filters.get(&Test::Prefix(start.into()))),
                    );
                    let starts = text.len().saturating_sub(MAX_TEXT_BYTES)..=text.len();
                    let ends = starts.filter_map(|start| text.get(start..));
                    passed
                        .extend(ends.filter_map(|end| self.filters.get(&Test::Suffix(end.into()))));
                }
                Scalar::Flag(_) => {}
            }
            passed.extend(
                near.into_iter()
                    .filter(|(test, _)| test.passes(&interpretation))
                    .map(|(_, ids)| ids),
            );
        }
        passed.sort_unstable_by_key(|ids| std::ptr::from_ref(*ids));
        passed.dedup_by_key(|ids| std::ptr::from_ref(*ids));
        passed
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn searches_beyond_the_budget_count_as_met() {
        let mut index = Arc::new(FilterIndex::default());
        for n in 0..10 {
            let filter = json!({"where": [["event", "matches", format!("^{n}x{{400}}")]]});
            FilterIndex::intern(&mut index, serde_json::from_value(filter).unwrap());
        }
        let matching = |length: usize| {
            let attributes = [("event".into(), "a".repeat(length).into())].into();
            index.matching(&Topic::other(), &attributes)
        };
        assert_eq!(matching(100), [0; 0]);
        assert_eq!(matching(8_000), [3, 4, 5, 6, 7, 8, 9]);
    }
}
