//! The order in which a lane sends.
//!
//! Traffic falls into levels, each of which waits for all before it. The level of alerts has two
//! queues that share the broker equally: those who have heard nothing, and those who hear a change.
//! The changes of one alert do wait for the first messages of another that is as near and more severe.
//! Within a queue the nearer tier goes first, then the more severe, and equals take turns.

use std::cmp::Reverse;

use hailer_core::Tier;
use hailer_formats::alert::Severity;

use super::Channel;

/// What a version means for the people of a run. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[repr(i16)]
pub(crate) enum Class {
    /// They have heard nothing, or last heard that it no longer applied.
    New = 0,
    /// What they last heard is no longer true.
    Changed = 1,
    /// They would hear nothing new.
    Unchanged = 2,
    /// It applies to them, but is not sent to them. They are stored for their inbox.
    Untold = 3,
}

/// How severe a run's warning is. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub(crate) struct Rank(i16);

impl Rank {
    /// For a message that ends a warning. Any danger in the same tier goes before it.
    pub const ENDING: Self = Self(0);

    /// An alert that states no severity ranks as moderate, so that a minor one cannot hold it up.
    pub fn of(severity: Option<Severity>) -> Self {
        Self(match severity {
            Some(Severity::Minor) => 1,
            Some(Severity::Severe) => 3,
            Some(Severity::Extreme) => 4,
            _ => 2,
        })
    }
}

/// Why people were put in a run. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[sqlx(transparent)]
pub(crate) struct Round(i16);

impl Round {
    pub const PLANNED: Self = Self(0);
    /// Another broker did not reach them.
    pub const FAILOVER: Self = Self(1);

    /// The resend that follows this round, unless there have been too many.
    pub fn next_resend(self) -> Option<Self> {
        self.max(Self::FAILOVER).0.checked_add(1).map(Self)
    }

    /// Which resend it is, counted from 1.
    pub fn resend(self) -> Option<i16> {
        (self > Self::FAILOVER).then(|| self.0 - 1)
    }
}

/// What tells a run from the others of its version and broker. It sorts in the order of sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunKind {
    pub class: Class,
    pub tier: Tier,
    rank: Reverse<Rank>,
    pub round: Round,
}

impl RunKind {
    pub fn new(class: Class, tier: Tier, rank: Rank) -> Self {
        Self { class, tier, rank: Reverse(rank), round: Round::PLANNED }
    }

    pub fn in_round(self, round: Round) -> Self {
        Self { round, ..self }
    }

    pub fn rank(self) -> Rank {
        self.rank.0
    }
}

/// The columns of `runs` that make a [`RunKind`].
#[derive(Clone, Copy, sqlx::FromRow)]
pub(super) struct StoredKind {
    class: Class,
    tier: i16,
    severity: Rank,
    round: Round,
}

impl From<StoredKind> for RunKind {
    fn from(StoredKind { class, tier, severity, round }: StoredKind) -> Self {
        Self::new(class, Tier::ALL[tier.clamp(0, 2) as usize], severity).in_round(round)
    }
}

impl<'r> sqlx::FromRow<'r, sqlx::postgres::PgRow> for RunKind {
    fn from_row(row: &'r sqlx::postgres::PgRow) -> sqlx::Result<Self> {
        StoredKind::from_row(row).map(Self::from)
    }
}

/// Each level, from the most urgent, and the channel of its notices if it has notices.
pub(super) const LEVELS: [Option<Channel>; 8] = [
    Some(Channel::Dispatch),
    // Alerts for the new and the changed, and then for the unchanged.
    None,
    None,
    Some(Channel::Event),
    Some(Channel::DrillDispatch),
    // The same for drills.
    None,
    None,
    // The standing test.
    Some(Channel::DrillAlert(Tier::Low)),
];

/// Where a message stands in its lane. Within one queue, it sorts in the order of sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority {
    pub(super) level: usize,
    /// 0 or 1.
    pub(super) queue: usize,
    pub(super) tier: Tier,
    rank: Reverse<Rank>,
}

impl Priority {
    pub fn of_run(RunKind { class, tier, rank, .. }: RunKind, drill: bool) -> Self {
        let level = if drill { 5 } else { 1 } + usize::from(class >= Class::Unchanged);
        Self { level, queue: usize::from(class == Class::Changed), tier, rank }
    }

    pub(super) fn of_notice(channel: Channel) -> Self {
        let level = LEVELS.iter().position(|own| *own == Some(channel)).unwrap_or(0);
        Self { level, queue: 0, tier: Tier::High, rank: Reverse(Rank::ENDING) }
    }

    pub(super) fn is_graver_than(self, other: Self) -> bool {
        self.tier <= other.tier && self.rank < other.rank
    }

    /// How many recipients will have been sent to when the last of these `recipients` is, given
    /// the `others` that wait on the same broker.
    pub(super) fn sent_until_done(
        self,
        recipients: i64,
        others: impl Iterator<Item = (Self, i64)>,
    ) -> i64 {
        let (mut before, mut own_queue, mut other_queue) = (0, recipients, 0);
        for (other, count) in others {
            match other {
                _ if other.level < self.level => before += count,
                _ if other.level > self.level => {}
                _ if other.queue != self.queue => other_queue += count,
                _ if other < self => own_queue += count,
                _ if other == self => own_queue += count.min(recipients),
                _ => {}
            }
        }
        before + own_queue + other_queue.min(own_queue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_counts_what_goes_before_and_what_shares_the_broker() {
        let of = |class, tier, severity| {
            Priority::of_run(RunKind::new(class, tier, Rank::of(Some(severity))), false)
        };
        let own = of(Class::New, Tier::Medium, Severity::Severe);
        for (other, count, expected) in [
            (Priority::of_notice(Channel::Dispatch), 5, 105),
            (of(Class::New, Tier::High, Severity::Minor), 900, 1000),
            (of(Class::New, Tier::Medium, Severity::Extreme), 900, 1000),
            (own, 900, 200),
            (of(Class::New, Tier::Medium, Severity::Moderate), 900, 100),
            (of(Class::Changed, Tier::Low, Severity::Minor), 900, 200),
            (of(Class::Changed, Tier::High, Severity::Extreme), 30, 130),
            (of(Class::Unchanged, Tier::High, Severity::Extreme), 900, 100),
        ] {
            assert_eq!(
                own.sent_until_done(100, [(other, count)].into_iter()),
                expected,
                "{other:?}"
            );
        }
    }
}
