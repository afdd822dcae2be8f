//! Putting everyone in the runs of an update or a cancel, by the treatment of their cohort.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use hailer_core::{Key, Placed, Tier};
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::audience::{AudienceStream, Share};
use super::check::Checked;
use super::endings::CancelPlan;
use super::history::History;
use super::others::OtherAlerts;
use super::past::Cohorts;
use super::phrases::Phrases;
use super::reach::coverage::Coverage;
use super::tally::Tally;
use super::text_index::TextId;
use super::texts::Texts;
use super::treatment::{NOT_BEHIND, Outside, Queue, Rules, Treatment, Via, Warning};
use crate::delivery::chunk::{Reason, Recipient};
use crate::delivery::runs::NO_BROKER;
use crate::delivery::{Class, Rank};
use crate::platform::problem::Result;
use crate::registry::Mirror;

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

/// People in their runs, with the texts that they need and the counts so far.
pub(super) struct Sorted {
    pub shares: Vec<Share>,
    pub texts: Texts,
    pub tally: Tally,
}

pub(super) struct Sorter {
    rules: Rules,
    cohorts: Cohorts,
    brokers: Vec<String>,
    queues: Queues,
    cleared: RoaringBitmap,
    others: OtherAlerts,
    /// Takes those who may be sent to before the rest are sorted.
    early: Option<mpsc::UnboundedSender<Sorted>>,
    tally: Tally,
}

#[derive(Default)]
struct Queues {
    places: BTreeMap<Queue, usize>,
    people: Vec<Vec<Recipient>>,
}

/// People who are alike in all that decides their treatment, which is the key `K`.
struct Groups<K> {
    places: HashMap<K, usize, foldhash::fast::RandomState>,
    all: Vec<Group>,
    /// Most people are like the one before them.
    last: Option<(K, usize)>,
}

struct Group {
    treatment: Treatment,
    /// Its messages, with their queues' places.
    messages: Vec<(usize, u16)>,
    people: u64,
    unlocated: u64,
}

impl<K: Hash + Eq + Copy> Groups<K> {
    fn new() -> Self {
        Self { places: HashMap::default(), all: Vec::new(), last: None }
    }

    /// Puts one person in their queues. `treat` is asked once for each group.
    #[inline]
    fn add(
        &mut self,
        (alike, key, reason): (K, Key, Reason),
        queues: &mut Queues,
        treat: impl FnOnce() -> Treatment,
    ) -> &mut Group {
        let place = match self.last {
            Some((last, place)) if last == alike => place,
            _ => *self.places.entry(alike).or_insert_with(|| {
                self.all.push(queues.group_for(treat()));
                self.all.len() - 1
            }),
        };
        self.last = Some((alike, place));
        let group = &mut self.all[place];
        for &(queue, text) in &group.messages {
            queues.people[queue].push(Recipient { key, text, reason });
        }
        group.people += 1;
        group
    }

    fn count(self, tally: &mut Tally) {
        for Group { treatment, people, unlocated, .. } in self.all {
            treatment.count(people, unlocated, tally);
        }
    }
}

impl Sorter {
    /// It knows nobody's past until it [takes a history](Self::take_history).
    pub fn new(
        brokers: &[String],
        (options, own): (PlanOptions, Texts),
        early: Option<mpsc::UnboundedSender<Sorted>>,
    ) -> Self {
        let (tally, (cohorts, queues, cleared, others)) = (Tally::new(&own), Default::default());
        let (rules, brokers) = (Rules::new(options, own), brokers.to_vec());
        Self { rules, cohorts, brokers, queues, cleared, others, early, tally }
    }

    /// Queues name brokers by their places here, so a history must list these first.
    pub fn brokers(&self) -> &[String] {
        &self.brokers
    }

    /// Goes on with this history, in place of any other. Those who are `sorted` are not sorted again.
    pub fn take_history(
        &mut self,
        History { texts, cohorts, brokers, .. }: History,
        sorted: &[Key],
    ) {
        (self.rules.texts, self.rules.are_in_turn) = (texts, vec![false; brokers.len()]);
        (self.cohorts, self.brokers) = (cohorts, brokers);
        for key in sorted {
            self.cohorts.take(*key);
        }
    }

    /// Makes the version go, of the `failover`'s brokers, to the one that last reached each person.
    pub fn follow_failover(
        &mut self,
        failover: &[String],
        owed: &RoaringBitmap,
        before: &Coverage,
    ) {
        self.cohorts.change(owed, |past| past.is_owed_an_ending = true);
        for (place, name) in self.brokers.iter().enumerate() {
            self.rules.are_in_turn[place] = failover.contains(name);
            if let Some(on) = before.brokers.get(name).filter(|_| failover.contains(name)) {
                self.cohorts.change(&on.last_reached, |past| past.last_reached.push(place));
            }
        }
    }

    /// Sorts all whom the alert applies to.
    pub fn add_audience(&mut self, mirror: &Arc<Mirror>, checked: &Arc<Checked>) -> Result<()> {
        let first_text = self.rules.texts.add(&checked.texts, &checked.fields());
        let (mut stream, mut failure) = (AudienceStream::of(mirror, checked), Ok(()));
        while let Some(mut batch) = stream.next_batch().or_else(|| {
            // Nobody who may still be in its area is told that it no longer applies to them.
            stream.take_in_unjudged(|key| {
                self.rules.last_warning(self.cohorts.past_of(key)).is_some()
            });
            stream.next_batch()
        }) {
            let (Self { rules, cohorts, queues, .. }, tier) = (&mut *self, batch.tier);
            // In a loop of their own, so that many reads from memory are under way at once.
            let taken = Vec::from_iter(batch.members.iter().map(|member| cohorts.take(member.key)));
            let mut groups = Groups::new();
            stream.address(&mut batch, |(index, member), recipient, (profile, route)| {
                let (cohort, number) = (taken[index].unwrap_or(0), recipient.text);
                let alike = (cohort, number, profile.broker, profile.ways);
                let group = groups.add((alike, member.key, recipient.reason), queues, || {
                    let warning = Warning { text: first_text + TextId::from(number), number, tier };
                    rules.inside(&cohorts[cohort], warning, route).unwrap_or_else(|problem| {
                        failure = Err(problem);
                        Treatment::default()
                    })
                });
                group.unlocated += u64::from(member.placed == Placed::Unlocated);
                !group.treatment.is_unreachable
            });
            failure.clone()?;
            groups.count(&mut stream.tally);
            if tier == Tier::High {
                self.tally.clone_from(&stream.tally);
                self.send_early(checked.rank());
            }
        }
        self.tally = stream.tally;
        Ok(())
    }

    /// Those of `people` whom the alert does not apply to now.
    pub fn left_of(&self, people: &RoaringBitmap) -> RoaringBitmap {
        let mut left = Vec::new();
        people
            .iter()
            .filter(|key| !self.cohorts.is_taken(Key(*key)))
            .for_each(|key| left.push(key));
        crate::delivery::sets::bitmap_of(left)
    }

    /// Takes what decides the endings. `cleared` are those whom a partial cancel is for.
    pub fn prepare_endings(&mut self, cleared: RoaringBitmap, others: OtherAlerts) {
        (self.cleared, self.others) = (cleared, others);
    }

    /// Sorts those of `keys` who are not sorted yet, and to whom the alert therefore does not apply.
    pub fn add_others(
        &mut self,
        keys: impl Iterator<Item = Key>,
        mirror: &Mirror,
        phrases: &Phrases,
    ) -> Result<()> {
        let Self { rules, cohorts, queues, cleared, others, .. } = self;
        let taken = Vec::from_iter(keys.filter_map(|key| Some((key, cohorts.take(key)?))));
        let (mut groups, mut failure) = (Groups::new(), Ok(()));
        let contents = mirror.read();
        let directory = &contents.directory;
        let profiles = directory.profiles(&Vec::from_iter(taken.iter().map(|(key, _)| *key)));
        for ((key, cohort), profile) in taken.into_iter().zip(profiles) {
            let Some(language) = profile.map(|profile| profile.language) else { continue };
            let place =
                Outside { is_cleared: cleared.contains(key.0), other_alert: others.highest(key) };
            groups.add(((cohort, language, place), key, Reason::HAD_EARLIER), queues, || {
                let tag = language.map(|name| &*directory.languages.all()[name.index()]);
                rules.outside(&cohorts[cohort], (place, tag), (others, phrases)).unwrap_or_else(
                    |problem| {
                        failure = Err(problem);
                        Treatment::default()
                    },
                )
            });
        }
        groups.count(&mut self.tally);
        failure
    }

    /// Hands on the queues that nobody who is yet to be sorted would be sent to before. `rank` is the
    /// highest that the version has.
    pub fn send_early(&mut self, rank: Rank) {
        let Some(early) = &self.early else { return };
        let behind =
            self.cohorts.pasts().iter().filter(|_| rank != Rank::ENDING).flat_map(|past| {
                let holds_warning = |text: TextId| self.rules.texts[text].rank != Rank::ENDING;
                let heard = past.all_heard().filter(move |last| holds_warning(last.text));
                heard.map(|last| self.rules.behind_since(past, last))
            });
        let longest = behind.min().unwrap_or(NOT_BEHIND);
        let shares = self.queues.take(&self.brokers, |Queue { kind, since, .. }| {
            let is_first =
                kind.class == Class::New || kind.class == Class::Changed && since == longest;
            is_first && (kind.tier, kind.rank()) == (Tier::High, rank)
        });
        if !shares.is_empty() {
            // If nobody stores them any more, the plan as a whole has been given up.
            let _ = early.send(Sorted {
                shares,
                texts: self.rules.all_texts(),
                tally: self.tally.clone(),
            });
        }
    }

    /// All who have not been handed on early.
    pub fn finish(mut self) -> Sorted {
        let shares = self.queues.take(&self.brokers, |_| true);
        Sorted { shares, texts: self.rules.all_texts(), tally: self.tally }
    }
}

impl Queues {
    fn group_for(&mut self, treatment: Treatment) -> Group {
        let messages = treatment.messages.iter().map(|(queue, text)| {
            let place = self.places.entry(*queue).or_insert_with(|| {
                self.people.push(Vec::new());
                self.people.len() - 1
            });
            (*place, *text)
        });
        Group { messages: messages.collect(), treatment, people: 0, unlocated: 0 }
    }

    /// Empties the queues that are `wanted`, and joins those of one run.
    fn take(&mut self, brokers: &[String], wanted: impl Fn(Queue) -> bool) -> Vec<Share> {
        let mut shares: Vec<Share> = Vec::new();
        for (&queue, &place) in self.places.iter().filter(|(queue, _)| wanted(**queue)) {
            let (kind, recipients) = (queue.kind, std::mem::take(&mut self.people[place]));
            let broker = match queue.via {
                Via::Broker(place) => &brokers[place],
                Via::Unreachable => NO_BROKER,
                Via::Untold => "",
            };
            match shares.last_mut().filter(|last| last.kind == kind && last.broker == broker) {
                Some(last) => last.recipients.extend(recipients),
                None if recipients.is_empty() => {}
                None => shares.push(Share { broker: broker.to_owned(), kind, recipients }),
            }
        }
        shares
    }
}
