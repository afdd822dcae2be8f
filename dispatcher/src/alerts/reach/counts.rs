//! Counting people, where progress by broker counts messages.

use std::collections::BTreeMap;

use hailer_core::Tier;
use roaring::RoaringBitmap;
use serde::Serialize;
use utoipa::ToSchema;

use super::read::Reach;
use super::trouble;
use crate::alerts::Alerts;
use crate::delivery::sets::union;

/// Each person counts once, over all brokers and over the versions that said the same to them.
#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub(crate) struct People {
    /// The sum of the next three.
    pub audience: u64,
    /// A receipt or a reply has come for them.
    pub reached: u64,
    /// A broker that gives no receipts has confirmed their message.
    pub handed_over: u64,
    pub unreached: u64,
    /// Of the reached, those who have said that they are safe.
    pub safe: u64,
    /// They have asked for help, and have not said later that they are safe.
    pub help: u64,
}

/// What progress says of people.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct PeopleProgress {
    pub people: People,
    #[schema(value_type = BTreeMap<String, People>)]
    pub people_by_tier: BTreeMap<Tier, People>,
    pub people_by_block: BTreeMap<String, People>,
    /// Of the unreached, those whose message or receipt is still on its way.
    pub awaiting: u64,
    /// What is wrong, in sentences. It is empty when all is well.
    pub trouble: Vec<String>,
}

impl Reach {
    /// Those of the unreached whose message or receipt is still on its way.
    pub fn awaiting(&self) -> RoaringBitmap {
        let on_their_way = self.coverage.brokers.iter().flat_map(|(name, on)| {
            let is_moving = !self.version.is_over && !self.stalled.contains_key(name);
            [Some(&on.awaiting), is_moving.then_some(&on.unsent)]
        });
        union(on_their_way.flatten().chain(self.next.values())) & &self.unreached
    }

    pub fn progress(&self, alerts: &Alerts) -> PeopleProgress {
        let reached = &self.coverage.reached & &self.audience;
        let safe = (&self.coverage.safe & &self.audience) - &self.help;
        let count = |keys: &RoaringBitmap| {
            let [audience, reached, unreached, safe, help] =
                [&self.audience, &reached, &self.unreached, &safe, &self.help]
                    .map(|set| set.intersection_len(keys));
            People {
                audience,
                reached,
                handed_over: audience - reached - unreached,
                unreached,
                safe,
                help,
            }
        };
        let blocks = self.coverage.by_block.iter().map(|(name, keys)| (name.clone(), count(keys)));
        PeopleProgress {
            people: People { help: self.help.len(), ..count(&self.audience) },
            people_by_tier: Tier::ALL
                .map(|tier| (tier, count(&self.coverage.by_tier[tier.index()])))
                .into(),
            people_by_block: blocks.filter(|(_, people)| people.audience > 0).collect(),
            awaiting: self.awaiting().len(),
            trouble: trouble::of(alerts, self)
                .into_iter()
                .map(|trouble| trouble.sentence)
                .collect(),
        }
    }
}
