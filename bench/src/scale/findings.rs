//! Measured figures, each with its baseline and its target.

use std::cell::RefCell;

use serde::Serialize;

use crate::table;

#[derive(Default, Serialize)]
pub struct Findings(RefCell<Vec<Finding>>);

#[derive(Serialize)]
struct Finding {
    what: String,
    hailer: f64,
    unit: &'static str,
    /// What it was measured beside, in the same unit.
    beside: Option<(&'static str, f64)>,
    /// How the two compare, in the target's terms.
    outcome: String,
    target: String,
    /// `None` if it has no target.
    met: Option<bool>,
}

/// A measured figure. Calling one of its target methods, such as `at_most`, records it.
#[must_use]
pub struct Figure<'a> {
    findings: &'a Findings,
    what: String,
    value: f64,
    unit: &'static str,
    beside: Option<(&'static str, f64)>,
}

impl Findings {
    pub fn add(&self, what: impl Into<String>, value: f64, unit: &'static str) -> Figure<'_> {
        Figure { findings: self, what: what.into(), value, unit, beside: None }
    }

    pub fn table(&self) -> String {
        let header = ["what", "Hailer", "beside", "outcome", "target", "met"];
        table::render(&header, self.0.borrow().iter().map(Finding::row))
    }
}

impl Finding {
    fn row(&self) -> Vec<String> {
        let amount = |value: f64| format!("{} {}", short(value), self.unit);
        let beside = self.beside.map(|(what, value)| format!("{what}: {}", amount(value)));
        let (what, outcome, target) =
            (self.what.clone(), self.outcome.clone(), self.target.clone());
        let met = self.met.map_or("", |met| if met { "yes" } else { "NO" }).into();
        vec![what, amount(self.hailer), beside.unwrap_or_default(), outcome, target, met]
    }
}

/// Formats a value to about three significant digits.
fn short(value: f64) -> String {
    table::figure(
        value,
        [100.0, 10.0, 1.0].into_iter().filter(|limit| value.abs() < *limit).count(),
    )
}

impl Figure<'_> {
    pub fn beside(self, what: &'static str, value: f64) -> Self {
        Self { beside: Some((what, value)), ..self }
    }

    fn baseline(&self) -> f64 {
        self.beside.map_or(f64::NAN, |(_, value)| value)
    }

    fn record(self, outcome: String, target: String, met: impl Into<Option<bool>>) {
        let (Self { findings, what, value, unit, beside }, met) = (self, met.into());
        let finding = Finding { what, hailer: value, unit, beside, outcome, target, met };
        eprintln!("{}", finding.row().join("  "));
        findings.0.borrow_mut().push(finding);
    }

    pub fn without_target(self) {
        let outcome = format!("{} times", short(self.value / self.baseline()));
        self.record(outcome, String::new(), None);
    }

    pub fn at_most(self, limit: f64) {
        let (target, met) = (format!("at most {limit} {}", self.unit), self.value <= limit);
        self.record(String::new(), target, met);
    }

    pub fn at_least(self, limit: f64) {
        let (target, met) = (format!("at least {limit} {}", self.unit), self.value >= limit);
        self.record(String::new(), target, met);
    }

    pub fn at_most_times(self, limit: f64) {
        let ratio = self.value / self.baseline();
        self.record(
            format!("{} times", short(ratio)),
            format!("at most {limit} times"),
            ratio <= limit,
        );
    }

    /// The target for a rate: at least `limit` times the baseline.
    pub fn at_least_times(self, limit: f64) {
        let ratio = self.value / self.baseline();
        self.record(
            format!("{} times", short(ratio)),
            format!("at least {limit} times"),
            ratio >= limit,
        );
    }

    /// The target for a time: at least `limit` times as fast as the baseline.
    pub fn times_as_fast(self, limit: f64) {
        let ratio = self.baseline() / self.value;
        let target = format!("at least {limit} times");
        self.record(format!("{} times as fast", short(ratio)), target, ratio >= limit);
    }

    pub fn at_most_more(self, limit: f64) {
        let (more, unit) = (self.value - self.baseline(), self.unit);
        let target = format!("at most {limit} {unit} more");
        self.record(format!("{} {unit} more", short(more)), target, more <= limit);
    }
}
