//! Aggregates over a sliding window, such as `mean(river, level) > 2 within 10 min`.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::event::MAX_LIMITS;
use super::reading::{Comparison, number};
use super::{Event, state::CompletedPattern};
use crate::{Scope, Span};

/// A window keeps this many readings apart. Further ones are combined with those of the same slot,
/// which is this fraction of the window. So it holds about twice as many entries at most.
pub(super) const SLOTS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Mean,
    Min,
    Max,
    Sum,
    Count,
    /// The last reading less the first.
    Rise,
}

/// When an aggregate matches.
#[derive(Clone, Copy, Debug)]
pub(super) enum Trigger {
    /// When this becomes true.
    When(Comparison),
    /// At each multiple of this since 1970.
    Every(Span),
}

#[derive(Clone, Debug)]
pub(super) struct Aggregate {
    pub function: Function,
    /// `count` has none.
    pub attribute: Option<String>,
    pub trigger: Trigger,
    pub within: Span,
}

/// One key's readings. One that is exactly as old as the window is long has left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Window {
    /// The oldest first.
    #[serde(serialize_with = "write_entries", deserialize_with = "read_entries")]
    entries: VecDeque<Entry>,
    latest: Arc<Event>,
    /// Whether the comparison was true when it was last made, and is owed no match for it.
    holds: bool,
    /// When the oldest entry leaves, a match that a cool-down put off is due, or the next summary.
    pub due: DateTime<Utc>,
    /// The scopes that its readings were limited to, each with the time of the last such reading.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    limits: Vec<(Vec<Scope>, DateTime<Utc>)>,
}

/// One or more readings. They leave the window together with the first, so that no reading counts
/// for too long.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    micros: i64,
    count: u64,
    /// Their sum, least, greatest or first, as the function needs.
    value: f64,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "mean" => Self::Mean,
            "min" => Self::Min,
            "max" => Self::Max,
            "sum" => Self::Sum,
            "count" => Self::Count,
            "rise" => Self::Rise,
            _ => return None,
        })
    }

    fn combine(self, earlier: f64, later: f64) -> f64 {
        match self {
            Self::Mean | Self::Sum | Self::Count => earlier + later,
            Self::Min => earlier.min(later),
            Self::Max => earlier.max(later),
            Self::Rise => earlier,
        }
    }

    /// Its value for a window with no readings.
    fn of_nothing(self) -> Option<f64> {
        matches!(self, Self::Sum | Self::Count).then_some(0.0)
    }
}

impl Aggregate {
    /// The event's reading, if it has one.
    pub fn reading(&self, event: &Event) -> Option<f64> {
        self.attribute.as_ref().map_or(Some(1.0), |name| number(event.attributes.get(name)?))
    }

    fn holds_of_nothing(&self) -> bool {
        let Trigger::When(comparison) = self.trigger else { return false };
        self.function.of_nothing().is_some_and(|value| comparison.holds(value))
    }

    /// A slot ends at a multiple of its length, as a summary's window does, so that no entry lies
    /// across two of those.
    fn slot(&self, micros: i64) -> i128 {
        ((i128::from(micros) - 1) * SLOTS as i128).div_euclid(in_micros(self.within).into())
    }
}

impl Window {
    /// An empty window, which `first` is about to be added to. A comparison that is true of nothing,
    /// such as `count(beat) < 3`, does not become true with a first reading.
    pub fn new(aggregate: &Aggregate, first: &Arc<Event>) -> Self {
        let due = match aggregate.trigger {
            Trigger::When(_) => first.time + aggregate.within.delta(),
            Trigger::Every(period) => {
                let (micros, period) = (first.time.timestamp_micros(), in_micros(period));
                from_micros(micros + (-micros).rem_euclid(period))
            }
        };
        let holds = aggregate.holds_of_nothing();
        Self { entries: VecDeque::new(), latest: first.clone(), holds, due, limits: Vec::new() }
    }

    /// Whether it has no readings and is owed no match, so that a new one would do as well.
    pub fn is_spent(&self, aggregate: &Aggregate) -> bool {
        self.entries.is_empty() && self.holds == aggregate.holds_of_nothing()
    }

    /// Takes the next event in order. `quiet_until` is the end of the key's cool-down.
    pub fn add(
        &mut self,
        aggregate: &Aggregate,
        event: Arc<Event>,
        quiet_until: Option<DateTime<Utc>>,
    ) -> Option<CompletedPattern> {
        let (value, now) = (aggregate.reading(&event)?, event.time);
        let micros = now.timestamp_micros();
        self.forget_up_to(micros - in_micros(aggregate.within));
        let is_full = self.entries.len() >= SLOTS;
        match self.entries.back_mut() {
            Some(last) if is_full && aggregate.slot(last.micros) == aggregate.slot(micros) => {
                last.count += 1;
                last.value = aggregate.function.combine(last.value, value);
            }
            _ => self.entries.push_back(Entry { micros, count: 1, value }),
        }
        self.note_limits(&event, now - aggregate.within.delta());
        self.latest = event;
        match aggregate.trigger {
            // At an instant when readings leave, the comparison waits for all those that come.
            Trigger::When(comparison) if micros < self.due.timestamp_micros() => {
                self.compare(aggregate, comparison, now, quiet_until)
            }
            _ => None,
        }
    }

    /// Called at the [`due`](Self::due) time, after the events of that very moment.
    pub fn slide(
        &mut self,
        aggregate: &Aggregate,
        quiet_until: Option<DateTime<Utc>>,
    ) -> Option<CompletedPattern> {
        let now = self.due;
        self.forget_up_to(now.timestamp_micros() - in_micros(aggregate.within));
        match aggregate.trigger {
            Trigger::When(comparison) => self.compare(aggregate, comparison, now, quiet_until),
            Trigger::Every(period) => {
                self.due = now + period.delta();
                let value = self.value(aggregate).filter(|_| !self.entries.is_empty())?;
                Some(self.found(aggregate, value, now))
            }
        }
    }

    fn forget_up_to(&mut self, micros: i64) {
        while self.entries.pop_front_if(|entry| entry.micros <= micros).is_some() {}
    }

    fn note_limits(&mut self, event: &Event, start: DateTime<Utc>) {
        self.limits.retain(|(_, last)| *last > start);
        for limit in event.limits() {
            let is_known = self.limits.iter().any(|(known, _)| known == limit);
            // An empty list admits nobody.
            let limit = if is_known || self.limits.len() < MAX_LIMITS { limit } else { &[] };
            self.limits.retain(|(known, _)| known != limit);
            self.limits.push((limit.to_vec(), event.time));
        }
    }

    fn compare(
        &mut self,
        aggregate: &Aggregate,
        comparison: Comparison,
        now: DateTime<Utc>,
        quiet_until: Option<DateTime<Utc>>,
    ) -> Option<CompletedPattern> {
        let leaves = self.entries.front().map(|oldest| oldest.micros + in_micros(aggregate.within));
        self.due = leaves.map_or(DateTime::<Utc>::MAX_UTC, from_micros);
        let value = self.value(aggregate).filter(|&value| comparison.holds(value));
        self.holds &= value.is_some();
        let value = value.filter(|_| !self.holds)?;
        // A cool-down only puts the match off. Otherwise a level that stays high would never be
        // reported.
        if let Some(end) = quiet_until.filter(|&end| now < end) {
            self.due = self.due.min(end);
            return None;
        }
        self.holds = true;
        Some(self.found(aggregate, value, now))
    }

    fn value(&self, aggregate: &Aggregate) -> Option<f64> {
        let (function, values) = (aggregate.function, self.entries.iter().map(|it| it.value));
        let Some(all) = values.clone().reduce(|a, b| function.combine(a, b)) else {
            return function.of_nothing();
        };
        let count: u64 = self.entries.iter().map(|entry| entry.count).sum();
        let largest = || values.clone().map(f64::abs).fold(0.0, f64::max);
        match function {
            Function::Min | Function::Max | Function::Count => Some(all),
            Function::Sum => Some(rounded(all, largest())),
            Function::Mean => {
                let mean = rounded(all, largest()) / count as f64;
                Some(rounded(mean, mean.abs()))
            }
            Function::Rise => {
                let last = aggregate.reading(&self.latest).filter(|_| count > 1)?;
                Some(rounded(last - all, last.abs().max(all.abs())))
            }
        }
    }

    fn found(&self, aggregate: &Aggregate, value: f64, time: DateTime<Utc>) -> CompletedPattern {
        let recent = self.limits.iter().filter(|it| time - it.1 < aggregate.within.delta());
        CompletedPattern {
            time,
            evidence: vec![self.latest.clone()],
            value: Some(value),
            limits: recent.map(|(limit, _)| limit.clone()).collect(),
        }
    }
}

/// To the twelfth digit of `magnitude`, so that a rise from 1.3 to 2.3 is 1 and not just below it.
fn rounded(value: f64, magnitude: f64) -> f64 {
    match 11.0 - magnitude.log10().floor() {
        places @ 0.0..=22.0 => {
            let scale = 10f64.powi(places as i32);
            // Adding zero turns -0 into 0.
            (value * scale).round() / scale + 0.0
        }
        _ => value,
    }
}

fn in_micros(span: Span) -> i64 {
    span.std().as_micros() as i64
}

fn from_micros(micros: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(micros).unwrap_or(DateTime::<Utc>::MAX_UTC)
}

/// Every busy key is stored every few seconds, so each time is written as the gap from the last.
fn write_entries<S: Serializer>(entries: &VecDeque<Entry>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(entries.iter().scan(0, |last, entry| {
        Some((entry.micros - std::mem::replace(last, entry.micros), entry.count, entry.value))
    }))
}

fn read_entries<'de, D: Deserializer<'de>>(from: D) -> Result<VecDeque<Entry>, D::Error> {
    let written = Vec::<(i64, u64, f64)>::deserialize(from)?.into_iter();
    let entries = written.scan(0, |micros, (gap, count, value)| {
        *micros += gap;
        Some(Entry { micros: *micros, count, value })
    });
    Ok(entries.collect())
}
