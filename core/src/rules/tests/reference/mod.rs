//! The matcher against a plain reading of the rules that looks at the whole history at once.

mod windows;

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(super) use self::windows::aggregate;
use super::*;

const TOPICS: [&str; 4] = ["t/a", "t/b", "c", "t"];
const TAGS: [&str; 3] = ["North-1", "north-12", "south-1"];

/// Conditions as they are written, and what each means. With 0.9 a reading must clear the bound by
/// 1.28 standard deviations, and with 0.2 it may miss it by 0.84.
type Check = (&'static str, fn(&Sent) -> bool);
const CHECKS: [Check; 6] = [
    ("", |_| true),
    (r#"[tag suffix "-1"]"#, |sent| sent.tag != "north-12"),
    ("[tag contains ORTH]", |sent| sent.tag != "south-1"),
    (r#"[tag matches "^n.*-\\d$"]"#, |sent| sent.tag == "North-1"),
    ("[level >= 2 with probability 0.9]", |sent| {
        sent.level.is_some_and(|level| level - 1.28 * sent.sd >= 2.0)
    }),
    ("[level < 2 with probability 0.2]", |sent| {
        sent.level.is_some_and(|level| level - 0.84 * sent.sd < 2.0)
    }),
];

#[derive(Clone, Copy, Debug)]
struct Term {
    topic: &'static str,
    check: Check,
    shared: bool,
}

#[derive(Clone, Debug)]
enum Tree {
    Sources(usize, Term),
    Together(Term, Term, i64),
    Joined(Box<Tree>, char, Box<Tree>),
}

#[derive(Clone, Debug)]
struct Case {
    tree: Tree,
    absent: Option<(Term, Option<i64>)>,
    within: i64,
}

#[derive(Clone, Copy, Debug)]
struct Timing {
    lateness: i64,
    cooldown: i64,
}

#[derive(Clone, Debug)]
struct Sent {
    topic: &'static str,
    source: u8,
    zone: u8,
    person: Option<u8>,
    tag: &'static str,
    level: Option<f64>,
    sd: f64,
    time: i64,
    delay: i64,
    /// How long after the first copy a second one comes.
    again: Option<i64>,
    restart_after: bool,
}

/// When it fired, for which zone and person, and the time of its first evidence.
type Firing = (i64, u8, u8, i64);

impl Term {
    fn text(self) -> String {
        let shared = if self.shared { " for each person" } else { "" };
        format!("{}{}{shared}", self.topic, self.check.0)
    }

    fn admits(self, sent: &Sent, person: u8) -> bool {
        sent.topic.starts_with(self.topic)
            && self.check.1(sent)
            && (self.shared || sent.person == Some(person))
    }
}

impl Tree {
    fn text(&self) -> String {
        match self {
            Self::Sources(1, term) => term.text(),
            Self::Sources(count, term) => format!("{count} of {}", term.text()),
            Self::Together(a, b, apart) => {
                format!("({} = {} within {apart} s)", a.text(), b.text())
            }
            Self::Joined(left, how, right) => format!("({} {how} {})", left.text(), right.text()),
        }
    }

    fn all_shared_is(&self, shared: bool) -> bool {
        match self {
            Self::Sources(_, term) => term.shared == shared,
            Self::Together(a, b, _) => a.shared == shared && b.shared == shared,
            Self::Joined(a, _, b) => a.all_shared_is(shared) && b.all_shared_is(shared),
        }
    }

    /// The start and end of every occurrence, after the start of the part that a match uses up.
    fn occurrences(&self, history: &[&Sent], person: u8) -> Vec<(usize, usize, usize)> {
        match self {
            Self::Joined(a, ';', b) if a.all_shared_is(false) && b.all_shared_is(true) => {
                let (own, shared) = (a.spans(history, person), b.spans(history, person));
                let pairs = own.iter().flat_map(|a| shared.iter().map(move |b| (a, b)));
                pairs.filter(|(a, b)| a.1 < b.0).map(|(a, b)| (b.0, a.0, b.1)).collect()
            }
            _ => self.spans(history, person).into_iter().map(|(i, j)| (i, i, j)).collect(),
        }
    }

    /// The first and last index of every occurrence.
    fn spans(&self, history: &[&Sent], person: u8) -> BTreeSet<(usize, usize)> {
        match self {
            Self::Sources(count, term) => {
                let pairs = (0..history.len()).flat_map(|j| (0..=j).map(move |i| (i, j)));
                let enough = |&(i, j): &(usize, usize)| {
                    let met = history[i..=j].iter().filter(|sent| term.admits(sent, person));
                    met.map(|sent| sent.source).collect::<BTreeSet<_>>().len() >= *count
                };
                pairs
                    .filter(|&(i, j)| [i, j].iter().all(|&k| term.admits(history[k], person)))
                    .filter(enough)
                    .collect()
            }
            Self::Together(a, b, apart) => {
                let all = || history.iter().enumerate();
                (all().flat_map(|one| all().map(move |other| (one, other))))
                    .filter(|((i, x), (j, y))| i != j && (x.time - y.time).abs() <= *apart)
                    .filter(|((_, x), (_, y))| a.admits(x, person) && b.admits(y, person))
                    .map(|((i, _), (j, _))| (i.min(j), i.max(j)))
                    .collect()
            }
            Self::Joined(left, how, right) => {
                let (left, right) = (left.spans(history, person), right.spans(history, person));
                if *how == '|' {
                    return &left | &right;
                }
                (left.iter().flat_map(|l| right.iter().map(move |r| (l, r))))
                    .filter(|(l, r)| *how == '&' || l.1 < r.0)
                    .map(|(l, r)| (l.0.min(r.0), l.1.max(r.1)))
                    .collect()
            }
        }
    }
}

impl Case {
    fn text(&self) -> String {
        let absent = self.absent.map_or(String::new(), |(term, span)| {
            format!("! {} {}", term.text(), span.map_or(String::new(), |s| format!("for {s} s")))
        });
        format!("{} {absent} within {} s by zone, person", self.tree.text(), self.within)
    }

    fn expected(&self, timing: Timing, sent: &[Sent]) -> Vec<Firing> {
        let in_time = timing.in_time(sent);
        let mut firings = Vec::new();
        for (zone, person) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let history: Vec<&Sent> = in_time.iter().copied().filter(|s| s.zone == zone).collect();
            let bars = |i: usize| self.absent.is_some_and(|(t, _)| t.admits(history[i], person));
            let spans = self.tree.occurrences(&history, person);
            let (mut unused, mut quiet_until) = (0, i64::MIN);
            for end in 0..history.len() {
                let start = (spans.iter())
                    .filter(|&&(used, _, last)| last == end && used >= unused)
                    .map(|&(_, start, _)| start)
                    .filter(|&start| history[end].time - history[start].time <= self.within)
                    .filter(|&start| !(start + 1..=end).any(bars))
                    .max();
                let Some(first) = start.map(|start| history[start].time) else { continue };
                let mut time = history[end].time;
                unused = end + 1;
                if let Some((_, span)) = self.absent {
                    time = span.map_or(first + self.within, |span| time + span);
                    let after = history.partition_point(|sent| sent.time <= time);
                    let barred = (end + 1..after).find(|&i| bars(i));
                    unused = barred.unwrap_or(after);
                    if barred.is_some() {
                        continue;
                    }
                }
                if time >= quiet_until {
                    firings.push((time, zone, person, first));
                    quiet_until = time + timing.cooldown;
                }
            }
        }
        firings.sort();
        firings
    }
}

impl Timing {
    /// Every event that was not late, once, in the order in which they are matched.
    fn in_time(self, sent: &[Sent]) -> Vec<&Sent> {
        let mut in_time: Vec<&Sent> = sent.iter().filter(|one| one.delay < self.lateness).collect();
        in_time.sort_by_key(|one| (one.time, one.delay));
        in_time
    }

    /// Drives a matcher as a dispatcher would, throwing it away and restoring it now and then. Each
    /// firing comes with its value.
    fn actual(self, rule: &Rule, sent: &[Sent]) -> Vec<(Firing, Option<f64>)> {
        let mut arrivals = Vec::new();
        for (n, one) in sent.iter().enumerate() {
            arrivals.push((one.time + one.delay, n));
            arrivals.extend(one.again.map(|later| (one.time + one.delay + later, n)));
        }
        arrivals.sort();
        let limits = Limits {
            lateness: Span::from_secs(self.lateness as u64),
            cooldown: Span::from_secs(self.cooldown as u64),
            ..Limits::default()
        };
        let line = |n: usize| {
            let Sent { time, source, topic, zone, person, tag, level, sd, .. } = &sent[n];
            let level = level.map_or("broken".into(), |level| level.to_string());
            let person = person.map_or(String::new(), |person| format!("person={person}"));
            let reading = format!(r#"tag={tag} level={level} sd={{"level":{sd}}}"#);
            format!("{time} {source} {topic} zone={zone} {person} {reading} n={n}")
        };
        let log: Vec<_> = arrivals.iter().map(|&(_, n)| event(&line(n))).collect();
        let mut matcher = Matcher::new(rule.clone(), limits, at(-1));
        let (mut stored, mut matches) = (BTreeMap::new(), Vec::new());
        for (arrival, &(now, n)) in arrivals.iter().enumerate() {
            matches.extend(matcher.advance(at(now)));
            matcher.offer(arrival as u64, &log[arrival]);
            for (key, state) in matcher.changes() {
                stored.insert(key, state.map(|state| serde_json::to_string(state).unwrap()));
            }
            if sent[n].restart_after {
                let from = matcher.oldest_held().map_or(arrival + 1, |oldest| oldest as usize);
                matcher = Matcher::new(rule.clone(), limits, matcher.watermark());
                for (key, state) in stored.iter().filter_map(|(k, s)| Some((k, s.as_ref()?))) {
                    matcher.restore(key.clone(), serde_json::from_str(state).unwrap());
                }
                for (again, event) in log.iter().enumerate().take(arrival + 1).skip(from) {
                    matcher.offer(again as u64, event);
                }
            }
        }
        matches.extend(matcher.advance(at(10_000)));
        let mut firings: Vec<(Firing, _)> = (matches.iter())
            .map(|Match { key, time, evidence, value, .. }| {
                let (zone, person) = (key["zone"].parse().unwrap(), key["person"].parse().unwrap());
                ((time.timestamp(), zone, person, evidence[0].time.timestamp()), *value)
            })
            .collect();
        firings.sort_by_key(|(firing, _)| *firing);
        firings
    }
}

fn term() -> impl Strategy<Value = Term> {
    let check = prop_oneof![2 => Just(CHECKS[0]), 1 => prop::sample::select(&CHECKS[..])];
    (prop::sample::select(&TOPICS[..]), check, prop::bool::weighted(0.25))
        .prop_map(|(topic, check, shared)| Term { topic, check, shared })
}

fn case() -> impl Strategy<Value = Case> {
    let sources = (prop::sample::select(&[1, 1, 1, 2, 3][..]), term());
    let leaf = prop_oneof![
        3 => sources.prop_map(|(n, term)| Tree::Sources(n, term)),
        1 => (term(), term(), 0..6i64).prop_map(|(a, b, apart)| Tree::Together(a, b, apart)),
    ];
    let tree = leaf.prop_recursive(3, 12, 2, |side| {
        (side.clone(), prop::sample::select(&['&', '|', ';', ';'][..]), side)
            .prop_map(|(left, how, right)| Tree::Joined(left.into(), how, right.into()))
    });
    let absent = prop::option::of((term(), prop::option::of(0..8i64)));
    (tree, absent, 0..30i64).prop_map(|(tree, absent, within)| Case { tree, absent, within })
}

fn timing() -> impl Strategy<Value = Timing> {
    (0..6i64, prop_oneof![Just(0), 0..15i64])
        .prop_map(|(lateness, cooldown)| Timing { lateness, cooldown })
}

fn sent() -> impl Strategy<Value = Sent> {
    let who = (0..3u8, prop::bool::weighted(0.15), prop::option::weighted(0.85, 0..2u8));
    let what = (prop::sample::select(&TAGS[..]), prop::option::weighted(0.9, -2..9i8), 0..3u8);
    let when =
        (0..60i64, prop_oneof![4 => -2..2i64, 1 => 0..8i64], prop::option::weighted(0.2, 0..9i64));
    (prop::sample::select(&TOPICS[..3]), who, what, when, prop::bool::weighted(0.1)).prop_map(
        |(
            topic,
            (source, elsewhere, person),
            (tag, level, sd),
            (time, delay, again),
            restart_after,
        )| Sent {
            topic,
            source,
            zone: elsewhere.into(),
            person,
            tag,
            level: level.map(|halves| f64::from(halves) / 2.0),
            sd: f64::from(sd) / 2.0,
            time,
            delay,
            again,
            restart_after,
        },
    )
}

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(10);
    ProptestConfig { cases: 1_000, rng_seed, failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_matcher_equals_the_reference(
        case in case(), timing in timing(), sent in prop::collection::vec(sent(), 0..50),
    ) {
        let rule = case.text().parse::<Rule>();
        let is_refused = |cause| rule.as_ref().is_err_and(|error| error.cause.contains(cause));
        prop_assume!(!is_refused("every match needs") && !is_refused("at most 16 kinds"));

        let actual = timing.actual(&rule.unwrap(), &sent);
        let actual: Vec<Firing> = actual.into_iter().map(|(firing, _)| firing).collect();
        prop_assert_eq!(actual, case.expected(timing, &sent), "{}", case.text());
    }
}
