//! The times of several rounds: their spread in words, and whether they differ from others.

use crate::stats::{self, Sample};

/// The chance that is accepted of calling any two in one ranking different when they are not.
const RISK: f64 = 0.05;
/// A smaller share is no reason to choose, however steady it is.
const LEAST_DIFFERENCE: f64 = 0.05;
pub const LEAST_ROUNDS: usize = 3;

/// The least, the median and the most of the rounds that have a figure.
pub fn range(rounds: &[f64]) -> Option<[f64; 3]> {
    let sample: Sample = rounds.iter().copied().filter(|it| it.is_finite()).collect();
    let sorted = sample.values();
    let (least, most) = (*sorted.first()?, *sorted.last()?);
    Some([least, sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]), most])
}

fn spread(rounds: &[f64], unit: &str, write: impl Fn(f64) -> String) -> String {
    match range(rounds).map(|range| range.map(write)) {
        None => "-".into(),
        Some([least, median, most]) if least == most => format!("{median}{unit}"),
        Some([least, median, most]) => format!("{median}{unit} ({least} to {most})"),
    }
}

/// As `15 ms (13 to 19)`.
pub fn time(rounds_ms: &[f64]) -> String {
    match range(rounds_ms) {
        Some([_, median, _]) if median >= 1e3 => {
            spread(rounds_ms, " s", |ms| format!("{:.1}", ms / 1e3))
        }
        Some([_, median, _]) if median < 10.0 => spread(rounds_ms, " ms", |ms| format!("{ms:.1}")),
        _ => spread(rounds_ms, " ms", |ms| format!("{ms:.0}")),
    }
}

/// As `512 (500 to 1,024)`.
pub fn count(rounds: impl IntoIterator<Item = usize>) -> String {
    let rounds: Vec<f64> = rounds.into_iter().map(|count| count as f64).collect();
    spread(&rounds, "", |count| thousands(count.round() as usize))
}

/// How many times as long `slower` took, round by round.
pub fn ratio(slower: &[f64], quicker: &[f64]) -> String {
    let ratios: Vec<f64> = slower.iter().zip(quicker).map(|(one, other)| one / other).collect();
    spread(&ratios, " times", |ratio| format!("{ratio:.1}"))
}

pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// As `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>, last_word: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|it| it.as_ref().into()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {last_word} {last}", items.join(", ")) }
}

/// Decides whether two sets of rounds differ.
#[derive(Clone, Copy)]
pub struct Test {
    /// How many comparisons share the risk, by Bonferroni's rule.
    pub comparisons: usize,
    /// What the clock cannot resolve.
    pub resolution_ms: f64,
}

impl Test {
    /// Student's paired test on the logarithms. The two ran side by side in each round, so a slow
    /// spell of the machine cancels out of their ratio.
    pub fn is_quicker(self, one: &[f64], other: &[f64]) -> bool {
        let pairs =
            || one.iter().zip(other).filter(|(one, other)| (*other / *one).ln().is_finite());
        let logs: Sample = pairs().map(|(one, other)| (other / one).ln()).collect();
        logs.values().len() >= LEAST_ROUNDS
            && logs.mean() > LEAST_DIFFERENCE.ln_1p()
            && pairs().map(|(one, other)| other - one).collect::<Sample>().mean()
                > self.resolution_ms
            && stats::p_value(&logs) < RISK / self.comparisons as f64
    }
}

/// Brokers by their median time, quickest first.
pub struct Ranking<'a> {
    entries: Vec<(&'a str, Vec<f64>)>,
    test: Test,
}

impl<'a> Ranking<'a> {
    /// Those with no time in any round are left out.
    pub fn new(entries: impl Iterator<Item = (&'a str, Vec<f64>)>, resolution_ms: f64) -> Self {
        let mut entries: Vec<_> = entries.filter(|(_, rounds)| range(rounds).is_some()).collect();
        let median = |rounds: &[f64]| range(rounds).map_or(f64::NAN, |[_, median, _]| median);
        entries.sort_by(|one, other| median(&one.1).total_cmp(&median(&other.1)));
        let comparisons = entries.len() * entries.len().saturating_sub(1) / 2;
        Self { entries, test: Test { comparisons, resolution_ms } }
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.entries.iter().map(|(name, _)| *name)
    }

    /// Those after this place that were not shown to be slower.
    pub fn ties(&self, place: usize) -> Vec<&'a str> {
        let later = self.entries[place + 1..].iter();
        let tied = later.filter(|(_, other)| !self.test.is_quicker(&self.entries[place].1, other));
        tied.map(|(name, _)| *name).collect()
    }

    /// The times, and a sentence on which of them differ. It is `None` if there are no times.
    pub fn in_words(&self) -> Option<String> {
        let times = self.entries.iter().map(|(name, rounds)| format!("{name} {}", time(rounds)));
        let times = list(times, "and");
        let ties = self.names().enumerate().map(|(place, name)| (name, self.ties(place)));
        let ties: Vec<_> = ties.filter(|(_, ties)| !ties.is_empty()).collect();
        let tied: usize = ties.iter().map(|(_, ties)| ties.len()).sum();
        let verdict = match self.entries.len() {
            0 => return None,
            1 => return Some(format!("{times}.")),
            _ if self.entries.iter().all(|(_, rounds)| rounds.len() < LEAST_ROUNDS) => {
                format!("Fewer than {LEAST_ROUNDS} rounds cannot tell them apart")
            }
            _ if tied == 0 => "Each is clearly quicker than all after it".into(),
            _ if tied == self.test.comparisons => "This run cannot tell them apart".into(),
            _ => {
                let pairs =
                    ties.iter().map(|(name, ties)| format!("{name} from {}", list(ties, "or")));
                format!("This run cannot tell {}", pairs.collect::<Vec<_>>().join(", nor "))
            }
        };
        Some(format!("{times}. {verdict}."))
    }
}
