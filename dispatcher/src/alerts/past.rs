//! All that decides what a new version means for someone, apart from where they are now.
//!
//! A million people have only a few different pasts. Those who share one are a cohort, and what to
//! tell them is worked out once for all of them.

use std::num::NonZeroU32;

use hailer_core::{Key, Tier};
use roaring::RoaringBitmap;

use super::key_map::KeyMap;
use super::text_index::{TextId, TextIndex};
use crate::delivery::{FinalOutcome, Rank};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Past {
    pub planned: Option<Planned>,
    /// By the broker's place in the history. It may be shorter than the list of brokers.
    pub heard: Vec<Option<Heard>>,
    /// The places of the brokers that were the last to reach them, of those that are tried in turn.
    pub last_reached: Vec<usize>,
    /// A broker has confirmed their ending, but they may yet need it by another way.
    pub is_owed_an_ending: bool,
}

impl Past {
    pub fn heard_on(&self, broker: usize) -> Option<Heard> {
        self.heard.get(broker).copied().flatten()
    }

    /// What they heard on each broker that may have sent them anything.
    pub fn all_heard(&self) -> impl Iterator<Item = Heard> {
        self.heard.iter().flatten().copied()
    }
}

/// What the version before meant one person to hear, whether or not it has been sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Planned {
    pub text: TextId,
    pub tier: Tier,
    /// False if it was only stored for their inbox.
    pub is_for_sending: bool,
}

/// What may have reached one person on one broker.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Heard {
    /// The last message that was released to them, with its tier and version.
    pub text: TextId,
    pub tier: Tier,
    pub version: i32,
    /// The last warning that was. Endings are only ever sent to those who have one.
    pub warning: TextId,
    /// The broker has given its final answer about that last message.
    pub is_answered: bool,
    /// It has done so about some warning since their last ending, so they have had their turn.
    pub had_turn: bool,
    /// Some message was neither turned away by the broker nor reported as failed.
    may_have_arrived: bool,
    /// A message to them has been confirmed. The rest speaks of all messages from that one on.
    is_confirmed: bool,
    all_say_the_same: bool,
    all_as_urgent: bool,
}

impl Heard {
    /// Whichever message reached them last, it said what the last one says.
    pub fn is_certain(self) -> bool {
        self.is_confirmed && self.all_say_the_same
    }

    /// Whether the broker may have, or may still, deliver other words than those with this `meaning`.
    pub fn may_contradict(self, meaning: u32, texts: &TextIndex) -> bool {
        self.may_have_arrived && !(self.all_say_the_same && texts[self.text].meaning == meaning)
    }

    /// Whichever message reached them last, it was as near and as severe as the last one.
    pub fn is_certain_of_urgency(self) -> bool {
        self.is_confirmed && self.all_as_urgent
    }
}

/// Takes in a message that was released before all that `slot` knows of.
pub(super) fn add_older_message(
    slot: &mut Option<Heard>,
    (Planned { text, tier, .. }, version, outcome): (Planned, i32, Option<FinalOutcome>),
    texts: &TextIndex,
) {
    let heard = slot.get_or_insert(Heard {
        text,
        tier,
        version,
        warning: text,
        is_answered: outcome.is_some(),
        had_turn: false,
        may_have_arrived: false,
        is_confirmed: false,
        all_say_the_same: true,
        all_as_urgent: true,
    });
    let (older, last) = (&texts[text], &texts[heard.text]);
    if texts[heard.warning].rank == Rank::ENDING {
        heard.warning = text;
    }
    heard.may_have_arrived |= outcome.is_none_or(|it| it == FinalOutcome::Confirmed);
    if !heard.is_confirmed {
        heard.all_say_the_same &= older.meaning == last.meaning && tier <= heard.tier;
        heard.all_as_urgent &= older.rank >= last.rank && tier <= heard.tier;
        heard.had_turn |= outcome.is_some() && older.rank != Rank::ENDING;
        heard.is_confirmed = outcome == Some(FinalOutcome::Confirmed);
    }
}

/// A place in [`Cohorts`]. The first is for those who have no past.
pub(super) type Cohort = u32;

/// Everyone's past, and who has been dealt with.
pub(super) struct Cohorts {
    /// Twice their cohort, and 1 more once they are taken.
    people: KeyMap<NonZeroU32>,
    /// Nobody may be left in some of them.
    pasts: Vec<Past>,
    /// For each cohort, the last change that met it and where that change takes its people.
    moves: Vec<(u32, Cohort)>,
    changes: u32,
}

impl Default for Cohorts {
    fn default() -> Self {
        let (people, pasts) = (KeyMap::default(), vec![Past::default()]);
        Self { people, pasts, moves: vec![(0, 0)], changes: 0 }
    }
}

impl Cohorts {
    pub fn pasts(&self) -> &[Past] {
        &self.pasts
    }

    pub fn past_of(&self, key: Key) -> &Past {
        &self[self.people.get(key).map_or(0, NonZeroU32::get) / 2]
    }

    /// Changes the past of all these people.
    pub fn change(&mut self, keys: &RoaringBitmap, change: impl Fn(&mut Past)) {
        self.changes += 1;
        let Self { people, pasts, moves, changes } = self;
        keys.iter().for_each(|key| {
            let slot = people.slot(Key(key));
            let stored = slot.map_or(0, NonZeroU32::get);
            let from = stored as usize / 2;
            if moves[from].0 != *changes {
                let mut past = pasts[from].clone();
                change(&mut past);
                moves[from] = (*changes, from as Cohort);
                if past != pasts[from] {
                    moves[from].1 = pasts.len() as Cohort;
                    pasts.push(past);
                    moves.push((0, 0));
                }
            }
            *slot = NonZeroU32::new(2 * moves[from].1 + stored % 2);
        });
    }

    /// Their cohort, the first time that they are asked for.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<Cohort> {
        let slot = self.people.slot(key);
        let stored = slot.map_or(0, NonZeroU32::get);
        *slot = Some(NonZeroU32::MIN | stored);
        stored.is_multiple_of(2).then_some(stored / 2)
    }

    pub fn is_taken(&self, key: Key) -> bool {
        self.people.get(key).is_some_and(|stored| !stored.get().is_multiple_of(2))
    }
}

impl std::ops::Index<Cohort> for Cohorts {
    type Output = Past;

    fn index(&self, cohort: Cohort) -> &Past {
        &self.pasts[cohort as usize]
    }
}
