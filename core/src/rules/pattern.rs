//! What a rule looks for, and the search for it in a short run of events.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aggregate::Aggregate;
use super::reading::Probable;
use super::{Event, Filter};
use crate::{Span, Topic};

/// A set of a rule's terms, one bit for each.
pub(super) type Terms = u16;

/// A pattern of events with its window and keys. It is read from text by [`str::parse`].
#[derive(Clone, Debug)]
pub struct Rule {
    pub(super) terms: Vec<Filter>,
    /// The conditions on uncertain readings, each with its term.
    pub(super) probable: Vec<(Terms, Probable)>,
    pub(super) pattern: Pattern,
    /// With this, the pattern is the one term whose events are aggregated.
    pub(super) aggregate: Option<Aggregate>,
    /// The terms that must not occur.
    pub(super) absent: Terms,
    /// How long after the pattern's last event the absent terms must not occur. `None` means until
    /// the window closes.
    pub(super) absent_for: Option<Span>,
    /// The terms marked `for each`, which are joined on every key but the last.
    pub(super) shared: Terms,
    pub(super) within: Span,
    pub(super) keys: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    /// Events that meet the term, from this many different sources. A plain term needs one.
    Sources(usize, Terms),
    /// Two events, one of each term, at most this far apart. With no span, the window is the limit.
    Together(Terms, Terms, Option<Span>),
    Both(Box<Pattern>, Box<Pattern>),
    Either(Box<Pattern>, Box<Pattern>),
    Then(Box<Pattern>, Box<Pattern>),
}

/// An event, with the terms that it meets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Hit {
    pub(super) event: Arc<Event>,
    pub(super) terms: Terms,
}

impl Rule {
    /// The names that its events are joined on. A key named by `for each` comes last.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// The topics that it listens to.
    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.terms.iter().map(|term| &term.topic)
    }

    /// The topics after its `!`.
    pub fn absent_topics(&self) -> impl Iterator<Item = &Topic> {
        let absent = self.topics().enumerate().filter(|(index, _)| self.absent & 1 << index != 0);
        absent.map(|(_, topic)| topic)
    }

    /// Its filters, without their conditions on uncertain readings. Every event that it can use
    /// passes one of them.
    pub fn filters(&self) -> &[Filter] {
        &self.terms
    }

    /// The terms whose events are kept after a match: those of `a` in `a ; b for each KEY`. For
    /// example, someone who is still in a building after one alarm must be found by the next alarm
    /// too.
    pub(super) fn retained_terms(&self) -> Terms {
        match &self.pattern {
            Pattern::Then(own, shared)
                if own.terms() & self.shared == 0 && shared.terms() & !self.shared == 0 =>
            {
                own.terms()
            }
            _ => 0,
        }
    }

    pub(super) fn terms_met_by(&self, event: &Event) -> Terms {
        let met = self.terms.iter().enumerate().filter(|(_, term)| term.admits(event));
        let met = met.fold(0, |terms, (index, _)| terms | 1 << index);
        let failed = self.probable.iter().filter(|(term, it)| met & term != 0 && !it.admits(event));
        failed.fold(met, |terms, (term, _)| terms & !term)
    }
}

impl Pattern {
    /// The occurrence that starts latest, as indices into `hits`. No other matters: it is the last
    /// to leave the window, and leaves the most room for whatever has to come before it.
    pub(super) fn latest(&self, hits: &[Hit]) -> Option<BTreeSet<usize>> {
        match self {
            Self::Sources(count, term) => {
                Some(last_of_each_source(hits, *term, *count)).filter(|found| found.len() == *count)
            }
            &Self::Together(a, b, apart) => {
                let pair = |first: &Hit, second: &Hit| {
                    let meet = |a, b| first.terms & a != 0 && second.terms & b != 0;
                    let gap = second.event.time - first.event.time;
                    (meet(a, b) || meet(b, a)) && apart.is_none_or(|apart| gap <= apart.delta())
                };
                (0..hits.len()).rev().find_map(|first| {
                    let second = (first + 1..hits.len()).rfind(|&it| pair(&hits[first], &hits[it]));
                    Some([first, second?].into())
                })
            }
            Self::Both(left, right) => Some(&left.latest(hits)? | &right.latest(hits)?),
            Self::Either(left, right) => [left, right]
                .into_iter()
                .filter_map(|side| side.latest(hits))
                .max_by_key(|found| found.first().copied()),
            Self::Then(first, second) => {
                let second = second.latest(hits)?;
                Some(&first.latest(&hits[..*second.first()?])? | &second)
            }
        }
    }

    /// Every hit that [`latest`](Self::latest) could still choose, whatever events come next. Their
    /// number depends only on the pattern, which keeps a key's state bounded.
    pub(super) fn useful(&self, hits: &[Hit]) -> BTreeSet<usize> {
        match self {
            Self::Sources(count, term) => last_of_each_source(hits, *term, *count),
            Self::Together(a, b, _) => {
                let last = [a, b].into_iter().flat_map(|term| last_of_each_source(hits, *term, 1));
                last.chain(self.latest(hits).into_iter().flatten()).collect()
            }
            Self::Both(left, right) | Self::Either(left, right) => {
                &left.useful(hits) | &right.useful(hits)
            }
            Self::Then(first, second) => {
                let starts = second.useful(hits);
                let before = starts.iter().filter_map(|&start| first.latest(&hits[..start]));
                before.flatten().chain(first.useful(hits)).chain(starts.iter().copied()).collect()
            }
        }
    }

    fn terms(&self) -> Terms {
        match self {
            Self::Sources(_, term) => *term,
            Self::Together(a, b, _) => a | b,
            Self::Both(a, b) | Self::Either(a, b) | Self::Then(a, b) => a.terms() | b.terms(),
        }
    }

    /// Whether events of these terms alone can make an occurrence.
    pub(super) fn possible_with(&self, terms: Terms) -> bool {
        match self {
            Self::Sources(_, term) => terms & term != 0,
            Self::Together(a, b, _) => terms & a != 0 && terms & b != 0,
            Self::Either(a, b) => a.possible_with(terms) || b.possible_with(terms),
            Self::Both(a, b) | Self::Then(a, b) => a.possible_with(terms) && b.possible_with(terms),
        }
    }

    /// The longest that an occurrence can take, unless only a window limits that.
    pub(super) fn longest(&self) -> Option<Span> {
        match self {
            Self::Sources(count, _) => (*count == 1).then_some(Span::ZERO),
            Self::Together(.., apart) => *apart,
            Self::Either(left, right) => Some(left.longest()?.max(right.longest()?)),
            Self::Both(..) | Self::Then(..) => None,
        }
    }
}

fn last_of_each_source(hits: &[Hit], term: Terms, at_most: usize) -> BTreeSet<usize> {
    let mut found: BTreeSet<usize> = BTreeSet::new();
    for (index, hit) in hits.iter().enumerate().rev().filter(|(_, hit)| hit.terms & term != 0) {
        if found.iter().all(|&other| hits[other].event.source != hit.event.source) {
            found.insert(index);
        }
        if found.len() == at_most {
            break;
        }
    }
    found
}
