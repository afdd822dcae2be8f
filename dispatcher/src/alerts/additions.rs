//! Cutting a version's people into the additions that are stored, the most urgent first.

use std::collections::HashMap;
use std::sync::Arc;

use hailer_core::Tier;
use roaring::RoaringBitmap;
use tokio::sync::{mpsc, oneshot};

use super::audience::{AudienceStream, Share};
use super::sorting::Sorted;
use super::tally::Tally;
use super::texts::Texts;
use crate::delivery::chunk::Recipient;
use crate::delivery::chunking::{Chunker, FIRST_CHUNK};
use crate::delivery::shared_chunks::{NewChunk, SharedChunks};
use crate::delivery::{Class, Outlets, RunKind};

/// Each commit costs Postgres and every lane some work, so recipients wait for each other to share
/// one: at first a thousand, then ever more up to this many.
pub(super) const COMMIT_SIZE: usize = 128_000;

/// By broker, those who were stored under an earlier lease.
pub(super) type Stored = HashMap<String, RoaringBitmap>;

/// Chunks to add to a version's runs, in one transaction.
#[derive(Default)]
pub(super) struct Addition {
    pub chunks: Vec<NewChunk>,
    /// How many of the tiers are whole after it.
    pub whole_tiers: usize,
    pub is_last: bool,
    pub tally: Tally,
    /// All the version's texts, if planning has added any.
    pub texts: Option<Texts>,
}

impl Addition {
    /// One after which the version's audience is whole.
    pub fn last(tally: Tally) -> Self {
        Self { whole_tiers: Tier::ALL.len(), is_last: true, tally, ..Self::default() }
    }

    /// Adds a share whose people are not to wait for any others.
    pub fn add(&mut self, Share { broker, kind, recipients }: Share, outlets: &Arc<Outlets>) {
        let mut chunker = Chunker::new(outlets.clone(), SharedChunks::default(), 0);
        chunker.add(&broker, kind, recipients);
        self.chunks.extend(chunker.take(|_| true));
    }

    pub fn recipients(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.size).sum()
    }

    pub fn join(&mut self, mut next: Self) {
        next.chunks.splice(..0, self.chunks.drain(..));
        *self = Self { texts: next.texts.or(self.texts.take()), ..next };
    }
}

/// Hands additions from the thread that computes them to the task that stores them.
pub(super) struct Producer {
    sender: mpsc::Sender<Addition>,
    chunker: Chunker,
    stored: Stored,
    /// As far as they have been handed on.
    texts: Texts,
    whole_tiers: usize,
}

impl Producer {
    pub fn new(
        sender: mpsc::Sender<Addition>,
        (outlets, shared): (Arc<Outlets>, SharedChunks),
        (texts, stored): (Texts, Stored),
    ) -> Self {
        let chunker = Chunker::new(outlets, shared, texts.iter().count());
        Self { sender, chunker, stored, texts, whole_tiers: 0 }
    }

    fn add(&mut self, broker: &str, kind: RunKind, people: &[Recipient]) {
        let people = people.iter().copied();
        match self.stored.get(broker) {
            Some(stored) => {
                self.chunker.add(broker, kind, people.filter(|it| !stored.contains(it.key.0)))
            }
            None => self.chunker.add(broker, kind, people),
        }
    }

    /// Hands on the chunks that are complete, and all of the runs that are whole. It gives `None` once
    /// nobody is storing them any more.
    fn send(
        &mut self,
        (whole_tiers, is_whole): (usize, impl Fn(RunKind) -> bool),
        (tally, texts): (&Tally, Option<&Texts>),
    ) -> Option<()> {
        let chunks = self.chunker.take(is_whole);
        if chunks.is_empty() && whole_tiers == self.whole_tiers {
            return Some(());
        }
        let texts = texts.filter(|texts| **texts != self.texts).cloned();
        texts.iter().for_each(|texts| self.texts.clone_from(texts));
        self.whole_tiers = whole_tiers;
        let addition =
            Addition { chunks, whole_tiers, is_last: false, tally: tally.clone(), texts };
        self.sender.blocking_send(addition).ok()
    }

    fn finish(mut self, tally: Tally, texts: Option<Texts>) -> Option<()> {
        let (chunks, texts) = (self.chunker.take(|_| true), texts.filter(|it| *it != self.texts));
        self.sender.blocking_send(Addition { chunks, texts, ..Addition::last(tally) }).ok()
    }

    pub fn stream(mut self, mut stream: AudienceStream) -> Option<()> {
        while let Some(mut batch) = stream.next_batch() {
            for Share { broker, kind, recipients } in stream.share_out(&mut batch) {
                self.add(&broker, kind, &recipients);
            }
            let is_whole = |kind: RunKind| kind.tier < batch.tier;
            self.send((batch.tier.index(), is_whole), (&stream.tally, None))?;
        }
        self.finish(stream.tally, None)
    }

    /// First those who come `early`, as they come. Then the `rest` tier by tier, with a little of
    /// every run first, and the unchanged after all others.
    pub fn sorted(
        mut self,
        mut early: mpsc::UnboundedReceiver<Sorted>,
        rest: oneshot::Receiver<Sorted>,
    ) -> Option<()> {
        while let Some(Sorted { shares, texts, tally }) = early.blocking_recv() {
            shares.iter().for_each(|share| self.add(&share.broker, share.kind, &share.recipients));
            self.send((0, |_| false), (&tally, Some(&texts)))?;
        }
        let Sorted { shares, texts, tally } = rest.blocking_recv().ok()?;
        let step_of = |kind: RunKind| match kind.class {
            Class::New | Class::Changed => kind.tier.index(),
            Class::Unchanged => Tier::ALL.len() + kind.tier.index(),
            Class::Untold => 2 * Tier::ALL.len(),
        };
        for step in 0..=2 * Tier::ALL.len() {
            let own = || shares.iter().filter(|share| step_of(share.kind) == step);
            let longest = own().map(|share| share.recipients.len()).max().unwrap_or(0);
            let (mut start, mut size) = (0, FIRST_CHUNK);
            while start < longest {
                for Share { broker, kind, recipients } in own() {
                    let slice = recipients.get(start..).unwrap_or_default();
                    self.add(broker, *kind, &slice[..slice.len().min(size)]);
                }
                // A lane takes a sealed run that has nothing left for a finished one, and goes on to a lesser.
                let has_more =
                    |kind| own().any(|it| it.kind == kind && it.recipients.len() > start + size);
                let is_whole = |kind: RunKind| step_of(kind) <= step && !has_more(kind);
                self.send((step.min(Tier::ALL.len()), is_whole), (&tally, Some(&texts)))?;
                (start, size) = (start + size, (size * 4).min(COMMIT_SIZE));
            }
        }
        self.finish(tally, Some(texts))
    }
}
