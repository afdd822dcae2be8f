//! Cutting runs into chunks, and ordering each chunk for its batches.
//!
//! A chunk ends after someone whose key is of a rare kind, and not at a fixed count. So when a few
//! people come or go, the other chunks stay as they were, and the next version can share them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chunk::{Chunk, Recipient};
use super::shared_chunks::{NewChunk, SharedChunks};
use super::{Outlets, RunKind};

/// So many of a run's first people wait for no others, because they are to leave at once.
pub(crate) const FIRST_CHUNK: usize = 1000;
/// Later chunks grow to at least this, and to more for a version with many texts, so that each text
/// still has many people in a chunk.
const USUAL_CHUNK: usize = 24_000;
const PEOPLE_PER_TEXT: usize = 128;
const LARGEST_USUAL_CHUNK: usize = 128_000;
/// One key in this many may end a chunk.
const BOUNDARY_EVERY: u32 = 8192;
/// Contacts are read with a chunk, so small chunks keep them fresh and their memory bounded.
const CHUNK_WITH_CONTACTS: usize = 1000;

/// How far away the people of a batch may be, if its first is `metres` away. Those inside an area wait
/// for nobody outside one.
fn band_end_m(metres: u32) -> u32 {
    if metres == 0 { 0 } else { metres + (metres / 5).max(500) }
}

/// Takes the people of a version's runs in order, and gives chunks as they become complete.
pub(crate) struct Chunker {
    outlets: Arc<Outlets>,
    shared: SharedChunks,
    usual: usize,
    runs: BTreeMap<(RunKind, String), Uncut>,
}

/// The end of a run, which is in no chunk yet.
#[derive(Default)]
struct Uncut {
    people: Vec<Recipient>,
    /// How many came before them.
    cut: usize,
}

impl Uncut {
    /// Takes the chunks that are complete, or with `is_last` all of them.
    fn take(&mut self, usual: usize, is_last: bool, mut take: impl FnMut(&[Recipient])) {
        let mut rest = &self.people[..];
        while !rest.is_empty()
            && let Some(size) = next_size(rest, self.cut, usual).or(is_last.then_some(rest.len()))
        {
            take(&rest[..size]);
            (rest, self.cut) = (&rest[size..], self.cut + size);
        }
        self.people.drain(..self.people.len() - rest.len());
    }
}

/// The size of the chunk at the start of `people`, unless that depends on who comes after them.
fn next_size(people: &[Recipient], cut: usize, usual: usize) -> Option<usize> {
    if cut < FIRST_CHUNK {
        return Some(people.len().min(FIRST_CHUNK - cut));
    }
    let least = usual.min(4 * cut);
    let most = least + 5 * BOUNDARY_EVERY as usize;
    let is_boundary =
        |one: &Recipient| one.key.0.wrapping_mul(0x9E37_79B1) <= u32::MAX / BOUNDARY_EVERY;
    let found = people.get(least..people.len().min(most))?.iter().position(is_boundary);
    found.map(|index| least + index + 1).or((people.len() >= most).then_some(most))
}

impl Chunker {
    /// For a version that has so many `texts`.
    pub fn new(outlets: Arc<Outlets>, shared: SharedChunks, texts: usize) -> Self {
        let usual = (texts * PEOPLE_PER_TEXT).clamp(USUAL_CHUNK, LARGEST_USUAL_CHUNK);
        Self { outlets, shared, usual, runs: BTreeMap::new() }
    }

    /// Adds people to the end of a run.
    pub fn add(
        &mut self,
        broker: &str,
        kind: RunKind,
        people: impl IntoIterator<Item = Recipient>,
    ) {
        self.runs.entry((kind, broker.to_owned())).or_default().people.extend(people);
    }

    /// The chunks that are complete, and all that is left of the runs that are `whole`.
    pub fn take(&mut self, is_whole: impl Fn(RunKind) -> bool) -> Vec<NewChunk> {
        let mut chunks = Vec::new();
        for ((kind, broker), run) in &mut self.runs {
            let lane = self.outlets.get(broker).map(|outlet| &outlet.lane);
            let batch_size = lane.map_or(1, |lane| lane.batch_size);
            let has_contacts = lane.is_some_and(|lane| lane.with_contacts);
            run.take(self.usual, is_whole(*kind), |people| {
                let grouped = group_by_text(people, batch_size);
                let people = grouped.as_deref().unwrap_or(people);
                let parts =
                    people.chunks(if has_contacts { CHUNK_WITH_CONTACTS } else { usize::MAX });
                chunks.extend(parts.map(|it| self.shared.new_chunk(broker, *kind, Chunk::of(it))));
            });
        }
        chunks
    }
}

/// A batch that can still take people.
#[derive(Clone, Copy)]
struct OpenBatch {
    number: usize,
    /// It takes those who stand before this position, and those who are at most this far away.
    position: usize,
    distance_m: u32,
}

/// Brings those with one text together, since a message is a stretch of a chunk and has one text.
/// Each batch begins with the nearest who is in none yet, and fills up from a narrow band of distance.
/// It gives `None` if they may stay as they are.
fn group_by_text(people: &[Recipient], batch_size: usize) -> Option<Vec<Recipient>> {
    let first = *people.first()?;
    if batch_size == 1 || people.iter().all(|one| one.text == first.text) {
        return None;
    }
    let texts = people.iter().map(|one| usize::from(one.text)).max()? + 1;
    let (mut open, mut sizes) = (vec![None::<OpenBatch>; texts], Vec::<usize>::new());
    let numbers = people.iter().enumerate().map(|(position, one)| {
        let distance_m = one.reason.distance_m().unwrap_or(0);
        let slot = &mut open[usize::from(one.text)];
        let fits = |batch: &OpenBatch| {
            sizes[batch.number] < batch_size
                && (position < batch.position || distance_m <= batch.distance_m)
        };
        let batch = slot.filter(fits).unwrap_or_else(|| {
            sizes.push(0);
            *slot.insert(OpenBatch {
                number: sizes.len() - 1,
                position: position + batch_size,
                distance_m: band_end_m(distance_m),
            })
        });
        sizes[batch.number] += 1;
        batch.number as u32
    });
    let numbers: Vec<u32> = numbers.collect();
    let starts = sizes.iter().scan(0, |next, size| Some(std::mem::replace(next, *next + size)));
    let (mut next, mut grouped) = (Vec::from_iter(starts), vec![first; people.len()]);
    for (one, number) in people.iter().zip(numbers) {
        grouped[next[number as usize]] = *one;
        next[number as usize] += 1;
    }
    Some(grouped)
}

#[cfg(test)]
mod tests {
    use hailer_core::{Key, Member, Placed};
    use rand::rngs::StdRng;
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::delivery::chunk::Reason;

    /// In order of distance, `step_m` apart.
    fn people(count: u32, texts: u16, step_m: f64, random: &mut StdRng) -> Vec<Recipient> {
        let mut keys = Vec::from_iter(1..=count);
        keys.shuffle(random);
        let placed = keys.into_iter().zip(0u32..).map(|(key, n)| {
            let member = Member::new(Key(key), f64::from(n) * step_m, 0, Placed::Home);
            let text = random.random_range(0..texts);
            Recipient { key: member.key, text, reason: Reason::of(&member) }
        });
        placed.collect()
    }

    fn cut(people: &[Recipient], at_a_time: usize) -> Vec<Vec<Recipient>> {
        let (mut run, mut chunks) = (Uncut::default(), Vec::new());
        for some in people.chunks(at_a_time) {
            run.people.extend(some);
            run.take(USUAL_CHUNK, false, |chunk| chunks.push(chunk.to_vec()));
        }
        run.take(USUAL_CHUNK, true, |chunk| chunks.push(chunk.to_vec()));
        assert_eq!(chunks.concat(), people);
        chunks
    }

    #[test]
    fn chunks_do_not_depend_on_how_people_arrive_and_outlast_a_small_change() {
        let mut all = people(400_000, 1, 0.1, &mut StdRng::seed_from_u64(1));
        let before = cut(&all, 1000);
        assert_eq!(before[0].len(), FIRST_CHUNK);
        assert!(before.len() > 10 && cut(&all, 64_000) == before);
        all.remove(100_000);
        assert_eq!(cut(&all, 64_000).iter().filter(|chunk| !before.contains(chunk)).count(), 1);
    }

    #[test]
    fn batches_fill_from_a_narrow_band_and_begin_nearest_first() {
        let mut random = StdRng::seed_from_u64(2);
        for (texts, step_m, size) in
            [(20, 0.0, 100), (20, 0.02, 100), (3, 40.0, 10), (200, 1.0, 50)]
        {
            let all = people(20_000, texts, step_m, &mut random);
            let grouped = group_by_text(&all, size).unwrap();
            let mut sorted = grouped.clone();
            sorted.sort_by_key(|one| one.key.0);
            assert!(sorted.iter().map(|one| one.key.0).eq(1..=20_000));

            // Nobody is passed by someone much farther off, unless that one stood right behind them.
            let (metres, mut farthest) = (|one: &Recipient| one.reason.distance_m().unwrap(), 0);
            for one in &grouped {
                let band = band_end_m(metres(one)).max(metres(one) + (size as f64 * step_m) as u32);
                assert!(farthest <= band, "{farthest} before {}", metres(one));
                farthest = farthest.max(metres(one));
            }
            if step_m < 0.1 {
                let runs = grouped.chunk_by(|a, b| a.text == b.text);
                let messages: usize = runs.map(|run| run.len().div_ceil(size)).sum();
                assert!(messages <= 20_000 / size + 3 * usize::from(texts), "{messages}");
            }
        }
    }
}
