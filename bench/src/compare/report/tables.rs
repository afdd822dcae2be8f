//! The tables, which the terminal, the summary and the page all show.

use hailer_core::Tier;

use crate::chart::tier_label;
use crate::compare::Part;
use crate::compare::faults::{FaultRound, FaultSeries};
use crate::compare::findings::rounds::{count, list, thousands, time};
use crate::compare::results::Results;
use crate::compare::summary::Summary;
use crate::table::figure;

/// What the mark on an unlike row means.
pub const UNLIKE: &str = "† Each client has a connection of its own, which not every broker allows. \
                          That is more work, so do not compare these with the unmarked.";
/// It stands in place of the times of a broker that failed, and the page colours rows that have it.
pub const FAILED: &str = "FAILED";
/// Likewise, before a number of recipients.
pub const LOST: &str = "LOST";

pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub note: String,
}

impl Table {
    fn new(title: &str, header: &[&str], rows: Vec<Vec<String>>, note: &str) -> Self {
        let has_unlike = header.iter().copied().chain(rows.iter().flatten().map(String::as_str));
        let unlike = if has_unlike.into_iter().any(|it| it.contains('†')) { UNLIKE } else { "" };
        Self {
            title: title.into(),
            header: header.iter().map(|&it| it.into()).collect(),
            rows,
            note: format!("{note} {unlike}").trim().into(),
        }
    }
}

/// Those of the main tables that have rows.
pub fn main(results: &Results) -> Vec<Table> {
    let size = results.crowds.last().map_or(0, Vec::len);
    let largest = results.results.iter().filter(|it| it.clients == size && it.tier.is_none());
    let all = [
        at_a_glance(results),
        by_tier(results),
        urgent(results),
        fault(results, Part::Cut, "A cut line"),
        fault(results, Part::Kill, "A killed broker"),
        figures("Beside the report's way", largest),
        servers(results),
    ];
    all.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

fn connections(row: &Summary) -> String {
    if row.has_own() { format!("{} own †", thousands(row.clients)) } else { "1 shared".into() }
}

fn lost(rounds: impl Iterator<Item = usize> + Clone) -> String {
    match rounds.clone().max() {
        Some(0) => "none".into(),
        _ => format!("{LOST} {}", count(rounds)),
    }
}

/// A row for each broker, in the first mode, with the columns that any of them has figures for.
fn at_a_glance(results: &Results) -> Table {
    let unreachable = results.failures.iter().filter(|it| it.part.is_none()).map(|it| &*it.broker);
    let names = Vec::from_iter(results.brokers.iter().map(|it| &*it.name).chain(unreachable));
    let mut header = vec!["broker".to_owned()];
    let mut rows: Vec<Vec<String>> = names.iter().map(|&name| vec![name.into()]).collect();
    let mut column = |part, title: String, cell: &dyn Fn(&str) -> Option<String>| {
        if names.iter().any(|name| cell(name).is_some() || results.has_failed(part, name)) {
            let absent = if title.contains('†') { "shared only" } else { "not tried" };
            header.push(title);
            for (row, name) in rows.iter_mut().zip(&names) {
                let failed = results.has_failed(part, name).then(|| FAILED.into());
                row.push(failed.or(cell(name)).unwrap_or(absent.into()));
            }
        }
    };
    let high = Some(Tier::High);
    for &mode in &results.deliveries {
        column(
            Part::Latency,
            format!("{}, `{}`", tier_label(Tier::High), mode.as_str()),
            &|name| {
                results
                    .on_shared(mode, high)
                    .find(|it| it.broker == name)
                    .map(|it| time(&it.round_means_ms))
            },
        );
    }
    column(Part::Latency, format!("{}, `each` †", tier_label(Tier::High)), &|name| {
        results.on_own(high).find(|it| it.broker == name).map(|it| time(&it.round_means_ms))
    });
    let is_first = |mode| Some(mode) == results.delivery;
    column(Part::Urgent, "urgent behind bulk".into(), &|name| {
        let found = results.urgent.iter().find(|it| it.broker == name && is_first(it.delivery));
        found.map(|it| time(&it.behind_ms))
    });
    for (fault, words) in [(Part::Cut, "line cut"), (Part::Kill, "killed")] {
        let of = |name: &str| -> Vec<&FaultSeries> {
            results.faults.iter().filter(|it| it.fault == fault && it.broker == name).collect()
        };
        column(fault, format!("{words}: lost"), &|name| {
            let all = of(name);
            (!all.is_empty()).then(|| lost(all.iter().flat_map(|it| &it.rounds).map(|it| it.lost)))
        });
        column(fault, "resumed after".into(), &|name| {
            let first = of(name).into_iter().find(|it| is_first(it.delivery));
            first.map(|it| times(it, |round| round.resume_ms))
        });
    }
    let size = results.crowds.last().map(|it| {
        format!("Latency is the high tier's mean among {} clients. ", thousands(it.len()))
    });
    let note = format!(
        "{}Unless marked, there is one shared connection, and times are with `{}`. Losses are over {}.",
        size.unwrap_or_default(),
        results.delivery.map_or("", |mode| mode.as_str()),
        if results.deliveries.len() > 1 { "both modes" } else { "all rounds" },
    );
    Table::new("At a glance", &header.iter().map(String::as_str).collect::<Vec<_>>(), rows, &note)
}

/// Hailer's rows at the largest size: for each, its three tiers and then all together.
pub fn settings(results: &Results) -> Vec<Vec<&Summary>> {
    let rows =
        |tier| results.shared.iter().filter(move |it| it.tier == tier).chain(results.on_own(tier));
    let mut all = vec![Vec::new(); rows(None).count()];
    for tier in Tier::ALL.map(Some).into_iter().chain([None]) {
        all.iter_mut().zip(rows(tier)).for_each(|(setting, row)| setting.push(row));
    }
    all
}

fn by_tier(results: &Results) -> Table {
    let row = |tiers: Vec<&Summary>| {
        let all = tiers[3];
        let mut row = vec![all.broker.clone(), all.delivery.as_str().into(), connections(all)];
        row.extend(tiers[..3].iter().map(|it| time(&it.round_means_ms)));
        row.extend([figure(all.p99_ms, 1), figure(100.0 * all.out_of_order, 2)]);
        row.extend([lost([all.lost].into_iter()), all.repeated.to_string()]);
        row
    };
    let [high, medium, low] = Tier::ALL.map(tier_label);
    let header = [
        "broker",
        "delivery",
        "connections",
        &high,
        &medium,
        &low,
        "p99 ms",
        "out of order %",
        "lost",
        "repeated",
    ];
    let rows = settings(results).into_iter().map(row).collect();
    Table::new(
        "Latency by tier",
        &header,
        rows,
        "Each tier's mean, through Hailer, at the largest size.",
    )
}

fn urgent(results: &Results) -> Table {
    let rows = results.urgent.iter().map(|it| {
        let rounds = it.bulk_waiting.iter().filter(|&&waiting| waiting > 0).count();
        let rounds = format!("{rounds} of {}", it.bulk_waiting.len());
        let waiting = count(it.bulk_waiting.iter().copied());
        let delivery = it.delivery.as_str().into();
        vec![it.broker.clone(), delivery, time(&it.alone_ms), time(&it.behind_ms), waiting, rounds]
    });
    Table::new(
        "Urgent behind bulk",
        &["broker", "delivery", "alone", "behind", "bulk still waiting", "rounds behind"],
        rows.collect(),
        "From the request until one shared consumer has heard the last of the urgent alert.",
    )
}

fn times(series: &FaultSeries, of: impl Fn(&FaultRound) -> f64) -> String {
    time(&series.rounds.iter().map(of).collect::<Vec<_>>())
}

fn fault(results: &Results, fault: Part, title: &str) -> Table {
    let rows = results.faults.iter().filter(|it| it.fault == fault).map(|it| {
        let (rounds, has_failed) = (it.rounds.iter(), results.has_failed(fault, &it.broker));
        let confirmed = count(rounds.clone().map(|round| round.confirmed_at_fault as usize));
        vec![
            it.broker.clone(),
            it.delivery.as_str().into(),
            it.rounds.len().to_string(),
            format!("{confirmed} of {}", thousands(it.recipients)),
            match lost(rounds.clone().map(|round| round.lost)) {
                none if has_failed && !none.starts_with(LOST) => FAILED.into(),
                lost => lost,
            },
            count(rounds.map(|round| round.repeated as usize)),
            times(it, |round| round.down_ms),
            if has_failed { FAILED.into() } else { times(it, |round| round.resume_ms) },
        ]
    });
    let header = [
        "broker",
        "delivery",
        "rounds",
        "confirmed at the fault",
        "lost",
        "repeated",
        "down for",
        "resumed after",
    ];
    let note = "Counts are of recipients in one round, as one durable consumer heard them. Both times run from the fault.";
    Table::new(title, &header, rows.collect(), note)
}

/// Rows of the report's experiment, whose figures are over all clients of all rounds.
pub fn figures<'a>(title: &str, summaries: impl Iterator<Item = &'a Summary>) -> Table {
    let row = |it: &Summary| {
        let mut row = vec![it.broker.clone(), it.way.to_string(), it.clients.to_string()];
        row.extend([connections(it), it.tier.map_or("all".into(), tier_label)]);
        row.extend([it.mean_ms, it.p50_ms, it.p99_ms, it.max_ms].map(|ms| figure(ms, 1)));
        row.extend([lost([it.lost].into_iter()), it.repeated.to_string()]);
        row.push(figure(100.0 * it.out_of_order, 2));
        row
    };
    let header = [
        "broker",
        "way",
        "clients",
        "connections",
        "tier",
        "mean ms",
        "p50 ms",
        "p99 ms",
        "max ms",
        "lost",
        "repeated",
        "out of order %",
    ];
    Table::new(title, &header, summaries.map(row).collect(), "")
}

fn servers(results: &Results) -> Table {
    let (version, settings) = results.postgres.split_once(", ").unwrap_or((&results.postgres, ""));
    let mut rows =
        vec![vec!["database".into(), format!("PostgreSQL {version}"), "-".into(), settings.into()]];
    for broker in &results.brokers {
        let version = broker.version.as_deref().unwrap_or("unknown").into();
        let windows = broker.windows.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        rows.push(vec![broker.name.clone(), version, windows, broker.durability.into()]);
    }
    let modes = results.deliveries.iter().map(|mode| format!("`{}`", mode.as_str()));
    let mut note = format!("The window is for {}.", list(modes, "and"));
    if results.brokers.iter().any(|broker| broker.version.is_none()) {
        note += " A version that the server does not tell can be given with `--server NAME=TEXT`.";
    }
    Table::new(
        "Servers",
        &["server", "version", "window", "how messages are sent and kept"],
        rows,
        &note,
    )
}
