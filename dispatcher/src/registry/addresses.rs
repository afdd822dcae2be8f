//! When two contacts are the same, however each was written.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The fewest digits of a national number. A shorter one lacks its area code, and could be anyone's.
pub(super) const NATIONAL_DIGITS: usize = 8;
pub(super) const MAX_COUNTRY_CODE_DIGITS: usize = 3;

/// A contact, reduced to what tells it from others.
pub(super) enum Address {
    Phone {
        /// Without leading zeros, which are only dialling prefixes.
        digits: String,
        has_country_code: bool,
    },
    /// In lower case.
    Other(String),
}

/// The digits of `text`, if it has some, and nothing else but a phone number's punctuation.
pub(super) fn phone_digits(text: &str) -> Option<String> {
    if text.contains(|c: char| c == '@' || (c.is_alphanumeric() && !c.is_ascii_digit())) {
        return None;
    }
    // The zero in `+44 (0)20` is dialled only from within the country.
    let (before, after) = text.split_once("(0)").unwrap_or((text, ""));
    let digits: String = before.chars().chain(after.chars()).filter(char::is_ascii_digit).collect();
    (!digits.is_empty()).then_some(digits)
}

impl Address {
    pub fn new(text: &str) -> Self {
        let Some(mut digits) = phone_digits(text) else {
            return Self::Other(text.trim().to_lowercase());
        };
        let has_country_code = text.contains('+') || digits.starts_with("00");
        digits.drain(..digits.len() - digits.trim_start_matches('0').len());
        Self::Phone { digits, has_country_code }
    }

    /// Whether they are equal, or one is the other with a country code.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Other(a), Self::Other(b)) => a == b,
            (Self::Phone { digits: a, .. }, Self::Phone { digits: b, .. }) => {
                a == b || self.is_national_form_of(b) || other.is_national_form_of(a)
            }
            _ => false,
        }
    }

    fn is_national_form_of(&self, longer: &str) -> bool {
        matches!(self, Self::Phone { digits, has_country_code: false }
            if digits.len() >= NATIONAL_DIGITS
                && longer.ends_with(digits)
                && longer.len() - digits.len() <= MAX_COUNTRY_CODE_DIGITS)
    }

    /// It is the same for any two that [match](Self::matches), within one process.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = DefaultHasher::new();
        match self {
            Self::Phone { digits, .. } => &digits[digits.len().saturating_sub(NATIONAL_DIGITS)..],
            Self::Other(text) => text,
        }
        .hash(&mut hasher);
        hasher.finish() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_matches_its_other_spellings_and_nobody_elses() {
        for (a, b, same) in [
            ("+19495550100", "(949) 555-0100", true),
            ("+1 949.555.0100", "19495550100", true),
            ("+44 (0)20 7946 0000", "020 7946 0000", true),
            ("0044 20 7946 0000", "+442079460000", true),
            ("+45 20 12 34 56", "20123456", true),
            ("One@Example.org", "one@example.org ", true),
            ("+19495550100", "+9495550100", false),
            ("+19495550100", "+17145550100", false),
            ("9495550100", "555-0100", false),
            ("+123419495550100", "9495550100", false),
            ("a1@example.org", "b1@example.org", false),
        ] {
            let (one, other) = (Address::new(a), Address::new(b));
            assert_eq!((one.matches(&other), other.matches(&one)), (same, same), "{a}, {b}");
            assert!(!same || one.fingerprint() == other.fingerprint(), "{a}, {b}");
        }
    }
}
