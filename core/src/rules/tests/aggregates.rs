//! What the reference does not reach: floods, rounding and scopes.

use super::*;
use crate::Scopes;

fn matches(rule: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Match> {
    let mut matcher = matcher(rule, Limits::default());
    for (arrival, line) in (0..).zip(lines) {
        matcher.offer(arrival, &event(line.as_ref()));
    }
    let matches = matcher.advance(at(1_000_000));
    assert_eq!(matcher.key_count(), 0, "every key is forgotten in the end");
    matches
}

fn values(rule: &str, lines: &[&str]) -> Vec<(i64, f64)> {
    matches(rule, lines).iter().map(|it| (it.time.timestamp(), it.value.unwrap())).collect()
}

#[test]
fn it_matches_again_only_after_it_has_been_false() {
    let lines = ["0 s r x=3", "10 s r x=5", "20 s r x=-5", "30 s r x=9", "500 s r x=4"];
    assert_eq!(
        values("mean(r, x) > 2 within 1 min", &lines),
        [(0, 3.0), (30, 3.0), (80, 9.0), (500, 4.0)]
    );
}

#[test]
fn a_count_that_falls_is_noticed_with_no_further_event() {
    let lines = ["0 s beat", "10 s beat", "20 s beat"];
    assert_eq!(values("count(beat) < 3 within 1 min", &lines), [(60, 2.0)]);
    assert_eq!(values("count(beat) = 0 within 1 min", &lines), [(80, 0.0)]);
}

#[test]
fn a_reading_that_leaves_as_another_comes_changes_nothing() {
    for each in [1, 2] {
        let lines = (0..25 * each).map(|n| format!("{} s r l=1 n={n}", n / each * 60));
        let times = |what: &str| {
            let found = matches(&format!("{what} {} within 10 min", 10 * each), lines.clone());
            Vec::from_iter(found.iter().map(|it| it.time.timestamp() / 60))
        };
        assert_eq!(times("sum(r, l) >"), [0; 0]);
        assert_eq!(times("count(r) >="), [9]);
        assert_eq!(times("count(r) <"), [25]);
    }
}

#[test]
fn a_crossing_in_a_cool_down_matches_at_its_end_if_it_still_holds() {
    let limits = Limits { cooldown: Span::from_secs(300), ..Limits::default() };
    let rule = "mean(r, x) > 2 within 1 h";
    let lines = ["0 s r x=3", "60 s r x=0", "180 s r x=9", "200 s r x=-9"];
    assert_eq!(fired(rule, limits, &lines[..3]), ["0", "300"]);
    assert_eq!(fired(rule, limits, &lines), ["0"]);
    let silence = "count(beat) = 0 within 1 min";
    assert_eq!(fired(silence, limits, &["0 s beat", "100 s beat"]), ["60", "360"]);
}

#[test]
fn decimal_readings_compare_as_they_are_written() {
    assert_eq!(values("rise(r, x) >= 1 within 1 min", &["0 s r x=1.3", "1 s r x=2.3"]), [(1, 1.0)]);
    let steady = ["0 s r x=0.1", "1 s r x=0.1", "2 s r x=0.1"];
    assert_eq!(values("mean(r, x) > 0.1 within 1 min", &steady), []);
    assert_eq!(values("sum(r, x) = 0.3 within 1 min", &steady), [(2, 0.3)]);
}

#[test]
fn what_is_no_reading_is_said_to_be_none() {
    let mut matcher = matcher("sum(r, x) > 0 within 1 min", Limits::default());
    for bad in ["y=1", "x=high", "x=NaN", "x=inf", "x=1e308", "x=true", "x=[1]", "x=null"] {
        assert_eq!(matcher.offer(0, &event(&format!("1 s r {bad}"))), Offered::Valueless, "{bad}");
    }
    assert_eq!(matcher.offer(0, &event(r#"1 s r x="2.5""#)), Offered::Held);
}

/// Summaries whose windows end where slots do are exact, however many readings there are.
#[test]
fn a_flood_from_one_key_is_summed_up_exactly_in_bounded_state() {
    let mut random = fastrand::Rng::with_seed(1);
    let readings: Vec<(i64, i32)> = (0..2_000).map(|n| (n / 4, random.i32(-99..99))).collect();
    for function in ["mean", "min", "max", "sum", "count", "rise"] {
        let of = if function == "count" { "r" } else { "r, x" };
        let rule = format!("{function}({of}) within 2 min every 1 min");
        let (mut matcher, mut matches) = (matcher(&rule, Limits::default()), Vec::new());
        for (n, (time, x)) in (0..).zip(&readings) {
            matcher.offer(n, &event(&format!("{time} s r x={x} n={n}")));
            matches.extend(matcher.advance(at(*time)));
            let mut states = matcher.changes().map(|(_, it)| serde_json::to_vec(&it).unwrap());
            assert!(states.all(|state| state.len() < 1_500));
        }
        matches.extend(matcher.advance(at(10_000)));
        assert_eq!(matches.len(), 11);
        for found in matches {
            let age = |time: i64| found.time.timestamp() - time;
            let within = readings.iter().filter(|(time, _)| (0..120).contains(&age(*time)));
            let within: Vec<f64> = within.map(|(_, x)| f64::from(*x)).collect();
            let expected = reference::aggregate(function, &within).unwrap();
            assert!((found.value.unwrap() - expected).abs() < 1e-9, "{rule} at {}", found.time);
        }
    }
}

#[test]
fn in_a_flood_a_reading_leaves_at_most_a_thirtieth_of_the_window_early_and_never_late() {
    let lines = || (0..2_000).map(|time| format!("{time} s r"));
    assert_eq!(matches("count(r) > 600 within 10 min", lines()), []);
    let fell = matches("count(r) < 580 within 10 min", lines());
    assert!(fell.len() == 1 && fell[0].time > at(1_999), "only once the flood is over");
}

#[test]
fn a_match_has_the_scopes_of_all_that_made_it() {
    let names: Vec<String> = (0..40).map(|n| format!("team:t{n}")).collect();
    let all: Vec<crate::Scope> = names.iter().map(|name| name.parse().unwrap()).collect();
    let graph = Scopes::new(all.iter().map(|it| (it.clone(), Vec::new())).collect()).unwrap();
    let hears = |found: &Match, member_of: &[crate::Scope]| {
        let emitted = Event { inherited_scopes: found.scopes.clone(), ..(*event("0 s e")).clone() };
        emitted.visibility(&graph).admits(member_of)
    };
    let lines = ["1 s a scope=team:t0", "2 s b scope=team:t1", "3 s a", "70 s a"];
    let pair = &matches("a ; b within 1 min", lines)[0];
    assert!(hears(pair, &all[..2]) && !hears(pair, &all[..1]) && !hears(pair, &all[1..]));

    let counts = matches("count(a) within 1 min every 1 min", lines);
    assert!(hears(&counts[0], &all[..1]) && !hears(&counts[0], &[]));
    assert!(hears(&counts[1], &[]), "the scoped reading has left the window");

    let many = names.iter().map(|name| format!("1 s a scope={name}"));
    assert!(!hears(&matches("count(a) within 1 min every 1 min", many)[0], &all));
}
