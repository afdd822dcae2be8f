//! `hailer subscription`, `hailer privacy` and `hailer inbox`.

use std::path::PathBuf;

use anyhow::Context;
use hailer_core::{Condition, Consent, Point, Privacy, Purpose, SubscriberId, Tier, Topic};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, if_match};
use super::output::{cell, columns, read_input, table};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the topics that can be subscribed to
    Topics,
    /// Show what a subscriber wants to hear
    List { subscriber: SubscriberId },
    /// Add a subscription. From their first on, a subscriber hears only what matches one
    Add {
        subscriber: SubscriberId,
        /// A hazard, or a branch such as natural [default: any]
        #[arg(long, value_parser = Topic::of_hazard)]
        topic: Option<Topic>,
        /// A condition such as "magnitude >= 5"; may be repeated
        #[arg(long = "where", value_name = "CONDITION", value_parser = condition)]
        conditions: Vec<Condition>,
        /// The farthest tier that is wanted [default: low]
        #[arg(long, value_name = "TIER")]
        lowest_tier: Option<Tier>,
        /// A place to watch besides their own; may be repeated
        #[arg(long = "place", value_name = "NAME=LAT,LON", value_parser = place)]
        places: Vec<Value>,
    },
    /// Replace all their subscriptions with the JSON list in a file, or `-` for standard input
    Set { subscriber: SubscriberId, file: PathBuf },
    /// Remove all their subscriptions, so that they hear everything
    Clear { subscriber: SubscriberId },
}

/// Reads `ATTRIBUTE OPERATOR VALUE`, where a value that is not JSON is text.
fn condition(text: &str) -> anyhow::Result<Condition> {
    let example = "write ATTRIBUTE OPERATOR VALUE, as in \"magnitude >= 5\"";
    let (text, is_sign) = (text.trim(), |c: char| "<>=!".contains(c));
    let (attribute, rest) = text.split_at(text.find(|c| c == ' ' || is_sign(c)).context(example)?);
    let rest = rest.trim_start();
    let (operator, operand) = match rest.trim_start_matches(is_sign) {
        after if after.len() < rest.len() => rest.split_at(rest.len() - after.len()),
        _ => rest.split_once(' ').unwrap_or((rest, "null")),
    };
    let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text.trim()));
    let operand = match operator {
        "in" if !operand.trim().starts_with('[') => operand.split(',').map(value).collect(),
        "prefix" | "suffix" | "contains" | "matches" if !operand.trim().starts_with('"') => {
            json!(operand.trim())
        }
        _ => value(operand),
    };
    Ok(Condition::new(attribute, operator, operand)?)
}

fn place(text: &str) -> anyhow::Result<Value> {
    let (name, at) = text.rsplit_once('=').context("write NAME=LAT,LON")?;
    Ok(json!({"name": name, "at": at.parse::<Point>()?}))
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let request = |method, id: &SubscriberId| {
            client.request(method, &["subscribers", id.as_str(), "subscriptions"])
        };
        let request = match self {
            Self::Topics => {
                let shown =
                    [("TOPIC", "/topic"), ("HAZARD", "/hazard"), ("MANDATORY", "/mandatory")];
                client.show(&client.get(&["topics"]).await?, |all| columns(&all["topics"], &shown));
                return Ok(());
            }
            Self::List { subscriber } => request(Method::GET, &subscriber),
            Self::Add { subscriber, topic, conditions, lowest_tier, places } => {
                let read = client.answer(request(Method::GET, &subscriber)).await?;
                let mut all: Vec<Value> = serde_json::from_value(read.body)?;
                all.push(json!({"topic": topic, "where": conditions, "lowest_tier": lowest_tier, "places": places}));
                if_match(request(Method::PUT, &subscriber), read.etag.as_deref()).json(&all)
            }
            Self::Set { subscriber, file } => {
                request(Method::PUT, &subscriber).body(read_input(&file)?)
            }
            Self::Clear { subscriber } => request(Method::PUT, &subscriber).json(&json!([])),
        };
        client.show(&client.call(request).await?, describe);
        Ok(())
    }
}

fn describe(all: &Value) -> String {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    if items(all).is_empty() {
        return "No subscriptions: they hear everything.".into();
    }
    let row = |one: Value| {
        let words =
            |condition: &Value| items(condition).iter().map(cell).collect::<Vec<_>>().join(" ");
        let conditions: Vec<_> = items(&one["where"]).iter().map(words).collect();
        let places: Value =
            items(&one["places"]).iter().map(|place| place["name"].clone()).collect();
        vec![
            cell(&one["topic"]),
            conditions.join(" and "),
            cell(&one["lowest_tier"]),
            cell(&places),
        ]
    };
    table(&["TOPIC", "WHERE", "LOWEST TIER", "PLACES"], items(all).into_iter().map(row))
}

#[derive(clap::Args)]
pub(super) struct PrivacyArguments {
    subscriber: SubscriberId,
    /// For deciding how soon they are warned: exact, never, or a distance such as "100 m"
    #[arg(long, value_name = "CONSENT")]
    warning: Option<Consent>,
    /// For choosing units
    #[arg(long, value_name = "CONSENT")]
    dispatch: Option<Consent>,
    /// For showing them to their team
    #[arg(long, value_name = "CONSENT")]
    team_map: Option<Consent>,
}

impl PrivacyArguments {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let path = ["subscribers", self.subscriber.as_str()];
        // Asking first keeps a misspelt id from registering someone new.
        let mut record = client.get(&path).await?;
        if self.warning.or(self.dispatch).or(self.team_map).is_some() {
            let terms = json!({"warning": self.warning, "dispatch": self.dispatch, "team-map": self.team_map});
            let request = client.request(Method::PUT, &path).json(&json!({"privacy": terms}));
            record = client.call(request).await?;
        }
        let terms: Option<Privacy> = serde_json::from_value(record["privacy"].take())?;
        let consents =
            Purpose::ALL.map(|purpose| (purpose, terms.unwrap_or_default().consent(purpose)));
        let answer = consents.iter().map(|(purpose, consent)| (purpose.as_str(), json!(consent)));
        let rows =
            consents.map(|(purpose, consent)| vec![purpose.as_str().into(), consent.to_string()]);
        client.show(&answer.collect(), |_| table(&["PURPOSE", "POSITION"], rows));
        Ok(())
    }
}

pub(super) async fn inbox(client: &Client, subscriber: &SubscriberId) -> anyhow::Result<()> {
    let shown = [
        ("ALERT", "/subject"),
        ("VERSION", "/data/version"),
        ("TIER", "/data/tier"),
        ("ZONE", "/data/block"),
        ("SEVERITY", "/data/severity"),
        ("EXPIRES", "/data/expires"),
        ("HEADLINE", "/data/headline"),
    ];
    let inbox = client.get(&["subscribers", subscriber.as_str(), "inbox"]).await?;
    client.show(&inbox, |inbox| columns(&inbox["notifications"], &shown));
    Ok(())
}
