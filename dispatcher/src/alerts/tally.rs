//! Counting the people of a version.

use std::collections::BTreeMap;

use hailer_core::Tier;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::texts::Texts;
use crate::registry::directory::{Name, Names};

/// How many people a version is sent to, each counted once.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
#[schema(as = Audience)]
pub(crate) struct Counts {
    pub high: u64,
    pub medium: u64,
    pub low: u64,
    /// Those with no known place, who are told last.
    pub unlocated: u64,
    /// Those whom none of the alert's brokers can reach: their own is another, they lack the contact
    /// that it needs, or they have opted out.
    pub unreachable: u64,
}

impl Counts {
    pub fn told(&self) -> u64 {
        self.high + self.medium + self.low + self.unlocated
    }

    /// The count of those in `tier` who have a place.
    pub(super) fn of(&mut self, tier: Tier) -> &mut u64 {
        match tier {
            Tier::High => &mut self.high,
            Tier::Medium => &mut self.medium,
            Tier::Low => &mut self.low,
        }
    }
}

/// What a version means for people, by what each of them last heard.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, ToSchema)]
pub(crate) struct Changes {
    /// They have heard nothing, or last heard that it no longer applied.
    pub new: u64,
    /// Their words or severity differ, or they are in a nearer tier.
    pub changed: u64,
    pub unchanged: u64,
    /// They may have had it, and are told that it no longer applies or is cancelled.
    pub no_longer_affected: u64,
}

/// All the counts of a version, as `versions.audience` holds them.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Tally {
    #[serde(flatten)]
    pub audience: Counts,
    pub changes: Changes,
    /// Those whom each named block applies to.
    pub blocks: BTreeMap<String, u64>,
    /// By their language, those who get another.
    pub without_translation: BTreeMap<String, u64>,
    /// Those whom only the alert's `except` or `lifted` leaves out.
    pub excepted: u64,
    /// Those who had been sent a cancel, and are now warned again.
    pub warned_again: u64,
    /// Those who are left out because their place is too vague to judge.
    pub unjudged: u64,
    pub unjudged_because: UnjudgedBecause,
}

/// Why the unjudged could not be judged.
#[derive(Clone, Copy, Default, Deserialize, Serialize, ToSchema)]
pub(crate) struct UnjudgedBecause {
    /// Nothing says where they are.
    pub no_place: u64,
    /// No imported place has their zone, postal code or town.
    pub unknown_code: u64,
    /// Only the centre of their postal code is known, and it is nearby.
    pub centre: u64,
}

impl Tally {
    /// Every named block starts at 0, so that one with nobody in it shows.
    pub(super) fn new(texts: &Texts) -> Self {
        let names =
            texts.iter().filter(|text| text.is_warning()).filter_map(|text| text.block.clone());
        Self { blocks: names.map(|name| (name, 0)).collect(), ..Self::default() }
    }

    /// What a sender may not have meant.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let counted = [
            (
                self.excepted,
                "are left out because it has been ended where they are, by `except` or `lifted`; to warn them, take their area out of those",
            ),
            (self.warned_again, "were told that it was over where they are, and are warned again"),
            (
                self.unjudged,
                "could not be judged and are left out: they have no known place, or only a postal code whose centre is nearby; to tell them too, set `include_unjudged`",
            ),
        ];
        counted
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
    }

    /// A warning about those who get another language than their own, if there are any.
    pub(super) fn language_warning(&self) -> Option<String> {
        let mut languages: Vec<_> = self.without_translation.iter().collect();
        languages.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let total: u64 = self.without_translation.values().sum();
        let listed: Vec<_> =
            languages.iter().take(10).map(|(tag, count)| format!("{tag} {count}")).collect();
        (total > 0)
            .then(|| format!("{total} have no text in their language: {}", listed.join(", ")))
    }
}

/// Counts blocks and languages by number, which is quicker than by name.
#[derive(Default)]
pub(super) struct TextCounter {
    by_text: Vec<u64>,
    by_language: Vec<u64>,
}

impl TextCounter {
    #[inline]
    pub fn add(&mut self, text: u16, missing: Option<Name>) {
        let raise = |counts: &mut Vec<u64>, index: usize| {
            if counts.len() <= index {
                counts.resize(index + 1, 0);
            }
            counts[index] += 1;
        };
        raise(&mut self.by_text, text.into());
        if let Some(language) = missing {
            raise(&mut self.by_language, language.index());
        }
    }

    pub fn add_to(self, tally: &mut Tally, texts: &Texts, languages: &Names) {
        for (text, count) in texts.iter().zip(self.by_text) {
            if let Some(total) = text.block.as_ref().and_then(|name| tally.blocks.get_mut(name)) {
                *total += count;
            }
        }
        for (language, count) in
            languages.all().iter().zip(self.by_language).filter(|(_, count)| *count > 0)
        {
            *tally.without_translation.entry(language.to_string()).or_default() += count;
        }
    }
}
