//! What a version means for someone: new, changed, unchanged or no longer affected. This decides who
//! is told what, and how soon, for every version but an alert's first.

use std::collections::HashMap;

use hailer_core::{Tier, language};

use super::endings::Ending;
use super::others::{Beside, OtherAlerts};
use super::past::{Heard, Past, Planned};
use super::phrases::Phrases;
use super::routing::Route;
use super::sorting::{PlanOptions, Tell};
use super::tally::Tally;
use super::text_index::{TextId, TextIndex};
use super::texts::{MessageText, Texts};
use crate::delivery::{Class, Rank, RunKind};
use crate::platform::problem::{Problem, Result};

/// With more texts than this, an ending names no block and quotes no headline, to need fewer.
const MANY_TEXTS: usize = 60_000;
/// For those who lack no earlier change.
pub(super) const NOT_BEHIND: i32 = i32::MAX;

/// Who sends a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Via {
    /// By its place in the history.
    Broker(usize),
    Unreachable,
    /// They need no message.
    Untold,
}

/// A part of a run. The parts are sent in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Queue {
    pub kind: RunKind,
    pub via: Via,
    /// The version since which they have been waiting.
    pub since: i32,
}

/// What is done with someone.
#[derive(Default)]
pub(super) struct Treatment {
    /// The queues that they are put in, each with the number of their text.
    pub messages: Vec<(Queue, u16)>,
    pub is_unreachable: bool,
    told_in: Option<Tier>,
    /// How a warning counts for them, or `None` for an ending.
    class: Option<Class>,
    was_cancelled: bool,
    is_released: bool,
    /// Their language, if their ending is in another.
    untranslated: Option<String>,
}

impl Treatment {
    /// Counts so many `people`, of whom some are `unlocated`.
    pub fn count(&self, people: u64, unlocated: u64, tally: &mut Tally) {
        match self.class {
            Some(Class::New) => tally.changes.new += people,
            Some(Class::Changed) => tally.changes.changed += people,
            Some(_) => tally.changes.unchanged += people,
            None => tally.changes.no_longer_affected += people * u64::from(self.is_released),
        }
        tally.warned_again += people * u64::from(self.was_cancelled);
        if let Some(tier) = self.told_in {
            *tally.audience.of(tier) += people - unlocated;
            tally.audience.unlocated += unlocated;
        }
        if let Some(tag) = &self.untranslated {
            *tally.without_translation.entry(tag.clone()).or_default() += people;
        }
    }
}

/// A warning that applies to someone.
#[derive(Clone, Copy)]
pub(super) struct Warning {
    pub text: TextId,
    /// The number of that text in this version.
    pub number: u16,
    pub tier: Tier,
}

/// What is so where someone is, if the alert does not apply there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Outside {
    /// The partial cancel that is being planned speaks for them.
    pub is_cleared: bool,
    /// The severity of the most severe other alert that applies to them.
    pub other_alert: Option<Rank>,
}

/// The rules, and the texts that applying them has needed.
pub(super) struct Rules {
    pub texts: TextIndex,
    pub options: PlanOptions,
    /// By their places in the history, whether brokers are tried in turn.
    pub are_in_turn: Vec<bool>,
    own: Texts,
    /// Of all of `own`, and then of those that are added to them.
    numbers: HashMap<MessageText, u16>,
    text_count: usize,
    added: Vec<MessageText>,
}

impl Rules {
    pub fn new(options: PlanOptions, own: Texts) -> Self {
        Self {
            texts: TextIndex::default(),
            options,
            are_in_turn: Vec::new(),
            numbers: own.iter().cloned().zip(0..=u16::MAX).collect(),
            text_count: own.iter().count(),
            added: Vec::new(),
            own,
        }
    }

    /// The version's texts, with those that have been added so far.
    pub fn all_texts(&self) -> Texts {
        let mut texts = self.own.clone();
        texts.extend(self.added.clone());
        texts
    }

    /// The warning that the version before had for them.
    pub fn last_warning(&self, past: &Past) -> Option<Planned> {
        past.planned.filter(|planned| self.texts[planned.text].rank != Rank::ENDING)
    }

    /// The warning that someone keeps, if this version only adds.
    pub fn kept(&self, past: &Past) -> Option<Planned> {
        self.last_warning(past).filter(|_| self.options.only_adds)
    }

    /// For someone whom the alert applies to.
    pub fn inside(
        &mut self,
        past: &Past,
        mut warning: Warning,
        route: &Route,
    ) -> Result<Treatment> {
        let rank = self.texts[warning.text].rank;
        if let Some(kept) = self.kept(past).filter(|kept| self.texts[kept.text].rank >= rank) {
            // As when it follows someone within one version, only the high tier is news.
            let tier = if warning.tier == Tier::High { Tier::High } else { kept.tier };
            warning = Warning { text: kept.text, number: self.number_of(kept.text)?, tier };
        }
        Ok(self.warn(past, warning, route).unwrap_or_else(|| Treatment {
            messages: vec![self.untold(warning, Via::Unreachable)],
            is_unreachable: true,
            ..Treatment::default()
        }))
    }

    /// For someone whom it does not apply to, and who reads `language` if they have said.
    pub fn outside(
        &mut self,
        past: &Past,
        (place, language): (Outside, Option<&str>),
        (others, phrases): (&OtherAlerts, &Phrases),
    ) -> Result<Treatment> {
        if let Some(Planned { text, tier, .. }) = self.kept(past) {
            let warning = Warning { text, number: self.number_of(text)?, tier };
            if let Some(treatment) = self.warn(past, warning, &Route::default()) {
                return Ok(treatment);
            }
        }
        let (ending, mut treatment) =
            (self.ending_of(past, place.is_cleared), Treatment::default());
        for broker in 0..past.heard.len() {
            let Some(last) = self.heard_with_warning(past, broker) else { continue };
            let Some(class) = self.class_of_ending(past, last, ending) else { continue };
            let beside = others.beside(place.other_alert, self.texts[last.warning].rank);
            let text = self.word(ending, last.warning, (language, beside), phrases);
            let lacks =
                language.filter(|tag| language::best(tag, [text.language.as_str()]).is_none());
            let kind = RunKind::new(class, last.tier, Rank::ENDING);
            let queue = Queue { kind, via: Via::Broker(broker), since: NOT_BEHIND };
            treatment.messages.push((queue, self.number(text)?));
            treatment.told_in.get_or_insert(last.tier);
            treatment.is_released |= class == Class::Changed;
            treatment.untranslated = treatment.untranslated.or(lacks.map(String::from));
        }
        Ok(treatment)
    }

    /// Sends the warning on the brokers of their `route`, and on any other on which they hold it.
    /// It gives `None` if there is no such broker.
    fn warn(&self, past: &Past, warning: Warning, route: &Route) -> Option<Treatment> {
        let (texts, rank) = (&self.texts, self.texts[warning.text].rank);
        let (mut treatment, mut has) = (Treatment::default(), [false; 4]);
        let was_last = |broker: &&usize| past.last_reached.contains(broker);
        let in_turn = route.in_turn.iter().find(was_last).or(route.in_turn.first());
        for (broker, is_in_turn) in self.are_in_turn.iter().enumerate() {
            let last = past.heard_on(broker);
            let holds_warning = last.filter(|last| texts[last.text].rank != Rank::ENDING);
            let is_due = match last {
                _ if route.always.contains(&broker) || in_turn == Some(&broker) => true,
                // One that they were passed on from may yet deliver the old words, so it gets the new.
                Some(last) if in_turn.is_some() && *is_in_turn => {
                    last.may_contradict(texts[warning.text].meaning, texts)
                }
                _ => holds_warning.is_some(),
            };
            if !is_due {
                continue;
            }
            treatment.was_cancelled |= last.is_some_and(|last| texts[last.text].text.is_cancel());
            let class = holds_warning.map_or(Class::New, |last| self.class_of(past, last, warning));
            has[class as usize] = true;
            if class != Class::Untold {
                // Those who still lack an earlier change go first, or quick updates would pass them by.
                let changed = holds_warning.filter(|_| class == Class::Changed);
                let since = changed.map_or(NOT_BEHIND, |last| self.behind_since(past, last));
                let kind = RunKind::new(class, warning.tier, rank);
                let queue = Queue { kind, via: Via::Broker(broker), since };
                treatment.messages.push((queue, warning.number));
                treatment.told_in = Some(warning.tier);
            }
        }
        treatment.class = Some(match has {
            [false, false, false, false] => return None,
            [_, true, ..] => Class::Changed,
            [true, false, false, false] => Class::New,
            _ => Class::Unchanged,
        });
        if treatment.messages.is_empty() {
            treatment.messages.push(self.untold(warning, Via::Untold));
        }
        Some(treatment)
    }

    /// The version of their `last` message, if the version before this one had other words for them.
    pub fn behind_since(&self, past: &Past, last: Heard) -> i32 {
        let planned = past.planned.map(|planned| self.texts[planned.text].meaning);
        if planned == Some(self.texts[last.text].meaning) { NOT_BEHIND } else { last.version }
    }

    fn untold(&self, Warning { text, number, tier }: Warning, via: Via) -> (Queue, u16) {
        let kind = RunKind::new(Class::Untold, tier, self.texts[text].rank);
        (Queue { kind, via, since: NOT_BEHIND }, number)
    }

    /// What `warning` is to someone whose `last` message was a warning too.
    fn class_of(&self, past: &Past, last: Heard, warning: Warning) -> Class {
        let (old, new) = (&self.texts[last.text], &self.texts[warning.text]);
        let is_no_nearer = warning.tier >= last.tier;
        let is_same = old.meaning == new.meaning && is_no_nearer;
        let needs_no_message = match self.options.tell {
            Tell::All => false,
            Tell::Changes => is_same && last.is_certain(),
            Tell::Escalations => {
                new.rank <= old.rank
                    && is_no_nearer
                    && last.is_certain_of_urgency()
                    && !self.is_owed_a_change(past, last)
            }
        };
        match () {
            () if needs_no_message => Class::Untold,
            // A broker that refused or could not route these very words is not asked again in a hurry.
            () if is_same && (last.is_certain() || last.is_answered) => Class::Unchanged,
            () if last.had_turn => Class::Changed,
            () => Class::New,
        }
    }

    /// Whether the version before was to send them words that may not have reached them.
    fn is_owed_a_change(&self, past: &Past, last: Heard) -> bool {
        let meaning = |text: TextId| self.texts[text].meaning;
        let planned = past.planned.filter(|planned| planned.is_for_sending);
        planned.is_some_and(|it| meaning(it.text) != meaning(last.text) || !last.is_certain())
    }

    /// An ending may have been passed on to a broker that never had the warning.
    fn heard_with_warning(&self, past: &Past, broker: usize) -> Option<Heard> {
        let has_warning = |heard: &Heard| self.texts[heard.warning].rank != Rank::ENDING;
        let mut heard = past.heard_on(broker)?;
        if !has_warning(&heard) {
            let other = past.all_heard().find(has_warning);
            heard.warning = other.unwrap_or(heard).warning;
        }
        Some(heard)
    }

    /// "All clear" goes only to those for whose place someone has said it.
    fn ending_of(&self, past: &Past, is_cleared: bool) -> Ending {
        let planned = past.planned.map(|it| (it.text, &self.texts[it.text].text));
        match (planned, &self.options.cancel) {
            (Some((id, text)), _) if text.is_cancel() => Ending::Again(id),
            (_, Some(cancel)) if cancel.is_partial && is_cleared => Ending::Cancel,
            (planned, Some(cancel)) if !cancel.is_partial => {
                let still_applied = planned.is_some_and(|(_, text)| text.is_warning());
                if still_applied || cancel.is_retraction() { Ending::Cancel } else { Ending::Over }
            }
            _ => Ending::NoLongerApplies,
        }
    }

    /// `None` if there is nothing to tell someone whose `last` message this was.
    fn class_of_ending(&self, past: &Past, last: Heard, ending: Ending) -> Option<Class> {
        let had = &self.texts[last.text].text;
        let adds_nothing = had.is_cancel() || ending == Ending::NoLongerApplies;
        match () {
            () if had.is_warning() || !last.is_answered => Some(Class::Changed),
            () if adds_nothing && last.is_certain() && !past.is_owed_an_ending => None,
            () if adds_nothing || ending == Ending::Over => Some(Class::Unchanged),
            () => Some(Class::Changed),
        }
    }

    fn word(
        &self,
        ending: Ending,
        warning: TextId,
        reader: (Option<&str>, Beside),
        phrases: &Phrases,
    ) -> MessageText {
        if let Ending::Again(text) = ending {
            return self.texts[text].text.clone();
        }
        let had = &self.texts[warning].text;
        let unnamed = MessageText { language: had.language.clone(), ..MessageText::default() };
        let had = if self.text_count < MANY_TEXTS { had } else { &unnamed };
        ending.text(had, self.options.cancel.as_ref(), reader, phrases)
    }

    /// The number in this version of an earlier version's text.
    fn number_of(&mut self, id: TextId) -> Result<u16> {
        let text = &self.texts[id].text;
        match self.numbers.get(text) {
            Some(number) => Ok(*number),
            None => self.number(text.clone()),
        }
    }

    fn number(&mut self, text: MessageText) -> Result<u16> {
        if let Some(number) = self.numbers.get(&text) {
            return Ok(*number);
        }
        let number =
            u16::try_from(self.text_count).map_err(|_| Problem::internal("too many texts"))?;
        self.text_count += 1;
        self.added.push(text.clone());
        self.numbers.insert(text, number);
        Ok(number)
    }
}
