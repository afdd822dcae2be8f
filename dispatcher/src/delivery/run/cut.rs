//! Cutting a run's next message from its chunks.

use std::collections::hash_map::Entry;

use bytes::Bytes;
use hailer_adapters::{Fanout, Message};
use hailer_core::Key;

use super::{Run, StagedMessage};
use crate::delivery::FinalOutcome;
use crate::delivery::envelope::Addressees;
use crate::delivery::outlet::LaneSettings;
use crate::delivery::read::LoadedChunk;
use crate::registry::directory::Directory;

/// How many ids are brought into the processor's cache at a time.
const FETCH_AHEAD: usize = 64;

impl Run {
    /// Cuts the next message and stages it. It gives the number of recipients, or `None` if there
    /// is nothing to cut just now.
    ///
    /// A message takes recipients in order for as long as they share a text and fit, up to the next
    /// split. So cutting again from where one began gives the same message, with the same id.
    pub fn cut(
        &mut self,
        source: &str,
        settings: &LaneSettings,
        people: &Directory,
        to: &mut Addressees,
    ) -> Option<usize> {
        let from = self.next_stretch()?;
        let split = self.splits.range(from.start + 1..).next().copied().unwrap_or(u32::MAX);
        let end = self.chunk_end(from.start)?.min(from.end).min(split);
        let (&offset, loaded) = self.chunks.range(..=from.start).next_back()?;
        let text = loaded.chunk.get((from.start - offset) as usize).text;
        let form = match self.forms.entry(text) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let (tier, words) = ((self.priority.tier, self.round), (text, self.overtaken));
                let made = self.wording.envelope(source, tier, words, settings.with_contacts);
                self.needs_wording = made.is_none();
                new.insert(settings.shape.form(made?, self.channel, Some((&self.wording, text))))
            }
        };

        to.clear();
        let mut stretch = from.start..from.start;
        let (mut last, mut left_out) = (None::<&str>, FinalOutcome::Removed);
        let may_bar = people.ways().iter().any(|ways| settings.bars(ways).is_some());
        while stretch.end < end && stretch.len() < settings.batch_size {
            let index = (stretch.end - offset) as usize;
            if index.is_multiple_of(FETCH_AHEAD) {
                people.fetch_ahead(loaded.chunk.keys_at(index..index + FETCH_AHEAD));
            }
            let next = loaded.chunk.get(index);
            let Some(id) = people.id(next.key) else {
                if loaded.mirrored {
                    break;
                }
                self.needs_mirror = true;
                return None;
            };
            // A message that may have left already goes again as it was, under the same id.
            let has_answered = stretch.end >= self.cursor && self.answered.contains(next.key.0);
            if has_answered || may_bar && settings.bar(people, next.key).is_some() {
                left_out = FinalOutcome::Skipped;
                break;
            }
            if next.text != text || !form.envelope.add(to, id, contact(loaded, next.key)) {
                break;
            }
            last = Some(id);
            stretch.end += 1;
        }

        let cut = last.map(|last| {
            let (id, destination) =
                (form.envelope.id(to), settings.addresses.of(self.channel).clone());
            let recipient = (destination.fanout != Fanout::Batch).then(|| last.to_owned());
            let expires = Some(self.wording.kept_until);
            let mut message =
                Message::new(0, id.hex(), destination, recipient, Bytes::new(), expires);
            if let Some(fault) = settings.shape.fill(form, to, &mut message) {
                self.shape_fault = Some(fault);
            }
            (id, message)
        });
        let mut recipients = stretch.len();
        let size = cut.as_ref().map(|(_, message)| message.size());
        let too_large = self.too_large.as_ref().filter(|(bytes, _)| size >= Some(*bytes));
        if let Some((_, reason)) = too_large {
            // The broker is not asked again, or an alert that cannot go would keep it busy.
            if recipients > 1 {
                self.split(&stretch);
                return Some(0);
            }
            self.cause = Some(reason.clone());
            self.refused_unsent += 1;
            self.settle(stretch.clone(), FinalOutcome::Refused);
            recipients = 0;
        } else if let Some((id, message)) = cut {
            let is_again = stretch.start < self.cursor;
            let needs_record = if is_again { self.cut_again.insert(id) } else { recipients > 1 };
            if needs_record {
                self.batches.add(&stretch, &message.id);
            }
            if is_again {
                self.repeat_budget = self.repeat_budget.map(|budget| budget.saturating_sub(1));
            }
            self.unsettled.insert(stretch.clone());
            self.staged.push_back(StagedMessage { stretch: stretch.clone(), message });
        } else {
            stretch.end += 1;
            self.settle(stretch.clone(), left_out);
        }
        self.cursor = self.cursor.max(stretch.end);
        self.may_probe = !self.due.is_empty();
        if self.may_probe {
            self.due.remove(stretch);
        }
        Some(recipients)
    }
}

fn contact(chunk: &LoadedChunk, key: Key) -> Option<&str> {
    chunk.contacts.get(&key).map(String::as_str)
}
