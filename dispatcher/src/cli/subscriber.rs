//! `hailer subscriber`.

use anyhow::{Context, ensure};
use hailer_core::{Point, SubscriberId};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::client::{Client, Page, if_match};
use super::output::{self, cell, printable};
use crate::registry::contacts::is_same_opt_out;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List subscribers, by id
    List(Page),
    /// Find subscribers by part of an id, name, address, phone number or email address
    Search {
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        page: Page,
    },
    /// Show a subscriber
    Show { subscriber: SubscriberId },
    /// Register a subscriber, or change what is given of one
    Set {
        subscriber: SubscriberId,
        #[command(flatten)]
        change: Change,
    },
    /// Stop sending to a subscriber on a channel, or at one address
    OptOut {
        subscriber: SubscriberId,
        /// A kind of contact such as sms, a broker's name, or one address as sms:+19495550100
        #[arg(value_name = "CHANNEL|KIND:ADDRESS", required = true)]
        entries: Vec<String>,
    },
    /// Take back opt-outs
    OptIn {
        subscriber: SubscriberId,
        /// One address, or a channel with all its addresses
        #[arg(value_name = "CHANNEL|KIND:ADDRESS", required_unless_present = "all")]
        entries: Vec<String>,
        /// Take back every one
        #[arg(long, conflicts_with = "entries")]
        all: bool,
    },
    /// Erase a subscriber on their request, and keep them out of later imports
    Erase {
        subscriber: SubscriberId,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct Change {
    /// Where they live
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    home: Option<Point>,
    /// What places them when they have no home
    #[arg(long, value_name = "CODE")]
    postal_code: Option<String>,
    /// A tag such as es
    #[arg(long)]
    language: Option<String>,
    /// All their contacts of a kind, as in sms=+19495550100; repeat it for several. KIND= removes them
    #[arg(long = "contact", value_name = "KIND=ADDRESS", value_parser = pair)]
    contacts: Vec<(String, String)>,
    /// A detail, such as name, address or needs; may be repeated. FIELD= removes it
    #[arg(long = "detail", value_name = "FIELD=TEXT", value_parser = pair)]
    details: Vec<(String, String)>,
    /// Remove a whole field; may be repeated
    #[arg(long, value_name = "FIELD",
          value_parser = ["home", "postal-code", "language", "contact", "details"])]
    clear: Vec<String>,
}

fn pair(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text.split_once('=').context("write a name, then =, then the value")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Change {
    fn body(self) -> anyhow::Result<Map<String, Value>> {
        let mut contact = Map::new();
        for (name, _) in &self.contacts {
            let given = self.contacts.iter().filter(|one| one.0 == *name && !one.1.is_empty());
            let all: Vec<_> = given.map(|one| &one.1).collect();
            // `sms_2` names one contact, and takes no list.
            let is_one = crate::registry::contacts::kind_and_number(name).1 > 1 && all.len() <= 1;
            contact.insert(name.clone(), if is_one { json!(all.first()) } else { json!(all) });
        }
        let details = self.details.into_iter();
        let details: Map<_, _> =
            details.map(|(name, text)| (name, json!((!text.is_empty()).then_some(text)))).collect();
        let given = [
            ("home", self.home.map(|home| json!(home))),
            ("postal_code", self.postal_code.map(Value::from)),
            ("language", self.language.map(Value::from)),
            ("contact", (!contact.is_empty()).then(|| contact.into())),
            ("details", (!details.is_empty()).then(|| details.into())),
        ];
        let mut body: Map<_, _> =
            given.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        for field in self.clear {
            let earlier = body.insert(field.replace('-', "_"), Value::Null);
            ensure!(earlier.is_none_or(|it| it.is_null()), "--clear {field}: it is also being set");
        }
        Ok(body)
    }
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let record = match self {
            Self::List(page) => return list(client, None, &page).await,
            Self::Search { text, page } => return list(client, Some(text.join(" ")), &page).await,
            Self::Erase { subscriber, yes } => return erase(client, &subscriber, yes).await,
            Self::Show { subscriber } => client.get(&path(&subscriber)).await?,
            Self::Set { subscriber, change } => {
                let request = client.request(Method::PUT, &path(&subscriber));
                let response = client.send(request.json(&change.body()?)).await?;
                // Otherwise a mistyped id would look like a change.
                if response.status() == reqwest::StatusCode::CREATED {
                    eprintln!("`{}` is a new subscriber.", printable(subscriber.as_str()));
                }
                response.json().await.context("the dispatcher's answer cannot be read")?
            }
            Self::OptOut { subscriber, entries } => {
                change_opt_outs(client, &subscriber, |all| all.extend(entries)).await?
            }
            Self::OptIn { subscriber, entries, all } => {
                opt_in(client, &subscriber, &entries, all).await?
            }
        };
        client.show(&record, describe);
        Ok(())
    }
}

fn path(id: &SubscriberId) -> [&str; 2] {
    ["subscribers", id.as_str()]
}

async fn list(client: &Client, text: Option<String>, page: &Page) -> anyhow::Result<()> {
    let columns = [
        ("ID", "/id"),
        ("NAME", "/details/name"),
        ("ADDRESS", "/details/address"),
        ("SMS", "/contact/sms"),
        ("EMAIL", "/contact/email"),
        ("OPTED OUT", "/opted_out"),
    ];
    let request = client.request(Method::GET, &["subscribers"]).query(&[("q", text)]);
    client.list(request, page, "subscribers", &columns).await
}

/// A line for each field, and for each contact, detail and term of privacy.
fn describe(record: &Value) -> String {
    let mut rows = vec![vec!["id".into(), cell(&record["id"])]];
    for (name, value) in record.as_object().into_iter().flatten().filter(|field| field.0 != "id") {
        match value.as_object() {
            Some(fields) => {
                rows.extend(fields.iter().map(|(inner, value)| {
                    vec![cell(&format!("{name}.{inner}").into()), cell(value)]
                }))
            }
            None => rows.push(vec![name.clone(), cell(value)]),
        }
    }
    output::table(&["FIELD", "VALUE"], rows)
}

/// A STOP may arrive between the read and the write, and `If-Match` keeps it from being lost.
async fn change_opt_outs(
    client: &Client,
    id: &SubscriberId,
    change: impl FnOnce(&mut Vec<String>),
) -> anyhow::Result<Value> {
    let mut read = client.answer(client.request(Method::GET, &path(id))).await?;
    let all: Option<Vec<String>> = serde_json::from_value(read.body["opted_out"].take())?;
    let mut all = all.unwrap_or_default();
    change(&mut all);
    let request = client.request(Method::PUT, &path(id)).json(&json!({"opted_out": all}));
    client.call(if_match(request, read.etag.as_deref())).await
}

async fn opt_in(
    client: &Client,
    id: &SubscriberId,
    entries: &[String],
    all: bool,
) -> anyhow::Result<Value> {
    let covers = |given: &str, kept: &str| {
        is_same_opt_out(given, kept) || is_same_opt_out(given, channel_of(kept))
    };
    let mut before = Vec::new();
    let change = |kept: &mut Vec<String>| {
        before.clone_from(kept);
        kept.retain(|kept| !all && !entries.iter().any(|given| covers(given, kept)));
    };
    let record = change_opt_outs(client, id, change).await?;
    for given in entries {
        let (channel, left) = (channel_of(given), record["opted_out"].as_array());
        ensure!(
            !left.is_some_and(|left| left.contains(&channel.into())),
            "they are still opted out of all of `{channel}`: opt in to that"
        );
        if !before.iter().any(|kept| covers(given, kept)) {
            eprintln!("warning: they had not opted out of `{}`", printable(given));
        }
    }
    Ok(record)
}

fn channel_of(entry: &str) -> &str {
    entry.split_once(':').map_or(entry, |(kind, _)| kind)
}

async fn erase(client: &Client, id: &SubscriberId, yes: bool) -> anyhow::Result<()> {
    let mut request = client.request(Method::DELETE, &path(id));
    let shown = printable(id.as_str());
    if !yes && output::is_interactive() {
        // Someone who was removed by an import has no record to show, and can still be erased.
        match client.answer(client.request(Method::GET, &path(id))).await {
            Ok(seen) => {
                eprintln!("{}\n", describe(&seen.body));
                request = if_match(request, seen.etag.as_deref());
            }
            Err(error) => eprintln!("warning: {}", printable(&format!("{error:#}"))),
        }
        let question = format!("Erase `{shown}`? They will get no more warnings.");
        ensure!(output::confirm(&question)?, "nobody was erased");
    }
    client.send(request).await?;
    client.show(&json!({"erased": id}), |_| format!("Erased {shown}."));
    Ok(())
}
