//! Shows the results: on the terminal, as a page, as Markdown and as data.

mod page;
mod pictures;
mod tables;

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::results::Results;
use super::summary;
use crate::{output, table};
use tables::Table;

/// How to read every figure.
const KEY: &str =
    "A figure is the median of the rounds, with the least and the most in brackets if they differ.";

pub fn publish(results: &Results, folder: &Path) -> Result<()> {
    println!("{}", markdown(results, str::to_owned));
    output::write(folder, "results.json", &serde_json::to_string_pretty(results)?)?;
    output::write(folder, "samples.csv", &summary::samples(results, |it| it.in_experiment))?;
    output::write(folder, "samples-shared.csv", &summary::samples(results, |it| it.in_shared))?;
    output::write(folder, "summary.md", &markdown(results, escape_markdown))?;
    output::write(folder, "brokers.svg", &pictures::ranges(results))?;
    output::write(folder, "report.html", &page::html(results)?)
}

fn conditions(Results { hailer, machine, rounds, warm_up, seed, crowds, .. }: &Results) -> String {
    let latency = format!(" Latency is from {rounds} rounds after {warm_up} to warm up.");
    let latency = if crowds.is_empty() { "" } else { &latency };
    format!("Hailer {hailer} on {machine}, with seed {seed}.{latency} {KEY}")
}

/// A server's version or an error can hold anything.
fn escape_markdown(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('|', "\\|")
        .replace('<', "\\<")
        .replace('[', "\\[")
        .replace('\n', " ")
}

fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Its headings are of the third level, to stand in the manual under one of the second.
fn markdown(results: &Results, escape: fn(&str) -> String) -> String {
    let mut text = format!("{}\n\n### Findings\n\n", conditions(results));
    for finding in &results.findings {
        let _ = writeln!(text, "- **{}.** {}", finding.topic, escape(&finding.text));
    }
    for Table { title, header, rows, note } in tables::main(results) {
        let header: Vec<&str> = header.iter().map(String::as_str).collect();
        let rows = rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect());
        let _ = writeln!(text, "\n### {title}\n\n{}", table::render(&header, rows));
        if !note.is_empty() {
            let _ = writeln!(text, "\n{note}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::faults::{FaultRound, FaultSeries};
    use crate::compare::results::BrokerFacts;
    use crate::compare::{Part, findings};
    use crate::lab::Mode;

    #[test]
    fn a_broker_that_failed_shows_no_good_figure_and_its_words_stay_text() {
        let (name, version) = ("city".to_owned(), Some("<script>|".into()));
        let mut results = Results {
            delivery: Some(Mode::Each),
            deliveries: vec![Mode::Each],
            brokers: vec![BrokerFacts {
                name,
                kind: "",
                version,
                durability: "",
                windows: vec![1],
            }],
            faults: vec![FaultSeries {
                fault: Part::Cut,
                broker: "city".into(),
                delivery: Mode::Each,
                recipients: 30,
                rounds: vec![FaultRound { resume_ms: 777.0, ..FaultRound::default() }],
            }],
            ..Results::default()
        };
        assert!(page::html(&results).unwrap().contains("777 ms"));
        results.fail(Part::Cut, "city", "failed in round 2: <script>".into());
        results.findings = findings::of(&results);
        let (page, summary) = (page::html(&results).unwrap(), markdown(&results, escape_markdown));
        for text in [&page, &summary] {
            assert!(text.contains("FAILED") && !text.contains("777") && !text.contains(" none "));
        }
        assert!(!page.contains("<script>") && summary.contains(r"\<script>\|"));
    }
}
