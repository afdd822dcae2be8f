//! Where each person of a version stands, over all brokers and over the versions that said the same
//! to them. It does no I/O: versions are added to it, the newest first.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_core::Tier;
use roaring::RoaringBitmap;

use crate::alerts::text_index::IndexedText;
use crate::delivery::receipts::{ReceiptKind, Receipts, Status};
use crate::delivery::run_people::{RunPeople, TAIL};
use crate::delivery::runs::{NO_BROKER, RunStatus};
use crate::delivery::sets::union;
use crate::delivery::{Class, Rank, Round};

/// One version, as far as it has gone.
pub(in crate::alerts) struct Sent<'a> {
    pub runs: &'a [(RunStatus, Arc<RunPeople>)],
    /// By their numbers.
    pub texts: &'a [IndexedText],
    pub receipts: &'a Receipts,
    pub receipts_from: &'a [String],
}

/// What has come of trying one broker. Someone who was tried twice can be in two of these.
#[derive(Default)]
pub(in crate::alerts) struct OnBroker {
    /// The broker has not answered about this version.
    pub unsent: RoaringBitmap,
    pub confirmed: RoaringBitmap,
    /// Confirmed, where no receipts are given.
    pub handed_over: RoaringBitmap,
    /// Confirmed, and the receipt is not due yet; or it is.
    pub awaiting: RoaringBitmap,
    pub overdue: RoaringBitmap,
    pub failed: RoaringBitmap,
    pub unrouted: RoaringBitmap,
    pub refused: RoaringBitmap,
    pub skipped: RoaringBitmap,
    /// It has failed them since they were last reached, whatever the words were. Otherwise a stream of
    /// updates would keep them waiting here for ever.
    pub given_up: RoaringBitmap,
    /// It is the last one that reached them, with any words.
    pub last_reached: RoaringBitmap,
    /// Whether each of the last people whose receipt is due has one from this broker.
    pub last_answered: Vec<bool>,
    /// How many of those were its own people, and not passed on from another.
    pub own_of_last: usize,
    pub last_receipt_at: Option<DateTime<Utc>>,
}

impl OnBroker {
    pub fn tried(&self) -> RoaringBitmap {
        union([
            &self.unsent,
            &self.confirmed,
            &self.failed,
            &self.unrouted,
            &self.refused,
            &self.skipped,
        ])
    }
}

#[derive(Default)]
pub(in crate::alerts) struct Coverage {
    /// Those whom the version warns, and those whom it tells that the alert has ended for them.
    pub warned: RoaringBitmap,
    pub ended: RoaringBitmap,
    /// Each person is in the nearest tier that they have.
    pub by_tier: [RoaringBitmap; Tier::ALL.len()],
    pub by_block: BTreeMap<String, RoaringBitmap>,
    /// They have a receipt or a reply.
    pub reached: RoaringBitmap,
    pub safe: RoaringBitmap,
    pub brokers: BTreeMap<String, OnBroker>,
    /// No version has a receipt for them, or was handed over for them on a broker of the failover.
    pub never_reached: RoaringBitmap,
    /// By meaning, those who should have heard it.
    meant: HashMap<u32, RoaringBitmap>,
    /// They were not sent the newer versions on purpose, so whatever they were sent last will do.
    undecided: RoaringBitmap,
    /// No other words can have come between the next older version and the newest.
    same: RoaringBitmap,
    is_begun: bool,
}

fn is_sent(run: &RunStatus) -> bool {
    run.kind.class != Class::Untold
}

/// Each text of each run, with the people who have it.
fn shares<'a>(
    version: &Sent<'a>,
) -> impl Iterator<Item = (&'a RunStatus, &'a RunPeople, &'a IndexedText, &'a RoaringBitmap)> {
    let texts = version.texts;
    version.runs.iter().flat_map(move |(run, people)| {
        let known = people.by_text.iter();
        known.filter_map(move |(text, keys)| {
            Some((run, &**people, texts.get(usize::from(*text))?, &**keys))
        })
    })
}

impl Coverage {
    /// `failover` names the brokers that are tried in turn.
    pub fn add(&mut self, version: &Sent<'_>, failover: &[String]) {
        let is_newest = !std::mem::replace(&mut self.is_begun, true);
        if is_newest {
            self.begin(version);
        }
        let counted = self.compare_words(version, is_newest);
        let receipts = version.receipts;
        self.reached |= &*receipts.reached & &counted;
        self.safe |= receipts.those(|kind| kind.status == Status::Safe) & &counted;

        let mut fell_short = Vec::new();
        let mut handed_over: BTreeMap<&str, RoaringBitmap> = BTreeMap::new();
        for (run, people) in version.runs.iter().filter(|(run, _)| is_sent(run)) {
            let on = self.brokers.entry(run.broker.clone()).or_default();
            let failed = receipts.failed(&run.broker, run.kind.round) & &*people.members.keys;
            let confirmed = &*people.confirmed.keys - &failed;
            if version.receipts_from.contains(&run.broker) {
                on.overdue |= &confirmed & &*people.overdue.keys & &counted;
                on.awaiting |= (&confirmed - &*people.overdue.keys) & &counted;
            } else {
                on.handed_over |= &confirmed & &counted;
                *handed_over.entry(&run.broker).or_default() |= &confirmed;
            }
            if is_newest {
                on.unsent |= people.unsettled();
            }
            on.confirmed |= confirmed & &counted;
            on.failed |= &failed & &counted;
            on.unrouted |= &*people.unrouted.keys & &counted;
            on.refused |= &*people.refused.keys & &counted;
            on.skipped |= &*people.skipped.keys & &counted;
            let others =
                [&people.overdue, &people.unrouted, &people.refused].map(|part| &*part.keys);
            fell_short.push((&run.broker, failed | union(others)));
        }

        // A receipt says more than a broker's word, so those come first.
        let by_receipt =
            |name: &str| receipts.those(|it| it.broker == name && it.status != Status::Failed);
        let by_receipt = failover.iter().map(|name| (name, by_receipt(name)));
        let by_broker =
            failover.iter().filter_map(|name| Some((name, handed_over.remove(name.as_str())?)));
        for (name, keys) in by_receipt.chain(by_broker) {
            self.brokers.entry(name.clone()).or_default().last_reached |=
                &keys & &self.never_reached;
            self.never_reached -= keys;
        }
        self.never_reached -= &*receipts.reached;
        for (broker, keys) in fell_short {
            self.brokers.entry(broker.clone()).or_default().given_up |= keys & &self.never_reached;
        }
        self.note_last_receipts(version);
    }

    fn begin(&mut self, version: &Sent<'_>) {
        let those = |warns: bool| shares(version).filter(move |it| it.2.text.is_warning() == warns);
        [self.warned, self.ended] = [true, false].map(|warns| union(those(warns).map(|it| it.3)));
        for (run, people) in version.runs {
            self.by_tier[run.kind.tier.index()] |= &*people.members.keys;
        }
        for (.., text, keys) in shares(version) {
            if let Some(block) = &text.text.block {
                *self.by_block.entry(block.clone()).or_default() |= keys;
            }
        }
        let [high, medium, low] = &mut self.by_tier;
        *medium -= &*high;
        *low -= &*high | &*medium;
        self.same = &self.warned | &self.ended;
        (self.undecided, self.never_reached) = (self.same.clone(), self.same.clone());
    }

    /// Returns those for whom this version counts, because it said what they should have heard.
    fn compare_words(&mut self, version: &Sent<'_>, is_newest: bool) -> RoaringBitmap {
        let mut decided = Vec::new();
        for (run, people, text, keys) in shares(version) {
            let mut those = match run.broker == NO_BROKER || is_sent(run) {
                true => keys & &self.undecided,
                false => continue,
            };
            // An older message that never left is not what they were sent last.
            if !is_newest && is_sent(run) {
                those &= &*people.released.keys;
                those -= &*people.skipped.keys;
            }
            *self.meant.entry(text.meaning).or_default() |= &those;
            decided.push(those);
        }
        self.undecided -= union(&decided);

        let (mut counted, mut contradicted) = (Vec::new(), Vec::new());
        for (_, people, text, keys) in shares(version) {
            let mut other = keys - &self.undecided;
            if let Some(meant) = self.meant.get(&text.meaning) {
                other -= meant;
            }
            counted.push(keys - &other);
            other &= &*people.released.keys;
            for never_left in [&people.skipped, &people.unrouted, &people.refused] {
                other -= &*never_left.keys;
            }
            contradicted.push(other);
        }
        let counted = union(&counted) & &self.same;
        self.same -= union(&contradicted);
        counted
    }

    fn note_last_receipts(&mut self, version: &Sent<'_>) {
        let mut runs = Vec::from_iter(version.runs);
        runs.sort_by_key(|(run, _)| std::cmp::Reverse(run.last_at));
        for name in version.receipts_from {
            let Some(on) = self.brokers.get_mut(name) else { continue };
            // A gateway need not name its broker, but a person's reply may have come any way.
            let is_its = |kind: &ReceiptKind| {
                kind.broker == *name || kind.broker.is_empty() && kind.status < Status::Safe
            };
            let answered = version.receipts.those(is_its);
            // A resend is only for the silent, and an ending also goes where people never answered, so
            // they say nothing of the gateway.
            let its_own = runs.iter().filter(|(RunStatus { broker, kind, .. }, _)| {
                broker == name && kind.round.resend().is_none() && kind.rank() != Rank::ENDING
            });
            let due = its_own
                .flat_map(|(run, people)| people.last_overdue.iter().map(move |key| (run, *key)));
            for (run, key) in due.take(TAIL - on.last_answered.len()) {
                on.last_answered.push(answered.contains(key));
                on.own_of_last += usize::from(run.kind.round == Round::PLANNED);
            }
            let times = [name.as_str(), ""].map(|name| version.receipts.last_at.get(name).copied());
            on.last_receipt_at = times.into_iter().fold(on.last_receipt_at, Option::max);
        }
    }

    /// Those whom a broker that gives no receipts has confirmed, whether or not they were also reached.
    pub fn handed_over(&self) -> RoaringBitmap {
        union(self.brokers.values().map(|on| &on.handed_over))
    }

    /// Whether older versions could change any count.
    pub fn needs_older(&self, older_have_receipts: bool) -> bool {
        let done = if older_have_receipts {
            self.safe.clone()
        } else {
            self.handed_over() | &self.reached
        };
        !self.same.is_subset(&done)
    }
}
