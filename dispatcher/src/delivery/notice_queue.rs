//! The notices that a lane has in hand. It does no I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Utc};
use hailer_adapters::Message;

use super::checkpoint::NoticeMark;
use super::outlet::LaneSettings;
use super::run::back_off;
use super::{Channel, FinalOutcome};

const MAX_WAIT_TO_REPEAT_S: f64 = 30.0;

#[derive(sqlx::FromRow)]
pub(super) struct NoticeRow {
    pub key: i64,
    pub channel: String,
    pub recipient: String,
    pub message_id: String,
    /// Only for a notice that the lane does not have yet.
    pub body: Option<Vec<u8>>,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub attempts: i32,
}

/// A lane's notices, from being read until their answers are committed.
#[derive(Default)]
pub(super) struct NoticeQueue {
    held: HashMap<i64, NoticeRow>,
    /// The keys of those not yet sent, by the rank of their channel.
    waiting: BTreeMap<usize, BTreeSet<i64>>,
    marks: Vec<NoticeMark>,
    /// The last listing was a full page, so more wait in the database. Ask when half are done.
    refill_below: Option<usize>,
}

impl NoticeQueue {
    pub fn keys(&self) -> Vec<i64> {
        self.held.keys().copied().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn runs_low(&self) -> bool {
        self.refill_below.is_some_and(|few| self.held.len() < few)
    }

    pub fn take_listing(&mut self, rows: Vec<NoticeRow>, settings: &LaneSettings) {
        self.refill_below = (rows.len() == settings.notice_page()).then_some(settings.window);
        let listed: HashSet<i64> = rows.iter().map(|row| row.key).collect();
        for keys in self.waiting.values_mut() {
            keys.retain(|key| listed.contains(key) || self.held.remove(key).is_none());
        }
        for row in rows.into_iter().filter(|row| row.body.is_some()) {
            if let Some(channel) = Channel::named(&row.channel) {
                self.waiting.entry(channel.rank()).or_default().insert(row.key);
                self.held.insert(row.key, row);
            }
        }
    }

    pub fn has_waiting(&self, channel: Channel) -> bool {
        self.waiting.get(&channel.rank()).is_some_and(|keys| !keys.is_empty())
    }

    /// The oldest notice of `channel` that has not expired, and its key.
    pub fn take(
        &mut self,
        channel: Channel,
        settings: &LaneSettings,
        time: DateTime<Utc>,
    ) -> Option<(i64, Message)> {
        loop {
            let key = self.waiting.get_mut(&channel.rank())?.pop_first()?;
            let Some(row) = self.held.get_mut(&key).filter(|row| row.expires_at > time) else {
                self.held.remove(&key);
                continue;
            };
            let (to, body) = (settings.addresses.of(channel).clone(), row.body.take()?.into());
            let (id, recipient) = (row.message_id.clone(), Some(row.recipient.clone()));
            let mut message = Message::new(0, id, to, recipient, body, Some(row.expires_at));
            settings.shape.apply(channel, &mut message);
            return Some((key, message));
        }
    }

    /// Takes the broker's answer, and gives the time when the notice was made.
    pub fn answer(
        &mut self,
        key: i64,
        (outcome, cause): (Option<FinalOutcome>, Option<String>),
        taken_in_part: bool,
        at: DateTime<Utc>,
    ) -> DateTime<Utc> {
        let Some(row) = self.held.get(&key) else { return at };
        let mut retry_in_s = back_off(row.attempts.cast_unsigned()).as_secs_f64();
        if taken_in_part {
            // Each try is a repeat for the consumers that have it.
            retry_in_s = 2f64.powi(row.attempts).min(MAX_WAIT_TO_REPEAT_S);
        }
        self.marks.push(NoticeMark {
            key,
            outcome: outcome.map(FinalOutcome::as_str),
            cause,
            at,
            retry_in_s,
        });
        row.created_at
    }

    pub fn has_unrecorded(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether half of those in hand have been answered.
    pub fn needs_checkpoint(&self) -> bool {
        self.has_unrecorded() && 2 * self.marks.len() >= self.held.len()
    }

    pub fn take_marks(&mut self) -> Vec<NoticeMark> {
        std::mem::take(&mut self.marks)
    }

    pub fn forget(&mut self, keys: &[i64]) {
        keys.iter().for_each(|key| drop(self.held.remove(key)));
    }
}
