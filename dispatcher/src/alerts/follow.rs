//! Alerts that follow people: while one is live, those who come into it are told too.
//!
//! The stored audience is the record of who has been told, and how urgently. Nobody is added to it
//! twice, so restarts, other dispatchers and wobbling on a boundary repeat nothing.
//!
//! Consumers pass on one message of each version. So someone who needs other words than this version
//! gave them, because they have come back or come into a more severe block, takes a new version.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use hailer_core::{Batch, Key, Member, Tier, Verdict};
use roaring::RoaringBitmap;
use serde_json::json;
use sqlx::PgConnection;

use super::Alerts;
use super::additions::Addition;
use super::amend::Amendment;
use super::audience::{AudienceStream, MAX_SLICE};
use super::check::Checked;
use super::head::Head;
use super::history::{Earlier, History};
use super::key_map::KeyMap;
use super::plan;
use super::sorting::PlanOptions;
use super::tally::Tally;
use super::versions::{self, Version};
use crate::delivery::runs::NO_BROKER;
use crate::delivery::{Rank, Round, WORK, runs};
use crate::platform::access::{Caller, Role};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};
use crate::platform::{db, lease};
use crate::registry::{self, Mirror};

/// The least time between rounds, however fast positions arrive.
const PAUSE: Duration = Duration::from_millis(200);
/// Everyone is judged again this often, for what changes no subscriber's row: a position going
/// stale, a postal code's area, the rules between scopes.
const REVIEW: Duration = Duration::from_secs(30);
/// With more changes than this, the whole audience is quicker than judging each.
const MAX_JUDGED: u64 = 20_000;
/// The least time between two versions that following makes, however many people are on the move.
const BETWEEN_VERSIONS: TimeDelta = TimeDelta::seconds(5);
const AUTHOR: &str = "hailer:follow";

pub(super) fn start(alerts: &Alerts) {
    let options = TaskOptions::named("following").wake_on(registry::CHANGED).min_pause(PAUSE);
    let own = alerts.clone();
    alerts
        .tasks
        .supervise(options, move || Follower { alerts: own.clone(), followed: HashMap::new() });
}

/// Tells those who have come into a version since it was planned, whether or not it follows people.
/// Returns those who needed other words, and so a new version.
pub(super) async fn once(
    alerts: &Alerts,
    caller: &Caller,
    (version, round): (i64, Round),
) -> Result<RoaringBitmap> {
    let followed =
        Followed { round, author: caller.clone(), ..Followed::load(alerts, version).await? };
    Ok(followed.extend(alerts, None).await?.need_new_words)
}

struct Follower {
    alerts: Alerts,
    /// By the key of the version. One that is not here, being new or having failed, is checked
    /// against everyone.
    followed: HashMap<i64, Followed>,
}

impl Task for Follower {
    async fn round(&mut self) -> Result<Duration> {
        let (alerts, mirror) = (&self.alerts, &self.alerts.registry.mirror);
        let live = sqlx::query_scalar(
            "SELECT key FROM versions
             WHERE expires_at > now() AND ended_at IS NULL AND started_at IS NOT NULL
                 AND planner IS NULL AND kind <> 'cancel'
                 AND (hazard @> '{\"follow\": true}' OR started_at > now() - $1)",
        )
        .bind(alerts.all_follow_for);
        let live: Vec<i64> = db::with_timeout(live.fetch_all(&alerts.db)).await?;
        if !live.is_empty() {
            mirror.catch_up().await?;
        }
        let dirty = mirror.take_dirty().filter(|keys| keys.len() <= MAX_JUDGED);
        let (mut before, mut outcome) =
            (std::mem::take(&mut self.followed), Ok(Duration::from_secs(1)));
        for key in live {
            let known = before.remove(&key).filter(|one| one.since.elapsed() < REVIEW);
            let following = async {
                match known {
                    Some(one) => one.extend(alerts, dirty.clone()).await,
                    None => Followed::load(alerts, key).await?.extend(alerts, None).await,
                }
            };
            match following.await {
                Ok(one) => drop(self.followed.insert(key, one)),
                Err(problem) => outcome = Err(problem),
            }
        }
        outcome
    }
}

/// One live version, and who is in its audience.
struct Followed {
    version: Version,
    checked: Arc<Checked>,
    since: Instant,
    /// The round that newcomers are added to, and who is named for any new version.
    round: Round,
    author: Caller,
    /// The best tier in which each person has it, and its severity for them.
    told: KeyMap<(Tier, Rank)>,
    /// For each run, how much of it is in `told`.
    read: HashMap<i64, i32>,
    /// Those who wait for a new version.
    need_new_words: RoaringBitmap,
    /// Those who are stored as unreachable. They are not in `told`, so that they are told if that changes.
    unreachable: RoaringBitmap,
}

impl Followed {
    async fn load(alerts: &Alerts, key: i64) -> Result<Self> {
        let version = db::with_timeout(versions::by_keys(&alerts.db, &[key])).await?.pop();
        let version = version.ok_or_else(|| Problem::unknown("version", key))?;
        let checked =
            Checked::new(alerts, version.content.0.clone(), Some(version.hazard.0.clone())).await?;
        let mut told = KeyMap::default();
        if version.lacks_the_untold() {
            let following = PlanOptions { only_adds: true, ..PlanOptions::default() };
            let earlier = Earlier::read(alerts, &version.alert, version.number).await?;
            let history = History::read(alerts, (&earlier, None), &following, &[]).await?;
            for key in history.people.iter().map(Key) {
                let planned = history.cohorts.past_of(key).planned;
                *told.slot(key) = planned.map(|it| (it.tier, history.texts[it.text].rank));
            }
        }
        let (checked, since) = (Arc::new(checked), Instant::now());
        let (read, need_new_words, unreachable) = Default::default();
        let (round, author) = (Round::PLANNED, Caller::internal(AUTHOR, Role::Sender));
        let mut followed = Self {
            version,
            checked,
            since,
            round,
            author,
            told,
            read,
            need_new_words,
            unreachable,
        };
        followed.read_on(&mut *alerts.db.acquire().await?).await?;
        Ok(followed)
    }

    /// Takes in the chunks that have been stored since the last call, by any dispatcher.
    async fn read_on(&mut self, db: &mut PgConnection) -> Result<()> {
        let ranks: Vec<Rank> = self.checked.texts.iter().map(|text| text.rank()).collect();
        for run in db::with_timeout(runs::of_versions(&mut *db, &[self.version.key])).await? {
            let unread = self.read.get(&run.key).copied().unwrap_or(0)..run.total;
            if unread.is_empty() {
                continue;
            }
            for (_, chunk) in
                db::with_timeout(runs::chunks(&mut *db, run.key, unread, false)).await?
            {
                if run.broker == NO_BROKER {
                    self.unreachable.extend(chunk.keys().map(|key| key.0));
                    continue;
                }
                for one in chunk.recipients() {
                    // A run of format 1 does not know its severity, but its texts do.
                    let rank = ranks.get(usize::from(one.text)).copied().unwrap_or(run.kind.rank());
                    let best = self.told.slot(one.key).get_or_insert((run.kind.tier, rank));
                    *best = (best.0.min(run.kind.tier), best.1.max(rank));
                }
                tokio::task::yield_now().await;
            }
            self.read.insert(run.key, run.total);
        }
        Ok(())
    }

    fn is_news(&self, tier: Tier, key: Key) -> bool {
        self.told.get(key).is_none_or(|(had, _)| tier == Tier::High && had != Tier::High)
    }

    /// Those of `dirty`, or of everyone, who are to be told now, nearest first. It also notes who
    /// needs other words.
    fn newcomers(&mut self, mirror: &Mirror, dirty: Option<RoaringBitmap>) -> Vec<Batch> {
        let population = mirror.read().population.clone();
        let (query, ranks) = (self.checked.query(Utc::now()), self.checked.block_ranks());
        let waiting = std::mem::take(&mut self.need_new_words);
        let mut found: [Vec<Member>; 3] = Default::default();
        let mut judge = |tier: Tier, member: Member| {
            let rank = ranks.get(usize::from(member.block));
            if self.told.get(member.key).is_some_and(|(_, had)| Some(&had) < rank) {
                self.need_new_words.insert(member.key.0);
            } else if self.is_news(tier, member.key) {
                found[tier.index()].push(member);
            }
        };
        if let Some(keys) = dirty {
            for key in (keys | waiting).iter().map(Key) {
                if let Verdict::Told { tier, member } = population.explain(key, &query) {
                    judge(tier, member);
                }
            }
            found
                .iter_mut()
                .for_each(|tier| tier.sort_by(|a, b| a.distance_m.total_cmp(&b.distance_m)));
        } else {
            let mut audience = population.audience(&query);
            while let Some(Batch { tier, members, .. }) = audience.next_batch(MAX_SLICE) {
                members.into_iter().for_each(|member| judge(tier, member));
            }
        }
        Tier::ALL.into_iter().zip(found).filter_map(|(tier, all)| Batch::new(tier, all)).collect()
    }

    /// Adds the newcomers to the stored audience, from where the lanes take them.
    async fn extend(mut self, alerts: &Alerts, dirty: Option<RoaringBitmap>) -> Result<Self> {
        if dirty.as_ref().is_some_and(RoaringBitmap::is_empty) && self.need_new_words.is_empty() {
            return Ok(self);
        }
        let mirror = alerts.registry.mirror.clone();
        let searching = move || (self.newcomers(&mirror, dirty), self);
        let (newcomers, mut this) = tokio::task::spawn_blocking(searching).await?;
        if !newcomers.is_empty() {
            db::with_timeout(this.append(alerts, newcomers)).await?;
        }
        let Version { author, accepted_at, .. } = &this.version;
        let is_automatic = author == AUTHOR && this.author.name == AUTHOR;
        let is_too_soon = is_automatic && Utc::now() < *accepted_at + BETWEEN_VERSIONS;
        if !this.need_new_words.is_empty() && !is_too_soon {
            this.make_version(alerts).await?;
        }
        Ok(this)
    }

    async fn append(&mut self, alerts: &Alerts, newcomers: Vec<Batch>) -> Result<()> {
        let (mut db, holder) = (db::begin(&alerts.db).await?, lease::new_holder());
        let Some(tally) = plan::take_turn(&mut db, self.version.key, &holder).await? else {
            return Ok(());
        };
        self.read_on(&mut db).await?;

        let mut unreachable = tally.audience.unreachable;
        let mut stream = AudienceStream::for_batches(&alerts.registry.mirror, &self.checked, tally);
        let mut addition = Addition::last(Tally::default());
        for mut batch in newcomers {
            let tier = batch.tier;
            batch.members.retain(|member| self.is_news(tier, member.key));
            for mut share in stream.share_out(&mut batch) {
                if share.broker == NO_BROKER {
                    share.recipients.retain(|one| !self.unreachable.contains(one.key.0));
                    unreachable += share.recipients.len() as u64;
                } else {
                    share.kind = share.kind.in_round(self.round);
                }
                addition.add(share, &alerts.lanes.outlets);
            }
        }
        if addition.chunks.is_empty() {
            return Ok(db.rollback().await?);
        }
        addition.tally = stream.tally;
        // The stream has counted those who were stored before, too.
        addition.tally.audience.unreachable = unreachable;
        plan::append(&mut db, self.version.key, &holder, &addition).await?;
        db.commit().await?;
        alerts.signals.announce(WORK);
        self.read_on(&mut *alerts.db.acquire().await?).await
    }

    /// It says the same, and is sent only to those for whom something has become more urgent.
    async fn make_version(&self, alerts: &Alerts) -> Result<()> {
        let id = self.version.alert.parse().map_err(Problem::internal)?;
        let Some(head) = Head::read(alerts, &id).await? else { return Ok(()) };
        let Some(in_force) = head.sent().filter(|sent| sent.key == self.version.key) else {
            return Ok(());
        };
        let amendment = Amendment {
            in_force: Some((in_force, in_force.content.0.clone())),
            held: head.held().map(|held| (held, held.content.0.clone())),
            options: PlanOptions { only_adds: true, ..PlanOptions::default() },
            warnings: Vec::new(),
            action: "alert.follow",
            detail: json!({}),
        };
        amendment.apply(alerts, &self.author, &head).await.map(drop)
    }
}
