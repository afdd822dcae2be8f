//! Aggregates against a plain reading that works each window out afresh, second by second.

use super::*;

const FUNCTIONS: [&str; 6] = ["mean", "min", "max", "sum", "count", "rise"];
const OPERATORS: [&str; 6] = ["<", "<=", "=", "!=", ">=", ">"];

#[derive(Clone, Copy, Debug)]
enum Trigger {
    When(&'static str, f64),
    Every(i64),
}

#[derive(Clone, Copy, Debug)]
struct Case {
    function: &'static str,
    term: Term,
    trigger: Trigger,
    within: i64,
}

pub fn aggregate(function: &str, readings: &[f64]) -> Option<f64> {
    let (all, count) = (readings.iter().copied(), readings.len() as f64);
    match (function, readings) {
        ("count", _) => Some(count),
        ("sum", _) => Some(all.sum()),
        ("mean", [_, ..]) => Some(all.sum::<f64>() / count),
        ("min", _) => all.reduce(f64::min),
        ("max", _) => all.reduce(f64::max),
        ("rise", [first, .., last]) => Some(last - first),
        _ => None,
    }
}

impl Case {
    fn text(self) -> String {
        let attribute = if self.function == "count" { "" } else { ", level" };
        let trigger = match self.trigger {
            Trigger::When(operator, bound) => format!("{operator} {bound}"),
            Trigger::Every(period) => format!("every {period} s"),
        };
        let Self { function, within, .. } = self;
        let term = self.term.text();
        format!("{function}({term}{attribute}) {trigger} within {within} s by zone, person")
    }

    /// The value of the readings from this time on, if it meets any comparison.
    fn value(self, history: &[&Sent], from: i64) -> Option<f64> {
        let within = history.iter().filter(|sent| sent.time >= from);
        let readings: Vec<f64> = within.map(|sent| sent.level.unwrap_or(0.0)).collect();
        aggregate(self.function, &readings).filter(|&value| match self.trigger {
            Trigger::Every(_) => !readings.is_empty(),
            Trigger::When(operator, bound) => match operator {
                "<" => value < bound,
                "<=" => value <= bound,
                "=" => value == bound,
                "!=" => value != bound,
                ">=" => value >= bound,
                _ => value > bound,
            },
        })
    }

    fn expected(self, timing: Timing, sent: &[Sent]) -> Vec<(Firing, f64)> {
        let mut firings = Vec::new();
        for (zone, person) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let mut history = timing.in_time(sent);
            history.retain(|sent| sent.zone == zone && self.term.admits(sent, person));
            history.retain(|sent| sent.level.is_some() || self.function == "count");
            let (mut held, mut quiet_until) = (self.value(&[], 0).is_some(), i64::MIN);
            let mut is_owed = false;
            for now in 0..150 {
                // A look after each event of this second, unless something else falls due in it,
                // and one at its end.
                let is_busy = history.iter().any(|sent| sent.time + self.within == now)
                    || is_owed && now == quiet_until;
                let end = history.partition_point(|sent| sent.time <= now);
                let events = (0..end).filter(|&i| history[i].time == now && !is_busy);
                let looks = events.map(|i| (i + 1, false)).chain([(end, true)]);
                for (end, is_last) in looks {
                    let value = self.value(&history[..end], now - self.within + 1);
                    let is_due = match self.trigger {
                        Trigger::When(..) => {
                            let is_new = !std::mem::replace(&mut held, value.is_some());
                            is_owed = held && (is_owed || is_new);
                            is_owed
                        }
                        Trigger::Every(period) => is_last && now % period == 0,
                    };
                    if let Some(value) = value.filter(|_| is_due && now >= quiet_until) {
                        firings.push(((now, zone, person, history[end - 1].time), value));
                        (quiet_until, is_owed) = (now + timing.cooldown, false);
                    }
                }
            }
        }
        firings.sort_by_key(|(firing, _)| *firing);
        firings
    }
}

fn case() -> impl Strategy<Value = Case> {
    let when = (prop::sample::select(&OPERATORS[..]), -1..8i8)
        .prop_map(|(operator, halves)| Trigger::When(operator, f64::from(halves) / 2.0));
    let trigger = prop_oneof![3 => when, 1 => (1..30i64).prop_map(Trigger::Every)];
    (prop::sample::select(&FUNCTIONS[..]), term(), trigger, 1..30i64).prop_map(
        |(function, term, trigger, within)| {
            let within =
                if let Trigger::Every(period) = trigger { within.max(period) } else { within };
            Case { function, term: Term { shared: false, ..term }, trigger, within }
        },
    )
}

proptest! {
    #![proptest_config(config())]

    /// With up to 30 readings, a window is exact.
    #[test]
    fn an_aggregate_equals_the_reference(
        case in case(), timing in timing(), sent in prop::collection::vec(sent(), 0..=30),
    ) {
        let in_millionths = |(firing, value): (Firing, f64)| (firing, (value * 1e6).round() as i64);
        let actual = timing.actual(&case.text().parse().unwrap(), &sent).into_iter();
        let actual: Vec<_> = actual.map(|(it, value)| in_millionths((it, value.unwrap()))).collect();
        let expected: Vec<_> = case.expected(timing, &sent).into_iter().map(in_millionths).collect();
        prop_assert_eq!(actual, expected, "{}", case.text());
    }
}
