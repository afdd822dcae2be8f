//! The numbers that events carry, and comparing them, also when they are uncertain.

use std::f64::consts::SQRT_2;

use serde_json::Value;

use super::Event;

/// No sum of smaller numbers can overflow, which would leave a state that cannot be stored.
const MAX_READING: f64 = 1e100;

/// A number, or text that spells one.
pub(super) fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.abs() <= MAX_READING).then_some(number)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    /// Whether a number passes that is below the bound, equal to it, and above it.
    passes: [bool; 3],
    bound: f64,
}

impl Comparison {
    pub fn new(operator: &str, bound: f64) -> Option<Self> {
        let passes = match operator {
            "<" => [true, false, false],
            "<=" => [true, true, false],
            "=" | "==" => [false, true, false],
            "!=" => [true, false, true],
            ">=" => [false, true, true],
            ">" => [false, false, true],
            _ => return None,
        };
        Some(Self { passes, bound })
    }

    pub fn holds(self, number: f64) -> bool {
        self.passes[usize::from(number >= self.bound) + usize::from(number > self.bound)]
    }

    pub fn is_one_sided(self) -> bool {
        self.passes[0] != self.passes[2]
    }
}

/// A condition such as `level >= 2 with probability 0.9`. Its comparison is one-sided.
#[derive(Clone, Debug)]
pub(super) struct Probable {
    pub attribute: String,
    pub comparison: Comparison,
    pub probability: f64,
}

impl Probable {
    /// The true value is taken as normal around the reading. A reading that states no standard
    /// deviation is taken at its word, and one that states nonsense fails.
    pub fn admits(&self, event: &Event) -> bool {
        let Some(reading) = event.attributes.get(&self.attribute).and_then(number) else {
            return false;
        };
        let sd = event.quality.get("sd");
        let stated = (sd.and_then(|each| each.get(&self.attribute)))
            .or_else(|| event.quality.get(&format!("sd.{}", self.attribute)))
            .or(sd.filter(|for_all| !for_all.is_object()));
        match stated.map_or(Some(0.0), number) {
            Some(0.0) => self.comparison.holds(reading),
            Some(sd) if sd > 0.0 => {
                let Comparison { passes: [below, ..], bound } = self.comparison;
                let beyond = if below { bound - reading } else { reading - bound };
                libm::erfc(-beyond / sd / SQRT_2) / 2.0 >= self.probability
            }
            _ => false,
        }
    }
}
