mod aggregates;
mod reference;
mod syntax;

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::*;
use crate::Span;

fn at(seconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(seconds, 0).unwrap()
}

/// An event from a line such as `10 door-1 zone/entered person=ana`.
fn event(line: &str) -> Arc<Event> {
    let words: Vec<&str> = line.split(' ').collect();
    let (time, topic) = (at(words[0].parse().unwrap()), words[2].parse().unwrap());
    let mut event = Event::new(line.to_owned(), topic, words[1].to_owned(), time);
    for (name, value) in words[3..].iter().filter_map(|pair| pair.split_once('=')) {
        let value = serde_json::from_str(value).unwrap_or(value.into());
        match name {
            "sd" | "sd.level" => drop(event.quality.insert(name.into(), value)),
            "scope" => event.scopes.push(serde_json::from_value(value).unwrap()),
            _ => drop(event.attributes.insert(name.into(), value)),
        }
    }
    Arc::new(event)
}

fn matcher(rule: &str, limits: Limits) -> Matcher {
    Matcher::new(rule.parse().unwrap(), limits, at(-1))
}

/// Each match as its time and its key's values.
fn fired(rule: &str, limits: Limits, lines: &[&str]) -> Vec<String> {
    let mut matcher = matcher(rule, limits);
    for (arrival, line) in (0..).zip(lines) {
        matcher.offer(arrival, &event(line));
    }
    let matches = matcher.advance(at(1_000_000));
    assert_eq!(matcher.key_count(), 0, "every key is forgotten in the end");
    let values = |found: &Match| found.key.values().map(|v| format!(" {v}")).collect::<String>();
    matches.iter().map(|found| format!("{}{}", found.time.timestamp(), values(found))).collect()
}

#[test]
fn one_alarm_finds_everyone_who_is_still_in_that_building() {
    let rule = "(in ; alarm for each person) ! out for 2 min within 12 h by person, zone";
    let lines = [
        "1 d in person=stays zone=hall",
        "2 d in person=early zone=hall",
        "3 d in person=quick zone=hall",
        "4 d in person=slow zone=hall",
        "5 d in person=away zone=gym",
        "900 d out person=early zone=hall",
        "1000 panel alarm zone=hall",
        "1001 d in person=rescuer zone=hall",
        "1120 d out person=quick zone=hall",
        "1121 d out person=slow zone=hall",
    ];
    assert_eq!(fired(rule, Limits::default(), &lines), ["1120 slow hall", "1120 stays hall"]);
}

#[test]
fn a_false_alarm_hides_nobody_from_the_next() {
    let rule = "(in ; alarm for each person) ! out for 2 min within 12 h by person, zone";
    let lines = [
        "1 d in person=stays zone=12",
        "2 d in person=goes zone=12",
        "100 panel alarm zone=12",
        "500 d out person=goes zone=12",
        "9000 panel alarm zone=12.0",
    ];
    let expected = ["220 goes 12", "220 stays 12", "9120 stays 12"];
    assert_eq!(fired(rule, Limits::default(), &lines), expected);
}

#[test]
fn a_match_that_comes_to_nothing_starts_no_cooldown() {
    let mut matcher = matcher("a", Limits { cooldown: Span::from_secs(60), ..Limits::default() });
    for second in 1..=3 {
        matcher.offer(second, &event(&format!("{second} s a")));
    }
    let mut times = Vec::new();
    matcher.advance_with(at(100), |found| {
        times.push(found.time.timestamp());
        times.len() > 1
    });
    assert_eq!(times, [1, 2]);
}

#[test]
fn filters_and_sources_are_heeded() {
    let rule = "2 of sensor[level >= 5, source != broken] within 10 s";
    let lines = [
        "1 a sensor/shot level=9",
        "2 a sensor/shot level=8",
        "3 b sensor/shot level=4",
        "4 broken sensor/shot level=9",
        "5 b sensors level=9",
        "6 b sensor/glass level=5",
    ];
    assert_eq!(fired(rule, Limits::default(), &lines), ["6"]);
}

#[test]
fn a_source_that_falls_silent_is_noticed_once() {
    let lines = ["0 a beat", "50 a beat", "100 a beat", "10 b beat"];
    let rule = "beat ! beat for 1 min by source";
    assert_eq!(fired(rule, Limits::default(), &lines), ["70 b", "160 a"]);
}

#[test]
fn a_cool_down_holds_for_its_key_alone() {
    let limits = Limits { cooldown: Span::from_secs(60), ..Limits::default() };
    let lines = ["0 a smoke", "30 a smoke", "31 b smoke", "60 a smoke"];
    assert_eq!(fired("smoke by source", limits, &lines), ["0 a", "31 b", "60 a"]);
}

#[test]
fn a_sources_own_count_orders_events_of_equal_time() {
    let mut matcher = matcher("open ; shut within 1 s", Limits::default());
    for (arrival, (line, sequence)) in (0..).zip([("5 d shut", 2), ("5 d open", 1)]) {
        let numbered = Event { sequence: Some(sequence), ..Event::clone(&event(line)) };
        matcher.offer(arrival, &Arc::new(numbered));
    }
    assert_eq!(matcher.advance(at(100)).len(), 1);
}

#[test]
fn it_says_why_an_event_is_ignored() {
    let mut matcher = matcher("a ; b within 1 h by k", Limits::default());
    matcher.advance(at(15));
    let offered = ["11 s a k=1", "11 s a k=1", "10 s b k=1", "12 s b", "12 s c k=1"]
        .map(|line| matcher.offer(0, &event(line)));
    use Offered::*;
    assert_eq!(offered, [Held, Repeat, Late, Keyless, Unrelated]);
}

#[test]
fn state_stays_bounded_under_a_flood() {
    let limits =
        Limits { lateness: Span::from_secs(9_000), max_keys: 3, max_held: 10, ..Limits::default() };
    let mut matcher = matcher("(a ; 3 of b) ; c within 30 d by k", limits);
    for n in 0..2_000 {
        let line = format!("{n} s{n} {} k={}", ["a", "b", "b"][n as usize % 3], n % 4);
        matcher.offer(n, &event(&line));
        matcher.advance(at(n as i64));
    }
    assert_eq!((matcher.key_count(), matcher.oldest_held()), (3, Some(1_990)));
    assert_eq!(matcher.take_overflowed(), 1_990 / 4);
    assert!(matcher.changes().all(|(_, state)| serde_json::to_vec(&state).unwrap().len() < 2_000));
}

#[test]
fn simultaneous_events_are_two_in_either_order() {
    let lines = ["0 s t/a", "3 s t/b", "5 s t/a", "20 s t/a", "22 s t/b", "40 s t/a"];
    for rule in ["t/a = t/b within 2 s", "(t/a = t/b) within 2 s", "t/a = t within 2 s"] {
        assert_eq!(fired(rule, Limits::default(), &lines), ["5", "22"], "{rule}");
    }
    let rule = "t/a = t/b within 2 s ; t/a within 17 s";
    assert_eq!(fired(rule, Limits::default(), &lines), ["20"]);
}

#[test]
fn an_uncertain_reading_must_clear_the_bound_by_enough() {
    // 90% of a normal distribution lies below 1.2816 standard deviations.
    let lines = [
        r#"1 s r level=2.129 sd={"level":0.1}"#,
        r#"2 s r level=2.128 sd={"level":0.1}"#,
        "3 s r level=2.128 sd.level=0.1",
        r#"4 s r level=2 sd={"flow":5}"#,
        "5 s r level=9 sd.level=-1",
        "6 s r level=9 sd.level=wide",
        "7 s r sd.level=0.1",
        "8 s r level=1.871 sd.level=0.1",
        "9 s r level=2.128 sd=0.1",
        "10 s r level=2.129 sd=0.1",
        r#"11 s r level=9 sd={"level":null}"#,
        "12 s r level=9 sd=wide",
    ];
    let fired = |rule| fired(rule, Limits::default(), &lines);
    assert_eq!(fired("r[level >= 2 with probability 0.9]"), ["1", "4", "10"]);
    assert_eq!(fired("r[level < 2 with probability 0.9]"), ["8"]);
    assert_eq!(fired("r[level < 2 with probability 0.1]"), ["2", "3", "8", "9"]);
}

#[test]
fn a_key_is_stored_as_the_first_release_stored_it() {
    let stored = r#"{"hits":[{"event":{"id":"1","topic":"a","source":"s","time":"1970-01-01T00:00:01Z","importance":"normal"},"terms":1}],"matters_until":"1970-01-01T00:01:01Z"}"#;
    let state: KeyState = serde_json::from_str(stored).unwrap();
    assert_eq!(serde_json::to_string(&state).unwrap(), stored);
    let mut matcher = matcher("a ; b within 1 min", Limits::default());
    matcher.restore([].into(), state);
    matcher.offer(0, &event("2 s b"));
    assert_eq!(matcher.advance(at(100))[0].evidence[0].id, "1");
}
