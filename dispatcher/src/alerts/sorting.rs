//! Sorting people by what a version means for them: new, changed, unchanged or no longer affected.
//! This decides who is told what, and how soon, for every version but an alert's first.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hailer_core::{Key, Placed, Tier, language};
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::audience::{AudienceStream, MAX_SLICE, Share};
use super::check::Checked;
use super::endings::{CancelPlan, Ending};
use super::history::{Heard, History, Planned, TextId};
use super::key_map::KeyMap;
use super::others::{Beside, OtherAlerts};
use super::phrases::Phrases;
use super::reach::coverage::Coverage;
use super::routing::Route;
use super::tally::Tally;
use super::texts::{MessageText, Texts};
use crate::delivery::chunk::{Reason, Recipient};
use crate::delivery::runs::NO_BROKER;
use crate::delivery::{Class, Rank, RunKind};
use crate::platform::problem::{Problem, Result};
use crate::registry::Mirror;

/// With more texts than this, an ending names no block and quotes no headline, to need fewer.
const MANY_TEXTS: usize = 60_000;
/// In place of a broker's index, for those who need no message and for those who can be sent none.
const UNTOLD: usize = usize::MAX;
const UNREACHABLE: usize = usize::MAX - 1;

/// Whom an update is sent to. The new and the no longer affected are always told.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, ToSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tell {
    /// Everyone whom it applies to.
    #[default]
    All,
    /// Not the unchanged.
    Changes,
    /// Of the changed, only those for whom it is nearer or more severe.
    Escalations,
}

/// How a version is to be planned, as `versions.plan` holds it.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct PlanOptions {
    pub tell: Tell,
    /// The alert follows someone into danger. Nobody is released or told of a lesser block.
    pub only_adds: bool,
    pub cancel: Option<CancelPlan>,
}

/// A whole audience in its runs, with the texts that it needs.
pub(super) struct Sorted {
    pub shares: Vec<Share>,
    pub texts: Texts,
    pub tally: Tally,
}

pub(super) struct Sorter {
    history: History,
    options: PlanOptions,
    /// The alert's own brokers and then any other that it has used, each with what was heard on it.
    brokers: Vec<(String, KeyMap<Heard>)>,
    /// For those of `brokers` that are tried in turn, the people whom each was the last to reach.
    last_reached: Vec<Option<RoaringBitmap>>,
    /// Those whose ending a broker has confirmed, but who may yet need it by another way.
    owed_endings: RoaringBitmap,
    /// By run and broker, and within those by the version since which people have been waiting.
    runs: BTreeMap<(RunKind, usize, i32), Vec<Recipient>>,
    is_sorted: KeyMap<()>,
    texts: Texts,
    /// Of all of `texts`, and then of those that are added to them.
    numbers: HashMap<MessageText, u16>,
    text_count: usize,
    added: Vec<MessageText>,
    tally: Tally,
}

/// A warning that applies to one person.
#[derive(Clone, Copy)]
struct Warning {
    recipient: Recipient,
    text: TextId,
    tier: Tier,
    placed: Option<Placed>,
}

impl Sorter {
    pub fn new(
        mut history: History,
        options: PlanOptions,
        own_brokers: &[String],
        texts: Texts,
    ) -> Self {
        let own = own_brokers
            .iter()
            .map(|name| (name.clone(), history.heard.remove(name).unwrap_or_default()));
        let mut brokers: Vec<_> = own.collect();
        brokers.extend(std::mem::take(&mut history.heard));
        Self {
            history,
            options,
            owed_endings: RoaringBitmap::new(),
            last_reached: vec![None; brokers.len()],
            brokers,
            runs: BTreeMap::new(),
            is_sorted: KeyMap::default(),
            numbers: texts.iter().cloned().zip(0..=u16::MAX).collect(),
            text_count: texts.iter().count(),
            added: Vec::new(),
            tally: Tally::new(&texts),
            texts,
        }
    }

    /// Makes the version go, of the `failover`'s brokers, to the one that last reached each person.
    pub fn follow_failover(
        &mut self,
        failover: &[String],
        owed_endings: RoaringBitmap,
        mut before: Coverage,
    ) {
        self.owed_endings = owed_endings;
        for ((name, _), last_reached) in self.brokers.iter().zip(&mut self.last_reached) {
            let on =
                failover.contains(name).then(|| before.brokers.remove(name).unwrap_or_default());
            *last_reached = on.map(|on| on.last_reached);
        }
    }

    /// Sorts all whom the alert applies to.
    pub fn add_audience(&mut self, mirror: &Arc<Mirror>, checked: &Arc<Checked>) -> Result<()> {
        let first_text = self.history.texts.add(&checked.texts, &checked.fields());
        let (mut stream, mut failure) = (AudienceStream::of(mirror, checked), Ok(()));
        while let Some(mut batch) = stream.next_batch().or_else(|| {
            // Nobody who may still be in its area is told that it no longer applies to them.
            stream.take_in_unjudged(|key| self.was_warned(key));
            stream.next_batch()
        }) {
            let tier = batch.tier;
            stream.address(&mut batch, |member, recipient, route, tally| {
                let text = first_text + TextId::from(recipient.text);
                let mut warning = Warning { recipient, text, tier, placed: Some(member.placed) };
                if let Some(kept) = self.kept(member.key).filter(|kept| {
                    self.history.texts[kept.text].rank >= self.history.texts[text].rank
                }) {
                    // As when it follows someone within one version, only the high tier is news.
                    let tier = if tier == Tier::High { tier } else { kept.tier };
                    match self.number_of(kept.text) {
                        Ok(text) => {
                            warning = Warning {
                                recipient: Recipient { text, ..recipient },
                                text: kept.text,
                                tier,
                                ..warning
                            }
                        }
                        Err(problem) => failure = Err(problem),
                    }
                }
                let is_reachable = self.warn(warning, route, tally);
                if !is_reachable {
                    self.store_untold(warning, UNREACHABLE);
                }
                is_reachable
            });
        }
        let mut tally = stream.tally;
        for index in 0..if self.options.only_adds { self.history.people.len() } else { 0 } {
            let key = self.history.people[index];
            if let (Some(Planned { text, tier, .. }), None) =
                (self.kept(key), self.is_sorted.get(key))
            {
                let recipient =
                    Recipient { key, text: self.number_of(text)?, reason: Reason::HAD_EARLIER };
                self.warn(
                    Warning { recipient, text, tier, placed: None },
                    &Route::default(),
                    &mut tally,
                );
            }
        }
        self.tally = tally;
        failure
    }

    fn was_warned(&self, key: Key) -> bool {
        let planned = self.history.planned.get(key);
        planned.is_some_and(|planned| self.history.texts[planned.text].rank != Rank::ENDING)
    }

    /// The warning that someone keeps, if this version only adds.
    fn kept(&self, key: Key) -> Option<Planned> {
        let planned = self.options.only_adds.then(|| self.history.planned.get(key))?;
        planned.filter(|planned| self.history.texts[planned.text].rank != Rank::ENDING)
    }

    /// Puts someone in a run on the brokers of their `route`, and on any other on which they hold the
    /// warning. It returns false if there is no such broker.
    #[inline]
    fn warn(&mut self, warning: Warning, route: &Route, tally: &mut Tally) -> bool {
        let (key, texts) = (warning.recipient.key, &self.history.texts);
        let rank = texts[warning.text].rank;
        let (mut is_told, mut was_cancelled, mut has) = (false, false, [false; 4]);
        let was_last = |broker: &&usize| {
            self.last_reached[**broker].as_ref().is_some_and(|it| it.contains(key.0))
        };
        let in_turn = route.in_turn.iter().find(was_last).or(route.in_turn.first());
        for (broker, (_, heard)) in self.brokers.iter().enumerate() {
            let last = heard.get(key);
            let holds_warning = last.filter(|last| texts[last.text].rank != Rank::ENDING);
            let is_due = match last {
                _ if route.always.contains(&broker) || in_turn == Some(&broker) => true,
                // One that they were passed on from may yet deliver the old words, so it gets the new.
                Some(last) if in_turn.is_some() && self.last_reached[broker].is_some() => {
                    last.may_contradict(texts[warning.text].meaning, texts)
                }
                _ => holds_warning.is_some(),
            };
            if !is_due {
                continue;
            }
            was_cancelled |= last.is_some_and(|last| texts[last.text].text.is_cancel());
            let class = holds_warning.map_or(Class::New, |last| self.class_of(last, warning));
            has[class as usize] = true;
            if class != Class::Untold {
                // Those who still lack an earlier change go first, or quick updates would pass them by.
                let planned = self.history.planned.get(key).map(|it| texts[it.text].meaning);
                let is_behind = |last: &Heard| {
                    class == Class::Changed && planned != Some(texts[last.text].meaning)
                };
                let since = holds_warning.filter(is_behind).map_or(i32::MAX, |last| last.version);
                let run = (RunKind::new(class, warning.tier, rank), broker, since);
                self.runs.entry(run).or_default().push(warning.recipient);
                is_told = true;
            }
        }
        let changes = &mut tally.changes;
        *match has {
            [false, false, false, false] => return false,
            [_, true, ..] => &mut changes.changed,
            [true, false, false, false] => &mut changes.new,
            _ => &mut changes.unchanged,
        } += 1;
        tally.warned_again += u64::from(was_cancelled);
        if is_told {
            tally.audience.add(warning.tier, warning.placed);
            *self.is_sorted.slot(key) = Some(());
        } else {
            self.store_untold(warning, UNTOLD);
        }
        true
    }

    fn store_untold(&mut self, Warning { recipient, text, tier, .. }: Warning, broker: usize) {
        let kind = RunKind::new(Class::Untold, tier, self.history.texts[text].rank);
        self.runs.entry((kind, broker, 0)).or_default().push(recipient);
        *self.is_sorted.slot(recipient.key) = Some(());
    }

    /// What `warning` is to someone whose `last` message was a warning too.
    #[inline]
    fn class_of(&self, last: Heard, warning: Warning) -> Class {
        let (old, new) = (&self.history.texts[last.text], &self.history.texts[warning.text]);
        let is_no_nearer = warning.tier >= last.tier;
        let is_same = old.meaning == new.meaning && is_no_nearer;
        let needs_no_message = match self.options.tell {
            Tell::All => false,
            Tell::Changes => is_same && last.is_certain(),
            Tell::Escalations => {
                new.rank <= old.rank
                    && is_no_nearer
                    && last.is_certain_of_urgency()
                    && !self.is_owed_a_change(warning.recipient.key, last)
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
    fn is_owed_a_change(&self, key: Key, last: Heard) -> bool {
        let meaning = |text: TextId| self.history.texts[text].meaning;
        let planned = self.history.planned.get(key).filter(|planned| planned.is_for_sending);
        planned.is_some_and(|it| meaning(it.text) != meaning(last.text) || !last.is_certain())
    }

    /// Those who may have had the alert, and to whom it does not apply now.
    pub fn leavers(&self) -> Vec<Key> {
        let has_heard = |key: Key| self.brokers.iter().any(|(_, heard)| heard.get(key).is_some());
        let people = self.history.people.iter().copied();
        people.filter(|key| self.is_sorted.get(*key).is_none() && has_heard(*key)).collect()
    }

    /// The lowest severity of another alert that could change what any of `leavers` is told.
    pub fn least_to_mention(&self, leavers: &[Key]) -> Rank {
        let had = |key: &Key| self.brokers.iter().find_map(|(_, heard)| heard.get(*key));
        let ranks =
            leavers.iter().filter_map(had).map(|last| self.history.texts[last.warning].rank);
        match &self.options.cancel {
            Some(cancel) if !cancel.is_partial && cancel.replaced_by.is_none() => {
                ranks.min().unwrap_or(Rank::ENDING)
            }
            _ => Rank::ENDING,
        }
    }

    /// Tells `leavers` that it has ended for them. `cleared` are those whom a partial cancel is for.
    pub fn add_endings(
        &mut self,
        leavers: &[Key],
        (cleared, others): (&KeyMap<()>, &OtherAlerts),
        (mirror, phrases): (&Mirror, &Phrases),
    ) -> Result<()> {
        for some in leavers.chunks(MAX_SLICE) {
            let (directory, mut numbers) = (&mirror.read().directory, BTreeMap::new());
            for &key in some {
                let Some(profile) = directory.profile(key) else { continue };
                let ending = self.ending_of(key, cleared);
                let (mut told_in, mut is_news, mut untranslated) = (None, false, None);
                for broker in 0..self.brokers.len() {
                    let Some(last) = self.heard_with_warning(broker, key) else { continue };
                    let Some(class) = self.class_of_ending(key, last, ending) else { continue };
                    let beside = others.beside(key, self.history.texts[last.warning].rank);
                    let language = profile.language.map(|name| name.index());
                    let (text, lacks) = match numbers.get(&(ending, last.warning, language, beside))
                    {
                        Some(text) => *text,
                        None => {
                            let tag = language.map(|index| &*directory.languages.all()[index]);
                            let text = self.word(ending, last.warning, (tag, beside), phrases);
                            let lacks = tag.filter(|tag| {
                                language::best(tag, [text.language.as_str()]).is_none()
                            });
                            let worded = (self.number(text)?, lacks);
                            *numbers
                                .entry((ending, last.warning, language, beside))
                                .or_insert(worded)
                        }
                    };
                    let run = (RunKind::new(class, last.tier, Rank::ENDING), broker, i32::MAX);
                    let recipient = Recipient { key, text, reason: Reason::HAD_EARLIER };
                    self.runs.entry(run).or_default().push(recipient);
                    told_in = told_in.or(Some(last.tier));
                    is_news |= class == Class::Changed;
                    untranslated = untranslated.or(lacks);
                }
                if let Some(tag) = untranslated {
                    *self.tally.without_translation.entry(tag.to_owned()).or_default() += 1;
                }
                if let Some(tier) = told_in {
                    self.tally.audience.add(tier, None);
                    self.tally.changes.no_longer_affected += u64::from(is_news);
                }
            }
        }
        Ok(())
    }

    /// An ending may have been passed on to a broker that never had the warning.
    #[inline]
    fn heard_with_warning(&self, broker: usize, key: Key) -> Option<Heard> {
        let has_warning = |heard: &Heard| self.history.texts[heard.warning].rank != Rank::ENDING;
        let mut heard = self.brokers[broker].1.get(key)?;
        if !has_warning(&heard) {
            let other =
                self.brokers.iter().filter_map(|(_, heard)| heard.get(key)).find(has_warning);
            heard.warning = other.unwrap_or(heard).warning;
        }
        Some(heard)
    }

    /// "All clear" goes only to those for whose place someone has said it.
    fn ending_of(&self, key: Key, cleared: &KeyMap<()>) -> Ending {
        let planned =
            self.history.planned.get(key).map(|it| (it.text, &self.history.texts[it.text].text));
        match (planned, &self.options.cancel) {
            (Some((id, text)), _) if text.is_cancel() => Ending::Again(id),
            (_, Some(cancel)) if cancel.is_partial && cleared.get(key).is_some() => Ending::Cancel,
            (planned, Some(cancel)) if !cancel.is_partial => {
                let still_applied = planned.is_some_and(|(_, text)| text.is_warning());
                if still_applied || cancel.is_retraction() { Ending::Cancel } else { Ending::Over }
            }
            _ => Ending::NoLongerApplies,
        }
    }

    /// `None` if there is nothing to tell someone whose `last` message this was.
    fn class_of_ending(&self, key: Key, last: Heard, ending: Ending) -> Option<Class> {
        let had = &self.history.texts[last.text].text;
        let adds_nothing = had.is_cancel() || ending == Ending::NoLongerApplies;
        match () {
            () if had.is_warning() || !last.is_answered => Some(Class::Changed),
            () if adds_nothing && last.is_certain() && !self.owed_endings.contains(key.0) => None,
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
            return self.history.texts[text].text.clone();
        }
        let had = &self.history.texts[warning].text;
        let unnamed = MessageText { language: had.language.clone(), ..MessageText::default() };
        let had = if self.text_count < MANY_TEXTS { had } else { &unnamed };
        ending.text(had, self.options.cancel.as_ref(), reader, phrases)
    }

    /// The number in this version of an earlier version's text.
    fn number_of(&mut self, id: TextId) -> Result<u16> {
        let text = &self.history.texts[id].text;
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

    pub fn finish(mut self) -> Sorted {
        let mut shares: Vec<Share> = Vec::new();
        for ((kind, broker, _), recipients) in self.runs {
            let broker = match broker {
                UNTOLD => "",
                UNREACHABLE => NO_BROKER,
                index => &self.brokers[index].0,
            };
            match shares.last_mut().filter(|last| last.kind == kind && last.broker == broker) {
                Some(last) => last.recipients.extend(recipients),
                None => shares.push(Share { broker: broker.to_owned(), kind, recipients }),
            }
        }
        self.texts.extend(self.added);
        Sorted { shares, texts: self.texts, tally: self.tally }
    }
}
