//! Which message each person was in.
//!
//! Nothing is stored for each person. The id of a message for one is worked out again from its
//! wording, and a batch's is stored with its stretch of the run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use rangemap::RangeMap;
use serde::{Serialize, Serializer};
use sqlx::PgExecutor;

use super::RunKind;
use super::envelope::{Addressees, Envelope};
use super::runs::RunStatus;
use super::wording::{Overtaken, Wording};

const BYTES: usize = 16;

/// Part of a hash of what the message says and to whom. An alert's ends in its version's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MessageId([u8; BYTES]);

impl MessageId {
    pub(super) const DIGITS: usize = 2 * BYTES;

    pub(super) fn new(hash: &[u8; 32], version_key: Option<u32>) -> Self {
        let mut id: [u8; BYTES] = std::array::from_fn(|index| hash[index]);
        if let Some(key) = version_key {
            id[BYTES - 4..].copy_from_slice(&key.to_be_bytes());
        }
        Self(id)
    }

    /// The version that it belongs to, if it belongs to any.
    pub fn version_key(self) -> i64 {
        i64::from(u128::from_be_bytes(self.0) as u32)
    }

    pub fn hex(self) -> String {
        let mut digits = [0; Self::DIGITS];
        // It fails only if the lengths do not fit.
        let _ = hex::encode_to_slice(self.0, &mut digits);
        String::from_utf8_lossy(&digits).into_owned()
    }
}

impl FromStr for MessageId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text)
            .map(Self)
            .map_err(|_| "a message's id is 32 hexadecimal digits")
    }
}

impl Serialize for MessageId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.hex())
    }
}

/// A row of `batches`, for a checkpoint to store.
#[derive(Default, Serialize)]
pub(super) struct NewBatches {
    batch_stretches: Vec<u32>,
    /// In hexadecimal.
    batch_ids: String,
}

impl NewBatches {
    pub fn add(&mut self, stretch: &Range<u32>, id: &str) {
        self.batch_stretches.extend([stretch.start, stretch.end]);
        self.batch_ids.push_str(id);
    }
}

/// The ids of one run's messages.
pub(crate) struct MessageIds {
    source: Arc<str>,
    wording: Arc<Wording>,
    kind: RunKind,
    batches: RangeMap<u32, MessageId>,
    envelopes: HashMap<u16, Envelope>,
    scratch: Addressees,
}

impl MessageIds {
    /// Read `run` first, so that every batch which it has released is found.
    pub async fn read(
        db: impl PgExecutor<'_>,
        source: &Arc<str>,
        run: &RunStatus,
        wording: Arc<Wording>,
    ) -> sqlx::Result<Self> {
        let rows = sqlx::query_as("SELECT stretches, ids FROM batches WHERE run = $1 ORDER BY key");
        let rows: Vec<(Vec<i32>, Vec<u8>)> = rows.bind(run.key).fetch_all(db).await?;
        let mut batches = RangeMap::new();
        for (stretches, ids) in rows {
            for ([start, end], id) in stretches.as_chunks().0.iter().zip(ids.as_chunks().0) {
                batches.insert(start.cast_unsigned()..end.cast_unsigned(), MessageId(*id));
            }
        }
        let (source, (envelopes, scratch)) = (source.clone(), Default::default());
        Ok(Self { source, wording, kind: run.kind, batches, envelopes, scratch })
    }

    /// Of the message that was last cut for the person at `position`, who has the text `text`.
    /// `subscriber` is their id, unless they have been deleted.
    pub fn at(&mut self, position: u32, text: u16, subscriber: Option<&str>) -> Option<MessageId> {
        self.wording.version_key?;
        if let Some(id) = self.batches.get(&position) {
            return Some(*id);
        }
        let envelope = match self.envelopes.entry(text) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let (tier, text) = ((self.kind.tier, self.kind.round), (text, Overtaken::No));
                new.insert(self.wording.envelope(&self.source, tier, text, false)?)
            }
        };
        self.scratch.clear();
        self.scratch.push(subscriber?, None);
        Some(envelope.id(&self.scratch))
    }
}
