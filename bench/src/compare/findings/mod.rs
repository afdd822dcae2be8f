//! What a run shows, in sentences.

pub mod rounds;
#[cfg(test)]
mod tests;

use hailer_core::Tier;
use serde::Serialize;

use super::Part;
use super::faults::{FaultSeries, OUTAGE, RESOLUTION_MS};
use super::results::{Gap, Results};
use super::summary::Summary;
use crate::lab::Mode;
use rounds::{Ranking, Test, count, list, ratio, thousands};

#[derive(Serialize)]
pub struct Finding {
    pub topic: String,
    pub text: String,
    /// Whether it tells of a failure or a loss.
    pub is_bad: bool,
}

fn finding(topic: impl Into<String>, text: String) -> Finding {
    Finding { topic: topic.into(), text, is_bad: false }
}

/// Failures come first, so that nobody reads the rest without them.
pub fn of(results: &Results) -> Vec<Finding> {
    let failed = |gap| Finding { is_bad: true, ..about_gap("Failed", gap) };
    let mut all: Vec<Finding> = results.failures.iter().map(failed).collect();
    let modes = || results.deliveries.iter().copied();
    all.extend(choice(results));
    all.extend(modes().filter_map(|mode| latency(results, mode)));
    all.extend(delivery(results));
    all.extend(connections(results));
    all.extend(modes().filter_map(|mode| urgent(results, mode)));
    all.extend([Part::Cut, Part::Kill].into_iter().flat_map(|it| fault(results, it)));
    all.extend(results.not_tried.iter().map(|gap| about_gap("Not tried", gap)));
    all
}

fn about_gap(what: &str, Gap { part, broker, cause }: &Gap) -> Finding {
    let topic = part.map_or(what.into(), |part| format!("{what} ({part})"));
    finding(topic, format!("{broker}: {cause}."))
}

fn has_lost(series: &FaultSeries) -> bool {
    series.rounds.iter().any(|round| round.lost > 0)
}

/// The high tier's latency on a shared connection, among the `wanted` brokers.
fn by_latency(results: &Results, mode: Mode, wanted: impl Fn(&str) -> bool) -> Ranking<'_> {
    let rows = results.on_shared(mode, Some(Tier::High));
    let rows =
        rows.filter(|it| wanted(&it.broker) && !results.has_failed(Part::Latency, &it.broker));
    Ranking::new(rows.map(|it| (it.broker.as_str(), it.round_means_ms.clone())), 0.0)
}

/// The quickest of the brokers that went through every trial and lost nothing.
fn choice(results: &Results) -> Option<Finding> {
    let mode = results.delivery?;
    results.on_shared(mode, None).next()?;
    let met =
        |fault, name: &str| results.faults.iter().any(|it| it.fault == fault && it.broker == name);
    let faults = [(Part::Cut, "a cut line"), (Part::Kill, "being killed")];
    let faults =
        faults.iter().filter(|(fault, _)| results.faults.iter().any(|it| it.fault == *fault));
    let objection = |name: &str| {
        if results.failures.iter().any(|failure| failure.covers(name)) {
            Some("failed a trial")
        } else if results.faults.iter().any(|it| it.broker == name && has_lost(it)) {
            Some("lost messages")
        } else {
            faults
                .clone()
                .any(|(fault, _)| !met(*fault, name))
                .then_some("did not meet every fault")
        }
    };
    let ranking = by_latency(results, mode, |name| objection(name).is_none());
    let sound: Vec<&str> = ranking.names().collect();
    let through = match list(faults.clone().map(|(_, words)| words), "and") {
        none if none.is_empty() => "while healthy; no fault was tried".into(),
        faults => format!("through {faults}"),
    };
    let mut text = match sound[..] {
        [] => "None can be recommended from this run.".to_owned(),
        _ => format!("{} lost nothing {through}.", list(&sound, "and")),
    };
    if let [first, _, ..] = sound[..] {
        let heard = format!("the high tier soonest with `{}`", mode.as_str());
        text += &match ranking.ties(0) {
            ties if ties.is_empty() => format!(" Of those, {first} warns {heard}."),
            ties if ties.len() + 1 == sound.len() => {
                format!(" This run cannot say which of them warns {heard}.")
            }
            ties => {
                let tied = list([first].into_iter().chain(ties), "and");
                format!(" This run cannot say which of {tied} warns {heard}.")
            }
        };
    }
    if sound.len() > 1 {
        text.extend(
            resumes_soonest(results, mode, &sound).into_iter().chain(never_repeat(results, &sound)),
        );
    }
    if faults.clone().map(|(fault, _)| *fault).eq([Part::Cut]) {
        text += " No broker was killed, so this does not show what a crash loses.";
    }
    for broker in &results.brokers {
        if let Some(why) = objection(&broker.name) {
            text += &format!(" {} is left out, because it {why}.", broker.name);
        }
    }
    Some(Finding { is_bad: sound.is_empty(), ..finding("Which broker", text) })
}

fn by_time_to_resume<'a>(series: impl Iterator<Item = &'a FaultSeries>) -> Ranking<'a> {
    let times = |it: &FaultSeries| it.rounds.iter().map(|round| round.resume_ms).collect();
    Ranking::new(series.map(|it| (it.broker.as_str(), times(it))), RESOLUTION_MS)
}

/// A sentence, if one of these `brokers` is clearly back first.
fn resumes_soonest(results: &Results, mode: Mode, brokers: &[&str]) -> Option<String> {
    let killed = results.faults_in(Part::Kill, mode).filter(|it| brokers.contains(&&*it.broker));
    let ranking = by_time_to_resume(killed);
    let first = ranking.names().next()?;
    ranking.ties(0).is_empty().then(|| format!(" After a kill, {first} resumes soonest."))
}

/// A sentence, if some of these `brokers` repeated messages and others never did.
fn never_repeat(results: &Results, brokers: &[&str]) -> Option<String> {
    let has_repeats = |name: &str| {
        let own = results.faults.iter().filter(|it| it.broker == name);
        own.flat_map(|it| &it.rounds).any(|round| round.repeated > 0)
    };
    let clean = Vec::from_iter(brokers.iter().filter(|name| !has_repeats(name)));
    let is_telling = (1..brokers.len()).contains(&clean.len());
    is_telling.then(|| format!(" Only {} repeated nothing.", list(clean, "and")))
}

fn latency(results: &Results, mode: Mode) -> Option<Finding> {
    let clients = thousands(results.on_shared(mode, None).next()?.clients);
    let times = by_latency(results, mode, |_| true).in_words()?;
    let text = format!(
        "Among {clients} clients on one shared connection, the high tier's mean was: {times}"
    );
    Some(finding(format!("Latency with `{}`", mode.as_str()), text))
}

/// Sets two settings against each other on each broker that has times for both.
fn versus<'a>(
    results: &Results,
    (one_name, ones): (&str, impl Iterator<Item = &'a Summary>),
    (other_name, others): (&str, impl Iterator<Item = &'a Summary>),
) -> Option<String> {
    let others: Vec<&Summary> = others.collect();
    let ones = ones.filter(|one| !results.has_failed(Part::Latency, &one.broker));
    let pairs: Vec<_> = ones
        .filter_map(|one| Some((one, *others.iter().find(|it| it.broker == one.broker)?)))
        .collect();
    let test = Test { comparisons: pairs.len(), resolution_ms: 0.0 };
    let (mut one_slower, mut other_slower, mut tied) = (Vec::new(), Vec::new(), Vec::new());
    for (Summary { broker, round_means_ms: one, .. }, Summary { round_means_ms: other, .. }) in
        pairs
    {
        if test.is_quicker(other, one) {
            one_slower.push(format!("{} as long on {broker}", ratio(one, other)));
        } else if test.is_quicker(one, other) {
            other_slower.push(format!("{} as long on {broker}", ratio(other, one)));
        } else {
            tied.push(broker.clone());
        }
    }
    let sentences = [
        (format!("Beside {other_name}, the mean client of {one_name} waited"), one_slower),
        (format!("Beside {one_name}, the mean client of {other_name} waited"), other_slower),
        (format!("This run cannot tell {one_name} from {other_name} on"), tied),
    ];
    let sentences = sentences.iter().filter(|(_, items)| !items.is_empty());
    let sentences: Vec<_> =
        sentences.map(|(start, items)| format!("{start} {}.", list(items, "and"))).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn delivery(results: &Results) -> Option<Finding> {
    let [each, batch] = [Mode::Each, Mode::Batch].map(|mode| results.on_shared(mode, None));
    let times = versus(results, ("`each`", each), ("`batch`", batch))?;
    Some(finding("Which mode", times + " With `batch`, a gateway must pass each message on."))
}

fn connections(results: &Results) -> Option<Finding> {
    let own = format!("{} connections †", thousands(results.on_own(None).next()?.clients));
    let shared = ("one shared connection", results.on_shared(Mode::Each, None));
    Some(finding("Connections", versus(results, (&own, results.on_own(None)), shared)?))
}

fn urgent(results: &Results, mode: Mode) -> Option<Finding> {
    let rows = || results.urgent.iter().filter(move |it| it.delivery == mode);
    let first = rows().next()?;
    let mut sentences = Vec::new();
    let ranking = Ranking::new(rows().map(|it| (it.broker.as_str(), it.behind_ms.clone())), 0.0);
    if let Some(times) = ranking.in_words() {
        let (urgent, bulk) = (first.urgent, thousands(first.bulk));
        sentences.push(format!(
            "Behind an alert for {bulk}, one for {urgent} was all heard in: {times}"
        ));
    }
    let unhindered = rows().filter(|it| it.bulk_waiting.contains(&0)).map(|it| &it.broker);
    let unhindered = list(unhindered, "and");
    if !unhindered.is_empty() {
        sentences.push(format!(
            "On {unhindered}, rounds in which the bulk alert was over too soon have no time; raise `--bulk`."
        ));
    }
    Some(finding(format!("Urgent behind bulk with `{}`", mode.as_str()), sentences.join(" ")))
}

/// What one kind of fault lost and repeated, and how soon sending resumed.
fn fault(results: &Results, fault: Part) -> Vec<Finding> {
    let all = || results.faults.iter().filter(move |it| it.fault == fault);
    let (Some(first), Some(first_mode)) = (all().next(), results.delivery) else {
        return Vec::new();
    };
    let is_sound = |name: &str| {
        !results.has_failed(fault, name) && !all().any(|it| it.broker == name && has_lost(it))
    };
    let sound = || results.faults_in(fault, first_mode).filter(|it| is_sound(&it.broker));

    let mut sentences = Vec::new();
    for series in all().filter(|it| has_lost(it)) {
        sentences.push(format!(
            "With `{}`, {} lost {} of {} recipients, with losses in {} of {} rounds.",
            series.delivery.as_str(),
            series.broker,
            count(series.rounds.iter().map(|round| round.lost)),
            thousands(series.recipients),
            series.rounds.iter().filter(|round| round.lost > 0).count(),
            series.rounds.len(),
        ));
    }
    let is_bad = !sentences.is_empty();
    if sound().next().is_some() {
        let (names, size) =
            (list(sound().map(|it| &it.broker), "and"), thousands(first.recipients));
        sentences.push(format!("{names} lost none of {size} recipients in any round."));
    }
    for &mode in &results.deliveries {
        let repeats =
            results.faults_in(fault, mode).filter(|it| !results.has_failed(fault, &it.broker));
        let repeats = repeats.map(|FaultSeries { broker, rounds, .. }| {
            format!("{broker} {}", count(rounds.iter().map(|round| round.repeated as usize)))
        });
        let repeats = list(repeats, "and");
        if !repeats.is_empty() {
            sentences.push(format!("Repeats with `{}`: {repeats}.", mode.as_str()));
        }
    }
    let (topic, wait) = match fault {
        Part::Kill => ("Killed broker", "its restart".to_owned()),
        _ => ("Cut line", format!("the {} ms for which it was cut", OUTAGE.as_millis())),
    };
    let mut findings = Vec::new();
    if !sentences.is_empty() {
        findings.push(Finding { is_bad, ..finding(topic, sentences.join(" ")) });
    }
    // To resume quickly is no merit in a broker that lost messages.
    if let Some(times) = by_time_to_resume(sound()).in_words() {
        let mode = first_mode.as_str();
        let text = format!("Counting {wait}, sending with `{mode}` resumed after: {times}");
        findings.push(finding(format!("{topic}, time to resume"), text));
    }
    findings
}
