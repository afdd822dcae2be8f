//! The comparison as one HTML page that needs no other file.

use std::fmt::Write;

use anyhow::Result;
use hailer_core::Tier;

use super::tables::{self, FAILED, LOST, Table, UNLIKE};
use super::{conditions, escape_html, pictures};
use crate::chart::{tier_colour, tier_label};
use crate::compare::latency::Series;
use crate::compare::results::Results;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;color:#16222f;max-width:75rem;\
    margin:2rem auto;padding:0 1rem}svg{max-width:100%;height:auto}p,li,dl{max-width:52rem}\
    dt{font-weight:600;margin-top:.8rem}dd{margin:0}h2{margin-top:2.5rem}\
    code{background:#e9edf0;padding:0 .2em;border-radius:3px}\
    .scrolls{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums;\
    font-size:15px}th,td{padding:.2rem .6rem;border-bottom:1px solid #d8dde2;text-align:left}\
    .note{color:#55626f;font-size:15px}td.bad,dt.bad{color:#b3261e;font-weight:600}\
    dd.bad{border-left:3px solid #b3261e;padding-left:.7rem}.unlike{background:#f2f4f6}";

const WAYS: &str = "<ul><li><b>hailer</b>: the dispatcher, with its HTTP request and its commits to \
    Postgres.<li><b>report</b>: as in the Public Safety Alert System report, one broadcast a tier on \
    RabbitMQ and one message at a time elsewhere. It stores nothing.\
    <li><b>shuffled</b>: the control, everything at once in any order. It stores nothing.</ul>";

/// Escapes `text`, sets what it has in backticks as code, and colours the tiers.
fn inline(text: &str) -> String {
    let code = |(n, part): (usize, &str)| match n % 2 {
        0 => escape_html(part),
        _ => format!("<code>{}</code>", escape_html(part)),
    };
    let coloured = |html: String, tier| {
        let (label, colour) = (tier_label(tier), tier_colour(tier));
        html.replace(
            &label,
            &format!("<span style='color:{colour};white-space:nowrap'>{label}</span>"),
        )
    };
    Tier::ALL.into_iter().fold(text.split('`').enumerate().map(code).collect(), coloured)
}

fn table(Table { header, rows, note, .. }: &Table) -> String {
    let is_unlike = |cell: &String| cell.contains('†');
    let mut html = String::from("<div class=scrolls><table><tr>");
    html.extend(header.iter().map(|cell| format!("<th>{}</th>", inline(cell))));
    for row in rows {
        html += "\n<tr>";
        for (cell, title) in row.iter().zip(header) {
            let class = match cell {
                _ if cell == FAILED || cell.starts_with(LOST) => " class=bad",
                _ if is_unlike(title) || row.iter().any(is_unlike) => " class=unlike",
                _ => "",
            };
            let _ = write!(html, "<td{class}>{}</td>", inline(cell));
        }
    }
    format!("{html}</table></div><p class=note>{}</p>\n", inline(note))
}

pub fn html(results: &Results) -> Result<String> {
    let mut page = format!(
        "<!doctype html><html lang=en><meta charset=utf-8>\
         <meta name=viewport content='width=device-width'><title>Which broker, and set how?</title>\
         <style>{STYLE}</style><h1>Which broker, and set how?</h1><p class=note>{}</p><dl>",
        inline(&conditions(results)),
    );
    for finding in &results.findings {
        let class = if finding.is_bad { " class=bad" } else { "" };
        writeln!(
            page,
            "<dt{class}>{}<dd{class}>{}",
            inline(&finding.topic),
            inline(&finding.text)
        )?;
    }
    page += "</dl>";
    for (n, main) in tables::main(results).iter().enumerate() {
        writeln!(page, "<h2>{}</h2>{}", inline(&main.title), table(main))?;
        if n == 0 && !results.shared.is_empty() {
            page += &pictures::ranges(results);
        }
    }
    let Some(clients) = results.crowds.last() else { return Ok(page) };

    writeln!(
        page,
        "<h2>The report's experiment, by size</h2>{WAYS}{}",
        pictures::by_broker(results)?
    )?;
    if results.results.iter().any(|row| row.has_own()) {
        writeln!(page, "<p class=note>{UNLIKE}</p>")?;
    }
    writeln!(
        page,
        "<h2>The {} clients and the tiers</h2>{}",
        clients.len(),
        pictures::map(clients)
    )?;
    for name in results.brokers.iter().map(|broker| &broker.name) {
        let of_largest = |it: &&Series| {
            it.in_experiment && it.broker == *name && it.crowd + 1 == results.crowds.len()
        };
        let series: Vec<&Series> = results.series.iter().filter(of_largest).collect();
        writeln!(page, "<h2>{}</h2>", escape_html(name))?;
        if !series.is_empty() {
            page += &pictures::by_size(results, &series)?;
            page += &pictures::by_client(&series, clients)?;
        }
        let all = tables::figures("", results.results.iter().filter(|it| it.broker == *name));
        writeln!(page, "<details><summary>All figures</summary>{}</details>", table(&all))?;
    }
    Ok(page)
}
