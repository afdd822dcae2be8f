//! A seeded simulation of one lane. The real [`Schedule`] runs against a made-up database, broker
//! and clock, whose steps interleave at random, with faults and restarts among them. Every message
//! is checked against the delivery promises as it leaves, and the records are checked at the end.

mod sharing;
mod store;

use std::collections::HashMap;
use std::time::Duration;

use chrono::DateTime;
use hailer_adapters::{Error, ErrorKind, Message, Outcome};
use hailer_core::{Key, Tier};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::time::Instant;

use super::checkpoint::{Checkpoint, Committed};
use super::config::BrokerConfig;
use super::meters::Meters;
use super::outlet::LaneSettings;
use super::priority::Priority;
use super::read::{ReadRequest, ReadResult};
use super::schedule::{Now, Schedule};
use super::window::Reply;
use super::{Channel, Class, FinalOutcome};
use crate::platform::metrics::Metrics;
use crate::registry::directory::Directory;
use store::{PEOPLE, Store, StoredRun};

/// A statement on its way to the database, or its result on the way back.
enum Trip<Out, Back> {
    Idle,
    Going(Out),
    Returning(Back),
}

/// A message that the broker has not answered.
struct Unanswered {
    ticket: u64,
    priority: Priority,
    /// Each recipient's run and position in it. A notice has none.
    places: Vec<(i64, usize)>,
    notice: Option<i64>,
    too_large: bool,
}

/// What one seed has met, so that the test can tell that the hard cases do come up.
#[derive(Default)]
struct Seen {
    restarts: usize,
    repeats: usize,
    retries: usize,
    stopped_midway: usize,
    too_large: usize,
}

struct World<'a> {
    random: StdRng,
    now: Now,
    settings: &'a LaneSettings,
    people: Directory,
    store: Store,

    // These are lost in a restart.
    schedule: Schedule<'a>,
    writing: Trip<Checkpoint, Committed>,
    reading: Trip<ReadRequest, ReadResult>,
    unanswered: Vec<Unanswered>,
    /// When the lane last started, and how many new recipients it has sent to since.
    sent_since: (Instant, usize),

    /// The id of the message that each place was first sent in.
    ids: HashMap<(i64, usize), String>,
    /// The broker's final answers about each place, and about each notice.
    answers: HashMap<(i64, usize), Vec<FinalOutcome>>,
    notice_answers: HashMap<i64, usize>,
    /// How likely the broker is to say "try again".
    retry_chance: f64,
    /// The most bytes of recipients that the broker takes in a message. One recipient always fits.
    size_limit: usize,
    seen: Seen,
}

fn new_schedule(settings: &LaneSettings, window: usize, now: Instant) -> Schedule<'_> {
    let meters = Meters::new(&Metrics::default()).of_lane("city");
    Schedule::new("/hailer/simulation", settings, meters, window, now)
}

impl<'a> World<'a> {
    fn new(mut random: StdRng, settings: &'a LaneSettings) -> Self {
        let now = Now { instant: Instant::now(), time: DateTime::UNIX_EPOCH };
        let mut people = Directory::default();
        // The rest were deleted after their audiences were stored.
        for key in (0..PEOPLE).filter(|_| random.random_bool(0.95)) {
            people.set(Key(key), &key.to_string(), None, None);
        }
        Self {
            retry_chance: *[0.0, 0.0, 0.1, 0.6].choose(&mut random).unwrap(),
            size_limit: *[usize::MAX, 8, 12, 17].choose(&mut random).unwrap(),
            random,
            now,
            settings,
            people,
            store: Store::default(),
            schedule: new_schedule(settings, settings.window, now.instant),
            writing: Trip::Idle,
            reading: Trip::Idle,
            unanswered: Vec::new(),
            sent_since: (now.instant, 0),
            ids: HashMap::new(),
            answers: HashMap::new(),
            notice_answers: HashMap::new(),
            seen: Seen::default(),
        }
    }

    /// Something that happens to the lane from outside.
    fn disturb(&mut self) {
        match self.random.random_range(0..10) {
            0..3 => self.store.add_random_version(&mut self.random, self.now.time),
            3..5 => self.store.add_notice(self.now.time),
            5 => self.seen.stopped_midway += self.store.stop_one(&mut self.random),
            _ => self.restart(),
        }
    }

    /// One step of the lane, the database, the planner, the broker or the clock.
    fn step(&mut self) {
        match self.random.random_range(0..7) {
            0 | 1 => self.send(),
            2 => self.write(),
            3 => self.read(),
            4 => self.answer(),
            5 => self.store.plan_more(&mut self.random),
            _ => {
                let passed = Duration::from_millis(self.random.random_range(0..60));
                self.now = Now { instant: self.now.instant + passed, time: self.now.time + passed };
            }
        }
    }

    fn write(&mut self) {
        self.writing = match std::mem::replace(&mut self.writing, Trip::Idle) {
            Trip::Idle => Trip::Going(self.schedule.take_checkpoint()),
            Trip::Going(checkpoint) => Trip::Returning(self.store.commit(checkpoint)),
            Trip::Returning(committed) => {
                self.schedule.take_committed(committed);
                Trip::Idle
            }
        };
    }

    fn read(&mut self) {
        self.reading = match std::mem::replace(&mut self.reading, Trip::Idle) {
            Trip::Idle => self
                .schedule
                .next_read(self.random.random_bool(0.5))
                .map_or(Trip::Idle, Trip::Going),
            Trip::Going(request) => Trip::Returning(self.store.read(request, self.now.time)),
            Trip::Returning(result) => {
                self.schedule.take_read(result);
                Trip::Idle
            }
        };
    }

    fn restart(&mut self) {
        // A checkpoint that was on its way may or may not have been committed.
        if matches!(self.writing, Trip::Going(_)) && self.random.random_bool(0.5) {
            self.write();
        }
        if self.retry_chance == 0.0 {
            let bound = 2 * self.settings.window * self.settings.batch_size;
            let worst = self.store.runs.iter().map(|run| run.owed_recipients()).max();
            assert!(worst <= Some(bound), "a fault would repeat {worst:?}, more than two windows");
        }
        let window = self.random.random_range(1..=self.settings.window);
        self.schedule = new_schedule(self.settings, window, self.now.instant);
        (self.writing, self.reading) = (Trip::Idle, Trip::Idle);
        self.unanswered.clear();
        self.sent_since = (self.now.instant, 0);
        self.seen.restarts += 1;
    }

    fn send(&mut self) {
        for message in self.schedule.advance(self.now, || &self.people) {
            let sent = self.check(&message);
            let Priority { level, queue, tier, .. } = sent.priority;
            let is_ahead = |other: &Priority| {
                other.level < level
                    || (other.level, other.queue) == (level, queue) && other.tier <= tier
            };
            let ahead = self.unanswered.iter().filter(|other| is_ahead(&other.priority)).count();
            assert!(ahead < self.settings.window, "the window is exceeded");
            self.unanswered.push(sent);
        }
    }

    fn check(&mut self, message: &Message) -> Unanswered {
        let ticket = message.ticket;
        if let Some(key) = message.id.strip_prefix("notice-") {
            let priority = Priority::of_notice(Channel::Dispatch);
            let notice = key.parse().ok();
            return Unanswered { ticket, priority, places: Vec::new(), notice, too_large: false };
        }
        let event: Value = serde_json::from_slice(&message.body).unwrap();
        let tier: Tier = event["data"]["tier"].as_str().unwrap().parse().unwrap();
        let keys = event["data"]["recipients"].as_array().unwrap().iter();
        let keys: Vec<Key> = keys.map(|id| Key(id.as_str().unwrap().parse().unwrap())).collect();
        let mut runs = self.store.runs_of(event["subject"].as_str().unwrap().parse().unwrap());
        let run = runs.find(|run| run.audience.iter().any(|one| one.key == keys[0])).unwrap();
        assert_eq!(tier, run.kind.tier);
        assert!(self.now.time < run.wording.expires_at, "it was sent after it expired");
        self.check_order(run);

        let too_large = event["data"]["recipients"].to_string().len() > self.size_limit;
        self.seen.too_large += usize::from(too_large);
        let mut places = Vec::new();
        for key in keys {
            let position = run.audience.iter().position(|one| one.key == key).unwrap();
            assert!(position < run.released, "it was sent before its release was committed");
            assert_eq!(event["data"]["headline"], run.audience[position].text.to_string());
            if too_large {
                continue;
            }
            match self.ids.insert((run.key, position), message.id.clone()) {
                Some(first) => {
                    assert_eq!(first, message.id, "a repeat has another id");
                    self.seen.repeats += 1;
                }
                None => self.sent_since.1 += 1,
            }
            places.push((run.key, position));
        }
        assert!(places.len() <= self.settings.batch_size);
        if let Some(rate) = self.settings.max_rate {
            let allowed = rate.0 * ((self.now.instant - self.sent_since.0).as_secs_f64() + 0.05);
            assert!(self.sent_since.1 <= allowed as usize + self.settings.batch_size, "too fast");
        }
        Unanswered {
            ticket,
            priority: Priority::of_run(run.kind, run.wording.drill),
            places,
            notice: None,
            too_large,
        }
    }

    /// Nobody whom `run` must wait for is still waiting.
    fn check_order(&self, run: &StoredRun) {
        for other in self.store.runs_of(run.version) {
            let places = other
                .audience
                .iter()
                .enumerate()
                .filter(|(_, one)| self.people.id(one.key).is_some());
            let mut places = places.map(|(position, _)| (other.key, position));
            let (own, theirs) = (run.kind, other.kind);
            if own.class == Class::Unchanged && theirs.class != own.class {
                assert!(
                    places.all(|it| self.answers.contains_key(&it)),
                    "the unchanged went early"
                );
            } else if own.class == theirs.class && theirs.tier < own.tier {
                assert!(places.all(|it| self.answers.contains_key(&it)), "a tier started early");
            } else if (own.class, own.tier) == (theirs.class, theirs.tier)
                && theirs.rank() > own.rank()
            {
                // A run that is backing off holds up no other in its tier.
                let has_gone = places.all(|it| self.ids.contains_key(&it));
                let may_lag = self.seen.retries + self.seen.too_large > 0;
                assert!(has_gone || may_lag, "the less severe went first");
            }
        }
    }

    /// The broker answers some messages, in any order.
    fn answer(&mut self) {
        let mut answers = Vec::new();
        for _ in 0..self.random.random_range(0..=self.unanswered.len()) {
            let sent =
                self.unanswered.swap_remove(self.random.random_range(0..self.unanswered.len()));
            let (outcome, recorded) = match self.random.random_range(0..10) {
                _ if sent.too_large => (Outcome::Refused("too large".into()), None),
                _ if self.random.random_bool(self.retry_chance) => {
                    self.seen.retries += 1;
                    (Outcome::Retry(Error::new(ErrorKind::Full, "full")), None)
                }
                0 => (Outcome::Refused("not allowed".into()), Some(FinalOutcome::Refused)),
                _ => (Outcome::Confirmed, Some(FinalOutcome::Confirmed)),
            };
            if let Some(recorded) = recorded {
                for place in sent.places {
                    self.answers.entry(place).or_default().push(recorded);
                }
                sent.notice.inspect(|key| *self.notice_answers.entry(*key).or_default() += 1);
            }
            let taken_in_part =
                matches!(outcome, Outcome::Retry(_)) && sent.ticket.is_multiple_of(16);
            answers.push(Reply {
                ticket: sent.ticket,
                outcome,
                too_large: sent.too_large,
                taken_in_part,
                // The simulation holds tiers to their strict order, which this would loosen.
                partial_outage: false,
            });
        }
        self.schedule.take_answers(answers.into_iter(), self.now);
    }

    /// Every record is one that the broker gave, and only an ended run has anyone without one.
    fn check_records(&self) {
        for run in &self.store.runs {
            let has_ended = run.stopped || run.wording.expires_at <= self.now.time;
            for (position, one) in run.audience.iter().enumerate() {
                let given = self.answers.get(&(run.key, position));
                match run.outcomes.get(&position) {
                    None => assert!(has_ended, "someone was never sent to"),
                    Some(FinalOutcome::Removed) => assert!(self.people.id(one.key).is_none()),
                    Some(outcome) => assert!(given.unwrap().contains(outcome), "a false record"),
                }
            }
        }
        for key in 0..self.store.notices.len() as i64 {
            assert!(self.notice_answers.contains_key(&key), "a notice was never sent");
        }
    }
}

fn random_settings(random: &mut StdRng) -> LaneSettings {
    let mode = ["each", "batch"].choose(random).unwrap();
    let rate = ["", "", "max_rate = '40/s'"].choose(random).unwrap();
    let window = [1, 4, 16].choose(random).unwrap();
    let text = format!("url = 'mqtt://city'\ndelivery = '{mode}'\nwindow = {window}\n{rate}");
    let config: BrokerConfig = toml::from_str(&text).unwrap();
    let capabilities = hailer_adapters::Capabilities::new("simulated", "in memory");
    let mut settings =
        LaneSettings::new("city", &config, &capabilities, &Default::default()).unwrap();
    // Small, so that a tier takes several batches.
    settings.batch_size = settings.batch_size.min(5);
    settings
}

fn play(seed: u64) -> Seen {
    let mut random = StdRng::seed_from_u64(seed);
    let settings = random_settings(&mut random);
    let mut world = World::new(random, &settings);
    for _ in 0..25 {
        world.disturb();
        for _ in 0..world.random.random_range(0..150) {
            world.step();
        }
    }
    world.retry_chance = 0.0;
    for _ in 0..200_000 {
        if world.schedule.is_idle() && world.store.is_done(world.now.time) {
            world.check_records();
            return world.seen;
        }
        world.step();
    }
    panic!("the lane never finished, though the broker took everything");
}

#[test]
fn the_delivery_promises_hold_through_faults_and_restarts() {
    let mut totals = [0; 5];
    for seed in 0..150 {
        // Shown if the test fails.
        println!("seed {seed}");
        let Seen { restarts, repeats, retries, stopped_midway, too_large } = play(seed);
        for (total, count) in
            totals.iter_mut().zip([restarts, repeats, retries, stopped_midway, too_large])
        {
            *total += count;
        }
    }
    assert!(totals.iter().all(|total| *total > 30), "too few hard cases came up: {totals:?}");
}
