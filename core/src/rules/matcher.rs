//! Running one rule over events that arrive late, out of order or twice.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Event;
use super::event::MAX_LIMITS;
use super::pattern::{Hit, Rule};
use super::state::{CompletedPattern, KeyState};
use crate::{Scope, Span};

/// The values of a rule's keys. A group of keys that share `for each` events lacks the last.
type Values = Arc<[String]>;

/// The order in which events are matched: by event time, then by the source's sequence number, then
/// by arrival.
type Order = (DateTime<Utc>, Option<u64>, u64);

type OnMatch<'a> = &'a mut dyn FnMut(Match) -> bool;

/// How long a [`Matcher`] waits for late events, and how much it may hold in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long events are held back so that earlier ones can still arrive.
    pub lateness: Span,
    /// How long a key stays silent after it fires.
    pub cooldown: Span,
    /// How many keys it remembers at once. Events for further keys are counted and ignored.
    pub max_keys: usize,
    /// How many events it holds back. Beyond that, the earliest are matched without waiting any
    /// longer.
    pub max_held: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let (lateness, cooldown) = (Span::from_secs(5), Span::ZERO);
        Self { lateness, cooldown, max_keys: 100_000, max_held: 200_000 }
    }
}

/// What became of an event offered to a [`Matcher`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Offered {
    /// It is held back, and will be matched once the watermark reaches its time.
    Held,
    /// It meets none of the rule's terms.
    Unrelated,
    /// It meets a term, but lacks an attribute that the rule joins on.
    Keyless,
    /// The same source and id is being held already.
    Repeat,
    /// It is too late: the watermark has already passed its time.
    Late,
    /// It meets an aggregate's term, but the attribute is missing or is not a number.
    Valueless,
}

/// A rule that has fired.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The value of each of the rule's keys.
    pub key: BTreeMap<String, String>,
    /// The event time at which the pattern was complete.
    pub time: DateTime<Utc>,
    /// The events that made it, oldest first. Of an aggregate's, only the last is here.
    pub evidence: Vec<Arc<Event>>,
    /// The value of the rule's aggregate, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The [`inherited_scopes`](Event::inherited_scopes) of an event that is to reach only those
    /// who may hear every event that made this match.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Vec<Scope>>,
}

/// Matches one rule against a stream of events.
///
/// To survive a restart, keep what [`changes`](Self::changes) gives, with the
/// [`watermark`](Self::watermark) and [`oldest_held`](Self::oldest_held) of the same moment. Then
/// start a new matcher at that watermark, [`restore`](Self::restore) the keys, and offer the
/// events again from that arrival on.
#[derive(Debug)]
pub struct Matcher {
    rule: Rule,
    limits: Limits,
    watermark: DateTime<Utc>,
    held: BTreeMap<Order, Hit>,
    held_ids: HashSet<(String, String)>,
    keys: BTreeMap<Values, KeyState>,
    /// One timer for each key, set to the key's `due` time.
    timers: BTreeSet<(DateTime<Utc>, Values)>,
    changed: BTreeSet<Values>,
    overflowed: u64,
}

impl Matcher {
    /// A matcher that takes events later than `watermark`.
    pub fn new(rule: Rule, limits: Limits, watermark: DateTime<Utc>) -> Self {
        let (held, held_ids, keys, timers, changed) = Default::default();
        Self { rule, limits, watermark, held, held_ids, keys, timers, changed, overflowed: 0 }
    }

    /// Takes an event. `arrival` must be greater for each event than for those that came before.
    pub fn offer(&mut self, arrival: u64, event: &Arc<Event>) -> Offered {
        let terms = self.rule.terms_met_by(event);
        if terms == 0 {
            return Offered::Unrelated;
        }
        let needed = self.rule.keys.len() - usize::from(terms & self.rule.shared != 0);
        if self.values(event).len() < needed {
            Offered::Keyless
        } else if self.rule.aggregate.as_ref().is_some_and(|it| it.reading(event).is_none()) {
            Offered::Valueless
        } else if event.time <= self.watermark {
            Offered::Late
        } else if !self.held_ids.insert((event.source.clone(), event.id.clone())) {
            Offered::Repeat
        } else {
            let order = (event.time, event.sequence, arrival);
            self.held.insert(order, Hit { event: event.clone(), terms });
            Offered::Held
        }
    }

    /// Matches all that happened up to the allowed lateness before `now`, in event time.
    pub fn advance(&mut self, now: DateTime<Utc>) -> Vec<Match> {
        let mut matches = Vec::new();
        self.advance_with(now, |found| {
            matches.push(found);
            true
        });
        matches
    }

    /// As [`advance`](Self::advance), but passes each match to `act`. The key's cool-down starts
    /// only if `act` returns true.
    pub fn advance_with(&mut self, now: DateTime<Utc>, mut act: impl FnMut(Match) -> bool) {
        let mut to = now.checked_sub_signed(self.limits.lateness.delta()).unwrap_or(self.watermark);
        if let Some(excess) = self.held.len().checked_sub(self.limits.max_held.saturating_add(1)) {
            to = self.held.keys().nth(excess).map_or(to, |order| to.max(order.0));
        }
        self.watermark = self.watermark.max(to);
        loop {
            let timer = self.timers.first().filter(|timer| timer.0 <= self.watermark);
            // An event at the very moment of a deadline is in time.
            let horizon = timer.map_or(self.watermark, |timer| timer.0);
            if let Some(next) = self.held.first_entry().filter(|next| next.key().0 <= horizon) {
                let hit = next.remove();
                self.held_ids.remove(&(hit.event.source.clone(), hit.event.id.clone()));
                self.route(&hit, &mut act);
            } else if let Some((_, values)) = timer.cloned() {
                self.fire_timer(values, &mut act);
            } else {
                return;
            }
        }
    }

    /// The event time up to which matching is done.
    pub fn watermark(&self) -> DateTime<Utc> {
        self.watermark
    }

    /// The first arrival among the events that are held back.
    pub fn oldest_held(&self) -> Option<u64> {
        self.held.keys().map(|order| order.2).min()
    }

    /// How many keys it remembers.
    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// How many events were ignored since the last call because `max_keys` had been reached.
    pub fn take_overflowed(&mut self) -> u64 {
        std::mem::take(&mut self.overflowed)
    }

    /// The keys that changed since this was last asked, with no state for one that is forgotten.
    pub fn changes(&mut self) -> impl Iterator<Item = (Arc<[String]>, Option<&KeyState>)> {
        let (changed, keys) = (std::mem::take(&mut self.changed), &self.keys);
        changed.into_iter().map(|values| (values.clone(), keys.get(&values)))
    }

    /// Puts back a key that [`changes`](Self::changes) gave for the same rule.
    pub fn restore(&mut self, values: Arc<[String]>, state: KeyState) {
        self.remove(&values);
        self.timers.insert((state.due(), values.clone()));
        self.keys.insert(values, state);
    }

    /// The event's values for the rule's keys, up to the first that it lacks.
    fn values(&self, event: &Event) -> Vec<String> {
        self.rule.keys.iter().map_while(|key| event.field(key)).collect()
    }

    /// The state of the group that a key belongs to.
    fn group(&self, values: &[String]) -> Option<&KeyState> {
        let grouped = self.rule.shared != 0 && values.len() == self.rule.keys.len();
        self.keys.get(values.split_last().filter(|_| grouped)?.1)
    }

    fn route(&mut self, hit: &Hit, act: OnMatch<'_>) {
        let values = self.values(&hit.event);
        let shared = hit.terms & self.rule.shared;
        let own: Option<Values> = (values.len() == self.rule.keys.len() && hit.terms != shared)
            .then(|| values.as_slice().into());
        // Create the key before its group sees the event. Otherwise the key would inherit the event
        // and also receive it.
        if let Some(own) = &own {
            self.ensure_key(own, hit.event.time);
        }
        if shared != 0 {
            let group: Values = values[..self.rule.keys.len() - 1].into();
            self.ensure_key(&group, hit.event.time);
            let members: Vec<Values> = (self.keys.range(group.clone()..).map(|(key, _)| key))
                .take_while(|key| key.starts_with(&group))
                .filter(|&key| Some(key) != own.as_ref())
                .cloned()
                .collect();
            for member in members {
                let hit = Hit { event: hit.event.clone(), terms: shared };
                let is_group = member == group;
                self.apply(member, hit, is_group, act);
            }
        }
        if let Some(own) = own {
            self.apply(own, hit.clone(), true, act);
        }
    }

    fn ensure_key(&mut self, values: &Values, time: DateTime<Utc>) {
        if self.keys.contains_key(values) {
            return;
        }
        // Groups have a higher limit, so that a flood of keys cannot keep out the shared event that
        // concerns them.
        let share = if values.len() < self.rule.keys.len() { 2 } else { 1 };
        if self.keys.len() < self.limits.max_keys.saturating_mul(share) {
            self.restore(values.clone(), KeyState::new(time, self.group(values)));
        } else {
            self.overflowed += 1;
        }
    }

    fn apply(&mut self, values: Values, hit: Hit, own: bool, act: OnMatch<'_>) {
        let Some(mut state) = self.remove(&values) else { return };
        let found = state.take(&self.rule, hit, own, self.group(&values).is_some());
        self.report_and_store(values, state, found, act);
    }

    fn fire_timer(&mut self, values: Values, act: OnMatch<'_>) {
        let Some(mut state) = self.remove(&values) else { return };
        if state.is_idle() {
            self.changed.insert(values);
            return;
        }
        let found = state.on_timer(&self.rule, self.group(&values).is_some());
        self.report_and_store(values, state, found, act);
    }

    fn report_and_store(
        &mut self,
        values: Values,
        mut state: KeyState,
        found: Option<CompletedPattern>,
        act: OnMatch<'_>,
    ) {
        if let Some(CompletedPattern { time, evidence, value, limits }) = found
            && !state.is_cooling_down_at(time)
        {
            let key = self.rule.keys.iter().cloned().zip(values.iter().cloned()).collect();
            let of_evidence = evidence.iter().flat_map(|event| event.limits()).map(<[_]>::to_vec);
            let scopes = match BTreeSet::from_iter(of_evidence.chain(limits)) {
                all if all.len() > MAX_LIMITS => vec![Vec::new()],
                all => Vec::from_iter(all),
            };
            if act(Match { key, time, evidence, value, scopes }) {
                state.cool_down_until(time + self.limits.cooldown.delta());
            }
        }
        self.changed.insert(values.clone());
        self.restore(values, state);
    }

    fn remove(&mut self, values: &Values) -> Option<KeyState> {
        let state = self.keys.remove(values)?;
        self.timers.remove(&(state.due(), values.clone()));
        Some(state)
    }
}
