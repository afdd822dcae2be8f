//! The other alerts that apply to someone, which the end of one alert must not seem to lift.

use std::collections::BTreeMap;

use hailer_core::Key;
use roaring::RoaringBitmap;

use super::Alerts;
use super::phrases::Phrase;
use crate::delivery::{Rank, run_people, runs};
use crate::platform::problem::Result;

/// Whether another alert applies to the reader of an ending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Beside {
    Nothing,
    /// The audience of another is still being worked out.
    Unknown,
    NoMoreSevere,
    MoreSevere,
}

impl Beside {
    /// What an ending adds.
    pub fn reminder(self) -> Option<Phrase> {
        match self {
            Self::Nothing => None,
            Self::Unknown => Some(Phrase::EndsNoOther),
            Self::NoMoreSevere => Some(Phrase::AnotherStays),
            Self::MoreSevere => Some(Phrase::MoreSevereStays),
        }
    }
}

#[derive(Default)]
pub(super) struct OtherAlerts {
    /// The people whom they warn, the least severe first.
    warned: Vec<(Rank, RoaringBitmap)>,
    is_incomplete: bool,
}

impl OtherAlerts {
    /// Those in force beside `alert`.
    pub async fn read(alerts: &Alerts, alert: &str, drill: bool) -> Result<Self> {
        let versions = sqlx::query_as(
            "SELECT v.key, planner IS NOT NULL FROM versions v JOIN alerts ON id = alert
             WHERE expires_at > now() AND started_at IS NOT NULL AND ended_at IS NULL
                 AND kind <> 'cancel' AND alert <> $1 AND drill = $2",
        );
        let db = &alerts.db;
        let versions: Vec<(i64, bool)> = versions.bind(alert).bind(drill).fetch_all(db).await?;
        let (keys, are_being_planned): (Vec<i64>, Vec<bool>) = versions.into_iter().unzip();
        let mut warned: BTreeMap<Rank, RoaringBitmap> = BTreeMap::new();
        for run in runs::of_versions(db, &keys).await? {
            let rank = run.kind.rank();
            if rank != Rank::ENDING && run.total > 0 {
                let people = run_people::by_pool(&alerts.lanes, db, &run).await?;
                *warned.entry(rank).or_default() |= &*people.members.keys;
            }
        }
        Ok(Self {
            warned: warned.into_iter().collect(),
            is_incomplete: are_being_planned.contains(&true),
        })
    }

    /// The severity of the most severe that applies to someone.
    #[inline]
    pub fn highest(&self, key: Key) -> Option<Rank> {
        self.warned.iter().rev().find(|(_, people)| people.contains(key.0)).map(|(rank, _)| *rank)
    }

    /// How the `highest` of those that apply to someone compares with the warning that has `ended`.
    pub fn beside(&self, highest: Option<Rank>, ended: Rank) -> Beside {
        match highest {
            Some(other) if other > ended => Beside::MoreSevere,
            Some(_) => Beside::NoMoreSevere,
            None if self.is_incomplete => Beside::Unknown,
            None => Beside::Nothing,
        }
    }
}
