//! Running the rules over the log.
//!
//! Their state is derived from the log, so it is checkpointed only now and then, and always
//! together with a match. After a failure the checkpoint is loaded, and the log is replayed from
//! there.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::rules::{Matcher, Offered};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::config::{NamedRule, Setup};
use super::log::{self, Cursor, Entry, Rows};
use super::matches::{self, NewMatch};
use super::zones::ZoneTracker;
use super::{Events, own};
use crate::platform::problem::Result;
use crate::platform::{db, outbox};

const PAGE: usize = 10_000;
const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
/// The database's smallest step of time.
const MICROSECOND: TimeDelta = TimeDelta::microseconds(1);

/// What has become of a rule's events since its pattern was last changed.
#[derive(Clone, Copy, Default, Deserialize, Serialize, ToSchema)]
#[serde(default)]
#[schema(as = RuleTally)]
pub(super) struct RuleCounts {
    /// Events that met one of its filters in time.
    pub taken: u64,
    /// Events that came after matching had passed their time.
    pub late: u64,
    /// Events that lacked an attribute that it joins on.
    pub keyless: u64,
    /// Events that had no number for its aggregate.
    pub valueless: u64,
    /// Events for a new key while it had `max_keys` already.
    pub overflowed: u64,
    pub matches: u64,
}

/// One rule at work.
struct RunningRule {
    name: String,
    matcher: Matcher,
    /// It has run before.
    resumed: bool,
    /// It has seen the log up to here, and counted it up to `counted_to`.
    read_to: i64,
    counted_to: i64,
    tally: RuleCounts,
    saved: RuleCounts,
    found: Vec<NewMatch>,
}

/// The keys that changed since the last checkpoint, as JSON.
#[derive(Default)]
struct ChangedKeys {
    kept: Vec<String>,
    states: Vec<String>,
    gone: Vec<String>,
}

pub(super) async fn run(events: &Events) -> Result<Infallible> {
    let settings = &events.setup.settings;
    let mut cursor = Cursor::acquire(&events.db, "rules").await?;
    let mut rules = Vec::new();
    for rule in &events.setup.rules {
        rules.push(RunningRule::load(events, &mut cursor, rule).await?);
    }
    let mut zones = ZoneTracker::load(events).await?;
    let mut position = rules.iter().map(|rule| rule.read_to).fold(cursor.position, i64::min);
    // Events that queued up at sources and brokers during an outage should not count as late, so
    // the rules' clock waits for them.
    let resuming = rules.iter().any(|rule| rule.resumed);
    let clock_starts =
        Instant::now() + if resuming { settings.catch_up.std() } else { Duration::ZERO };
    let tick =
        (settings.lateness.std() / 4).clamp(Duration::from_millis(50), Duration::from_millis(250));
    let (mut saved_at, mut saving_took) = (Instant::now(), Duration::ZERO);
    loop {
        // Hailer's own events up to this time are in the log before the rules pass it.
        let mut now = log::committed_up_to(&events.db).await?;
        let earliest = rules.iter().map(|rule| rule.matcher.watermark() + MICROSECOND).max();
        let more_own = append_own_events(events, &mut cursor, &mut zones, earliest).await?;

        let page = log::after(&events.db, position, PAGE).await?;
        let behind = page.len() == PAGE;
        if let Some(last) = page.last() {
            position = last.position;
            now = if behind { now.min(last.received_at - MICROSECOND) } else { now };
        }
        if more_own || Instant::now() < clock_starts {
            now = DateTime::UNIX_EPOCH;
        }
        let setup = events.setup.clone();
        rules = tokio::task::spawn_blocking(move || {
            for (running, rule) in rules.iter_mut().zip(&setup.rules) {
                running.step((&setup, rule), &page, now);
            }
            rules
        })
        .await?;

        // A match is stored at once, unless a flood makes checkpoints so slow that they would
        // starve matching.
        let pause = match rules.iter().any(|rule| !rule.found.is_empty()) {
            true => CHECKPOINT_EVERY.min(4 * saving_took),
            false => CHECKPOINT_EVERY,
        };
        if saved_at.elapsed() >= pause {
            let began = Instant::now();
            rules = checkpoint(events, (&mut cursor, position), rules).await?;
            (saved_at, saving_took) = (Instant::now(), began.elapsed());
        }
        if !behind && !more_own {
            tokio::time::sleep(tick).await;
        }
    }
}

/// Appends Hailer's own events to the log, and returns whether more are waiting. One from before
/// `earliest` gets that time instead, so that the rules do not ignore it as late.
async fn append_own_events(
    events: &Events,
    cursor: &mut Cursor,
    zones: &mut ZoneTracker,
    earliest: Option<DateTime<Utc>>,
) -> Result<bool> {
    let mut rows = Rows::new(&events.setup);
    let crossings = zones.check_positions(events, &mut rows).await?;
    let waiting = own::read_outbox(events, &mut rows).await?;
    if crossings.is_empty() && waiting.is_empty() {
        return Ok(false);
    }
    db::with_timeout(async {
        let mut transaction = cursor.begin(&events.db, cursor.position).await?;
        crossings.save(&mut transaction).await?;
        outbox::remove(&mut transaction, &waiting).await?;
        log::append(&mut *transaction, &rows, earliest).await?;
        Result::<_>::Ok(transaction.commit().await?)
    })
    .await?;
    events.signals.announce(log::APPENDED);
    Ok(waiting.len() == own::PAGE || zones.is_behind())
}

async fn checkpoint(
    events: &Events,
    (cursor, position): (&mut Cursor, i64),
    mut rules: Vec<RunningRule>,
) -> Result<Vec<RunningRule>> {
    let mut found: Vec<_> = rules.iter_mut().flat_map(|rule| rule.found.drain(..)).collect();
    db::with_timeout(matches::drop_erased(&events.db, &mut found)).await?;
    let (mut rules, changes) = tokio::task::spawn_blocking(move || {
        let changes: Result<Vec<_>> = rules.iter_mut().map(RunningRule::changed_keys).collect();
        (rules, changes)
    })
    .await?;
    let position = position.max(cursor.position);
    let mut transaction = db::with_timeout(cursor.begin(&events.db, position)).await?;
    for (rule, changed) in rules.iter().zip(changes?) {
        rule.save(&mut transaction, &changed).await?;
    }
    db::with_timeout(matches::insert(events, &mut transaction, &found)).await?;
    db::with_timeout(transaction.commit()).await?;
    rules.iter_mut().for_each(|rule| rule.report(events));
    if !found.is_empty() {
        events.signals.announce(matches::FOUND);
    }
    Ok(rules)
}

impl RunningRule {
    /// A rule starts with empty state if it is new, if its pattern has changed, or if it was a drill and
    /// is live now: a drill must not hold back a real alert. One that has run before keeps its clock, so
    /// that what has queued up since is not late.
    async fn load(events: &Events, cursor: &mut Cursor, rule: &NamedRule) -> Result<Self> {
        let (watermark, read_to, Json(tally), resumed): (_, _, Json<RuleCounts>, _) =
            db::with_timeout(async {
                let mut transaction = cursor.begin(&events.db, cursor.position).await?;
                let forget = sqlx::query_scalar(
                    "DELETE FROM rules WHERE name = $1 AND (pattern <> $2 OR drill AND NOT $3)
                     RETURNING watermark",
                );
                let forget = forget.bind(&rule.name).bind(&rule.when).bind(rule.action.is_drill());
                let stopped_at: Option<DateTime<Utc>> =
                    forget.fetch_optional(&mut *transaction).await?;
                let stored = sqlx::query_as(
                    "INSERT INTO rules (name, pattern, watermark, resume_after, drill)
                 VALUES ($1, $2, least($3, $5::timestamptz), $4, $6)
                 ON CONFLICT (name) DO UPDATE SET saved_at = now(), drill = $6
                 RETURNING watermark, resume_after, tally, xmax <> 0 OR $5 IS NOT NULL",
                )
                .bind(&rule.name)
                .bind(&rule.when)
                .bind(events.started_at - rule.limits.lateness.delta())
                .bind(cursor.position)
                .bind(stopped_at)
                .bind(rule.action.is_drill())
                .fetch_one(&mut *transaction)
                .await?;
                transaction.commit().await?;
                Result::<_>::Ok(stored)
            })
            .await?;

        let mut matcher = Matcher::new(rule.rule.clone(), rule.limits, watermark);
        let keys =
            sqlx::query_as("SELECT key, state FROM rule_keys WHERE rule = $1").bind(&rule.name);
        let keys: Vec<(String, String)> = db::with_timeout(keys.fetch_all(&events.db)).await?;
        let matcher = tokio::task::spawn_blocking(move || {
            for (key, state) in keys {
                matcher.restore(
                    serde_json::from_str::<Arc<[String]>>(&key)?,
                    serde_json::from_str(&state)?,
                );
            }
            Result::<_>::Ok(matcher)
        })
        .await??;
        let (name, counted_to) = (rule.name.clone(), cursor.position);
        Ok(Self {
            name,
            matcher,
            resumed,
            read_to,
            counted_to,
            tally,
            saved: tally,
            found: Vec::new(),
        })
    }

    fn step(&mut self, (setup, rule): (&Setup, &NamedRule), page: &[Entry], now: DateTime<Utc>) {
        for entry in page {
            if entry.position <= self.read_to {
                continue;
            }
            self.read_to = entry.position;
            let count = match self.matcher.offer(entry.position.cast_unsigned(), &entry.event) {
                Offered::Held => &mut self.tally.taken,
                Offered::Late => &mut self.tally.late,
                Offered::Keyless => &mut self.tally.keyless,
                Offered::Valueless => &mut self.tally.valueless,
                _ => continue,
            };
            *count += u64::from(entry.position > self.counted_to);
        }
        self.matcher.advance_with(now, |found| {
            self.tally.matches += 1;
            self.found.push(NewMatch::new(setup, rule, found));
            self.found.last().is_some_and(NewMatch::has_action)
        });
        self.tally.overflowed += self.matcher.take_overflowed();
    }

    fn changed_keys(&mut self) -> Result<ChangedKeys> {
        let mut changed = ChangedKeys::default();
        for (key, state) in self.matcher.changes() {
            let key = serde_json::to_string(&key)?;
            match state {
                Some(state) => {
                    changed.kept.push(key);
                    changed.states.push(serde_json::to_string(state)?);
                }
                None => changed.gone.push(key),
            }
        }
        Ok(changed)
    }

    async fn save(&self, db: &mut PgConnection, changed: &ChangedKeys) -> Result<()> {
        for (keys, states) in changed.kept.chunks(PAGE).zip(changed.states.chunks(PAGE)) {
            let keeping = sqlx::query(
                "INSERT INTO rule_keys (rule, digest, key, state)
                 SELECT $1, sha256(convert_to(key, 'UTF8')), key, state
                 FROM unnest($2::text[], $3::text[]) AS kept (key, state)
                 ON CONFLICT (rule, digest) DO UPDATE SET state = excluded.state",
            );
            db::with_timeout(keeping.bind(&self.name).bind(keys).bind(states).execute(&mut *db))
                .await?;
        }
        let saving = sqlx::query(
            "WITH forgotten AS (
                 DELETE FROM rule_keys WHERE rule = $1 AND digest = ANY(
                     ARRAY(SELECT sha256(convert_to(key, 'UTF8')) FROM unnest($2::text[]) AS key)))
             UPDATE rules SET watermark = $3, resume_after = $4, keys = $5, tally = $6::text::json,
                 saved_at = now()
             WHERE name = $1",
        )
        .bind(&self.name)
        .bind(&changed.gone)
        .bind(self.matcher.watermark())
        .bind(self.matcher.oldest_held().map_or(self.read_to, |held| held.cast_signed() - 1))
        .bind(self.matcher.key_count() as i64)
        .bind(serde_json::to_string(&self.tally)?);
        db::with_timeout(saving.execute(db)).await.map(drop)
    }

    /// Brings the metrics up to what has just been saved. The first event of each sort that a rule
    /// has to ignore is logged too, since it usually means a wrong clock or a wrong rule.
    fn report(&mut self, events: &Events) {
        let (now, before) = (self.tally, std::mem::replace(&mut self.saved, self.tally));
        events.count_for_rule(&self.name, "matched", now.matches - before.matches);
        for (outcome, now, before) in [
            ("late", now.late, before.late),
            ("keyless", now.keyless, before.keyless),
            ("valueless", now.valueless, before.valueless),
            ("overflowed", now.overflowed, before.overflowed),
        ] {
            events.count_for_rule(&self.name, outcome, now - before);
            if before == 0 && now > 0 {
                tracing::warn!(rule = self.name, outcome, "a rule has had to ignore an event");
            }
        }
    }
}

/// Forgets the rules that have left the configuration, once an upgrade has had time to finish.
pub(super) async fn prune(events: &Events) -> Result<()> {
    let names: Vec<&str> = events.setup.rules.iter().map(|rule| rule.name.as_str()).collect();
    let forget =
        "DELETE FROM rules WHERE name <> ALL($1) AND saved_at < now() - interval '10 minutes'";
    db::with_timeout(sqlx::query(forget).bind(names).execute(&events.db)).await.map(drop)
}
