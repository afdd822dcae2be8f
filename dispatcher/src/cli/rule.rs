//! `hailer rule`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use chrono::{DateTime, TimeDelta};
use hailer_adapters::Adapters;
use hailer_core::Span;
use hailer_core::rules::{Event, Limits, Match, Matcher, Offered, Rule};
use reqwest::Method;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::{Page, Remote};
use super::output::{cell, columns, print_line, read_input, table};
use crate::events::report::EventReport;
use crate::server::Config;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Replay a file of events against rules, and show what would fire. Nothing is sent
    Test(Box<Test>),
    /// List a running dispatcher's rules, and what has become of their events
    List,
    /// List what has fired, newest first
    Matches {
        /// Only this rule's
        rule: Option<String>,
        #[command(flatten)]
        page: Page,
    },
}

#[derive(clap::Args)]
pub(super) struct Test {
    /// Events in order of arrival, each with its `time`: a JSON array, or one to a line. `-` is standard input
    file: PathBuf,
    /// The configuration that holds the rules
    #[arg(long, env = "HAILER_CONFIG", value_name = "FILE", required_unless_present = "when")]
    config: Option<PathBuf>,
    /// Only the rule of this name
    #[arg(long, value_name = "NAME", conflicts_with = "when")]
    rule: Option<String>,
    /// Try this pattern in place of the configuration's rules
    #[arg(long, value_name = "PATTERN")]
    when: Option<Rule>,
    /// Takes the place of `events.lateness`
    #[arg(long, value_name = "DURATION")]
    lateness: Option<Span>,
}

impl Command {
    pub async fn run(self, remote: &Remote, adapters: Adapters) -> anyhow::Result<()> {
        match self {
            Self::Test(test) => test.run(remote.json, adapters),
            Self::List => {
                let client = remote.client()?;
                let wanted = [
                    ("RULE", "/name"),
                    ("ACTION", "/action"),
                    ("KEYS", "/keys"),
                    ("TAKEN", "/taken"),
                    ("LATE", "/late"),
                    ("KEYLESS", "/keyless"),
                    ("OVERFLOWED", "/overflowed"),
                    ("MATCHES", "/matches"),
                    ("VALUELESS", "/valueless"),
                ];
                client.show(&client.get(&["rules"]).await?, |all| columns(&all["rules"], &wanted));
                Ok(())
            }
            Self::Matches { rule, page } => {
                let client = remote.client()?;
                let wanted = [
                    ("WHEN", "/time"),
                    ("ID", "/id"),
                    ("KEYS", "/keys"),
                    ("STATE", "/state"),
                    ("CAUSE", "/cause"),
                ];
                let request = client.request(Method::GET, &["matches"]).query(&[("rule", rule)]);
                client.list(request, &page, "matches", &wanted).await
            }
        }
    }
}

impl Test {
    fn run(self, as_json: bool, adapters: Adapters) -> anyhow::Result<()> {
        let events = read_events(&self.file)?;
        let mut matches: Vec<(_, Value)> = Vec::new();
        let mut show = |rule: &str, found: &Match, outcome: Value| {
            let mut shown = json!({"rule": rule, "time": found.time, "keys": found.key,
                               "evidence": found.evidence, "outcome": outcome});
            if let Some(value) = found.value {
                shown["value"] = value.into();
            }
            matches.push((found.time, shown));
        };
        if let Some(rule) = &self.when {
            self.replay("the pattern", (rule, Limits::default()), &events, |found| {
                show("-", &found, Value::Null);
                true
            });
        } else {
            let setup = Config::load_with(self.config.as_deref(), adapters)?.event_setup()?;
            let Some(setup) = setup.filter(|setup| !setup.rules.is_empty()) else {
                bail!("the configuration has no [rules.NAME] section");
            };
            let wanted = |name: &str| self.rule.as_ref().is_none_or(|only| only == name);
            let names: Vec<&str> = setup.rules.iter().map(|rule| rule.name.as_str()).collect();
            ensure!(
                names.iter().any(|name| wanted(name)),
                "--rule: the rules are {}",
                names.join(", ")
            );
            for rule in setup.rules.iter().filter(|rule| wanted(&rule.name)) {
                self.replay(&rule.name, (&rule.rule, rule.limits), &events, |found| {
                    let planned = rule.action.plan((&rule.name, "test"), &found, &setup.zones);
                    let failed = |cause| json!({"failed": cause});
                    show(
                        &rule.name,
                        &found,
                        planned.as_ref().map_or_else(failed, |planned| json!(planned)),
                    );
                    planned.is_ok()
                });
            }
        }
        matches.sort_by_key(|(time, _)| *time);
        let matches: Vec<Value> = matches.into_iter().map(|(_, shown)| shown).collect();
        eprintln!("{} events, {} matches", events.len(), matches.len());
        print_line(match as_json {
            true => serde_json::to_string_pretty(&json!({"matches": matches}))?,
            false => {
                table(&["WHEN", "RULE", "KEYS", "EVIDENCE", "OUTCOME"], matches.iter().map(row))
            }
        });
        Ok(())
    }

    /// The clock is the latest event time read so far. After the last event it runs to the end of
    /// time, so that patterns which wait for an absence can fire.
    fn replay(
        &self,
        name: &str,
        (rule, mut limits): (&Rule, Limits),
        events: &[Arc<Event>],
        mut act: impl FnMut(Match) -> bool,
    ) {
        limits.lateness = self.lateness.unwrap_or(limits.lateness);
        let mut matcher = Matcher::new(rule.clone(), limits, DateTime::<chrono::Utc>::MIN_UTC);
        let (mut late, mut keyless, mut valueless) = (0, 0, 0);
        for (arrival, event) in (0..).zip(events) {
            matcher.advance_with(event.time - TimeDelta::nanoseconds(1), &mut act);
            let offered = matcher.offer(arrival, event);
            late += u64::from(offered == Offered::Late);
            keyless += u64::from(offered == Offered::Keyless);
            valueless += u64::from(offered == Offered::Valueless);
        }
        matcher.advance_with(DateTime::<chrono::Utc>::MAX_UTC, act);
        for (count, why) in [
            (late, format!("as more than {} late", limits.lateness)),
            (keyless, format!("for lack of {}", rule.keys().join(" or "))),
            (valueless, "for lack of a number to aggregate".into()),
            (matcher.take_overflowed(), "for lack of room under max_keys".into()),
        ] {
            if count > 0 {
                eprintln!("warning: {name} ignored {count} of the events {why}");
            }
        }
    }
}

fn row(found: &Value) -> Vec<String> {
    let keys = found["keys"].as_object().into_iter().flatten();
    let topics =
        found["evidence"].as_array().into_iter().flatten().map(|event| event["topic"].clone());
    let outcome = found["outcome"].as_object().and_then(|outcome| outcome.iter().next());
    vec![
        cell(&found["time"]),
        cell(&found["rule"]),
        cell(&keys.map(|(name, value)| format!("{name}={}", cell(value))).collect()),
        cell(&topics.chain(found.get("value").map(|it| format!("value={it}").into())).collect()),
        cell(&outcome.map(|(kind, cause)| cause.as_str().unwrap_or(kind)).into()),
    ]
}

/// The file's events, each once.
fn read_events(path: &Path) -> anyhow::Result<Vec<Arc<Event>>> {
    let bytes = read_input(path)?;
    let text = hailer_formats::text::decode(&bytes);
    let place = |at: &str| {
        let offset = at.as_ptr().addr() - text.as_ptr().addr();
        format!("{}, line {}", path.display(), 1 + text[..offset].matches('\n').count())
    };
    let items: Vec<&RawValue> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text),
        false => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    }
    .with_context(|| format!("{} is not valid JSON", path.display()))?;
    let (mut seen, mut events) = (HashSet::new(), Vec::new());
    for item in items {
        let event = EventReport::read(item.get()).and_then(EventReport::replayed);
        let event = event.with_context(|| place(item.get()))?;
        if seen.insert((event.source.clone(), event.id.clone())) {
            events.push(Arc::new(event));
        }
    }
    Ok(events)
}
