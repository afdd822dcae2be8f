//! A run's people as sets of keys, by what has become of them. A run is stored by position, and
//! counting each person once over several runs takes their keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use roaring::RoaringBitmap;
use sqlx::{PgConnection, PgPool};

use super::chunk::Chunk;
use super::runs::{self, RunStatus};
use super::sets::{self, Weighed};
use super::{FinalOutcome, Lanes};
use crate::platform::problem::Result;

/// How many of the last overdue people are remembered in their order.
pub(crate) const TAIL: usize = 20;

/// Some of a run's people. They only ever grow in number.
#[derive(Clone, Default)]
pub(crate) struct Part {
    pub keys: Arc<RoaringBitmap>,
    positions: RoaringBitmap,
}

#[derive(Clone, Default)]
pub(crate) struct RunPeople {
    pub members: Part,
    pub by_text: BTreeMap<u16, Arc<RoaringBitmap>>,
    /// They may have been sent to, unless they were skipped.
    pub released: Part,
    pub confirmed: Part,
    pub unrouted: Part,
    pub refused: Part,
    pub skipped: Part,
    /// They were confirmed so long ago that a receipt should have come.
    pub overdue: Part,
    /// The last of those, the latest first.
    pub last_overdue: Vec<u32>,
    /// How many had a final outcome, and the last row of answers, when they were read.
    settled: i32,
    last_answers: i64,
    cutoff: Option<DateTime<Utc>>,
    era: Option<String>,
}

impl Weighed for RunPeople {
    fn bytes(&self) -> usize {
        let parts = [&self.released, &self.confirmed, &self.unrouted, &self.refused, &self.skipped];
        let parts = || parts.into_iter().chain([&self.overdue]);
        let keys = parts().map(|part| &part.keys).chain(self.by_text.values());
        let own = keys.filter(|keys| !Arc::ptr_eq(keys, &self.members.keys)).map(|keys| &**keys);
        let all = own.chain([&*self.members.keys]).chain(parts().map(|part| &part.positions));
        all.map(sets::bytes).sum()
    }
}

/// The positions that each part of [`RunPeople`] has yet to take in.
#[derive(Default)]
struct Growth {
    released: RoaringBitmap,
    /// By [`FinalOutcome`].
    outcomes: [RoaringBitmap; FinalOutcome::ALL.len()],
    overdue: RoaringBitmap,
}

/// The people of `run`. Those who were confirmed by the `cutoff`, if there is one, are overdue.
pub(crate) async fn of(
    lanes: &Lanes,
    db: &mut PgConnection,
    run: &RunStatus,
    cutoff: Option<DateTime<Utc>>,
) -> Result<Arc<RunPeople>> {
    let known = RunPeople::cached(lanes, run);
    let cutoff = cutoff.filter(|cutoff| run.first_at.is_some_and(|first| first <= *cutoff));
    let settled = run.total - run.unsettled();
    let has_answers = settled > known.settled
        || cutoff.is_some() && known.overdue.positions.len() < known.confirmed.positions.len();
    if !has_answers && known.is_as_new_as(run) {
        return Ok(known);
    }
    let (total, released) = (run.total.cast_unsigned(), run.released.cast_unsigned());
    let read = known.members.positions.len() as u32;

    let (mut people, mut growth) = (Arc::unwrap_or_clone(known), Growth::default());
    growth.released.insert_range(people.released.positions.len() as u32..released);
    if has_answers {
        people.read_answers(db, run.key, cutoff, &mut growth).await?;
        people.settled = settled.max(people.settled);
    }
    // The answers are newer than `run`, and may be of people who were added since.
    let all = || growth.outcomes.iter().chain([&growth.released, &growth.overdue]);
    let last = all().filter_map(RoaringBitmap::max).max().map_or(0, |last| last + 1);
    let end = if total > read { last.max(total) } else { last };
    let start = all().filter_map(RoaringBitmap::min).fold(read, u32::min);
    let chunks = runs::chunks_over(db, run.key, start..end).await?;
    let is_large = chunks.iter().map(|(_, chunk)| chunk.len()).sum::<usize>() > 10_000;
    let growing = move || {
        people.grow(&chunks, growth);
        Arc::new(people)
    };
    let people = if is_large { tokio::task::spawn_blocking(growing).await? } else { growing() };
    lanes.run_people.insert(run.key, people.clone());
    Ok(people)
}

/// Like [`of`] with no cutoff. It takes a connection only if it has to read, so that going through many
/// runs keeps nobody else from the pool.
pub(crate) async fn by_pool(
    lanes: &Lanes,
    pool: &PgPool,
    run: &RunStatus,
) -> Result<Arc<RunPeople>> {
    match RunPeople::cached(lanes, run) {
        known if known.is_as_new_as(run) => Ok(known),
        _ => of(lanes, &mut *pool.acquire().await?, run, None).await,
    }
}

impl RunPeople {
    /// As far as they have been read, which may be not at all.
    fn cached(lanes: &Lanes, run: &RunStatus) -> Arc<Self> {
        let known = lanes.run_people.get(&run.key).filter(|known| known.era == run.era);
        known.unwrap_or_else(|| Arc::new(Self { era: run.era.clone(), ..Self::default() }))
    }

    fn is_as_new_as(&self, run: &RunStatus) -> bool {
        run.total - run.unsettled() <= self.settled
            && run.total as u64 <= self.members.positions.len()
            && run.released as u64 <= self.released.positions.len()
    }

    async fn read_answers(
        &mut self,
        db: &mut PgConnection,
        run: i64,
        cutoff: Option<DateTime<Utc>>,
        growth: &mut Growth,
    ) -> Result<()> {
        let cutoff = cutoff.max(self.cutoff);
        let query = sqlx::query_as(
            "SELECT key, at <= $4 IS TRUE, stretches FROM receipts
             WHERE run = $1 AND (key > $2 OR at <= $4 AND (at <= $3) IS NOT TRUE)",
        );
        let rows: Vec<(i64, bool, Vec<i32>)> = query
            .bind(run)
            .bind(self.last_answers)
            .bind(self.cutoff)
            .bind(cutoff)
            .fetch_all(db)
            .await?;
        let read_before = self.last_answers;
        for (key, is_overdue, stretches) in rows {
            self.last_answers = self.last_answers.max(key);
            for &[start, end, outcome] in stretches.as_chunks().0 {
                let stretch = start.cast_unsigned()..end.cast_unsigned();
                if is_overdue && outcome == FinalOutcome::Confirmed as i32 {
                    growth.overdue.insert_range(stretch.clone());
                }
                if let Some(new) =
                    growth.outcomes.get_mut(outcome as usize).filter(|_| key > read_before)
                {
                    new.insert_range(stretch);
                }
            }
        }
        self.cutoff = cutoff;
        Ok(())
    }

    fn grow(&mut self, chunks: &[(u32, Chunk)], growth: Growth) {
        let keys_at = |positions: &RoaringBitmap| {
            let mut keys = Vec::with_capacity(positions.len() as usize);
            for (start, chunk) in chunks {
                let mut here = positions.range(*start..start + chunk.len() as u32);
                while let Some(stretch) = here.next_range() {
                    keys.extend(
                        stretch.map(|position| chunk.get((position - start) as usize).key.0),
                    );
                }
            }
            keys
        };
        let read = self.members.positions.len() as u32;
        let mut by_text: Vec<Vec<u32>> = Vec::new();
        for (start, chunk) in chunks.iter().filter(|(start, _)| *start >= read) {
            self.members.positions.insert_range(*start..start + chunk.len() as u32);
            for one in chunk.recipients() {
                if by_text.len() <= usize::from(one.text) {
                    by_text.resize_with(usize::from(one.text) + 1, Vec::new);
                }
                by_text[usize::from(one.text)].push(one.key.0);
            }
        }
        let added = (0..=u16::MAX).zip(by_text).filter(|(_, keys)| !keys.is_empty());
        let added = Vec::from_iter(added.map(|(text, keys)| (text, sets::bitmap_of(keys))));
        if !added.is_empty() {
            *Arc::make_mut(&mut self.members.keys) |=
                sets::union(added.iter().map(|(_, keys)| keys));
        }
        for (text, keys) in added {
            *Arc::make_mut(self.by_text.entry(text).or_default()) |= keys;
        }
        if self.by_text.len() == 1 {
            self.by_text.values_mut().for_each(|keys| keys.clone_from(&self.members.keys));
        }

        let newly_overdue = keys_at(&growth.overdue.iter().rev().take(TAIL).collect());
        self.last_overdue.splice(..0, newly_overdue.into_iter().rev());
        self.last_overdue.truncate(TAIL);
        let [confirmed, unrouted, refused, removed, skipped] = growth.outcomes;
        for (part, new) in [
            (&mut self.released, growth.released),
            (&mut self.confirmed, confirmed),
            (&mut self.unrouted, unrouted),
            (&mut self.refused, refused),
            (&mut self.skipped, skipped | removed),
            (&mut self.overdue, growth.overdue),
        ] {
            part.positions |= &new;
            part.positions.optimize();
            if part.positions.len() == self.members.positions.len() {
                part.keys.clone_from(&self.members.keys);
            } else if !new.is_empty() {
                *Arc::make_mut(&mut part.keys) |= sets::bitmap_of(keys_at(&new));
            }
        }
    }

    /// Those who have no final outcome.
    pub fn unsettled(&self) -> RoaringBitmap {
        let settled = [&self.confirmed, &self.unrouted, &self.refused, &self.skipped];
        &*self.members.keys - sets::union(settled.map(|part| &*part.keys))
    }

    /// Whether a message to `key` may have reached the broker.
    pub fn was_sent_to(&self, key: u32) -> bool {
        self.released.keys.contains(key) && !self.skipped.keys.contains(key)
    }
}
