//! The comparison's charts and its map, as SVG.

use std::fmt::Write;

use anyhow::Result;
use hailer_core::Tier;

use super::{escape_html, tables};
use crate::chart::{self, Chart, tier_colour, tier_label};
use crate::compare::audience::Client;
use crate::compare::findings::rounds::{range, thousands};
use crate::compare::latency::Series;
use crate::compare::results::Results;
use crate::compare::senders::SendMethod;
use crate::compare::summary::Summary;
use crate::lab::residents::MILE_M;
use crate::stats::Sample;

/// The most points drawn for one crowd.
const MAX_POINTS_DRAWN: usize = 2000;

fn sign(tier: Tier, (x, y): (f64, f64), radius: f64) -> String {
    let corners = chart::outline(Some(tier), radius).into_iter();
    let corners: String = corners.map(|(dx, dy)| format!("{:.2},{:.2} ", x + dx, y + dy)).collect();
    format!("<polygon points='{corners}' fill='{}'/>", tier_colour(tier))
}

/// Each tier's latency on every broker, with its range over the rounds. Only rows that are alike
/// stand under one heading.
pub fn ranges(results: &Results) -> String {
    const LEFT: f64 = 130.0;
    const WIDTH: f64 = 640.0;
    const ROW: f64 = 32.0;
    let settings = tables::settings(results);
    let times = settings.iter().flatten().filter_map(|row| range(&row.round_means_ms));
    let longest = times.map(|[.., most]| most).fold(1.0, f64::max);
    let power = 10f64.powf((longest / 8.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|it| it * power * 8.0 >= longest).unwrap_or(10.0) * power;
    let steps = (longest / step).ceil();
    let x = |ms: f64| LEFT + WIDTH * ms / (steps * step);

    let (mut svg, mut y) = (String::new(), 24.0);
    for (tier, left) in Tier::ALL.into_iter().zip([LEFT, LEFT + 70.0, LEFT + 160.0]) {
        let _ = write!(
            svg,
            "{}<text x='{}' y='{y}'>{tier}</text>",
            sign(tier, (left, y - 5.0), 4.5),
            left + 11.0
        );
    }
    let _ = write!(
        svg,
        "<text x='{}' y='{y}'>median round, and the least to the most</text>",
        LEFT + 240.0
    );
    let kind = |tiers: &[&Summary]| (tiers[0].delivery, tiers[0].has_own());
    for alike in settings.chunk_by(|one, next| kind(one) == kind(next)) {
        let (first, clients) = (alike[0][0], thousands(alike[0][0].clients));
        let connections = match first.has_own() {
            true => "a connection each † (more work: do not compare with the rows above)",
            false => "one shared connection",
        };
        let (mode, top) = (first.delivery.as_str(), y + 44.0);
        let _ = write!(
            svg,
            "<text x='10' y='{}' font-weight='bold'>{mode}: {clients} clients on {connections}</text>",
            top - 10.0
        );
        y = top + ROW * alike.len() as f64;
        for ms in (0..=steps as u32).map(|n| (f64::from(n) * step * 1e3).round() / 1e3) {
            let _ = write!(
                svg,
                "<path d='M{0:.1} {top}V{y}' stroke='#d8dde2'/>\
                 <text x='{0:.1}' y='{1}' text-anchor='middle' font-size='12'>{ms}</text>",
                x(ms),
                y + 14.0
            );
        }
        for (n, tiers) in (0..).zip(alike) {
            let middle = top + ROW * (f64::from(n) + 0.5);
            let name = escape_html(&tiers[0].broker) + if first.has_own() { " †" } else { "" };
            let _ = write!(
                svg,
                "<text x='{}' y='{}' text-anchor='end'>{name}</text>",
                LEFT - 10.0,
                middle + 5.0
            );
            let _ =
                write!(svg, "<path d='M{LEFT} {}h{WIDTH}' stroke='#d8dde2'/>", middle + ROW / 2.0);
            if tiers[3].lost > 0 {
                let _ = write!(
                    svg,
                    "<text x='{}' y='{}' fill='#b3261e'>lost messages</text>",
                    LEFT + 6.0,
                    middle + 5.0
                );
            }
            for ((tier, row), shift) in Tier::ALL.into_iter().zip(tiers).zip([-7.0, 1.0, 9.0]) {
                let Some([least, median, most]) = range(&row.round_means_ms).map(|it| it.map(x))
                else {
                    continue;
                };
                let (level, colour) = (middle + shift, tier_colour(tier));
                let _ = write!(
                    svg,
                    "<path d='M{least:.1} {level}H{most:.1}' stroke='{colour}' stroke-width='1.5'/>"
                );
                svg += &sign(tier, (median, level), 4.0);
            }
        }
        y += 14.0;
    }
    let (width, height) = (LEFT + WIDTH + 30.0, y + 36.0);
    let axis =
        if settings.is_empty() { "Hailer's latency was not measured" } else { "mean latency, ms" };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' role='img' font-family='sans-serif' font-size='14' fill='#16222f'>\
         <title>Hailer's latency on each broker, by tier</title>\
         <rect width='100%' height='100%' fill='#fff'/>{svg}\
         <text x='{}' y='{}' text-anchor='middle'>{axis}</text></svg>\n",
        LEFT + WIDTH / 2.0,
        y + 22.0,
    )
}

/// One way's rows for a tier, at each size.
fn rows<'a>(results: &'a Results, broker: &str, way: SendMethod, tier: Tier) -> Vec<&'a Summary> {
    let all = results.results.iter();
    all.filter(|it| it.broker == broker && it.way == way && it.tier == Some(tier)).collect()
}

/// Each size's median round, as in the tables.
fn means(rows: &[&Summary]) -> Vec<(f64, f64)> {
    rows.iter().filter_map(|it| Some((it.clients as f64, range(&it.round_means_ms)?[1]))).collect()
}

/// How the clients of these rows were connected.
fn connections(rows: &[&Summary]) -> String {
    match rows.iter().filter(|it| it.has_own()).map(|it| it.clients).max() {
        None => "shared".into(),
        Some(_) if rows.iter().all(|it| it.has_own()) => "own connections †".into(),
        Some(most) => format!("own up to {most} †"),
    }
}

/// The first way's mean latency on every broker, a panel for each tier.
pub fn by_broker(results: &Results) -> Result<String> {
    let way = results.results.first().map_or(SendMethod::Hailer, |row| row.way);
    chart::svg(&Tier::ALL.map(|tier| {
        let title = format!("{way}: {} tier", tier_label(tier));
        let mut chart = Chart::new(&title, "clients", "mean latency, ms");
        for broker in &results.brokers {
            let rows = rows(results, &broker.name, way, tier);
            let name = format!("{}, {}", broker.name, connections(&rows));
            match rows.iter().any(|row| row.has_own()) {
                true => chart.dashed(&name, means(&rows)),
                false => chart.line(&name, means(&rows)),
            }
        }
        chart
    }))
}

pub fn by_size(results: &Results, series: &[&Series]) -> Result<String> {
    let panel = |Series { broker, way, .. }: &&Series| {
        let title = format!("{way}, {}", connections(&rows(results, broker, *way, Tier::High)));
        let mut chart = Chart::new(&title, "clients", "mean latency, ms");
        for tier in Tier::ALL {
            chart.tier(tier, means(&rows(results, broker, *way, tier)));
        }
        chart
    };
    chart::svg(&series.iter().map(panel).collect::<Vec<_>>())
}

/// The round with the median mean, since an average over rounds would hide the disorder in each.
pub fn by_client(series: &[&Series], clients: &[Client]) -> Result<String> {
    let panel = |series: &&Series| {
        let connections = if series.own_connections { "own connections †" } else { "shared" };
        let title = format!("{}, {connections}: the median round", series.way);
        let mut chart =
            Chart::new(&title, "miles from the emergency", "each client's latency, ms").dotted();
        let whole: Option<Vec<Vec<f64>>> = series
            .rounds
            .iter()
            .map(|round| round.iter().map(|it| it.latency_ms).collect())
            .collect();
        let mut rounds = whole.unwrap_or_default();
        let mean = |round: &Vec<f64>| round.iter().copied().collect::<Sample>().mean();
        rounds.sort_by(|one, other| mean(one).total_cmp(&mean(other)));
        let round = rounds.get(rounds.len() / 2).map_or(&[][..], Vec::as_slice);
        for tier in Tier::ALL {
            let drawn = clients.iter().zip(round).step_by(clients.len().div_ceil(MAX_POINTS_DRAWN));
            let theirs = drawn.filter(|(client, _)| client.tier == tier);
            chart.tier(tier, theirs.map(|(client, ms)| (client.distance_m / MILE_M, *ms)));
        }
        chart
    };
    chart::svg(&series.iter().map(panel).collect::<Vec<_>>())
}

/// In miles, with the emergency at the origin and the key below.
pub fn map(clients: &[Client]) -> String {
    let mut svg = String::from(
        "<svg width=520 height=545 viewBox='-32 -32 64 67' role=img font-size=1.8 \
         text-anchor=middle><title>Clients around the emergency</title>",
    );
    for client in clients.iter().step_by(clients.len().div_ceil(MAX_POINTS_DRAWN)) {
        svg += &sign(client.tier, (client.offset.0 / MILE_M, -client.offset.1 / MILE_M), 0.38);
    }
    for (tier, miles) in Tier::ALL.into_iter().zip([10, 20, 30]) {
        let reach = if tier == Tier::Low { "beyond".into() } else { format!("to {miles} mi") };
        let _ = write!(
            svg,
            "<circle r={miles} fill=none stroke=#556 stroke-width=.12 stroke-dasharray=.6 />\
             <text x={} y=33.5 fill='{}'>{}, {reach}</text>",
            2 * (miles - 20),
            tier_colour(tier),
            tier_label(tier),
        );
    }
    svg + "<path d='M-1-1 1 1M1-1-1 1' stroke=#000 stroke-width=.4 /></svg>"
}
