//! What a rule remembers about one key, and how the next event or the clock changes that.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Event;
use super::aggregate::Window;
use super::pattern::{Hit, Rule, Terms};
use crate::Scope;

/// All that a [`Matcher`](super::Matcher) knows of one key. Its size is bounded by the rule,
/// however many events there have been.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyState {
    /// The events that may yet be part of a match, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hits: Vec<Hit>,
    /// A completed pattern, which becomes a match unless an absent term occurs before its time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    waiting: Option<CompletedPattern>,
    /// The readings of a rule with an aggregate, while there are any or a match is owed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    window: Option<Box<Window>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    quiet_until: Option<DateTime<Utc>>,
    /// After this time the state is equivalent to a new one, and can be dropped.
    matters_until: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CompletedPattern {
    pub(super) time: DateTime<Utc>,
    pub(super) evidence: Vec<Arc<Event>>,
    /// An aggregate's value, and the scopes of its readings. An aggregate never waits, so they are
    /// not stored.
    #[serde(skip)]
    pub(super) value: Option<f64>,
    #[serde(skip)]
    pub(super) limits: Vec<Vec<Scope>>,
}

impl CompletedPattern {
    fn new(time: DateTime<Utc>, evidence: Vec<Arc<Event>>) -> Self {
        Self { time, evidence, value: None, limits: Vec::new() }
    }
}

impl KeyState {
    /// A key that is new at `time`, and inherits what its group has seen `for each` key.
    pub(super) fn new(time: DateTime<Utc>, group: Option<&Self>) -> Self {
        let hits = group.map(|group| group.hits.clone()).unwrap_or_default();
        Self { hits, waiting: None, window: None, quiet_until: None, matters_until: time }
    }

    /// When the key's timer is next due: to report a waiting match, to slide its window, or to drop
    /// the state.
    pub(super) fn due(&self) -> DateTime<Utc> {
        match (&self.waiting, &self.window) {
            (Some(found), _) => found.time,
            (_, Some(window)) => window.due,
            _ => self.matters_until.max(self.quiet_until.unwrap_or(self.matters_until)),
        }
    }

    /// Whether there is nothing left to do at the [`due`](Self::due) time but to drop the state.
    pub(super) fn is_idle(&self) -> bool {
        self.waiting.is_none() && self.window.is_none()
    }

    /// Takes the next event in order. `own` is false for one that is shared by the key's group,
    /// and `grouped` says whether that group remembers anything.
    pub(super) fn take(
        &mut self,
        rule: &Rule,
        mut hit: Hit,
        own: bool,
        grouped: bool,
    ) -> Option<CompletedPattern> {
        if let Some(aggregate) = &rule.aggregate {
            let window =
                self.window.get_or_insert_with(|| Window::new(aggregate, &hit.event).into());
            return window.add(aggregate, hit.event, self.quiet_until);
        }
        let now = hit.event.time;
        if hit.terms & rule.absent != 0 {
            self.reset(rule, 0, now, grouped);
        }
        if self.waiting.is_some() {
            hit.terms &= rule.retained_terms();
        }
        if hit.terms & !rule.absent == 0 {
            return None;
        }
        self.hits.retain(|old| now - old.event.time <= rule.within.delta());
        self.hits.push(hit);
        let Some(chosen) = rule.pattern.latest(&self.hits) else {
            let useful = rule.pattern.useful(&self.hits);
            let mut indices = 0..;
            self.hits.retain(|_| indices.next().is_some_and(|index| useful.contains(&index)));
            if own {
                self.matters_until = now + rule.within.delta();
            }
            return None;
        };
        let evidence: Vec<_> = chosen.iter().map(|&index| self.hits[index].event.clone()).collect();
        self.reset(rule, rule.retained_terms(), now, grouped);
        if rule.absent == 0 {
            return Some(CompletedPattern::new(now, evidence));
        }
        let time = match rule.absent_for {
            Some(span) => now + span.delta(),
            None => evidence.first()?.time + rule.within.delta(),
        };
        self.waiting = Some(CompletedPattern::new(time, evidence));
        None
    }

    /// Called at the [`due`](Self::due) time. Returns the match, if that makes one.
    pub(super) fn on_timer(&mut self, rule: &Rule, grouped: bool) -> Option<CompletedPattern> {
        if let Some(mut window) = self.window.take() {
            self.matters_until = window.due;
            let aggregate = rule.aggregate.as_ref()?;
            let found = window.slide(aggregate, self.quiet_until);
            self.window = Some(window).filter(|window| !window.is_spent(aggregate));
            return found;
        }
        let found = self.waiting.take()?;
        self.reset(rule, rule.retained_terms(), found.time, grouped);
        Some(found)
    }

    pub(super) fn is_cooling_down_at(&self, time: DateTime<Utc>) -> bool {
        self.quiet_until.is_some_and(|until| time < until)
    }

    pub(super) fn cool_down_until(&mut self, until: DateTime<Utc>) {
        self.quiet_until = Some(until);
    }

    /// Forgets all but the events of the `kept` terms.
    fn reset(&mut self, rule: &Rule, kept: Terms, now: DateTime<Utc>, grouped: bool) {
        self.hits.retain_mut(|hit| {
            hit.terms &= kept;
            hit.terms != 0
        });
        self.waiting = None;
        // Keep a grouped key for the whole window. If it were dropped and made again, it would
        // inherit its group's events a second time.
        let matters = grouped || !self.hits.is_empty();
        self.matters_until = if matters { now + rule.within.delta() } else { now };
    }
}
